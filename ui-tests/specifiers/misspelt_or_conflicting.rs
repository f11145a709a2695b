use uobject::prelude::*;

#[derive(UClass)]
#[uclass(abstrct)]
struct Monster {
    #[uproperty(EditAnywhere)]
    misspelt: f32,
    #[uproperty(edit_anywhere, visible_anywhere)]
    two_of_a_family: f32,
    #[uproperty(transient, save_game)]
    contradictory: f32,
    #[uproperty(clamp = 9..=1)]
    backwards: u8,
    #[uproperty(name = "Backwards")]
    namesake: u8,
}

fn main() {}
