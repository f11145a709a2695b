//! Numbers, texts and masks as bytes. Numbers are written as packages write them.

use uobject_core::reflect::ViewMut;
use uobject_core::{Error, Result, error};
use uobject_serialize::support as files;

pub(crate) fn malformed(what: &str) -> Error {
    error!(Corrupt, "a malformed message: {what}")
}

pub(crate) trait Put {
    /// Seven bits in each byte, the low ones first.
    fn number(&mut self, number: impl Into<u128>);
    fn signed(&mut self, number: i128);
    fn count(&mut self, count: usize);
    fn blob(&mut self, bytes: impl AsRef<[u8]>);
    /// Puts the length in front of what `write` appends.
    fn framed(&mut self, write: impl FnOnce(&mut Self));
    fn mask(&mut self, bits: impl ExactSizeIterator<Item = bool>);
}

impl Put for Vec<u8> {
    #[inline]
    fn number(&mut self, number: impl Into<u128>) {
        files::Put::put_unsigned(self, number.into());
    }

    #[inline]
    fn signed(&mut self, number: i128) {
        files::Put::put_signed(self, number);
    }

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn blob(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref().len());
        self.extend_from_slice(bytes.as_ref());
    }

    fn framed(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.len();
        self.push(0);
        write(self);
        match self.len() - start - 1 {
            short @ ..0x80 => self[start] = short as u8,
            long => {
                let mut length = Vec::new();
                length.count(long);
                self.splice(start..=start, length);
            }
        }
    }

    fn mask(&mut self, bits: impl ExactSizeIterator<Item = bool>) {
        let start = self.len();
        self.resize(start + bits.len().div_ceil(8), 0);
        bits.enumerate().for_each(|(position, bit)| {
            self[start + position / 8] |= u8::from(bit) << (position % 8)
        });
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn finish(self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(malformed("it has bytes left over")) }
    }

    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| malformed("it ends too soon"))
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| bytes.try_into().expect("it has that length"))
    }

    pub(crate) fn byte(&mut self) -> Result<u8> {
        self.take(1).map(|bytes| bytes[0])
    }

    pub(crate) fn flag(&mut self) -> Result<bool> {
        self.byte().map(|byte| byte != 0)
    }

    #[inline]
    fn as_in_files<T>(
        &mut self,
        read: impl FnOnce(&mut files::Reader<'a>) -> Result<T>,
    ) -> Result<T> {
        let mut reader = files::Reader(self.0);
        let value = read(&mut reader).map_err(|error| malformed(error.message()));
        self.0 = reader.0;
        value
    }

    pub(crate) fn scalar(&mut self, target: ViewMut<'_>) -> Result<()> {
        self.as_in_files(|reader| reader.scalar(target))
    }

    pub(crate) fn number<T: TryFrom<u128>>(&mut self) -> Result<T> {
        let number = self.as_in_files(files::Reader::unsigned)?;
        T::try_from(number).map_err(|_| malformed("a number is out of range"))
    }

    pub(crate) fn signed(&mut self) -> Result<i128> {
        self.as_in_files(files::Reader::signed)
    }

    pub(crate) fn blob(&mut self) -> Result<&'a [u8]> {
        self.number().and_then(|length| self.take(length))
    }

    pub(crate) fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.blob()?).map_err(|_| malformed("a text is not UTF-8"))
    }

    /// The positions that are set, out of `count`.
    pub(crate) fn mask(&mut self, count: usize) -> Result<impl Iterator<Item = usize> + use<'a>> {
        let bytes = self.take(count.div_ceil(8))?;
        Ok((0..count).filter(move |position| bytes[position / 8] >> (position % 8) & 1 != 0))
    }
}
