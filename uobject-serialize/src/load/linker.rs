//! Takes a batch of packages through the stages of a load, at once or in slices.

use super::gather::{Prefetched, Request, gather};
use super::linked::{Linked, Mode, Status};
use super::plan::{Plans, weak_leaves};
use super::{is_collectable_root, top_level_objects};
use crate::mount::patches;
use crate::per_class::PerClass;
use crate::state::{digest, set_state};
use crate::{LoadOptions, LoadReport, LoadedPackage, options};
use std::ops::Range;
use std::time::Duration;
use uobject_config::support::Redirects;
use uobject_core::extension::ObjectView;
use uobject_core::hooks::POST_LOAD;
use uobject_core::reflect::OwnedValue;
use uobject_core::support::Instant;
use uobject_core::views::{Bitmap, LinkerView, NamedTarget};
use uobject_core::{
    Error, Name, Obj, ObjectFlags, PropertyFlags, Result, Root, Runtime, bail, error,
};
use uobject_gc::RuntimeGc;

/// Each round constructs the instances of the templates that the one before has loaded.
pub(crate) const MOST_ROUNDS: usize = 256;
const EXPORTS_BETWEEN_CLOCKS: usize = 16;
/// Ending a stage cannot be sliced, so it waits for the next slice unless about this much is left.
const STAGE_END_PER_OBJECT: Duration = Duration::from_nanos(20);

/// A package in the batch, and an export of it.
pub(super) type Node = (u32, u32);

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Construct,
    /// Gives this round's objects their data early, so that their instances start from it.
    Preload,
    Data,
    PostLoad,
    Reveal,
    Done,
}

#[derive(Default)]
pub(crate) struct Linker {
    pub(super) batch: Vec<Linked>,

