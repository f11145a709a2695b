//! What a designer may see, change and delete.

use crate::{RuntimeEditor, condition};
use uobject_core::internal::Slot;
use uobject_core::reflect::{Field, ValueMut, ValueRef, View};
use uobject_core::{Error, Obj, ObjectFlags, PropertyFlags, Result, Runtime, bail, error};
use uobject_world::{Actor, Component, RuntimeWorlds};

#[derive(Clone)]
pub(crate) enum Access {
    Editable,
    /// With the reason.
    ReadOnly(Error),
    Hidden(Error),
}

impl Access {
    fn require_editable(self) -> Result<()> {
        match self {
            Self::Editable => Ok(()),
            Self::ReadOnly(why) | Self::Hidden(why) => Err(why),
        }
    }
}

/// Whether the `…_defaults_only` specifiers apply to the object, rather than the `…_instance_only` ones.
fn is_template(rt: &Runtime, slot: Slot) -> bool {
    let mut parts = std::iter::once(slot).chain(rt.table.outers(slot));
    rt.table.is_in_defaults(slot)
        || parts.any(|part| rt.table.flags(part).contains(ObjectFlags::ARCHETYPE))
}

fn of_field<'v>(
    rt: &Runtime,
    slot: Slot,
    field: &Field,
    flags: PropertyFlags,
    sibling: &dyn Fn(&str) -> Option<ValueRef<'v>>,
) -> Access {
    let (edit, visible, elsewhere) = match is_template(rt, slot) {
        true => (PropertyFlags::EDIT_DEFAULTS, PropertyFlags::VISIBLE_DEFAULTS, "on instances"),
        false => (
            PropertyFlags::EDIT_INSTANCE,
            PropertyFlags::VISIBLE_INSTANCE,
            "in class defaults and archetypes",
        ),
    };
    if !flags.contains(edit) {
        let why =
            match flags.intersects(PropertyFlags::EDIT_DEFAULTS | PropertyFlags::EDIT_INSTANCE) {
                true => error!(InvalidOperation, "it can be edited only {elsewhere}"),
                false if flags.contains(visible) => error!(InvalidOperation, "it is read-only"),
                false => error!(InvalidOperation, "it has no specifier such as `edit_anywhere`"),
            };
        return if flags.contains(visible) { Access::ReadOnly(why) } else { Access::Hidden(why) };
    }
    let Some(text) =
        field.metadata().get("edit_condition").or(field.metadata().get("EditCondition"))
    else {
        return Access::Editable;
    };
    match condition::holds(rt, text, sibling) {
        Ok(true) => Access::Editable,
        Ok(false) => {
            Access::ReadOnly(error!(InvalidOperation, "it can be edited only while `{text}`"))
        }
        Err(error) => {
            Access::ReadOnly(error.while_doing(format_args!("its edit condition `{text}`")))
        }
    }
}

pub(crate) fn of_property(rt: &Runtime, slot: Slot, property: usize) -> Access {
    let class = rt.class_at(slot);
    if class.flags().contains(uobject_core::ClassFlags::STAND_IN) && rt.table.is_in_defaults(slot) {
        return Access::ReadOnly(error!(
            InvalidOperation,
            "the defaults of a missing class are in no file"
        ));
    }
    let field = &class.properties()[property];
    of_field(rt, slot, field, field.flags(), &|name| {
        Some(rt.table.store.value(slot, class.find_property(name)?))
    })
}

/// A member without a specifier is as editable as what holds it.
pub(crate) fn of_member(rt: &Runtime, slot: Slot, parent: ValueRef<'_>, member: usize) -> Access {
    let field = &parent.member_fields()[member];
    let has_own =
        field.flags().intersects(PropertyFlags::EDIT_ANYWHERE | PropertyFlags::DEPRECATED);
    let flags = if has_own { field.flags() } else { PropertyFlags::EDIT_ANYWHERE };
    of_field(rt, slot, field, flags, &|name| parent.member(name))
}

/// Gives the object, the property and the struct members that the path leads to.
pub(crate) fn require_editable(
    rt: &Runtime,
    root: Slot,
    path: &str,
) -> Result<(Slot, usize, Vec<usize>)> {
    let traced = rt.trace_path(root, path, |slot, parent, member| {
        of_member(rt, slot, parent, member).require_editable()
    });
    let checked = traced
        .and_then(|traced| of_property(rt, traced.0, traced.1).require_editable().map(|()| traced));
    checked.map_err(|error| error.in_member(path).in_object(rt.path_at(root)))
}

