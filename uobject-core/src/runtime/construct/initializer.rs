//! The guard that every object is constructed through.

use crate::base::{ClassFlags, ClassId, Obj, Object, ObjectFlags, Result, Slot};
use crate::class::DefaultValue;
use crate::reflect::{Edge, UClass};
use crate::runtime::{
    CONSTRUCT, HasRuntime, InstancingGraph, ObjectView, POST_INIT_PROPERTIES, Queued, RunningHook,
    Runtime, enter_hook,
};
use crate::store::{SpawnParams, State};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

const MOST_SEARCHED_SUBOBJECTS: usize = 32;

/// What a construction does beyond the usual.
#[derive(Default)]
pub(crate) struct Options<'a> {
    pub(crate) graph: Option<&'a mut InstancingGraph>,
    pub(crate) transients_from_defaults: bool,
    pub(crate) external_package: Option<Obj>,
    /// For the default object of a run-time class.
    pub(crate) class_defaults: &'a [(String, DefaultValue)],
}

/// When an object's properties are initialized.
pub(crate) enum Timing<'a> {
    Now(Options<'a>),
    /// By its owner's guard. It holds the [`Queued::counterpart`].
    WithOwner(Option<(Slot, Obj)>),
    /// At once, since it has no template in its owner's archetype and so the owner's constructor
    /// has the last word. Only `post_init_properties` waits for the owner's guard.
    BeforeOwner,
}

/// The object that a constructor is building. It dereferences to the object.
///
/// The runtime owns this guard and lends it to each constructor in turn. When it drops, it
/// initializes the object's properties: it copies them from the archetype, loads config, instances
/// subobjects, does the same for the default subobjects, and calls `post_init_properties`. If any
/// of that fails, the error reaches whoever asked for the object, and every object that was created
/// is removed. After a constructor has failed or panicked, the drop runs no user code.
#[doc(alias("FObjectInitializer"))]
#[repr(C)]
pub struct ObjectInitializer<'a, T> {
    rt: &'a mut Runtime,
    object: Obj,
    /// Where its subobjects start in the queue.
    first_queued: usize,
    /// Set once every constructor has succeeded.
    timing: Option<Timing<'a>>,
    outcome: &'a mut Result<()>,
    class: PhantomData<fn() -> T>,
}

impl<T> Drop for ObjectInitializer<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        let (rt, object, first) = (&mut *self.rt, self.object, self.first_queued);
        let result = match &mut self.timing {
            // The journal removes the object.
            None => return,
            &mut Some(Timing::WithOwner(counterpart)) => return rt.enqueue(object, counterpart),
            Some(Timing::BeforeOwner) => rt.initialize_before_owner(object, first),
            Some(Timing::Now(options)) => rt.initialize(object, first, options),
        };
        if result.is_err() {
            *self.outcome = result;
        }
    }
}

impl<'a> ObjectInitializer<'a, Object> {
    /// The same guard, for the constructor of one class in the object's chain.
    #[inline]
    pub(crate) fn as_class<T: UClass>(&mut self) -> &mut ObjectInitializer<'a, T> {
        // SAFETY: the struct is `repr(C)`, and `T` is only in a marker. Every access to the object
        // checks its class.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    /// Runs `construct` for each native class, then adds the subobjects of each run-time one.
    #[inline(always)]
    fn run_constructors(&mut self, class: ClassId) -> Result<()> {
        let object = self.object;
        let described = &self.rt.classes.all[class.index()];
        let added = described.added_subobjects.len();
        for position in 0..described.implementations(&CONSTRUCT).len() {
            let construct =
                CONSTRUCT.function(&self.rt[class].implementations(&CONSTRUCT)[position]);
            let hook = RunningHook { object, is_constructor: true };
            enter_hook(self, hook, |init| construct.map_or(Ok(()), |construct| construct(init)))?;
        }
        if cfg!(debug_assertions) {
            self.rt.check_fresh_values(object.slot());
        }
        for position in 0..added {
            self.rt.create_added_subobject(object, position)?;
        }
        Ok(())
    }
}

impl HasRuntime for ObjectInitializer<'_, Object> {
    #[inline(always)]
    fn runtime(&mut self) -> &mut Runtime {
        self.rt
    }
}

