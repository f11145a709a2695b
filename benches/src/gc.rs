//! A million nodes, each with four optional references and a `u64`.

use crate::{compare, report, time};
use gc_arena::lock::Lock;
use gc_arena::{Arena, Collect, Gc, Rootable};
use std::cell::RefCell;
use std::time::Duration;
use uobject::gc::GcSettings;
use uobject::prelude::*;

const NODES: usize = 1_000_000;

#[derive(UClass)]
struct Node {
    #[uproperty]
    links: (Link, Link, Link, Link),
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

type Peer = Arena<Rootable![Gc<'_, Lock<PeerNode<'_>>>]>;
/// Each node's links, by position. Node 0 is the root.
type Graph = Vec<[Option<usize>; 4]>;

fn tree() -> Graph {
    (0..NODES)
        .map(|node| [1, 2, 3, 4].map(|child| Some(node * 4 + child).filter(|&child| child < NODES)))
        .collect()
}

fn random() -> Graph {
    let (mut rng, mut order) = (fastrand::Rng::with_seed(1), (0..NODES).collect::<Vec<_>>());
    rng.shuffle(&mut order[1..]);
    let mut graph: Graph = (0..NODES).map(|_| [(); 4].map(|()| Some(rng.usize(..NODES)))).collect();
    order.windows(2).for_each(|pair| graph[pair[0]][0] = Some(pair[1]));
    graph
}

fn ours(graph: &Graph) -> (Runtime, Vec<Obj<Node>>) {
    let mut rt = Runtime::new().unwrap();
    let nodes: Vec<_> = graph.iter().map(|_| rt.new_object::<Node>().unwrap()).collect();
    graph.iter().zip(&nodes).for_each(|(links, &node)| {
        rt[node].links = links.map(|link| link.map(|link| nodes[link])).into()
    });
    rt.add_to_root_set(nodes[0]).unwrap();
    (rt, nodes)
}

fn theirs(graph: &Graph) -> Peer {
    Peer::new(|mutation| {
        let nodes: Vec<_> =
            graph.iter().map(|_| Gc::new(mutation, Lock::new(PeerNode::default()))).collect();
        for (links, node) in graph.iter().zip(&nodes) {
            node.set(
                mutation,
                PeerNode { links: links.map(|link| link.map(|link| nodes[link])), value: 0 },
            );
        }
        nodes[0]
    })
}

fn collect(rt: &mut Runtime, are_all_written: bool) -> f64 {
    if are_all_written {
        rt.iter_mut::<Node>().for_each(|(_, node)| node.value += 1);
    }
    let (elapsed, report) = time(|| rt.collect_garbage().unwrap());
    assert!(report.destroyed == 0 && report.survived > NODES);
    elapsed
}

/// A whole cycle on a budget of 1 ms, with `writes` objects written between its steps.
fn cycle(rt: &mut Runtime, nodes: &[Obj<Node>], writes: usize) -> uobject::gc::CollectionReport {
    let mut rng = fastrand::Rng::with_seed(2);
    loop {
        (0..writes).for_each(|_| rt[nodes[rng.usize(..NODES)]].value += 1);
        if let Some(report) = rt.gc_step(Budget::Time(Duration::from_millis(1))).unwrap() {
            assert_eq!(report.destroyed, 0);
            return report;
        }
    }
}

pub fn run() {
    for (graph, workloads) in
        [(tree(), &["collect_tree"][..]), (random(), &["collect_random", "collect_written"])]
    {
        let ((mut rt, _), mut peer) = (ours(&graph), theirs(&graph));
        for &workload in workloads {
            let mut peer = || time(|| peer.finish_cycle()).0;
            compare(
                workload,
                &mut [
                    ("uobject", &mut || collect(&mut rt, workload == "collect_written")),
                    ("gc-arena", &mut peer),
                ],
            );
        }
    }

    let (rt, nodes) = ours(&random());
    let rt = RefCell::new(rt);
    let mut longest =
        || cycle(&mut rt.borrow_mut(), &nodes, 10_000).longest_step.as_secs_f64() * 1e3;
    compare("pause", &mut [("uobject", &mut longest)]);
    report("pause", "reference", 1.0, "ms");
    let mut in_steps = || time(|| cycle(&mut rt.borrow_mut(), &nodes, 0)).0;
    compare(
        "cycle",
        &mut [
            ("uobject", &mut in_steps),
            ("reference", &mut || collect(&mut rt.borrow_mut(), false)),
        ],
    );
    let on_threads = |threads| {
        let rt = &mut *rt.borrow_mut();
        let settings = rt.default_object::<GcSettings>();
        rt[settings].threads = threads;
        collect(rt, true)
    };
    compare(
        "collect_threads",
        &mut [("uobject", &mut || on_threads(2)), ("reference", &mut || on_threads(1))],
    );
    let (mut clustered, members) = ours(&random());
    clustered.create_cluster(members.into_iter().map(Obj::erase)).unwrap();
    compare(
        "collect_clustered",
        &mut [
            ("uobject", &mut || collect(&mut clustered, false)),
            ("reference", &mut || collect(&mut rt.borrow_mut(), false)),
        ],
    );
}
