//! Writes the runtime's values straight to bytes.

use super::select::{Fate, Selection};
use crate::codec::{Codec, Codecs, Shape, schema_hash};
use crate::format::{FileType, Put, Ref, Tags, Targets, Writer, deeper};
use std::ops::Range;
use uobject_core::internal::Slot;
use uobject_core::reflect::{ValueRef, View};
use uobject_core::{Name, Obj, Result, Runtime, Value, error};

/// Turns handles into a file's references.
pub(super) struct References<'a> {
    pub(super) rt: &'a Runtime,
    pub(super) selection: &'a Selection,
    /// The export that is being written.
    pub(super) holder: Slot,
    pub(super) imports: foldhash::HashMap<Slot, Ref>,
}

impl References<'_> {
    pub(super) fn import(&mut self, slot: Slot, writer: &mut Writer) -> Ref {
        *self
            .imports
            .entry(slot)
            .or_insert_with(|| writer.import(&super::import_path(self.rt, slot)))
    }

    #[inline]
    pub(super) fn to(&mut self, target: Obj, writer: &mut Writer) -> Result<Ref> {
        match self.selection.fate(self.rt, target) {
            Fate::Export(position) => Ok(Ref::Export(position)),
            Fate::OwnPackage => Ok(Ref::Package),
            Fate::Import => Ok(self.import(target.slot(), writer)),
            Fate::Gone | Fate::Transient => Ok(Ref::None),
            Fate::Private => {
                let (chain, path) = (
                    self.selection.chain_to(self.rt, self.holder).join(" -> "),
                    self.rt.path_at(target.slot()),
                );
                Err(error!(
                    Unsavable,
                    "`{path}` is private to its package: give it `ObjectFlags::PUBLIC`. The chain is {chain} -> {path}"
                ))
            }
        }
    }
}

impl Targets for References<'_> {
    fn reference(&mut self, target: &Value, writer: &mut Writer) -> Result<Ref> {
        match target {
            Value::Object(Some(target)) => self.to(*target, writer),
            // An import that was missing when the package was loaded.
            Value::SoftPath(path) => Ok(writer.import(path)),
            _ => Ok(Ref::None),
        }
    }
}

pub(super) struct ValueWriter<'a, 'b> {
    pub(super) writer: &'b mut Writer,
    pub(super) references: &'b mut References<'a>,
    pub(super) codecs: &'b mut Codecs,
    /// Present if the values are unversioned.
    pub(super) hashes: Option<&'b mut Vec<(Name, u64)>>,
}

impl AsMut<Vec<u8>> for ValueWriter<'_, '_> {
    #[inline]
    fn as_mut(&mut self) -> &mut Vec<u8> {
        &mut self.writer.data
    }
}

impl ValueWriter<'_, '_> {
    #[inline]
    pub(super) fn begin(&mut self, count: usize) -> Tags {
        Tags::begin(&mut self.writer.data, self.hashes.is_some(), count)
    }

    /// Writes the parts of `value` that differ from `default` or are pinned, and says whether there were any.
    pub(super) fn delta(
        &mut self,
        value: ValueRef<'_>,
        default: ValueRef<'_>,
        codec: Codec,
        pins: &[&[usize]],
        depth: usize,
    ) -> Result<bool> {
        let (View::Struct(own), View::Struct(inherited), Shape::Members(members)) =
            (value.view(), default.view(), self.codecs[codec].shape.clone())
        else {
            return self.whole(value, codec, depth).map(|()| true);
        };
        let (tags, depth, mut any) = (self.begin(members.len()), deeper(depth)?, false);
        for (position, member) in members.enumerate() {
            let (index, codec) = self.codecs.members[member];
            let pins: Vec<_> = pins.iter().filter_map(|pin| pin.strip_prefix(&[index])).collect();
            let Some((value, default)) = own
                .get(index)
                .zip(inherited.get(index))
                .filter(|(value, default)| value != default || !pins.is_empty())
            else {
                continue;
            };
            any |= tags
                .member(self, position, |this| this.delta(value, default, codec, &pins, depth))
                .map_err(|error| error.in_member(own.fields()[index].name()))?;
        }
        tags.end(&mut self.writer.data);
        Ok(any)
    }

    fn members(&mut self, value: ValueRef<'_>, members: Range<usize>, depth: usize) -> Result<()> {
        let tags = self.begin(members.len());
        for (position, member) in members.enumerate() {
            let (index, codec) = self.codecs.members[member];
            let member = value.member_at(index).expect("the codec is of this type");
            tags.member(self, position, |this| this.whole(member, codec, depth).map(|()| true))
                .map_err(|error| error.in_member(value.member_fields()[index].name()))?;
        }
        tags.end(&mut self.writer.data);
        Ok(())
    }

