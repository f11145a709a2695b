//! Unreal's save games, on files that the tests build.

use crate::support::*;
use crate::unreal::files::{Tags, V, VERSIONS, sample, save_game, stack};
use std::collections::{BTreeMap, BTreeSet};
use uobject::unreal::{UnrealFile, UnrealSave};

const CLASS: &str = "/Script/Shooter.Progress";

#[derive(UEnum, Debug, Default, PartialEq)]
#[uenum(module = "Shooter", name = "EDifficulty")]
pub enum Difficulty {
    #[default]
    Easy,
    Hard,
}

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
#[ustruct(module = "Shooter")]
pub struct ItemStack {
    #[uproperty]
    pub item: Name,
    #[uproperty]
    pub count: i32,
}

#[derive(UClass)]
#[uclass(module = "Shooter")]
pub struct Progress {
    #[uproperty]
    player_name: String,
    #[uproperty]
    gold: i64,
    #[uproperty]
    hardcore: bool,
    #[uproperty]
    title: Text,
    #[uproperty]
    difficulty: Difficulty,
    #[uproperty]
    location: Vec3,
    #[uproperty]
    inventory: Vec<ItemStack>,
    #[uproperty]
    visited: BTreeSet<Name>,
    #[uproperty(default = [("Tutorial".into(), 1)].into())]
    scores: BTreeMap<String, i32>,
    #[uproperty(default = [4, 5, 6])]
    slots: [i32; 3],
    #[uproperty]
    portrait: SoftObj,
    #[uproperty(default = 3)]
    lives: i32,
}

#[track_caller]
pub fn assert_is_sample(progress: &Progress) {
    assert_eq!((&*progress.player_name, progress.gold, progress.hardcore), ("Zoë 😀", 250, true));
    assert_eq!(progress.title, Text::new("Game", "Rank", "Knight"));
    assert_eq!(
        (&progress.difficulty, progress.location),
        (&Difficulty::Hard, Vec3::new(1.0, 2.5, -3.0))
    );
    assert_eq!(progress.inventory[1..], [ItemStack { item: "Arrow_2".into(), count: 30 }]);
    assert_eq!(progress.visited, ["Cave".into()].into());
    assert_eq!(progress.scores, [("Arena".into(), 7), ("Tutorial".into(), 1)].into());
    assert_eq!((progress.slots, progress.lives), ([4, 5, 9], 3));
    assert_eq!(progress.portrait, SoftObj::new("/Game/Faces/Old.Old"));
}

fn with(mut tags: Tags, changes: Tags) -> Tags {
    for (name, value) in changes {
        match tags.iter_mut().find(|tag| tag.0 == name) {
            Some(tag) => tag.1 = value,
            None => tags.push((name, value)),
        }
    }
    tags
}

#[test]
fn a_save_of_any_version_loads_into_a_class_and_is_written_back_unchanged() -> Result<()> {
    for version in VERSIONS {
        let (mut rt, bytes) = (runtime(), save_game(version, CLASS, &sample()));
        let save = UnrealSave::<Progress>::from_bytes(&mut rt, &*bytes)?;
        rt.collect_garbage()?;
        assert_is_sample(&rt[save.object()]);
        assert_mentions(save.report(), &["Secret", "Wear"]);
        assert_eq!(save.to_bytes(&rt)?, bytes, "{version:?}");
    }
    Ok(())
}

#[test]
fn an_edit_gives_the_bytes_that_unreal_would_write_and_keeps_what_the_class_lacks() -> Result<()> {
    for version in VERSIONS {
        let mut rt = runtime();
        let save =
            UnrealSave::<Progress>::from_bytes(&mut rt, save_game(version, CLASS, &sample()))?;
        let progress = &mut rt[save.object()];
        (progress.player_name, progress.gold, progress.hardcore) = ("Al".into(), -1, false);
        (progress.difficulty, progress.location.y, progress.lives) = (Difficulty::Easy, 8.0, 1);
        progress.inventory.remove(0);
        progress.inventory.push(ItemStack { item: "Bread".into(), count: 2 });
        progress.visited.insert("Keep".into());
        progress.scores.remove("Tutorial");
        progress.slots[2] = 0;
        progress.portrait = SoftObj::new("/Game/Faces/New.New");

        let bread = V::Struct("ItemStack", vec![("Item", V::Name("Bread")), ("Count", V::Int(2))]);
        let changes = vec![
            ("PlayerName", V::Str("Al")),
            ("Gold", V::Int(-1)),
            ("bHardcore", V::Bool(false)),
            ("Difficulty", V::Enum("EDifficulty", "Easy")),
            ("Location", V::Vector([1.0, 8.0, -3.0])),
            ("Visited", V::Set(vec![V::Name("Cave"), V::Name("Keep")])),
            ("Scores", V::Map(vec![V::Str("Tutorial")], vec![(V::Str("Arena"), V::Int(7))])),
            ("Slots", V::At(2, V::Int(0).into())),
            ("Portrait", V::Soft("/Game/Faces/New.New")),
            ("Inventory", V::Array(vec![stack("Arrow_2", 30), bread])),
            ("Lives", V::Int(1)),
        ];
        let (written, expected) =
            (save.to_bytes(&rt)?, save_game(version, CLASS, &with(sample(), changes)));
        let differences = UnrealFile::from_bytes(&written)?
            .document()
            .diff(UnrealFile::from_bytes(&expected)?.document());
        assert_eq!(differences.len(), 0, "{version:?}: {differences:?}");
        assert_eq!(written, expected, "{version:?}");
    }
    Ok(())
}

