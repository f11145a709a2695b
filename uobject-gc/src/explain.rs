//! Why an object is alive.

use crate::clusters::{Clusters, PERMANENT};
use crate::graph;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;
use uobject_core::internal::Slot;
use uobject_core::reflect::{Kind, ValueRef, View};
use uobject_core::{Obj, ObjectFlags, PropertyFlags, Runtime};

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
    let mut descend = |inner: ValueRef<'_>, step: &dyn Fn() -> String| {
        if inner.any_handle(PropertyFlags::empty(), |edge| wanted(edge.target)) {
            visit_named_handles(rt, inner, &format!("{path}{}", step()), wanted, visit);
        }
    };
    match value.view() {
        View::Object(Some(target)) if wanted(target) => {
            let is_strong = matches!(value.unboxed().ty().kind(), Kind::Reference(reference) if reference.kind().is_strong());
            visit(
                if is_strong { Link::Property(path.into()) } else { Link::Weak(path.into()) },
                target,
            );
        }
        View::Struct(value) => value
            .iter()
            .for_each(|(field, member)| descend(member, &|| format!(".{}", field.name()))),
        View::Enum(value) => value
            .iter()
            .for_each(|(field, member)| descend(member, &|| format!(".{}", field.name()))),
        View::Option(inner) => inner.into_iter().for_each(|inner| descend(inner, &String::new)),
        View::Instanced(value) => {
            value.value().into_iter().for_each(|inner| descend(inner, &String::new))
        }
        View::List(list) => list
            .iter()
            .enumerate()
            .for_each(|(index, element)| descend(element, &|| format!("[{index}]"))),
        View::Set(map) | View::Map(map) => {
            for (key, value) in map.sorted() {
                [key, value].into_iter().for_each(|part| {
                    descend(part, &|| format!("[{}]", rt.to_literal(&key.to_value())))
                });
            }
        }
        _ => {}
    }
}

/// The object's references to those that are `wanted`, properties first.
pub(crate) fn references(rt: &Runtime, slot: Slot, wanted: &dyn Fn(Obj) -> bool) -> Vec<Reference> {
    let (from, class, mut found) = (rt.table.handle(slot), rt.class_at(slot), Vec::new());
    let mut add = |link, to| found.extend(wanted(to).then_some(Reference { from, link, to }));
    for &property in class.properties_with_handles() {
        visit_named_handles(
            rt,
            rt.table.store.value(slot, property),
            class.properties()[property].name(),
            wanted,
            &mut add,
        );
    }
    if let Some(annex) = rt.table.annex(slot) {
        annex.visit_unknown_handles(&mut |name, target| {
            add(Link::Property(name.escape_debug().to_string()), target)
        });
        annex
            .external_package
            .into_iter()
            .for_each(|package| add(Link::ExternalPackage, package.erase()));
    }
    graph::visit_reported(rt, slot, &mut |target| add(Link::Reported, target));
    for (link, parent) in
        [(Link::Outer, rt.table.outer(slot)), (Link::Archetype, rt.table.archetype(slot))]
    {
        parent.some().into_iter().for_each(|parent| add(link.clone(), rt.table.handle(parent)));
    }
    found
}

fn roots<'a>(rt: &'a Runtime, clusters: &'a Clusters) -> impl Iterator<Item = (Slot, RootKind)> {
    let rooted = rt.table.rooted().iter().map(|slot| {
        match rt.table.flags(slot).contains(ObjectFlags::STANDALONE) {
            _ if rt.table.is_in_defaults(slot) => (slot, RootKind::DefaultObject),
            true => (slot, RootKind::Standalone),
            false => (slot, RootKind::RootSet),
        }
    });
    let guarded = rt
        .root_guards
        .iter()
        .filter(|guard| Arc::strong_count(guard) > 1 && rt.is_valid(***guard))
        .map(|guard| (guard.slot(), RootKind::Guard));
    rooted
        .chain(guarded)
        .chain(clusters.members(PERMANENT).map(|slot| (slot, RootKind::Permanent)))
        .filter(|root| rt.table.is_living(root.0))
}

pub(crate) fn shortest_chain(rt: &Runtime, target: Slot) -> Option<ReferenceChain> {
    let no_clusters = Clusters::default();
    let clusters = rt.extensions.get().unwrap_or(&no_clusters);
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
            .filter(|&cluster| rt.table.is_living(slot) && entered.insert(cluster))
            .into_iter()
            .flat_map(|cluster| clusters.members(cluster));
        mates
            .filter(|&mate| rt.table.is_living(mate))
            .chain(graph::parents(rt, slot))
            .for_each(|next| reach(next, Ok(slot), &mut queue));
    }

    let (mut chain, mut slot) = (Vec::new(), target);
    let root_kind = loop {
        match *came_from.get(&slot)? {
            Err(kind) => break kind,
            Ok(from) => {
                let to = rt.table.handle(slot);
                let strong = references(rt, from, &|found| found == to)
                    .into_iter()
                    .find(|reference| !matches!(reference.link, Link::Weak(_)));
                chain.push(strong.unwrap_or(Reference {
                    from: rt.table.handle(from),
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
        .map(|slot| rt.path_at(slot))
        .collect();
    Some(ReferenceChain { root: rt.table.handle(slot), root_kind, references: chain, paths })
}

fn living(rt: &Runtime) -> impl Iterator<Item = Slot> {
    rt.table.store.occupied().iter().filter(|&slot| rt.table.is_living(slot))
}

pub(crate) fn referencers(rt: &Runtime, target: Slot) -> Vec<Reference> {
    let target = rt.table.handle(target);
    living(rt).flat_map(|slot| references(rt, slot, &|found| found == target)).collect()
}

pub(crate) fn graphviz(rt: &Runtime) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let is_module =
        |slot| rt.table.outer(slot) == Slot::NONE && rt.path_at(slot).starts_with("/Script/");
    let is_shown = |slot: Slot| {
        !rt.table.is_in_defaults(slot) && slot != rt.transient_package().slot() && !is_module(slot)
    };
    let no_clusters = Clusters::default();
    let roots: foldhash::HashSet<_> =
        roots(rt, rt.extensions.get().unwrap_or(&no_clusters)).map(|root| root.0).collect();
    let mut text = String::from("digraph objects {\n  node [shape=box];\n");
    for slot in living(rt).filter(|&slot| is_shown(slot)) {
        let (name, class) =
            (escape(&rt.table.name(slot).to_string()), escape(rt.class_at(slot).name()));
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
