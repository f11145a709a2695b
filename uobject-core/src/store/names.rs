//! Object names: how they are stored, generated and found.
//!
//! A generated name is only a number beside the class's name. An outer with many inners gets an
//! index of their names when it is first searched.

use super::Table;
use crate::base::{Bitmap, Caseless, ClassId, Name, NameMap, Obj, Slot, compare_caseless};
use hashbrown::HashTable;
use std::cmp::Ordering;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::{PoisonError, RwLock};

/// Set in a row's name if the rest is a position in `Names::given` rather than a number.
const GIVEN: u32 = 1 << 31;
const SEARCHED_WITHOUT_INDEX: usize = 16;

/// The name that an object is to get.
#[derive(Clone, Debug)]
pub enum NewName {
    /// `Class_N` with the next free number.
    Generated,
    /// `Class_N` with this number.
    Numbered(u32),
    /// This text.
    Given(Name),
    /// The name of the object in this slot, which is shared rather than copied.
    SameAs(Slot),
}

/// An object's name.
#[derive(Clone, Copy, Debug)]
pub enum ObjectName<'a> {
    /// The class's name and a number.
    Numbered(&'a Name, u32),
    /// Any other.
    Given(&'a Name),
}

impl<'a> ObjectName<'a> {
    /// The largest number that a generated name can have.
    pub const LARGEST_NUMBER: u32 = GIVEN - 1;

    /// Splits `Stem_N`, if the number is written as it would be generated.
    #[inline]
    pub fn split(name: &str) -> Option<(&str, u32)> {
        name.as_bytes().last()?.is_ascii_digit().then(|| Self::split_digits(name))?
    }

    fn split_digits(name: &str) -> Option<(&str, u32)> {
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
        let (stem, number) = name.split_at(name.len() - digits);
        let stem = stem.strip_suffix('_').filter(|_| number == "0" || !number.starts_with('0'))?;
        Some((stem, number.parse().ok().filter(|&number| number < GIVEN)?))
    }

    /// The name as text.
    pub fn to_name(self) -> Name {
        match self {
            Self::Given(name) => name.clone(),
            Self::Numbered(..) => self.to_string().into(),
        }
    }

    /// The stem and any number. Two names are the same if these are.
    #[inline]
    pub fn parts(self) -> (&'a str, Option<u32>) {
        match self {
            Self::Numbered(stem, number) => (stem, Some(number)),
            Self::Given(name) => {
                Self::split(name).map_or((name, None), |(stem, number)| (stem, Some(number)))
            }
        }
    }

    /// The first letters of the stem, and the number after a short one. Where the keys of two
    /// names differ, they are in the names' order.
    pub(crate) fn sort_key(self) -> u128 {
        let ((stem, number), mut key) = (self.parts(), [0; 16]);
        key.iter_mut().zip(stem.bytes()).for_each(|(key, byte)| *key = byte.to_ascii_lowercase());
        u128::from_be_bytes(key)
            + number.filter(|_| stem.len() < 12).map_or(0, |it| u128::from(it) + 1)
    }

    /// An order in which `Monster_9` comes before `Monster_10`.
    #[inline]
    pub fn order_parts(a: (&str, Option<u32>), b: (&str, Option<u32>)) -> Ordering {
        let stems =
            if std::ptr::eq(a.0, b.0) { Ordering::Equal } else { compare_caseless(a.0, b.0) };
        stems.then(a.1.cmp(&b.1))
    }
}

impl fmt::Display for ObjectName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbered(stem, number) => write!(f, "{stem}_{number}"),
            Self::Given(name) => f.write_str(name),
        }
    }
}

/// Looks for one of the two ways in which a name is stored.
#[derive(Clone, Copy, Hash)]
enum Key<'a> {
    Given(Caseless<'a>),
    Numbered { stem: u32, number: u32 },
}

impl Key<'_> {
    fn kind(self) -> usize {
        matches!(self, Self::Given(_)).into()
    }
}

/// A table for each kind of key, so that naming one object does not make a million others pay.
type Index = [Option<HashTable<(Slot, u32)>>; 2];

#[derive(Default)]
struct Indexes {
    by_outer: foldhash::HashMap<Slot, Index>,
    /// Its keys, which are asked for whenever an object comes or goes.
    outers: Bitmap,
}

#[derive(Default)]
struct Given {
    name: Name,
    /// How many objects share it.
    users: u32,
    /// The first letters of its stem, which decide most comparisons.
    start: u32,
}

