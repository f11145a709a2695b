//! The collector.

use crate::support::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use uobject::gc::{CollectionReport, GcPhase, GcSettings, Link, RootKind};

/// A chain of nodes, the first of which is returned.
pub fn chain(rt: &mut Runtime, outer: Obj<impl Sized>, len: usize) -> Obj<Node> {
    let link = |next, value| {
        let node = rt.object::<Node>().outer(outer).build().unwrap();
        (rt[node].next, rt[node].value) = (next, value);
        Some(node)
    };
    (0..len as u64).fold(None, link).unwrap()
}

fn rooted_chain(rt: &mut Runtime, len: usize) -> Root<Node> {
    let head = chain(rt, rt.transient_package(), len);
    rt.root(head).unwrap()
}

fn finish_cycle(rt: &mut Runtime, work: usize) -> CollectionReport {
    (0..100_000).find_map(|_| rt.gc_step(Budget::Work(work)).unwrap()).expect("the cycle ends")
}

pub fn settings(rt: &mut Runtime) -> &mut GcSettings {
    let defaults = rt.default_object();
    &mut rt[defaults]
}

#[test]
fn each_kind_of_root_keeps_an_object_with_its_outer_and_archetype() -> Result<()> {
    let mut rt = runtime();
    let [outer, template, in_set, guarded] = [(); 4].map(|()| rt.new_object::<Node>().unwrap());
    let standalone = rt
        .object::<Node>()
        .outer(outer)
        .template(template)
        .flags(ObjectFlags::STANDALONE)
        .build()?;
    let inner = rt.object::<Node>().outer(standalone).build()?;
    rt.add_to_root_set(in_set)?;
    let guard = rt.root(guarded)?.clone();
    (rt[in_set].next, rt[guarded].next) = (Some(guarded), Some(in_set));
    assert_eq!((rt.collect_garbage()?.destroyed, rt.is_valid(inner)), (1, false));
    rt.remove_flags(standalone, ObjectFlags::STANDALONE)?;
    rt.remove_from_root_set(in_set)?;
    assert_eq!(rt.collect_garbage()?.destroyed, 3);
    drop(guard);
    assert_eq!(rt.collect_garbage()?.destroyed, 2);
    #[cfg(debug_assertions)]
    assert_mentions(
        panic_message(|| rt[guarded].value),
        &["`/Script/Test.Node` named `Node_3` was collected"],
    );
    Ok(())
}

#[test]
fn garbage_is_invalid_at_once_and_its_references_are_emptied() -> Result<()> {
    let mut rt = runtime();
    let (holder, victim) = (
        asset::<Monster>(&mut rt, "/Game/P", "Holder"),
        asset::<Monster>(&mut rt, "/Game/P", "Victim"),
    );
    let instance = rt.object::<Monster>().template(victim).build()?;
    (rt[holder].target, rt[holder].pack, rt[holder].watched) =
        (Some(victim), vec![victim, instance], victim.into());
    rt[holder].loot.push(Loot { owner: Some(victim), ..Loot::default() });
    rt.make_permanent([holder.erase()])?;
    rt.mark_as_garbage(victim)?;
    assert!(
        !rt.is_valid(rt[victim].weapon.unwrap())
            && rt[holder].watched.get(&rt).is_none()
            && rt.find_object::<Monster>("/Game/P.Victim").is_none()
    );
    assert_eq!((rt.iter::<Monster>().count(), rt.root(victim).is_err()), (2, true));
    assert_eq!(rt.collect_garbage()?.destroyed, 0, "an archetype stays while it has instances");
    assert_eq!(
        (rt[holder].target, &rt[holder].pack[..], rt[holder].loot[0].owner),
        (None, &[instance][..], None)
    );
    rt.mark_as_garbage(instance)?;
    assert_eq!(rt.collect_garbage()?.destroyed, 4);
    Ok(())
}

