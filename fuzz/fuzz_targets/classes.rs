#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rt = Runtime::builder().only_listed_classes().build().unwrap();
    _ = uobject_serialize::support::import_classes(&mut rt, "Classes.ini".as_ref(), bytes);
});
