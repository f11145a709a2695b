//! Answers at compile time whether a type holds a strong handle, so that the derives can refuse one
//! that the collector would not see.
//!
//! Types may recurse, so the question carries a depth that each struct or enum lowers.

use super::{InstancedStruct, LazyObj, SoftObj, SubclassOf, Via, WeakObj};
use crate::base::{Guid, Name, Obj, Result, Text};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

pub trait Answer {
    const YES: bool;
}

pub struct Is<const YES: bool>;

impl<const YES: bool> Answer for Is<YES> {
    const YES: bool = YES;
}

pub struct Either<A, B>(A, B);

impl<A: Answer, B: Answer> Answer for Either<A, B> {
    const YES: bool = A::YES || B::YES;
}

pub trait Holds {
    type Handle<D: Depth>: Answer;
}

pub trait Depth {
    type Ask<T: Holds>: Answer;
}

pub struct Floor;
pub struct Above<D>(D);
pub type Top = Above<Above<Above<Above<Above<Above<Above<Above<Floor>>>>>>>>;

impl Depth for Floor {
    type Ask<T: Holds> = Is<false>;
}

impl<D: Depth> Depth for Above<D> {
    type Ask<T: Holds> = T::Handle<D>;
}

/// Implemented by the derives. A constant, unlike an associated type, may name private types.
pub trait MembersHold<D> {
    const HANDLE: bool;
}

pub struct InMembers<T, D>(T, D);

impl<T: MembersHold<D>, D> Answer for InMembers<T, D> {
    const YES: bool = T::HANDLE;
}

/// Its inherent constant applies to the types that we know, and [`Opaque`]'s to all others.
pub struct Probe<T: ?Sized, D = Top>(PhantomData<D>, PhantomData<T>);

impl<T: Holds, D: Depth> Probe<T, D> {
    pub const HOLDS_HANDLE: bool = <D::Ask<T>>::YES;
}

pub trait Opaque {
    const HOLDS_HANDLE: bool = false;
}

impl<T: ?Sized, D> Opaque for Probe<T, D> {}

macro_rules! answer {
    ($answer:ty; $([$($generics:tt)*] $type:ty),* $(,)?) => {$(
        impl<$($generics)*> Holds for $type {
            type Handle<D: Depth> = $answer;
        }
    )*};
}

answer!(Is<true>; [T: ?Sized] Obj<T>, [] InstancedStruct);
answer!(Is<false>;
    [] bool, [] char, [] f32, [] f64, [] String, [] Name, [] Text, [] Guid, [] (),
    [] i8, [] i16, [] i32, [] i64, [] i128, [] isize, [] u8, [] u16, [] u32, [] u64, [] u128, [] usize,
    [] std::time::Duration, [] std::path::PathBuf,
    [T: ?Sized] WeakObj<T>, [T: ?Sized] SoftObj<T>, [T: ?Sized] LazyObj<T>, [T] SubclassOf<T>, [T, P] Via<T, P>,
);
answer!(T::Handle<D>;
    [T: Holds] Option<T>, [T: Holds] Box<T>, [T: Holds] Box<[T]>, [T: Holds, const N: usize] [T; N],
    [T: Holds] Vec<T>, [T: Holds] VecDeque<T>, [T: Holds] LinkedList<T>, [T: Holds] BinaryHeap<T>,
    [T: Holds, S] HashSet<T, S>, [T: Holds] BTreeSet<T>, [T: Holds, E] Result<T, E>,
    [T: Holds] Arc<T>, [T: Holds] Arc<[T]>, [T: Holds] Mutex<T>, [T: Holds] RwLock<T>, [T: Holds] OnceLock<T>,
);
answer!(Either<K::Handle<D>, V::Handle<D>>;
    [K: Holds, V: Holds, S] HashMap<K, V, S>, [K: Holds, V: Holds] BTreeMap<K, V>,
);

answer!(T::Handle<D>; [T: Holds] std::ops::Range<T>);
#[cfg(feature = "smallvec")]
answer!(<A::Item as Holds>::Handle<D>; [A: smallvec::Array<Item: Holds>] smallvec::SmallVec<A>);
#[cfg(feature = "indexmap")]
answer!(T::Handle<D>; [T: Holds, S] indexmap::IndexSet<T, S>);
#[cfg(feature = "indexmap")]
answer!(Either<K::Handle<D>, V::Handle<D>>; [K: Holds, V: Holds, S] indexmap::IndexMap<K, V, S>);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        answer!(Either<$first::Handle<D>, <($($rest,)*) as Holds>::Handle<D>>;
            [$first: Holds, $($rest: Holds),*] ($first, $($rest,)*));
        tuples!($($rest)*);
    };
}

tuples!(T0 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11);
