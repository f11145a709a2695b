//! The steps of construction, subobjects, replacement and duplication.

use crate::support::*;
use std::cell::Cell;
use std::collections::BTreeMap;

macro_rules! logging_hooks {
    ($class:ident, |$init:ident| $body:expr) => {
        #[umethods]
        impl Lifecycle for $class {
            fn construct($init: &mut ObjectInitializer<Self>) -> Result<()> {
                log(format!("{} construct {}", stringify!($class), $init.value));
                $body;
                Ok(())
            }
            fn post_init_properties(this: This<Self>) -> Result<()> {
                log(format!("{} post_init {}", stringify!($class), this.value));
                fail_at("post_init")
            }
            fn post_duplicate(this: This<Self>) -> Result<()> {
                log(format!("{} post_duplicate {}", stringify!($class), this.value));
                Ok(())
            }
            fn post_load(this: This<Self>) -> Result<()> {
                log(format!("{} post_load {}", stringify!($class), this.value));
                fail_at("post_load")
            }
            fn begin_destroy(this: Dying<Self>) {
                log(format!("{} begin_destroy {}", stringify!($class), this.value));
            }
        }
    };
}

thread_local!(static FAILING: Cell<&'static str> = const { Cell::new("") });

fn fail_at(step: &str) -> Result<()> {
    assert_ne!(FAILING.get(), format!("panic in {step}"));
    if FAILING.get() == step { Err(uobject::Error::other("as asked")) } else { Ok(()) }
}

#[derive(UClass)]
#[uclass(manual)]
struct Wheel {
    #[uproperty(default = 1)]
    value: u32,
}

#[derive(UClass)]
#[uclass(manual, per_object_config)]
struct Vehicle {
    #[uproperty(default = 2, config)]
    value: u32,
    #[uproperty]
    wheel: Option<Obj<Wheel>>,
}

#[derive(UClass)]
#[uclass(manual)]
struct Truck(#[uclass(base)] Vehicle);

logging_hooks!(Wheel, |init| fail_at("wheel")?);
logging_hooks!(Vehicle, |init| init.wheel = Some(init.create_default_subobject("Wheel")?));
logging_hooks!(Truck, |init| fail_at("construct")?);

fn garage() -> (Runtime, Obj<Truck>) {
    let mut rt = Runtime::builder()
        .class::<Truck>()
        .config_text("Game", "[Mine Truck]\nValue=30")
        .build()
        .unwrap();
    let template = rt.new_object::<Truck>().unwrap();
    rt.set_property(template, "value", 20_u32).unwrap();
    rt.set_property(template, "wheel.value", 10_u32).unwrap();
    take_log();
    (rt, template)
}

#[test]
fn every_step_runs_in_order() -> Result<()> {
    let (mut rt, template) = garage();
    let truck = rt.object::<Truck>().name("Mine").template(template).build()?;
    // Field defaults, then the archetype's values, then config; a subobject is finished before its owner.
    let constructed =
        ["Vehicle construct 2", "Wheel construct 1", "Truck construct 2", "Wheel post_init 10"];
    assert_eq!(
        take_log(),
        [&constructed[..], &["Vehicle post_init 30", "Truck post_init 30"]].concat()
    );
    assert_eq!(rt.archetype(rt[truck].wheel.unwrap())?, rt[template].wheel.map(Obj::erase));

    rt.duplicate_object(truck)?;
    let duplicated = [
        "Wheel post_duplicate 10",
        "Vehicle post_duplicate 30",
        "Truck post_duplicate 30",
        "Wheel post_load 10",
        "Vehicle post_load 30",
        "Truck post_load 30",
    ];
    assert_eq!(
        take_log(),
        [&constructed[..], &["Vehicle post_init 20", "Truck post_init 20"], &duplicated].concat()
    );
    Ok(())
}

#[test]
fn a_failure_or_panic_in_any_step_leaves_no_object_behind() -> Result<()> {
    let (mut rt, template) = garage();
    let before = rt.object_count();
    for step in ["construct", "post_init", "post_load"] {
        FAILING.set(step);
        assert_fails(rt.duplicate_object(template), ErrorKind::Other, &["as asked", "Truck_"]);
    }
    for step in ["panic in construct", "panic in post_init"] {
        FAILING.set(step);
        panic_message(|| rt.new_object::<Truck>());
    }
    assert_eq!(rt.object_count(), before);
    FAILING.set("construct");
    let mut other = runtime();
    assert_fails(other.register_class::<Truck>(), ErrorKind::Other, &["Default__Truck"]);
    assert_eq!(other.object_count(), runtime().object_count());
    FAILING.set("");
    other.register_class::<Truck>()?;
    assert_eq!(rt.collect_garbage()?.destroyed, 2);
    Ok(())
}

#[test]
fn replacing_keeps_handles_and_recycles_subobjects() -> Result<()> {
    let (mut rt, old) = garage();
    let (name, wheel, before) = (rt.name(old)?, rt[old].wheel.unwrap(), rt.object_count());
    assert_fails(
        rt.object::<Truck>().name(&name).build(),
        ErrorKind::NameTaken,
        &["replace_existing"],
    );
    assert_fails(
        rt.object::<Node>().name(&name).replace_existing().build(),
        ErrorKind::InvalidOperation,
        &["Truck"],
    );
    FAILING.set("post_init");
    assert!(rt.object::<Truck>().name(&name).replace_existing().build().is_err());
    assert_eq!((rt[old].value, rt[wheel].value, rt.object_count()), (20, 10, before));
    assert!(take_log().iter().all(|event| !event.contains("destroy")));

    FAILING.set("");
    assert_eq!(rt.object::<Truck>().name(&name).replace_existing().build()?, old);
    assert_eq!(
        (rt[old].value, rt[old].wheel, rt[wheel].value, rt.object_count()),
        (2, Some(wheel), 1, before)
    );
    assert!(
        take_log().ends_with(
            &["Wheel begin_destroy 10", "Truck begin_destroy 20", "Vehicle begin_destroy 20"]
                .map(String::from)
        )
    );
    Ok(())
}

#[test]
fn bad_parameters_are_errors() -> Result<()> {
    #[derive(UClass)]
    #[uclass(abstract)]
    struct Idea;
    #[derive(UClass)]
    #[uclass(within = Monster)]
    struct Brain;

    let mut rt = runtime();
    let (boss, node_class) = (rt.new_object::<Boss>()?, rt.class::<Node>());
    assert_fails(rt.new_object::<Idea>(), ErrorKind::InvalidOperation, &["abstract"]);
    assert_fails(rt.new_object::<Brain>(), ErrorKind::InvalidOperation, &["within", "Monster"]);
    rt.object::<Brain>().outer(boss).build()?;
    assert_fails(rt.object::<Node>().template(boss).build(), ErrorKind::WrongClass, &["unrelated"]);
    assert_fails(rt.object::<Monster>().class(node_class).build(), ErrorKind::WrongClass, &[]);
    assert_fails(rt.object::<Node>().name("").build(), ErrorKind::InvalidName, &[]);
    Ok(())
}

#[test]
fn constructors_and_hooks_are_kept_from_harm() {
    macro_rules! refused {
        ($class:ident, $hook:ident($this:ident: $type:ident) => $body:expr, $parts:expr) => {
            #[derive(UClass)]
            #[uclass(manual)]
            struct $class;
            #[umethods]
            impl Lifecycle for $class {
                #[allow(unused_mut)]
                fn $hook(mut $this: $type!()) -> Result<()> {
                    $body.map(drop)
                }
            }
            assert_mentions(runtime().register_class::<$class>().unwrap_err(), $parts);
        };
    }
    macro_rules! init { () => { &mut ObjectInitializer<Self> } }
    macro_rules! this { () => { This<Self> } }
    refused!(Unnamed, construct(it: init) => it.rt_mut().new_object::<Node>(), &["create_default_subobject"]);
    refused!(Ouroboros, construct(it: init) => it.create_default_subobject::<Ouroboros>("Tail"), &["contains itself"]);
    refused!(Twice, construct(it: init) => it.create_default_subobject::<Node>("A").and(it.create_default_subobject::<Node>("a")), &["already"]);
    refused!(Breeder, post_init_properties(it: this) => it.rt_mut().new_object::<Breeder>(), &["nested"]);
    refused!(Tidy, post_init_properties(it: this) => it.rt_mut().collect_garbage(), &["inside a constructor, hook"]);
    refused!(Thief, construct(it: init) => Runtime::new().map(|new| std::mem::replace(it.rt_mut(), new)), &["replaced the runtime"]);
    refused!(Rash, post_init_properties(it: this) => {
        let is_template = it.is_template();
        it.rt_mut().object::<Rash>().name("Same").replace_existing().build().map(|_| is_template)
    }, &["hooks is running"]);
}

#[derive(UClass)]
struct Rifle {
    #[uclass(base)]
    base: Weapon,
    #[uproperty]
    scope: Option<Obj<Node>>,
}

#[umethods]
impl Lifecycle for Rifle {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.scope = init.create_optional_subobject("Scope")?;
        Ok(())
    }
}

#[test]
fn a_subclass_replaces_or_suppresses_nested_subobjects() -> Result<()> {
    macro_rules! choosing {
        ($class:ident: $base:ty, |$choices:ident| $body:expr) => {
            #[derive(UClass)]
            #[uclass(manual)]
            struct $class(#[uclass(base)] $base);
            #[umethods]
            impl Lifecycle for $class {
                fn configure_subobjects($choices: &mut SubobjectChoices) {
                    $body
                }
            }
        };
    }
    choosing!(Sniper: Boss, |choices| choices.set_class::<Rifle>("Weapon"));
    choosing!(Recruit: Sniper, |choices| choices.suppress("Weapon.Scope"));
    choosing!(Pacifist: Monster, |choices| choices.suppress("Weapon"));
    choosing!(Confused: Monster, |choices| choices.set_class::<Node>("Weapon"));
    choosing!(Careless: Monster, |choices| choices.set_class::<Rifle>("Wepon"));

    let mut rt = Runtime::builder().class::<Recruit>().build()?;
    let (sniper, recruit) = (rt.new_object::<Sniper>()?, rt.new_object::<Recruit>()?);
    assert_eq!(rt.export_text(sniper, "weapon.scope")?, "/Engine/Transient.Sniper_0:Weapon.Scope");
    assert_eq!(
        (
            rt.export_text(recruit, "weapon.scope")?,
            rt.get_property::<f32>(recruit, "weapon.damage")?
        ),
        ("None".into(), 25.0)
    );
    assert_fails(
        rt.register_class::<Pacifist>(),
        ErrorKind::InvalidOperation,
        &["create_optional_subobject"],
    );
    assert_fails(rt.register_class::<Confused>(), ErrorKind::WrongClass, &[]);
    assert_fails(rt.register_class::<Careless>(), ErrorKind::NotFound, &["did you mean `Weapon`"]);

    let monster = rt.new_object::<Monster>()?;
    rt.set_property(monster, "weapon.damage", 3.0_f32)?;
    let from_base = rt.object::<Sniper>().template(monster).build()?;
    assert_eq!(rt.get_property::<f32>(from_base, "weapon.damage")?, 3.0);
    assert_eq!(
        rt.export_text(from_base, "weapon.scope")?,
        "/Engine/Transient.Sniper_1:Weapon.Scope"
    );
    Ok(())
}

#[derive(UClass)]
struct Lair {
    #[uproperty(instanced)]
    list: Vec<Obj<Monster>>,
    #[uproperty(instanced)]
    map: BTreeMap<Obj<Monster>, Loot>,
}

#[test]
fn instancing_keeps_shared_subobjects_shared_and_outside_references_as_they_are() -> Result<()> {
    let mut rt = runtime();
    let (template, outsider) = (rt.new_object::<Lair>()?, rt.new_object::<Monster>()?);
    let inner = rt.object::<Monster>().outer(template).build()?;
    rt[inner].id = 5;
    rt[template].list = vec![inner, outsider];
    rt[template].map.insert(inner, Loot { owner: Some(inner), ..Loot::default() });
    let copy = rt.object::<Lair>().template(template).build()?;
    let own = rt[copy].list[0];
    assert!(rt.is_inside(own, copy) && rt.is_inside(rt[own].weapon.unwrap(), own));
    assert_eq!((rt[own].id, rt[copy].list[1], rt[copy].map[&own].owner), (5, outsider, Some(own)));
    assert!(rt.overrides(copy)?.is_empty());

    let mut graph = uobject::InstancingGraph::default();
    rt[outsider].target = Some(inner);
    let first = rt.object::<Lair>().template(template).instancing_graph(&mut graph).build()?;
    let second = rt.object::<Monster>().template(outsider).instancing_graph(&mut graph).build()?;
    assert_eq!(rt[second].target, Some(rt[first].list[0]));
    Ok(())
}

#[test]
fn duplicates_remap_their_tree_and_reset_transients() -> Result<()> {
    let mut rt = runtime();
    let (source, outsider) = (rt.new_object::<Monster>()?, rt.new_object::<Monster>()?);
    let inner = rt.object::<Monster>().outer(source).build()?;
    (rt[source].pack, rt[source].id, rt[source].scratch) = (vec![source, inner, outsider], 1, 2);
    rt[source].loot.push(Loot { count: 3, cache: 4, ..Loot::default() });
    rt[inner].watched = source.into();
    let copy = rt.duplicate_object(source)?;
    let own = rt[copy].pack[1];
    assert_eq!(
        (rt[copy].pack.clone(), rt.outer(own)?, rt[own].watched.get(&rt)),
        (vec![copy, own, outsider], Some(copy.erase()), Some(copy))
    );
    assert_eq!(
        (rt[copy].id, rt[copy].scratch, rt[copy].loot[0].count, rt[copy].loot[0].cache),
        (0, 0, 3, 0)
    );

    let (plain, fresh) = (
        rt.object::<Monster>().template(source).build()?,
        rt.object::<Monster>().template(source).copy_transients_from_defaults().build()?,
    );
    assert_eq!(
        (rt[plain].scratch, rt[fresh].scratch, rt[fresh].id, rt[fresh].loot[0].count),
        (2, 0, 0, 3)
    );
    Ok(())
}

#[cfg(debug_assertions)]
#[test]
fn a_value_that_the_constructor_makes_afresh_is_warned_of_once() {
    #[derive(UClass)]
    #[uclass(manual)]
    struct Lottery {
        #[uproperty(default = uobject::Guid::random())]
        ticket: uobject::Guid,
    }
    let mut rt = Runtime::builder().class::<Lottery>().build().unwrap();
    let warnings = warnings_during(|| {
        (0..3).for_each(|_| _ = (rt.new_object::<Lottery>(), rt.new_object::<Boss>()))
    });
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_mentions(&warnings[0], &["Lottery.ticket", "post_init_properties"]);
}

#[test]
fn no_hook_runs_after_a_constructor_has_failed_or_panicked() {
    let (mut rt, _) = garage();
    for step in ["construct", "panic in construct"] {
        step.contains("panic").then(require_unwinding);
        FAILING.set(step);
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| rt.new_object::<Truck>()));
        assert!(!matches!(outcome, Ok(Ok(_))));
        assert_eq!(take_log(), ["Vehicle construct 2", "Wheel construct 1", "Truck construct 2"]);
    }
}

