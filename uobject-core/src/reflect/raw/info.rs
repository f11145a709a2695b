//! The constant descriptor of a type.

use crate::reflect::{
    Declaration, Entries, Enum, EnumType, Field, FlagSet, FlagsType, Holds, Kind, List, Optional,
    Proxied, ReferenceKind, Scalar, StructType, Type, Variant,
};
use std::alloc::Layout;
use std::any::TypeId;
use std::borrow::Cow;
use std::mem::needs_drop;

/// A type that can stand somewhere in a property.
///
/// # Safety
/// `INFO` must describe `Self`, and come from one of [`TypeInfo`]'s constructors.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a property",
    label = "not a property type",
    note = "`SmallVec`, `IndexMap`, `IndexSet` and `Uuid` need uobject's features `smallvec`, `indexmap` and `uuid`",
    note = "derive `UStruct`, `UEnum` or `UFlags` on a type of your own; wrap another crate's type as `Via<{Self}, SomeProxy>`"
)]
pub unsafe trait Reflect: Holds + Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const INFO: &'static TypeInfo;

    /// The value of a new field or element.
    #[doc(hidden)]
    fn initial() -> Self;
}

/// Turns the address of a value into the safe interface of its kind.
#[derive(Clone, Copy)]
pub(super) enum Access {
    /// The kind alone gives the layout.
    ByKind,
    List(fn(*mut u8) -> *mut dyn List),
    Entries(fn(*mut u8) -> *mut dyn Entries),
    Optional(fn(*mut u8) -> *mut dyn Optional),
    Enum(fn(*mut u8) -> *mut dyn Enum),
    Flags(fn(*mut u8) -> *mut dyn FlagSet),
    Proxied(fn(*mut u8) -> *mut dyn Proxied),
}

/// Every byte is initialized and part of a property, so values copy and compare as bytes.
pub(super) const PLAIN: u8 = 1;
/// A handle may be inside, as far as is known without following a heap container.
pub(super) const HANDLES: u8 = 2;

/// It is a set or map whose order is part of its value.
pub(super) const ORDERED: u8 = 4;

/// Whether a value holds nothing, and so equals every other such value of its type. For an enum that
/// is its first variant, if it has no fields.
pub(super) type IsEmpty = unsafe fn(*const u8) -> bool;

/// The id of a type that nobody can name, and so ask for.
pub(super) const MADE_AT_RUN_TIME: TypeId = {
    struct Unnameable;
    TypeId::of::<Unnameable>()
};

/// How a value is laid out. It repeats the kind in one byte, so that opening a value is one jump.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(crate) enum Form {
    Bool, I8, I16, I32, I64, I128, Isize, U8, U16, U32, U64, U128, Usize, F32, F64, Char,
    String, Name, Text, Duration, Path, Guid, Handle, Element, Soft, Class, Flags,
    Struct, Instanced, Boxed, Option, List, Set, Map, Enum, Proxy,
}

impl Form {
    const fn of(kind: &Kind) -> Self {
        macro_rules! scalar {
            ($scalar:expr, $($name:ident)*) => { match $scalar { $(Scalar::$name => Self::$name,)* } };
        }
        match kind {
            Kind::Scalar(scalar) => {
                scalar!(scalar, Bool I8 I16 I32 I64 I128 Isize U8 U16 U32 U64 U128 Usize
                F32 F64 Char String Name Text Duration Path Guid)
            }
            Kind::Reference(reference) => match reference.kind {
                ReferenceKind::Strong | ReferenceKind::Weak => Self::Handle,
                ReferenceKind::Element => Self::Element,
                ReferenceKind::Soft => Self::Soft,
                ReferenceKind::Lazy => Self::Guid,
                ReferenceKind::Class => Self::Class,
            },
            Kind::Flags(_) => Self::Flags,
            Kind::Struct(_) | Kind::Tuple(_) => Self::Struct,
            Kind::Instanced => Self::Instanced,
            Kind::Boxed(_) => Self::Boxed,
            Kind::Option(_) => Self::Option,
            Kind::List(_) | Kind::Array(..) => Self::List,
            Kind::Set(_) => Self::Set,
            Kind::Map(..) => Self::Map,
            Kind::Enum(_) => Self::Enum,
            Kind::Proxy(_) => Self::Proxy,
        }
    }
}

#[doc(hidden)]
pub struct TypeInfo {
    pub(super) is_empty: Option<IsEmpty>,
    pub(super) kind: Kind,
    pub(super) access: Access,
    pub(super) layout: Layout,
    pub(super) traits: u8,
    /// The Rust type that a value really is, or [`MADE_AT_RUN_TIME`].
    pub(super) id: TypeId,
    pub(super) init: unsafe fn(*mut u8, &TypeInfo),
    pub(super) drop: unsafe fn(*mut u8, &TypeInfo),
}

