//! Borrowed values of any described type.

use super::info::{Access, Reflect};
use crate::types::{Field, Kind, ReferenceKind, Scalar};
use crate::value::view::*;
use crate::{Obj, Type};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A shared borrow of a value whose type is known at run time.
#[derive(Clone, Copy)]
pub struct ValueRef<'a> {
    address: NonNull<u8>,
    ty: &'a Type,
}

/// An exclusive borrow of a value whose type is known at run time.
pub struct ValueMut<'a> {
    address: NonNull<u8>,
    ty: &'a Type,
    exclusive: PhantomData<&'a mut u8>,
}

// SAFETY: these are references to described types, all of which are `Send + Sync`.
unsafe impl Send for ValueRef<'_> {}
// SAFETY: as above.
unsafe impl Sync for ValueRef<'_> {}
// SAFETY: as above.
unsafe impl Send for ValueMut<'_> {}
// SAFETY: as above.
unsafe impl Sync for ValueMut<'_> {}

#[inline]
fn fields_of(ty: &Type) -> &[Field] {
    match ty.kind() {
        Kind::Struct(structure) | Kind::Tuple(structure) => structure.fields(),
        _ => &[],
    }
}

impl<'a> ValueRef<'a> {
    /// Borrows a Rust value.
    #[inline]
    pub fn new<T: Reflect>(value: &'a T) -> Self {
        Self { address: NonNull::from(value).cast(), ty: Type::described::<T>() }
    }

    /// # Safety
    /// `address` must hold a value of `ty` that stays shared for `'a`.
    #[inline]
    pub(super) unsafe fn at(address: NonNull<u8>, ty: &'a Type) -> Self {
        Self { address, ty }
    }

    /// The value's type.
    #[inline]
    pub fn ty(self) -> &'a Type {
        self.ty
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn get<T: 'static>(self) -> Option<&'a T> {
        // SAFETY: the id is that of the real type.
        self.ty.is::<T>().then(|| unsafe { self.address.cast().as_ref() })
    }

    /// The member of a struct or tuple at this position.
    #[inline]
    pub(crate) fn struct_member(self, index: usize) -> Option<Self> {
        let field = fields_of(self.ty).get(index)?;
        // SAFETY: the descriptor vouches for the offset and type.
        Some(unsafe { Self::at(self.address.add(field.offset()), field.ty()) })
    }

