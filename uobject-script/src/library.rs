//! The Blueprints that a runtime has loaded, and their reloading.

use crate::frame::Code;
use crate::syntax::Blueprint;
use crate::{ScriptSettings, define, hooks};
use std::collections::BTreeMap;
use std::sync::Arc;
use uobject_core::extension::{Observer, Plugin};
use uobject_core::support::Instant;
use uobject_core::views::LinkerView;
use uobject_core::{ClassId, Error, Name, Result, Runtime, bail};
use uobject_serialize::support::{
    Outline, Source, SourceKind, patch_source, read_source, require_same_source, set_source_kind,
};
use uobject_world::{Actor, RuntimeWorlds};

/// Each parent or component that is not loaded yet takes a level of the stack.
const LONGEST_CHAIN: usize = 32;

/// What a reload did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReloadReport {
    /// The classes whose files were read again.
    pub reloaded: Vec<ClassId>,
    /// The mistakes, each with its file and line. Those classes are as they were.
    pub errors: Vec<Error>,
}

#[derive(Clone)]
struct Loaded {
    package: Name,
    source: Source,
    code: Arc<Code>,
    /// The text of the functions that build an actor.
    construction: Vec<String>,
    /// The other contents that its file was last seen with, and whether they have been reported.
    seen: Option<(Vec<u8>, bool)>,
}

#[derive(Default)]
struct Library {
    by_class: BTreeMap<ClassId, Loaded>,
    /// Each is needed by the one before it.
    loading: Vec<Name>,
    last_look: Option<Instant>,
}

fn library(rt: &mut Runtime) -> &mut Library {
    rt.plugin_mut()
}

pub(crate) fn install(rt: &mut Runtime) {
    set_source_kind(rt, SourceKind { extension: "ubp", load, outline: Some(outline) });
    library(rt);
}

impl Plugin for Library {
    fn install(rt: &mut Runtime) {
        rt.add_observer(HotReload);
    }
}

struct HotReload;

impl Observer for HotReload {
    fn before_frame(&self, rt: &mut Runtime) {
        look_for_changes(rt);
    }
}

pub(crate) fn code_of(rt: &Runtime, class: ClassId) -> Option<&Arc<Code>> {
    rt.plugin::<Library>()?.by_class.get(&class).map(|loaded| &loaded.code)
}

/// Loads a Blueprint, or reloads it together with those that derive from it.
fn load(rt: &mut Runtime, package: &str, source: Source) -> Result<()> {
    let known = library(rt)
        .by_class
        .iter()
        .find(|(_, loaded)| loaded.package == package)
        .map(|(&class, _)| class);
    let mut subclasses = known.map_or(Vec::new(), |class| rt[class].subclasses().to_vec());
    subclasses.retain(|&subclass| code_of(rt, subclass).is_some());
    subclasses.sort_by_key(|&subclass| rt[subclass].chain().len());
    rt.atomically(|rt| {
        subclasses.iter().for_each(|&subclass| LinkerView(rt).forget_own_functions(subclass));
        load_one(rt, package, source)?;
        for subclass in subclasses {
            // A change of a signature needs both files at once. A subclass's own mistake holds up nothing.
            let Loaded { package, source: old, .. } = library(rt).by_class[&subclass].clone();
            let new = read_source(rt, &package).ok().flatten().filter(|new| *new != old);
            match new.map(|new| rt.atomically(|rt| load_one(rt, &package, new))) {
                Some(Ok(())) => {}
                Some(Err(error)) => load_one(rt, &package, old).map_err(|_| error)?,
                None => load_one(rt, &package, old)?,
            }
        }
        known.map_or(Ok(()), |class| check_users(rt, class))
    })
}

