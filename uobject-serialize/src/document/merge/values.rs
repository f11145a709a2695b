//! Merges three versions of a value: structs by member, lists by element, and maps and rows by key.

use super::Side;
use crate::document::diff::{exact, side_by_side};
use crate::format::{Definition, FileType, Members, Schema, unsuffixed};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::BTreeMap;
use uobject_core::reflect::VERSION_MEMBER;
use uobject_core::{Name, Value};

/// Lists that differ over a longer stretch are a conflict, since aligning them is quadratic.
const LONGEST_ALIGNED: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Choice {
    Ours,
    Theirs,
    Conflict,
}

pub(super) fn choose<T: PartialEq>([base, ours, theirs]: &[T; 3]) -> Choice {
    match (ours == theirs || base == theirs, base == ours) {
        (true, _) => Choice::Ours,
        (false, true) => Choice::Theirs,
        (false, false) => Choice::Conflict,
    }
}

/// Whether the members only mean something together, as those of a rotation do.
fn is_one_value(key: &str) -> bool {
    let (module, name) = unsuffixed(key).split_once('.').unwrap_or_default();
    let is_matrix = module == "/Script/glam" && (name.contains("Mat") || name.contains("Affine"));
    is_matrix
        || ["Quat", "Quaternion", "Quat4f", "Rotator", "Rotator3f"]
            .iter()
            .any(|it| name.ends_with(it))
}

/// Merges the values of one property.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub(super) schema: &'a Schema,
    /// The side that is taken where both have changed the same part. Without one, that fails the merge.
    pub(super) winner: Option<Side>,
}

type Sides<'a> = [Option<&'a Value>; 3];

/// The rows of a table by name, if the list is of pairs that each start with a name of their own.
fn rows_of(list: &[Value]) -> Option<BTreeMap<&Name, &Value>> {
    let rows = list.iter().map(|row| Some((name_of_row(row)?, row)));
    rows.collect::<Option<BTreeMap<_, _>>>().filter(|rows| rows.len() == list.len())
}

fn name_of_row(row: &Value) -> Option<&Name> {
    if let Value::Name(name) = row.member("0")? { Some(name) } else { None }
}

