//! The lines of one ini file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use uobject_core::{Error, Name, Result, error};

pub(crate) const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    /// `K=v`
    Set,
    /// `+K=v`
    AddUnique,
    /// `.K=v`
    Add,
    /// `-K=v`
    Remove,
    /// `!K`
    Clear,
    /// `@K=Field`
    KeyBy,
}

#[derive(Clone)]
pub(crate) struct Line {
    pub(crate) operator: Operator,
    pub(crate) key: Name,
    pub(crate) value: String,
    /// Counted from 0. More than one if the line is continued.
    pub(crate) span: Range<usize>,
}

/// One header, and the entries under it.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) section: Name,
    pub(crate) header: usize,
    pub(crate) lines: Vec<Line>,
}

#[derive(Clone)]
pub(crate) struct Layer {
    pub(crate) origin: Arc<Path>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) problems: Vec<Error>,
}

/// The lines with their endings, which may be LF, CRLF or CR.
pub(crate) fn split_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = text
            .find(['\r', '\n'])
            .map_or(text.len(), |end| end + if text[end..].starts_with("\r\n") { 2 } else { 1 });
        let (line, rest) = text.split_at(end);
        text = rest;
        Some(line).filter(|line| !line.is_empty())
    })
}

/// A byte order mark turns up inside files that were joined together.
fn trim(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}')
}

fn is_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with([';', '#']) || line.starts_with("//")
}

/// Whether the part ends in a backslash that is outside quotes. `quoted` carries over to the next part.
fn continues(part: &str, quoted: &mut bool) -> bool {
    let mut escaped = false;
    for byte in part.bytes() {
        *quoted ^= byte == b'"' && !escaped;
        escaped = *quoted && byte == b'\\' && !escaped;
    }
    part.ends_with('\\') && !*quoted
}

pub(crate) fn parse_entry(text: &str, span: Range<usize>) -> Result<Line> {
    let operator = match text.as_bytes().first() {
        Some(b'+') => Operator::AddUnique,
        Some(b'.') => Operator::Add,
        Some(b'-') => Operator::Remove,
        Some(b'!') => Operator::Clear,
        Some(b'@' | b'*') => Operator::KeyBy,
        _ => Operator::Set,
    };
    let entry = if operator == Operator::Set { text } else { &text[1..] };
    match entry.split_once('=').or((operator == Operator::Clear).then_some((entry, ""))) {
        Some((key, value)) if !trim(key).is_empty() => {
            Ok(Line { operator, key: trim(key).into(), value: trim(value).into(), span })
        }
        _ => Err(error!(
            Syntax,
            "`{}` is neither `Key=Value`, a `[Section]` nor a comment",
            text.chars().take(60).collect::<String>()
        )),
    }
}

fn parse_header(line: &str) -> Option<&str> {
    let inside = line.strip_prefix('[')?;
    let commented = || {
        inside.split_once(']').filter(|(_, after)| is_comment(trim(after))).map(|(name, _)| name)
    };
    commented().or(inside.strip_suffix(']')).map(trim)
}

impl Layer {
    pub(crate) fn empty(origin: &Path) -> Self {
        Self { origin: origin.into(), blocks: Vec::new(), problems: Vec::new() }
    }

    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = crate::file::read_limited(path, LARGEST_FILE)? else { return Ok(None) };
        let decoded = crate::file::decode(&bytes).map_err(|error| error.in_file(path))?;
        Ok(Some(Self::parse(path, &decoded.text)))
    }

    /// Goes on past a bad line, and notes it.
    pub(crate) fn parse(origin: &Path, text: &str) -> Self {
        let mut layer = Self::empty(origin);
        let mut lines = split_lines(text).map(trim).enumerate();
        // What stands under a broken header must not land in the section before it.
        let mut is_in_section = false;
        while let Some((first, line)) = lines.next() {
            let parsed = match parse_header(line) {
                _ if is_comment(line) => Ok(()),
                Some(section) => {
                    layer.blocks.push(Block {
                        section: section.into(),
                        header: first,
                        lines: Vec::new(),
                    });
                    is_in_section = true;
                    Ok(())
                }
                None if line.starts_with('[') && !line.contains(']') => {
                    is_in_section = false;
                    Err(error!(Syntax, "the section's `[` is never closed"))
                }
                None => {
                    let (mut entry, mut part, mut last, mut quoted) =
                        (String::new(), line, first, false);
                    while let Some((next, following)) =
                        continues(part, &mut quoted).then(|| lines.next()).flatten()
                    {
                        entry += &part[..part.len() - 1];
                        (part, last) = (following, next);
                    }
                    parse_entry(&(entry + part), first..last + 1).and_then(|entry| {
                        match layer.blocks.last_mut().filter(|_| is_in_section) {
                            Some(block) => {
                                block.lines.push(entry);
                                Ok(())
                            }
                            None => {
                                Err(error!(Syntax, "`{}` is not under a `[Section]`", entry.key))
                            }
                        }
                    })
                }
            };
            layer
                .problems
                .extend(parsed.err().map(|error| error.in_file(origin).at_line(first + 1)));
        }
        layer
    }
}
