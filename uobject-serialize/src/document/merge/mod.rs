//! A three-way merge, export by export and property by property.
//!
//! The three documents first get the same path for each object, whatever each side has called it.
//! From then on, exports with one path are one object.

mod conflicts;
mod renames;
mod values;

pub use conflicts::Side;
pub(crate) use conflicts::require_no_conflict;

use super::diff::{exact, side_by_side};
use super::edit::renamed;
use super::{Document, DocumentExport};
use crate::format::{History, Version, unsuffixed};
use conflicts::{Conflict, THEIRS};
use renames::Renames;
use std::collections::BTreeMap;
use uobject_core::{Name, Result};
use values::{Choice, Values, choose};

type ByPath<'a> = [BTreeMap<&'a Name, &'a DocumentExport>; 3];

struct Merger<'a> {
    sides: [&'a Document; 3],
    merged: Document,
    conflicts: Vec<String>,
}

impl Document {
    /// Merges the changes that `ours` and `theirs` each made to `base`, and gives the paths of
    /// the conflicts.
    ///
    /// Nothing is lost to a conflict. Our value stays in place, and theirs is kept beside it under
    /// a name that ends in `~theirs`; an object that one side deleted and the other needs stays.
    /// The result does not load until [`resolve`](Self::resolve) has been called for each.
    pub fn merge(
        base: &Document,
        ours: &Document,
        theirs: &Document,
    ) -> Result<(Document, Vec<String>)> {
        let renames = Renames::new([base, ours, theirs]);
        let sides = [0, 1, 2].map(|side| renames.renamed(side));
        let schema = if ours.schema == base.schema { theirs } else { ours }.schema.clone();
        let Document { encoding, is_compressed, .. } = *ours;
        let merged = Document { schema, encoding, is_compressed, ..Document::default() };
        let mut merger = Merger { sides: sides.each_ref(), merged, conflicts: Vec::new() };
        merger.merge_summaries();
        renames.conflicts().for_each(|(path, conflict)| merger.conflict(&path, conflict));

        let (by_path, moved) = (merger.sides.map(Document::by_path), renames.moved_and_deleted());
        let mut contested = Vec::new();
        for (&path, exports) in side_by_side(by_path.each_ref()) {
            let exports = exports.map(Option::<&_>::copied);
            match (choose(&exports.map(|it| it.map(DocumentExport::facts))), exports) {
                (Choice::Conflict, [base, Some(ours), Some(theirs)]) => {
                    merger.merge_changed(base, ours, theirs)
                }
                (choice, _) if choice == Choice::Conflict || moved.contains(path) => {
                    contested.push(path.clone())
                }
                (Choice::Theirs, [.., theirs]) => {
                    theirs.into_iter().for_each(|it| merger.take(2, it))
                }
                (_, [_, ours, _]) => ours.into_iter().for_each(|it| merger.take(1, it)),
            }
        }
        merger.restore_deleted(contested, &by_path);

        let Merger { mut merged, conflicts, .. } = merger;
        merged.sort()?;
        merged.summary.history = renames.history(&merged);
        renames.retire_shared_names(&mut merged);
        let needed =
            if merged.summary.history == History::default() { Version::One } else { Version::Two };
        merged.summary.version = needed.max(ours.summary.version).max(theirs.summary.version);
        Ok((merged, conflicts))
    }
}

impl<'a> Merger<'a> {
    fn conflict(&mut self, path: &str, conflict: Conflict) {
        self.conflicts.push(conflict.enter(&mut self.merged.summary, path));
    }

    fn take(&mut self, side: usize, export: &DocumentExport) {
        self.merged.adopt(export, &self.sides[side].schema);
    }

    /// Ours, unless only they have changed it.
    fn merge_detail<T: PartialEq + ToString>(
        &mut self,
        path: String,
        sides: [Option<T>; 3],
    ) -> Option<T> {
        let choice = choose(&sides);
        let [_, ours, theirs] = sides;
        if choice == Choice::Conflict {
            self.conflict(
                &path,
                theirs.as_ref().map_or(Conflict::Reset, |it| Conflict::TheirsIs(it.to_string())),
            );
        }
        if choice == Choice::Theirs { theirs } else { ours }
    }

    fn merge_summaries(&mut self) {
        for (position, (section, _)) in self.sides[0].summary.maps().into_iter().enumerate() {
            for (key, sides) in side_by_side(self.sides.map(|side| side.summary.maps()[position].1))
            {
                let kept = self.merge_detail(format!("({section}):{key}"), sides);
                self.merged.summary.maps_mut()[position]
                    .1
                    .extend(kept.map(|it| (key.clone(), it.clone())));
            }
        }
    }