fn load_one(rt: &mut Runtime, package: &str, source: Source) -> Result<()> {
    /// Ends the load even if a hook panics.
    struct Loading<'a>(&'a mut Runtime);

    impl Drop for Loading<'_> {
        fn drop(&mut self) {
            library(self.0).loading.pop();
        }
    }

    let loading = &mut library(rt).loading;
    if let Some(first) = loading.iter().position(|waiting| waiting == package) {
        let circle: Vec<_> = loading[first..].iter().map(Name::as_str).chain([package]).collect();
        bail!(
            InvalidOperation,
            "Blueprints cannot derive from or contain each other: {}",
            circle.join(" -> ")
        );
    }
    if loading.len() == LONGEST_CHAIN {
        bail!(LimitExceeded, "more than {LONGEST_CHAIN} Blueprints each need the next");
    }
    loading.push(package.into());
    let file = source.file.clone();
    define_from(Loading(rt).0, package, source).map_err(|error| error.in_file(file))
}

fn define_from(rt: &mut Runtime, package: &str, source: Source) -> Result<()> {
    let mut blueprint = parse(&source)?;
    // Classes from a file have no functions to override or to call.
    if uobject_serialize::support::has_imported_classes(rt) {
        (blueprint.functions, blueprint.interfaces) = Default::default();
    }
    let construction = construction_text(&blueprint);
    let old = library(rt).by_class.iter().find(|(_, loaded)| loaded.package == package);
    if let Some((&class, _)) = old.filter(|(_, old)| old.construction != construction) {
        // Asked for first, so that it runs after the class has its new components.
        rt.on_commit(move |rt| rebuild_actors(rt, class));
    }
    let (class, code) = define::define(rt, package, &source, &blueprint)?;
    let old = library(rt)
        .by_class
        .insert(class, Loaded { package: package.into(), source, code, construction, seen: None });
    rt.on_rollback(move |rt| {
        library(rt).by_class.remove(&class);
        library(rt).by_class.extend(old.map(|old| (class, old)));
    });
    patch_source(rt, package);
    Ok(())
}

/// The bodies of the hooks that build an actor, and of the functions that they name.
fn construction_text(blueprint: &Blueprint) -> Vec<String> {
    let mut rest = blueprint.functions.iter().collect::<Vec<_>>();
    let mut bodies = Vec::<String>::new();
    let is_named = |bodies: &[String], name: &str| {
        bodies.iter().any(|body| {
            body.split(|own: char| !own.is_alphanumeric() && own != '_').any(|word| word == name)
        })
    };
    while let Some(next) = rest.iter().position(|function| {
        hooks::builds_actor(&function.head.name) || is_named(&bodies, &function.head.name)
    }) {
        bodies.push(rest.remove(next).body.clone());
    }
    bodies
}

/// The defaults that a Blueprint gives its components must still fit when those have changed.
fn check_users(rt: &mut Runtime, changed: ClassId) -> Result<()> {
    let uses = |class: ClassId| {
        rt[class].own_subobjects().iter().any(|(_, part)| rt[*part].derives_from(&rt[changed]))
    };
    let all = rt.plugin::<Library>().into_iter().flat_map(|library| &library.by_class);
    for Loaded { package, source: old, .. } in
        all.filter(|known| uses(*known.0)).map(|known| known.1.clone()).collect::<Vec<_>>()
    {
        let fits = |rt: &mut Runtime, source: &Source| {
            let blueprint = parse(source)?;
            define::check_defaults(rt, &source.file, &blueprint)
                .map_err(|error| error.in_file(&source.file))
        };
        // Its own file may have been changed to match, and be next in line.
        let new = read_source(rt, &package).ok().flatten().filter(|new| *new != old);
        fits(rt, &old).or_else(|error| new.and_then(|new| fits(rt, &new).ok()).ok_or(error))?;
    }
    Ok(())
}

fn parse(source: &Source) -> Result<Blueprint> {
    Blueprint::parse(
        &uobject_config::support::decode(&source.bytes)?
            .text
            .replace("\r\n", "\n")
            .replace('\r', "\n"),
    )
}