unsafe fn init_native<T: Reflect>(address: *mut u8, _: &TypeInfo) {
    // SAFETY: the caller gives room for a `T`.
    unsafe { address.cast::<T>().write(T::initial()) }
}

pub(super) unsafe fn drop_native<T>(address: *mut u8, _: &TypeInfo) {
    // SAFETY: the caller gives up an initialized `T`.
    unsafe { address.cast::<T>().drop_in_place() }
}

fn drop_nothing(_: *mut u8, _: &TypeInfo) {}

/// The traits that `fields` give together, and their total size.
const fn combine(fields: &[Field]) -> (u8, usize) {
    let (mut plain, mut handles, mut size, mut index) = (PLAIN, 0, 0, 0);
    while index < fields.len() {
        let info = fields[index].ty().native_info();
        plain &= info.traits;
        handles |= info.traits & HANDLES;
        size += info.layout.size();
        index += 1;
    }
    (plain | handles, size)
}

impl TypeInfo {
    /// Callers in this module vouch that `kind`, `access` and `traits` are true of `T`.
    pub(super) const fn native<T: Reflect>(kind: Kind, access: Access, traits: u8) -> Self {
        Self {
            kind,
            access,
            layout: Layout::new::<T>(),
            traits,
            id: TypeId::of::<T>(),
            is_empty: None,
            init: init_native::<T>,
            drop: if needs_drop::<T>() { drop_native::<T> } else { drop_nothing },
        }
    }

    /// # Safety
    /// Each of `fields` must be a distinct, aligned field of `T` with exactly that offset and type.
    pub const unsafe fn structure<T: Reflect>(
        declaration: Declaration,
        fields: &'static [Field],
        is_tuple: bool,
    ) -> Self {
        let (mut traits, size) = combine(fields);
        if size != size_of::<T>() || needs_drop::<T>() {
            traits &= !PLAIN;
        }
        let structure = StructType { declaration, fields: Cow::Borrowed(fields) };
        let kind = if is_tuple { Kind::Tuple(structure) } else { Kind::Struct(structure) };
        Self::native::<T>(kind, Access::ByKind, traits)
    }

    /// # Safety
    /// If none of `variants` has fields, then no variant of `T` may have any.
    pub const unsafe fn enumeration<T: Reflect + Enum>(
        declaration: Declaration,
        variants: &'static [Variant],
    ) -> Self {
        // With several variants and no data, the one byte is the discriminant.
        let mut plain = size_of::<T>() == 1 && variants.len() > 1 && !needs_drop::<T>();
        let (mut handles, mut index) = (0, 0);
        while index < variants.len() {
            plain &= variants[index].fields().is_empty();
            handles |= combine(variants[index].fields()).0 & HANDLES;
            index += 1;
        }
        let kind = Kind::Enum(EnumType { declaration, variants: Cow::Borrowed(variants) });
        let traits = handles | if plain { PLAIN } else { 0 };
        let mut info = Self::native::<T>(kind, Access::Enum(|address| address.cast::<T>()), traits);
        if !plain && matches!(variants, [first, ..] if first.fields().is_empty()) {
            // SAFETY: the caller gives the address of a `T`.
            info.is_empty = Some(|address| unsafe { &*address.cast::<T>() }.variant() == 0);
        }
        info
    }

    pub const fn flags<T: Reflect + FlagSet>(declaration: Declaration) -> Self {
        let kind = Kind::Flags(FlagsType { declaration, named: T::named, listed: &[] });
        Self::native::<T>(kind, Access::Flags(|address| address.cast::<T>()), 0)
    }

    pub(crate) const fn form(&self) -> Form {
        Form::of(&self.kind)
    }

    #[inline]
    pub(crate) fn kind(&self) -> &Kind {
        &self.kind
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    #[inline]
    pub(crate) fn is<T: 'static>(&self) -> bool {
        self.id == TypeId::of::<T>()
    }

    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.id != MADE_AT_RUN_TIME && self.id == other.id
    }

    #[inline]
    pub(crate) fn may_hold_handles(&self) -> bool {
        self.traits & HANDLES != 0
    }

    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.traits & PLAIN != 0
    }
}

impl Type {
    /// Whether it is a Rust type, rather than one made at run time.
    pub fn is_native(&self) -> bool {
        self.info().id != MADE_AT_RUN_TIME
    }

    /// Whether it is a set or map whose order is part of its value, as that of an `IndexMap` is.
    pub fn keeps_order(&self) -> bool {
        matches!(self.form(), Form::Set | Form::Map) && self.info().traits & ORDERED != 0
    }

    /// Whether it is a scalar, a reference or a set of flags, and so has no parts.
    #[inline]
    pub fn is_primitive(&self) -> bool {
        self.form() as u8 <= Form::Flags as u8
    }

    /// Whether both describe the very same type.
    #[inline]
    pub fn is_same(&self, other: &Type) -> bool {
        self.info().is_same(other.info())
    }
}