/// A stand-in's real defaults are unknown, so an edited value has to be saved even if it is zero.
pub(crate) fn keep_if_stand_in(rt: &mut Runtime, slot: Slot, property: usize, members: &[usize]) {
    if rt.is_stand_in(rt.class_at(slot)) {
        rt.pin_where_equal(slot, property, members);
    }
}

/// A whole struct may be set, but not so as to change a member that stays locked.
fn require_locks_kept(
    rt: &Runtime,
    slot: Slot,
    old: ValueRef<'_>,
    new: ValueRef<'_>,
) -> Result<()> {
    let View::Struct(members) = old.view() else { return Ok(()) };
    for (index, (field, before)) in members.iter().enumerate() {
        let Some(after) = new.member_at(index).filter(|&after| after != before) else { continue };
        let allowed = of_member(rt, slot, new, index)
            .require_editable()
            .or_else(|_| of_member(rt, slot, old, index).require_editable());
        allowed
            .and_then(|()| require_locks_kept(rt, slot, before, after))
            .map_err(|error| error.in_member(field.name()))?;
    }
    Ok(())
}

pub(crate) fn apply(
    rt: &mut Runtime,
    object: Obj,
    path: &str,
    change: impl FnOnce(&mut Runtime, ValueMut<'_>) -> Result<()>,
) -> Result<()> {
    let (slot, property, members) = require_editable(rt, rt.valid_slot(object)?, path)?;
    rt.transaction(&format!("Edit {path}"), |rt| {
        rt.edit_at(object, path, |rt, mut target| {
            let old = target.as_ref().to_owned();
            change(rt, target.reborrow())?;
            require_locks_kept(rt, slot, old.as_ref(), target.as_ref())
        })?;
        keep_if_stand_in(rt, slot, property, &members);
        Ok(())
    })
}

/// What is in an open world leaves it through its hooks.
fn remove(rt: &mut Runtime, object: Obj) -> Result<()> {
    match (rt.cast::<Actor>(object), rt.cast::<Component>(object)) {
        _ if !rt.is_valid(object) => Ok(()),
        _ if rt.require_removable(object.slot()).is_ok() => rt.mark_as_garbage(object),
        (Some(actor), _) => rt.destroy_actor(actor),
        (_, Some(component)) => rt.destroy_component(component),
        _ => rt.mark_as_garbage(object),
    }
}

pub(crate) fn delete(rt: &mut Runtime, objects: &[Obj]) -> Result<()> {
    let mut leaving = foldhash::HashSet::default();
    for &object in objects {
        let slot = rt.valid_slot(object)?;
        if rt.table.outer(slot) == Slot::NONE {
            bail!(
                InvalidOperation,
                "`{}` is a package: delete its objects, or its file",
                rt.path_at(slot)
            );
        }
        leaving.extend(std::iter::once(slot).chain(rt.table.descendants(slot)));
    }
    let is_part = |slot| {
        rt.table.flags(slot).contains(ObjectFlags::DEFAULT_SUBOBJECT)
            && !leaving.contains(&rt.table.outer(slot))
    };
    if let Some(part) = objects.iter().find(|object| is_part(object.slot())) {
        bail!(
            InvalidOperation,
            "`{}` is made by its owner's constructor, and goes only with its owner",
            rt.path_at(part.slot())
        );
    }
    let is_orphaned = |&slot: &Slot| {
        rt.table.is_living(slot)
            && !leaving.contains(&slot)
            && leaving.contains(&rt.table.archetype(slot))
    };
    if let Some(instance) = rt.table.store.occupied().iter().find(is_orphaned) {
        bail!(
            InvalidOperation,
            "`{}` is the template of `{}`",
            rt.path_at(rt.table.archetype(instance)),
            rt.path_at(instance)
        );
    }
    let label = match objects {
        &[object] => format!("Delete {}", rt.name(object)?),
        _ => format!("Delete {} objects", objects.len()),
    };
    rt.transaction(&label, |rt| objects.iter().try_for_each(|&object| remove(rt, object)))
}
