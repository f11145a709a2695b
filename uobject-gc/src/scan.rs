//! Reads the references of a word of objects. It only reads, so several threads can share it.

use uobject_core::extension::Slot;
use uobject_core::reflect::{Edge, ValueRef};
use uobject_core::views::{Bitmap, Heap, slots_in};
use uobject_core::{Obj, PropertyFlags, Runtime};

/// A container with more elements is scanned in slices of this many.
pub(crate) const SLICE: usize = 256;

/// The serials of a larger table are not in the cache, and are fetched for a whole word at once.
const WORDS_IN_CACHE: usize = 1 << 15;

/// What a scan finds, apart from the objects that it reaches.
#[derive(Default)]
pub(crate) struct Findings {
    /// Objects with a reference that must be emptied.
    pub(crate) stale: Vec<Slot>,
    /// Objects with large containers, each with the number of elements in them.
    pub(crate) large: Vec<(Slot, usize)>,
    pub(crate) objects: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub(crate) rt: &'a Runtime,
    /// What was garbage when the cycle began. No property keeps it alive.
    pub(crate) garbage: &'a Bitmap,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub(crate) fn is_dead(self, target: Obj) -> bool {
        !Heap(self.rt).is_accessible(target) || self.garbage.contains(target.slot())
    }

    #[inline(always)]
    fn follow(
        self,
        holder: Slot,
        target: Obj,
        is_dead: bool,
        findings: &mut Findings,
        reach: &mut impl FnMut(Slot),
    ) {
        if !is_dead {
            reach(target.slot());
        } else if findings.stale.last() != Some(&holder) {
            findings.stale.push(holder);
        }
    }

    /// Scans the objects in `mask`, which must be occupied, and gives the work that it took.
    /// Serials are compared only for those in `unverified`, which spares most a cache miss.
    #[inline(always)]
    pub(crate) fn scan_word(
        self,
        word: usize,
        mask: u64,
        unverified: u64,
        findings: &mut Findings,
        mut reach: impl FnMut(Slot),
    ) -> usize {
        let table = Heap(self.rt);
        if table.occupied().words().len() > WORDS_IN_CACHE {
            table.scan_direct(word, mask & unverified, |_, target| table.prefetch_serial(target));
        }
        table.scan_direct(word, mask & unverified, |holder, target| {
            self.follow(holder, target, self.is_dead(target), findings, &mut reach)
        });
        if self.garbage.words().is_empty() {
            table.scan_direct(word, mask & !unverified, |_, target| reach(target.slot()));
        } else {
            let mut follow = |holder, target: Obj| {
                self.follow(
                    holder,
                    target,
                    self.garbage.contains(target.slot()),
                    findings,
                    &mut reach,
                )
            };
            table.scan_direct(word, mask & !unverified, &mut follow);
        }
        let mut last = (Slot::NONE, Slot::NONE);
        table.scan_parents(word, mask, |_, outer, archetype| {
            // Neighbours nearly always have the same two.
            if (outer, archetype) != last {
                last = (outer, archetype);
                reach(outer);
                reach(archetype);
            }
        });
        let objects = mask.count_ones() as usize;
        findings.objects += objects;
        let reports = table.reports_references(Slot(word as u32 * 64));
        let unusual = if reports || table.has_indirect(word) {
            mask
        } else {
            mask & table.with_side_data().word(word)
        };
        objects
            + slots_in(word, unusual)
                .map(|slot| self.scan_rest(slot, findings, &mut reach))
                .sum::<usize>()
    }

    /// Has the processor fetch what a scan will read, if that is too scattered for it to foresee.
    #[inline(always)]
    pub(crate) fn prefetch(self, word: usize, mask: u64) {
        if mask != u64::MAX {
            Heap(self.rt).prefetch(word, mask);
        }
    }

    /// Reads what a scan of these words will, in loops so short that their cache misses overlap.
    /// Written objects lie far apart, and a scan would wait for each in turn.
    pub(crate) fn warm(self, words: impl Iterator<Item = (usize, u64)>) {
        let (table, mut sum) = (Heap(self.rt), 0);
        for (word, mask) in words.filter(|(_, mask)| mask.count_ones() <= 4) {
            let mask = mask & table.occupied().word(word);
            slots_in(word, mask).for_each(|slot| table.prefetch_object(slot));
            table.scan_parents(word, mask, |_, outer, _| sum ^= outer.0);
        }
        std::hint::black_box(sum);
    }

    /// Scans containers, run-time properties, side data, and what the class reports.
    #[inline(never)]
    fn scan_rest(self, slot: Slot, findings: &mut Findings, reach: &mut impl FnMut(Slot)) -> usize {
        let (mut work, mut deferred) = (0, 0);
        let mut follow = |target: Obj| {
            work += 1;
            self.follow(slot, target, self.is_dead(target), findings, reach);
        };
        Heap(self.rt).scan_indirect(slot, |value| {
            let mut visit = |edge: Edge| {
                if edge.is_strong {
                    follow(edge.target)
                }
            };
            value.visit_handles_or_defer(PropertyFlags::empty(), SLICE, &mut visit, &mut |large| {
                deferred += large.element_count()
            });
        });
        Heap(self.rt).scan_side_data(slot, |_, target| follow(target));
        // What a class reports cannot be emptied: it only goes stale.
        Heap(self.rt).scan_reported(slot, &mut |target| {
            work += 1;
            if !self.is_dead(target) {
                reach(target.slot());
            }
        });
        if deferred > 0 {
            findings.large.push((slot, deferred));
        }
        work
    }

    /// Scans the object's large containers, counted as one sequence, from `start` on. `proceed` is
    /// told the work of each slice, and says whether to go on. Gives where to resume.
    pub(crate) fn scan_large(
        self,
        slot: Slot,
        range: std::ops::Range<usize>,
        findings: &mut Findings,
        reach: &mut impl FnMut(Slot),
        mut proceed: impl FnMut(usize) -> bool,
    ) -> usize {
        let mut containers: Vec<ValueRef<'a>> = Vec::new();
        Heap(self.rt).scan_indirect(slot, |value| {
            value.visit_handles_or_defer(PropertyFlags::empty(), SLICE, &mut |_| {}, &mut |large| {
                containers.push(large)
            })
        });
        let (mut position, mut first) = (range.start, 0);
        for container in containers {
            let end = (first + container.element_count()).min(range.end);
            let mut elements = (position < end).then(|| container.elements_from(position - first));
            while let Some(elements) = elements.as_mut().filter(|_| position < end) {
                let (count, mut edges) = (SLICE.min(end - position), 0);
                for part in elements
                    .take(count)
                    .flat_map(|(element, value)| std::iter::once(element).chain(value))
                {
                    part.visit_handles(PropertyFlags::empty(), &mut |edge| {
                        edges += 1;
                        if edge.is_strong {
                            self.follow(
                                slot,
                                edge.target,
                                self.is_dead(edge.target),
                                findings,
                                reach,
                            );
                        }
                    });
                }
                position += count;
                if !proceed(count.max(edges)) {
                    return position;
                }
            }
            first = end;
        }
        range.end
    }
}
