//! Shows the manual's pages, which link to each other's files, in rustdoc.

use proc_macro2::TokenStream;
use quote::ToTokens;

/// `gc.md#roots` becomes `crate::manual::gc#roots`.
fn relink(rest: &str) -> String {
    match rest.split_once(".md") {
        Some((page, rest)) if page.chars().all(|it| it.is_ascii_lowercase() || it == '-') => {
            format!("crate::manual::{}{rest}", page.replace('-', "_"))
        }
        _ => rest.into(),
    }
}

pub fn page(file: &syn::LitStr) -> TokenStream {
    let path = std::path::Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default())
        .join(file.value());
    let text = match std::fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) => return syn::Error::new(file.span(), error).into_compile_error(),
    };
    // rustdoc copies no pictures.
    let text = Vec::from_iter(text.lines().filter(|it| !it.starts_with("!["))).join("\n");
    Vec::from_iter(text.split("](").map(relink)).join("](").to_token_stream()
}