#[derive(UClass)]
#[uclass(manual)]
struct Mortal {
    #[uproperty]
    label: String,
    #[uproperty]
    friend: Option<Obj<Mortal>>,
    #[uclass(untraced)]
    hidden: Option<Obj<Node>>,
    busy: Arc<AtomicBool>,
}

#[umethods]
impl Lifecycle for Mortal {
    fn report_references(&self, report: &mut dyn FnMut(Obj)) {
        self.hidden.into_iter().for_each(|hidden| report(hidden.erase()));
    }
    fn begin_destroy(this: Dying<Self>) {
        log(format!(
            "begin {} {}",
            this.label,
            this.friend.and_then(|friend| this.get(friend)).map_or("", |friend| &friend.label)
        ));
        assert_ne!(this.label, "bad hook");
    }
    fn is_ready_for_finish_destroy(this: Dying<Self>) -> bool {
        !this.busy.load(Ordering::Relaxed)
    }
    fn finish_destroy(this: Dying<Self>) {
        log(format!(
            "finish {} {}",
            this.label,
            this.friend.is_some_and(|friend| this.get(friend).is_some())
        ));
    }
}

impl Drop for Mortal {
    fn drop(&mut self) {
        log(format!("drop {}", self.label));
        assert_ne!(self.label, "bad drop");
    }
}

fn mortals<const N: usize>(labels: [&str; N]) -> (Runtime, [Obj<Mortal>; N]) {
    let mut rt = Runtime::builder().class::<Mortal>().build().unwrap();
    let mortals = labels.map(|label| {
        let mortal = rt.new_object::<Mortal>().unwrap();
        rt[mortal].label = label.into();
        mortal
    });
    (rt, mortals)
}

#[test]
fn all_begin_before_any_is_freed_and_one_may_take_its_time() -> Result<()> {
    let (mut rt, [a, b]) = mortals(["a", "b"]);
    (rt[a].friend, rt[b].friend) = (Some(b), Some(a));
    let busy = rt[a].busy.clone();
    busy.store(true, Ordering::Relaxed);
    assert_eq!(finish_cycle(&mut rt, 1).waiting, 1);
    assert_eq!(take_log(), ["begin a b", "begin b a", "finish b true", "drop b"]);
    assert!(rt.get(a).is_none() && rt.root(a).is_err() && rt.iter::<Mortal>().next().is_none());
    rt.new_object::<Node>()?;
    assert_eq!(rt.collect_garbage()?.destroyed, 1, "it holds up no later cycle");
    busy.store(false, Ordering::Relaxed);
    rt.gc_tick()?;
    assert_eq!(take_log(), ["finish a false", "drop a"]);
    drop(rt);
    assert_eq!(
        take_log(),
        ["begin  ", "finish  false", "drop "],
        "only the default object is left"
    );
    Ok(())
}

#[test]
fn a_panicking_hook_or_drop_leaves_the_runtime_usable() -> Result<()> {
    let (mut rt, all) = mortals(["bad hook", "bad drop", "fine"]);
    assert_mentions(panic_message(|| rt.collect_garbage()), &["bad hook"]);
    assert_eq!(take_log().iter().filter(|event| event.starts_with("drop")).count(), 3);
    let (holder, hidden) = (rt.new_object::<Mortal>()?, rt.new_object::<Node>()?);
    rt[holder].hidden = Some(hidden);
    let _root = rt.root(holder)?;
    assert_eq!(rt.collect_garbage()?.destroyed, 0);
    assert!(all.iter().all(|&mortal| rt.get(mortal).is_none()));
    assert_eq!(rt.reference_chain(hidden)?.unwrap().references[0].link, Link::Reported);
    Ok(())
}