#[test]
fn another_reader_agrees_with_the_built_files_and_with_new_tags() -> Result<()> {
    for version in VERSIONS {
        let mut rt = runtime();
        let save = UnrealSave::<Progress>::from_bytes(&mut rt, save_game(version, CLASS, &vec![]))?;
        let progress = &mut rt[save.object()];
        (progress.gold, progress.hardcore, progress.location) = (1 << 40, true, Vec3::splat(1.5));
        (progress.difficulty, progress.player_name) = (Difficulty::Hard, "Zoë".into());
        progress.inventory.push(ItemStack { item: "Bread".into(), count: 77 });
        progress.scores.insert("Arena".into(), 88);
        let theirs = |bytes: Vec<u8>| {
            let save = uesave::Save::read(&mut std::io::Cursor::new(bytes))
                .unwrap_or_else(|error| panic!("{version:?}: {error}"));
            serde_json::to_string(&save.root.properties).unwrap()
        };
        assert_mentions(
            theirs(save.to_bytes(&rt)?),
            &["1099511627776", "bHardcore", "1.5", "EDifficulty::Hard", "Zoë", "Bread", "77", "88"],
        );
        assert_mentions(
            theirs(save_game(version, CLASS, &sample())),
            &["Knight", "Arrow_2", "2.5", "Cave"],
        );
    }
    Ok(())
}

#[test]
fn a_save_needs_no_class() -> Result<()> {
    let (mut rt, folder) = (runtime(), tempfile::tempdir()?);
    let (class, file) = ("/Game/BP_Save.BP_Save_C", folder.path().join("Slot.sav"));
    let odd = ("Odd", V::Raw("FutureProperty", vec![1, 2, 3]));
    for version in VERSIONS {
        std::fs::write(&file, save_game(version, class, &with(sample(), vec![odd.clone()])))?;
        let save = UnrealSave::<Object>::load(&mut rt, &file)?;
        assert_mentions(save.report(), &["Odd", "FutureProperty"]);
        assert_eq!(rt.export_text(save.object(), "Inventory[1].Count")?, "30");
        rt.import_text(save.object(), "Inventory[1].Count", "31")?;
        save.write(&rt, &file)?;
        let inventory = ("Inventory", V::Array(vec![stack("Sword", 1), stack("Arrow_2", 31)]));
        assert_eq!(
            std::fs::read(&file)?,
            save_game(version, class, &with(sample(), vec![inventory, odd.clone()]))
        );
    }
    Ok(())
}

#[test]
fn a_value_that_does_not_fit_its_tag_is_not_written() -> Result<()> {
    let mut rt = runtime();
    let save =
        UnrealSave::<Progress>::from_bytes(&mut rt, save_game(VERSIONS[0], CLASS, &sample()))?;
    rt[save.object()].gold = 1 << 40;
    assert_mentions(save.to_bytes(&rt).unwrap_err(), &["Gold", "1099511627776"]);
    Ok(())
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let empty = save_game(VERSIONS[2], CLASS, &vec![]);
    let after_header = |bytes: &[u8]| [&empty[..empty.len() - 13], bytes, &[0xA7; 200]].concat();
    let wrong_size =
        |bytes| save_game(VERSIONS[7], CLASS, &vec![("Gold", V::Raw("IntProperty", bytes))]);
    for (bytes, cause) in [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n".to_vec(), "Git LFS"),
        (b"\xEF\xBB\xBFversion https://git-lfs.github.com/spec/v1\r\n".to_vec(), "Git LFS"),
        (vec![0x78, 0x9C, 1, 2, 3], "zlib"),
        (vec![0xC1, 0x83, 0x2A, 0x9E, 0, 0, 0, 0, 1], "compressed"),
        (vec![0x5A; 100], "encrypted"),
        (after_header(&[0x1F, 0x8B]), "gzip"),
        (after_header(&[]), "encrypted"),
        (wrong_size(vec![0; 5]), "Gold"),
        (wrong_size(vec![0; 3]), "Gold"),
        (vec![], "empty"),
    ] {
        assert_mentions(UnrealFile::from_bytes(&bytes).unwrap_err(), &[cause]);
    }
    let deep = (0..100).fold(V::Int(0), |inner, _| V::Struct("Nest", vec![("Inner", inner)]));
    let deep = save_game(VERSIONS[2], CLASS, &vec![("Deep", deep)]);
    assert_fails(UnrealFile::from_bytes(&deep), ErrorKind::LimitExceeded, &["nested"]);
}