    pub(super) plans: Plans,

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
    round_start: usize,
    pub(super) first_round_end: usize,
    /// Their objects, and those that constructors made on the way.
    pub(super) objects: Vec<Obj>,
    pub(super) touched: Bitmap,
    pub(super) in_this_round: Bitmap,
    /// Created while all their siblings were ours too, so that no name had to be looked up.
    pub(super) created_by_load: Bitmap,
    /// The export's object that was last found among many siblings. The next one is often beside it.
    pub(super) last_found: Option<Obj>,
    /// The objects that can hold a weak reference, each with its package in the batch.
    pub(super) weak_holders: Vec<(u32, Obj)>,
    /// The classes that the batch defines and has not come to yet.
    pub(super) to_define: foldhash::HashSet<Name>,
    /// Set once nothing else can go on: a template that is still not there is missing.
    pub(super) has_given_up_on_templates: bool,
    /// The values that reloaded templates had, to carry the change to their instances.
    old_templates: Vec<(Obj, Vec<OwnedValue>)>,
    /// Whether a later save game could need the files again, to take back what the game has changed.
    has_game_state: bool,
    /// For a save game.
    pub(super) counterparts: super::Counterparts,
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
        let changed_before = crate::unsaved::changed(rt).clone();
        let mut batch = gather(rt, request, prefetched, &redirects)?;
        let for_all = options.stand_ins || crate::state::packages(rt).uses_stand_ins;
        super::stand_ins::define(rt, &mut batch, for_all, &redirects)?;
        let skipped = batch
            .iter()
            .flat_map(|linked| &linked.file.foreign)
            .flat_map(|foreign| foreign.skipped.clone())
            .collect();
        let unplaced = batch.iter_mut().flat_map(|it| std::mem::take(&mut it.unreadable)).collect();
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
            fresh: Vec::with_capacity(pending.len()),
            objects: Vec::with_capacity(pending.len()),
            batch,
            report: LoadReport { skipped, unplaced, ..LoadReport::default() },
            options,
            pending,
            first_round_end: usize::MAX,
            changed_before,
            ..Self::default()
        };
        linker.resolve_imports(rt);
        if let Linked { mode: Mode::Reload, package, .. } = linker.batch[0] {
            let roots = top_level_objects(rt.view(package)).filter(|root| !root.is_template());
            let roots: Vec<_> = roots.map(ObjectView::handle).collect();
            roots.into_iter().for_each(|root| linker.remember_templates(rt, root));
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
            if rt.is_valid(object) {
                LinkerView(rt).set_hidden(object, false);
                if !rt.view(object).is_template() {
                    LinkerView(rt).mark_garbage(object);
                }
            }
        }
        for Linked { package, mut state, .. } in self.batch {
            if rt.is_valid(package) && rt.inners(package).next().is_none() {
                LinkerView(rt).mark_garbage(package);
            }
            (state.is_partial, state.has_stale_defaults) = (true, true);
            set_state(rt, package, state);
        }
    }

    /// How much is done, from 0 to 1.
    pub(super) fn progress(&self) -> f32 {
        let tried = if self.stage == Stage::Construct { self.cursor } else { 0 };
        let waiting = self.postponed.len() + self.pending.len().saturating_sub(tried);
        let total = (self.fresh.len() + waiting).max(1) as f32;
        match self.stage {
            Stage::Construct | Stage::Preload => 0.4 * self.fresh.len() as f32 / total,
            Stage::Data => 0.4 + 0.4 * self.cursor as f32 / total,
            Stage::PostLoad => 0.8 + 0.15 * self.cursor as f32 / self.objects.len().max(1) as f32,
            Stage::Reveal | Stage::Done => 0.95,
        }
    }

    pub(super) fn remember_templates(&mut self, rt: &mut Runtime, root: Obj) {
        self.old_templates.extend(LinkerView(rt).template_values(root));
    }

    /// Notes an object that this load has made or will fill, with what its constructors made inside it.
    #[inline]
    pub(super) fn adopt(&mut self, rt: &mut Runtime, root: Obj) {
        let first = self.objects.len();
        self.adopt_one(root);
        let mut has_left_overs = false;
        for inner in rt.view(root).descendants() {
            let is_left_over = LinkerView::is_left_over(inner);
            has_left_overs |= is_left_over;
            if !has_left_overs
                || !is_left_over
                    && inner.outer().is_some_and(|outer| self.touched.contains(outer.slot()))
            {
                self.adopt_one(inner.handle());
            }
        }
        if self.roots.is_some() {
            self.objects[first..]
                .iter()
                .for_each(|&object| LinkerView(rt).set_hidden(object, true));
        }
    }

    #[inline(always)]
    pub(super) fn adopt_one(&mut self, object: Obj) {
        self.in_this_round.insert(object.slot());
        if !self.touched.contains(object.slot()) {
            self.touched.insert(object.slot());
            self.objects.push(object);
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
                Stage::Reveal => self.objects.len(),
                Stage::Done => break,
            };
            let mut next_takes = Duration::ZERO;
            if self.cursor < end {
                self.steps(rt, end.min(self.cursor.saturating_add(batch)))?;
                if self.cursor == end {
                    next_takes = STAGE_END_PER_OBJECT * self.objects.len() as u32;
                }
            } else {
                self.next_stage(rt)?;
            }
            if deadline.is_some_and(|deadline| Instant::now() + next_takes >= deadline) {
                break;
            }
        }
        Ok(self.stage == Stage::Done)
    }

    /// Takes the stage's steps up to `end`.
    fn steps(&mut self, rt: &mut Runtime, end: usize) -> Result<()> {
        let positions = std::mem::replace(&mut self.cursor, end)..end;
        match self.stage {
            Stage::Construct => self.each(rt, positions, |this, rt, position| {
                let node = this.pending[position];
                let is_done = this.construct(rt, node);
                (node, is_done.map(|it| this.postponed.extend((!it).then_some(node))))
            }),
            Stage::Preload => self.each(rt, positions, |this, rt, position| {
                (this.fresh[position], this.preload(rt, this.fresh[position]))
            }),
            Stage::Data => self.each(rt, positions, |this, rt, position| {
                (this.fresh[position], this.load_data(rt, position))
            }),
            // Backwards, so that subobjects come before their owners.
            Stage::PostLoad => {
                let count = self.objects.len();
                for &object in self.objects[count - end..count - positions.start].iter().rev() {
                    if rt.is_valid(object) {
                        POST_LOAD.run(rt, object)?;
                    }
                }
                Ok(())
            }
            Stage::Reveal | Stage::Done => {
                self.reveal(rt, positions);
                Ok(())
            }
        }
    }

    #[inline(never)]
    fn each(
        &mut self,
        rt: &mut Runtime,
        positions: Range<usize>,
        step: impl Fn(&mut Self, &mut Runtime, usize) -> (Node, Result<()>),
    ) -> Result<()> {
        for position in positions {
            let (node, result) = step(self, rt, position);
            result.map_err(|error| self.place(rt, node, error))?;
        }
        Ok(())
    }

    fn reveal(&mut self, rt: &mut Runtime, positions: Range<usize>) {
        let count = self.objects.len();
        let objects = &self.objects[count - positions.end..count - positions.start];
        for &object in objects.iter().take_while(|_| self.roots.is_some()) {
            if rt.is_valid(object) {
                LinkerView(rt).set_hidden(object, false);
            }
        }
        // What a save game restores counts as changed.
        if self.batch[0].mode != Mode::Overlay || self.batch.len() > 1 {
            self.has_game_state |= crate::save_game::take_baselines(rt, objects);
        }
    }

    pub(super) fn report_unplaced(&mut self, rt: &Runtime, node: Node, error: Error) {
        self.report.unplaced.push(self.place(rt, node, error));
    }

    /// Gives an error the export's path and file.
    pub(super) fn place(&self, rt: &Runtime, (package, export): Node, error: Error) -> Error {
        let linked = &self.batch[package as usize];
        let key = linked.file.key_of(export as usize);
        let package = rt.name(linked.package).unwrap_or_default();
        let path = if key.starts_with('/') {
            key
        } else {
            format!("{package}.{}", key.replacen('.', ":", 1))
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
                    if self.batch[0].mode == Mode::Overlay {
                        // Only now has every object its place and its name.
                        self.batch[0].resolve_soft_paths(rt)?;
                    }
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
                self.reconcile_parts(rt)?;
                self.lead_copies_to_themselves(rt);
                self.carry_changes_to_instances(rt)?;
                self.patch(rt)?;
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

    fn why_stuck(&self, (package, export): Node) -> Error {
        let Linked { file, imports, .. } = &self.batch[package as usize];
        match file.exports[export as usize].outer {
            crate::format::Ref::Import(outer) if imports[outer as usize].is_none() => {
                error!(NotFound, "its outer `{}` is missing", file.imports[outer as usize])
            }
            _ => error!(
                Corrupt,
                "its templates or classes form a circle, or a chain of more than {MOST_ROUNDS}"
            ),
        }
    }

    fn retire_what_the_file_lacks(&self, rt: &mut Runtime) {
        let Linked { mode: Mode::Reload, package, .. } = self.batch[0] else { return };
        let inside = self
            .objects
            .iter()
            .flat_map(|&object| rt.try_view(object))
            .flat_map(ObjectView::inners);
        let inside =
            inside.filter(|&it| LinkerView::is_left_over(it) && it.external_package().is_none());
        let is_stale = |it: &ObjectView<'_>| {
            !(self.touched.contains(it.slot())
                || it.is_template()
                || it.flags().contains(ObjectFlags::TRANSIENT))
        };
        let stale = top_level_objects(rt.view(package)).chain(inside).filter(is_stale);
        Vec::from_iter(stale.map(ObjectView::handle))
            .into_iter()
            .for_each(|it| LinkerView(rt).retire_with_instances(it));
    }

    /// The objects of a copied file have GUIDs of their own, which its lazy references must name.
    fn lead_copies_to_themselves(&self, rt: &mut Runtime) {
        for linked in self.batch.iter().filter(|it| it.is_copy && !it.file.guids.is_empty()) {
            let own: foldhash::HashSet<_> = linked.file.guids.values().collect();
            let follow = |_: &Runtime, target: NamedTarget<'_>| match target {
                NamedTarget::Guid(guid) if own.contains(guid) => {
                    *guid = guid.derived(&linked.state.history.name)
                }
                _ => {}
            };
            linked.objects.iter().flatten().for_each(|&it| LinkerView(rt).retarget(it, &follow));
        }
    }

    /// Applies the mods' patches. They come before `post_load`, and before what a save game counts as a change.
    fn patch(&mut self, rt: &mut Runtime) -> Result<()> {
        for Linked { package, state, .. } in
            self.batch.iter_mut().filter(|it| it.mode != Mode::Overlay)
        {
            let name = rt.name(*package)?;
            state.patches = patches::summary(rt, &name);
            let problems = patches::apply(rt, &name, !state.is_partial, &|it| {
                self.touched.contains(it.slot())
            });
            if self.options.strict {
                options::refuse(problems.iter())?;
            }
            self.report.skipped.extend(problems);
        }
        Ok(())
    }

    /// Lets the instances of reloaded templates follow them, as after an edit.
    fn carry_changes_to_instances(&mut self, rt: &mut Runtime) -> Result<()> {
        let is_touched = |slot| self.touched.contains(slot);
        let mut templates = self.old_templates.drain(..).filter(|it| is_touched(it.0.slot()));
        templates.try_for_each(|(it, old)| LinkerView(rt).carry_to_instances(it, &old, &is_touched))
    }

    fn record(&mut self, rt: &mut Runtime) -> Result<()> {
        let (mut weak, mut leaves) = (vec![Vec::new(); self.batch.len()], PerClass::default());
        for &(package, holder) in &self.weak_holders {
            let Ok(holder) = rt.valid_view(holder) else { continue };
            for &leaf in leaves.get(holder, weak_leaves) {
                holder.properties().leaf(leaf).visit_handles(PropertyFlags::empty(), &mut |it| {
                    weak[package as usize].extend((!it.is_strong).then_some(it.target))
                });
            }
        }
        if let Linked { mode: Mode::Overlay, objects, .. } = &self.batch[0] {
            crate::save_game::mark_changed(rt, objects.iter().flatten().copied());
        }
        for (position, linked) in
            self.batch.iter_mut().enumerate().filter(|it| it.1.mode != Mode::Overlay)
        {
            let Linked { package, file, objects, .. } = &*linked;
            let (package, origin) = (*package, file.origin.display());
            if !rt.is_valid(package) {
                bail!(InvalidOperation, "`{origin}` was destroyed while it was being loaded");
            }
            let roots =
                file.exports.iter().zip(objects).filter(|it| is_collectable_root(it.0.flags));
            let collectable = roots.filter_map(|it| *it.1).collect();
            let is_whole = linked.state.checksum == Some(file.checksum) && !objects.contains(&None);
            let members = is_whole.then(|| digest(objects.iter().flatten().copied()));

            let mut state = std::mem::take(&mut linked.state);
            (state.collectable, state.members) = (collectable, members);
            state.has_stale_defaults = false;
            state.source = state.source.filter(|_| {
                self.has_game_state || state.is_partial || !state.collectable.is_empty()
            });
            state
                .weak_targets
                .extend(crate::state::public_paths(rt, std::mem::take(&mut weak[position])));
            if self.options.cluster && position == 0 || state.cluster.is_some() {
                state.cluster.map(|old| rt.dissolve_cluster(old));
                let members = rt
                    .descendants(package)
                    .chain([package])
                    .filter(|&it| !rt.view(it).is_template());
                state.cluster = Some(rt.create_cluster(members.collect::<Vec<_>>())?);
            }
            set_state(rt, package, state);
            if !self.changed_before.contains(&package) {
                rt.on_commit(move |rt| crate::unsaved::mark_saved(rt, package));
            }
        }
        Ok(())
    }
}
