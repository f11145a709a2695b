//! The syntax of `#[attribute(flag, key = value, list(…))]`.

use crate::errors::Errors;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, LitStr, Token, Type};

/// Their values are types or paths, which do not all parse as expressions.
const TAKE_A_TYPE: [&str; 2] = ["within", "with"];

pub struct Specifier {
    pub key: Ident,
    pub argument: Argument,
}

pub enum Argument {
    None,
    Value(Expr),
    Type(Type),
    List(Vec<Specifier>),
}

impl Parse for Specifier {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let key = Ident::parse_any(input)?;
        let argument = if input.parse::<Option<Token![=]>>()?.is_some() {
            match TAKE_A_TYPE.iter().any(|name| key == name) {
                true if input.peek(LitStr) => Argument::Type(input.parse::<LitStr>()?.parse()?),
                true => Argument::Type(input.parse()?),
                false => Argument::Value(input.parse()?),
            }
        } else if input.peek(syn::token::Paren) {
            let inside;
            syn::parenthesized!(inside in input);
            Argument::List(
                Punctuated::<Self, Token![,]>::parse_terminated(&inside)?.into_iter().collect(),
            )
        } else {
            Argument::None
        };
        Ok(Self { key, argument })
    }
}

/// Adds the specifiers in `tokens` to those that were given already.
fn extend(all: &mut Vec<Specifier>, tokens: TokenStream, errors: &mut Errors) {
    let parsed = errors.keep(Punctuated::<Specifier, Token![,]>::parse_terminated.parse2(tokens));
    for specifier in parsed.into_iter().flatten() {
        let key = &specifier.key;
        if key != "alias" && key != "meta" && all.iter().any(|earlier| earlier.key == *key) {
            errors.at(key, format!("`{key}` is given twice; remove one"));
        } else {
            all.push(specifier);
        }
    }
}

pub fn parse_list(tokens: TokenStream, errors: &mut Errors) -> Vec<Specifier> {
    let mut all = Vec::new();
    extend(&mut all, tokens, errors);
    all
}

/// The specifiers of every attribute with this name.
pub fn collect(attributes: &[Attribute], name: &str, errors: &mut Errors) -> Vec<Specifier> {
    let mut all = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
        match &attribute.meta {
            syn::Meta::Path(_) => {}
            syn::Meta::List(list) => extend(&mut all, list.tokens.clone(), errors),
            syn::Meta::NameValue(_) => errors.at(attribute, format!("write `#[{name}(…)]`")),
        }
    }
    all
}

impl Specifier {
    /// The name of a function of the same class.
    pub fn function(&self, errors: &mut Errors) -> Option<Ident> {
        if let Argument::Value(Expr::Path(path)) = &self.argument
            && let Some(ident) = path.path.get_ident()
        {
            return Some(ident.clone());
        }
        errors.at(
            &self.key,
            format!("write `{} = name`, with a `#[ufunction]` of this class", self.key),
        );
        None
    }

    pub fn name(&self) -> String {
        self.key.unraw().to_string()
    }

    pub fn flag(&self, errors: &mut Errors) -> bool {
        if !matches!(self.argument, Argument::None) {
            errors.at(&self.key, format!("`{0}` takes no value; write just `{0}`", self.key));
        }
        true
    }

    pub fn text(&self, errors: &mut Errors) -> Option<LitStr> {
        match &self.argument {
            Argument::Value(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => {
                return Some(text.clone());
            }
            Argument::Value(value) => errors.at(value, format!("write `{} = \"…\"`", self.key)),
            _ => errors.at(&self.key, format!("write `{} = \"…\"`", self.key)),
        }
        None
    }

    pub fn expression(&self, errors: &mut Errors) -> Option<Expr> {
        let Argument::Value(value) = &self.argument else {
            errors.at(&self.key, format!("write `{} = value`", self.key));
            return None;
        };
        Some(value.clone())
    }

    pub fn ty(&self, errors: &mut Errors) -> Option<Type> {
        let Argument::Type(ty) = &self.argument else {
            errors.at(&self.key, format!("write `{} = SomeType`", self.key));
            return None;
        };
        Some(ty.clone())
    }

    pub fn unknown(&self, place: &str, known: &[&str], errors: &mut Errors) {
        let fold = |name: &str| name.replace('_', "").to_lowercase();
        let distance = |known: &&&str| strsim::osa_distance(&fold(&self.name()), &fold(known));
        let advice = match known
            .iter()
            .min_by_key(distance)
            .filter(|nearest| distance(nearest) <= (nearest.len() / 3).max(1))
        {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!(
                "it takes {}",
                known.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            ),
        };
        errors.at(&self.key, format!("`{}` is not a specifier of {place}; {advice}", self.key));
    }
}
