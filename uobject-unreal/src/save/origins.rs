//! Which element of an edited array is which of the file's, so that each keeps the members that its struct lacks.

use crate::types::{Content, Node};
use uobject_core::reflect::{ValueRef, View, find_field};
use uobject_core::{Result, error};

/// For each new element, the position of the old one that it is.
type Origins = Vec<Option<usize>>;

/// Stands for a value where values are matched up.
pub(super) fn fingerprint(value: ValueRef<'_>) -> String {
    format!("{value:?}")
}

/// The tags in `node` for which the value that it was loaded as has no member.
pub(super) fn unplaced_bytes(source: &[u8], node: &Node, loaded: ValueRef<'_>) -> Vec<u8> {
    match &node.content {
        Content::Tags(tags) => {
            let member = |name| loaded.member_at(find_field(loaded.member_fields(), name)?);
            let bytes = tags.iter().flat_map(|tag| match member(&tag.name) {
                Some(member) => unplaced_bytes(source, &tag.node, member),
                None => source[tag.head.span.start..tag.node.span.end].to_vec(),
            });
            bytes.collect()
        }
        Content::Array(nodes, _) => {
            let pairs = nodes.iter().zip(loaded.elements_from(0));
            pairs.flat_map(|(node, (element, _))| unplaced_bytes(source, node, element)).collect()
        }
        _ => Vec::new(),
    }
}

/// `None` if two of the keys are equal.
fn positions(
    keys: impl ExactSizeIterator<Item = String>,
) -> Option<foldhash::HashMap<String, usize>> {
    let count = keys.len();
    Some(keys.zip(0..).collect()).filter(|all: &foldhash::HashMap<_, _>| all.len() == count)
}

/// By the first member that is a name or the like, and differs in every element.
fn by_identity(old: &[ValueRef<'_>], new: &[ValueRef<'_>]) -> Option<Origins> {
    let first = *old.first()?;
    let is_identity = |&member: &usize| {
        matches!(
            first.member_at(member).map(ValueRef::view),
            Some(View::Name(_) | View::String(_) | View::Guid(_) | View::Enum(_))
        )
    };
    (0..first.member_fields().len()).filter(is_identity).find_map(|member| {
        let key =
            |element: &ValueRef<'_>| element.member_at(member).map(fingerprint).unwrap_or_default();
        let (before, _) = (positions(old.iter().map(key))?, positions(new.iter().map(key))?);
        Some(new.iter().map(|element| before.get(&key(element)).copied()).collect())
    })
}

/// `is_at_stake` if the old elements differ in what the struct lacks. Then nothing is guessed.
pub(super) fn origins(
    old: &[ValueRef<'_>],
    new: &[ValueRef<'_>],
    is_at_stake: bool,
) -> Result<Origins> {
    let in_place = || (0..new.len()).map(|index| (index < old.len()).then_some(index)).collect();
    if old.is_empty() {
        return Ok(in_place());
    }
    let mut by_value = foldhash::HashMap::<_, Vec<_>>::default();
    old.iter()
        .zip(0..)
        .for_each(|(&old, index)| by_value.entry(fingerprint(old)).or_default().push(index));
    let equals: Vec<&[usize]> = new
        .iter()
        .map(|&new| by_value.get(&fingerprint(new)).map_or(&[][..], Vec::as_slice))
        .collect();
    let is_changed = |index: usize| old.get(index) != new.get(index);
    let seems_moved =
        |index: usize| is_changed(index) && equals[index].iter().any(|&origin| is_changed(origin));
    if new.len() >= old.len() && !(0..new.len()).any(seems_moved) {
        return Ok(in_place());
    }
    let equal = || equals.iter().map(|equals| equals.first().copied()).collect::<Origins>();
    // Elements that were only removed, or only inserted, leave the others equal and in order.
    let kept: Vec<_> = equal().into_iter().flatten().collect();
    let is_plain = new.len() != old.len()
        && kept.len() == new.len().min(old.len())
        && kept.is_sorted_by(|a, b| a < b)
        && equals.iter().all(|equals| equals.len() < 2);
    match by_identity(old, new) {
        _ if is_plain => Ok(equal()),
        Some(origins) => Ok(origins),
        None if !is_at_stake => Ok(equal()),
        None => Err(error!(
            Unsavable,
            "the file's elements have members that `{}` lacks, and it is not clear which element is which now: add those members",
            old[0].ty()
        )),
    }
}
