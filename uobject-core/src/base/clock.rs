//! The time, on every platform. The standard library's clocks panic in a browser.

use std::time::{SystemTime, UNIX_EPOCH};
pub use web_time::Instant;

/// The time of day.
pub fn now() -> SystemTime {
    UNIX_EPOCH + web_time::UNIX_EPOCH.elapsed().unwrap_or_default()
}
