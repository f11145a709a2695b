//! Saving.

mod extras;
mod select;
mod values;
mod write;

use crate::format::Summary;
use crate::state::{PackageState, is_complete, packages, set_state, state, weak_targets};
use crate::{Document, Encoding, SaveOptions, SaveReport, definitions, kept, load, options};
use select::Selection;
pub(crate) use select::{Scope, import_path, is_provided};
use uobject_core::internal::{PRE_SAVE, SERIALIZE, Slot};
use uobject_core::{Archive, Obj, ObjectFlags, Package, Result, Runtime, bail, error};

/// `pre_save` may add objects, which get the hook in the next round.
const MOST_ROUNDS: usize = 32;

pub(crate) struct Saved {
    pub(crate) bytes: Vec<u8>,
    pub(crate) report: SaveReport,
    pub(crate) exports: Vec<Slot>,
    encoding: Encoding,
    compress: bool,
}

pub(crate) fn to_mount(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: SaveOptions,
) -> Result<SaveReport> {
    if state(rt, package.erase()).is_some_and(|state| state.is_foreign) {
        bail!(
            Unsavable,
            "`{}` comes from a file of Unreal's, which is read-only: `uobject convert` makes one of ours",
            rt.path_name(package)?
        );
    }
    let Saved { bytes, report, exports, encoding, compress } =
        package_to_bytes(rt, package, options)?;
    let name = rt.path_name(package)?;
    packages(rt).mounts.write(&name, bytes)?;
    let weak_targets = weak_targets(rt, exports.iter().copied());
    exports.iter().for_each(|&slot| rt.table.mark_loaded(slot));
    let collectable = exports
        .into_iter()
        .filter(|&slot| load::is_collectable_root(rt.table.flags(slot)))
        .map(|slot| rt.table.handle(slot))
        .collect();
    let old = state(rt, package.erase()).cloned().unwrap_or_default();
    set_state(
        rt,
        package.erase(),
        PackageState {
            encoding,
            is_compressed: compress,
            collectable,
            is_partial: false,
            source: None,
            file_name: name.as_str().into(),
            weak_targets,
            copy_of: None,
            ..old
        },
    );
    rt.departures.remove(&uobject_core::Name::from(name));
    crate::unsaved::mark_saved(rt, package.erase());
    Ok(report)
}

