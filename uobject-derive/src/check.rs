//! Finds the mistakes that need no type information.

use crate::errors::Errors;
use crate::model::*;
use quote::ToTokens;
use syn::{Expr, LitStr};

const CONFLICTS: &[(&str, &str, &str)] = &[
    ("transient", "save_game", "a transient property is never saved"),
    ("deprecated", "save_game", "a deprecated property is never saved"),
    ("transient", "deprecated", "a transient property is never loaded"),
    ("blueprint_read_only", "blueprint_read_write", "a script may write it or not"),
    ("owner_only", "skip_owner", "no client would get it"),
    ("config", "global_config", "`global_config` includes `config`"),
];

pub fn item(item: &Item, errors: &mut Errors) {
    [&item.naming.name, &item.module, &item.class.config]
        .into_iter()
        .flatten()
        .for_each(|name| identifier(name, errors));
    fields(&item.fields, item.derive, errors);
    for variant in &item.variants {
        variant.naming.name.iter().for_each(|name| identifier(name, errors));
        fields(&variant.fields, item.derive, errors);
    }
    unique(
        item.variants.iter().map(|variant| {
            (variant.naming.name_or(&variant.ident), &variant.naming, &variant.ident)
        }),
        errors,
    );
    if let (Some(migrate), None) = (&item.migrate, &item.version) {
        errors.at(migrate, "a migration runs when the stored version is older; add `version = 1`");
    }
    if item.derive == Derive::Enum && item.variants.is_empty() {
        errors.at(&item.ident, "a property needs a value: give the enum a variant");
    }
    for second in item.fields.iter().filter(|field| matches!(field.role, Role::Base)).skip(1) {
        errors.at(&second.member, "a class has one base; remove this `#[uclass(base)]`, and hold the other part as a subobject or a `UStruct`");
    }
}

pub fn identifier(name: &LitStr, errors: &mut Errors) {
    if name.value().is_empty() || !name.value().chars().all(|c| c.is_alphanumeric() || c == '_') {
        errors.at(name, "a name consists of letters, digits and `_`");
    }
}

fn unique<'a, T: ToTokens + 'a>(
    members: impl Iterator<Item = (String, &'a Naming, &'a T)>,
    errors: &mut Errors,
) {
    let mut seen: Vec<String> = Vec::new();
    for (name, naming, member) in members {
        let own = (
            name,
            naming.name.as_ref().map_or(member.to_token_stream(), ToTokens::to_token_stream),
        );
        for (name, tokens) in std::iter::once(own)
            .chain(naming.aliases.iter().map(|alias| (alias.value(), alias.to_token_stream())))
        {
            if seen.iter().any(|seen| seen.eq_ignore_ascii_case(&name)) {
                errors.at(tokens, format!("the name `{name}` is used already, and names ignore case; choose another with `name = \"…\"`"));
            }
            seen.push(name);
        }
    }
}

fn number(expression: &Expr) -> Option<f64> {
    expression.to_token_stream().to_string().replace([' ', '_'], "").parse().ok()
}

/// Refuses the specifiers that do nothing without another. A member follows the property that holds it.
fn idle_specifiers(property: &Property, derive: Derive, errors: &mut Errors) {
    let lacks =
        |bits| derive == Derive::Class && property.flags.iter().all(|flag| flag.1 & bits == 0);
    match &property.quantize {
        Some(step) if number(step).is_some_and(|step| step <= 0.0) => {
            errors.at(step, "the step must be above zero")
        }
        Some(step) if lacks(REPLICATED) => {
            errors.at(step, "only what is sent is quantized; add `replicated`")
        }
        _ => {}
    }
    if let Some(name) = property.conditions.first().filter(|_| lacks(EDITABLE)) {
        errors.at(
            name,
            "this condition guards nothing; add `edit_anywhere`, or another `edit_` specifier",
        );
    }
}

fn fields(fields: &[Field], derive: Derive, errors: &mut Errors) {
    let properties = || fields.iter().filter_map(|field| Some((field, field.property()?)));
    unique(
        properties().map(|(field, property)| (field.name(), &property.naming, &field.member)),
        errors,
    );
    for (_, property) in properties() {
        property.naming.name.iter().for_each(|name| identifier(name, errors));
        // The derive cannot see a base's properties, so the editor checks those names.
        let has_base = fields.iter().any(|field| matches!(field.role, Role::Base));
        for name in property.conditions.iter().filter(|_| !has_base) {
            if !properties().any(|(field, _)| syn::ext::IdentExt::unraw(name) == field.name()) {
                errors.at(name, format!("there is no property `{name}` beside this one"));
            }
        }
        if let (Some(min), Some(max)) = (&property.min, &property.max)
            && number(min).zip(number(max)).is_some_and(|(min, max)| min > max)
        {
            errors.at(min, "the lower bound is above the upper; swap them");
        }
        idle_specifiers(property, derive, errors);
        for (position, (second, _)) in property.flags.iter().enumerate() {
            let is_access = |flag: &syn::Ident| {
                ["edit_", "visible_"].iter().any(|family| flag.to_string().starts_with(family))
            };
            let conflict = property.flags[..position].iter().find_map(|(first, _)| {
                let listed = CONFLICTS
                    .iter()
                    .find(|(a, b, _)| first == a && second == b || first == b && second == a)
                    .map(|conflict| conflict.2);
                Some((
                    first,
                    listed.or((is_access(first) && is_access(second))
                        .then_some("a property has one edit or visible specifier"))?,
                ))
            });
            if let Some((first, why)) = conflict {
                errors
                    .at(second, format!("`{second}` conflicts with `{first}`: {why}; remove one"));
            } else if derive != Derive::Class
                && (second.to_string().ends_with("config")
                    || second.to_string().starts_with("blueprint_")
                    || second.to_string().starts_with("replicated")
                    || ["initial_only", "owner_only", "skip_owner"]
                        .iter()
                        .any(|name| second == name))
            {
                errors.at(second, format!("`{second}` has no effect on a member; put it on the class's property that holds this value"));
            }
        }
    }
}
