//! Turns handles into a file's references.
//!
//! Few objects have a reference that must be left out, so each export is first written as if it
//! had none. If one turns up, the export is written again from values that lack it.

use super::select::{Scope, Selection, Target, is_left_out_of_games, is_provided, is_transient};
use crate::codec::Node;
use crate::format::{FileType, Ref, Targets, Writer};
use crate::format::{path_in, split_key, split_path};
use crate::identity::{Identities, SPAWNED, tombstones};
use uobject_core::extension::ObjectName;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{Primitive, ReferenceKind};
use uobject_core::{Error, Name, Obj, ObjectFlags, Result, bail, error};

pub(super) struct References<'a> {
    pub(super) selection: &'a mut Selection,
    /// The export that is being written.
    pub(super) holder: ObjectView<'a>,
    /// Set once it is known to have a reference that may have to be left out.
    pub(super) needs_cleaning: bool,
    /// The objects that it was the first to import.
    pub(super) imported: Vec<Obj>,
    pub(super) ids: Identities<'a>,
    /// What has been written for each soft reference.
    pub(super) soft_paths: foldhash::HashMap<Name, Name>,
    /// In an autosave, the references that are left blank, since only its worker numbers the exports.
    pub(super) blanks: Option<Vec<Blank>>,
    /// Those that had to be emptied.
    pub(super) dropped: Vec<Error>,
}

/// A byte in the data that stands for a reference.
#[derive(Clone, Copy)]
pub(super) struct Blank {
    pub(super) offset: usize,
    pub(super) target: Obj,
    pub(super) is_strong: bool,
}

