use uobject::prelude::*;

#[uinterface]
trait Usable {
    fn prompt(&self) -> String;
}

#[derive(UClass)]
struct Door;

#[umethods]
impl Door {
    #[ufunction(overridable)]
    fn creak(&self) {}
}

#[umethods]
impl Usable for Door {
    fn prompt(&self) -> String {
        "Open".into()
    }
}

fn skip(rt: &mut Runtime, door: Obj<Door>) {
    rt[door].creak();
    rt[door].prompt(rt);
}

fn main() {}
