//! What classes, structs and variants emit for their fields.

use super::functions::checked_name;
use super::metadata;
use crate::model::{Field, Item, Role};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, Type};

/// A span that points at the user's tokens, but counts as generated code for lints.
pub fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

/// A `&'static [Field]`. With an `owner`, they have its offsets.
pub fn descriptors(fields: &[Field], owner: Option<&TokenStream>) -> TokenStream {
    let describe = |field: &Field| {
        let (property, Field { member, ty, .. }, name) = (field.property()?, field, field.name());
        let offset =
            owner.map_or(quote!(0), |owner| quote!(__uobject::offset_of!(#owner, #member)));
        let flags = property.flags.iter().fold(0, |all, flag| all | flag.1);
        let bounds = [(quote!(ClampMin), &property.min), (quote!(ClampMax), &property.max)];
        let bounds = bounds.into_iter().filter_map(|(variant, bound)| {
            let bound = bound.as_ref()?;
            Some(quote!(__uobject::Meta::#variant({ let bound = #bound; bound } as ::core::primitive::f64)))
        });
        let functions = [
            (quote!(ReplicatedUsing), &property.replicated_using, quote!(fn(#ty))),
            (quote!(ReplicatedIf), &property.replicated_if, quote!(fn() -> bool)),
        ];
        let functions = functions.into_iter().filter_map(|(variant, function, signature)| {
            Some(checked_name(variant, owner?, function.as_ref()?, signature))
        });
        let step = property.quantize.iter().map(|step| quote!(__uobject::Meta::Quantize(#step)));
        let meta = metadata(&property.naming, bounds.chain(functions).chain(step));
        let constructor = property
            .proxy
            .as_ref()
            .map_or(quote!(native::<#ty>), |proxy| quote!(proxied::<#ty, #proxy>));
        let descriptor = quote!(__uobject::Field::#constructor(#name, #offset, #flags, #meta));
        Some(match property.min.is_some() || property.max.is_some() {
            true if property.proxy.is_none() => {
                quote!({ __uobject::require_numeric::<#ty>(); #descriptor })
            }
            _ => descriptor,
        })
    };
    let descriptors = fields.iter().filter_map(describe);
    quote!(const { &[#(#descriptors),*] })
}

/// Fails to compile unless each described field has exactly its declared type and is aligned,
/// which an attribute macro that runs after the derive could change.
pub fn proof(item: &Item, this: &TokenStream) -> TokenStream {
    let described = item.fields.iter().filter(|field| !matches!(field.role, Role::Plain { .. }));
    let (members, types): (Vec<_>, Vec<_>) =
        described.map(|field| (&field.member, &field.ty)).unzip();
    quote!(let _ = |__this: &#this| { #(let _: *const #types = &raw const *&__this.#members;)* };)
}

/// The value of `default = …`, in which a string stands for any text type.
pub fn given_default(field: &Field) -> Option<TokenStream> {
    let ty = &field.ty;
    Some(match field.default.as_ref()? {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => {
            let value = quote_spanned!(at(text)=> __uobject::FromText::from_text(#text));
            quote!({ let value: #ty = #value; value })
        }
        value => value.to_token_stream(),
    })
}

/// The value that a field starts with.
pub fn initial(field: &Field) -> TokenStream {
    let ty = &field.ty;
    given_default(field).unwrap_or_else(|| match &field.role {
        Role::Property(property) => match &property.proxy {
            Some(proxy) => quote!(<#proxy as __uobject::Proxy<#ty>>::initial()),
            None => quote!(__uobject::Checked::<#ty>::initial()),
        },
        Role::Base => quote!(__uobject::Checked::<#ty>::field_defaults()),
        Role::Plain { .. } => quote!(<#ty as __uobject::FieldDefault>::field_default()),
    })
}

pub fn mentions(ty: &Type, ident: &syn::Ident) -> bool {
    fn search(tokens: TokenStream, wanted: &syn::Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => ident == *wanted,
            TokenTree::Group(group) => search(group.stream(), wanted),
            _ => false,
        })
    }
    search(ty.to_token_stream(), ident)
}

/// A type and those written inside it, so that a handle shows even in a container that we do not know.
fn nested_types(ty: &Type) -> Vec<&Type> {
    struct Collect<'a>(Vec<&'a Type>);

    impl<'a> Visit<'a> for Collect<'a> {
        fn visit_type(&mut self, ty: &'a Type) {
            let is_marker = |path: &syn::Path| {
                path.segments.last().is_some_and(|last| last.ident == "PhantomData")
            };
            match ty {
                Type::Path(path) if is_marker(&path.path) => {}
                // A bare name may be a constant, which only the whole type's answer can cover.
                Type::Path(path)
                    if !self.0.is_empty()
                        && path
                            .path
                            .get_ident()
                            .is_some_and(|name| !name.to_string().contains(char::is_lowercase)) => {
                }
                Type::Path(_)
                | Type::Tuple(_)
                | Type::Array(_)
                | Type::Slice(_)
                | Type::Paren(_)
                | Type::Group(_)
                | Type::Macro(_) => {
                    self.0.push(ty);
                    syn::visit::visit_type(self, ty);
                }
                _ => {}
            }
        }

        fn visit_expr(&mut self, _: &'a Expr) {}
    }

    let mut collect = Collect(Vec::new());
    collect.visit_type(ty);
    collect.0
}

fn types_behind_via(ty: &Type) -> Vec<&Type> {
    let is_via = |ty: &syn::Type| matches!(ty, syn::Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Via"));
    nested_types(ty).into_iter().filter(|ty| is_via(ty)).flat_map(nested_types).collect()
}

/// Statements that fail to compile if a plain or proxied field holds a handle, each with
/// whether it depends on a generic parameter.
pub fn untraced_checks(item: &Item) -> Vec<(TokenStream, bool)> {
    let check = |field: &Field| {
        let (types, message) = match &field.role {
            Role::Plain { untraced: false } => (
                nested_types(&field.ty),
                format!(
                    "`{}` holds an `Obj` that the collector cannot see: add `#[uproperty]`, use `WeakObj` or `Root`, or mark it `#[uclass(untraced)]`",
                    field.name()
                ),
            ),
            Role::Property(property) => (
                if property.proxy.is_some() {
                    nested_types(&field.ty)
                } else {
                    types_behind_via(&field.ty)
                },
                format!(
                    "`{}` holds an `Obj` behind a proxy, where the collector cannot see it: use `WeakObj` or `Root`",
                    field.name()
                ),
            ),
            _ => return None,
        };
        types.first()?;
        let holds = quote!(false #(|| __uobject::Probe::<#types>::HOLDS_HANDLE)*);
        let refuse = quote_spanned!(field.member.span()=> ::core::panic!(#message));
        let is_generic = item
            .generics
            .type_params()
            .map(|parameter| &parameter.ident)
            .chain(item.generics.const_params().map(|parameter| &parameter.ident));
        Some((
            quote!(if #holds { #refuse }),
            is_generic.into_iter().any(|parameter| mentions(&field.ty, parameter)),
        ))
    };
    item.fields.iter().filter_map(check).collect()
}
