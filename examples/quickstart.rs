//! Builds a small lair, collects its garbage, saves it, and loads it into a second runtime.

use uobject::prelude::*;

#[derive(UStruct, Clone, Debug, Default)]
struct Stack {
    #[uproperty]
    item: String,
    #[uproperty]
    count: u32,
}

#[derive(UClass)]
struct Claws {
    #[uproperty(edit_anywhere, default = 12.0)]
    damage: f32,
}

#[derive(UClass)]
struct Creature {
    /// Hit points at the start of a fight.
    #[uproperty(config, edit_anywhere, default = 100.0, clamp = 0.0..=1000.0)]
    health: f32,
    #[uproperty]
    hoard: Vec<Stack>,
    #[uproperty]
    claws: Option<Obj<Claws>>,
    #[uproperty]
    rival: Option<Obj<Creature>>,
}

#[umethods]
impl Lifecycle for Creature {
    fn construct(init: &mut ObjectInitializer<Self>) -> uobject::Result<()> {
        init.claws = Some(init.create_default_subobject("Claws")?);
        Ok(())
    }
}

#[derive(UClass)]
struct Dragon {
    #[uclass(base)]
    base: Creature,
    #[uproperty(default = 9.5)]
    wingspan: f32,
}

fn runtime(content: &MemoryFolder, dragon_health: u32) -> uobject::Result<Runtime> {
    let config = format!("[/Script/quickstart.Dragon]\nHealth={dragon_health}");
    Runtime::builder().config_text("Game", config).mount("/Game", content).build()
}

fn main() -> uobject::Result<()> {
    let content = MemoryFolder::new();
    let mut rt = runtime(&content, 500)?;

    let lair = rt.create_package("/Game/Lair")?;
    let ember =
        rt.object::<Dragon>().outer(lair).name("Ember").flags(ObjectFlags::STANDALONE).build()?;
    let knight = rt.object::<Creature>().outer(lair).name("Knight").build()?;
    rt[ember].rival = Some(knight);
    rt[knight].rival = Some(ember.upcast());
    rt[ember].hoard.push(Stack { item: "Gold".into(), count: 900 });
    rt.set_property(ember, "claws.damage", 40.0_f32)?;
    println!(
        "1. A dragon. Config gave it its health, and * marks what differs from its defaults:\n"
    );
    println!("{}\n", rt.dump(ember)?);

    let (first, second) = (rt.new_object::<Creature>()?, rt.new_object::<Creature>()?);
    rt[first].rival = Some(second);
    rt[second].rival = Some(first);
    let destroyed = rt.collect_garbage()?.destroyed;
    println!(
        "2. Two strays refer only to each other. The collector frees {destroyed} objects: both, and their claws."
    );
    println!("   The knight stays, and the collector can say why:\n");
    println!("{}\n", rt.reference_chain(knight)?.expect("the knight is alive"));

    let saved = rt.save_package(lair)?;
    println!(
        "3. The package's {} objects take {} bytes, as only the differences are saved.\n",
        saved.exports, saved.bytes
    );

    let mut later = runtime(&content, 750)?;
    let ember = later.load_object::<Dragon>("/Game/Lair.Ember")?;
    println!(
        "4. A later build gives dragons more health. The saved one follows, and keeps what was its own:\n"
    );
    println!("{}", later.dump(ember)?);
    Ok(())
}
