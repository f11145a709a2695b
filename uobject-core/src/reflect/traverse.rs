//! The one walk over the parts of a value, and the small tools that are built on it.

use super::{Field, Form, Kind};
use crate::base::PropertyFlags;
use crate::reflect::{OwnedValue, ValueMut, ValueRef, View, ViewMut};

/// How a part lies in the value that holds it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Part<'a> {
    /// A member of a struct, tuple or variant.
    Member(&'a Field),
    /// What is in an option or an instanced struct.
    Inner,
    /// An element of a list or array, with its position.
    Element(usize),
    /// An element of a set, or a key of a map.
    Key,
    /// The value that belongs to the key before it.
    Entry,
}

impl Part<'_> {
    /// The specifiers that a member adds to those of its holder.
    #[inline]
    pub fn flags(self) -> PropertyFlags {
        if let Self::Member(field) = self { field.flags() } else { PropertyFlags::empty() }
    }
}

impl<'a> ValueRef<'a> {
    /// Visits the values directly inside this one. It does not look behind a proxy.
    #[inline(always)]
    pub fn for_each_part(self, mut visit: impl FnMut(Part<'a>, ValueRef<'a>)) {
        match self.view() {
            View::Struct(value) => {
                value.iter().for_each(|(field, part)| visit(Part::Member(field), part))
            }
            View::Enum(value) => {
                value.iter().for_each(|(field, part)| visit(Part::Member(field), part))
            }
            View::Option(Some(inner)) => visit(Part::Inner, inner),
            View::Instanced(value) => {
                value.value().into_iter().for_each(|inner| visit(Part::Inner, inner))
            }
            View::List(list) => {
                list.iter().enumerate().for_each(|(index, part)| visit(Part::Element(index), part))
            }
            View::Set(set) => set.0.for_each(&mut |key, _| visit(Part::Key, key)),
            View::Map(map) => map.0.for_each(&mut |key, value| {
                visit(Part::Key, key);
                visit(Part::Entry, value);
            }),
            _ => {}
        }
    }

    /// An estimate of the bytes that the value holds on the heap.
    pub fn heap_bytes(self) -> usize {
        let mut bytes = match (self.ty().kind(), self.view()) {
            (Kind::Boxed(_), _) => return self.unboxed().ty().size() + self.unboxed().heap_bytes(),
            (_, View::String(text)) => self.get::<String>().map_or(text.len(), String::capacity),
            (_, View::Name(name) | View::SoftPath(name) | View::Class(name)) => name.heap_bytes(),
            (_, View::Text(text)) => {
                text.namespace.capacity() + text.key.capacity() + text.source.capacity()
            }
            (_, View::Path(path)) => path.as_os_str().len(),
            (Kind::List(element), View::List(list)) => list.0.capacity() * element.ty().size(),
            _ => 0,
        };
        let has_own_blocks =
            matches!(self.ty().kind(), Kind::Set(_) | Kind::Map(..) | Kind::Instanced);
        self.for_each_part(|_, part| {
            bytes += part.heap_bytes() + if has_own_blocks { part.ty().size() } else { 0 }
        });
        bytes
    }
}

