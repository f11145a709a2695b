//! The safe interfaces through which reflection reaches into containers and enums.

use super::{EnumType, Form, Property, Proxy, Type, Via};
use crate::base::Result;
use crate::reflect::{OwnedValue, Reflect, ValueMut, ValueRef, plain_copies, plain_elements};
use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

/// The element type is passed in for the containers that are made at run time.
pub(crate) trait List: Send + Sync {
    fn len(&self) -> usize;
    fn capacity(&self) -> usize;
    fn get(&self, index: usize) -> Option<ValueRef<'_>>;
    fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>>;
    fn swap(&mut self, a: usize, b: usize);
    /// `None` unless the elements are nothing but their bytes, and lie side by side.
    fn plain_bytes(&self) -> Option<&[u8]> {
        None
    }
    /// Copies a list of the same type if it has such elements, and says whether it has.
    fn copy_plain(&mut self, _source: ValueRef<'_>) -> bool {
        false
    }
    /// An array ignores the calls that would change its length.
    fn resize(&mut self, _len: usize, _element: &Type) {}
    fn insert(&mut self, _index: usize, _element: &Type) {}
    fn remove(&mut self, _index: usize) {}
    /// Empties the list, and makes room for `count` elements.
    fn clear_for(&mut self, _count: usize) {}
    fn push_default(&mut self, _element: &Type) -> Option<ValueMut<'_>> {
        None
    }
    fn remove_emptied(&mut self) {
        self.retain(&mut |element| !element.as_ref().is_emptied_element());
    }
    fn retain(&mut self, keep: &mut dyn FnMut(ValueMut<'_>) -> bool);
}

macro_rules! growable {
    ($([$($generics:tt)*] $list:ty: $swap:expr, $slice:expr),*) => {$(
        impl<T: Reflect, $($generics)*> List for $list {
            fn plain_bytes(&self) -> Option<&[u8]> {
                $slice(self).and_then(plain_elements)
            }

            fn copy_plain(&mut self, source: ValueRef<'_>) -> bool {
                let Some(copies) = source.get::<Self>().and_then($slice).and_then(plain_copies) else { return false };
                *self = copies.collect();
                true
            }

            fn len(&self) -> usize {
                self.len()
            }

            fn capacity(&self) -> usize {
                self.capacity()
            }

            fn get(&self, index: usize) -> Option<ValueRef<'_>> {
                (index < self.len()).then(|| ValueRef::new(&self[index]))
            }

            fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
                (index < self.len()).then(|| ValueMut::new(&mut self[index]))
            }

            fn swap(&mut self, a: usize, b: usize) {
                $swap(self, a, b);
            }

            fn resize(&mut self, len: usize, _: &Type) {
                self.resize_with(len, T::initial);
            }

            fn insert(&mut self, index: usize, _: &Type) {
                self.insert(index, T::initial());
            }

            fn remove(&mut self, index: usize) {
                self.remove(index);
            }

            fn clear_for(&mut self, count: usize) {
                // A count from a file is bounded by its bytes, and an element may be far larger.
                let count = count.min((1 << 20) / size_of::<T>().max(1));
                if self.capacity() < count { *self = Self::with_capacity(count) } else { self.clear() }
            }

            fn push_default(&mut self, _: &Type) -> Option<ValueMut<'_>> {
                let last = self.len();
                self.extend([T::initial()]);
                Some(ValueMut::new(&mut self[last]))
            }

            /// Spares each element a call, which a list of a million cannot afford within a frame.
            fn remove_emptied(&mut self) {
                self.retain_mut(|element| !ValueRef::new(element).is_emptied_element());
            }

            fn retain(&mut self, keep: &mut dyn FnMut(ValueMut<'_>) -> bool) {
                self.retain_mut(|element| keep(ValueMut::new(element)));
            }
        }
    )*};
}

fn whole<T>(list: &impl std::ops::Deref<Target = [T]>) -> Option<&[T]> {
    Some(list)
}

