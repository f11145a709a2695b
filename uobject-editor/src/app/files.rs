//! Opening, creating and moving packages, noticing changes on disk, and keeping unsaved work aside.

use super::dialogs::Dialog;
use super::{Editor, EditorSettings, layout::Pane};
use crate::{RuntimeEditor, history, keep_open};
use egui::Ui;
use std::collections::BTreeSet;
use uobject_core::{Name, Obj, Package, Result, Runtime, bail};
use uobject_serialize::support::{self as files, SeenFile};
use uobject_serialize::{LoadOptions, RuntimePackages, SaveOptions};
use uobject_world::support::is_in_play;
use uobject_world::{Level, RuntimeWorlds};

/// The seconds between two looks at the files.
const LOOK_EVERY: f64 = 1.0;
/// A look reads the times of this many files, so that it never holds up a frame.
const FILES_IN_A_LOOK: usize = 200;

#[derive(Default)]
pub(super) struct Files {
    last_look: Option<f64>,
    looked_at: usize,
    seen: foldhash::HashMap<Obj, SeenFile>,
    /// The packages that have a copy from this editor.
    kept: BTreeSet<Name>,
    /// When the copies were last written, and the history's revision then.
    last_kept: (f64, Option<u64>),
}

fn leaf(package: &str) -> &str {
    package.rsplit('/').next().unwrap_or(package)
}

fn open_level(rt: &Runtime, package: Obj<Package>) -> Option<Obj<Level>> {
    rt.inners(package)
        .flat_map(|it| rt.inners(it))
        .filter_map(|it| rt.cast::<Level>(it))
        .find(|&it| rt[it].world().is_some())
}

fn require_free(rt: &Runtime, name: &str) -> Result<()> {
    if !files::mounted_folders(rt).any(|it| uobject_config::support::below(it, name).is_some()) {
        bail!(
            NotFound,
            "`{name}` is in no mounted folder: start it with `{}/`",
            files::mounted_folders(rt).next().unwrap_or("/Game")
        );
    }
    if rt.find_package(name).is_some_and(|it| rt.inners(it).next().is_some())
        || rt.assets()?.packages().any(|it| it == name)
    {
        bail!(NameTaken, "the package `{name}` exists already");
    }
    Ok(())
}

/// An asset that is named after its package stays so.
fn rename_asset(rt: &mut Runtime, package: Obj<Package>, old: &str) -> Result<()> {
    let (new, find) =
        (rt.name(package)?, |name| rt.find_inner::<uobject_core::Object>(package, name));
    find(leaf(old))
        .filter(|_| find(leaf(&new)).is_none())
        .map_or(Ok(()), |asset| rt.rename(asset, leaf(&new)))
}

impl Editor {
    /// Loads a package and selects its first asset. A level opens in the viewport, and a file with merge conflicts opens them.
    pub fn open_package(&mut self, rt: &mut Runtime, name: &str) -> Result<()> {
        self.status = Some(Ok(self.load(rt, name)?));
        Ok(())
    }

    /// Says whether there are any.
    fn show_conflicts(&mut self, rt: &mut Runtime, name: &str) -> bool {
        let document = files::read_document(rt, name)
            .ok()
            .flatten()
            .filter(|it| it.conflicts().next().is_some());
        document.map(|it| self.dialog = Some(Dialog::Conflicts(name.into(), it.into()))).is_some()
    }

    pub(super) fn load(&mut self, rt: &mut Runtime, name: &str) -> Result<String> {
        // One that has never been saved has no file to load.
        let made = rt.find_package(name).filter(|it| rt.unsaved_packages().contains(it));
        let (package, unplaced) = match made.map_or_else(
            || rt.load_package(name).map(|it| (it.package, it.report.unplaced)),
            |it| Ok((it, Vec::new())),
        ) {
            Err(_) if self.show_conflicts(rt, name) => {
                return Ok(format!("{name} has merge conflicts"));
            }
            loaded => loaded?,
        };
        let world = keep_open(rt, package)?;
        self.select([world
            .map(Obj::erase)
            .or(rt.inners(package).next())
            .unwrap_or(package.erase())]);
        self.outliner.to_open = world.map(|it| rt[it].persistent_level().erase());
        self.layout.show(Pane::Outliner);
        let mut unplaced = unplaced.iter().filter(|it| !files::is_left_out_of_import(rt, it));
        Ok(match (unplaced.next(), unplaced.count()) {
            (Some(first), more) => format!(
                "Opened {name}. {} values have no place in this build, and are kept: {first}",
                more + 1
            ),
            (None, _) => format!("Opened {name}"),
        })
    }

