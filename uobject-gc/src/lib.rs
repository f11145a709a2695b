//! The garbage collector. Depend on the `uobject` crate, not on this one.

#![forbid(unsafe_code)]

mod budget;
mod clear;
mod clusters;
mod collector;
mod explain;
mod graph;
mod mark;
mod pacing;
mod report;
mod scan;
mod sweep;

pub use budget::Budget;
pub use clusters::ClusterId;
pub use explain::{Link, Reference, ReferenceChain, RootKind};
pub use pacing::GcSettings;
pub use report::{CollectionReport, GcPhase};

use collector::{Collector, with_collector};
use uobject_core::extension::ObjectView;
use uobject_core::hooks::require_no_hook_running;
use uobject_core::{Obj, Result, Runtime};

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// The collector's calls on a [`Runtime`].
///
/// An object lives while it can be reached, through strong properties, outers and archetypes, from
/// a root: a default object, a `STANDALONE` object, the root set or a `Root` guard. No call here
/// works inside a constructor or hook. If a destruction hook or a `Drop` panics, the step is
/// finished first and the panic then goes on.
pub trait RuntimeGc: sealed::Sealed {
    /// Destroys every object that cannot be reached now.
    ///
    /// # Errors
    ///
    /// If a hook calls it, or a transaction is open.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// let (kept, lost) = (rt.new_object::<Object>()?, rt.new_object::<Object>()?);
    /// let _root = rt.root(kept)?;
    /// rt.collect_garbage()?;
    /// assert!(rt.is_valid(kept) && !rt.is_valid(lost));
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("CollectGarbage"))]
    fn collect_garbage(&mut self) -> Result<CollectionReport>;

    /// Does a part of a collection, starting one if none is under way. Gives the report when it ends.
    ///
    /// Between steps the program may do anything. Objects created meanwhile survive this cycle.
    fn gc_step(&mut self, budget: Budget) -> Result<Option<CollectionReport>>;

    /// Call this once a frame: it collects when enough has been allocated, as [`GcSettings`] says.
    fn gc_tick(&mut self) -> Result<Option<CollectionReport>>;

    /// Runs `read`, such as a frame's rendering, while a worker thread marks.
    ///
    /// It starts a cycle if [`gc_tick`](Self::gc_tick) would. Only a step can end the cycle.
    fn mark_while<R>(&mut self, read: impl FnOnce(&Runtime) -> R) -> Result<R>;

    /// What the collector is doing.
    fn gc_phase(&self) -> GcPhase;

    /// The figures of the last cycle that ended.
    fn last_collection(&self) -> Option<&CollectionReport>;

    /// Makes the objects live and die together, so that the collector skips the references among
    /// them. Any that are in a cluster already stay there.
    fn create_cluster<T: ?Sized>(
        &mut self,
        members: impl IntoIterator<Item = Obj<T>>,
    ) -> Result<ClusterId>;

    /// Adds those of the objects that are in no cluster yet.
    fn add_to_cluster<T: ?Sized>(
        &mut self,
        cluster: ClusterId,
        members: impl IntoIterator<Item = Obj<T>>,
    ) -> Result<()>;

    /// Lets the members of a cluster live and die alone again. Says whether the cluster still existed.
    fn dissolve_cluster(&mut self, cluster: ClusterId) -> bool;

    /// The cluster that an object is in.
    fn cluster_of<T: ?Sized>(&self, object: Obj<T>) -> Option<ClusterId>;

    /// Keeps the objects, and all that they reach now, alive until they are marked as garbage.
    /// They cost a collection nothing until they are written. Gives the number that were added.
    fn make_permanent<T: ?Sized>(
        &mut self,
        objects: impl IntoIterator<Item = Obj<T>>,
    ) -> Result<usize>;

    /// The shortest chain from a root to the object. `None` if the next collection would destroy it.
    fn reference_chain<T: ?Sized>(&self, object: Obj<T>) -> Result<Option<ReferenceChain>>;

    /// Every reference to the object from a living one, weak ones included.
    fn referencers<T: ?Sized>(&self, object: Obj<T>) -> Result<Vec<Reference>>;

    /// Every reference from the object to a living one, weak ones included.
    fn references<T: ?Sized>(&self, object: Obj<T>) -> Result<Vec<Reference>>;

    /// The objects and their references in Graphviz's language, without default objects.
    fn to_graphviz(&self) -> String;
}

