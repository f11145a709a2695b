//! A value for each class, worked out when its first object is met.

use uobject_core::Class;
use uobject_core::extension::ObjectView;

pub(crate) struct PerClass<T>(Vec<Option<T>>);

impl<T> Default for PerClass<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerClass<T> {
    #[inline(always)]
    pub(crate) fn get(&mut self, object: ObjectView<'_>, make: impl FnOnce(&Class) -> T) -> &T {
        let index = object.class_id().index();
        if !matches!(self.0.get(index), Some(Some(_))) {
            self.insert(index, || make(object.class()));
        }
        self.0[index].as_ref().expect("just inserted")
    }

    #[cold]
    fn insert(&mut self, index: usize, make: impl FnOnce() -> T) {
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(make());
    }
}