    /// The bytes of a value that is nothing more than its bytes.
    #[doc(hidden)]
    #[inline]
    pub fn plain_bytes(self) -> Option<&'a [u8]> {
        let info = self.ty.info();
        // SAFETY: a plain value has no uninitialized byte.
        info.is_plain().then(|| unsafe {
            std::slice::from_raw_parts(self.address.as_ptr(), info.layout.size())
        })
    }

    /// Opens the value, looking through any `Box`.
    #[inline]
    pub fn view(self) -> View<'a> {
        let address = self.address.as_ptr();
        // SAFETY: each kind is read as the type that `impls.rs` and `dynamic.rs` pair it with, and
        // each access casts to the real type. Nothing is written.
        unsafe {
            match (self.ty.kind(), self.ty.info().access) {
                (Kind::Scalar(scalar), _) => match scalar {
                    Scalar::Bool => View::Bool(*address.cast()),
                    Scalar::I8 => View::Int((*address.cast::<i8>()).into()),
                    Scalar::I16 => View::Int((*address.cast::<i16>()).into()),
                    Scalar::I32 => View::Int((*address.cast::<i32>()).into()),
                    Scalar::I64 => View::Int((*address.cast::<i64>()).into()),
                    Scalar::I128 => View::Int(*address.cast()),
                    Scalar::Isize => View::Int(*address.cast::<isize>() as i128),
                    Scalar::U8 => View::UInt((*address).into()),
                    Scalar::U16 => View::UInt((*address.cast::<u16>()).into()),
                    Scalar::U32 => View::UInt((*address.cast::<u32>()).into()),
                    Scalar::U64 => View::UInt((*address.cast::<u64>()).into()),
                    Scalar::U128 => View::UInt(*address.cast()),
                    Scalar::Usize => View::UInt(*address.cast::<usize>() as u128),
                    Scalar::F32 => View::F32(*address.cast()),
                    Scalar::F64 => View::F64(*address.cast()),
                    Scalar::Char => View::Char(*address.cast()),
                    Scalar::String => View::String(&*address.cast::<String>()),
                    Scalar::Name => View::Name(&*address.cast()),
                    Scalar::Text => View::Text(&*address.cast()),
                    Scalar::Duration => View::Duration(*address.cast()),
                    Scalar::Path => View::Path(&*address.cast::<std::path::PathBuf>()),
                    Scalar::Guid => View::Guid(*address.cast()),
                },
                (Kind::Reference(reference), _) => match reference.kind {
                    ReferenceKind::Strong | ReferenceKind::Weak => View::Object(*address.cast()),
                    ReferenceKind::Element => View::Object(
                        Some(*address.cast()).filter(|&object| object != Obj::PLACEHOLDER),
                    ),
                    ReferenceKind::Soft => View::SoftPath(&*address.cast()),
                    ReferenceKind::Lazy => View::Guid(*address.cast()),
                    ReferenceKind::Class => View::Class(&*address.cast()),
                },
                (Kind::Struct(structure) | Kind::Tuple(structure), _) => {
                    View::Struct(StructRef(self, structure.fields()))
                }
                (Kind::Instanced, _) => View::Instanced(&*address.cast()),
                (Kind::Boxed(_), Access::Optional(cast)) => {
                    (*cast(address)).get().expect("a box is never empty").view()
                }
                (_, Access::Optional(cast)) => View::Option((*cast(address)).get()),
                (_, Access::List(cast)) => View::List(ListRef(&*cast(address))),
                (Kind::Set(_), Access::Entries(cast)) => View::Set(MapRef(&*cast(address))),
                (_, Access::Entries(cast)) => View::Map(MapRef(&*cast(address))),
                (Kind::Enum(ty), Access::Enum(cast)) => View::Enum(EnumRef(&*cast(address), ty)),
                (Kind::Flags(ty), Access::Flags(cast)) => {
                    View::Flags((*cast(address)).to_bits(), ty)
                }
                (_, Access::Proxied(cast)) => View::Proxy(ProxyRef(&*cast(address))),
                _ => unreachable!("every kind has its access"),
            }
        }
    }

    /// What is inside any number of boxes.
    #[doc(hidden)]
    #[inline]
    pub fn unboxed(mut self) -> Self {
        while let (Kind::Boxed(_), Access::Optional(cast)) = (self.ty.kind(), self.ty.info().access)
        {
            // SAFETY: the access casts to the real type.
            self = unsafe { &*cast(self.address.as_ptr()) }.get().expect("a box is never empty");
        }
        self
    }
}

impl<'a> ValueMut<'a> {
    /// Borrows a Rust value.
    #[inline]
    pub fn new<T: Reflect>(value: &'a mut T) -> Self {
        Self {
            address: NonNull::from(value).cast(),
            ty: Type::described::<T>(),
            exclusive: PhantomData,
        }
    }

    /// # Safety
    /// `address` must hold a value of `ty` that nothing else uses for `'a`.
    #[inline]
    pub(super) unsafe fn at(address: NonNull<u8>, ty: &'a Type) -> Self {
        Self { address, ty, exclusive: PhantomData }
    }

