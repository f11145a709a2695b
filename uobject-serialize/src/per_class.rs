//! A value for each class, worked out when its first object is met.

use uobject_core::Class;
use uobject_core::reflect::{Kind, LeafSet, ReferenceKind, Type};

pub(crate) struct PerClass<T>(Vec<Option<T>>);

impl<T> PerClass<T> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub(crate) fn get(&mut self, class: &Class, make: impl FnOnce(&Class) -> T) -> &T {
        if self.0.len() <= class.id().index() {
            self.0.resize_with(class.id().index() + 1, || None);
        }
        self.0[class.id().index()].get_or_insert_with(|| make(class))
    }
}

/// The leaves that can hold a reference of this kind.
pub(crate) fn leaves_holding(class: &Class, wanted: ReferenceKind) -> LeafSet {
    let is_wanted = |ty: &Type| match ty.kind() {
        Kind::Reference(reference) => reference.kind() == wanted,
        kind => matches!(kind, Kind::Instanced),
    };
    let plan = class.plan();
    plan.all().iter().filter(|&leaf| plan.leaves()[leaf].ty().contains(&is_wanted)).collect()
}
