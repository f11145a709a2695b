//! Saving: choosing the objects, running their hooks, and writing them.

mod extras;
mod references;
mod select;
mod values;
mod write;

use crate::format::Summary;
use crate::kept::{ARCHIVED, Kept};
use crate::state::{PackageState, is_complete, packages, public_paths, set_state, state};
use crate::{Document, Encoding, SaveOptions, SaveReport, definitions, load, options, tombstones};
pub(crate) use select::{Scope, import_path, is_provided, is_transient};
use select::{Selection, Target, has_save_hooks};
use uobject_core::extension::ObjectView;
use uobject_core::hooks::PRE_SAVE;
use uobject_core::views::{Heap, LinkerView};
use uobject_core::{Obj, ObjectFlags, Package, Result, Runtime, bail, error};

/// `pre_save` may add objects, which get the hook in the next round.
const MOST_ROUNDS: usize = 32;

pub(crate) struct Saved {
    pub(crate) bytes: Vec<u8>,
    pub(crate) report: SaveReport,
    pub(crate) exports: Vec<Obj>,
    weak_targets: Vec<Obj>,
    encoding: Encoding,
    compress: bool,
}

pub(crate) fn to_mount(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: SaveOptions,
) -> Result<SaveReport> {
    let (name, handle) = (rt.name(package)?, package.erase());
    if state(rt, handle).is_some_and(|state| state.is_foreign) {
        let fix = "`uobject convert` makes one of ours";
        bail!(Unsavable, "`{name}` comes from a file of Unreal's, which is read-only: {fix}");
    }
    let Saved { bytes, report, mut exports, weak_targets, encoding, compress } =
        package_to_bytes(rt, package, options)?;
    let name = rt.name(package)?;
    packages(rt).mounts.write(&name, bytes)?;
    exports.retain(|&object| {
        LinkerView(rt).mark_loaded(object.slot());
        load::is_collectable_root(Heap(rt).object(object.slot()).flags())
    });
    let new = PackageState {
        encoding,
        is_compressed: compress,
        collectable: exports.into(),
        is_partial: false,
        source: None,
        file_name: name.clone(),
        weak_targets: public_paths(rt, weak_targets),
        copy_of: None,
        ..state(rt, handle).cloned().unwrap_or_default()
    };
    set_state(rt, handle, new);
    tombstones::forget(rt, &name);
    crate::unsaved::mark_saved(rt, handle);
    Ok(report)
}

pub(crate) fn package_to_bytes(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: SaveOptions,
) -> Result<Saved> {
    let (own, handle) = (rt.valid_view(package)?, package.erase());
    if own.flags().contains(ObjectFlags::TRANSIENT) || own.outer().is_some() {
        bail!(
            Unsavable,
            "`{own}` is transient: create the objects in a package from `create_package`"
        );
    }
    if state(rt, handle).is_some_and(|state| state.is_from_source) {
        bail!(Unsavable, "`{own}` comes from a source file: edit that");
    }
    load::finish_background(rt);
    if state(rt, handle).is_some() && !is_complete(rt, handle) {
        let completed = load::load_unreported(rt, &rt.name(package)?);
        completed.map_err(|it| {
            it.while_doing("cannot save without the exports that are still on disk")
        })?;
    }
    let known = state(rt, handle).cloned().unwrap_or_default();
    load::revive_weak_targets(rt, handle, &known.weak_targets)?;
    let summary = |rt: &Runtime, _: &[Obj]| {
        let (metadata, mut definitions) = (rt[package].metadata.clone(), known.undefined);
        for inner in
            rt.view(package).inners().filter(|it| it.flags().contains(ObjectFlags::CLASS_DEFAULT))
        {
            let (class, package) = (inner.class(), rt.view(package));
            if class.is_native() {
                bail!(Unsavable, "`{package}` holds native classes, which are part of the program");
            }
            definitions.insert(class.path().to_string(), definitions::describe(rt, class)?);
        }
        Ok(Summary { metadata, definitions, ..Summary::default() })
    };
    let encoding = options.encoding.unwrap_or(known.encoding);
    let compress = options.compress.unwrap_or(known.is_compressed);
    let mut saved = to_bytes(rt, Scope::Package(handle), summary, encoding, compress)?;
    if saved.exports.is_empty() && !rt.view(package).inners().all(is_transient) {
        let fix =
            "give those that should be saved `ObjectFlags::PUBLIC` or `ObjectFlags::STANDALONE`";
        let dropped = error!(Unsavable, "none of its objects is saved: {fix}");
        saved.report.dropped.push(rt.blame(handle, dropped));
    }
    check_report(&saved.report, options.strict)?;
    Ok(saved)
}

