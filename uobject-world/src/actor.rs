//! Actors and their hooks.

use crate::component_list::ComponentList;
use crate::tick::{Ticking, Turns};
use crate::world::{Phase, enclosing};
use crate::{Component, Level, Replication, Role, Tick, Transform, World};
use smallvec::SmallVec;
use uobject_core::extension::ObjectView;
use uobject_core::hooks::{Hook, Method, MethodImpl};
use uobject_core::views::{Heap, HeapMut};
use uobject_core::{
    IsA, Lifecycle, Multicast, Name, Obj, ObjectFlags, Result, Runtime, This, UClass, WeakObj,
    implemented, umethods,
};

/// Why play ends for an actor or component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndPlayReason {
    /// It is being destroyed.
    Destroyed,
    /// Its level is streaming out.
    StreamedOut,
    /// Its world is ending.
    WorldEnded,
}

/// How far an actor has come, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) enum Stage {
    /// In no open world.
    #[default]
    Data,
    Registering,
    /// Waits for `finish_spawning`.
    Deferred,
    /// Waits for the rest of its level to register.
    Loaded,
    Registered,
    Constructed,
    InitializingComponents,
    Initialized,
    /// Its components are beginning play.
    Beginning,
    Playing,
    Ending,
}

/// Something in a level.
#[derive(UClass, Debug)]
#[uclass(module = "Engine", blueprintable)]
// What a frame reads comes first, within one cache line.
#[repr(C)]
#[doc(alias("AActor"))]
pub struct Actor {
    /// Where it is: in the world, or relative to what it is attached to.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game, replicated)]
    pub transform: Transform,
    /// Whether, when and how often it ticks.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game)]
    pub tick: Tick,
    pub(crate) stage: Stage,
    pub(crate) ticking: Ticking,
    pub(crate) is_in_level: bool,
    pub(crate) is_running_script: bool,
    pub(crate) role: Role,
    /// The [`structure_count`] when its components were last listed.
    pub(crate) gathered_at: u32,
    /// The actor that it belongs to. That is not its outer, and can be destroyed without it.
    #[uproperty(visible_instance_only, blueprint_read_write, save_game, replicated)]
    pub owner: Option<Obj<Actor>>,
    /// The actor that is answerable for what it does.
    #[uproperty(visible_instance_only, blueprint_read_write, save_game, replicated)]
    pub instigator: Option<Obj<Actor>>,
    /// Names to find it by.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game, replicated)]
    pub tags: Vec<Name>,
    /// Whether, and to whom, a server sends it.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game)]
    pub replication: Replication,
    #[uproperty(save_game, replicated)]
    pub(crate) attached_to: WeakObj,
    /// Those that no constructor makes, so that they are saved and copied.
    #[uproperty(save_game)]
    pub(crate) added_components: Vec<Obj<Component>>,
    /// Broadcast when it is destroyed, after play has ended and its components have left.
    pub on_destroyed: Multicast<fn(Obj<Actor>)>,
    // Not properties, since a copy of a playing actor has not begun to play.
    #[uclass(untraced)]
    pub(crate) components: ComponentList,
    #[uclass(untraced)]
    pub(crate) world: Option<Obj<World>>,
    pub(crate) rare: Option<Box<Rare>>,
}

/// What few actors have. The smaller an actor is, the quicker is a frame.
#[derive(Debug, Default)]
pub(crate) struct Rare {
    /// For the actor and each of its components, what may be attached to that.
    pub(crate) attached: std::collections::BTreeMap<Obj, Vec<WeakObj>>,
    /// The script-made components that a save game has restored, and the script has yet to ask for.
    pub(crate) restored_components: Vec<WeakObj<Component>>,
    /// A hook that is running again has been given it as a deferred actor, and may yet finish it.
    pub(crate) is_claimed: bool,
    /// A hook that is running again has been given it in place of one that the game does not have. It runs no hooks.
    pub(crate) is_stand_in: bool,
    /// It goes on playing through a load, as a connection's controller does.
    pub(crate) outlasts_loads: bool,
    pub(crate) drawn: Option<crate::attachment::Drawn>,
}

