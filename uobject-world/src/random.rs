//! Random numbers that a save game can hold.

use std::ops::RangeBounds;
use uobject_core::UStruct;

/// A seeded stream of random numbers. As a `save_game` property, it goes on after a load where it was.
#[doc(alias("FRandomStream"))]
#[derive(UStruct, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[ustruct(module = "Engine")]
pub struct RandomStream {
    /// It changes with each draw.
    #[uproperty(edit_anywhere)]
    seed: i64,
}

impl RandomStream {
    /// Streams with one seed give the same numbers.
    pub fn new(seed: u64) -> Self {
        Self { seed: seed as i64 }
    }

    fn draw<R>(&mut self, draw: impl FnOnce(&mut fastrand::Rng) -> R) -> R {
        let mut rng = fastrand::Rng::with_seed(self.seed as u64);
        let drawn = draw(&mut rng);
        self.seed = rng.get_seed() as i64;
        drawn
    }

    /// A number from 0 up to, and not including, 1.
    pub fn fraction(&mut self) -> f64 {
        self.draw(fastrand::Rng::f64)
    }

    /// A whole number in a range, such as `1..=6`.
    ///
    /// # Panics
    /// If the range is empty.
    pub fn integer(&mut self, range: impl RangeBounds<i64>) -> i64 {
        self.draw(|rng| rng.i64(range))
    }
}
