//! Collects the descriptors of every crate in the program before `main` runs.
//!
//! The `inventory` crate does the same, but its macro tests `cfg` names in the user's crate, and
//! the warning that an unknown one raises there cannot be silenced. Here all are tested in ours.

use crate::raw::{ClassInfo, MethodImpl};
use crate::{Function, Type};
use std::sync::{Mutex, OnceLock, PoisonError};

pub enum Entry {
    Class(fn() -> &'static ClassInfo),
    Type(fn() -> &'static Type),
    /// A class, and the methods of one trait that it implements.
    Methods(fn() -> &'static ClassInfo, &'static [Option<MethodImpl>]),
    /// A class, and the functions of one impl.
    Functions(fn() -> &'static ClassInfo, &'static [Function]),
    /// A class, and the names of the methods in a `#[umethods]` impl that are not reflected.
    Unreflected(fn() -> &'static ClassInfo, &'static [&'static str]),
    /// A class, and an interface that it implements.
    Interface(fn() -> &'static ClassInfo, fn() -> &'static ClassInfo),
}

/// A node of a list that allocates nothing, since the program's allocator may not be ready.
pub struct Linked {
    entry: Entry,
    next: OnceLock<Option<&'static Linked>>,
}

static FIRST: Mutex<Option<&'static Linked>> = Mutex::new(None);

impl Linked {
    pub const fn new(entry: Entry) -> Self {
        Self { entry, next: OnceLock::new() }
    }

    pub fn link(&'static self) {
        self.next
            .get_or_init(|| FIRST.lock().unwrap_or_else(PoisonError::into_inner).replace(self));
    }
}

/// In an order that is not defined.
pub(crate) fn entries() -> impl Iterator<Item = &'static Entry> {
    let first = *FIRST.lock().unwrap_or_else(PoisonError::into_inner);
    std::iter::successors(first, |linked| *linked.next.wait()).map(|linked| &linked.entry)
}

/// The section whose function pointers the platform calls at start-up.
#[cfg(windows)]
#[doc(hidden)]
#[macro_export]
macro_rules! constructor_section {
    () => {
        ".CRT$XCU"
    };
}

/// The section whose function pointers the platform calls at start-up.
#[cfg(target_vendor = "apple")]
#[doc(hidden)]
#[macro_export]
macro_rules! constructor_section {
    () => {
        "__DATA,__mod_init_func,mod_init_funcs"
    };
}

/// The section whose function pointers the platform calls at start-up.
#[cfg(not(any(windows, target_vendor = "apple")))]
#[doc(hidden)]
#[macro_export]
macro_rules! constructor_section {
    () => {
        ".init_array"
    };
}

/// Adds an [`Entry`] to the program's list.
#[doc(hidden)]
#[macro_export]
macro_rules! submit {
    ($entry:expr) => {
        const _: () = {
            static LINKED: $crate::__private::Linked = $crate::__private::Linked::new($entry);

            extern "C" fn link() {
                LINKED.link();
            }

            #[used]
            #[unsafe(link_section = $crate::constructor_section!())]
            static CONSTRUCTOR: extern "C" fn() = link;
        };
    };
}
