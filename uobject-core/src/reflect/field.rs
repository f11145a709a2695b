//! One property of a class, struct or variant.

use super::{Kind, OldValues, Property, Scalar, Type};
use crate::bail;
use crate::base::{Name, PropertyFlags, Result, is_unreal_spelling};
use crate::reflect::{OwnedValue, Reflect, ValueMut};
use std::borrow::Cow;
use std::fmt;

/// Describes one property of a class, or one member of a struct or variant.
#[doc(alias("FProperty", "UPROPERTY"))]
#[derive(Clone)]
pub struct Field {
    name: Name,
    ty: Type,
    offset: u32,
    flags: PropertyFlags,
    meta: Cow<'static, [Meta]>,
}

impl Field {
    /// A field for a class, struct or variant that is made at run time.
    pub fn new(name: impl Into<Name>, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            offset: 0,
            flags: PropertyFlags::empty(),
            meta: Cow::Borrowed(&[]),
        }
    }

    /// A field of the type of `default`, which starts with that value.
    pub fn with_default<T: Property>(name: impl Into<Name>, default: T) -> Self {
        Self::new(name, Type::of::<T>()).with_meta(Meta::Default(OwnedValue::new(default)))
    }

    /// Adds specifiers.
    #[must_use]
    pub fn with_flags(mut self, flags: PropertyFlags) -> Self {
        self.flags |= flags;
        self
    }

    /// Adds a piece of metadata.
    #[must_use]
    pub fn with_meta(mut self, meta: Meta) -> Self {
        self.meta.to_mut().push(meta);
        self
    }

    #[doc(hidden)]
    pub const fn native<T: Property>(
        name: &'static str,
        offset: usize,
        flags: u32,
        meta: &'static [Meta],
    ) -> Self {
        Self::described::<T>(name, offset, flags, meta)
    }

    #[doc(hidden)]
    pub const fn described<T: Reflect>(
        name: &'static str,
        offset: usize,
        flags: u32,
        meta: &'static [Meta],
    ) -> Self {
        assert!(offset <= u32::MAX as usize, "a struct with properties must be smaller than 4 GiB");
        Self {
            name: Name::from_static(name),
            ty: Type::native(T::INFO),
            offset: offset as u32,
            flags: PropertyFlags::from_bits_retain(flags),
            meta: Cow::Borrowed(meta),
        }
    }

    pub(crate) fn moved_to(&self, offset: usize) -> Self {
        let offset = offset.try_into().expect("a struct with properties is smaller than 4 GiB");
        Self { offset, ..self.clone() }
    }

    /// The name under which it is found and stored.
    #[inline]
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Its type.
    #[inline]
    pub const fn ty(&self) -> &Type {
        &self.ty
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.offset as usize
    }

    /// Its specifiers.
    #[inline]
    pub fn flags(&self) -> PropertyFlags {
        self.flags
    }

    /// Its docs, category, aliases and other metadata.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(&self.meta)
    }

    /// The value that a field which was made at run time starts with.
    pub(crate) fn initial_value(&self) -> OwnedValue {
        let mut value = OwnedValue::default_of(&self.ty);
        if let Some(default) = self.metadata().default_value() {
            value.as_mut().copy_from(default.as_ref());
        }
        value
    }

    fn is_spelt_in_unreal(&self, given: &str) -> bool {
        let is_bool = matches!(self.ty.kind(), Kind::Scalar(Scalar::Bool));
        std::iter::once(&self.name)
            .chain(self.metadata().aliases())
            .any(|own| is_unreal_spelling(given, own, is_bool))
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)
    }
}

/// Finds a field by its name, else by an alias, else by Unreal's spelling of either.
pub fn find_field(fields: &[Field], name: &str) -> Option<usize> {
    (fields.iter().position(|field| field.name == name))
        .or_else(|| fields.iter().position(|field| field.metadata().has_alias(name)))
        .or_else(|| fields.iter().position(|field| field.is_spelt_in_unreal(name)))
}

