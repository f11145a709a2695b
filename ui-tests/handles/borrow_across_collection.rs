use uobject::prelude::*;

#[derive(UClass)]
struct Monster {
    health: f32,
}

fn _look(rt: &mut Runtime, monster: Obj<Monster>) -> f32 {
    let borrowed = &rt[monster];
    let _ = rt.collect_garbage();
    borrowed.health
}

fn main() {}
