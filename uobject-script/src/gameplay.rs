//! What scripts can do above one actor: sequences, subsystems, travel, streaming, chance and tags.

use crate::builtins::{argument, handle, world};
use crate::convert::Handle;
use crate::frame::{self, with_runtime};
use rhai::{Dynamic, ImmutableString, Module};
use uobject_config::TagQuery;
use uobject_core::{GameplayTag, GameplayTags, Name, Obj, Result, Runtime, bail};
use uobject_world::support::{steps, subsystem_of};
use uobject_world::{Actor, Level, LevelSource, RuntimeWorlds, StreamingState, Travel};

const OPERATIONS_TO_LOAD: u64 = 100;

pub(crate) fn subsystem(rt: &mut Runtime, this: Obj, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let class = rt.load_class(&argument::<Name>(rt, given[0])?)?;
    subsystem_of(rt, class, Some(this)).map(handle)
}

pub(crate) fn travel(rt: &mut Runtime, this: Obj, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let party = given.get(1).map_or(Ok(Vec::new()), |it| argument::<Vec<Obj<Actor>>>(rt, it))?;
    let entrance = given.get(2).map(|it| argument::<Name>(rt, it)).transpose()?;
    let travel = entrance
        .into_iter()
        .fold(Travel::to(argument::<Name>(rt, given[0])?).with(party), Travel::arrive_at);
    rt.travel(world(rt, this)?, travel).map(Dynamic::from)
}

pub(crate) fn level(rt: &Runtime, given: &[&mut Dynamic]) -> Result<LevelSource> {
    let instance = given.get(1).map_or(Ok(Name::default()), |it| argument(rt, it))?;
    let offset =
        given.get(2).map(|it| crate::builtins::place(rt, it)).transpose()?.unwrap_or_default();
    Ok(LevelSource::instance(&argument::<Name>(rt, given[0])?, &instance, offset))
}

pub(crate) fn streaming_progress(
    rt: &mut Runtime,
    this: Obj,
    given: &[&mut Dynamic],
) -> Result<Dynamic> {
    Ok(Dynamic::from(match rt.streaming_state(world(rt, this)?, level(rt, given)?)? {
        StreamingState::Out => 0.0,
        StreamingState::Loading(progress) => f64::from(progress),
        StreamingState::In(_) => 1.0,
    }))
}

pub(crate) fn move_to_level_of(
    rt: &mut Runtime,
    this: Obj,
    given: &[&mut Dynamic],
) -> Result<Dynamic> {
    let other = argument::<Option<Obj>>(rt, given[0])?;
    let Some(level) = other.and_then(|it| rt.valid_view(it).ok()?.enclosing::<Level>()) else {
        bail!(NotFound, "there is no object in a level here");
    };
    rt.move_to_level(rt.try_cast::<Actor>(this)?, level).map(Dynamic::from)
}

pub(crate) fn random_int(rt: &mut Runtime, this: Obj, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let (least, most, world) =
        (argument::<i64>(rt, given[0])?, argument::<i64>(rt, given[1])?, world(rt, this)?);
    if least > most {
        bail!(InvalidOperation, "there is no number from {least} to {most}");
    }
    Ok(rt[world].random.integer(least..=most).into())
}

fn register_sequences(module: &mut Module) {
    module.set_native_fn("sequence_begin", |this: Handle, name: ImmutableString| {
        with_runtime(|rt| steps::begin(rt, this.0, &name.as_str().into()))
    });
    module.set_native_fn("sequence_step", |code: i64| {
        with_runtime(|rt| Ok(steps::is_next_due(rt, code as u32)))
    });
    module.set_native_fn("sequence_then", |code: i64| {
        with_runtime(|rt| {
            Ok(steps::is_next_due(rt, code as u32).then(|| steps::complete(rt)).is_some())
        })
    });
    module.set_native_fn("sequence_wait", |seconds: Dynamic| {
        with_runtime(|rt| {
            steps::complete(rt);
            steps::suspend(rt, argument(rt, &seconds)?)
        })
    });
    module.set_native_fn("sequence_wait_until", |is_met: Dynamic| {
        with_runtime(|rt| steps::wait_until(rt, argument(rt, &is_met)?))
    });
    module.set_native_fn("sequence_label", |label: ImmutableString| {
        with_runtime(|rt| steps::label(rt, label.as_str().into()))
    });
    let jump_if = |is_met: bool, label: ImmutableString| {
        with_runtime(|rt| {
            steps::jump(rt, is_met.then(|| label.as_str().into()));
            Ok(())
        })
    };
    module.set_native_fn("sequence_jump", move |label: ImmutableString| jump_if(true, label));
    module.set_native_fn("sequence_jump_if", jump_if);
    for name in ["wait", "wait_until"] {
        module.set_native_fn(name, move |_: Dynamic| {
            with_runtime(|_| -> Result<()> {
                bail!(InvalidOperation, "a `fn` cannot `{name}`: write `sequence name {{ … }}`")
            })
        });
    }
}

pub(crate) fn register(module: &mut Module) {
    register_sequences(module);
    module.set_native_fn("load", |path: ImmutableString| {
        with_runtime(|rt| {
            frame::spend(OPERATIONS_TO_LOAD).map_or(Ok(()), Err)?;
            if path.is_empty() { Ok(Dynamic::UNIT) } else { rt.find_or_load(&path).map(handle) }
        })
    });
    let has = |rt: &mut Runtime, tags: &Dynamic, tag: &str| match tags.as_immutable_string_ref() {
        Ok(own) => Ok(GameplayTag::new(&own)?.matches(&GameplayTag::new(tag)?)),
        Err(_) => Ok(argument::<GameplayTags>(rt, tags)?.has(&GameplayTag::new(tag)?)),
    };
    module.set_native_fn("has_gameplay_tag", move |tags: Dynamic, tag: ImmutableString| {
        with_runtime(|rt| has(rt, &tags, &tag))
    });
    module.set_native_fn("matches_query", |tags: Dynamic, query: Dynamic| {
        with_runtime(|rt| Ok(argument::<TagQuery>(rt, &query)?.matches(&argument(rt, &tags)?)))
    });
}
