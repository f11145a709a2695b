//! Random programs between the collector's steps, against plain reachability.

use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use uobject::gc::{ClusterId, GcPhase};

type Nodes = BTreeSet<Obj<Node>>;

#[derive(Default)]
struct Model {
    edges: BTreeMap<Obj<Node>, Vec<Obj<Node>>>,
    roots: BTreeMap<Obj<Node>, Option<Root<Node>>>,
    clusters: Vec<(ClusterId, Nodes)>,
    garbage: Nodes,
    /// What has been unreachable since the cycle began.
    doomed: Nodes,
}

impl Model {
    fn reachable(&self) -> Nodes {
        let (mut seen, mut next) = (Nodes::new(), self.roots.keys().copied().collect::<Vec<_>>());
        while let Some(node) = next.pop() {
            if self.edges.contains_key(&node) && seen.insert(node) {
                next.extend(&self.edges[&node]);
                next.extend(
                    self.clusters
                        .iter()
                        .filter(|cluster| cluster.1.contains(&node))
                        .flat_map(|cluster| &cluster.1),
                );
            }
        }
        seen
    }

    fn act(&mut self, rt: &mut Runtime, rng: &mut fastrand::Rng) -> Result<()> {
        // Any object that still exists may be picked up again, as by a weak handle or by its name.
        let living: Vec<_> =
            self.edges.keys().copied().filter(|node| !self.garbage.contains(node)).collect();
        let (Some(&a), Some(&b)) = (rng.choice(&living), rng.choice(&living)) else {
            return self.create(rt).map(drop);
        };
        match rng.u8(..40) {
            0..8 => rt[a].next = Some(self.create(rt)?),
            8..18 => rt[a].next = Some(b),
            // Moving a reference is what hides an object from a collector without a barrier.
            18..24 => rt[a].next = rt[b].next.take(),
            24..28 => rt[a].many.extend(vec![b; [1, 300][usize::from(rng.u8(..8) == 0)]]),
            28..31 => rt[a].many.clear(),
            31 => _ = self.roots.entry(a).or_insert(Some(rt.root(a)?)),
            32 if !self.roots.contains_key(&a) => {
                _ = rt.add_to_root_set(a).map(|()| self.roots.insert(a, None))?
            }
            33 | 34 => _ = rt.remove_from_root_set(a).map(|()| self.roots.remove(&a))?,
            35 => {
                let members: Nodes = rng
                    .choose_multiple(living, 4)
                    .into_iter()
                    .filter(|&node| rt.cluster_of(node).is_none())
                    .collect();
                self.clusters
                    .push((rt.create_cluster(members.iter().map(|node| node.erase()))?, members));
            }
            36 if !self.clusters.is_empty() => _ = rt.dissolve_cluster(self.clusters.remove(0).0),
            37 => {
                let name = rt.name(a)?;
                assert_eq!(rt.object::<Node>().name(name).replace_existing().build()?, a);
            }
            38 if rt.gc_phase() == GcPhase::Idle => {
                rt.mark_as_garbage(a)?;
                self.garbage.insert(a);
                self.edges.remove(&a);
                return Ok(());
            }
            _ => {}
        }
        for node in [a, b] {
            self.edges.insert(node, rt[node].next.iter().chain(&rt[node].many).copied().collect());
        }
        Ok(())
    }

    fn create(&mut self, rt: &mut Runtime) -> Result<Obj<Node>> {
        rt.new_object().inspect(|&node| _ = self.edges.insert(node, Vec::new()))
    }

    fn step(&mut self, rt: &mut Runtime, work: usize) -> Result<()> {
        let (reachable, before) = (self.reachable(), rt.gc_phase());
        if before == GcPhase::Idle {
            self.doomed = self
                .edges
                .keys()
                .chain(&self.garbage)
                .copied()
                .filter(|node| !reachable.contains(node))
                .collect();
        }
        self.doomed.retain(|node| !reachable.contains(node));
        rt.gc_step(Budget::Work(work))?;
        assert!(
            reachable.iter().all(|&node| rt.is_valid(node)),
            "a reachable object was destroyed"
        );
        if before != GcPhase::Sweeping && rt.gc_phase() != GcPhase::Marking {
            assert!(
                self.doomed.iter().all(|&node| rt.get(node).is_none()),
                "an unreachable object survived"
            );
            assert!(
                rt.iter::<Node>().all(|(_, node)| node
                    .next
                    .iter()
                    .chain(&node.many)
                    .all(|&target| rt.is_valid(target))),
                "a reference dangles"
            );
            self.garbage.clear();
        }
        self.edges.retain(|&node, _| rt.is_valid(node));
        Ok(())
    }

    /// An object that the program touches is no longer out of its reach, nor is all that it leads to.
    fn touch_all_written(&mut self, before: &Model) {
        let changed = self
            .edges
            .iter()
            .filter(|(node, edges)| before.edges.get(node) != Some(edges))
            .flat_map(|(_, edges)| edges);
        let clustered = self
            .clusters
            .iter()
            .filter(|cluster| before.clusters.iter().all(|old| old.0 != cluster.0))
            .flat_map(|cluster| &cluster.1);
        let touched =
            changed.chain(clustered).chain(self.roots.keys()).map(|&node| (node, None)).collect();
        let probe = Model {
            roots: touched,
            edges: self.edges.clone(),
            clusters: self.clusters.clone(),
            ..Model::default()
        };
        let within_reach = probe.reachable();
        self.doomed.retain(|node| !within_reach.contains(node));
    }
}

#[test]
fn the_collector_agrees_with_reachability() -> Result<()> {
    let mut cycles = 0;
    for seed in 0..60 {
        let (mut rt, mut rng, mut model) = (
            Runtime::builder().only_listed_classes().class::<Node>().build()?,
            fastrand::Rng::with_seed(seed),
            Model::default(),
        );
        println!("seed {seed}");
        for _ in 0..300 {
            for _ in 0..rng.usize(..5) {
                let before = Model {
                    edges: model.edges.clone(),
                    clusters: model.clusters.clone(),
                    ..Model::default()
                };
                model.act(&mut rt, &mut rng)?;
                model.touch_all_written(&before);
            }
            model.step(&mut rt, rng.usize(1..12))?;
            cycles += usize::from(rt.gc_phase() == GcPhase::Idle);
        }
        rt.collect_garbage()?;
        assert_eq!(rt.iter::<Node>().map(|(node, _)| node).collect::<Nodes>(), model.reachable());
    }
    assert!(cycles > 1000, "only {cycles} cycles ran");
    Ok(())
}
