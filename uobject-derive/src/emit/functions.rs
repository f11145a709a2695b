//! The descriptors of functions, and the calls on handles.

use super::{anonymous, fields::at, metadata};
use crate::function::{Function, OVERRIDABLE, Receiver, parameter_name};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, Type, Visibility};

fn signature(function: &Function) -> TokenStream {
    let types = function.parameters.iter().map(|parameter| &parameter.1);
    let output = &function.output;
    quote!(fn(#(#types),*) -> #output)
}

fn constant_name(function: &Ident) -> Ident {
    format_ident!("{}_FN", function.unraw().to_string().to_uppercase())
}

/// A `Meta` that names a function, and compiles only if `owner` has that with this signature.
pub fn checked_name(
    variant: TokenStream,
    owner: &impl quote::ToTokens,
    function: &Ident,
    signature: TokenStream,
) -> TokenStream {
    let (mut constant, name) = (constant_name(function), function.unraw().to_string());
    constant.set_span(at(function));
    let found = quote_spanned!(at(function)=> const { &<#owner>::#constant });
    quote!({
        let _: &__uobject::FunctionRef<_, #signature> = #found;
        __uobject::Meta::#variant(__uobject::Name::from_static(#name))
    })
}

/// The constant that names the function, for an impl of its class or interface.
pub fn constant(function: &Function, owner: &TokenStream) -> TokenStream {
    let Function { visibility, conditions, .. } = function;
    let (ident, name, signature) =
        (constant_name(&function.ident), function.name(), signature(function));
    let docs = format!("Names `{name}`, for a dynamic delegate or `Runtime::call`.");
    quote! {
        #(#conditions)* #[doc = #docs]
        #visibility const #ident: __uobject::FunctionRef<#owner, #signature> = __uobject::FunctionRef::native(#name);
    }
}

/// The trait method that calls the function on a handle. The runtime comes last, so that the other
/// arguments can still read it.
pub fn call(
    function: &Function,
    owner: &TokenStream,
    bound: TokenStream,
    root: &TokenStream,
) -> TokenStream {
    let Function { ident, output, conditions, docs, .. } = function;
    let (names, types): (Vec<_>, Vec<_>) =
        function.parameters.iter().map(|(name, ty)| (name, ty)).unzip();
    let (constant, rt) = (constant_name(ident), Ident::new("rt", Span::mixed_site()));
    quote! {
        #(#conditions)* #(#docs)* #[inline]
        #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::wrong_self_convention, clippy::used_underscore_binding)]
        fn #ident(self, #(#names: #types,)* #rt: &mut #root::__private::Runtime) -> #root::__private::Result<#output> #bound {
            #rt.call(self, const { &<#owner>::#constant }, (#(#names,)*))
        }
    }
}

/// Where the shim finds its object.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Class(&'a Type),
    /// An interface's default, whose receiver is a class without fields.
    Default(&'a Ident),
}

/// A `Function`, whose body is the function `path`, if there is one.
pub fn descriptor(
    function: &Function,
    target: Target<'_>,
    path: Option<TokenStream>,
) -> TokenStream {
    let Function { flags, is_override, conditions, .. } = function;
    let arguments: Vec<_> =
        (0..function.parameters.len()).map(|position| format_ident!("__{position}")).collect();
    let receiver = match (function.receiver, target) {
        (Receiver::Shared, Target::Class(class)) => {
            quote!(__rt.try_get(__object.retype::<#class>())?,)
        }
        (Receiver::Exclusive, Target::Class(class)) => {
            quote!(__rt.try_get_mut(__object.retype::<#class>())?,)
        }
        (Receiver::Shared, Target::Default(class)) => quote!(&#class,),
        (Receiver::Exclusive, Target::Default(class)) => quote!(&mut #class,),
        (Receiver::This, _) => quote!(__uobject::This::new(__rt, __object),),
        (Receiver::Runtime, _) => quote!(__rt,),
        (Receiver::None, _) => quote!(),
    };
    let unwrap = function.is_fallible.then(|| quote_spanned!(at(&function.ident)=> ?));
    let shim = path.map_or(quote!(::core::option::Option::None), |path| {
        quote!(::core::option::Option::Some(|__rt, __object, (#(#arguments,)*)| {
            ::core::result::Result::Ok(#path(#receiver #(#arguments),*) #unwrap)
        }))
    });
    let parameters = function.parameters.iter().map(|(ident, ty)| {
        let name = parameter_name(ident);
        quote!(__uobject::Field::described::<#ty>(#name, 0, 0, &[]))
    });
    let types = function.parameters.iter().map(|parameter| &parameter.1);
    let validation = match (&function.validate, target) {
        (Some(check), Target::Class(class)) => {
            Some(checked_name(quote!(Validate), class, check, quote!(fn(#(#types),*) -> bool)))
        }
        (Some(check), _) => Some(
            quote_spanned!(at(check)=> ::core::compile_error!("`validate` is for the function of a class")),
        ),
        (None, _) => None,
    };
    let (name, signature, meta) =
        (function.name(), signature(function), metadata(&function.naming, validation));
    quote! {
        #(#conditions)*
        __uobject::Function::native::<#signature>(#name, (#flags, #is_override), const { &[#(#parameters),*] }, #meta, #shim)
    }
}

pub fn submit(
    class: &impl quote::ToTokens,
    descriptors: impl Iterator<Item = TokenStream>,
) -> TokenStream {
    super::submit(
        quote!(__uobject::ClassEntry::Functions(<#class as __uobject::UClass>::info, const { &[#(#descriptors),*] })),
    )
}

/// A method that subclasses reach through `Deref`, and that gives them the signature.
fn overridable_marker(function: &Function) -> Ident {
    format_ident!("{}_is_overridable", function.ident, span = function.ident.span())
}

pub fn of_class(
    class: &Type,
    functions: &[Function],
    calls: &Ident,
    root: &TokenStream,
) -> TokenStream {
    if functions.is_empty() {
        return TokenStream::new();
    }
    let owner = quote!(#class);
    let (overrides, declared): (Vec<_>, Vec<_>) =
        functions.iter().partition(|function| function.is_override);
    let constants = declared.iter().map(|function| constant(function, &owner));
    let markers =
        declared.iter().filter(|function| function.flags & OVERRIDABLE != 0).map(|function| {
            let (marker, signature, conditions) =
                (overridable_marker(function), signature(function), &function.conditions);
            quote! {
                #(#conditions)* #[doc(hidden)]
                pub fn #marker(&self) -> __uobject::Overridable<#signature> {
                    __uobject::Overridable(::core::marker::PhantomData)
                }
            }
        });
    let checks = overrides.iter().map(|function| {
        let (marker, signature, conditions) = (overridable_marker(function), signature(function), &function.conditions);
        let inherited = quote_spanned!(at(&function.ident)=> __this.#marker());
        quote!(#(#conditions)* const _: fn(&#class) -> __uobject::Overridable<#signature> = |__this| #inherited;)
    });
    let entry = submit(
        class,
        functions.iter().map(|function| {
            let body = function.body();
            descriptor(function, Target::Class(class), Some(quote!(<#class>::#body)))
        }),
    );
    let hidden = anonymous(
        root,
        quote! {
            #[allow(dead_code, private_interfaces)]
            impl #class { #(#constants)* #(#markers)* }
            #(#checks)*
            #entry
        },
    );

    let on_objects = declared.into_iter().filter(|function| function.has_object());
    let (private, exported): (Vec<_>, Vec<_>) =
        on_objects.partition(|function| matches!(function.visibility, Visibility::Inherited));
    let private_calls =
        if exported.is_empty() { calls.clone() } else { format_ident!("Private{calls}") };
    let traits = [
        calls_trait(class, &exported, calls, root),
        calls_trait(class, &private, &private_calls, root),
    ];
    quote!(#hidden #(#traits)*)
}

/// A trait that is as visible as the most visible of the functions.
fn calls_trait(
    class: &Type,
    on_objects: &[&Function],
    calls: &Ident,
    root: &TokenStream,
) -> TokenStream {
    let owner = quote!(#class);
    let width = |visibility: &&Visibility| matches!(visibility, Visibility::Public(_));
    let Some(visibility) = on_objects.iter().map(|function| &function.visibility).max_by_key(width)
    else {
        return TokenStream::new();
    };
    let methods = on_objects.iter().map(|function| call(function, &owner, quote!(), root));
    let bound = quote!(#root::__private::Receiver<Class: #root::__private::IsA<#class>>);
    let docs = format!(
        "The functions of `{owner}`, as calls on a handle. Each reaches the override of the object's class."
    );
    quote! {
    #[doc = #docs]
            #[allow(dead_code, missing_docs, private_bounds, private_interfaces)]
            #visibility trait #calls: #bound { #(#methods)* }
            #[automatically_derived]
            impl<__Receiver: #bound> #calls for __Receiver {}
        }
}