    pub(super) fn new_level(&mut self, rt: &mut Runtime, name: &str) -> Result<String> {
        require_free(rt, name)?;
        rt.create_world(name)?;
        self.load(rt, name).map(|_| format!("Created {name}"))
    }

    pub(super) fn make_prefab(
        &mut self,
        rt: &mut Runtime,
        actors: &[Obj],
        name: &str,
    ) -> Result<String> {
        require_free(rt, name)?;
        rt.make_prefab(actors, name).map(|_| format!("Created {name}"))
    }

    /// Drops the package's unsaved changes, and has `renew` give it its contents. A level leaves its world for that while.
    fn replace(
        &mut self,
        rt: &mut Runtime,
        name: &Name,
        renew: impl FnOnce(&mut Runtime) -> Result<()>,
    ) -> Result<()> {
        let level = rt.find_package(name).and_then(|it| open_level(rt, it));
        let Some((level, world)) = level.and_then(|it| Some((it, rt[it].world()?))) else {
            return renew(rt);
        };
        let selected: Vec<_> = self.selection.iter().flat_map(|&it| rt.path_name(it)).collect();
        let renewed = if rt[world].persistent_level() == level {
            let streamed: Vec<_> =
                rt[world].levels()[1..].iter().flat_map(|&it| rt.package(it)).collect();
            if let Some(&other) = rt.unsaved_packages().iter().find(|it| streamed.contains(it)) {
                bail!(
                    InvalidOperation,
                    "save `{}` first, which is streamed into `{name}`",
                    rt.view(other)
                );
            }
            rt.end_world(world).and_then(|()| renew(rt)).and(self.load(rt, name).map(drop))
        } else {
            rt.stream_out(level)
                .and_then(|()| renew(rt))
                .and(rt.stream_in(world, name.as_str()).map(drop))
        };
        history::forget_moot(rt);
        self.select(Vec::from_iter(
            selected.iter().filter_map(|it| rt.find_object::<uobject_core::Object>(it)),
        ));
        renewed
    }

    pub(super) fn reload(&mut self, rt: &mut Runtime, name: &Name) -> Result<String> {
        if self.show_conflicts(rt, name) {
            return Ok(format!("{name} has merge conflicts"));
        }
        self.replace(rt, name, |rt| match rt.find_package(name) {
            Some(package) => rt.reload_package(package, LoadOptions::new()).map(drop),
            None => Ok(()),
        })?;
        Ok(format!("Loaded {name} again, since its file has changed"))
    }

    pub(super) fn recover(&mut self, rt: &mut Runtime, names: &[Name]) -> Result<String> {
        for name in names {
            self.replace(rt, name, |rt| files::recover(rt, name).map(drop))?;
            self.files.kept.insert(name.clone());
        }
        names.iter().try_for_each(|it| self.load(rt, it).map(drop))?;
        Ok("Restored the unsaved work".into())
    }

    pub(super) fn save_as(
        &mut self,
        rt: &mut Runtime,
        package: Obj<Package>,
        name: &str,
    ) -> Result<String> {
        require_free(rt, name)?;
        if is_in_play(rt, package.erase()) {
            bail!(Unsavable, "stop playing first");
        }
        let (old, bytes) = (rt.name(package)?, rt.package_to_bytes(package, SaveOptions::new())?.0);
        let copy = rt.load_package_from_bytes(name, &bytes, LoadOptions::new())?.package;
        if let Err(error) = rename_asset(rt, copy, &old).and_then(|()| rt.save_package(copy)) {
            return rt.unload_package(copy).and(Err(error));
        }
        // The work has gone into the new file, so the old one is as it was saved.
        match (
            open_level(rt, package)
                .and_then(|it| rt[it].world().filter(|&world| rt[world].levels() == [it])),
            files::file_checksum(rt, package.erase()),
        ) {
            (Some(world), _) => rt.end_world(world)?,
            (None, Some(_)) if open_level(rt, package).is_none() => {
                _ = rt.reload_package(package, LoadOptions::new())?
            }
            (None, _) => {}
        }
        history::forget_moot(rt);
        self.content.forget();
        self.load(rt, name).map(|_| format!("Saved as {name}"))
    }

