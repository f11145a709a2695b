//! Why an object is alive.

use crate::clusters::{Clusters, PERMANENT};
use crate::graph;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;
use uobject_core::extension::Slot;
use uobject_core::reflect::{Kind, Part, ValueRef, View};
use uobject_core::views::Heap;
use uobject_core::{Obj, ObjectFlags, PropertyFlags, Result, Runtime};

/// Why an object needs no other to keep it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RootKind {
    /// It is a default object, or part of one.
    DefaultObject,
    /// It has the `STANDALONE` flag.
    Standalone,
    /// It is in the root set.
    RootSet,
    /// A `Root` guard holds it, or the undo history.
    Guard,
    /// It is in the permanent set.
    Permanent,
}

/// How one object refers to another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// Through the value at this path.
    Property(String),
    /// Through the weak reference at this path, which keeps nothing alive.
    Weak(String),
    /// The target is its outer.
    Outer,
    /// The target is its archetype.
    Archetype,
    /// The target is its external package.
    ExternalPackage,
    /// Its `report_references` names the target.
    Reported,
    /// The two are in one cluster.
    Cluster,
}

/// One edge of the object graph.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The object that refers.
    pub from: Obj,
    /// How it does.
    pub link: Link,
    /// The object that is referred to.
    pub to: Obj,
}

/// The way from a root to an object. `Display` prints it, one object a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReferenceChain {
    /// Where it starts.
    pub root: Obj,
    /// Why that is a root.
    pub root_kind: RootKind,
    /// Empty if the object is the root.
    pub references: Vec<Reference>,
    paths: Vec<String>,
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Property(path) => f.write_str(path),
            Self::Weak(path) => write!(f, "{path} (weak)"),
            Self::Outer => f.write_str("(outer)"),
            Self::Archetype => f.write_str("(archetype)"),
            Self::ExternalPackage => f.write_str("(external package)"),
            Self::Reported => f.write_str("(reported)"),
            Self::Cluster => f.write_str("(cluster)"),
        }
    }
}

impl fmt::Display for ReferenceChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.root_kind {
            RootKind::DefaultObject => "a default object",
            RootKind::Standalone => "standalone",
            RootKind::RootSet => "in the root set",
            RootKind::Guard => "held by a Root guard",
            RootKind::Permanent => "permanent",
        };
        write!(f, "{} ({why})", self.paths[0])?;
        self.references
            .iter()
            .zip(&self.paths[1..])
            .try_for_each(|(reference, path)| write!(f, "\n  {} -> {path}", reference.link))
    }
}

fn visit_named_handles(
    rt: &Runtime,
    value: ValueRef<'_>,
    path: &str,
    wanted: &dyn Fn(Obj) -> bool,
    visit: &mut dyn FnMut(Link, Obj),
) {
    if let (View::Object(Some(target)), Kind::Reference(reference)) =
        (value.view(), value.ty().unboxed().kind())
    {
        let link = if reference.kind().is_strong() { Link::Property } else { Link::Weak };
        return visit(link(path.into()), target);
    }
    let (mut key, mut found) = (value, Vec::new());
    value.for_each_part(|part, inner| {
        key = if matches!(part, Part::Key) { inner } else { key };
        found.extend(
            inner
                .any_handle(PropertyFlags::empty(), |edge| wanted(edge.target))
                .then_some((part, key, inner)),
        );
    });
    if let [(Part::Key | Part::Entry, ..), ..] = found[..] {
        found.sort_by(|a, b| a.1.order(b.1));
    }
    for (part, key, inner) in found {
        let path = match part {
            Part::Member(field) => format!("{path}.{}", field.name()),
            Part::Element(index) => format!("{path}[{index}]"),
            Part::Key | Part::Entry => format!("{path}[{}]", rt.to_literal(&key.to_value())),
            _ => path.into(),
        };
        visit_named_handles(rt, inner, &path, wanted, visit);
    }
}

/// The object's references to those that are `wanted`, properties first.
pub(crate) fn references(rt: &Runtime, slot: Slot, wanted: &dyn Fn(Obj) -> bool) -> Vec<Reference> {
    let (object, mut found) = (Heap(rt).object(slot), Vec::new());
    let mut add = |link, to| {
        found.extend(wanted(to).then_some(Reference { from: object.handle(), link, to }))
    };
    let (values, plan) = (object.properties(), object.class().plan());
    for leaf in plan.with_handles().iter() {
        if values.leaf(leaf).any_handle(PropertyFlags::empty(), |edge| wanted(edge.target)) {
            visit_named_handles(rt, values.leaf(leaf), &plan.path_of(leaf), wanted, &mut add);
        }
    }
    Heap(rt).scan_side_data(slot, |label, target| {
        add(
            label.map_or(Link::ExternalPackage, |label| {
                Link::Property(label.escape_debug().to_string())
            }),
            target,
        )
    });
    Heap(rt).scan_reported(slot, &mut |target| add(Link::Reported, target));
    object.outer().into_iter().for_each(|outer| add(Link::Outer, outer.handle()));
    object.archetype().into_iter().for_each(|archetype| add(Link::Archetype, archetype.handle()));
    found
}

