//! The specifiers that many places take, in each of those places.

use crate::support::*;
use uobject::reflect::{Kind, Metadata};

/// Each macro has a path to the crate of its own, which would be unused if the macro ignored it.
#[deny(unused_imports)]
mod described {
    use uobject::prelude::*;
    use uobject::{
        self as for_class, self as for_enum, self as for_flags, self as for_impl,
        self as for_interface, self as for_struct,
    };

    #[derive(UClass)]
    #[uclass(crate = "for_class", module = "Atlas", name = "Town", alias = "Hamlet")]
    #[uclass(category = "Places", meta(icon = "Town"))]
    pub struct Class {
        #[uproperty(name = "Gate", alias = "Door", category = "Places", meta(icon = "Gate"))]
        pub property: Struct,
    }

    #[umethods(crate = "for_impl")]
    impl Class {
        #[ufunction(name = "Toll", alias = "Fee", category = "Places", meta(icon = "Toll"))]
        fn function(&self) {}
    }

    #[uinterface(
        crate = "for_interface",
        module = "Atlas",
        name = "Port",
        alias = "Quay",
        category = "Places",
        meta(icon = "Port"),
        manual
    )]
    pub trait Interface {}

    #[derive(UStruct, Default)]
    #[ustruct(crate = "for_struct", module = "Atlas", name = "Road", alias = "Track")]
    #[ustruct(category = "Places", meta(icon = "Road"))]
    pub struct Struct {
        #[uproperty(name = "Lane", alias = "Rut", category = "Places", meta(icon = "Lane"))]
        pub member: Enum,
    }

    #[derive(UEnum, Default, Debug, PartialEq)]
    #[uenum(crate = "for_enum", module = "Atlas", name = "Land", alias = "Soil")]
    #[uenum(category = "Places", meta(icon = "Land"))]
    pub enum Enum {
        #[default]
        Plain,
        #[uenum(name = "Moor", alias = "Heath", category = "Places", meta(icon = "Moor"))]
        Variant {
            #[uproperty(name = "Pool", alias = "Pond", category = "Places", meta(icon = "Pool"))]
            field: u8,
        },
    }

    bitflags::bitflags! {
        #[derive(UFlags)]
        #[uflags(crate = "for_flags", module = "Atlas", name = "Signs", alias = "Marks")]
        #[uflags(category = "Places", meta(icon = "Signs"))]
        pub struct Flags: u8 {
            const INN = 1;
        }
    }
}

#[track_caller]
fn assert_described(name: &str, metadata: Metadata<'_>, expected: &str) {
    assert_eq!(name, expected);
    assert_eq!(
        (metadata.category(), metadata.get("icon")),
        (Some("Places"), name.rsplit('.').next())
    );
}

#[test]
fn whatever_has_a_name_takes_an_alias_a_category_and_metadata() -> Result<()> {
    let mut rt = runtime();
    assert_fails(rt.find_class("Port"), ErrorKind::UnknownClass, &[]);
    rt.register_class::<dyn described::Interface>()?;
    for (alias, path) in [("Hamlet", "/Script/Atlas.Town"), ("Quay", "/Script/Atlas.Port")] {
        let class = &rt[rt.find_class(alias)?];
        assert_described(class.path(), class.metadata(), path);
    }
    for (alias, name) in [("Track", "Road"), ("Soil", "Land"), ("Marks", "Signs")] {
        let ty = rt.find_type(alias)?;
        assert_described(ty.path().unwrap(), ty.metadata(), &format!("/Script/Atlas.{name}"));
    }
    let class = &rt[rt.class::<described::Class>()];
    let (function, property) = (class.find_function("Fee").unwrap(), &class.properties()[0]);
    assert_described(function.name(), function.metadata(), "Toll");
    assert_described(property.name(), property.metadata(), "Gate");
    let Kind::Struct(road) = property.ty().kind() else { panic!("a struct") };
    let member = &road.fields()[0];
    assert_described(member.name(), member.metadata(), "Lane");
    let Kind::Enum(land) = member.ty().kind() else { panic!("an enum") };
    let variant = &land.variants()[1];
    assert_described(variant.name(), variant.metadata(), "Moor");
    assert_described(variant.fields()[0].name(), variant.fields()[0].metadata(), "Pool");

    let town = rt.new_object::<described::Class>()?;
    rt.import_text(town, "Door", "(Rut=Heath(Pond=3))")?;
    assert_eq!(rt[town].property.member, described::Enum::Variant { field: 3 });
    assert_eq!(rt.export_text(town, "Gate")?, "(Lane=Moor(Pool=3))");
    Ok(())
}

/// The same fields as those of a class, a struct and a variant, the latter two in a class's property.
macro_rules! holders {
    ($($fields:tt)*) => {
        #[derive(UClass)]
        struct Crate { $($fields)* }

        #[derive(UStruct, Default)]
        struct Parcel { $($fields)* }

        #[derive(UEnum, Default)]
        enum Cargo {
            #[default]
            Nothing,
            Bale { $($fields)* },
        }
    };
}

