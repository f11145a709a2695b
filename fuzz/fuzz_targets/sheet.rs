#![no_main]

use uobject::prelude::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rt = Runtime::new().unwrap();
    let table = rt.create_table::<uobject_fuzz::Ware>("/Game/Wares").unwrap();
    if rt.import_csv(table, bytes).is_ok() {
        let exported = rt.export_csv(table).unwrap();
        rt.import_csv(table, &exported).unwrap();
        assert_eq!(rt.export_csv(table).unwrap(), exported);
    }
});
