//! Reads bytes straight into a value whose type is just as the file describes it.

use super::linked::Linked;
use crate::codec::{Codec, Codecs};
use crate::format::{Reader, Tags, below};
use uobject_core::reflect::{Decoder, ReferenceType, StencilReader, Type, ValueMut, ViewMut};
use uobject_core::{Obj, Result, bail};

/// After any failure the caller reads the value again as a tree, which says what is wrong.
pub(super) struct Direct<'a, F> {
    pub(super) linked: &'a Linked,
    pub(super) codecs: &'a Codecs,
    pub(super) is_unversioned: bool,
    /// Whether a reference of some type may lead to an object.
    pub(super) fits: F,
}

impl<F: Fn(Obj, &ReferenceType) -> bool> StencilReader<Codec> for Direct<'_, F> {
    #[inline(always)]
    fn object(&self, number: u64, ty: &ReferenceType) -> Option<Obj> {
        let target = self.linked.object_numbered(number.try_into().ok()?)?;
        (self.fits)(target, ty).then_some(target)
    }

    #[inline(always)]
    fn members<'b>(
        &self,
        bytes: &'b [u8],
        count: usize,
        mut read: impl FnMut(usize, &'b [u8]) -> Option<&'b [u8]>,
    ) -> Option<&'b [u8]> {
        if !self.is_unversioned {
            return Tags::read_tagged(bytes, read);
        }
        let mut reader = Reader(bytes);
        let mut present = Tags::present(&mut reader, true, count).ok()?;
        while let Some(position) = present.next(&mut reader).ok()? {
            reader.0 = read(position, reader.0)?;
        }
        Some(reader.0)
    }

    #[inline(never)]
    fn read<'b>(
        &self,
        bytes: &'b [u8],
        value: ValueMut<'_>,
        codec: &Codec,
        depth: usize,
    ) -> Option<&'b [u8]> {
        let Self { linked, codecs, is_unversioned, .. } = *self;
        let mut decoding =
            Decoding { linked, codecs, is_unversioned, reader: Reader(bytes), fits: &self.fits };
        decoding.decode((*codec, depth as u32, 0), value).ok().map(|()| decoding.reader.0)
    }
}

/// Reads what no stencil does.
struct Decoding<'a, 'r> {
    linked: &'a Linked,
    codecs: &'a Codecs,
    is_unversioned: bool,
    reader: Reader<'r>,
    fits: &'a dyn Fn(Obj, &ReferenceType) -> bool,
}

/// A value's codec, how deep it lies, and for a variant its position in the file.
type Input = (Codec, u32, u32);

impl Decoding<'_, '_> {
    #[inline(always)]
    fn inner(&self, (codec, depth, _): Input) -> [Input; 2] {
        self.codecs[codec].inner.map(|inner| (inner, depth + 1, 0))
    }
}

impl Decoder for Decoding<'_, '_> {
    type Input = Input;

    fn primitive(&mut self, _: Input, target: ValueMut<'_>) -> Result<()> {
        let names = &self.linked.file.names;
        match target.view() {
            ViewMut::Name(own) => self.reader.pick(names, "name").map(|it| own.clone_from(it)),
            ViewMut::SoftPath(own) => {
                self.reader.pick(names, "name").map(|it| own.clone_from(self.linked.soft_path(it)))
            }
            ViewMut::Object(mut own) => {
                let number = self.reader.u32()?;
                let target = self.linked.object_numbered(number);
                if !target.map_or(number == 0, |target| (self.fits)(target, own.ty())) {
                    bail!(NotFound, "the target is missing, or of another class");
                }
                own.set_unchecked(target);
                Ok(())
            }
            scalar => self.reader.scalar(scalar),
        }
    }

    fn members(&mut self, (codec, depth, variant): Input, mut target: ValueMut<'_>) -> Result<()> {
        let (node, depth) = (&self.codecs[codec], below(depth as usize)? as u32);
        let members = node.variants.get(variant as usize).map_or(&node.members, |it| &it.members);
        let mut present = Tags::present(&mut self.reader, self.is_unversioned, members.len())?;
        let mut last = None;
        while let Some(position) = present.next(&mut self.reader)? {
            if last.replace(position) >= Some(position) {
                bail!(Corrupt, "the members are out of order");
            }
            self.member((members[position].codec, depth, 0), &mut target, members[position].index)?;
        }
        Ok(())
    }

    fn variant(&mut self, (codec, depth, _): Input, _: &Type) -> Result<(usize, Option<Input>)> {
        let variants = &self.codecs[codec].variants;
        let variant = self.reader.pick(variants, "variant")?;
        let members = (codec, depth, variants[variant.own_position].file_position as u32);
        Ok((variant.own_position, (!variant.members.is_empty()).then_some(members)))
    }

    fn option(&mut self, input: Input) -> Result<Option<Input>> {
        Ok(self.reader.bool()?.then(|| self.inner(input)[0]))
    }

    #[inline]
    fn count(&mut self, input: Input, _: &Type) -> Result<usize> {
        below(input.1 as usize).and_then(|_| self.reader.count())
    }

    #[inline]
    fn element(&mut self, input: Input, _: usize) -> Input {
        self.inner(input)[0]
    }

    #[inline]
    fn entry(&mut self, input: Input, _: usize) -> Result<(Input, Input)> {
        Ok(self.inner(input).into())
    }

    fn instanced(&mut self, _: Input) -> Result<Option<(Type, Input)>> {
        bail!(TypeMismatch, "an instanced struct is read as a tree")
    }

    fn lost_entry(&mut self, _: bool) -> Result<()> {
        bail!(TypeMismatch, "a key is empty, or given twice")
    }
}
