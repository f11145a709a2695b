//! Writes the descriptors and trait impls.
//!
//! The user's expressions and types stay outside every `unsafe` block.

mod class;
mod fields;
pub mod functions;
pub mod interface;
mod value;

use crate::model::{Derive, Item, Naming};
use proc_macro2::TokenStream;
use quote::quote;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub fn item(item: &Item) -> TokenStream {
    let impls = match item.derive {
        Derive::Class => class::impls(item),
        Derive::Struct | Derive::Enum | Derive::Flags => value::impls(item),
    };
    anonymous(&item.root, impls)
}

/// Wraps generated items, which name all that they need through `__uobject`.
pub fn anonymous(root: &TokenStream, items: TokenStream) -> TokenStream {
    quote! {
        #[allow(deprecated, unused_imports, clippy::all, clippy::pedantic)]
        const _: () = {
            use #root::__private as __uobject;
            use __uobject::{Opaque as _, Rejected as _};
            #items
        };
    }
}

/// Has the runtime find `entry`.
pub fn submit(entry: TokenStream) -> TokenStream {
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(entry.to_string());
    quote!(__uobject::submit!(#key, #entry);)
}

/// The path of a class or type, as a constant string.
fn path(item: &Item) -> String {
    let module = item
        .module
        .as_ref()
        .map(|module| module.value())
        .or_else(|| std::env::var("CARGO_CRATE_NAME").ok());
    format!("/Script/{}.{}", module.as_deref().unwrap_or("Game"), item.naming.name_or(&item.ident))
}

fn item_metadata(item: &Item) -> TokenStream {
    let version = item.version.iter().map(|version| quote!(__uobject::Meta::Version(#version)));
    let migration = item.migrate.iter().map(|migrate| {
        quote!(__uobject::Meta::Migration(|__value, __old| {
            let __migrate: fn(&mut Self, &mut __uobject::OldValues) -> __uobject::Result<()> = #migrate;
            __value.get_mut::<Self>().map_or(::core::result::Result::Ok(()), |__value| __migrate(__value, __old))
        }))
    });
    metadata(&item.naming, version.chain(migration))
}

/// A `&'static [Meta]`.
fn metadata(naming: &Naming, more: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let name = |text: &str| quote!(__uobject::Name::from_static(#text));
    let single = |variant: TokenStream, text: &str| {
        let text = name(text);
        quote!(__uobject::Meta::#variant(#text))
    };
    let mut entries: Vec<_> = more.into_iter().collect();
    entries.extend((!naming.tooltip.is_empty()).then(|| single(quote!(Tooltip), &naming.tooltip)));
    entries
        .extend(naming.category.iter().map(|category| single(quote!(Category), &category.value())));
    entries.extend(naming.aliases.iter().map(|alias| single(quote!(Alias), &alias.value())));
    entries.extend(naming.meta.iter().map(|(key, value)| {
        let (key, value) = (name(key), name(value));
        quote!(__uobject::Meta::Custom(#key, #value))
    }));
    if entries.is_empty() { quote!(&[]) } else { quote!(const { &[#(#entries),*] }) }
}