impl Values<'_> {
    /// `None` for a conflict. A side is `None` where it inherits the value, and so may the result be.
    pub(super) fn merge(self, sides: Sides<'_>, ty: &FileType) -> Option<Option<Value>> {
        self.merge_or(sides, || self.merge_parts(sides, ty))
    }

    /// Unlike a member, an entry that is absent has been removed.
    fn merge_entry(self, sides: Sides<'_>, ty: &FileType) -> Option<Option<Value>> {
        self.merge_or(sides, || (!sides.contains(&None)).then(|| self.merge_parts(sides, ty))?)
    }

    fn merge_or(
        self,
        sides: Sides<'_>,
        by_parts: impl FnOnce() -> Option<Option<Value>>,
    ) -> Option<Option<Value>> {
        let take = |side| sides[if side == Side::Ours { 1 } else { 2 }].cloned();
        match choose(&sides.map(|side| side.map(exact))) {
            Choice::Ours => Some(take(Side::Ours)),
            Choice::Theirs => Some(take(Side::Theirs)),
            Choice::Conflict => by_parts().or_else(|| self.winner.map(take)),
        }
    }

    fn merge_parts(self, sides: Sides<'_>, ty: &FileType) -> Option<Option<Value>> {
        use Value::{Instanced, List, Map};
        Some(Some(match (ty, sides) {
            (FileType::Tuple(members), _) => return self.merge_members(sides, members),
            (FileType::Named(key), _)
                if let Some(Definition::Struct { members, .. }) = self.schema.types.get(key) =>
            {
                return self.merge_members(sides, members).filter(|_| !is_one_value(key));
            }
            (
                FileType::Instanced,
                [
                    Some(Instanced(Some(base))),
                    Some(Instanced(Some(ours))),
                    Some(Instanced(Some(theirs))),
                ],
            ) if base.0 == ours.0 && base.0 == theirs.0 => {
                let inner = [base, ours, theirs].map(|it| Some(&*it.1));
                let merged = self.merge(inner, &FileType::Named(base.0.clone()))??;
                Instanced(Some((base.0.clone(), merged.into())))
            }
            (FileType::List(ty), [base, Some(List(ours)), Some(List(theirs))])
                if matches!(&**ty, FileType::Tuple(members) if matches!(members[..], [_, (_, FileType::Instanced)]))
                    && let base = if let Some(List(base)) = base { &base[..] } else { &[] }
                    && let [Some(a), Some(b), Some(c)] = [base, ours, theirs].map(rows_of) =>
            {
                List(self.merge_rows([base, ours, theirs], [a, b, c], ty)?)
            }
            (FileType::List(ty), [Some(List(base)), Some(List(ours)), Some(List(theirs))]) => {
                List(self.merge_list([base, ours, theirs], ty)?)
            }
            // What an inherited list holds is not in the file, but no side's new object can be in it.
            (FileType::List(ty), [None, Some(List(ours)), Some(List(theirs))])
                if matches!(**ty, FileType::Reference(..)) =>
            {
                let shared: Vec<_> =
                    ours.iter().filter(|it| theirs.contains(it)).cloned().collect();
                let is_inside =
                    |it: &Value| matches!(it, Value::SoftPath(path) if !path.starts_with('/'));
                ours.iter()
                    .chain(theirs)
                    .all(|it| shared.contains(it) || is_inside(it))
                    .then_some(())?;
                List(self.merge_list([&shared, ours, theirs], ty)?)
            }
            (FileType::Set(ty), [Some(List(base)), Some(List(ours)), Some(List(theirs))]) => {
                let sides =
                    [base, ours, theirs].map(|side| side.iter().map(|it| (it, it)).collect());
                List(self.merge_entries(sides, ty)?.into_iter().map(|it| it.0).collect())
            }
            (FileType::Map(_, ty), [Some(Map(base)), Some(Map(ours)), Some(Map(theirs))]) => {
                let sides =
                    [base, ours, theirs].map(|side| side.iter().map(|it| (&it.0, &it.1)).collect());
                Map(self.merge_entries(sides, ty)?)
            }
            (
                FileType::Option(ty),
                [
                    Some(Value::Option(Some(base))),
                    Some(Value::Option(Some(ours))),
                    Some(Value::Option(Some(theirs))),
                ],
            ) => Value::Option(Some(
                self.merge([base, ours, theirs].map(|it| Some(&**it)), ty)??.into(),
            )),
            _ => return None,
        }))
    }

    fn merge_members(self, sides: Sides<'_>, declared: &Members) -> Option<Option<Value>> {
        // An absent struct is one that overrides no member.
        let [base, ours, theirs] = sides.map(|side| match side {
            Some(Value::Struct(members)) => Some(members.iter().map(|it| (&it.0, &it.1)).collect()),
            Some(_) => None,
            None => Some(BTreeMap::<&Name, _>::new()),
        });
        let (base, ours, theirs, mut merged) = (base?, ours?, theirs?, Vec::new());
        for (&name, sides) in
            side_by_side([&base, &ours, &theirs]).filter(|it| **it.0 != VERSION_MEMBER)
        {
            // A member that neither side declares is one that both have dropped.
            let Some((_, ty)) = declared.iter().find(|member| member.0 == *name) else { continue };
            merged.extend(
                self.merge(sides.map(Option::<&_>::copied), ty)?.map(|it| (name.clone(), it)),
            );
        }
        Some((!merged.is_empty()).then_some(Value::Struct(merged)))
    }

    fn merge_entries(
        self,
        sides: [Vec<(&Value, &Value)>; 3],
        ty: &FileType,
    ) -> Option<Vec<(Value, Value)>> {
        let sides = sides
            .map(|side| side.into_iter().map(|it| (exact(it.0), it)).collect::<BTreeMap<_, _>>());
        let mut merged = Vec::new();
        for (_, [base, ours, theirs]) in side_by_side(sides.each_ref()) {
            let value = self.merge_entry([base, ours, theirs].map(|it| Some(it?.1)), ty)?;
            merged.extend(ours.or(theirs).map(|entry| entry.0.clone()).zip(value));
        }
        Some(merged)
    }

    /// Rows merge by name. They keep our order, unless only they have sorted them.
    fn merge_rows(
        self,
        lists: [&[Value]; 3],
        rows: [BTreeMap<&Name, &Value>; 3],
        ty: &FileType,
    ) -> Option<Vec<Value>> {
        let mut merged = BTreeMap::new();
        for (&name, sides) in side_by_side(rows.each_ref()) {
            let row = self.merge_entry(sides.map(Option::<&_>::copied), ty)?;
            merged.extend(row.map(|row| (name, row)));
        }
        let names = |side: usize| lists[side].iter().filter_map(name_of_row);
        let shared = |side| names(side).filter(|name| rows.iter().all(|it| it.contains_key(name)));
        let (first, second) =
            if shared(0).eq(shared(1)) && !shared(0).eq(shared(2)) { (2, 1) } else { (1, 2) };
        // The other side's rows stand before the row that follows them there.
        let (mut before, mut last) = (BTreeMap::new(), Vec::new());
        for name in names(second) {
            match rows[first].contains_key(name) {
                true => _ = before.insert(name, std::mem::take(&mut last)),
                false => last.push(name),
            }
        }
        let order = names(first).flat_map(|it| before.remove(it).into_iter().flatten().chain([it]));
        Some(order.chain(last).filter_map(|name| merged.remove(name)).collect())
    }

    fn merge_list(self, sides: [&Vec<Value>; 3], ty: &FileType) -> Option<Vec<Value>> {
        let texts = sides.map(|side| side.iter().map(exact).collect::<Vec<_>>());
        let (ours, theirs) = (Edits::new(&texts[0], &texts[1])?, Edits::new(&texts[0], &texts[2])?);
        let mut merged = Vec::new();
        for position in 0..=sides[0].len() {
            let [own, other] =
                [&ours, &theirs].map(|it| it.inserted.get(&position).cloned().unwrap_or_default());
            let kept = [&ours, &theirs].map(|it| it.elements.get(position).copied());
            let are_same = texts[1][own.clone()] == texts[2][other.clone()];
            if kept == [Some(None); 2] && !(are_same || own.is_empty() || other.is_empty()) {
                return None;
            }
            merged.extend_from_slice(&sides[1][own.clone()]);
            let added: foldhash::HashSet<_> = texts[1][own].iter().collect();
            merged.extend(
                other.filter(|&it| !added.contains(&texts[2][it])).map(|it| sides[2][it].clone()),
            );
            if let [Some(own), Some(other)] = kept {
                let values = [
                    Some(&sides[0][position]),
                    own.map(|it| &sides[1][it]),
                    other.map(|it| &sides[2][it]),
                ];
                merged.extend(self.merge_entry(values, ty)?);
            }
        }
        // A move is a removal and an insertion, which could double an element or bring one back.
        let mut counts = foldhash::HashMap::<String, [usize; 4]>::default();
        let all = texts.into_iter().chain([merged.iter().map(exact).collect()]).enumerate();
        all.for_each(|(side, texts)| {
            texts.into_iter().for_each(|it| counts.entry(it).or_default()[side] += 1)
        });
        let is_wrong =
            |it: &[usize; 4]| matches!(it, [0 | 1, 1, 1, 2] | [1, 0, 1, 1] | [1, 1, 0, 1]);
        let may_be_array = sides.iter().all(|side| side.len() == sides[0].len());
        (!counts.values().any(is_wrong) && (!may_be_array || merged.len() == sides[0].len()))
            .then_some(merged)
    }
}

