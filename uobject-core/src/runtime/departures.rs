//! The objects in a package's file that the program has since killed or moved. Without this
//! record, the next save or restore would bring them back.

use super::Runtime;
use crate::{Name, Obj, ObjectFlags, Root, Slot};
use std::collections::BTreeMap;

#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Departure {
    /// The object, if it lives on under another path.
    pub moved: Option<Obj>,
    /// No file has a moved object under its new path yet, so it must last until one does.
    _guard: Option<Root>,
}

/// By the package's name, which outlasts a collected package, and then by the path in its file.
pub type Departures = BTreeMap<Name, BTreeMap<Name, Departure>>;

#[doc(hidden)]
impl Runtime {
    pub fn note_departure(&mut self, slot: Slot, is_moving: bool) {
        let flags = self.table.flags(slot);
        if flags.contains(ObjectFlags::LOADED) && self.table.is_living(slot) {
            let (package, path) = (self.path_at(self.package_at(slot)), self.path_at(slot));
            let moved = is_moving.then(|| self.table.handle(slot));
            let _guard = moved
                .filter(|_| flags.contains(ObjectFlags::PUBLIC))
                .and_then(|moved| self.root(moved).ok());
            self.departures
                .entry(package.into())
                .or_default()
                .insert(path.into(), Departure { moved, _guard });
        }
    }

    /// Moves an object to a name that is free. It is then no longer what its file has.
    pub fn move_object(&mut self, slot: Slot, outer: Slot, name: Name) {
        self.note_move(slot, outer, &name);
        self.table.relocate(slot, outer, crate::table::NewName::Given(name));
    }

    /// An undo has revived these objects. If a save has come between, their files no longer have them.
    pub fn note_returns(&mut self, slots: &[Slot]) {
        let mut in_file = foldhash::HashSet::default();
        for &slot in slots {
            let (package, path) =
                (self.path_at(self.package_at(slot)).into(), self.path_at(slot).into());
            if let Some(all) = self.departures.get_mut::<Name>(&package) {
                in_file.extend(all.remove::<Name>(&path).map(|_| slot));
            }
        }
        self.departures.retain(|_, all| !all.is_empty());
        for &slot in slots {
            if !std::iter::once(slot)
                .chain(self.table.outers(slot))
                .any(|part| in_file.contains(&part))
            {
                self.table.set_flags(slot, self.table.flags(slot) - ObjectFlags::LOADED);
            }
        }
    }

    pub fn note_move(&mut self, slot: Slot, outer: Slot, name: &Name) {
        if outer == Slot::NONE {
            let old = self.table.name(slot).to_name();
            let rebase = |(path, departure): (Name, _)| {
                (
                    path.strip_prefix(old.as_str())
                        .map_or(path.clone(), |rest| format!("{name}{rest}").into()),
                    departure,
                )
            };
            let rebased = self
                .departures
                .remove(&old)
                .map(|departures| departures.into_iter().map(rebase).collect());
            self.departures.extend(rebased.map(|rebased| (name.clone(), rebased)));
        } else if self.table.flags(slot).contains(ObjectFlags::LOADED) {
            self.note_departure(slot, true);
            for moved in
                std::iter::once(slot).chain(self.table.descendants(slot)).collect::<Vec<_>>()
            {
                self.table.set_flags(moved, self.table.flags(moved) - ObjectFlags::LOADED);
            }
        }
    }
}
