//! The impls of a class.

use super::{fields, item_metadata, path};
use crate::model::{Item, Role};
use proc_macro2::TokenStream;
use quote::quote;

fn option(value: Option<TokenStream>) -> TokenStream {
    value.map_or(
        quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

pub fn impls(item: &Item) -> TokenStream {
    let (ident, path) = (&item.ident, path(item));
    let this = quote!(#ident);
    let base = item
        .fields
        .iter()
        .find(|field| matches!(field.role, Role::Base))
        .filter(|_| !item.is_packed);
    let base_type =
        base.map_or(quote!(__uobject::Object), |base| quote::ToTokens::to_token_stream(&base.ty));
    let base_link = base.map_or(quote!(__uobject::NO_BASE), |base| {
        let member = &base.member;
        option(Some(
            quote!((__uobject::class_link::<#base_type>(), __uobject::offset_of!(#ident, #member))),
        ))
    });
    let deref = base.map(|base| {
        let member = &base.member;
        quote! {
            #[automatically_derived]
            impl ::core::ops::Deref for #ident {
                type Target = #base_type;

                #[inline]
                fn deref(&self) -> &#base_type {
                    &self.#member
                }
            }

            #[automatically_derived]
            impl ::core::ops::DerefMut for #ident {
                #[inline]
                fn deref_mut(&mut self) -> &mut #base_type {
                    &mut self.#member
                }
            }
        }
    });
    let (descriptors, proof) = match item.is_packed {
        true => (quote!(&[]), quote!()),
        false => (fields::descriptors(&item.fields, Some(&this)), fields::proof(item, &this)),
    };
    let (members, values): (Vec<_>, Vec<_>) =
        item.fields.iter().map(|field| (&field.member, fields::initial(field))).unzip();
    let checks = fields::untraced_checks(item).into_iter().map(|check| check.0);
    let (flags, manual, meta) = (item.class.flags, item.class.manual, item_metadata(item));
    let config = option(item.class.config.as_ref().map(|category| quote!(#category)));
    let within =
        option(item.class.within.as_ref().map(|within| quote!(__uobject::class_link::<#within>())));
    let entry =
        super::submit(quote!(__uobject::ClassEntry::Class(<#ident as __uobject::UClass>::info)));
    quote! {
        static __CLASS: __uobject::ClassInfo = {
            #proof
            let __base = #base_link;
            let __fields: &'static [__uobject::Field] = #descriptors;
            let __details = __uobject::ClassDetails {
                flags: #flags,
                manual: #manual, expects_link_mark: __uobject::EXPECTS_LINK_MARK,
                config: #config,
                within: #within,
                meta: #meta,
                file: ::core::file!(),
                line: ::core::line!(),
            };
            unsafe { __uobject::ClassInfo::new::<#ident>(#path, __base, __fields, __details) }
        };

        #[automatically_derived]
        unsafe impl __uobject::UClass for #ident {
            const DEPTH: ::core::primitive::usize = __uobject::Checked::<#base_type>::DEPTH + 1;

            #[inline]
            fn info() -> &'static __uobject::ClassInfo {
                &__CLASS
            }

            #[inline]
            fn field_defaults() -> Self {
                Self { #(#members: #values),* }
            }
        }

        #[diagnostic::do_not_recommend]
        impl __uobject::IsA<#ident> for #ident {}

        #[diagnostic::do_not_recommend]
        impl<__Base: ?::core::marker::Sized> __uobject::IsA<__Base> for #ident where #base_type: __uobject::IsA<__Base> {}

        #deref
        #(const _: () = #checks;)*
        #entry
    }
}
