//! Finds and rewrites the strong and weak handles inside a value.

use super::{Form, Kind};
use crate::base::{Obj, PropertyFlags};
use crate::reflect::{ValueMut, ValueRef, View, ViewMut};

/// One handle inside a value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The handle, which may be stale.
    pub target: Obj,
    /// Whether it keeps its target alive.
    pub is_strong: bool,
    /// The specifiers of every field on the way to it.
    pub flags: PropertyFlags,
}

impl<'a> ValueRef<'a> {
    /// Errs towards yes.
    #[inline(always)]
    fn may_hold_handles(self) -> bool {
        self.ty().may_hold_handles()
            && match self.ty().kind() {
                Kind::List(element) | Kind::Set(element) => element.ty().may_hold_handles(),
                Kind::Map(key, value) => {
                    key.ty().may_hold_handles() || value.ty().may_hold_handles()
                }
                _ => true,
            }
    }

    /// Whether this is a bare `Obj` that refers to nothing, and so must leave its container.
    #[inline(always)]
    pub fn is_emptied_element(self) -> bool {
        matches!(self.ty().form(), Form::Element) && matches!(self.view(), View::Object(None))
    }

    /// Visits every handle. `flags` are the specifiers on the way to this value.
    #[inline]
    pub fn visit_handles(self, flags: PropertyFlags, visit: &mut impl FnMut(Edge)) {
        self.visit_handles_or_defer(flags, usize::MAX, visit, &mut |_| {});
    }

    /// As [`visit_handles`](Self::visit_handles), but hands each container of more than `limit`
    /// elements to `defer`.
    pub fn visit_handles_or_defer(
        self,
        flags: PropertyFlags,
        limit: usize,
        visit: &mut impl FnMut(Edge),
        defer: &mut impl FnMut(ValueRef<'a>),
    ) {
        match self.ty().kind() {
            Kind::Reference(_) => self.visit_reference(flags, visit),
            Kind::Boxed(_) => self.unboxed().visit_handles_or_defer(flags, limit, visit, defer),
            _ if !self.may_hold_handles() => {}
            _ if limit != usize::MAX && self.element_count() > limit => defer(self),
            _ => self.for_each_part(
                #[inline(always)]
                |part, value| {
                    if let Form::Handle | Form::Element = value.ty().form() {
                        value.visit_reference(flags | part.flags(), visit);
                    } else if !value.ty().is_primitive() && value.ty().may_hold_handles() {
                        value.visit_handles_or_defer(flags | part.flags(), limit, visit, defer)
                    }
                },
            ),
        }
    }

    #[inline(always)]
    fn visit_reference(self, flags: PropertyFlags, visit: &mut impl FnMut(Edge)) {
        if let (View::Object(Some(target)), Kind::Reference(it)) = (self.view(), self.ty().kind()) {
            visit(Edge { target, is_strong: it.kind().is_strong(), flags });
        }
    }

    /// Whether `test` holds for any handle.
    pub fn any_handle(self, flags: PropertyFlags, mut test: impl FnMut(Edge) -> bool) -> bool {
        let mut found = false;
        self.visit_handles(flags, &mut |edge| found = found || test(edge));
        found
    }

    /// The length of a list, array, set or map, and otherwise 0.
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
}

impl ValueMut<'_> {
    /// Replaces each handle by what `map` gives for it. An emptied bare `Obj` leaves its container.
    #[inline(always)]
    pub fn map_handles(self, flags: PropertyFlags, map: &mut dyn FnMut(Edge) -> Option<Obj>) {
        if let Form::Handle | Form::Element = self.ty().form() {
            if let ViewMut::Object(mut reference) = self.view() {
                let is_strong = reference.ty().kind().is_strong();
                let target =
                    reference.get().and_then(|target| map(Edge { target, is_strong, flags }));
                reference.set_unchecked(target);
            }
        } else if !self.ty().is_primitive() {
            self.map_handles_in_parts(flags, map);
        }
    }

    fn map_handles_in_parts(self, flags: PropertyFlags, map: &mut dyn FnMut(Edge) -> Option<Obj>) {
        if let Form::Boxed = self.ty().form() {
            self.unboxed().map_handles(flags, map);
        } else if self.as_ref().may_hold_handles() {
            self.for_each_part_mut(
                #[inline(always)]
                |part, value| value.map_handles(flags | part.flags(), map),
            );
        }
    }
}
