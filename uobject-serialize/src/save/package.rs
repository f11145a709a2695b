//! Saves a package, together with those that it has exchanged objects with.

use super::select::{Scope, Selection};
use super::{Saved, check_report, checks, encode, prepare};
use crate::format::*;
use crate::identity::{Identities, Recorded, lacking_objects, saved_together};
use crate::state::{PackageState, digest, is_complete, packages, public_paths, set_state, state};
use crate::{SaveOptions, SaveReport, definitions, load};
use std::collections::BTreeMap;
use uobject_core::extension::ObjectView;
use uobject_core::views::{Heap, LinkerView};
use uobject_core::{Name, Obj, ObjectFlags, Package, Result, Runtime, bail};

/// One package on its way to a file.
struct Job {
    package: Obj,
    options: SaveOptions,
    selection: Selection,
    /// What was known before the save, if it has been loaded or saved.
    known: Option<PackageState>,
    /// The file that it has, or is about to replace.
    old: Option<OldFile>,
    /// It still has every object of its file.
    has_same_members: bool,
}

struct OldFile {
    name: Name,
    size: u64,
    checksum: u32,
}

fn require_savable(rt: &Runtime, package: Obj, is_written: bool) -> Result<()> {
    let own = rt.valid_view(package)?;
    if own.flags().contains(ObjectFlags::TRANSIENT) || own.outer().is_some() {
        bail!(
            Unsavable,
            "`{own}` is transient: create the objects in a package from `create_package`"
        );
    }
    match state(rt, package) {
        Some(state) if state.is_from_source => {
            bail!(Unsavable, "`{own}` comes from a source file: edit that")
        }
        Some(PackageState { patches: Some((name, _)), .. }) if is_written => {
            bail!(
                Unsavable,
                "`{own}` has the patches of `{name}`, which a save would make part of it: edit it without that mod"
            )
        }
        Some(state) if state.is_foreign && is_written => {
            let fix = "`uobject convert` makes one of ours";
            bail!(Unsavable, "`{own}` comes from a file of Unreal's, which is read-only: {fix}")
        }
        _ => Ok(()),
    }
}

fn definitions_in(
    package: ObjectView<'_>,
    mut all: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    for inner in package.inners().filter(|it| it.flags().contains(ObjectFlags::CLASS_DEFAULT)) {
        if inner.class().is_native() {
            bail!(Unsavable, "`{package}` holds native classes, which are part of the program");
        }
        all.insert(
            inner.class().path().to_string(),
            definitions::describe(package.rt(), inner.class())?,
        );
    }
    Ok(all)
}

/// The keys of the parts that instances lack, and that a load would otherwise take for new ones.
fn removed_parts(package: ObjectView<'_>, selection: &Selection) -> Vec<Name> {
    let (rt, ids, mut keys) = (package.rt(), Identities::in_memory(package.rt()), Vec::new());
    for instance in selection.with_templates.iter().filter_map(|&it| rt.valid_view(it).ok()) {
        let template = instance.archetype().filter(|_| selection.is_exported(instance));
        for part in template.into_iter().flat_map(ObjectView::inners) {
            let is_implied =
                part.flags().intersects(ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::TRANSIENT);
            if !is_implied
                && !instance.find_inner(part.name()).is_some_and(|it| selection.is_exported(it))
            {
                let (header, outer) = ids.key_of(instance);
                let key = Name::from(join_key(&outer, split_key(&ids.key_of(part).1).1));
                let is_new = header.name == package.name().to_name()
                    && !header.history.moves.contains_key(&key);
                keys.extend(is_new.then_some(key));
            }
        }
    }
    keys
}

