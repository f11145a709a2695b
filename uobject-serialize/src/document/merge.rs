//! A three-way merge, export by export and property by property.

use super::diff::{exact, side_by_side};
use super::{Document, DocumentExport};
use crate::format::{FileType, Schema, unsuffixed};
use std::collections::BTreeMap;
use uobject_core::reflect::VERSION_MEMBER;
use uobject_core::{Name, Result, Value};

/// Starts the metadata key of each conflict, until a person removes it.
pub(super) const CONFLICT: &str = "conflict ";
/// Ends the name under which the other side's value is kept.
const THEIRS: &str = "~theirs";

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Ours,
    Theirs,
    Conflict,
}

fn choose<T: PartialEq>([base, ours, theirs]: &[T; 3]) -> Choice {
    match (ours == theirs || base == theirs, base == ours) {
        (true, _) => Choice::Ours,
        (false, true) => Choice::Theirs,
        (false, false) => Choice::Conflict,
    }
}

/// A property's value, with what is needed to declare it elsewhere.
#[derive(Clone, Copy)]
struct Typed<'a> {
    value: &'a Value,
    ty: &'a FileType,
    schema: &'a Schema,
}

struct Merger<'a> {
    sides: [&'a Document; 3],
    merged: Document,
    conflicts: Vec<String>,
}

/// Merges structs member by member. `None` if both sides changed one member.
fn merge_members(sides: [Option<&Value>; 3]) -> Option<Option<Value>> {
    match choose(&sides.map(|side| side.map(exact))) {
        Choice::Ours => return Some(sides[1].cloned()),
        Choice::Theirs => return Some(sides[2].cloned()),
        Choice::Conflict => {}
    }
    // An absent struct is one that overrides no member.
    let members = |side: Option<&Value>| match side {
        Some(Value::Struct(members)) => Some(members.iter().cloned().collect::<BTreeMap<_, _>>()),
        Some(_) => None,
        None => Some(BTreeMap::new()),
    };
    let [base, ours, theirs] = [members(sides[0])?, members(sides[1])?, members(sides[2])?];
    let merged = side_by_side([&base, &ours, &theirs])
        .map(|(name, sides)| Some(merge_members(sides)?.map(|value| (name.clone(), value))));
    let merged: Vec<_> = merged
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .flatten()
        .filter(|member| member.0 != VERSION_MEMBER)
        .collect();
    Some((!merged.is_empty()).then_some(Value::Struct(merged)))
}

impl Document {
    /// Merges the changes that `ours` and `theirs` each made to `base`, and gives the paths of
    /// the conflicts.
    ///
    /// Nothing is lost to a conflict. Our value stays in place, and theirs is kept beside it under
    /// a name that ends in `~theirs`; an object that one side deleted and the other needs stays.
    /// The metadata lists each under a key that starts with `conflict`.
    pub fn merge(
        base: &Document,
        ours: &Document,
        theirs: &Document,
    ) -> Result<(Document, Vec<String>)> {
        let newer = if ours.schema == base.schema { theirs } else { ours };
        let merged = Document {
            schema: newer.schema.clone(),
            encoding: ours.encoding,
            is_compressed: ours.is_compressed,
            ..Document::default()
        };
        let mut merger = Merger { sides: [base, ours, theirs], merged, conflicts: Vec::new() };
        merger.merge_summaries();
        let by_path = merger.sides.map(Document::by_path);
        for (_, exports) in side_by_side(by_path.each_ref()) {
            merger.merge_export(exports.map(Option::<&_>::copied));
        }
        merger.restore_what_is_needed(&by_path);
        merger.merged.sort()?;
        Ok((merger.merged, merger.conflicts))
    }
}

impl<'a> Merger<'a> {
    fn conflict(&mut self, path: String, what: &str) {
        self.merged.summary.metadata.insert(format!("{CONFLICT}{path}"), what.into());
        self.conflicts.push(format!("{path}: {what}"));
    }

    fn merge_summaries(&mut self) {
        for (position, (section, _)) in self.sides[0].summary.maps().into_iter().enumerate() {
            for (key, sides) in side_by_side(self.sides.map(|side| side.summary.maps()[position].1))
            {
                let choice = choose(&sides);
                let kept = if choice == Choice::Theirs {
                    sides[2]
                } else {
                    sides[1].or(sides[2].filter(|_| choice == Choice::Conflict))
                };
                self.merged.summary.maps_mut()[position]
                    .1
                    .extend(kept.map(|kept| (key.clone(), kept.clone())));
                if choice == Choice::Conflict {
                    let theirs = sides[2]
                        .map_or("they removed it".into(), |theirs| format!("theirs is: {theirs}"));
                    self.conflict(
                        format!("({section}):{key}"),
                        &format!("both sides changed it; {theirs}"),
                    );
                }
            }
        }
    }

