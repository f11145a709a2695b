//! Assets that are tables of rows of one struct.

mod check;
mod reload;
mod row_ref;
#[cfg(feature = "csv")]
mod sheet;

pub(crate) use check::row_problems;
pub use reload::TableSettings;
pub use row_ref::RowRef;
#[cfg(feature = "csv")]
pub use sheet::SheetErrors;

use std::sync::{PoisonError, RwLock};
use uobject_core::reflect::{Reflect, Type, ValueMut};
use uobject_core::support::{Caseless, NameMap};
use uobject_core::{
    Error, InstancedStruct, Multicast, Name, Obj, Object, ObjectFlags, Result, Runtime, SoftObj,
    UClass, UStruct, bail, error,
};
use uobject_serialize::support::assign_foreign;

/// An asset of named rows, which are all of one struct. Unreal's data tables load as it too.
#[doc(alias("UDataTable"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine")]
#[non_exhaustive]
pub struct DataTable {
    /// The path of the rows' struct.
    #[uproperty(visible_anywhere, searchable)]
    pub row_struct: SoftObj,
    /// Each row with its name, in the file's order.
    #[uproperty(edit_anywhere)]
    pub rows: Vec<(Name, InstancedStruct)>,
    /// What Unreal imported the table from.
    #[uproperty]
    pub asset_import_data: Option<Obj<Object>>,
    /// Tells a tool that lacks the program's types what a new row is.
    #[uproperty]
    new_row: InstancedStruct,
    /// Where each row was when one was last looked for. `rows` may have changed since.
    positions: RwLock<NameMap<usize>>,

    // What Unreal's files hold besides. Without a place here, every load would report them.
    #[uproperty]
    row_imports: Vec<Obj<Object>>,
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

fn convert<T: UStruct>(rt: &Runtime, name: &str, row: &InstancedStruct) -> Result<T> {
    let mut typed = <T as Reflect>::initial();
    let assigned = row
        .value()
        .map_or(Ok(()), |row| assign_foreign(rt, ValueMut::new(&mut typed), row.to_value()));
    assigned.map(|()| typed).map_err(|error| error.in_element(name).in_member("rows"))
}

fn other_type<T: UStruct>(found: &Type) -> Error {
    error!(TypeMismatch, "the table's rows are `{found}`, not `{}`", Type::described::<T>())
}

impl DataTable {
    fn position(&self, name: &str) -> Result<usize> {
        let known = self
            .positions
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&Caseless(name))
            .copied();
        if let Some(position) =
            known.filter(|&it| self.rows.get(it).is_some_and(|row| row.0 == name))
        {
            return Ok(position);
        }
        let Some(position) = self.rows.iter().position(|row| row.0 == name) else {
            return Err(error!(NotFound, "the table has no row `{name}`")
                .suggest(name, self.names().take(10_000)));
        };
        *self.positions.write().unwrap_or_else(PoisonError::into_inner) =
            self.names().cloned().enumerate().rev().map(|it| (it.1, it.0)).collect();
        Ok(position)
    }

    /// The names of the rows, in order.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &Name> + ExactSizeIterator {
        self.rows.iter().map(|row| &row.0)
    }

    /// The row with this name in any letter case, whatever its type.
    pub fn find(&self, name: &str) -> Result<&InstancedStruct> {
        self.position(name).map(|position| &self.rows[position].1)
    }

    /// The row with this name. It fails if there is none, or the rows are not `T`.
    pub fn get<T: UStruct>(&self, name: &str) -> Result<&T> {
        let row = self
            .find(name)?
            .value()
            .ok_or_else(|| error!(TypeMismatch, "the row `{name}` is empty"))?;
        row.get().ok_or_else(|| other_type::<T>(row.ty()))
    }

    /// The rows that are `T`, in order.
    pub fn iter<T: UStruct>(&self) -> impl Iterator<Item = (&Name, &T)> {
        self.rows.iter().filter_map(|(name, row)| Some((name, row.get()?)))
    }

    /// Adds a row, or replaces the one with that name. It fails if the rows are not `T`.
    pub fn insert<T: UStruct>(&mut self, name: &str, row: T) -> Result<()> {
        if let Some(other) = self.new_row.value().filter(|it| !it.ty().is::<T>()) {
            return Err(other_type::<T>(other.ty()));
        }
        let (row, positions) = (
            InstancedStruct::new(row),
            self.positions.get_mut().unwrap_or_else(PoisonError::into_inner),
        );
        // Building a large table must not compare each name with all others.
        let is_current = |position: usize| {
            self.rows.get(position).is_some_and(|it| positions.get(&it.0) == Some(&position))
        };
        if positions.len() != self.rows.len()
            || self.rows.len() < 1024
            || !is_current(self.rows.len() - 1)
        {
            *positions = self.rows.iter().map(|it| it.0.clone()).zip(0..).collect();
        }
        match positions.contains_key(&Caseless(name)).then(|| self.position(name).ok()).flatten() {
            Some(position) => self.rows[position].1 = row,
            None => {
                self.positions
                    .get_mut()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(name.into(), self.rows.len());
                self.rows.push((name.into(), row));
            }
        }
        Ok(())
    }

    /// Takes out the row with this name.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.position(name).map(|position| _ = self.rows.remove(position))
    }

    /// The row with this name converted to a `T`, which may leave members out. That is how to read a table of Unreal's.
    pub fn row<T: UStruct>(&self, rt: &Runtime, name: &str) -> Result<T> {
        convert(rt, name, self.find(name)?)
    }

    /// As [`row`](Self::row), for every row.
    pub fn all_rows<T: UStruct>(&self, rt: &Runtime) -> Result<Vec<(Name, T)>> {
        self.rows.iter().map(|(name, row)| Ok((name.clone(), convert(rt, name, row)?))).collect()
    }

    /// A row with the default values of the rows' struct.
    pub fn new_row(&self, rt: &Runtime) -> Result<InstancedStruct> {
        let known =
            self.new_row.value().or_else(|| self.rows.first()?.1.value()).map(|it| it.ty().clone());
        let ty = known.map_or_else(|| rt.find_type(self.row_struct.path()), Ok)?;
        match self.new_row.value() {
            Some(_) if !ty.is_native() => Ok(self.new_row.clone()),
            _ => InstancedStruct::from_value(uobject_core::reflect::OwnedValue::default_of(&ty)),
        }
    }
}