#[test]
fn a_huge_array_and_many_roots_are_sliced() -> Result<()> {
    let mut rt = runtime();
    let holder = rooted_chain(&mut rt, 1);
    rt[&holder].many = vec![holder.handle(); 100_000];
    let last = rt.new_object()?;
    rt[&holder].many.push(last);
    assert!(finish_cycle(&mut rt, 1000).steps >= 95 && rt.is_valid(last));
    let doomed = rt.new_object()?;
    rt[&holder].many[..50_000].fill(doomed);
    rt.mark_as_garbage(doomed)?;
    let report = finish_cycle(&mut rt, 1000);
    assert!(report.steps >= 190, "emptying took no steps of its own: {report}");
    assert_eq!((report.references_cleared, rt[&holder].many.len()), (50_000, 50_001));
    rt[&holder].many.clear();
    let _guards: Vec<_> = (0..20_000).map(|_| rt.root(last)).collect();
    assert!(finish_cycle(&mut rt, 1000).steps >= 19);
    Ok(())
}

#[test]
fn a_cycle_ends_although_everything_is_written_and_more_is_created_in_each_frame() -> Result<()> {
    let mut rt = runtime();
    let head = rooted_chain(&mut rt, 2000);
    let (stray, mut guards) = (rt.new_object::<Node>()?, Vec::new());
    let ended = (0..300).any(|_| {
        let has_ended = rt.gc_step(Budget::Work(100)).unwrap().is_some();
        rt.iter_mut::<Node>().for_each(|(_, node)| node.value += 1);
        guards.extend((0..150).map(|_| rooted_chain(&mut rt, 1)));
        has_ended
    });
    assert!(ended && rt.get(stray).is_none() && rt.is_valid(head.handle()));
    Ok(())
}

#[test]
fn clusters_and_the_permanent_set_are_not_scanned_until_written() -> Result<()> {
    let mut rt = runtime();
    let baseline = rt.collect_garbage()?.scanned;
    let (head, permanent) = (rooted_chain(&mut rt, 1000), rooted_chain(&mut rt, 1000).handle());
    assert_eq!(rt.make_permanent([permanent.erase()])?, 1000);
    let lonely = rt.new_object::<Node>()?;
    let cluster = rt.create_cluster(rt.objects_of(rt.class::<Node>()).collect::<Vec<_>>())?;
    let report = rt.collect_garbage()?;
    assert_eq!((report.destroyed, report.scanned), (0, baseline));
    let [outside, other] = [(); 2].map(|()| rt.new_object::<Node>().unwrap());
    (rt[lonely].next, rt[permanent].many) = (Some(outside), vec![other]);
    assert_eq!([rt.collect_garbage()?.destroyed, rt.collect_garbage()?.destroyed], [0, 0]);
    assert_eq!(rt.reference_chain(outside)?.unwrap().references[0].link, Link::Cluster);
    assert!(rt.dissolve_cluster(cluster) && rt.cluster_of(head.handle()).is_none());
    assert_eq!(rt.collect_garbage()?.destroyed, 2);
    Ok(())
}

#[test]
fn ticks_pace_themselves_and_memory_goes_back() -> Result<()> {
    let mut rt = Runtime::builder()
        .config_text("Engine", "[/Script/CoreUObject.GcSettings]\nStepTime=0\nMinAllocations=500")
        .build()?;
    let (empty, mut most) = (rt.reserved_bytes(), 0);
    rt.collect_garbage()?;
    assert!(rt.gc_tick()?.is_none() && rt.gc_phase() == GcPhase::Idle);
    for _ in 0..200 {
        drop(rooted_chain(&mut rt, 500));
        rt.gc_tick()?;
        most = most.max(rt.object_count());
    }
    assert!(most < 5000, "{most} objects piled up");
    drop(rooted_chain(&mut rt, 50_000));
    let full = rt.reserved_bytes();
    settings(&mut rt).stress = true;
    assert!(rt.gc_step(Budget::Work(1))?.is_some());
    assert!(rt.reserved_bytes() - empty < (full - empty) / 10);
    Ok(())
}

