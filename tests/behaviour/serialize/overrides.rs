//! Many objects of one class, each of which overrides other values.

use crate::support::*;
use std::collections::BTreeMap;
use std::time::Duration;
use uobject::glam::{Vec3, Vec4};
use uobject::package::LoadProgress;

#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq)]
enum Unit {
    Volt,
    #[default]
    Bar,
    Amp,
}

/// Has longer rows of numbers and switches than are read at once.
#[derive(UClass)]
struct Gauge {
    #[uproperty(save_game)]
    a_place: Vec3,
    #[uproperty(save_game)]
    b_colours: (Vec4, Vec4, Vec4, Vec4),
    #[uproperty(save_game)]
    c_switches: (bool, bool, bool, bool, bool, bool, bool, bool),
    #[uproperty(save_game)]
    d_unit: Unit,
    #[uproperty(save_game, default = 1.5)]
    e_scale: f32,
    #[uproperty(save_game)]
    count: u32,
    #[uproperty(save_game)]
    offset: i64,
    #[uproperty(save_game)]
    label: String,
    #[uproperty(save_game)]
    order: Order,
    #[uproperty(save_game)]
    marks: BTreeMap<String, f32>,
    #[uproperty(save_game)]
    next: Option<Obj<Gauge>>,
    #[uproperty(save_game)]
    others: Vec<Obj<Gauge>>,
}

/// Also has a class with so many added properties that their tags take two bytes.
fn workshop(content: &MemoryFolder) -> Result<(Runtime, [ClassId; 2])> {
    let mut rt = mounted(content);
    let native = rt.class::<Gauge>();
    let dials = (0..130).map(|number| Field::with_default(format!("dial{number}"), 0_f32));
    let fields = dials.chain([Field::with_default("tip", Vec3::ZERO)]);
    let fields = fields.map(|it| it.with_flags(uobject::PropertyFlags::SAVE_GAME));
    let wide = fields.fold(ClassBuilder::new("WideGauge", native), ClassBuilder::property);
    rt.define_class(wide).map(|wide| (rt, [native, wide]))
}

/// Changes each value with this chance.
fn vary(
    rt: &mut Runtime,
    gauge: Obj<Gauge>,
    other: Obj<Gauge>,
    chance: f32,
    rng: &mut fastrand::Rng,
) -> Result<()> {
    let (number, own) = (rng.f32() + 2.0, &mut rt[gauge]);
    let mut is_changed = || rng.f32() < chance;
    let (colours, it) = (&mut own.b_colours, &mut own.c_switches);
    let colours = [&mut colours.0, &mut colours.1, &mut colours.2, &mut colours.3];
    let floats = colours.into_iter().flat_map(|it| it.as_mut()).chain(own.a_place.as_mut());
    floats.chain([&mut own.e_scale]).filter(|_| is_changed()).for_each(|it| *it += number);
    let switches =
        [&mut it.0, &mut it.1, &mut it.2, &mut it.3, &mut it.4, &mut it.5, &mut it.6, &mut it.7];
    switches.into_iter().filter(|_| is_changed()).for_each(|it| *it = !*it);
    let changes: [&dyn Fn(&mut Gauge); 8] = [
        &|it| it.d_unit = if it.d_unit == Unit::Amp { Unit::Volt } else { Unit::Amp },
        &|it| it.count += number.to_bits() >> 8,
        &|it| it.offset -= i64::from(number.to_bits()),
        &|it| it.label.push('x'),
        &|it| {
            let patrol = Order::Patrol { points: vec![(1, 2)], looped: true };
            it.order = if it.order == Order::Idle { patrol } else { Order::Idle }
        },
        &|it| _ = it.marks.insert(format!("mark{}", it.marks.len()), number),
        &|it| it.next = it.next.xor(Some(other)),
        &|it| it.others.push(other),
    ];
    changes.into_iter().filter(|_| is_changed()).for_each(|change| change(own));
    for path in ["dial0", "dial99", "tip.y"] {
        if !rt.class_of(gauge)?.is_native() && is_changed() {
            rt.set_property(gauge, path, number)?;
        }
    }
    Ok(())
}

const PATHS: [&str; 14] = [
    "a_place.x",
    "b_colours.3.w",
    "c_switches.7",
    "d_unit",
    "e_scale",
    "count",
    "offset",
    "label",
    "order",
    "marks",
    "next",
    "others",
    "dial99",
    "tip.y",
];

/// Each has one pin at most, so that no other pin can make a load look closer.
fn gauges(
    rt: &mut Runtime,
    classes: [ClassId; 2],
    rng: &mut fastrand::Rng,
) -> Result<Vec<Obj<Gauge>>> {
    let mut all = vec![asset::<Gauge>(rt, "/Game/Gauges", "First")];
    let package = rt.package(all[0])?;
    for number in 0..240 {
        let (is_wide, other) = (number % 4 == 3, all[rng.usize(..all.len().min(8))]);
        let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
        let builder =
            rt.object::<Gauge>().class(classes[usize::from(is_wide)]).outer(package).flags(flags);
        let gauge = if rng.bool() { builder.template(other) } else { builder }.build()?;
        // The last two give the same set many times, and the others nearly never.
        vary(rt, gauge, other, [0.1, 0.5, 0.0, 1.0][rng.usize(..4)], rng)?;
        if number % 5 > 0 {
            rt.pin(gauge, PATHS[rng.usize(..PATHS.len() - if is_wide { 0 } else { 2 })])?;
        }
        all.push(gauge);
    }
    Ok(all)
}

