#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| uobject_fuzz::check_package(bytes));
