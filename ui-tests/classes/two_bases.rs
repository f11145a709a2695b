use uobject::prelude::*;

#[derive(UClass)]
struct Lion;

#[derive(UClass)]
struct Eagle;

#[derive(UClass)]
struct Griffin {
    #[uclass(base)]
    lion: Lion,
    #[uclass(base)]
    eagle: Eagle,
}

fn main() {}
