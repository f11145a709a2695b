//! Writes the runtime's values straight to bytes.

use super::select::{Selection, Target};
use crate::codec::{Codec, Codecs, Part, Shape, schema_hash};
use crate::format::{FileType, Put, Ref, Tags, Targets, Writer, deeper};
use std::ops::Range;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{
    Encode, Encoder, LeafSet, NamedValues, OwnedValue, Primitive, Properties, ValueRef,
};
use uobject_core::views::SlotMap;
use uobject_core::{Error, Name, Obj, Result, Value, error};

/// Turns handles into a file's references.
pub(super) struct References<'a> {
    pub(super) selection: &'a Selection,
    /// The export that is being written.
    pub(super) holder: ObjectView<'a>,
    pub(super) imports: SlotMap<Ref>,
}

impl References<'_> {
    #[inline]
    pub(super) fn import(&mut self, target: Obj, writer: &mut Writer) -> Ref {
        if self.imports.get(target.slot()) == Ref::None {
            let path = super::import_path(self.holder.rt().view(target));
            self.imports.set(target.slot(), writer.import(&path));
        }
        self.imports.get(target.slot())
    }

    #[inline]
    pub(super) fn to(&mut self, target: Obj, writer: &mut Writer) -> Result<Ref> {
        match self.selection.target(self.holder.rt(), target) {
            Target::Export(position) => Ok(Ref::Export(position)),
            Target::OwnPackage => Ok(Ref::Package),
            Target::Import => Ok(self.import(target, writer)),
            Target::Gone | Target::Transient => Ok(Ref::None),
            Target::Private => Err(self.private(target)),
        }
    }

    #[cold]
    fn private(&self, target: Obj) -> Error {
        let (chain, path) = (self.selection.chain_to(self.holder), self.holder.rt().view(target));
        let fix = "give it `ObjectFlags::PUBLIC`";
        error!(
            Unsavable,
            "`{path}` is private to its package: {fix}. The chain is {chain} -> {path}"
        )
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

/// What is to be written of one object.
pub(super) struct Selected<'a> {
    pub(super) values: Properties<'a>,
    pub(super) leaves: LeafSet,
    /// The leaves that are written without some of their references.
    pub(super) cleaned: Vec<(usize, OwnedValue)>,
}

pub(super) struct ValueWriter<'a> {
    pub(super) writer: Writer,
    pub(super) references: References<'a>,
    /// The tagged ones, then the unversioned ones.
    pub(super) codecs: [Codecs; 2],
    pub(super) hashes: Vec<(Name, u64)>,
    /// Whether the present export is unversioned.
    pub(super) is_unversioned: bool,
}

impl ValueWriter<'_> {
    #[inline(always)]
    pub(super) fn codecs(&mut self) -> &mut Codecs {
        &mut self.codecs[usize::from(self.is_unversioned)]
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, count: usize) -> Tags {
        Tags::begin(&mut self.writer.data, self.is_unversioned, count)
    }

    /// Writes the selected leaves of these properties or members.
    pub(super) fn parts(
        &mut self,
        parts: &[Part],
        tags: &Tags,
        object: &Selected<'_>,
        depth: usize,
    ) -> Result<()> {
        for (position, part) in parts.iter().enumerate() {
            let (leaf, written) = (
                part.leaves.start,
                match &part.members {
                    None => object.leaves.contains(part.leaves.start),
                    Some(_) => object.leaves.contains_any(part.leaves.clone()),
                },
            );
            if !written {
                continue;
            }
            tags.add(&mut self.writer.data, position);
            let result = if let Some(members) = &part.members {
                let tags = self.begin(members.len());
                self.parts(members, &tags, object, depth + 1)
                    .map(|()| tags.end(&mut self.writer.data))
            } else {
                let cleaned =
                    object.cleaned.iter().find(|own| own.0 == leaf).map(|own| own.1.as_ref());
                self.value(cleaned.unwrap_or_else(|| object.values.leaf(leaf)), part.codec, depth)
            };
            result.map_err(|error| error.in_member(&part.name))?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn value(&mut self, value: ValueRef<'_>, codec: Codec, depth: usize) -> Result<()> {
        value.encode(Encoding { out: self, codec, depth: deeper(depth)? })
    }

    #[inline(never)]
    fn inner(&mut self, value: ValueRef<'_>, codec: Codec, depth: usize) -> Result<()> {
        self.value(value, codec, depth)
    }
}

/// One value's turn with a [`ValueWriter`].
struct Encoding<'w, 'a> {
    out: &'w mut ValueWriter<'a>,
    codec: Codec,
    depth: usize,
}

impl Encoding<'_, '_> {
    #[inline(always)]
    fn shape(&mut self) -> &Shape {
        &self.out.codecs()[self.codec].shape
    }

    #[inline(never)]
    fn members<'v>(
        self,
        members: impl NamedValues<ValueRef<'v>>,
        codecs: Range<usize>,
    ) -> Result<()> {
        let tags = self.out.begin(codecs.len());
        for (position, member) in codecs.enumerate() {
            let (index, codec) = self.out.codecs().members[member];
            let (name, value) = members.at(index);
            tags.add(&mut self.out.writer.data, position);
            self.out.value(value, codec, self.depth).map_err(|error| error.in_member(name))?;
        }
        tags.end(&mut self.out.writer.data);
        Ok(())
    }

    /// Writes a set's elements or a map's entries.
    #[inline(never)]
    fn entries<'v, T: Copy>(
        mut self,
        all: &mut [T],
        split: impl Fn(T) -> (ValueRef<'v>, Option<ValueRef<'v>>),
    ) -> Result<()> {
        let (rt, [keys, values]) = (self.out.references.holder.rt(), self.shape().inner());
        let literal = |key: ValueRef<'_>| rt.to_literal(&key.to_value());
        // Handles are ordered by their slots, which differ from run to run. Paths do not.
        if all.len() > 1 && self.out.codecs()[keys].holds_handles {
            all.sort_by_cached_key(|&entry| literal(split(entry).0));
        }
        self.out.writer.data.put_len(all.len());
        all.iter().map(|&entry| split(entry)).try_for_each(|(key, value)| {
            let mut parts = [(key, keys)].into_iter().chain(value.map(|value| (value, values)));
            let written =
                parts.try_for_each(|(part, codec)| self.out.inner(part, codec, self.depth));
            written.map_err(|error| error.in_element(literal(key)))
        })
    }
}

