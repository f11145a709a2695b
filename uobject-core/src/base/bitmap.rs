//! Sets of slots, a bit each.

use super::Slot;

/// The slots whose bits are set in `mask`, the word at position `word`.
#[inline(always)]
pub fn slots_in(word: usize, mut mask: u64) -> impl Iterator<Item = Slot> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(Slot(word as u32 * 64 + bit))
    })
}

impl Slot {
    /// The slot's word in a bitmap, and its bit there.
    #[inline(always)]
    pub fn word_and_bit(self) -> (usize, u64) {
        (self.index() / 64, 1 << (self.0 % 64))
    }
}

/// A set of slots. Words past the end read as zero, and appear when they are written.
#[derive(Clone, Default)]
pub struct Bitmap(Vec<u64>);

impl Bitmap {
    /// Makes room for this many words.
    pub fn grow(&mut self, words: usize) {
        if words > self.0.len() {
            self.0.resize(words, 0);
        }
    }

    /// The slots in one word, as a mask.
    #[inline(always)]
    pub fn word(&self, word: usize) -> u64 {
        self.0.get(word).copied().unwrap_or(0)
    }

    /// That mask, to change it.
    #[inline(always)]
    pub fn word_mut(&mut self, word: usize) -> &mut u64 {
        if word < self.0.len() { &mut self.0[word] } else { self.grow_for(word) }
    }

    #[cold]
    fn grow_for(&mut self, word: usize) -> &mut u64 {
        self.grow(word + 1);
        &mut self.0[word]
    }

    /// Every word.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// Whether it has the slot.
    #[inline(always)]
    pub fn contains(&self, slot: Slot) -> bool {
        let (word, bit) = slot.word_and_bit();
        self.0.get(word).is_some_and(|word| word & bit != 0)
    }

    /// Adds a slot.
    #[inline(always)]
    pub fn insert(&mut self, slot: Slot) {
        let (word, bit) = slot.word_and_bit();
        *self.word_mut(word) |= bit;
    }

    /// Takes a slot out.
    #[inline(always)]
    pub fn remove(&mut self, slot: Slot) {
        let (word, bit) = slot.word_and_bit();
        self.remove_word(word, bit);
    }

    /// Takes out the slots of `mask`.
    #[inline(always)]
    pub fn remove_word(&mut self, word: usize, mask: u64) {
        if let Some(word) = self.0.get_mut(word) {
            *word &= !mask;
        }
    }

    /// Adds a slot or takes it out.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: bool) {
        if value { self.insert(slot) } else { self.remove(slot) }
    }

    /// Takes every slot out.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The number of slots.
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The slots, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.0.iter().enumerate().flat_map(|(word, &mask)| slots_in(word, mask))
    }
}

/// A bitmap with a list of its words that are not zero, so that draining it costs only what it holds.
#[derive(Default)]
pub struct SlotSet {
    bits: Bitmap,
    words: Vec<u32>,
}

impl SlotSet {
    /// Makes room for this many words.
    pub fn grow(&mut self, words: usize) {
        self.bits.grow(words);
    }

    /// Does nothing, and says so, if the slot would be the first in its word or is one of `refused`.
    #[inline(always)]
    pub(crate) fn insert_into_listed_word(&mut self, slot: Slot, refused: &Bitmap) -> bool {
        let (word, bit) = slot.word_and_bit();
        match self.bits.0.get_mut(word) {
            Some(bits) if *bits & bit != 0 => {}
            Some(bits) if *bits != 0 && !refused.contains(slot) => *bits |= bit,
            _ => return false,
        }
        true
    }

    /// Adds the slots of `mask`.
    #[inline]
    pub fn insert_word(&mut self, word: usize, mask: u64) {
        let bits = self.bits.word_mut(word);
        if *bits == 0 && mask != 0 {
            self.words.push(word as u32);
        }
        *bits |= mask;
    }

    /// Whether it has no slot.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The slots in one word, as a mask.
    #[inline]
    pub fn word(&self, word: usize) -> u64 {
        self.bits.word(word)
    }

    /// The words that `pop` will give next, each with its slots.
    pub fn upcoming(&self, count: usize) -> impl Iterator<Item = (usize, u64)> {
        self.words
            .iter()
            .rev()
            .take(count)
            .map(|&word| (word as usize, self.bits.word(word as usize)))
    }

    /// The number of slots.
    pub fn count(&self) -> usize {
        self.words.iter().map(|&word| self.bits.word(word as usize).count_ones() as usize).sum()
    }

    /// Takes out one word, with its position.
    #[inline]
    pub fn pop(&mut self) -> Option<(usize, u64)> {
        let word = self.words.pop()? as usize;
        Some((word, std::mem::take(self.bits.word_mut(word))))
    }

    /// Moves the list of words into `round`. Each must then be taken with [`take`](Self::take);
    /// until then it goes on gathering slots.
    pub fn start_round(&mut self, round: &mut Vec<u32>) {
        debug_assert!(round.is_empty());
        std::mem::swap(round, &mut self.words);
    }

    /// Takes out the slots of one word.
    #[inline]
    pub fn take(&mut self, word: usize) -> u64 {
        std::mem::take(self.bits.word_mut(word))
    }
}
