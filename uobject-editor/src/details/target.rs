//! Where a row's value is, and the edits that a frame has asked for.

use crate::{RuntimeEditor, access};
use std::rc::Rc;
use uobject_core::reflect::{Field, OwnedValue, ValueMut, ValueRef, View, ViewMut};
use uobject_core::{Name, Obj, Result, Runtime, Value, error};

#[derive(Clone)]
pub(super) enum Step {
    StructMember(usize),
    VariantMember(usize),
    /// Into an option, an instanced struct or a proxy.
    Inner,
    Index(usize),
    Key(Rc<OwnedValue>),
}

/// The same place in each of several objects.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) objects: Rc<[Obj]>,
    pub(super) property: usize,
    pub(super) steps: Vec<Step>,
    /// As the console spells it, from the selected object.
    pub(super) path: String,
}

impl Target {
    pub(super) fn then(&self, step: Step, suffix: impl std::fmt::Display) -> Self {
        let steps = self.steps.iter().cloned().chain([step]).collect();
        Self {
            objects: self.objects.clone(),
            property: self.property,
            steps,
            path: format!("{}{suffix}", self.path),
        }
    }

    /// The part of the way that leads through structs alone.
    pub(super) fn members(&self) -> Vec<usize> {
        self.steps
            .iter()
            .map_while(
                |step| if let Step::StructMember(index) = step { Some(*index) } else { None },
            )
            .collect()
    }
}

