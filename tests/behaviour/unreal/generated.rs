// Made by `uobject codegen`, from the values that the files have.

#[derive(uobject::UClass)]
#[uclass(module = "Blueprints", name = "BpDiary", alias = "/Game/BP_Diary.BP_Diary_C")]
pub struct BpDiary {
    #[uproperty(edit_anywhere, name = "type")]
    pub the_type: EMood,
    #[uproperty(edit_anywhere, alias = "Max Speed")]
    pub max_speed: f32,
    #[uproperty(edit_anywhere, name = "Hp_2_0123456789ABCDEF0123456789ABCDEF")]
    pub hp: i32,
    #[uproperty(edit_anywhere, alias = "a\"b")]
    pub a_b: UnrealOption,
    #[uproperty(edit_anywhere, name = "Counts")]
    pub counts: std::collections::BTreeMap<uobject::Name, i32>,
}

#[derive(uobject::UClass)]
#[uclass(module = "Lights", name = "Lantern")]
pub struct Lantern {
    #[uproperty(edit_anywhere, name = "Fuel")]
    pub fuel: i32,
    #[uproperty(edit_anywhere, name = "Spare")]
    pub spare: Option<uobject::Obj>,
}

#[derive(uobject::UStruct, Clone, Debug, Default)]
#[ustruct(module = "CoreUObject", name = "Vector")]
pub struct Vector {
    #[uproperty(edit_anywhere, name = "X")]
    pub x: f64,
    #[uproperty(edit_anywhere, name = "Y")]
    pub y: f64,
    #[uproperty(edit_anywhere, name = "Z")]
    pub z: f64,
}

#[derive(uobject::UEnum, Clone, Debug, Default, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[uenum(module = "Shooter", name = "EMood")]
pub enum EMood {
    #[default]
    #[uenum(name = "Unnamed")]
    Unnamed,
    #[uenum(name = "Self")]
    TheSelf,
}

#[derive(uobject::UStruct, Clone, Debug, Default)]
#[ustruct(module = "Shooter", name = "Option")]
pub struct UnrealOption {
    #[uproperty(edit_anywhere, name = "bOn")]
    pub on: bool,
    #[uproperty(edit_anywhere, name = "Spots")]
    pub spots: Vec<Vector>,
}
