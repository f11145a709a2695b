//! Values as bytes, guided by a file's types alone.

use super::{Definition, FileType, Members, PackageFile, Put, Reader, Ref, Schema, Writer, deeper};
use uobject_core::reflect::{Primitive, ReferenceKind, Scalar, VERSION_MEMBER};
use uobject_core::{Guid, Name, Result, Text, Value, bail, error};

/// Says which members of a struct, or properties of an export, are present. Tagged, each value
/// follows its position plus one, and a zero ends them. Unversioned, a bit for each comes first.
pub(crate) struct Tags {
    mask_at: Option<usize>,
}

impl Tags {
    #[inline]
    pub(crate) fn begin(data: &mut Vec<u8>, is_unversioned: bool, count: usize) -> Self {
        let mask_at = is_unversioned.then_some(data.len());
        if is_unversioned {
            data.resize(data.len() + count / 8 + 1, 0);
        }
        Self { mask_at }
    }

    /// Announces the member, whose value must follow.
    #[inline(always)]
    pub(crate) fn add(&self, data: &mut Vec<u8>, position: usize) {
        match self.mask_at {
            Some(mask) => data[mask + position / 8] |= 1 << (position % 8),
            None => data.put_len(position + 1),
        }
    }

    #[inline]
    pub(crate) fn end(self, data: &mut Vec<u8>) {
        if self.mask_at.is_none() {
            data.push(0);
        }
    }

    #[inline(always)]
    pub(crate) fn present<'a>(
        reader: &mut Reader<'a>,
        is_unversioned: bool,
        count: usize,
    ) -> Result<Present<'a>> {
        let mask = if is_unversioned { Some(reader.bytes(count / 8 + 1)?) } else { None };
        Ok(Present { mask, bits: 0, end: 0, count })
    }
}

/// The positions of the members that are present. Each value must be read before the next is asked for.
pub(crate) struct Present<'a> {
    /// The bytes that have not been in `bits` yet.
    mask: Option<&'a [u8]>,
    bits: u8,
    /// The position after the last of `bits`.
    end: usize,
    count: usize,
}

impl Present<'_> {
    #[inline(always)]
    pub(crate) fn next(&mut self, reader: &mut Reader<'_>) -> Result<Option<usize>> {
        let position = match &mut self.mask {
            Some(mask) => {
                while self.bits == 0 {
                    let Some(&byte) = mask.split_off_first() else { return Ok(None) };
                    (self.bits, self.end) = (byte, self.end + 8);
                }
                let bit = self.bits.trailing_zeros() as usize;
                self.bits &= self.bits - 1;
                self.end - 8 + bit
            }
            None => match reader.u32()? {
                0 => return Ok(None),
                tag => tag as usize - 1,
            },
        };
        if position < self.count { Ok(Some(position)) } else { Err(no_member(position)) }
    }
}

#[cold]
fn no_member(position: usize) -> uobject_core::Error {
    error!(Corrupt, "there is no member {position}")
}

/// Says what a file's references stand for.
pub(crate) trait Resolve {
    fn object(&mut self, target: Ref) -> Result<Value>;

    /// The path in a soft or class reference, or of an instanced struct's type.
    fn path(&mut self, _kind: Option<ReferenceKind>, path: &Name) -> Result<Name> {
        Ok(path.clone())
    }
}

/// Reads values as trees.
pub(crate) struct TreeReader<'a, R> {
    pub(crate) file: &'a PackageFile,
    pub(crate) schema: &'a Schema,
    pub(crate) is_unversioned: bool,
    pub(crate) resolver: R,
}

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

impl FileType {
    /// Whether `value` is one of this type that has no parts, and names no object.
#[rustfmt::skip]
    pub(crate) fn holds(&self, value: &Value) -> bool {
        use {ReferenceKind as R, Scalar as S, Value as V};
        match (self, value) {
            (Self::Scalar(scalar), V::Int(value)) => fits(*scalar, *value),
            (Self::Scalar(scalar), _) => matches!((scalar, value),
                (S::Bool, V::Bool(_)) | (S::U128, V::BigUInt(_)) | (S::F32, V::F32(_))
                | (S::F64, V::F64(_)) | (S::Char, V::Char(_)) | (S::String, V::String(_))
                | (S::Name, V::Name(_)) | (S::Text, V::Text(_)) | (S::Duration, V::Duration(_))
                | (S::Path, V::Path(_)) | (S::Guid, V::Guid(_))),
            (Self::Reference(kind, _), _) => matches!((kind, value),
                (R::Lazy, V::Guid(_)) | (R::Soft, V::SoftPath(_)) | (R::Class, V::Class(_))),
            _ => false,
        }
    }
}

fn is_signed(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128)
}

