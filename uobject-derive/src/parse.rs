//! Reads a derive's input into the model.

use crate::errors::Errors;
use crate::model::*;
use crate::specifiers::{self, Argument, Specifier};
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Expr, Ident, LitStr};

const ATTRIBUTES: [&str; 5] = ["uclass", "ustruct", "uenum", "uflags", "uproperty"];
pub const NAMING: [&str; 4] = ["name", "alias", "category", "meta"];

/// The name under which the user's crate knows ours.
pub fn crate_root() -> TokenStream {
    let mut packages = [("uobject", "uobject"), ("uobject-core", "uobject_core")];
    // Our own crates have the facade only for the examples in their docs.
    if std::env::var("CARGO_PKG_NAME").is_ok_and(|it| it.starts_with("uobject-")) {
        packages.reverse();
    }
    let found = packages.into_iter().find_map(|(package, own)| match crate_name(package) {
        Ok(FoundCrate::Name(name)) => Some(name),
        Ok(FoundCrate::Itself) => Some(own.into()),
        Err(_) => None,
    });
    let name = Ident::new(found.as_deref().unwrap_or("uobject"), Span::call_site());
    quote!(::#name)
}

pub fn crate_specifier(specifier: &Specifier, errors: &mut Errors) -> Option<TokenStream> {
    match &specifier.argument {
        Argument::Value(Expr::Path(path)) => Some(path.to_token_stream()),
        _ => specifier
            .text(errors)
            .and_then(|path| errors.keep(path.parse::<syn::Path>()))
            .map(|path| path.to_token_stream()),
    }
}

pub fn item(input: &DeriveInput, derive: Derive, errors: &mut Errors) -> Option<Item> {
    let (attribute, place) = match derive {
        Derive::Class => ("uclass", "a class"),
        Derive::Struct => ("ustruct", "a struct"),
        Derive::Enum => ("uenum", "an enum"),
        Derive::Flags => ("uflags", "a flags type"),
    };
    let (mut root, mut module, mut class, mut naming) =
        (None, None, ClassOptions::default(), naming(&input.attrs));
    let (mut version, mut migrate) = (None, None);
    let (is_class, is_struct) = (derive == Derive::Class, derive == Derive::Struct);
    for specifier in specifiers::collect(&input.attrs, attribute, errors) {
        let name = specifier.name();
        match (name.as_str(), CLASS_FLAGS.iter().find(|flag| flag.0 == name)) {
            ("crate", _) => root = crate_specifier(&specifier, errors),
            ("module", _) => module = specifier.text(errors),
            (_, Some((_, bits))) if is_class => {
                class.flags |= if specifier.flag(errors) { *bits } else { 0 }
            }
            ("__interface", _) if is_class => class.flags |= INTERFACE,
            ("version", _) if is_class || is_struct => version = specifier.expression(errors),
            ("migrate", _) if is_struct => migrate = specifier.expression(errors),
            ("manual", _) if is_class => class.manual = specifier.flag(errors),
            ("within", _) if is_class => class.within = specifier.ty(errors),
            ("config", _) if is_class && matches!(specifier.argument, Argument::None) => {
                class.config = Some(LitStr::new("Game", specifier.key.span()))
            }
            ("config", _) if is_class => class.config = specifier.text(errors),
            _ if naming.take(&specifier, errors) => {}
            _ => {
                let own: &[&str] = match derive {
                    Derive::Class => &[
                        "abstract",
                        "blueprintable",
                        "per_object_config",
                        "manual",
                        "within",
                        "config",
                        "version",
                    ],
                    Derive::Struct => &["version", "migrate"],
                    Derive::Enum | Derive::Flags => &[],
                };
                specifier.unknown(
                    place,
                    &[&["crate", "module"][..], &NAMING, own].concat(),
                    errors,
                );
            }
        }
    }
    refuse_others(
        &input.attrs,
        &[attribute],
        &format!("on {place}, write `#[{attribute}(…)]`"),
        errors,
    );

    let (_, type_generics, _) = input.generics.split_for_impl();
    let ident = &input.ident;
    let this = quote!(#ident #type_generics);
    let (mut own_fields, mut variants) = (Vec::new(), Vec::new());
    match (&input.data, derive) {
        (Data::Struct(_), Derive::Flags) => {}
        (Data::Struct(data), Derive::Class | Derive::Struct) => {
            own_fields = fields(&data.fields, derive, &this, errors)
        }
        (Data::Enum(data), Derive::Enum) => {
            variants = data.variants.iter().map(|found| variant(found, &this, errors)).collect()
        }
        (data, _) => {
            let advice = match data {
                Data::Struct(_) => "this is a struct: derive `UStruct` or `UClass`",
                Data::Enum(_) => "this is an enum: derive `UEnum`",
                Data::Union(_) => "a union cannot be reflected: use an enum, and derive `UEnum`",
            };
            errors.at(ident, advice);
            return None;
        }
    }
    if let Some(parameter) = input.generics.params.first().filter(|_| is_class) {
        errors.at(parameter, "a class cannot be generic, as it has one path and one default object; put the generic part in a `UStruct`");
        return None;
    }
    if let Some(lifetime) = input.generics.lifetimes().next() {
        errors.at(lifetime, "a property type cannot borrow; own the data instead");
        return None;
    }
    let packed = input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")).find_map(
        |attribute| {
            let tokens = attribute.meta.require_list().ok()?.tokens.clone();
            tokens
                .into_iter()
                .find(|token| matches!(token, TokenTree::Ident(ident) if ident == "packed"))
        },
    );
    if let Some(packed) = &packed {
        errors.at(
            packed,
            "properties are borrowed in place, so they must be aligned; remove `packed`",
        );
    }
    let (ident, generics, root) =
        (ident.clone(), input.generics.clone(), root.unwrap_or_else(crate_root));
    Some(Item {
        derive,
        ident,
        generics,
        root,
        module,
        naming,
        class,
        version,
        migrate,
        is_packed: packed.is_some(),
        fields: own_fields,
        variants,
    })
}

/// An attribute of ours in the wrong place would be ignored without a word.
fn refuse_others(attributes: &[Attribute], allowed: &[&str], advice: &str, errors: &mut Errors) {
    let others = ATTRIBUTES.iter().filter(|name| !allowed.contains(name));
    for name in others {
        for misplaced in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            errors.at(misplaced, format!("`#[{name}]` has no effect here; {advice}"));
        }
    }
}

