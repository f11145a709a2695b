//! Generated code in awkward surroundings.

use crate::support::*;

#[allow(dead_code, non_camel_case_types)]
mod shadowed {
    struct Option;
    struct Result;
    struct Some;
    struct None;
    struct Default;
    struct usize;
    struct bool;
    mod core {}
    pub use uobject as reexported;

    #[derive(uobject::UEnum, Default)]
    pub enum Mood {
        #[default]
        r#Calm,
        Angry(#[uproperty(default = 3)] u8),
        #[cfg(any())]
        Absent(Missing),
    }

    #[derive(uobject::UClass)]
    #[uclass(crate = "reexported", name = "Renamed", alias = "Former")]
    pub struct Shadowed {
        #[uproperty(default = "orc")]
        pub r#type: String,
        #[uproperty]
        pub mood: Mood,
        #[cfg(any())]
        #[uproperty]
        absent: Missing,
        #[uclass(default = 7)]
        pub plain: u8,
        #[uclass(untraced)]
        cached: std::vec::Vec<uobject::Obj<Self>>,
        root: std::option::Option<uobject::Root<Self>>,
    }

    #[uobject::umethods(crate = "reexported")]
    impl uobject::Lifecycle for Shadowed {
        #[cfg(any())]
        fn construct() {}
    }
}

#[test]
fn generated_code_survives_shadowed_names_raw_identifiers_and_cfg() -> Result<()> {
    let mut rt = runtime();
    let object = rt.new_object::<shadowed::Shadowed>()?;
    assert_eq!(rt.get_property::<String>(object, "type")?, "orc");
    assert_eq!(rt[object].plain, 7);
    rt.import_text(object, "mood", "Angry")?;
    assert_eq!(rt.export_text(object, "mood")?, "Angry(3)");
    assert_eq!(rt.class_of(object)?.path(), "/Script/behaviour.Renamed");
    assert_eq!(rt.find_class("Former")?, rt.class::<shadowed::Shadowed>());
    Ok(())
}

#[derive(UStruct, Default)]
struct Room {
    #[uproperty]
    doors: Vec<Door>,
}

#[derive(UStruct, Default)]
struct Door {
    #[uproperty]
    leads_to: Option<Box<Room>>,
    #[uproperty(default = 2)]
    width: u8,
}

#[derive(UClass)]
#[repr(align(256))]
struct House(#[uproperty] Room, #[allow(dead_code)] Door);

#[derive(UClass)]
struct Nothing;

#[test]
fn types_may_recurse_mutually_and_classes_may_be_empty_or_over_aligned() -> Result<()> {
    let mut rt = runtime();
    for _ in 0..10 {
        let house = rt.new_object::<House>()?;
        assert!((&raw const rt[house]).is_aligned());
        rt.import_text(house, "0", "(doors=((leads_to=(doors=(())))))")?;
        assert_eq!(rt.get_property::<u8>(house, "0.doors[0].leads_to.doors[0].width")?, 2);
    }
    let (a, b) = (rt.new_object::<Nothing>()?, rt.new_object::<Nothing>()?);
    assert!(rt.get_disjoint_mut(a, b).is_ok());
    assert_eq!(rt.collect_garbage()?.destroyed, 12);
    Ok(())
}

#[test]
fn each_flag_specifier_sets_its_flags() {
    #[derive(UClass)]
    #[uclass(abstract, per_object_config, blueprintable, config = "Input")]
    struct Flagged {
        #[uproperty(transient, instanced, config, edit_defaults_only)]
        a: u8,
        #[uproperty(duplicate_transient, save_game, global_config, edit_instance_only)]
        b: u8,
        #[uproperty(deprecated, visible_anywhere)]
        c: u8,
    }
    let rt = runtime();
    let class = &rt[rt.class::<Flagged>()];
    let names: Vec<_> = class
        .properties()
        .iter()
        .map(|field| field.flags().iter_names().map(|flag| flag.0).collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        names,
        [
            "TRANSIENT INSTANCED CONFIG EDIT_DEFAULTS VISIBLE_DEFAULTS",
            "DUPLICATE_TRANSIENT CONFIG GLOBAL_CONFIG SAVE_GAME EDIT_INSTANCE VISIBLE_INSTANCE",
            "DEPRECATED VISIBLE_DEFAULTS VISIBLE_INSTANCE"
        ]
    );
    assert_eq!(
        (class.flags(), class.config_category().as_str()),
        (
            uobject::ClassFlags::all()
                - uobject::ClassFlags::INTERFACE
                - uobject::ClassFlags::STAND_IN,
            "Input"
        )
    );
}

#[cfg(all(feature = "uuid", feature = "serde"))]
#[test]
fn other_crates_types_are_properties() -> Result<()> {
    use glam::*;
    #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Foreign(Option<f32>, std::collections::BTreeMap<u8, bool>);

    #[derive(UClass)]
    struct Borrowed {
        #[uproperty(default = (Vec3A::new(1.0, 2.0, 3.0), Quat::from_xyzw(4.0, 5.0, 6.0, 7.0), DVec2::new(8.0, 9.0), IVec4::new(1, 2, 3, 4)))]
        vectors: (Vec3A, Quat, DVec2, IVec4),
        #[uproperty(default = (Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0]), Mat3A::from_diagonal(vec3(1.0, 2.0, 3.0)), Affine3A::from_translation(Vec3::Y)))]
        matrices: (Mat2, Mat3A, Affine3A),
        #[uproperty(default = uuid::Uuid::from_u128(0xAB))]
        id: uuid::Uuid,
        #[uproperty(with = uobject::AsSerde)]
        foreign: Foreign,
        #[uproperty]
        many: Vec<uobject::Via<Foreign, uobject::AsSerde>>,
    }
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let object = asset::<Borrowed>(&mut rt, "/Game/P", "B");
    assert_eq!(
        rt.export_text(object, "vectors")?,
        "((x=1.0,y=2.0,z=3.0),(x=4.0,y=5.0,z=6.0,w=7.0),(x=8.0,y=9.0),(x=1,y=2,z=3,w=4))"
    );
    for (path, expected) in [("0.y_axis.x", 3.0), ("1.z_axis.z", 3.0), ("2.w_axis.y", 1.0)] {
        assert_eq!(rt.get_property::<f32>(object, &format!("matrices.{path}"))?, expected);
    }
    assert_eq!(rt.export_text(object, "id")?, format!("{:032X}", 0xAB));
    let foreign = Foreign(Some(f32::INFINITY), [(1, true)].into());
    rt[object].foreign = foreign.clone();
    rt[object].many.push(foreign.clone().into());
    save(&mut rt, "/Game/P");
    let mut later = mounted(&content);
    let object = later.load_object::<Borrowed>("/Game/P.B")?;
    assert_eq!((&later[object].foreign, &*later[object].many[0]), (&foreign, &foreign));
    Ok(())
}