impl<R: Resolve> TreeReader<'_, R> {
    pub(crate) fn members(
        &mut self,
        members: &Members,
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<Vec<(Name, Value)>> {
        let (mut values, mut last) = (Vec::<(Name, Value)>::new(), None);
        let mut present = Tags::present(reader, self.is_unversioned, members.len())?;
        while let Some(position) = present.next(reader)? {
            let (name, ty) = &members[position];
            // Nearly always ascending, and then known to be new.
            if last >= Some(position) && values.iter().any(|earlier| earlier.0 == *name) {
                bail!(Corrupt, "`{name}` is stored twice");
            }
            last = last.max(Some(position));
            let value = self.value(ty, reader, depth).map_err(|error| error.in_member(name))?;
            values.push((name.clone(), value));
        }
        Ok(values)
    }

    fn name(&self, reader: &mut Reader<'_>) -> Result<Name> {
        reader.pick(&self.file.names, "name").cloned()
    }

    fn scalar(&self, scalar: Scalar, reader: &mut Reader<'_>) -> Result<Value> {
        Ok(match scalar {
            Scalar::Bool => reader.bool()?.into(),
            Scalar::F32 => f32::from_le_bytes(reader.array()?).into(),
            Scalar::F64 => f64::from_le_bytes(reader.array()?).into(),
            Scalar::Char => reader.char()?.into(),
            Scalar::String => reader.str()?.into(),
            Scalar::Name => self.name(reader)?.into(),
            Scalar::Text => Text::new(reader.str()?, reader.str()?, reader.str()?).into(),
            Scalar::Duration => reader.duration()?.into(),
            Scalar::Path => Value::Path(reader.str()?.into()),
            Scalar::Guid => Guid::from_u128(u128::from_be_bytes(reader.array()?)).into(),
            integer => {
                let value = if is_signed(integer) {
                    Value::from(reader.signed()?)
                } else {
                    Value::from(reader.unsigned()?)
                };
                Some(value)
                    .filter(|value| FileType::Scalar(integer).holds(value))
                    .ok_or_else(|| error!(Corrupt, "the number is too large for `{integer}`"))?
            }
        })
    }

    fn reference(&mut self, kind: ReferenceKind, reader: &mut Reader<'_>) -> Result<Value> {
        match kind {
            ReferenceKind::Lazy => self.scalar(Scalar::Guid, reader),
            ReferenceKind::Soft => {
                self.resolver.path(Some(kind), &self.name(reader)?).map(Value::SoftPath)
            }
            ReferenceKind::Class => {
                self.resolver.path(Some(kind), &self.name(reader)?).map(Value::Class)
            }
            _ => self.resolver.object(Ref::read(
                reader,
                self.file.exports.len(),
                self.file.imports.len(),
            )?),
        }
    }

    fn named(&mut self, key: &Name, reader: &mut Reader<'_>, depth: usize) -> Result<Value> {
        Ok(match self.schema.definition(key)? {
            Definition::Struct { version, members } => {
                let mut values = self.members(members, reader, depth)?;
                values.extend(
                    (*version > 0)
                        .then(|| (Name::from_static(VERSION_MEMBER), Value::from(*version))),
                );
                Value::Struct(values)
            }
            Definition::Enum(variants) => match reader.pick(variants, "variant")? {
                (name, members) if members.is_empty() => Value::Enum(name.clone(), Vec::new()),
                (name, members) => Value::Enum(name.clone(), self.members(members, reader, depth)?),
            },
            Definition::Flags => {
                Value::Flags(reader.list(|reader| self.name(reader))?, reader.unsigned()?)
            }
        })
    }

    pub(crate) fn value(
        &mut self,
        ty: &FileType,
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<Value> {
        let depth = deeper(depth)?;
        match ty {
            FileType::Scalar(scalar) => self.scalar(*scalar, reader),
            FileType::Reference(kind, _) => self.reference(*kind, reader),
            FileType::Named(key) => self.named(key, reader, depth),
            FileType::Tuple(members) => self.members(members, reader, depth).map(Value::Struct),
            FileType::Option(inner) => Ok(Value::Option(if reader.bool()? {
                Some(self.value(inner, reader, depth)?.into())
            } else {
                None
            })),
            FileType::List(inner) | FileType::Set(inner) => {
                reader.list(|reader| self.value(inner, reader, depth)).map(Value::List)
            }
            FileType::Map(key, value) => reader
                .list(|reader| {
                    Ok((self.value(key, reader, depth)?, self.value(value, reader, depth)?))
                })
                .map(Value::Map),
            FileType::Instanced if reader.bool()? => {
                let key = self.name(reader)?;
                let value = self.named(&key, reader, deeper(depth)?)?;
                Ok(Value::Instanced(Some((self.resolver.path(None, &key)?, value.into()))))
            }
            FileType::Instanced => Ok(Value::Instanced(None)),
        }
    }
}

/// Says where the object in a value is.
pub(crate) trait Targets {
    fn reference(&mut self, target: &Value, writer: &mut Writer) -> Result<Ref>;

    /// What to write for a soft reference.
    fn soft_path(&mut self, path: &Name) -> Name {
        path.clone()
    }
}

/// Writes trees as tagged values, and checks them against their types.
pub(crate) struct TreeWriter<'a, T> {
    pub(crate) writer: &'a mut Writer,
    pub(crate) schema: &'a Schema,
    pub(crate) targets: &'a mut T,
}

