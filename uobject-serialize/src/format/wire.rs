//! Numbers and strings as bytes.

use uobject_core::reflect::{Primitive, ViewMut};
use uobject_core::support::{read_varint, write_varint};
use uobject_core::{Error, Guid, Result, Text, bail, error};

/// How deep values may nest. Each option, container and struct is a level.
const DEEPEST: usize = 128;

#[inline]
pub(crate) fn deeper(depth: usize) -> Result<usize> {
    if depth >= DEEPEST {
        bail!(LimitExceeded, "the value is nested more than {DEEPEST} deep");
    }
    Ok(depth + 1)
}

/// The depth of the parts of a value, which is checked once for all of them.
#[inline]
pub(crate) fn below(depth: usize) -> Result<usize> {
    deeper(depth + 1).map(|_| depth + 1)
}

pub trait Put {
    fn put_unsigned(&mut self, value: u128);
    fn put_signed(&mut self, value: i128);
    fn put_len(&mut self, len: usize);
    fn put_str(&mut self, text: &str);
    /// Writes any value that needs no table: neither a name, nor a reference, nor flags.
    fn put_scalar(&mut self, value: Primitive<'_>) -> Result<()>;
}

impl Put for Vec<u8> {
    #[inline]
    fn put_unsigned(&mut self, mut value: u128) {
        while value > u64::MAX.into() {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        write_varint(value as u64, |byte| self.push(byte));
    }

    #[inline]
    fn put_signed(&mut self, value: i128) {
        self.put_unsigned((value << 1 ^ value >> 127) as u128);
    }

    #[inline(always)]
    fn put_len(&mut self, len: usize) {
        write_varint(len as u64, |byte| self.push(byte));
    }

    #[inline]
    fn put_str(&mut self, text: &str) {
        self.put_len(text.len());
        self.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    fn put_scalar(&mut self, value: Primitive<'_>) -> Result<()> {
        match value {
            Primitive::Bool(value) => self.push(value.into()),
            Primitive::Int(value) => self.put_signed(value),
            Primitive::UInt(value) => self.put_unsigned(value),
            Primitive::F32(value) => self.extend_from_slice(&value.to_le_bytes()),
            Primitive::F64(value) => self.extend_from_slice(&value.to_le_bytes()),
            Primitive::Char(value) => self.put_len(value as usize),
            Primitive::String(text) => self.put_str(text),
            Primitive::Text(it) => {
                [&it.namespace, &it.key, &it.source].iter().for_each(|it| self.put_str(it))
            }
            Primitive::Duration(it) => [it.as_secs(), it.subsec_nanos().into()]
                .iter()
                .for_each(|&it| self.put_unsigned(it.into())),
            Primitive::Path(path) if let Some(path) = path.to_str() => self.put_str(path),
            Primitive::Path(path) => {
                bail!(Unsavable, "the path `{}` is not Unicode", path.display())
            }
            Primitive::Guid(guid) => self.extend_from_slice(&guid.to_u128().to_be_bytes()),
            _ => unreachable!("each format writes the others in its own way"),
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

#[cold]
fn cut_short() -> Error {
    error!(Corrupt, "the data ends in the middle of a value")
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(cut_short)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*bytes)
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub(crate) fn bool(&mut self) -> Result<bool> {
        match self.byte()? {
            byte @ (0 | 1) => Ok(byte == 1),
            byte => bail!(Corrupt, "{byte} is neither true nor false"),
        }
    }

    #[inline(always)]
    pub fn unsigned(&mut self) -> Result<u128> {
        let Some((value, rest)) = read_varint(self.0) else { return self.aside(Self::wide) };
        self.0 = rest;
        Ok(value.into())
    }

    #[cold]
    fn wide(&mut self) -> Result<u128> {
        let mut value = 0;
        for shift in (0..128).step_by(7) {
            let byte = self.byte()?;
            let part = u128::from(byte & 0x7F);
            if part << shift >> shift != part {
                break;
            }
            value |= part << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        bail!(Corrupt, "a number has more than 128 bits")
    }

    #[inline]
    pub fn signed(&mut self) -> Result<i128> {
        self.unsigned().map(|value| (value >> 1) as i128 ^ -((value & 1) as i128))
    }

    #[inline(always)]
    pub(crate) fn u32(&mut self) -> Result<u32> {
        match read_varint(self.0) {
            Some((value, rest)) if let Ok(value) = value.try_into() => {
                self.0 = rest;
                Ok(value)
            }
            _ => self.aside(Self::unusual_u32),
        }
    }

    #[cold]
    fn unusual_u32(&mut self) -> Result<u32> {
        let value = self.unsigned()?;
        value.try_into().map_err(|_| error!(Corrupt, "{value} is too large here"))
    }

    /// Reads with a copy, which lets the reader itself stay in registers.
    #[inline(always)]
    fn aside<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = *self;
        let value = read(&mut copy);
        *self = copy;
        value
    }

    /// A number of items that each take at least a byte, so that it bounds what is allocated.
    #[inline]
    pub(crate) fn count(&mut self) -> Result<usize> {
        match self.u32()? as usize {
            count if count <= self.0.len() => Ok(count),
            count => bail!(
                Corrupt,
                "{count} items are announced, and only {} bytes follow",
                self.0.len()
            ),
        }
    }

    /// One of `items`, by its position.
    #[inline]
    pub(crate) fn pick<'t, T>(&mut self, items: &'t [T], what: &str) -> Result<&'t T> {
        self.position(items.len(), what).map(|position| &items[position])
    }

    #[inline(always)]
    pub(crate) fn position(&mut self, count: usize, what: &str) -> Result<usize> {
        match self.u32()? as usize {
            position if position < count => Ok(position),
            position => bail!(Corrupt, "there is no {what} {position}"),
        }
    }

    #[inline]
    pub(crate) fn str(&mut self) -> Result<&'a str> {
        let len = self.count()?;
        std::str::from_utf8(self.bytes(len)?).map_err(|_| error!(Corrupt, "a string is not UTF-8"))
    }

    pub(crate) fn char(&mut self) -> Result<char> {
        char::from_u32(self.u32()?).ok_or_else(|| error!(Corrupt, "a character is not Unicode"))
    }

    pub(crate) fn duration(&mut self) -> Result<std::time::Duration> {
        match (u64::try_from(self.unsigned()?), self.u32()?) {
            (Ok(seconds), nanos @ ..1_000_000_000) => Ok(std::time::Duration::new(seconds, nanos)),
            _ => bail!(Corrupt, "a duration is out of range"),
        }
    }

    /// Reads what [`Put::put_scalar`] wrote.
    #[inline(always)]
    pub fn scalar(&mut self, target: ViewMut<'_>) -> Result<()> {
        match target {
            ViewMut::Bool(own) => *own = self.bool()?,
            ViewMut::Int(own) => {
                let fits = if own.is_signed() {
                    own.set(self.signed()?)
                } else {
                    own.set_unsigned(self.unsigned()?)
                };
                return fits
                    .then_some(())
                    .ok_or_else(|| error!(Corrupt, "a number is too large for its type"));
            }
            ViewMut::F32(own) => *own = f32::from_le_bytes(self.array()?),
            ViewMut::F64(own) => *own = f64::from_le_bytes(self.array()?),
            ViewMut::Char(own) => *own = self.char()?,
            ViewMut::String(own) => self.str()?.clone_into(own),
            ViewMut::Text(own) => *own = Text::new(self.str()?, self.str()?, self.str()?),
            ViewMut::Duration(own) => *own = self.duration()?,
            ViewMut::Path(own) => *own = self.str()?.into(),
            ViewMut::Guid(own) => *own = Guid::from_u128(u128::from_be_bytes(self.array()?)),
            _ => unreachable!("each format reads the others in its own way"),
        }
        Ok(())
    }

    pub(crate) fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        if !self.0.is_empty() {
            bail!(Corrupt, "{} bytes are left over", self.0.len());
        }
        Ok(())
    }
}
