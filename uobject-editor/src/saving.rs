//! What is unsaved, and saving it.

use crate::changes::Changes;
use std::collections::BTreeSet;
use uobject_config::RuntimeConfig;
use uobject_core::extension::{ObjectView, Plugin};
use uobject_core::{ClassFlags, Error, Obj, ObjectFlags, Package, PropertyFlags, Result, Runtime};
use uobject_serialize::RuntimePackages;

/// The objects that read config, and whose config properties have been changed.
#[derive(Default)]
struct ChangedConfig(BTreeSet<Obj>);

/// The packages that have lost an object. Until they are saved, they last even if they are empty.
#[derive(Default)]
struct Kept(foldhash::HashMap<Obj<Package>, uobject_core::Root<Package>>);

impl Plugin for ChangedConfig {}
impl Plugin for Kept {}

/// The objects of the packages that have been opened. Those that are only `PUBLIC` could be collected.
#[derive(Default)]
struct Opened(foldhash::HashMap<Obj, uobject_core::Root>);

impl Plugin for Opened {}

/// Keeps all that is in a package alive while it is edited, and opens its world if it has one.
pub fn keep_open(
    rt: &mut Runtime,
    package: Obj<Package>,
) -> Result<Option<Obj<uobject_world::World>>> {
    let mut opened = std::mem::take(&mut rt.plugin_mut::<Opened>().0);
    opened.retain(|&object, _| rt.is_valid(object));
    for object in rt.inners(package).chain([package.erase()]).collect::<Vec<_>>() {
        opened.extend(rt.root(object).map(|root| (object, root)));
    }
    rt.plugin_mut::<Opened>().0 = opened;
    uobject_serialize::support::watch_for_changes(rt);
    let world = rt.inners(package).find_map(|it| rt.cast::<uobject_world::World>(it));
    let level =
        world.and_then(|it| rt.inners(it).find_map(|it| rt.cast::<uobject_world::Level>(it)));
    let Some(level) = level else { return Ok(None) };
    if let Some(world) = rt[level].world() {
        return Ok(Some(world));
    }
    // What actors write as they join their world is no unsaved work.
    let unsaved = rt.unsaved_packages();
    let world = uobject_world::RuntimeWorlds::load_world(rt, &rt.name(package)?)?;
    for package in rt[world]
        .levels()
        .iter()
        .flat_map(|&it| rt.package(it))
        .filter(|it| !unsaved.contains(it))
        .collect::<Vec<_>>()
    {
        uobject_serialize::support::mark_saved(rt, package.erase());
    }
    Ok(Some(world))
}

pub(crate) fn keep_packages_of(rt: &mut Runtime, killed: &[Obj]) {
    let packages: foldhash::HashSet<_> =
        killed.iter().flat_map(|&object| rt.package(object)).collect();
    for package in packages {
        if let Ok(root) = rt.root(package) {
            rt.plugin_mut::<Kept>().0.insert(package, root);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    Package(Obj<Package>),
    Config(Obj),
}

impl Work {
    pub(crate) fn name(self, rt: &Runtime) -> String {
        match self {
            Self::Package(package) => rt.view(package).path(),
            Self::Config(object) if rt.view(object).is_template() => {
                format!("the config of {}", rt.view(object).class().name())
            }
            Self::Config(object) => format!("the config of {}", rt.view(object).path()),
        }
    }

    /// Gives its name, with anything that had to be left out.
    pub(crate) fn save(self, rt: &mut Runtime) -> Result<String> {
        let name = self.name(rt);
        Ok(match self {
            Self::Package(package) if uobject_world::support::is_in_play(rt, package.erase()) => {
                uobject_core::bail!(
                    Unsavable,
                    "`{name}` is being played, and a save would write the game over the level"
                )
            }
            Self::Package(package) => match &rt.save_package(package)?.dropped[..] {
                [] => name,
                [first, ..] => format!("{name} (without {first})"),
            },
            Self::Config(object) => {
                rt.save_config(object)?;
                rt.plugin_mut::<ChangedConfig>().0.remove(&object);
                name
            }
        })
    }
}

pub(crate) fn note_config_changes(rt: &mut Runtime, changes: &Changes) {
    let is_config = |(object, name): &&(Obj, uobject_core::Name)| {
        let (Ok(class), Ok(flags)) = (rt.class_of(*object), rt.flags(*object)) else {
            return false;
        };
        let Some(property) = class.find_property(name) else { return false };
        let is_default = flags.contains(ObjectFlags::CLASS_DEFAULT) && class.is_native();
        // A subclass that merely follows its parent will read the parent's section.
        let parent = rt.view(*object).source_of(property).map(ObjectView::handle);
        let follows = parent.is_some_and(|parent| {
            changes.properties().any(|changed| changed.0 == parent && changed.1 == *name)
        });
        class.properties()[property].flags().contains(PropertyFlags::CONFIG)
            && (is_default || class.flags().contains(ClassFlags::PER_OBJECT_CONFIG))
            && !follows
    };
    let is_reader = |property: &&(Obj, _)| {
        rt.class_of(property.0).is_ok_and(|class| {
            class.built_default_object() == Some(property.0)
                || class.flags().contains(ClassFlags::PER_OBJECT_CONFIG)
        })
    };
    let changed: Vec<_> = changes
        .properties()
        .filter(is_reader)
        .filter(is_config)
        .map(|property| property.0)
        .collect();
    rt.plugin_mut::<ChangedConfig>().0.extend(changed);
}

pub(crate) fn unsaved(rt: &mut Runtime) -> Vec<Work> {
    let mut packages = rt.unsaved_packages();
    // What happens in a world that is playing is play, and no work on its level.
    packages.retain(|it| !uobject_world::support::is_in_play(rt, it.erase()));
    rt.plugin_mut::<Kept>().0.retain(|package, _| packages.contains(package));
    let packages = packages.into_iter().map(Work::Package);
    let config = rt.plugin::<ChangedConfig>().into_iter().flat_map(|changed| &changed.0);
    packages
        .chain(config.filter(|&&object| rt.is_valid(object)).map(|&object| Work::Config(object)))
        .collect()
}

pub(crate) fn save_all(rt: &mut Runtime) -> Result<Vec<String>> {
    let (mut saved, mut failure) = (Vec::new(), None::<Error>);
    for work in unsaved(rt) {
        match work.save(rt) {
            Ok(name) => saved.push(name),
            Err(error) => {
                _ = failure.get_or_insert_with(|| {
                    error.while_doing(format_args!("cannot save {}", work.name(rt)))
                })
            }
        }
    }
    failure.map_or(Ok(saved), Err)
}