impl Job {
    fn new(rt: &mut Runtime, package: Obj, options: SaveOptions, is_written: bool) -> Result<Self> {
        if state(rt, package).is_some() && !is_complete(rt, package) {
            checks::require_no_namesake(rt, package, options.overwrite)?;
            let completed = load::load_unreported(rt, &rt.name(package)?);
            completed.map_err(|it| {
                it.while_doing("cannot save without the exports that are still on disk")
            })?;
        }
        let weak_targets = state(rt, package).map(|it| it.weak_targets.clone()).unwrap_or_default();
        load::revive_weak_targets(rt, package, &weak_targets)?;
        let selection = prepare(rt, Scope::Package(package))?;
        let (name, known) = (rt.name(package)?, state(rt, package).cloned());
        let own_file =
            known.as_ref().filter(|it| it.checksum.is_some()).map(|it| it.file_name.clone());
        let mounts = &packages(rt).mounts;
        if own_file.as_ref().is_some_and(|own| *own != name)
            && is_written
            && !options.overwrite
            && mounts.history(&name).is_some()
        {
            return Err(checks::name_taken(&name));
        }
        if let Some((own, known)) =
            own_file.as_ref().zip(known.as_ref()).filter(|_| is_written && !options.overwrite)
            && mounts.history(own).is_none()
            && let Some(place) = mounts
                .find_file(known.history.name_for_referrers(), &mut true)
                .filter(|it| it != own)
        {
            return Err(checks::moved(&place));
        }
        let file = own_file.or(is_written.then_some(name));
        let found = file.as_ref().map(|it| mounts.checksum(it)).transpose()?.flatten();
        let old = file.zip(found).map(|(name, (size, checksum))| OldFile { name, size, checksum });
        let is_loaded =
            |&it: &Obj| Heap(rt).object(it.slot()).flags().contains(ObjectFlags::LOADED);
        let has_same_members = known.as_ref().is_some_and(|known| {
            known.checksum == old.as_ref().map(|it| it.checksum)
                && known.members
                    == Some(digest(selection.exports.iter().copied().filter(is_loaded)))
        });
        Ok(Self { package, options, selection, known, old, has_same_members })
    }

    fn checksum(&self) -> Option<u32> {
        self.known.as_ref()?.checksum
    }

    /// The keys of the objects that the old file has, and that the new one will lack.
    fn deleted(&self, rt: &mut Runtime) -> Result<Vec<Name>> {
        let Some(file) = self.old.as_ref().filter(|_| !self.has_same_members) else {
            return Ok(Vec::new());
        };
        let must_keep_all = self.checksum().is_none() && !self.options.overwrite;
        let old = match packages(rt).mounts.read_tables(&file.name) {
            Err(cause) if must_keep_all && file.size > 0 => {
                return Err(checks::unreadable(cause));
            }
            read => read.unwrap_or_default(),
        };
        let is_exported = |object: ObjectView<'_>| self.selection.is_exported(object);
        let lacking = lacking_objects(rt.view(self.package), &old, is_exported);
        if must_keep_all {
            checks::require_nothing_lost(&old, lacking.iter().map(|it| (it.0, it.2)), is_exported)?;
        }
        Ok(lacking.into_iter().filter_map(|it| it.1).collect())
    }

    fn encode(self, rt: &mut Runtime, is_written: bool) -> Result<Saved> {
        let (checksum, own, known) =
            (self.checksum(), rt.view(self.package), self.known.unwrap_or_default());
        let summary = Summary {
            version: Version::NEWEST,
            metadata: rt[self.package.retype::<Package>()].metadata.clone(),
            definitions: definitions_in(own, known.undefined)?,
            history: History::clone(&Identities::in_memory(rt).of_package(own).history),
            ..Summary::default()
        };
        let mut report = SaveReport::default();
        checks::report_left_out(own, &self.selection, &mut report);
        let form = (
            self.options.encoding.unwrap_or(known.encoding),
            self.options.compress.unwrap_or(known.is_compressed),
        );
        let saved = encode(rt, self.selection, &summary, form, report)?;
        if let Some((checksum, old)) =
            checksum.zip(self.old).filter(|_| is_written && !self.options.overwrite)
            && checksum != old.checksum
            && let Some(found) = packages(rt).mounts.read_bytes(&old.name)?
        {
            checks::require_same(&found, &saved.bytes)?;
        }
        check_report(&saved.report, self.options.strict).map(|()| saved)
    }
}

