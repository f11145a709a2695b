//! The root of the class tree, and packages.

use crate::UClass;
use crate::raw::{ClassDetails, ClassInfo};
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

/// Holds if `Self` is the class `Base`, or derives from it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not derive from `{Base}`",
    label = "not an upcast",
    note = "to go down the class tree, or across it, write `rt.cast::<{Base}>(handle)`"
)]
pub trait IsA<Base> {}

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
