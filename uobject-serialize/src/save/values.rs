//! Writes the runtime's values straight to bytes.

use super::references::References;
use super::select::Target;
use super::step_cache::StepCache;
use crate::codec::{Codec, Codecs, Member, schema_hash};
use crate::format::{FileType, Put, Tags, Targets, Writer, below};
use crate::steps::write_tags;
use std::rc::Rc;
use uobject_core::reflect::{
    Encode, Encoder, LeafSet, NamedValues, Primitive, Properties, StencilWriter, ValueRef,
};
use uobject_core::{Name, Obj, Result};

pub(super) struct ValueWriter<'a> {
    pub(super) writer: Writer,
    pub(super) references: References<'a>,
    /// The tagged ones, then the unversioned ones. An instanced struct adds to a copy of those
    /// that the values around it are reading.
    pub(super) codecs: [Rc<Codecs>; 2],
    pub(super) hashes: Vec<(Name, u64)>,
    /// Whether the present export is unversioned.
    pub(super) is_unversioned: bool,
}

impl ValueWriter<'_> {
    #[inline]
    pub(super) fn codecs(&self) -> Rc<Codecs> {
        self.codecs[usize::from(self.is_unversioned)].clone()
    }

    pub(super) fn codecs_mut(&mut self) -> &mut Codecs {
        Rc::make_mut(&mut self.codecs[usize::from(self.is_unversioned)])
    }

    /// Writes these leaves of an export by its stencils, and says whether it could.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        steps: &mut StepCache,
        values: Properties<'_>,
        leaves: &LeafSet,
    ) -> bool {
        match steps.get(&self.codecs[usize::from(self.is_unversioned)], values.plan(), leaves) {
            Some(steps) => steps.stencil.write(values, self),
            None => self.run_by_leaves(steps, values, leaves),
        }
    }

    #[inline(never)]
    fn run_by_leaves(
        &mut self,
        steps: &StepCache,
        values: Properties<'_>,
        leaves: &LeafSet,
    ) -> bool {
        let write = &mut |out: &mut Self, own: &Member, depth| {
            let codecs = &out.codecs[usize::from(out.is_unversioned)];
            steps.leaf(codecs, values.plan(), own, depth).write(values, out).then_some(()).ok_or(())
        };
        self.leaves(&steps.properties, leaves, write).is_ok()
    }

    /// Writes the tags for these leaves of an export, and lets `write` add each value.
    pub(super) fn leaves<E>(
        &mut self,
        properties: &[Member],
        leaves: &LeafSet,
        write: &mut impl FnMut(&mut Self, &Member, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        write_tags(self, (properties, 0), (Some(leaves), self.is_unversioned), write)
    }

    pub(super) fn value(
        &mut self,
        codecs: &Codecs,
        value: ValueRef<'_>,
        codec: Codec,
        depth: usize,
    ) -> Result<()> {
        value.encode(Encoding { out: self, codecs, codec, depth })
    }

    #[inline(never)]
    fn object(&mut self, codecs: &Codecs, target: Obj, codec: Codec) -> Result<()> {
        let stored = self.references.stored(target, &codecs[codec], &mut self.writer)?;
        self.writer.data.put_len(stored.number());
        Ok(())
    }

    #[inline(never)]
    fn soft_path(&mut self, path: &Name) -> Result<()> {
        self.writer.put_primitive(Primitive::SoftPath(&self.references.soft_path(path)))
    }

    #[inline(never)]
    fn class(&mut self, path: &Name) -> Result<()> {
        self.writer.put_primitive(Primitive::Class(&self.references.stored_class(path)))
    }

    #[inline(never)]
    fn members<'v>(
        &mut self,
        codecs: &Codecs,
        members: &[Member],
        values: impl NamedValues<ValueRef<'v>>,
        depth: usize,
    ) -> Result<()> {
        let tags = Tags::begin(&mut self.writer.data, self.is_unversioned, members.len());
        let depth = below(depth)?;
        for (position, member) in members.iter().enumerate() {
            tags.add(&mut self.writer.data, position);
            let written = self.value(codecs, values.at(member.index).1, member.codec, depth);
            written.map_err(|error| error.in_member(values.at(member.index).0))?;
        }
        tags.end(&mut self.writer.data);
        Ok(())
    }
}

impl AsMut<Vec<u8>> for ValueWriter<'_> {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut Vec<u8> {
        &mut self.writer.data
    }
}

