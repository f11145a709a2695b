//! Logic that waits, and that a save game can resume.
//!
//! No file can hold a suspended function. So a sequence is a function that lists its steps, and a
//! timer that calls it again and again. The timer has a cursor, and each call passes over the steps
//! before that. Timers are saved and end with their objects, and so are sequences.

use crate::timers::{self, Action, Pending};
use crate::{InWorld, Timer, World};
use uobject_core::extension::Plugin;
use uobject_core::{
    FunctionRef, IsA, Name, Obj, Outcome, Result, Runtime, This, UClass, UStruct, bail,
};

/// A place in a sequence. It counts from the last label, `wait_until` and `wait`, so that it stays
/// with its wait when a patch adds steps.
#[derive(UStruct, Clone, Debug, Default, PartialEq)]
#[ustruct(module = "Engine", name = "SequenceCursor")]
pub(crate) struct Cursor {
    #[uproperty]
    label: Name,
    /// For each [`StepKind`], how many there have been since the last step of an earlier kind.
    #[uproperty]
    counts: [u32; 3],
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    /// It waits for a condition.
    WaitUntil,
    /// It waits for some time.
    Wait,
    /// It takes no time.
    Action,
}

/// One call of a sequence's function by its timer.
struct Pass {
    world: Obj<World>,
    timer: u64,
    /// Until the function has said that it is the sequence.
    expected: Option<(Obj, Name)>,
    place: Cursor,
    labels: Vec<Name>,
    is_waiting: bool,
}

#[derive(Default)]
struct Current(Option<Pass>);

impl Plugin for Current {}

/// The running pass and its timer's cursor, unless the sequence waits or has been stopped.
fn with_cursor<R>(rt: &mut Runtime, work: impl FnOnce(&mut Pass, &mut Cursor) -> R) -> Option<R> {
    let mut pass = rt.plugin_mut::<Current>().0.take_if(|it| !it.is_waiting)?;
    let object =
        rt.get(pass.world).and_then(|it| it.timers.by_number.get(&pass.timer)).map(|it| it.object);
    let result = object.filter(|&it| timers::is_alive(rt, it)).and_then(|_| {
        match &mut rt[pass.world].timers.by_number.get_mut(&pass.timer)?.action {
            Action::Function(_, Some(cursor)) => Some(work(&mut pass, cursor)),
            _ => None,
        }
    });
    rt.plugin_mut::<Current>().0 = Some(pass);
    result
}

impl Pass {
    /// A patch may have taken away the steps up to the cursor.
    fn has_done_all_before(&self, cursor: &Cursor) -> bool {
        cursor.label == self.place.label && cursor.counts >= self.place.counts
    }
}

/// Calls a sequence's function for its timer, and ends the timer after the last step.
pub(crate) fn resume(
    rt: &mut Runtime,
    (world, timer): (Obj<World>, u64),
    object: Obj,
    function: &Name,
) -> Result<()> {
    let (expected, place, labels) =
        (Some((object, function.clone())), Cursor::default(), vec![Name::default()]);
    rt.plugin_mut::<Current>().0 =
        Some(Pass { world, timer, expected, place, labels, is_waiting: false });
    let result = rt.call_by_name(object, function, &[]);
    let end = with_cursor(rt, |pass, cursor| {
        (
            pass.has_done_all_before(cursor),
            Some(cursor.label.clone()).filter(|it| !pass.labels.contains(it)),
        )
    });
    rt.plugin_mut::<Current>().0 = None;
    result?;
    if let Some((true, _) | (_, Some(_))) = end {
        rt[world].timers.remove(timer);
    }
    if let Some((_, Some(label))) = end {
        bail!(NotFound, "the sequence `{function}` has no label `{label}`, and so it ends");
    }
    Ok(())
}

/// The parts that [`Sequence`] and a Blueprint's `sequence` are both made of.
pub mod steps {
    pub use super::StepKind;
    use super::*;

    /// Says whether the function was called by its timer. Any other call starts the sequence anew.
    pub fn begin(rt: &mut Runtime, object: Obj, function: &Name) -> Result<bool> {
        let pass = rt.plugin_mut::<Current>().0.as_mut();
        if pass.is_some_and(|it| {
            it.expected.take_if(|it| it.0 == object && it.1 == *function).is_some()
        }) {
            return Ok(true);
        }
        timers::function_timers(rt, object, function)
            .into_iter()
            .for_each(|it| _ = timers::clear(rt, it));
        let action = Action::Function(function.clone(), Some(Cursor::default()));
        timers::set(rt, object, Timer::after(0.0), action).map(|_| false)
    }

    /// Goes to the next step, and says whether it is its turn.
    pub fn is_next_due(rt: &mut Runtime, kind: StepKind) -> bool {
        let due = with_cursor(rt, |pass, cursor| {
            if kind != StepKind::Action {
                let kind = kind as usize;
                let is_next = pass.has_done_all_before(cursor)
                    && cursor.counts[..=kind] == pass.place.counts[..=kind];
                pass.place.counts[kind] += 1;
                pass.place.counts[kind + 1..].fill(0);
                if is_next {
                    cursor.clone_from(&pass.place);
                }
            }
            let is_due = *cursor == pass.place;
            pass.place.counts[StepKind::Action as usize] += 1;
            is_due
        });
        due.unwrap_or(false)
    }

