//! What the server and the clients of the game of tag both have.

use uobject::Result;
use uobject::prelude::*;

pub const FRAME: std::time::Duration = std::time::Duration::from_millis(10);

/// A player's body.
#[derive(UClass)]
#[uclass(module = "Tag")]
pub struct Runner {
    #[uclass(base)]
    pawn: Pawn,
    #[uproperty(replicated_using = on_steps)]
    pub steps: u32,
    /// Not replicated.
    pub is_done: bool,
}

#[umethods]
impl Runner {
    #[ufunction(server, reliable, validate = is_short)]
    pub fn step(&mut self, stride: Vec3) {
        self.transform.translation += stride;
        self.steps += 1;
    }

    #[ufunction(server, reliable)]
    pub fn finish(&mut self) {
        self.is_done = true;
    }

    #[ufunction]
    fn is_short(&self, stride: Vec3) -> bool {
        stride.length() <= 1.0
    }

    #[ufunction]
    fn on_steps(this: This<Self>, before: u32) -> Result<()> {
        eprintln!(
            "{} has gone from {before} steps to {}",
            this.rt().name(this.handle())?,
            this.steps
        );
        Ok(())
    }
}