impl StencilWriter<Codec> for ValueWriter<'_> {
    #[inline(always)]
    fn output(&mut self) -> (&mut Vec<u8>, impl Fn(Obj) -> Option<u32>) {
        let selection = &*self.references.selection;
        (
            &mut self.writer.data,
            #[inline(always)]
            |target| match selection.known_target(target)? {
                Target::Stored(number) => Some(number),
                _ => None,
            },
        )
    }

    fn write(&mut self, value: ValueRef<'_>, codec: &Codec, depth: usize) -> bool {
        self.value(&self.codecs(), value, *codec, depth).is_ok()
    }
}

/// One value's turn with a [`ValueWriter`].
struct Encoding<'w, 'a> {
    out: &'w mut ValueWriter<'a>,
    codecs: &'w Codecs,
    codec: Codec,
    depth: usize,
}

impl Encoding<'_, '_> {
    /// Writes a set's elements or a map's entries.
    #[inline(never)]
    fn entries<'v, T: Copy>(
        self,
        all: &mut [T],
        split: impl Fn(T) -> (ValueRef<'v>, Option<ValueRef<'v>>),
    ) -> Result<()> {
        let Self { out, codecs, codec, depth } = self;
        let (rt, [keys, values]) = (out.references.holder.rt(), codecs[codec].inner);
        let literal = |key: ValueRef<'_>| rt.to_literal(&key.to_value());
        // Handles are ordered by their slots, which differ from run to run. Paths do not.
        if all.len() > 1 && codecs[keys].holds_handles && !codecs[codec].ty.keeps_order() {
            all.sort_by_cached_key(|&entry| literal(split(entry).0));
        }
        out.writer.data.put_len(all.len());
        for (key, value) in all.iter().map(|&entry| split(entry)) {
            let depth = below(depth)?;
            let written = out.value(codecs, key, keys, depth);
            let written = written
                .and_then(|()| value.map_or(Ok(()), |it| out.value(codecs, it, values, depth)));
            written.map_err(|error| error.in_element(literal(key)))?;
        }
        Ok(())
    }
}

impl<'v> Encoder<ValueRef<'v>> for Encoding<'_, '_> {
    type Output = Result<()>;

    #[inline]
    fn primitive(self, value: Primitive<'_>) -> Result<()> {
        match value {
            Primitive::Object(Some(target)) => self.out.object(self.codecs, target, self.codec),
            Primitive::SoftPath(path) if !path.is_empty() => self.out.soft_path(path),
            Primitive::Class(path) => self.out.class(path),
            _ => self.out.writer.put_primitive(value),
        }
    }

    #[inline(always)]
    fn structure(self, values: impl NamedValues<ValueRef<'v>>) -> Result<()> {
        self.out.members(self.codecs, &self.codecs[self.codec].members, values, self.depth)
    }

    #[inline]
    fn variant(
        self,
        _: &Name,
        index: Option<usize>,
        values: impl NamedValues<ValueRef<'v>>,
    ) -> Result<()> {
        let variants = &self.codecs[self.codec].variants;
        let position = variants[index.expect("a typed value has one")].file_position;
        self.out.writer.data.put_len(position);
        match &variants[position].members[..] {
            [] => Ok(()),
            members => self.out.members(self.codecs, members, values, self.depth),
        }
    }

    fn option(self, inner: Option<ValueRef<'v>>) -> Result<()> {
        let Self { out, codecs, codec, depth } = self;
        out.writer.data.push(inner.is_some().into());
        inner.map_or(Ok(()), |it| out.value(codecs, it, codecs[codec].inner[0], below(depth)?))
    }

    #[inline(never)]
    fn list(self, elements: impl ExactSizeIterator<Item = ValueRef<'v>>) -> Result<()> {
        let Self { out, codecs, codec, depth } = self;
        out.writer.data.put_len(elements.len());
        for (index, element) in elements.enumerate() {
            let written = out.value(codecs, element, codecs[codec].inner[0], below(depth)?);
            written.map_err(|error| error.in_element(index))?;
        }
        Ok(())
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
        let known = out.codecs().find_named(value.ty());
        let codec = known.unwrap_or_else(|| out.codecs_mut().of(value.ty()));
        let codecs = out.codecs();
        if out.is_unversioned && out.hashes.iter().all(|hashed| hashed.0 != *path) {
            out.hashes.push((path.clone(), schema_hash(|codecs| _ = codecs.of(value.ty()))));
        }
        if let FileType::Named(key) = &codecs[codec].stored_as {
            out.writer.put_name(key);
        }
        out.value(&codecs, value, codec, below(depth)?)
    }

    fn proxy(self, repr: ValueRef<'_>) -> Result<()> {
        self.out.value(self.codecs, repr, self.codecs[self.codec].inner[0], self.depth)
    }
}
