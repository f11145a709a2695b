//! Warnings, which reach a person even in a program that has set up no logging.

use super::Printable;
use std::collections::BTreeSet;

use std::sync::{Mutex, PoisonError};
use tracing::subscriber::NoSubscriber;

/// A program that warns of something new in each frame must not fill its memory, or the terminal.
const MOST_PRINTED: usize = 1000;

/// Logs a warning through `tracing`. Without a subscriber, each text goes to standard error once.
#[doc(hidden)]
#[macro_export]
macro_rules! warn {
    ($($text:tt)*) => {
        $crate::support::log_warning(format_args!($($text)*))
    };
}

/// What [`warn!`] calls.
#[cold]
pub fn log_warning(text: std::fmt::Arguments<'_>) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if !tracing::dispatcher::get_default(|current| current.is::<NoSubscriber>()) {
        return tracing::warn!(target: "uobject", "{text}");
    }
    let (text, mut printed) =
        (text.to_string(), PRINTED.lock().unwrap_or_else(PoisonError::into_inner));
    if printed.len() < MOST_PRINTED && printed.insert(text.clone()) {
        let last = if printed.len() == MOST_PRINTED {
            " (add a `tracing` subscriber to see any more)"
        } else {
            ""
        };
        let line = format!("uobject: warning: {}{last}\n", Printable(&text));
        #[cfg(all(target_family = "wasm", target_os = "unknown"))]
        web_sys::console::warn_1(&line.trim_end().into());
        _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }
}
