//! What a user's own crate can plug into a runtime.

use crate::support::*;
use uobject::extension::{Loader, ObjectEvent, ObjectView, Observer, Plugin, SideData};

#[derive(Default)]
struct Census {
    removed: Vec<String>,
}

impl Plugin for Census {
    fn install(rt: &mut Runtime) {
        rt.add_observer(Self::default());
    }
}

impl Observer for Census {
    fn check_removal(&self, object: ObjectView<'_>) -> Result<()> {
        match object.name().to_name() == "Protected" {
            true => Err(uobject::Error::other("it is protected")),
            false => Ok(()),
        }
    }

    fn before_removal(&self, rt: &mut Runtime, object: Obj) {
        let name = rt.name(object).unwrap().to_string();
        rt.plugin_mut::<Self>().removed.push(name);
    }

    fn before_move(&self, _: &mut Runtime, _: Obj, _: Option<Obj>, name: &Name) {
        log(format!("becomes {name}"));
    }

    fn before_frame(&self, _: &mut Runtime) {
        log("frame");
    }
}

#[test]
fn a_plugin_is_installed_once_and_its_observer_hears_and_refuses() -> Result<()> {
    let mut rt = runtime();
    assert!(rt.plugin::<Census>().is_none());
    rt.plugin_mut::<Census>();
    rt.plugin_mut::<Census>();
    let node = rt.object::<Node>().name("Protected").build()?;
    assert_fails(rt.mark_as_garbage(node), ErrorKind::Other, &["it is protected"]);
    rt.rename(node, "Ordinary")?;
    rt.mark_as_garbage(node)?;
    assert_eq!(rt.plugin::<Census>().unwrap().removed, ["Ordinary"]);

    let world = rt.create_world("/Game/Field")?;
    rt.begin_play(world)?;
    rt.tick_world(world, 0.1)?;
    assert_eq!(take_log(), ["becomes Ordinary", "frame"]);
    Ok(())
}

#[derive(Clone, Default, PartialEq)]
struct Bookmark(Option<Obj>);

impl SideData for Bookmark {
    fn visit_handles(&self, visit: &mut dyn FnMut(&str, Obj)) {
        self.0.into_iter().for_each(|target| visit("bookmark", target));
    }

    fn map_handles(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {
        self.0 = self.0.and_then(map);
    }
}

#[test]
fn side_data_is_traced_copied_rolled_back_and_undone() -> Result<()> {
    let mut rt = runtime();
    let owner = asset::<Node>(&mut rt, "/Game/Notes", "Owner");
    let inner = rt.object::<Node>().outer(owner).name("Inner").build()?.erase();
    let bookmark =
        |rt: &Runtime, of: Obj<Node>| rt.view(of).side_data::<Bookmark>().and_then(|it| it.0);
    rt.view_mut(owner).side_data::<Bookmark>().0 = Some(inner);
    assert_eq!(rt.collect_garbage()?.destroyed, 0);

    let copy = rt.duplicate_object(owner)?;
    assert_eq!(bookmark(&rt, copy), rt.find_inner(copy, "Inner"));

    let failed = rt.atomically(|rt| -> Result<()> {
        rt.view_mut(owner).side_data::<Bookmark>().0 = None;
        Err(uobject::Error::other("as asked"))
    });
    assert!(failed.is_err());
    assert_eq!(bookmark(&rt, owner), Some(inner));

    #[cfg(feature = "editor")]
    {
        rt.transaction("Clear", |rt| Ok(rt.view_mut(owner).side_data::<Bookmark>().0.take()))?;
        rt.undo()?;
        assert_eq!(bookmark(&rt, owner), Some(inner));
    }
    rt.mark_as_garbage(inner)?;
    rt.collect_garbage()?;
    assert!(bookmark(&rt, owner).is_none_or(|target| !rt.is_valid(target)));
    Ok(())
}

#[test]
fn a_watcher_keeps_a_mirror_of_the_objects_in_step() -> Result<()> {
    for seed in 0..20 {
        let (mut rt, mut rng) = (runtime(), fastrand::Rng::with_seed(seed));
        let (mut watcher, mut mirror) = (rt.watch(), std::collections::BTreeMap::new());
        for _ in 0..200 {
            let nodes: Vec<_> = rt.iter::<Node>().map(|(node, _)| node).collect();
            match (rng.u8(..8), rng.choice(nodes)) {
                (0 | 1, Some(node)) => rt[node].value = rng.u64(..),
                (2, Some(node)) => rt.mark_as_garbage(node)?,
                (3, Some(node)) => rt.add_to_root_set(node)?,
                (4, _) => _ = rt.gc_step(Budget::Work(rng.usize(1..400) as _))?,
                _ => _ = rt.new_object::<Node>()?,
            }
            if rng.u8(..3) > 0 {
                continue;
            }
            for event in watcher.poll(&mut rt)? {
                let value = |object| rt.cast::<Node>(object).map(|node| rt[node].value);
                match event {
                    ObjectEvent::Created(it) => assert!(mirror.insert(it, value(it)).is_none()),
                    ObjectEvent::Changed(it) => assert!(mirror.insert(it, value(it)).is_some()),
                    ObjectEvent::Destroyed(it) => assert!(mirror.remove(&it).is_some()),
                    _ => unreachable!(),
                }
            }
            let mut real: Vec<_> =
                rt.iter::<Node>().map(|(it, node)| (it.erase(), node.value)).collect();
            real.sort();
            assert_eq!(
                Vec::from_iter(mirror.iter().filter_map(|(&it, &value)| Some((it, value?)))),
                real
            );
        }
    }
    assert_fails(
        runtime().watch().poll(&mut runtime()),
        ErrorKind::ForeignHandle,
        &["another runtime"],
    );
    Ok(())
}

#[test]
fn a_loader_of_ones_own_serves_soft_references() -> Result<()> {
    struct Generator;
    impl Loader for Generator {
        fn load_object(&self, rt: &mut Runtime, path: &str) -> Result<Obj> {
            let (package, name) = path.split_once('.').unwrap();
            Ok(asset::<Node>(rt, package, name).erase())
        }

        fn load_class(&self, _: &mut Runtime, name: &str) -> Result<ClassId> {
            Err(uobject::Error::other(format!("`{name}` has no classes")))
        }
    }
    let mut rt = runtime();
    rt.set_loader(Generator);
    let node = SoftObj::<Node>::new("/Generated/Cave.Entrance").load(&mut rt)?;
    assert_eq!(rt.path_name(node)?, "/Generated/Cave.Entrance");
    assert_fails(rt.load_class("/Generated/Cave.Bat"), ErrorKind::Other, &["no classes"]);
    Ok(())
}
