//! An interface's trait and class, and a class's implementation of it.
//!
//! The trait has each function twice: under its own name as a call on a handle, and under another as
//! the body that a class writes.

use super::functions::{self, Target};
use super::{anonymous, fields::at};
use crate::function::Function;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Attribute, Ident, ItemTrait, TraitItem, TraitItemFn, Type, parse_quote};

/// A type that every impl must have, and that only the attribute writes.
pub fn marker() -> Ident {
    format_ident!("AddTheUMethodsAttributeToThisImpl")
}

pub fn declaration(
    mut item: ItemTrait,
    class_attribute: Attribute,
    members: Vec<(Function, TraitItemFn)>,
    root: &TokenStream,
) -> TokenStream {
    let (ident, class, marker) = (item.ident.clone(), format_ident!("__Interface"), marker());
    let (owner, private) = (quote!(dyn #ident), quote!(#root::__private));
    let receiver = quote!(#private::Receiver<Class: #private::IsA<#owner>>);
    let (mut constants, mut descriptors, mut required) = (Vec::new(), Vec::new(), Vec::new());
    for (function, mut member) in members {
        let body = function.body();
        constants.push(functions::constant(&function, &owner));
        let default = member.default.as_ref().map(|_| quote!(<#class as #ident>::#body));
        descriptors.push(functions::descriptor(&function, Target::Default(&class), default));
        if member.default.is_none() {
            let (name, conditions) = (function.ident.to_string(), &function.conditions);
            let message = format!("this impl lacks `{name}`, for which `{ident}` has no default");
            required.push(quote!(#(#conditions)* (#name, #message)));
            member.default =
                Some(parse_quote!({ ::core::unreachable!("the class's table has no such body") }));
            member.attrs.push(parse_quote!(#[allow(unused_variables)]));
        }
        item.items.push(TraitItem::Verbatim(functions::call(
            &function,
            &owner,
            quote!(where Self: #receiver),
            root,
        )));
        member.sig.ident = body;
        member.sig.generics.where_clause =
            Some(parse_quote!(where Self: #private::UClass + #private::IsA<#owner>));
        member.attrs.push(parse_quote!(#[doc(hidden)]));
        item.items.push(TraitItem::Fn(member));
    }
    item.items.push(parse_quote!(#[doc(hidden)] type #marker: #private::UMethodsMarker where Self: ::core::marker::Sized;));

    let docs = item.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let entry = functions::submit(&class, descriptors.into_iter());
    let hidden = anonymous(
        root,
        quote! {
            #(#docs)*
            #[derive(__uobject::UClass)]
            #class_attribute
            struct #class;

            impl #ident for #class { type #marker = __uobject::WrittenByUMethods; }
            impl<__Receiver: #receiver> #ident for __Receiver { type #marker = __uobject::WrittenByUMethods; }
            #[diagnostic::do_not_recommend] impl __uobject::IsA<#owner> for #class {}
            #[diagnostic::do_not_recommend] impl __uobject::IsA<#owner> for #owner {}
            #[diagnostic::do_not_recommend] impl __uobject::IsA<__uobject::Object> for #owner {}

            impl __uobject::ObjectType for #owner {
                fn class_info() -> &'static __uobject::ClassInfo {
                    <#class as __uobject::UClass>::info()
                }
            }

            #[allow(dead_code)]
            impl #owner {
                #(#constants)*
                #[doc(hidden)]
                pub const __REQUIRED: &'static [(&'static ::core::primitive::str, &'static ::core::primitive::str)] = &[#(#required),*];
            }
            #entry
        },
    );
    quote!(#[allow(dead_code)] #item #hidden)
}

/// `names` are those in the impl, unless it overrides an inherited one and so need not be complete.
pub fn implementation(
    class: &Type,
    interface: &syn::Path,
    functions: &[Function],
    names: Option<TokenStream>,
    root: &TokenStream,
) -> TokenStream {
    let relation = match names {
        Some(names) => {
            // A panic inside the library would show the standard library's source in the error.
            let check = quote_spanned! {at(interface)=>
                if let ::core::option::Option::Some(message) = __uobject::missing_function(<dyn #interface>::__REQUIRED, &[#names]) {
                    ::core::panic!("{}", message)
                }
            };
            quote! {
                #[diagnostic::do_not_recommend] impl __uobject::IsA<dyn #interface> for #class {}
                const _: () = #check;
            }
        }
        None => {
            quote_spanned!(at(interface)=> const _: fn(__uobject::Obj<#class>) -> __uobject::Obj<dyn #interface> = __uobject::Obj::upcast;)
        }
    };
    let entry = functions::submit(
        class,
        functions.iter().map(|function| {
            let body = function.body();
            functions::descriptor(
                function,
                Target::Class(class),
                Some(quote!(<#class as #interface>::#body)),
            )
        }),
    );
    let implements = super::submit(quote! {
        __uobject::ClassEntry::Interface(<#class as __uobject::UClass>::info, <dyn #interface as __uobject::ObjectType>::class_info)
    });
    anonymous(
        root,
        quote! {
            #relation
            #entry
            #implements
        },
    )
}
