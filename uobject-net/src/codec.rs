//! Whole values as bytes. Both sides know the type, so nothing names it.

use crate::layout::{Step, step_of};
use crate::protocol::NetId;
use crate::wire::{Put, Reader, malformed};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{
    Decoder, Encode, Encoder, Kind, ListMut, NamedValues, OwnedValue, Primitive, Resolver, Type,
    ValueMut, ValueRef, View, ViewMut,
};
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime, Value};
use uobject_serialize::support as files;
use uobject_serialize::support::saved_name;
use uobject_world::support::shared_path;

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

/// The name by which both sides know a living object that is where its level's file has it.
pub(crate) fn placed_name<T: ?Sized>(rt: &Runtime, object: Obj<T>) -> Option<Name> {
    saved_name(rt.valid_view(object).ok()?)
}

pub(crate) fn is_placed<T: ?Sized>(rt: &Runtime, object: Obj<T>) -> bool {
    placed_name(rt, object).is_some()
}

/// Whether the other side has the object from a file or from its own code.
pub(crate) fn has_stable_path(rt: &Runtime, object: Obj) -> bool {
    let mut upwards = rt.view(object).and_outers().map(ObjectView::flags);
    let whole = upwards.find(|flags| !flags.contains(ObjectFlags::DEFAULT_SUBOBJECT));
    whole.is_some_and(|flags| flags.intersects(ObjectFlags::LOADED | ObjectFlags::CLASS_DEFAULT))
}

pub(crate) struct ValueWriter<'a> {
    pub(crate) rt: &'a Runtime,
    pub(crate) id_of: &'a mut dyn FnMut(Obj) -> Option<NetId>,
}

/// One value's turn with a [`ValueWriter`].
struct Encoding<'w, 'a, 'v> {
    writer: &'w mut ValueWriter<'a>,
    out: &'w mut Vec<u8>,
    value: ValueRef<'v>,
    step: Step,
}

impl<'v> Encoder<ValueRef<'v>> for Encoding<'_, '_, 'v> {
    type Output = ();

    #[inline]
    fn primitive(self, value: Primitive<'_>) {
        let Self { writer: ValueWriter { rt, id_of }, out, step, .. } = self;
        let steps = |number: f64| step.map(|step| i128::from((number / step).round() as i64));
        match value {
            Primitive::F32(number) if let Some(steps) = steps(number.into()) => out.signed(steps),
            Primitive::F64(number) if let Some(steps) = steps(number) => out.signed(steps),
            Primitive::Flags(..) if let View::Flags(bits, _) = self.value.view() => {
                out.number(bits)
            }
            Primitive::SoftPath(path)
                if let Some(target) =
                    rt.find_object(path).filter(|&it| has_stable_path(rt, it)) =>
            {
                out.blob(shared_path(rt.view(target)))
            }
            Primitive::Name(it) | Primitive::SoftPath(it) | Primitive::Class(it) => out.blob(&**it),
            Primitive::Path(path) => out.blob(&*path.to_string_lossy()),
            Primitive::Object(object) => match object.filter(|&object| rt.is_valid(object)) {
                Some(object) if has_stable_path(rt, object) => {
                    out.number(PATH);
                    out.blob(shared_path(rt.view(object)));
                }
                object => out.number(object.and_then(id_of).unwrap_or(NULL)),
            },
            scalar => files::Put::put_scalar(out, scalar).expect("only a path can be refused"),
        }
    }

    fn structure(self, members: impl NamedValues<ValueRef<'v>>) {
        for (field, (_, member)) in self.value.member_fields().iter().zip(members.named()) {
            self.writer.write(self.out, member, step_of(field, self.step));
        }
    }

    fn variant(self, _: &Name, index: Option<usize>, members: impl NamedValues<ValueRef<'v>>) {
        self.out.count(index.expect("a typed value has one"));
        self.structure(members);
    }

    fn option(self, inner: Option<ValueRef<'v>>) {
        self.list(inner.into_iter());
    }

    fn list(self, elements: impl ExactSizeIterator<Item = ValueRef<'v>>) {
        self.out.count(elements.len());
        elements.for_each(|element| self.writer.write(self.out, element, self.step));
    }

    fn set(self, elements: &mut [ValueRef<'v>]) {
        Self { step: None, ..self }.list(elements.iter().copied());
    }

    fn map(self, entries: &mut [(ValueRef<'v>, ValueRef<'v>)]) {
        self.out.count(entries.len());
        for &(key, value) in &*entries {
            self.writer.write(self.out, key, None);
            self.writer.write(self.out, value, self.step);
        }
    }

    fn instanced(self, value: Option<(&Name, ValueRef<'v>)>) {
        self.out.blob(value.map_or("", |(path, _)| path));
        if let Some((_, inner)) = value {
            self.out.framed(|out| self.writer.write(out, inner, self.step));
        }
    }

    fn proxy(self, repr: ValueRef<'_>) {
        self.writer.write(self.out, repr, self.step);
    }
}

impl ValueWriter<'_> {
    pub(crate) fn write(&mut self, out: &mut Vec<u8>, value: ValueRef<'_>, step: Step) {
        value.encode(Encoding { writer: self, out, value, step });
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

pub(crate) struct ValueReader<'a> {
    rt: &'a mut Runtime,
    resolve: Resolve<'a>,
}

/// Gives a list this length. An array must have it.
pub(crate) fn resize(list: &mut ListMut<'_>, length: usize) -> Result<()> {
    if list.len() == length {
        Ok(())
    } else {
        list.resize(length).map_err(|_| malformed("an array has another length"))
    }
}

impl<'a> ValueReader<'a> {
    pub(crate) fn new(rt: &'a mut Runtime, resolve: Resolve<'a>) -> Self {
        Self { rt, resolve }
    }

    fn decoding<'r>(&'r mut self, bytes: &'r [u8]) -> Decoding<'r, 'a> {
        Decoding { reader: self, input: Reader(bytes), room: (bytes.len() + 64) * GROWTH }
    }

    pub(crate) fn whole(&mut self, bytes: &[u8], target: ValueMut<'_>, step: Step) -> Result<()> {
        let mut decoding = self.decoding(bytes);
        decoding.decode((step, 0), target).and_then(|()| decoding.input.finish())
    }

    /// `None` if one must be an object, and that is not here.
    pub(crate) fn arguments(&mut self, bytes: &[u8], types: &[Type]) -> Result<Option<Vec<Value>>> {
        let (mut decoding, mut values) = (self.decoding(bytes), Vec::new());
        for ty in types {
            let mut value = OwnedValue::default_of(ty);
            decoding.decode((None, 0), value.as_mut())?;
            values.push((!value.as_ref().is_emptied_element()).then(|| value.as_ref().to_value()));
        }
        decoding.input.finish().map(|()| values.into_iter().collect())
    }
}

