//! Classes for the fuzzers to load into, and what each of them checks.

use std::collections::{BTreeSet, HashMap};
use uobject::package::Document;
use uobject::prelude::*;

#[derive(UEnum, Default)]
pub enum Order {
    #[default]
    Idle,
    Follow(Option<Obj<Unit>>),
    Repeat {
        times: u8,
        order: Box<Order>,
    },
}

#[derive(UStruct, Default)]
#[ustruct(version = 2)]
pub struct Stack {
    #[uproperty]
    pub item: Name,
    #[uproperty(clamp = 0..=99)]
    pub count: u32,
}

#[derive(UClass)]
pub struct Part {
    #[uproperty(save_game)]
    pub wear: f64,
}

#[derive(UClass)]
#[uclass(module = "Fuzz")]
pub struct Unit {
    #[uproperty(config, save_game)]
    pub health: f32,
    #[uproperty(config, save_game)]
    pub order: Order,
    #[uproperty(config, save_game)]
    pub stacks: Vec<Stack>,
    #[uproperty(config)]
    pub scores: HashMap<String, (i64, char)>,
    #[uproperty(config, save_game)]
    pub friends: BTreeSet<Obj<Unit>>,
    #[uproperty(config)]
    pub extra: InstancedStruct,
    #[uproperty(config)]
    pub title: Text,
    #[uproperty(config)]
    pub grid: [std::time::Duration; 2],
    #[uproperty(config)]
    pub kind: SubclassOf<Unit>,
    #[uproperty(config)]
    pub home: SoftObj<Unit>,
    #[uproperty]
    pub part: Option<Obj<Part>>,
}

#[umethods]
impl Lifecycle for Unit {
    fn construct(init: &mut ObjectInitializer<Self>) -> uobject::Result<()> {
        init.part = Some(init.create_default_subobject("Part")?);
        Ok(())
    }
}

/// Makes the checksums of a binary file right again, so that mutations get past them.
pub fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    const TABLE: std::ops::Range<usize> = 10..82;
    let mut file = bytes.to_vec();
    if file.len() >= TABLE.end + 4 {
        let mut start = TABLE.end + 4;
        for entry in TABLE.step_by(12) {
            let stored = u32::from_le_bytes(file[entry..entry + 4].try_into().unwrap()) as usize;
            let end = (start + stored).min(file.len());
            let checksum = crc32fast::hash(&file[start..end]);
            file[entry + 8..entry + 12].copy_from_slice(&checksum.to_le_bytes());
            start = end;
        }
        let checksum = crc32fast::hash(&file[..TABLE.end]);
        file[TABLE.end..TABLE.end + 4].copy_from_slice(&checksum.to_le_bytes());
    }
    file
}

/// A package either loads, and can then be saved and collected, or adds nothing.
pub fn check_package(bytes: &[u8]) {
    if let Ok(document) = Document::from_bytes(bytes) {
        let _ = (document.to_text(), document.to_tagged(true));
        let _ = Document::merge(&Document::default(), &document, &document);
    }
    let mut rt = Runtime::new().unwrap();
    let before = rt.object_count();
    match rt.load_package_from_bytes("/Game/Fuzzed", bytes, LoadOptions::new()) {
        Ok(loaded) => {
            let _ = rt.package_to_bytes(loaded.package, SaveOptions::new());
            rt.collect_garbage().unwrap();
        }
        Err(_) => assert_eq!(rt.object_count(), before),
    }
}

/// A runtime with a package that uses every kind of entry.
pub fn populated() -> uobject::Result<(Runtime, Obj<Package>)> {
    let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    let package = rt.create_package("/Game/Fuzzed")?;
    let class = ClassBuilder::new("/Game/Fuzzed.Elite", rt.class::<Unit>())
        .property(Field::with_default("ranks", vec![1_u8]))
        .subobject("Spare", rt.class::<Part>());
    let class = rt.define_class(class)?;
    let first =
        rt.object::<Unit>().outer(package).name("First").flags(ObjectFlags::PUBLIC).build()?;
    for (path, literal) in [
        ("order", "Repeat(times=2,order=Follow(/Game/Fuzzed.First))"),
        ("stacks", "((item=Gold,count=3))"),
        ("scores", "((a,(-1,x)))"),
        ("friends", "(/Game/Fuzzed.First)"),
        ("extra", "Stack(count=1)"),
        ("title", "NSLOCTEXT(a,b,c)"),
        ("grid", "(1.5,2)"),
        ("kind", "Elite"),
        ("home", "/Game/Other.Home"),
        ("part.wear", "0.5"),
    ] {
        rt.import_text(first, path, literal)?;
    }
    rt.object::<Unit>().outer(package).template(first).flags(ObjectFlags::STANDALONE).build()?;
    rt.object::<Unit>().outer(package).class(class).flags(ObjectFlags::PUBLIC).build()?;
    LazyObj::to(&mut rt, first)?;
    rt.save_package(package)?;
    Ok((rt, package))
}

#[derive(UStruct, Default)]
pub struct Ware {
    #[uproperty]
    pub title: Text,
    #[uproperty]
    pub note: String,
    #[uproperty]
    pub weight: f32,
    #[uproperty]
    pub stack: Stack,
    #[uproperty]
    pub sizes: Vec<i16>,
    #[uproperty]
    pub is_rare: bool,
}

/// A runtime whose content is the package of [`populated`], and one more file.
pub fn with_file(name: &str, bytes: &[u8]) -> uobject::Result<Runtime> {
    static PACKAGES: std::sync::LazyLock<[Vec<u8>; 2]> = std::sync::LazyLock::new(|| {
        let (mut rt, package) = populated().unwrap();
        let other = rt.create_package("/Game/Other").unwrap();
        let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
        rt.object::<Unit>().outer(other).name("Home").flags(flags).build().unwrap();
        [package, other].map(|it| rt.package_to_bytes(it, SaveOptions::new()).unwrap().0)
    });
    let content = MemoryFolder::new();
    content.insert("Fuzzed", &PACKAGES[0][..]);
    content.insert("Other", &PACKAGES[1][..]);
    content.insert(name, bytes);
    Runtime::builder().mount("/Game", content).build()
}
