//! `#[umethods]`: enters an impl's functions into its class's method tables.

use crate::errors::Errors;
use crate::{emit, parse, specifiers};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{ImplItem, ItemImpl, parse_quote};

pub fn expand(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut root = None;
    for specifier in specifiers::parse_list(arguments, &mut errors) {
        match specifier.name().as_str() {
            "crate" => root = parse::crate_specifier(&specifier, &mut errors),
            _ => specifier.unknown("`umethods`", &["crate"], &mut errors),
        }
    }
    let mut output = match syn::parse2::<ItemImpl>(input.clone()) {
        Ok(block) => hooks(block, &root.unwrap_or_else(parse::crate_root), &mut errors),
        Err(_) => {
            errors.at(
                input.clone().into_iter().next(),
                "`#[umethods]` goes on an impl, such as `impl Lifecycle for MyClass`",
            );
            input
        }
    };
    output.extend(errors.into_tokens());
    output
}

fn hooks(mut block: ItemImpl, root: &TokenStream, errors: &mut Errors) -> TokenStream {
    let Some((hook_trait, _)) = block.trait_.clone() else { return quote!(#block) };
    let names = block.items.iter().filter_map(|item| {
        let ImplItem::Fn(function) = item else { return None };
        let (conditions, name) = (
            function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")),
            function.sig.ident.to_string(),
        );
        Some(quote!(#(#conditions)* #name))
    });
    let listed = parse_quote!(const ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL: &'static [&'static ::core::primitive::str] = &[#(#names),*];);
    block.items.push(listed);
    if let Some(parameter) = block.generics.params.first() {
        errors.at(parameter, "hooks belong to one class, so the impl cannot be generic");
        return quote!(#block);
    }
    let class = &block.self_ty;
    let entry = quote!(__uobject::submit!(__uobject::Entry::Methods(<#class as __uobject::UClass>::info, <#class as #hook_trait>::__METHODS)););
    let entry = emit::anonymous(root, entry);
    quote!(#block #entry)
}