#[test]
fn a_damaged_save_is_refused_whole_or_written_back_as_it_is() {
    let (mut rng, mut loaded) = (fastrand::Rng::with_seed(11), 0);
    for round in 0..400 {
        let (mut rt, mut bytes) =
            (runtime(), save_game(VERSIONS[round % VERSIONS.len()], CLASS, &sample()));
        let (at, before) = (rng.usize(..bytes.len()), rt.object_count());
        if round % 8 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] = rng.u8(..)
        }
        match UnrealSave::<Progress>::from_bytes(&mut rt, &*bytes) {
            Ok(save) => {
                (assert_eq!(save.to_bytes(&rt).unwrap(), bytes, "round {round}"), loaded += 1).1
            }
            Err(_) => assert_eq!(rt.object_count(), before, "round {round}"),
        }
    }
    assert!((20..380).contains(&loaded), "{loaded}");
}

#[test]
fn elements_keep_their_unknown_members_or_the_write_fails() -> Result<()> {
    #[derive(UStruct, Default)]
    struct OnlyCount {
        #[uproperty]
        count: i32,
    }
    #[derive(UClass)]
    struct Tally {
        #[uproperty]
        inventory: Vec<OnlyCount>,
    }
    let file = |stacks: &[(&'static str, i32)]| {
        let stacks = stacks.iter().map(|&(item, count)| stack(item, count)).collect();
        save_game(VERSIONS[2], CLASS, &vec![("Inventory", V::Array(stacks))])
    };
    let after = |counts: &[i32]| {
        let mut rt = runtime();
        let save = UnrealSave::<Tally>::from_bytes(&mut rt, file(&[("Sword", 1), ("Potion", 2)]))?;
        rt[save.object()].inventory = counts.iter().map(|&count| OnlyCount { count }).collect();
        save.to_bytes(&rt)
    };
    assert_eq!(after(&[5, 6])?, file(&[("Sword", 5), ("Potion", 6)]));
    assert_eq!(after(&[2, 2])?, file(&[("Sword", 2), ("Potion", 2)]));
    assert_eq!(after(&[2])?, file(&[("Potion", 2)]));
    for unclear in [&[2, 3][..], &[2, 1], &[7]] {
        assert_fails(after(unclear), ErrorKind::Unsavable, &["Inventory", "which element"]);
    }
    Ok(())
}

#[test]
fn a_map_that_removes_keys_is_still_a_map_without_a_class() -> Result<()> {
    let scores =
        |removed, score| vec![("Scores", V::Map(removed, vec![(V::Str("New"), V::Int(score))]))];
    let file =
        |score| save_game(VERSIONS[2], "/Script/Absent.Board", &scores(vec![V::Str("Old")], score));
    let mut rt = runtime();
    let save = UnrealSave::<Object>::from_bytes(&mut rt, file(1))?;
    rt.import_text(save.object(), "Scores[New]", "2")?;
    assert_eq!(save.to_bytes(&rt)?, file(2));
    let source = uobject::unreal::generate_classes(&[UnrealFile::from_bytes(&file(1))?], &[]);
    assert_mentions(source, &["pub scores: std::collections::BTreeMap<String, i32>"]);
    Ok(())
}

#[test]
fn a_save_in_zlib_is_written_back_in_the_same_wrapper() -> Result<()> {
    use miniz_oxide::{deflate::compress_to_vec_zlib as deflate, inflate::decompress_to_vec_zlib};
    let plain = save_game(VERSIONS[2], CLASS, &sample());
    let (once, twice) = (deflate(&plain, 1), deflate(&deflate(&plain, 1), 1));
    let sizes = [plain.len(), once.len()].map(|size| (size as u32).to_le_bytes()).concat();
    let wrapped = [
        (once.clone(), 0, 1),
        ([&sizes[..], b"PlZ1", &once].concat(), 12, 1),
        ([&sizes[..], b"PlZ2", &twice].concat(), 12, 2),
    ];
    for (bytes, header, passes) in wrapped {
        let mut rt = runtime();
        let save = UnrealSave::<Progress>::from_bytes(&mut rt, bytes.clone())?;
        assert_eq!(save.to_bytes(&rt)?, bytes);
        rt[save.object()].gold = 77;
        let changed = save.to_bytes(&rt)?;
        let inflate = |bytes: Vec<u8>, _| decompress_to_vec_zlib(&bytes).unwrap();
        let inner = (0..passes).fold(changed[header..].to_vec(), inflate);
        assert!(header == 0 || changed[..4] == (inner.len() as u32).to_le_bytes());
        let again = UnrealSave::<Progress>::from_bytes(&mut rt, inner)?;
        assert_eq!(rt[again.object()].gold, 77);
        assert_mentions(UnrealFile::from_bytes(&bytes[..40]).unwrap_err(), &["zlib", "cut short"]);
    }
    Ok(())
}
