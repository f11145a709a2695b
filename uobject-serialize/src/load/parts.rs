//! Lets a stored instance follow the parts that its template has gained, lost or renamed since.

use super::linked::{Linked, Mode};
use super::linker::{Linker, Node};
use crate::format::*;
use crate::identity::{Identities, tombstones};
use uobject_config::support::Redirected;
use uobject_core::extension::ObjectView;
use uobject_core::support::check_object_name;
use uobject_core::views::{Bitmap, LinkerView};
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime};

impl Linked {
    /// Whether the export was saved as the instance of a part of its outer's template.
    pub(super) fn is_instanced_part(&self, export: &Export, outer: ObjectView<'_>) -> bool {
        let path = match export.template {
            Ref::Import(index) => unsuffixed(&self.file.imports[index as usize]).to_owned(),
            Ref::Export(index) => self.file.path_by_outer(index as usize),
            Ref::None | Ref::Package => return false,
        };
        let (owner, part) = split_key(&path);
        let has_template = outer.archetype().is_some_and(|it| !it.is_template());
        has_template && owner.contains('.') && self.file.name_of(export).to_name() == *plain(part)
    }

    /// The name that a part has now, if its template, its class or a redirect has changed that.
    pub(super) fn renamed_part(
        &self,
        export: &Export,
        outer: ObjectView<'_>,
        template: Option<ObjectView<'_>>,
    ) -> Result<Option<Name>> {
        let name = || self.file.name_of(export).to_name();
        if let Some(template) = template.filter(|it| it.outer() == outer.archetype()) {
            let present = template.name().to_name();
            return Ok(
                Some(present).filter(|it| *it != name() && self.is_instanced_part(export, outer))
            );
        }
        if !export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT) {
            return Ok(None);
        }
        let mut present = name();
        if let Ref::Export(owner) = export.outer
            && !self.redirects.is_empty()
        {
            let stored = &self.file.classes[self.file.exports[owner as usize].class as usize].key;
            let owners = super::plan::owners(outer, unsuffixed(stored));
            present = self.redirects.value(Redirected::Class, &owners, &present)?;
            check_object_name(&present)?;
        }
        let present = outer.class().renamed_subobject(&present).unwrap_or(&present);
        Ok(Some(present.clone()).filter(|it| *it != name()))
    }
}

impl Linker {
    /// Notes that the file has a part under its old name, so that references to that find it.
    pub(super) fn note_renamed_part(&self, rt: &mut Runtime, (package, export): Node, object: Obj) {
        let (linked, ids) = (&self.batch[package as usize], Identities::in_memory(rt));
        let own = (&*linked.file, &ids.of_package(rt.view(linked.package)));
        if let Some((header, key)) =
            ids.key_of_export(own, export as usize).filter(|_| linked.mode != Mode::Overlay)
        {
            let file = header.file_name.clone();
            tombstones::note_key(rt, object, file.clone(), key.clone());
            rt.on_rollback(move |rt| rt.plugin_mut::<tombstones::Tombstones>().remove(&file, &key));
        }
    }

    /// Removes the parts that construction has made, where the file says that they were destroyed.
    fn remove_lost_parts(&self, rt: &mut Runtime) {
        for linked in self.batch.iter().filter(|it| it.mode != Mode::Overlay) {
            let history = &linked.file.summary.history;
            let lost = |(key, target): (&Name, &Option<Name>)| {
                let (owner, name) = key.rsplit_once('.').filter(|_| target.is_none())?;
                let path = path_in(
                    &rt.view(linked.package).path(),
                    &plain(&join_key(&history.follow(owner)?, name)),
                );
                let part = rt.view(rt.find_object::<uobject_core::Object>(&path)?);
                let is_part = part.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
                    || part.is_instanced_subobject();
                (is_part && !part.is_built_in() && self.touched.contains(part.slot()))
                    .then(|| part.handle())
            };
            let mut lost: foldhash::HashSet<_> = history.moves.iter().filter_map(lost).collect();
            let exported =
                linked.objects.iter().flatten().take(if lost.is_empty() { 0 } else { usize::MAX });
            exported.for_each(|it| _ = lost.remove(it));
            lost.into_iter().for_each(|part| LinkerView(rt).retire_with_instances(part));
        }
    }

