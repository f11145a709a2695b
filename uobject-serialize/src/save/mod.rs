//! Saving: choosing the objects, running their hooks, and writing them.

pub(crate) mod autosave;
mod checks;
mod extras;
pub(crate) mod package;
mod references;
mod select;
mod step_cache;
mod values;
mod write;

use crate::format::Summary;
use crate::kept::{ARCHIVED, Kept};
use crate::save_game::{self, Spared};
use crate::{Document, Encoding, SaveReport, options};
pub(crate) use select::{Scope, is_left_out_of_games, is_provided, is_transient};
use select::{Selection, Target, has_save_hooks};
use uobject_core::extension::ObjectView;
use uobject_core::hooks::PRE_SAVE;
use uobject_core::views::LinkerView;
use uobject_core::{Error, Obj, Result, Runtime, error};

/// `pre_save` may add objects, which get the hook in the next round.
const MOST_ROUNDS: usize = 32;

pub(crate) struct Saved {
    pub(crate) bytes: Vec<u8>,
    pub(crate) report: SaveReport,
    pub(crate) exports: Vec<Obj>,
    pub(crate) links: Vec<Obj>,
    weak_targets: Vec<Obj>,
    encoding: Encoding,
    compress: bool,
}

pub(crate) fn check_report(report: &SaveReport, strict: bool) -> Result<()> {
    if strict {
        options::refuse(report.dropped.iter())?;
    }
    if let Some(first) = report.dropped.first() {
        uobject_core::warn!(
            "a save left out {} values; the first is {first}",
            report.dropped.len()
        );
    }
    Ok(())
}

pub(crate) fn encode(
    rt: &mut Runtime,
    mut selection: Selection,
    summary: &Summary,
    (encoding, compress): (Encoding, bool),
    mut report: SaveReport,
) -> Result<Saved> {
    checks::require_loadable(rt, &selection)?;
    report.exports = selection.exports.len();
    let changes = unsavable_archetypes(rt, &selection, &mut report);
    changes.iter().for_each(|&(object, _, savable)| LinkerView(rt).set_archetype(object, savable));
    let form = (encoding == Encoding::Unversioned, compress && encoding != Encoding::Text);
    let written = write::write(rt, &mut selection, summary, form, &mut report);
    changes.iter().for_each(|&(object, own, _)| LinkerView(rt).set_archetype(object, own));
    let bytes = if encoding == Encoding::Text {
        Document::text_of(&written?)?.into_bytes()
    } else {
        written?
    };
    report.bytes = bytes.len();
    let Selection { exports, links, mut weak_targets, .. } = selection;
    weak_targets.retain(|&target| rt.is_valid(target));
    Ok(Saved { bytes, report, exports, links, weak_targets, encoding, compress })
}

/// Chooses the objects and runs their hooks, until that brings in no more.
pub(crate) fn prepare(rt: &mut Runtime, scope: Scope) -> Result<Selection> {
    let (mut archived, mut prepared) = (select::Archived::default(), foldhash::HashSet::default());
    let [mut written, mut with_spawn_values] = [(); 2].map(|()| foldhash::HashSet::default());
    let spared =
        if scope == Scope::Game { save_game::spared_in_save(rt) } else { Spared::default() };
    for _ in 0..MOST_ROUNDS {
        if scope.is_game() {
            // `pre_save` may be what changes an object.
            for object in save_game::with_pre_save(rt, scope, &spared) {
                if prepared.insert(object) && rt.is_valid(object) {
                    PRE_SAVE.run(rt, object)?;
                }
            }
            save_game::note_changes(rt, scope);
        }
        let mut selection = Selection::new(rt, scope, archived, &spared);
        let mut hooked = if selection.has_hooks { selection.exports.clone() } else { Vec::new() };
        hooked.retain(|&object| has_save_hooks(rt.view(object).class()) && written.insert(object));
        if hooked.is_empty() && !scope.is_game() {
            return Ok(selection);
        }
        let mut has_added = !hooked.is_empty();
        hooked
            .iter()
            .filter(|&&it| prepared.insert(it))
            .try_for_each(|&it| PRE_SAVE.run(rt, it))?;
        hooked.iter().try_for_each(|&object| archive(rt, object, &mut selection.archived))?;
        for &object in &selection.spawned {
            let values = rt.try_view(object).map_or(&[][..], save_game::spawn_values);
            if !values.is_empty() && with_spawn_values.insert(object) {
                selection.archived.entry(object).or_default().extend_from_slice(values);
                has_added = true;
            }
        }
        if !has_added {
            return Ok(selection);
        }
        archived = selection.archived;
    }
    Err(too_many_rounds())
}

fn too_many_rounds() -> Error {
    error!(LimitExceeded, "`pre_save` is still adding objects after {MOST_ROUNDS} rounds")
}

/// Runs the object's `serialize` hook.
fn archive(rt: &mut Runtime, object: Obj, archived: &mut select::Archived) -> Result<()> {
    for (name, value) in LinkerView(rt).write_archive(object)? {
        archived.entry(object).or_default().push((format!("{ARCHIVED}{name}").into(), value));
    }
    Ok(())
}

/// Each object whose archetype cannot be saved, with that archetype and the nearest one that can.
/// The object is saved as its differences from the latter, so that its values are kept.
fn unsavable_archetypes(
    rt: &Runtime,
    selection: &Selection,
    report: &mut SaveReport,
) -> Vec<(Obj, Obj, Obj)> {
    let (mut found, is_game) = (Vec::new(), selection.scope.is_game());
    let exports =
        selection.with_templates.iter().filter(|&&it| selection.target(rt, it) != Target::Gone);
    for object in exports.map(|&object| rt.view(object)) {
        let Some(own) = object.archetype().filter(|&own| !selection.can_be_archetype(own)) else {
            continue;
        };
        if Kept::of(object).is_some_and(|kept| kept.template.is_some()) {
            continue;
        }
        // A spawned actor has its template's values among those that it was spawned with.
        if (own.is_valid() || is_game && !is_provided(object))
            && !object.is_instanced_subobject()
            && !(is_game && save_game::has_spawn_values(object))
        {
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
