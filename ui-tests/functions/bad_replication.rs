use uobject::prelude::*;

#[derive(UClass)]
struct Door {
    #[uproperty(replicated_using = on_open)]
    is_open: bool,
}

#[derive(UClass)]
struct Gate {
    #[uproperty(owner_only, skip_owner)]
    code: u32,
}

#[umethods]
impl Door {
    #[ufunction]
    fn on_open(&self, _before: u8) {}

    #[ufunction(server)]
    fn knock(&self) {}

    #[ufunction(server)]
    fn ask(&self) -> bool {
        true
    }

    #[ufunction(reliable)]
    fn slam(&self) {}

    #[ufunction(client, validate = ask)]
    fn creak(&self) {}
}

fn skip_the_network(door: &Door) {
    door.knock();
}

fn main() {}
