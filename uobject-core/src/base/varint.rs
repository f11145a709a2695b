//! Unsigned numbers in seven bits to a byte, the lowest first. Files and the network both use them.

/// The most bytes that a number takes.
const LONGEST_VARINT: usize = 10;

/// Gives `put` each byte of the number.
#[inline(always)]
pub fn write_varint(mut number: u64, mut put: impl FnMut(u8)) {
    while number >= 0x80 {
        put(number as u8 | 0x80);
        number >>= 7;
    }
    put(number as u8);
}

/// The number at the start of `bytes`, and what follows it. `None` if it is cut short, or has more
/// than 64 bits.
#[inline(always)]
pub fn read_varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let low = |byte: u8| u64::from(byte & 0x7F);
    match *bytes {
        [a @ ..0x80, ref rest @ ..] => Some((a.into(), rest)),
        [a, b @ ..0x80, ref rest @ ..] => Some((low(a) | u64::from(b) << 7, rest)),
        [a, b, c @ ..0x80, ref rest @ ..] => {
            Some((low(a) | low(b) << 7 | u64::from(c) << 14, rest))
        }
        _ => read_long_varint(bytes).map(|(number, len)| (number, &bytes[len..])),
    }
}

/// Gives the length, since a pair fits in registers.
#[inline(never)]
fn read_long_varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let len = bytes.iter().take(LONGEST_VARINT).position(|&byte| byte < 0x80)? + 1;
    let number = bytes[..len].iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F));
    (len < LONGEST_VARINT || bytes[len - 1] <= 1).then_some((number, len))
}
