use uobject::prelude::*;

#[derive(UClass)]
struct Monster;

impl Lifecycle for Monster {
    fn post_load(_: This<Self>) -> uobject::Result<()> {
        Ok(())
    }
}

#[uinterface]
trait Hungry {}

impl Hungry for Monster {}

fn main() {}
