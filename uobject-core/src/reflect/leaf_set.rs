//! Sets of a class's leaves, a bit each.

use smallvec::SmallVec;
use std::ops::Range;

/// Some of the leaves of a [`Plan`](super::Plan), by their positions. Up to 128 need no allocation.
#[derive(Clone, Debug, Default)]
pub struct LeafSet(SmallVec<[u64; 2]>);

impl LeafSet {
    /// Adds a leaf.
    #[inline]
    pub fn insert(&mut self, leaf: usize) {
        match self.0.get_mut(leaf / 64) {
            Some(word) => *word |= 1 << (leaf % 64),
            None => {
                self.0.resize(leaf / 64, 0);
                self.0.push(1 << (leaf % 64));
            }
        }
    }

    /// Takes a leaf out.
    #[inline]
    pub fn remove(&mut self, leaf: usize) {
        self.0.get_mut(leaf / 64).into_iter().for_each(|word| *word &= !(1 << (leaf % 64)));
    }

    #[inline]
    fn word(&self, position: usize) -> u64 {
        self.0.get(position).copied().unwrap_or(0)
    }

    /// Whether it has this leaf.
    #[inline]
    pub fn contains(&self, leaf: usize) -> bool {
        self.word(leaf / 64) >> (leaf % 64) & 1 != 0
    }

    /// Whether it has any of these leaves.
    #[inline]
    pub fn contains_any(&self, leaves: Range<usize>) -> bool {
        let (mut start, mut rest) =
            (leaves.start, self.word(leaves.start / 64) >> (leaves.start % 64));
        while rest == 0 && (start | 63) + 1 < leaves.end {
            start = (start | 63) + 1;
            rest = self.word(start / 64);
        }
        rest != 0 && start + (rest.trailing_zeros() as usize) < leaves.end
    }

    /// Whether it has no leaf.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// The leaves, in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut words, mut start, mut rest) = (self.0.iter(), 0_usize.wrapping_sub(64), 0_u64);
        std::iter::from_fn(move || {
            while rest == 0 {
                (start, rest) = (start.wrapping_add(64), *words.next()?);
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(start + bit)
        })
    }

    /// Keeps the leaves that `other` has too.
    #[inline]
    pub fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(0..).for_each(|(word, position)| *word &= other.word(position));
    }

    /// Takes out the leaves that `other` has.
    #[inline]
    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, theirs)| *word &= !theirs);
    }
}

impl PartialEq for LeafSet {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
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