/// It is given the object that holds the value.
type Write = dyn Fn(&mut Runtime, Obj, ValueMut<'_>) -> Result<()>;

pub(super) struct Change {
    pub(super) write: Box<Write>,
    verb: &'static str,
    is_gesture: bool,
}

impl Change {
    pub(super) fn new(
        verb: &'static str,
        write: impl Fn(&mut Runtime, Obj, ValueMut<'_>) -> Result<()> + 'static,
    ) -> Self {
        Self { write: Box::new(write), verb, is_gesture: false }
    }

    pub(super) fn set(value: impl Into<Value>) -> Self {
        let value = value.into();
        Self::new("Edit", move |rt, _, target| rt.assign_value(target, &value))
    }

    pub(super) fn copy(value: OwnedValue) -> Self {
        Self::new("Edit", move |_, _, target| {
            target.copy_from(value.as_ref());
            Ok(())
        })
    }

    pub(super) fn into_gesture(self) -> Self {
        Self { is_gesture: true, ..self }
    }
}

pub(super) enum Action {
    Edit(Target, Change),
    Reset(Target),
    Call(Rc<[Obj]>, Name),
    GoTo(Obj),
    /// A change to the key or the value of an entry that is yet to be added.
    Draft(egui::Id, usize, Change),
}

fn descend(
    value: ValueMut<'_>,
    steps: &[Step],
    write: &mut dyn FnMut(ValueMut<'_>) -> Result<()>,
) -> Result<()> {
    let Some((step, rest)) = steps.split_first() else { return write(value) };
    let mut go_on = |inner: Option<ValueMut<'_>>| {
        descend(inner.ok_or_else(|| error!(NotFound, "the value is no longer there"))?, rest, write)
    };
    if let Step::StructMember(index) | Step::VariantMember(index) = step {
        return go_on(value.member_at(*index));
    }
    match (step, value.view()) {
        (Step::Inner, ViewMut::Option(option)) => go_on(option.into_inner()),
        (Step::Inner, ViewMut::Instanced(instanced)) => go_on(instanced.value_mut()),
        (Step::Inner, ViewMut::Proxy(proxy)) => proxy.update(|repr| go_on(Some(repr))),
        (Step::Index(index), ViewMut::List(mut list)) => go_on(list.get_mut(*index)),
        (Step::Key(key), ViewMut::Map(mut map)) => go_on(map.get_mut(OwnedValue::as_ref(key))),
        _ => go_on(None),
    }
}

fn edit(rt: &mut Runtime, object: Obj, target: &Target, change: &Change) -> Result<()> {
    rt.valid_view(object)?;
    let mut staged = rt.view(object).value(target.property).to_owned();
    let mut bounds = rt.view(object).class().properties()[target.property].metadata().clamp();
    let mut value = Some(staged.as_ref());
    for step in &target.steps {
        if let Some(parent) = value {
            bounds = step.field_of(parent).map_or(bounds, |field| field.metadata().clamp());
            value = step.follow(parent);
        }
    }
    let written = descend(staged.as_mut(), &target.steps, &mut |mut value| {
        (change.write)(rt, object, value.reborrow())?;
        value.clamp(bounds);
        Ok(())
    });
    written.map_err(|error| error.in_member(&target.path))?;
    // Takes any bare `Obj` that was emptied out of its container.
    staged.as_mut().map_handles(Default::default(), &mut |edge| Some(edge.target));
    rt.view_mut(object).edit(target.property, staged.as_ref())?;
    access::keep_if_stand_in(rt, object, target.property, &target.members());
    Ok(())
}

/// Leaves out the members of a struct that cannot be edited.
fn reset(rt: &mut Runtime, object: Obj, target: &Target) -> Result<()> {
    let (object, members) = (rt.valid_view(object)?.handle(), target.members());
    if rt.view(object).source_of(target.property).is_none() {
        return Ok(());
    }
    let plan = rt.view(object).class().plan();
    let all = plan.leaves_of(target.property, &members);
    let (mut paths, locked): (Vec<_>, Vec<_>) = rt
        .view(object)
        .overrides(&all.clone().collect())
        .iter()
        .map(|leaf| plan.path_of(leaf))
        .partition(|path| access::require_editable(rt, object, path).is_ok());
    if locked.is_empty() && !all.is_empty() {
        let fields = plan.fields_to(all.start).take(members.len() + 1);
        paths = vec![fields.map(|field| field.name().as_str()).collect::<Vec<_>>().join(".")];
    }
    paths.iter().try_for_each(|path| rt.reset(object, path))
}

impl Step {
    fn field_of<'a>(&self, parent: ValueRef<'a>) -> Option<&'a Field> {
        let (Self::StructMember(index) | Self::VariantMember(index)) = self else { return None };
        parent.member_fields().get(*index)
    }

    /// `None` at a proxy, whose inside is made on demand.
    pub(super) fn follow<'a>(&self, parent: ValueRef<'a>) -> Option<ValueRef<'a>> {
        match (self, parent.view()) {
            (Self::StructMember(index) | Self::VariantMember(index), _) => parent.member_at(*index),
            (Self::Inner, View::Option(inner)) => inner,
            (Self::Inner, View::Instanced(instanced)) => instanced.value(),
            (Self::Index(index), View::List(list)) => list.get(*index),
            (Self::Key(key), View::Map(map) | View::Set(map)) => map.get(OwnedValue::as_ref(key)),
            _ => None,
        }
    }
}

impl Action {
    pub(super) fn is_gesture(&self) -> bool {
        matches!(self, Self::Edit(_, change) if change.is_gesture)
    }

    pub(super) fn apply(self, rt: &mut Runtime) -> Result<()> {
        match self {
            Self::Edit(target, change) => {
                let label = format!("{} {}", change.verb, target.path);
                let work = |rt: &mut Runtime| {
                    target.objects.iter().try_for_each(|&object| edit(rt, object, &target, &change))
                };
                if change.is_gesture {
                    rt.gesture(&label, work)
                } else {
                    rt.transaction(&label, work)
                }
            }
            Self::Reset(target) => rt.transaction(&format!("Reset {}", target.path), |rt| {
                for &object in target.objects.iter() {
                    reset(rt, object, &target)?;
                }
                Ok(())
            }),
            Self::Call(objects, function) => {
                rt.transaction(&crate::widgets::title(&function), |rt| {
                    objects
                        .iter()
                        .try_for_each(|&object| rt.call_by_name(object, &function, &[]).map(drop))
                })
            }
            Self::GoTo(_) | Self::Draft(..) => Ok(()),
        }
    }
}
