//! Descriptions of the types that a property can have.

use super::{Field, Meta, Metadata};
use crate::base::{Name, PropertyFlags, Result};
use crate::reflect::{ClassInfo, Form, Reflect, TypeInfo};
use crate::{bail, error};
use std::borrow::Cow;
use std::sync::Arc;

/// A type that a `#[uproperty]` field may have.
///
/// Derive [`UStruct`](crate::UStruct), [`UEnum`](crate::UEnum) or [`UFlags`](crate::UFlags) to
/// implement it, or see [`Proxy`](crate::Proxy) for another crate's type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a property",
    label = "not a property type",
    note = "`SmallVec`, `IndexMap`, `IndexSet` and `Uuid` need uobject's features `smallvec`, `indexmap` and `uuid`",
    note = "derive `UStruct`, `UEnum` or `UFlags` on a type of your own; for another crate's type write `#[uproperty(with = SomeProxy)]`",
    note = "a reference must be able to become empty: write `Option<Obj<T>>`, as a bare `Obj<T>` may stand only in a list, set or map",
    note = "closures cannot be saved: of the delegates, only `DynamicMulticast` and `DynamicDelegate` are properties"
)]
pub trait Property: Reflect {}

/// A struct that has a path of its own, and so can stand in an [`InstancedStruct`](crate::InstancedStruct).
///
/// `#[derive(UStruct)]` implements it for structs that are not generic.
pub trait UStruct: Property {}

/// Describes a type, native or made at run time. Cheap to clone.
#[derive(Clone)]
pub struct Type(Repr);

/// The form stands beside the tag, so that opening a scalar never follows the pointer.
#[derive(Clone)]
enum Repr {
    Native(Form, &'static TypeInfo),
    Shared(Form, Arc<TypeInfo>),
}

impl Type {
    /// The description of the Rust type `T`.
    pub const fn of<T: Property>() -> Self {
        Self::native(T::INFO)
    }

    pub(crate) const fn native(info: &'static TypeInfo) -> Self {
        Self(Repr::Native(info.form(), info))
    }

    pub(crate) fn shared(info: TypeInfo) -> Self {
        Self(Repr::Shared(info.form(), Arc::new(info)))
    }

    #[inline(always)]
    pub(crate) fn form(&self) -> Form {
        let (Repr::Native(form, _) | Repr::Shared(form, _)) = self.0;
        form
    }

    /// As [`of`](Self::of), borrowed, and also for a bare `Obj`.
    #[inline]
    pub fn described<T: Reflect>() -> &'static Self {
        const { &Self::native(T::INFO) }
    }

    #[inline]
    pub(crate) fn info(&self) -> &TypeInfo {
        match &self.0 {
            Repr::Native(_, info) => info,
            Repr::Shared(_, info) => info,
        }
    }

