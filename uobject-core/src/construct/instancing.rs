//! References in a copy: those into the archetype become references into the copy.

use super::{Pending, Stage};
use crate::table::{Birth, NewName, State};
use crate::value::Edge;
use crate::{Obj, ObjectFlags, OwnedValue, PropertyFlags, Result, Runtime, Slot, ValueRef};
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
    #[doc(hidden)]
    pub fn is_instanced_subobject(&self, slot: Slot) -> bool {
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
        let mut path = SmallVec::<[Slot; 8]>::from_elem(target, 1);
        path.extend(self.table.outers(target).take_while(|&outer| outer != scope.source));
        if self.table.outer(path[path.len() - 1]) != scope.source || path.contains(&scope.copy) {
            return Counterpart::Outside;
        }
        let mut outer = scope.copy;
        for &source in path.iter().rev() {
            match self.table.find_namesake(outer, source).filter(|&found| accept(found, source)) {
                Some(found) => outer = found,
                None => return Counterpart::Missing { outer, source },
            }
        }
        Counterpart::Found(outer)
    }

    #[inline]
    pub(super) fn instance_subobjects(
        &mut self,
        slot: Slot,
        graph: Option<&InstancingGraph>,
    ) -> Result<()> {
        if self.class_at(slot).with_handles.is_empty()
            || graph.is_none()
                && self.table.has_inners(slot)
                && self.instance_default_subobjects(slot)
            || !self.table.store.may_refer(slot)
        {
            return Ok(());
        }
        for position in 0..self.class_at(slot).with_handles.len() {
            let property = self.class_at(slot).with_handles[position];
            let Some(source) = self.source_of(slot, property) else { continue };
            let edges = self.edges(slot, property, self.table.store.value(slot, property));
            if let Some(targets) = self.instance_edges((slot, property), source, &edges, graph)? {
                let flags = self.class_at(slot).properties()[property].flags();
                self.table
                    .store
                    .value_mut(slot, property)
                    .map_handles(flags, &mut |edge| targets.get(edge));
            }
        }
        Ok(())
    }

    #[inline]
    fn holds_indirect_handle(&self, slot: Slot) -> bool {
        let mut found = false;
        if self.table.store.has_indirect(slot.word_and_bit().0) {
            self.table.store.scan_indirect(slot, |value| {
                found = found || value.any_handle(PropertyFlags::empty(), |_| true)
            });
        }
        found
    }

    /// The commonest case: plain references from a default object to its own default subobjects,
    /// whose copies the constructors have just made. Says whether that was all.
    fn instance_default_subobjects(&mut self, slot: Slot) -> bool {
        const MOST_PAIRS: usize = 16;
        let (table, source) = (&self.table, self.table.archetype(slot));
        if !table.flags(source).contains(ObjectFlags::CLASS_DEFAULT)
            || table.class_index(source) != table.class_index(slot)
            || self.holds_indirect_handle(slot)
        {
            return false;
        }
        let mut pairs = SmallVec::<[(Obj, Obj); MOST_PAIRS]>::new();
        for part in table.inners(slot).take(MOST_PAIRS) {
            let (template, is_new) =
                (table.archetype(part), table.state(part).contains(State::UNDER_CONSTRUCTION));
            if is_new
                && table.flags(part).contains(ObjectFlags::DEFAULT_SUBOBJECT)
                && table.outer(template) == source
            {
                pairs.push((table.handle(template), table.handle(part)));
            }
        }
        let (copy_of, (word, bit)) = (
            |target| pairs.iter().find(|pair| pair.0 == target).map(|pair| pair.1),
            slot.word_and_bit(),
        );
        let mut are_all_known = true;
        table.store.scan_direct(word, bit, |_, target| are_all_known &= copy_of(target).is_some());
        if are_all_known {
            self.table.store.map_direct(slot, |target| copy_of(target).unwrap_or(target));
        }
        are_all_known
    }

    fn edges(&self, slot: Slot, property: usize, value: ValueRef<'_>) -> SmallVec<[Edge; 4]> {
        let mut edges = SmallVec::new();
        value.visit_handles(self.class_at(slot).properties()[property].flags(), &mut |edge| {
            edges.push(edge)
        });
        edges
    }

    /// Finds or creates what each edge stands for. `None` if all stay as they are.
    fn instance_edges(
        &mut self,
        (slot, property): (Slot, usize),
        source: Slot,
        edges: &[Edge],
        graph: Option<&InstancingGraph>,
    ) -> Result<Option<Targets>> {
        if edges.is_empty() {
            return Ok(None);
        }
        let scope = self.scope(slot, source);
        let mut targets = SmallVec::new();
        for &edge in edges {
            let target = loop {
                match self
                    .counterpart(scope, edge, |found, source| !self.needs_template(found, source))
                {
                    Counterpart::Found(found) => break Some(self.table.handle(found)),
                    Counterpart::Missing { outer, source } => {
                        if !self.instance_subobject(outer, source)? {
                            break None;
                        }
                    }
                    Counterpart::Outside => {
                        break Some(
                            graph
                                .and_then(|graph| graph.copy_of(edge.target))
                                .unwrap_or(edge.target),
                        );
                    }
                    Counterpart::StaysOnArchetype => {
                        self.warn_of_reference_to_archetype(slot, property, scope);
                        break Some(edge.target);
                    }
                }
            };
            if target != Some(edge.target) {
                targets.push((Targets::key(edge), target));
            }
        }
        targets.sort_unstable();
        Ok((!targets.is_empty()).then_some(Targets(targets)))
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
            self.construction.pending.push(Pending {
                object: self.table.handle(made),
                stage: Stage::Constructed,
                is_new: false,
            });
            return Ok(true);
        }
        let flags = self.table.flags(source) & ObjectFlags::TRANSIENT
            | self.table.flags(outer) & (ObjectFlags::LOADED | ObjectFlags::ARCHETYPE);
        let state = self.table.state(outer) & State::IN_DEFAULTS;
        let replaced = self.recyclable(outer, &name, class)?;
        let object = self.start(
            class,
            Birth { outer, name: NewName::Given(name), archetype: source, flags, state },
            replaced,
        );
        self.run_constructors(object)?;
        Ok(true)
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
    #[doc(hidden)]
    pub fn inherit(&mut self, slot: Slot, property: usize) -> Result<OwnedValue> {
        match self.source_of(slot, property) {
            Some(source) => self.inherit_from(slot, property, source),
            None => {
                let field = &self.class_at(slot).properties()[property];
                let mut value = OwnedValue::default_of(field.ty());
                field
                    .metadata()
                    .default_value()
                    .into_iter()
                    .for_each(|default| value.as_mut().copy_from(default.as_ref()));
                Ok(value)
            }
        }
    }

    pub(super) fn inherit_from(
        &mut self,
        slot: Slot,
        property: usize,
        source: Slot,
    ) -> Result<OwnedValue> {
        let mut value = self.table.store.value(source, property).to_owned();
        let (edges, first) =
            (self.edges(slot, property, value.as_ref()), self.construction.pending.len());
        if let Some(targets) = self.instance_edges((slot, property), source, &edges, None)? {
            value
                .as_mut()
                .map_handles(self.class_at(slot).properties()[property].flags(), &mut |edge| {
                    targets.get(edge)
                });
        }
        self.settle(first, None)?;
        self.finish(first)?;
        Ok(value)
    }
}

/// The edges of one value that change, sorted.
struct Targets(SmallVec<[(EdgeKey, Option<Obj>); 4]>);

/// An edge's target, and whether it is `instanced`.
type EdgeKey = (Obj, bool);

impl Targets {
    fn key(edge: Edge) -> EdgeKey {
        (edge.target, edge.flags.contains(PropertyFlags::INSTANCED))
    }

    fn get(&self, edge: Edge) -> Option<Obj> {
        self.0
            .binary_search_by_key(&Self::key(edge), |entry| entry.0)
            .map_or(Some(edge.target), |found| self.0[found].1)
    }
}
