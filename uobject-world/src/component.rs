//! Components and their hooks.

use crate::actor::{BEGIN_PLAY, END_PLAY, TICK, TICK_MANY};
use crate::tick::Ticking;
use crate::{Actor, EndPlayReason, Tick, Transform};
use uobject_core::hooks::{Hook, Method, MethodImpl};
use uobject_core::views::Heap;
use uobject_core::{IsA, Lifecycle, Obj, Result, This, UClass, WeakObj, implemented, umethods};

/// A part of an actor.
#[doc(alias("UActorComponent"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", name = "ActorComponent", alias = "Component", blueprintable)]
pub struct Component {
    /// Whether, when and how often it ticks.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game)]
    pub tick: Tick,
    /// Whether it registers with its actor. If not, it waits for `register_component`.
    #[uproperty(edit_anywhere, save_game, default = true)]
    pub auto_register: bool,
    /// Whether it is replicated with its actor. One that a construction script made never is.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game, default = true)]
    pub replicates: bool,
    #[uproperty(save_game)]
    pub(crate) is_script_made: bool,
    #[uclass(untraced)]
    pub(crate) actor: Option<Obj<Actor>>,
    pub(crate) steps: Steps,
    pub(crate) ticking: Ticking,
}

/// The hooks that have run, and have not been undone. Each is noted before it runs.
#[derive(Debug, Default)]
pub(crate) struct Steps {
    pub(crate) is_created: bool,
    pub(crate) is_registered: bool,
    /// Waits for `register_component`, whatever `auto_register` says.
    pub(crate) is_held: bool,
    pub(crate) is_initialized: bool,
    pub(crate) is_playing: bool,
    pub(crate) is_leaving: bool,
}

impl Component {
    /// The actor that it is part of.
    ///
    /// # Panics
    /// In its constructor, and if it was not created inside an actor.
    pub fn actor(&self) -> Obj<Actor> {
        self.actor.expect("the component is not part of an actor yet: check `is_registered`")
    }

    /// Whether it is part of its actor's world.
    pub fn is_registered(&self) -> bool {
        self.steps.is_registered
    }

    /// Whether `initialize_component` has run.
    pub fn is_initialized(&self) -> bool {
        self.steps.is_initialized
    }

    /// Whether it has begun to play, and not ended.
    pub fn has_begun_play(&self) -> bool {
        self.steps.is_playing
    }

    /// Whether a construction script added it.
    pub fn is_script_made(&self) -> bool {
        self.is_script_made
    }
}

#[umethods]
impl Lifecycle for Component {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        let outer = Heap(this.rt()).object(this.handle().slot()).outer();
        this.actor = outer.and_then(|outer| outer.enclosing());
        Ok(())
    }

    fn post_load(mut this: This<Self>) -> Result<()> {
        this.steps.is_created = true;
        Ok(())
    }

    fn post_redefine(mut this: This<Self>) -> Result<()> {
        this.actor.map_or(Ok(()), |actor| crate::startup::reconcile(this.rt_mut(), actor))
    }
}

/// A component that has a place.
#[doc(alias("USceneComponent"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", blueprintable)]
pub struct SceneComponent {
    #[uclass(base)]
    base: Component,
    /// Where it is, relative to what it is attached to: its actor, unless it was told otherwise.
    #[uproperty(edit_anywhere, blueprint_read_write, save_game, replicated)]
    pub transform: Transform,
    #[uproperty(save_game, instanced, replicated)]
    pub(crate) attached_to: WeakObj,
}

/// The hooks of a component, in the order in which they run. Put `#[umethods]` on the impl.
///
/// Each runs for every class in the chain that implements it, base first; the last three run derived first.
#[allow(unused_variables)]
pub trait ComponentHooks: UClass + IsA<Component> {
    /// Runs once on a new component, and not on a loaded or duplicated one.
    fn on_component_created(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs each time that it becomes part of a world.
    fn on_register(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs once, when it is registered and its actor is constructed.
    fn initialize_component(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs once, when it is initialized and its actor begins or has begun to play.
    fn begin_play(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs as [`Component::tick`] says while it is registered, with the seconds since it last did.
    fn tick(this: This<Self>, delta: f32) -> Result<()> {
        Ok(())
    }

    /// Runs if `begin_play` did.
    fn end_play(this: This<Self>, reason: EndPlayReason) -> Result<()> {
        Ok(())
    }

    /// Runs if `initialize_component` did.
    fn uninitialize_component(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs each time that it stops being part of a world.
    fn on_unregister(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// The names of the hooks in this impl. `#[umethods]` writes it.
    #[doc(hidden)]
    const ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL: uobject_core::__private::WrittenByUMethods;

    #[doc(hidden)]
    const __METHODS: &'static [Option<MethodImpl>] = implemented!(
        on_component_created: ON_CREATED = |rt, object| Self::on_component_created(This::new(rt, object)),
        on_register: ON_REGISTER = |rt, object| Self::on_register(This::new(rt, object)),
        initialize_component: INITIALIZE = |rt, object| Self::initialize_component(This::new(rt, object)),
        begin_play: BEGIN_PLAY = |rt, object| Self::begin_play(This::new(rt, object)),
        tick: TICK = |rt, object, delta| Self::tick(This::new(rt, object), delta),
        tick: TICK_MANY = |rt, turns| turns.take::<Component>(rt, |rt, object, delta| Self::tick(This::new(rt, object), delta)),
        end_play: END_PLAY = |rt, object, reason| Self::end_play(This::new(rt, object), reason),
        uninitialize_component: UNINITIALIZE = |rt, object| Self::uninitialize_component(This::new(rt, object)),
        on_unregister: ON_UNREGISTER = |rt, object| Self::on_unregister(This::new(rt, object)),
    );
}

pub static ON_CREATED: Hook = Method::new();
pub static ON_REGISTER: Hook = Method::new();
pub static INITIALIZE: Hook = Method::new();
pub static UNINITIALIZE: Hook = Method::new();
pub static ON_UNREGISTER: Hook = Method::new();
