//! Compiles a set of a class's leaves to one flat list of steps, which saving and loading both run.
//!
//! The tags of an export depend only on which leaves it has, and the objects of a class share few
//! such sets. So the tags are worked out once for each set, and an export only has its values put
//! between them.

use crate::codec::{Codec, Codecs, Member};
use crate::format::Tags;
use std::sync::Arc;
use uobject_core::reflect::{LeafSet, Plan, Stencil, StructPlan};

/// Bounds the memory for a class whose objects all differ.
const MOST_SETS: usize = 1024;

pub(crate) struct Steps {
    pub(crate) leaves: LeafSet,
    /// Each leaf has its codec, and how deep it lies.
    pub(crate) stencil: Stencil<(Codec, usize)>,
    /// How deep the deepest struct among them lies.
    pub(crate) depth: usize,
}

impl Steps {
    /// For these leaves of `members`, or else for all that is in them.
    fn new(
        codecs: &Codecs,
        plan: &Plan,
        (members, leaves): (&[Member], Option<&LeafSet>),
        is_unversioned: bool,
    ) -> Self {
        let mut tagging =
            Tagging { leaves, is_unversioned, tags: Vec::new(), values: Vec::new(), depth: 0 };
        tagging.add(members, 0);
        let (Tagging { tags, values, depth, .. }, mut stencil, mut start) =
            (tagging, Stencil::new(plan), 0);
        for (end, member, depth) in values {
            stencil.push_bytes(&tags[std::mem::replace(&mut start, end)..end]);
            let stored_as = |variant: usize| codecs[member.codec].variants[variant].file_position;
            stencil.push_leaf(plan, member.leaves.start, (member.codec, depth), stored_as);
        }
        stencil.push_bytes(&tags[start..]);
        Self { leaves: leaves.cloned().unwrap_or_default(), stencil, depth }
    }
}

/// The tags of some members, and where among them each leaf's value goes.
struct Tagging<'a> {
    leaves: Option<&'a LeafSet>,
    is_unversioned: bool,
    tags: Vec<u8>,
    values: Vec<(usize, &'a Member, usize)>,
    depth: usize,
}

impl<'a> Tagging<'a> {
    fn add(&mut self, members: &'a [Member], depth: usize) {
        self.depth = self.depth.max(depth);
        let tags = Tags::begin(&mut self.tags, self.is_unversioned, members.len());
        for (position, own) in members.iter().enumerate() {
            if self.leaves.is_none_or(|it| it.contains_any(own.leaves.clone())) {
                tags.add(&mut self.tags, position);
                match &own.members {
                    Some(inner) => self.add(inner, depth + 1),
                    None => self.values.push((self.tags.len(), own, depth)),
                }
            }
        }
        tags.end(&mut self.tags);
    }
}

/// The steps for a struct or tuple inside a container, which is always stored whole.
pub(crate) struct StructSteps(pub(crate) StructPlan, pub(crate) Steps);

impl Codecs {
    #[inline(always)]
    pub(crate) fn steps_of(&self, codec: Codec, is_unversioned: bool) -> &StructSteps {
        self[codec].steps[usize::from(is_unversioned)].get_or_init(|| {
            let plan = StructPlan::new(&self[codec].ty);
            let place = |it: &Member| self.lay_out(plan.plan(), &[it.index], it.codec);
            let members: Vec<_> = self[codec].members.iter().map(place).collect();
            let steps = Steps::new(self, plan.plan(), (&members, None), is_unversioned);
            StructSteps(plan, steps).into()
        })
    }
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
    pub(crate) fn get(&mut self, codecs: &Codecs, plan: &Plan, leaves: &LeafSet) -> &Steps {
        if self.latest.as_ref().is_none_or(|latest| latest.leaves != *leaves) {
            self.find(codecs, plan, leaves);
        }
        self.latest.as_ref().expect("just found")
    }

    #[inline(never)]
    fn find(&mut self, codecs: &Codecs, plan: &Plan, leaves: &LeafSet) {
        if self.known.len() == MOST_SETS {
            self.known.clear();
        }
        self.latest = self.known.get(leaves).cloned().or_else(|| {
            let steps =
                Steps::new(codecs, plan, (&self.properties, Some(leaves)), self.is_unversioned);
            Some(self.known.entry(leaves.clone()).or_insert(steps.into()).clone())
        });
    }
}
