//! Which of the objects in memory a save game's run-time object stands for.

use super::linker::{Linker, Node};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::views::{LinkerView, NewName};
use uobject_core::{Name, Obj, ObjectFlags, Runtime};

impl Linker {
    /// Whether this runtime has saved the object in a save game, or restored it from one.
    pub(super) fn is_restored(&self, object: Obj) -> bool {
        self.restored.get(object.slot()) == Some(object)
    }

    /// `named` is the object that has the export's name in `outer` now.
    #[inline]
    pub(super) fn counterpart_in_game(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        outer: Obj,
        mut named: Option<Obj>,
    ) -> Option<Obj> {
        let file = &self.batch[node.0 as usize].file;
        let export = &file.exports[node.1 as usize];
        let name = file.name_of(export);
        let path = (!self.moved.is_empty())
            .then(|| format!("{}.{name}", rt.view(outer)).replace(':', "."));
        let moved = path.and_then(|path| self.moved.remove(&Name::from(path)));
        let moved = moved.filter(|&it| rt.is_valid(it) && it != outer && !rt.is_inside(outer, it));
        // A generated name says nothing of what an object is, unless this runtime saved or restored it.
        let is_generated =
            matches!(name, ObjectName::Numbered(..)) && !export.flags.contains(ObjectFlags::LOADED);
        let collides = |other: &mut Obj| {
            let is_ours = || self.touched.contains(other.slot()) || self.is_restored(*other);
            (moved.is_some() || is_generated && !is_ours()) && !rt.view(*other).is_built_in()
        };
        if let Some(other) = named.take_if(collides) {
            undo_move_on_rollback(rt, other);
            LinkerView(rt).relocate(other, Some(outer), NewName::Generated);
        }
        let Some(moved) = moved.filter(|_| named.is_none()) else { return named };
        undo_move_on_rollback(rt, moved);
        crate::tombstones::note_move(rt, moved, &name.to_name());
        LinkerView(rt).relocate(moved, Some(outer), NewName::Given(name.to_name()));
        rt.descendants(moved).chain([moved]).for_each(|it| self.restored.set(it.slot(), Some(it)));
        Some(moved)
    }
}

fn undo_move_on_rollback(rt: &mut Runtime, object: Obj) {
    let own = rt.view(object);
    let (outer, name) = (own.outer().map(ObjectView::handle), own.name().to_name());
    let tree = own.descendants().chain([own]).filter(|it| it.flags().contains(ObjectFlags::LOADED));
    let loaded: Vec<_> = tree.map(ObjectView::slot).collect();
    rt.on_rollback(move |rt| {
        LinkerView(rt).relocate(object, outer, NewName::Given(name));
        loaded.into_iter().for_each(|part| LinkerView(rt).mark_loaded(part));
    });
}