    /// Counts the step as done. That comes before its work, so that a save inside it resumes after it.
    pub fn complete(rt: &mut Runtime) {
        with_cursor(rt, |pass, cursor| cursor.clone_from(&pass.place));
    }

    /// Leaves the steps that follow for later.
    pub fn suspend(rt: &mut Runtime, seconds: f32) -> Result<()> {
        if !(seconds >= 0.0 && seconds.is_finite()) {
            bail!(InvalidOperation, "a sequence waits for zero seconds or more, not {seconds}");
        }
        let timer = with_cursor(rt, |pass, _| {
            pass.is_waiting = true;
            (pass.world, pass.timer)
        });
        if let Some((world, number)) = timer {
            let timers = &mut rt[world].timers;
            let due = timers.after(seconds);
            timers
                .remove(number)
                .into_iter()
                .for_each(|it| timers.insert(number, Pending { due, ..it }));
        }
        Ok(())
    }

    /// Completes the step if `is_met`, and otherwise looks again in the next frame.
    pub fn wait_until(rt: &mut Runtime, is_met: bool) -> Result<()> {
        if is_met {
            complete(rt);
            return Ok(());
        }
        suspend(rt, 0.0)
    }

    /// Names the place.
    pub fn label(rt: &mut Runtime, label: Name) -> Result<()> {
        let added = with_cursor(rt, |pass, cursor| {
            if pass.labels.contains(&label) {
                bail!(NameTaken, "a sequence has the label `{label}` twice");
            }
            let place = Cursor { label: pass.labels.push_mut(label).clone(), counts: [0; 3] };
            if pass.has_done_all_before(cursor) {
                cursor.clone_from(&place);
            }
            pass.place = place;
            Ok(())
        });
        added.unwrap_or(Ok(()))
    }

    /// Completes the step, and goes on at the label if there is one.
    pub fn jump(rt: &mut Runtime, label: Option<Name>) {
        with_cursor(rt, |pass, cursor| {
            *cursor =
                label.map_or_else(|| pass.place.clone(), |label| Cursor { label, counts: [0; 3] })
        });
    }
}

/// The steps of logic that waits. Made by [`sequence`](crate::ThisInWorld::sequence).
#[doc(alias("Delay", "LatentAction"))]
#[must_use = "call `end` after the last step"]
pub struct Sequence<'a, T> {
    rt: &'a mut Runtime,
    object: Obj<T>,
    /// Whether its steps are being looked at. The first error ends that.
    state: Result<bool>,
}

impl<'a, T: UClass + IsA<InWorld>> Sequence<'a, T> {
    pub(crate) fn new<C: ?Sized, R>(
        rt: &'a mut Runtime,
        object: Obj<T>,
        function: FunctionRef<C, fn() -> R>,
    ) -> Self {
        Self { state: steps::begin(rt, object.erase(), function.name()), rt, object }
    }

    fn step(mut self, kind: StepKind, run: impl FnOnce(&mut Runtime, Obj) -> Result<()>) -> Self {
        if matches!(self.state, Ok(true)) && steps::is_next_due(self.rt, kind) {
            self.state = run(self.rt, self.object.erase()).map(|()| true);
        }
        self
    }

    /// Does something, once.
    pub fn then<R: Outcome>(self, action: impl FnOnce(This<'_, T>) -> R) -> Self {
        self.step(StepKind::Action, |rt, object| {
            steps::complete(rt);
            action(This::new(rt, object)).into_result()
        })
    }

    /// Waits for this many seconds of play.
    pub fn wait(self, seconds: f32) -> Self {
        self.step(StepKind::Wait, |rt, _| {
            steps::complete(rt);
            steps::suspend(rt, seconds)
        })
    }

    /// Waits until the condition holds, which is asked once in each frame.
    pub fn wait_until(self, condition: impl FnOnce(This<'_, T>) -> bool) -> Self {
        self.step(StepKind::WaitUntil, |rt, object| {
            let is_met = condition(This::new(rt, object));
            steps::wait_until(rt, is_met)
        })
    }

    /// Names this place. A save game counts its steps from the last label.
    pub fn label(mut self, label: &str) -> Self {
        if matches!(self.state, Ok(true)) {
            self.state = steps::label(self.rt, label.into()).map(|()| true);
        }
        self
    }

    /// Goes on at a label: at once if that comes later, and otherwise in the next frame.
    pub fn jump(self, label: &str) -> Self {
        self.jump_if(label, |_| true)
    }

    /// As [`jump`](Self::jump), if the condition holds.
    pub fn jump_if(self, label: &str, condition: impl FnOnce(This<'_, T>) -> bool) -> Self {
        self.step(StepKind::Action, |rt, object| {
            let label = condition(This::new(rt, object)).then(|| label.into());
            steps::jump(rt, label);
            Ok(())
        })
    }

    /// Ends the list of steps, and gives the error of one that has failed.
    pub fn end(self) -> Result<()> {
        self.state.map(drop)
    }
}

impl<T> std::fmt::Debug for Sequence<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sequence").field("state", &self.state).finish_non_exhaustive()
    }
}
