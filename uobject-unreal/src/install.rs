//! Brings this crate into each runtime.

use crate::file::Parsed;
use uobject_core::{Lifecycle, Result, This, UClass, bail, umethods};
use uobject_serialize::support::{ForeignKind, set_foreign_kind};

/// Every runtime has this class, and so learns to read Unreal's packages.
#[derive(UClass)]
#[uclass(module = "CoreUObject", abstract)]
struct UnrealPackageReader {}

#[umethods]
impl Lifecycle for UnrealPackageReader {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        let read = |bytes: &[u8], package: &str| match Parsed::read(bytes, Some(package))? {
            Parsed { package: None, .. } => {
                bail!(Unsupported, "the file is a save game: read it with `UnrealSave`")
            }
            parsed => parsed.into_file(bytes).map(|file| (file.document, file.foreign)),
        };
        let kind = ForeignKind {
            extensions: &["uasset", "umap"],
            read,
            check_start: crate::refusals::check_start,
        };
        set_foreign_kind(this.rt_mut(), kind);
        Ok(())
    }
}
