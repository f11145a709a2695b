//! Loads tables again when their files change.

use super::DataTable;
use std::time::Duration;
use uobject_core::extension::{Observer, Plugin};
use uobject_core::support::Instant;
use uobject_core::{
    Error, Lifecycle, Multicast, Obj, Package, Result, Runtime, This, UClass, umethods,
};
use uobject_serialize::support::{SeenFile, has_file_changed, has_unsaved_writes};
use uobject_serialize::{LoadOptions, RuntimePackages};

/// The settings of data tables, in `[/Script/Engine.TableSettings]` of the `Engine` config.
#[derive(UClass, Debug)]
#[uclass(module = "Engine", config = "Engine", abstract)]
#[non_exhaustive]
pub struct TableSettings {
    /// How often a world's tick looks for changed files.
    #[uproperty(config, edit_defaults_only, default = Some(Duration::from_millis(250)))]
    pub reload_interval: Option<Duration>,
    pub(super) on_reloaded: Multicast<fn(Obj<DataTable>)>,
}

#[umethods]
impl Lifecycle for TableSettings {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        this.rt_mut().plugin_mut::<Watched>();
        Ok(())
    }
}

#[derive(Default)]
struct Watched {
    packages: foldhash::HashMap<Obj, SeenFile>,
    last_look: Option<Instant>,
}

impl Plugin for Watched {
    fn install(rt: &mut Runtime) {
        rt.add_observer(HotReload);
    }
}

struct HotReload;

impl Observer for HotReload {
    fn before_frame(&self, rt: &mut Runtime) {
        let Some(interval) = rt[rt.default_object::<TableSettings>()].reload_interval else {
            return;
        };
        let last_look = &mut rt.plugin_mut::<Watched>().last_look;
        if last_look.is_none_or(|it| it.elapsed() >= interval) {
            *last_look = Some(Instant::now());
            changed_tables(rt, true).iter().for_each(|error| uobject_core::warn!("{error}"));
        }
    }
}

pub(super) fn announce(rt: &mut Runtime, table: Obj<DataTable>) -> Result<()> {
    rt.broadcast(rt.default_object::<TableSettings>(), |it| &mut it.on_reloaded, (table,))
}

/// With `waits`, a sheet counts only once it has been seen twice, so that half a file is never imported.
pub(super) fn changed_tables(rt: &mut Runtime, waits: bool) -> Vec<Error> {
    let (mut old, mut errors) =
        (std::mem::take(&mut rt.plugin_mut::<Watched>().packages), Vec::new());
    let mut packages: Vec<_> =
        rt.iter::<DataTable>().map(|it| rt.view(it.0).package().handle()).collect();
    packages.sort();
    packages.dedup();
    for package in packages {
        let mut seen = old.remove(&package).unwrap_or_default();
        // Reloading anything else, such as a level, would undo play.
        let tables: Option<Vec<_>> =
            rt.inners(package).map(|it| rt.cast::<DataTable>(it)).collect();
        if let Some(tables) = tables
            && has_file_changed(rt, package, &mut seen)
            && !has_unsaved_writes(rt, package)
        {
            let reloaded = rt
                .try_cast::<Package>(package)
                .and_then(|it| rt.reload_package(it, LoadOptions::new()));
            errors.extend(
                reloaded.and_then(|_| tables.into_iter().try_for_each(|it| announce(rt, it))).err(),
            );
        }
        rt.plugin_mut::<Watched>().packages.insert(package, seen);
    }
    #[cfg(feature = "csv")]
    errors.extend(super::sheet::watch::import_changed(rt, waits));
    #[cfg(not(feature = "csv"))]
    let _ = waits;
    errors
}
