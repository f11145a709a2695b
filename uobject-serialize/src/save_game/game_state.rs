//! What the runtime itself keeps of a game: its root set, and the numbers that names have used.

use crate::save::{Scope, is_left_out_of_games, is_provided};
use std::collections::BTreeMap;
use uobject_core::extension::ObjectName;
use uobject_core::views::{Heap, LinkerView};
use uobject_core::{Name, Obj, Result, Runtime, UClass, WeakObj};

#[derive(UClass)]
#[uclass(module = "CoreUObject")]
struct SavedRuntime {
    #[uproperty(save_game)]
    root_set: Vec<WeakObj>,
    /// By class. A soft reference to a destroyed object must not lead to a later one.
    #[uproperty(save_game)]
    last_numbers: BTreeMap<Name, u32>,
}

pub(super) fn describe(rt: &mut Runtime, scope: Scope, made: &mut Vec<Obj>) -> Result<()> {
    if scope != Scope::Game {
        return Ok(());
    }
    let rooted = Heap(rt).rooted().iter().map(|slot| Heap(rt).object(slot));
    let rooted = rooted.filter(|&it| {
        rt.is_in_root_set(it.handle()) && it.outer().is_some() && !is_left_out_of_games(it)
    });
    let mut rooted: Vec<_> =
        rooted.filter(|&it| super::has_state(it) || !is_provided(it)).collect();
    rooted.sort_by_cached_key(|it| it.path());
    let root_set = rooted.into_iter().map(|it| it.handle().into()).collect();
    let classes = rt.classes().filter(|it| it.plan().has_game_state());
    let last_numbers = classes
        .filter_map(|it| Some((it.path().clone(), LinkerView::last_number(rt, it.id())?)))
        .collect();
    let state = rt.object::<SavedRuntime>().name("SavedRuntime").build()?;
    rt[state] = SavedRuntime { root_set, last_numbers };
    made.push(state.erase());
    Ok(())
}

/// Takes the state out of the objects that a load has restored. Version 1 has none.
pub(super) fn apply(rt: &mut Runtime, restored: &[Option<Obj>]) {
    let restored = restored.iter().flatten().copied();
    let Some(state) = restored.clone().find_map(|it| rt.cast::<SavedRuntime>(it)) else { return };
    restored
        .for_each(|object| _ = rt.is_in_root_set(object).then(|| rt.remove_from_root_set(object)));
    for root in std::mem::take(&mut rt[state].root_set) {
        root.get(rt).map(|root| rt.add_to_root_set(root));
    }
    for (class, number) in std::mem::take(&mut rt[state].last_numbers) {
        if let Some(class) =
            rt.find_class(&class).ok().filter(|_| number < ObjectName::LARGEST_NUMBER)
        {
            LinkerView(rt).reserve_numbers(class, number);
        }
    }
    LinkerView(rt).mark_garbage(state.erase());
}
