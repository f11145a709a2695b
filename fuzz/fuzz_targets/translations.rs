#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rt = uobject_fuzz::with_file("Localization/de.po", bytes).unwrap();
    _ = rt.set_language("de");
    rt.format(&Text::new("A", "B", "{n} of {s}")).with("n", 2).with("s", "x").build().unwrap();
    let source = Text::new("A", "C", String::from_utf8_lossy(bytes).into_owned());
    _ = rt.format(&source).with("n", 2).with("s", "x").build();
});
