//! Writes a table as a sheet.

use super::cell::{guard, is_text_literal, text_at};
use super::header::{Member, name_title};
use crate::DataTable;
use uobject_core::reflect::{ValueRef, View};
use uobject_core::{Error, Obj, Result, Runtime, error};

fn cell(rt: &Runtime, value: ValueRef<'_>, (table, row, column): (&str, &str, &str)) -> String {
    match value.view() {
        View::String(text) => guard(text.into()),
        View::Name(name) => guard(name.to_string()),
        View::Text(text)
            if *text == text_at(table, row, column, &text.source)
                && !is_text_literal(&text.source) =>
        {
            guard(text.source.clone())
        }
        _ => match rt.to_literal(&value.to_value()) {
            number if number.parse().is_ok_and(f64::is_finite) => number,
            literal => guard(literal),
        },
    }
}

pub(in crate::table) fn export(rt: &Runtime, table: Obj<DataTable>) -> Result<String> {
    let (own, name) = (rt.try_get(table)?, rt.name(table)?);
    let new_row = own.new_row(rt)?;
    let ty = new_row.value().expect("a new row has a value").ty();
    let members = Member::leaves(ty);
    // Without a byte order mark, Excel takes the file for its own code page.
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::from("\u{FEFF}"));
    writer
        .write_record([name_title(ty)].into_iter().chain(members.iter().map(|it| it.path.as_str())))
        .map_err(Error::other)?;
    for (row_name, row) in &own.rows {
        let other = || {
            error!(TypeMismatch, "the row `{row_name}` is not a `{ty}`").in_object(rt.view(table))
        };
        let row = row.value().filter(|it| it.ty().is_same(ty)).ok_or_else(other)?;
        let cells = members.iter().map(|it| cell(rt, it.within(row), (&name, row_name, &it.path)));
        writer
            .write_record([guard(row_name.to_string())].into_iter().chain(cells))
            .map_err(Error::other)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::other)?).map_err(Error::other)
}
