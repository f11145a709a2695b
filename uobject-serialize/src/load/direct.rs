//! Reads bytes straight into a value whose type is just as the file describes it.

use super::linked::Linked;
use crate::codec::{Codec, Codecs, Shape};
use crate::format::{FileType, Reader, Ref, Tags, deeper};
use std::ops::Range;
use uobject_core::reflect::{IntMut, MapMut, ValueMut, ViewMut};
use uobject_core::{Guid, Obj, Result, Text, bail, error};

/// What a read leaves for its caller, who has the runtime.
#[derive(Default)]
pub(super) struct Findings {
    /// Each reference's target, whose class is yet to be checked.
    pub(super) targets: Vec<(Obj, Codec)>,
    /// The member paths of values that may be what they were before, and so may need a pin.
    pub(super) unchanged: Vec<Vec<usize>>,
    members: Vec<usize>,
}

/// After any error the caller reads the value again as a tree, which says what is wrong.
pub(super) struct Direct<'a> {
    pub(super) linked: &'a Linked,
    pub(super) codecs: &'a Codecs,
    pub(super) is_masked: bool,
    pub(super) findings: &'a mut Findings,
}

/// Writes `new`, and says whether the value was that already.
#[inline]
fn put<T: PartialEq>(target: &mut T, new: T) -> bool {
    let is_same = *target == new;
    *target = new;
    is_same
}

#[inline]
fn put_integer(target: IntMut<'_>, reader: &mut Reader<'_>) -> Result<bool> {
    macro_rules! read {
        ($($variant:ident: $read:ident),*) => {
            match target {
                $(IntMut::$variant(target) => reader.$read()?.try_into().ok().map(|new| put(target, new))),*
            }
        };
    }
    let is_same = read!(I8: signed, I16: signed, I32: signed, I64: signed, I128: signed, Isize: signed, U8: unsigned, U16: unsigned, U32: unsigned, U64: unsigned, U128: unsigned, Usize: unsigned);
    is_same.ok_or_else(|| error!(TypeMismatch, "the number is too large"))
}

impl Direct<'_> {
    /// Reads a property, or a member that is overridden on its own.
    #[inline]
    pub(super) fn part(
        &mut self,
        mut target: ValueMut<'_>,
        codec: Codec,
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<()> {
        if let Shape::Members(members) = &self.codecs[codec].shape {
            let depth = deeper(depth)?;
            return Tags::read(reader, self.is_masked, members.len(), |reader, position| {
                let (index, codec) = self.codecs.members[members.start + position];
                self.findings.members.push(index);
                let result = self.part(
                    target.reborrow().member_at(index).expect("the codec is of this type"),
                    codec,
                    reader,
                    depth,
                );
                self.findings.members.pop();
                result
            });
        }
        if self.whole(target, codec, reader, depth)? {
            self.findings.unchanged.push(self.findings.members.clone());
        }
        Ok(())
    }

    fn members(
        &mut self,
        mut target: ValueMut<'_>,
        members: &Range<usize>,
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<bool> {
        let is_masked = self.is_masked;
        let read = |reader: &mut Reader<'_>, position: usize| {
            let (index, codec) = self.codecs.members[members.start + position];
            self.whole(
                target.reborrow().member_at(index).expect("the codec is of this type"),
                codec,
                reader,
                depth,
            )
            .map(drop)
        };
        Tags::read(reader, is_masked, members.len(), read).map(|()| true)
    }

    fn entries(
        &mut self,
        mut target: MapMut<'_>,
        (key, value): (Codec, Option<Codec>),
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<bool> {
        let (count, before) = (reader.count()?, target.len());
        target.clear();
        for _ in 0..count {
            target.insert_with(|new_key, new_value| {
                self.whole(new_key, key, reader, depth)?;
                value.map_or(Ok(()), |value| self.whole(new_value, value, reader, depth).map(drop))
            })?;
        }
        if target.len() != count {
            bail!(TypeMismatch, "a key is empty, or given twice");
        }
        Ok(count == before)
    }

    /// False if the value has certainly changed.
    fn whole(
        &mut self,
        mut target: ValueMut<'_>,
        codec: Codec,
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<bool> {
        let (node, file, depth) = (&self.codecs[codec], &self.linked.file, deeper(depth)?);
        Ok(match (target.reborrow().view(), &node.shape) {
            (ViewMut::Bool(target), _) => put(target, reader.bool()?),
            (ViewMut::Int(target), _) => put_integer(target, reader)?,
            (ViewMut::F32(target), _) => {
                std::mem::replace(target, f32::from_le_bytes(reader.array()?)).to_bits()
                    == target.to_bits()
            }
            (ViewMut::F64(target), _) => {
                std::mem::replace(target, f64::from_le_bytes(reader.array()?)).to_bits()
                    == target.to_bits()
            }
            (ViewMut::Char(target), _) => put(target, reader.char()?),
            (ViewMut::String(target), _) => {
                let new = reader.str()?;
                let is_same = target == new;
                new.clone_into(target);
                is_same
            }
            (ViewMut::Name(target) | ViewMut::SoftPath(target), _) => {
                put(target, reader.pick(&file.names, "name")?.clone())
            }
            (ViewMut::Text(target), _) => {
                put(target, Text::new(reader.str()?, reader.str()?, reader.str()?))
            }
            (ViewMut::Duration(target), _) => put(target, reader.duration()?),
            (ViewMut::Path(target), _) => put(target, reader.str()?.into()),
            (ViewMut::Guid(target), _) => {
                put(target, Guid::from_u128(u128::from_be_bytes(reader.array()?)))
            }
            (ViewMut::Object(mut target), _) => {
                let stored = Ref::read(reader, file.exports.len(), file.imports.len())?;
                let (old, new) = (target.get(), self.linked.object(stored));
                if new.is_none()
                    && (stored != Ref::None
                        || target.ty().kind() == uobject_core::reflect::ReferenceKind::Element)
                {
                    bail!(NotFound, "the target is missing");
                }
                self.findings.targets.extend(new.map(|new| (new, codec)));
                target.set_unchecked(new);
                old == new
            }
            (ViewMut::Struct(_), Shape::Members(members)) => {
                self.members(target, members, reader, depth)?
            }
            (ViewMut::Enum(mut value), Shape::Variants(variants)) => {
                let variant = reader.pick(&self.codecs.variants[variants.clone()], "variant")?;
                let is_same = value.index() == variant.own_position;
                if !is_same {
                    value.select(variant.own_position);
                }
                (variant.members.is_empty()
                    || self.members(target, &variant.members, reader, depth)?)
                    && is_same
            }
            (ViewMut::Option(target), &Shape::One(inner)) => {
                match reader.bool()? {
                    true => _ = self.whole(target.get_or_insert(), inner, reader, depth)?,
                    false => target.clear(),
                }
                true
            }
            (ViewMut::List(mut list), &Shape::One(element)) => {
                let (count, before) = (reader.count()?, list.len());
                // An array refuses both, unless it has just this length.
                _ = list.resize(0);
                list.resize(count)?;
                (0..count).try_for_each(|index| {
                    self.whole(list.get_mut(index).expect("just resized"), element, reader, depth)
                        .map(drop)
                })?;
                count == before
            }
            (ViewMut::Set(set), &Shape::One(key)) => {
                self.entries(set, (key, None), reader, depth)?
            }
            (ViewMut::Map(map), &Shape::Two(key, value)) => {
                self.entries(map, (key, Some(value)), reader, depth)?
            }
            _ => bail!(
                TypeMismatch,
                "a `{}` is not read directly",
                FileType::to_string(&node.stored_as)
            ),
        })
    }
}
