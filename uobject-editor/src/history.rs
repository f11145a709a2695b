//! The steps that can be undone and redone.

use crate::changes::{Changes, record};
use crate::saving;
use std::collections::VecDeque;
use uobject_core::extension::Plugin;
use uobject_core::hooks::require_no_hook_running;
use uobject_core::views::UndoView;
use uobject_core::{Result, Runtime};
use uobject_gc::{Budget, GcPhase, RuntimeGc};

/// How much the undo history holds. The oldest steps go first, and the newest always stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct HistoryLimits {
    steps: usize,
    bytes: usize,
}

impl HistoryLimits {
    /// 1,000 steps and 256 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most steps.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// The most memory in old values and deleted objects.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }
}

impl Default for HistoryLimits {
    fn default() -> Self {
        Self { steps: 1000, bytes: 256 << 20 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Back,
    Forth,
}

struct Step {
    label: String,
    changes: Changes,
}

#[derive(Default)]
pub(crate) struct History {
    /// For each direction, the next step last.
    steps: [VecDeque<Step>; 2],
    limits: HistoryLimits,
    pub(crate) is_in_gesture: bool,
    /// Grows with each change, so that panels know when to look again.
    revision: u64,
}

impl Plugin for History {}

pub(crate) fn of(rt: &mut Runtime) -> &mut History {
    rt.plugin_mut()
}

#[cfg(feature = "widgets")]
pub(crate) fn revision(rt: &Runtime) -> u64 {
    rt.plugin::<History>().map_or(0, |history| history.revision)
}

/// What the newest step has changed.
#[cfg(feature = "widgets")]
pub(crate) fn last(rt: &Runtime) -> Option<&Changes> {
    Some(&rt.plugin::<History>()?.steps[Direction::Back as usize].back()?.changes)
}

/// Forgets the steps whose packages are all gone.
#[cfg(feature = "widgets")]
pub(crate) fn forget_moot(rt: &mut Runtime) {
    let mut history = std::mem::take(of(rt));
    history.steps.iter_mut().for_each(|steps| steps.retain(|it| !it.changes.is_moot(rt)));
    *of(rt) = History { is_in_gesture: false, revision: history.revision + 1, ..history };
}

pub(crate) fn labels(rt: &Runtime, direction: Direction) -> impl Iterator<Item = &str> {
    let steps = rt
        .plugin::<History>()
        .into_iter()
        .flat_map(move |history| &history.steps[direction as usize]);
    steps.rev().map(|step| step.label.as_str())
}

impl History {
    pub(crate) fn clear(&mut self) {
        (self.steps, self.is_in_gesture) = Default::default();
    }

    pub(crate) fn set_limits(&mut self, limits: HistoryLimits) {
        self.limits = limits;
        self.trim();
    }

    fn trim(&mut self) {
        let mut bytes: usize = self.steps.iter().flatten().map(|step| step.changes.bytes).sum();
        while let count @ 2.. = self.steps.iter().map(VecDeque::len).sum()
            && (count > self.limits.steps || bytes > self.limits.bytes)
        {
            let [back, forth] = &mut self.steps;
            bytes -=
                back.pop_front().or_else(|| forth.pop_front()).map_or(0, |step| step.changes.bytes);
        }
    }
}

pub(crate) fn transact<R>(
    rt: &mut Runtime,
    label: &str,
    is_gesture: bool,
    work: impl FnOnce(&mut Runtime) -> Result<R>,
) -> Result<R> {
    if UndoView::is_recording(rt) {
        return work(rt);
    }
    uobject_serialize::support::watch_for_changes(rt);
    let (result, changes) = record(rt, work)?;
    if changes.is_empty() {
        return Ok(result);
    }
    saving::note_config_changes(rt, &changes);
    let mut history = std::mem::take(of(rt));
    let [back, forth] = &mut history.steps;
    match back.back_mut().filter(|last| is_gesture && history.is_in_gesture && last.label == label)
    {
        Some(last) => last.changes.absorb(rt, changes),
        None => back.push_back(Step { label: label.into(), changes }),
    }
    forth.clear();
    (history.is_in_gesture, history.revision) = (is_gesture, history.revision + 1);
    history.trim();
    *of(rt) = history;
    Ok(result)
}

pub(crate) fn travel(rt: &mut Runtime, direction: Direction) -> Result<Option<String>> {
    require_no_hook_running(rt, "nothing can be undone or redone")?;
    let steps = rt.plugin::<History>().map(|history| &history.steps[direction as usize]);
    let Some(Step { label, changes }) = steps.and_then(VecDeque::back) else { return Ok(None) };
    let verb = if direction == Direction::Back { "undo" } else { "redo" };
    changes
        .require_way_back(rt)
        .map_err(|error| error.while_doing(format_args!("cannot {verb} `{label}`")))?;
    // A cycle that is marking goes by what was garbage at its start.
    if changes.changes_lives() {
        while rt.gc_phase() == GcPhase::Marking {
            rt.gc_step(Budget::Time(std::time::Duration::from_secs(1)))?;
        }
    }
    let Some(Step { label, changes }) = of(rt).steps[direction as usize].pop_back() else {
        return Ok(None);
    };
    let ((), inverse) = record(rt, |rt| {
        changes.restore(rt);
        Ok(())
    })?;
    saving::note_config_changes(rt, &inverse);
    let written: Vec<_> =
        inverse.properties().filter(|property| rt.is_valid(property.0)).cloned().collect();
    let history = of(rt);
    history.steps[1 - direction as usize]
        .push_back(Step { label: label.clone(), changes: inverse });
    (history.is_in_gesture, history.revision) = (false, history.revision + 1);
    crate::changes::rejoin(rt, changes.killed(), &Vec::from_iter(written.iter().map(|it| it.0)), 0);
    // The hooks renew what is derived from properties. The properties themselves are right already.
    let ((), by_hooks) = record(rt, |rt| {
        let failures = written
            .into_iter()
            .filter_map(|(object, property)| UndoView(rt).run_post_edit(object, property).err());
        failures.for_each(|error| {
            uobject_core::warn!("after the {verb} of `{}`: {error}", label.escape_debug())
        });
        Ok(())
    })?;
    by_hooks.restore_and_rejoin(rt);
    Ok(Some(label))
}
