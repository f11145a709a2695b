//! Globally unique identifiers.

use super::{Error, Result};
use crate::error;

use std::fmt;
use std::str::FromStr;

/// A 128-bit identifier, written as 32 hexadecimal digits. The default is nil.
#[doc(alias("FGuid"))]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Guid([u8; 16]);

impl Guid {
    /// A new identifier, from the system's random numbers.
    ///
    /// # Panics
    ///
    /// If the system has none.
    pub fn random() -> Self {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the system gives no random numbers");
        Self(bytes)
    }

    /// Another identifier, which is the same for the same `context` on every machine.
    pub fn derived(self, context: &str) -> Self {
        // The prime of the 128-bit FNV hash.
        const PRIME: u128 = 1 << 88 | 0x13B;
        let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME);
        Self::from_u128(context.to_ascii_lowercase().bytes().fold(self.to_u128(), step))
    }

    /// The identifier with this value.
    pub const fn from_u128(value: u128) -> Self {
        Self(value.to_be_bytes())
    }

    /// The identifier's value.
    pub const fn to_u128(self) -> u128 {
        u128::from_be_bytes(self.0)
    }

    /// Whether every bit is zero.
    pub const fn is_nil(self) -> bool {
        self.to_u128() == 0
    }
}

impl FromStr for Guid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.trim_start_matches('{').trim_end_matches('}').replace('-', "");
        let well_formed =
            digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let value = u128::from_str_radix(&digits, 16).ok().filter(|_| well_formed);
        value
            .map(Self::from_u128)
            .ok_or_else(|| error!(Syntax, "`{text}` is not a GUID of 32 hexadecimal digits"))
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032X}", self.to_u128())
    }
}

impl fmt::Debug for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