    fn instanced(&mut self, value: ValueRef<'_>, depth: usize) -> Result<()> {
        let (ty, codec) = (value.ty(), self.codecs.of(value.ty()));
        if let (Some(hashes), Some(path)) = (&mut self.hashes, ty.path())
            && hashes.iter().all(|hashed| hashed.0 != *path)
        {
            hashes.push((path.clone(), schema_hash(|codecs| _ = codecs.of(ty))));
        }
        if let FileType::Named(key) = &self.codecs[codec].stored_as {
            self.writer.put_name(key);
        }
        self.whole(value, codec, depth)
    }

    pub(super) fn whole(&mut self, value: ValueRef<'_>, codec: Codec, depth: usize) -> Result<()> {
        let (data, outer_depth, depth) = (&mut self.writer.data, depth, deeper(depth)?);
        match (value.view(), self.codecs[codec].shape.clone()) {
            (View::Bool(value), _) => data.push(value.into()),
            (View::Int(value), _) => data.put_signed(value),
            (View::UInt(value), _) => data.put_unsigned(value),
            (View::F32(value), _) => data.extend_from_slice(&value.to_le_bytes()),
            (View::F64(value), _) => data.extend_from_slice(&value.to_le_bytes()),
            (View::Char(value), _) => data.put_len(value as usize),
            (View::String(text), _) => data.put_str(text),
            (View::Class(path), _) => self.writer.put_class(path),
            (View::Name(name) | View::SoftPath(name), _) => self.writer.put_name(name),
            (View::Text(text), _) => self.writer.put_text(text),
            (View::Duration(duration), _) => self.writer.put_duration(duration),
            (View::Path(path), _) => self.writer.put_path(path)?,
            (View::Guid(guid), _) => data.extend(guid.to_u128().to_be_bytes()),
            (View::Object(target), _) => {
                let target = target
                    .map_or(Ok(Ref::None), |target| self.references.to(target, self.writer))?;
                self.writer.data.put_unsigned(target.number());
            }
            (View::Flags(bits, ty), _) => {
                let (mut names, unnamed) = ty.split(bits);
                names.sort_unstable();
                self.writer.put_flags(
                    &names.into_iter().map(Name::from_static).collect::<Vec<_>>(),
                    unnamed,
                );
            }
            (View::Struct(_), Shape::Members(members)) => self.members(value, members, depth)?,
            (View::Enum(variant), Shape::Variants(variants)) => {
                let position = self.codecs.variants[variants.start + variant.index()].file_position;
                data.put_len(position);
                let members = self.codecs.variants[variants.start + position].members.clone();
                if !members.is_empty() {
                    self.members(value, members, depth)?;
                }
            }
            (View::Option(inner), Shape::One(codec)) => {
                data.push(inner.is_some().into());
                inner.map(|inner| self.whole(inner, codec, depth)).transpose()?;
            }
            (View::Instanced(instanced), _) => {
                data.push(instanced.value().is_some().into());
                instanced.value().map(|inner| self.instanced(inner, depth)).transpose()?;
            }
            (View::Proxy(proxy), Shape::One(codec)) => {
                self.whole(proxy.to_repr().as_ref(), codec, outer_depth)?
            }
            (View::List(list), Shape::One(codec)) => {
                data.put_len(list.len());
                list.iter().enumerate().try_for_each(|(index, element)| {
                    self.whole(element, codec, depth).map_err(|error| error.in_element(index))
                })?;
            }
            (View::Set(entries), Shape::One(key)) => self.entries(entries, key, None, depth)?,
            (View::Map(entries), Shape::Two(key, value)) => {
                self.entries(entries, key, Some(value), depth)?
            }
            _ => unreachable!("the codec is of this type"),
        }
        Ok(())
    }

    fn entries(
        &mut self,
        entries: uobject_core::reflect::MapRef<'_>,
        key_codec: Codec,
        value_codec: Option<Codec>,
        depth: usize,
    ) -> Result<()> {
        let mut sorted = entries.sorted();
        // Handles are ordered by their slots, which differ from run to run. Paths do not.
        if sorted.len() > 1 && self.codecs[key_codec].ty.holds_handles() {
            sorted.sort_by_cached_key(|(key, _)| self.references.rt.to_literal(&key.to_value()));
        }
        self.writer.data.put_len(sorted.len());
        for (key, value) in sorted {
            let written = self
                .whole(key, key_codec, depth)
                .and_then(|()| value_codec.map_or(Ok(()), |codec| self.whole(value, codec, depth)));
            written.map_err(|error| {
                error.in_element(self.references.rt.to_literal(&key.to_value()))
            })?;
        }
        Ok(())
    }
}