impl Actor {
    pub(crate) fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    /// Its world. `None` for a template, and until the world is open.
    pub fn world(&self) -> Option<Obj<World>> {
        self.world
    }

    /// Its components, the default ones first.
    pub fn components(&self) -> &[Obj<Component>] {
        &self.components
    }

    /// Whether it has begun to play, and not ended.
    pub fn has_begun_play(&self) -> bool {
        self.stage == Stage::Playing
    }

    /// Whether this is the actor itself, or a client's copy.
    pub fn role(&self) -> Role {
        self.role
    }

    /// True on a server, without a network, and for what a client has spawned by itself.
    pub fn has_authority(&self) -> bool {
        self.role == Role::Authority
    }

    /// Whether `tags` has this one.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}

/// The components at any depth inside an actor or component, which must be accessible.
pub(crate) fn components_in(rt: &Runtime, outer: Obj) -> impl Iterator<Item = Obj<Component>> {
    rt.view(outer).descendants().filter_map(ObjectView::cast)
}

/// Changes whenever any object is created or moved.
#[inline]
pub(crate) fn structure_count(rt: &Runtime) -> u32 {
    (Heap(rt).allocations() + Heap(rt).moves()) as u32
}

/// Lists the components that are inside the actor now.
pub(crate) fn gather_components(rt: &mut Runtime, actor: Obj<Actor>) {
    let (mut components, mut has_added) = (SmallVec::<[_; 3]>::new(), false);
    for inner in rt.view(actor).descendants() {
        if let Some(component) = inner.cast() {
            let is_added = !inner.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT);
            if !(is_added && uobject_core::views::LinkerView::is_retired(inner)) {
                components.push(component);
                has_added |= is_added;
            }
        }
    }
    components.iter().for_each(|&component| crate::attachment::note_component(rt, component));
    let count = structure_count(rt);
    let Some((own, _)) = HeapMut(rt).bookkeeping(actor) else { return };
    (own.components, own.gathered_at) = (components.into(), count);
    if has_added || !own.added_components.is_empty() {
        order_added_components(rt, actor);
    }
}

/// A load makes them in the order of their names, and the list has the order in which they were added.
#[inline(never)]
fn order_added_components(rt: &mut Runtime, actor: Obj<Actor>) {
    let mut components = SmallVec::<[_; 3]>::from_slice(&rt[actor].components);
    let is_added = |&component: &Obj<Component>| {
        !rt.view(component).flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
    };

    let positions: foldhash::HashMap<_, _> =
        rt[actor].added_components.iter().copied().zip(0..).collect();
    components.sort_by_cached_key(|component| {
        let listed = rt
            .view(*component)
            .and_outers()
            .find_map(|it| positions.get(&it.handle().retype()).copied());
        listed.or(is_added(component).then_some(usize::MAX))
    });
    rt[actor].added_components = components.iter().copied().filter(is_added).collect();
    rt[actor].components = components.into();
}

/// Has the actor's level keep it alive.
pub(crate) fn enter_level(rt: &mut Runtime, actor: Obj<Actor>) {
    if !rt[actor].is_in_level
        && let Some(level) = enclosing::<Level>(rt, actor.erase())
    {
        list_in_level(rt, actor, level);
    }
}

#[inline]
fn list_in_level(rt: &mut Runtime, actor: Obj<Actor>, level: Obj<Level>) {
    if !std::mem::replace(&mut rt[actor].is_in_level, true) {
        rt[level].actors.push(actor);
    }
}

