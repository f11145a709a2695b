//! How a file says which members a value has.

use super::{Put, Reader};
use uobject_core::support::read_varint;
use uobject_core::{Result, error};

/// Says which members of a struct, or properties of an export, are present. Tagged, each value
/// follows its position plus one, and a zero ends them. Unversioned, a bit for each comes first.
pub(crate) struct Tags {
    mask_at: Option<usize>,
}

impl Tags {
    #[inline]
    pub(crate) fn begin(data: &mut Vec<u8>, is_unversioned: bool, count: usize) -> Self {
        let mask_at = is_unversioned.then_some(data.len());
        if is_unversioned {
            data.resize(data.len() + count / 8 + 1, 0);
        }
        Self { mask_at }
    }

    /// Announces the member, whose value must follow.
    #[inline(always)]
    pub(crate) fn add(&self, data: &mut Vec<u8>, position: usize) {
        match self.mask_at {
            Some(mask) => data[mask + position / 8] |= 1 << (position % 8),
            None => data.put_len(position + 1),
        }
    }

    #[inline]
    pub(crate) fn end(self, data: &mut Vec<u8>) {
        if self.mask_at.is_none() {
            data.push(0);
        }
    }

    /// As [`present`](Self::present) for a tagged value, but it says nothing of why it has failed,
    /// and leaves it to `read` to refuse a position.
    #[inline(always)]
    pub(crate) fn read_tagged<'a>(
        mut bytes: &'a [u8],
        mut read: impl FnMut(usize, &'a [u8]) -> Option<&'a [u8]>,
    ) -> Option<&'a [u8]> {
        loop {
            let (&tag, rest) = bytes.split_first()?;
            let (position, rest) = match tag {
                1..0x80 => (usize::from(tag) - 1, rest),
                0 => return Some(rest),
                _ => long_tag(bytes)?,
            };
            bytes = read(position, rest)?;
        }
    }

    #[inline(always)]
    pub(crate) fn present<'a>(
        reader: &mut Reader<'a>,
        is_unversioned: bool,
        count: usize,
    ) -> Result<Present<'a>> {
        let mask = if is_unversioned { Some(reader.bytes(count / 8 + 1)?) } else { None };
        Ok(Present { mask, bits: 0, end: 0, count })
    }
}

/// The positions of the members that are present. Each value must be read before the next is asked for.
pub(crate) struct Present<'a> {
    /// The bytes that have not been in `bits` yet.
    mask: Option<&'a [u8]>,
    bits: u8,
    /// The position after the last of `bits`.
    end: usize,
    count: usize,
}

impl Present<'_> {
    #[inline(always)]
    pub(crate) fn next(&mut self, reader: &mut Reader<'_>) -> Result<Option<usize>> {
        let position = match &mut self.mask {
            Some(mask) => {
                while self.bits == 0 {
                    let Some(&byte) = mask.split_off_first() else { return Ok(None) };
                    (self.bits, self.end) = (byte, self.end + 8);
                }
                let bit = self.bits.trailing_zeros() as usize;
                self.bits &= self.bits - 1;
                self.end - 8 + bit
            }
            None => match reader.u32()? {
                0 => return Ok(None),
                tag => tag as usize - 1,
            },
        };
        if position < self.count { Ok(Some(position)) } else { Err(no_member(position)) }
    }
}

#[cold]
fn no_member(position: usize) -> uobject_core::Error {
    error!(Corrupt, "there is no member {position}")
}

#[cold]
fn long_tag(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (tag, rest) = read_varint(bytes)?;
    Some((usize::try_from(tag).ok()?.checked_sub(1)?, rest))
}