#[derive(Default)]
pub(super) struct Names {
    given: Vec<Given>,
    unused: Vec<u32>,
    /// How many of `given` end in a number. Only those can be in the way of a new class.
    given_with_number: usize,
    /// Classes with the same short name share a counter, which stays above every number in use.
    stems: NameMap<u32>,
    counters: Vec<u64>,
    indexes: RwLock<Indexes>,
    hasher: foldhash::fast::RandomState,
}

/// The tables keep 32 bits of each hash, so that growing them reads no names.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Table {
    pub(super) fn stem_for(&mut self, class_name: &Name) -> u32 {
        let names = &mut self.names;
        *names.stems.entry(class_name.clone()).or_insert_with(|| {
            let numbers = names
                .given
                .iter()
                .take(if names.given_with_number == 0 { 0 } else { usize::MAX })
                .filter_map(|given| ObjectName::split(&given.name))
                .filter(|(stem, _)| class_name == stem);
            names
                .counters
                .push(numbers.map(|(_, number)| u64::from(number) + 1).max().unwrap_or(0));
            names.counters.len() as u32 - 1
        })
    }

    #[inline(always)]
    pub(super) fn encode_name(&mut self, class: u32, outer: Slot, name: &NewName) -> u32 {
        if let &NewName::SameAs(other) = name {
            return self.share_name(class, other);
        }
        let counter = &mut self.names.counters[self.pools.by_class[class as usize].stem as usize];
        let number = match *name {
            NewName::Generated if *counter < u64::from(GIVEN) => *counter as u32,
            NewName::Numbered(number) => number & !GIVEN,
            NewName::Given(ref name) => return self.encode_given(class, name.clone()),
            _ => return self.generate_after_wrapping(class, outer),
        };
        *counter = (*counter).max(u64::from(number) + 1);
        number
    }

    #[inline(always)]
    fn share_name(&mut self, class: u32, other: Slot) -> u32 {
        let name = self.row(other).name;
        if name & GIVEN != 0 {
            self.names.given[(name & !GIVEN) as usize].users += 1;
        } else if self.class_index(other) != class {
            return self.encode_given(class, self.name(other).to_name());
        }
        name
    }

    #[cold]
    fn generate_after_wrapping(&mut self, class: u32, outer: Slot) -> u32 {
        let pool = &self.pools.by_class[class as usize];
        loop {
            let counter = &mut self.names.counters[pool.stem as usize];
            let number = *counter as u32 & !GIVEN;
            *counter += 1;
            if self
                .find_inner(outer, &ObjectName::Numbered(&pool.class_name, number).to_string())
                .is_none()
            {
                return number;
            }
        }
    }

    fn encode_given(&mut self, class: u32, name: Name) -> u32 {
        if let Some((text, number)) = ObjectName::split(&name) {
            let pool = &self.pools.by_class[class as usize];
            if text == pool.class_name.as_str() {
                return self.reserve_number(pool.stem, number);
            }
            self.names.given_with_number += 1;
            if let Some(&other) = self.names.stems.get(&Caseless(text)) {
                self.reserve_number(other, number);
            }
        }
        let names = &mut self.names;
        let position = names.unused.pop().unwrap_or(names.given.len() as u32);
        let start = (ObjectName::Given(&name).sort_key() >> 96) as u32;
        names.given.resize_with(names.given.len().max(position as usize + 1), Given::default);
        names.given[position as usize] = Given { name, users: 1, start };
        position | GIVEN
    }

    /// The highest number that a name of the class has had.
    pub(crate) fn last_number(&self, class: ClassId) -> Option<u32> {
        let counter = self.names.counters[self.pools.by_class[class.index()].stem as usize];
        counter.checked_sub(1)?.try_into().ok()
    }

    /// Keeps generated names of the class above `number`.
    pub(crate) fn reserve_numbers_up_to(&mut self, class: ClassId, number: u32) {
        self.reserve_number(self.pools.by_class[class.index()].stem, number);
    }

    #[inline]
    fn reserve_number(&mut self, stem: u32, number: u32) -> u32 {
        let counter = &mut self.names.counters[stem as usize];
        *counter = (*counter).max(u64::from(number) + 1);
        number
    }

    #[inline]
    pub(super) fn release_name(&mut self, slot: Slot) {
        let name = std::mem::take(&mut self.row_mut(slot).name);
        if name & GIVEN != 0
            && let Given { name: given, users, .. } =
                &mut self.names.given[(name & !GIVEN) as usize]
            && {
                *users -= 1;
                *users == 0
            }
        {
            let given = std::mem::take(given);
            self.names.given_with_number -= usize::from(ObjectName::split(&given).is_some());
            self.names.unused.push(name & !GIVEN);
        }
    }

    #[inline(always)]
    pub(crate) fn name(&self, slot: Slot) -> ObjectName<'_> {
        match self.row(slot).name {
            name if name & GIVEN != 0 => {
                ObjectName::Given(&self.names.given[(name & !GIVEN) as usize].name)
            }
            number => ObjectName::Numbered(
                &self.pools.by_class[self.class_index(slot) as usize].class_name,
                number,
            ),
        }
    }

    #[inline]
    fn key(&self, slot: Slot) -> Key<'_> {
        match self.name(slot) {
            ObjectName::Given(name) => Key::Given(Caseless(name)),
            ObjectName::Numbered(_, number) => Key::Numbered {
                stem: self.pools.by_class[self.class_index(slot) as usize].stem,
                number,
            },
        }
    }

    /// Garbage and unreachable objects have given up their names.
    #[inline(always)]
    fn answers_to(&self, slot: Slot, key: Key<'_>) -> bool {
        let name = self.row(slot).name;
        let same = match key {
            Key::Given(Caseless(wanted)) => {
                name & GIVEN != 0 && self.names.given[(name & !GIVEN) as usize].name == *wanted
            }
            Key::Numbered { stem, number } => {
                name == number && self.pools.by_class[self.class_index(slot) as usize].stem == stem
            }
        };
        same && self.is_living(slot)
    }

    /// The living inner of `outer` that has this name. Packages are the inners of `Slot::NONE`.
    pub(crate) fn find_inner(&self, outer: Slot, name: &str) -> Option<Slot> {
        if let Some((stem, number)) = ObjectName::split(name)
            && let Some(found) = self.find_numbered(outer, stem, number)
        {
            return Some(found);
        }
        self.find_by_key(outer, Key::Given(Caseless(name)))
    }

    #[inline(never)]
    fn find_numbered(&self, outer: Slot, stem: &str, number: u32) -> Option<Slot> {
        let stem = *self.names.stems.get(&Caseless(stem))?;
        let is_issued = u64::from(number) < self.names.counters[stem as usize];
        is_issued.then(|| self.find_by_key(outer, Key::Numbered { stem, number }))?
    }

    /// As `find_inner`. A numbered name is spelt out only if a given name could be the same.
    #[inline(always)]
    pub(crate) fn find_named(&self, outer: Slot, name: ObjectName<'_>) -> Option<Slot> {
        match name {
            ObjectName::Given(name) => self.find_inner(outer, name),
            ObjectName::Numbered(stem, number) => self.find_spelt_either_way(outer, stem, number),
        }
    }

    fn find_spelt_either_way(&self, outer: Slot, stem: &str, number: u32) -> Option<Slot> {
        self.find_numbered(outer, stem, number).or_else(|| {
            let is_possible = self.names.given_with_number > 0 && self.has_inners(outer);
            is_possible.then(|| {
                self.find_by_key(outer, Key::Given(Caseless(&format!("{stem}_{number}"))))
            })?
        })
    }

    /// The living inner of `outer` that has the same name as the object in `other`.
    #[inline]
    pub(crate) fn find_same_name(&self, outer: Slot, other: Slot) -> Option<Slot> {
        // A subobject shares the very entry with its template, so no text has to be compared.
        let name = self.row(other).name;
        for slot in
            self.inners(outer).take(if name & GIVEN == 0 { 0 } else { SEARCHED_WITHOUT_INDEX })
        {
            if self.row(slot).name == name && self.is_living(slot) {
                return Some(slot);
            }
        }
        self.find_named(outer, self.name(other))
    }

    /// As [`ObjectName::order_parts`], for the names of two objects.
    #[inline(always)]
    pub(crate) fn order_names(&self, a: Slot, b: Slot) -> Ordering {
        let (first, second) = (self.row(a).name, self.row(b).name);
        if first & second & GIVEN != 0 {
            let start = |name: u32| self.names.given[(name & !GIVEN) as usize].start;
            if first == second || start(first) != start(second) {
                return start(first).cmp(&start(second));
            }
        } else if (first | second) & GIVEN == 0 && self.class_index(a) == self.class_index(b) {
            return first.cmp(&second);
        }
        self.order_by_text(a, b)
    }

    #[inline(never)]
    fn order_by_text(&self, a: Slot, b: Slot) -> Ordering {
        ObjectName::order_parts(self.name(a).parts(), self.name(b).parts())
    }

    /// Whether two objects share a name, each directly inside the outer that it is given with.
    #[inline(always)]
    pub(crate) fn is_counterpart(
        &self,
        (outer, own): (Slot, Obj),
        (source, theirs): (Slot, Obj),
    ) -> bool {
        let place = |it: Obj| (self.outer(it.slot()), self.row(it.slot()).name);
        self.is_valid(own) && self.store.holds(theirs) && {
            let (own, theirs) = (place(own), place(theirs));
            (own.0, theirs.0) == (outer, source) && own.1 == theirs.1 && own.1 & GIVEN != 0
        }
    }

    #[inline]
    pub(crate) fn have_same_name(&self, a: Slot, b: Slot) -> bool {
        self.order_names(a, b).is_eq()
    }

    #[inline(always)]
    fn find_by_key(&self, outer: Slot, key: Key<'_>) -> Option<Slot> {
        let mut slot = self.row(outer).first_inner.some()?;
        for _ in 0..SEARCHED_WITHOUT_INDEX {
            if self.answers_to(slot, key) {
                return Some(slot);
            }
            slot = self.row(slot).next.some()?;
        }
        self.find_in_index(outer, key)
    }

    #[inline(never)]
    fn find_in_index(&self, outer: Slot, key: Key<'_>) -> Option<Slot> {
        let hash = |key: Key<'_>| self.names.hasher.hash_one(key) as u32;
        let search = |table: &HashTable<(Slot, u32)>| {
            table.find(widen(hash(key)), |entry| self.answers_to(entry.0, key)).map(|entry| entry.0)
        };
        let indexes = &self.names.indexes;
        if let Some(table) = indexes
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .by_outer
            .get(&outer)
            .and_then(|index| index[key.kind()].as_ref())
        {
            return search(table);
        }
        let mut table = HashTable::new();
        for slot in self.inners(outer).filter(|&slot| self.key(slot).kind() == key.kind()) {
            let hash = hash(self.key(slot));
            table.insert_unique(widen(hash), (slot, hash), |entry| widen(entry.1));
        }
        let found = search(&table);
        let mut indexes = indexes.write().unwrap_or_else(PoisonError::into_inner);
        indexes.outers.insert(outer);
        indexes.by_outer.entry(outer).or_default()[key.kind()] = Some(table);
        found
    }

    /// Calls `update` with the table that indexes `slot`, if there is one, and the hash of its name.
    #[inline]
    fn update_index(
        &mut self,
        slot: Slot,
        outer: Slot,
        update: impl FnOnce(&mut HashTable<(Slot, u32)>, u32),
    ) {
        let kind = usize::from(self.row(slot).name & GIVEN != 0);
        let indexes = self.names.indexes.get_mut().unwrap_or_else(PoisonError::into_inner);
        if indexes.by_outer.get(&outer).is_none_or(|index| index[kind].is_none()) {
            return;
        }
        let hash = self.names.hasher.hash_one(self.key(slot)) as u32;
        let indexes = self.names.indexes.get_mut().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.by_outer.get_mut(&outer).expect("checked above");
        update(index[kind].as_mut().expect("checked above"), hash);
    }

    #[inline(always)]
    pub(super) fn is_indexed(&mut self, outer: Slot) -> bool {
        self.names.indexes.get_mut().unwrap_or_else(PoisonError::into_inner).outers.contains(outer)
    }

    pub(super) fn index_name(&mut self, slot: Slot, outer: Slot) {
        self.update_index(slot, outer, |table, hash| {
            _ = table.insert_unique(widen(hash), (slot, hash), |entry| widen(entry.1))
        });
    }

    pub(super) fn unindex_name(&mut self, slot: Slot, outer: Slot) {
        self.update_index(slot, outer, |table, hash| {
            _ = table.find_entry(widen(hash), |entry| entry.0 == slot).map(|entry| entry.remove().0)
        });
        if self.row(slot).previous == slot {
            // The last inner is leaving, and the outer's slot may be reused.
            let indexes = self.names.indexes.get_mut().unwrap_or_else(PoisonError::into_inner);
            indexes.by_outer.remove(&outer);
            indexes.outers.remove(outer);
        }
    }
}
