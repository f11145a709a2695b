//! With `#[macro_use] extern crate`, this exports each `#[test]` for `run.mjs`.
//!
//! wasm-bindgen-test runs all tests in one instance, where they would share their thread-local state.

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn test(_: TokenStream, mut function: TokenStream) -> TokenStream {
    let mut words = function.clone().into_iter().map(|it| it.to_string());
    let name = words.by_ref().skip_while(|it| it != "fn").nth(1).expect("a function");
    let export = format!(
        r#"const _: () = {{
            #[unsafe(export_name = concat!("test ", module_path!(), "::{name}"))]
            extern "C" fn exported_test() {{
                console_error_panic_hook::set_once();
                let result = {name}();
                let text = format!("{{result:?}}");
                assert!(std::process::Termination::report(result) == std::process::ExitCode::SUCCESS, "{{text}}");
            }}
        }};"#
    );
    function.extend(export.parse::<TokenStream>().unwrap());
    function
}