holders! {
    #[uproperty]
    plain: u8,
    #[uproperty(transient)]
    cached: u8,
    #[uproperty(duplicate_transient)]
    serial: u8,
    #[uproperty(deprecated)]
    retired: u8,
    #[uproperty(clamp(max = 5))]
    bounded: u8,
    #[uproperty(default = 9)]
    given: u8,
    #[uproperty(with = AsNumber)]
    proxied: Digit,
    #[uproperty(instanced)]
    owner: Option<Obj>,
    #[uproperty]
    maker: Option<Obj>,
}

#[derive(Clone, Default, PartialEq)]
struct Digit(u8);

struct AsNumber;

impl uobject::Proxy<Digit> for AsNumber {
    type Repr = u8;
    fn initial() -> Digit {
        Digit(0)
    }
    fn to_repr(digit: &Digit) -> u8 {
        digit.0
    }
    fn from_repr(number: u8) -> Result<Digit> {
        Ok(Digit(number % 10))
    }
}

#[derive(UClass)]
struct Barge {
    #[uclass(base)]
    base: Crate,
    #[uproperty]
    parcel: Parcel,
    #[uproperty]
    cargo: Cargo,
    #[uproperty]
    parcels: Vec<Parcel>,
}

const PLACES: [&str; 4] = ["", "parcel.", "cargo.", "parcels[0]."];
const NUMBERS: [&str; 7] = ["plain", "cached", "serial", "retired", "bounded", "given", "proxied"];

fn laden(rt: &mut Runtime) -> Result<Obj<Barge>> {
    let barge = asset::<Barge>(rt, "/Game/Dock", "Barge");
    rt.import_text(barge, "cargo", "Bale")?;
    rt.import_text(barge, "parcels", "(())")?;
    for place in PLACES {
        for (member, value) in
            [("plain", "1"), ("cached", "2"), ("serial", "3"), ("retired", "4"), ("proxied", "17")]
        {
            rt.import_text(barge, &format!("{place}{member}"), value)?;
        }
        rt.edit_text(barge, &format!("{place}bounded"), "200")?;
        for member in ["owner", "maker"] {
            rt.import_text(barge, &format!("{place}{member}"), "/Game/Dock.Barge")?;
        }
    }
    Ok(barge)
}

#[track_caller]
fn assert_numbers(rt: &Runtime, barge: Obj<Barge>, expected: &str) {
    for place in PLACES {
        let found =
            NUMBERS.map(|member| rt.export_text(barge, &format!("{place}{member}")).unwrap());
        assert_eq!(found.join(" "), expected, "in `{place}`");
    }
}

#[test]
fn a_members_specifiers_act_like_a_propertys() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let barge = laden(&mut rt)?;
    assert_numbers(&rt, barge, "1 2 3 4 5 9 7");
    for encoding in ENCODINGS {
        save_as(&mut rt, "/Game/Dock", encoding);
        let mut later = mounted(&content);
        let loaded = later.load_object("/Game/Dock.Barge")?;
        assert_numbers(&later, loaded, "1 0 3 0 5 9 7");
    }
    let duplicate = rt.duplicate_object(barge)?;
    assert_numbers(&rt, duplicate, "1 0 0 4 5 9 7");
    let copy = rt.object::<Barge>().template(barge).build()?;
    for place in PLACES {
        let target = |member| rt.get_value(copy, &format!("{place}{member}"));
        assert_eq!(
            (target("owner")?, target("maker")?),
            (copy.into(), barge.into()),
            "in `{place}`"
        );
    }
    Ok(())
}

#[test]
fn a_bare_config_returns_to_the_game_category() -> Result<()> {
    #[derive(UClass)]
    #[uclass(config = "Input")]
    struct Lever {
        #[uproperty(config)]
        force: u8,
    }
    #[derive(UClass)]
    #[uclass(config)]
    struct Crank(#[uclass(base)] Lever);

    let sections = |force| {
        ["Lever", "Crank"]
            .map(|class| format!("[/Script/behaviour.{class}]\nForce={force}\n"))
            .concat()
    };
    let rt = Runtime::builder()
        .config_text("Input", sections(1))
        .config_text("Game", sections(2))
        .build()?;
    assert_eq!(
        (rt[rt.default_object::<Lever>()].force, rt[rt.default_object::<Crank>()].force),
        (1, 2)
    );
    Ok(())
}

#[test]
fn a_run_time_class_is_held_to_the_rules_of_the_derive() {
    let mut rt = runtime();
    let parent = rt.class::<Object>();
    let class = || ClassBuilder::new("Muddle", parent);
    let (field, function) =
        (|| Field::with_default("a", 0_u8), || Function::new("a", |_| Ok(().into())));
    for (definition, why) in [
        (class().property(field().with_flags(PropertyFlags::OWNER_ONLY)), "not `replicated`"),
        (
            class()
                .property(field().with_flags(PropertyFlags::DEPRECATED | PropertyFlags::SAVE_GAME)),
            "at most one",
        ),
        (class().function(function().with_flags(uobject::FunctionFlags::RELIABLE)), "is one of"),
    ] {
        assert_fails(
            rt.define_class(definition),
            ErrorKind::InvalidOperation,
            &["Muddle", "`a`", why],
        );
    }
}
