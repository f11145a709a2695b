//! What a derive has understood of its input.

use proc_macro2::TokenStream;
use syn::{Expr, Generics, Ident, LitStr, Member, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Derive {
    Class,
    Struct,
    Enum,
    Flags,
}

/// Each specifier that is a flag, with its bits in `PropertyFlags`.
pub const PROPERTY_FLAGS: &[(&str, u32)] = &[
    ("transient", 1),
    ("duplicate_transient", 1 << 1),
    ("instanced", 1 << 2),
    ("config", 1 << 3),
    ("global_config", 1 << 3 | 1 << 4),
    ("save_game", 1 << 5),
    ("deprecated", 1 << 6),
    ("edit_anywhere", 0b1111 << 7),
    ("edit_defaults_only", 0b0101 << 7),
    ("edit_instance_only", 0b1010 << 7),
    ("visible_anywhere", 0b1100 << 7),
    ("visible_defaults_only", 0b0100 << 7),
    ("visible_instance_only", 0b1000 << 7),
    ("blueprint_read_only", 1 << 11),
    ("blueprint_read_write", 0b11 << 11),
    ("replicated", REPLICATED),
    ("initial_only", REPLICATED | 1 << 14),
    ("owner_only", REPLICATED | 1 << 15),
    ("skip_owner", REPLICATED | 1 << 16),
    ("searchable", 1 << 17),
];
pub const REPLICATED: u32 = 1 << 13;
pub const EDITABLE: u32 = 0b11 << 7;

/// As above, for `ClassFlags`.
pub const CLASS_FLAGS: &[(&str, u32)] =
    &[("abstract", 1), ("per_object_config", 1 << 1), ("blueprintable", 1 << 3)];

/// What `#[uinterface]` gives the class that describes it.
pub const INTERFACE: u32 = 1 << 2;

pub struct Item {
    pub derive: Derive,
    pub ident: Ident,
    pub generics: Generics,
    /// The path of the uobject crate.
    pub root: TokenStream,
    pub module: Option<LitStr>,
    pub naming: Naming,
    pub class: ClassOptions,
    pub version: Option<Expr>,
    /// A struct's migration. A class has a hook.
    pub migrate: Option<Expr>,
    pub is_packed: bool,
    pub fields: Vec<Field>,
    pub variants: Vec<Variant>,
}

#[derive(Default)]
pub struct ClassOptions {
    pub flags: u32,
    pub manual: bool,
    pub config: Option<LitStr>,
    pub within: Option<Type>,
}

/// What anything with a name can be given.
#[derive(Default)]
pub struct Naming {
    pub name: Option<LitStr>,
    pub aliases: Vec<LitStr>,
    pub tooltip: String,
    pub category: Option<LitStr>,
    pub meta: Vec<(String, String)>,
}

pub struct Variant {
    pub ident: Ident,
    pub naming: Naming,
    pub is_unit: bool,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub member: Member,
    pub ty: Type,
    pub default: Option<Expr>,
    pub role: Role,
}

pub enum Role {
    Property(Box<Property>),
    Base,
    Plain { untraced: bool },
}

#[derive(Default)]
pub struct Property {
    pub naming: Naming,
    /// The flag specifiers as they were written.
    pub flags: Vec<(Ident, u32)>,
    pub min: Option<Expr>,
    pub max: Option<Expr>,
    pub proxy: Option<Type>,
    pub replicated_using: Option<Ident>,
    pub replicated_if: Option<Ident>,
    pub quantize: Option<Expr>,
    /// The properties that its `edit_condition` names.
    pub conditions: Vec<Ident>,
}

impl Naming {
    pub fn name_or(&self, ident: &Ident) -> String {
        self.name
            .as_ref()
            .map_or_else(|| syn::ext::IdentExt::unraw(ident).to_string(), LitStr::value)
    }
}

impl Field {
    pub fn property(&self) -> Option<&Property> {
        if let Role::Property(property) = &self.role { Some(property) } else { None }
    }

    /// The name under which it is stored.
    pub fn name(&self) -> String {
        match (self.property().and_then(|property| property.naming.name.as_ref()), &self.member) {
            (Some(name), _) => name.value(),
            (None, Member::Named(ident)) => syn::ext::IdentExt::unraw(ident).to_string(),
            (None, Member::Unnamed(index)) => index.index.to_string(),
        }
    }
}
