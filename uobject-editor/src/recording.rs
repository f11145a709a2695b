//! What objects were like before they changed, for an undo to go back to.

use std::collections::BTreeMap;
use uobject_core::reflect::{OwnedValue, Properties, ValueRef};
use uobject_core::views::{Bitmap, Heap, Placement, Recorder, UndoView};
use uobject_core::{Obj, Runtime};

/// The state at the start of a recording, of each object that has been written since.
#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) occupied: Bitmap,
    pub(crate) garbage: Bitmap,
    pub(crate) values: BTreeMap<Obj, Vec<OwnedValue>>,
    pub(crate) placements: BTreeMap<Obj, Placement>,
}

impl Recording {
    pub(crate) fn start(rt: &mut Runtime) {
        let (occupied, garbage) = (Heap(rt).occupied().clone(), Heap(rt).garbage().clone());
        UndoView(rt).start_recording(Self { occupied, garbage, ..Self::default() });
    }
}

impl Recorder for Recording {
    fn before_write(&mut self, object: Obj, values: Properties<'_>) {
        if self.occupied.contains(object.slot()) {
            self.values
                .entry(object)
                .or_insert_with(|| values.iter().map(ValueRef::to_owned).collect());
        }
    }

    fn before_placing(&mut self, object: Obj, placement: &dyn Fn() -> Placement) {
        if self.occupied.contains(object.slot()) {
            self.placements.entry(object).or_insert_with(placement);
        }
    }
}