impl ValueMut<'_> {
    /// Lets `visit` change the values directly inside this one, the keys of a map too. A bare `Obj`
    /// that it empties leaves its container.
    #[inline(always)]
    pub fn for_each_part_mut(mut self, mut visit: impl FnMut(Part<'_>, ValueMut<'_>)) {
        if let Form::Struct = self.ty().form()
            && let ViewMut::Struct(value) = self.reborrow().view()
        {
            value.for_each(
                #[inline(always)]
                |field, member| visit(Part::Member(field), member),
            );
        } else {
            self.for_each_other_part_mut(visit);
        }
    }

    fn for_each_other_part_mut(self, mut visit: impl FnMut(Part<'_>, ValueMut<'_>)) {
        fn stays(
            visit: &mut impl FnMut(Part<'_>, ValueMut<'_>),
            part: Part<'_>,
            mut value: ValueMut<'_>,
        ) -> bool {
            visit(part, value.reborrow());
            !value.as_ref().is_emptied_element()
        }
        let visit = &mut visit;
        let mut positions = 0..;
        match self.view() {
            ViewMut::Struct(value) => value.for_each(|field, it| visit(Part::Member(field), it)),
            ViewMut::Enum(mut value) => {
                for (index, field) in
                    value.ty().variants()[value.index()].fields().iter().enumerate()
                {
                    visit(Part::Member(field), value.get_mut(index).expect("a member"));
                }
            }
            ViewMut::Option(value) => _ = value.into_inner().map(|inner| visit(Part::Inner, inner)),
            ViewMut::Instanced(value) => {
                _ = value.value_mut().map(|inner| visit(Part::Inner, inner))
            }
            ViewMut::List(mut list) if !matches!(list.element_type().form(), Form::Element) => {
                for index in 0..list.len() {
                    visit(Part::Element(index), list.get_mut(index).expect("an element"));
                }
            }
            ViewMut::List(list) => list.0.retain(&mut |part| {
                stays(visit, Part::Element(positions.next().unwrap_or(0)), part)
            }),
            ViewMut::Set(set) if !set.is_empty() => {
                set.0.rebuild(&mut |key, _| stays(visit, Part::Key, key))
            }
            ViewMut::Map(map) if !map.is_empty() => map.0.rebuild(&mut |key, value| {
                stays(visit, Part::Key, key) && stays(visit, Part::Entry, value)
            }),
            _ => {}
        }
    }

    /// Keeps every number within the `clamp` of the nearest field above it, or else within `bounds`.
    pub fn clamp(mut self, (min, max): (Option<f64>, Option<f64>)) {
        // NaN passes any bound.
        let passed = |number: f64, round_min: fn(f64) -> f64, round_max: fn(f64) -> f64| {
            let below = min.map(round_min).filter(|&min| number < min || number.is_nan());
            below.or(max.map(round_max).filter(|&max| number > max || number.is_nan()))
        };
        let (narrow, exact) = (|bound| f64::from(bound as f32), |bound| bound);
        let bound = match self.as_ref().view() {
            View::Int(number) => passed(number as f64, f64::ceil, f64::floor),
            View::UInt(number) => passed(number as f64, f64::ceil, f64::floor),
            View::F32(number) => passed(number.into(), narrow, narrow),
            View::F64(number) => passed(number, exact, exact),
            _ => None,
        };
        match (self.reborrow().view(), bound) {
            (ViewMut::Int(number), Some(bound)) => number.set_saturating(bound),
            (ViewMut::F32(number), Some(bound)) => *number = bound as f32,
            (ViewMut::F64(number), Some(bound)) => *number = bound,
            _ => self.for_each_part_mut(|part, value| match part {
                Part::Member(field) => value.clamp(field.metadata().clamp()),
                Part::Key => {}
                _ => value.clamp((min, max)),
            }),
        }
    }

    /// Gives each member that a duplicate does not take the value that it has in a new struct.
    pub(crate) fn reset_transient_members(self) {
        let ty = self.ty().unboxed();
        let mut new = None;
        self.for_each_part_mut(|part, value| match part {
            Part::Member(field) if field.flags().intersects(PropertyFlags::NOT_DUPLICATED) => {
                let is_struct = !ty.fields().is_empty();
                match is_struct.then(|| {
                    new.get_or_insert_with(|| OwnedValue::default_of(ty))
                        .as_ref()
                        .member(field.name())
                }) {
                    Some(Some(initial)) => value.copy_from(initial),
                    _ => value.copy_from(OwnedValue::default_of(field.ty()).as_ref()),
                }
            }
            _ => value.reset_transient_members(),
        });
    }
}
