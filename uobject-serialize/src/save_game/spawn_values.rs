//! The values that an object was spawned with. They are to it what a level's are to a placed one.

use crate::codec::NOT_SAVED;
use crate::save::is_provided;
use uobject_core::extension::{ObjectView, SideData};
use uobject_core::reflect::{LeafSet, OwnedValue};
use uobject_core::views::LinkerView;
use uobject_core::{Name, Obj, PropertyFlags, Runtime};

/// Whole properties that are neither `save_game` nor transient.
#[derive(Clone, Default, PartialEq)]
struct SpawnValues(Vec<(Name, OwnedValue)>);

impl SideData for SpawnValues {
    fn visit_handles(&self, visit: &mut dyn FnMut(&str, Obj)) {
        for (name, value) in &self.0 {
            value.as_ref().visit_handles(PropertyFlags::empty(), &mut |edge| {
                edge.is_strong.then(|| visit(name, edge.target));
            });
        }
    }

    fn map_handles(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {
        for (_, value) in &mut self.0 {
            value.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| map(edge.target));
        }
    }
}

#[inline]
pub(crate) fn spawn_values(object: ObjectView<'_>) -> &[(Name, OwnedValue)] {
    object.side_data::<SpawnValues>().filter(|_| !is_provided(object)).map_or(&[], |it| &it.0)
}

pub(crate) fn has_spawn_values(object: ObjectView<'_>) -> bool {
    object.side_data::<SpawnValues>().is_some()
}

fn values_of(object: ObjectView<'_>, leaves: impl Iterator<Item = usize>) -> SpawnValues {
    let plan = object.class().plan();
    let mut properties: Vec<_> = leaves.map(|leaf| plan.leaves()[leaf].property()).collect();
    properties.retain(|&it| {
        !plan.properties()[it].flags().intersects(NOT_SAVED | PropertyFlags::SAVE_GAME)
    });
    properties.sort_unstable();
    properties.dedup();
    let value = |it: usize| (plan.properties()[it].name().clone(), object.value(it).to_owned());
    SpawnValues(properties.into_iter().map(value).collect())
}

/// Notes how the object and those inside it differ from their templates. A template that `can_change`
/// during play is not relied on.
pub fn note_spawn_values(rt: &mut Runtime, root: Obj, can_change: impl Fn(ObjectView<'_>) -> bool) {
    let tree: smallvec::SmallVec<[_; 8]> = rt.descendants(root).chain([root]).collect();
    for object in tree {
        let own = rt.view(object);
        let is_fixed =
            |&it: &ObjectView<'_>| it.is_template() || is_provided(it) && !can_change(it);
        let Some(template) = own.archetype() else { continue };
        let fixed = std::iter::successors(Some(template), |it| it.archetype()).find(is_fixed);
        let (template, fixed) = (template.handle(), fixed.unwrap_or(template).handle());
        let mut leaves = own.overrides(own.class().plan().all());
        if fixed != template {
            LinkerView(rt).set_archetype(object, fixed);
            let own = rt.view(object);
            leaves.extend(own.overrides(own.class().plan().all()).iter());
            LinkerView(rt).set_archetype(object, template);
        }
        let values = values_of(rt.view(object), leaves.iter());
        if !values.0.is_empty() || fixed != template || has_spawn_values(rt.view(object)) {
            *rt.view_mut(object).side_data() = values;
        }
    }
}

/// Notes those of the leaves that a save game has just given the object.
pub(crate) fn restore_spawn_values(rt: &mut Runtime, object: Obj, given: &LeafSet) {
    let values = values_of(rt.view(object), given.iter());
    if !values.0.is_empty() && !is_provided(rt.view(object)) {
        *rt.view_mut(object).side_data() = values;
    }
}
