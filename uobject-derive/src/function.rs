//! Reads and checks one function of a `#[umethods]` impl or a `#[uinterface]` trait.

use crate::errors::Errors;
use crate::model::Naming;
use crate::{parse, specifiers};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{
    Attribute, FnArg, GenericArgument, Ident, Pat, PathArguments, ReturnType, Type, Visibility,
};

// The bits of `FunctionFlags`.
pub const STATIC: u32 = 1;
pub const CONST: u32 = 1 << 1;
pub const OVERRIDABLE: u32 = 1 << 2;
const SERVER: u32 = 1 << 4;
const REMOTE: u32 = 0b111 << 4;
const RELIABLE: u32 = 1 << 7;
const CALL_IN_EDITOR: u32 = 1 << 9;
const PREDICTED: u32 = 1 << 10;
/// Has no bit of its own in `FunctionFlags`.
const UNRELIABLE: u32 = 1 << 31;
const FLAGS: &[(&str, u32)] = &[
    ("overridable", OVERRIDABLE),
    ("blueprint_callable", 1 << 3),
    ("server", SERVER),
    ("client", 1 << 5),
    ("multicast", 1 << 6),
    ("predicted", PREDICTED),
    ("reliable", RELIABLE),
    ("unreliable", UNRELIABLE),
    ("exec", 1 << 8),
    ("call_in_editor", CALL_IN_EDITOR),
];

/// Ends the name under which an overridable or remote body is kept, where no call reaches it by accident.
const BODY_SUFFIX: &str = "_implementation";
const MOST_PARAMETERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Shared,
    Exclusive,
    This,
    /// No object, but a borrow of the runtime.
    Runtime,
    None,
}

pub struct Function {
    pub ident: Ident,
    pub visibility: Visibility,
    pub naming: Naming,
    pub flags: u32,
    pub is_override: bool,
    pub validate: Option<Ident>,
    pub receiver: Receiver,
    pub parameters: Vec<(Ident, Type)>,
    /// Without any `Result` around it.
    pub output: Type,
    pub is_fallible: bool,
    pub conditions: Vec<Attribute>,
    pub docs: Vec<Attribute>,
}

impl Function {
    pub fn name(&self) -> String {
        self.naming.name_or(&self.ident)
    }

    pub fn has_object(&self) -> bool {
        !matches!(self.receiver, Receiver::Runtime | Receiver::None)
    }

    /// The Rust name of the code that the user wrote.
    pub fn body(&self) -> Ident {
        match self.is_override || self.flags & (OVERRIDABLE | REMOTE) != 0 {
            true => format_ident!("{}{BODY_SUFFIX}", self.ident),
            false => self.ident.clone(),
        }
    }
}

pub fn is_marker(attribute: &Attribute) -> bool {
    attribute.path().is_ident("ufunction")
}

pub fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

fn is_named(ty: &Type, name: &str) -> bool {
    last_segment(ty).is_some_and(|segment| segment.ident == name)
}

fn receiver(first: Option<&FnArg>, errors: &mut Errors) -> Receiver {
    match first {
        Some(FnArg::Receiver(receiver)) => {
            let tokens: Vec<_> =
                receiver.to_token_stream().into_iter().map(|token| token.to_string()).collect();
            let has = |wanted: &str| tokens.iter().any(|token| token == wanted);
            if !has("&") {
                errors.at(
                    receiver,
                    "the runtime owns the object: take `&self`, `&mut self` or `this: This<Self>`",
                );
            }
            if has("mut") { Receiver::Exclusive } else { Receiver::Shared }
        }
        Some(FnArg::Typed(typed)) => match &*typed.ty {
            ty if is_named(ty, "This") => Receiver::This,
            Type::Reference(reference) if is_named(&reference.elem, "Runtime") => Receiver::Runtime,
            _ => Receiver::None,
        },
        None => Receiver::None,
    }
}

/// The type inside any `Result`, and whether there is one.
fn output(output: &ReturnType) -> (Type, bool) {
    let ReturnType::Type(_, ty) = output else { return (syn::parse_quote!(()), false) };
    if let Some(segment) = last_segment(ty).filter(|segment| segment.ident == "Result")
        && let PathArguments::AngleBracketed(arguments) = &segment.arguments
        && let Some(GenericArgument::Type(inner)) = arguments.args.first()
    {
        return (inner.clone(), true);
    }
    ((**ty).clone(), false)
}

