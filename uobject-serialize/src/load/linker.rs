//! Takes a batch of packages through the stages of a load, at once or in slices.

use super::gather::{Prefetched, Request, gather};
use super::linked::{Linked, Mode, Status};
use super::plan::Plans;
use super::{is_collectable_root, tops_of};
use crate::state::set_state;
use crate::{LoadOptions, LoadReport, LoadedPackage, options};
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;
use uobject_config::internal::Redirects;
use uobject_core::internal::{Bitmap, CHUNK_SLOTS, POST_LOAD, Slot};
use uobject_core::reflect::OwnedValue;
use uobject_core::{Name, Obj, ObjectFlags, Result, Root, Runtime, bail};
use uobject_gc::RuntimeGc;

/// Each round constructs the instances of the templates that the one before has loaded.
const MOST_ROUNDS: usize = 256;
const EXPORTS_BETWEEN_CLOCKS: usize = 16;

/// A package in the batch, and an export of it.
pub(super) type Node = (u32, u32);

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Construct,
    /// Gives this round's objects their data early, so that their instances start from it.
    Preload,
    Data,
    PostLoad,
    Reveal,
    Done,
}

pub(crate) struct Linker {
    pub(super) batch: Vec<Linked>,
    pub(super) redirects: Redirects,
    pub(super) plans: Plans,
    /// Kept only so that its memory is reused.
    pub(super) findings: super::direct::Findings,
    pub(super) report: LoadReport,
    options: LoadOptions,
    stage: Stage,
    cursor: usize,
    /// The exports that this round tries, and those that have to wait for the next.
    pub(super) pending: Vec<Node>,
    postponed: Vec<Node>,
    rounds: usize,
    /// The exports that get data, in the order of their construction.
    pub(super) fresh: Vec<Node>,
    /// The runs of `fresh` that got all their data as they were made.
    pub(super) filled: VecDeque<Range<usize>>,
    pub(super) has_no_early_hooks: bool,
    round_start: usize,
    pub(super) first_round_end: usize,
    /// Their objects, and those that constructors made on the way.
    pub(super) objects: Vec<Obj>,
    pub(super) touched: Bitmap,
    pub(super) in_this_round: Bitmap,
    /// Created while all their siblings were ours too, so that no name had to be looked up.
    pub(super) among_our_own: Bitmap,
    /// The classes that the batch defines and has not come to yet.
    pub(super) to_define: foldhash::HashSet<Name>,
    /// Set once nothing else can go on: a template that is still not there is missing.
    pub(super) has_given_up_on_templates: bool,
    /// The values that reloaded templates had, to carry the change to their instances.
    old_templates: Vec<(Obj, Vec<OwnedValue>)>,
    /// For a save game: the packages' objects that it has elsewhere, by their paths in it.
    pub(super) moved: foldhash::HashMap<Name, Obj>,
    /// For a save game: the objects that this runtime has saved in one, or restored from one.
    pub(super) restored: foldhash::HashSet<Obj>,
    /// The packages that had unsaved changes when the load began.
    changed_before: foldhash::HashSet<Obj>,
    /// Present if the load is in slices, between which the collector may run.
    roots: Option<Vec<Root>>,
}

impl Linker {
    pub(super) fn new(
        rt: &mut Runtime,
        request: Request,
        prefetched: Prefetched,
        options: LoadOptions,
    ) -> Result<Self> {
        let redirects = Redirects::of(rt)?;
        let changed_before = crate::unsaved::changed(rt);
        let mut batch = gather(rt, request, prefetched, &redirects)?;
        let for_all = options.stand_ins || crate::state::packages(rt).uses_stand_ins;
        super::stand_ins::define(rt, &mut batch, for_all, &redirects)?;
        let skipped = batch
            .iter()
            .flat_map(|linked| &linked.file.foreign)
            .flat_map(|foreign| foreign.skipped.clone())
            .collect();
        let mut pending = Vec::with_capacity(batch.iter().map(|linked| linked.status.len()).sum());
        for (linked, package) in batch.iter().zip(0..) {
            let wanted =
                linked.status.iter().zip(0..).filter(|(status, _)| **status == Status::Wanted);
            pending.extend(wanted.map(|(_, export)| (package, export)));
        }
        let defines = |&(package, export): &Node| {
            let linked = &batch[package as usize];
            let export = &linked.file.exports[export as usize];
            (export.flags.contains(ObjectFlags::CLASS_DEFAULT)
                && linked.is_stand_in_default(rt, export)
                || !linked.file.summary.definitions.is_empty()
                    && linked.defined_class(export).is_some())
            .then(|| linked.classes[export.class as usize].path.clone())
        };
        let mut linker = Self {
            to_define: pending.iter().filter_map(defines).collect(),
            has_no_early_hooks: super::alike::has_no_early_hooks(rt, &batch),
            fresh: Vec::with_capacity(pending.len()),
            objects: Vec::with_capacity(pending.len()),
            batch,
            redirects,
            plans: Plans::default(),
            findings: Default::default(),
            report: LoadReport { skipped, ..LoadReport::default() },
            options,
            stage: Stage::Construct,
            cursor: 0,
            pending,
            postponed: Vec::new(),
            filled: VecDeque::new(),
            rounds: 0,
            round_start: 0,
            first_round_end: usize::MAX,
            touched: Bitmap::default(),
            in_this_round: Bitmap::default(),
            among_our_own: Bitmap::default(),
            has_given_up_on_templates: false,
            old_templates: Vec::new(),
            moved: Default::default(),
            restored: Default::default(),
            roots: None,
            changed_before,
        };
        linker.resolve_imports(rt);
        if linker.batch[0].mode == Mode::Reload {
            for top in tops_of(rt, linker.batch[0].package.slot())
                .into_iter()
                .filter(|&top| !rt.table.is_in_defaults(top))
            {
                linker.remember_templates(rt, top);
            }
        }
        Ok(linker)
    }

