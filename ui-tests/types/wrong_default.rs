use uobject::prelude::*;

#[derive(UClass)]
struct Monster {
    #[uproperty(default = 100)]
    health: f32,
    #[uproperty(default = "many")]
    legs: u8,
}

fn main() {}
