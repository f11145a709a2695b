//! Reads values as trees, guided by a file's types alone.

use super::{
    Definition, FileType, Members, PackageFile, Reader, Ref, Schema, Tags, deeper, is_signed,
};
use uobject_core::reflect::{ReferenceKind, Scalar, VERSION_MEMBER};
use uobject_core::{Guid, Name, Result, Text, Value, bail, error};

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
