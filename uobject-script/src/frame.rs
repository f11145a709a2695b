//! One run of a script: the runtime that it is lent, its limits, and its errors.

use crate::ScriptSettings;
use crate::convert::Handle;
use rhai::{AST, CallFnOptions, Dynamic, Engine, EvalAltResult, Position, Scope};
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::Duration;
use uobject_core::support::Instant;
use uobject_core::{Error, Obj, Result, Runtime, error};

/// The operations between two looks at the clock.
const STRIDE: u64 = 64;

/// Generous bounds on the stack that Rhai takes for a level of calls, and for one of a nested value.
const STACK_PER_CALL: usize = if cfg!(debug_assertions) { 512 << 10 } else { 16 << 10 };
const STACK_PER_ELEMENT: usize = if cfg!(debug_assertions) { 4096 } else { 384 };

/// A Blueprint's functions, compiled.
pub(crate) struct Code {
    pub(crate) engine: Engine,
    pub(crate) ast: AST,
    pub(crate) file: PathBuf,
    /// The line of each function that is not private.
    pub(crate) bodies: foldhash::HashMap<String, usize>,
    /// What the deepest calls and values that its limits allow can take.
    pub(crate) stack: usize,
}

pub(crate) fn stack_for(settings: &ScriptSettings) -> usize {
    STACK_PER_CALL * (settings.max_call_depth as usize + 4)
        + STACK_PER_ELEMENT * settings.max_elements as usize
}

/// The limits of the outermost run on this thread.
#[derive(Default)]
struct Budget {
    operations: u64,
    time: Duration,
    started: Option<Instant>,
    /// Stays once it is set, so that no script outlives it with `try`.
    exceeded: Option<Error>,
}

scoped_tls_hkt::scoped_thread_local!(static mut RUNTIME: Runtime);

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static OPERATIONS_LEFT: Cell<u64> = const { Cell::new(0) };
    static BUDGET: RefCell<Budget> = RefCell::default();
}

impl Budget {
    fn check(&mut self, left: u64) -> Option<Error> {
        let elapsed = self.started.get_or_insert_with(Instant::now).elapsed();
        if left == 0 {
            return Some(error!(
                LimitExceeded,
                "the script has run for more than {} operations", self.operations
            ));
        }
        if elapsed > self.time {
            return Some(error!(LimitExceeded, "the script has run for more than {:?}", self.time));
        }
        crate::memory::check(elapsed)
    }
}

/// Counts operations, and gives the error that ends the script once it is past a limit.
#[inline]
pub(crate) fn spend(operations: u64) -> Option<Error> {
    let left = OPERATIONS_LEFT.get().saturating_sub(operations);
    OPERATIONS_LEFT.set(left);
    if !left.is_multiple_of(STRIDE) && operations == 1 {
        return None;
    }
    BUDGET.with_borrow_mut(|budget| {
        budget.exceeded = budget.exceeded.take().or_else(|| budget.check(left));
        budget.exceeded.clone().inspect(|_| OPERATIONS_LEFT.set(0))
    })
}

/// How many runs have started on this thread and not returned.
#[inline]
pub(crate) fn depth() -> usize {
    DEPTH.get()
}

/// Makes a limit last, so that no `try` further out can outlive it.
pub(crate) fn latch(error: &Error) {
    if error.kind() == uobject_core::ErrorKind::LimitExceeded {
        BUDGET.with_borrow_mut(|budget| _ = budget.exceeded.get_or_insert_with(|| error.clone()));
        OPERATIONS_LEFT.set(0);
    }
}

/// Lends the runtime to what a script has called.
#[inline]
pub(crate) fn with_runtime<R>(
    work: impl FnOnce(&mut Runtime) -> Result<R>,
) -> Result<R, Box<EvalAltResult>> {
    RUNTIME
        .with(work)
        .inspect_err(latch)
        .map_err(|error| EvalAltResult::ErrorRuntime(Dynamic::from(error), Position::NONE).into())
}

pub(crate) fn run(
    rt: &mut Runtime,
    code: &Code,
    body: &str,
    object: Obj,
    arguments: smallvec::SmallVec<[Dynamic; 4]>,
) -> Result<Dynamic> {
    struct Leave(usize, usize);

    impl Drop for Leave {
        fn drop(&mut self) {
            DEPTH.set(self.0);
            crate::access::forget_reads_from(self.1);
        }
    }

    struct Arguments(smallvec::SmallVec<[Dynamic; 4]>);

    impl rhai::FuncArgs for Arguments {
        fn parse<Values: Extend<Dynamic>>(self, values: &mut Values) {
            values.extend(self.0);
        }
    }

    let leave = Leave(DEPTH.replace(DEPTH.get() + 1), crate::access::begin_reads());
    if leave.0 == 0 {
        let &ScriptSettings {
            max_operations: operations, max_time: time, max_memory: memory, ..
        } = ScriptSettings::of(rt);
        OPERATIONS_LEFT.set(operations);
        BUDGET.set(Budget { operations, time, ..Budget::default() });
        crate::memory::start(memory);
    }
    let mut this = Dynamic::from(Handle(object));
    let options = CallFnOptions::new().eval_ast(false).bind_this_ptr(&mut this);
    let call = || {
        code.engine.call_fn_with_options(
            options,
            &mut Scope::new(),
            &code.ast,
            body,
            Arguments(arguments),
        )
    };
    let result = crate::stack::with_stack(code.stack, || RUNTIME.set(rt, call));
    // Some of Rhai's functions, such as `sort`, swallow errors.
    let swallowed = || BUDGET.with_borrow(|budget| budget.exceeded.clone());
    let result = result
        .map_err(|error| translate(*error))
        .and_then(|value| swallowed().map_or(Ok(value), Err));
    // Rhai has no position for some errors. The function's line is the next best.
    result.map_err(|error| error.at_line(code.bodies[body]).in_file(&code.file))
}

/// The innermost cause, on the innermost line that is known.
fn translate(mut error: EvalAltResult) -> Error {
    let mut line = None;
    let own = loop {
        line = error.take_position().line().or(line);
        match error {
            EvalAltResult::ErrorInFunctionCall(_, _, inner, _) => error = *inner,
            EvalAltResult::ErrorRuntime(thrown, _) | EvalAltResult::ErrorTerminated(thrown, _) => {
                break thrown.try_cast_result().unwrap_or_else(Error::other);
            }
            EvalAltResult::ErrorStackOverflow(_) => {
                break error!(LimitExceeded, "the script's functions are nested too deeply");
            }
            EvalAltResult::ErrorDataTooLarge(..) | EvalAltResult::ErrorTooManyVariables(_) => {
                break error!(LimitExceeded, "{error}");
            }
            EvalAltResult::ErrorDotExpr(message, _)
                if message.ends_with("'()'") || message.contains("'()' to handle") =>
            {
                break error!(
                    NotFound,
                    "there is no object here, only `()`: test it with `is_valid`"
                );
            }
            EvalAltResult::ErrorFunctionNotFound(call, _)
                if call.contains(" (()") && call.starts_with(char::is_alphabetic) =>
            {
                break error!(
                    NotFound,
                    "`{call}` has no object to work on, only `()`: test it with `is_valid`"
                );
            }
            other => break Error::other(other),
        }
    };
    line.into_iter().fold(own, Error::at_line)
}
