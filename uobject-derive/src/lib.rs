//! The macros of uobject. Depend on the `uobject` crate, not on this one.
//!
//! Each derive reads its input into a model ([`parse`]), checks that ([`check`]), and emits constant
//! data ([`emit`]). It emits beside its errors, so that one mistake gives one message.

#![forbid(unsafe_code)]
#![allow(rustdoc::private_intra_doc_links)]

mod check;
mod condition;
mod emit;
mod errors;
mod function;
mod interface;
mod manual;
mod methods;
mod model;
mod parse;
mod specifiers;

use model::Derive;
use proc_macro::TokenStream;

fn derive(input: TokenStream, kind: Derive) -> TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    let mut errors = errors::Errors::default();
    let mut output = proc_macro2::TokenStream::new();
    if let Some(item) = parse::item(&input, kind, &mut errors) {
        check::item(&item, &mut errors);
        output = emit::item(&item);
    }
    output.extend(errors.into_tokens());
    output.into()
}

/// Makes a struct a class. `docs/specifiers.md` lists what `#[uclass]` and `#[uproperty]` take.
#[proc_macro_derive(UClass, attributes(uclass, uproperty))]
pub fn derive_class(input: TokenStream) -> TokenStream {
    derive(input, Derive::Class)
}

/// Makes a struct a property type. It needs a `Default`; its `#[uproperty]` fields are its members.
#[proc_macro_derive(UStruct, attributes(ustruct, uclass, uproperty))]
pub fn derive_struct(input: TokenStream) -> TokenStream {
    derive(input, Derive::Struct)
}

/// Makes an enum a property type. It needs a `Default`; every field of a variant is a member.
#[proc_macro_derive(UEnum, attributes(uenum, uproperty))]
pub fn derive_enum(input: TokenStream) -> TokenStream {
    derive(input, Derive::Enum)
}

/// Makes a `bitflags` type a property type. Put it on the struct inside `bitflags!`.
#[proc_macro_derive(UFlags, attributes(uflags))]
pub fn derive_flags(input: TokenStream) -> TokenStream {
    derive(input, Derive::Flags)
}

/// Makes a trait an interface. A handle to an object that implements it is an `Obj<dyn MyTrait>`.
#[proc_macro_attribute]
pub fn uinterface(arguments: TokenStream, input: TokenStream) -> TokenStream {
    interface::expand(arguments.into(), input.into()).into()
}

/// Enters an impl into its class's tables: its `#[ufunction]`s, the hooks of a trait such as
/// `Lifecycle`, or the functions of an interface.
#[proc_macro_attribute]
pub fn umethods(arguments: TokenStream, input: TokenStream) -> TokenStream {
    methods::expand(arguments.into(), input.into()).into()
}

/// The text of a page of the manual, with links that rustdoc can follow.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(file: TokenStream) -> TokenStream {
    manual::page(&syn::parse_macro_input!(file)).into()
}
