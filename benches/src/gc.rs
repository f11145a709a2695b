//! A million nodes, each with four optional references and a `u64`.

use crate::measure::Target::{Faster, Limit, Within};
use crate::measure::{Bench, Unit, time};
use gc_arena::lock::{Lock, RefLock};
use gc_arena::{Arena, Collect, Gc, Rootable};
use std::cell::RefCell;

use std::time::Duration;
use uobject::gc::{CollectionReport, GcSettings};
use uobject::prelude::*;

const NODES: usize = 1_000_000;
const PEER: &str = "gc-arena";
const MS: Unit = Unit::Milliseconds;

#[derive(UClass)]
pub struct Node {
    #[uproperty]
    pub links: (Link, Link, Link, Link),
    #[uproperty]
    value: u64,
}

type Link = Option<Obj<Node>>;

#[derive(Collect, Clone, Copy, Default)]
#[collect(no_drop)]
struct PeerNode<'gc> {
    links: [Option<Gc<'gc, Lock<PeerNode<'gc>>>>; 4],
    value: u64,
}

type Peer = Arena<Rootable![Vec<Gc<'_, Lock<PeerNode<'_>>>>]>;

/// Each node's links, by position. Node 0 is the root.
type Graph = Vec<[Option<u32>; 4]>;

/// `trees` 4-ary trees whose nodes alternate.
fn forest(nodes: usize, trees: usize) -> Graph {
    let child = |node: usize, child| {
        Some((node / trees * 4 + child) * trees + node % trees).filter(|&child| child < nodes)
    };
    (0..nodes)
        .map(|node| [1, 2, 3, 4].map(|number| child(node, number).map(|child| child as u32)))
        .collect()
}

fn random(nodes: usize) -> Graph {
    let (mut rng, mut order) = (fastrand::Rng::with_seed(1), (0..nodes as u32).collect::<Vec<_>>());
    rng.shuffle(&mut order[1..]);
    let mut graph: Graph =
        (0..nodes).map(|_| [(); 4].map(|()| Some(rng.u32(..nodes as u32)))).collect();
    order.windows(2).for_each(|pair| graph[pair[0] as usize][0] = Some(pair[1]));
    graph
}

/// Neighbours are of different classes, if there are several.
fn ours(graph: &Graph, classes: usize) -> (Runtime, Vec<Obj<Node>>) {
    let mut rt = Runtime::new().unwrap();
    let base = rt.class::<Node>();
    let subclasses = (1..classes)
        .map(|number| rt.define_class(ClassBuilder::new(&format!("Node{number}"), base)).unwrap());
    let classes: Vec<_> = subclasses.chain([base]).collect();
    let nodes: Vec<Obj<Node>> = classes
        .iter()
        .cycle()
        .take(graph.len())
        .map(|&class| rt.object().class(class).build().unwrap())
        .collect();
    for (links, &node) in graph.iter().zip(&nodes) {
        rt[node].links = links.map(|link| link.map(|link| nodes[link as usize])).into();
    }
    rt.add_to_root_set(nodes[0]).unwrap();
    (rt, nodes)
}

fn theirs(graph: &Graph) -> Peer {
    theirs_with_roots(graph, 1)
}

fn theirs_with_roots(graph: &Graph, roots: usize) -> Peer {
    Peer::new(|mutation| {
        let nodes: Vec<_> =
            graph.iter().map(|_| Gc::new(mutation, Lock::new(PeerNode::default()))).collect();
        for (links, node) in graph.iter().zip(&nodes) {
            node.set(
                mutation,
                PeerNode {
                    links: links.map(|link| link.map(|link| nodes[link as usize])),
                    value: 0,
                },
            );
        }
        nodes[..roots].to_vec()
    })
}

fn collect(rt: &mut Runtime, are_all_written: bool, dead: usize) -> f64 {
    if are_all_written {
        rt.iter_mut::<Node>().for_each(|(_, node)| node.value += 1);
    }
    let (elapsed, report) = time(|| rt.collect_garbage().unwrap());
    assert_eq!(report.destroyed, dead);
    elapsed
}

fn collect_peer(peer: &mut Peer, survivors: usize) -> f64 {
    let (elapsed, ()) = time(|| peer.finish_cycle());
    assert_eq!(peer.metrics().total_gc_count(), survivors);
    elapsed
}

