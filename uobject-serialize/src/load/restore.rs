//! Which of the objects in memory a save game's run-time object stands for.

use super::linker::{Linker, Node};
use uobject_core::internal::{NewName, ObjectName, Slot};
use uobject_core::{Name, ObjectFlags, Runtime};

impl Linker {
    /// `namesake` is the object that has the export's name in `outer` now.
    pub(super) fn counterpart_in_game(
        &mut self,
        rt: &mut Runtime,
        (package, export): Node,
        outer: Slot,
        namesake: Option<Slot>,
    ) -> Option<Slot> {
        let file = &self.batch[package as usize].file;
        let export = &file.exports[export as usize];
        let name = file.name_of(export);
        let moved = (!self.moved.is_empty())
            .then(|| Name::from(format!("{}.{name}", rt.path_at(outer)).replace(':', ".")))
            .and_then(|path| self.moved.remove(&path));
        let moved = moved.filter(|&moved| {
            rt.is_valid(moved)
                && moved.slot() != outer
                && !rt.is_inside(rt.table.handle(outer), moved)
        });

        // A generated name says nothing of what an object is, unless this runtime saved or restored it.
        let is_stranger = |&slot: &Slot| {
            let is_ours =
                self.touched.contains(slot) || self.restored.contains(&rt.table.handle(slot));
            moved.is_some()
                || matches!(name, ObjectName::Numbered(..))
                    && !is_ours
                    && !export.flags.contains(ObjectFlags::LOADED)
        };
        let stranger = namesake.filter(is_stranger).filter(|&slot| !rt.is_fixture(slot));
        if let Some(stranger) = stranger {
            undo_move_on_rollback(rt, stranger);
            rt.table.relocate(stranger, outer, NewName::Generated);
        }
        match (namesake.filter(|_| stranger.is_none()), moved) {
            (None, Some(moved)) => {
                undo_move_on_rollback(rt, moved.slot());
                rt.move_object(moved.slot(), outer, name.to_name());
                self.restored.extend(rt.descendants(moved).chain([moved]));
                Some(moved.slot())
            }
            (namesake, _) => namesake,
        }
    }
}

fn undo_move_on_rollback(rt: &mut Runtime, slot: Slot) {
    let (outer, name) = (rt.table.outer(slot), rt.table.name(slot).to_name());
    let tree = std::iter::once(slot).chain(rt.table.descendants(slot));
    let loaded: Vec<_> =
        tree.filter(|&part| rt.table.flags(part).contains(ObjectFlags::LOADED)).collect();
    rt.on_rollback(move |rt| {
        rt.table.relocate(slot, outer, NewName::Given(name));
        loaded.into_iter().for_each(|part| rt.table.mark_loaded(part));
    });
}
