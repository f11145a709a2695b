//! What is particular to Unreal's data tables.

pub(crate) const PATH: &str = "/Script/Engine.DataTable";

/// As Unreal spells the properties of a table.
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
