//! Copies and compares short runs of bytes without a call, by their two ends, which may overlap.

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

#[inline(always)]
pub(crate) fn copy_bytes(target: &mut [u8], source: &[u8]) {
    #[inline(always)]
    fn by_ends<const N: usize>(target: &mut [u8], source: &[u8]) {
        let last = target.len() - N;
        target[..N].copy_from_slice(&source[..N]);
        target[last..].copy_from_slice(&source[last..][..N]);
    }
    let source = &source[..target.len()];
    match target.len() {
        1 => target[0] = source[0],
        4..=8 => by_ends::<4>(target, source),
        9..=16 => by_ends::<8>(target, source),
        17..=32 => by_ends::<16>(target, source),
        33..=64 => by_ends::<32>(target, source),
        _ => target.copy_from_slice(source),
    }
}
