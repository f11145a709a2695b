use uobject::prelude::*;

#[derive(UClass)]
struct Monster {
    #[uproperty]
    born: std::time::Instant,
    #[uproperty]
    memories: Vec<std::sync::Mutex<u8>>,
}

fn main() {}
