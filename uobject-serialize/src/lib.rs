//! Packages, save games and their encodings. Depend on the `uobject` crate, not on this one.

#![forbid(unsafe_code)]

mod codec;
mod copies;
mod definitions;
mod described;
mod document;
#[allow(missing_docs)]
mod foreign;
#[allow(missing_docs)]
mod format;
mod graft;
mod identity;
mod kept;
mod load;
mod mount;
mod options;
mod package_calls;
mod per_class;
mod recovery;
mod redefinition;
mod registry;
mod save;
mod save_game;
mod save_game_calls;
#[cfg(feature = "serde")]
mod serde_bridge;
mod sources;
mod state;
mod steps;
mod unsaved;
mod worker;

pub use document::{Change, Document, DocumentExport, Side};
pub use kept::UnknownObject;
pub use load::{LoadProgress, PendingLoad};
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use mount::LocalStorage;
pub use mount::{MemoryFolder, ModClash, Mount};
pub use options::{Encoding, LoadOptions, LoadReport, LoadedPackage, SaveOptions, SaveReport};
pub use package_calls::{BuilderPackages, RuntimePackages};
pub use registry::{Asset, AssetQuery, AssetReference, AssetRegistry, ReferenceStrength};
pub use save::autosave::PendingSave;
pub use save_game::{Profile, SaveHeader, SaveSlot, SaveSlots};
pub use save_game_calls::RuntimeSaveGames;
#[cfg(feature = "serde")]
pub use serde_bridge::{RuntimeSerde, Serializable};

/// What the library's other crates build on: copies of packages, other kinds of file, and the
/// primitives of the binary format. The facade does not export it.
pub mod support {
    pub use crate::copies::{CopyOrigin, INSTANCES, copy_packages, origin_of, prepare_instance};
    pub use crate::definitions::scalar_type;
    pub use crate::described::{
        export_classes, has_imported_classes, import_classes, is_left_out_of_import,
    };
    pub use crate::document::{
        Report, ReportedExport, assemble_document, bytes_to_ship, dependencies, fix_redirects,
        mount_file, move_content, own_package, read_document, schema_of, with_present_paths,
        write_document,
    };
    pub use crate::foreign::{
        CHANGES, FOREIGN_MODULE, Foreign, ForeignKind, assign_foreign, changed_container,
        class_for_foreign, load_foreign, set_foreign_kind, swap_guid_bytes,
    };
    pub use crate::format::{Definition, FileType, Members, Put, Reader, Schema, unsuffixed};
    pub use crate::identity::tombstones::{note_move, note_removal, note_revival, note_successor};
    pub use crate::identity::{
        current_stored_name, find_saved, find_saved_inner, present_package_name, present_path,
        saved_name, saved_path, stored_names, stored_package_name,
    };
    pub use crate::kept::unknown_values;
    pub use crate::load::load_unreported;
    pub use crate::mount::MountedFile;
    pub use crate::mount::patches::{mod_problems, patch_source};
    pub use crate::recovery::{discard_recovery, keep_for_recovery, recover, recoverable_packages};
    pub use crate::registry::scan::visit_stored_values;
    pub use crate::save_game::{
        Handover, LoadId, Replay, SetAside, WorldUse, Worlds, adopt_remembered, complete_recall,
        forget, forget_all, has_changed, is_remembered, keep_archives, keep_links_into,
        keep_referrers, load_of, load_waiting_game, mark_changed, move_object, note_spawn_values,
        recall, release_from_package, remember, replay, set_worlds, take_baseline,
    };
    pub use crate::sources::{
        Outline, Source, SourceKind, former_names_of_source, ignore_sources, read_source,
        require_same_source, set_source_kind, source_defaults,
    };
    pub use crate::state::{
        SeenFile, edition_of, file_checksum, has_file_changed, has_source, mount_revision,
        mounted_files, mounted_folders, use_stand_ins,
    };
    pub use crate::unsaved::{has_unsaved_writes, mark_saved, watch_for_changes};
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
    impl Sealed for uobject_core::RuntimeBuilder {}
}
