//! Logic that waits, and that a save game can resume.
//!
//! No file can hold a suspended function. So a sequence is a function that lists its steps, and a
//! timer that calls it again and again. The timer has a cursor, and each call passes over the steps
//! before that. Timers are saved and end with their objects, and so are sequences.

use crate::outline::{self, StepKind};
use crate::timers::{self, Action, Pending};
use crate::{InWorld, Timer, World};
use uobject_core::extension::Plugin;
use uobject_core::{
    FunctionRef, IsA, Name, Obj, Outcome, Result, Runtime, This, UClass, UStruct, bail,
};

/// A place in a sequence.
#[derive(UStruct, Clone, Debug, Default, PartialEq)]
#[ustruct(module = "Engine", name = "SequenceCursor")]
pub(crate) struct Cursor {
    /// The position of the next step.
    #[uproperty]
    next: u32,
    /// The label that it is jumping to, if any.
    #[uproperty]
    label: Name,
    /// The codes of all steps, by which the place is found again after a patch.
    #[uproperty]
    outline: Vec<u32>,
    /// The count of redefinitions when the outline was last compared with the function.
    compared_at: Option<u64>,
}

/// One call of a sequence's function by its timer.
struct Pass {
    world: Obj<World>,
    timer: u64,
    /// Until the function has said that it is the sequence.
    expected: Option<(Obj, Name)>,
    /// The steps so far.
    outline: Vec<u32>,
    labels: Vec<Name>,
    is_waiting: bool,
}

#[derive(Default)]
struct Current(Option<Pass>);

impl Plugin for Current {}

/// `None` if the sequence has been stopped.
fn cursor_of(rt: &mut Runtime, world: Obj<World>, timer: u64) -> Option<&mut Cursor> {
    let object = rt.get(world)?.timers.by_number.get(&timer)?.object;
    timers::is_alive(rt, object).then_some(())?;
    match &mut rt[world].timers.by_number.get_mut(&timer)?.action {
        Action::Function(_, cursor) => cursor.as_mut(),
        _ => None,
    }
}

/// The running pass and its timer's cursor, unless the sequence waits or has been stopped.
fn with_cursor<R>(rt: &mut Runtime, work: impl FnOnce(&mut Pass, &mut Cursor) -> R) -> Option<R> {
    let mut pass = rt.plugin_mut::<Current>().0.take_if(|it| !it.is_waiting)?;
    let result = cursor_of(rt, pass.world, pass.timer).map(|cursor| work(&mut pass, cursor));
    rt.plugin_mut::<Current>().0 = Some(pass);
    result
}

/// Calls a sequence's function for its timer, and ends the timer after the last step.
pub(crate) fn resume(
    rt: &mut Runtime,
    (world, timer): (Obj<World>, u64),
    object: Obj,
    function: &Name,
) -> Result<()> {
    let call = |rt: &mut Runtime, is_waiting| {
        let (expected, outline, labels) =
            (Some((object, function.clone())), Vec::new(), Vec::new());
        rt.plugin_mut::<Current>().0 =
            Some(Pass { world, timer, expected, outline, labels, is_waiting });
        let result = rt.call_by_name(object, function, &[]);
        let pass = rt.plugin_mut::<Current>().0.take();
        result.map(|_| pass.filter(|it| it.expected.is_none()))
    };
    let now = Some(rt.redefinition_count());
    if cursor_of(rt, world, timer).is_some_and(|it| it.compared_at != now) {
        // A pass that waits from the start only lists the steps.
        let Some((pass, cursor)) = call(rt, true)?.zip(cursor_of(rt, world, timer)) else {
            rt.get_mut(world).map(|it| it.timers.remove(timer));
            return Ok(());
        };
        cursor.next = outline::follow(&cursor.outline, &pass.outline, cursor.next as usize) as u32;
        (cursor.outline, cursor.compared_at) = (pass.outline, now);
    }
    let Some((pass, cursor)) =
        call(rt, false)?.filter(|it| !it.is_waiting).zip(cursor_of(rt, world, timer))
    else {
        return Ok(());
    };
    let missing =
        Some(cursor.label.clone()).filter(|it| !it.is_empty() && !pass.labels.contains(it));
    if missing.is_some() || cursor.label.is_empty() && cursor.next as usize >= pass.outline.len() {
        rt[world].timers.remove(timer);
    }
    missing.map_or(Ok(()), |label| {
        bail!(NotFound, "the sequence `{function}` has no label `{label}`, and so it ends")
    })
}

/// The parts that [`Sequence`] and a Blueprint's `sequence` are both made of.
pub mod steps {
    use super::*;
    pub use crate::outline::StepKind;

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

    /// Goes to the next step, which has this [code](StepKind::code), and says whether it is its turn.
    pub fn is_next_due(rt: &mut Runtime, code: u32) -> bool {
        rt.plugin_mut::<Current>().0.iter_mut().for_each(|it| it.outline.push(code));
        let is_due = |pass: &mut Pass, cursor: &mut Cursor| {
            cursor.label.is_empty() && cursor.next as usize == pass.outline.len() - 1
        };
        with_cursor(rt, is_due).unwrap_or(false)
    }

    /// Counts the step as done. That comes before its work, so that a save inside it resumes after it.
    pub fn complete(rt: &mut Runtime) {
        with_cursor(rt, |pass, cursor| cursor.next = pass.outline.len() as u32);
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
        let is_due = is_next_due(rt, StepKind::Label.code(label.to_lowercase().as_bytes()));
        let Some(pass) = &mut rt.plugin_mut::<Current>().0 else { return Ok(()) };
        if pass.labels.contains(&label) {
            bail!(NameTaken, "a sequence has the label `{label}` twice");
        }
        pass.labels.push(label.clone());
        with_cursor(rt, |pass, cursor| {
            if is_due || cursor.label == label && !label.is_empty() {
                (cursor.next, cursor.label) = (pass.outline.len() as u32, Name::default());
            }
        });
        Ok(())
    }

    /// Completes the step, and goes on at the label if there is one.
    pub fn jump(rt: &mut Runtime, label: Option<Name>) {
        complete(rt);
        with_cursor(rt, |_, cursor| cursor.label = label.unwrap_or_default());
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

    fn step(mut self, code: u32, run: impl FnOnce(&mut Runtime, Obj) -> Result<()>) -> Self {
        if matches!(self.state, Ok(true)) && steps::is_next_due(self.rt, code) {
            self.state = run(self.rt, self.object.erase()).map(|()| true);
        }
        self
    }

    /// Does something, once.
    pub fn then<R: Outcome>(self, action: impl FnOnce(This<'_, T>) -> R) -> Self {
        self.step(StepKind::Action.code(b""), |rt, object| {
            steps::complete(rt);
            action(This::new(rt, object)).into_result()
        })
    }

    /// Waits for this many seconds of play.
    pub fn wait(self, seconds: f32) -> Self {
        self.step(StepKind::Wait.code(&seconds.to_le_bytes()), |rt, _| {
            steps::complete(rt);
            steps::suspend(rt, seconds)
        })
    }

    /// Waits until the condition holds, which is asked once in each frame.
    pub fn wait_until(self, condition: impl FnOnce(This<'_, T>) -> bool) -> Self {
        self.step(StepKind::WaitUntil.code(b""), |rt, object| {
            let is_met = condition(This::new(rt, object));
            steps::wait_until(rt, is_met)
        })
    }

    /// Names this place, for a jump to go to. It also helps a save game to find its place after a patch.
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
        self.step(StepKind::Action.code(label.as_bytes()), |rt, object| {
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