    /// The description of a native type, for use in constants.
    pub(crate) const fn native_info(&self) -> &'static TypeInfo {
        match &self.0 {
            Repr::Native(_, info) => info,
            Repr::Shared(..) => panic!("a native type has native members"),
        }
    }

    /// What sort of type this is, with its members.
    #[inline]
    pub fn kind(&self) -> &Kind {
        self.info().kind()
    }

    /// The fields of a struct or tuple. Any other type has none.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        match self.kind() {
            Kind::Struct(structure) | Kind::Tuple(structure) => structure.fields(),
            _ => &[],
        }
    }

    /// What is inside any number of boxes.
    #[inline]
    pub fn unboxed(&self) -> &Type {
        let mut ty = self;
        while let (Form::Boxed, Kind::Boxed(inner)) = (ty.form(), ty.kind()) {
            ty = inner.ty();
        }
        ty
    }

    /// The position of the enum's variant with this name or alias, or an error that suggests one.
    pub fn require_variant(&self, name: &str) -> Result<usize> {
        let Kind::Enum(ty) = self.kind() else { bail!(TypeMismatch, "`{self}` is not an enum") };
        let known = ty.variants().iter().map(Variant::name);
        ty.find(name).ok_or_else(|| {
            error!(UnknownProperty, "there is no variant `{name}`").suggest(name, known)
        })
    }

    /// The size of a value in bytes, without what it holds on the heap.
    pub fn size(&self) -> usize {
        self.info().layout().size()
    }

    /// Whether this is the Rust type `T`.
    #[inline]
    pub fn is<T: 'static>(&self) -> bool {
        self.info().is::<T>()
    }

    /// The path of a struct, enum or flags type, such as `/Script/Dungeon.Loot`.
    pub fn path(&self) -> Option<&Name> {
        self.declaration().map(|declaration| &declaration.path)
    }

    /// The docs, aliases and other metadata of a struct, enum or flags type.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(self.declaration().map_or(&[], |declaration| &declaration.meta))
    }

    fn declaration(&self) -> Option<&Declaration> {
        match self.kind() {
            Kind::Struct(structure) => Some(&structure.declaration),
            Kind::Enum(enumeration) => Some(&enumeration.declaration),
            Kind::Flags(flags) => Some(&flags.declaration),
            _ => None,
        }
    }

    /// Whether a value of this type can hold a strong or weak handle.
    pub fn holds_handles(&self) -> bool {
        self.contains(&|ty| {
            matches!(ty.kind(), Kind::Reference(_) | Kind::Instanced) && ty.may_hold_handles()
        })
    }

    /// Whether a value of this type can have a member with one of `flags`, at any depth.
    pub(crate) fn holds_members_with(&self, flags: PropertyFlags) -> bool {
        let any = |fields: &[Field]| fields.iter().any(|field| field.flags().intersects(flags));
        self.contains(&|ty| match ty.kind() {
            Kind::Struct(structure) => any(structure.fields()),
            Kind::Enum(enumeration) => {
                enumeration.variants().iter().any(|variant| any(variant.fields()))
            }
            kind => matches!(kind, Kind::Instanced),
        })
    }

    /// Whether `test` holds for this type or one inside it, short of what proxies stand for.
    pub fn contains(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        let (mut seen, mut next) = (Vec::<&Type>::new(), vec![self]);
        while let Some(ty) = next.pop() {
            if test(ty) {
                return true;
            }
            if !matches!(ty.kind(), Kind::Proxy(_)) && !seen.iter().any(|seen| seen.is_same(ty)) {
                seen.push(ty);
                next.extend(ty.kind().members());
            }
        }
        false
    }

    pub(crate) fn holds_named_targets(&self) -> bool {
        self.contains(&|ty| match ty.kind() {
            Kind::Reference(it) => matches!(it.kind(), ReferenceKind::Soft | ReferenceKind::Lazy),
            kind => matches!(kind, Kind::Instanced),
        })
    }

    /// A quick form of [`holds_handles`](Self::holds_handles) that errs towards yes.
    #[inline]
    pub fn may_hold_handles(&self) -> bool {
        self.info().may_hold_handles()
    }

    /// Whether values pass between the two types unchanged, given references of a fitting class.
    pub fn has_shape_of(&self, other: &Type) -> bool {
        let (mine, theirs) = (self.kind(), other.kind());
        match (mine, theirs) {
            (Kind::Boxed(inner), _) => inner.ty().has_shape_of(other),
            (_, Kind::Boxed(inner)) => self.has_shape_of(inner.ty()),
            (Kind::Scalar(a), Kind::Scalar(b)) => a == b,
            (Kind::Reference(a), Kind::Reference(b)) => {
                a.kind == b.kind || a.kind.is_strong() && b.kind.is_strong()
            }
            _ if std::mem::discriminant(mine) != std::mem::discriminant(theirs) => false,
            _ if self.path().is_some() => self.info().is_same(other.info()),
            _ => {
                let (mine, theirs) = (mine.members(), theirs.members());
                mine.len() == theirs.len()
                    && mine.iter().zip(theirs).all(|(a, b)| a.has_shape_of(b))
            }
        }
    }
}

/// The sorts of type.
#[non_exhaustive]
#[derive(Debug)]
pub enum Kind {
    /// A value without members.
    Scalar(Scalar),
    /// A reference to an object or class.
    Reference(ReferenceType),
    /// A struct.
    Struct(StructType),
    /// A tuple, whose fields are named `0`, `1` and so on.
    Tuple(StructType),
    /// An enum.
    Enum(EnumType),
    /// A `bitflags` type.
    Flags(FlagsType),
    /// An `Option` of anything but a handle.
    Option(Inner),
    /// A `Box`. Values show what is in it.
    Boxed(Inner),
    /// An array of the given length.
    Array(Inner, usize),
    /// A `Vec` or `VecDeque`.
    List(Inner),
    /// A set.
    Set(Inner),
    /// A map: its key, then its value.
    Map(Inner, Inner),
    /// An [`InstancedStruct`](crate::InstancedStruct).
    Instanced,
    /// Another crate's type, seen as the given type through a [`Proxy`](crate::Proxy).
    Proxy(Inner),
}

impl Kind {
    /// The types that this one is directly made of.
    pub(crate) fn members(&self) -> Vec<&Type> {
        match self {
            Self::Scalar(_) | Self::Reference(_) | Self::Flags(_) | Self::Instanced => Vec::new(),
            Self::Struct(structure) | Self::Tuple(structure) => {
                structure.fields().iter().map(Field::ty).collect()
            }
            Self::Enum(enumeration) => {
                enumeration.variants().iter().flat_map(Variant::fields).map(Field::ty).collect()
            }
            Self::Option(inner)
            | Self::Boxed(inner)
            | Self::Array(inner, _)
            | Self::List(inner)
            | Self::Set(inner)
            | Self::Proxy(inner) => vec![inner.ty()],
            Self::Map(key, value) => vec![key.ty(), value.ty()],
        }
    }
}

/// The types without members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    F32,
    F64,
    Char,
    String,
    Name,
    Text,
    Duration,
    Path,
    Guid,
}

/// The type inside a container.
pub struct Inner(Link);

enum Link {
    Direct(Type),
    /// Types recurse through heap containers, and constants cannot.
    Lazy(fn() -> &'static Type),
}

impl Inner {
    pub(crate) const fn direct(ty: Type) -> Self {
        Self(Link::Direct(ty))
    }