impl<T: UClass> ObjectInitializer<'_, T> {
    /// The object's handle.
    pub fn handle(&self) -> Obj<T> {
        self.object.retype()
    }

    /// The runtime.
    pub fn rt(&self) -> &Runtime {
        self.rt
    }

    /// The runtime, to set up subobjects. An object created here needs a name.
    pub fn rt_mut(&mut self) -> &mut Runtime {
        self.rt
    }

    /// Whether the object is a class's default object, or part of one.
    pub fn is_template(&self) -> bool {
        self.rt.try_view(self.object).is_ok_and(ObjectView::is_template)
    }

    /// The default object of another class, which is built now if need be.
    pub fn default_object<U: UClass>(&mut self) -> Result<Obj<U>> {
        let class = self.rt.class_for_constructor(U::info())?;
        self.rt.ensure_default_object(class).map(Obj::retype)
    }

    /// Creates an object that every object of this class has inside it, under the same name.
    #[doc(alias("CreateDefaultSubobject"))]
    #[inline]
    pub fn create_default_subobject<U: UClass>(&mut self, name: &str) -> Result<Obj<U>> {
        let class = self.rt.class_for_constructor(U::info())?;
        let created = self.rt.create_subobject(self.object, name, class, false)?;
        Ok(created.expect("only an optional subobject is suppressed").retype())
    }

    /// As [`create_default_subobject`](Self::create_default_subobject), but `None` if a subclass
    /// has suppressed it.
    pub fn create_optional_subobject<U: UClass>(&mut self, name: &str) -> Result<Option<Obj<U>>> {
        let class = self.rt.class_for_constructor(U::info())?;
        Ok(self.rt.create_subobject(self.object, name, class, true)?.map(Obj::retype))
    }
}

impl<T: UClass> Deref for ObjectInitializer<'_, T> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T {
        &self.rt[self.object.retype::<T>()]
    }
}

impl<T: UClass> DerefMut for ObjectInitializer<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.rt[self.object.retype::<T>()]
    }
}

impl Runtime {
    /// Constructs an object, in the slot of `replaced` if that is given. The caller rolls back.
    #[inline(always)]
    pub(crate) fn construct(
        &mut self,
        class: ClassId,
        params: &SpawnParams,
        replaced: Option<Slot>,
        timing: Timing<'_>,
    ) -> Result<Obj> {
        let is_default_object = params.flags.contains(ObjectFlags::CLASS_DEFAULT);
        let object = match replaced {
            Some(old) => self.replace(old, params.archetype, params.flags, params.state),
            None => {
                let object = self.table.allocate(class.index, params);
                self.journal.note_created(object.slot());
                object
            }
        };
        if let Timing::Now(Options { external_package: Some(package), .. }) = timing {
            self.table.set_external_package(object.slot(), package);
        }
        if is_default_object {
            self.classes.all[class.index()].default_object = Some(object);
        }
        let (first_queued, mut outcome) = (self.construction.queue.len(), Ok(()));
        {
            let mut guard = ObjectInitializer::<Object> {
                rt: self,
                object,
                first_queued,
                timing: None,
                outcome: &mut outcome,
                class: PhantomData,
            };
            guard.run_constructors(class)?;
            if is_default_object {
                guard.rt[class]
                    .subobject_choices
                    .require_all_consulted(&guard.rt.construction.consulted_choices)?;
            }
            guard.timing = Some(timing);
        }
        outcome.map(|()| object)
    }

    #[inline(always)]
    fn enqueue(&mut self, object: Obj, counterpart: Option<(Slot, Obj)>) {
        let queued = Queued { object, has_values: false, is_new: true, counterpart };
        self.construction.queue.push(queued);
    }

    #[inline(never)]
    fn initialize_before_owner(&mut self, object: Obj, first: usize) -> Result<()> {
        let has_values = self.table.state(object.slot()).contains(State::DEFINED_BY_CONSTRUCTORS);
        self.construction.queue.push(Queued {
            object,
            has_values,
            is_new: true,
            counterpart: None,
        });
        if has_values { self.load_config(object) } else { self.initialize_queued(first, None) }
    }

    /// Initializes an object, and the subobjects that are queued from `first` on.
    #[inline(never)]
    fn initialize(&mut self, object: Obj, first: usize, options: &mut Options<'_>) -> Result<()> {
        let (slot, graph, queued) =
            (object.slot(), options.graph.as_deref(), self.construction.queue.len());
        if !self.table.state(slot).contains(State::DEFINED_BY_CONSTRUCTORS) {
            self.initialize_properties(slot, (slot, first), graph)?;
        }
        if self.construction.queue.len() > first {
            self.initialize_queued(first, graph)?;
        }
        let is_default_object = self.table.flags(slot).contains(ObjectFlags::CLASS_DEFAULT);
        if is_default_object {
            self.apply_class_defaults(object, options.class_defaults)?;
            self.load_config(object)?;
        }
        let copies = (options.transients_from_defaults || graph.is_some())
            .then(|| self.apply_options(object, first, options))
            .transpose()?;
        if self.construction.queue.len() > first {
            self.finish_queued(first, queued)?;
        }
        self.post_init(object)?;
        if let (Some(graph), Some(copies)) = (&mut options.graph, copies) {
            graph.0.extend(copies);
        }
        Ok(())
    }

