use uobject::prelude::*;

#[derive(UClass)]
struct Monster {
    #[uproperty]
    target: Obj<Monster>,
}

fn main() {}