    pub(crate) const fn lazy<T: Reflect>() -> Self {
        Self(Link::Lazy(Type::described::<T>))
    }

    /// The type.
    #[inline]
    pub fn ty(&self) -> &Type {
        match &self.0 {
            Link::Direct(ty) => ty,
            Link::Lazy(ty) => ty(),
        }
    }
}

/// The kinds of reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReferenceKind {
    /// `Option<Obj<T>>`.
    Strong,
    /// A bare `Obj<T>` in a list, set or map.
    Element,
    /// [`WeakObj`](crate::WeakObj).
    Weak,
    /// [`SoftObj`](crate::SoftObj).
    Soft,
    /// [`LazyObj`](crate::LazyObj).
    Lazy,
    /// [`SubclassOf`](crate::SubclassOf).
    Class,
}

impl ReferenceKind {
    /// Whether it keeps its target alive.
    pub fn is_strong(self) -> bool {
        matches!(self, Self::Strong | Self::Element)
    }
}

/// A kind of reference, and the class that its target must have.
pub struct ReferenceType {
    pub(crate) kind: ReferenceKind,
    pub(crate) class: ClassLink,
}

pub(crate) enum ClassLink {
    Native(fn() -> &'static ClassInfo),
    Path(Name),
}

impl ReferenceType {
    /// The kind of reference.
    #[inline]
    pub fn kind(&self) -> ReferenceKind {
        self.kind
    }

    /// The path of the class that a target must have.
    pub fn class_path(&self) -> &str {
        match &self.class {
            ClassLink::Native(info) => info().path,
            ClassLink::Path(path) => path,
        }
    }
}

#[doc(hidden)]
pub struct Declaration {
    pub(crate) path: Name,
    pub(crate) meta: Cow<'static, [Meta]>,
}

impl Declaration {
    pub const fn new(path: &'static str, meta: &'static [Meta]) -> Self {
        Self { path: Name::from_static(path), meta: Cow::Borrowed(meta) }
    }
}

/// The members of a struct or tuple.
pub struct StructType {
    pub(crate) declaration: Declaration,
    pub(crate) fields: Cow<'static, [Field]>,
}

impl StructType {
    /// The fields that are properties, in order of declaration.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }
}

/// The variants of an enum.
pub struct EnumType {
    pub(crate) declaration: Declaration,
    pub(crate) variants: Cow<'static, [Variant]>,
}

impl EnumType {
    /// The variants, in order of declaration.
    #[inline]
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// The position of the variant with this name or alias.
    pub fn find(&self, name: &str) -> Option<usize> {
        let position = |test: &dyn Fn(&Variant) -> bool| self.variants.iter().position(test);
        position(&|variant| variant.name == name)
            .or_else(|| position(&|variant| variant.metadata().has_alias(name)))
    }
}

/// One variant of an enum.
#[derive(Clone)]
pub struct Variant {
    name: Name,
    fields: Cow<'static, [Field]>,
    meta: Cow<'static, [Meta]>,
}

impl Variant {
    /// A variant for [`Type::new_enum`].
    pub fn new(name: impl Into<Name>, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { name: name.into(), fields: fields.into_iter().collect(), meta: Cow::Borrowed(&[]) }
    }

    #[doc(hidden)]
    pub const fn native(
        name: &'static str,
        fields: &'static [Field],
        meta: &'static [Meta],
    ) -> Self {
        Self {
            name: Name::from_static(name),
            fields: Cow::Borrowed(fields),
            meta: Cow::Borrowed(meta),
        }
    }

    /// The name under which it is stored.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Its data. Unnamed fields are named `0`, `1` and so on.
    #[inline]
    pub const fn fields(&self) -> &[Field] {
        match &self.fields {
            Cow::Borrowed(fields) => fields,
            Cow::Owned(fields) => fields.as_slice(),
        }
    }

    /// Its docs, aliases and other metadata.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(&self.meta)
    }
}

/// The named bits of a `bitflags` type.
pub struct FlagsType {
    pub(crate) declaration: Declaration,
    pub(crate) named: fn() -> Vec<(&'static str, u128)>,
    /// Those of a type that is made at run time.
    pub(crate) listed: &'static [(&'static str, u128)],
}

impl FlagsType {
    /// Each flag's name and bits.
    pub fn flags(&self) -> Vec<(&'static str, u128)> {
        if self.listed.is_empty() { (self.named)() } else { self.listed.into() }
    }
}

impl Type {
    /// What a dynamic delegate passes to its listeners. `None` for any other type.
    pub fn delegate_parameters(&self) -> Option<&[Type]> {
        self.metadata().iter().find_map(|meta| match meta {
            Meta::Signature(types, _) => Some(types()),
            Meta::ParameterList(types) => Some(&types[..]),
            _ => None,
        })
    }

    /// What the listener of a dynamic delegate gives back. `None` for any other type.
    pub fn delegate_output(&self) -> Option<&Type> {
        self.metadata().iter().find_map(|meta| match meta {
            Meta::Signature(_, output) => Some(output()),
            Meta::ParameterList(_) => Some(Type::described::<()>()),
            _ => None,
        })
    }
}