pub fn naming(attributes: &[Attribute]) -> Naming {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(
        |attribute| match &attribute.meta.require_name_value().ok()?.value {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
    );
    let lines: Vec<_> =
        lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect();
    Naming { tooltip: lines.join("\n").trim().to_owned(), ..Naming::default() }
}

impl Naming {
    /// Takes the specifier if it is one of [`NAMING`].
    pub fn take(&mut self, specifier: &Specifier, errors: &mut Errors) -> bool {
        match (specifier.name().as_str(), &specifier.argument) {
            ("name", _) => self.name = specifier.text(errors),
            ("alias", _) => self.aliases.extend(specifier.text(errors)),
            ("category", _) => self.category = specifier.text(errors),
            ("meta", Argument::List(entries)) => self.meta.extend(
                entries.iter().filter_map(|entry| Some((entry.name(), meta_value(entry, errors)?))),
            ),
            ("meta", _) => errors.at(&specifier.key, "write `meta(key = \"value\", …)`"),
            _ => return false,
        }
        true
    }
}

fn meta_value(entry: &Specifier, errors: &mut Errors) -> Option<String> {
    match &entry.argument {
        Argument::None => Some("true".into()),
        Argument::Value(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => {
            Some(text.value())
        }
        Argument::Value(value @ (Expr::Lit(_) | Expr::Unary(_))) => {
            Some(value.to_token_stream().to_string().replace(' ', ""))
        }
        Argument::Type(ty) => Some(ty.to_token_stream().to_string()),
        _ => entry.text(errors).map(|text| text.value()),
    }
}

fn variant(variant: &syn::Variant, this: &TokenStream, errors: &mut Errors) -> Variant {
    let mut naming = naming(&variant.attrs);
    refuse_others(&variant.attrs, &["uenum"], "on a variant, write `#[uenum(…)]`", errors);
    for specifier in specifiers::collect(&variant.attrs, "uenum", errors) {
        if !naming.take(&specifier, errors) {
            specifier.unknown("a variant", &NAMING, errors);
        }
    }
    let is_unit = matches!(variant.fields, syn::Fields::Unit);
    Variant {
        ident: variant.ident.clone(),
        naming,
        is_unit,
        fields: fields(&variant.fields, Derive::Enum, this, errors),
    }
}

/// Generated code names field types outside any impl, where there is no `Self`.
pub fn replace_self(tokens: TokenStream, this: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => this.clone(),
        TokenTree::Group(group) => {
            let mut replaced = Group::new(group.delimiter(), replace_self(group.stream(), this));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        token => token.into(),
    };
    tokens.into_iter().map(replace).collect()
}

fn fields(
    fields: &syn::Fields,
    derive: Derive,
    this: &TokenStream,
    errors: &mut Errors,
) -> Vec<Field> {
    let parse = |(member, field): (syn::Member, &syn::Field)| {
        let ty = syn::parse2(replace_self(field.ty.to_token_stream(), this))
            .unwrap_or_else(|_| field.ty.clone());
        let mut default = None;
        let marked = field.attrs.iter().find(|attribute| attribute.path().is_ident("uproperty"));
        let (allowed, advice): (&[_], _) = match derive {
            Derive::Enum => (&["uproperty"], "on a variant's field, write `#[uproperty(…)]`"),
            _ => {
                (&["uproperty", "uclass"], "on a field, write `#[uproperty(…)]` or `#[uclass(…)]`")
            }
        };
        refuse_others(&field.attrs, allowed, advice, errors);
        let mut role = plain_role(field, derive, &mut default, errors);
        match (marked, &role) {
            (Some(_), _) if let Some(default) = &default => {
                errors.at(default, "a property's default goes in `#[uproperty(default = …)]`")
            }
            (Some(marked), Role::Base) => {
                errors.at(marked, "the base's properties are inherited; remove `#[uproperty]`")
            }
            (Some(marked), Role::Plain { untraced: true }) => errors.at(
                marked,
                "a property is always traced; remove either `#[uproperty]` or `untraced`",
            ),
            _ if marked.is_some() || derive == Derive::Enum => {
                role = Role::Property(Box::new(property(field, &mut default, errors)))
            }
            _ => {}
        }
        Field { member, ty, default, role }
    };
    fields.members().zip(fields).map(parse).collect()
}

fn plain_role(
    field: &syn::Field,
    derive: Derive,
    default: &mut Option<Expr>,
    errors: &mut Errors,
) -> Role {
    let mut role = Role::Plain { untraced: false };
    let specifiers = specifiers::collect(&field.attrs, "uclass", errors);
    if let Some(other) = specifiers.iter().find(|specifier| specifier.key != "base")
        && specifiers.iter().any(|specifier| specifier.key == "base")
    {
        errors.at(
            &other.key,
            "a base is traced, and starts from its own defaults; write just `base`",
        );
    }
    for specifier in specifiers {
        match specifier.name().as_str() {
            "base" if derive == Derive::Class && specifier.flag(errors) => role = Role::Base,
            "base" => errors
                .at(&specifier.key, "only a class has a base; make this field a `#[uproperty]`"),
            "untraced" if matches!(role, Role::Base) => {}
            "untraced" if specifier.flag(errors) => role = Role::Plain { untraced: true },
            "default" => *default = specifier.expression(errors),
            _ => {
                specifier.unknown("a field", &["base", "untraced", "default"], errors);
                role = Role::Plain { untraced: true };
            }
        }
    }
    role
}

fn property(field: &syn::Field, default: &mut Option<Expr>, errors: &mut Errors) -> Property {
    let mut property = Property { naming: naming(&field.attrs), ..Property::default() };
    for specifier in specifiers::collect(&field.attrs, "uproperty", errors) {
        let name = specifier.name();
        match (name.as_str(), PROPERTY_FLAGS.iter().find(|flag| flag.0 == name)) {
            (_, Some((_, bits))) if specifier.flag(errors) => {
                property.flags.push((specifier.key, *bits))
            }
            ("default", _) => *default = specifier.expression(errors),
            ("replicated_using" | "replicated_if", _) => {
                let own = if name == "replicated_if" {
                    &mut property.replicated_if
                } else {
                    &mut property.replicated_using
                };
                *own = specifier.function(errors);
                property.flags.push((specifier.key, REPLICATED));
            }
            ("edit_condition", _) => {
                let condition = specifier.expression(errors);
                let text = condition.and_then(|condition| {
                    crate::condition::text(&condition, &mut property.conditions, errors)
                });
                property.naming.meta.extend(text.map(|text| (name, text)));
            }
            ("quantize", _) => property.quantize = specifier.expression(errors),
            ("with", _) => property.proxy = specifier.ty(errors),
            ("clamp", _) => (property.min, property.max) = clamp(&specifier, errors),
            _ if property.naming.take(&specifier, errors) => {}
            _ => {
                let known: Vec<_> = [
                    "default",
                    "with",
                    "clamp",
                    "replicated_using",
                    "replicated_if",
                    "quantize",
                    "edit_condition",
                ]
                .into_iter()
                .chain(NAMING)
                .chain(PROPERTY_FLAGS.iter().map(|flag| flag.0))
                .collect();
                specifier.unknown("a property", &known, errors);
            }
        }
    }
    property
}

fn clamp(specifier: &Specifier, errors: &mut Errors) -> (Option<Expr>, Option<Expr>) {
    match &specifier.argument {
        Argument::Value(Expr::Range(range))
            if range.end.is_none() || matches!(range.limits, syn::RangeLimits::Closed(_)) =>
        {
            return (range.start.as_deref().cloned(), range.end.as_deref().cloned());
        }
        Argument::List(bounds)
            if !bounds.is_empty()
                && bounds.iter().all(|bound| bound.key == "min" || bound.key == "max") =>
        {
            let mut bound =
                |name| bounds.iter().find(|bound| bound.key == name)?.expression(errors);
            return (bound("min"), bound("max"));
        }
        _ => errors.at(
            &specifier.key,
            "write `clamp = 0.0..=1.0`, `clamp = 0..`, or `clamp(min = 0, max = 9)`",
        ),
    }
    (None, None)
}
