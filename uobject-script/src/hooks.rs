//! The hooks that a Blueprint can have. One shim serves every Blueprint in an object's chain.

use crate::syntax::Function;
use crate::{frame, library};
use rhai::Dynamic;
use uobject_core::hooks::{MethodImpl, POST_INIT_PROPERTIES, POST_LOAD};
use uobject_core::support::have_same_letters;
use uobject_core::{ClassId, Obj, Result, Runtime, bail};
use uobject_world::support::*;
use uobject_world::{Actor, Component};

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Object,
    Actor,
    Component,
    ActorOrComponent,
}

pub(crate) struct Hook {
    pub(crate) name: &'static str,
    /// As a Blueprint would write it.
    pub(crate) parameter: &'static str,
    owner: Owner,
    shim: MethodImpl,
}

macro_rules! hooks {
    ($($owner:ident $name:ident($($parameter:literal $given:ident => $value:expr)?): $method:ident, $order:ident;)*) => {
        [$(Hook {
            name: stringify!($name),
            parameter: concat!("" $(, $parameter)?),
            owner: Owner::$owner,
            shim: $method.implement(|rt, object $(, $given)?| {
                run(rt, object, concat!("body_of_", stringify!($name)), Order::$order, &[$($value)?])
            }),
        }),*]
    };
}

static HOOKS: [Hook; 15] = hooks! {
    Object post_init_properties(): POST_INIT_PROPERTIES, BaseFirst;
    Object post_load(): POST_LOAD, BaseFirst;
    Actor post_actor_created(): POST_ACTOR_CREATED, BaseFirst;
    Actor construction_script(): CONSTRUCTION_SCRIPT, BaseFirst;
    Actor on_construction(): ON_CONSTRUCTION, BaseFirst;
    Actor pre_initialize_components(): PRE_INITIALIZE, BaseFirst;
    Actor post_initialize_components(): POST_INITIALIZE, BaseFirst;
    Component on_component_created(): ON_CREATED, BaseFirst;
    Component on_register(): ON_REGISTER, BaseFirst;
    Component initialize_component(): INITIALIZE, BaseFirst;
    ActorOrComponent begin_play(): BEGIN_PLAY, BaseFirst;
    ActorOrComponent tick("delta: f32" delta => f64::from(delta).into()): TICK, BaseFirst;
    ActorOrComponent end_play("reason: String" reason => format!("{reason:?}").into()): END_PLAY, DerivedFirst;
    Component uninitialize_component(): UNINITIALIZE, DerivedFirst;
    Component on_unregister(): ON_UNREGISTER, DerivedFirst;
};

#[derive(Clone, Copy, PartialEq)]
enum Order {
    BaseFirst,
    DerivedFirst,
}

fn run(
    rt: &mut Runtime,
    object: Obj,
    body: &str,
    order: Order,
    arguments: &[Dynamic],
) -> Result<()> {
    // A default object is what the declarations say, and no more.
    if rt.view(object).is_template() {
        return Ok(());
    }
    let chain =
        rt.class_of(object)?.chain().iter().filter_map(|&class| library::code_of(rt, class));
    let mut codes: smallvec::SmallVec<[_; 4]> =
        chain.filter(|code| code.bodies.contains_key(body)).cloned().collect();
    if order == Order::DerivedFirst {
        codes.reverse();
    }
    for (position, code) in codes.iter().enumerate() {
        if position == 0 || rt.is_valid(object) {
            _ = frame::run(rt, code, body, object, arguments.iter().cloned().collect())?;
        }
    }
    Ok(())
}

pub(crate) fn of(rt: &Runtime, class: ClassId) -> impl Iterator<Item = &'static Hook> + use<> {
    let [is_actor, is_component] = [rt.class::<Actor>(), rt.class::<Component>()]
        .map(|base| rt[class].derives_from(&rt[base]));
    HOOKS.iter().filter(move |hook| match hook.owner {
        Owner::Object => true,
        Owner::Actor => is_actor,
        Owner::Component => is_component,
        Owner::ActorOrComponent => is_actor || is_component,
    })
}

pub(crate) fn find(rt: &Runtime, class: ClassId, name: &str) -> Option<&'static Hook> {
    of(rt, class).find(|hook| have_same_letters(hook.name, name))
}

pub(crate) fn names<'a>(rt: &Runtime, class: ClassId) -> impl Iterator<Item = &'a str> + use<'a> {
    of(rt, class).map(|hook| hook.name)
}

/// The hook that a function was surely meant to be: it has nearly its name, and as many parameters.
pub(crate) fn near_miss(rt: &Runtime, class: ClassId, function: &Function) -> Option<&'static str> {
    let fitting = || {
        of(rt, class)
            .filter(|it| usize::from(!it.parameter.is_empty()) == function.parameters.len())
    };
    let bare = |name: &str| {
        ["on_", "receive_", "event_"]
            .iter()
            .fold(name.to_ascii_lowercase(), |name, it| name.trim_start_matches(it).into())
    };
    let own = bare(&function.head.name);
    let is_near = |hook: &&Hook| {
        let name = bare(hook.name);
        // `kick` and `end_day` are other words.
        let is_typo = name.get(..2) == own.get(..2) && strsim::osa_distance(&name, &own) <= 1;
        is_typo && (name != own || own.len() < function.head.name.len())
            || have_same_letters(&name, &own) && !hook.name.starts_with("on_")
    };
    fitting().find(is_near).map(|hook| hook.name)
}

pub(crate) fn builds_actor(name: &str) -> bool {
    matches!(name, "construction_script" | "on_construction")
}

impl Hook {
    pub(crate) fn check(&self, function: &Function) -> Result<MethodImpl> {
        let Self { name, parameter, .. } = self;
        if function.head.name != *name
            || function.parameters.len() != usize::from(!parameter.is_empty())
            || function.output.is_some()
        {
            bail!(TypeMismatch, "write this hook as `fn {name}({parameter})`");
        }
        Ok(self.shim)
    }
}
