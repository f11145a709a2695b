#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut rt) = uobject_fuzz::with_file("Config/Patches.ini", bytes) {
        _ = rt.load_package("/Game/Fuzzed");
        rt.collect_garbage().unwrap();
    }
});