/// The limit for any collector: a flat array of links that is only marked.
fn mark_flat(graph: &Graph) -> f64 {
    let (elapsed, marked) = time(|| {
        let (mut marks, mut queue) = (vec![0_u64; graph.len().div_ceil(64)], vec![0]);
        marks[0] = 1;
        let mut next = 0;
        while let Some(&node) = queue.get(next) {
            for link in graph[node as usize].into_iter().flatten() {
                let (word, bit) = (&mut marks[link as usize / 64], 1 << (link % 64));
                if *word & bit == 0 {
                    *word |= bit;
                    queue.push(link);
                }
            }
            next += 1;
        }
        next
    });
    assert_eq!(marked, graph.len());
    elapsed
}

/// A whole cycle on a budget of 1 ms, with `writes` objects written between its steps.
fn cycle(rt: &mut Runtime, nodes: &[Obj<Node>], writes: usize) -> CollectionReport {
    let mut rng = fastrand::Rng::with_seed(2);
    loop {
        (0..writes).for_each(|_| rt[nodes[rng.usize(..nodes.len())]].value += 1);
        if let Some(report) = rt.gc_step(Budget::Time(Duration::from_millis(1))).unwrap() {
            assert_eq!(report.destroyed, 0);
            return report;
        }
    }
}

pub fn run(bench: &Bench) {
    let count = NODES * bench.scale;
    let (tree, random) = (forest(count, 1), random(count));
    for (workload, graph, classes, times) in [
        ("collect_random", &random, 1, 7.0),
        ("collect_written", &random, 1, 3.0),
        ("collect_tree", &tree, 1, 1.8),
        ("collect_tree_64_classes", &tree, 64, 1.0),
    ] {
        if bench.wants(&[workload]) {
            let (mut rt, mut peer) = (ours(graph, classes).0, theirs(graph));
            bench.compare(
                workload,
                MS,
                Faster(times, PEER),
                &mut [
                    ("uobject", &mut || collect(&mut rt, workload == "collect_written", 0)),
                    (PEER, &mut || collect_peer(&mut peer, count)),
                    ("flat", &mut || mark_flat(graph)),
                ],
            );
        }
    }
    if bench.wants(&["collect_lists"]) {
        collect_lists(bench, &random);
    }
    let halves = forest(count, 2);
    bench.compare(
        "collect_half",
        MS,
        Faster(1.5, PEER),
        &mut [
            ("uobject", &mut || {
                let (mut rt, nodes) = ours(&halves, 1);
                let second = rt.root(nodes[1]).unwrap();
                collect(&mut rt, false, 0);
                drop(second);
                collect(&mut rt, false, count / 2)
            }),
            (PEER, &mut || {
                let mut peer = theirs_with_roots(&halves, 2);
                collect_peer(&mut peer, count);
                peer.mutate_root(|_, roots| roots.truncate(1));
                collect_peer(&mut peer, count / 2)
            }),
        ],
    );
    allocate(bench, count);
    if bench.wants(&["pause", "cycle", "collect_threads", "collect_clustered"]) {
        against_ourselves(bench, &random);
    }
}

#[derive(UClass)]
struct ListNode {
    #[uproperty]
    links: Vec<Obj<ListNode>>,
}

#[derive(Collect, Default)]
#[collect(no_drop)]
struct PeerListNode<'gc>(Vec<Gc<'gc, RefLock<PeerListNode<'gc>>>>);

/// The random graph, with each node's references in a `Vec`.
fn collect_lists(bench: &Bench, graph: &Graph) {
    let mut rt = Runtime::new().unwrap();
    let nodes: Vec<_> = graph.iter().map(|_| rt.new_object::<ListNode>().unwrap()).collect();
    for (links, &node) in graph.iter().zip(&nodes) {
        rt[node].links = links.iter().flatten().map(|&link| nodes[link as usize]).collect();
    }
    rt.add_to_root_set(nodes[0]).unwrap();
    let mut peer = Arena::<Rootable![Gc<'_, RefLock<PeerListNode<'_>>>]>::new(|mutation| {
        let new = |_| Gc::new(mutation, RefLock::new(PeerListNode::default()));
        let nodes: Vec<_> = graph.iter().map(new).collect();
        for (links, node) in graph.iter().zip(&nodes) {
            node.borrow_mut(mutation).0 =
                links.iter().flatten().map(|&it| nodes[it as usize]).collect();
        }
        nodes[0]
    });
    let mut theirs = || {
        let (elapsed, ()) = time(|| peer.finish_cycle());
        assert_eq!(peer.metrics().total_gc_count(), graph.len());
        elapsed
    };
    let mut ours = || collect(&mut rt, false, 0);
    bench.compare(
        "collect_lists",
        MS,
        Faster(1.5, PEER),
        &mut [("uobject", &mut ours), (PEER, &mut theirs)],
    );
}

