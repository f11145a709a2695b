//! Writes and reads numbers, and structs of them, as the bytes that they are in memory. Most
//! changed values are such, and this spares each a look at its type.

use crate::codec::{Codec, Codecs, Shape};
use crate::format::{Put, Reader, Tags};
use uobject_core::internal::bytes_equal;
use uobject_core::reflect::{Kind, Scalar};
use uobject_core::{Result, error};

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
    #[inline(always)]
    fn write(self, bytes: &[u8], data: &mut Vec<u8>) {
        match self {
            Self::I8 => data.put_signed(i8::from_ne_bytes(array(bytes)).into()),
            Self::I16 => data.put_signed(i16::from_ne_bytes(array(bytes)).into()),
            Self::I32 => data.put_signed(i32::from_ne_bytes(array(bytes)).into()),
            Self::I64 => data.put_signed(i64::from_ne_bytes(array(bytes)).into()),
            Self::U8 => data.put_len(bytes[0].into()),
            Self::U16 => data.put_len(u16::from_ne_bytes(array(bytes)).into()),
            Self::U32 => data.put_len(u32::from_ne_bytes(array(bytes)) as usize),
            Self::U64 => data.put_unsigned(u64::from_ne_bytes(array(bytes)).into()),
            Self::F32 => data.extend_from_slice(&u32::from_ne_bytes(array(bytes)).to_le_bytes()),
            Self::F64 => data.extend_from_slice(&u64::from_ne_bytes(array(bytes)).to_le_bytes()),
        }
    }

    /// Says whether the value was that already.
    #[inline(always)]
    fn read(self, bytes: &mut [u8], reader: &mut Reader<'_>) -> Result<bool> {
        macro_rules! put {
            ($type:ty, $value:expr) => {{
                let new = <$type>::try_from($value)
                    .map_err(|_| error!(TypeMismatch, "the number is too large"))?
                    .to_ne_bytes();
                std::mem::replace(bytes.first_chunk_mut().expect("the size of the number"), new)
                    == new
            }};
        }
        Ok(match self {
            Self::I8 => put!(i8, reader.signed()?),
            Self::I16 => put!(i16, reader.signed()?),
            Self::I32 => put!(i32, reader.signed()?),
            Self::I64 => put!(i64, reader.signed()?),
            Self::U8 => put!(u8, reader.unsigned()?),
            Self::U16 => put!(u16, reader.unsigned()?),
            Self::U32 => put!(u32, reader.unsigned()?),
            Self::U64 => put!(u64, reader.unsigned()?),
            Self::F32 => put!(u32, u32::from_le_bytes(reader.array()?)),
            Self::F64 => put!(u64, u64::from_le_bytes(reader.array()?)),
        })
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
        let write = |data: &mut Vec<u8>| {
            Ok(match self {
                Self::One(number) => {
                    number.write(value, data);
                    true
                }
                Self::Members(members) => {
                    Self::write_members(members, (value, default), tags.is_masked(), data)
                }
            })
        };
        !bytes_equal(value, default) && matches!(tags.member(data, position, write), Ok(true))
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

    /// Says whether any number was what the file has already, and so may need a pin.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        bytes: &mut [u8],
        is_masked: bool,
        reader: &mut Reader<'_>,
    ) -> Result<bool> {
        match self {
            Self::One(number) => number.read(bytes, reader),
            Self::Members(members) => Self::read_members(members, bytes, is_masked, reader),
        }
    }

    fn read_members(
        members: &[(std::ops::Range<usize>, Self)],
        bytes: &mut [u8],
        is_masked: bool,
        reader: &mut Reader<'_>,
    ) -> Result<bool> {
        let (mut any, mut present) = (false, Tags::present(reader, is_masked, members.len())?);
        while let Some(position) = present.next(reader)? {
            let (place, member) = &members[position];
            any |= member.read(&mut bytes[place.clone()], is_masked, reader)?;
        }
        Ok(any)
    }
}
