//! Where packages are kept: `/Game/Lair` is `Lair.uobj` in the topmost mount at `/Game` that has it.

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod browser;
mod layers;
mod memory;
mod packages;
pub(crate) mod patches;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use browser::LocalStorage;
pub use layers::{FileKind, MountedFile};
pub use memory::MemoryFolder;
pub use patches::ModClash;

use crate::foreign::ForeignKind;
use crate::identity::Index;
use crate::sources::SourceKind;
use crate::state::packages;
use layers::Layer;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use uobject_config::support::{Folder, below, mount_config, unmount_config};
use uobject_config::{FileSource, RuntimeConfig};
use uobject_core::support::check_package_name;
use uobject_core::{Name, Result, Runtime, bail, error};

const EXTENSION: &str = "uobj";

/// What a mount point stands for. Any path converts to it, and so does a [`MemoryFolder`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Mount {
    /// A folder, which is created by the first save.
    Folder(PathBuf),
    /// Memory.
    Memory(MemoryFolder),
    /// Any other source of files.
    Source(Arc<dyn FileSource>),
}

impl Mount {
    /// Mounts a source of your own.
    pub fn source(source: impl FileSource) -> Self {
        Self::Source(Arc::new(source))
    }

    /// Its files.
    pub fn into_source(self) -> Result<Arc<dyn FileSource>> {
        Ok(match self {
            Self::Folder(folder) if uobject_config::support::NO_FILES => {
                let fix = "mount an archive from `ContentArchive::from_bytes`";
                return Err(
                    error!(Unsupported, "this platform has no folders: {fix}").in_file(folder)
                );
            }
            Self::Folder(folder) if folder.exists() && !folder.is_dir() => {
                let fix = "give a folder, or open an archive with `ContentArchive::open`";
                return Err(
                    error!(InvalidOperation, "a file cannot be mounted: {fix}").in_file(folder)
                );
            }
            Self::Folder(folder) => Arc::new(Folder(folder)),
            Self::Memory(memory) => Arc::new(memory),
            Self::Source(source) => source,
        })
    }
}

impl<P: AsRef<Path>> From<P> for Mount {
    fn from(folder: P) -> Self {
        Self::Folder(folder.as_ref().into())
    }
}

impl From<MemoryFolder> for Mount {
    fn from(memory: MemoryFolder) -> Self {
        Self::Memory(memory)
    }
}

impl From<&MemoryFolder> for Mount {
    fn from(memory: &MemoryFolder) -> Self {
        Self::Memory(memory.clone())
    }
}

pub(crate) fn refuse_unreal_file(file: &Path) -> Result<()> {
    if file.extension().is_some_and(|extension| {
        ["uasset", "umap", "sav"].iter().any(|theirs| extension.eq_ignore_ascii_case(theirs))
    }) {
        return Err(error!(
            InvalidOperation,
            "that extension is Unreal's own: name the file `.{EXTENSION}`"
        )
        .in_file(file));
    }
    Ok(())
}

#[derive(Clone, Default)]
pub(crate) struct Mounts {
    /// In the order in which they were mounted.
    layers: Vec<Layer>,
    /// The packages that were loaded from a file of their own.
    files: BTreeMap<Name, PathBuf>,
    /// The packages that are read from another's file, and cannot be written.
    pub(crate) instances: BTreeMap<Name, Name>,
    pub(crate) foreign: Option<ForeignKind>,
    pub(crate) source: Option<SourceKind>,
    pub(crate) index: Arc<Mutex<Index>>,
    patches: Arc<OnceLock<patches::Patches>>,
    /// Counts the changes of `layers`.
    pub(crate) revision: u64,
}

impl Mounts {
    fn change_layers(&mut self, change: impl FnOnce(&mut Vec<Layer>)) {
        change(&mut self.layers);
        (self.index, self.patches) = Default::default();
        self.revision += 1;
    }

    /// Each mount point once.
    pub(crate) fn points(&self) -> impl Iterator<Item = &str> {
        let is_first = |&(position, own): &(usize, &Layer)| {
            self.layers[..position].iter().all(|it| it.point != own.point)
        };
        self.layers.iter().enumerate().filter(is_first).map(|it| it.1.point.as_str())
    }

    pub(crate) fn add_file(&mut self, package: &str, file: &Path) {
        self.files.insert(package.into(), file.into());
    }
}

pub(crate) fn mount(rt: &mut Runtime, point: &str, mount: Mount) -> Result<()> {
    let point = point.strip_suffix('/').filter(|it| !it.is_empty()).unwrap_or(point);
    if check_package_name(&format!("{point}/Package")).is_err()
        || below("/Script", &format!("{point}/")).is_some()
    {
        bail!(InvalidName, "`{point}` cannot be a mount point: give one such as `/Game`");
    }
    let layer = Layer { point: point.into(), source: mount.into_source()? };
    let (source, is_first) = (layer.source.clone(), packages(rt).mounts.layers.is_empty());
    let needs_reload = mount_config(rt, point, &source, is_first)?;
    rt.set_loader(crate::load::PackageLoader);
    packages(rt).mounts.change_layers(|all| all.push(layer));
    if needs_reload && let Err(error) = rt.reload_config() {
        unmount_config(rt, |_, other| Arc::ptr_eq(other, &source));
        packages(rt).mounts.change_layers(|all| _ = all.pop());
        return Err(error);
    }
    Ok(())
}

pub(crate) fn unmount(rt: &mut Runtime, point: &str) -> Result<()> {
    let (point, mounts) = (point.strip_suffix('/').unwrap_or(point), &mut packages(rt).mounts);
    let Some(position) = mounts.layers.iter().rposition(|it| it.point == point) else {
        return Err(
            error!(NotFound, "nothing is mounted at `{point}`").suggest(point, mounts.points())
        );
    };
    let source = mounts.layers[position].source.clone();
    mounts.change_layers(|all| _ = all.remove(position));
    let had_config = unmount_config(rt, |own, other| own == point && Arc::ptr_eq(other, &source));
    if had_config { rt.reload_config().map(drop) } else { Ok(()) }
}