/// Memory that the allocator has kept from an earlier run would favour one subject or the other.
fn allocate(bench: &Bench, count: usize) {
    let in_own_process = |workload, subject| bench.in_own_process("gc", workload, subject);
    bench.compare(
        "allocate",
        Unit::Each(count),
        Within(1.25, PEER),
        &mut [
            ("uobject", &mut || in_own_process("allocate", "uobject")),
            (PEER, &mut || in_own_process("allocate", PEER)),
        ],
    );
    if bench.wants(&["overhead"]) {
        let figures =
            ["uobject", PEER].map(|subject| (subject, in_own_process("overhead", subject)));
        bench.report("overhead", Unit::Plain("bytes"), Limit(1.0, 40.0), &figures);
    }
}

/// One figure of a workload that needs a process of its own.
pub fn apart(bench: &Bench, subject: &str) -> f64 {
    let count = NODES * bench.scale;
    if bench.wants(&["overhead"]) {
        overhead_of(subject, count)
    } else if subject == PEER {
        let peer = theirs(&forest(1, 1));
        let (elapsed, ()) = time(|| {
            peer.mutate(|mutation, _| {
                (0..count).for_each(|_| _ = Gc::new(mutation, Lock::new(PeerNode::default())))
            })
        });
        assert_eq!(peer.metrics().total_gc_count(), count + 1);
        elapsed
    } else {
        let mut rt = Runtime::new().unwrap();
        let (elapsed, ()) = time(|| (0..count).for_each(|_| _ = rt.new_object::<Node>().unwrap()));
        assert_eq!(rt.iter::<Node>().count(), count);
        elapsed
    }
}

/// The resident bytes of each node beyond its fields, after a collection.
fn overhead_of(subject: &str, count: usize) -> f64 {
    let resident = || memory_stats::memory_stats().unwrap().physical_mem as f64;
    let graph = forest(count, 1);
    let before = resident();
    let after = if subject == PEER {
        let mut peer = theirs(&graph);
        collect_peer(&mut peer, count);
        resident()
    } else {
        let mut rt = ours(&graph, 1).0;
        collect(&mut rt, false, 0);
        resident()
    };
    (after - before) / count as f64 - size_of::<Node>() as f64
}

fn against_ourselves(bench: &Bench, graph: &Graph) {
    let (rt, nodes) = ours(graph, 1);
    let rt = RefCell::new(rt);
    let at_once = || collect(&mut rt.borrow_mut(), false, 0);
    bench.compare(
        "pause",
        MS,
        Limit(2.0, 1.0),
        &mut [("uobject", &mut || {
            cycle(&mut rt.borrow_mut(), &nodes, 10_000).longest_step.as_secs_f64()
        })],
    );
    bench.compare(
        "cycle",
        MS,
        Within(1.5, "at once"),
        &mut [
            ("uobject", &mut || time(|| cycle(&mut rt.borrow_mut(), &nodes, 0)).0),
            ("at once", &mut { at_once }),
        ],
    );
    let on_threads = |threads| {
        let rt = &mut *rt.borrow_mut();
        let settings = rt.default_object::<GcSettings>();
        rt[settings].threads = threads;
        collect(rt, true, 0)
    };
    bench.compare(
        "collect_threads",
        MS,
        Faster(1.4, "one thread"),
        &mut [("uobject", &mut || on_threads(2)), ("one thread", &mut || on_threads(1))],
    );
    if bench.wants(&["collect_clustered"]) {
        let (mut clustered, members) = ours(graph, 1);
        clustered.create_cluster(members).unwrap();
        bench.compare(
            "collect_clustered",
            MS,
            Faster(20.0, "unclustered"),
            &mut [
                ("uobject", &mut || collect(&mut clustered, false, 0)),
                ("unclustered", &mut { at_once }),
            ],
        );
    }
}
