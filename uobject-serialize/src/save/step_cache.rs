//! The stencils that write the objects of one class.
//!
//! The objects of a class mostly share few sets of overrides, and each such set gets a stencil. A rare
//! set would not repay that, and goes leaf by leaf.

use crate::codec::{Codec, Codecs, Member};
use std::cell::OnceCell;
use std::rc::Rc;
use uobject_core::reflect::{LeafSet, Plan, Stencil};

/// Bounds the memory for a class whose objects all differ.
const MOST_SETS: usize = 1024;
/// Compiling a set takes about as long as going through it leaf by leaf this often.
const WORTH_COMPILING: u32 = 8;

pub(super) struct Steps {
    leaves: LeafSet,
    pub(super) stencil: Stencil<Codec>,
}

pub(super) struct StepCache {
    /// In the file's order.
    pub(super) properties: Vec<Member>,
    is_unversioned: bool,
    /// How often each set of leaves has been asked for, until it has its steps.
    known: foldhash::HashMap<LeafSet, (u32, Option<Rc<Steps>>)>,
    latest: Option<Rc<Steps>>,
    by_leaf: Vec<OnceCell<Box<Stencil<Codec>>>>,
}

impl StepCache {
    pub(super) fn new(properties: Vec<Member>, is_unversioned: bool) -> Self {
        let count = properties.iter().map(|it| it.leaves.end).max().unwrap_or(0);
        let by_leaf = std::iter::repeat_with(OnceCell::new).take(count).collect();
        Self { properties, is_unversioned, known: Default::default(), latest: None, by_leaf }
    }

    /// `None` while the set is too rare to have steps.
    #[inline(always)]
    pub(super) fn get(&mut self, codecs: &Codecs, plan: &Plan, leaves: &LeafSet) -> Option<&Steps> {
        let is_latest = self.latest.as_ref().is_some_and(|latest| latest.leaves == *leaves);
        if is_latest || self.find(codecs, plan, leaves) { self.latest.as_deref() } else { None }
    }

    /// Makes the set the latest, if it has steps.
    #[inline(never)]
    fn find(&mut self, codecs: &Codecs, plan: &Plan, leaves: &LeafSet) -> bool {
        if self.known.len() == MOST_SETS {
            self.known.clear();
        }
        let (count, steps) = self.known.entry(leaves.clone()).or_default();
        if *count < WORTH_COMPILING {
            *count += 1;
            return false;
        }
        let steps = steps.get_or_insert_with(|| {
            let stencil = codecs.stencil(plan, &self.properties, leaves, self.is_unversioned);
            Steps { leaves: leaves.clone(), stencil }.into()
        });
        self.latest = Some(steps.clone());
        true
    }

    /// For one leaf, which lies at this depth, without any tags.
    #[inline(always)]
    pub(super) fn leaf(
        &self,
        codecs: &Codecs,
        plan: &Plan,
        own: &Member,
        depth: usize,
    ) -> &Stencil<Codec> {
        let compile = || codecs.leaf_stencil(plan, (own, depth), self.is_unversioned).into();
        self.by_leaf[own.leaves.start].get_or_init(compile)
    }
}
