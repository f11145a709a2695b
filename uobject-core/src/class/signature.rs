//! Signatures, which are spelt as function pointer types.

use crate::base::Result;
use crate::reflect::{Reflect, Type, Value, ValueMut, ValueRef};
use smallvec::SmallVec;

/// A function pointer type that spells what a function or delegate takes and gives, such as
/// `fn(f32, Obj<Monster>) -> bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a signature",
    note = "write one such as `fn(f32, String) -> bool`, with at most eight parameters and none borrowed"
)]
pub trait Signature: Send + Sync + 'static {
    /// The parameters as a tuple.
    type Arguments: 'static;
    /// The result.
    type Output: 'static;
}

/// A [`Signature`] in which every type can be reflected.
pub trait ReflectedSignature: Signature<Arguments: Arguments, Output: Reflect> {}

impl<S: Signature<Arguments: Arguments, Output: Reflect>> ReflectedSignature for S {}

#[doc(hidden)]
pub trait Arguments: Sized {
    fn types() -> &'static [Type];
    fn to_values(&self) -> SmallVec<[Value; 4]>;
    /// Lets `fill` write each, by its position.
    fn build<E>(fill: impl FnMut(usize, ValueMut<'_>) -> Result<(), E>) -> Result<Self, E>;
}

macro_rules! for_each_arity {
    ($each:ident) => {
        $each!();
        $each!(A 0);
        $each!(A 0 B 1);
        $each!(A 0 B 1 C 2);
        $each!(A 0 B 1 C 2 D 3);
        $each!(A 0 B 1 C 2 D 3 E 4);
        $each!(A 0 B 1 C 2 D 3 E 4 F 5);
        $each!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
        $each!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
    };
}
pub(crate) use for_each_arity;

macro_rules! signature {
    ($($type:ident $index:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($type: 'static,)* R: 'static> Signature for fn($($type),*) -> R {
            type Arguments = ($($type,)*);
            type Output = R;
        }

        #[allow(unused_mut, unused_variables)]
        impl<$($type: Reflect),*> Arguments for ($($type,)*) {
            fn types() -> &'static [Type] {
                const { &[$(Type::native($type::INFO)),*] }
            }

            fn to_values(&self) -> SmallVec<[Value; 4]> {
                smallvec::smallvec![$(ValueRef::new(&self.$index).to_value()),*]
            }

            #[inline]
            fn build<Failure>(
                mut fill: impl FnMut(usize, ValueMut<'_>) -> Result<(), Failure>,
            ) -> Result<Self, Failure> {
                let mut arguments = ($($type::initial(),)*);
                $(fill($index, ValueMut::new(&mut arguments.$index))?;)*
                Ok(arguments)
            }
        }
    };
}
for_each_arity!(signature);
