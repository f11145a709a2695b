//! Finds and rewrites the strong and weak handles inside a value.

use super::view::{View, ViewMut};
use crate::{Kind, Obj, PropertyFlags, ReferenceKind, ValueMut, ValueRef};

/// One handle inside a value.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Edge {
    pub target: Obj,
    pub is_strong: bool,
    /// The specifiers of every field on the way to it.
    pub flags: PropertyFlags,
}

fn elements_may_hold_handles(kind: &Kind) -> bool {
    match kind {
        Kind::List(element) | Kind::Set(element) => element.ty().may_hold_handles(),
        Kind::Map(key, value) => key.ty().may_hold_handles() || value.ty().may_hold_handles(),
        _ => true,
    }
}

#[doc(hidden)]
impl<'a> ValueRef<'a> {
    #[inline]
    fn may_hold_handles(self) -> bool {
        self.ty().may_hold_handles() && elements_may_hold_handles(self.ty().kind())
    }

    /// Whether this is a bare `Obj` that refers to nothing, and so must leave its container.
    #[inline]
    pub fn is_emptied_element(self) -> bool {
        matches!(self.ty().kind(), Kind::Reference(reference) if reference.kind() == ReferenceKind::Element)
            && matches!(self.view(), View::Object(None))
    }

    pub fn visit_handles(self, flags: PropertyFlags, visit: &mut impl FnMut(Edge)) {
        self.visit_handles_or_defer(flags, usize::MAX, visit, &mut |_| {});
    }

    /// As `visit_handles`, but hands each container of more than `limit` elements to `defer`.
    pub fn visit_handles_or_defer(
        self,
        flags: PropertyFlags,
        limit: usize,
        visit: &mut impl FnMut(Edge),
        defer: &mut impl FnMut(ValueRef<'a>),
    ) {
        let this = self.unboxed();
        if !this.may_hold_handles() {
            return;
        }
        let view = this.view();
        match view {
            View::Object(Some(target)) => {
                let is_strong = matches!(this.ty().kind(), Kind::Reference(reference) if reference.kind().is_strong());
                return visit(Edge { target, is_strong, flags });
            }
            View::List(list) if list.len() > limit => return defer(this),
            View::Set(map) | View::Map(map) if map.len() > limit => return defer(this),
            _ => {}
        }
        let mut descend =
            |inner: ValueRef<'a>, flags| inner.visit_handles_or_defer(flags, limit, visit, defer);
        match view {
            View::Struct(value) => {
                value.iter().for_each(|(field, member)| descend(member, flags | field.flags()))
            }
            View::Enum(value) => {
                value.iter().for_each(|(field, member)| descend(member, flags | field.flags()))
            }
            View::Option(Some(inner)) => descend(inner, flags),
            View::Instanced(value) => {
                value.value().into_iter().for_each(|inner| descend(inner, flags))
            }
            View::List(list) => list.iter().for_each(|element| descend(element, flags)),
            View::Set(map) | View::Map(map) if !map.is_empty() => {
                map.iter().flat_map(<[_; 2]>::from).for_each(|part| descend(part, flags))
            }
            _ => {}
        }
    }

    pub fn element_count(self) -> usize {
        match self.view() {
            View::List(list) => list.len(),
            View::Set(map) | View::Map(map) => map.len(),
            _ => 0,
        }
    }

    /// The elements of a list, or the keys and values of a map, from `start` on, one item each.
    pub fn elements_from(
        self,
        start: usize,
    ) -> Box<dyn Iterator<Item = (ValueRef<'a>, Option<ValueRef<'a>>)> + 'a> {
        match self.view() {
            View::List(list) => {
                Box::new((start..).map_while(move |index| Some((list.get(index)?, None))))
            }
            View::Set(map) | View::Map(map) => {
                Box::new(map.0.iter_from(start).map(|(key, value)| (key, Some(value))))
            }
            _ => Box::new(std::iter::empty()),
        }
    }

    pub fn any_handle(self, flags: PropertyFlags, mut test: impl FnMut(Edge) -> bool) -> bool {
        let mut found = false;
        self.visit_handles(flags, &mut |edge| found = found || test(edge));
        found
    }
}

#[doc(hidden)]
impl ValueMut<'_> {
    /// Replaces each handle by what `map` gives for it. An emptied bare `Obj` leaves its container.
    pub fn map_handles(self, flags: PropertyFlags, map: &mut dyn FnMut(Edge) -> Option<Obj>) {
        if !self.as_ref().may_hold_handles() {
            return;
        }
        let mut survives = |mut part: ValueMut<'_>, flags| {
            part.reborrow().map_handles(flags, map);
            !part.as_ref().is_emptied_element()
        };
        match self.view() {
            ViewMut::Object(mut reference) => {
                let is_strong = reference.ty().kind().is_strong();
                let target =
                    reference.get().and_then(|target| map(Edge { target, is_strong, flags }));
                reference.set_unchecked(target);
            }
            ViewMut::Struct(mut value) => {
                for (index, field) in value.fields().iter().enumerate() {
                    value.get_mut(index).map(|member| survives(member, flags | field.flags()));
                }
            }
            ViewMut::Enum(mut value) => {
                for (index, field) in
                    value.ty().variants()[value.index()].fields().iter().enumerate()
                {
                    value.get_mut(index).map(|member| survives(member, flags | field.flags()));
                }
            }
            ViewMut::Option(value) => _ = value.into_inner().map(|inner| survives(inner, flags)),
            ViewMut::Instanced(value) => _ = value.value_mut().map(|inner| survives(inner, flags)),
            ViewMut::List(list) => list.0.retain(&mut |element| survives(element, flags)),
            ViewMut::Set(entries) | ViewMut::Map(entries) if !entries.is_empty() => {
                entries.0.rebuild(&mut |key, value| survives(key, flags) && survives(value, flags));
            }
            _ => {}
        }
    }
}