fn roots<'a>(rt: &'a Runtime, clusters: &'a Clusters) -> impl Iterator<Item = (Slot, RootKind)> {
    let rooted = Heap(rt).rooted().iter().map(|slot| {
        match Heap(rt).object(slot).flags().contains(ObjectFlags::STANDALONE) {
            _ if Heap(rt).object(slot).is_template() => (slot, RootKind::DefaultObject),
            true => (slot, RootKind::Standalone),
            false => (slot, RootKind::RootSet),
        }
    });
    let guarded = Heap(rt)
        .root_guards()
        .iter()
        .filter(|guard| Arc::strong_count(guard) > 1 && rt.is_valid(***guard))
        .map(|guard| (guard.slot(), RootKind::Guard));
    rooted
        .chain(guarded)
        .chain(clusters.members(PERMANENT).map(|slot| (slot, RootKind::Permanent)))
        .filter(|root| Heap(rt).object(root.0).is_valid())
}

pub(crate) fn shortest_chain(rt: &Runtime, target: Slot) -> Option<ReferenceChain> {
    let no_clusters = Clusters::default();
    let clusters = rt.plugin().unwrap_or(&no_clusters);
    let mut came_from = foldhash::HashMap::<Slot, Result<Slot, RootKind>>::default();
    let (mut queue, mut entered) = (VecDeque::new(), foldhash::HashSet::default());
    let mut reach = |slot, from, queue: &mut VecDeque<_>| {
        if let Entry::Vacant(entry) = came_from.entry(slot) {
            entry.insert(from);
            queue.push_back(slot);
        }
    };
    roots(rt, clusters).for_each(|(slot, kind)| reach(slot, Err(kind), &mut queue));
    while let Some(slot) = queue.pop_front().filter(|&slot| slot != target) {
        graph::visit_strong(rt, slot, &mut |next| {
            if rt.is_valid(next) {
                reach(next.slot(), Ok(slot), &mut queue)
            }
        });
        let mates = clusters
            .of(slot)
            .filter(|&cluster| Heap(rt).object(slot).is_valid() && entered.insert(cluster))
            .into_iter()
            .flat_map(|cluster| clusters.members(cluster));
        mates
            .filter(|&mate| Heap(rt).object(mate).is_valid())
            .chain(graph::parents(rt, slot))
            .for_each(|next| reach(next, Ok(slot), &mut queue));
    }

    let (mut chain, mut slot) = (Vec::new(), target);
    let root_kind = loop {
        match *came_from.get(&slot)? {
            Err(kind) => break kind,
            Ok(from) => {
                let to = Heap(rt).object(slot).handle();
                let strong = references(rt, from, &|found| found == to)
                    .into_iter()
                    .find(|reference| !matches!(reference.link, Link::Weak(_)));
                chain.push(strong.unwrap_or(Reference {
                    from: Heap(rt).object(from).handle(),
                    link: Link::Cluster,
                    to,
                }));
                slot = from;
            }
        }
    };
    chain.reverse();
    let paths = std::iter::once(slot)
        .chain(chain.iter().map(|reference| reference.to.slot()))
        .map(|slot| Heap(rt).object(slot).path())
        .collect();
    Some(ReferenceChain {
        root: Heap(rt).object(slot).handle(),
        root_kind,
        references: chain,
        paths,
    })
}

fn living(rt: &Runtime) -> impl Iterator<Item = Slot> {
    Heap(rt).occupied().iter().filter(|&slot| Heap(rt).object(slot).is_valid())
}

pub(crate) fn referencers(rt: &Runtime, target: Slot) -> Vec<Reference> {
    let target = Heap(rt).object(target).handle();
    living(rt).flat_map(|slot| references(rt, slot, &|found| found == target)).collect()
}

pub(crate) fn graphviz(rt: &Runtime) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let is_module = |slot| {
        Heap(rt).object(slot).outer().is_none()
            && Heap(rt).object(slot).path().starts_with("/Script/")
    };
    let is_shown = |slot: Slot| {
        !Heap(rt).object(slot).is_template()
            && slot != rt.transient_package().slot()
            && !is_module(slot)
    };
    let no_clusters = Clusters::default();
    let roots: foldhash::HashSet<_> =
        roots(rt, rt.plugin().unwrap_or(&no_clusters)).map(|root| root.0).collect();
    let mut text = String::from("digraph objects {\n  node [shape=box];\n");
    for slot in living(rt).filter(|&slot| is_shown(slot)) {
        let name = escape(&Heap(rt).object(slot).name().to_string());
        let class = escape(Heap(rt).object(slot).class().name());
        text += &format!(
            "  n{} [label=\"{name}\\n{class}\"{}];\n",
            slot.0,
            if roots.contains(&slot) { ", peripheries=2" } else { "" }
        );
        for Reference { link, to, .. } in
            references(rt, slot, &|target| rt.is_valid(target) && is_shown(target.slot()))
        {
            let style = if matches!(link, Link::Property(_) | Link::Reported) {
                ""
            } else {
                ", style=dashed"
            };
            text += &format!(
                "  n{} -> n{} [label=\"{}\"{style}];\n",
                slot.0,
                to.slot().0,
                escape(&link.to_string())
            );
        }
    }
    text + "}\n"
}
