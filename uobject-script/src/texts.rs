//! A `Text` is a string to a script. Rhai's copies of a string share its memory until one is changed,
//! so the address says which text a copy is, and with that its key.

use rhai::{Dynamic, ImmutableString};
use std::cell::RefCell;
use uobject_core::Text;

/// The texts that scripts have been shown.
#[derive(Default)]
struct Shown {
    strings: foldhash::HashMap<Text, ImmutableString>,
    by_address: foldhash::HashMap<*const u8, Text>,
}

thread_local!(static SHOWN: RefCell<Option<Shown>> = const { RefCell::new(None) });

/// No script's value outlasts the outermost run.
#[inline]
pub(crate) fn forget_between_runs() {
    if crate::frame::depth() == 0 {
        SHOWN.set(None);
    }
}

pub(crate) fn to_script(text: &Text) -> Dynamic {
    if text.key.is_empty() && text.namespace.is_empty() {
        return text.source.as_str().into();
    }
    SHOWN.with_borrow_mut(|shown| {
        let Shown { strings, by_address } = shown.get_or_insert_default();
        let string = strings.entry(text.clone()).or_insert_with(|| text.source.as_str().into());
        by_address.entry(string.as_ptr()).or_insert_with(|| text.clone());
        string.clone().into()
    })
}

/// `None` unless the string is still what a text was shown as.
pub(crate) fn from_script(value: &Dynamic) -> Option<Text> {
    let address = value.as_immutable_string_ref().ok()?.as_ptr();
    SHOWN.with_borrow(|shown| shown.as_ref()?.by_address.get(&address).cloned())
}
