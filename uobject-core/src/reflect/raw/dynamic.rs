//! Types that are made at run time.

use super::{Access, HANDLES, MADE_AT_RUN_TIME, drop_native};
use crate::bail;
use crate::base::{Guid, Name, Obj, Result, split_class_path};
use crate::reflect::{
    ClassLink, Declaration, DynamicEnum, DynamicFlags, DynamicList, DynamicMap, DynamicOption,
    EnumType, Field, FlagsType, Inner, Kind, Meta, ReferenceKind, ReferenceType, StructType, Type,
    TypeInfo, ValueMut, Variant, check_field_names,
};
use std::alloc::Layout;
use std::ptr::NonNull;

/// Describes values that are stored as an `S`. Callers vouch that `kind` and `access` are true of it.
fn stored_as<S: Default + Send + Sync>(kind: Kind, access: Access) -> TypeInfo {
    unsafe fn init<S: Default>(address: *mut u8, _: &TypeInfo) {
        // SAFETY: the caller gives room for an `S`.
        unsafe { address.cast::<S>().write(S::default()) }
    }
    let holds_handles = match &kind {
        Kind::Reference(reference) => {
            reference.kind.is_strong() || reference.kind == ReferenceKind::Weak
        }
        kind => kind.members().into_iter().any(Type::may_hold_handles),
    };
    let traits = if holds_handles { HANDLES } else { 0 };
    TypeInfo {
        kind,
        access,
        layout: Layout::new::<S>(),
        traits,
        id: MADE_AT_RUN_TIME,
        is_empty: None,
        init: init::<S>,
        drop: drop_native::<S>,
    }
}

fn fields_of(info: &TypeInfo) -> &[Field] {
    match &info.kind {
        Kind::Struct(structure) | Kind::Tuple(structure) => structure.fields(),
        _ => &[],
    }
}

unsafe fn init_struct(address: *mut u8, info: &TypeInfo) {
    for field in fields_of(info) {
        // SAFETY: the caller gives room for the struct, and `lay_out` placed the field inside it.
        let member = unsafe {
            let member = address.add(field.offset());
            (field.ty().info().init)(member, field.ty().info());
            ValueMut::at(NonNull::new_unchecked(member), field.ty())
        };
        if let Some(default) = field.metadata().default_value() {
            member.copy_from(default.as_ref());
        }
    }
}

unsafe fn drop_struct(address: *mut u8, info: &TypeInfo) {
    for field in fields_of(info) {
        // SAFETY: the caller gives up the struct, and so each of its fields.
        unsafe { (field.ty().info().drop)(address.add(field.offset()), field.ty().info()) };
    }
}

fn lay_out(
    declaration: Declaration,
    fields: Vec<Field>,
    kind: fn(StructType) -> Kind,
) -> Result<Type> {
    check_fields(&fields)?;
    let mut layout = Layout::new::<()>();
    let mut placed = Vec::with_capacity(fields.len());
    for field in &fields {
        match layout.extend(field.ty().info().layout) {
            Ok((grown, offset)) if grown.size() <= u32::MAX as usize => {
                layout = grown;
                placed.push(field.moved_to(offset));
            }
            _ => bail!(LimitExceeded, "a struct must be smaller than 4 GiB"),
        }
    }
    let mut info =
        stored_as::<()>(kind(StructType { declaration, fields: placed.into() }), Access::ByKind);
    (info.layout, info.init, info.drop) = (layout.pad_to_align(), init_struct, drop_struct);
    Ok(Type::shared(info))
}

fn check_fields(fields: &[Field]) -> Result<()> {
    for field in fields {
        if let Some(default) = field
            .metadata()
            .default_value()
            .filter(|default| !default.ty().has_shape_of(field.ty()))
        {
            bail!(
                TypeMismatch,
                "the default of `{}` is a `{}`, not a `{}`",
                field.name(),
                default.ty(),
                field.ty()
            );
        }
        if matches!(field.ty().kind(), Kind::Reference(reference) if reference.kind == ReferenceKind::Element)
        {
            bail!(
                TypeMismatch,
                "`{}` is a bare handle, which may stand only in a list, set or map",
                field.name()
            );
        }
    }
    check_field_names(fields.iter().map(Field::name))
}

fn declare(path: &str) -> Result<Declaration> {
    split_class_path(path)?;
    Ok(Declaration { path: path.into(), meta: Vec::new().into() })
}

/// Types made at run time. Register a struct or enum with
/// [`Runtime::register_type`](crate::Runtime::register_type) so that files can name it.
impl Type {
    /// A struct at `path`, such as `/Game/Items.Stack`.
    pub fn new_struct(path: &str, fields: impl IntoIterator<Item = Field>) -> Result<Self> {
        lay_out(declare(path)?, fields.into_iter().collect(), Kind::Struct)
    }

    /// As [`new_struct`](Self::new_struct), with the version of its stored form.
    pub fn new_versioned_struct(path: &str, version: u32, fields: Vec<Field>) -> Result<Self> {
        lay_out(
            Declaration { meta: vec![Meta::Version(version)].into(), ..declare(path)? },
            fields,
            Kind::Struct,
        )
    }

