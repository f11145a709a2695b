//! Reads a sheet's rows into a table.

use super::cell::{is_text_literal, text_at, unguard};
use super::header::{Column, Header, Member, Records, letters};
use super::number::Numbers;
use super::{LARGEST_SHEET, SheetErrors};
use crate::DataTable;
use uobject_config::support::decode;
use uobject_core::reflect::{Kind, Scalar, Type, ValueMut, ViewMut};
use uobject_core::support::NameMap;
use uobject_core::{Error, InstancedStruct, Name, Obj, Result, Runtime, Text, Value, bail, error};

struct Import<'a> {
    rt: &'a mut Runtime,
    table: Obj<DataTable>,
    table_name: Name,
    numbers: Numbers,
    errors: Vec<Error>,
    /// The errors that stand unless another number shows which the decimal mark is.
    guesses: Vec<Error>,
}

/// Whether the type is a whole number, if it is a number or an option of one.
fn is_whole(ty: &Type) -> Option<bool> {
    use Scalar::*;
    match ty.kind() {
        Kind::Option(inner) => is_whole(inner.ty()),
        Kind::Scalar(F32 | F64) => Some(false),
        Kind::Scalar(I8 | I16 | I32 | I64 | I128 | U8 | U16 | U32 | U64 | U128) => Some(true),
        _ => None,
    }
}

fn require_within(member: &Member, number: &str) -> Result<()> {
    match (member.bounds, number.parse::<f64>()) {
        ((Some(least), _), Ok(value)) if value < least => {
            bail!(TypeMismatch, "{number} is too small: the least is {least}")
        }
        ((_, Some(most)), Ok(value)) if value > most => {
            bail!(TypeMismatch, "{number} is too large: the most is {most}")
        }
        _ => Ok(()),
    }
}

/// A spreadsheet's last row is often a sum, which must not become an item.
fn holds_totals(
    header: &Header,
    name: &Name,
    last: &InstancedStruct,
    above: &[(Name, InstancedStruct)],
) -> bool {
    let is_sum = |column: &Column| {
        let Column::Member(member) = column else { return false };
        let number = |row: &InstancedStruct| match member.within(row.value()?).to_value() {
            Value::Int(whole) => Some(whole as f64),
            Value::F32(float) => Some(float.into()),
            Value::F64(float) => Some(float),
            _ => None,
        };
        let sum: f64 = above.iter().filter_map(|it| number(&it.1)).sum();
        number(last).is_some_and(|own| (own - sum).abs() < sum.abs() * 1e-3)
    };
    ["total", "totals", "sum", "grand total"].iter().any(|it| name == it)
        && header.columns.iter().any(is_sum)
}

/// A text keeps the namespace that it got before its table was renamed, and so its translations.
fn keep_namespaces(
    header: &Header,
    old: &[(Name, InstancedStruct)],
    new: &mut [(Name, InstancedStruct)],
    table: &str,
) {
    let old: NameMap<_> = old.iter().map(|it| (it.0.clone(), it.1.value())).collect();
    for (name, row) in new.iter_mut().take_while(|_| !old.is_empty()) {
        let Some((old, mut row)) = old.get(name).copied().flatten().zip(row.value_mut()) else {
            continue;
        };
        for column in &header.columns {
            if let Column::Member(member) = column
                && old.ty().is_same(row.ty())
                && let Some(old) = member.within(old).get::<Text>()
                && let ViewMut::Text(new) = member.within_mut(row.reborrow()).view()
                && (new.namespace == table && new.key == old.key)
            {
                new.namespace.clone_from(&old.namespace);
            }
        }
    }
}

