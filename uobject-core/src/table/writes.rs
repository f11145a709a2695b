//! The record of which objects were borrowed mutably: the one write barrier.

use super::{Recording, SlotSet};
use crate::Slot;

/// One reader's place in the write record.
#[derive(Clone, Copy, Debug)]
pub struct WriteCursor(usize);

#[derive(Default)]
pub(crate) struct WriteRecord {
    recent: SlotSet,
    /// What each reader has yet to see, apart from `recent`.
    unread: Vec<SlotSet>,
    /// While there is one, `recent` stays empty, so that every write takes the slow path.
    pub(crate) recording: Option<Box<Recording>>,
}

impl WriteRecord {
    pub(crate) fn grow(&mut self, words: usize) {
        self.recent.grow(words);
    }

    /// False if the write has to go through [`record_word`](Self::record_word).
    #[inline(always)]
    pub(crate) fn record_quickly(&mut self, slot: Slot) -> bool {
        self.recent.insert_into_listed_word(slot)
    }

    pub(crate) fn record_word(&mut self, word: usize, mask: u64) {
        self.recent.insert_word(word, mask);
        if self.recording.is_some() {
            self.distribute();
        }
    }

    pub(crate) fn start_recording(&mut self, recording: Recording) {
        self.distribute();
        self.recording = Some(Box::new(recording));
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