impl References<'_> {
    /// Forgets the blanks from this offset on.
    pub(super) fn truncate(&mut self, offset: usize) {
        while self.blanks.as_mut().and_then(|all| all.pop_if(|it| it.offset >= offset)).is_some() {}
    }

    /// For a save game: the stored path of a placed object, unless its outer and name give that.
    pub(super) fn place_of(&self, object: ObjectView<'_>) -> Option<Name> {
        let own = object.flags() & (ObjectFlags::LOADED | ObjectFlags::DEFAULT_SUBOBJECT);
        let is_needed = own == ObjectFlags::LOADED || tombstones::key_of(object).is_some();
        let path = is_needed.then(|| self.ids.path_of(object))?;
        (tombstones::key_of(object).is_some() || path.ends_with(']')).then_some(path)
    }

    /// A file's own classes go by their plain paths, as its definitions do.
    pub(super) fn stored_class(&self, path: &Name) -> Name {
        let package = || self.holder.rt().find_package(split_path(path).0);
        let is_own = |it: Obj<_>| self.selection.scope == Scope::Package(it.erase());
        match path.starts_with("/Script/") || package().is_some_and(is_own) {
            true => path.clone(),
            false => self.ids.stored_class(path),
        }
    }

    /// `None` for a path that could lead to some other object once the file is loaded.
    fn stored_soft_path(&self, path: &str) -> Option<Name> {
        let (rt, scope) = (self.holder.rt(), self.selection.scope);
        let is_numbered = |name: &str| ObjectName::split(name).is_some();
        let Some(target) = rt.find_object::<uobject_core::Object>(path).map(|it| rt.view(it))
        else {
            let (stored, package) = (self.ids.to_stored(path), rt.find_package(split_path(path).0));
            let is_whole = |it: Obj| {
                is_transient(rt.view(it)) || scope.is_game() && crate::state::is_complete(rt, it)
            };
            let was_spawned = is_numbered(split_key(path).1)
                && package.is_some_and(|it| is_whole(it.erase()))
                && self.ids.follow(&stored).is_some_and(|present| present == path);
            return (!was_spawned).then_some(stored);
        };
        if scope.is_game() && !is_provided(target) {
            let spawned: Vec<_> = target.and_outers().take_while(|&it| !is_provided(it)).collect();
            let names: Vec<_> = spawned.iter().rev().map(|it| it.name().to_string()).collect();
            let outer = self.ids.path_of(spawned.last()?.outer()?);
            let is_complete = scope == Scope::Game && self.blanks.is_none();
            let may_return = if is_complete {
                self.selection.is_exported(target)
            } else {
                !is_left_out_of_games(target)
            };
            let returns = may_return || !names.iter().any(|it| is_numbered(it));
            return returns.then(|| (path_in(&outer, &names.join(".")) + SPAWNED).into());
        }
        let is_lost =
            matches!(self.selection.target(rt, target.handle()), Target::Gone | Target::Transient);
        (!is_lost).then(|| self.ids.path_of(target))
    }

    /// For a reference in a property, or in a field of a `serialize` hook.
    #[inline(always)]
    pub(super) fn stored(&mut self, target: Obj, node: &Node, writer: &mut Writer) -> Result<Ref> {
        let is_weak = matches!(node.stored_as, FileType::Reference(ReferenceKind::Weak, _));
        if is_weak {
            self.selection.weak_targets.push(target);
        }
        match self.selection.target(self.holder.rt(), target) {
            Target::Stored(number) => Ok(Ref::from_number(number)),
            Target::Import if let Some(blanks) = &mut self.blanks => {
                blanks.push(Blank { offset: writer.data.len(), target, is_strong: !is_weak });
                Ok(Ref::None)
            }
            Target::Import => self.to(target, writer),
            _ if self.needs_cleaning => self.to(target, writer),
            _ => {
                self.needs_cleaning = true;
                Ok(Ref::None)
            }
        }
    }

    /// The number of a reference to an outer that the file does not have yet.
    pub(super) fn imported_outer(
        &mut self,
        outer: ObjectView<'_>,
        writer: &mut Writer,
    ) -> Result<u32> {
        if let Target::Gone | Target::Transient = self.selection.target(outer.rt(), outer.handle())
        {
            bail!(Unsavable, "its outer `{outer}` is transient");
        }
        self.to(outer.handle(), writer).map(|it| it.number() as u32)
    }

    #[inline(never)]
    pub(super) fn to(&mut self, target: Obj, writer: &mut Writer) -> Result<Ref> {
        let rt = self.holder.rt();
        match self.selection.target(rt, target) {
            Target::Stored(number) => Ok(Ref::from_number(number)),
            Target::Import if let Some(blanks) = &mut self.blanks => {
                blanks.push(Blank { offset: writer.data.len(), target, is_strong: true });
                Ok(Ref::None)
            }
            Target::Import => {
                let Selection { scope, links, .. } = &mut *self.selection;
                // A path into another level would load that again once it is out.
                let is_link = |part: Obj, own: ObjectView<'_>| {
                    let package = own.package().handle();
                    !is_provided(own)
                        || package != part
                            && own.flags().contains(uobject_core::ObjectFlags::LOADED)
                            && crate::save_game::is_level(rt, package)
                };
                let path = match scope {
                    Scope::PartOfGame(part) if is_link(*part, rt.view(target)) => {
                        links.push(target);
                        crate::save_game::link_path(links.len() - 1)
                    }
                    _ => self.ids.import_of(rt.view(target)),
                };
                let import = writer.import(&path);
                self.selection.set_target(target, import.into());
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
    fn reference(&mut self, target: Primitive<'_>, writer: &mut Writer) -> Result<Ref> {
        match target {
            Primitive::Object(Some(target)) => self.to(target, writer),
            // An import that was missing when the package was loaded.
            Primitive::SoftPath(path) => Ok(writer.import(&self.ids.to_stored(path))),
            _ => Ok(Ref::None),
        }
    }

    fn soft_path(&mut self, path: &Name) -> Name {
        if !self.soft_paths.contains_key(path) {
            let stored = self.stored_soft_path(path);
            if stored.is_none() && !self.selection.scope.is_game() {
                let why = "is not saved: create it inside the package with `.outer(…)`, and make it `PUBLIC`";
                let dropped =
                    error!(Unsavable, "the soft reference is saved as none, since `{path}` {why}");
                self.dropped.push(dropped.in_object(self.holder));
            }
            self.soft_paths.insert(path.clone(), stored.unwrap_or_default());
        }
        // One that has not changed keeps its own spelling.
        Some(&self.soft_paths[path]).filter(|stored| *stored != path).unwrap_or(path).clone()
    }
}
