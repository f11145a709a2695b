//! Gets descriptors into the program and out of `inventory`, on every platform.

/// As `inventory::submit!`. The key tells apart the entries that one macro call makes.
#[doc(hidden)]
#[macro_export]
macro_rules! __submit {
    ($key:expr, $entry:expr) => {
        $crate::__private::inventory::submit!($entry);
        // A linker for wasm takes only those parts of a library that something refers to or exports.
        #[cfg(target_family = "wasm")]
        const _: () = {
            #[unsafe(export_name = ::core::concat!(
                "uobject ", ::core::module_path!(), " ", ::core::file!(), ":", ::core::line!(), ":", ::core::column!(), " ", $key
            ))]
            static KEEP: u8 = 0;
        };
    };
}

/// All that the program has submitted of a type.
pub fn submitted<T: inventory::Collect>() -> impl Iterator<Item = &'static T> {
    #[cfg(target_family = "wasm")]
    {
        struct HaveRun;
        inventory::collect!(HaveRun);
        inventory::submit!(HaveRun);
        unsafe extern "C" {
            fn __wasm_call_ctors();
        }
        if inventory::iter::<HaveRun>.into_iter().next().is_none() {
            // SAFETY: the linker makes this function, which runs every constructor. None has run yet.
            unsafe { __wasm_call_ctors() }
        }
    }
    inventory::iter::<T>.into_iter()
}
