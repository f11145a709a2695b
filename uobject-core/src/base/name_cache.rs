//! A cache for the name lookups that a program makes in every frame.

use super::ends;

/// A table of names as they are spelt, for the lookups that a program makes in every frame. It may
/// miss a name that it was given, so it stands in front of a complete one.
#[derive(Clone)]
pub(crate) struct NameCache<V>(Box<[(Key, V)]>);

/// [`NameCache`] to read, a step nearer.
pub(crate) struct NameCacheRef<'a, V>(&'a [(Key, V)]);

/// The whole of a name of up to 16 bytes.
type Key = (u64, u64, u32);

#[inline(always)]
fn key(name: &[u8]) -> Option<Key> {
    let (first, last) = match name.len() {
        4..8 => ends(name).map(|(first, last)| {
            (u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into())
        })?,
        8..=16 => ends(name)
            .map(|(first, last)| (u64::from_le_bytes(*first), u64::from_le_bytes(*last)))?,
        1..4 => {
            (u64::from(name[0]) << 8 | u64::from(name[name.len() / 2]), name[name.len() - 1].into())
        }
        _ => return None,
    };
    Some((first, last, name.len() as u32))
}

/// No name has it, since none is empty.
const VACANT: Key = (0, 0, 0);

impl<V: Clone> NameCache<V> {
    /// `filler` stands in the vacant places, and is never given out.
    pub(crate) fn with_room_for(count: usize, filler: V) -> Self {
        Self(vec![(VACANT, filler); (count * 2).next_power_of_two()].into())
    }

    pub(crate) fn has_room_for(&self, count: usize) -> bool {
        count * 2 <= self.0.len()
    }

    #[inline(always)]
    pub(crate) fn borrowed(&self) -> NameCacheRef<'_, V> {
        NameCacheRef(&self.0)
    }

    #[inline(always)]
    pub(crate) fn get(&self, name: &str) -> Option<&V> {
        self.borrowed().get(name)
    }

    pub(crate) fn insert(&mut self, name: &str, value: V) {
        if let Some(key) = key(name.as_bytes())
            && let Some(free) =
                self.borrowed().places(key).into_iter().find(|&place| self.0[place].0 == VACANT)
        {
            self.0[free] = (key, value);
        }
    }
}

impl<'a, V> NameCacheRef<'a, V> {
    /// The two places where a key can be.
    #[inline(always)]
    fn places(&self, key: Key) -> [usize; 2] {
        let hash = (key.0 ^ key.1.rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        [hash >> 48, hash >> 32].map(|part| part as usize & self.0.len().wrapping_sub(1))
    }

    #[inline(always)]
    pub(crate) fn get(&self, name: &str) -> Option<&'a V> {
        let key = key(name.as_bytes())?;
        let [first, second] = self.places(key);
        let at = |place: usize| self.0.get(place).filter(|entry| entry.0 == key);
        let found = at(first).or_else(|| {
            std::hint::cold_path();
            at(second)
        });
        found.map(|entry| &entry.1)
    }
}

impl<V> Default for NameCache<V> {
    fn default() -> Self {
        Self(Box::default())
    }
}
