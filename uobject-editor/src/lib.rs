//! Undo, a console and an inspector. Depend on the `uobject` crate, not on this one.

#![forbid(unsafe_code)]

mod access;
#[cfg(feature = "widgets")]
mod app;
mod building;
mod changes;
mod condition;
mod console;
#[cfg(feature = "widgets")]
mod details;
mod edit_mode;
mod history;
mod recording;
mod referrers;
mod saving;
#[cfg(feature = "widgets")]
mod style;
#[cfg(feature = "widgets")]
mod widgets;
#[cfg(feature = "window")]
mod window;

#[cfg(feature = "widgets")]
pub use app::Editor;
#[cfg(feature = "widgets")]
pub use app::{Camera, EditorSettings, Shapes, UpAxis};
pub use building::clipboard::Pasted;
pub use console::Console;
#[cfg(feature = "widgets")]
pub use details::Details;
pub use edit_mode::{CLASSES_FILE, edit_mode};
#[cfg(feature = "window")]
pub use eframe;
#[cfg(feature = "widgets")]
pub use egui;
pub use history::HistoryLimits;
#[doc(hidden)]
pub use saving::keep_open;
#[cfg(feature = "widgets")]
pub use style::set_style;
#[cfg(feature = "window")]
pub use window::open;

use glam::Vec3;
use uobject_core::{ClassId, Obj, ObjectType, Property, Result, Runtime, Value};
use uobject_world::{Actor, Level};

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// Transactions, and edits as a designer may make them.
pub trait RuntimeEditor: sealed::Sealed {
    /// Runs `work` as one step of the undo history.
    ///
    /// It records whatever happens to any object's properties, name, outer, flags and life, by any
    /// call and in any hook. After an error or a panic, all that is as it was. A transaction that changes
    /// nothing is no step. One inside another is part of that one, and is taken back only with it.
    #[doc(alias("FScopedTransaction"))]
    fn transaction<R>(
        &mut self,
        label: &str,
        work: impl FnOnce(&mut Runtime) -> Result<R>,
    ) -> Result<R>;

    /// As [`transaction`](Self::transaction), for a frame of a drag or a key that is typed. Those with one
    /// label make one step, until [`end_gesture`](Self::end_gesture) or another transaction.
    fn gesture<R>(
        &mut self,
        label: &str,
        work: impl FnOnce(&mut Runtime) -> Result<R>,
    ) -> Result<R>;

    /// Has the next gesture start a step of its own.
    fn end_gesture(&mut self);

    /// Undoes the last step, and gives its label. `None` if there is none.
    fn undo(&mut self) -> Result<Option<String>>;

    /// Does the last undone step again, and gives its label. `None` if there is none.
    fn redo(&mut self) -> Result<Option<String>>;

    /// The labels of the steps that can be undone, the next one first.
    fn undo_labels(&self) -> impl Iterator<Item = &str>;

    /// The labels of the steps that can be redone, the next one first.
    fn redo_labels(&self) -> impl Iterator<Item = &str>;

    /// Forgets every step, and lets go of the objects that they keep alive.
    fn clear_history(&mut self);

    /// Bounds the history.
    fn set_history_limits(&mut self, limits: HistoryLimits);

    /// Fails, and says why, unless the specifiers and edit conditions let a designer change the value at `path`.
    fn require_editable<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<()>;

    /// [`Runtime::edit`] as a step that can be undone, if the value is [editable](Self::require_editable).
    fn apply_edit<V: Property>(
        &mut self,
        object: Obj<impl ObjectType + ?Sized>,
        path: &str,
        value: V,
    ) -> Result<()>;

    /// As [`apply_edit`](Self::apply_edit), with a dynamic value.
    fn apply_edit_value<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        value: &Value,
    ) -> Result<()>;

    /// As [`apply_edit`](Self::apply_edit), with a literal such as `(item="Gold",count=3)`.
    fn apply_edit_text<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        literal: &str,
    ) -> Result<()>;

    /// Deletes an object and all inside it, and empties the references to them, as a step that can be undone.
    /// It refuses a package, a default subobject, and the template of an object that would stay.
    fn delete_object<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()>;

    /// Spawns an actor of a class in an open level, as a step that can be undone.
    fn place_actor(&mut self, level: Obj<Level>, class: ClassId, at: Vec3) -> Result<Obj<Actor>>;

    /// Spawns an instance of each actor of a prefab around a point, as one step. The instances refer to each other where those do.
    fn place_prefab(
        &mut self,
        level: Obj<Level>,
        prefab: &[Obj<Actor>],
        at: Vec3,
    ) -> Result<Vec<Obj<Actor>>>;

    /// Copies actors into a new package, and makes them instances of those copies, as one step. Gives the copies.
    fn make_prefab(&mut self, actors: &[Obj], package: &str) -> Result<Vec<Obj<Actor>>>;

    /// Gives an instance's prefab its components and overrides, as one step, and says how many there were.
    /// Its place and its references into its level stay its own.
    fn apply_to_prefab(&mut self, actor: Obj<Actor>) -> Result<usize>;

    /// Copies objects next to themselves, as one step. The copies refer to each other where their sources do.
    fn duplicate_objects(&mut self, objects: &[Obj]) -> Result<Vec<Obj>>;

    /// Actors, components or assets as text, with all inside them.
    fn copy_as_text(&mut self, objects: &[Obj]) -> Result<String>;

    /// Makes the objects of such a text, as one step: actors in the level of `beside`, components in its actor, and assets in its package.
    fn paste_text<T: ?Sized>(&mut self, beside: Obj<T>, text: &str) -> Result<Pasted>;

    /// Describes the program's classes for the `uobject` command, which looks for this text in [`CLASSES_FILE`].
    fn export_classes(&self) -> String;

    /// The names of what [`save_all`](Self::save_all) would save.
    fn unsaved_work(&mut self) -> Vec<String>;

    /// Saves every unsaved package, and the config of each class whose config defaults a transaction has changed.
    /// It leaves out the levels of a world that is playing. One failure does not stop the others. Gives their names.
    fn save_all(&mut self) -> Result<Vec<String>>;
}