    /// A struct with the path and fields of this one, and other metadata.
    pub(crate) fn with_meta(&self, meta: Meta) -> Result<Self> {
        let path = self.path().cloned().unwrap_or_default();
        lay_out(Declaration { path, meta: vec![meta].into() }, self.fields().to_vec(), Kind::Struct)
    }

    /// A tuple of these types.
    pub fn new_tuple(members: impl IntoIterator<Item = Type>) -> Result<Self> {
        let fields =
            members.into_iter().enumerate().map(|(index, ty)| Field::new(index.to_string(), ty));
        lay_out(Declaration::new("", &[]), fields.collect(), Kind::Tuple)
    }

    /// An enum at `path`. Its first variant is the default.
    pub fn new_enum(path: &str, variants: impl IntoIterator<Item = Variant>) -> Result<Self> {
        unsafe fn init(address: *mut u8, info: &TypeInfo) {
            let Kind::Enum(ty) = &info.kind else { unreachable!("set together below") };
            // SAFETY: the caller gives room for the value.
            unsafe { address.cast::<DynamicEnum>().write(DynamicEnum::new(0, ty)) }
        }
        let variants: Vec<_> = variants.into_iter().collect();
        if variants.is_empty() {
            bail!(InvalidOperation, "the enum `{path}` needs at least one variant");
        }
        check_field_names(variants.iter().map(Variant::name))?;
        variants.iter().try_for_each(|variant| check_fields(variant.fields()))?;
        let kind = Kind::Enum(EnumType { declaration: declare(path)?, variants: variants.into() });
        let info =
            stored_as::<DynamicEnum>(kind, Access::Enum(|address| address.cast::<DynamicEnum>()));
        Ok(Self::shared(TypeInfo { init, ..info }))
    }

    /// A set of flags at `path`. Its names stay in memory until the program ends.
    pub fn new_flags(path: &str, flags: impl IntoIterator<Item = (String, u128)>) -> Result<Self> {
        let listed =
            Vec::from_iter(flags.into_iter().map(|(name, bits)| (&*name.leak(), bits))).leak();
        let kind = Kind::Flags(FlagsType { declaration: declare(path)?, named: Vec::new, listed });
        Ok(Self::shared(stored_as::<DynamicFlags>(
            kind,
            Access::Flags(|address| address.cast::<DynamicFlags>()),
        )))
    }

    /// A reference to an object of the class at `class_path`, which need not exist yet.
    pub fn new_reference(kind: ReferenceKind, class_path: &str) -> Self {
        unsafe fn init_element(address: *mut u8, _: &TypeInfo) {
            // SAFETY: the caller gives room for an `Option<Obj>`, which has the layout of an `Obj`.
            unsafe { address.cast::<Obj>().write(Obj::PLACEHOLDER) }
        }
        unsafe fn init_class(address: *mut u8, info: &TypeInfo) {
            let Kind::Reference(reference) = &info.kind else { unreachable!("set together below") };
            // SAFETY: the caller gives room for a `Name`.
            unsafe { address.cast::<Name>().write(reference.class_path().into()) }
        }
        let described =
            Kind::Reference(ReferenceType { kind, class: ClassLink::Path(class_path.into()) });
        Self::shared(match kind {
            ReferenceKind::Strong | ReferenceKind::Weak => {
                stored_as::<Option<Obj>>(described, Access::ByKind)
            }
            ReferenceKind::Element => TypeInfo {
                init: init_element,
                ..stored_as::<Option<Obj>>(described, Access::ByKind)
            },
            ReferenceKind::Soft => stored_as::<Name>(described, Access::ByKind),
            ReferenceKind::Lazy => stored_as::<Guid>(described, Access::ByKind),
            ReferenceKind::Class => {
                TypeInfo { init: init_class, ..stored_as::<Name>(described, Access::ByKind) }
            }
        })
    }

    /// An optional value.
    pub fn new_option(inner: Type) -> Self {
        if let Kind::Reference(reference @ ReferenceType { kind: ReferenceKind::Element, .. }) =
            inner.kind()
        {
            return Self::new_reference(ReferenceKind::Strong, reference.class_path());
        }
        let access = Access::Optional(|address| address.cast::<DynamicOption>());
        Self::shared(stored_as::<DynamicOption>(Kind::Option(Inner::direct(inner)), access))
    }

    /// A list.
    pub fn new_list(element: Type) -> Self {
        let access = Access::List(|address| address.cast::<DynamicList>());
        Self::shared(stored_as::<DynamicList>(Kind::List(Inner::direct(element)), access))
    }

    /// A set.
    pub fn new_set(element: Type) -> Self {
        let access = Access::Entries(|address| address.cast::<DynamicMap>());
        Self::shared(stored_as::<DynamicMap>(Kind::Set(Inner::direct(element)), access))
    }

    /// A map.
    pub fn new_map(key: Type, value: Type) -> Self {
        let access = Access::Entries(|address| address.cast::<DynamicMap>());
        Self::shared(stored_as::<DynamicMap>(
            Kind::Map(Inner::direct(key), Inner::direct(value)),
            access,
        ))
    }
}