#[umethods]
impl Lifecycle for Actor {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        let actor = this.handle();
        gather_components(this.rt_mut(), actor);
        Ok(())
    }

    fn post_load(mut this: This<Self>) -> Result<()> {
        let actor = this.handle();
        // One that is in play keeps its list until those that have gone from it have left play.
        if this.stage == Stage::Data {
            gather_components(this.rt_mut(), actor);
        }
        let rt = this.rt_mut();
        let Some(level) = enclosing::<Level>(rt, actor.erase()) else { return Ok(()) };
        list_in_level(rt, actor, level);
        if let Some(world) = rt[level].world.and_then(|world| rt.get_mut(world)) {
            world.has_new_actors |= matches!(world.phase, Phase::Open | Phase::Playing);
        }
        Ok(())
    }

    fn post_redefine(mut this: This<Self>) -> Result<()> {
        let actor = this.handle();
        crate::attachment::note_child(this.rt_mut(), actor.erase());
        crate::startup::reconcile(this.rt_mut(), actor)
    }

    fn report_references(&self, report: &mut dyn FnMut(Obj)) {
        self.components.iter().for_each(|component| report(component.erase()));
    }
}

/// The hooks of an actor, in the order in which they run. Put `#[umethods]` on the impl.
///
/// Each runs for every class in the chain that implements it, base first; `end_play` runs derived
/// first. Any may spawn and destroy actors, this one too.
#[allow(unused_variables)]
pub trait ActorHooks: UClass + IsA<Actor> {
    /// Runs on a spawned actor once its components are registered. A loaded one gets `post_load` instead.
    fn post_actor_created(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Builds the actor from its properties. The components that it adds are removed before it runs again.
    fn construction_script(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs after every class's construction script.
    fn on_construction(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs before the components are initialized, on loaded actors too.
    fn pre_initialize_components(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs once they are. References to the actor itself and among its parts belong here.
    fn post_initialize_components(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs once the world plays, after the components' `begin_play`.
    fn begin_play(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs as [`Actor::tick`] says, with the seconds since it last did.
    fn tick(this: This<Self>, delta: f32) -> Result<()> {
        Ok(())
    }

    /// Runs if `begin_play` did, before the components' `end_play`.
    fn end_play(this: This<Self>, reason: EndPlayReason) -> Result<()> {
        Ok(())
    }

    /// The names of the hooks in this impl. `#[umethods]` writes it.
    #[doc(hidden)]
    const ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL: uobject_core::__private::WrittenByUMethods;

    #[doc(hidden)]
    const __METHODS: &'static [Option<MethodImpl>] = implemented!(
        post_actor_created: POST_ACTOR_CREATED = |rt, object| Self::post_actor_created(This::new(rt, object)),
        construction_script: CONSTRUCTION_SCRIPT = |rt, object| Self::construction_script(This::new(rt, object)),
        on_construction: ON_CONSTRUCTION = |rt, object| Self::on_construction(This::new(rt, object)),
        pre_initialize_components: PRE_INITIALIZE = |rt, object| Self::pre_initialize_components(This::new(rt, object)),
        post_initialize_components: POST_INITIALIZE = |rt, object| Self::post_initialize_components(This::new(rt, object)),
        begin_play: BEGIN_PLAY = |rt, object| Self::begin_play(This::new(rt, object)),
        tick: TICK = |rt, object, delta| Self::tick(This::new(rt, object), delta),
        tick: TICK_MANY = |rt, turns| turns.take::<Actor>(rt, |rt, object, delta| Self::tick(This::new(rt, object), delta)),
        end_play: END_PLAY = |rt, object, reason| Self::end_play(This::new(rt, object), reason),
    );
}

pub static POST_ACTOR_CREATED: Hook = Method::new();
pub static CONSTRUCTION_SCRIPT: Hook = Method::new();
pub static ON_CONSTRUCTION: Hook = Method::new();
pub static PRE_INITIALIZE: Hook = Method::new();
pub static POST_INITIALIZE: Hook = Method::new();
// No class is both an actor and a component, so they share these.
pub static BEGIN_PLAY: Hook = Method::new();
pub static TICK: Method<TickFn> = Method::new();
/// The same hook, for neighbours in a frame's list.
pub static TICK_MANY: Method<fn(&mut Runtime, &mut Turns<'_>)> = Method::new();
pub static END_PLAY: Method<EndPlayFn> = Method::new();

type TickFn = fn(&mut Runtime, Obj, f32) -> Result<()>;
type EndPlayFn = fn(&mut Runtime, Obj, EndPlayReason) -> Result<()>;
