//! Finds a place in a sequence again after its steps have changed, as a diff finds a line.

/// With more pairs of steps than this, a place keeps its number.
const MOST_COMPARED: usize = 1 << 22;

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    /// It takes no time.
    Action,
    /// It waits for some time.
    Wait,
    /// It waits for a condition.
    WaitUntil,
    /// It names a place.
    Label,
}

impl StepKind {
    /// What stands for a step in an outline. `detail` is whatever tells it from others of its kind.
    pub fn code(self, detail: &[u8]) -> u32 {
        crc32fast::hash(detail) << 2 | self as u32
    }

    fn is_that_of(self, code: u32) -> bool {
        code & 3 == self as u32
    }
}

/// How much speaks for two steps being one. A wait counts for more than an action.
fn likeness(old: u32, new: u32) -> u32 {
    let weight = [1, 4, 4, 16][old as usize & 3];
    match old == new {
        true => weight * 2,
        false if (old ^ new) & 3 == 0 && !StepKind::Label.is_that_of(old) => weight,
        false => 0,
    }
}

/// The position in `new` at which a sequence goes on whose next step was `next` in `old`.
pub(crate) fn follow(old: &[u32], new: &[u32], next: usize) -> usize {
    if old == new || old.len().saturating_mul(new.len()) > MOST_COMPARED {
        return next;
    }
    // The best sum of likenesses for what follows each pair of positions.
    let width = new.len() + 1;
    let mut best = vec![0; (old.len() + 1) * width];
    for (a, b) in (0..old.len()).rev().flat_map(|a| (0..new.len()).rev().map(move |b| (a, b))) {
        let paired = best[(a + 1) * width + b + 1] + likeness(old[a], new[b]);
        best[a * width + b] = paired.max(best[(a + 1) * width + b]).max(best[a * width + b + 1]);
    }
    let (mut a, mut b, mut after_last) = (0, 0, 0);
    while a <= next && a < old.len() && b < new.len() {
        let (own, likeness) = (best[a * width + b], likeness(old[a], new[b]));
        if likeness > 0 && own == best[(a + 1) * width + b + 1] + likeness {
            if a == next {
                // It has come to this wait, and so is past what has been added before it.
                return if StepKind::WaitUntil.is_that_of(old[a]) { b } else { after_last };
            }
            (a, b, after_last) = (a + 1, b + 1, b + 1);
        } else if own == best[a * width + b + 1] {
            b += 1;
        } else {
            a += 1;
        }
    }
    after_last
}
