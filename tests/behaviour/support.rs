//! Classes and helpers that many tests share.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::time::Duration;
pub use uobject::prelude::*;
pub use uobject::{ErrorKind, Result};

#[derive(UEnum, Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Idle,
    Follow(Option<Obj<Monster>>),
    Patrol {
        points: Vec<(i16, i16)>,
        looped: bool,
    },
}

#[derive(UStruct, Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    #[uproperty]
    pub x: f32,
    #[uproperty(clamp = -5.0..=5.0)]
    pub y: f32,
}

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
pub struct Loot {
    #[uproperty]
    pub item: String,
    #[uproperty]
    pub count: u32,
    #[uproperty]
    pub owner: Option<Obj<Monster>>,
    #[uproperty(transient)]
    pub cache: u8,
}

#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Weapon {
    #[uproperty(default = 10.0)]
    pub damage: f32,
}

/// Something to fight.
#[derive(UClass)]
#[uclass(module = "Test", meta(icon = "skull"))]
pub struct Monster {
    /// Hit points.
    #[uproperty(edit_anywhere, category = "Stats", default = 100.0, clamp(min = 0, max = 1000))]
    pub max_health: f32,
    #[uproperty(default = true)]
    pub alive: bool,
    #[uproperty]
    pub position: Position,
    #[uproperty(default = vec!["wild".into(), "small".into()])]
    pub tags: Vec<String>,
    #[uproperty]
    pub loot: Vec<Loot>,
    #[uproperty]
    pub stats: HashMap<String, i32>,
    #[uproperty]
    pub weapon: Option<Obj<Weapon>>,
    #[uproperty]
    pub target: Option<Obj<Monster>>,
    #[uproperty]
    pub pack: Vec<Obj<Monster>>,
    #[uproperty]
    pub watched: WeakObj<Monster>,
    #[uproperty(transient)]
    pub scratch: u32,
    #[uproperty(duplicate_transient)]
    pub id: u32,
}

