//! Views of lists, sets and maps.

use crate::bail;
use crate::base::Result;
use crate::reflect::{
    Entries, Inner, List, OwnedValue, Reflect, Type, ValueMut, ValueRef, require_shape,
};

/// A list or array.
#[derive(Clone, Copy)]
pub struct ListRef<'a>(pub(crate) &'a dyn List);

impl<'a> ListRef<'a> {
    /// The number of elements.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`.
    pub fn get(self, index: usize) -> Option<ValueRef<'a>> {
        self.0.get(index)
    }

    /// The elements, in order.
    pub fn iter(self) -> impl Iterator<Item = ValueRef<'a>> {
        (0..).map_while(move |index| self.get(index))
    }
}

/// A list, or an array, whose length cannot change.
pub struct ListMut<'a>(pub(crate) &'a mut dyn List, pub(crate) &'a Inner);

impl<'a> ListMut<'a> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the elements.
    pub fn element_type(&self) -> &'a Type {
        self.1.ty()
    }

    /// The element at `index`.
    pub fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
        self.0.get_mut(index)
    }

    /// Shortens the list, or lengthens it with default elements.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.0.resize(len, self.1.ty());
        self.require_len(len)
    }

    /// Inserts a default element before `index`, and returns it.
    pub fn insert_default(&mut self, index: usize) -> Result<ValueMut<'_>> {
        let len = self.len();
        self.require_index(index, len + 1)?;
        self.0.insert(index, self.1.ty());
        self.require_len(len + 1)?;
        Ok(self.0.get_mut(index).expect("just inserted"))
    }

    /// Appends `value`.
    pub fn push<T: Reflect>(&mut self, value: T) -> Result<()> {
        require_shape(Type::described::<T>(), self.element_type())?;
        self.insert_default(self.len())?.set(value)
    }

    /// Removes the element at `index`.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        let len = self.len();
        self.require_index(index, len)?;
        self.0.remove(index);
        self.require_len(len - 1)
    }

    /// Removes each bare `Obj` that refers to nothing.
    pub fn remove_emptied(&mut self) {
        self.0.remove_emptied();
    }

    /// Exchanges two elements.
    pub fn swap(&mut self, a: usize, b: usize) -> Result<()> {
        self.require_index(a.max(b), self.len())?;
        self.0.swap(a, b);
        Ok(())
    }

    fn require_index(&self, index: usize, end: usize) -> Result<()> {
        if index >= end {
            bail!(UnknownProperty, "there is no element {index}: the length is {}", self.len());
        }
        Ok(())
    }

    fn require_len(&self, len: usize) -> Result<()> {
        if self.len() != len {
            bail!(TypeMismatch, "the array has exactly {} elements, not {len}", self.len());
        }
        Ok(())
    }
}

/// A map, or a set as a map to `()`.
#[derive(Clone, Copy)]
pub struct MapRef<'a>(pub(crate) &'a dyn Entries);

impl<'a> MapRef<'a> {
    /// The number of entries.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether it has no entries.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The value of `key`, which must be of the map's key type.
    pub fn get(self, key: ValueRef<'_>) -> Option<ValueRef<'a>> {
        self.0.get(key)
    }

    /// Each key with its value, in the container's own order.
    pub fn iter(self) -> impl Iterator<Item = (ValueRef<'a>, ValueRef<'a>)> {
        self.0.iter_from(0)
    }

    /// Each key with its value, in the order of the keys, whatever the hasher. A map that
    /// [keeps its order](Type::keeps_order) has that.
    pub fn sorted(self) -> Vec<(ValueRef<'a>, ValueRef<'a>)> {
        self.sorted_inline().into_vec()
    }

    /// Visits the entries in the order of [`sorted`](Self::sorted).
    #[inline]
    pub(crate) fn for_each_sorted(self, visit: &mut dyn FnMut(ValueRef<'a>, ValueRef<'a>)) {
        if self.0.is_in_order() {
            self.0.for_each(visit)
        } else {
            self.sorted_inline().into_iter().for_each(|(key, value)| visit(key, value))
        }
    }

    pub(crate) fn sorted_inline(self) -> smallvec::SmallVec<[(ValueRef<'a>, ValueRef<'a>); 8]> {
        let mut entries = smallvec::SmallVec::<[_; 8]>::new();
        self.0.for_each(&mut |key, value| entries.push((key, value)));
        if entries.len() > 1 && !self.0.is_in_order() {
            entries.sort_by(|a, b| a.0.order(b.0));
        }
        entries
    }
}

/// A map, or a set as a map to `()`.
pub struct MapMut<'a>(pub(crate) &'a mut dyn Entries, pub(crate) &'a Type, pub(crate) &'a Type);

impl<'a> MapMut<'a> {
    /// The type of the keys.
    pub fn key_type(&self) -> &'a Type {
        self.1
    }

    /// The type of the values.
    pub fn value_type(&self) -> &'a Type {
        self.2
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes every entry.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The value of `key`, which must be of the map's key type.
    pub fn get_mut(&mut self, key: ValueRef<'_>) -> Option<ValueMut<'_>> {
        self.0.get_mut(key)
    }

    /// Adds or replaces an entry. A set takes `()` as the value.
    pub fn insert<K: Reflect, V: Reflect>(&mut self, key: K, value: V) -> Result<()> {
        let mut entry = Some((key, value));
        self.insert_with(|new_key, new_value| {
            let (key, value) = entry.take().expect("called once");
            new_key.set(key).and_then(|()| new_value.set(value))
        })
    }

    /// Lets `fill` write a default key and value, and adds them unless it fails or leaves a bare
    /// `Obj` empty.
    pub fn insert_with(
        &mut self,
        mut fill: impl FnMut(ValueMut<'_>, ValueMut<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut result = Ok(());
        self.0.insert_with(self.1, self.2, &mut |mut key, mut value| {
            result = fill(key.reborrow(), value.reborrow());
            result.is_ok()
                && !key.as_ref().is_emptied_element()
                && !value.as_ref().is_emptied_element()
        });
        result
    }

    /// As [`remove`](Self::remove), with a borrowed key of the map's key type.
    pub fn remove_key(&mut self, key: ValueRef<'_>) -> bool {
        self.0.remove(key)
    }

    /// Removes the entry of `key`, and says whether there was one.
    pub fn remove<K: Reflect>(&mut self, key: K) -> Result<bool> {
        let mut own_key = OwnedValue::default_of(self.1);
        own_key.as_mut().set(key)?;
        Ok(self.0.remove(own_key.as_ref()))
    }
}
