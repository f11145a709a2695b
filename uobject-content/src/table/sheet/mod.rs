//! Tables as the CSV files that spreadsheets open and save.

mod cell;
mod export;
mod header;
mod import;
mod number;
pub(super) mod watch;

pub(super) use export::export;
pub(super) use import::import;

use uobject_core::Error;

const LARGEST_SHEET: u64 = 256 << 20;

/// All that is wrong with a sheet. Each error has its row's number as its line.
#[derive(Clone)]
pub struct SheetErrors(Vec<Error>);

impl SheetErrors {
    /// The errors in the order of the sheet. There is at least one.
    pub fn errors(&self) -> &[Error] {
        &self.0
    }
}

impl From<Error> for SheetErrors {
    fn from(error: Error) -> Self {
        Self(vec![error])
    }
}

impl From<SheetErrors> for Error {
    fn from(SheetErrors(mut all): SheetErrors) -> Self {
        match all.len() {
            1 => all.remove(0),
            _ => Self::new(
                all[0].kind(),
                all.iter().map(Self::to_string).collect::<Vec<_>>().join("; "),
            ),
        }
    }
}

impl std::fmt::Display for SheetErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::fmt::Debug for SheetErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SheetErrors {}
