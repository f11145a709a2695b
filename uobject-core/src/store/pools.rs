//! Which chunks belong to which class, and which of their slots are free.

use super::Table;
use crate::base::{Name, Obj, Object, Slot, slots_in};
use crate::reflect::UClass;
use crate::store::{CHUNK_SLOTS, CHUNK_WORDS, ObjectLayout, Slabs, reserve_in_huge_pages};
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

/// The slots of one chunk.
#[derive(Clone, Copy, Default)]
struct Room {
    /// A bit for each that can take an object.
    free: [u64; CHUNK_WORDS],
    used: u32,
}

#[derive(Default)]
pub(super) struct Pools {
    pub(super) by_class: Vec<Pool>,
    rooms: Vec<Room>,
    vacant: BTreeSet<usize>,
    slabs: Slabs,
}

impl Pools {
    pub(super) fn reserved_bytes(&self) -> usize {
        size_of_val(&self.rooms[..])
    }
}

impl Table {
    pub(crate) fn new() -> Self {
        // The first chunk holds only the row of `Slot::NONE`.
        let mut table = Self::default();
        table.store.open_chunk(0, &ObjectLayout::new(0, Object::info().native(), None), 0, None);
        table.add_rows(0);
        table
    }

    /// Gives a row to every slot up to the end of this chunk.
    fn add_rows(&mut self, chunk: usize) {
        let slots = self.rows.len().max((chunk + 1) * CHUNK_SLOTS);
        self.pools.rooms.resize(self.store.chunk_count(), Room::default());
        reserve_in_huge_pages(&mut self.rows, slots);
        reserve_in_huge_pages(&mut self.parents, slots);
        self.rows.resize(slots, Default::default());
        self.parents.resize(slots, Default::default());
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
                let room = &mut self.pools.rooms[chunk];
                Some((chunk, room.free.iter().position(|&free| free != 0)?, room))
            });
            let Some((chunk, word, room)) = free_word else {
                self.start_filling(class);
                continue;
            };
            let slot =
                Slot((chunk * CHUNK_SLOTS + word * 64) as u32 + room.free[word].trailing_zeros());
            let filled = self.store.fill(slot);
            // A slot whose serials are used up is taken off the list all the same, and so retired.
            room.free[word] &= room.free[word] - 1;
            if let Some(object) = filled {
                room.used += 1;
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
        let slabs = (pool.count >= WORTH_HUGE_PAGES).then_some(&mut self.pools.slabs);
        self.store.open_chunk(chunk, &pool.layout, capacity, slabs);
        pool.chunks.insert(chunk);
        pool.filling = Some(chunk);
        self.add_rows(chunk);
        self.pools.rooms[chunk].free = std::array::from_fn(|word| {
            !u64::MAX.unbounded_shl(capacity.saturating_sub(word * 64) as u32)
        });
    }

    /// Notes that the slots in `mask`, a word of them, are empty now.
    #[inline]
    pub(super) fn note_released(&mut self, word: usize, mask: u64) {
        let (chunk, class, count) =
            (word / CHUNK_WORDS, self.class_index(Slot(word as u32 * 64)), mask.count_ones());
        let (pool, room) = (&mut self.pools.by_class[class as usize], &mut self.pools.rooms[chunk]);
        if room.free == [0; CHUNK_WORDS] && pool.filling != Some(chunk) {
            pool.with_room.insert(chunk);
        }
        room.free[word % CHUNK_WORDS] |= mask;
        room.used -= count;
        pool.count -= count as usize;
        self.count -= count as usize;
        self.store.writes.record_removal(word, mask);
        if room.used == 0 {
            self.close(chunk, class);
        }
    }

    #[cold]
    fn close(&mut self, chunk: usize, class: u32) {
        let pool = &mut self.pools.by_class[class as usize];
        self.pools.rooms[chunk] = Room::default();
        pool.filling = pool.filling.filter(|&filling| filling != chunk);
        pool.with_room.remove(&chunk);
        pool.chunks.remove(&chunk);
        self.pools.vacant.insert(chunk);
        self.store.close_chunk(chunk);
        let last = (0..self.rows.len() / CHUNK_SLOTS).rfind(|it| !self.pools.vacant.contains(it));
        let slots = last.map_or(0, |last| (last + 1) * CHUNK_SLOTS);
        self.rows.truncate(slots);
        self.parents.truncate(slots);
        if slots < self.rows.capacity() / 4 {
            self.rows.shrink_to(slots * 2);
            self.parents.shrink_to(slots * 2);
        }
    }
}