    /// Gives each template that was copied, with its copy.
    #[cold]
    fn apply_options(
        &mut self,
        object: Obj,
        first: usize,
        options: &Options<'_>,
    ) -> Result<Vec<(Obj, Obj)>> {
        let queued = self.construction.queue[first..].iter().map(|queued| queued.object);
        let tree = std::iter::once(object).chain(queued).collect::<Vec<_>>();
        let mut copies = Vec::new();
        for copy in tree {
            if options.transients_from_defaults {
                self.take_transients_from_defaults(copy.slot())?;
            }
            let source = self.table.archetype(copy.slot());
            copies.extend(
                (!self.table.is_in_defaults(source)).then(|| (self.table.handle(source), copy)),
            );
        }
        Ok(copies)
    }

    /// Copies the archetype's properties, loads any config of the object's own, and instances subobjects.
    #[inline(always)]
    fn initialize_properties(
        &mut self,
        slot: Slot,
        (owner, first): (Slot, usize),
        graph: Option<&InstancingGraph>,
    ) -> Result<()> {
        let (index, archetype) = (self.table.class_index(slot), self.table.archetype(slot));
        if index != self.table.class_index(archetype) {
            self.copy_from_other_class(slot, archetype);
            return self.finish_properties(slot, graph);
        }
        let class = &self.classes.all[index as usize];
        let (mut own, source) = self.table.store.properties_pair(slot, archetype);
        own.copy_from(source, source.plan().properties().len());
        // Most references lead to the subobjects that the owner's constructors have just made.
        let made = &self.construction.queue[first..];
        let (made, mut has_other_handles) =
            (&made[..made.len().min(MOST_SEARCHED_SUBOBJECTS)], false);
        own.map_all_handles(
            #[inline(always)]
            |Edge { target, .. }| {
                let found = made.iter().find(|made| made.counterpart == Some((owner, target)));
                has_other_handles |= found.is_none();
                Some(found.map_or(target, |made| made.object))
            },
        );
        let is_done = !has_other_handles && !class.flags().contains(ClassFlags::PER_OBJECT_CONFIG);
        if is_done { Ok(()) } else { self.finish_properties(slot, graph) }
    }

    #[inline(never)]
    fn copy_from_other_class(&mut self, slot: Slot, archetype: Slot) {
        let (class, count) = (self.class_at(slot), self.class_at(slot).properties().len());
        let shared = class.shared_property_count(self.class_at(archetype));
        let default =
            class.default_object.map(Obj::slot).filter(|&it| shared < count && it != slot);
        for (source, count) in
            default.map(|it| (it, count)).into_iter().chain([(archetype, shared)])
        {
            let (mut own, source) = self.table.store.properties_pair(slot, source);
            own.copy_from(source, count);
        }
    }

    #[inline(never)]
    fn finish_properties(&mut self, slot: Slot, graph: Option<&InstancingGraph>) -> Result<()> {
        if self.class_at(slot).flags().contains(ClassFlags::PER_OBJECT_CONFIG)
            && !self.table.flags(slot).contains(ObjectFlags::CLASS_DEFAULT)
        {
            self.load_config(self.table.handle(slot))?;
        }
        self.instance_subobjects(slot, graph)
    }

    /// Initializes the properties of the queued objects from `first` on.
    pub(super) fn initialize_queued(
        &mut self,
        first: usize,
        graph: Option<&InstancingGraph>,
    ) -> Result<()> {
        // Instancing adds to the queue, which keeps this a loop however deep subobjects nest.
        let mut next = first;
        while let Some(queued) = self.construction.queue.get_mut(next) {
            let slot = queued.object.slot();
            let owner = queued.counterpart.map_or(Slot::NONE, |it| it.0);
            if !std::mem::replace(&mut queued.has_values, true) {
                self.initialize_properties(slot, (owner, first), graph)?;
            }
            next += 1;
        }
        Ok(())
    }

    /// Runs `post_init_properties` on the queued objects from `first` on, subobjects before their
    /// owners. Those before `in_order` were queued by constructors, and so are in that order.
    pub(super) fn finish_queued(&mut self, first: usize, in_order: usize) -> Result<()> {
        let (table, queue) = (&self.table, &mut self.construction.queue);
        if queue.len() > in_order {
            queue[first..].sort_by_cached_key(|queued| {
                std::cmp::Reverse(table.outers(queued.object.slot()).count())
            });
        }
        for position in first..self.construction.queue.len() {
            if let Queued { object, is_new: true, .. } = self.construction.queue[position] {
                self.post_init(object)?;
            }
        }
        self.construction.queue.truncate(first);
        Ok(())
    }

    #[inline(always)]
    fn post_init(&mut self, object: Obj) -> Result<()> {
        POST_INIT_PROPERTIES.run(self, object)?;
        self.table.set_state(object.slot(), State::UNDER_CONSTRUCTION, false);
        Ok(())
    }
}
