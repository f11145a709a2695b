//! Merges three versions of a value: structs by member, lists by element, and maps by key.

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

/// `None` for a conflict. A side is `None` where it inherits the value, and so may the result be.
pub(super) fn merge(
    sides: [Option<&Value>; 3],
    ty: &FileType,
    schema: &Schema,
) -> Option<Option<Value>> {
    match choose(&sides.map(|side| side.map(exact))) {
        Choice::Ours => return Some(sides[1].cloned()),
        Choice::Theirs => return Some(sides[2].cloned()),
        Choice::Conflict => {}
    }
    use Value::{List, Map};
    Some(Some(match (ty, sides) {
        (FileType::Tuple(members), _) => return merge_members(sides, members, schema),
        (FileType::Named(key), _)
            if let Some(Definition::Struct { members, .. }) = schema.types.get(key) =>
        {
            return merge_members(sides, members, schema).filter(|_| !is_one_value(key));
        }
        (FileType::List(ty), [Some(List(base)), Some(List(ours)), Some(List(theirs))]) => {
            List(merge_list([base, ours, theirs], ty, schema)?)
        }
        // What an inherited list holds is not in the file, but no side's new object can be in it.
        (FileType::List(ty), [None, Some(List(ours)), Some(List(theirs))])
            if matches!(**ty, FileType::Reference(..)) =>
        {
            let shared: Vec<_> = ours.iter().filter(|it| theirs.contains(it)).cloned().collect();
            let is_inside =
                |it: &Value| matches!(it, Value::SoftPath(path) if !path.starts_with('/'));
            ours.iter()
                .chain(theirs)
                .all(|it| shared.contains(it) || is_inside(it))
                .then_some(())?;
            List(merge_list([&shared, ours, theirs], ty, schema)?)
        }
        (FileType::Set(ty), [Some(List(base)), Some(List(ours)), Some(List(theirs))]) => {
            let sides = [base, ours, theirs].map(|side| side.iter().map(|it| (it, it)).collect());
            List(merge_entries(sides, ty, schema)?.into_iter().map(|it| it.0).collect())
        }
        (FileType::Map(_, ty), [Some(Map(base)), Some(Map(ours)), Some(Map(theirs))]) => {
            let sides =
                [base, ours, theirs].map(|side| side.iter().map(|it| (&it.0, &it.1)).collect());
            Map(merge_entries(sides, ty, schema)?)
        }
        (
            FileType::Option(ty),
            [
                Some(Value::Option(Some(base))),
                Some(Value::Option(Some(ours))),
                Some(Value::Option(Some(theirs))),
            ],
        ) => Value::Option(Some(
            merge([base, ours, theirs].map(|it| Some(&**it)), ty, schema)??.into(),
        )),
        _ => return None,
    }))
}

fn merge_members(
    sides: [Option<&Value>; 3],
    declared: &Members,
    schema: &Schema,
) -> Option<Option<Value>> {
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
            merge(sides.map(Option::<&_>::copied), ty, schema)?.map(|it| (name.clone(), it)),
        );
    }
    Some((!merged.is_empty()).then_some(Value::Struct(merged)))
}

fn merge_entries(
    sides: [Vec<(&Value, &Value)>; 3],
    ty: &FileType,
    schema: &Schema,
) -> Option<Vec<(Value, Value)>> {
    let sides =
        sides.map(|side| side.into_iter().map(|it| (exact(it.0), it)).collect::<BTreeMap<_, _>>());
    let mut merged = Vec::new();
    for (_, [base, ours, theirs]) in side_by_side(sides.each_ref()) {
        let values = [base, ours, theirs].map(|entry| entry.map(|entry| entry.1));
        // Unlike a member, an entry that is absent has been removed.
        if values.contains(&None) && choose(&values.map(|it| it.map(exact))) == Choice::Conflict {
            return None;
        }
        merged.extend(ours.or(theirs).map(|entry| entry.0.clone()).zip(merge(values, ty, schema)?));
    }
    Some(merged)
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

fn merge_list(sides: [&Vec<Value>; 3], ty: &FileType, schema: &Schema) -> Option<Vec<Value>> {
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
            if values.contains(&None) && choose(&values.map(|it| it.map(exact))) == Choice::Conflict
            {
                return None;
            }
            merged.extend(merge(values, ty, schema)?);
        }
    }
    // A move is a removal and an insertion, which could double an element or bring one back.
    let mut counts = foldhash::HashMap::<String, [usize; 4]>::default();
    let all = texts.into_iter().chain([merged.iter().map(exact).collect()]).enumerate();
    all.for_each(|(side, texts)| {
        texts.into_iter().for_each(|it| counts.entry(it).or_default()[side] += 1)
    });
    let is_wrong = |it: &[usize; 4]| matches!(it, [0 | 1, 1, 1, 2] | [1, 0, 1, 1] | [1, 1, 0, 1]);
    let may_be_array = sides.iter().all(|side| side.len() == sides[0].len());
    (!counts.values().any(is_wrong) && (!may_be_array || merged.len() == sides[0].len()))
        .then_some(merged)
}