    pub(super) fn run(mut self, rt: &mut Runtime) -> Result<LoadedPackage> {
        self.advance(rt, None)?;
        Ok(self.into_loaded())
    }

    pub(super) fn into_loaded(self) -> LoadedPackage {
        LoadedPackage { package: self.batch[0].package.retype(), report: self.report }
    }

    /// From now on, all that the load needs is kept alive, and all that it makes is hidden.
    pub(super) fn go_in_slices(&mut self, rt: &mut Runtime) {
        let existing = self.batch.iter().flat_map(|linked| {
            linked.objects.iter().chain(&linked.imports).flatten().chain([&linked.package])
        });
        self.roots = Some(existing.filter_map(|&object| rt.root(object).ok()).collect());
    }

    /// Gives up a load in slices. What its earlier slices made becomes garbage.
    pub(super) fn abandon(self, rt: &mut Runtime) {
        for object in self.objects {
            if rt.is_valid(object) && self.touched.contains(object.slot()) {
                rt.table.set_loading(object.slot(), false);
                if !rt.table.is_in_defaults(object.slot()) {
                    rt.table.mark_garbage(object.slot());
                }
            }
        }
        for Linked { package, state, .. } in self.batch {
            if rt.is_valid(package) && rt.inners(package).next().is_none() {
                rt.table.mark_garbage(package.slot());
            }
            set_state(
                rt,
                package,
                crate::state::PackageState { is_partial: true, has_stale_defaults: true, ..state },
            );
        }
    }

    /// How much is done, from 0 to 1.
    pub(super) fn progress(&self) -> f32 {
        let total = (self.fresh.len()
            + self.postponed.len()
            + self.pending.len().saturating_sub(if self.stage == Stage::Construct {
                self.cursor
            } else {
                0
            }))
        .max(1) as f32;
        match self.stage {
            Stage::Construct | Stage::Preload => 0.4 * self.fresh.len() as f32 / total,
            Stage::Data => 0.4 + 0.4 * self.cursor as f32 / total,
            Stage::PostLoad => 0.8 + 0.15 * self.cursor as f32 / self.objects.len().max(1) as f32,
            Stage::Reveal | Stage::Done => 0.95,
        }
    }

    pub(super) fn remember_templates(&mut self, rt: &Runtime, root: Slot) {
        self.old_templates.extend(rt.template_values(root));
    }

    /// Notes an object that this load has made or will fill, with what its constructors made inside it.
    #[inline(always)]
    pub(super) fn adopt(&mut self, rt: &mut Runtime, root: Slot) {
        let first = self.objects.len();
        self.adopt_one(rt, root);
        if rt.table.has_inners(root) || self.roots.is_some() {
            self.adopt_inside(rt, root, first);
        }
    }

    fn adopt_inside(&mut self, rt: &mut Runtime, root: Slot, first: usize) {
        for slot in rt.table.descendants(root) {
            if rt.table.is_living(slot)
                && !rt.table.is_left_over(slot)
                && self.touched.contains(rt.table.outer(slot))
            {
                self.adopt_one(rt, slot);
            }
        }
        self.hide_from(rt, first);
    }

    /// In a load in slices, hides the objects from `first` on.
    pub(super) fn hide_from(&self, rt: &mut Runtime, first: usize) {
        if self.roots.is_some() {
            self.objects[first..]
                .iter()
                .for_each(|object| rt.table.set_loading(object.slot(), true));
        }
    }

