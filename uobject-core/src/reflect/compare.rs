//! Equality, order and hashes of values of any type.

use crate::base::bytes_equal;
use crate::reflect::{OwnedValue, ValueRef, View};
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// The values directly inside, with the entries of a set or map in the order of their keys.
fn sorted_parts(value: ValueRef<'_>) -> SmallVec<[ValueRef<'_>; 8]> {
    let mut parts = SmallVec::new();
    match value.view() {
        View::Set(map) | View::Map(map) => {
            parts.extend(map.sorted_inline().into_iter().flat_map(<[_; 2]>::from))
        }
        _ => value.for_each_part(|_, part| parts.push(part)),
    }
    parts
}

/// `None` for values of different kinds. If `is_exact`, the only question is whether the two are
/// equal, and the spelling of names and paths counts.
fn compare(left: ValueRef<'_>, right: ValueRef<'_>, is_exact: bool) -> Option<Ordering> {
    let by_len = |a: usize, b: usize| if is_exact { a.cmp(&b) } else { Ordering::Equal };
    let outline = match (left.view(), right.view()) {
        (View::Bool(a), View::Bool(b)) => return Some(a.cmp(&b)),
        (View::Int(a), View::Int(b)) => return Some(a.cmp(&b)),
        (View::UInt(a), View::UInt(b)) | (View::Flags(a, _), View::Flags(b, _)) => {
            return Some(a.cmp(&b));
        }
        (View::F32(a), View::F32(b)) => return Some(a.total_cmp(&b)),
        (View::F64(a), View::F64(b)) => return Some(a.total_cmp(&b)),
        (View::Char(a), View::Char(b)) => return Some(a.cmp(&b)),
        (View::String(a), View::String(b)) => return Some(a.cmp(b)),
        (View::Name(a), View::Name(b)) | (View::SoftPath(a), View::SoftPath(b)) => {
            return Some(if is_exact { a.as_str().cmp(b) } else { a.cmp(b) });
        }
        (View::Class(a), View::Class(b)) => return Some(a.cmp(b)),
        (View::Text(a), View::Text(b)) => return Some(a.cmp(b)),
        (View::Duration(a), View::Duration(b)) => return Some(a.cmp(&b)),
        (View::Path(a), View::Path(b)) => {
            return Some(if is_exact { a.as_os_str().cmp(b.as_os_str()) } else { a.cmp(b) });
        }
        (View::Guid(a), View::Guid(b)) => return Some(a.cmp(&b)),
        (View::Object(a), View::Object(b)) => return Some(a.cmp(&b)),
        (View::Proxy(a), View::Proxy(b)) => {
            return compare(a.to_repr().as_ref(), b.to_repr().as_ref(), is_exact);
        }
        (View::Struct(_), View::Struct(_)) | (View::Option(_), View::Option(_)) => Ordering::Equal,
        (View::Enum(a), View::Enum(b)) => a.index().cmp(&b.index()),
        (View::List(a), View::List(b)) => by_len(a.len(), b.len()),
        (View::Set(a), View::Set(b)) | (View::Map(a), View::Map(b)) => by_len(a.len(), b.len()),
        (View::Instanced(a), View::Instanced(b)) => {
            a.value().map(|a| a.ty().path()).cmp(&b.value().map(|b| b.ty().path()))
        }
        _ => return None,
    };
    if outline.is_ne() { Some(outline) } else { compare_parts(left, right, is_exact) }
}

#[inline(never)]
fn compare_parts(left: ValueRef<'_>, right: ValueRef<'_>, is_exact: bool) -> Option<Ordering> {
    let compare = |(a, b): (ValueRef<'_>, ValueRef<'_>)| match a.has_same_bytes(b) {
        true => None,
        false => Some(compare(a, b, is_exact)).filter(|&order| order != Some(Ordering::Equal)),
    };
    // A list may be long, and is in order already.
    if let (View::List(a), View::List(b)) = (left.view(), right.view()) {
        return a.iter().zip(b.iter()).find_map(compare).unwrap_or(Some(a.len().cmp(&b.len())));
    }
    let (left, right) = (sorted_parts(left), sorted_parts(right));
    let mut pairs = left.iter().copied().zip(right.iter().copied());
    pairs.find_map(compare).unwrap_or(Some(left.len().cmp(&right.len())))
}

/// Floats are equal if their bits are, and names if they are spelt alike.
impl PartialEq for ValueRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.has_same_bytes(*other) || compare(*self, *other, true) == Some(Ordering::Equal)
    }
}

impl PartialEq for OwnedValue {
    fn eq(&self, other: &Self) -> bool {
        self.ty().path() == other.ty().path() && self.as_ref() == other.as_ref()
    }
}

impl ValueRef<'_> {
    #[inline]
    fn has_same_bytes(self, other: ValueRef<'_>) -> bool {
        matches!((self.plain_bytes(), other.plain_bytes()), (Some(a), Some(b)) if bytes_equal(a, b) && self.ty().is_same(other.ty()))
    }

    /// Feeds the value to `hasher`. Equal values of one type give equal hashes, within one process.
    #[inline]
    pub fn feed<H: Hasher + Clone>(self, hasher: &mut H) {
        match self.plain_bytes() {
            Some(bytes) => hasher.write(bytes),
            None => self.feed_parts(hasher),
        }
    }

    fn feed_parts<H: Hasher + Clone>(self, hasher: &mut H) {
        match self.view() {
            View::String(text) => return text.hash(hasher),
            View::Name(name) | View::SoftPath(name) | View::Class(name) => {
                return name.as_str().hash(hasher);
            }
            View::List(list) if let Some(bytes) = list.0.plain_bytes() => {
                return bytes.hash(hasher);
            }
            View::List(list) => list.len().hash(hasher),
            View::Set(map) | View::Map(map) if map.0.is_in_order() => map.len().hash(hasher),
            View::Set(map) | View::Map(map) => {
                // A sum does not depend on the order.
                let mut sum = 0_u64;
                map.0.for_each(&mut |key, value| {
                    let mut own = hasher.clone();
                    [key, value].into_iter().for_each(|it| it.feed(&mut own));
                    sum = sum.wrapping_add(own.finish());
                });
                return sum.hash(hasher);
            }
            View::Struct(_) => {}
            View::Enum(value) => value.index().hash(hasher),
            View::Option(inner) => inner.is_some().hash(hasher),
            View::Instanced(value) => value.value().and_then(|it| it.ty().path()).hash(hasher),
            View::Proxy(value) => return value.to_repr().as_ref().feed(hasher),
            _ => return format!("{self:?}").hash(hasher),
        }
        self.for_each_part(|_, part| part.feed(hasher));
    }

    /// A total order among the values of one type.
    #[inline]
    pub fn order(self, other: ValueRef<'_>) -> Ordering {
        compare(self, other, false).unwrap_or(Ordering::Equal)
    }
}