/// What one side has done to a list, by the positions in the base.
struct Edits {
    /// What stands for each element now. `None` if it is removed.
    elements: Vec<Option<usize>>,
    /// What is inserted before each element, and at the end.
    inserted: BTreeMap<usize, std::ops::Range<usize>>,
}

impl Edits {
    fn new(base: &[String], side: &[String]) -> Option<Self> {
        let in_place =
            Self { elements: (0..base.len()).map(Some).collect(), inserted: BTreeMap::new() };
        let start = base.iter().zip(side).take_while(|it| it.0 == it.1).count();
        let end = base[start..]
            .iter()
            .rev()
            .zip(side[start..].iter().rev())
            .take_while(|it| it.0 == it.1)
            .count();
        if base.len().min(side.len()) - start - end > LONGEST_ALIGNED {
            return None;
        }
        let (mut aligned, mut kept) =
            (Self { elements: vec![None; base.len()], inserted: BTreeMap::new() }, 0);
        for op in capture_diff_slices(Algorithm::Myers, base, side) {
            let (tag, old, new) = op.as_tag_tuple();
            kept += if tag == DiffTag::Equal { old.len() } else { 0 };
            if old.len() == new.len() {
                old.zip(new).for_each(|(old, new)| aligned.elements[old] = Some(new));
            } else if !new.is_empty() {
                aligned.inserted.insert(old.start, new);
            }
        }
        // Equal elements can make changes in place look like a shift, which would be wrong for an array.
        let is_in_place = base.len() == side.len()
            && base.iter().zip(side).filter(|it| it.0 == it.1).count() >= kept;
        Some(if is_in_place { in_place } else { aligned })
    }
}
