//! What save games need of worlds, which a later crate defines.

use crate::save::Scope;
use crate::{LoadReport, SaveReport, copies};
use std::sync::Arc;
use uobject_core::extension::Plugin;
use uobject_core::{Name, Obj, Result, Runtime};

/// How a world uses a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorldUse {
    /// It is open, and has not begun to play.
    Open,
    /// It is playing.
    Playing,
    /// It is flagged `TRANSIENT`, as a menu may be.
    Transient,
}

/// The worlds' part in saving and loading a game.
pub trait Worlds: Send + Sync + 'static {
    /// The packages of the open worlds and their levels.
    fn packages(&self, rt: &Runtime) -> Vec<(Obj, WorldUse)>;

    /// Puts what the levels in these packages keep outside properties into objects, and adds those to `made`.
    fn describe(
        &self,
        rt: &mut Runtime,
        packages: &[Obj],
        made: &mut Vec<Obj>,
        report: &mut SaveReport,
    ) -> Result<()>;

    /// Sets aside the worlds that cannot be restored in place. A failed load rolls this back.
    fn begin_load(&self, rt: &mut Runtime, spared: &foldhash::HashSet<Obj>) -> Box<dyn Handover>;
}

/// The worlds' part in a load that has succeeded.
pub trait Handover {
    /// Ends play in the worlds that were set aside.
    fn end_play(&mut self, rt: &mut Runtime, load: super::LoadId);

    /// Has the restored worlds take their place, and reports the hooks that fail.
    fn resume(self: Box<Self>, rt: &mut Runtime, load: super::LoadId, report: &mut LoadReport);
}

#[derive(Default)]
struct Installed(Option<Arc<dyn Worlds>>);

impl Plugin for Installed {}

/// Has save games ask `worlds` from now on.
pub fn set_worlds(rt: &mut Runtime, worlds: impl Worlds) {
    rt.plugin_mut::<Installed>().0 = Some(Arc::new(worlds));
}

pub(super) fn installed(rt: &Runtime) -> Option<Arc<dyn Worlds>> {
    rt.plugin::<Installed>()?.0.clone()
}

pub(super) fn packages(rt: &Runtime) -> Vec<(Obj, WorldUse)> {
    installed(rt).map_or(Vec::new(), |worlds| worlds.packages(rt))
}

/// Whether the package is that of an open world or of one of its levels.
pub(crate) fn is_level(rt: &Runtime, package: Obj) -> bool {
    packages(rt).iter().any(|it| it.0 == package)
}

pub(crate) fn is_playing(rt: &Runtime, package: Obj) -> bool {
    packages(rt).contains(&(package, WorldUse::Playing))
}

/// The packages that are no part of the game.
pub(crate) type Spared = foldhash::HashSet<Obj>;

/// Those of transient worlds, and the `originals` that are being edited while a copy is played.
pub(super) fn spared<'a>(rt: &Runtime, originals: impl Iterator<Item = &'a Name>) -> Spared {
    let mut spared: Spared =
        originals.filter_map(|name| rt.find_package(name)).map(Obj::erase).collect();
    let (all, is_copy) = (packages(rt), |it: Obj| copies::is_copy_of_world(rt, it));
    // A copy that has travelled has no package that names the map where it began.
    let plays_copy = all.iter().any(|it| it.1 == WorldUse::Playing && is_copy(it.0));
    for (package, usage) in all {
        match usage {
            WorldUse::Transient => _ = spared.insert(package),
            WorldUse::Playing => _ = spared.remove(&package),
            WorldUse::Open => spared.extend((plays_copy && !is_copy(package)).then_some(package)),
        }
    }
    spared
}

pub(crate) fn spared_in_save(rt: &Runtime) -> Spared {
    spared(rt, copies::all(rt).map(|copy| &copy.1.source))
}

pub(super) fn describe(
    rt: &mut Runtime,
    scope: Scope,
    made: &mut Vec<Obj>,
    report: &mut SaveReport,
) -> Result<()> {
    let Some(worlds) = installed(rt) else { return Ok(()) };
    let packages = match scope {
        Scope::PartOfGame(part) => vec![part],
        _ => {
            let spared = spared_in_save(rt);
            worlds
                .packages(rt)
                .into_iter()
                .map(|it| it.0)
                .filter(|it| !spared.contains(it))
                .collect()
        }
    };
    worlds.describe(rt, &packages, made, report)
}