    /// The value's type.
    #[inline]
    pub fn ty(&self) -> &'a Type {
        self.ty
    }

    /// Borrows the value to read it.
    #[inline]
    pub fn as_ref(&self) -> ValueRef<'_> {
        ValueRef { address: self.address, ty: self.ty }
    }

    /// Lends the value, and keeps this borrow for later.
    #[inline]
    pub fn reborrow(&mut self) -> ValueMut<'_> {
        ValueMut { ..*self }
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn get_mut<T: 'static>(self) -> Option<&'a mut T> {
        // SAFETY: the id is that of the real type.
        self.ty.is::<T>().then(|| unsafe { self.address.cast().as_mut() })
    }

    #[inline]
    pub(crate) fn struct_member(self, index: usize) -> Option<Self> {
        let field = fields_of(self.ty).get(index)?;
        // SAFETY: the descriptor vouches for the offset and type.
        Some(unsafe { Self::at(self.address.add(field.offset()), field.ty()) })
    }

    /// Copies `source` if both are of one plain type, and says whether it did.
    #[inline]
    pub(crate) fn copy_plain(&mut self, source: ValueRef<'_>) -> bool {
        let info = self.ty.info();
        let fits = info.is_plain() && info.is_same(source.ty.info());
        if fits {
            // SAFETY: the types agree and own nothing, and this borrow is exclusive.
            unsafe { self.address.copy_from_nonoverlapping(source.address, info.layout.size()) };
        }
        fits
    }

    /// Opens the value for writing, looking through any `Box`.
    #[inline]
    pub fn view(self) -> ViewMut<'a> {
        let address = self.address.as_ptr();
        // SAFETY: as in `ValueRef::view`, and this borrow is exclusive.
        unsafe {
            match (self.ty.kind(), self.ty.info().access) {
                (Kind::Scalar(scalar), _) => match scalar {
                    Scalar::Bool => ViewMut::Bool(&mut *address.cast()),
                    Scalar::I8 => ViewMut::Int(IntMut::I8(&mut *address.cast())),
                    Scalar::I16 => ViewMut::Int(IntMut::I16(&mut *address.cast())),
                    Scalar::I32 => ViewMut::Int(IntMut::I32(&mut *address.cast())),
                    Scalar::I64 => ViewMut::Int(IntMut::I64(&mut *address.cast())),
                    Scalar::I128 => ViewMut::Int(IntMut::I128(&mut *address.cast())),
                    Scalar::Isize => ViewMut::Int(IntMut::Isize(&mut *address.cast())),
                    Scalar::U8 => ViewMut::Int(IntMut::U8(&mut *address)),
                    Scalar::U16 => ViewMut::Int(IntMut::U16(&mut *address.cast())),
                    Scalar::U32 => ViewMut::Int(IntMut::U32(&mut *address.cast())),
                    Scalar::U64 => ViewMut::Int(IntMut::U64(&mut *address.cast())),
                    Scalar::U128 => ViewMut::Int(IntMut::U128(&mut *address.cast())),
                    Scalar::Usize => ViewMut::Int(IntMut::Usize(&mut *address.cast())),
                    Scalar::F32 => ViewMut::F32(&mut *address.cast()),
                    Scalar::F64 => ViewMut::F64(&mut *address.cast()),
                    Scalar::Char => ViewMut::Char(&mut *address.cast()),
                    Scalar::String => ViewMut::String(&mut *address.cast()),
                    Scalar::Name => ViewMut::Name(&mut *address.cast()),
                    Scalar::Text => ViewMut::Text(&mut *address.cast()),
                    Scalar::Duration => ViewMut::Duration(&mut *address.cast()),
                    Scalar::Path => ViewMut::Path(&mut *address.cast()),
                    Scalar::Guid => ViewMut::Guid(&mut *address.cast()),
                },
                (Kind::Reference(reference), _) => match reference.kind {
                    ReferenceKind::Strong | ReferenceKind::Weak => ViewMut::Object(ObjectMut(
                        HandleMut::Nullable(&mut *address.cast()),
                        reference,
                    )),
                    ReferenceKind::Element => ViewMut::Object(ObjectMut(
                        HandleMut::Element(&mut *address.cast()),
                        reference,
                    )),
                    ReferenceKind::Soft => ViewMut::SoftPath(&mut *address.cast()),
                    ReferenceKind::Lazy => ViewMut::Guid(&mut *address.cast()),
                    ReferenceKind::Class => ViewMut::Class(&mut *address.cast(), reference),
                },
                (Kind::Struct(structure) | Kind::Tuple(structure), _) => {
                    ViewMut::Struct(StructMut(self, structure.fields()))
                }
                (Kind::Instanced, _) => ViewMut::Instanced(&mut *address.cast()),
                (Kind::Boxed(_), Access::Optional(cast)) => {
                    (*cast(address)).get_mut().expect("a box is never empty").view()
                }
                (Kind::Option(inner), Access::Optional(cast)) => {
                    ViewMut::Option(OptionMut(&mut *cast(address), inner))
                }
                (Kind::List(inner) | Kind::Array(inner, _), Access::List(cast)) => {
                    ViewMut::List(ListMut(&mut *cast(address), inner))
                }
                (Kind::Set(key), Access::Entries(cast)) => {
                    ViewMut::Set(MapMut(&mut *cast(address), key.ty(), Type::described::<()>()))
                }
                (Kind::Map(key, value), Access::Entries(cast)) => {
                    ViewMut::Map(MapMut(&mut *cast(address), key.ty(), value.ty()))
                }
                (Kind::Enum(ty), Access::Enum(cast)) => {
                    ViewMut::Enum(EnumMut(&mut *cast(address), ty))
                }
                (Kind::Flags(ty), Access::Flags(cast)) => {
                    ViewMut::Flags(FlagsMut(&mut *cast(address), ty))
                }
                (Kind::Proxy(repr), Access::Proxied(cast)) => {
                    ViewMut::Proxy(ProxyMut(&mut *cast(address), repr))
                }
                _ => unreachable!("every kind has its access"),
            }
        }
    }
}