    #[inline(always)]
    pub(super) fn adopt_one(&mut self, rt: &Runtime, slot: Slot) {
        self.in_this_round.insert(slot);
        if !self.touched.contains(slot) {
            self.touched.insert(slot);
            self.objects.push(rt.table.handle(slot));
        }
    }

    pub(super) fn resolve_imports(&mut self, rt: &Runtime) {
        self.batch.iter_mut().for_each(|linked| linked.resolve_imports(rt));
    }

    /// Works until the load is done or the time is up, and says whether it is done. The caller rolls back.
    pub(super) fn advance(&mut self, rt: &mut Runtime, deadline: Option<Instant>) -> Result<bool> {
        let batch = if deadline.is_some() { EXPORTS_BETWEEN_CLOCKS } else { usize::MAX };
        loop {
            let end = match self.stage {
                Stage::Construct => self.pending.len(),
                Stage::Preload | Stage::Data => self.fresh.len(),
                Stage::PostLoad => self.objects.len(),
                Stage::Reveal => self.roots.as_ref().map_or(0, |_| self.objects.len()),
                Stage::Done => break,
            };
            if self.cursor < end {
                self.steps(rt, end.min(self.cursor.saturating_add(batch)))?;
            } else {
                self.next_stage(rt)?;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break;
            }
        }
        Ok(self.stage == Stage::Done)
    }

    /// Takes the stage's steps up to `end`.
    fn steps(&mut self, rt: &mut Runtime, end: usize) -> Result<()> {
        let mut steps = std::mem::replace(&mut self.cursor, end)..end;
        match self.stage {
            Stage::Construct => {
                while let Some(position) = steps.next() {
                    let node = self.pending[position];
                    match self.construct(rt, node).map_err(|error| self.place(rt, node, error))? {
                        true => steps.start = self.construct_alike(rt, steps.clone())?,
                        false => self.postponed.push(node),
                    }
                }
                Ok(())
            }
            Stage::Preload => steps.try_for_each(|position| {
                self.preload(rt, self.fresh[position])
                    .map_err(|error| self.place(rt, self.fresh[position], error))
            }),
            Stage::Data => {
                loop {
                    steps.start = self.skip_filled(steps.clone());
                    let Some(position) = steps.next() else { break };
                    let plan = self
                        .load_data(rt, position)
                        .map_err(|error| self.place(rt, self.fresh[position], error))?;
                    steps.start = self.load_numbers_alike(rt, plan, steps.clone());
                }
                Ok(())
            }
            // Backwards, so that subobjects come before their owners.
            Stage::PostLoad => {
                let turns = self.objects.len() - steps.end..self.objects.len() - steps.start;
                // One class has a whole chunk, and only a hook could change what that is.
                let mut without_hook = None;
                self.objects[turns].iter().rev().try_for_each(|&object| {
                    let chunk = Some(object.slot().index() / CHUNK_SLOTS);
                    if chunk == without_hook || !rt.is_valid(object) {
                        return Ok(());
                    }
                    let has_hook =
                        !rt.class_at(object.slot()).implementations(&POST_LOAD).is_empty();
                    without_hook = chunk.filter(|_| !has_hook);
                    rt.run_hook(&POST_LOAD, object)
                })
            }
            Stage::Reveal | Stage::Done => {
                for &object in &self.objects[steps] {
                    rt.slot(object).into_iter().for_each(|slot| rt.table.set_loading(slot, false));
                }
                Ok(())
            }
        }
    }

    /// Gives an error the export's path and file.
    pub(super) fn place(
        &self,
        rt: &Runtime,
        (package, export): Node,
        error: uobject_core::Error,
    ) -> uobject_core::Error {
        let linked = &self.batch[package as usize];
        let key = linked.file.key_of(export as usize);
        let path = if key.starts_with('/') {
            key
        } else {
            format!("{}.{}", rt.path_at(linked.package.slot()), key.replacen('.', ":", 1))
        };
        error.in_object(path).in_file(&linked.file.origin)
    }

