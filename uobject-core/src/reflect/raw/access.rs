//! Borrowed values of any described type.

use super::{Access, Form};
use crate::base::Obj;
use crate::reflect::{
    EnumMut, EnumRef, Field, FlagsMut, HandleMut, IntMut, Kind, ListMut, ListRef, MapMut, MapRef,
    ObjectMut, OptionMut, ProxyMut, ProxyRef, Reflect, Type, View, ViewMut,
};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A shared borrow of a value whose type is known at run time.
#[derive(Clone, Copy)]
pub struct ValueRef<'a> {
    pub(super) address: NonNull<u8>,
    ty: &'a Type,
}

/// An exclusive borrow of a value whose type is known at run time.
pub struct ValueMut<'a> {
    address: NonNull<u8>,
    ty: &'a Type,
    exclusive: PhantomData<&'a mut u8>,
}

macro_rules! send_and_sync {
    ($($borrow:ident),*) => {$(
        // SAFETY: it is a reference to a described type, all of which are `Send + Sync`.
        unsafe impl Send for $borrow<'_> {}
        // SAFETY: as above.
        unsafe impl Sync for $borrow<'_> {}
    )*};
}
send_and_sync!(ValueRef, ValueMut, StructRef, StructMut);

/// A struct or tuple.
#[derive(Clone, Copy)]
pub struct StructRef<'a>(pub(super) NonNull<u8>, pub(super) &'a Type);

/// A struct or tuple.
pub struct StructMut<'a>(pub(super) NonNull<u8>, pub(super) &'a Type, PhantomData<&'a mut u8>);

impl<'a> StructRef<'a> {
    /// Its fields.
    #[inline]
    pub fn fields(self) -> &'a [Field] {
        self.1.fields()
    }

    /// The member at this position.
    #[inline]
    pub fn get(self, index: usize) -> Option<ValueRef<'a>> {
        // SAFETY: the descriptor vouches for the offset and type.
        self.fields().get(index).map(|it| unsafe { ValueRef::at(self.0.add(it.offset()), it.ty()) })
    }

    /// Each field with its value.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (&'a Field, ValueRef<'a>)> {
        // SAFETY: as in `get`.
        self.fields()
            .iter()
            .map(move |it| (it, unsafe { ValueRef::at(self.0.add(it.offset()), it.ty()) }))
    }
}

impl<'a> StructMut<'a> {
    /// Its fields.
    #[inline]
    pub fn fields(&self) -> &'a [Field] {
        self.1.fields()
    }

    /// The member at this position.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
        StructMut(self.0, self.1, PhantomData).into_member(index)
    }

    /// Visits each field with its value.
    #[inline(always)]
    pub(crate) fn for_each(self, mut visit: impl FnMut(&'a Field, ValueMut<'a>)) {
        for field in self.fields() {
            // SAFETY: as in `into_member`, and the fields are distinct.
            visit(field, unsafe { ValueMut::at(self.0.add(field.offset()), field.ty()) });
        }
    }

    #[inline]
    pub(crate) fn into_member(self, index: usize) -> Option<ValueMut<'a>> {
        // SAFETY: the descriptor vouches for the offset and type, and this borrow is exclusive.
        self.fields().get(index).map(|it| unsafe { ValueMut::at(self.0.add(it.offset()), it.ty()) })
    }
}

/// Casts the address of a value to the safe interface that its descriptor has.
macro_rules! cast {
    ($info:expr, $access:ident, $address:expr) => {
        match $info.access {
            Access::$access(cast) => cast($address),
            _ => unreachable!("every kind has its access"),
        }
    };
}

/// Takes a kind apart that its form has told already.
macro_rules! parts {
    ($info:expr, $pattern:pat => $parts:expr) => {
        match &$info.kind {
            $pattern => $parts,
            _ => unreachable!("every kind has its form"),
        }
    };
}

/// Copies a short run of bytes without a call, by its two ends, which may overlap.
///
/// # Safety
/// `target` must have room for the bytes, apart from them.
#[inline(always)]
pub(super) unsafe fn copy_bytes(target: *mut u8, source: &[u8]) {
    let (start, len) = (source.as_ptr(), source.len());
    // SAFETY: each piece lies within the bytes.
    let copy =
        |at: usize, size| unsafe { target.add(at).copy_from_nonoverlapping(start.add(at), size) };
    // Halving the range takes fewer comparisons than a `match` does.
    if len < 8 {
        if len >= 4 {
            _ = (copy(0, 4), copy(len - 4, 4));
        } else if len > 0 {
            _ = (copy(0, 1), copy(len / 2, 1), copy(len - 1, 1));
        }
    } else if len <= 16 {
        _ = (copy(0, 8), copy(len - 8, 8));
    } else if len <= 32 {
        _ = (copy(0, 16), copy(len - 16, 16));
    } else if len <= 64 {
        _ = (copy(0, 32), copy(len - 32, 32));
    } else {
        copy(0, len);
    }
}