/// Where a queue's elements lie depends on its history.
fn scattered<T>(_: &VecDeque<T>) -> Option<&[T]> {
    None
}

growable!([] Vec<T>: <[T]>::swap, whole, [] VecDeque<T>: VecDeque::swap, scattered);
#[cfg(feature = "smallvec")]
growable!([A: smallvec::Array<Item = T> + Send + Sync + 'static] smallvec::SmallVec<A>: <[T]>::swap, whole);

impl<T: Reflect, const N: usize> List for [T; N] {
    fn len(&self) -> usize {
        N
    }

    fn capacity(&self) -> usize {
        0
    }

    fn get(&self, index: usize) -> Option<ValueRef<'_>> {
        self.as_slice().get(index).map(ValueRef::new)
    }

    fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
        self.as_mut_slice().get_mut(index).map(ValueMut::new)
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.as_mut_slice().swap(a, b);
    }

    fn retain(&mut self, keep: &mut dyn FnMut(ValueMut<'_>) -> bool) {
        self.iter_mut().for_each(|element| _ = keep(ValueMut::new(element)));
    }
}

pub(crate) type EntryIter<'a> = Box<dyn Iterator<Item = (ValueRef<'a>, ValueRef<'a>)> + 'a>;
pub(crate) type EditEntry<'f> = &'f mut dyn FnMut(ValueMut<'_>, ValueMut<'_>) -> bool;

/// A map, or a set seen as a map to `()`.
pub(crate) trait Entries: Send + Sync {
    fn len(&self) -> usize;
    fn clear(&mut self);

    /// Whether it needs no sorting: its order is part of its value, or that of [`ValueRef::order`].
    fn is_in_order(&self) -> bool {
        true
    }

    /// Skipping is far quicker than iterating.
    fn iter_from(&self, start: usize) -> EntryIter<'_>;
    /// Unlike an iterator, this allocates nothing.
    fn for_each<'a>(&'a self, visit: &mut dyn FnMut(ValueRef<'a>, ValueRef<'a>));
    fn get(&self, key: ValueRef<'_>) -> Option<ValueRef<'_>>;
    fn get_mut(&mut self, key: ValueRef<'_>) -> Option<ValueMut<'_>>;
    fn remove(&mut self, key: ValueRef<'_>) -> bool;
    /// Lets `fill` write a new entry, and inserts it if that returns true.
    fn insert_with(&mut self, key: &Type, value: &Type, fill: EditEntry<'_>);
    /// Takes every entry out, lets `keep` change even its key, and puts it back if that returns true.
    fn rebuild(&mut self, keep: EditEntry<'_>);
}

fn unit<'a>() -> ValueMut<'a> {
    ValueMut::new(Box::leak(Box::new(())))
}

enum Order {
    Arbitrary,
    ByKey,
    #[cfg_attr(not(feature = "indexmap"), allow(dead_code))]
    Kept,
}

macro_rules! entries {
    ($([$($generics:tt)*] $map:ty: $remove:ident, $order:ident),* => $split:expr, $join:expr, $get:expr, $get_mut:expr, $value:ty) => {$(
        impl<$($generics)*> Entries for $map {
            fn len(&self) -> usize {
                self.len()
            }

            fn clear(&mut self) {
                self.clear();
            }

            fn is_in_order(&self) -> bool {
                match Order::$order {
                    Order::Arbitrary => false,
                    // Any other key may have an `Ord` of the user's.
                    Order::ByKey => K::INFO.form() as u8 <= Form::Name as u8,
                    Order::Kept => true,
                }
            }

            fn iter_from(&self, start: usize) -> EntryIter<'_> {
                Box::new(self.iter().skip(start).map($split).map(|(key, value)| (ValueRef::new(key), ValueRef::new(value))))
            }

            fn for_each<'a>(&'a self, visit: &mut dyn FnMut(ValueRef<'a>, ValueRef<'a>)) {
                self.iter().map($split).for_each(|(key, value)| visit(ValueRef::new(key), ValueRef::new(value)));
            }

            fn get(&self, key: ValueRef<'_>) -> Option<ValueRef<'_>> {
                self.get(key.get::<K>()?).map($get)
            }

            fn get_mut(&mut self, key: ValueRef<'_>) -> Option<ValueMut<'_>> {
                $get_mut(self, key.get::<K>()?)
            }

            fn remove(&mut self, key: ValueRef<'_>) -> bool {
                let before = self.len();
                key.get::<K>().map(|key| self.$remove(key));
                self.len() < before
            }

            fn insert_with(&mut self, _: &Type, _: &Type, fill: EditEntry<'_>) {
                let (mut key, mut value) = (K::initial(), <$value>::initial());
                if fill(ValueMut::new(&mut key), ValueMut::new(&mut value)) {
                    self.extend([$join(key, value)]);
                }
            }

            fn rebuild(&mut self, keep: EditEntry<'_>) {
                // A key whose `Hash` or `Ord` panics must not take the others with it.
                let mut panic = None;
                for (mut key, mut value) in std::mem::take(self).into_iter().map(Owned::<K, $value>::entry) {
                    let put_back = std::panic::AssertUnwindSafe(|| {
                        if keep(ValueMut::new(&mut key), ValueMut::new(&mut value)) {
                            self.extend([$join(key, value)]);
                        }
                    });
                    panic = panic.or(std::panic::catch_unwind(put_back).err());
                }
                panic.into_iter().for_each(|panic| std::panic::resume_unwind(panic));
            }
        }
    )*};
}

/// What a map or set yields by value, as a key and a value.
trait Owned<K, V> {
    fn entry(self) -> (K, V);
}

impl<K, V> Owned<K, V> for (K, V) {
    fn entry(self) -> (K, V) {
        self
    }
}

impl<K> Owned<K, ()> for K {
    fn entry(self) -> (K, ()) {
        (self, ())
    }
}

entries!(
    [K: Reflect + Ord, V: Reflect] BTreeMap<K, V>: remove, ByKey,
    [K: Reflect + Eq + Hash, V: Reflect, S: BuildHasher + Default + Send + Sync] HashMap<K, V, S>: remove, Arbitrary
    => |entry| entry, |key, value| (key, value), ValueRef::new, (|map, key| Self::get_mut(map, key).map(ValueMut::new)), V
);
entries!(
    [K: Reflect + Ord] BTreeSet<K>: remove, ByKey,
    [K: Reflect + Eq + Hash, S: BuildHasher + Default + Send + Sync] HashSet<K, S>: remove, Arbitrary
    => |key| (key, &()), |key, ()| key, |_| ValueRef::new(&()), (|set, key| Self::contains(set, key).then(unit)), ()
);

#[cfg(feature = "indexmap")]
entries!(
    [K: Reflect + Eq + Hash, V: Reflect, S: BuildHasher + Default + Send + Sync] indexmap::IndexMap<K, V, S>: shift_remove, Kept
    => |entry| entry, |key, value| (key, value), ValueRef::new, (|map, key| Self::get_mut(map, key).map(ValueMut::new)), V
);
#[cfg(feature = "indexmap")]
entries!(
    [K: Reflect + Eq + Hash, S: BuildHasher + Default + Send + Sync] indexmap::IndexSet<K, S>: shift_remove, Kept
    => |key| (key, &()), |key, ()| key, |_| ValueRef::new(&()), (|set, key| Self::contains(set, key).then(unit)), ()
);

/// An `Option`, or a `Box` as one that is never empty.
pub(crate) trait Optional: Send + Sync {
    fn get(&self) -> Option<ValueRef<'_>>;
    fn get_mut(&mut self) -> Option<ValueMut<'_>>;
    fn reset(&mut self, _some: Option<&Type>) {}
}

impl<T: Reflect> Optional for Option<T> {
    fn get(&self) -> Option<ValueRef<'_>> {
        self.as_ref().map(ValueRef::new)
    }

    fn get_mut(&mut self) -> Option<ValueMut<'_>> {
        self.as_mut().map(ValueMut::new)
    }

    fn reset(&mut self, some: Option<&Type>) {
        *self = some.map(|_| T::initial());
    }
}

impl<T: Property> Optional for Box<T> {
    fn get(&self) -> Option<ValueRef<'_>> {
        Some(ValueRef::new(&**self))
    }

    fn get_mut(&mut self) -> Option<ValueMut<'_>> {
        Some(ValueMut::new(&mut **self))
    }
}

/// Implemented by `#[derive(UEnum)]`.
#[doc(hidden)]
pub trait Enum: Send + Sync {
    fn variant(&self) -> usize;
    /// Becomes that variant, with default data.
    fn select(&mut self, variant: usize, ty: &EnumType);

    fn field(&self, _index: usize) -> Option<ValueRef<'_>> {
        None
    }

    fn field_mut(&mut self, _index: usize) -> Option<ValueMut<'_>> {
        None
    }
}

