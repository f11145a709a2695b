//! Playing N frames, saving, loading and playing M more gives the same state as playing N + M.
//!
//! Two games take the same seeded steps. One never loads. The other goes through many generations
//! of saves, patches and abandoned games, and has a client. A failure is shrunk to the steps that it needs.

use crate::support::*;
use std::collections::BTreeMap;
use uobject::net::{Client, ConnectionId, Server};

const FRAME: f32 = 0.125;
const LEVELS: [&str; 3] = ["/Game/Hub", "/Game/Cave", "/Game/Mine"];

const PACES: &str = "/Game/Paces.Paces";
const PATCHES: &str = "[/Game/Hub.Hub:PersistentLevel.A0]\nspeed=3\n[/Game/Cave.Cave:PersistentLevel.B1]\nspeed=2\nsteps=40
[/Game/Room.Room:PersistentLevel.A3]\nspeed=5\n[/Game/Dog]\nsteps=9";

thread_local!(static SAVES: MemoryFolder = MemoryFolder::new());

/// Every game runs with a mod.
fn modded(content: impl Into<uobject::package::Mount>) -> Runtime {
    let over = MemoryFolder::named("Mod");
    over.insert("Config/Patches.ini", PATCHES.as_bytes());
    let mut rt = Runtime::builder()
        .save_store(SAVES.with(MemoryFolder::clone))
        .mount("/Game", content)
        .mount("/Game", over)
        .build()
        .unwrap();
    rt.load_object::<DataTable>(PACES).unwrap();
    rt
}

/// Remembers everything that has happened, in order.
#[derive(UClass)]
struct Chronicle {
    #[uproperty(save_game)]
    digest: u64,
    #[uproperty(save_game)]
    next_id: u32,
}

fn chronicle(rt: &Runtime) -> Option<Obj<Chronicle>> {
    rt.find_inner(rt.transient_package(), "Chronicle")
}

fn record(rt: &mut Runtime, id: u32, event: u32) {
    if let Some(chronicle) = chronicle(rt) {
        rt[chronicle].digest = (rt[chronicle].digest ^ (u64::from(id) << 32 | u64::from(event)))
            .wrapping_mul(0x100_0000_01b3);
    }
}

#[derive(UClass)]
struct Gong {
    #[uclass(base)]
    base: SceneComponent,
    #[uproperty(save_game)]
    rings: u32,
}

#[umethods]
impl ComponentHooks for Gong {
    fn tick(mut this: This<Self>, _: f32) -> Result<()> {
        this.rings += 1;
        let (actor, rings) = (this.actor().retype::<Rover>(), this.rings);
        let id = this.rt()[actor].id;
        record(this.rt_mut(), id, rings);
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(blueprintable)]
struct Rover {
    #[uclass(base)]
    actor: Actor,
    #[uproperty]
    kind: u8,
    #[uproperty]
    speed: u32,
    #[uproperty(save_game, replicated)]
    id: u32,
    #[uproperty(save_game, replicated, blueprint_read_write)]
    steps: u32,
    #[uproperty(save_game)]
    friends: Vec<Obj<Rover>>,
    trail: Vec<u32>,
}

fn spawn_pet(this: &mut This<Rover>, offset: u32) -> Result<()> {
    let (id, owner) = (this.id + offset, this.handle());
    let pet = this.spawn_actor::<Rover>().owner(owner).deferred()?;
    (this.rt_mut()[pet].id, this.rt_mut()[pet].speed) = (id, 7);
    this.rt_mut().finish_spawning(pet)
}

#[umethods]
impl Lifecycle for Rover {
    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        archive.field("trail", &mut self.trail)
    }
}

#[umethods]
impl ActorHooks for Rover {
    fn construction_script(mut this: This<Self>) -> Result<()> {
        if this.kind == 1 && this.has_authority() { spawn_pet(&mut this, 1000) } else { Ok(()) }
    }

