//! Unreal's table of rows of one struct.

use crate::file::Parsed;
use uobject_core::reflect::{Reflect, ValueMut};
use uobject_core::{
    InstancedStruct, Lifecycle, Name, Obj, Object, Result, Runtime, SoftObj, This, UClass, UStruct,
    bail, error, umethods,
};
use uobject_serialize::support::{ForeignKind, assign_foreign, set_foreign_kind};

pub(crate) const PATH: &str = "/Script/Engine.DataTable";

/// What a data table's `.uasset` loads as.
#[derive(UClass, Debug)]
#[uclass(module = "Engine")]
#[non_exhaustive]
pub struct DataTable {
    /// The path of the rows' struct.
    #[uproperty(visible_anywhere)]
    pub row_struct: SoftObj,
    /// Each row with its name, in the file's order.
    #[uproperty(edit_anywhere)]
    pub rows: Vec<(Name, InstancedStruct)>,
    /// What the table was imported from.
    #[uproperty]
    pub asset_import_data: Option<Obj<Object>>,
    #[uproperty]
    row_imports: Vec<Obj<Object>>,
    // The editor's own notes. Without a place here, every load would report them.
    #[uproperty]
    row_struct_name: Name,
    #[uproperty]
    row_struct_path_name: RowStructPath,
    #[uproperty]
    import_key_field: String,
    #[uproperty]
    ignore_extra_fields: bool,
    #[uproperty]
    ignore_missing_fields: bool,
    #[uproperty]
    strip_from_client_builds: bool,
}

#[derive(UStruct, Debug, Default)]
#[ustruct(module = "Engine")]
struct RowStructPath {
    #[uproperty]
    package_name: Name,
    #[uproperty]
    asset_name: Name,
}

/// As Unreal spells the properties of a [`DataTable`].
pub(crate) const PROPERTIES: [&str; 10] = [
    crate::describe::ROW_IMPORTS,
    "RowStruct",
    "Rows",
    "AssetImportData",
    "RowStructName",
    "RowStructPathName",
    "ImportKeyField",
    "bIgnoreExtraFields",
    "bIgnoreMissingFields",
    "bStripFromClientBuilds",
];

#[umethods]
impl Lifecycle for DataTable {
    /// Every runtime has this class, and so learns to read Unreal's packages.
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        if this.is_template() {
            let read = |bytes: &[u8], package: &str| match Parsed::read(bytes, Some(package))? {
                Parsed { package: None, .. } => {
                    bail!(Unsupported, "the file is a save game: read it with `UnrealSave`")
                }
                parsed => parsed.into_file(bytes).map(|file| (file.document, file.foreign)),
            };
            set_foreign_kind(
                this.rt_mut(),
                ForeignKind {
                    extensions: &["uasset", "umap"],
                    read,
                    check_start: crate::refusals::check_start,
                },
            );
        }
        Ok(())
    }
}

fn convert<T: UStruct>(rt: &Runtime, (name, row): &(Name, InstancedStruct)) -> Result<T> {
    let mut typed = <T as Reflect>::initial();
    let assigned = row
        .value()
        .map_or(Ok(()), |row| assign_foreign(rt, ValueMut::new(&mut typed), row.to_value()));
    assigned.map(|()| typed).map_err(|error| error.in_element(name).in_member("rows"))
}

impl DataTable {
    /// The row with this name as a `T`, which may leave members out. One that does not fit is an error.
    pub fn row<T: UStruct>(&self, rt: &Runtime, name: &str) -> Result<T> {
        let missing = || {
            error!(NotFound, "the table has no row `{name}`")
                .suggest(name, self.rows.iter().map(|row| &row.0))
        };
        convert(rt, self.rows.iter().find(|row| row.0 == name).ok_or_else(missing)?)
    }

    /// As [`row`](Self::row), for every row.
    pub fn all_rows<T: UStruct>(&self, rt: &Runtime) -> Result<Vec<(Name, T)>> {
        self.rows.iter().map(|row| Ok((row.0.clone(), convert(rt, row)?))).collect()
    }
}
