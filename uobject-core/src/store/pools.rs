//! Which chunks belong to which class, and which of their slots are free.

use super::{Columns, Table};
use crate::base::{Name, Obj, Object, Slot, slots_in};
use crate::reflect::UClass;
use crate::store::{CHUNK_SLOTS, CHUNK_WORDS, Column, ObjectLayout, Slabs};
use std::collections::BTreeSet;

/// Many classes have nothing but a default object.
const FIRST_CAPACITY: usize = 4;
const LARGEST_CHUNK_BYTES: usize = 1 << 20;
/// A class with fewer objects could leave most of one unused.
const WORTH_HUGE_PAGES: usize = 8192;

pub(super) struct Pool {
    layout: ObjectLayout,
    pub(super) class_name: Name,
    /// Which counter numbers its generated names.
    pub(super) stem: u32,
    chunks: BTreeSet<usize>,
    with_room: BTreeSet<usize>,
    /// The chunk that is being filled. It is not in `with_room`.
    filling: Option<usize>,
    count: usize,
}

#[derive(Default)]
pub(super) struct Pools {
    pub(super) by_class: Vec<Pool>,
    vacant: BTreeSet<usize>,
    slabs: Slabs,
}

impl Table {
    pub(crate) fn new() -> Self {
        // The first chunk holds only the row of `Slot::NONE`.
        let mut table = Self::default();
        table.store.open_chunk(0, &ObjectLayout::new(0, Object::info().native(), None), 0, None);
        table.columns.push(Columns {
            rows: Column::new(1, None),
            parents: Column::new(1, None),
            ..Columns::default()
        });
        table
    }

    pub(crate) fn add_class(&mut self, layout: ObjectLayout, class_name: Name) {
        assert_eq!(layout.class as usize, self.pools.by_class.len());
        let stem = self.stem_for(&class_name);
        let pool = Pool {
            layout,
            class_name,
            stem,
            chunks: BTreeSet::new(),
            with_room: BTreeSet::new(),
            filling: None,
            count: 0,
        };
        self.pools.by_class.push(pool);
    }

    /// Forgets the classes from `count` on, which have no objects.
    pub(crate) fn truncate_classes(&mut self, count: usize) {
        self.pools.by_class.truncate(count);
    }

    /// The caller gives each object the added properties of the new layout.
    pub(crate) fn set_layout(&mut self, layout: ObjectLayout) {
        let pool = &mut self.pools.by_class[layout.class as usize];
        pool.chunks.iter().for_each(|&chunk| self.store.set_layout(chunk, &layout));
        pool.layout = layout;
    }

    /// The occupied slots of exactly this class.
    pub(crate) fn slots_of(&self, class: u32) -> impl Iterator<Item = Slot> {
        self.words_of(class).flat_map(|(word, mask)| slots_in(word, mask))
    }

    /// The words of slots that a class's objects lie in, ascending, each with its occupied slots.
    pub(crate) fn words_of(&self, class: u32) -> impl Iterator<Item = (usize, u64)> {
        let chunks = self.pools.by_class[class as usize].chunks.iter();
        chunks
            .flat_map(|chunk| chunk * CHUNK_WORDS..(chunk + 1) * CHUNK_WORDS)
            .map(|word| (word, self.store.occupied().word(word)))
    }

    /// As `words_of`, with only the objects that iteration yields.
    pub(crate) fn listed_words_of(&self, class: u32) -> impl Iterator<Item = (usize, u64)> {
        let listed =
            |(word, _)| (word, self.listed.word(word) & !self.store.unreachable.word(word));
        self.words_of(class).map(listed).filter(|&(_, mask)| mask != 0)
    }

    #[inline(always)]
    pub(super) fn allocate_unlinked(&mut self, class: u32) -> Obj {
        loop {
            let pool = &mut self.pools.by_class[class as usize];
            let free_word = pool.filling.and_then(|chunk| {
                let words = self.columns[chunk].words_with_room;
                (words != 0).then(|| (chunk, words.trailing_zeros() as usize))
            });
            let Some((chunk, word)) = free_word else {
                self.start_filling(class);
                continue;
            };
            let columns = &mut self.columns[chunk];
            let slot = Slot(
                (chunk * CHUNK_SLOTS + word * 64) as u32 + columns.free[word].trailing_zeros(),
            );
            let filled = self.store.fill(slot);
            // A slot whose serials are used up is taken off the list all the same, and so retired.
            columns.free[word] &= columns.free[word] - 1;
            if columns.free[word] == 0 {
                columns.words_with_room &= !(1 << word);
            }
            if let Some(object) = filled {
                columns.used += 1;
                pool.count += 1;
                self.count += 1;
                self.allocations += 1;
                return object;
            }
        }
    }

    #[cold]
    fn start_filling(&mut self, class: u32) {
        let pool = &mut self.pools.by_class[class as usize];
        pool.filling = pool.with_room.pop_first();
        if pool.filling.is_some() {
            return;
        }
        let largest =
            (LARGEST_CHUNK_BYTES / pool.layout.native.size().max(1)).clamp(1, CHUNK_SLOTS);
        let capacity = (pool.count * 4).max(FIRST_CAPACITY).min(largest);
        let chunk = self.pools.vacant.pop_first().unwrap_or(self.store.chunk_count());
        let mut slabs = (pool.count >= WORTH_HUGE_PAGES).then_some(&mut self.pools.slabs);
        self.store.open_chunk(chunk, &pool.layout, capacity, slabs.as_deref_mut());
        self.columns.resize_with(self.store.chunk_count(), Columns::default);
        self.columns[chunk] = Columns {
            rows: Column::new(capacity, slabs.as_deref_mut()),
            parents: Column::new(capacity, slabs),
            free: std::array::from_fn(|word| match capacity.saturating_sub(word * 64) {
                64.. => u64::MAX,
                slots => (1 << slots) - 1,
            }),
            words_with_room: !u8::MAX.unbounded_shl(capacity.div_ceil(64) as u32),
            used: 0,
        };
        pool.chunks.insert(chunk);
        pool.filling = Some(chunk);
    }

    /// Notes that the slots in `mask`, a word of them, are empty now.
    #[inline]
    pub(super) fn note_released(&mut self, word: usize, mask: u64) {
        let (chunk, class, count) =
            (word / CHUNK_WORDS, self.class_index(Slot(word as u32 * 64)), mask.count_ones());
        let (pool, columns) = (&mut self.pools.by_class[class as usize], &mut self.columns[chunk]);
        if columns.words_with_room == 0 && pool.filling != Some(chunk) {
            pool.with_room.insert(chunk);
        }
        columns.free[word % CHUNK_WORDS] |= mask;
        columns.words_with_room |= u8::from(mask != 0) << (word % CHUNK_WORDS);
        columns.used -= count;
        pool.count -= count as usize;
        self.count -= count as usize;
        self.store.writes.record_removal(word, mask);
        if columns.used == 0 {
            self.close(chunk, class);
        }
    }

    #[cold]
    fn close(&mut self, chunk: usize, class: u32) {
        let pool = &mut self.pools.by_class[class as usize];
        self.columns[chunk] = Columns::default();
        pool.filling = pool.filling.filter(|&filling| filling != chunk);
        pool.with_room.remove(&chunk);
        pool.chunks.remove(&chunk);
        self.pools.vacant.insert(chunk);
        self.store.close_chunk(chunk);
    }
}