/// The elements as bytes, if they are nothing but those.
#[inline]
pub(crate) fn plain_elements<T: Reflect>(elements: &[T]) -> Option<&[u8]> {
    // SAFETY: a plain value has no uninitialized byte.
    T::INFO.is_plain().then(|| unsafe {
        std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements))
    })
}

/// A copy of each element, if they are nothing but their bytes.
#[inline]
pub(crate) fn plain_copies<T: Reflect>(elements: &[T]) -> Option<impl Iterator<Item = T>> {
    // SAFETY: a plain value owns nothing.
    T::INFO.is_plain().then(|| elements.iter().map(|it| unsafe { std::ptr::read(it) }))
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
    pub(crate) unsafe fn at(address: NonNull<u8>, ty: &'a Type) -> Self {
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

    /// The bytes of a value that is nothing more than its bytes.
    #[inline]
    pub fn plain_bytes(self) -> Option<&'a [u8]> {
        let info = self.ty.info();
        // SAFETY: a plain value has no uninitialized byte.
        info.is_plain().then(|| unsafe {
            std::slice::from_raw_parts(self.address.as_ptr(), info.layout.size())
        })
    }

    /// Opens the value, looking through any `Box`.
    #[inline(always)]
    pub fn view(mut self) -> View<'a> {
        loop {
            let (address, info) = (self.address.as_ptr(), self.ty.info());
            // SAFETY: each form is read as the type that `impls.rs` and `dynamic.rs` pair its kind
            // with, and each access casts to the real type. Nothing is written.
            return unsafe {
                match self.ty.form() {
                    Form::Bool => View::Bool(*address.cast()),
                    Form::I8 => View::Int((*address.cast::<i8>()).into()),
                    Form::I16 => View::Int((*address.cast::<i16>()).into()),
                    Form::I32 => View::Int((*address.cast::<i32>()).into()),
                    Form::I64 => View::Int((*address.cast::<i64>()).into()),
                    Form::I128 => View::Int(*address.cast()),
                    Form::Isize => View::Int(*address.cast::<isize>() as i128),
                    Form::U8 => View::UInt((*address).into()),
                    Form::U16 => View::UInt((*address.cast::<u16>()).into()),
                    Form::U32 => View::UInt((*address.cast::<u32>()).into()),
                    Form::U64 => View::UInt((*address.cast::<u64>()).into()),
                    Form::U128 => View::UInt(*address.cast()),
                    Form::Usize => View::UInt(*address.cast::<usize>() as u128),
                    Form::F32 => View::F32(*address.cast()),
                    Form::F64 => View::F64(*address.cast()),
                    Form::Char => View::Char(*address.cast()),
                    Form::String => View::String(&*address.cast::<String>()),
                    Form::Name => View::Name(&*address.cast()),
                    Form::Text => View::Text(&*address.cast()),
                    Form::Duration => View::Duration(*address.cast()),
                    Form::Path => View::Path(&*address.cast::<std::path::PathBuf>()),
                    Form::Guid => View::Guid(*address.cast()),
                    Form::Handle => View::Object(*address.cast()),
                    Form::Element => View::Object(
                        Some(*address.cast()).filter(|&object| object != Obj::PLACEHOLDER),
                    ),
                    Form::Soft => View::SoftPath(&*address.cast()),
                    Form::Class => View::Class(&*address.cast()),
                    Form::Flags => View::Flags(
                        (*cast!(info, Flags, address)).to_bits(),
                        parts!(info, Kind::Flags(ty) => ty),
                    ),
                    Form::Struct => View::Struct(StructRef(self.address, self.ty)),
                    Form::Instanced => View::Instanced(&*address.cast()),
                    Form::Option => View::Option((*cast!(info, Optional, address)).get()),
                    Form::List => View::List(ListRef(&*cast!(info, List, address))),
                    Form::Set => View::Set(MapRef(&*cast!(info, Entries, address))),
                    Form::Map => View::Map(MapRef(&*cast!(info, Entries, address))),
                    Form::Enum => View::Enum(EnumRef(
                        &*cast!(info, Enum, address),
                        parts!(info, Kind::Enum(ty) => ty),
                    )),
                    Form::Proxy => View::Proxy(ProxyRef(&*cast!(info, Proxied, address))),
                    Form::Boxed => {
                        self = self.unboxed();
                        continue;
                    }
                }
            };
        }
    }

    /// What is inside any number of boxes.
    #[inline]
    pub fn unboxed(mut self) -> Self {
        while let (Form::Boxed, Access::Optional(cast)) = (self.ty.form(), self.ty.info().access) {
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
    pub(crate) unsafe fn at(address: NonNull<u8>, ty: &'a Type) -> Self {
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

    /// Copies `source` if both are of one plain type, and says whether it did.
    #[inline]
    pub(crate) fn copy_plain(&mut self, source: ValueRef<'_>) -> bool {
        let info = self.ty.info();
        let fits = info.is_plain() && info.is_same(source.ty.info());
        if fits {
            let bytes = NonNull::slice_from_raw_parts(source.address, info.layout.size());
            // SAFETY: the types agree and own nothing, and this borrow is exclusive.
            unsafe { copy_bytes(self.address.as_ptr(), bytes.as_ref()) };
        }
        fits
    }

    /// Opens the value for writing, looking through any `Box`.
    #[inline(always)]
    pub fn view(mut self) -> ViewMut<'a> {
        loop {
            let (address, ty, info) = (self.address.as_ptr(), self.ty, self.ty.info());
            let reference = || parts!(info, Kind::Reference(reference) => reference);
            // SAFETY: as in `ValueRef::view`, and this borrow is exclusive.
            return unsafe {
                match self.ty.form() {
                    Form::Bool => ViewMut::Bool(&mut *address.cast()),
                    Form::I8 => ViewMut::Int(IntMut::I8(&mut *address.cast())),
                    Form::I16 => ViewMut::Int(IntMut::I16(&mut *address.cast())),
                    Form::I32 => ViewMut::Int(IntMut::I32(&mut *address.cast())),
                    Form::I64 => ViewMut::Int(IntMut::I64(&mut *address.cast())),
                    Form::I128 => ViewMut::Int(IntMut::I128(&mut *address.cast())),
                    Form::Isize => ViewMut::Int(IntMut::Isize(&mut *address.cast())),
                    Form::U8 => ViewMut::Int(IntMut::U8(&mut *address)),
                    Form::U16 => ViewMut::Int(IntMut::U16(&mut *address.cast())),
                    Form::U32 => ViewMut::Int(IntMut::U32(&mut *address.cast())),
                    Form::U64 => ViewMut::Int(IntMut::U64(&mut *address.cast())),
                    Form::U128 => ViewMut::Int(IntMut::U128(&mut *address.cast())),
                    Form::Usize => ViewMut::Int(IntMut::Usize(&mut *address.cast())),
                    Form::F32 => ViewMut::F32(&mut *address.cast()),
                    Form::F64 => ViewMut::F64(&mut *address.cast()),
                    Form::Char => ViewMut::Char(&mut *address.cast()),
                    Form::String => ViewMut::String(&mut *address.cast()),
                    Form::Name => ViewMut::Name(&mut *address.cast()),
                    Form::Text => ViewMut::Text(&mut *address.cast()),
                    Form::Duration => ViewMut::Duration(&mut *address.cast()),
                    Form::Path => ViewMut::Path(&mut *address.cast()),
                    Form::Guid => ViewMut::Guid(&mut *address.cast()),
                    Form::Handle => ViewMut::Object(ObjectMut(
                        HandleMut::Nullable(&mut *address.cast()),
                        reference(),
                    )),
                    Form::Element => ViewMut::Object(ObjectMut(
                        HandleMut::Element(&mut *address.cast()),
                        reference(),
                    )),
                    Form::Soft => ViewMut::SoftPath(&mut *address.cast()),
                    Form::Class => ViewMut::Class(&mut *address.cast(), reference()),
                    Form::Flags => ViewMut::Flags(FlagsMut(
                        &mut *cast!(info, Flags, address),
                        parts!(info, Kind::Flags(ty) => ty),
                    )),
                    Form::Struct => ViewMut::Struct(StructMut(self.address, ty, PhantomData)),
                    Form::Instanced => ViewMut::Instanced(&mut *address.cast()),
                    Form::Option => ViewMut::Option(OptionMut(
                        &mut *cast!(info, Optional, address),
                        parts!(info, Kind::Option(inner) => inner),
                    )),
                    Form::List => {
                        let element =
                            parts!(info, Kind::List(inner) | Kind::Array(inner, _) => inner);
                        ViewMut::List(ListMut(&mut *cast!(info, List, address), element))
                    }
                    Form::Set => {
                        let key = parts!(info, Kind::Set(key) => key.ty());
                        ViewMut::Set(MapMut(
                            &mut *cast!(info, Entries, address),
                            key,
                            Type::described::<()>(),
                        ))
                    }
                    Form::Map => {
                        let (key, value) =
                            parts!(info, Kind::Map(key, value) => (key.ty(), value.ty()));
                        ViewMut::Map(MapMut(&mut *cast!(info, Entries, address), key, value))
                    }
                    Form::Enum => ViewMut::Enum(EnumMut(
                        &mut *cast!(info, Enum, address),
                        parts!(info, Kind::Enum(ty) => ty),
                    )),
                    Form::Proxy => ViewMut::Proxy(ProxyMut(
                        &mut *cast!(info, Proxied, address),
                        parts!(info, Kind::Proxy(repr) => repr),
                    )),
                    Form::Boxed => {
                        self = self.unboxed();
                        continue;
                    }
                }
            };
        }
    }

    /// What is inside any number of boxes.
    #[inline]
    pub fn unboxed(mut self) -> Self {
        while let (Form::Boxed, Access::Optional(cast)) = (self.ty.form(), self.ty.info().access) {
            // SAFETY: the access casts to the real type, and this borrow is exclusive.
            let own = unsafe { &mut *cast(self.address.as_ptr()) };
            self = own.get_mut().expect("a box is never empty");
        }
        self
    }
}
