//! Reads bytes straight into a value whose type is just as the file describes it.

use super::linked::Linked;
use crate::codec::{Codec, Codecs, Part};
use crate::format::{Reader, Ref, Tags, deeper};
use std::ops::Range;
use uobject_core::reflect::{Decoder, LeafSet, PropertiesMut, Type, ValueMut, ViewMut};
use uobject_core::{Obj, Result, bail};

/// After any error the caller reads the value again as a tree, which says what is wrong.
pub(super) struct Direct<'a> {
    pub(super) linked: &'a Linked,
    pub(super) codecs: &'a Codecs,
    pub(super) is_unversioned: bool,
    pub(super) reader: Reader<'a>,
    /// The leaves that the file gives.
    pub(super) given: LeafSet,
    /// Each reference's target, whose class the caller has yet to check.
    pub(super) targets: &'a mut Vec<(Obj, Codec)>,
}

/// A value's codec, how deep it lies, and for a variant its position in the file.
type Input = (Codec, usize, usize);

impl Direct<'_> {
    /// Reads a property, or a member that is overridden on its own.
    #[inline(always)]
    pub(super) fn part(
        &mut self,
        target: &mut PropertiesMut<'_>,
        part: &Part,
        depth: usize,
    ) -> Result<()> {
        if let Some(members) = &part.members {
            return self.parts(target, members, depth + 1);
        }
        self.given.insert(part.leaves.start);
        self.decode((part.codec, depth, 0), target.leaf_mut(part.leaves.start))
    }

    fn parts(
        &mut self,
        target: &mut PropertiesMut<'_>,
        parts: &[Part],
        depth: usize,
    ) -> Result<()> {
        let mut present = Tags::present(&mut self.reader, self.is_unversioned, parts.len())?;
        while let Some(position) = present.next(&mut self.reader)? {
            self.part(target, &parts[position], depth)?;
        }
        Ok(())
    }

    fn member_codecs(&self, (codec, _, variant): Input) -> Range<usize> {
        match &self.codecs[codec].shape {
            crate::codec::Shape::Variants(all) => {
                self.codecs.variants[all.start + variant].members.clone()
            }
            shape => shape.range(),
        }
    }

    #[inline(always)]
    fn inner(&self, (codec, depth, _): Input) -> [Input; 2] {
        self.codecs[codec].shape.inner().map(|inner| (inner, depth + 1, 0))
    }
}

impl Decoder for Direct<'_> {
    type Input = Input;

    #[inline(always)]
    fn primitive(&mut self, (codec, depth, _): Input, target: ValueMut<'_>) -> Result<()> {
        let (file, reader) = (&self.linked.file, &mut self.reader);
        deeper(depth)?;
        match target.view() {
            ViewMut::Name(own) | ViewMut::SoftPath(own) => {
                own.clone_from(reader.pick(&file.names, "name")?)
            }
            ViewMut::Object(mut own) => {
                let stored = Ref::read(reader, file.exports.len(), file.imports.len())?;
                match self.linked.object(stored) {
                    Some(found) => self.targets.push((found, codec)),
                    None if stored != Ref::None => bail!(NotFound, "the target is missing"),
                    None => {}
                }
                own.set_unchecked(self.linked.object(stored));
            }
            scalar => return reader.scalar(scalar),
        }
        Ok(())
    }

    #[inline]
    fn members(&mut self, input: Input, mut target: ValueMut<'_>) -> Result<()> {
        let (members, depth) = (&self.codecs.members[self.member_codecs(input)], deeper(input.1)?);
        let mut present = Tags::present(&mut self.reader, self.is_unversioned, members.len())?;
        while let Some(position) = present.next(&mut self.reader)? {
            let (index, codec) = members[position];
            self.member((codec, depth, 0), &mut target, index)?;
        }
        Ok(())
    }

    fn variant(&mut self, (codec, depth, _): Input, _: &Type) -> Result<(usize, Option<Input>)> {
        let variants = &self.codecs.variants[self.codecs[codec].shape.range()];
        let variant = self.reader.pick(variants, "variant")?;
        let members = (codec, depth, variants[variant.own_position].file_position);
        Ok((variant.own_position, (!variant.members.is_empty()).then_some(members)))
    }

    fn option(&mut self, input: Input) -> Result<Option<Input>> {
        Ok(self.reader.bool()?.then(|| self.inner(input)[0]))
    }

    fn count(&mut self, input: Input, _: &Type) -> Result<usize> {
        deeper(input.1).and_then(|_| self.reader.count())
    }

    fn element(&mut self, input: Input, _: usize) -> Input {
        self.inner(input)[0]
    }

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
