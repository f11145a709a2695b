//! The record of which objects were borrowed mutably: the one write barrier.

use super::SlotSet;
use crate::Slot;

/// One reader's place in the write record.
#[derive(Clone, Copy, Debug)]
pub struct WriteCursor(usize);

#[derive(Default)]
pub(crate) struct WriteRecord {
    recent: SlotSet,
    /// What each reader has yet to see, apart from `recent`.
    unread: Vec<SlotSet>,
}

impl WriteRecord {
    pub(crate) fn grow(&mut self, words: usize) {
        self.recent.grow(words);
    }

    #[inline(always)]
    pub(crate) fn record(&mut self, slot: Slot) {
        self.recent.insert(slot);
    }

    #[inline]
    pub(crate) fn record_word(&mut self, word: usize, mask: u64) {
        self.recent.insert_word(word, mask);
    }

    /// A cursor that sees the writes from now on.
    pub(crate) fn new_cursor(&mut self) -> WriteCursor {
        self.distribute();
        self.unread.push(SlotSet::default());
        WriteCursor(self.unread.len() - 1)
    }

    pub(crate) fn unread(&mut self, cursor: WriteCursor) -> &mut SlotSet {
        self.distribute();
        &mut self.unread[cursor.0]
    }

    fn distribute(&mut self) {
        while let Some((word, mask)) = self.recent.pop() {
            self.unread.iter_mut().for_each(|unread| unread.insert_word(word, mask));
        }
    }
}
