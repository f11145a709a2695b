//! Descriptors of the dynamic delegates. Each is a struct whose metadata has its parameters.

use crate::base::PropertyFlags;
use crate::class::{Arguments, ReflectedSignature};
use crate::reflect::{Declaration, Depth, Field, Holds, Is, Meta, Property, Reflect, TypeInfo};
use crate::runtime::{Binding, DynamicDelegate, DynamicMulticast};

const EDITABLE: PropertyFlags = PropertyFlags::EDIT_DEFAULTS
    .union(PropertyFlags::EDIT_INSTANCE)
    .union(PropertyFlags::VISIBLE_DEFAULTS)
    .union(PropertyFlags::VISIBLE_INSTANCE);

macro_rules! describe {
    ($($delegate:ident.$field:ident: $type:ty),*) => {$(
        // SAFETY: the offset is the field's own, and `proof` compiles only with its type.
        unsafe impl<S: ReflectedSignature> Reflect for $delegate<S> {
            const INFO: &'static TypeInfo = &{
                let _proof: fn(&Self) -> *const $type = |delegate| &raw const delegate.$field;
                let fields: &'static [Field] = const {
                    &[Field::native::<$type>(stringify!($field), std::mem::offset_of!(Self, $field), EDITABLE.bits(), &[])]
                };
                let meta: &'static [Meta] = const { &[Meta::Signature(S::Arguments::types, crate::reflect::Type::described::<S::Output>)] };
                let declaration = Declaration::new(concat!("/Script/CoreUObject.", stringify!($delegate)), meta);
                // SAFETY: as above.
                unsafe { TypeInfo::structure::<Self>(declaration, fields, false) }
            };

            fn initial() -> Self {
                Self::default()
            }
        }

        impl<S> Holds for $delegate<S> {
            type Handle<D: Depth> = Is<false>;
        }

        impl<S: ReflectedSignature> Property for $delegate<S> {}
    )*};
}
describe!(DynamicMulticast.bindings: Vec<Binding>, DynamicDelegate.binding: Option<Binding>);
