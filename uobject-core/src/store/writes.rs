//! The record of which objects were borrowed mutably: the one write barrier.
//!
//! A write sets one bit in a shared set. Readers are served only when one of them asks, so a write
//! costs the same however many there are.
//!
//! A save game has to know which objects are no longer as their package gave them. Most objects of a
//! level are never written, so a *watched* one has its state hashed only before its first write.

use super::SideEntry;
use crate::base::{Bitmap, Name, Obj, ObjectFlags, Slot, SlotMap, SlotSet};
use crate::reflect::Properties;
use std::any::Any;
use std::sync::{Arc, Weak};

/// One reader's place in the write record. Dropping it ends the reading.
#[derive(Debug)]
pub struct WriteCursor(Arc<usize>);

/// All that the table knows of an object, apart from its properties.
#[derive(Clone)]
#[allow(missing_docs, reason = "each is what the object view of that name gives")]
pub struct Placement {
    pub outer: Option<Obj>,
    pub name: Name,
    pub archetype: Option<Obj>,
    pub flags: ObjectFlags,
    pub side: SideEntry,
}

/// Is told of each change before it happens, so that it can keep what there was.
pub trait Recorder: Any + Send + Sync {
    /// The object is about to be borrowed mutably.
    fn before_write(&mut self, object: Obj, values: Properties<'_>);
    /// Something in the object's [`Placement`] is about to change.
    fn before_placing(&mut self, object: Obj, placement: &dyn Fn() -> Placement);
}

struct Reader {
    cursor: Weak<usize>,
    /// What it has yet to see, apart from the recent writes.
    unread: SlotSet,
    wants_removals: bool,
}

#[derive(Default)]
pub(crate) struct WriteRecord {
    recent: SlotSet,
    /// The recent writes that have changed no property, and so end no watch.
    bookkeeping: SlotSet,
    /// None of these is in `recent`, so that its next write takes the slow path.
    pub(crate) watched: Bitmap,
    first_hashes: SlotMap<u64>,
    readers: Vec<Reader>,
    /// While there is one, `recent` stays empty, so that every write takes the slow path.
    pub(crate) recorder: Option<Box<dyn Recorder>>,
}

impl WriteRecord {
    pub(crate) fn grow(&mut self, words: usize) {
        self.recent.grow(words);
    }

    /// False if the write has to go through [`record_word`](Self::record_word).
    #[inline(always)]
    pub(crate) fn record_quickly(&mut self, slot: Slot) -> bool {
        self.recent.insert_into_listed_word(slot, &self.watched)
    }

    #[inline(always)]
    pub(crate) fn record_bookkeeping(&mut self, slot: Slot) {
        let (word, bit) = slot.word_and_bit();
        self.bookkeeping.insert_word(word, bit);
    }

    #[inline]
    pub(crate) fn watch(&mut self, word: usize, mask: u64) {
        if self.recent.word(word) & mask != 0 {
            self.distribute();
        }
        *self.watched.word_mut(word) |= mask;
    }

    pub(crate) fn note_first_write(&mut self, slot: Slot, hash: u64) {
        self.watched.remove(slot);
        self.first_hashes.set(slot, hash);
    }

    /// `None` while the object is still being watched.
    #[inline]
    pub(crate) fn hash_before_first_write(&self, slot: Slot) -> Option<u64> {
        (!self.watched.contains(slot)).then(|| self.first_hashes.get(slot))
    }

    pub(crate) fn record_word(&mut self, word: usize, mask: u64) {
        self.recent.insert_word(word, mask);
        if self.recorder.is_some() {
            self.distribute();
        }
    }

    /// Tells the readers that asked for it that these objects can no longer be borrowed.
    #[inline]
    pub(crate) fn record_removal(&mut self, word: usize, mask: u64) {
        self.readers
            .iter_mut()
            .filter(|reader| reader.wants_removals)
            .for_each(|reader| reader.unread.insert_word(word, mask));
    }

    pub(crate) fn start_recording(&mut self, recorder: Box<dyn Recorder>) {
        self.distribute();
        self.recorder = Some(recorder);
    }

    /// A cursor that sees the writes from now on.
    pub(crate) fn new_cursor(&mut self, wants_removals: bool) -> WriteCursor {
        self.distribute();
        let unused = self.readers.iter().position(|reader| reader.cursor.strong_count() == 0);
        let cursor = Arc::new(unused.unwrap_or(self.readers.len()));
        let reader =
            Reader { cursor: Arc::downgrade(&cursor), unread: SlotSet::default(), wants_removals };
        match unused {
            Some(position) => self.readers[position] = reader,
            None => self.readers.push(reader),
        }
        WriteCursor(cursor)
    }

    /// `None` for another runtime's cursor.
    pub(crate) fn unread(&mut self, cursor: &WriteCursor) -> Option<&mut SlotSet> {
        self.distribute();
        let reader = self.readers.get_mut(*cursor.0)?;
        std::ptr::eq(reader.cursor.as_ptr(), &*cursor.0).then_some(&mut reader.unread)
    }

    fn distribute(&mut self) {
        while let Some((word, mask)) = self.recent.pop().or_else(|| self.bookkeeping.pop()) {
            self.readers.iter_mut().for_each(|reader| reader.unread.insert_word(word, mask));
        }
    }
}
