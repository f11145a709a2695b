//! The config that mounted content brings, in its folder `Config`.

use crate::ini::Layer;
use crate::layers::{Sources, category_of};
use crate::source::{FileSource, REMOVED, below};
use std::sync::Arc;
use uobject_core::{Name, Result, Runtime};

/// The folder of a mount that holds its ini files.
pub const CONFIG_FOLDER: &str = "Config";

#[derive(Clone)]
pub(crate) struct Mounted {
    point: Name,
    source: Arc<dyn FileSource>,
    /// The game's own content, whose config lies below all other.
    pub(crate) is_first: bool,
    pub(crate) categories: Vec<Name>,
}

impl Sources {
    /// A file of the mount at `position`, unless a later mount hides it.
    pub(crate) fn mounted_layer(&self, position: usize, file: &str) -> Result<Option<Layer>> {
        let (own, file) = (&self.mounted[position], format!("{CONFIG_FOLDER}/{file}"));
        for later in self.mounted[position + 1..].iter().filter(|it| it.point == own.point) {
            if later.source.find(&format!("{file}{REMOVED}"))?.is_some() {
                return Ok(None);
            }
        }
        Layer::read_from(&*own.source, &own.point, &file)
    }
}

/// The category of a file below a mount's config folder.
pub fn mounted_category(file: &str) -> Option<Name> {
    match file.split_once('/') {
        Some((platform, file)) => category_of(&file.replacen(platform, "", 1), &["Base", ""]),
        None => category_of(file, &["Base", "Default", "User"]),
    }
}

/// Has a runtime read the source's config too, and says whether it has any. Nothing is reloaded.
pub fn mount_config(
    rt: &mut Runtime,
    point: &str,
    source: &Arc<dyn FileSource>,
    is_first: bool,
) -> Result<bool> {
    let files = source.list(CONFIG_FOLDER)?;
    let names = files.iter().filter_map(|it| below(CONFIG_FOLDER, &it.name));
    let names = names.map(|it| it.strip_suffix(REMOVED).unwrap_or(it));
    let categories: Vec<_> = names.filter_map(mounted_category).collect();
    if categories.is_empty() {
        return Ok(false);
    }
    let is_running = rt.classes().next().is_some();
    rt.set_config_source(crate::apply::IniFiles);
    if is_running {
        crate::apply::note_code_defaults(rt);
        // A reload compares with what has been read.
        categories.iter().try_for_each(|it| rt.plugin_mut::<Sources>().category(it).map(drop))?;
    }
    rt.plugin_mut::<Sources>().mounted.push(Mounted {
        point: point.into(),
        source: source.clone(),
        is_first,
        categories,
    });
    Ok(is_running)
}

/// Takes back [`mount_config`] for the sources that are `is_gone`, and says whether any had config.
pub fn unmount_config(
    rt: &mut Runtime,
    is_gone: impl Fn(&Name, &Arc<dyn FileSource>) -> bool,
) -> bool {
    rt.plugin::<Sources>().is_some()
        && rt
            .plugin_mut::<Sources>()
            .mounted
            .extract_if(.., |it| is_gone(&it.point, &it.source))
            .count()
            > 0
}