/// Implemented for every `bitflags` type.
pub trait FlagSet: Send + Sync {
    fn named() -> Vec<(&'static str, u128)>
    where
        Self: Sized;
    fn to_bits(&self) -> u128;
    /// Says whether the bits fit.
    fn set_bits(&mut self, bits: u128) -> bool;
}

pub trait Bits: Sized {
    fn widen(self) -> u128;
    fn narrow(bits: u128) -> Option<Self>;
}

macro_rules! bits {
    ($($bits:ty as $unsigned:ty),*) => {$(
        impl Bits for $bits {
            fn widen(self) -> u128 {
                self as $unsigned as u128
            }

            fn narrow(bits: u128) -> Option<Self> {
                <$unsigned>::try_from(bits).ok().map(|bits| bits as Self)
            }
        }
    )*};
}

bits!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128, usize as usize);
bits!(i8 as u8, i16 as u16, i32 as u32, i64 as u64, i128 as u128, isize as usize);

impl<T: bitflags::Flags<Bits: Bits> + Send + Sync> FlagSet for T {
    fn named() -> Vec<(&'static str, u128)> {
        T::FLAGS
            .iter()
            .filter(|flag| flag.is_named())
            .map(|flag| (flag.name(), flag.value().bits().widen()))
            .collect()
    }

