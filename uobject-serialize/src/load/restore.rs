//! Which of the objects in memory each of a save game's exports stands for.
//!
//! An export that a package provides is found by its stored path, wherever a patch has put it. One
//! that was made during play never stands for such an object, even if it has its name.

use super::linker::{Linker, Node};
use crate::format::{Export, PackageFile, plain, split_key};
use crate::identity::tombstones;
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::views::{Bitmap, LinkerView, NewName};
use uobject_core::{ClassId, Obj, ObjectFlags, Runtime};

#[derive(Default)]
pub(crate) struct Counterparts {
    /// For the exports that are not simply found by their names. `None` if a patch has deleted one.
    pub(crate) placed: foldhash::HashMap<u32, Option<Obj>>,

    /// Placed objects whose inners the save game knows only by their names.
    pub(crate) adopted: Bitmap,
}

/// Whether the game had moved or renamed a placed export.
fn has_moved(file: &PackageFile, index: u32) -> bool {
    file.placed.get(&index).is_some_and(|placed| {
        let (then, now) = (placed.replace(':', "."), file.path_by_outer(index as usize));
        let (then, now) = (split_key(&then), split_key(&now));
        !then.0.eq_ignore_ascii_case(now.0) || plain(then.1) != now.1
    })
}

/// Moves an object so that its soft references follow, and a rollback moves it back.
pub(crate) fn relocate(rt: &mut Runtime, object: Obj, outer: Obj, name: NewName) {
    let own = rt.view(object);
    let (old_outer, old_name, old_path) =
        (own.outer().map(ObjectView::handle), own.name().to_name(), own.path());
    tombstones::note_move(rt, object);
    LinkerView(rt).relocate(object, Some(outer), name);
    rt.on_rollback(move |rt| LinkerView(rt).relocate(object, old_outer, NewName::Given(old_name)));
    let moves = [(old_path, rt.view(object).path())];
    LinkerView(rt).redirect_soft_references(&moves);
}

impl Linker {
    /// Frees the names of the objects that are to move, since others may take them first.
    pub(super) fn set_moved_aside(&mut self, rt: &mut Runtime) {
        let placed = self.counterparts.placed.iter().filter_map(|(&index, &it)| Some((index, it?)));
        let mut moved: Vec<_> = placed.filter(|it| has_moved(&self.batch[0].file, it.0)).collect();
        moved.sort_unstable();
        for (_, object) in moved {
            if let Some(outer) = rt.view(object).outer().filter(|_| !rt.view(object).is_built_in())
            {
                relocate(rt, object, outer.handle(), NewName::Generated);
            }
        }
    }

    /// Gives a placed export its object. False if that has to wait for its outer.
    pub(super) fn restore_placed(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        export: &Export,
        object: Obj,
    ) -> bool {
        let linked = &self.batch[0];
        if has_moved(&linked.file, node.1) && !rt.view(object).is_built_in() {
            let outer = linked.object(export.outer);
            if outer.is_none() && !self.has_given_up_on_templates {
                return false;
            }
            if let Some(outer) = outer.filter(|&it| it != object && !rt.is_inside(it, object)) {
                let name = linked.file.name_of(export);
                let is_free = rt.view(outer).find_inner(name).is_none();
                relocate(
                    rt,
                    object,
                    outer,
                    if is_free { NewName::Given(name.to_name()) } else { NewName::Generated },
                );
            }
        }
        // Version 1 does not mark what is inside a moved object as placed.
        self.counterparts.adopted.set(object.slot(), !export.flags.contains(ObjectFlags::LOADED));
        self.take_over(rt, object, export.flags, super::Mode::Overlay);
        self.enter(rt, node, object);
        true
    }

    /// For an export that was made during play, and the object `named` that has its name now. Says
    /// whether that object is the export's. If not, it has made way, unless it is placed.
    pub(super) fn is_counterpart(
        &mut self,
        rt: &mut Runtime,
        (export, class): (&Export, ClassId),
        named: Obj,
    ) -> bool {
        let own = rt.view(named);
        let outer = own.outer().expect("it was found in one");
        let is_part = own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT);
        if self.touched.contains(named.slot())
            || crate::save_game::was_saved(rt, named)
            || is_part
            || own.is_built_in()
        {
            return true;
        }
        if own.flags().contains(ObjectFlags::LOADED) {
            // A world that the game used to create, and that has a file now, is that same world.
            let is_own_asset = outer.outer().is_none()
                && outer.path().rsplit('/').next().is_some_and(|it| own.name().to_name() == it);
            let is_same = own.class().id() == class
                && (is_own_asset || self.counterparts.adopted.contains(outer.slot()));
            self.counterparts.adopted.set(named.slot(), is_same);
            return is_same;
        }
        // A generated name says nothing of what an object is.
        let is_generated = matches!(self.batch[0].file.name_of(export), ObjectName::Numbered(..));
        if is_generated {
            relocate(rt, named, outer.handle(), NewName::Generated);
        }
        !is_generated
    }
}
