//! Writes a type as Rust would spell it.

use super::{
    EnumType, FlagsType, Inner, Kind, ReferenceKind, ReferenceType, Scalar, StructType, Type,
    Variant,
};
use crate::reflect::{
    EnumMut, EnumRef, FlagsMut, Leaf, ListMut, ListRef, MapMut, MapRef, ObjectMut, OptionMut, Plan,
    Properties, PropertiesMut, ProxyMut, ProxyRef, StructMut, StructRef,
};
use std::fmt;

fn leaf(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path => f.write_str("PathBuf"),
            Self::String | Self::Name | Self::Text | Self::Duration | Self::Guid => {
                write!(f, "{self:?}")
            }
            _ => f.write_str(&format!("{self:?}").to_ascii_lowercase()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Scalar(scalar) => scalar.fmt(f),
            Kind::Reference(reference) => {
                let class = leaf(reference.class_path());
                match reference.kind {
                    ReferenceKind::Strong => write!(f, "Option<Obj<{class}>>"),
                    ReferenceKind::Element => write!(f, "Obj<{class}>"),
                    ReferenceKind::Weak => write!(f, "WeakObj<{class}>"),
                    ReferenceKind::Soft => write!(f, "SoftObj<{class}>"),
                    ReferenceKind::Lazy => write!(f, "LazyObj<{class}>"),
                    ReferenceKind::Class => write!(f, "SubclassOf<{class}>"),
                }
            }
            Kind::Struct(_)
                if let (Some(path), Some(parameters)) =
                    (self.path(), self.delegate_parameters()) =>
            {
                let parameters: Vec<_> = parameters.iter().map(Type::to_string).collect();
                let output = self.delegate_output().filter(|output| !output.is::<()>());
                let output = output.map_or(String::new(), |output| format!(" -> {output}"));
                write!(f, "{}<fn({}){output}>", leaf(path), parameters.join(", "))
            }
            Kind::Struct(_) | Kind::Enum(_) | Kind::Flags(_) => {
                f.write_str(self.path().map_or("", |path| leaf(path)))
            }
            Kind::Tuple(tuple) => {
                let members: Vec<_> =
                    tuple.fields().iter().map(|field| field.ty().to_string()).collect();
                write!(f, "({})", members.join(", "))
            }
            Kind::Option(inner) => write!(f, "Option<{}>", inner.ty()),
            Kind::Boxed(inner) => write!(f, "Box<{}>", inner.ty()),
            Kind::Array(inner, len) => write!(f, "[{}; {len}]", inner.ty()),
            Kind::List(inner) => write!(f, "Vec<{}>", inner.ty()),
            Kind::Set(inner) => write!(f, "Set<{}>", inner.ty()),
            Kind::Map(key, value) => write!(f, "Map<{}, {}>", key.ty(), value.ty()),
            Kind::Instanced => f.write_str("InstancedStruct"),
            Kind::Proxy(_) if self.is::<super::GameplayTag>() => f.write_str("GameplayTag"),
            Kind::Proxy(inner) => write!(f, "Via<{}>", inner.ty()),
        }
    }
}

/// `Debug` for the public types that hold functions, or borrow a whole runtime.
macro_rules! debug_by_name {
    ($($name:ident $(<$life:lifetime $(, $parameter:ident)?>)?),*) => {$(
        impl$($(<$parameter>)?)? std::fmt::Debug for $name$(<$life $(, $parameter)?>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
pub(crate) use debug_by_name;

debug_by_name! {
    ObjectMut<'_>, StructRef<'_>, StructMut<'_>, EnumRef<'_>, EnumMut<'_>, FlagsMut<'_>, OptionMut<'_>,
    ListRef<'_>, ListMut<'_>, MapRef<'_>, MapMut<'_>, ProxyRef<'_>, ProxyMut<'_>, Properties<'_>,
    PropertiesMut<'_>, Plan, Leaf, ReferenceType, StructType, EnumType, FlagsType
}

impl fmt::Debug for Inner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty().fmt(f)
    }
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Variant").field(self.name()).finish()
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