impl Import<'_> {
    /// Says whether the cell's decimal mark was a guess.
    #[inline]
    fn read_cell(
        &mut self,
        mut target: ValueMut<'_>,
        member: &Member,
        row: &str,
        cell: &str,
    ) -> Result<bool> {
        let Some(is_whole) = is_whole(target.ty()) else {
            match target.reborrow().view() {
                ViewMut::String(text) => cell.clone_into(text),
                ViewMut::Name(name) => *name = cell.into(),
                ViewMut::Text(text) if !is_text_literal(cell) => {
                    *text = text_at(&self.table_name, row, &member.path, cell)
                }
                ViewMut::Bool(flag) if cell.eq_ignore_ascii_case("true") => *flag = true,
                ViewMut::Bool(flag) if cell.eq_ignore_ascii_case("false") => *flag = false,
                _ => self.rt.import_literal(target.reborrow(), cell)?,
            }
            if matches!(target.view(), ViewMut::SoftPath(path) if !path.is_empty() && !path.starts_with('/'))
            {
                bail!(Syntax, "`{cell}` is not a path: write one such as `/Game/Items.{cell}`");
            }
            return Ok(false);
        };
        let (number, is_guess) = self.numbers.read(cell, is_whole);
        let is_set = match target.reborrow().view() {
            ViewMut::Int(target) => number.parse::<i64>().is_ok_and(|it| target.set(it.into())),
            ViewMut::F32(target) => {
                number.parse().map(|it| *target = it).is_ok() && target.is_finite()
            }
            ViewMut::F64(target) => {
                number.parse().map(|it| *target = it).is_ok() && target.is_finite()
            }
            _ => false,
        };
        if !is_set {
            let (ty, what) = (target.ty(), if is_whole { "a whole number" } else { "a number" });
            self.rt.import_literal(target, &number).map_err(|_| {
                let is_number = number.parse::<i128>().is_ok()
                    || !is_whole && number.parse().is_ok_and(f64::is_finite);
                if is_number {
                    error!(TypeMismatch, "{cell} does not fit a `{ty}`")
                } else {
                    error!(Syntax, "`{cell}` is not {what}: write one such as `12`, without a unit")
                }
            })?;
        }
        if member.bounds != (None, None) {
            require_within(member, &number)?;
        }
        Ok(is_guess)
    }

    fn read_row(
        &mut self,
        header: &Header,
        records: &Records<'_>,
        name: &str,
        mut row: ValueMut<'_>,
        new_row: &InstancedStruct,
    ) {
        for position in 0..header.columns.len().max(records.record.len()) {
            let cell = unguard(records.record.get(position).unwrap_or_default());
            let place = |error: Error| {
                let title = header.titles.get(position).map(str::trim).filter(|it| !it.is_empty());
                let title = title.map(|it| format!(" (`{it}`)")).unwrap_or_default();
                error
                    .while_doing(format_args!("row `{name}`, column {}{title}", letters(position)))
                    .at_line(records.number)
            };
            match header.columns.get(position).unwrap_or(&Column::Untitled) {
                Column::Member(member) if cell.is_empty() && !member.is_text => {
                    new_row.value().into_iter().for_each(|it| member.within_mut(row.reborrow()).copy_from(member.within(it)))
                }
                Column::Member(member) => match self.read_cell(member.within_mut(row.reborrow()), member, name, cell) {
                    Ok(false) => {}
                    Ok(true) => self.guesses.push(place(error!(
                        Syntax,
                        "`{cell}` could have a decimal mark or a mark of thousands: write it without groups, and with more or fewer than three decimals"
                    ))),
                    Err(error) => self.errors.push(place(error)),
                },
                Column::Untitled if !cell.is_empty() => self.errors.push(place(error!(
                    Syntax,
                    "`{cell}` stands under no title: give its column one, or put quotes around a cell that holds a `{}`",
                    char::from(header.separator)
                ))),
                _ => {}
            }
        }
    }

    fn read_rows(
        &mut self,
        text: &str,
        header: &Header,
        new_row: &InstancedStruct,
    ) -> Result<Vec<(Name, InstancedStruct)>> {
        let (mut records, mut rows, mut numbers) =
            (Records::new(text, header.separator), Vec::new(), NameMap::<usize>::default());
        // A member without a column keeps its values.
        let old = self.rt[self.table].rows.iter().filter(|it| {
            !header.is_complete
                && it.1.value().zip(new_row.value()).is_some_and(|it| it.0.ty().is_same(it.1.ty()))
        });
        let mut old: NameMap<_> = old.cloned().collect();
        while records.advance()? {
            let (record, number) = (&records.record, records.number);
            if number <= header.number
                || record.iter().all(|it| it.trim().is_empty())
                || *record == header.titles
                || record.len() == 1 && record[0].starts_with("```")
            {
                continue;
            }
            let name = Name::new(unguard(record.get(header.names).unwrap_or_default()));
            let problem = match numbers.insert(name.clone(), number) {
                _ if name.is_empty() => Some(error!(
                    InvalidName,
                    "the row has no name in column {}",
                    letters(header.names)
                )),
                twin => twin.map(|it| error!(NameTaken, "row {it} has the name `{name}` too")),
            };
            self.errors.extend(problem.map(|it| it.at_line(number)));
            let mut row = (!old.is_empty())
                .then(|| old.remove(&name))
                .flatten()
                .unwrap_or_else(|| new_row.clone());
            self.read_row(
                header,
                &records,
                &name,
                row.value_mut().expect("a row has a value"),
                new_row,
            );
            rows.push((name, row));
        }
        if rows.is_empty() && !self.rt[self.table].rows.is_empty() {
            bail!(Syntax, "the sheet has no rows below its header, and would empty the table");
        }
        keep_namespaces(header, &self.rt[self.table].rows, &mut rows, &self.table_name);
        if let Some(((name, last), above)) = rows.split_last()
            && self.rt[self.table].rows.iter().all(|it| it.0 != *name)
            && holds_totals(header, name, last, above)
        {
            let error = error!(
                Syntax,
                "the row `{name}` holds the totals of the rows above it: remove it, or give it another name"
            );
            self.errors.push(error.at_line(numbers[name]));
        }
        Ok(rows)
    }
}

