//! Running construction scripts, and the components that they make.

use crate::actor::{CONSTRUCTION_SCRIPT, ON_CONSTRUCTION};
use crate::{Actor, Component, startup, teardown};
use uobject_core::extension::ObjectName;
use uobject_core::reflect::OwnedValue;
use uobject_core::{Class, ClassId, Name, Obj, ObjectFlags, PropertyFlags, Result, Runtime, bail};

fn script_made(rt: &Runtime, actor: Obj<Actor>) -> Vec<Obj<Component>> {
    let added = rt[actor].added_components.iter().copied();
    added.filter(|&it| rt.is_valid(it) && rt[it].is_script_made).collect()
}

pub(crate) fn remove_components(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    script_made(rt, actor)
        .into_iter()
        .try_for_each(|component| teardown::destroy_component(rt, component))
}

/// Removes what the scripts made before, and runs them.
pub(crate) fn rerun(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let has_work = |(own, class): (&mut Actor, &Class)| {
        let hooks = [&CONSTRUCTION_SCRIPT, &ON_CONSTRUCTION];
        !own.added_components.is_empty()
            || hooks.iter().any(|it| !class.implementations(it).is_empty())
    };
    if !startup::bookkeeping(rt, actor).is_none_or(has_work) {
        return Ok(());
    }
    let mut placed = script_made(rt, actor);
    placed.retain(|&it| rt.view(it).flags().contains(ObjectFlags::LOADED));
    let placed: Vec<_> = placed
        .into_iter()
        .map(|it| (it, rt.view(it).class().id(), rt.view(it).name().to_name()))
        .collect();
    run(rt, actor, remove_components)?;
    // Save games and other packages know the components that a level was saved with.
    let mut made =
        if placed.is_empty() || !rt.is_valid(actor) { Vec::new() } else { script_made(rt, actor) };
    for (old, class, name) in placed {
        if let Some(position) = made.iter().position(|&it| {
            stands_for(
                rt,
                it,
                Some(class),
                Some(&name).filter(|it| ObjectName::split(it).is_none()),
            )
        }) {
            let new = made.remove(position);
            _ = rt.rename(new, &name);
            uobject_serialize::support::note_successor(rt, old.erase(), new.erase());
        }
    }
    Ok(())
}

/// Whether the component is what a script gets by asking for this class and name.
fn stands_for(
    rt: &Runtime,
    component: Obj<Component>,
    class: Option<ClassId>,
    name: Option<&Name>,
) -> bool {
    let has_name = match (rt.view(component).name(), name) {
        (own, Some(name)) => own.to_name() == *name,
        (own, None) => matches!(own, ObjectName::Numbered(..)),
    };
    has_name && Some(rt.view(component).class().id()) == class
}

fn run(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    first: fn(&mut Runtime, Obj<Actor>) -> Result<()>,
) -> Result<()> {
    /// Ends the script even if a hook panics.
    struct Script<'a>(&'a mut Runtime, Obj<Actor>);

    impl Drop for Script<'_> {
        fn drop(&mut self) {
            self.0.get_mut(self.1).into_iter().for_each(|actor| actor.is_running_script = false);
        }
    }

    if std::mem::replace(&mut rt[actor].is_running_script, true) {
        bail!(
            InvalidOperation,
            "the construction script of `{}` is running already",
            rt.view(actor).path()
        );
    }
    let script = Script(rt, actor);
    first(script.0, actor)?;
    startup::run(script.0, &CONSTRUCTION_SCRIPT, actor)?;
    startup::run(script.0, &ON_CONSTRUCTION, actor)
}

/// The `save_game` values of a restored actor and its components. No package has what its script
/// did, so that runs again, on the components that were restored, and these values then go on top.
pub(crate) struct Restored(Vec<(Obj, usize, OwnedValue)>);

impl Restored {
    /// `None` if a package has all that the script made. Otherwise its components wait for it.
    pub(crate) fn hold(rt: &mut Runtime, actor: Obj<Actor>) -> Option<Self> {
        let made = script_made(rt, actor);
        let is_loaded = |object: Obj| rt.view(object).flags().contains(ObjectFlags::LOADED);
        if is_loaded(actor.erase()) && made.iter().all(|component| is_loaded(component.erase())) {
            return None;
        }
        made.iter().for_each(|&component| rt[component].steps.is_held = true);
        if !made.is_empty() {
            rt[actor].rare_mut().restored_components = made.into_iter().map(Into::into).collect();
        }
        let mut values = Vec::new();
        for object in rt.descendants(actor).chain([actor.erase()]) {
            let properties = rt.properties(object).ok()?.enumerate();
            let saved = properties
                .filter(|(_, (field, _))| field.flags().contains(PropertyFlags::SAVE_GAME));
            values.extend(saved.map(|(position, (_, value))| (object, position, value.to_owned())));
        }
        Some(Self(values))
    }

    pub(crate) fn rebuild(self, rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
        let result = run(rt, actor, |_, _| Ok(()));
        for (object, position, value) in self.0 {
            if rt.is_valid(object) {
                rt.view_mut(object).value(position).copy_from(value.as_ref());
            }
        }
        // The script may depend on values that have changed since it made these.
        rt[actor]
            .rare
            .as_mut()
            .map(|rare| std::mem::take(&mut rare.restored_components))
            .into_iter()
            .flatten()
            .for_each(|left| {
                left.get(rt).into_iter().for_each(|left| rt[left].steps.is_held = false);
            });
        result.and_then(|()| startup::reconcile(rt, actor))
    }
}

/// The restored component that stands for one which the script asks for.
pub(crate) fn claim_restored(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    class: Option<ClassId>,
    name: Option<&Name>,
) -> Option<Obj<Component>> {
    let fits = |component| stands_for(rt, component, class, name);
    let position = rt[actor]
        .rare
        .as_ref()?
        .restored_components
        .iter()
        .position(|restored| restored.get(rt).is_some_and(fits))?;
    rt[actor].rare_mut().restored_components.remove(position).get(rt)
}