/// Data tables on a [`Runtime`].
pub trait RuntimeTables: crate::sealed::Sealed {
    /// Creates a package such as `/Game/Items`, with an empty table of `T` that is named after it. Save the package to keep it.
    fn create_table<T: UStruct>(&mut self, package: &str) -> Result<Obj<DataTable>>;

    /// Loads the tables whose files have changed, and gives what went wrong. Those tables are as they were.
    /// A world's tick does the same every [`reload_interval`](TableSettings::reload_interval).
    fn reload_tables(&mut self) -> Vec<Error>;

    /// Is broadcast after a table has been reloaded.
    fn on_table_reloaded(&mut self) -> &mut Multicast<fn(Obj<DataTable>)>;

    /// Replaces the table's rows by those of a sheet. After any error, the table is as it was.
    #[cfg(feature = "csv")]
    fn import_csv(
        &mut self,
        table: Obj<DataTable>,
        sheet: impl AsRef<[u8]>,
    ) -> Result<(), SheetErrors>;

    /// As [`import_csv`](Self::import_csv), from a file. The table is imported again whenever that file changes.
    #[cfg(feature = "csv")]
    fn import_csv_file(
        &mut self,
        table: Obj<DataTable>,
        file: impl AsRef<std::path::Path>,
    ) -> Result<(), SheetErrors>;

    /// The table as a sheet that spreadsheets open, and that imports as the same rows.
    #[cfg(feature = "csv")]
    fn export_csv(&self, table: Obj<DataTable>) -> Result<String>;
}

impl RuntimeTables for Runtime {
    fn create_table<T: UStruct>(&mut self, package: &str) -> Result<Obj<DataTable>> {
        let Some(path) = Type::described::<T>().path() else {
            bail!(TypeMismatch, "`{}` cannot be a row", Type::described::<T>())
        };
        self.atomically(|rt| {
            let (outer, name) =
                (rt.create_package(package)?, package.rsplit('/').next().unwrap_or(package));
            let table = rt
                .object::<DataTable>()
                .outer(outer)
                .name(name)
                .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
                .build()?;
            rt[table].row_struct = SoftObj::new(path);
            rt[table].new_row = InstancedStruct::new(<T as Reflect>::initial());
            Ok(table)
        })
    }

    fn reload_tables(&mut self) -> Vec<Error> {
        reload::changed_tables(self, false)
    }

    fn on_table_reloaded(&mut self) -> &mut Multicast<fn(Obj<DataTable>)> {
        let settings = self.default_object::<TableSettings>();
        &mut self[settings].on_reloaded
    }

    #[cfg(feature = "csv")]
    fn import_csv(
        &mut self,
        table: Obj<DataTable>,
        sheet: impl AsRef<[u8]>,
    ) -> Result<(), SheetErrors> {
        sheet::import(self, table, sheet.as_ref())
    }

    #[cfg(feature = "csv")]
    fn import_csv_file(
        &mut self,
        table: Obj<DataTable>,
        file: impl AsRef<std::path::Path>,
    ) -> Result<(), SheetErrors> {
        sheet::watch::start(self, table, file.as_ref())
    }

    #[cfg(feature = "csv")]
    fn export_csv(&self, table: Obj<DataTable>) -> Result<String> {
        sheet::export(self, table)
    }
}
