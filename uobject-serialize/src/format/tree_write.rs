//! Writes trees as tagged values, and checks them against a file's types.

use super::{Definition, FileType, Members, Put, Ref, Schema, Tags, Writer, deeper};
use uobject_core::reflect::{
    Encode, Encoder, NamedValues, Primitive, ReferenceKind, Scalar, VERSION_MEMBER, ValueRef,
};
use uobject_core::{Name, Result, Value, bail, error};

fn fits(scalar: Scalar, value: i128) -> bool {
    match scalar {
        Scalar::I8 => i8::try_from(value).is_ok(),
        Scalar::I16 => i16::try_from(value).is_ok(),
        Scalar::I32 => i32::try_from(value).is_ok(),
        Scalar::I64 => i64::try_from(value).is_ok(),
        Scalar::U8 => u8::try_from(value).is_ok(),
        Scalar::U16 => u16::try_from(value).is_ok(),
        Scalar::U32 => u32::try_from(value).is_ok(),
        Scalar::U64 => u64::try_from(value).is_ok(),
        Scalar::U128 => value >= 0,
        scalar => scalar == Scalar::I128,
    }
}

pub(super) fn is_signed(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128)
}

impl FileType {
    /// Whether `value` is one of this type that has no parts, and names no object.
    pub(crate) fn holds(&self, value: &Value) -> bool {
        value.as_primitive().is_some_and(|it| self.holds_primitive(it))
    }

    #[rustfmt::skip]
    fn holds_primitive(&self, value: Primitive<'_>) -> bool {
        use {Primitive as P, ReferenceKind as R, Scalar as S};
        match (self, value) {
            (Self::Scalar(scalar), P::Int(value)) => fits(*scalar, value),
            (Self::Scalar(scalar), _) => matches!((scalar, value),
                (S::Bool, P::Bool(_)) | (S::U128, P::UInt(_)) | (S::F32, P::F32(_))
                | (S::F64, P::F64(_)) | (S::Char, P::Char(_)) | (S::String, P::String(_))
                | (S::Name, P::Name(_)) | (S::Text, P::Text(_)) | (S::Duration, P::Duration(_))
                | (S::Path, P::Path(_)) | (S::Guid, P::Guid(_))),
            (Self::Reference(kind, _), _) => matches!((kind, value),
                (R::Lazy, P::Guid(_)) | (R::Soft, P::SoftPath(_)) | (R::Class, P::Class(_))),
            _ => false,
        }
    }
}

/// Says where the object in a value is.
pub(crate) trait Targets {
    fn reference(&mut self, target: Primitive<'_>, writer: &mut Writer) -> Result<Ref>;

    /// What to write for a soft reference.
    fn soft_path(&mut self, path: &Name) -> Name {
        path.clone()
    }
}

pub(crate) struct TreeWriter<'a, T> {
    pub(crate) writer: &'a mut Writer,
    pub(crate) schema: &'a Schema,
    pub(crate) targets: &'a mut T,
}

impl<T: Targets> TreeWriter<'_, T> {
    pub(crate) fn members<'v>(
        &mut self,
        members: &Members,
        values: impl NamedValues<&'v Value>,
        depth: usize,
    ) -> Result<()> {
        let (tags, mut next) = (Tags::begin(&mut self.writer.data, false, members.len()), 0);
        for (name, value) in values.named().filter(|value| *value.0 != VERSION_MEMBER) {
            // The values mostly come in the members' order.
            let found = (next..members.len()).chain(0..next).find(|&it| members[it].0 == *name);
            let position = found.ok_or_else(|| undeclared(name))?;
            next = position + 1;
            tags.add(&mut self.writer.data, position);
            self.value(&members[position].1, value, depth)
                .map_err(|error| error.in_member(name))?;
        }
        tags.end(&mut self.writer.data);
        Ok(())
    }

    pub(crate) fn value(&mut self, ty: &FileType, value: &Value, depth: usize) -> Result<()> {
        let definition =
            if let FileType::Named(key) = ty { Some(self.schema.definition(key)?) } else { None };
        value.encode(Checking { out: self, ty, definition, depth: deeper(depth)? })
    }
}

fn undeclared(name: &Name) -> uobject_core::Error {
    error!(UnknownProperty, "`{name}` is not declared")
}

