//! Turns handles into a file's references.
//!
//! Few objects have a reference that must be left out, so each export is first written as if it
//! had none. If one turns up, the export is written again from values that lack it.

use super::select::{Selection, Target};
use crate::codec::Node;
use crate::format::{FileType, Ref, Targets, Writer};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::ReferenceKind;
use uobject_core::{Obj, Result, Value, bail};

pub(super) struct References<'a> {
    pub(super) selection: &'a mut Selection,
    /// The export that is being written.
    pub(super) holder: ObjectView<'a>,
    /// Set once it is known to have a reference that may have to be left out.
    pub(super) needs_cleaning: bool,
    /// The objects that it was the first to import.
    pub(super) imported: Vec<Obj>,
}

impl References<'_> {
    /// For a reference in a property, or in a field of a `serialize` hook.
    #[inline(always)]
    pub(super) fn stored(&mut self, target: Obj, node: &Node, writer: &mut Writer) -> Result<Ref> {
        if let FileType::Reference(ReferenceKind::Weak, _) = node.stored_as {
            self.selection.weak_targets.push(target);
        }
        match self.selection.target(self.holder.rt(), target) {
            Target::Stored(stored) => Ok(stored),
            Target::Import => self.to(target, writer),
            _ if self.needs_cleaning => self.to(target, writer),
            _ => {
                self.needs_cleaning = true;
                Ok(Ref::None)
            }
        }
    }

    #[inline(never)]
    pub(super) fn to(&mut self, target: Obj, writer: &mut Writer) -> Result<Ref> {
        let rt = self.holder.rt();
        match self.selection.target(rt, target) {
            Target::Stored(stored) => Ok(stored),
            Target::Import => {
                let import = writer.import(&super::import_path(rt.view(target)));
                self.selection.set_target(target, Target::Stored(import));
                self.imported.push(target);
                Ok(import)
            }
            Target::Gone | Target::Transient => Ok(Ref::None),
            Target::Private => {
                let (chain, path) = (self.selection.chain_to(self.holder), rt.view(target));
                let fix = "give it `ObjectFlags::PUBLIC`";
                bail!(
                    Unsavable,
                    "`{path}` is private to its package: {fix}. The chain is {chain} -> {path}"
                )
            }
        }
    }
}

impl Targets for References<'_> {
    fn reference(&mut self, target: &Value, writer: &mut Writer) -> Result<Ref> {
        match target {
            Value::Object(Some(target)) => self.to(*target, writer),
            // An import that was missing when the package was loaded.
            Value::SoftPath(path) => Ok(writer.import(path)),
            _ => Ok(Ref::None),
        }
    }
}