impl RuntimeEditor for Runtime {
    fn transaction<R>(
        &mut self,
        label: &str,
        work: impl FnOnce(&mut Runtime) -> Result<R>,
    ) -> Result<R> {
        history::transact(self, label, false, work)
    }

    fn gesture<R>(
        &mut self,
        label: &str,
        work: impl FnOnce(&mut Runtime) -> Result<R>,
    ) -> Result<R> {
        history::transact(self, label, true, work)
    }

    fn end_gesture(&mut self) {
        history::of(self).is_in_gesture = false;
    }

    fn undo(&mut self) -> Result<Option<String>> {
        history::travel(self, history::Direction::Back)
    }

    fn redo(&mut self) -> Result<Option<String>> {
        history::travel(self, history::Direction::Forth)
    }

    fn undo_labels(&self) -> impl Iterator<Item = &str> {
        history::labels(self, history::Direction::Back)
    }

    fn redo_labels(&self) -> impl Iterator<Item = &str> {
        history::labels(self, history::Direction::Forth)
    }

    fn clear_history(&mut self) {
        history::of(self).clear();
    }

    fn set_history_limits(&mut self, limits: HistoryLimits) {
        history::of(self).set_limits(limits);
    }

    fn require_editable<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<()> {
        access::require_editable(self, self.valid_view(object)?.handle(), path).map(drop)
    }

    fn apply_edit<V: Property>(
        &mut self,
        object: Obj<impl ObjectType + ?Sized>,
        path: &str,
        value: V,
    ) -> Result<()> {
        access::apply(self, object.erase(), path, |_, target| target.set(value))
    }

    fn apply_edit_value<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        value: &Value,
    ) -> Result<()> {
        access::apply(self, object.erase(), path, |rt, target| rt.assign_value(target, value))
    }

    fn apply_edit_text<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        literal: &str,
    ) -> Result<()> {
        access::apply(self, object.erase(), path, |rt, target| rt.import_literal(target, literal))
    }

    fn delete_object<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()> {
        access::delete(self, &[object.erase()])
    }

    fn place_actor(&mut self, level: Obj<Level>, class: ClassId, at: Vec3) -> Result<Obj<Actor>> {
        building::place_class(self, level, class, at)
    }

    fn place_prefab(
        &mut self,
        level: Obj<Level>,
        prefab: &[Obj<Actor>],
        at: Vec3,
    ) -> Result<Vec<Obj<Actor>>> {
        building::place_prefabs(self, level, prefab, at)
    }

    fn make_prefab(&mut self, actors: &[Obj], package: &str) -> Result<Vec<Obj<Actor>>> {
        building::prefabs::make(self, actors, package)
    }

    fn apply_to_prefab(&mut self, actor: Obj<Actor>) -> Result<usize> {
        building::prefabs::apply(self, actor)
    }

    fn duplicate_objects(&mut self, objects: &[Obj]) -> Result<Vec<Obj>> {
        building::duplicate(self, objects)
    }

    fn copy_as_text(&mut self, objects: &[Obj]) -> Result<String> {
        building::clipboard::copy(self, objects)
    }

    fn paste_text<T: ?Sized>(&mut self, beside: Obj<T>, text: &str) -> Result<Pasted> {
        building::clipboard::paste(self, beside.erase(), text)
    }

    fn export_classes(&self) -> String {
        uobject_serialize::support::export_classes(self)
    }

    fn unsaved_work(&mut self) -> Vec<String> {
        saving::unsaved(self).into_iter().map(|work| work.name(self)).collect()
    }

    fn save_all(&mut self) -> Result<Vec<String>> {
        saving::save_all(self)
    }
}
