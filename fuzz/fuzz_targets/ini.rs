#![no_main]

use std::sync::LazyLock;
use uobject::prelude::*;

/// Redirects are read only by a load.
static PACKAGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (mut rt, package) = uobject_fuzz::populated().unwrap();
    rt.package_to_bytes(package, SaveOptions::new()).unwrap().0
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rt = Runtime::builder().config_text("Game", text).build().unwrap();
    rt.unmatched_config().unwrap();
    let _ = rt.load_package_from_bytes("/Game/Fuzzed", &PACKAGE, LoadOptions::new());
});
