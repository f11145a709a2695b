//! Sets of a class's leaves, a bit each.

use std::ops::Range;

/// Some of the leaves of a [`Plan`](super::Plan), by their positions. Up to 128 need no allocation.
#[derive(Clone, Debug, Default)]
pub struct LeafSet {
    first: [u64; 2],
    #[allow(clippy::box_collection, reason = "nearly every set is without, and stays small")]
    rest: Option<Box<Vec<u64>>>,
}

impl LeafSet {
    #[inline(always)]
    fn word(&self, position: usize) -> u64 {
        let later = || self.rest.as_ref()?.get(position - 2);
        self.first.get(position).or_else(later).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn word_count(&self) -> usize {
        2 + self.rest.as_ref().map_or(0, |rest| rest.len())
    }

    #[inline(always)]
    fn word_mut(&mut self, position: usize) -> &mut u64 {
        if position < 2 { &mut self.first[position] } else { self.later_word(position - 2) }
    }

    #[inline(never)]
    fn later_word(&mut self, position: usize) -> &mut u64 {
        let rest = self.rest.get_or_insert_default();
        rest.resize(rest.len().max(position + 1), 0);
        &mut rest[position]
    }

    /// Those of the first 64 leaves whose bits are set.
    #[inline(always)]
    pub(crate) fn of_first(bits: u64) -> Self {
        Self { first: [bits, 0], rest: None }
    }

    /// Adds those of the first 64 leaves whose bits are set.
    #[inline(always)]
    pub(crate) fn insert_first(&mut self, bits: u64) {
        self.first[0] |= bits;
    }

    /// The bits of the first 64 leaves.
    #[inline(always)]
    pub(crate) fn first_word(&self) -> u64 {
        self.first[0]
    }

    /// Whether it may have a leaf after the first 64.
    #[inline(always)]
    pub(crate) fn is_long(&self) -> bool {
        self.first[1] != 0 || self.rest.is_some()
    }

    /// Adds a leaf.
    #[inline(always)]
    pub fn insert(&mut self, leaf: usize) {
        *self.word_mut(leaf / 64) |= 1 << (leaf % 64);
    }

    /// Takes a leaf out.
    #[inline]
    pub fn remove(&mut self, leaf: usize) {
        *self.word_mut(leaf / 64) &= !(1 << (leaf % 64));
    }

    /// Whether it has this leaf.
    #[inline(always)]
    pub fn contains(&self, leaf: usize) -> bool {
        self.word(leaf / 64) >> (leaf % 64) & 1 != 0
    }

    /// Whether it has any of these leaves.
    #[inline]
    pub fn contains_any(&self, Range { mut start, end }: Range<usize>) -> bool {
        let mut rest = self.word(start / 64) >> (start % 64);
        while rest == 0 && (start | 63) + 1 < end {
            start = (start | 63) + 1;
            rest = self.word(start / 64);
        }
        rest != 0 && start + (rest.trailing_zeros() as usize) < end
    }

    /// Whether it has no leaf.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first == [0; 2] && self.rest.as_ref().is_none_or(|it| it.iter().all(|&word| word == 0))
    }

    /// The leaves, in ascending order.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut position, mut rest) = (0, self.first[0]);
        std::iter::from_fn(move || {
            while rest == 0 {
                position += 1;
                rest = (position < self.word_count()).then(|| self.word(position))?;
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(position * 64 + bit)
        })
    }

    #[inline(always)]
    fn combine(&mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) {
        self.first = [0, 1].map(|at| combine(self.first[at], other.first[at]));
        if let Some(rest) = &mut self.rest {
            rest.iter_mut().zip(2..).for_each(|(word, at)| *word = combine(*word, other.word(at)));
        }
    }

    /// Keeps the leaves that `other` has too.
    #[inline]
    pub fn intersect(&mut self, other: &Self) {
        self.combine(other, |own, theirs| own & theirs);
    }

    /// Takes out the leaves that `other` has.
    #[inline]
    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, |own, theirs| own & !theirs);
    }
}

impl PartialEq for LeafSet {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let is_same = |at| self.word(at) == other.word(at);
        // Word by word: reading both at once would wait for the two writes that have just made them.
        (self.first[0] ^ other.first[0]) | (self.first[1] ^ other.first[1]) == 0
            && (self.rest.is_none() && other.rest.is_none()
                || (2..self.word_count().max(other.word_count())).all(is_same))
    }
}

impl Eq for LeafSet {}

impl std::hash::Hash for LeafSet {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let rest = self.rest.iter().flat_map(|rest| rest.iter()).filter(|&&word| word != 0);
        state.write_u64(self.first[0]);
        state.write_u64(rest.fold(self.first[1], |mixed, word| mixed.rotate_left(7) ^ word));
    }
}

impl Extend<usize> for LeafSet {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, leaves: I) {
        leaves.into_iter().for_each(|leaf| self.insert(leaf));
    }
}

impl FromIterator<usize> for LeafSet {
    fn from_iter<I: IntoIterator<Item = usize>>(leaves: I) -> Self {
        let mut set = Self::default();
        set.extend(leaves);
        set
    }
}
