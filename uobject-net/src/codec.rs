//! Whole values as bytes. Both sides know the type, so nothing names it.

use crate::layout::{Step, step_of};
use crate::protocol::NetId;
use crate::wire::{Put, Reader, malformed};
use std::time::Duration;
use uobject_core::reflect::{Kind, ListMut, OwnedValue, Type, ValueMut, ValueRef, View, ViewMut};
use uobject_core::{Guid, InstancedStruct, Obj, ObjectFlags, Result, Runtime, Text, Value};

pub(crate) const DEEPEST: usize = 64;
/// The bytes of elements that one byte of a message can make a reader allocate.
const GROWTH: usize = 1024;

const NULL: NetId = 0;
const PATH: NetId = 1;
pub(crate) const FIRST_ID: NetId = 2;

/// How a message names an object.
pub(crate) enum Target<'a> {
    Id(NetId),
    Path(&'a str),
}

/// Whether the object lives, and is itself in its level's file.
pub(crate) fn is_placed<T: ?Sized>(rt: &Runtime, object: Obj<T>) -> bool {
    rt.is_valid(object) && rt.table.flags(object.slot()).contains(ObjectFlags::LOADED)
}

/// Whether the other side has the object from a file or from its own code.
pub(crate) fn has_stable_path(rt: &Runtime, object: Obj) -> bool {
    let mut upwards = std::iter::once(object.slot())
        .chain(rt.table.outers(object.slot()))
        .map(|slot| rt.table.flags(slot));
    let whole = upwards.find(|flags| !flags.contains(ObjectFlags::DEFAULT_SUBOBJECT));
    whole.is_some_and(|flags| flags.intersects(ObjectFlags::LOADED | ObjectFlags::CLASS_DEFAULT))
}

pub(crate) struct Encoder<'a> {
    pub(crate) rt: &'a Runtime,
    pub(crate) id_of: &'a mut dyn FnMut(Obj) -> Option<NetId>,
}

impl Encoder<'_> {
    pub(crate) fn write(&mut self, out: &mut Vec<u8>, value: ValueRef<'_>, step: Step) {
        let steps = |number: f64| step.map(|step| i128::from((number / step).round() as i64));
        match value.view() {
            View::Bool(truth) => out.push(truth.into()),
            View::Int(number) => out.signed(number),
            View::UInt(number) | View::Flags(number, _) => out.number(number),
            View::F32(number) if let Some(steps) = steps(number.into()) => out.signed(steps),
            View::F64(number) if let Some(steps) = steps(number) => out.signed(steps),
            View::F32(number) => out.extend(number.to_le_bytes()),
            View::F64(number) => out.extend(number.to_le_bytes()),
            View::Char(character) => out.number(character),
            View::String(text) => out.blob(text),
            View::Name(name) | View::SoftPath(name) | View::Class(name) => out.blob(name.as_str()),
            View::Text(text) => [&text.namespace, &text.key, &text.source]
                .into_iter()
                .for_each(|part| out.blob(part)),
            View::Duration(duration) => out.number(duration.as_nanos()),
            View::Path(path) => out.blob(&*path.to_string_lossy()),
            View::Guid(guid) => out.blob(guid.to_string()),
            View::Object(object) => match object.filter(|&object| self.rt.is_valid(object)) {
                Some(object) if has_stable_path(self.rt, object) => {
                    out.number(PATH);
                    out.blob(self.rt.path_at(object.slot()));
                }
                object => out.number(object.and_then(&mut self.id_of).unwrap_or(NULL)),
            },
            View::Struct(members) => members
                .iter()
                .for_each(|(field, member)| self.write(out, member, step_of(field, step))),
            View::Enum(variant) => {
                out.count(variant.index());
                variant
                    .iter()
                    .for_each(|(field, member)| self.write(out, member, step_of(field, step)));
            }
            View::Option(inner) => {
                out.push(inner.is_some().into());
                inner.into_iter().for_each(|inner| self.write(out, inner, step));
            }
            View::List(list) => {
                out.count(list.len());
                list.iter().for_each(|element| self.write(out, element, step));
            }
            View::Set(map) | View::Map(map) => {
                out.count(map.len());
                for (key, value) in map.iter() {
                    self.write(out, key, None);
                    self.write(out, value, step);
                }
            }
            View::Instanced(any) => {
                out.blob(
                    any.value()
                        .and_then(|inner| inner.ty().path())
                        .map_or("", |path| path.as_str()),
                );
                any.value()
                    .into_iter()
                    .for_each(|inner| out.framed(|out| self.write(out, inner, step)));
            }
            View::Proxy(proxy) => self.write(out, proxy.to_repr().as_ref(), step),
            _ => unreachable!("the crates are released together"),
        }
    }

    /// What follows the kind of a call's message.
    pub(crate) fn call(&mut self, id: NetId, position: usize, arguments: &[OwnedValue]) -> Vec<u8> {
        let mut out = Vec::new();
        out.number(id);
        out.count(position);
        out.framed(|out| {
            arguments.iter().for_each(|argument| self.write(out, argument.as_ref(), None))
        });
        out
    }
}