#[umethods]
impl Lifecycle for Monster {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.weapon = Some(init.create_default_subobject("Weapon")?);
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Boss {
    #[uproperty]
    pub phase: u64,
    #[uclass(base)]
    pub base: Monster,
}

#[umethods]
impl Lifecycle for Boss {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.max_health = 500.0;
        let weapon = init.weapon.expect("the parent has run");
        init.rt_mut()[weapon].damage = 25.0;
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Node {
    #[uproperty]
    pub next: Option<Obj<Node>>,
    #[uproperty]
    pub many: Vec<Obj<Node>>,
    #[uproperty]
    pub value: u64,
}

bitflags::bitflags! {
    #[derive(UFlags, Clone, Copy, Debug, PartialEq)]
    pub struct Damage: u8 {
        const FIRE = 1;
        const ICE = 2;
    }
}

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
pub struct Tree<T> {
    #[uproperty]
    pub value: T,
    #[uproperty]
    pub children: Vec<Self>,
}

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
pub struct Meters(#[uproperty] pub f64);

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
pub struct Empty {
    pub not_a_property: u8,
}

pub struct AsText;

impl uobject::Proxy<std::net::Ipv4Addr> for AsText {
    type Repr = String;

    fn initial() -> std::net::Ipv4Addr {
        std::net::Ipv4Addr::UNSPECIFIED
    }

    fn to_repr(value: &std::net::Ipv4Addr) -> String {
        value.to_string()
    }

    fn from_repr(repr: String) -> Result<std::net::Ipv4Addr> {
        repr.parse().map_err(uobject::Error::other)
    }
}

/// Has a property of every kind.
#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Everything {
    #[uproperty]
    pub signed: (i8, i16, i32, i64, i128, isize),
    #[uproperty]
    pub unsigned: (u8, u16, u32, u64, u128, usize),
    #[uproperty]
    pub floats: Vec<(f32, f64)>,
    #[uproperty]
    pub texts: (char, String, Name, Text, PathBuf),
    #[uproperty]
    pub duration: Duration,
    #[uproperty]
    pub orders: VecDeque<Order>,
    #[uproperty]
    pub nested: Vec<Option<Option<Box<String>>>>,
    #[uproperty]
    pub array: [[u8; 2]; 3],
    #[uproperty]
    pub hashed: HashMap<Name, HashSet<u32, foldhash::fast::RandomState>>,
    #[uproperty]
    pub sorted: BTreeMap<i32, BTreeSet<String>>,
    #[uproperty]
    pub damage: Damage,
    #[uproperty]
    pub trees: (Tree<u8>, Tree<String>),
    #[uproperty]
    pub meters: Meters,
    #[uproperty]
    pub empties: Vec<Empty>,
    #[uproperty]
    pub any: Vec<InstancedStruct>,
    #[uproperty(with = AsText)]
    pub address: std::net::Ipv4Addr,
    #[uproperty]
    pub soft: SoftObj<Monster>,
    #[uproperty]
    pub lazy: LazyObj<Monster>,
    #[uproperty]
    pub class: SubclassOf<Monster>,
}

/// Fills every property with awkward values.
pub fn randomize(all: &mut Everything, rng: &mut fastrand::Rng) {
    const TEXTS: [&str; 9] = [
        "",
        "None",
        "Some(x)",
        "a\"b\\",
        " (x=1,y) ",
        "line\nbreak\r\t\u{1b}[0m",
        "ünï😀",
        "http://x;y",
        "\\u0041",
    ];
    const FLOATS: [f64; 7] =
        [0.1, -0.0, f64::INFINITY, f64::NAN, f64::MIN_POSITIVE, 1e21, 7.038531e-26];
    let text = |rng: &mut fastrand::Rng| TEXTS[rng.usize(..TEXTS.len())].to_owned();
    all.signed = (
        rng.i8(..),
        rng.i16(..),
        rng.i32(..),
        rng.i64(..),
        [i128::MIN, rng.i128(..)][rng.usize(..2)],
        rng.isize(..),
    );
    all.unsigned = (
        rng.u8(..),
        rng.u16(..),
        rng.u32(..),
        rng.u64(..),
        [u128::MAX, rng.u128(..)][rng.usize(..2)],
        rng.usize(..),
    );
    all.floats = FLOATS.into_iter().chain([rng.f64()]).map(|float| (float as f32, float)).collect();
    all.texts = (
        rng.char(..),
        text(rng),
        text(rng).into(),
        Text::new(text(rng), text(rng), text(rng)),
        text(rng).into(),
    );
    all.duration = Duration::new(rng.u64(..), rng.u32(..1_000_000_000));
    all.orders = [
        Order::Idle,
        Order::Follow(None),
        Order::Patrol { points: vec![(rng.i16(..), 2)], looped: rng.bool() },
    ]
    .into();
    all.nested = vec![None, Some(None), Some(Some(text(rng).into()))];
    all.array[rng.usize(..3)] = [rng.u8(..), 1];
    all.hashed = (0..4)
        .map(|key| (format!("Key {key}").into(), (0..5).map(|_| rng.u32(..)).collect()))
        .collect();
    all.sorted = (0..3).map(|_| (rng.i32(..), [text(rng), text(rng)].into())).collect();
    all.damage = Damage::from_bits_retain(rng.u8(..));
    all.trees = (
        Tree { value: 1, children: vec![Tree { value: rng.u8(..), children: vec![] }] },
        Tree { value: text(rng), children: vec![] },
    );
    all.meters = Meters(rng.f64());
    all.empties = vec![Empty::default(); rng.usize(1..4)];
    all.any = vec![
        InstancedStruct::default(),
        InstancedStruct::new(Meters(2.5)),
        InstancedStruct::new(Position { x: 1.0, y: rng.f32() }),
    ];
    all.address = rng.u32(..).into();
    all.soft = SoftObj::new("/Game/Elsewhere.Thing");
    all.class = SubclassOf::of::<Boss>();
}

pub const ENCODINGS: [Encoding; 3] = [Encoding::Tagged, Encoding::Unversioned, Encoding::Text];

pub fn runtime() -> Runtime {
    Runtime::new().unwrap()
}

pub fn mounted(content: &MemoryFolder) -> Runtime {
    Runtime::builder().mount("/Game", content).build().unwrap()
}

pub fn asset<T: UClass>(rt: &mut Runtime, package: &str, name: &str) -> Obj<T> {
    let package = rt.create_package(package).unwrap();
    rt.object()
        .outer(package)
        .name(name)
        .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
        .build()
        .unwrap()
}

pub fn save_as(
    rt: &mut Runtime,
    package: &str,
    encoding: Encoding,
) -> uobject::package::SaveReport {
    rt.save_package_with(rt.find_package(package).unwrap(), SaveOptions::new().encoding(encoding))
        .unwrap()
}

pub fn save(rt: &mut Runtime, package: &str) -> uobject::package::SaveReport {
    rt.save_package(rt.find_package(package).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in: {text}"));
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind, parts: &[&str]) {
    let error = result.err().expect("an error");
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(error, parts);
}

/// The runner for wasm knows this message, and skips the rest of the test.
pub fn require_unwinding() {
    if cfg!(panic = "abort") {
        panic!("this platform cannot catch a panic");
    }
}

/// As [`require_unwinding`].
pub fn require_threads() {
    if cfg!(target_family = "wasm") {
        panic!("this platform has no threads");
    }
}

pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    require_unwinding();
    let payload =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).err().expect("a panic");
    payload
        .downcast_ref::<String>()
        .cloned()
        .or(payload.downcast_ref::<&str>().map(|text| text.to_string()))
        .unwrap()
}

thread_local! {
    static EVENTS: RefCell<Vec<String>> = RefCell::default();
    static WARNINGS: RefCell<Vec<String>> = RefCell::default();
}

/// Notes that a hook ran. Each test has a thread, and so a log, of its own.
pub fn log(event: impl Into<String>) {
    EVENTS.with_borrow_mut(|events| events.push(event.into()));
}

pub fn take_log() -> Vec<String> {
    EVENTS.take()
}

pub fn warnings_during(work: impl FnOnce()) -> Vec<String> {
    use tracing::span::{Attributes, Id, Record};
    struct Collect;
    impl tracing::Subscriber for Collect {
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn event(&self, event: &tracing::Event<'_>) {
            event.record(&mut |_: &tracing::field::Field, text: &dyn std::fmt::Debug| {
                WARNINGS.with_borrow_mut(|all| all.push(format!("{text:?}")))
            });
        }
        fn new_span(&self, _: &Attributes<'_>) -> Id {
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }
    static INSTALL: std::sync::Once = std::sync::Once::new();
    INSTALL.call_once(|| tracing::subscriber::set_global_default(Collect).unwrap());
    tracing::callsite::rebuild_interest_cache();
    WARNINGS.take();
    work();
    WARNINGS.take()
}