pub(crate) fn check_report(report: &SaveReport, strict: bool) -> Result<()> {
    if strict {
        options::refuse(report.dropped.iter())?;
    }
    if let Some(first) = report.dropped.first() {
        tracing::warn!("a save left out {} values; the first is {first}", report.dropped.len());
    }
    Ok(())
}

pub(crate) fn to_bytes(
    rt: &mut Runtime,
    scope: Scope,
    summary: impl FnOnce(&Runtime, &[Obj]) -> Result<Summary>,
    encoding: Encoding,
    compress: bool,
) -> Result<Saved> {
    let mut selection = prepare(rt, scope)?;
    let summary = summary(rt, &selection.exports)?;
    let mut report = SaveReport { exports: selection.exports.len(), ..SaveReport::default() };
    let changes = unsavable_archetypes(rt, &selection, &mut report);
    changes.iter().for_each(|&(object, _, savable)| LinkerView(rt).set_archetype(object, savable));
    let form = (encoding == Encoding::Unversioned, compress && encoding != Encoding::Text);
    let written = write::write(rt, &mut selection, &summary, form, &mut report);
    changes.iter().for_each(|&(object, own, _)| LinkerView(rt).set_archetype(object, own));
    let bytes = if encoding == Encoding::Text {
        Document::text_of(&written?)?.into_bytes()
    } else {
        written?
    };
    report.bytes = bytes.len();
    let Selection { exports, mut weak_targets, .. } = selection;
    weak_targets.retain(|&target| rt.is_valid(target));
    Ok(Saved { bytes, report, exports, weak_targets, encoding, compress })
}

/// Chooses the objects and runs their hooks, until that brings in no more.
fn prepare(rt: &mut Runtime, scope: Scope) -> Result<Selection> {
    let (mut archived, mut prepared) = (select::Archived::default(), foldhash::HashSet::default());
    for _ in 0..MOST_ROUNDS {
        let selection = Selection::new(rt, scope, archived);
        let mut new = if selection.has_hooks { selection.exports.clone() } else { Vec::new() };
        new.retain(|&object| has_save_hooks(rt.view(object).class()) && prepared.insert(object));
        if new.is_empty() {
            return Ok(selection);
        }
        archived = selection.archived;
        new.iter().try_for_each(|&object| PRE_SAVE.run(rt, object))?;
        for &object in new.iter().filter(|_| scope != Scope::Game) {
            for (name, value) in LinkerView(rt).write_archive(object)? {
                archived
                    .entry(object)
                    .or_default()
                    .push((format!("{ARCHIVED}{name}").into(), value));
            }
        }
    }
    bail!(LimitExceeded, "`pre_save` is still adding objects after {MOST_ROUNDS} rounds")
}

/// Each object whose archetype cannot be saved, with that archetype and the nearest one that can.
/// The object is saved as its differences from the latter, so that its values are kept.
fn unsavable_archetypes(
    rt: &Runtime,
    selection: &Selection,
    report: &mut SaveReport,
) -> Vec<(Obj, Obj, Obj)> {
    let (mut found, is_game) = (Vec::new(), selection.scope == Scope::Game);
    let exports =
        selection.with_templates.iter().filter(|&&it| selection.target(rt, it) != Target::Gone);
    for object in exports.map(|&object| rt.view(object)) {
        let Some(own) = object.archetype().filter(|&own| !selection.can_be_archetype(own)) else {
            continue;
        };
        if Kept::of(object).is_some_and(|kept| kept.template.is_some()) {
            continue;
        }
        if (own.is_valid() || is_game && !is_provided(object)) && !object.is_instanced_subobject() {
            let what = if own.is_valid() { "transient" } else { "destroyed" };
            let why = match is_game {
                true => {
                    "only its `save_game` values will be restored; keep the template in a package"
                }
                false => {
                    "its values are saved in full, and will no longer follow it; move the template into a package"
                }
            };
            let dropped = error!(Unsavable, "the template `{own}` is {what}: {why}");
            report.dropped.push(dropped.in_object(object));
        }
        let mut above = std::iter::successors(Some(own), |it| it.archetype());
        let savable = above.find(|&it| selection.can_be_archetype(it)).map(ObjectView::handle);
        found.push((
            object.handle(),
            own.handle(),
            savable.unwrap_or(object.class().default_object()),
        ));
    }
    found
}