impl RuntimeGc for Runtime {
    fn collect_garbage(&mut self) -> Result<CollectionReport> {
        collector::collecting(self, Collector::collect)
    }

    fn gc_step(&mut self, budget: Budget) -> Result<Option<CollectionReport>> {
        collector::collecting(self, |collector, rt| collector.step(rt, budget.into()))
    }

    fn gc_tick(&mut self) -> Result<Option<CollectionReport>> {
        collector::collecting(self, Collector::tick)
    }

    fn mark_while<R>(&mut self, read: impl FnOnce(&Runtime) -> R) -> Result<R> {
        collector::collecting(self, |collector, rt| collector.mark_while(rt, read))
    }

    fn gc_phase(&self) -> GcPhase {
        collector::summary(self).map_or(GcPhase::Idle, |summary| summary.phase)
    }

    fn last_collection(&self) -> Option<&CollectionReport> {
        collector::summary(self)?.last.as_ref()
    }

    fn create_cluster<T: ?Sized>(
        &mut self,
        members: impl IntoIterator<Item = Obj<T>>,
    ) -> Result<ClusterId> {
        let slots = members
            .into_iter()
            .map(|member| self.valid_view(member).map(ObjectView::slot))
            .collect::<Result<Vec<_>>>()?;
        let cluster = with_collector(self, |collector, rt| collector.create_cluster(rt, slots));
        self.on_rollback(move |rt| _ = rt.dissolve_cluster(cluster));
        Ok(cluster)
    }

    fn add_to_cluster<T: ?Sized>(
        &mut self,
        cluster: ClusterId,
        members: impl IntoIterator<Item = Obj<T>>,
    ) -> Result<()> {
        let slots = members
            .into_iter()
            .map(|it| self.valid_view(it).map(ObjectView::slot))
            .collect::<Result<Vec<_>>>()?;
        with_collector(self, |collector, rt| collector.add_to_cluster(rt, cluster, slots));
        Ok(())
    }

    fn dissolve_cluster(&mut self, cluster: ClusterId) -> bool {
        self.plugin_mut::<clusters::Clusters>().dissolve(cluster)
    }

    fn cluster_of<T: ?Sized>(&self, object: Obj<T>) -> Option<ClusterId> {
        self.plugin::<clusters::Clusters>()?
            .of(self.try_view(object).ok()?.slot())
            .filter(|&cluster| cluster != clusters::PERMANENT)
    }

    fn make_permanent<T: ?Sized>(
        &mut self,
        objects: impl IntoIterator<Item = Obj<T>>,
    ) -> Result<usize> {
        require_no_hook_running(self, "objects cannot be made permanent")?;
        let slots = objects
            .into_iter()
            .map(|object| self.valid_view(object).map(ObjectView::slot))
            .collect::<Result<Vec<_>>>()?;
        Ok(with_collector(self, |collector, rt| collector.make_permanent(rt, slots)))
    }

    fn reference_chain<T: ?Sized>(&self, object: Obj<T>) -> Result<Option<ReferenceChain>> {
        Ok(explain::shortest_chain(self, self.try_view(object)?.slot()))
    }

    fn referencers<T: ?Sized>(&self, object: Obj<T>) -> Result<Vec<Reference>> {
        Ok(explain::referencers(self, self.try_view(object)?.slot()))
    }

    fn references<T: ?Sized>(&self, object: Obj<T>) -> Result<Vec<Reference>> {
        Ok(explain::references(self, self.try_view(object)?.slot(), &|target| {
            self.is_valid(target)
        }))
    }

    fn to_graphviz(&self) -> String {
        explain::graphviz(self)
    }
}
