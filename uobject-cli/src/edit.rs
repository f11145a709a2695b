//! Opens a package in the editor, with classes that are made from the file's own description.

use crate::Outcome;
use std::path::{Path, PathBuf};
use uobject_core::support::check_package_name;
use uobject_core::{Error, Obj, Package, Result, Runtime, error};
use uobject_editor::Console;
use uobject_serialize::support::{own_package, use_stand_ins};
use uobject_serialize::{Document, LoadOptions, RuntimePackages};
use uobject_unreal::UnrealFile;

/// The nearest folder above `file` that is named `Content`, in any case.
fn content_above(file: &Path) -> Option<PathBuf> {
    let is_content = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case("Content"))
    };
    file.ancestors().skip(1).find(is_content).map(Into::into)
}

fn name_below(content: &Path, file: &Path) -> Option<String> {
    let inside = file.strip_prefix(content).ok()?.with_extension("");
    let name = inside
        .iter()
        .fold("/Game".into(), |name, part| format!("{name}/{}", part.to_string_lossy()));
    check_package_name(&name).is_ok().then_some(name)
}

fn open(rt: &mut Runtime, file: &Path, content: Option<&Path>) -> Result<Obj<Package>> {
    let (document, needed) = match UnrealFile::is_unreal(file) {
        true => {
            UnrealFile::read(file).map(|theirs| (Document::default(), theirs.dependencies().0))?
        }
        false => (Document::read(file)?, Document::dependencies_of(file)?.0),
    };
    let absolute =
        |path: &Path| path.canonicalize().map_err(|error| Error::from(error).in_file(path));
    let (file, content) = (absolute(file)?, content.map(absolute).transpose()?);
    let content = content.or_else(|| content_above(&file));
    content.iter().try_for_each(|content| rt.mount("/Game", content))?;
    let guess = || {
        name_below(file.parent()?, &file)
            .filter(|name| content.is_none() && !needed.contains(&name.into()))
    };
    let name = own_package(&document)
        .map(Into::into)
        .or_else(|| name_below(content.as_ref()?, &file))
        .or_else(guess);
    use_stand_ins(rt);
    Ok(rt
        .load_package_from_file(
            name.as_deref().unwrap_or("/Edited/Package"),
            &file,
            LoadOptions::new(),
        )?
        .package)
}

pub fn run(file: &Path, content: Option<&Path>, is_console: bool) -> Result<Outcome> {
    let mut rt = Runtime::new()?;
    let package = open(&mut rt, file, content)?;
    let _alive = rt.root(package)?;
    if is_console { Console::new().run_on_terminal(&mut rt) } else { in_window(&mut rt, package) }
        .map(|()| Outcome::default())
}

#[cfg(feature = "window")]
fn in_window(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    let mut editor = uobject_editor::Editor::new();
    editor.select(rt.inners(package).next());
    editor.open(rt).map_err(|cause| error!(Io, "{cause}; `--console` needs none"))
}

#[cfg(not(feature = "window"))]
fn in_window(_: &mut Runtime, _: Obj<Package>) -> Result<()> {
    Err(error!(
        Unsupported,
        "this build has no window: pass `--console`, or install it with its default features"
    ))
}