    fn begin_play(mut this: This<Self>) -> Result<()> {
        let id = this.id;
        record(this.rt_mut(), id, 1);
        if this.kind == 2 && this.has_authority() {
            this.steps += 100;
            this.set_timer(Timer::every(0.375), move |mut this| record(this.rt_mut(), id, 2))?;
            this.set_timer(Timer::after(0.5), |mut this| this.steps += 1000)?;
        }
        if this.kind == 3 && this.has_authority() {
            this.add_component::<Gong>().register()?;
            spawn_pet(&mut this, 2000)?;
        }
        Ok(())
    }

    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        if this.has_authority() {
            let id = this.id;
            let pace = this
                .rt()
                .find_object::<DataTable>(PACES)
                .map_or(Ok(0.0), |it| this.rt()[it].get::<Position>("Rover").map(|it| it.x))?;
            this.steps += this.speed + pace as u32;
            record(this.rt_mut(), id, delta.to_bits());
        }
        Ok(())
    }

    fn end_play(mut this: This<Self>, _: EndPlayReason) -> Result<()> {
        let id = this.id;
        record(this.rt_mut(), id, 3);
        Ok(())
    }
}

#[umethods]
impl Rover {
    #[ufunction]
    fn patrol(mut this: This<Self>) -> Result<()> {
        let roll = |mut this: This<Self>| {
            let world = this.world().expect("it plays");
            let roll = this.rt_mut()[world].random.integer(1..100);
            this.steps += roll as u32;
        };
        this.sequence(Self::PATROL_FN)
            .label("start")
            .wait(0.25)
            .then(roll)
            .wait_until(|this| this.steps % 2 == 0)
            .then(Self::chime)
            .jump("start")
            .end()
    }

    #[ufunction]
    fn chime(mut this: This<Self>) {
        let (id, steps) = (this.id, this.steps);
        this.trail.push(steps);
        record(this.rt_mut(), id, 4);
    }
}