#[test]
fn threads_mark_what_one_would() -> Result<()> {
    let (mut rt, mut rng) = (runtime(), fastrand::Rng::with_seed(1));
    settings(&mut rt).threads = 4;
    let head = rooted_chain(&mut rt, 20_000);
    let nodes: Vec<_> = rt.iter::<Node>().map(|(node, _)| node).collect();
    rt.iter_mut::<Node>().for_each(|(_, node)| {
        node.many = (0..3).map(|_| nodes[rng.usize(..nodes.len())]).collect()
    });
    drop(rooted_chain(&mut rt, 500));
    rt.mark_as_garbage(nodes[0])?;
    assert_eq!(rt.collect_garbage()?.destroyed, 501);
    assert!(rt.iter::<Node>().all(|(_, node)| node.many.iter().all(|&other| rt.is_valid(other))));

    require_threads();
    // The steps do next to nothing, so only the worker can bring this cycle to its end.
    drop(rooted_chain(&mut rt, 3));
    let ended = (0..2000).find_map(|_| {
        let ended = rt.gc_step(Budget::Work(4)).unwrap();
        assert!(rt.mark_while(|rt| rt.iter::<Node>().count()).unwrap() >= 19_999);
        rt[&head].value += 1;
        ended
    });
    assert_eq!(ended.map(|report| report.destroyed), Some(3));
    Ok(())
}

#[test]
fn the_collector_explains_itself() -> Result<()> {
    let mut rt = runtime();
    let root = asset::<Monster>(&mut rt, "/Game/P", "Root");
    let [far, near, target, stray] = [(); 4].map(|()| rt.new_object::<Monster>().unwrap());
    (rt[root].target, rt[far].target, rt[near].target, rt[stray].watched) =
        (Some(far), Some(near), Some(target), target.into());
    rt[root].loot = vec![Loot::default(), Loot { owner: Some(near), ..Loot::default() }];
    let chain = rt.reference_chain(target)?.unwrap();
    assert_eq!(chain.root_kind, RootKind::Standalone);
    assert_eq!(
        chain.to_string(),
        "/Game/P.Root (standalone)\n  loot[1].owner -> /Engine/Transient.Monster_1\n  target -> /Engine/Transient.Monster_2"
    );
    assert!(rt.reference_chain(stray)?.is_none());
    let mut links: Vec<_> =
        rt.referencers(target)?.iter().map(|reference| reference.link.to_string()).collect();
    links.sort();
    assert_eq!(links, ["(outer)", "target", "watched (weak)"]);
    assert_mentions(
        rt.to_graphviz(),
        &["digraph", "label=\"Root\\nMonster\", peripheries=2", "label=\"loot[1].owner\""],
    );
    rt.collect_garbage()?;
    assert_mentions(rt.last_collection().unwrap(), &["2 destroyed", "mark", "purge"]);
    Ok(())
}

#[test]
fn references_in_short_and_long_arrays_are_traced_emptied_and_instanced() -> Result<()> {
    #[derive(UClass)]
    struct Rack {
        #[uproperty]
        short: [[(u8, Option<Obj<Node>>); 2]; 3],
        #[uproperty]
        long: [Option<Obj<Node>>; 40],
    }
    #[umethods]
    impl Lifecycle for Rack {
        fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
            init.short[1][0] = (7, Some(init.create_default_subobject("Peg")?));
            Ok(())
        }
    }
    let mut rt = runtime();
    let (rack, near, far) = (rt.new_object::<Rack>()?, rt.new_object()?, rt.new_object()?);
    let (_alive, peg) = (rt.root(rack)?, rt.find_inner(rack, "Peg"));
    assert_eq!(rt[rack].short[1][0], (7, Some(peg.unwrap())));
    (rt[rack].short[2][1].1, rt[rack].long[39]) = (Some(near), Some(far));
    assert_eq!(rt.collect_garbage()?.destroyed, 0);
    [near, far].into_iter().try_for_each(|node| rt.mark_as_garbage(node))?;
    rt.collect_garbage()?;
    assert_eq!((rt[rack].short[2][1].1, rt[rack].long[39]), (None, None));
    Ok(())
}