pub(in crate::table) fn import(
    rt: &mut Runtime,
    table: Obj<DataTable>,
    sheet: &[u8],
) -> Result<(), SheetErrors> {
    if sheet.len() as u64 > LARGEST_SHEET {
        return Err(
            error!(LimitExceeded, "the sheet is larger than {} MiB", LARGEST_SHEET >> 20).into()
        );
    }
    if sheet.starts_with(b"PK\x03\x04") || sheet.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(error!(Unsupported, "the file is a workbook: save its sheet as CSV").into());
    }
    let (new_row, text, mut errors) =
        (rt.try_get(table)?.new_row(rt)?, decode(sheet)?.text, Vec::new());
    let header =
        Header::find(&text, new_row.value().expect("a new row has a value").ty(), &mut errors)?;
    // A failure also takes back the packages that the cells have loaded.
    let outcome = rt.atomically(|rt| {
        let numbers = Numbers::new(if header.separator == b';' { ',' } else { '.' });
        let mut import = Import {
            table_name: rt.name(table)?,
            rt,
            table,
            numbers,
            errors: Vec::new(),
            guesses: Vec::new(),
        };
        let mut rows = import.read_rows(&text, &header, &new_row);
        if import.numbers.has_shown_other && !import.numbers.has_shown_mark {
            (import.numbers, import.errors, import.guesses) =
                (Numbers::new(import.numbers.other()), Vec::new(), Vec::new());
            rows = import.read_rows(&text, &header, &new_row);
        }
        let is_certain = import.numbers.has_shown_mark && !import.numbers.has_shown_other;
        errors.extend(
            import.errors.into_iter().chain(import.guesses.into_iter().filter(|_| !is_certain)),
        );
        match rows.map_err(|it| errors.push(it)) {
            Ok(rows) if errors.is_empty() => Ok(rows),
            _ => Err(errors[0].clone()),
        }
    });
    match outcome {
        Ok(rows) => {
            rt[table].rows = rows;
            Ok(())
        }
        Err(error) if errors.is_empty() => Err(error.into()),
        Err(_) => {
            errors.sort_by_key(Error::line);
            Err(SheetErrors(errors))
        }
    }
}
