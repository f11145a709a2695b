//! What a designer may see, change and delete.

use crate::{RuntimeEditor, condition};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{Field, ValueMut, ValueRef, View};
use uobject_core::{Error, Obj, ObjectFlags, PropertyFlags, Result, Runtime, bail, error};
use uobject_world::{Component, RuntimeWorlds};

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
fn is_template(rt: &Runtime, object: Obj) -> bool {
    let mut flags = rt.view(object).and_outers().map(ObjectView::flags);
    rt.view(object).is_template() || flags.any(|own| own.contains(ObjectFlags::ARCHETYPE))
}

fn of_field<'v>(
    rt: &Runtime,
    object: Obj,
    field: &Field,
    flags: PropertyFlags,
    sibling: &dyn Fn(&str) -> Option<ValueRef<'v>>,
) -> Access {
    let (edit, visible, elsewhere) = match is_template(rt, object) {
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

pub(crate) fn of_property(rt: &Runtime, object: Obj, property: usize) -> Access {
    let class = rt.view(object).class();
    if class.flags().contains(uobject_core::ClassFlags::STAND_IN) && rt.view(object).is_template() {
        return Access::ReadOnly(error!(
            InvalidOperation,
            "the defaults of a missing class are in no file"
        ));
    }
    let field = &class.properties()[property];
    of_field(rt, object, field, field.flags(), &|name| {
        Some(rt.view(object).value(class.find_property(name)?))
    })
}

/// A member without a specifier is as editable as what holds it.
pub(crate) fn of_member(rt: &Runtime, object: Obj, parent: ValueRef<'_>, member: usize) -> Access {
    let field = &parent.member_fields()[member];
    let has_own =
        field.flags().intersects(PropertyFlags::EDIT_ANYWHERE | PropertyFlags::DEPRECATED);
    let flags = if has_own { field.flags() } else { PropertyFlags::EDIT_ANYWHERE };
    of_field(rt, object, field, flags, &|name| parent.member(name))
}

/// Gives the object, the property and the struct members that the path leads to.
pub(crate) fn require_editable(
    rt: &Runtime,
    root: Obj,
    path: &str,
) -> Result<(Obj, usize, Vec<usize>)> {
    let traced = rt.view(root).follow_path(path, |object, parent, member| {
        of_member(rt, object.handle(), parent, member).require_editable()
    });
    let traced = traced.map(|(object, property, members)| (object.handle(), property, members));
    let checked = traced
        .and_then(|traced| of_property(rt, traced.0, traced.1).require_editable().map(|()| traced));
    checked.map_err(|error| error.in_member(path).in_object(rt.view(root).path()))
}

/// A stand-in's real defaults are unknown, so an edited value has to be saved even if it is zero.
pub(crate) fn keep_if_stand_in(rt: &mut Runtime, object: Obj, property: usize, members: &[usize]) {
    let class = rt.view(object).class();
    if class.is_stand_in() {
        let leaves = class.plan().leaves_of(property, members).collect();
        rt.view_mut(object).pin_where_equal(&leaves);
    }
}

/// A whole struct may be set, but not so as to change a member that stays locked.
fn require_locks_kept(
    rt: &Runtime,
    object: Obj,
    old: ValueRef<'_>,
    new: ValueRef<'_>,
) -> Result<()> {
    let View::Struct(members) = old.view() else { return Ok(()) };
    for (index, (field, before)) in members.iter().enumerate() {
        let Some(after) = new.member_at(index).filter(|&after| after != before) else { continue };
        let allowed = of_member(rt, object, new, index)
            .require_editable()
            .or_else(|_| of_member(rt, object, old, index).require_editable());
        allowed
            .and_then(|()| require_locks_kept(rt, object, before, after))
            .map_err(|error| error.in_member(field.name()))?;
    }
    Ok(())
}

pub(crate) fn apply(
    rt: &mut Runtime,
    root: Obj,
    path: &str,
    change: impl FnOnce(&mut Runtime, ValueMut<'_>) -> Result<()>,
) -> Result<()> {
    let (object, property, members) = require_editable(rt, rt.valid_view(root)?.handle(), path)?;
    rt.transaction(&format!("Edit {path}"), |rt| {
        rt.view_mut(root).edit_path(path, |rt, mut target| {
            let old = target.as_ref().to_owned();
            change(rt, target.reborrow())?;
            require_locks_kept(rt, object, old.as_ref(), target.as_ref())
        })?;
        keep_if_stand_in(rt, object, property, &members);
        Ok(())
    })
}

/// What is in an open world leaves it through its hooks.
fn remove(rt: &mut Runtime, object: Obj) -> Result<()> {
    uobject_world::support::leave_play(rt, object)?;
    match rt.cast::<Component>(object) {
        _ if !rt.is_valid(object) => Ok(()),
        Some(component) => rt.destroy_component(component),
        None => rt.mark_as_garbage(object),
    }
}

pub(crate) fn delete(rt: &mut Runtime, objects: &[Obj]) -> Result<()> {
    let mut leaving = foldhash::HashSet::default();
    for &object in objects {
        let own = rt.valid_view(object)?;
        if own.outer().is_none() {
            bail!(InvalidOperation, "`{own}` is a package: delete its objects, or its file");
        }
        leaving.extend(rt.descendants(object).chain([object]));
    }
    let is_leaving =
        |object: Option<ObjectView<'_>>| object.is_some_and(|it| leaving.contains(&it.handle()));
    let is_part = |own: &ObjectView<'_>| {
        own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) && !is_leaving(own.outer())
    };
    if let Some(part) = objects.iter().map(|&object| rt.view(object)).find(is_part) {
        bail!(
            InvalidOperation,
            "`{part}` is made by its owner's constructor, and goes only with its owner"
        );
    }
    // The instances of a prefab follow when it loses a component.
    let are_components = objects.iter().all(|&it| rt.cast::<Component>(it).is_some());
    if !are_components && leaving.iter().any(|&object| rt.view(object).may_have_instances()) {
        let mut staying =
            crate::referrers::all(rt).filter(|&it| it.is_valid() && !is_leaving(Some(it)));
        if let Some(instance) = staying.find(|it| is_leaving(it.archetype())) {
            let template = instance.archetype().expect("it is leaving");
            bail!(InvalidOperation, "`{template}` is the template of `{instance}`");
        }
    }
    let label = match objects {
        &[object] => format!("Delete {}", rt.name(object)?),
        _ => format!("Delete {} objects", objects.len()),
    };
    rt.transaction(&label, |rt| objects.iter().try_for_each(|&object| remove(rt, object)))
}
