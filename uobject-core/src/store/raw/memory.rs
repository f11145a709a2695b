//! Raw memory. That of a large class comes in huge pages, where the system has them: a million
//! objects then cost a few dozen page faults and address translations rather than tens of thousands.

use crate::reflect::Block;
use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, PoisonError, Weak};

const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// Has the processor fetch whatever is at this address, if anything is.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: a prefetch reads nothing, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}

/// For the whole huge pages within these bytes.
fn ask_for_huge_pages(start: *mut u8, size: usize) {
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let start = start.wrapping_add(skipped);
    let size = size.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the advice changes nothing that can be read. It may be ignored.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE)
    };
    let _ = (start, size);
}

/// Makes room for `len` elements in a table that is read all over.
pub(crate) fn reserve_in_huge_pages<T: Copy>(table: &mut Vec<T>, len: usize) {
    // In a smaller one, the unused part of the last page would weigh too much.
    if len > table.capacity() && len * size_of::<T>() >= 4 * HUGE_PAGE {
        let mut larger = Vec::<T>::with_capacity(len * 2);
        ask_for_huge_pages(larger.as_mut_ptr().cast(), larger.capacity() * size_of::<T>());
        larger.extend_from_slice(table);
        *table = larger;
    }
}

/// A huge page, cut into pieces of one size.
struct Slab {
    block: Block,
    /// The offsets of the pieces that are not in use, the lowest last.
    free: Mutex<Vec<usize>>,
}

impl Slab {
    fn new(piece: usize) -> Self {
        let block =
            Block::new(Layout::from_size_align(HUGE_PAGE, HUGE_PAGE).expect("a power of two"));
        ask_for_huge_pages(block.address.as_ptr(), HUGE_PAGE);
        Self {
            block,
            free: Mutex::new(
                (0..HUGE_PAGE / piece).rev().map(|position| position * piece).collect(),
            ),
        }
    }

    fn take(self: Arc<Self>, size: usize) -> Option<Piece> {
        let offset = self.free.lock().unwrap_or_else(PoisonError::into_inner).pop()?;
        // SAFETY: every offset that was ever on the list lies within the block.
        let address = unsafe { self.block.address.add(offset) };
        Some(Piece { address, size, origin: Origin::Slab(self, offset) })
    }
}

/// The slabs for each size of piece. A slab is freed with the last of its pieces.
#[derive(Default)]
pub(crate) struct Slabs(foldhash::HashMap<usize, Vec<Weak<Slab>>>);

enum Origin {
    Own { _block: Block },
    Slab(Arc<Slab>, usize),
}

/// Uninitialized memory, alone or in a slab.
pub(super) struct Piece {
    pub(super) address: NonNull<u8>,
    pub(super) size: usize,
    origin: Origin,
}

// SAFETY: as for a block.
unsafe impl Send for Piece {}
// SAFETY: as for a block.
unsafe impl Sync for Piece {}

impl Piece {
    pub(super) fn new(layout: Layout, slabs: Option<&mut Slabs>) -> Self {
        let size = layout.size().next_multiple_of(CACHE_LINE);
        let fits = layout.align() <= CACHE_LINE && (1..=HUGE_PAGE / 8).contains(&size);
        let Some(slabs) = slabs.filter(|_| fits).map(|slabs| slabs.0.entry(size).or_default())
        else {
            let block = Block::new(layout);
            return Self {
                address: block.address,
                size: layout.size(),
                origin: Origin::Own { _block: block },
            };
        };
        slabs.iter().rev().find_map(|slab| slab.upgrade()?.take(size)).unwrap_or_else(|| {
            let slab = Arc::new(Slab::new(size));
            slabs.retain(|slab| slab.strong_count() > 0);
            slabs.push(Arc::downgrade(&slab));
            slab.take(size).expect("a new slab has room")
        })
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        if let Origin::Slab(slab, offset) = &self.origin {
            slab.free.lock().unwrap_or_else(PoisonError::into_inner).push(*offset);
        }
    }
}
