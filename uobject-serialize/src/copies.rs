//! Packages that are copies of others. A copy counts as loaded, so a save game holds only what has
//! happened in it since, and a restore copies its source anew.

use crate::format::History;
use crate::identity::find_saved;
use crate::load;
use crate::state::{PackageState, Packages, packages, set_state, state};
use uobject_core::extension::ObjectView;
use uobject_core::views::{LinkerView, NamedTarget};
use uobject_core::{Name, Obj, Package, Result, Runtime, bail};

/// What a package was copied from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CopyOrigin {
    /// The source's name.
    pub source: Name,
    /// Copies of one family refer to each other where their sources do.
    pub family: Name,
}

/// What the package was copied from, if it is a copy.
pub fn origin_of(rt: &Runtime, package: Obj<Package>) -> Option<&CopyOrigin> {
    state(rt, package.erase())?.copy_of.as_ref()
}

/// Whether the package is a copy, and no instance of a level.
pub(crate) fn is_copy_of_world(rt: &Runtime, package: Obj) -> bool {
    origin_of(rt, package.retype()).is_some()
        && !rt.view(package).name().to_name().starts_with(INSTANCES)
}

/// Every copy in memory, by its name.
pub(crate) fn all(rt: &Runtime) -> impl Iterator<Item = (Name, &CopyOrigin)> {
    rt.packages().filter_map(|own| Some((own.name().to_name(), origin_of(rt, own.cast()?)?)))
}

/// The family's copy of the package `source`.
fn copy_in<'a>(rt: &'a Runtime, family: &Name, source: Name) -> Option<ObjectView<'a>> {
    let origin = CopyOrigin { source, family: family.clone() };
    let copy = *rt.plugin::<Packages>()?.copies.get(&origin)?;
    rt.valid_view(copy).ok().filter(|_| origin_of(rt, copy) == Some(&origin))
}

/// Starts the names of the copies that come from their sources' files, whatever has happened in memory.
pub const INSTANCES: &str = "/Instances";

/// Has a load of the package `name` read the file of `source`.
pub fn prepare_instance(rt: &mut Runtime, name: &Name, source: &str) -> Result<()> {
    let source = crate::identity::present_package_name(rt, source)?;
    packages(rt).mounts.instances.insert(name.clone(), source);
    Ok(())
}

fn load_instance(rt: &mut Runtime, (name, origin): &(Name, CopyOrigin)) -> Result<()> {
    prepare_instance(rt, name, &origin.source)?;
    let package = load::load_unreported(rt, name)?.erase();
    packages(rt).known.entry(package).or_default().copy_of = Some(origin.clone());
    Ok(())
}

/// Makes each package, as a copy. A source that is not in memory is loaded for the while.
pub fn copy_packages(rt: &mut Runtime, copies: &[(Name, CopyOrigin)]) -> Result<()> {
    let (instances, mut left): (Vec<_>, Vec<_>) = copies
        .iter()
        .partition(|it| it.0.strip_prefix(INSTANCES).is_some_and(|it| it.starts_with('/')));
    instances.into_iter().try_for_each(|it| load_instance(rt, it))?;
    let sources = left.iter().map(|copy| &copy.1.source);
    let names: foldhash::HashSet<_> = copies.iter().map(|copy| &copy.0).collect();
    let borrowed: Vec<_> = sources
        .filter(|source| rt.find_package(source).is_none() && !names.contains(source))
        .collect();
    rt.atomically(|rt| {
        // The source of one family may be a copy in another.
        let is_ready = |rt: &Runtime, source: &Name| {
            !names.contains(source)
                || rt.find_package(source).is_some_and(|it| rt.inners(it).next().is_some())
        };
        while let Some(next) =
            left.iter().find(|copy| is_ready(rt, &copy.1.source)).or(left.first())
        {
            let family = &next.1.family;
            copy_family(rt, family, left.extract_if(.., |copy| copy.1.family == *family))?;
        }
        let borrowed: Vec<_> = borrowed.iter().filter_map(|name| rt.find_package(name)).collect();
        rt.on_commit(|rt| borrowed.into_iter().for_each(|source| _ = load::unload(rt, source)));
        Ok(())
    })
}

fn copy_family<'a>(
    rt: &mut Runtime,
    family: &Name,
    copies: impl Iterator<Item = &'a (Name, CopyOrigin)>,
) -> Result<()> {
    let mut trees = Vec::new();
    for (name, origin) in copies {
        if rt.find_package(name).is_some_and(|package| rt.inners(package).next().is_some()) {
            bail!(NameTaken, "`{name}` is in memory already: choose another name");
        }
        let source = load::load_unreported(rt, &origin.source)?;
        let package = rt.create_package(name)?;
        for top in rt.view(source).inners().filter(|top| !top.is_template()) {
            trees.push((top.handle(), package.erase(), Some(top.name().to_name())));
        }
        // A save game that was played in an earlier copy has that one's paths.
        let moves =
            state(rt, source.erase()).map(|it| it.history.moves.clone()).unwrap_or_default();
        let own = PackageState::named(name, History { moves, ..History::default() });
        set_state(rt, package.erase(), PackageState { copy_of: Some(origin.clone()), ..own });
        packages(rt).copies.insert(origin.clone(), package);
    }
    let mut outside = |rt: &Runtime, target: Obj| {
        rt.valid_view(target).map_or(Some(target), |own| in_earlier_copy(own, family))
    };
    // A restore copies the source before that has its own progress back.
    let is_played =
        trees.iter().any(|it| crate::save_game::is_playing(rt, rt.view(it.0).package().handle()));
    let copies = LinkerView(rt).duplicate(&trees, &mut outside)?;
    for &copy in &copies {
        if rt.is_valid(copy) {
            LinkerView(rt).retarget(copy, &|rt, target| lead_to_copy(rt, target, family));
            LinkerView(rt).mark_loaded(copy.slot());
        }
    }
    if !is_played {
        crate::save_game::take_baselines(rt, &copies);
    }
    Ok(())
}

/// What a reference to an object that is not being copied becomes in this family.
fn in_earlier_copy(target: ObjectView<'_>, family: &Name) -> Option<Obj> {
    let (rt, source) = (target.rt(), target.package().name().to_name());
    let Some(copy) = copy_in(rt, family, source).filter(|_| !target.is_template()) else {
        return Some(target.handle());
    };
    // What has been made in the copy since only shares a name.
    let found = find_saved(rt, &format!("{copy}.{}", target.path().split_once('.')?.1));
    found.filter(|&it| rt.is_a(it, target.class().id()) && crate::save::is_provided(rt.view(it)))
}

/// Turns a soft or lazy reference that leads into a source to that source's copy.
fn lead_to_copy(rt: &Runtime, target: NamedTarget<'_>, family: &Name) {
    match target {
        NamedTarget::Path(path) => {
            if let Some((source, rest)) = path.split_once('.')
                && let Some(copy) = copy_in(rt, family, source.into())
            {
                *path = format!("{copy}.{rest}").into();
            }
        }
        NamedTarget::Guid(guid) => {
            let copy = rt.find_by_guid(*guid).and_then(|it| in_earlier_copy(rt.view(it), family));
            *guid = copy.and_then(|it| rt.view(it).guid()).unwrap_or(*guid);
        }
    }
}
