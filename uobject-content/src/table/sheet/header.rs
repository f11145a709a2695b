//! Finds a sheet's separator and header, and the member that each column is for.

use csv::{Reader, ReaderBuilder, StringRecord};
use uobject_core::reflect::{Field, Kind, Scalar, Type, ValueMut, ValueRef};
use uobject_core::{Error, PropertyFlags, Result, error};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
const LONGEST_TITLE: usize = 100;
/// Titles of the column with the rows' names, unless a member has that title.
const NAME_TITLES: [&str; 6] = ["name", "rowname", "row", "---", "id", "key"];

/// A member of the rows' struct, or of a struct inside it.
#[derive(Clone)]
pub(super) struct Member {
    /// Such as `stats.weight`.
    pub(super) path: String,
    positions: Vec<usize>,
    pub(super) bounds: (Option<f64>, Option<f64>),
    /// An empty cell is an empty value, and not the default.
    pub(super) is_text: bool,
}

impl Member {
    pub(super) fn within<'a>(&self, row: ValueRef<'a>) -> ValueRef<'a> {
        self.positions
            .iter()
            .fold(row, |it, &position| it.member_at(position).expect("a member of the row's type"))
    }

    #[inline]
    pub(super) fn within_mut<'a>(&self, row: ValueMut<'a>) -> ValueMut<'a> {
        self.positions
            .iter()
            .fold(row, |it, &position| it.member_at(position).expect("a member of the row's type"))
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.positions.starts_with(&other.positions) || other.positions.starts_with(&self.positions)
    }

    fn inner(&self, position: usize, field: &Field) -> Self {
        Self {
            path: format!(
                "{}{}{}",
                self.path,
                if self.path.is_empty() { "" } else { "." },
                field.name()
            ),
            positions: [&self.positions[..], &[position]].concat(),
            bounds: field.metadata().clamp(),
            is_text: matches!(
                field.ty().kind(),
                Kind::Scalar(Scalar::String | Scalar::Name | Scalar::Text)
            ),
        }
    }

    fn row() -> Self {
        Self { path: String::new(), positions: Vec::new(), bounds: (None, None), is_text: false }
    }

    /// The saved members that are no structs themselves, at any depth. Each is a column of an export.
    pub(super) fn leaves(ty: &Type) -> Vec<Self> {
        fn add(outer: &Member, ty: &Type, all: &mut Vec<Member>) {
            let is_saved = |field: &Field| {
                !field.flags().intersects(PropertyFlags::TRANSIENT | PropertyFlags::DEPRECATED)
            };
            for (position, field) in ty.fields().iter().enumerate().filter(|it| is_saved(it.1)) {
                match field.ty().kind() {
                    Kind::Struct(_) => add(&outer.inner(position, field), field.ty(), all),
                    _ => all.push(outer.inner(position, field)),
                }
            }
        }
        let mut all = Vec::new();
        add(&Self::row(), ty, &mut all);
        all
    }

    fn titled(mut ty: &Type, title: &str) -> Option<Self> {
        title.split('.').try_fold(Self::row(), |outer, part| {
            let names = |field: &Field| {
                field.metadata().aliases().chain([field.name()]).any(|it| fold(it) == fold(part))
            };
            let position = uobject_core::reflect::find_field(ty.fields(), part.trim())
                .or_else(|| ty.fields().iter().position(names))?;
            let field = &ty.fields()[position];
            ty = field.ty();
            Some(outer.inner(position, field))
        })
    }
}

/// `Max Health` and `max_health` are the same title.
fn fold(title: &str) -> String {
    title
        .chars()
        .filter(|it| !it.is_whitespace() && *it != '_')
        .flat_map(char::to_lowercase)
        .collect()
}

/// The title for the rows' names that no member has.
pub(super) fn name_title(ty: &Type) -> &'static str {
    ["Name", "Row Name", "Row"]
        .into_iter()
        .find(|it| Member::titled(ty, it).is_none())
        .unwrap_or("")
}

/// As a spreadsheet calls the column at this position.
pub(super) fn letters(position: usize) -> String {
    let last = char::from(b'A' + (position % 26) as u8);
    if position < 26 { last.into() } else { format!("{}{last}", letters(position / 26 - 1)) }
}

pub(super) enum Column {
    Member(Member),
    /// It must be empty.
    Untitled,
    Ignored,
}