type Resolve<'a> = &'a mut dyn FnMut(&mut Runtime, Target<'_>) -> Option<Obj>;

pub(crate) struct Decoder<'a> {
    rt: &'a mut Runtime,
    resolve: Resolve<'a>,
    depth: usize,
    room: usize,
}

/// Gives a list this length. An array must have it.
pub(crate) fn resize(list: &mut ListMut<'_>, length: usize) -> Result<()> {
    if list.len() == length {
        Ok(())
    } else {
        list.resize(length).map_err(|_| malformed("an array has another length"))
    }
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(rt: &'a mut Runtime, resolve: Resolve<'a>) -> Self {
        Self { rt, resolve, depth: 0, room: 0 }
    }

    pub(crate) fn whole(&mut self, bytes: &[u8], target: ValueMut<'_>, step: Step) -> Result<()> {
        let mut input = Reader(bytes);
        self.room = (bytes.len() + 64) * GROWTH;
        self.read(&mut input, target, step).and_then(|()| input.finish())
    }

    /// `None` if one must be an object, and that is not here.
    pub(crate) fn arguments(&mut self, bytes: &[u8], types: &[Type]) -> Result<Option<Vec<Value>>> {
        let (mut input, mut values) = (Reader(bytes), Vec::new());
        self.room = (bytes.len() + 64) * GROWTH;
        for ty in types {
            let mut value = OwnedValue::default_of(ty);
            self.read(&mut input, value.as_mut(), None)?;
            values.push((!value.as_ref().is_emptied_element()).then(|| value.as_ref().to_value()));
        }
        input.finish().map(|()| values.into_iter().collect())
    }

    fn count(&mut self, input: &mut Reader<'_>, size: usize) -> Result<usize> {
        let count: usize = input.number()?;
        let left = count.checked_mul(size.max(64)).and_then(|bytes| self.room.checked_sub(bytes));
        self.room = left.ok_or_else(|| malformed("a container is too long"))?;
        Ok(count)
    }

    fn read(&mut self, input: &mut Reader<'_>, target: ValueMut<'_>, step: Step) -> Result<()> {
        if self.depth == DEEPEST {
            return Err(malformed("a value is nested too deeply"));
        }
        self.depth += 1;
        let result = self.read_inside(input, target, step);
        self.depth -= 1;
        result
    }

    fn read_inside(
        &mut self,
        input: &mut Reader<'_>,
        target: ValueMut<'_>,
        step: Step,
    ) -> Result<()> {
        let unfit = || malformed("a value does not fit its type");
        let fits = |does: bool| does.then_some(()).ok_or_else(unfit);
        let is_unsigned = matches!(target.as_ref().view(), View::UInt(_));
        match target.view() {
            ViewMut::Bool(own) => *own = input.flag()?,
            ViewMut::Int(own) if is_unsigned => fits(own.set_unsigned(input.number()?))?,
            ViewMut::Int(own) => fits(own.set(input.signed()?))?,
            ViewMut::Flags(mut own) => fits(own.set(input.number()?))?,
            ViewMut::F32(own) if let Some(step) = step => {
                *own = (input.signed()? as f64 * step) as f32
            }
            ViewMut::F64(own) if let Some(step) = step => *own = input.signed()? as f64 * step,
            ViewMut::F32(own) => *own = f32::from_le_bytes(input.array()?),
            ViewMut::F64(own) => *own = f64::from_le_bytes(input.array()?),
            ViewMut::Char(own) => *own = char::from_u32(input.number()?).ok_or_else(unfit)?,
            ViewMut::String(own) => input.text()?.clone_into(own),
            ViewMut::Name(own) | ViewMut::SoftPath(own) => *own = input.text()?.into(),
            ViewMut::Class(own, reference) => {
                *own = self.rt.class_path_for(input.text()?, reference).unwrap_or_default()
            }
            ViewMut::Text(own) => *own = Text::new(input.text()?, input.text()?, input.text()?),
            ViewMut::Duration(own) => {
                let nanoseconds: u128 = input.number()?;
                fits(nanoseconds <= Duration::MAX.as_nanos())?;
                *own = Duration::from_nanos_u128(nanoseconds);
            }
            ViewMut::Path(own) => *own = input.text()?.into(),
            ViewMut::Guid(own) => *own = input.text()?.parse::<Guid>().map_err(|_| unfit())?,
            ViewMut::Object(mut own) => {
                let found = match input.number()? {
                    NULL => None,
                    PATH => (self.resolve)(self.rt, Target::Path(input.text()?)),
                    id => (self.resolve)(self.rt, Target::Id(id)),
                };
                let fitting = found.filter(|&found| {
                    self.rt.is_valid(found) && self.rt.require_target(found, own.ty()).is_ok()
                });
                own.set_unchecked(fitting);
            }
            ViewMut::Struct(mut own) => {
                for (position, field) in own.fields().iter().enumerate() {
                    self.read(
                        input,
                        own.get_mut(position).ok_or_else(unfit)?,
                        step_of(field, step),
                    )?;
                }
            }
            ViewMut::Enum(mut own) => {
                let index = input.number()?;
                fits(index < own.ty().variants().len())?;
                for (position, field) in own.select(index).fields().iter().enumerate() {
                    self.read(
                        input,
                        own.get_mut(position).ok_or_else(unfit)?,
                        step_of(field, step),
                    )?;
                }
            }
            ViewMut::Option(own) => {
                if input.flag()? {
                    self.read(input, own.get_or_insert(), step)?
                } else {
                    own.clear()
                }
            }
            ViewMut::List(mut own) => {
                let count = self.count(input, own.element_type().size())?;
                resize(&mut own, count)?;
                (0..count).try_for_each(|index| {
                    self.read(input, own.get_mut(index).ok_or_else(unfit)?, step)
                })?;
                own.remove_emptied();
            }
            ViewMut::Set(mut own) | ViewMut::Map(mut own) => {
                own.clear();
                for _ in 0..self.count(input, own.key_type().size() + own.value_type().size())? {
                    own.insert_with(|key, value| {
                        self.read(input, key, None).and_then(|()| self.read(input, value, step))
                    })?;
                }
            }
            ViewMut::Instanced(own) => {
                let path = input.text()?;
                let mut inner = Reader(if path.is_empty() { &[] } else { input.blob()? });
                *own = InstancedStruct::default();
                // A struct that only the other side has reads as none.
                if let Some(ty) =
                    self.rt.find_type(path).ok().filter(|ty| matches!(ty.kind(), Kind::Struct(_)))
                {
                    let mut value = OwnedValue::default_of(&ty);
                    self.read(&mut inner, value.as_mut(), step).and_then(|()| inner.finish())?;
                    *own = InstancedStruct::from_value(value)?;
                }
            }
            ViewMut::Proxy(own) => own.update(|repr| self.read(input, repr, step))?,
            _ => unreachable!("the crates are released together"),
        }
        Ok(())
    }
}
