#![no_main]

use uobject::package::FileSource;
use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(archive) = ContentArchive::from_bytes("Fuzzed.zip", bytes.to_vec()) else { return };
    for file in archive.list("").unwrap() {
        assert!(!file.name.starts_with('/') && file.name.split('/').all(|it| it != ".."));
        _ = archive.read(&file, 1 << 20);
    }
    if let Ok(mut rt) = Runtime::builder().mount("/Game", archive).build() {
        _ = (rt.assets().map(drop), rt.load_package("/Game/Fuzzed"));
    }
});