/// Reads records with the numbers that a spreadsheet shows beside them.
pub(super) struct Records<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    pub(super) record: StringRecord,
    pub(super) number: usize,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes());
        Self { text, reader, record: StringRecord::new(), number: 0 }
    }

    pub(super) fn advance(&mut self) -> Result<bool> {
        let (before, rest) = self.text.split_at(self.reader.position().byte() as usize);
        // The reader passes over empty lines, which are rows to a spreadsheet.
        let rest =
            if before.ends_with('\r') { rest.strip_prefix('\n').unwrap_or(rest) } else { rest };
        let empty = &rest[..rest.len() - rest.trim_start_matches(['\r', '\n']).len()];
        self.number += 1 + if empty.is_empty() { 0 } else { empty.replace("\r\n", "\n").len() };
        let has_record = self
            .reader
            .read_record(&mut self.record)
            .map_err(|it| error!(Syntax, "{it}").at_line(self.number))?;
        let raw = rest
            .get(
                ..(self.reader.position().byte() as usize)
                    .saturating_sub(self.text.len() - rest.len()),
            )
            .unwrap_or_default();
        // An open quote makes the rest of the file one cell.
        let is_last = self.reader.position().byte() as usize == self.text.len();
        if is_last
            && raw.matches('"').count() % 2 == 1
            && self.record.iter().next_back().is_some_and(|it| it.contains(['\r', '\n']))
        {
            return Err(
                error!(Syntax, "a cell opens a quote that is never closed").at_line(self.number)
            );
        }
        Ok(has_record)
    }
}

pub(super) struct Header {
    pub(super) separator: u8,
    /// The number of its row.
    pub(super) number: usize,
    pub(super) titles: StringRecord,
    pub(super) columns: Vec<Column>,
    /// The position of the column with the rows' names.
    pub(super) names: usize,
    /// Whether every member has a column.
    pub(super) is_complete: bool,
}

impl Header {
    /// The header is the first of the rows that name the most members.
    pub(super) fn find(text: &str, ty: &Type, errors: &mut Vec<Error>) -> Result<Self> {
        let mut best = None::<(usize, u8, usize, StringRecord)>;
        for separator in SEPARATORS {
            let mut records = Records::new(text, separator);
            while records.number <= LONGEST_TITLE && records.advance().unwrap_or_default() {
                let named: foldhash::HashSet<_> = records
                    .record
                    .iter()
                    .filter_map(|it| Member::titled(ty, it))
                    .map(|it| it.positions)
                    .collect();
                if named.len() > best.as_ref().map_or(0, |it| it.0) {
                    best = Some((named.len(), separator, records.number, records.record.clone()));
                }
            }
        }
        let leaves = Member::leaves(ty);
        let Some((_, separator, number, titles)) = best else {
            let paths: Vec<_> = leaves.iter().map(|it| it.path.as_str()).collect();
            return Err(error!(
                Syntax,
                "the sheet has no header: it needs a row such as `{},{}`",
                name_title(ty),
                paths.join(",")
            ));
        };
        let members: Vec<_> = titles.iter().map(|it| Member::titled(ty, it)).collect();
        let titled_so = |title: &str| {
            titles.iter().zip(&members).position(|it| it.1.is_none() && fold(it.0) == title)
        };
        let is_note = |title: &str| title.trim_start().starts_with('#');
        let first =
            titles.iter().position(|it| !it.trim().is_empty() && !is_note(it)).unwrap_or_default();
        // An empty corner is the title of the names, unless its column is a margin.
        let mut below = Records::new(text, separator);
        while below.advance()?
            && (below.number <= number || below.record.iter().all(|it| it.trim().is_empty()))
        {
        }
        let has_names = |&position: &usize| {
            titles[position].trim().is_empty()
                && below.record.get(position).is_some_and(|it| !it.trim().is_empty())
        };
        let names = NAME_TITLES
            .into_iter()
            .find_map(titled_so)
            .or(first.checked_sub(1).filter(has_names))
            .unwrap_or(first);

        let mut columns = Vec::new();
        for (position, (title, member)) in titles.iter().zip(members).enumerate() {
            let mut report = |error: Error| {
                errors.push(
                    error.while_doing(format_args!("column {}", letters(position))).at_line(number),
                )
            };
            let is_taken = |own: &Member| {
                columns.iter().any(|it| matches!(it, Column::Member(other) if other.overlaps(own)))
            };
            columns.push(match member {
                Some(member) if !is_taken(&member) => Column::Member(member),
                Some(member) => {
                    report(error!(NameTaken, "`{}` has a column already", member.path));
                    Column::Ignored
                }
                None if position == names || is_note(title) => Column::Ignored,
                None if title.trim().is_empty() => Column::Untitled,
                None => {
                    let error = error!(
                        UnknownProperty,
                        "`{ty}` has no member `{}` (a column of notes starts with `#`)",
                        title.trim()
                    );
                    report(error.suggest(&fold(title), leaves.iter().map(|it| &it.path)));
                    Column::Ignored
                }
            });
        }
        let is_complete = leaves.iter().all(|leaf| {
            columns.iter().any(|it| matches!(it, Column::Member(own) if own.overlaps(leaf)))
        });
        Ok(Self { separator, number, titles, columns, names, is_complete })
    }
}
