//! Refuses specifiers that contradict each other or do nothing, in classes that no derive has checked.

use super::Function;
use crate::bail;
use crate::base::{FunctionFlags, PropertyFlags, Result};
use crate::reflect::{Field, Kind, Meta, Type};

/// For a property of a class. A member follows other rules.
pub fn check_property(field: &Field) -> Result<()> {
    match property_mistake(field) {
        Some(mistake) => bail!(InvalidOperation, "`{}`: {mistake}", field.name()),
        None => Ok(()),
    }
}

/// For a function that is not yet in a class.
pub fn check_function(function: &Function) -> Result<()> {
    match function_mistake(function) {
        Some(mistake) => bail!(InvalidOperation, "`{}`: {mistake}", function.name()),
        None => Ok(()),
    }
}

fn holds_numbers(ty: &Type) -> bool {
    match ty.unboxed().kind() {
        Kind::Scalar(scalar) => {
            use crate::reflect::Scalar::*;
            matches!(
                scalar,
                I8 | I16
                    | I32
                    | I64
                    | I128
                    | Isize
                    | U8
                    | U16
                    | U32
                    | U64
                    | U128
                    | Usize
                    | F32
                    | F64
            )
        }
        Kind::Proxy(inner) => holds_numbers(inner.ty()),
        Kind::Option(inner) | Kind::List(inner) | Kind::Array(inner, _) | Kind::Map(_, inner) => {
            holds_numbers(inner.ty())
        }
        _ => false,
    }
}

fn property_mistake(field: &Field) -> Option<&'static str> {
    use PropertyFlags as P;
    let (flags, metadata) = (field.flags(), field.metadata());
    let is_about_sending = |meta: &Meta| {
        matches!(meta, Meta::ReplicatedUsing(_) | Meta::ReplicatedIf(_) | Meta::Quantize(_))
    };
    let needs_sending = flags.intersects(P::INITIAL_ONLY | P::OWNER_ONLY | P::SKIP_OWNER)
        || metadata.iter().any(is_about_sending);
    let is_bad_step =
        |meta: &Meta| matches!(meta, Meta::Quantize(step) if !step.is_normal() || *step < 0.0);
    let rules = [
        (
            (flags & (P::TRANSIENT | P::DEPRECATED | P::SAVE_GAME)).bits().count_ones() > 1,
            "a property is at most one of `transient`, `deprecated` and `save_game`",
        ),
        (
            flags.contains(P::OWNER_ONLY | P::SKIP_OWNER),
            "with `owner_only` and `skip_owner`, no client would get it",
        ),
        (
            needs_sending && !flags.contains(P::REPLICATED),
            "it says how it is sent, but is not `replicated`",
        ),
        (metadata.iter().any(is_bad_step), "the step of `quantize` must be above zero"),
        (
            metadata.get("edit_condition").is_some()
                && !flags.intersects(P::EDIT_DEFAULTS | P::EDIT_INSTANCE),
            "its `edit_condition` guards nothing; add `edit_anywhere`, or another `edit_` specifier",
        ),
        (metadata.clamp() != (None, None) && !holds_numbers(field.ty()), "`clamp` is for numbers"),
        (
            matches!(metadata.clamp(), (Some(min), Some(max)) if min > max),
            "the lower bound is above the upper; swap them",
        ),
    ];
    rules.into_iter().find_map(|(is_broken, why)| is_broken.then_some(why))
}

fn function_mistake(function: &Function) -> Option<&'static str> {
    use FunctionFlags as F;
    let (flags, metadata) = (function.flags(), function.metadata());
    let sides = (flags & (F::SERVER | F::CLIENT | F::MULTICAST)).bits().count_ones();
    let rules = [
        (
            function.is_override && (!flags.is_empty() || metadata.iter().next().is_some()),
            "an override has the specifiers of the function that it overrides",
        ),
        (
            metadata.iter().any(|meta| matches!(meta, Meta::Validate(_)))
                && !flags.contains(F::SERVER),
            "only a `server` function is validated",
        ),
        (
            sides > 1 || sides == 0 && flags.contains(F::RELIABLE),
            "a remote function is one of `server`, `client` and `multicast`",
        ),
        (
            flags.contains(F::PREDICTED)
                && !(flags & (F::SERVER | F::RELIABLE) == F::SERVER
                    && function.parameters().last().is_some_and(|it| it.ty().is::<f32>())),
            "a `predicted` function is `server` and not `reliable`, and its last parameter is the frame's seconds as an `f32`",
        ),
        (
            sides == 1 && !function.output().is::<()>(),
            "a remote call returns nothing: answer with another call, or a replicated property",
        ),
        (
            flags.contains(F::CALL_IN_EDITOR) && !function.parameters().is_empty(),
            "a button passes no arguments: read them from properties, or write `exec` for the console",
        ),
    ];
    rules.into_iter().find_map(|(is_broken, why)| is_broken.then_some(why))
}