    fn properties(
        &self,
        side: usize,
        export: Option<&'a DocumentExport>,
    ) -> BTreeMap<Name, Typed<'a>> {
        let schema = &self.sides[side].schema;
        let typed = |export: &'a DocumentExport| {
            let declared = &schema.classes.get(&export.class_key)?.properties;
            let typed = |(name, value): &'a (Name, Value)| {
                Some((
                    name.clone(),
                    Typed {
                        value,
                        ty: &declared.iter().find(|property| property.0 == *name)?.1,
                        schema,
                    },
                ))
            };
            export.properties.iter().map(typed).collect()
        };
        export.and_then(typed).unwrap_or_default()
    }

    /// An export without properties, whose class is declared in the merged schema.
    fn blank(&mut self, side: usize, export: &DocumentExport) -> DocumentExport {
        let (theirs, schema) = (&self.sides[side].schema, &mut self.merged.schema);
        let class = theirs.classes.get(&export.class_key).cloned().unwrap_or_default();
        let fitting = schema.classes.iter().filter(|(key, own)| {
            export.class().eq_ignore_ascii_case(unsuffixed(key)) && own.versions == class.versions
        });
        let class_key = fitting
            .map(|(key, _)| key.clone())
            .min_by_key(|key| *key != export.class_key)
            .unwrap_or_else(|| {
                let key = schema.free_class_key(export.class());
                let properties = class
                    .properties
                    .iter()
                    .map(|(name, ty)| (name.clone(), schema.adopt_type(ty, theirs)))
                    .collect();
                schema
                    .classes
                    .insert(key.clone(), crate::format::ClassSchema { properties, ..class });
                key
            });
        DocumentExport {
            properties: Vec::new(),
            class_key,
            path: export.path.clone(),
            template: export.template.clone(),
            ..*export
        }
    }

    fn add_property(
        &mut self,
        export: &mut DocumentExport,
        name: &str,
        Typed { value, ty, schema }: Typed<'_>,
    ) {
        let declared = &self.merged.schema.classes[&export.class_key].properties;
        let used: Vec<_> = export
            .properties
            .iter()
            .filter_map(|(name, _)| declared.iter().position(|property| property.0 == *name))
            .collect();
        let mut value = value.clone();
        let position = self.merged.schema.adopt_property(
            &export.class_key,
            name,
            (ty, schema),
            &mut value,
            |position| !used.contains(&position),
        );
        export.properties.push((
            self.merged.schema.classes[&export.class_key].properties[position].0.clone(),
            value,
        ));
    }

    fn take(&mut self, side: usize, export: &'a DocumentExport, path: Name) {
        let mut taken = DocumentExport { path, ..self.blank(side, export) };
        let properties = self.properties(side, Some(export));
        export
            .properties
            .iter()
            .filter_map(|(name, _)| properties.get_key_value(name))
            .for_each(|(name, &typed)| self.add_property(&mut taken, name, typed));
        self.merged.exports.push(taken);
    }

    fn merge_export(&mut self, sides: [Option<&'a DocumentExport>; 3]) {
        let versions = |side: usize| {
            sides[side]
                .and_then(|export| self.sides[side].schema.classes.get(&export.class_key))
                .map(|class| &class.versions)
        };
        let whole = choose(&sides.map(|side| side.map(DocumentExport::facts)));
        match (whole, sides) {
            (Choice::Ours, [_, ours, _]) => {
                ours.into_iter().for_each(|ours| self.take(1, ours, ours.path.clone()))
            }
            (Choice::Theirs, [_, _, theirs]) => {
                theirs.into_iter().for_each(|theirs| self.take(2, theirs, theirs.path.clone()))
            }
            // Two objects that only share a name, or whose values mean different things, do not mix.
            (Choice::Conflict, [base, Some(ours), Some(theirs)])
                if base.is_none()
                    || ours.class() != theirs.class()
                    || versions(1) != versions(2) =>
            {
                self.take(1, ours, ours.path.clone());
                self.take(2, theirs, format!("{}{THEIRS}", theirs.path).into());
                let why = if base.is_none() {
                    "both sides added it"
                } else {
                    "the sides differ in its class or version"
                };
                self.conflict(
                    ours.path.to_string(),
                    &format!("{why}; theirs is kept as `{}{THEIRS}`", theirs.path),
                );
            }
            (Choice::Conflict, [Some(base), Some(ours), Some(theirs)]) => {
                self.merge_changed([base, ours, theirs])
            }
            (Choice::Conflict, [_, ours, theirs]) => {
                for (side, kept) in [(1, ours), (2, theirs)]
                    .into_iter()
                    .filter_map(|(side, export)| Some((side, export?)))
                {
                    self.take(side, kept, kept.path.clone());
                    self.conflict(
                        kept.path.to_string(),
                        "one side changed it and the other deleted it; it is kept",
                    );
                }
            }
        }
    }

    fn merge_detail<T: PartialEq + std::fmt::Debug>(
        &mut self,
        path: &Name,
        detail: &str,
        sides: [T; 3],
    ) -> T {
        let choice = choose(&sides);
        let [_, ours, theirs] = sides;
        if choice == Choice::Conflict {
            self.conflict(
                format!("{path}:({detail})"),
                &format!("both sides changed it; theirs is {theirs:?}"),
            );
        }
        if choice == Choice::Theirs { theirs } else { ours }
    }

    fn merge_changed(&mut self, sides: [&'a DocumentExport; 3]) {
        let [base, ours, theirs] = sides;
        let mut merged = self.blank(1, ours);
        merged.flags = base.flags ^ (base.flags ^ ours.flags | base.flags ^ theirs.flags);
        merged.template =
            self.merge_detail(&ours.path, "template", sides.map(|side| side.template.clone()));
        merged.guid = self.merge_detail(&ours.path, "guid", sides.map(|side| side.guid));
        let properties = [0, 1, 2].map(|side| self.properties(side, Some(sides[side])));
        for (name, typed) in side_by_side(properties.each_ref()) {
            let ([_, own, other], values) =
                (typed.map(Option::<&_>::copied), typed.map(|side| side.map(|typed| typed.value)));
            let is_same_type = own
                .zip(other)
                .is_none_or(|(own, other)| own.schema.is_same_type(own.ty, other.schema, other.ty));
            match (
                choose(&values.map(|value| value.map(exact))),
                merge_members(values).filter(|_| is_same_type),
            ) {
                (Choice::Ours, _) => {
                    own.into_iter().for_each(|own| self.add_property(&mut merged, name, own))
                }
                (Choice::Theirs, _) => {
                    other.into_iter().for_each(|other| self.add_property(&mut merged, name, other))
                }
                (Choice::Conflict, Some(members)) => {
                    members.iter().zip(own.or(other)).for_each(|(value, typed)| {
                        self.add_property(&mut merged, name, Typed { value, ..typed })
                    })
                }
                (Choice::Conflict, None) => {
                    let kept = format!("{}{THEIRS}", unsuffixed(name));
                    own.into_iter().for_each(|own| self.add_property(&mut merged, name, own));
                    other
                        .into_iter()
                        .for_each(|other| self.add_property(&mut merged, &kept, other));
                    let theirs = if other.is_some() {
                        format!("theirs is kept as `{kept}`")
                    } else {
                        "they reset it".into()
                    };
                    self.conflict(
                        format!("{}:{name}", ours.path),
                        &format!("both sides changed it; {theirs}"),
                    );
                }
            }
        }
        self.merged.exports.push(merged);
    }

    /// Brings back what one side deleted and the other has come to refer to.
    fn restore_what_is_needed(&mut self, by_path: &[BTreeMap<&Name, &'a DocumentExport>; 3]) {
        let mut present: foldhash::HashSet<_> =
            self.merged.exports.iter().map(|export| export.path.clone()).collect();
        let mut next = 0;
        while let Some(export) = self.merged.exports.get(next) {
            let user = export.path.clone();
            for target in export.targets(&self.merged.schema) {
                let source = [1, 2, 0]
                    .into_iter()
                    .find_map(|side| Some((side, *by_path[side].get(&target)?)));
                if let Some((side, deleted)) = source.filter(|_| present.insert(target.clone())) {
                    self.take(side, deleted, target.clone());
                    self.conflict(
                        target.to_string(),
                        &format!("one side deleted it, but `{user}` needs it; it is kept"),
                    );
                }
            }
            next += 1;
        }
    }
}