    /// Construction has given each instance all parts of its template. Of those that the file
    /// lacks, the ones that the instance had removed go again, and the others are new.
    pub(super) fn reconcile_parts(&mut self, rt: &mut Runtime) -> Result<()> {
        self.remove_lost_parts(rt);
        let mut exported = None;
        for &(package, index) in &self.fresh {
            let linked = &self.batch[package as usize];
            let (export, object) =
                (&linked.file.exports[index as usize], linked.objects[index as usize]);
            let object =
                object.filter(|_| export.template != Ref::None && linked.mode != Mode::Overlay);
            let Some(own) = object.and_then(|it| rt.valid_view(it).ok()) else { continue };
            let exported: &Bitmap = exported.get_or_insert_with(|| {
                let (mut all, objects) =
                    (Bitmap::default(), self.batch.iter().flat_map(|it| &it.objects));
                objects.flatten().for_each(|it| all.insert(it.slot()));
                all
            });
            let is_unsaved = |it: &ObjectView<'_>| {
                !exported.contains(it.slot())
                    && !it.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
                    && it.is_instanced_subobject()
            };
            let parts = own
                .inners()
                .filter(is_unsaved)
                .filter_map(|it| Some((it.handle(), it.archetype()?.handle())));
            let (parts, object): (Vec<_>, _) = (parts.collect(), own.handle());
            let removed = if parts.is_empty() {
                Vec::new()
            } else {
                linked.removed_parts(own, index as usize)
            };
            for (part, template) in parts {
                match removed.contains(&template) {
                    true => LinkerView(rt).retire_with_instances(part),
                    false => LinkerView(rt).list_new_part(object, template)?,
                }
            }
        }
        Ok(())
    }
}

impl Linked {
    /// The parts of the export's template that the file says it has no instance of.
    fn removed_parts(&self, object: ObjectView<'_>, index: usize) -> Vec<Obj> {
        let history = &self.file.summary.history;
        // The package that the template has left is not in memory.
        let Some((template, ids)) = object.archetype().zip(Identities::new(object.rt()).ok())
        else {
            return Vec::new();
        };
        let (key, (header, template)) =
            (history.key_at(&self.file.key_of(index)), ids.key_of(template));
        // The part's former names are recorded under the path that the template had then.
        let stored = match self.file.exports[index].template {
            Ref::Import(import) => Some(unsuffixed(&self.file.imports[import as usize])),
            _ => None,
        };
        let paths = history.given_up_in(&key).flat_map(|name| {
            let then = stored.and_then(|it| ids.follow(&format!("{it}.{name}")));
            [then, ids.follow_key(header.clone(), &join_key(&template, name))].into_iter().flatten()
        });
        paths.filter_map(|path| object.rt().find_object(&path)).collect()
    }
}

/// Makes the renames and deletions that a package's file has gained, so that a reload keeps each
/// handle with its own object.
pub(super) fn follow_history(rt: &mut Runtime, package: Obj, new: &History) {
    crate::save_game::keep_tombstones_for_rollback(rt);
    // What has not been saved is taken back.
    crate::save_game::move_back(rt, &|it| it == package);
    tombstones::forget(rt, package, true);
    rename_as_recorded(rt, package, new);
    // The new file has the objects under these names.
    if let Some(file) = tombstones::file_of(rt.view(package)).cloned() {
        rt.plugin_mut::<tombstones::Tombstones>().take(&file);
    }
}

fn rename_as_recorded(rt: &mut Runtime, package: Obj, new: &History) {
    let ids = Identities::in_memory(rt);
    let header = ids.of_package(rt.view(package));
    let change = |key: &Name| {
        let object =
            rt.find_object::<uobject_core::Object>(&ids.follow_key(header.clone(), key)?)?;
        let present = new.follow(key).filter(|it| !it.starts_with('/'));
        Some((object, present.map(|key| Name::new(&plain(split_key(&key).1)))))
    };
    let added = new.moves.keys().filter(|key| !header.history.moves.contains_key(*key));
    let mut changes: Vec<_> =
        added.filter_map(change).filter(|it| !rt.view(it.0).is_built_in()).collect();
    changes
        .extract_if(.., |it| it.1.is_none())
        .for_each(|it| LinkerView(rt).retire_with_instances(it.0));
    // Two may have exchanged their names, so each first steps aside.
    let aside =
        changes.iter().map(|it| (it.0, Some(format!("Renamed_{}_", it.0.slot().index()).into())));
    for (object, name) in aside.chain(changes.iter().cloned()) {
        let old = rt.view(object).name().to_name();
        if rt.rename(object, &name.unwrap_or_default()).is_ok() {
            rt.on_rollback(move |rt| _ = rt.rename(object, &old));
        }
    }
}
