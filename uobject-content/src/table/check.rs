//! Finds the rows that stored content lacks, or has twice.

use std::collections::{BTreeMap, BTreeSet};
use uobject_core::reflect::{Literal, Shape};
use uobject_core::support::join_path;
use uobject_core::{Error, Name, Result, Runtime, Value, error};
use uobject_serialize::AssetRegistry;
use uobject_serialize::support::{present_path, source_defaults, visit_stored_values};

/// A table's path and a row's name.
type Row = (Name, Name);

fn row_in_value(value: &Value) -> Option<Row> {
    match (value.member("data_table")?, value.member("row_name")?) {
        (Value::SoftPath(table), Value::Name(row)) => Some((table.clone(), row.clone())),
        _ => None,
    }
}

fn rows_in_literal(literal: &Literal<'_>, found: &mut dyn FnMut(Row)) {
    let Shape::Group(_, items) = &literal.shape else { return };
    let member = |name| literal.member(name).map(|it| it.text().into());
    member("data_table").zip(member("row_name")).into_iter().for_each(&mut *found);
    items.iter().for_each(|it| rows_in_literal(&it.value, found));
}

/// The names of the rows, if the property is a table's.
fn row_names<'a>(property: &Name, value: &'a Value) -> Option<Vec<&'a Name>> {
    let name = |row: &'a Value| match (row.member("0")?, row.member("1")?) {
        (Value::Name(name), Value::Instanced(_)) => Some(name),
        _ => None,
    };
    match value {
        Value::List(rows) if property == "rows" => rows.iter().map(name).collect(),
        _ => None,
    }
}

/// The references to rows that their tables lack, and the rows that share a name, each with its package.
pub(crate) fn row_problems(
    rt: &Runtime,
    registry: &AssetRegistry<'_>,
) -> Result<Vec<(Name, Error)>> {
    let mut tables = BTreeMap::<Name, BTreeSet<Name>>::new();
    let (mut references, mut problems) = (Vec::new(), Vec::new());
    // The registry has reported the files that cannot be read.
    for package in registry.packages() {
        _ = visit_stored_values(rt, package, |key, values| {
            let holder = || join_path(package, key.split('.'));
            for (property, value) in values {
                if let Some(names) = row_names(property, value) {
                    let known = tables.entry(holder().into()).or_default();
                    for twin in names.into_iter().filter(|&it| !known.insert(it.clone())) {
                        let error = error!(NameTaken, "it has the row `{twin}` twice");
                        problems.push((package.clone(), error.in_object(holder())));
                    }
                }
                value.walk(&mut |part| {
                    references.extend(
                        row_in_value(part).map(|row| (package, holder(), property.clone(), row)),
                    );
                });
            }
        });
        for (property, text) in source_defaults(rt, package).unwrap_or_default() {
            let mut add =
                |row| references.push((package, package.to_string(), property.clone(), row));
            Literal::parse(&text).iter().for_each(|it| rows_in_literal(it, &mut add));
        }
    }
    for (package, holder, property, (table, row)) in references {
        if let Some((table, known)) = present_path(rt, &table)?
            .and_then(|it| tables.get_key_value(&it))
            .filter(|it| !row.is_empty() && !it.1.contains(&row))
        {
            let error = error!(NotFound, "refers to the row `{row}`, which `{table}` lacks")
                .suggest(&row, known.iter().take(10_000));
            problems.push((package.clone(), error.in_member(property).in_object(holder)));
        }
    }
    Ok(problems)
}