    fn to_bits(&self) -> u128 {
        self.bits().widen()
    }

    fn set_bits(&mut self, bits: u128) -> bool {
        T::Bits::narrow(bits).map(|bits| *self = T::from_bits_retain(bits)).is_some()
    }
}

pub(crate) trait Proxied: Any + Send + Sync {
    fn to_repr(&self) -> OwnedValue;
    fn set_repr(&mut self, repr: ValueRef<'_>) -> Result<()>;
    fn copy_from(&mut self, other: &dyn Proxied);
}

impl<T: Clone + Send + Sync + 'static, P: Proxy<T>> Proxied for Via<T, P> {
    fn to_repr(&self) -> OwnedValue {
        OwnedValue::new(P::to_repr(self))
    }

    fn set_repr(&mut self, repr: ValueRef<'_>) -> Result<()> {
        self.0 = P::from_repr(repr.to()?)?;
        Ok(())
    }

    /// A clone could share state, as that of an `Arc<Mutex<_>>` does, so the copy is made from the
    /// representation. Only a value that its own proxy refuses is cloned, rather than lost.
    fn copy_from(&mut self, other: &dyn Proxied) {
        match (other as &dyn Any).downcast_ref::<Self>() {
            Some(other) => {
                self.0 = P::from_repr(P::to_repr(other)).unwrap_or_else(|_| other.0.clone())
            }
            None => _ = self.set_repr(other.to_repr().as_ref()),
        }
    }
}
