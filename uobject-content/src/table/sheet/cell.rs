//! Text in a cell, kept from being taken for a formula.

use uobject_core::Text;

/// Whether a spreadsheet would run it, or an import would trim it.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || text.trim() != text
}

/// An apostrophe is how spreadsheets mark text.
pub(super) fn guard(text: String) -> String {
    if needs_guard(&text) { format!("'{text}") } else { text }
}

#[inline]
pub(super) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|it| needs_guard(it)).unwrap_or_else(|| cell.trim())
}

pub(super) fn is_text_literal(cell: &str) -> bool {
    ["NSLOCTEXT(", "LOCTEXT(", "INVTEXT("].iter().any(|it| cell.starts_with(it))
}

/// What a plain cell is as a `Text`. Its place is its key, so it can be translated.
pub(super) fn text_at(table: &str, row: &str, column: &str, source: &str) -> Text {
    if source.is_empty() {
        Text::default()
    } else {
        Text::new(table, [row, ".", column].concat(), source)
    }
}
