//! A property that names a row of a table.

use super::DataTable;
use std::marker::PhantomData;
use uobject_core::{Name, Obj, Result, Runtime, UStruct, error};

/// Refers to a row of type `T`. It keeps its table loaded, and finds the row by name, so it follows a reload.
#[doc(alias("FDataTableRowHandle"))]
#[derive(UStruct)]
#[ustruct(module = "Engine", alias = "DataTableRowHandle")]
pub struct RowRef<T> {
    /// The table.
    #[uproperty(edit_anywhere)]
    pub data_table: Option<Obj<DataTable>>,
    /// The name of the row.
    #[uproperty(edit_anywhere)]
    pub row_name: Name,
    row: PhantomData<fn() -> T>,
}

impl<T: UStruct> RowRef<T> {
    /// A reference to the row with this name.
    pub fn new(table: Obj<DataTable>, row: &str) -> Self {
        Self { data_table: Some(table), row_name: row.into(), row: PhantomData }
    }

    /// The row. It fails if no table is set, the table lacks the row, or its rows are not `T`.
    pub fn get<'rt>(&self, rt: &'rt Runtime) -> Result<&'rt T> {
        let table = self.data_table.ok_or_else(|| {
            error!(NotFound, "the reference to the row `{}` has no table", self.row_name)
        })?;
        rt.try_get(table)?.get(&self.row_name).map_err(|it| it.in_object(rt.view(table)))
    }
}

impl<T> Default for RowRef<T> {
    fn default() -> Self {
        Self { data_table: None, row_name: Name::default(), row: PhantomData }
    }
}

impl<T> Clone for RowRef<T> {
    fn clone(&self) -> Self {
        Self { row_name: self.row_name.clone(), ..*self }
    }
}

impl<T> PartialEq for RowRef<T> {
    fn eq(&self, other: &Self) -> bool {
        self.data_table == other.data_table && self.row_name == other.row_name
    }
}

impl<T> std::fmt::Debug for RowRef<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("RowRef").field(&self.data_table).field(&self.row_name).finish()
    }
}