pub(crate) fn package_to_bytes(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: SaveOptions,
) -> Result<Saved> {
    let slot = rt.valid_slot(package)?;
    if rt.table.flags(slot).contains(ObjectFlags::TRANSIENT) || rt.table.outer(slot) != Slot::NONE {
        bail!(
            Unsavable,
            "`{}` is transient: create the objects in a package from `create_package`",
            rt.path_at(slot)
        );
    }
    if state(rt, package.erase()).is_some_and(|state| state.is_from_source) {
        bail!(Unsavable, "`{}` comes from a source file: edit that", rt.path_at(slot));
    }
    load::finish_background(rt);
    if state(rt, package.erase()).is_some() && !is_complete(rt, package.erase()) {
        load::complete(rt, package).map_err(|error| {
            error.while_doing("cannot save without the exports that are still on disk")
        })?;
    }
    let known = state(rt, package.erase()).cloned().unwrap_or_default();
    load::revive_weak_targets(rt, slot, &known.weak_targets)?;
    let (encoding, compress) = (
        options.encoding.unwrap_or(known.encoding),
        options.compress.unwrap_or(known.is_compressed),
    );
    let summary = |rt: &Runtime, _: &[Slot]| {
        let mut summary = Summary {
            metadata: rt[package].metadata.clone(),
            definitions: known.undefined,
            ..Summary::default()
        };
        for class in rt
            .table
            .inners(slot)
            .filter(|&inner| rt.table.flags(inner).contains(ObjectFlags::CLASS_DEFAULT))
            .map(|inner| rt.class_at(inner))
        {
            if class.is_native() {
                bail!(
                    Unsavable,
                    "`{}` holds native classes, which are part of the program",
                    rt.path_at(slot)
                );
            }
            summary.definitions.insert(class.path().to_string(), definitions::describe(rt, class)?);
        }
        Ok(summary)
    };
    let mut saved = to_bytes(rt, Scope::Package(slot), summary, encoding, compress)?;
    if saved.exports.is_empty()
        && rt
            .inners(package)
            .any(|inner| !rt.table.flags(inner.slot()).contains(ObjectFlags::TRANSIENT))
    {
        let fix =
            "give those that should be saved `ObjectFlags::PUBLIC` or `ObjectFlags::STANDALONE`";
        saved.report.dropped.push(
            error!(Unsavable, "none of its objects is saved: {fix}").in_object(rt.path_at(slot)),
        );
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
    summary: impl FnOnce(&Runtime, &[Slot]) -> Result<Summary>,
    encoding: Encoding,
    compress: bool,
) -> Result<Saved> {
    let selection = prepare(rt, scope)?;
    let summary = summary(rt, &selection.exports)?;
    let mut report = SaveReport { exports: selection.exports.len(), ..SaveReport::default() };
    let repointed = repoint_unsavable_archetypes(rt, &selection, &mut report);
    let written = write::write(
        rt,
        &selection,
        &summary,
        encoding == Encoding::Unversioned,
        compress && encoding != Encoding::Text,
        &mut report,
    );
    repointed.into_iter().for_each(|(slot, archetype)| rt.table.set_archetype(slot, archetype));
    let bytes = if encoding == Encoding::Text {
        Document::text_of(&written?)?.into_bytes()
    } else {
        written?
    };
    report.bytes = bytes.len();
    Ok(Saved { bytes, report, exports: selection.exports, encoding, compress })
}

/// Chooses the objects and runs their hooks, until that brings in no more.
fn prepare(rt: &mut Runtime, scope: Scope) -> Result<Selection> {
    let (mut archived, mut prepared) = (select::Archived::default(), foldhash::HashSet::default());
    for _ in 0..MOST_ROUNDS {
        let mut selection = Selection::new(rt, scope, archived);
        let mut last = None;
        let mut has_hooks = |slot: Slot| {
            let class = rt.class_at(slot);
            let known = last.filter(|&(id, _)| id == class.id());
            let ask = || {
                !(class.implementations(&PRE_SAVE).is_empty()
                    && class.implementations(&SERIALIZE).is_empty())
            };
            last.insert(known.unwrap_or_else(|| (class.id(), ask()))).1
        };
        let new: Vec<_> = selection
            .exports
            .iter()
            .filter(|&&slot| has_hooks(slot))
            .map(|&slot| rt.table.handle(slot))
            .filter(|&object| prepared.insert(object))
            .collect();
        if new.is_empty() {
            return Ok(selection);
        }
        archived = std::mem::take(&mut selection.archived);
        new.iter().try_for_each(|&object| rt.run_hook(&PRE_SAVE, object))?;
        for &object in new.iter().filter(|_| scope != Scope::Game) {
            let mut archive = Archive::default();
            rt.run_chain(&SERIALIZE, object, |rt, serialize| serialize(rt, object, &mut archive))?;
            let fields = archive
                .into_written()
                .into_iter()
                .map(|(name, value)| (format!("{}{name}", kept::ARCHIVED).into(), value));
            archived.extend(
                Some((object.slot(), fields.collect::<Vec<_>>()))
                    .filter(|entry| !entry.1.is_empty()),
            );
        }
    }
    bail!(LimitExceeded, "`pre_save` is still adding objects after {MOST_ROUNDS} rounds")
}

/// Has each object whose archetype cannot be saved differ from the nearest one that can, so that
/// its values are kept. Gives the archetypes to restore.
fn repoint_unsavable_archetypes(
    rt: &mut Runtime,
    selection: &Selection,
    report: &mut SaveReport,
) -> Vec<(Slot, Slot)> {
    let mut repointed = Vec::new();
    let mut savable = Slot::NONE;
    for &slot in &selection.exports {
        let archetype = rt.table.archetype(slot);
        if archetype == savable || selection.can_be_archetype(rt, archetype) {
            savable = archetype;
            continue;
        }
        if kept::detail(rt, slot, kept::TEMPLATE).is_some() {
            continue;
        }
        let is_game = selection.scope == Scope::Game;
        if (rt.table.is_living(archetype) || is_game && !is_provided(rt, slot))
            && !rt.is_instanced_subobject(slot)
        {
            let what = if rt.table.is_living(archetype) { "transient" } else { "destroyed" };
            let why = match is_game {
                true => {
                    "only its `save_game` values will be restored; keep the template in a package"
                }
                false => {
                    "its values are saved in full, and will no longer follow it; move the template into a package"
                }
            };
            report.dropped.push(
                error!(Unsavable, "the template `{}` is {what}: {why}", rt.path_at(archetype))
                    .in_object(rt.path_at(slot)),
            );
        }
        repointed.push((slot, archetype));
    }
    for &(slot, _) in &repointed {
        let savable =
            rt.archetypes(slot).find(|&archetype| selection.can_be_archetype(rt, archetype));
        rt.table.set_archetype(slot, savable.unwrap_or(rt.class_at(slot).default_object().slot()));
    }
    repointed
}