fn outline(source: &Source) -> Result<Outline> {
    let Blueprint { parent, interfaces, variables, components, defaults, .. } = parse(source)?;
    let classes = interfaces
        .iter()
        .chain([&parent])
        .map(|it| &it.name)
        .chain(components.iter().map(|it| &it.1));
    let is_searchable = |head: &crate::syntax::Head| {
        head.specifiers
            .iter()
            .flat_map(|it| it.split(','))
            .any(|it| it.trim().eq_ignore_ascii_case("searchable"))
    };
    let searchable: Vec<_> = variables.into_iter().filter(|it| is_searchable(&it.0)).collect();
    let own =
        searchable.iter().filter_map(|(head, _, literal)| Some((head.clone(), literal.clone()?)));
    Ok(Outline {
        needs: classes.map(Name::from).collect(),
        parent: parent.name.as_str().into(),
        defaults: own.chain(defaults).map(|(head, literal)| (head.name.into(), literal)).collect(),
        searchable: searchable.iter().map(|it| Name::new(&it.0.name)).collect(),
    })
}

fn rebuild_actors(rt: &mut Runtime, class: ClassId) {
    for actor in
        rt.objects_of(class).filter_map(|object| rt.cast::<Actor>(object)).collect::<Vec<_>>()
    {
        if rt.is_valid(actor)
            && rt[actor].world().is_some()
            && let Err(error) = rt.rerun_construction(actor)
        {
            uobject_core::warn!("{error}");
        }
    }
}

/// With `waits`, contents count only once they have been seen before.
pub(crate) fn reload_changed(rt: &mut Runtime, waits: bool) -> ReloadReport {
    let mut report = ReloadReport::default();
    let mut classes = library(rt).by_class.keys().copied().collect::<Vec<_>>();
    classes.sort_by_key(|&class| rt[class].chain().len());
    let mut changed = Vec::new();
    for class in classes {
        let package = library(rt).by_class[&class].package.clone();
        // An editor may take the file away for a moment while it saves.
        let Ok(Some(source)) = read_source(rt, &package) else { continue };
        let loaded = library(rt).by_class.get_mut(&class).expect("just listed");
        let seen = loaded.seen.take().filter(|seen| seen.0 == source.bytes).map(|seen| seen.1);
        if source != loaded.source {
            loaded.seen = Some((source.bytes.clone(), seen == Some(true)));
            changed.extend((seen.is_some() || !waits).then_some((
                class,
                package,
                source,
                seen == Some(true),
            )));
        }
    }
    // One that failed may have been waiting for another, so all are tried while any is new.
    let mut is_worth_a_round = changed.iter().any(|&(.., is_reported)| !is_reported);
    while std::mem::take(&mut is_worth_a_round) {
        report.errors.clear();
        changed.retain(|(class, package, source, is_reported)| {
            let is_done = library(rt).by_class[class].source == *source;
            let result = match is_done {
                true => Ok(()),
                false => require_same_source(rt, package)
                    .and_then(|()| load(rt, package, source.clone())),
            };
            is_worth_a_round |= result.is_ok();
            report.reloaded.extend(result.is_ok().then_some(*class));
            report.errors.extend(result.as_ref().err().filter(|_| !is_reported).cloned());
            result.is_err()
        });
    }
    for (class, _, source, _) in changed {
        library(rt)
            .by_class
            .entry(class)
            .and_modify(|loaded| loaded.seen = Some((source.bytes, true)));
    }
    report
}

fn look_for_changes(rt: &mut Runtime) {
    let Some(interval) = ScriptSettings::of(rt).reload_interval else { return };
    let library = library(rt);
    if !library.by_class.is_empty()
        && library.last_look.is_none_or(|last| last.elapsed() >= interval)
    {
        library.last_look = Some(Instant::now());
        reload_changed(rt, true).errors.iter().for_each(|error| uobject_core::warn!("{error}"));
    }
}