impl<T: Targets> TreeWriter<'_, T> {
    pub(crate) fn members(
        &mut self,
        members: &Members,
        values: &[(Name, Value)],
        depth: usize,
    ) -> Result<()> {
        let (tags, mut next) = (Tags::begin(&mut self.writer.data, false, members.len()), 0);
        for (name, value) in values.iter().filter(|value| value.0 != VERSION_MEMBER) {
            // The values mostly come in the members' order.
            let found =
                (next..members.len()).chain(0..next).find(|&position| members[position].0 == *name);
            let position =
                found.ok_or_else(|| error!(UnknownProperty, "`{name}` is not declared"))?;
            next = position + 1;
            tags.add(&mut self.writer.data, position);
            self.value(&members[position].1, value, depth)
                .map_err(|error| error.in_member(name))?;
        }
        tags.end(&mut self.writer.data);
        Ok(())
    }

    fn named(&mut self, key: &Name, value: &Value, depth: usize) -> Result<()> {
        match (self.schema.definition(key)?, value) {
            (Definition::Struct { members, .. }, Value::Struct(values)) => {
                self.members(members, values, depth)?
            }
            (Definition::Flags, Value::Flags(names, unnamed)) => {
                self.writer.put_primitive(Primitive::Flags(names, *unnamed))?
            }
            (Definition::Enum(variants), Value::Enum(name, values)) => {
                let position = variants
                    .iter()
                    .position(|variant| variant.0 == *name)
                    .ok_or_else(|| error!(UnknownProperty, "`{name}` is not declared"))?;
                self.writer.data.put_len(position);
                if !(variants[position].1.is_empty() && values.is_empty()) {
                    self.members(&variants[position].1, values, depth)?;
                }
            }
            _ => bail!(TypeMismatch, "the value is not a `{key}`"),
        }
        Ok(())
    }

    pub(crate) fn value(&mut self, ty: &FileType, value: &Value, depth: usize) -> Result<()> {
        let depth = deeper(depth)?;
        match (ty, value) {
            (FileType::Scalar(scalar), &Value::Int(value))
                if fits(*scalar, value) && !is_signed(*scalar) =>
            {
                self.writer.data.put_unsigned(value as u128)
            }
            (FileType::Reference(ReferenceKind::Soft, _), Value::SoftPath(path)) => {
                self.writer.put_name(&self.targets.soft_path(path))
            }
            _ if let Some(own) = value.as_primitive().filter(|_| ty.holds(value)) => {
                self.writer.put_primitive(own)?
            }
            (
                FileType::Reference(ReferenceKind::Strong | ReferenceKind::Weak, _),
                Value::Object(_) | Value::SoftPath(_),
            ) => {
                let target = self.targets.reference(value, self.writer)?;
                self.writer.data.put_len(target.number());
            }
            (FileType::Named(key), _) => self.named(key, value, depth)?,
            (FileType::Tuple(members), Value::Struct(values)) => {
                self.members(members, values, depth)?
            }
            (FileType::Option(_), Value::Option(None))
            | (FileType::Instanced, Value::Instanced(None)) => self.writer.data.push(0),
            (FileType::Option(ty), Value::Option(Some(inner))) => {
                self.writer.data.push(1);
                self.value(ty, inner, depth)?;
            }
            (FileType::Instanced, Value::Instanced(Some((key, inner)))) => {
                self.writer.data.push(1);
                self.writer.put_name(key);
                self.named(key, inner, deeper(depth)?)?;
            }
            (FileType::List(ty) | FileType::Set(ty), Value::List(elements)) => {
                self.writer.data.put_len(elements.len());
                elements.iter().enumerate().try_for_each(|(index, element)| {
                    self.value(ty, element, depth).map_err(|error| error.in_element(index))
                })?;
            }
            (FileType::Map(key_type, value_type), Value::Map(entries)) => {
                self.writer.data.put_len(entries.len());
                entries.iter().try_for_each(|(key, value)| {
                    self.value(key_type, key, depth)
                        .and_then(|()| self.value(value_type, value, depth))
                })?;
            }
            _ => bail!(TypeMismatch, "the value is not a `{ty}`"),
        }
        Ok(())
    }
}
