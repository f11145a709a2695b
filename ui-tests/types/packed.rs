use uobject::prelude::*;

#[derive(UClass)]
#[repr(C, packed)]
struct Monster {
    #[uproperty]
    alive: bool,
    #[uproperty]
    health: f32,
}

fn main() {}
