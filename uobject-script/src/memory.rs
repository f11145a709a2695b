//! Counts the memory that this thread's scripts take, since the size of the process depends on others too.
//!
//! What they put into the runtime is counted as they do it. Their variables are weighed now and
//! then, one function's at a time, because that is all that Rhai shows.

use crate::growth::{elements_in, text_in};
use rhai::{Dynamic, Engine};
use std::cell::{Cell, RefCell};
use std::time::Duration;
use uobject_core::support::Instant;
use uobject_core::{Error, Obj, Result, Runtime, error};

/// A script can fill only a few megabytes in this time.
const BETWEEN_WEIGHINGS: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Account {
    most: u64,
    in_runtime: i64,
    /// For each function that is running, its run and its depth in that, and its variables' bytes.
    variables: Vec<((usize, usize), i64)>,
    next_weighing: Duration,
}

thread_local! {
    static ACCOUNT: RefCell<Account> = RefCell::default();
    static IS_DUE: Cell<bool> = const { Cell::new(false) };
}

impl Account {
    fn check(&self) -> Option<Error> {
        let taken = self.in_runtime + self.variables.iter().map(|it| it.1).sum::<i64>();
        u64::try_from(taken).is_ok_and(|it| it > self.most).then(|| {
            error!(LimitExceeded, "the script has taken more than {} bytes of memory", self.most)
        })
    }
}

#[inline]
pub(crate) fn start(most: u64) {
    ACCOUNT.set(Account { most, next_weighing: BETWEEN_WEIGHINGS, ..Account::default() });
}

/// Also has the variables weighed at their next use, if that is due.
pub(crate) fn check(elapsed: Duration) -> Option<Error> {
    ACCOUNT.with_borrow_mut(|account| {
        if elapsed >= account.next_weighing {
            account.next_weighing = elapsed + BETWEEN_WEIGHINGS;
            IS_DUE.set(true);
        }
        account.check()
    })
}

/// Counts bytes that a script puts into the runtime, or takes out of it.
#[inline]
pub(crate) fn add(bytes: i64) -> Result<()> {
    ACCOUNT.with_borrow_mut(|account| {
        account.in_runtime += bytes;
        account.check().map_or(Ok(()), Err)
    })
}

/// Counts an object that a script has created, with all inside it.
pub(crate) fn add_object(rt: &Runtime, object: Obj) -> Result<()> {
    let all = rt.is_valid(object).then(|| rt.descendants(object).chain([object]));
    add(all
        .into_iter()
        .flatten()
        .filter_map(|it| rt.memory_use(it).ok())
        .map(|it| it.total() as i64)
        .sum())
}

pub(crate) fn watch(engine: &mut Engine) {
    #[allow(
        deprecated,
        reason = "Rhai marks what may change in this way, and its version is pinned"
    )]
    engine.on_var(|_, _, context| {
        if IS_DUE.replace(false) {
            let (started, place) = (Instant::now(), (crate::frame::depth(), context.call_level()));
            let weigh =
                |value: &Dynamic| text_in(value) + elements_in(value) * size_of::<Dynamic>();
            let bytes: usize = context.scope().iter_raw().map(|it| weigh(it.2)).sum();
            ACCOUNT.with_borrow_mut(|account| {
                account.variables.retain(|it| it.0 < place);
                account.variables.push((place, bytes as i64));
                // So that weighing takes half the time at most.
                account.next_weighing += started.elapsed() * 2;
            });
        }
        Ok(None)
    });
}
