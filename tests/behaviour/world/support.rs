//! An actor and a component that log every hook, and can be told what to do in them.

pub use crate::support::*;
use std::cell::RefCell;
use std::rc::Rc;

type Reaction = Rc<dyn Fn(&mut Runtime, Obj, &str) -> Result<()>>;

thread_local! {
    static REACTION: RefCell<Option<Reaction>> = const { RefCell::new(None) };
}

/// Has every hook on this thread call `reaction` with its object and its name.
pub fn react(reaction: impl Fn(&mut Runtime, Obj, &str) -> Result<()> + 'static) {
    REACTION.set(Some(Rc::new(reaction)));
}

fn hook<T: UClass>(mut this: This<T>, name: &str) -> Result<()> {
    let object = this.handle().erase();
    log(format!("{}.{name}", this.rt().name(object)?));
    REACTION
        .with_borrow(Clone::clone)
        .map_or(Ok(()), |reaction| reaction(this.rt_mut(), object, name))
}

/// The logged events that have `part` in them.
pub fn logged(part: &str) -> Vec<String> {
    take_log().into_iter().filter(|event| event.contains(part)).collect()
}

#[uinterface]
pub trait Lit {}

#[derive(UClass)]
pub struct Lamp {
    #[uclass(base)]
    pub base: SceneComponent,
    #[uproperty(save_game)]
    pub brightness: u32,
}

#[umethods]
impl Lit for Lamp {}

#[umethods]
impl ComponentHooks for Lamp {
    fn on_component_created(this: This<Self>) -> Result<()> {
        hook(this, "created")
    }

    fn on_register(this: This<Self>) -> Result<()> {
        hook(this, "register")
    }

    fn initialize_component(this: This<Self>) -> Result<()> {
        hook(this, "initialize")
    }

    fn begin_play(this: This<Self>) -> Result<()> {
        hook(this, "begin_play")
    }

    fn tick(this: This<Self>, delta: f32) -> Result<()> {
        hook(this, &format!("tick {delta}"))
    }

    fn end_play(this: This<Self>, reason: EndPlayReason) -> Result<()> {
        hook(this, &format!("end_play {reason:?}"))
    }

    fn uninitialize_component(this: This<Self>) -> Result<()> {
        hook(this, "uninitialize")
    }

    fn on_unregister(this: This<Self>) -> Result<()> {
        hook(this, "unregister")
    }
}

#[derive(UClass)]
pub struct Tower {
    #[uclass(base)]
    pub base: Actor,
    #[uproperty]
    pub lamp: Option<Obj<Lamp>>,
    /// How many lamps the construction script adds.
    #[uproperty]
    pub floors: u32,
    #[uproperty(save_game)]
    pub gold: u32,
    #[uproperty(save_game)]
    pub ally: Option<Obj<Tower>>,
}

#[umethods]
impl Lifecycle for Tower {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.lamp = Some(init.create_default_subobject("Lamp")?);
        Ok(())
    }

    fn post_init_properties(this: This<Self>) -> Result<()> {
        if this.is_template() { Ok(()) } else { hook(this, "post_init") }
    }

    fn post_load(this: This<Self>) -> Result<()> {
        hook(this, "post_load")
    }
}

#[umethods]
impl ActorHooks for Tower {
    fn post_actor_created(this: This<Self>) -> Result<()> {
        hook(this, "created")
    }

    fn construction_script(mut this: This<Self>) -> Result<()> {
        for floor in 0..this.floors {
            this.add_component::<Lamp>().name(format!("Floor{floor}")).register()?;
        }
        hook(this, "script")
    }

    fn on_construction(this: This<Self>) -> Result<()> {
        hook(this, "on_construction")
    }

    fn pre_initialize_components(this: This<Self>) -> Result<()> {
        hook(this, "pre_initialize")
    }

    fn post_initialize_components(this: This<Self>) -> Result<()> {
        hook(this, "post_initialize")
    }

    fn begin_play(this: This<Self>) -> Result<()> {
        hook(this, "begin_play")
    }

    fn tick(this: This<Self>, delta: f32) -> Result<()> {
        hook(this, &format!("tick {delta}"))
    }

    fn end_play(this: This<Self>, reason: EndPlayReason) -> Result<()> {
        hook(this, &format!("end_play {reason:?}"))
    }
}

pub fn playing(rt: &mut Runtime) -> Obj<World> {
    let world = rt.create_world("/Game/Map").unwrap();
    rt.begin_play(world).unwrap();
    world
}

pub fn tower(rt: &mut Runtime, world: Obj<World>, name: &str) -> Obj<Tower> {
    rt.spawn_actor(world).name(name).spawn().unwrap()
}

/// The sorted names of the world's actors.
pub fn roll_call(rt: &Runtime, world: Obj<World>) -> Vec<String> {
    let mut names: Vec<_> = rt
        .actors::<Actor>(world)
        .into_iter()
        .map(|actor| rt.name(actor).unwrap().to_string())
        .collect();
    names.sort();
    names
}

pub fn snapshot(rt: &mut Runtime) -> Vec<u8> {
    rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict()).unwrap().0
}

pub fn find(rt: &Runtime, world: Obj<World>, name: &str) -> Obj<Tower> {
    rt.actors::<Tower>(world).into_iter().find(|&it| rt.name(it).unwrap() == name).expect(name)
}

/// Creates or changes a level's file.
pub fn author(
    content: &MemoryFolder,
    package: &str,
    change: impl FnOnce(&mut Runtime, Obj<World>),
) {
    let mut rt = mounted(content);
    let world = rt.load_world(package).or_else(|_| rt.create_world(package)).unwrap();
    change(&mut rt, world);
    save(&mut rt, package);
}

pub fn with_towers(levels: &[(&str, &[&str])]) -> MemoryFolder {
    let content = MemoryFolder::new();
    for (package, names) in levels {
        author(&content, package, |rt, world| {
            names.iter().for_each(|name| _ = tower(rt, world, name))
        });
    }
    content
}

pub fn play(content: &MemoryFolder, saved: Option<&[u8]>) -> (Runtime, Obj<World>, String) {
    let mut rt = mounted(content);
    let report =
        saved.map(|bytes| rt.load_game_from_bytes(bytes, LoadOptions::new()).unwrap().to_string());
    let world = rt.load_world("/Game/Hub").unwrap();
    rt.begin_play(world).unwrap();
    (rt, world, report.unwrap_or_default())
}