impl<'v> Encoder<ValueRef<'v>> for Encoding<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn primitive(self, value: Primitive<'_>) -> Result<()> {
        let ValueWriter { writer, references, .. } = self.out;
        let Primitive::Object(Some(target)) = value else { return writer.put_primitive(value) };
        references.to(target, writer).map(|target| writer.data.put_len(target.number()))
    }

    fn structure(mut self, members: impl NamedValues<ValueRef<'v>>) -> Result<()> {
        let codecs = self.shape().range();
        self.members(members, codecs)
    }

    #[inline(never)]
    fn variant(
        mut self,
        _: &Name,
        index: Option<usize>,
        members: impl NamedValues<ValueRef<'v>>,
    ) -> Result<()> {
        let variants = self.shape().range();
        let variants = &self.out.codecs().variants[variants];
        let position = variants[index.expect("a typed value has one")].file_position;
        let codecs = variants[position].members.clone();
        self.out.writer.data.put_len(position);
        if codecs.is_empty() { Ok(()) } else { self.members(members, codecs) }
    }

    fn option(mut self, inner: Option<ValueRef<'v>>) -> Result<()> {
        let [codec, _] = self.shape().inner();
        self.out.writer.data.push(inner.is_some().into());
        inner.map_or(Ok(()), |inner| self.out.inner(inner, codec, self.depth))
    }

    #[inline(never)]
    fn list(mut self, elements: impl ExactSizeIterator<Item = ValueRef<'v>>) -> Result<()> {
        let [codec, _] = self.shape().inner();
        self.out.writer.data.put_len(elements.len());
        elements.enumerate().try_for_each(|(index, element)| {
            self.out.value(element, codec, self.depth).map_err(|error| error.in_element(index))
        })
    }

    fn set(self, elements: &mut [ValueRef<'v>]) -> Result<()> {
        self.entries(elements, |key| (key, None))
    }

    fn map(self, entries: &mut [(ValueRef<'v>, ValueRef<'v>)]) -> Result<()> {
        self.entries(entries, |(key, value)| (key, Some(value)))
    }

    #[inline(never)]
    fn instanced(self, value: Option<(&Name, ValueRef<'v>)>) -> Result<()> {
        let Self { out, depth, .. } = self;
        out.writer.data.push(value.is_some().into());
        let Some((path, value)) = value else { return Ok(()) };
        let codec = out.codecs().of(value.ty());
        if out.is_unversioned && out.hashes.iter().all(|hashed| hashed.0 != *path) {
            out.hashes.push((path.clone(), schema_hash(|codecs| _ = codecs.of(value.ty()))));
        }
        if let FileType::Named(key) = out.codecs()[codec].stored_as.clone() {
            out.writer.put_name(&key);
        }
        out.inner(value, codec, depth)
    }

    fn proxy(mut self, repr: ValueRef<'_>) -> Result<()> {
        let [codec, _] = self.shape().inner();
        self.out.inner(repr, codec, self.depth - 1)
    }
}
