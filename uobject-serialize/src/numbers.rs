//! Writes and reads numbers, and structs of them, as the bytes that they are in memory. Most
//! changed values are such, and this spares each a look at its type.

use crate::codec::{Codec, Codecs, Shape};
use crate::format::{Put, Reader, Tags};
use uobject_core::internal::bytes_equal;
use uobject_core::reflect::{Kind, Scalar};

/// Deeper structs take the usual way, which counts their depth.
const DEEPEST: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Number {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

pub(crate) enum Numbers {
    One(Number),
    /// In the file's order, each with its place in the struct.
    Members(Box<[(std::ops::Range<usize>, Numbers)]>),
}

#[inline(always)]
fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("the size of the number")
}

impl Number {
    /// Writes the member at `position` if it differs from `default`, and says whether it does.
    #[inline(always)]
    fn write_delta(
        self,
        (value, default): (&[u8], &[u8]),
        (tags, position): (&Tags, usize),
        data: &mut Vec<u8>,
    ) -> bool {
        macro_rules! write {
            ($type:ty, |$number:ident| $put:expr) => {{
                let $number = <$type>::from_ne_bytes(array(value));
                let default = <$type>::from_ne_bytes(array(default));
                if $number != default {
                    tags.add(data, position);
                    $put;
                }
                $number != default
            }};
        }
        match self {
            Self::I8 => write!(i8, |number| data.put_signed(number.into())),
            Self::I16 => write!(i16, |number| data.put_signed(number.into())),
            Self::I32 => write!(i32, |number| data.put_signed(number.into())),
            Self::I64 => write!(i64, |number| data.put_signed(number.into())),
            Self::U8 => write!(u8, |number| data.put_len(number.into())),
            Self::U16 => write!(u16, |number| data.put_len(number.into())),
            Self::U32 => write!(u32, |number| data.put_len(number as usize)),
            Self::U64 => write!(u64, |number| data.put_unsigned(number.into())),
            Self::F32 => write!(u32, |bits| data.extend_from_slice(&bits.to_le_bytes())),
            Self::F64 => write!(u64, |bits| data.extend_from_slice(&bits.to_le_bytes())),
        }
    }

    /// As [`Numbers::read`].
    #[inline(always)]
    fn read<'a>(self, bytes: &mut [u8], mut reader: Reader<'a>) -> Option<Reader<'a>> {
        macro_rules! put {
            ($type:ty, $value:expr) => {{
                let new = <$type>::try_from($value.ok()?).ok()?.to_ne_bytes();
                std::mem::replace(bytes.first_chunk_mut()?, new) != new
            }};
        }
        let has_changed = match self {
            Self::I8 => put!(i8, reader.signed()),
            Self::I16 => put!(i16, reader.signed()),
            Self::I32 => put!(i32, reader.signed()),
            Self::I64 => put!(i64, reader.signed()),
            Self::U8 => put!(u8, reader.unsigned()),
            Self::U16 => put!(u16, reader.unsigned()),
            Self::U32 => put!(u32, reader.unsigned()),
            Self::U64 => put!(u64, reader.unsigned()),
            Self::F32 => put!(u32, reader.array().map(u32::from_le_bytes)),
            Self::F64 => put!(u64, reader.array().map(u64::from_le_bytes)),
        };
        has_changed.then_some(reader)
    }
}

impl Numbers {
    pub(crate) fn of(codecs: &Codecs, codec: Codec) -> Option<Self> {
        Self::within(codecs, codec, 0)
    }

    fn within(codecs: &Codecs, codec: Codec, depth: usize) -> Option<Self> {
        let node = Some(&codecs[codec]).filter(|node| node.ty.is_numbers() && depth < DEEPEST)?;
        Some(match (node.ty.kind(), &node.shape) {
            (Kind::Struct(structure) | Kind::Tuple(structure), Shape::Members(members)) => {
                let member = |&(position, codec): &(usize, Codec)| {
                    let field = &structure.fields()[position];
                    Some((
                        field.offset()..field.offset() + field.ty().size(),
                        Self::within(codecs, codec, depth + 1)?,
                    ))
                };
                Self::Members(
                    codecs.members[members.clone()].iter().map(member).collect::<Option<_>>()?,
                )
            }
            (Kind::Scalar(scalar), _) => Self::One(match scalar {
                Scalar::I8 => Number::I8,
                Scalar::I16 => Number::I16,
                Scalar::I32 => Number::I32,
                Scalar::I64 => Number::I64,
                Scalar::U8 => Number::U8,
                Scalar::U16 => Number::U16,
                Scalar::U32 => Number::U32,
                Scalar::U64 => Number::U64,
                Scalar::F32 => Number::F32,
                Scalar::F64 => Number::F64,
                _ => return None,
            }),
            _ => return None,
        })
    }

    /// Writes the member at `position`, as far as it differs from `default`. Says whether it does.
    #[inline(always)]
    pub(crate) fn write_delta(
        &self,
        (value, default): (&[u8], &[u8]),
        (tags, position): (&Tags, usize),
        data: &mut Vec<u8>,
    ) -> bool {
        match self {
            Self::One(number) => number.write_delta((value, default), (tags, position), data),
            Self::Members(members) => {
                let write = |data: &mut _| {
                    Ok(Self::write_members(members, (value, default), tags.is_masked(), data))
                };
                !bytes_equal(value, default)
                    && matches!(tags.member(data, position, write), Ok(true))
            }
        }
    }

    fn write_members(
        members: &[(std::ops::Range<usize>, Self)],
        (value, default): (&[u8], &[u8]),
        is_masked: bool,
        data: &mut Vec<u8>,
    ) -> bool {
        let (tags, mut any) = (Tags::begin(data, is_masked, members.len()), false);
        for (position, (place, member)) in members.iter().enumerate() {
            any |= member.write_delta(
                (&value[place.clone()], &default[place.clone()]),
                (&tags, position),
                data,
            );
        }
        tags.end(data);
        any
    }

    /// Gives the input that is left. `None` if it is unsound, or a number was what the file has already, and
    /// so may need a pin: then the usual way must read it again.
    #[inline(always)]
    pub(crate) fn read<'a>(
        &self,
        bytes: &mut [u8],
        is_masked: bool,
        reader: Reader<'a>,
    ) -> Option<Reader<'a>> {
        match self {
            Self::One(number) => number.read(bytes, reader),
            Self::Members(members) if is_masked => {
                Self::read_members::<true>(members, bytes, reader)
            }
            Self::Members(members) => Self::read_members::<false>(members, bytes, reader),
        }
    }

    fn read_members<'a, const IS_MASKED: bool>(
        members: &[(std::ops::Range<usize>, Self)],
        bytes: &mut [u8],
        mut reader: Reader<'a>,
    ) -> Option<Reader<'a>> {
        let mut present = Tags::present(&mut reader, IS_MASKED, members.len()).ok()?;
        while let Some(position) = present.next(&mut reader).ok()? {
            let (place, member) = &members[position];
            reader = member.read(bytes.get_mut(place.clone())?, IS_MASKED, reader)?;
        }
        Some(reader)
    }
}