    fn merge_changed(
        &mut self,
        base: Option<&'a DocumentExport>,
        ours: &'a DocumentExport,
        theirs: &'a DocumentExport,
    ) {
        let schemas = self.sides.map(|side| &side.schema);
        let versions = |side: usize, it: &DocumentExport| {
            schemas[side].classes.get(&it.class_key).map(|it| &it.versions)
        };
        // One side may have followed a class that was renamed.
        let class =
            choose(&[base.map(DocumentExport::class), Some(ours.class()), Some(theirs.class())]);
        // Values that mean different things do not mix.
        let Some(base) =
            base.filter(|_| class != Choice::Conflict && versions(1, ours) == versions(2, theirs))
        else {
            let path = format!("{}{THEIRS}", theirs.path);
            self.take(1, ours);
            self.take(2, &DocumentExport { path: path.as_str().into(), ..theirs.clone() });
            return self.conflict(&ours.path, Conflict::Duplicate(path));
        };
        let (sides, with_class) =
            ([base, ours, theirs], if class == Choice::Theirs { 2 } else { 1 });
        let mut merged = self.merged.adopt_class(sides[with_class], schemas[with_class]);
        merged.flags = base.flags ^ (base.flags ^ ours.flags | base.flags ^ theirs.flags);
        merged.template = self
            .merge_detail(format!("{}:(template)", ours.path), sides.map(|it| it.template.clone()));
        merged.guid = self.merge_detail(format!("{}:(guid)", ours.path), sides.map(|it| it.guid));
        let properties = sides.map(|side| {
            side.properties.iter().map(|it| (&it.0, &it.1)).collect::<BTreeMap<_, _>>()
        });
        for (&name, values) in side_by_side(properties.each_ref()) {
            let values = values.map(Option::<&_>::copied);
            let [own, other] = [1, 2].map(|side| {
                values[side]
                    .and(schemas[side].type_of(&sides[side].class_key, name))
                    .map(|ty| (ty, schemas[side]))
            });
            let is_same_type = own
                .zip(other)
                .is_none_or(|(own, other)| own.1.is_same_type(own.0, other.1, other.0));
            let mut add = |name: &str, value: Option<&_>, ty: Option<_>| {
                value
                    .zip(ty)
                    .into_iter()
                    .for_each(|(value, ty)| self.merged.adopt_value(&mut merged, name, value, ty))
            };
            let common = own.or(other).filter(|_| is_same_type);
            let merge = |winner| {
                common.and_then(|(ty, schema)| Values { schema, winner }.merge(values, ty))
            };
            match choose(&values.map(|it| it.map(exact))) {
                Choice::Ours => add(name, values[1], own),
                Choice::Theirs => add(name, values[2], other),
                _ if let Some(value) = merge(None) => add(name, value.as_ref(), common),
                _ => {
                    // Each side gets the other's changes to the parts that are not in conflict.
                    let ours = merge(Some(Side::Ours)).unwrap_or_else(|| values[1].cloned());
                    let theirs = merge(Some(Side::Theirs)).unwrap_or_else(|| values[2].cloned());
                    let kept = format!("{}{THEIRS}", unsuffixed(name));
                    add(name, ours.as_ref(), common.or(own));
                    add(&kept, theirs.as_ref(), common.or(other));
                    let conflict = theirs.map_or(Conflict::Reset, |_| Conflict::KeptAs(kept));
                    self.conflict(&format!("{}:{name}", sides[1].path), conflict);
                }
            }
        }
        self.merged.exports.push(merged);
    }

    /// Brings back, whole, what one side has deleted and the other has changed or come to refer to.
    fn restore_deleted(&mut self, mut needed: Vec<Name>, by_path: &ByPath<'a>) {
        let mut present: foldhash::HashSet<_> =
            self.merged.exports.iter().map(|it| it.path.clone()).collect();
        let mut next = 0;
        loop {
            while let Some(path) = needed.pop() {
                let side = [1, 2, 0].into_iter().find(|&side| by_path[side].contains_key(&path));
                let Some(side) = side.filter(|_| !present.contains(&path)) else { continue };
                let outer = |path: &&Name| {
                    Some(*by_path[side].get_key_value(&Name::new(by_path[side][*path].outer()?))?.0)
                };
                let missing = std::iter::successors(Some(&path), outer)
                    .take_while(|it| !present.contains(*it));
                let root = missing.last().expect("it is missing itself").clone();
                let from_there = by_path[side].range::<&Name, _>(&root..).map(|it| *it.1);
                let with_prefix = from_there
                    .take_while(|it| it.path.get(..root.len()).is_some_and(|it| root == it));
                for export in with_prefix.filter(|it| renamed(&it.path, &root, "").is_some()) {
                    if present.insert(export.path.clone()) {
                        self.take(side, export);
                    }
                }
                self.conflict(
                    &root,
                    Conflict::DeletedBy(if side == 1 { Side::Theirs } else { Side::Ours }),
                );
            }
            let Some(export) = self.merged.exports.get(next) else { break };
            needed = export.targets(&self.merged.schema);
            next += 1;
        }
    }
}
