//! The impls of a struct, enum or flags type.

use super::{fields, item_metadata, metadata, path};
use crate::model::{Derive, Field, Item, Variant};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse_quote;

fn all_fields(item: &Item) -> impl Iterator<Item = &Field> {
    item.fields.iter().chain(item.variants.iter().flat_map(|variant| &variant.fields))
}

/// The types of the members that reflection looks into.
fn member_types(item: &Item) -> impl Iterator<Item = &syn::Type> {
    all_fields(item)
        .filter(|field| field.property().is_some_and(|property| property.proxy.is_none()))
        .map(|field| &field.ty)
}

fn bounded_generics(item: &Item) -> syn::Generics {
    let mut generics = item.generics.clone();
    for parameter in item.generics.type_params().map(|parameter| &parameter.ident) {
        generics.make_where_clause().predicates.push(
            match member_types(item).any(|ty| fields::mentions(ty, parameter)) {
                true => parse_quote!(#parameter: __uobject::Property),
                false => {
                    parse_quote!(#parameter: ::core::marker::Send + ::core::marker::Sync + 'static)
                }
            },
        );
    }
    if !generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::default::Default));
    }
    generics
}

pub fn impls(item: &Item) -> TokenStream {
    let (ident, generics) = (&item.ident, bounded_generics(item));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let mut with_depth = generics.clone();
    with_depth.params.push(parse_quote!(__Depth: __uobject::Depth));
    let (depth_generics, _, _) = with_depth.split_for_impl();
    let this = quote!(#ident #type_generics);

    let (path, meta) = (path(item), item_metadata(item));
    let default = quote!(<#this as ::core::default::Default>::default());
    let (info, initial) = match item.derive {
        Derive::Flags => (
            quote!(__uobject::TypeInfo::flags::<Self>(__declaration)),
            quote!(<Self as __uobject::Flags>::empty()),
        ),
        Derive::Enum => (enum_info(item), default),
        _ => (struct_info(item), struct_initial(item, default)),
    };
    let enum_impl = (item.derive == Derive::Enum).then(|| {
        let functions = enum_functions(item);
        quote!(#[automatically_derived] impl #impl_generics __uobject::Enum for #this #where_clause { #functions })
    });
    let (generic_checks, checks): (Vec<_>, Vec<_>) =
        fields::untraced_checks(item).into_iter().partition(|check| check.1);
    let generic_checks = generic_checks.into_iter().map(|check| check.0);
    let checks = checks.into_iter().map(|check| check.0);
    let named = generics.params.is_empty().then(|| {
        let marker =
            (item.derive == Derive::Struct).then(|| quote!(impl __uobject::UStruct for #this {}));
        let entry =
            super::submit(quote!(__uobject::TypeEntry(__uobject::Type::described::<#this>)));
        quote!(#marker #entry)
    });
    let member_types = member_types(item);
    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics __uobject::Reflect for #this #where_clause {
            const INFO: &'static __uobject::TypeInfo = &{
                #(#generic_checks)*
                let __declaration = __uobject::Declaration::new(#path, #meta);
                #info
            };

            #[inline]
            fn initial() -> Self {
                #initial
            }
        }

        #[diagnostic::do_not_recommend]
        impl #impl_generics __uobject::Property for #this #where_clause {}

        impl #impl_generics __uobject::Holds for #this #where_clause {
            type Handle<__Depth: __uobject::Depth> = __uobject::InMembers<Self, __Depth>;
        }

        impl #depth_generics __uobject::MembersHold<__Depth> for #this #where_clause {
            const HANDLE: ::core::primitive::bool = false #(|| __uobject::Probe::<#member_types, __Depth>::HOLDS_HANDLE)*;
        }

        #enum_impl
        #named
        #(const _: () = #checks;)*
    }
}

fn struct_info(item: &Item) -> TokenStream {
    let this = quote!(Self);
    let (descriptors, proof) = match item.is_packed {
        true => (quote!(&[]), quote!()),
        false => (fields::descriptors(&item.fields, Some(&this)), fields::proof(item, &this)),
    };
    quote! {
        #proof
        let __fields: &'static [__uobject::Field] = #descriptors;
        unsafe { __uobject::TypeInfo::structure::<Self>(__declaration, __fields, false) }
    }
}

fn struct_initial(item: &Item, default: TokenStream) -> TokenStream {
    let (members, values): (Vec<_>, Vec<_>) = item
        .fields
        .iter()
        .filter_map(|field| Some((&field.member, fields::given_default(field)?)))
        .unzip();
    if members.is_empty() {
        return default;
    }
    quote! {
        let mut __value = #default;
        #(__value.#members = #values;)*
        __value
    }
}

fn enum_info(item: &Item) -> TokenStream {
    let variants = item.variants.iter().map(|variant| {
        let (name, meta) = (variant.naming.name_or(&variant.ident), metadata(&variant.naming, []));
        let descriptors = fields::descriptors(&variant.fields, None);
        quote!(__uobject::Variant::native(#name, #descriptors, #meta))
    });
    quote! {
        let __variants: &'static [__uobject::Variant] = const { &[#(#variants),*] };
        unsafe { __uobject::TypeInfo::enumeration::<Self>(__declaration, __variants) }
    }
}

/// Names every field, so that matching all variants proves that they have no others.
fn pattern(variant: &Variant) -> TokenStream {
    let (ident, members) = (&variant.ident, variant.fields.iter().map(|field| &field.member));
    let bindings = (0..variant.fields.len()).map(|index| format_ident!("__{index}"));
    if variant.is_unit {
        quote!(Self::#ident)
    } else {
        quote!(Self::#ident { #(#members: #bindings),* })
    }
}

fn enum_functions(item: &Item) -> TokenStream {
    let (patterns, positions) = (item.variants.iter().map(pattern), 0..item.variants.len());
    let selections =
        item.variants.iter().enumerate().map(|(position, Variant { ident, fields, .. })| {
            let members = fields.iter().map(|field| &field.member);
            let values = fields.iter().map(fields::initial);
            quote!(#position => *self = Self::#ident { #(#members: #values),* },)
        });
    let lend = |function: TokenStream, proxied: TokenStream| {
        let arms = item.variants.iter().flat_map(|variant| {
            variant.fields.iter().enumerate().map(move |field| (pattern(variant), field))
        });
        let arms = arms.map(|(pattern, (index, field))| {
            let (ty, binding) = (&field.ty, format_ident!("__{index}"));
            let value = match field.property().and_then(|property| property.proxy.as_ref()) {
                Some(proxy) => quote!(__uobject::#proxied::<#ty, #proxy>(#binding)),
                None => quote!(__uobject::Checked::<#ty>::#function(#binding)),
            };
            quote!((#pattern, #index) => ::core::option::Option::Some(#value),)
        });
        quote!(match (self, __index) { #(#arms)* _ => ::core::option::Option::None })
    };
    let with_data = item.variants.iter().any(|variant| !variant.fields.is_empty()).then(|| {
        let (shared, exclusive) = (lend(quote!(lend), quote!(ValueRef::proxied)), lend(quote!(lend_mut), quote!(ValueMut::proxied)));
        quote! {
            fn field(&self, __index: ::core::primitive::usize) -> ::core::option::Option<__uobject::ValueRef<'_>> {
                #shared
            }

            fn field_mut(&mut self, __index: ::core::primitive::usize) -> ::core::option::Option<__uobject::ValueMut<'_>> {
                #exclusive
            }
        }
    });
    let variant = if item.variants.is_empty() {
        quote!(match *self {})
    } else {
        quote!(match self { #(#patterns => #positions,)* })
    };
    quote! {
        fn variant(&self) -> ::core::primitive::usize {
            #variant
        }

        fn select(&mut self, __variant: ::core::primitive::usize, _: &__uobject::EnumType) {
            match __variant {
                #(#selections)*
                _ => {}
            }
        }

        #with_data
    }
}
