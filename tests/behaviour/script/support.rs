//! A native class that offers some of itself to scripts.

pub use crate::world::support::*;
pub use uobject::script::ScriptSettings;

#[uinterface(blueprintable)]
pub trait Startled {
    fn startle(&mut self, loudness: f32) -> bool;
}

#[derive(UClass)]
#[uclass(blueprintable)]
pub struct Sting {
    #[uclass(base)]
    pub base: SceneComponent,
    #[uproperty(blueprint_read_write, default = 1)]
    pub venom: i32,
}

/// Something wild.
#[derive(UClass)]
#[uclass(blueprintable)]
pub struct Critter {
    #[uclass(base)]
    pub base: Actor,
    /// What keeps it going.
    #[uproperty(blueprint_read_write, default = 10.0)]
    pub vigour: f32,
    #[uproperty(blueprint_read_only, default = 4)]
    pub legs: u8,
    #[uproperty]
    pub secret: u32,
    #[uproperty(blueprint_read_write)]
    pub den: Position,
    #[uproperty(blueprint_read_write)]
    pub hoard: Vec<Loot>,
    #[uproperty(blueprint_read_write)]
    pub order: Order,
    #[uproperty(blueprint_read_write)]
    pub rival: Option<Obj<Critter>>,
    #[uproperty(blueprint_read_write)]
    pub on_cry: DynamicMulticast<fn(f32)>,
}

#[umethods]
impl Critter {
    /// How hard it bites.
    #[ufunction(overridable, blueprint_callable)]
    pub fn bite(&self, anger: f32) -> f32 {
        anger * 2.0
    }

    #[ufunction(blueprint_callable)]
    fn bite_twice(mut this: This<Self>) -> Result<f32> {
        Ok(this.handle().bite(1.0, this.rt_mut())? + this.handle().bite(2.0, this.rt_mut())?)
    }

    #[ufunction(blueprint_callable)]
    fn note(&self, text: String) {
        log(text);
    }

    #[ufunction(overridable)]
    fn tell_secret(&self) -> u32 {
        self.secret
    }
}

pub struct Zoo {
    pub content: MemoryFolder,
    pub rt: Runtime,
    pub world: Obj<World>,
}

impl Zoo {
    /// A playing world, and Blueprints by name.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let zoo = Self { world: playing(&mut rt), content, rt };
        files.iter().for_each(|(name, text)| zoo.write(name, text));
        zoo
    }

    pub fn write(&self, name: &str, text: &str) {
        self.content.insert(&format!("{name}.ubp"), text.as_bytes());
    }

    pub fn spawn(&mut self, name: &str) -> Result<Obj<Critter>> {
        let class = self.rt.load_class(&format!("/Game/{name}"))?;
        self.rt.spawn_actor(self.world).class(class).spawn()
    }

    pub fn run(&mut self, critter: Obj<Critter>, function: &str) -> Result<()> {
        self.rt.call_by_name(critter, function, &[]).map(drop)
    }

    pub fn text(&self, critter: Obj<Critter>, path: &str) -> String {
        self.rt.export_text(critter, path).unwrap()
    }

    pub fn settings(&mut self) -> &mut ScriptSettings {
        let settings = self.rt.default_object();
        &mut self.rt[settings]
    }
}

/// Runs code that stands on line 3 of `Trial.ubp`.
pub fn trial(code: &str) -> Result<(Zoo, Obj<Critter>)> {
    let mut zoo = Zoo::new(&[("Trial", &format!("extends Critter;\nfn go() {{\n{code}\n}}"))]);
    let critter = zoo.spawn("Trial")?;
    zoo.run(critter, "go").map(|()| (zoo, critter))
}

#[track_caller]
pub fn assert_fails_at<T>(result: Result<T>, file: &str, line: usize, part: &str) {
    let error = result.err().unwrap_or_else(|| panic!("no error with `{part}`"));
    assert_mentions(&error, &[&format!("{file}.ubp"), part]);
    assert_eq!(error.line(), Some(line), "{error}");
}
