#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rt = uobject_fuzz::with_file("Goblin.ubp", bytes).unwrap();
    _ = rt.assets().map(drop);
    if let Ok(class) = rt.load_class("/Game/Goblin") {
        _ = rt.object::<Object>().class(class).build();
    }
});
