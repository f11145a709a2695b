//! Reads bytes straight into a value whose type is just as the file describes it.

use super::linked::Linked;
use crate::codec::{Codec, Codecs, Member};
use crate::format::{Reader, Tags, below};
use crate::steps::{Steps, StructSteps};
use uobject_core::reflect::{
    Decoder, IntMut, LeafSet, ObjectMut, PropertiesMut, ReferenceType, StructMut, Type, ValueMut,
    ViewMut,
};
use uobject_core::{Obj, Result, bail};

/// After any error the caller reads the value again as a tree, which says what is wrong.
pub(super) struct Direct<'a, 'r> {
    pub(super) linked: &'a Linked,
    pub(super) codecs: &'a Codecs,
    pub(super) is_unversioned: bool,
    pub(super) reader: Reader<'r>,

    /// Whether a reference of some type may lead to an object.
    pub(super) fits: &'a dyn Fn(Obj, &ReferenceType) -> bool,
}

/// A value's codec, how deep it lies, and for a variant its position in the file.
type Input = (Codec, u32, u32);

impl Direct<'_, '_> {
    /// Reads an export or a struct at this depth, and says whether it has just the leaves of `steps`.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        steps: &Steps,
        target: &mut PropertiesMut<'_>,
        depth: u32,
    ) -> bool {
        steps.stencil.read(target, (self, |it| &mut it.reader.0), |this, leaf, own| {
            this.decode((own.0, depth + own.1 as u32, 0), leaf).is_ok()
        })
    }

    /// Reads a property, or a member of a struct in one, by its tags. Its leaves go into `given`.
    pub(super) fn part(
        &mut self,
        part: &Member,
        target: &mut PropertiesMut<'_>,
        given: &mut LeafSet,
        depth: u32,
    ) -> Result<()> {
        if let Some(members) = &part.members {
            return self.each(members, |this, part| this.part(part, target, given, depth + 1));
        }
        given.insert(part.leaves.start);
        self.decode((part.codec, depth, 0), target.leaf_mut(part.leaves.start))
    }

    #[inline(never)]
    fn structure(&mut self, codec: Codec, own: StructMut<'_>, depth: u32) -> Result<()> {
        let StructSteps(plan, steps) = self.codecs.steps_of(codec, self.is_unversioned);
        below(depth as usize + steps.depth)?;
        if !self.run(steps, &mut plan.members_mut(own), depth + 1) {
            bail!(TypeMismatch, "the struct lacks a member, or one does not fit");
        }
        Ok(())
    }

    /// Has `read` read each member that is present.
    #[inline(always)]
    fn each(
        &mut self,
        members: &[Member],
        mut read: impl FnMut(&mut Self, &Member) -> Result<()>,
    ) -> Result<()> {
        let mut present = Tags::present(&mut self.reader, self.is_unversioned, members.len())?;
        while let Some(position) = present.next(&mut self.reader)? {
            read(self, &members[position])?;
        }
        Ok(())
    }

    #[inline(never)]
    fn object(&mut self, mut own: ObjectMut<'_>) -> Result<()> {
        let number = self.reader.u32()?;
        let target = self.linked.object_numbered(number);
        if !target.map_or(number == 0, |target| (self.fits)(target, own.ty())) {
            bail!(NotFound, "the target is missing, or of another class");
        }
        own.set_unchecked(target);
        Ok(())
    }

    #[inline(always)]
    fn inner(&self, (codec, depth, _): Input) -> [Input; 2] {
        self.codecs[codec].inner.map(|inner| (inner, depth + 1, 0))
    }
}

impl Decoder for Direct<'_, '_> {
    type Input = Input;

    /// The commonest values stay in their holder's loop, which then fits in registers.
    #[inline(always)]
    fn decode(&mut self, input: Input, mut target: ValueMut<'_>) -> Result<()> {
        match target.reborrow().view() {
            ViewMut::F32(own) => self.reader.scalar(ViewMut::F32(own)),
            ViewMut::Int(IntMut::U32(own)) => self.reader.u32().map(|number| *own = number),
            ViewMut::Object(own) => self.object(own),
            ViewMut::Struct(own) => self.structure(input.0, own, input.1),
            ViewMut::String(own) => self.reader.scalar(ViewMut::String(own)),
            _ => self.decode_by_kind(input, target),
        }
    }

    #[inline(never)]
    fn primitive(&mut self, _: Input, target: ValueMut<'_>) -> Result<()> {
        let names = &self.linked.file.names;
        match target.view() {
            ViewMut::Name(own) => self.reader.pick(names, "name").map(|it| own.clone_from(it)),
            ViewMut::SoftPath(own) => {
                self.reader.pick(names, "name").map(|it| own.clone_from(self.linked.soft_path(it)))
            }
            scalar => self.reader.scalar(scalar),
        }
    }

    #[inline(never)]
    fn members(&mut self, (codec, depth, variant): Input, target: ValueMut<'_>) -> Result<()> {
        let ViewMut::Enum(mut own) = target.view() else { unreachable!("`decode` reads structs") };
        let depth = below(depth as usize)? as u32;
        self.each(&self.codecs[codec].variants[variant as usize].members, |this, it| {
            this.decode((it.codec, depth, 0), own.get_mut(it.index).expect("a member"))
        })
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
