//! What scripts can do with any object, apart from its class's own functions.

use crate::access::{Parent, callable, living};
use crate::convert::{Handle, from_script, to_script};
use crate::define::load_blueprintable;
use crate::frame::{self, with_runtime};
use crate::{gameplay, listing};
use rhai::{Array, Dynamic, ImmutableString, Module};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{OwnedValue, Type};
use uobject_core::{Error, Name, Obj, Property, Result, Runtime, Value, bail, error};
use uobject_world::support::{function_timers, set_function_timer};
use uobject_world::{
    Actor, Component, Keep, RuntimeWorlds, SceneComponent, Timer, Transform, World,
};

const OPERATIONS_TO_CREATE: u64 = 100;

pub(crate) struct Method {
    name: &'static str,
    pub(crate) usage: &'static str,
    pub(crate) docs: &'static str,
    counts: std::ops::RangeInclusive<usize>,
    run: fn(&mut Runtime, Obj, &[&mut Dynamic]) -> Result<Dynamic>,
}

macro_rules! methods {
    ($($(#[doc = $docs:literal])* $name:ident $usage:literal $counts:expr => $run:expr;)*) => {
        [$(Method { name: stringify!($name), usage: concat!(stringify!($name), $usage), docs: concat!($($docs),*), counts: $counts, run: $run }),*]
    };
}

pub(crate) static METHODS: [Method; 27] = methods! {
    /// False for a destroyed object, and for `()`.
    is_valid "() -> bool" 0..=0 => |rt, this, _| Ok(rt.is_valid(this).into());
    /// The object's name.
    name "() -> String" 0..=0 => |rt, this, _| Ok(rt.name(this)?.as_str().into());
    /// Whether the object's class is this one, derives from it or implements it.
    is_a "(class) -> bool" 1..=1 => |rt, this, given| {
        let class = rt.load_class(&argument::<Name>(rt, given[0])?)?;
        Ok(rt.is_a(this, class).into())
    };
    /// Gives the functions that this Blueprint inherits: `this.parent().roar()`.
    parent "()" 0..=0 => |_, this, _| Ok(Dynamic::from(Parent(this)));
    /// Spawns an actor in this object's world, at a `Vec3` or a transform.
    spawn_actor "(class, [place]) -> Obj" 1..=2 => spawn_actor;
    /// Destroys an actor or component.
    destroy "()" 0..=0 => |rt, this, _| match rt.cast::<Component>(this) {
        Some(component) => rt.destroy_component(component),
        None => rt.destroy_actor(rt.try_cast::<Actor>(this)?),
    }.map(Dynamic::from);
    /// Adds a component to an actor.
    add_component "(class, [name]) -> Obj" 1..=2 => add_component;
    /// An actor's first component of a class or interface, or `()`.
    component "(class) -> Obj" 1..=1 => |rt, this, given| {
        let class = rt.load_class(&argument::<Name>(rt, given[0])?)?;
        let found = rt[rt.try_cast::<Actor>(this)?].components().iter().find(|&&component| rt.is_a(component, class));
        Ok(found.map_or(Dynamic::UNIT, |found| handle(*found)))
    };
    /// The actor that a component is part of.
    actor "() -> Obj" 0..=0 => |rt, this, _| {
        let mut outers = rt.try_view(this)?.and_outers().skip(1);
        Ok(outers.find_map(ObjectView::cast::<Actor>).map_or(Dynamic::UNIT, handle))
    };
    /// The actors of a class or interface in this object's world.
    actors "(class) -> Array" 1..=1 => |rt, this, given| {
        let class = rt.load_class(&argument::<Name>(rt, given[0])?)?;
        Ok(handles(rt.actors_of(world(rt, this)?, class)))
    };
    /// The actors in this object's world that have a tag.
    actors_with_tag "(tag) -> Array" 1..=1 => |rt, this, given| Ok(handles(rt.actors_with_tag(world(rt, this)?, &argument::<Name>(rt, given[0])?)));
    /// False for a client's copy of a server's actor, and for that one's components.
    has_authority "() -> bool" 0..=0 => |rt, this, _| {
        Ok(rt.try_view(this)?.and_outers().find_map(ObjectView::cast::<Actor>).is_none_or(|it| rt[it].has_authority()).into())
    };
    /// The seconds that this object's world has played.
    world_time "() -> f64" 0..=0 => |rt, this, _| Ok(rt[world(rt, this)?].time().into());
    /// Where an actor or scene component is in the world.
    world_transform "() -> Transform" 0..=0 => |rt, this, _| {
        to_script(rt, &Value::of(&rt.world_transform(spatial(rt, this)?)?), &Type::of::<Transform>())
    };
    /// Has an actor or scene component move with another. Its `transform` is then relative to that one.
    attach_to "(parent)" 1..=1 => |rt, this, given| {
        let parent = argument::<Option<Obj>>(rt, given[0])?.ok_or_else(|| error!(NotFound, "there is no object to attach to"))?;
        rt.attach(spatial(rt, this)?, spatial(rt, parent)?, Keep::Relative).map(Dynamic::from)
    };
    /// Undoes `attach_to`, and leaves the object where it is.
    detach "()" 0..=0 => |rt, this, _| rt.detach(spatial(rt, this)?, Keep::World).map(Dynamic::from);
    /// Calls a function of this object after so many seconds of play, once or again and again.
    set_timer "(seconds, function, [repeats])" 2..=3 => set_timer;
    /// The game's or this world's one instance of a class.
    subsystem "(class) -> Obj" 1..=1 => gameplay::subsystem;
    /// Takes this object's world to another map at the end of the frame, with an array of actors, to the actor with a tag.
    travel "(map, [party], [entrance])" 1..=3 => gameplay::travel;
    /// Streams a level in over the next frames, or an instance of it with a name and a place.
    stream_in "(package, [instance], [place])" 1..=3 => |rt, this, given| {
        rt.begin_stream_in(world(rt, this)?, gameplay::level(rt, given)?).map(Dynamic::from)
    };
    /// Streams a level out, or stops it from streaming in.
    stream_out "(package, [instance])" 1..=2 => |rt, this, given| {
        rt.cancel_stream_in(world(rt, this)?, gameplay::level(rt, given)?).map(Dynamic::from)
    };
    /// How far a level has streamed in. It is 1 once it is in play.
    streaming_progress "(package, [instance]) -> f64" 1..=2 => gameplay::streaming_progress;
    /// Moves an actor to the level that another is in.
    move_to_level_of "(other)" 1..=1 => gameplay::move_to_level_of;
    /// The next number from 0 up to 1 in this world's random stream, which a save game holds.
    random "() -> f64" 0..=0 => |rt, this, _| world(rt, this).map(|world| rt[world].random.fraction().into());
    /// The same for a whole number, which may be either of the two.
    random_int "(least, most) -> i64" 2..=2 => gameplay::random_int;
    /// On a client, the `world_time` of its server.
    server_time "() -> f64" 0..=0 => |rt, this, _| Ok(rt[world(rt, this)?].server_time().into());
    /// Stops this object's timer for a function, or a sequence.
    clear_timer "(function)" 1..=1 => |rt, this, given| {
        argument(rt, given[0]).map(|function| clear_timers(rt, this, &function).into())
    };
};

pub(crate) fn method_names<'a>() -> impl Iterator<Item = &'a str> {
    METHODS.iter().map(|method| method.name)
}

/// Those after the first few are Rhai's own, for any value.
pub(crate) fn is_method(name: &str) -> bool {
    method_names().chain(["to_string", "to_debug", "type_of", "call"]).any(|known| known == name)
}

/// `None` if there is no such method.
pub(crate) fn call_method(
    rt: &mut Runtime,
    this: Obj,
    name: &str,
    given: &[&mut Dynamic],
) -> Option<Result<Dynamic>> {
    if matches!((name, given), ("to_string" | "to_debug", [])) {
        return Some(Ok(describe(rt, this).into()));
    }
    let method = METHODS.iter().find(|method| method.name == name)?;
    let mut run = || {
        if !method.counts.contains(&given.len()) {
            bail!(TypeMismatch, "write `{}`", method.usage);
        }
        if name != "is_valid" {
            living(rt, this)?;
        }
        if matches!(name, "attach_to" | "detach" | "destroy") {
            crate::access::require_instance(rt, this)?;
        }
        (method.run)(rt, this, given)
    };
    Some(run())
}

fn describe(rt: &Runtime, object: Obj) -> String {
    rt.path_name(object)
        .ok()
        .filter(|_| rt.is_valid(object))
        .unwrap_or_else(|| "(destroyed)".into())
}

pub(crate) fn handle<T>(object: Obj<T>) -> Dynamic {
    Dynamic::from(Handle(object.erase()))
}

fn handles(actors: Vec<Obj<Actor>>) -> Dynamic {
    actors.into_iter().map(handle).collect::<Array>().into()
}

pub(crate) fn argument<T: Property>(rt: &Runtime, given: &Dynamic) -> Result<T> {
    let mut value = OwnedValue::default_of(&Type::of::<T>());
    rt.assign_value(value.as_mut(), &from_script(rt, given, &Type::of::<T>())?)?;
    value.as_ref().to()
}

/// The calls of a world take either, and look at what it really is.
fn spatial(rt: &Runtime, object: Obj) -> Result<Obj<Actor>> {
    rt.cast::<SceneComponent>(object).map_or_else(|| rt.try_cast(object), |_| Ok(object.retype()))
}

/// A `Vec3` or a transform.
pub(crate) fn place(rt: &Runtime, given: &Dynamic) -> Result<Transform> {
    given.read_lock::<glam::Vec3>().map_or_else(|| argument(rt, given), |at| Ok((*at).into()))
}

pub(crate) fn world(rt: &Runtime, object: Obj) -> Result<Obj<World>> {
    rt.world_of(object.retype::<Actor>())
}

fn class_to_create(rt: &mut Runtime, given: &Dynamic) -> Result<uobject_core::ClassId> {
    frame::spend(OPERATIONS_TO_CREATE).map_or(Ok(()), Err)?;
    load_blueprintable(rt, &argument::<Name>(rt, given)?)
}

fn spawn_actor(rt: &mut Runtime, this: Obj, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let (class, world) = (class_to_create(rt, given[0])?, world(rt, this)?);
    let place = given.get(1).map(|it| place(rt, it));
    let builder = rt.spawn_actor::<Actor>(world).class(class);
    place
        .transpose()?
        .into_iter()
        .fold(builder, |builder, place| builder.at(place))
        .spawn()
        .and_then(|actor| crate::memory::add_object(rt, actor.erase()).map(|()| handle(actor)))
}

fn add_component(rt: &mut Runtime, this: Obj, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let (class, actor) = (class_to_create(rt, given[0])?, rt.try_cast::<Actor>(this)?);
    let name = given.get(1).map(|name| argument::<Name>(rt, name)).transpose()?;
    name.into_iter()
        .fold(rt.add_component::<Component>(actor).class(class), |builder, name| builder.name(name))
        .register()
        .and_then(|component| {
            crate::memory::add_object(rt, component.erase()).map(|()| handle(component))
        })
}

/// Says whether there were any.
fn clear_timers(rt: &mut Runtime, object: Obj, function: &Name) -> bool {
    function_timers(rt, object, function).into_iter().filter(|&it| rt.clear_timer(it)).count() > 0
}

fn set_timer(rt: &mut Runtime, this: Obj, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let (seconds, name) = (argument::<f32>(rt, given[0])?, argument::<Name>(rt, given[1])?);
    let repeats = given.get(2).map_or(Ok(false), |repeats| argument(rt, repeats))?;
    let function = callable(living(rt, this)?, &name)?;
    if !function.parameters().is_empty() {
        bail!(TypeMismatch, "a timer passes nothing, so it cannot call `{function}`");
    }
    let timer = if repeats { Timer::every(seconds) } else { Timer::after(seconds) };
    // A function has one timer, so that a script needs no variable to stop it, and cannot heap them up.
    let earlier = function_timers(rt, this, function.name());
    set_function_timer(rt, this, timer, name)?;
    earlier.into_iter().for_each(|it| _ = rt.clear_timer(it));
    Ok(Dynamic::UNIT)
}

/// The functions that are not called on an object.
pub(crate) fn register(module: &mut Module) {
    module.set_native_fn("is_valid", |(): ()| Ok(false));
    module.set_native_fn("is_valid", |object: Handle| with_runtime(|rt| Ok(rt.is_valid(object.0))));
    module.set_native_fn("help", |object: Handle| {
        with_runtime(|rt| Ok(listing::of(rt, living(rt, object.0)?)))
    });
    module.set_native_fn("help", |class: ImmutableString| {
        with_runtime(|rt| rt.load_class(&class).map(|class| listing::of(rt, &rt[class])))
    });
    for name in ["to_string", "to_debug", "print", "debug"] {
        module.set_native_fn(name, |object: Handle| {
            with_runtime(|rt| Ok(ImmutableString::from(describe(rt, object.0))))
        });
        module.set_native_fn(name, |error: Error| Ok(ImmutableString::from(error.to_string())));
    }
    for (operator, if_equal) in [("==", true), ("!=", false)] {
        module.set_native_fn(operator, move |a: Handle, b: Handle| Ok((a == b) == if_equal));
        module.set_native_fn(operator, move |_: Handle, (): ()| Ok(!if_equal));
        module.set_native_fn(operator, move |(): (), _: Handle| Ok(!if_equal));
    }
}