/// One message's turn with a [`ValueReader`].
struct Decoding<'r, 'a> {
    reader: &'r mut ValueReader<'a>,
    input: Reader<'r>,
    room: usize,
}

/// The step to which a value is rounded, and how deep it lies.
type Place = (Step, usize);

impl Decoder for Decoding<'_, '_> {
    type Input = Place;

    fn decode(&mut self, (step, depth): Place, target: ValueMut<'_>) -> Result<()> {
        if depth == DEEPEST {
            return Err(malformed("a value is nested too deeply"));
        }
        let is_set = matches!(target.ty().unboxed().kind(), Kind::Set(_));
        self.decode_by_kind((step.filter(|_| !is_set), depth + 1), target)
    }

    fn primitive(&mut self, (step, _): Place, target: ValueMut<'_>) -> Result<()> {
        let (ValueReader { rt, resolve }, input) = (&mut *self.reader, &mut self.input);
        let unfit = || malformed("a value does not fit its type");
        match (target.view(), step) {
            (ViewMut::F32(own), Some(step)) => *own = (input.signed()? as f64 * step) as f32,
            (ViewMut::F64(own), Some(step)) => *own = input.signed()? as f64 * step,
            (ViewMut::Flags(mut own), _) => {
                own.set(input.number()?).then_some(()).ok_or_else(unfit)?
            }
            (ViewMut::String(own), _) => input.text()?.clone_into(own),
            (ViewMut::Name(own) | ViewMut::SoftPath(own), _) => *own = input.text()?.into(),
            (ViewMut::Class(own, ty), _) => {
                *own = rt.class_path(input.text()?, ty).unwrap_or_default()
            }
            (ViewMut::Object(mut own), _) => {
                let found = match input.number()? {
                    NULL => None,
                    PATH => resolve(rt, Target::Path(input.text()?)),
                    id => resolve(rt, Target::Id(id)),
                };
                own.set_unchecked(
                    found.filter(|&it| rt.is_valid(it) && rt.check_target(it, own.ty()).is_ok()),
                );
            }
            (scalar, _) => input.scalar(scalar)?,
        }
        Ok(())
    }

    fn members(&mut self, (step, depth): Place, mut target: ValueMut<'_>) -> Result<()> {
        let mut fields = target.member_fields().iter().enumerate();
        fields
            .try_for_each(|(at, field)| self.member((step_of(field, step), depth), &mut target, at))
    }

    fn variant(&mut self, place: Place, ty: &Type) -> Result<(usize, Option<Place>)> {
        match (self.input.number()?, ty.kind()) {
            (index, Kind::Enum(own)) if index < own.variants().len() => Ok((index, Some(place))),
            _ => Err(malformed("a value does not fit its type")),
        }
    }

    fn option(&mut self, place: Place) -> Result<Option<Place>> {
        Ok(self.input.flag()?.then_some(place))
    }

    fn count(&mut self, _: Place, ty: &Type) -> Result<usize> {
        let count: usize = self.input.number()?;
        let size = match ty.unboxed().kind() {
            Kind::Array(_, len) if *len != count => {
                return Err(malformed("an array has another length"));
            }
            Kind::List(element) | Kind::Set(element) => element.ty().size(),
            Kind::Map(key, value) => key.ty().size() + value.ty().size(),
            _ => 0,
        };
        let left = count.checked_mul(size.max(64)).and_then(|bytes| self.room.checked_sub(bytes));
        self.room = left.ok_or_else(|| malformed("a container is too long"))?;
        Ok(count)
    }

    fn element(&mut self, place: Place, _: usize) -> Place {
        place
    }

    fn entry(&mut self, place: Place, _: usize) -> Result<(Place, Place)> {
        Ok(((None, place.1), place))
    }

    fn instanced(&mut self, place: Place) -> Result<Option<(Type, Place)>> {
        let path = self.input.text()?;
        let length = if path.is_empty() { 0 } else { self.input.number()? };
        match self.reader.rt.find_type(path) {
            Ok(ty) if matches!(ty.kind(), Kind::Struct(_)) => Ok(Some((ty, place))),
            // A struct that only the other side has reads as none.
            _ => self.input.take(length).map(|_| None),
        }
    }
}
