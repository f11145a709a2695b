#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes =
        if bytes.starts_with(b"{") { bytes.to_vec() } else { uobject_fuzz::with_checksums(bytes) };
    let _ = SaveHeader::from_reader(&bytes[..]);
    let (mut rt, _) = uobject_fuzz::populated().unwrap();
    let before = rt.object_count();
    if rt.load_game_from_bytes(&bytes, LoadOptions::new()).is_err() {
        assert_eq!(rt.object_count(), before);
    }
    rt.collect_garbage().unwrap();
});
