//! References in a copy: those into the archetype become references into the copy.

use crate::base::{Obj, ObjectFlags, PropertyFlags, Result, Slot};
use crate::reflect::{Edge, LeafSet, OwnedValue, PropertiesMut};
use crate::runtime::{Queued, RETIRED, Runtime, Timing};
use crate::store::{NewName, SpawnParams, State};
use smallvec::SmallVec;

/// Remembers which templates were copied to which objects, across several constructions.
///
/// See [`ObjectBuilder::instancing_graph`](crate::ObjectBuilder::instancing_graph). It keeps nothing alive.
#[derive(Clone, Debug, Default)]
pub struct InstancingGraph(pub(super) foldhash::HashMap<Obj, Obj>);

impl InstancingGraph {
    /// Has references to `source` become references to `copy`.
    pub fn insert<T: ?Sized>(&mut self, source: Obj<T>, copy: Obj<T>) {
        self.0.insert(source.erase(), copy.erase());
    }

    /// The latest copy of `source`.
    pub fn copy_of<T: ?Sized>(&self, source: Obj<T>) -> Option<Obj<T>> {
        self.0.get(&source.erase()).map(|copy| copy.retype())
    }
}

/// The outermost template and copy that an object and its source are the same part of.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub(crate) source: Slot,
    pub(crate) copy: Slot,
}

/// What a reference in a template stands for in the copy.
pub(crate) enum Counterpart {
    Outside,
    /// The template itself, and nothing asks for the copy in its place.
    StaysOnArchetype,
    Found(Slot),
    /// `outer` has no inner that stands for `source`.
    Missing {
        outer: Slot,
        source: Slot,
    },
}

impl Runtime {
    /// Whether the object stands in its outer as its archetype does in the outer's archetype.
    pub(crate) fn is_instanced_subobject(&self, slot: Slot) -> bool {
        self.scope(slot, self.table.archetype(slot)).copy != slot
    }

    pub(crate) fn scope(&self, mut copy: Slot, mut source: Slot) -> Scope {
        loop {
            let (outer, their_outer) = (self.table.outer(copy), self.table.outer(source));
            let is_nested = self.table.outer(their_outer) != Slot::NONE
                && self.table.outer(outer) != Slot::NONE;
            let is_template = |outer| {
                self.archetypes(outer).any(|slot| slot == their_outer)
                    || self.class_at(outer).default_object.map(Obj::slot) == Some(their_outer)
            };
            if !(is_nested
                && outer != their_outer
                && is_template(outer)
                && self.table.have_same_name(copy, source))
            {
                return Scope { source, copy };
            }
            (copy, source) = (outer, their_outer);
        }
    }

    #[inline]
    pub(crate) fn counterpart(
        &self,
        scope: Scope,
        edge: Edge,
        accept: impl Fn(Slot, Slot) -> bool,
    ) -> Counterpart {
        let target = edge.target.slot();
        if !self.table.store.holds(edge.target) {
            return Counterpart::Outside;
        }
        if target == scope.source {
            let is_native_default = self.table.flags(target).contains(ObjectFlags::CLASS_DEFAULT)
                && self.class_at(target).is_native();
            let follows = is_native_default || edge.flags.contains(PropertyFlags::INSTANCED);
            return if follows {
                Counterpart::Found(scope.copy)
            } else {
                Counterpart::StaysOnArchetype
            };
        }
        // From the target up to the inner of the source that it is in.
        let (mut top, mut below) = (target, SmallVec::<[Slot; 8]>::new());
        loop {
            match self.table.outer(top) {
                _ if top == scope.copy || top == Slot::NONE => return Counterpart::Outside,
                outer if outer == scope.source => break,
                outer => below.push(std::mem::replace(&mut top, outer)),
            }
        }
        let (mut outer, mut source) = (scope.copy, top);
        loop {
            match (
                self.table.find_same_name(outer, source).filter(|&found| accept(found, source)),
                below.pop(),
            ) {
                (Some(found), Some(next)) => (outer, source) = (found, next),
                (Some(found), None) => return Counterpart::Found(found),
                (None, _) => return Counterpart::Missing { outer, source },
            }
        }
    }

    /// Turns the references that an object has copied from its archetype into its own.
    #[inline(never)]
    pub(super) fn instance_subobjects(
        &mut self,
        slot: Slot,
        graph: Option<&InstancingGraph>,
    ) -> Result<()> {
        let (values, mut edges) = (self.table.store.properties(slot), SmallVec::<[_; 8]>::new());
        values.visit_handles(values.plan().with_handles(), |leaf, edge| edges.push((leaf, edge)));
        let mut changes = HandleChanges::default();
        for (leaf, edge) in edges {
            let property = self.class_at(slot).plan().leaves()[leaf].property();
            let Some(source) = self.source_of(slot, property) else { continue };
            let scope = self.scope(slot, source);
            changes.note(leaf, edge, self.instance_edge((slot, property), scope, edge, graph)?);
        }
        changes.apply(&mut self.table.store.properties_mut(slot));
        Ok(())
    }

    /// Finds or creates what a reference in the template stands for.
    #[inline]
    fn instance_edge(
        &mut self,
        (slot, property): (Slot, usize),
        scope: Scope,
        edge: Edge,
        graph: Option<&InstancingGraph>,
    ) -> Result<Option<Obj>> {
        loop {
            return Ok(Some(
                match self
                    .counterpart(scope, edge, |found, source| !self.needs_template(found, source))
                {
                    Counterpart::Found(found) => self.table.handle(found),
                    Counterpart::Missing { outer, source }
                        if self.instance_subobject(outer, source)? =>
                    {
                        continue;
                    }
                    Counterpart::Missing { .. } => return Ok(None),
                    Counterpart::Outside => {
                        graph.and_then(|graph| graph.copy_of(edge.target)).unwrap_or(edge.target)
                    }
                    Counterpart::StaysOnArchetype => {
                        self.warn_of_reference_to_archetype(slot, property, scope);
                        edge.target
                    }
                },
            ));
        }
    }