/// Takes any `#[ufunction]` off the attributes. `None` after a mistake in the signature.
pub fn parse(
    attributes: &mut Vec<Attribute>,
    signature: &syn::Signature,
    visibility: Visibility,
    this: &TokenStream,
    errors: &mut Errors,
) -> Option<Function> {
    let (mut naming, mut flags, mut is_override) = (parse::naming(attributes), 0, false);
    let mut validate = None;
    for specifier in specifiers::collect(attributes, "ufunction", errors) {
        let name = specifier.name();
        match FLAGS.iter().find(|flag| flag.0 == name) {
            Some((_, bits)) if specifier.flag(errors) => flags |= bits,
            _ if name == "override" => is_override = specifier.flag(errors),
            _ if name == "validate" => validate = specifier.function(errors),
            _ if naming.take(&specifier, errors) => {}
            _ => {
                let known: Vec<_> = FLAGS
                    .iter()
                    .map(|flag| flag.0)
                    .chain(["override", "validate"])
                    .chain(parse::NAMING)
                    .collect();
                specifier.unknown("a function", &known, errors);
            }
        }
    }
    attributes.retain(|attribute| !is_marker(attribute));
    naming.name.iter().for_each(|name| crate::check::identifier(name, errors));

    if naming.name.is_some() && flags & OVERRIDABLE != 0 {
        // An override knows it by its Rust name.
        naming
            .aliases
            .push(syn::LitStr::new(&signature.ident.unraw().to_string(), signature.ident.span()));
    }

    let before = errors.count();
    if let Some(parameter) = signature.generics.params.first() {
        errors.at(parameter, "a reflected function has one signature, so it cannot be generic");
    }
    if let Some(keyword) = &signature.asyncness {
        errors
            .at(keyword, "a reflected function cannot be `async`: set a timer, or bind a delegate");
    }
    let receiver = receiver(signature.inputs.first(), errors);
    let mut owned = |ty: &Type| {
        if matches!(ty, Type::Reference(_) | Type::ImplTrait(_)) {
            let advice = match ty {
                Type::Reference(reference) if is_named(&reference.elem, "Runtime") => {
                    "for the runtime, take `this: This<Self>` first"
                }
                _ => "write an owned type, such as `String` for `&str`",
            };
            errors.at(ty, format!("a reflected function passes values; {advice}"));
        }
        syn::parse2(parse::replace_self(ty.to_token_stream(), this)).unwrap_or_else(|_| ty.clone())
    };
    let typed = signature.inputs.iter().skip(usize::from(receiver != Receiver::None));
    let parameters: Vec<_> = (typed.enumerate())
        .filter_map(|(position, input)| {
            let FnArg::Typed(typed) = input else { return None };
            let ident = match &*typed.pat {
                Pat::Ident(pattern) => pattern.ident.clone(),
                _ => format_ident!("argument{position}"),
            };
            Some((ident, owned(&typed.ty)))
        })
        .collect();
    let (output, is_fallible) = output(&signature.output);
    let output = owned(&output);
    if parameters.len() > MOST_PARAMETERS {
        errors.at(
            &signature.ident,
            format!(
                "a reflected function has at most {MOST_PARAMETERS} parameters; pass a `UStruct`"
            ),
        );
    }

    let with_path = |name: &str| {
        attributes.iter().filter(|attribute| attribute.path().is_ident(name)).cloned().collect()
    };
    let mut function = Function {
        ident: signature.ident.clone(),
        visibility,
        naming,
        flags,
        is_override,
        validate,
        receiver,
        parameters,
        output,
        is_fallible,
        conditions: with_path("cfg"),
        docs: with_path("doc"),
    };
    let is_sound = errors.count() == before;
    let Naming { name, aliases, category, meta, .. } = &function.naming;
    let is_described =
        name.is_some() || category.is_some() || !aliases.is_empty() || !meta.is_empty();
    if function.is_override && (function.flags != 0 || is_described) {
        errors.at(&signature.ident, "an override has the specifiers of the function that it overrides; write just `override`");
    }
    if function.flags & CALL_IN_EDITOR != 0 && !function.parameters.is_empty() {
        errors.at(&signature.ident, "a button passes no arguments: read them from properties, or write `exec` for the console");
    }
    if let Some(mistake) = remote_mistake(&function) {
        errors.at(&signature.ident, mistake);
        return None;
    }
    function.flags &= !UNRELIABLE;
    if !function.has_object() && function.body() != function.ident {
        errors.at(&signature.ident, "an override is chosen by the object's class; take `&self`, `&mut self` or `this: This<Self>`");
        return None;
    }
    function.flags |= match receiver {
        Receiver::Shared => CONST,
        Receiver::Runtime | Receiver::None => STATIC,
        Receiver::Exclusive | Receiver::This => 0,
    };
    is_sound.then_some(function)
}

fn remote_mistake(function: &Function) -> Option<&'static str> {
    let sides = (function.flags & REMOTE).count_ones();
    let delivery = (function.flags & (RELIABLE | UNRELIABLE)).count_ones();
    let gives_nothing = matches!(&function.output, Type::Tuple(tuple) if tuple.elems.is_empty());
    Some(match (sides, delivery) {
        _ if function.validate.is_some() && function.flags & SERVER == 0 => {
            "only a `server` function is validated"
        }
        _ if function.flags & PREDICTED != 0
            && (function.flags & (SERVER | RELIABLE) != SERVER
                || function.parameters.is_empty()) =>
        {
            "a `predicted` function is `server` and not `reliable`, and its last parameter is the frame's seconds as an `f32`"
        }
        (0, 0) => return None,
        (0 | 2.., _) => "a remote function is one of `server`, `client` and `multicast`",
        (_, 2..) => "a remote function is either `reliable` or `unreliable`",
        _ if !gives_nothing => {
            "a remote call returns nothing: answer with another call, or a replicated property"
        }
        _ if !function.has_object() => {
            "a remote call travels with its actor; take `&self`, `&mut self` or `this: This<Self>`"
        }
        _ => return None,
    })
}

/// A parameter's reflected name. An underscore in front only quietens the compiler.
pub fn parameter_name(ident: &Ident) -> String {
    let name = ident.unraw().to_string();
    name.strip_prefix('_').unwrap_or(&name).to_owned()
}
