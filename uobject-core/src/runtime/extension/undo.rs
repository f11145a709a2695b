//! The object table as an undo history sees it.

use crate::base::{Name, Obj, Result, Slot};
use crate::reflect::{Root, ValueRef};
use crate::runtime::{ObjectView, POST_EDIT, PropertyChange, Runtime};
use crate::store::{Placement, Recorder, SideEntry};

/// Records changes, and puts objects back as they were.
#[derive(Debug)]
pub struct UndoView<'a>(pub &'a mut Runtime);

impl UndoView<'_> {
    /// Whether a [`Recorder`] is at work.
    pub fn is_recording(rt: &Runtime) -> bool {
        rt.table.store.writes.recorder.is_some()
    }

    /// What the table knows of an object now.
    pub fn placement(object: ObjectView<'_>) -> Placement {
        object.rt().table.placement(object.slot())
    }

    /// Every object that could inherit the property from this one, sorted.
    pub fn possible_instances(template: ObjectView<'_>, property: usize) -> Vec<Obj> {
        let rt = template.rt();
        let mut all: Vec<_> = rt
            .with_property_of(template.slot(), property)
            .map(|slot| rt.table.handle(slot))
            .collect();
        all.sort_unstable();
        all
    }

    /// Tells `recorder` of every change from now on. No collection can start meanwhile.
    pub fn start_recording(self, recorder: impl Recorder) {
        self.0.table.store.writes.start_recording(Box::new(recorder));
    }

    /// Ends the recording, and gives the recorder back if it is an `R`.
    pub fn end_recording<R: Recorder>(self) -> Option<Box<R>> {
        (self.0.table.store.writes.recorder.take()? as Box<dyn std::any::Any>).downcast().ok()
    }

    /// A guard for an object, which keeps even garbage from being freed so that it can be revived.
    pub fn guard(self, object: Obj) -> Root {
        if self.0.table.garbage().contains(object.slot()) {
            self.0.table.revivable.insert(object.slot());
        }
        self.0.guard(object)
    }

    /// Makes one object valid again. Its name must be free, and no cycle may be marking.
    pub fn revive(self, object: Obj) {
        self.0.table.revive(object.slot());
    }

    /// Brings revived objects up to date with the redefinitions of their classes.
    pub fn migrate_revived(self, objects: &[Obj]) -> Result<()> {
        self.0.migrate_revived(objects)
    }

    /// Replaces the object's side data, its pins and GUID included.
    pub fn restore_side_data(self, object: Obj, side: SideEntry) {
        self.0.table.replace_side(object.slot(), side);
    }

    /// Writes a property, and carries the change to the instances that are not among the sorted `older` ones.
    pub fn restore_property(
        self,
        object: Obj,
        property: usize,
        value: ValueRef<'_>,
        older: &[Obj],
    ) -> Result<()> {
        let (rt, slot) = (self.0, object.slot());
        let is_older = |slot: &Slot| older.binary_search(&rt.table.handle(*slot)).is_ok();
        let older: foldhash::HashSet<_> =
            rt.with_property_of(slot, property).filter(is_older).collect();
        let carried = rt.atomically(|rt| {
            rt.write_with_instances(slot, property, value, &|slot| older.contains(&slot))
        });
        carried.map(drop).inspect_err(|_| rt.table.store.value_mut(slot, property).copy_from(value))
    }

    /// Tells an object that an undo has written one of its properties.
    pub fn run_post_edit(self, object: Obj, property: Name) -> Result<()> {
        let change = PropertyChange { property, inherited: false };
        POST_EDIT.run_with(self.0, object, |rt, hook| hook(rt, object, &change))
    }
}