    /// Whether an inner has the name of the template's, but not yet its values: it is left from a
    /// replaced object, or a constructor has just made it by name.
    fn needs_template(&self, found: Slot, source: Slot) -> bool {
        let state = self.table.state(found);
        let made_by_constructor =
            self.table.state(self.table.outer(found)).contains(State::UNDER_CONSTRUCTION)
                && !state.contains(State::UNDER_CONSTRUCTION);
        state.contains(State::LEFT_OVER)
            || made_by_constructor && self.table.archetype(found) != source
    }

    /// Gives `outer` its own copy of `source`. False if it is meant to have none.
    fn instance_subobject(&mut self, outer: Slot, source: Slot) -> Result<bool> {
        let (name, class) = (self.table.name(source).to_name(), self.class_at(source).id());
        if !self.table.is_living(source)
            || name.starts_with(RETIRED)
            || matches!(self.subobject_choice(outer, &name), Some(None))
        {
            return Ok(false);
        }
        if let Some(made) = self
            .table
            .find_inner(outer, &name)
            .filter(|&made| !self.table.state(made).contains(State::LEFT_OVER))
        {
            self.table.set_archetype(made, source);
            let (object, counterpart) = (self.table.handle(made), None);
            self.construction.queue.push(Queued {
                object,
                has_values: false,
                is_new: false,
                counterpart,
            });
            return Ok(true);
        }
        let flags = self.table.flags(source) & ObjectFlags::TRANSIENT
            | self.table.flags(outer) & (ObjectFlags::LOADED | ObjectFlags::ARCHETYPE);
        let state = self.table.state(outer) & State::IN_DEFAULTS;
        let replaced = self.recyclable(outer, &name, class)?;
        let params =
            SpawnParams { outer, name: NewName::SameAs(source), archetype: source, flags, state };
        self.construct(class, &params, replaced, Timing::WithOwner(None)).map(|_| true)
    }

    #[cold]
    fn warn_of_reference_to_archetype(&mut self, slot: Slot, property: usize, scope: Scope) {
        let class = self.class_at(slot);
        let field = format!("{}.{}", class.name(), class.properties()[property].name());
        self.warn_once(format!("archetype {} {field}", class.path()), |rt| {
            format!(
                "`{field}` of `{}` refers to the archetype `{}` that it was copied from, not to `{}`; mark the property `instanced`, or set it in `post_init_properties`",
                rt.path_at(slot),
                rt.path_at(scope.source),
                rt.path_at(scope.copy),
            )
        });
    }

    /// The value that a property would be given by its source now. Creates the subobjects that this takes.
    pub(crate) fn inherit(&mut self, slot: Slot, property: usize) -> Result<OwnedValue> {
        match self.source_of(slot, property) {
            Some(source) => self.inherit_from(slot, property, source),
            None => Ok(self.class_at(slot).properties()[property].initial_value()),
        }
    }

    pub(super) fn inherit_from(
        &mut self,
        slot: Slot,
        property: usize,
        source: Slot,
    ) -> Result<OwnedValue> {
        let value = self.table.store.value(source, property).to_owned();
        self.instance_value((slot, property), source, value)
    }

    /// Turns all or part of the value that `source` has for a property into the object's own.
    pub(crate) fn instance_value(
        &mut self,
        (slot, property): (Slot, usize),
        source: Slot,
        mut value: OwnedValue,
    ) -> Result<OwnedValue> {
        let flags = self.class_at(slot).properties()[property].flags();
        let (scope, first, mut result) =
            (self.scope(slot, source), self.construction.queue.len(), Ok(()));
        value.as_mut().map_handles(flags, &mut |edge| match result {
            Ok(()) => self
                .instance_edge((slot, property), scope, edge, None)
                .map_err(|error| result = Err(error))
                .ok()?,
            Err(_) => None,
        });
        result?;
        self.initialize_queued(first, None)?;
        self.finish_queued(first, first).map(|()| value)
    }
}

/// The handles of one object that are to change. They are worked out first, since that takes the
/// runtime, and written afterwards.
#[derive(Default)]
struct HandleChanges {
    leaves: LeafSet,
    targets: SmallVec<[(ChangeKey, Option<Obj>); 8]>,
}

/// A leaf, the old target, and the specifiers that can make a difference within one leaf.
type ChangeKey = (u32, Obj, u32);

impl HandleChanges {
    #[inline]
    fn key(leaf: usize, edge: Edge) -> ChangeKey {
        (
            leaf as u32,
            edge.target,
            (edge.flags & (PropertyFlags::INSTANCED | PropertyFlags::NOT_DUPLICATED)).bits(),
        )
    }

    #[inline]
    fn note(&mut self, leaf: usize, edge: Edge, target: Option<Obj>) {
        if target != Some(edge.target) {
            self.leaves.insert(leaf);
            self.targets.push((Self::key(leaf, edge), target));
        }
    }

    #[inline(always)]
    fn apply(&mut self, values: &mut PropertiesMut<'_>) {
        let targets = &mut self.targets[..];
        let is_short = targets.len() <= 8;
        if !is_short {
            targets.sort_unstable_by_key(|change| change.0);
        }
        values.map_handles(&self.leaves, |leaf, edge| {
            let key = Self::key(leaf, edge);
            let found = match is_short {
                true => targets.iter().position(|change| change.0 == key),
                false => targets.binary_search_by_key(&key, |change| change.0).ok(),
            };
            found.map_or(Some(edge.target), |found| targets[found].1)
        });
    }
}
