//! What a save refuses or reports, so that it destroys no work unasked.

use super::select::Selection;
use crate::format::PackageFile;
use crate::load::MOST_ROUNDS;
use crate::{Document, SaveReport};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::views::{Heap, SlotMap};
use uobject_core::{Error, Obj, ObjectFlags, Result, Runtime, bail, error};

const OPTION: &str = "save with `SaveOptions::overwrite()`";

/// The first few, and how many more there are.
fn listed(names: Vec<String>) -> String {
    const SHOWN: usize = 5;
    let more = (names.len() > SHOWN).then(|| format!("{} more", names.len() - SHOWN));
    let shown = names.iter().take(SHOWN).map(|name| format!("`{name}`"));
    shown.chain(more).collect::<Vec<_>>().join(", ")
}

pub(super) fn unreadable(cause: Error) -> Error {
    cause
        .while_doing(format_args!("the file that is there cannot be read; to replace it, {OPTION}"))
}

pub(super) fn name_taken(name: &str) -> Error {
    error!(
        Unsavable,
        "`{name}` has a file already, which would be lost: choose another name, or {OPTION}"
    )
}

pub(super) fn moved(place: &str) -> Error {
    error!(
        Unsavable,
        "its file has been moved to `{place}` since it was read: rename the package to that and {OPTION}, or load it from there"
    )
}

/// Refuses to save a package that is partly loaded, if an object has the name of one that is still on disk.
pub(super) fn require_no_namesake(
    rt: &mut Runtime,
    package: Obj,
    may_overwrite: bool,
) -> Result<()> {
    let name =
        crate::state::state(rt, package).map(|it| it.file_name.clone()).filter(|_| !may_overwrite);
    let file = name.and_then(|name| crate::state::packages(rt).mounts.read_tables(&name).ok());
    match file.and_then(|file| crate::identity::find_namesake(rt.view(package), &file)) {
        Some(own) => bail!(
            Unsavable,
            "`{own}` has the name of an object that is still on disk, which would be lost: rename it, or {OPTION}"
        ),
        None => Ok(()),
    }
}

/// Refuses to write `new` over a file that has changed since it was read, unless that changes nothing.
pub(super) fn require_same(found: &[u8], new: &[u8]) -> Result<()> {
    if found == new {
        return Ok(());
    }
    let documents = Document::from_bytes(new).ok().zip(Document::from_bytes(found).ok());
    let mut changes = documents.map(|(new, found)| new.diff(&found)).unwrap_or_default();
    changes.sort_by_key(|change| (change.old.is_some(), change.new.is_none()));
    let lost = match listed(changes.into_iter().map(|change| change.path).collect()) {
        lost if lost.is_empty() => "that change".into(),
        lost => format!("what it has for {lost}"),
    };
    bail!(
        Unsavable,
        "the file has been changed since it was read, and {lost} would be lost: reload the package, or {OPTION}"
    )
}

/// Refuses to write a new package over a file whose objects it lacks. A program that runs its
/// generator twice numbers the objects anew, so as many others of their class stand for them.
pub(super) fn require_nothing_lost<'a>(
    old: &PackageFile,
    lacking: impl Iterator<Item = (usize, ObjectView<'a>)>,
    is_exported: impl Fn(ObjectView<'_>) -> bool,
) -> Result<()> {
    let (mut spare, mut lost) = (foldhash::HashMap::default(), Vec::new());
    let mut in_file = foldhash::HashMap::<_, isize>::default();
    for export in &old.exports {
        if let ObjectName::Numbered(stem, _) = old.name_of(export) {
            *in_file.entry((export.outer, stem)).or_default() += 1;
        }
    }
    for (index, outer) in lacking {
        let export = &old.exports[index];
        let is_replaced = match old.name_of(export) {
            ObjectName::Numbered(stem, _) => *spare.entry((export.outer, stem)).or_insert_with(|| {
                let is_alike = |it: &ObjectView<'_>| matches!(it.name(), ObjectName::Numbered(own, _) if own == stem);
                outer.inners().filter(|&it| is_alike(&it) && is_exported(it)).count() as isize >= in_file[&(export.outer, stem)]
            }),
            ObjectName::Given(_) => false,
        };
        lost.extend((!is_replaced).then(|| old.key_of(index)));
    }
    if !lost.is_empty() {
        let fix = format!("load the package before you add to it, or {OPTION}");
        bail!(
            Unsavable,
            "the package was never loaded, and its file has {}, which would be lost: {fix}",
            listed(lost)
        );
    }
    Ok(())
}

/// Reports each object that the program has named and keeps alive, and that the file will lack.
pub(super) fn report_left_out(
    package: ObjectView<'_>,
    selection: &Selection,
    report: &mut SaveReport,
) {
    let rt = package.rt();
    let guards = || Heap(rt).root_guards().iter().filter(|it| std::sync::Arc::strong_count(it) > 1);
    let guarded =
        std::cell::LazyCell::new(|| guards().map(|it| **it).collect::<foldhash::HashSet<_>>());
    let fix = "give it `ObjectFlags::PUBLIC` or `ObjectFlags::STANDALONE`, or `TRANSIENT` if that is meant";
    for object in selection.left_out.iter().filter_map(|&it| rt.valid_view(it).ok()) {
        let is_named = matches!(object.name(), ObjectName::Given(_))
            && !object.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT);
        if is_named && (rt.is_in_root_set(object.handle()) || guarded.contains(&object.handle())) {
            report.dropped.push(
                error!(Unsavable, "nothing that is saved refers to it: {fix}").in_object(object),
            );
        }
    }
    if selection.exports.is_empty() && report.dropped.is_empty() && !selection.left_out.is_empty() {
        let fix =
            "give those that should be saved `ObjectFlags::PUBLIC` or `ObjectFlags::STANDALONE`";
        report
            .dropped
            .push(error!(Unsavable, "none of its objects is saved: {fix}").in_object(package));
    }
}

/// Refuses a chain of templates that a load would. Each template there takes a round of its own.
pub(super) fn require_loadable(rt: &Runtime, selection: &Selection) -> Result<()> {
    // One more than the round, so that zero is an object that has not been seen.
    let mut rounds = SlotMap::<usize>::default();
    for &start in &selection.with_templates {
        let mut next = Vec::from_iter(rt.valid_view(start));
        while let Some(&object) = next.last() {
            let template = object.archetype().filter(|it| !it.is_permanent());
            let before = [(object.outer(), 0), (template, 1)].map(|(it, step)| Some((it?, step)));
            let unseen =
                before.iter().flatten().map(|it| it.0).find(|it| rounds.get(it.slot()) == 0);
            let round = before.iter().flatten().map(|it| rounds.get(it.0.slot()) + it.1).max();
            // Noting it early ends the walk where an object is inside its own instance.
            rounds.set(object.slot(), round.unwrap_or(0).max(1));
            match unseen {
                Some(unseen) => next.push(unseen),
                None if rounds.get(object.slot()) > MOST_ROUNDS + 1 => {
                    let error = error!(
                        LimitExceeded,
                        "its chain of templates is longer than {MOST_ROUNDS}, and could not be loaded"
                    );
                    return Err(error.in_object(object));
                }
                None => _ = next.pop(),
            }
        }
    }
    Ok(())
}
