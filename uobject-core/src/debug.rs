//! `Debug` for the public types that hold functions, or borrow a whole runtime.

use crate::reflect::*;
use crate::{ClassBuilder, Dying, ObjectInitializer, SubobjectChoices, This};
use std::fmt::{Debug, Formatter, Result};

macro_rules! by_name {
    ($($name:ident $(<$life:lifetime $(, $parameter:ident)?>)?),*) => {$(
        impl$($(<$parameter>)?)? Debug for $name$(<$life $(, $parameter)?>)? {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

by_name! {
    ClassBuilder, SubobjectChoices, This<'_, T>, Dying<'_, T>, ObjectInitializer<'_, T>,
    ObjectMut<'_>, StructRef<'_>, StructMut<'_>, EnumRef<'_>, EnumMut<'_>, FlagsMut<'_>, OptionMut<'_>,
    ListRef<'_>, ListMut<'_>, MapRef<'_>, MapMut<'_>, ProxyRef<'_>, ProxyMut<'_>,
    ReferenceType, StructType, EnumType, FlagsType
}

impl Debug for Inner {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.ty().fmt(f)
    }
}

impl Debug for Variant {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_tuple("Variant").field(self.name()).finish()
    }
}