    /// Renames or moves a package or a folder. Those that are in memory are saved under their new names.
    pub(super) fn move_content(
        &mut self,
        rt: &mut Runtime,
        old: &str,
        new: &str,
    ) -> Result<String> {
        let in_memory =
            rt.unsaved_packages().into_iter().flat_map(|it| rt.name(it)).collect::<Vec<_>>();
        let all: BTreeSet<_> = rt.assets()?.packages().cloned().chain(in_memory).collect();
        let inside = all.iter().filter(|it| {
            uobject_config::support::below(old, it).is_some() && !all.contains(&Name::new(old))
        });
        let moves: Vec<_> = all
            .get(&Name::new(old))
            .into_iter()
            .chain(inside)
            .map(|it| (it, format!("{new}{}", &it[old.len()..])))
            .collect();
        moves.iter().try_for_each(|it| require_free(rt, &it.1))?;
        self.content.forget();
        for (old, new) in moves {
            match rt.find_package(old).filter(|it| !files::has_source(rt, it.erase())) {
                Some(package) if is_in_play(rt, package.erase()) => {
                    bail!(Unsavable, "stop playing first")
                }
                Some(package) => {
                    rt.rename(package, &new)?;
                    rename_asset(rt, package, old).and_then(|()| rt.save_package(package))?;
                }
                None => _ = files::move_content(rt, old, &new)?,
            }
        }
        Ok(format!("Moved {old} to {new}"))
    }

    /// Removes the copies of work that has been saved, or with `is_given_up` of all work.
    pub(super) fn discard_copies(&mut self, rt: &mut Runtime, is_given_up: bool) -> Result<()> {
        let unsaved: BTreeSet<_> =
            rt.unsaved_packages().into_iter().flat_map(|it| rt.name(it)).collect();
        let done: Vec<_> =
            self.files.kept.extract_if(.., |it| is_given_up || !unsaved.contains(it)).collect();
        done.iter().try_for_each(|it| files::discard_recovery(rt, it))
    }

    fn keep_copies(&mut self, rt: &mut Runtime, now: f64) -> Result<()> {
        self.discard_copies(rt, false)?;
        let (interval, revision) =
            (EditorSettings::of(rt).recovery_interval, Some(history::revision(rt)));
        if interval.is_none_or(|it| now - self.files.last_kept.0 < it.as_secs_f64()) {
            return Ok(());
        }
        let has_edits = std::mem::replace(&mut self.files.last_kept, (now, revision)).1 != revision;
        let mut result = Ok(());
        for package in rt.unsaved_packages() {
            let name = rt.name(package)?;
            if !is_in_play(rt, package.erase())
                && (self.files.kept.insert(name.clone()) || has_edits)
            {
                let kept = files::keep_for_recovery(rt, package)
                    .map_err(|it| it.while_doing(format_args!("cannot keep a copy of `{name}`")));
                // A package outside every mount has nowhere to go.
                if kept.as_ref().is_err_and(|it| it.kind() == uobject_core::ErrorKind::NotFound) {
                    self.files.kept.remove(&name);
                } else {
                    result = result.and(kept);
                }
            }
        }
        result
    }

    fn look_for_changes(&mut self, rt: &mut Runtime) -> Result<Option<String>> {
        let packages: Vec<_> = rt
            .packages()
            .map(|it| it.handle())
            .filter(|&it| files::file_checksum(rt, it).is_some())
            .collect();
        self.files.seen.retain(|&it, _| rt.is_valid(it));
        for _ in 0..packages.len().min(FILES_IN_A_LOOK) {
            self.files.looked_at = (self.files.looked_at + 1) % packages.len();
            let package = packages[self.files.looked_at];
            if !is_in_play(rt, package)
                && files::has_file_changed(rt, package, self.files.seen.entry(package).or_default())
            {
                let name = rt.name(package)?;
                if !rt.unsaved_packages().contains(&package.retype()) {
                    return self.reload(rt, &name).map(Some);
                }
                self.dialog = Some(Dialog::Changed(name));
                break;
            }
        }
        Ok(None)
    }

    pub(super) fn watch_files(&mut self, ui: &Ui, rt: &mut Runtime) {
        let (now, is_busy) = ui.input(|it| (it.time, it.pointer.any_down()));
        ui.ctx().request_repaint_after_secs(LOOK_EVERY as f32);
        if self.dialog.is_some()
            || is_busy
            || self.files.last_look.is_some_and(|it| now - it < LOOK_EVERY)
        {
            return;
        }
        let outcome = match self.files.last_look.replace(now) {
            None => {
                self.files.last_kept.0 = now;
                files::recoverable_packages(rt)
                    .map(|all| self.dialog = (!all.is_empty()).then_some(Dialog::Recover(all)))
                    .map(|()| None)
            }
            Some(_) if self.play.is_some() => self.keep_copies(rt, now).map(|()| None),
            Some(_) => self.keep_copies(rt, now).and_then(|()| self.look_for_changes(rt)),
        };
        self.status = outcome.transpose().or(self.status.take());
    }
}