fn blueprint(version: usize) -> String {
    let extra = "var mood: i32 = 3;".repeat(version % 2);
    format!(
        "extends Rover; #[save_game] var barks: i32 = 0; {extra}
         fn begin_play() {{ this.set_timer(0.25, \"bark\", true); }}
         fn bark() {{ this.barks += 1; this.steps += this.barks; }}"
    )
}

/// Each number picks among whatever there is, so any of the steps can be left out.
#[derive(Clone, Copy, Debug)]
enum Step {
    Spawn {
        kind: u8,
        level: usize,
    },
    Destroy(usize),
    Rename(usize),
    Move(usize),
    Attach(usize, usize),
    Befriend(usize, usize),
    Timer(usize, bool),
    Interval(usize, u8),
    Group(usize),
    Gong(usize),
    Frames(u8),
    Collect(usize),
    Stream(usize),
    Forget(usize),
    Undo(usize),
    Reload,
    ReloadTable(u8),
    Instance(usize),
    ChangeLevel(usize, usize),
    Travel(usize),
    Patrol(usize),
    Autosave,
    /// Only the second game does this: it saves, plays steps of this seed, and loads.
    Load(Load, u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Load {
    Restart,
    AfterPatch,
    Quick,
    FromHook,
}

fn steps(seed: u64, count: usize, may_load: bool) -> Vec<Step> {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let step = |_| {
        let (a, b) = (rng.usize(..100), rng.usize(..100));
        match rng.u8(..if may_load { 33 } else { 28 }) {
            0..3 => Step::Spawn { kind: rng.u8(..5), level: a },
            3 | 4 => Step::Destroy(a),
            5 => Step::Rename(a),
            6 => Step::Move(a),
            7 => Step::Attach(a, b),
            8 => Step::Befriend(a, b),
            9 | 10 => Step::Timer(a, rng.bool()),
            11 => Step::Interval(a, rng.u8(..4)),
            12 => Step::Group(a),
            13 => Step::Gong(a),
            14..17 => Step::Frames(rng.u8(1..4)),
            17 => Step::Collect(a * 5),
            18..21 => Step::Stream(a),
            21 => Step::Forget(a),
            22 => Step::Undo(a),
            23 if a % 2 == 0 => Step::Reload,
            23 => Step::ReloadTable(rng.u8(..3)),
            24 => Step::Instance(a),
            25 => Step::ChangeLevel(a, b),
            26 => Step::Travel(a),
            27 => Step::Patrol(a),
            28 => Step::Autosave,
            _ => Step::Load(
                [Load::Restart, Load::AfterPatch, Load::Quick, Load::FromHook][a % 4],
                rng.u64(..1000),
            ),
        }
    };
    (0..count).map(step).collect()
}

fn author() -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    content.insert("Dog.ubp", blueprint(0).into_bytes());
    let mut rt = mounted(&content);
    for (level, package) in LEVELS.into_iter().chain(["/Game/Room", "/Game/Isle"]).enumerate() {
        let world = rt.create_world(package)?;
        for (kind, name) in ["A", "B", "C", "D", "E"].into_iter().enumerate() {
            let class = if kind == 4 { rt.load_class("/Game/Dog")? } else { rt.class::<Rover>() };
            // A patch would change which names collide when an actor changes level, and so their order.
            let name = format!("{name}{}", level.min(LEVELS.len()));
            let rover = rt.spawn_actor::<Rover>(world).class(class).name(name).deferred()?;
            (rt[rover].kind, rt[rover].speed, rt[rover].id) =
                (kind as u8, kind as u32 % 2, (level * 10 + kind) as u32);
            rt.finish_spawning(rover)?;
        }
        save(&mut rt, package);
    }
    let paces = rt.create_table::<Position>("/Game/Paces")?;
    rt[paces].insert("Rover", Position::default())?;
    save(&mut rt, "/Game/Paces");
    Ok(content)
}

/// Renames actors without changing their order, and adds one that does nothing.
fn patch(content: &MemoryFolder, seed: u64) -> Result<()> {
    let (mut rt, package) = (mounted(content), LEVELS[seed as usize % 3]);
    let world = rt.load_world(package)?;
    for rover in rt
        .actors::<Rover>(world)
        .into_iter()
        .filter(|&it| u64::from(rt[it].id) % 2 == seed % 2)
        .collect::<Vec<_>>()
    {
        if rt[rover].id < 1000 {
            rt.rename(rover, &format!("{}0", rt.name(rover)?))?;
        }
    }
    rt.spawn_actor::<Actor>(world).spawn()?;
    rt.save_package(rt.package(world)?).map(drop)
}

struct Link {
    server: Server,
    client: Client,
    id: ConnectionId,
    rt: Runtime,
    world: Obj<World>,
}

struct Game {
    content: MemoryFolder,
    rt: Runtime,
    world: Obj<World>,
    link: Option<Link>,
    reloads: usize,
}

fn play(rt: &mut Runtime) -> Result<Obj<World>> {
    let world = rt.load_world(LEVELS[0])?;
    rt.begin_play(world).map(|()| world)
}

fn rovers(rt: &Runtime, world: Obj<World>) -> Vec<Obj<Rover>> {
    let mut all = rt.actors::<Rover>(world);
    all.sort_by_key(|&it| (rt[it].id, rt[it].steps));
    all
}

impl Game {
    fn new() -> Result<Self> {
        let content = author()?;
        let mut rt = modded(&content);
        let chronicle = rt.object::<Chronicle>().name("Chronicle").build()?;
        rt[chronicle].next_id = 100;
        rt.add_to_root_set(chronicle)?;
        let world = play(&mut rt)?;
        Ok(Self { content, rt, world, link: None, reloads: 0 })
    }

    fn connect(&mut self) -> Result<()> {
        // The client has the game as it is shipped.
        let packed =
            uobject::content::Pack::new().root("/Game/").to_bytes(&mounted(&self.content))?.0;
        let (mut server, mut rt) = (
            Server::new(&mut self.rt, self.world)?,
            modded(ContentArchive::from_bytes("Game.zip", packed)?),
        );
        let world = rt.load_world(LEVELS[0])?;
        self.link = Some(Link {
            id: server.connect(),
            server,
            client: Client::new(&mut rt, world)?,
            rt,
            world,
        });
        Ok(())
    }

    fn exchange(&mut self) -> Result<()> {
        let Some(Link { server, client, id, rt, .. }) = &mut self.link else { return Ok(()) };
        server.tick(&mut self.rt, FRAME)?;
        server.packets(*id).iter().for_each(|packet| client.receive(packet));
        client.tick(rt, FRAME)?;
        client.packets().iter().for_each(|packet| server.receive(*id, packet));
        Ok(())
    }

    fn take(&mut self, step: Step) -> Result<()> {
        let (rt, world) = (&mut self.rt, self.world);
        let all = rovers(rt, world);
        let pick = |number: usize| all.get(number % all.len().max(1)).copied();
        let level = |rt: &Runtime, name: &str| {
            rt[world]
                .levels()
                .iter()
                .copied()
                .find(|&it| rt.path_name(it).unwrap().starts_with(name))
        };
        let next_id = |rt: &mut Runtime| {
            let chronicle = chronicle(rt).expect("it is in the root set");
            rt[chronicle].next_id += 1;
            rt[chronicle].next_id
        };
        match step {
            Step::Spawn { kind, level: number } => {
                let (id, level) = (
                    next_id(rt),
                    level(rt, LEVELS[number % 3]).unwrap_or(rt[world].persistent_level()),
                );
                let class =
                    if kind == 4 { rt.load_class("/Game/Dog")? } else { rt.class::<Rover>() };
                let rover = rt.spawn_actor::<Rover>(level).class(class).deferred()?;
                (rt[rover].kind, rt[rover].speed, rt[rover].id) = (kind, id % 3, id);
                rt.finish_spawning(rover)?;
            }
            Step::Destroy(a) if let Some(a) = pick(a) => rt.destroy_actor(a)?,
            Step::Rename(a) if let Some(a) = pick(a) => {
                let name = format!("Z{}", next_id(rt));
                rt.rename(a, &name)?;
            }
            Step::Move(a) if let Some(rover) = pick(a) => {
                rt[rover].transform.translation.x += a as f32
            }
            // It may make a circle.
            Step::Attach(a, b) if let Some((a, b)) = pick(a).zip(pick(b)) => {
                _ = rt.attach(a, b, Keep::Relative)
            }
            Step::Befriend(a, b) if let Some((a, b)) = pick(a).zip(pick(b)) => {
                rt[a].friends.push(b)
            }
            Step::Timer(a, repeats) if let Some(rover) = pick(a) => {
                let seconds = (a % 5 + 1) as f32 * FRAME;
                rt.call_later(
                    rover,
                    if repeats { Timer::every(seconds) } else { Timer::after(seconds) },
                    Rover::CHIME_FN,
                )?;
            }
            Step::Interval(a, frames) if let Some(a) = pick(a) => {
                rt[a].tick.interval = f32::from(frames) * FRAME
            }
            Step::Group(a) if let Some(rover) = pick(a) => {
                rt[rover].tick.group = [TickGroup::PrePhysics, TickGroup::PostUpdate][a % 2]
            }
            Step::Gong(a) if let Some(rover) = pick(a) => {
                match (rt.component::<Gong>(rover), a % 3) {
                    (None, _) => _ = rt.add_component::<Gong>(rover).register()?,
                    (Some(gong), 0) => rt.destroy_component(gong)?,
                    (Some(gong), _) if rt[gong].is_registered() => {
                        // It keeps its turn until a frame has passed it over.
                        rt.unregister_component(gong)?;
                        rt.tick_world(world, FRAME)?;
                    }
                    (Some(gong), _) => rt.register_component(gong)?,
                }
            }
            Step::Frames(count) => (0..count).try_for_each(|_| rt.tick_world(world, FRAME))?,
            Step::Collect(work) => _ = rt.gc_step(Budget::Work(work))?,
            Step::Stream(a) => match level(rt, LEVELS[a % 2 + 1]) {
                Some(level) => rt.stream_out(level)?,
                None => _ = rt.stream_in(world, LEVELS[a % 2 + 1])?,
            },
            Step::Forget(a) => _ = rt.forget_level(world, LEVELS[a % 2 + 1])?,
            Step::Undo(a) if let Some(a) = pick(a) => {
                rt.transaction("Cheat", |rt| {
                    rt[a].steps += 5000;
                    rt.rename(a, "Cheater")?;
                    rt.spawn_actor::<Actor>(world).name("Decoy").spawn()?;
                    rt.add_component::<SceneComponent>(a).name("Halo").register()
                })?;
                rt.undo()?;
            }
            Step::Instance(a) => {
                let room = LevelSource::instance("/Game/Room", "Room", Vec3::X * 500.0);
                match rt.streaming_state(world, &room)? {
                    StreamingState::In(level) => rt.stream_out(level)?,
                    _ if a % 2 == 0 => _ = rt.stream_in(world, &room)?,
                    _ => rt.begin_stream_in(world, &room)?,
                }
                while let StreamingState::Loading(_) = rt.streaming_state(world, &room)? {
                    rt.advance_streaming(world, std::time::Duration::ZERO)?;
                }
            }
            Step::ChangeLevel(a, b) if let Some((a, b)) = pick(a).zip(level(rt, LEVELS[b % 3])) => {
                rt.move_to_level(a, b)?
            }
            // Only the hub has streamed levels, so the party comes back at once.
            Step::Travel(a) => {
                rt.travel(world, Travel::to("/Game/Isle").with(pick(a)))?;
                rt.tick_world(world, FRAME)?;
                let party = rovers(rt, world).into_iter().skip(a % 4).step_by(3);
                rt.travel(world, Travel::to(LEVELS[0]).with(party))?;
            }
            Step::Patrol(a) if let Some(a) = pick(a) => _ = rt.call_by_name(a, "patrol", &[])?,
            Step::Reload => {
                self.reloads += 1;
                self.content.insert("Dog.ubp", blueprint(self.reloads).into_bytes());
                assert!(rt.reload_blueprints()?.errors.is_empty());
            }
            Step::ReloadTable(pace) => {
                let mut author = mounted(&self.content);
                let paces = author.load_object::<DataTable>(PACES)?;
                author[paces].insert("Rover", Position { x: pace.into(), y: 0.0 })?;
                save(&mut author, "/Game/Paces");
                assert!(rt.reload_tables().is_empty());
            }
            Step::Autosave => _ = rt.autosave("auto", &SaveHeader::new("Auto"))?,
            _ => {}
        }
        self.exchange()
    }

    fn load(&mut self, how: Load, seed: u64) -> Result<()> {
        let (file, header) = ("slot", SaveHeader::new("Slot"));
        let report = match seed % 4 {
            0 => self.rt.save_game(file, &header)?,
            1 => self.rt.save_game_with(
                file,
                &header,
                SaveOptions::new().encoding(Encoding::Text),
            )?,
            _ => self.rt.autosave(file, &header)?.wait()?,
        };
        assert!(report.dropped.is_empty(), "{report:?}");
        // A load does not take back a change of the content.
        let abandoned = steps(seed, seed as usize % 7, false).into_iter();
        abandoned
            .filter(|it| !matches!(it, Step::ReloadTable(_)))
            .try_for_each(|step| self.take(step))?;
        let report = match how {
            Load::Quick => self.rt.load_game(file)?,
            Load::FromHook => {
                self.rt.set_timer(self.world, Timer::after(0.0), move |mut this| {
                    this.rt_mut().load_game(file).map(drop)
                })?;
                self.rt.tick_world(self.world, FRAME)?;
                self.rt.take_load_report().expect("the frame has ended")
            }
            Load::Restart | Load::AfterPatch => {
                (how == Load::AfterPatch).then(|| patch(&self.content, seed)).transpose()?;
                (self.link, self.rt) = (None, modded(&self.content));
                let report = self.rt.load_game(file)?;
                self.world = play(&mut self.rt)?;
                self.connect()?;
                report
            }
        };
        assert!(report.unplaced.is_empty(), "{report}");
        Ok(())
    }

    fn state(&self) -> Vec<String> {
        let rt = &self.rt;
        let id = |object: Obj| {
            rt.cast::<Rover>(object)
                .filter(|&it| rt.is_valid(it) && rt[it].world() == Some(self.world))
                .map(|it| rt[it].id)
        };
        let describe = |rover: Obj<Rover>| {
            let Rover { id: own, kind, speed, steps, friends, trail, actor } = &rt[rover];
            let friends: Vec<_> = friends.iter().filter_map(|it| id(it.erase())).collect();
            let gongs = actor.components().iter().filter_map(|&it| rt.cast::<Gong>(it));
            let gongs: Vec<_> = gongs.map(|it| (rt[it].rings, rt[it].is_registered())).collect();
            let timers: Vec<_> = rt
                .timers_of(rover, Rover::CHIME_FN)
                .into_iter()
                .map(|it| rt.time_left(it))
                .collect();
            let (parent, at) =
                (rt.attach_parent(rover).and_then(id), actor.transform.translation.x);
            format!(
                "{own}: {kind} {speed} {steps} {friends:?} {trail:?} {gongs:?} {timers:?} {parent:?} {at}"
            )
        };
        let whole = format!(
            "{} {}",
            rt[chronicle(rt).expect("it is in the root set")].digest,
            rt[self.world].time()
        );
        rovers(rt, self.world).into_iter().map(describe).chain([whole]).collect()
    }

    fn check_client(&mut self) -> Result<()> {
        (0..6).try_for_each(|_| self.exchange())?;
        let link = self.link.as_ref().expect("the second game has one");
        let seen = |rt: &Runtime, world| {
            Vec::from_iter(rovers(rt, world).into_iter().map(|it| (rt[it].id, rt[it].steps)))
        };
        assert_eq!(seen(&link.rt, link.world), seen(&self.rt, self.world), "the client differs");
        assert!(link.client.controller().is_some());
        Ok(())
    }
}

fn run(steps: &[Step]) -> Result<()> {
    let (mut plain, mut saved) = (Game::new()?, Game::new()?);
    saved.connect()?;
    for &step in steps.iter().chain(&[Step::Frames(5)]) {
        match step {
            Step::Load(how, seed) => saved.load(how, seed)?,
            Step::Autosave => saved.take(step)?,
            _ => plain.take(step).and_then(|()| saved.take(step))?,
        }
        let states = [plain.state(), saved.state()];
        let mut counts = BTreeMap::<_, i32>::new();
        states.iter().zip([1, -1]).for_each(|(all, sign)| {
            all.iter().for_each(|it| *counts.entry(it).or_default() += sign)
        });
        counts.retain(|_, count| *count != 0);
        assert!(counts.is_empty(), "after {step:?}, the games differ: {counts:?}");
        matches!(step, Step::Load(..)).then(|| saved.check_client()).transpose()?;
    }
    saved.check_client()
}

fn failure(steps: &[Step]) -> Option<String> {
    match std::panic::catch_unwind(|| run(steps)) {
        Ok(result) => result.err().map(|error| error.to_string()),
        Err(payload) => {
            Some(payload.downcast_ref::<String>().cloned().unwrap_or_else(|| "a panic".into()))
        }
    }
}

/// Leaves out ever shorter runs of steps, for as long as the rest still fails.
fn shrink(mut steps: Vec<Step>) -> Vec<Step> {
    for length in [16, 8, 4, 2, 1, 1] {
        for start in (0..steps.len()).step_by(length).rev() {
            let rest =
                [&steps[..start.min(steps.len())], steps.get(start + length..).unwrap_or_default()]
                    .concat();
            if failure(&rest).is_some() {
                steps = rest;
            }
        }
    }
    steps
}

#[test]
fn a_loaded_game_plays_on_as_the_saved_one_would_have() {
    let seeds = std::env::var("SEAM_SEEDS").map_or(30, |count| count.parse().unwrap());
    let shrunk = |seed| {
        let all = steps(seed, 60, true);
        let needed = failure(&all).map(|_| shrink(all))?;
        Some(format!("seed {seed} needs {needed:?}: {}\n", failure(&needed)?))
    };
    let failures: String = (0..seeds).filter_map(shrunk).take(4).collect();
    assert!(failures.is_empty(), "{failures}");
}
