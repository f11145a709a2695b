//! Compares short runs of bytes without a call, by their two ends, which may overlap.

#[inline(always)]
pub(super) fn ends<const N: usize>(bytes: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
    Some((bytes.first_chunk()?, bytes.last_chunk()?))
}

/// Whether the bytes are equal.
#[inline(always)]
pub fn bytes_equal(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            4 => a == &b[..4],
            0 => true,
            1..4 => a[0] == b[0] && a[a.len() / 2] == b[a.len() / 2] && a.last() == b.last(),
            5..=8 => ends::<4>(a) == ends(b),
            9..=16 => ends::<8>(a) == ends(b),
            17..=32 => ends::<16>(a) == ends(b),
            33..=64 => ends::<32>(a) == ends(b),
            _ => a == b,
        }
}
