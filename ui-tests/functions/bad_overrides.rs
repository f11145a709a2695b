use uobject::prelude::*;

#[uinterface]
trait Usable {
    fn activate(&mut self);
}

#[derive(UClass)]
struct Door;

#[umethods]
impl Door {
    #[ufunction(overridable)]
    fn creak(&self, _volume: f32) {}

    #[ufunction]
    fn slam(&self) {}
}

#[derive(UClass)]
struct Gate(#[uclass(base)] Door);

#[umethods]
impl Gate {
    #[ufunction(override)]
    fn creak(&self, _volume: u8) {}

    #[ufunction(override)]
    fn slam(&self) {}
}

#[umethods]
impl Usable for Gate {}

#[umethods(override)]
impl Usable for Door {}

fn main() {}
