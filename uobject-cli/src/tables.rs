//! The commands that turn tables into sheets and back.

use crate::Outcome;
use crate::content::Project;
use std::path::Path;
use uobject_config::support::write_atomically;
use uobject_content::{DataTable, RuntimeTables};
use uobject_core::support::Printable;
use uobject_core::{Obj, Package, Result, Runtime, bail};
use uobject_serialize::RuntimePackages;
use uobject_serialize::support::use_stand_ins;

fn open(project: &Project, given: &str) -> Result<(Runtime, Obj<Package>, Obj<DataTable>)> {
    let (mut rt, folder, _) = project.open()?;
    crate::content::use_classes(&mut rt, Some(&folder), project.classes.as_deref())?;
    use_stand_ins(&mut rt);
    let path = project.path_of(&folder, given);
    let name = path.split('.').next().unwrap_or_default();
    let loaded = rt.load_package(name)?;
    // What has no place in a row would be missing from the sheet, and lost by an import.
    if let Some(unplaced) = loaded.report.unplaced.iter().find(|it| {
        it.property().is_some_and(|it| it.starts_with("rows") || it.starts_with("new_row"))
    }) {
        return Err(unplaced
            .clone()
            .while_doing("the table needs the program's types: export its classes"));
    }
    let tables: Vec<_> =
        rt.inners(loaded.package).filter_map(|it| rt.cast::<DataTable>(it)).collect();
    let table = match tables[..] {
        _ if path.contains('.') => rt.load_object(&path)?,
        [only] => only,
        [] => bail!(NotFound, "`{name}` holds no table"),
        [first, ..] => bail!(
            InvalidOperation,
            "`{name}` holds several tables: name one, such as `{}`",
            rt.view(first)
        ),
    };
    Ok((rt, loaded.package, table))
}

pub fn import(project: &Project, table: &str, sheet: &Path) -> Result<Outcome> {
    let (mut rt, package, table) = open(project, table)?;
    if let Err(errors) = rt.import_csv_file(table, sheet) {
        return Ok(Outcome { problems: errors.errors().into(), ..Outcome::default() });
    }
    rt.save_package(package)?;
    let count = rt[table].rows.len();
    Ok(format!(
        "{} has {count} row{}\n",
        Printable(&rt.path_name(table)?),
        if count == 1 { "" } else { "s" }
    )
    .into())
}

pub fn export(project: &Project, table: &str, sheet: Option<&Path>) -> Result<Outcome> {
    let (rt, _, table) = open(project, table)?;
    let text = rt.export_csv(table)?;
    match sheet {
        Some(file) => write_atomically(file, text.as_bytes()).map(|()| Outcome::default()),
        None if std::io::IsTerminal::is_terminal(&std::io::stdout()) => {
            Ok(text.lines().map(|it| format!("{}\n", Printable(it))).collect::<String>().into())
        }
        None => Ok(text.into()),
    }
}
