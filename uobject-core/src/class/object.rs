//! The root of the class tree, and packages.

use crate::raw::{ClassDetails, ClassInfo};
use crate::{Obj, Runtime, UClass};
use std::collections::BTreeMap;

/// The class from which every other derives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Object;

impl Object {
    pub(crate) const PATH: &str = "/Script/CoreUObject.Object";
    pub(crate) const DETAILS: ClassDetails = ClassDetails {
        flags: 0,
        manual: false,
        config: Some("Game"),
        within: None,
        meta: &[],
        file: file!(),
        line: line!(),
    };

    pub(crate) fn is(info: &ClassInfo) -> bool {
        std::ptr::eq(info, Self::info())
    }
}

/// What a handle can refer to: a class, or an interface, written `dyn MyInterface`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a class or an interface",
    note = "add `#[derive(UClass)]` to a struct, or `#[uinterface]` to a trait"
)]
pub trait ObjectType: 'static {
    #[doc(hidden)]
    fn class_info() -> &'static ClassInfo;

    #[doc(hidden)]
    fn includes(rt: &Runtime, object: Obj) -> bool {
        rt.classes.native(Self::class_info()).is_some_and(|class| rt.is_a(object, class))
    }
}

#[diagnostic::do_not_recommend]
impl<T: UClass> ObjectType for T {
    #[inline]
    fn class_info() -> &'static ClassInfo {
        T::info()
    }

    #[inline]
    fn includes(rt: &Runtime, object: Obj) -> bool {
        rt.get(object.retype::<T>()).is_some()
    }
}

/// Holds if `Self` is the class `Base`, derives from it, or implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` neither derives from nor implements `{Base}`",
    label = "not an upcast",
    note = "to go down the class tree, or across it, write `rt.cast::<{Base}>(handle)`"
)]
pub trait IsA<Base: ?Sized> {}

#[diagnostic::do_not_recommend]
impl IsA<Object> for Object {}

/// The outermost object: the unit that is saved and loaded.
#[derive(UClass, Debug)]
#[uclass(module = "CoreUObject")]
#[non_exhaustive]
pub struct Package {
    /// Notes of the program's own, which are saved in the package's header.
    #[uproperty]
    pub metadata: BTreeMap<String, String>,
}
