use uobject::prelude::*;

#[derive(UClass)]
struct Bird {
    #[uproperty(edit_anywhere)]
    can_fly: bool,
    #[uproperty(edit_anywhere, edit_condition = can_flie)]
    altitude: f32,
    #[uproperty(edit_anywhere, edit_condition = self.is_tired())]
    rest: f32,
}

#[umethods]
impl Bird {
    #[ufunction(call_in_editor)]
    fn climb(&mut self, meters: f32) {
        self.altitude += meters;
    }
}

fn main() {}
