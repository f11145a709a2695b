use uobject::prelude::*;

#[derive(UClass)]
struct Bird {
    #[uproperty]
    can_fly: bool,
    #[uproperty(visible_anywhere, edit_condition = can_fly)]
    altitude: f32,
    #[uproperty(quantize = 0.5)]
    heading: f32,
    #[uproperty(replicated, quantize = 0.0)]
    speed: f32,
    #[uproperty]
    #[uclass(default = 2)]
    wings: u8,
}

#[umethods]
impl Bird {
    #[ufunction(overridable)]
    fn sing(&self) {}
}

#[derive(UClass)]
struct Lark(#[uclass(base, untraced)] Bird);

#[umethods]
impl Lark {
    #[ufunction(override, category = "Song")]
    fn sing(&self) {}
}

#[derive(UStruct, Default)]
#[uclass(name = "Eyrie")]
struct Nest {
    #[ustruct(default = 3)]
    eggs: u8,
}

#[derive(UEnum, Default)]
enum Diet {
    #[default]
    #[uproperty(name = "Grain")]
    Seeds,
    Worms(#[uenum(name = "count")] u8),
}

#[uinterface(name = "Flier", name = "Flyer")]
trait Flies {}

fn main() {}