fn assert_same(rt: &Runtime, later: &Runtime, all: &[Obj<Gauge>], seed: u64) -> Result<()> {
    for &gauge in all {
        let loaded: Obj<Gauge> = later.find_object(&rt.path_name(gauge)?).unwrap();
        assert_eq!(later.dump(loaded)?, rt.dump(gauge)?, "seed {seed}");
        assert_eq!(later.overrides(loaded)?, rt.overrides(gauge)?, "seed {seed}");
    }
    Ok(())
}

#[test]
fn any_set_of_overrides_and_pins_comes_back() -> Result<()> {
    for seed in 0..4 {
        let content = MemoryFolder::new();
        let (mut rt, classes) = workshop(&content)?;
        let all = gauges(&mut rt, classes, &mut fastrand::Rng::with_seed(seed))?;
        save_as(&mut rt, "/Game/Gauges", ENCODINGS[seed as usize % 2]);
        let (mut later, _) = workshop(&content)?;
        later.load_package("/Game/Gauges")?;
        assert_same(&rt, &later, &all, seed)?;
        let saved = content.get("Gauges");
        save(&mut later, "/Game/Gauges");
        assert!(content.get("Gauges") == saved, "seed {seed}");
    }
    Ok(())
}

/// A save game in which every gauge has changed, and the last has this place.
fn played(content: &MemoryFolder, place: Vec3) -> Result<(Runtime, Vec<Obj<Gauge>>, Vec<u8>)> {
    let ((mut editor, classes), (mut rt, _)) = (workshop(content)?, workshop(content)?);
    let rng = &mut fastrand::Rng::with_seed(7);
    let placed = gauges(&mut editor, classes, rng)?;
    save(&mut editor, "/Game/Gauges");
    let load = |gauge| rt.load_object::<Gauge>(&editor.path_name(gauge)?);
    let all = placed.into_iter().map(load).collect::<Result<Vec<_>>>()?;
    all.iter().try_for_each(|&gauge| vary(&mut rt, gauge, all[0], 0.5, rng))?;
    rt[all[all.len() - 1]].a_place = place;
    let (bytes, _) =
        rt.save_game_to_bytes(&SaveHeader::new("Workshop"), SaveOptions::new().compress(false))?;
    Ok((rt, all, bytes))
}

#[test]
fn a_save_game_restores_rows_of_numbers_and_switches() -> Result<()> {
    let content = MemoryFolder::new();
    let (rt, all, bytes) = played(&content, Vec3::ONE)?;
    let (mut later, _) = workshop(&content)?;
    later.load_game_from_bytes(&bytes, LoadOptions::new())?;
    assert_same(&rt, &later, &all, 7)
}

#[test]
fn a_wrong_byte_among_them_is_refused_even_if_the_checksums_are_right() -> Result<()> {
    const MARK: f32 = 1234.5;
    // In the header, the export data's entry and the checksum of the whole.
    const LENGTH: usize = 70;
    const CHECKSUMS: [usize; 2] = [78, 82];
    let content = MemoryFolder::new();
    let (.., whole) = played(&content, Vec3::new(MARK, 0.0, 0.0))?;
    let mark = whole.windows(4).rposition(|it| it == MARK.to_le_bytes()).unwrap();
    // Each number and switch follows a tag, and each struct has a tag and an end.
    let first_switch = mark + (4 + 2 * 5 + 1) + (1 + 4 * (1 + 4 * 5 + 1) + 1) + 2;

    for (at, byte, cause) in
        [(mark + 4, 9, "no member 8"), (first_switch, 2, "neither true nor false")]
    {
        let mut bytes = whole.clone();
        bytes[at] = byte;
        let length = u32::from_le_bytes(*bytes[LENGTH..].first_chunk().unwrap()) as usize;
        for (at, covered) in
            CHECKSUMS.into_iter().zip([bytes.len() - length..bytes.len(), 0..CHECKSUMS[1]])
        {
            let checksum = crc32fast::hash(&bytes[covered]);
            bytes[at..at + 4].copy_from_slice(&checksum.to_le_bytes());
        }
        let (mut later, _) = workshop(&content)?;
        assert_fails(
            later.load_game_from_bytes(&bytes, LoadOptions::new()),
            ErrorKind::Corrupt,
            &[cause],
        );
    }
    Ok(())
}

#[test]
fn a_class_can_be_redefined_between_any_two_slices_of_a_load() -> Result<()> {
    let class = |rt: &Runtime, names: &[&str]| {
        let fields = names.iter().map(|&name| Field::with_default(name, 0_f32));
        fields.fold(ClassBuilder::new("Meter", rt.class::<Gauge>()), ClassBuilder::property)
    };
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (meter, package) =
        (rt.define_class(class(&rt, &["unused", "reading"]))?, rt.create_package("/Game/Meters")?);
    let readings: Vec<f32> = (1..=200_u8).map(f32::from).collect();
    for &reading in &readings {
        let own = rt
            .object::<Gauge>()
            .class(meter)
            .outer(package)
            .flags(ObjectFlags::STANDALONE)
            .build()?;
        rt.set_property(own, "reading", reading)?;
    }
    save(&mut rt, "/Game/Meters");
    for tenths in 1..10_u8 {
        let mut later = mounted(&content);
        later.define_class(class(&later, &["unused", "reading"]))?;
        let mut load = later.begin_load("/Game/Meters", LoadOptions::new())?;
        while let LoadProgress::Loading(done) = load.poll(&mut later, Duration::ZERO)? {
            if done * 10.0 > tenths.into() && later.redefinition_count() == 0 {
                later.redefine_class(class(&later, &["reading"]))?;
            }
        }
        let found = later.iter::<Gauge>().map(|(own, _)| later.get_property(own, "reading"));
        assert_eq!(found.collect::<Result<Vec<f32>>>()?, readings, "at {tenths} tenths");
        assert_eq!(later.redefinition_count(), 1);
    }
    Ok(())
}
