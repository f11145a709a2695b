use uobject::prelude::*;

type Friends = Vec<Obj<Monster>>;

#[derive(UStruct, Default)]
struct Aim {
    #[uproperty]
    target: Option<Obj<Monster>>,
}

#[derive(UClass)]
struct Monster {
    direct: Option<Obj<Monster>>,
    aliased: Friends,
    listed: Vec<Obj<Monster>>,
    in_struct: Aim,
    in_other_container: std::collections::HashMap<std::time::Instant, Obj<Monster>>,
}

#[derive(UStruct, Default)]
struct Plan {
    member: Option<Obj<Monster>>,
}

fn main() {}
