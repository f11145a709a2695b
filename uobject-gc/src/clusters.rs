//! Sets of objects that live and die together.

use crate::graph;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use uobject_core::Runtime;
use uobject_core::extension::{Plugin, Slot};
use uobject_core::views::{Bitmap, Heap, slots_in};

/// Identifies a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClusterId(u64);

/// The cluster that is always reached.
pub(crate) const PERMANENT: ClusterId = ClusterId(0);

#[derive(Clone, Default)]
struct Membership {
    /// For each cluster, its words of slots with its members in each.
    words: foldhash::HashMap<ClusterId, foldhash::HashMap<usize, u64>>,
    by_word: Vec<SmallVec<[(ClusterId, u64); 1]>>,
    clustered: Bitmap,
}

#[derive(Clone, Default)]
pub(crate) struct Clusters {
    /// Shared, so that a copy for a marking worker is cheap.
    membership: Arc<Membership>,
    /// The members that may refer to something outside their cluster. Only these are ever scanned.
    exits: Bitmap,
}

impl Plugin for Clusters {}

impl Clusters {
    pub(crate) fn create(&mut self) -> ClusterId {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        ClusterId(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Adds those of `slots` that are in no cluster, and gives their number.
    pub(crate) fn add(&mut self, rt: &Runtime, cluster: ClusterId, mut slots: Vec<Slot>) -> usize {
        let membership = Arc::make_mut(&mut self.membership);
        let words = membership.words.entry(cluster).or_default();
        slots.retain(|&slot| {
            let is_new = !membership.clustered.contains(slot);
            let (word, bit) = slot.word_and_bit();
            if is_new {
                membership.clustered.insert(slot);
                *words.entry(word).or_default() |= bit;
            }
            is_new
        });
        for (&word, &mask) in words.iter() {
            membership.by_word.resize(membership.by_word.len().max(word + 1), SmallVec::new());
            membership.by_word[word].retain(|entry| entry.0 != cluster);
            membership.by_word[word].push((cluster, mask));
        }
        slots.iter().for_each(|&slot| self.exits.insert(slot));
        slots.iter().for_each(|&slot| self.review_exit(rt, slot));
        slots.len()
    }

    pub(crate) fn dissolve(&mut self, cluster: ClusterId) -> bool {
        let membership = Arc::make_mut(&mut self.membership);
        let Some(words) = membership.words.remove(&cluster) else { return false };
        for (word, mask) in words {
            membership.by_word[word].retain(|entry| entry.0 != cluster);
            membership.clustered.remove_word(word, mask);
            self.exits.remove_word(word, mask);
        }
        true
    }

    /// Takes garbage out of its clusters, whose other members may refer to it.
    pub(crate) fn expel(&mut self, garbage: &Bitmap) {
        let mut shaken = foldhash::HashSet::default();
        for (word, &mask) in garbage.words().iter().enumerate().filter(|(_, mask)| **mask != 0) {
            if self.clustered(word) & mask != 0 {
                let membership = Arc::make_mut(&mut self.membership);
                for (cluster, members) in
                    membership.by_word[word].iter_mut().filter(|entry| entry.1 & mask != 0)
                {
                    *members &= !mask;
                    membership
                        .words
                        .get_mut(cluster)
                        .expect("listed by word")
                        .insert(word, *members);
                    shaken.insert(*cluster);
                }
                membership.clustered.remove_word(word, mask);
                self.exits.remove_word(word, mask);
            }
        }
        for cluster in shaken {
            self.membership.words[&cluster]
                .iter()
                .for_each(|(&word, mask)| *self.exits.word_mut(word) |= mask);
        }
    }

    /// Notes that these objects may have gained a reference.
    #[inline]
    pub(crate) fn mark_dirty(&mut self, word: usize, written: u64) {
        let members = written & self.clustered(word);
        if members != 0 {
            *self.exits.word_mut(word) |= members;
        }
    }

    pub(crate) fn mark_all_dirty(&mut self) {
        self.exits = self.membership.clustered.clone();
    }

    /// Stops scanning a member if all that it refers to is in its cluster, or lives for ever.
    pub(crate) fn review_exit(&mut self, rt: &Runtime, slot: Slot) {
        let cluster = self.of(slot);
        let is_inside = |target: Slot| {
            let lasts =
                target == rt.transient_package().slot() || Heap(rt).object(target).is_permanent();
            Heap(rt).object(target).is_valid() && (lasts || self.of(target) == cluster)
        };
        let mut leaves = false;
        graph::visit_strong(rt, slot, &mut |target| {
            leaves = leaves || !(Heap(rt).is_accessible(target) && is_inside(target.slot()))
        });
        self.exits.set(slot, leaves);
    }

    #[inline]
    pub(crate) fn clustered(&self, word: usize) -> u64 {
        self.membership.clustered.word(word)
    }

    #[inline]
    pub(crate) fn exits(&self, word: usize) -> u64 {
        self.exits.word(word)
    }

    /// The clusters that have a member in `mask`.
    pub(crate) fn touching(&self, word: usize, mask: u64) -> impl Iterator<Item = ClusterId> {
        self.membership
            .by_word
            .get(word)
            .into_iter()
            .flatten()
            .filter(move |entry| entry.1 & mask != 0)
            .map(|entry| entry.0)
    }

    pub(crate) fn of(&self, slot: Slot) -> Option<ClusterId> {
        let (word, bit) = slot.word_and_bit();
        self.touching(word, bit).next()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ClusterId> {
        self.membership.words.keys().copied()
    }

    pub(crate) fn words(&self, cluster: ClusterId) -> impl Iterator<Item = (usize, u64)> {
        self.membership.words.get(&cluster).into_iter().flatten().map(|(&word, &mask)| (word, mask))
    }

    pub(crate) fn members(&self, cluster: ClusterId) -> impl Iterator<Item = Slot> {
        self.words(cluster).flat_map(|(word, mask)| slots_in(word, mask))
    }
}
