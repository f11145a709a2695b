//! The standard library's less common types, and those of `smallvec` and `indexmap`, as properties.

use crate::support::*;
use indexmap::{IndexMap, IndexSet};
use smallvec::{SmallVec, smallvec};
use std::{borrow::Cow, num::NonZero, ops::Range, sync::Arc};

#[derive(UStruct, Clone, Debug, PartialEq)]
struct Oddments {
    #[uproperty]
    shared: Arc<str>,
    #[uproperty]
    borrowed: Cow<'static, str>,
    #[uproperty]
    count: NonZero<u8>,
    #[uproperty]
    maybe: Option<NonZero<i64>>,
    #[uproperty]
    spans: (Range<f32>, Range<u8>),
    #[uproperty]
    few: SmallVec<[u16; 2]>,
    #[uproperty]
    by_name: IndexMap<String, u8>,
    #[uproperty]
    numbers: IndexSet<u8>,
}

impl Default for Oddments {
    fn default() -> Self {
        Self {
            shared: "".into(),
            borrowed: "".into(),
            count: NonZero::<u8>::MAX,
            maybe: None,
            spans: (0.0..0.0, 0..0),
            few: smallvec![],
            by_name: [("a".into(), 1), ("z".into(), 2)].into(),
            numbers: IndexSet::new(),
        }
    }
}

fn odd() -> Oddments {
    Oddments {
        shared: "one".into(),
        borrowed: "two".into(),
        count: NonZero::new(3).unwrap(),
        maybe: NonZero::new(-4),
        spans: (0.5..1.5, 2..7),
        few: smallvec![8, 9, 10],
        // It differs from the default only in its order.
        by_name: [("z".into(), 2), ("a".into(), 1)].into(),
        numbers: [9, 1, 5].into(),
    }
}

#[derive(UClass)]
struct Drawer {
    #[uclass(base)]
    base: Actor,
    #[uproperty(replicated)]
    odd: Oddments,
    #[uproperty]
    near: SmallVec<[Obj; 2]>,
    #[uproperty]
    ranked: IndexMap<Obj, Option<Obj>>,
}

#[track_caller]
fn assert_odd(found: &Oddments) {
    assert_eq!(format!("{found:?}"), format!("{:?}", odd()));
}

#[test]
fn they_keep_their_values_and_order_in_copies_texts_and_files() -> Result<()> {
    for encoding in [Encoding::Tagged, Encoding::Unversioned, Encoding::Text] {
        let mut rt = runtime();
        let drawer = asset::<Drawer>(&mut rt, "/Game/Odd", "Drawer");
        let inner = ["Z", "A"]
            .map(|name| rt.object::<Object>().outer(drawer).name(name).build().unwrap().erase());
        (rt[drawer].odd, rt[drawer].ranked) = (odd(), inner.map(|it| (it, None)).into());
        let (blank, text) = (rt.new_object::<Drawer>()?, rt.export_text(drawer, "odd")?);
        rt.import_text(blank, "odd", &text)?;
        assert_fails(rt.import_text(blank, "odd.count", "0"), ErrorKind::TypeMismatch, &["zero"]);
        let (bytes, _) =
            rt.package_to_bytes(rt.package(drawer)?, SaveOptions::new().encoding(encoding))?;
        rt.load_package_from_bytes("/Game/Again", &bytes, LoadOptions::new().strict())?;
        let (loaded, copy) =
            (rt.find_object::<Drawer>("/Game/Again.Drawer").unwrap(), rt.duplicate_object(drawer)?);
        [blank, loaded, copy].into_iter().for_each(|it| assert_odd(&rt[it].odd));
        assert_eq!(
            Vec::from_iter(rt[loaded].ranked.keys().map(|&it| rt.name(it).unwrap())),
            ["Z", "A"]
        );
    }
    Ok(())
}

#[test]
fn the_collector_sees_their_handles() -> Result<()> {
    let mut rt = runtime();
    let drawer = asset::<Drawer>(&mut rt, "/Game/Odd", "Drawer");
    let [a, b, c, d, e] = [(); 5].map(|()| rt.new_object::<Object>().unwrap().erase());
    (rt[drawer].near, rt[drawer].ranked) =
        (smallvec![a, b], [(b, None), (d, Some(e)), (c, None)].into());
    rt.mark_as_garbage(b)?;
    rt.collect_garbage()?;
    assert_eq!(
        (&rt[drawer].near[..], Vec::from_iter(rt[drawer].ranked.clone())),
        (&[a][..], vec![(d, Some(e)), (c, None)])
    );
    assert!([a, c, d, e].into_iter().all(|it| rt.is_valid(it)));
    Ok(())
}

#[cfg(feature = "net")]
#[test]
fn they_replicate_in_order() -> Result<()> {
    let mut sea = crate::net::support::Sea::new(1);
    let drawer = sea.rt.spawn_actor::<Drawer>(sea.world).spawn()?;
    sea.run(2);
    sea.rt[drawer].odd = odd();
    sea.run(2);
    assert_odd(&sea.peers[0].rt.iter::<Drawer>().next().unwrap().1.odd);
    Ok(())
}
