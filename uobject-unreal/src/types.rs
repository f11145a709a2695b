//! The types that tags name, and the values that are read by them.

use crate::native::Native;
use std::ops::Range;
use uobject_core::reflect::Scalar;
use uobject_core::{Name, Value};

/// A struct's or enum's name is a whole path from 5.4 on, a bare name before that, and empty inside an older set or map.
#[derive(Clone)]
pub(crate) enum Ty {
    Bool,
    Number(Scalar),
    String,
    Utf8,
    Name,
    Text,
    Object,
    Weak,
    Soft,
    /// A soft reference as one string, as some save games have it.
    SoftString,
    Guid,
    Enum(Name),
    /// A byte, or an enum's value by name: an older container does not say which.
    ByteOrEnum,
    /// A list of tags.
    Struct(Name),
    /// With whether its reals are doubles.
    Native(&'static Native, bool),
    /// A struct without a name or tags, of this many bytes.
    Opaque(usize),
    Instanced,
    Array(Box<Ty>),
    Set(Box<Ty>),
    Map(Box<Ty>, Box<Ty>),
    Optional(Box<Ty>),
    Unknown(Name),
}

pub(crate) const NUMBERS: [(&str, Scalar); 10] = [
    ("Int8Property", Scalar::I8),
    ("Int16Property", Scalar::I16),
    ("IntProperty", Scalar::I32),
    ("Int64Property", Scalar::I64),
    ("ByteProperty", Scalar::U8),
    ("UInt16Property", Scalar::U16),
    ("UInt32Property", Scalar::U32),
    ("UInt64Property", Scalar::U64),
    ("FloatProperty", Scalar::F32),
    ("DoubleProperty", Scalar::F64),
];

/// What follows the last dot.
pub(crate) fn leaf(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// A type as a tag spells it, such as `MapProperty(NameProperty,IntProperty)`.
#[derive(Clone)]
pub(crate) struct TypeName {
    pub(crate) name: Name,
    pub(crate) parameters: Vec<TypeName>,
}

impl TypeName {
    pub(crate) fn new(name: impl Into<Name>, parameters: impl IntoIterator<Item = Self>) -> Self {
        Self { name: name.into(), parameters: parameters.into_iter().collect() }
    }

    /// The struct or enum that is the first parameter, which has its package as its own.
    fn path(&self) -> Option<Name> {
        let named = self.parameters.first()?;
        Some(named.parameters.first().map_or(named.name.clone(), |package| {
            format!("{}.{}", package.name, named.name).into()
        }))
    }

    pub(crate) fn to_ty(&self) -> Ty {
        let inner = |index: usize| {
            Box::new(
                self.parameters
                    .get(index)
                    .map_or_else(|| Ty::Unknown(self.name.clone()), Self::to_ty),
            )
        };
        let structure = |name| Ty::Struct(Name::from_static(name));
        match self.name.as_str() {
            "BoolProperty" => Ty::Bool,
            "ByteProperty" => match self.path() {
                Some(none) if none == "None" => Ty::Number(Scalar::U8),
                path => path.map_or(Ty::ByteOrEnum, Ty::Enum),
            },
            "EnumProperty" => Ty::Enum(self.path().unwrap_or_default()),
            "StrProperty" => Ty::String,
            "Utf8StrProperty" | "AnsiStrProperty" => Ty::Utf8,
            "NameProperty" => Ty::Name,
            "TextProperty" => Ty::Text,
            "ObjectProperty" | "ClassProperty" | "InterfaceProperty" | "ObjectPtrProperty"
            | "ClassPtrProperty" => Ty::Object,
            "WeakObjectProperty" => Ty::Weak,
            "SoftObjectProperty"
            | "SoftClassProperty"
            | "AssetObjectProperty"
            | "AssetClassProperty" => Ty::Soft,
            "LazyObjectProperty" => Ty::Guid,
            "DelegateProperty" => structure("ScriptDelegate"),
            "MulticastDelegateProperty"
            | "MulticastInlineDelegateProperty"
            | "MulticastSparseDelegateProperty" => structure("MulticastScriptDelegate"),
            "FieldPathProperty" => structure("FieldPath"),
            "StructProperty" => Ty::Struct(self.path().unwrap_or_default()),
            "ArrayProperty" => Ty::Array(inner(0)),
            "SetProperty" => Ty::Set(inner(0)),
            "MapProperty" => Ty::Map(inner(0), inner(1)),
            "OptionalProperty" => Ty::Optional(inner(0)),
            other => NUMBERS
                .iter()
                .find(|number| number.0 == other)
                .map_or_else(|| Ty::Unknown(self.name.clone()), |number| Ty::Number(number.1)),
        }
    }
}

impl std::fmt::Display for TypeName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parameters: Vec<_> = self.parameters.iter().map(Self::to_string).collect();
        if parameters.is_empty() {
            self.name.fmt(f)
        } else {
            write!(f, "{}({})", self.name, parameters.join(","))
        }
    }
}

/// One property. The ranges are of the file's bytes.
pub(crate) struct Tag {
    pub(crate) name: Name,
    /// Its place in an array of fixed length, each of whose elements has a tag.
    pub(crate) index: u32,
    pub(crate) ty: Ty,
    pub(crate) node: Node,
    pub(crate) head: Head,
}

/// Where the parts of a tag are, so that it can be written again with another value.
#[derive(Clone)]
pub(crate) struct Head {
    pub(crate) span: Range<usize>,
    pub(crate) size_at: usize,
    /// The byte that holds a bool's value, and the bit there.
    pub(crate) bool_at: Option<(usize, u8)>,
}

pub(crate) struct Node {
    pub(crate) content: Content,
    pub(crate) span: Range<usize>,
}

pub(crate) enum Content {
    /// A reference is a [`Value::SoftPath`]. An enum's value is a [`Value::Name`], with any prefix.
    Plain(Value),
    Tags(Vec<Tag>),
    /// With the tag that an older array of structs has inside it.
    Array(Vec<Node>, Option<Head>),
    /// A set or a map, as its differences from the default. Without a list of removed keys it replaces the default.
    Entries {
        removed: Option<Vec<Node>>,
        added: Vec<(Node, Option<Node>)>,
    },
    Optional(Option<Box<Node>>),
    Instanced(Option<Box<(Name, Ty, Node)>>),
    /// Of a type that cannot be read, with the reason.
    Unread(String),
}
