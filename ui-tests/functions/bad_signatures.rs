use uobject::prelude::*;

#[derive(UClass)]
struct Door;

#[umethods]
impl Door {
    #[ufunction(overidable)]
    fn creak(&self) {}

    #[ufunction]
    fn label(&self, _text: &str) {}

    #[ufunction]
    fn open(&self, _rt: &mut Runtime) {}

    #[ufunction]
    fn consume(self) {}

    #[ufunction(overridable)]
    fn count() {}
}

fn main() {}
