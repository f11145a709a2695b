//! Compiles a set of a class's leaves to one flat list of steps, which saving and loading both run.
//!
//! The tags of an export depend only on which leaves it has, and the objects of a class share few
//! such sets. So the tags are worked out once for each set, and an export only has its values put
//! between them.

use crate::codec::{Codec, Member};
use crate::format::Tags;
use std::sync::Arc;
use uobject_core::reflect::{LeafSet, Plan, Stencil};

/// Bounds the memory for a class whose objects all differ.
const MOST_SETS: usize = 1024;

/// A leaf, its codec, and how deep it lies.
pub(crate) type Value = (usize, Codec, usize);

/// Tags with values of a fixed width among them, and then one other value. The last has none.
pub(crate) struct Step(pub(crate) Stencil, pub(crate) Option<Value>);

pub(crate) struct Steps {
    pub(crate) leaves: LeafSet,
    pub(crate) all: Vec<Step>,
}

/// The steps for each set of one class's leaves.
pub(crate) struct StepCache {
    /// In the file's order.
    pub(crate) properties: Vec<Member>,
    pub(crate) is_unversioned: bool,
    known: foldhash::HashMap<LeafSet, Arc<Steps>>,
    pub(crate) latest: Option<Arc<Steps>>,
}

impl StepCache {
    pub(crate) fn new(properties: Vec<Member>, is_unversioned: bool) -> Self {
        Self { properties, is_unversioned, known: Default::default(), latest: None }
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, plan: &Plan, leaves: &LeafSet) -> &Steps {
        if self.latest.as_ref().is_none_or(|latest| latest.leaves != *leaves) {
            self.find(plan, leaves);
        }
        self.latest.as_ref().expect("just found")
    }

    #[inline(never)]
    fn find(&mut self, plan: &Plan, leaves: &LeafSet) {
        if self.known.len() == MOST_SETS {
            self.known.clear();
        }
        self.latest = self.known.get(leaves).cloned().or_else(|| {
            let (mut tags, mut values, mut all) = (Vec::new(), Vec::new(), Vec::new());
            self.write_tags(&self.properties, leaves, 0, (&mut tags, &mut values));
            let (mut stencil, mut start) = (Stencil::new(plan), 0);
            for (end, value) in values {
                stencil.push_bytes(&tags[std::mem::replace(&mut start, end)..end]);
                if !stencil.push_leaf(plan, value.0) {
                    all.push(Step(
                        std::mem::replace(&mut stencil, Stencil::new(plan)),
                        Some(value),
                    ));
                }
            }
            stencil.push_bytes(&tags[start..]);
            all.push(Step(stencil, None));
            let steps = Arc::new(Steps { leaves: leaves.clone(), all });
            Some(self.known.entry(leaves.clone()).or_insert(steps).clone())
        });
    }

    /// Writes the tags of `members`, and notes where among them each leaf's value goes.
    fn write_tags(
        &self,
        members: &[Member],
        leaves: &LeafSet,
        depth: usize,
        (out, values): (&mut Vec<u8>, &mut Vec<(usize, Value)>),
    ) {
        let tags = Tags::begin(out, self.is_unversioned, members.len());
        for (own, position) in
            members.iter().zip(0..).filter(|it| leaves.contains_any(it.0.leaves.clone()))
        {
            tags.add(out, position);
            match &own.members {
                Some(inner) => self.write_tags(inner, leaves, depth + 1, (out, values)),
                None => values.push((out.len(), (own.leaves.start, own.codec, depth))),
            }
        }
        tags.end(out);
    }
}
