#![no_main]

use uobject::prelude::*;
use uobject::unreal::{UnrealFile, UnrealSave, generate_classes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = UnrealFile::from_bytes(bytes) else { return };
    let _ = (file.to_report_json(), file.dependencies(), file.document().to_text());
    generate_classes(&[file], &[]);

    let content = MemoryFolder::new();
    content.insert("Fuzzed.uasset", bytes);
    let mut rt = Runtime::builder().mount("/Game", content).build().unwrap();
    let _ = rt.load_package("/Game/Fuzzed");
    if let Ok(save) = UnrealSave::<Object>::from_bytes(&mut rt, bytes) {
        assert!(save.to_bytes(&rt).unwrap() == bytes);
        // Changes every value that the file has.
        let defaults = rt.class_of(save.object()).unwrap().default_object();
        rt.copy_properties(defaults, save.object()).unwrap();
        if let Ok(written) = save.to_bytes(&rt) {
            UnrealFile::from_bytes(&written).unwrap();
        }
    }
    if let Ok(save) = UnrealSave::<uobject_fuzz::Unit>::from_bytes(&mut rt, bytes) {
        assert!(save.to_bytes(&rt).unwrap() == bytes);
    }
    rt.collect_garbage().unwrap();
});
