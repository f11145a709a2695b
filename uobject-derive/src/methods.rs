//! `#[umethods]`: enters an impl's hooks or functions into its class's tables.

use crate::errors::Errors;
use crate::function::{self, Function};
use crate::specifiers::{self, Specifier};
use crate::{emit, parse};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, ImplItem, ItemImpl, parse_quote};

/// A macro sees only names. Every other trait is taken for an interface.
const HOOK_TRAITS: [&str; 3] = ["Lifecycle", "ActorHooks", "ComponentHooks"];

#[derive(Default)]
struct Options {
    root: Option<TokenStream>,
    is_override: bool,
    /// The name of the trait that has the calls on handles.
    calls: Option<Ident>,
}

fn options(specifiers: Vec<Specifier>, block: &ItemImpl, errors: &mut Errors) -> Options {
    let known: &[_] = match &block.trait_ {
        None => &["crate", "trait"],
        Some((path, _)) if is_hook_trait(path) => &["crate"],
        Some(_) => &["crate", "override"],
    };
    let mut options = Options::default();
    for specifier in specifiers {
        match specifier.name().as_str() {
            name if !known.contains(&name) => specifier.unknown("this impl", known, errors),
            "crate" => options.root = parse::crate_specifier(&specifier, errors),
            "override" => options.is_override = specifier.flag(errors),
            _ => {
                options.calls = specifier
                    .expression(errors)
                    .and_then(|name| errors.keep(syn::parse2(name.into_token_stream())))
            }
        }
    }
    options
}

fn is_hook_trait(path: &syn::Path) -> bool {
    path.segments.last().is_some_and(|last| HOOK_TRAITS.iter().any(|name| last.ident == name))
}

pub fn expand(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let specifiers = specifiers::parse_list(arguments, &mut errors);
    let mut output = match syn::parse2::<ItemImpl>(input.clone()) {
        Ok(mut block) => {
            let options = options(specifiers, &block, &mut errors);
            let root = options.root.clone().unwrap_or_else(parse::crate_root);
            let more = match block.trait_.clone() {
                Some((path, _)) if is_hook_trait(&path) => hooks(&mut block, &path, &root),
                Some((path, _)) => interface(&mut block, &path, &options, &root, &mut errors),
                None => functions(&mut block, options, &root, &mut errors),
            };
            match block.generics.params.first() {
                Some(parameter) => {
                    errors.at(
                        parameter,
                        "hooks and functions belong to one class, so the impl cannot be generic",
                    );
                    quote!(#block)
                }
                None => quote!(#block #more),
            }
        }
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

/// The names of the functions, as the elements of an array.
fn names<'a>(items: impl Iterator<Item = &'a ImplItem>) -> TokenStream {
    let names = items.filter_map(|item| {
        let ImplItem::Fn(function) = item else { return None };
        let conditions = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let name = function.sig.ident.to_string();
        Some(quote!(#(#conditions)* #name))
    });
    quote!(#(#names),*)
}

fn hooks(block: &mut ItemImpl, hook_trait: &syn::Path, root: &TokenStream) -> TokenStream {
    let names = names(block.items.iter());
    for item in &mut block.items {
        // So that it can be part of the loop over a frame's objects.
        if let ImplItem::Fn(hook) = item
            && hook.sig.ident == "tick"
            && !hook.attrs.iter().any(|attribute| attribute.path().is_ident("inline"))
        {
            hook.attrs.push(parse_quote!(#[inline(always)]));
        }
    }
    block.items.push(parse_quote!(const ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL: #root::__private::WrittenByUMethods = #root::__private::WrittenByUMethods(&[#names]);));
    let class = &block.self_ty;
    let entry = quote!(__uobject::ClassEntry::Methods(<#class as __uobject::UClass>::info, <#class as #hook_trait>::__METHODS));
    emit::anonymous(root, emit::submit(entry))
}

/// Reads the functions that are marked, or all as overrides, and renames the bodies that need it.
fn take_functions(
    block: &mut ItemImpl,
    are_all_overrides: bool,
    errors: &mut Errors,
) -> Vec<Function> {
    let this = block.self_ty.to_token_stream();
    let take = |item: &mut ImplItem| {
        let ImplItem::Fn(item) = item else { return None };
        match item.attrs.iter().find(|attribute| function::is_marker(attribute)) {
            Some(marker) if are_all_overrides => {
                errors.at(marker, "the interface describes its functions; remove `#[ufunction]`")
            }
            None if !are_all_overrides => return None,
            _ => {}
        }
        let mut function =
            function::parse(&mut item.attrs, &item.sig, item.vis.clone(), &this, errors)?;
        function.is_override |= are_all_overrides;
        item.sig.ident = function.body();
        Some(function)
    };
    block.items.iter_mut().filter_map(take).collect()
}

fn functions(
    block: &mut ItemImpl,
    options: Options,
    root: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let is_plain = |item: &ImplItem| matches!(item, ImplItem::Fn(item) if !item.attrs.iter().any(function::is_marker));
    let (plain, this) = (names(block.items.iter().filter(|item| is_plain(item))), &block.self_ty);
    let entry = emit::submit(
        quote!(__uobject::ClassEntry::Unreflected(<#this as __uobject::UClass>::info, &[#plain])),
    );
    let unreflected = (!plain.is_empty()).then(|| emit::anonymous(root, entry));
    let functions = take_functions(block, false, errors);
    let class = function::last_segment(&block.self_ty).map(|segment| segment.ident.clone());
    let calls = options.calls.unwrap_or_else(|| {
        format_ident!("{}Functions", class.unwrap_or_else(|| format_ident!("Class")))
    });
    let reflected = emit::functions::of_class(&block.self_ty, &functions, &calls, root);
    quote!(#reflected #unreflected)
}

fn interface(
    block: &mut ItemImpl,
    interface: &syn::Path,
    options: &Options,
    root: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let names = names(block.items.iter());
    let functions = take_functions(block, true, errors);
    let marker = emit::interface::marker();
    block.items.push(parse_quote!(type #marker = #root::__private::WrittenByUMethods;));
    emit::interface::implementation(
        &block.self_ty,
        interface,
        &functions,
        (!options.is_override).then_some(names),
        root,
    )
}