/// Whether the name can stand in a property path.
pub fn is_member_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Checks that every name can stand in a property path, and that none is used twice.
pub(crate) fn check_field_names<'a>(names: impl IntoIterator<Item = &'a Name>) -> Result<()> {
    let mut seen = foldhash::HashSet::default();
    for name in names {
        if !is_member_name(name) {
            bail!(InvalidName, "`{name}` cannot name a member: use letters, digits and `_`");
        }
        if !seen.insert(name) {
            bail!(
                NameTaken,
                "two members are named `{name}`; rename one, or give it `name = \"…\"`"
            );
        }
    }
    Ok(())
}

/// One piece of metadata on a class, type, field or variant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Meta {
    /// The doc comment.
    Tooltip(Name),
    /// The group in which an editor shows it.
    Category(Name),
    /// A former name, which is still understood.
    Alias(Name),
    /// The least value that an edit can give.
    ClampMin(f64),
    /// The greatest value that an edit can give.
    ClampMax(f64),
    /// A key and value of the program's own.
    Custom(Name, Name),
    /// The version of a class's or struct's stored form.
    Version(u32),
    /// The function that a client calls with a replicated property's old value.
    ReplicatedUsing(Name),
    /// The function that says whether a property is replicated at present.
    ReplicatedIf(Name),
    /// The step to which floats are rounded on the network.
    Quantize(f64),
    /// The function that checks the arguments of a client's call.
    Validate(Name),
    /// The function that brings a struct's stored values up to its `version`.
    Migration(fn(ValueMut<'_>, &mut OldValues) -> Result<()>),
    /// What a dynamic delegate passes to its listeners, and what they give back.
    Signature(fn() -> &'static [Type], fn() -> &'static Type),
    /// What a multicast that was made at run time passes.
    ParameterList(Vec<Type>),
    /// The first value of a field that is made at run time.
    Default(OwnedValue),
}

/// All the metadata of a class, type, field or variant.
#[derive(Clone, Copy, Debug)]
pub struct Metadata<'a>(pub(crate) &'a [Meta]);

macro_rules! find_meta {
    ($all:expr, $pattern:pat $(if $guard:expr)? => $found:expr) => {
        $all.0.iter().filter_map(move |meta| match meta {
            $pattern $(if $guard)? => Some($found),
            _ => None,
        })
    };
}

impl<'a> Metadata<'a> {
    /// The doc comment.
    pub fn tooltip(self) -> Option<&'a str> {
        find_meta!(self, Meta::Tooltip(text) => text.as_str()).next()
    }

    /// The `category` specifier.
    pub fn category(self) -> Option<&'a str> {
        find_meta!(self, Meta::Category(text) => text.as_str()).next()
    }

    /// The `alias` specifiers.
    pub fn aliases(self) -> impl Iterator<Item = &'a Name> {
        find_meta!(self, Meta::Alias(name) => name)
    }

    /// The lower and upper bound of the `clamp` specifier.
    pub fn clamp(self) -> (Option<f64>, Option<f64>) {
        (
            find_meta!(self, Meta::ClampMin(min) => *min).next(),
            find_meta!(self, Meta::ClampMax(max) => *max).next(),
        )
    }

    /// The value of `key` in the `meta` specifier.
    pub fn get(self, key: &str) -> Option<&'a str> {
        find_meta!(self, Meta::Custom(name, value) if name == key => value.as_str()).next()
    }

    /// The `version` specifier, or 0.
    pub fn version(self) -> u32 {
        find_meta!(self, Meta::Version(version) => *version).next().unwrap_or(0)
    }

    /// Every piece.
    pub fn iter(self) -> impl Iterator<Item = &'a Meta> {
        self.0.iter()
    }

    pub(crate) fn default_value(self) -> Option<&'a OwnedValue> {
        find_meta!(self, Meta::Default(value) => value).next()
    }

    pub(crate) fn has_alias(self, name: &str) -> bool {
        self.aliases().any(|alias| alias == name)
    }
}
