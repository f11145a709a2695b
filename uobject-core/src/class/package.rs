//! Packages, the outermost objects.

use std::collections::BTreeMap;
use uobject_derive::UClass;

/// The outermost object: the unit that is saved and loaded.
#[doc(alias("UPackage"))]
#[derive(UClass, Debug)]
#[uclass(module = "CoreUObject")]
#[non_exhaustive]
pub struct Package {
    /// Notes of the program's own, which are saved in the package's header.
    #[uproperty]
    pub metadata: BTreeMap<String, String>,
}