/// One value's turn with a [`TreeWriter`].
struct Checking<'w, 'a, T> {
    out: &'w mut TreeWriter<'a, T>,
    ty: &'w FileType,
    /// That of a named type.
    definition: Option<&'w Definition>,
    depth: usize,
}

impl<T> Checking<'_, '_, T> {
    fn mismatch(&self) -> Result<()> {
        bail!(TypeMismatch, "the value is not a `{}`", self.ty)
    }
}

impl<'v, T: Targets> Encoder<&'v Value> for Checking<'_, '_, T> {
    type Output = Result<()>;

    #[inline(always)]
    fn primitive(self, value: Primitive<'_>) -> Result<()> {
        let TreeWriter { writer, targets, .. } = self.out;
        match (self.ty, value) {
            (&FileType::Scalar(scalar), Primitive::Int(value))
                if fits(scalar, value) && !is_signed(scalar) =>
            {
                writer.data.put_unsigned(value as u128)
            }
            (FileType::Reference(ReferenceKind::Soft, _), Primitive::SoftPath(path)) => {
                writer.put_name(&targets.soft_path(path))
            }
            (
                FileType::Reference(ReferenceKind::Strong | ReferenceKind::Weak, _),
                Primitive::Object(_) | Primitive::SoftPath(_),
            ) => {
                let target = targets.reference(value, writer)?;
                writer.data.put_len(target.number());
            }
            (_, Primitive::Flags(..)) if matches!(self.definition, Some(Definition::Flags)) => {
                writer.put_primitive(value)?
            }
            _ if self.ty.holds_primitive(value) => writer.put_primitive(value)?,
            _ => self.mismatch()?,
        }
        Ok(())
    }

    fn structure(self, values: impl NamedValues<&'v Value>) -> Result<()> {
        match (self.ty, self.definition) {
            (FileType::Tuple(members), _) | (_, Some(Definition::Struct { members, .. })) => {
                self.out.members(members, values, self.depth)
            }
            _ => self.mismatch(),
        }
    }

    fn variant(
        self,
        name: &Name,
        _: Option<usize>,
        values: impl NamedValues<&'v Value>,
    ) -> Result<()> {
        let Some(Definition::Enum(variants)) = self.definition else { return self.mismatch() };
        let position =
            variants.iter().position(|it| it.0 == *name).ok_or_else(|| undeclared(name))?;
        self.out.writer.data.put_len(position);
        match &variants[position].1 {
            members if members.is_empty() && values.count() == 0 => Ok(()),
            members => self.out.members(members, values, self.depth),
        }
    }

    fn option(self, inner: Option<&'v Value>) -> Result<()> {
        let FileType::Option(ty) = self.ty else { return self.mismatch() };
        self.out.writer.data.push(inner.is_some().into());
        inner.map_or(Ok(()), |inner| self.out.value(ty, inner, self.depth))
    }

    fn list(self, elements: impl ExactSizeIterator<Item = &'v Value>) -> Result<()> {
        let (FileType::List(ty) | FileType::Set(ty)) = self.ty else { return self.mismatch() };
        self.out.writer.data.put_len(elements.len());
        elements.enumerate().try_for_each(|(index, element)| {
            self.out.value(ty, element, self.depth).map_err(|error| error.in_element(index))
        })
    }

    fn map(self, entries: &mut [(&'v Value, &'v Value)]) -> Result<()> {
        let FileType::Map(keys, values) = self.ty else { return self.mismatch() };
        self.out.writer.data.put_len(entries.len());
        entries.iter().try_for_each(|(key, value)| {
            self.out
                .value(keys, key, self.depth)
                .and_then(|()| self.out.value(values, value, self.depth))
        })
    }

    fn instanced(self, value: Option<(&Name, &'v Value)>) -> Result<()> {
        let FileType::Instanced = self.ty else { return self.mismatch() };
        self.out.writer.data.push(value.is_some().into());
        let Some((key, inner)) = value else { return Ok(()) };
        self.out.writer.put_name(key);
        self.out.value(&FileType::Named(key.clone()), inner, self.depth)
    }

    fn proxy(self, repr: ValueRef<'_>) -> Result<()> {
        self.out.value(self.ty, &repr.to_value(), self.depth)
    }
}
