//! The one interface through which a typed value is read from some format.
//!
//! The target's type leads. The provided methods of [`Decoder`] hold the rules that every format
//! shares: how a container is emptied and filled, when a variant keeps its data, and where an
//! error is said to be. A format only says what it has at each place in its input.

use super::{InstancedStruct, Kind, Type};
use crate::base::{Error, Result};
use crate::reflect::{ListMut, MapMut, OwnedValue, ValueMut, ViewMut};

/// A format that typed values can be read from.
#[allow(unused_variables)]
pub trait Decoder: Sized {
    /// A place in the input: a node of a tree, or for a stream whatever describes the next value.
    type Input: Copy;

    /// Reads a scalar, a reference or a set of flags.
    fn primitive(&mut self, input: Self::Input, target: ValueMut<'_>) -> Result<()>;
    /// Passes each member that the input has to [`member`](Self::member). The others keep their values.
    fn members(&mut self, input: Self::Input, target: ValueMut<'_>) -> Result<()>;
    /// The position of the input's variant in the enum `ty`, and the place of any members.
    fn variant(&mut self, input: Self::Input, ty: &Type) -> Result<(usize, Option<Self::Input>)>;
    /// The place of what is in an option, if anything is.
    fn option(&mut self, input: Self::Input) -> Result<Option<Self::Input>>;
    /// How many elements or entries the input has for a container of type `ty`.
    fn count(&mut self, input: Self::Input, ty: &Type) -> Result<usize>;
    /// The place of an element of a list or set.
    fn element(&mut self, input: Self::Input, index: usize) -> Self::Input;
    /// The places of a key and its value.
    fn entry(&mut self, input: Self::Input, index: usize) -> Result<(Self::Input, Self::Input)>;
    /// The type of an instanced struct and the place of its value, unless it is empty.
    fn instanced(&mut self, input: Self::Input) -> Result<Option<(Type, Self::Input)>>;

    /// The place of a proxy's representation.
    fn proxy(&mut self, input: Self::Input) -> Self::Input {
        input
    }

    /// A lenient format gives the list in which it notes the members and elements that it skips.
    fn skipped(&mut self) -> Option<&mut Vec<Error>> {
        None
    }

    /// Called for an entry that added no key: it was given twice, or is an empty reference.
    fn lost_entry(&mut self, is_duplicate: bool) -> Result<()> {
        Ok(())
    }

    /// Reads any value. After an error, `target` may be partly written.
    #[inline(always)]
    fn decode(&mut self, input: Self::Input, target: ValueMut<'_>) -> Result<()> {
        self.decode_by_kind(input, target)
    }

    /// What [`decode`](Self::decode) does, for a format that overrides it to go on with.
    #[inline(always)]
    fn decode_by_kind(&mut self, input: Self::Input, target: ValueMut<'_>) -> Result<()> {
        if target.ty().is_primitive() {
            self.primitive(input, target)
        } else {
            composite(self, input, target)
        }
    }

    /// Reads the member at `index` of a struct or variant.
    #[inline(always)]
    fn member(
        &mut self,
        input: Self::Input,
        target: &mut ValueMut<'_>,
        index: usize,
    ) -> Result<()> {
        let before = skipped_count(self);
        let result = self.decode(input, target.reborrow().member_at(index).expect("a member"));
        if result.is_ok() && skipped_count(self) == before {
            return Ok(());
        }
        let name = target.member_fields()[index].name();
        locate(self, before, result, &|error| error.in_member(name)).map(drop)
    }
}

#[inline(always)]
fn skipped_count(decoder: &mut impl Decoder) -> usize {
    decoder.skipped().map_or(0, |skipped| skipped.len())
}

/// Gives a place to the error in `result`, and to those skipped from `first` on. A lenient decoder
/// skips that error too. Says whether there was none.
#[cold]
fn locate(
    decoder: &mut impl Decoder,
    first: usize,
    result: Result<()>,
    place: &dyn Fn(Error) -> Error,
) -> Result<bool> {
    let is_ok = result.is_ok();
    match decoder.skipped() {
        Some(skipped) => {
            skipped.extend(result.err());
            skipped[first..].iter_mut().for_each(|error| *error = place(error.clone()));
        }
        None => result.map_err(place)?,
    }
    Ok(is_ok)
}

#[inline(always)]
fn element<D: Decoder>(
    decoder: &mut D,
    index: usize,
    read: impl FnOnce(&mut D) -> Result<()>,
) -> Result<bool> {
    let (before, result) = (skipped_count(decoder), read(decoder));
    if result.is_ok() && skipped_count(decoder) == before {
        return Ok(true);
    }
    locate(decoder, before, result, &|error| error.in_element(index))
}

#[inline(never)]
fn composite<D: Decoder>(decoder: &mut D, input: D::Input, target: ValueMut<'_>) -> Result<()> {
    let (ty, mut target) = (target.ty(), target.unboxed());
    match target.reborrow().view() {
        ViewMut::Struct(_) => decoder.members(input, target),
        ViewMut::Enum(mut value) => {
            let (index, members) = decoder.variant(input, ty.unboxed())?;
            if value.index() != index {
                value.select(index);
            }
            members.map_or(Ok(()), |members| decoder.members(members, target))
        }
        ViewMut::Option(option) => match decoder.option(input)? {
            Some(inner) => decoder.decode(inner, option.get_or_insert()),
            None => {
                option.clear();
                Ok(())
            }
        },
        ViewMut::List(target) => list(decoder, input, target, ty),
        ViewMut::Set(target) => entries(decoder, input, target, ty, |decoder, index| {
            Ok((decoder.element(input, index), None))
        }),
        ViewMut::Map(target) => entries(decoder, input, target, ty, |decoder, index| {
            decoder.entry(input, index).map(|(key, value)| (key, Some(value)))
        }),
        ViewMut::Instanced(target) => {
            *target = match decoder.instanced(input)? {
                Some((ty, inner)) => {
                    let mut value = OwnedValue::default_of(&ty);
                    decoder.decode(inner, value.as_mut())?;
                    InstancedStruct::from_value(value)?
                }
                None => InstancedStruct::default(),
            };
            Ok(())
        }
        ViewMut::Proxy(target) => target.update(|repr| {
            let input = decoder.proxy(input);
            decoder.decode(input, repr)
        }),
        _ => decoder.primitive(input, target),
    }
}

/// An array keeps the elements that are not given. Those of a list start from their type's default.
fn list<D: Decoder>(
    decoder: &mut D,
    input: D::Input,
    mut target: ListMut<'_>,
    ty: &Type,
) -> Result<()> {
    let (count, element_type) = (decoder.count(input, ty)?, target.element_type());
    let is_array = matches!(ty.unboxed().kind(), Kind::Array(..));
    if is_array && count > target.len() {
        target.resize(count)?;
    }
    target.0.clear_for(count);
    for index in 0..count {
        let mut slot =
            if is_array { target.0.get_mut(index) } else { target.0.push_default(element_type) }
                .expect("an element");
        let input = decoder.element(input, index);
        if !element(decoder, index, |decoder| decoder.decode(input, slot.reborrow()))?
            || slot.as_ref().is_emptied_element()
        {
            target.0.resize(target.len() - 1, element_type);
        }
    }
    Ok(())
}

fn entries<D: Decoder>(
    decoder: &mut D,
    input: D::Input,
    mut target: MapMut<'_>,
    ty: &Type,
    entry: impl Fn(&mut D, usize) -> Result<(D::Input, Option<D::Input>)>,
) -> Result<()> {
    let count = decoder.count(input, ty)?;
    target.clear();
    for index in 0..count {
        let ((key, value), before) = (entry(decoder, index)?, target.len());
        element(decoder, index, |decoder| {
            let mut is_emptied = false;
            target.insert_with(|mut new_key, mut new_value| {
                decoder.decode(key, new_key.reborrow())?;
                value.map_or(Ok(()), |value| decoder.decode(value, new_value.reborrow()))?;
                is_emptied = new_key.as_ref().is_emptied_element()
                    || new_value.as_ref().is_emptied_element();
                Ok(())
            })?;
            if target.len() == before { decoder.lost_entry(!is_emptied) } else { Ok(()) }
        })?;
    }
    Ok(())
}