#[test]
fn an_instance_does_not_share_what_stands_behind_a_proxy() -> Result<()> {
    use std::sync::{Arc, Mutex};
    struct Unlocked;
    impl uobject::Proxy<Arc<Mutex<u32>>> for Unlocked {
        type Repr = u32;
        fn initial() -> Arc<Mutex<u32>> {
            Arc::default()
        }
        fn to_repr(value: &Arc<Mutex<u32>>) -> u32 {
            *value.lock().unwrap()
        }
        fn from_repr(repr: u32) -> Result<Arc<Mutex<u32>>> {
            Ok(Arc::new(Mutex::new(repr)))
        }
    }
    #[derive(UClass)]
    #[uclass(manual)]
    struct Counter {
        #[uproperty(with = Unlocked)]
        count: Arc<Mutex<u32>>,
    }

    let mut rt = Runtime::builder().class::<Counter>().build()?;
    let first = rt.new_object::<Counter>()?;
    *rt[first].count.lock().unwrap() = 7;
    let copy = rt.duplicate_object(first)?;
    *rt[copy].count.lock().unwrap() += 1;
    let all = [rt.default_object::<Counter>(), first, copy, rt.new_object()?];
    assert_eq!(all.map(|counter| *rt[counter].count.lock().unwrap()), [0, 7, 8, 0]);
    Ok(())
}
