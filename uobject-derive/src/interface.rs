//! `#[uinterface]`: reads and checks a trait.

use crate::errors::Errors;
use crate::function::{self, OVERRIDABLE};
use crate::{emit, parse, specifiers};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemTrait, TraitItem, parse_quote};

pub fn expand(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut output = match syn::parse2::<ItemTrait>(input.clone()) {
        Ok(item) => interface(item, arguments, &mut errors),
        Err(_) => {
            errors.at(input.clone().into_iter().next(), "`#[uinterface]` goes on a trait");
            input
        }
    };
    output.extend(errors.into_tokens());
    output
}

fn interface(mut item: ItemTrait, arguments: TokenStream, errors: &mut Errors) -> TokenStream {
    let (mut root, mut naming) = (None, parse::naming(&[]));
    let (mut module, mut flags) = (None, Vec::new());
    for specifier in specifiers::parse_list(arguments, errors) {
        match specifier.name().as_str() {
            "crate" => root = parse::crate_specifier(&specifier, errors),
            "module" => module = specifier.text(errors),
            "manual" | "blueprintable" if specifier.flag(errors) => flags.push(specifier.key),
            _ if naming.take(&specifier, errors) => {}
            _ => specifier.unknown(
                "an interface",
                &[&["crate", "module", "manual", "blueprintable"][..], &parse::NAMING].concat(),
                errors,
            ),
        }
    }
    if let Some(parameter) = item.generics.params.first() {
        errors.at(parameter, "an interface has one path, so it cannot be generic");
        return quote!(#item);
    }
    if let Some(bound) = item.supertraits.first() {
        errors.at(bound, "an interface cannot extend another trait; let the class implement both");
        item.supertraits.clear();
    }

    let ident = &item.ident;
    let (this, mut functions) = (quote!(dyn #ident), Vec::new());
    for member in std::mem::take(&mut item.items) {
        let TraitItem::Fn(mut member) = member else {
            errors.at(member, "an interface has only functions");
            continue;
        };
        let Some(mut function) =
            function::parse(&mut member.attrs, &member.sig, item.vis.clone(), &this, errors)
        else {
            continue;
        };
        if !function.has_object() || function.is_override || function.naming.name.is_some() {
            let why = "an interface's function takes `&self`, `&mut self` or `this: This<Self>`, and has neither `override` nor `name`";
            errors.at(&member.sig.ident, why);
            continue;
        }
        function.flags |= OVERRIDABLE;
        functions.push((function, member));
    }

    let (name, aliases, category) =
        (naming.name_or(ident), &naming.aliases, naming.category.iter());
    let meta = naming.meta.iter().map(|(key, value)| {
        let key = quote::format_ident!("r#{key}");
        quote!(meta(#key = #value))
    });
    let module = module.iter();
    let root = root.unwrap_or_else(parse::crate_root);
    let class = parse_quote! {
        #[uclass(crate = #root, name = #name, abstract, __interface, #(#flags,)* #(module = #module,)* #(alias = #aliases,)* #(category = #category,)* #(#meta,)*)]
    };
    emit::interface::declaration(item, class, functions, &root)
}
