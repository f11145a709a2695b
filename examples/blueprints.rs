//! A constructor points a component at its actor. Where does it point in a Blueprint that is placed
//! in a level? At the Blueprint's default object, whose values the placed actor copies.
//!
//! The argument `place` writes the level `content/TestMap` anew.

use uobject::Result;
use uobject::prelude::*;

#[derive(UClass)]
struct TestComponent {
    #[uclass(base)]
    component: Component,
    #[uproperty(blueprint_read_only)]
    test_owner: Option<Obj<TestActor>>,
    #[uproperty(blueprint_read_only, instanced)]
    instanced_owner: Option<Obj<TestActor>>,
    #[uproperty(blueprint_read_only, transient)]
    late_owner: Option<Obj<TestActor>>,
}

#[derive(UClass)]
#[uclass(blueprintable)]
struct TestActor {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(blueprint_read_only)]
    test_component: Option<Obj<TestComponent>>,
}

#[umethods]
impl TestActor {
    #[ufunction(blueprint_callable)]
    fn say(&self, text: String) {
        println!("{text}");
    }
}

#[umethods]
impl Lifecycle for TestActor {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        let (this, part) = (Some(init.handle()), init.create_default_subobject("TestComponent")?);
        init.test_component = Some(part);
        let part = &mut init.rt_mut()[part];
        (part.test_owner, part.instanced_owner) = (this, this);
        Ok(())
    }
}

#[umethods]
impl ActorHooks for TestActor {
    fn post_initialize_components(mut this: This<Self>) -> Result<()> {
        let (actor, part) = (this.handle(), this.test_component.expect("a default subobject"));
        this.rt_mut()[part].late_owner = Some(actor);
        Ok(())
    }
}

fn runtime() -> Result<Runtime> {
    Runtime::builder()
        .mount("/Game", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/content"))
        .build()
}

fn place() -> Result<()> {
    let mut rt = runtime()?;
    let (world, class) = (rt.create_world("/Game/TestMap")?, rt.load_class("/Game/BP_TestActor")?);
    let placed = rt.spawn_actor::<TestActor>(world).class(class).name("Placed").spawn()?;
    rt.set_property(placed, "greeting", String::from("Good morning"))?;
    rt.save_package_with(rt.package(world)?, SaveOptions::new().encoding(Encoding::Text))?;
    Ok(())
}

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "place") {
        place()?;
    }
    let mut rt = runtime()?;
    let world = rt.load_world("/Game/TestMap")?;
    rt.begin_play(world)?;

    let placed = rt.actors::<TestActor>(world)[0];
    let part = &rt[rt[placed].test_component.expect("a default subobject")];
    assert_eq!(part.test_owner.map(Obj::erase), Some(rt.class_of(placed)?.default_object()));
    assert_eq!((part.instanced_owner, part.late_owner), (Some(placed), Some(placed)));
    rt.end_world(world)
}