    fn next_stage(&mut self, rt: &mut Runtime) -> Result<()> {
        (self.stage, self.cursor) = match self.stage {
            Stage::Construct => {
                self.resolve_imports(rt);
                self.pending = std::mem::take(&mut self.postponed);
                self.first_round_end = self.first_round_end.min(self.fresh.len());
                if self.pending.is_empty() {
                    self.retire_what_the_file_lacks(rt);
                    (Stage::Data, 0)
                } else {
                    (Stage::Preload, self.round_start)
                }
            }
            Stage::Preload => {
                let is_stuck = self.round_start == self.fresh.len();
                self.rounds += 1;
                if is_stuck && self.has_given_up_on_templates || self.rounds > MOST_ROUNDS {
                    return Err(self.place(rt, self.pending[0], self.why_stuck(self.pending[0])));
                }
                (self.has_given_up_on_templates, self.round_start) = (is_stuck, self.fresh.len());
                self.in_this_round.clear();
                (Stage::Construct, 0)
            }
            Stage::Data => {
                self.report.exports = self.fresh.len();
                if self.options.strict {
                    options::refuse(self.report.unplaced.iter().chain(&self.report.converted))?;
                }
                self.carry_changes_to_instances(rt)?;
                (Stage::PostLoad, 0)
            }
            Stage::PostLoad => (Stage::Reveal, 0),
            Stage::Reveal | Stage::Done => {
                self.record(rt)?;
                (Stage::Done, 0)
            }
        };
        Ok(())
    }

    fn why_stuck(&self, (package, export): Node) -> uobject_core::Error {
        let linked = &self.batch[package as usize];
        match linked.file.exports[export as usize].outer {
            crate::format::Ref::Import(outer) if linked.imports[outer as usize].is_none() => {
                uobject_core::error!(
                    NotFound,
                    "its outer `{}` is missing",
                    linked.file.imports[outer as usize]
                )
            }
            _ => uobject_core::error!(
                Corrupt,
                "its templates or classes form a circle, or a chain of more than {MOST_ROUNDS}"
            ),
        }
    }

    fn retire_what_the_file_lacks(&self, rt: &mut Runtime) {
        let Linked { mode: Mode::Reload, package, .. } = self.batch[0] else { return };
        let inside =
            self.objects.iter().flat_map(|object| rt.table.inners(object.slot())).filter(|&slot| {
                rt.table.is_left_over(slot) && rt.external_package_at(slot).is_none()
            });
        let is_stale = |&slot: &Slot| {
            !self.touched.contains(slot)
                && rt.table.is_living(slot)
                && !rt.table.is_in_defaults(slot)
                && !rt.table.flags(slot).contains(ObjectFlags::TRANSIENT)
        };
        let stale: Vec<_> =
            tops_of(rt, package.slot()).into_iter().chain(inside).filter(is_stale).collect();
        stale.into_iter().for_each(|slot| rt.retire(slot));
    }

    /// Lets the instances of reloaded templates follow them, as after an edit.
    fn carry_changes_to_instances(&mut self, rt: &mut Runtime) -> Result<()> {
        for (template, old_values) in std::mem::take(&mut self.old_templates)
            .into_iter()
            .filter(|(template, _)| self.touched.contains(template.slot()))
        {
            rt.carry_to_heirs(template.slot(), &old_values, &|heir| self.touched.contains(heir))?;
        }
        Ok(())
    }

    fn record(&mut self, rt: &mut Runtime) -> Result<()> {
        for (position, linked) in
            self.batch.iter_mut().enumerate().filter(|(_, linked)| linked.mode != Mode::Overlay)
        {
            if !rt.is_valid(linked.package) {
                bail!(
                    InvalidOperation,
                    "`{}` was destroyed while it was being loaded",
                    linked.file.origin.display()
                );
            }
            let mut state = std::mem::take(&mut linked.state);
            let roots = linked
                .file
                .exports
                .iter()
                .zip(&linked.objects)
                .filter(|(export, _)| is_collectable_root(export.flags));
            state.collectable = roots.filter_map(|(_, object)| *object).collect();
            state.source =
                state.source.filter(|_| state.is_partial || !state.collectable.is_empty());
            state.has_stale_defaults = false;
            let may_hold =
                |object: &&Obj| rt.table.store.has_indirect(object.slot().word_and_bit().0);
            let holders = linked
                .objects
                .iter()
                .flatten()
                .filter(may_hold)
                .filter_map(|&object| rt.slot(object).ok());
            state.weak_targets.extend(crate::state::weak_targets(rt, holders));
            let wants_cluster = self.options.cluster && position == 0 || state.cluster.is_some();
            if wants_cluster {
                state.cluster.map(|old| rt.dissolve_cluster(old));
                let members = rt
                    .descendants(linked.package)
                    .chain([linked.package])
                    .filter(|member| !rt.table.is_in_defaults(member.slot()));
                state.cluster = Some(rt.create_cluster(members.collect::<Vec<_>>())?);
            }
            set_state(rt, linked.package, state);
            let package = linked.package;
            if !self.changed_before.contains(&package) {
                rt.on_commit(move |rt| crate::unsaved::mark_saved(rt, package));
            }
            if let Linked { mode: Mode::Reload, package, .. } = *linked {
                let name = rt.name(package)?;
                rt.on_commit(move |rt| _ = rt.departures.remove(&name));
            }
        }
        Ok(())
    }
}
