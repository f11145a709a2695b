//! How values of the container and enum types that are made at run time are stored.

use super::{EditEntry, Entries, EntryIter, Enum, EnumType, Field, List, Optional, Type};
use crate::reflect::{OwnedValue, ValueMut, ValueRef};
use std::cmp::Ordering;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct DynamicList(Vec<OwnedValue>);

impl List for DynamicList {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }

    fn get(&self, index: usize) -> Option<ValueRef<'_>> {
        self.0.as_slice().get(index).map(OwnedValue::as_ref)
    }

    fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
        self.0.as_mut_slice().get_mut(index).map(OwnedValue::as_mut)
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.0.as_mut_slice().swap(a, b);
    }

    fn resize(&mut self, len: usize, element: &Type) {
        self.0.resize_with(len, || OwnedValue::default_of(element));
    }

    fn insert(&mut self, index: usize, element: &Type) {
        self.0.insert(index, OwnedValue::default_of(element));
    }

    fn remove(&mut self, index: usize) {
        self.0.remove(index);
    }

    fn clear_for(&mut self, _: usize) {
        self.0.clear();
    }

    fn push_default(&mut self, element: &Type) -> Option<ValueMut<'_>> {
        Some(self.0.push_mut(OwnedValue::default_of(element)).as_mut())
    }

    fn retain(&mut self, keep: &mut dyn FnMut(ValueMut<'_>) -> bool) {
        self.0.retain_mut(|element| keep(element.as_mut()));
    }
}

#[derive(Default)]
pub(crate) struct DynamicOption(Option<OwnedValue>);

impl Optional for DynamicOption {
    fn get(&self) -> Option<ValueRef<'_>> {
        self.0.as_ref().map(OwnedValue::as_ref)
    }

    fn get_mut(&mut self) -> Option<ValueMut<'_>> {
        self.0.as_mut().map(OwnedValue::as_mut)
    }

    fn reset(&mut self, some: Option<&Type>) {
        self.0 = some.map(OwnedValue::default_of);
    }
}

struct Key(OwnedValue);

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.as_ref().order(other.0.as_ref())
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

#[derive(Default)]
pub(crate) struct DynamicMap(BTreeMap<Key, OwnedValue>);

impl Entries for DynamicMap {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }

    fn iter_from(&self, start: usize) -> EntryIter<'_> {
        Box::new(self.0.iter().skip(start).map(|(key, value)| (key.0.as_ref(), value.as_ref())))
    }

    fn for_each<'a>(&'a self, visit: &mut dyn FnMut(ValueRef<'a>, ValueRef<'a>)) {
        self.0.iter().for_each(|(key, value)| visit(key.0.as_ref(), value.as_ref()));
    }

    fn get(&self, key: ValueRef<'_>) -> Option<ValueRef<'_>> {
        self.0.get(&Key(key.to_owned())).map(OwnedValue::as_ref)
    }

    fn get_mut(&mut self, key: ValueRef<'_>) -> Option<ValueMut<'_>> {
        self.0.get_mut(&Key(key.to_owned())).map(OwnedValue::as_mut)
    }

    fn remove(&mut self, key: ValueRef<'_>) -> bool {
        self.0.remove(&Key(key.to_owned())).is_some()
    }

    fn insert_with(&mut self, key: &Type, value: &Type, fill: EditEntry<'_>) {
        let (mut key, mut value) = (OwnedValue::default_of(key), OwnedValue::default_of(value));
        if fill(key.as_mut(), value.as_mut()) {
            self.0.insert(Key(key), value);
        }
    }

    fn rebuild(&mut self, keep: EditEntry<'_>) {
        for (mut key, mut value) in std::mem::take(&mut self.0) {
            if keep(key.0.as_mut(), value.as_mut()) {
                self.0.insert(key, value);
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct DynamicEnum {
    variant: usize,
    fields: Vec<OwnedValue>,
}

impl DynamicEnum {
    pub(crate) fn new(variant: usize, ty: &EnumType) -> Self {
        let fields = ty.variants()[variant].fields().iter().map(Field::initial_value);
        Self { variant, fields: fields.collect() }
    }
}

impl Enum for DynamicEnum {
    fn variant(&self) -> usize {
        self.variant
    }

    fn select(&mut self, variant: usize, ty: &EnumType) {
        *self = Self::new(variant, ty);
    }

    fn field(&self, index: usize) -> Option<ValueRef<'_>> {
        self.fields.as_slice().get(index).map(OwnedValue::as_ref)
    }

    fn field_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
        self.fields.as_mut_slice().get_mut(index).map(OwnedValue::as_mut)
    }
}

#[derive(Default)]
pub(crate) struct DynamicFlags(u128);

impl super::FlagSet for DynamicFlags {
    fn named() -> Vec<(&'static str, u128)> {
        Vec::new()
    }

    fn to_bits(&self) -> u128 {
        self.0
    }

    fn set_bits(&mut self, bits: u128) -> bool {
        self.0 = bits;
        true
    }
}
