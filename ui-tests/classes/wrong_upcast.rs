use uobject::prelude::*;

#[derive(UClass)]
struct Monster;

#[derive(UClass)]
struct Boss(#[uclass(base)] Monster);

fn _promote(monster: Obj<Monster>) -> Obj<Boss> {
    monster.upcast()
}

fn main() {}
