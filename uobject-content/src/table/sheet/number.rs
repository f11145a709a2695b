//! Numbers as spreadsheets show them, with either decimal mark and with groups of thousands.

use std::borrow::Cow;

/// Turns a sheet's numbers into Rust's spelling, and learns its decimal mark on the way.
pub(super) struct Numbers {
    /// The decimal mark that is assumed.
    pub(super) mark: char,
    /// Whether a number has shown that mark, or the other one, to be the decimal mark.
    pub(super) has_shown_mark: bool,
    pub(super) has_shown_other: bool,
}

fn is_grouped(whole: &str, separator: impl Fn(char) -> bool) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+']).split(separator);
    let is_digits = |it: &str| it.bytes().all(|it| it.is_ascii_digit());
    groups
        .next()
        .is_some_and(|it| (1..=3).contains(&it.len()) && !it.starts_with('0') && is_digits(it))
        && groups.all(|it| it.len() == 3 && is_digits(it))
}

impl Numbers {
    pub(super) fn new(mark: char) -> Self {
        Self { mark, has_shown_mark: false, has_shown_other: false }
    }

    pub(super) fn other(&self) -> char {
        if self.mark == '.' { ',' } else { '.' }
    }

    fn note_decimal_mark(&mut self, mark: char) {
        *if mark == self.mark { &mut self.has_shown_mark } else { &mut self.has_shown_other } =
            true;
    }

    /// Also says whether the reading is right only if the assumed mark is: `1,234` is two different numbers.
    #[inline]
    pub(super) fn read<'a>(&mut self, cell: &'a str, is_whole: bool) -> (Cow<'a, str>, bool) {
        let mut marks =
            cell.bytes().enumerate().filter(|it| !it.1.is_ascii_digit() && it.1 != b'-');
        match (marks.next(), marks.next()) {
            (None, _) => (cell.into(), false),
            (Some((at, b'.')), None) if self.mark == '.' && !is_whole => {
                self.has_shown_mark |= cell.len() - at != 4 || !is_grouped(cell, |it| it == '.');
                (cell.into(), false)
            }
            _ => self.read_any(cell, is_whole),
        }
    }

    fn read_any<'a>(&mut self, cell: &'a str, is_whole: bool) -> (Cow<'a, str>, bool) {
        let is_space = |it: char| matches!(it, ' ' | '\u{A0}' | '\u{202F}' | '\'' | '’');
        let text = cell.replace('−', "-");
        let last = text.rfind(['.', ',']).map(|at| (at, char::from(text.as_bytes()[at])));
        let (decimal, is_guess) = match last {
            Some((_, mark))
                if is_grouped(&text, |it| it == mark) && text.matches(mark).count() == 1 =>
            {
                (last.filter(|_| mark == self.mark), (mark == self.mark) == is_whole)
            }
            Some((_, mark)) if is_grouped(&text, |it| it == mark) => {
                self.note_decimal_mark(if mark == '.' { ',' } else { '.' });
                (None, false)
            }
            _ => (last, false),
        };
        let (whole, fraction) =
            decimal.map_or((&text[..], None), |(at, _)| (&text[..at], Some(&text[at + 1..])));
        let is_separator = |it: char| {
            is_space(it) || matches!(it, '.' | ',') && decimal.is_none_or(|(_, mark)| mark != it)
        };
        if whole.contains(['.', ',']) && !is_grouped(whole, is_separator)
            || whole.contains(is_space) && !is_grouped(whole, is_separator)
        {
            return (cell.into(), false);
        }
        let number = whole.replace(is_separator, "")
            + &fraction.map_or(String::new(), |it| format!(".{it}"));
        if let Some((_, mark)) = decimal
            .filter(|it| !is_grouped(&text, |own| own == it.1) && number.parse::<f64>().is_ok())
        {
            self.note_decimal_mark(mark);
        }
        (number.into(), is_guess)
    }
}