/// Gives the bytes of each package to `finish`. Unless they are written, no history changes.
fn encode_all<R>(
    rt: &mut Runtime,
    (package, options, is_written): (Obj, SaveOptions, bool),
    finish: impl FnOnce(&mut Runtime, Vec<(Obj, Option<Name>, Saved)>) -> Result<R>,
) -> Result<R> {
    require_savable(rt, package, is_written)?;
    load::finish_background(rt);
    let (group, mut jobs) = (saved_together(rt, package)?, Vec::new());
    let place = |rt: &Runtime, own: Obj, error: uobject_core::Error| match own == package {
        true => error,
        false => error.while_doing(format_args!(
            "`{}` has exchanged objects with it, and is saved too",
            rt.view(own)
        )),
    };
    for &own in &group {
        let options = if own == package {
            options
        } else {
            SaveOptions { encoding: None, compress: None, ..options }
        };
        jobs.push(Job::new(rt, own, options, is_written).map_err(|it| place(rt, own, it))?);
    }
    let recorded = Recorded::new(rt, &group)?;
    let encode = |rt: &mut Runtime| {
        for job in &jobs {
            let deleted = job.deleted(rt).map_err(|it| place(rt, job.package, it))?;
            recorded.add_deleted(rt, job.package, deleted);
            recorded.add_deleted(
                rt,
                job.package,
                removed_parts(rt.view(job.package), &job.selection),
            );
        }
        let encode = |job: Job| {
            let (own, old) = (job.package, job.old.as_ref().map(|old| old.name.clone()));
            Ok((own, old, job.encode(rt, is_written).map_err(|it| place(rt, own, it))?))
        };
        jobs.into_iter().map(encode).collect::<Result<Vec<_>>>()
    };
    let result = encode(rt).and_then(|all| finish(rt, all));
    if is_written && result.is_ok() {
        recorded.keep(rt)
    } else {
        recorded.undo(rt)
    }
    result
}

pub(crate) fn to_bytes(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: SaveOptions,
) -> Result<(Vec<u8>, SaveReport)> {
    encode_all(rt, (package.erase(), options, false), |_, all| {
        let (.., saved) =
            all.into_iter().find(|it| it.0 == package.erase()).expect("it is in its group");
        Ok((saved.bytes, saved.report))
    })
}

pub(crate) fn to_mount(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: SaveOptions,
) -> Result<SaveReport> {
    encode_all(rt, (package.erase(), options, true), |rt, mut all| {
        let mut checksums = Vec::new();
        // The files that gain objects come first, so that a failure on the way loses none.
        for (own, old, saved) in &mut all {
            let name = rt.name(*own)?;
            checksums.push(checksum_of(&saved.bytes));
            let mounts = &mut packages(rt).mounts;
            mounts.write(&name, std::mem::take(&mut saved.bytes))?;
            old.iter().filter(|old| **old != name).try_for_each(|old| mounts.remove(old))?;
        }
        let (mut report, mut also_saved) = (SaveReport::default(), Vec::new());
        for ((own, _, saved), checksum) in all.into_iter().zip(checksums) {
            let own_report = note_saved(rt, own, saved, checksum);
            if own == package.erase() {
                let dropped = [own_report.dropped, report.dropped].concat();
                report = SaveReport { dropped, ..own_report };
            } else {
                report.dropped.extend(own_report.dropped);
                also_saved.push(own.retype());
            }
        }
        Ok(SaveReport { also_saved, ..report })
    })
}

fn note_saved(rt: &mut Runtime, package: Obj, saved: Saved, checksum: u32) -> SaveReport {
    let Saved { report, mut exports, weak_targets, encoding, compress, .. } = saved;
    crate::save::autosave::start_over(rt);
    let members = Some(digest(exports.iter().copied()));
    crate::save_game::take_baselines(rt, &exports);
    exports.retain(|&object| {
        LinkerView(rt).mark_loaded(object.slot());
        load::is_collectable_root(Heap(rt).object(object.slot()).flags())
    });
    let new = PackageState {
        encoding,
        is_compressed: compress,
        collectable: exports.into(),
        is_partial: false,
        source: None,
        checksum: Some(checksum),
        members,
        weak_targets: public_paths(rt, weak_targets),
        copy_of: None,
        ..state(rt, package).cloned().unwrap_or_default()
    };
    packages(rt).mounts.note_written(&new.file_name, &new.history);
    set_state(rt, package, new);
    crate::unsaved::mark_saved(rt, package);
    report
}
