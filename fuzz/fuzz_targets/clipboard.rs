#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut rt, package) = uobject_fuzz::populated().unwrap();
    let count = |rt: &Runtime| rt.inners(package).filter(|&it| rt.is_valid(it)).count();
    let before = count(&rt);
    if rt.paste_text(package, text).is_ok() {
        rt.undo().unwrap();
    }
    assert_eq!(count(&rt), before);
});
