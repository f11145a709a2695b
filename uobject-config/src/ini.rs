//! The lines of one ini file.

use crate::store::SaveStore;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use uobject_core::reflect::Literal;
use uobject_core::{Error, Name, Result, error};

pub(crate) const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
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
pub struct Line {
    pub operator: Operator,
    pub key: Name,
    pub value: String,
    /// Counted from 0. More than one if the line is continued.
    pub span: Range<usize>,
}

/// One header, and the entries under it.
#[derive(Clone)]
pub struct Block {
    pub section: Name,
    pub header: usize,
    pub lines: Vec<Line>,
}

#[derive(Clone)]
pub struct Layer {
    pub origin: Arc<Path>,
    pub blocks: Vec<Block>,
    pub problems: Vec<Error>,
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

/// Whether the line after one that ends in a backslash stands by itself, so that the backslash ends a folder's path.
fn stands_alone(entry: &str, next: &str) -> bool {
    let is_open = entry.matches('(').count() > entry.matches(')').count()
        || entry[..entry.len() - 1].ends_with([' ', '\t', ',', '=']);
    let is_key =
        |key: &str| key.trim().chars().all(|it| it.is_alphanumeric() || "_+-.!@[] ".contains(it));
    !is_open
        && (is_comment(next)
            || parse_header(next).is_some()
            || next.starts_with('!')
            || next.split_once('=').is_some_and(|it| is_key(it.0)))
}

/// Whether quoted text starts as a Windows path does whose backslashes are not doubled.
fn is_windows_path(text: &str) -> bool {
    let after_start = match text.as_bytes() {
        [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', ..] | [b'.', b'.', b'\\', ..] => Some(&text[3..]),
        [b'\\', b'\\', first, ..] if first.is_ascii_alphanumeric() => {
            text[2..].split_once('\\').map(|it| it.1)
        }
        _ => None,
    };
    after_start.is_some_and(|it| !it.starts_with('\\'))
}

/// Where the value has such paths, without their quotes.
fn windows_paths(value: &str) -> Vec<Range<usize>> {
    let (mut paths, mut position) = (Vec::new(), 0);
    while let Some(start) = value[position..].find('"').map(|it| position + it + 1) {
        let Some((text, after)) = value[start..].split_once('"') else { break };
        let ends_value = trim(after).starts_with([',', ')']) || is_comment(trim(after));
        if is_windows_path(text) && ends_value {
            position = paths.push_mut(start..start + text.len()).end + 1;
            continue;
        }
        let mut escaped = false;
        let is_end = |byte: u8| {
            let is_end = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            is_end
        };
        let Some(length) = value[start..].bytes().position(is_end) else { break };
        position = start + length + 1;
    }
    paths
}

/// Where the value has escapes that may as well be the backslashes of a path, as in `"Saves\new"`.
fn doubtful_escapes(value: &str) -> Vec<usize> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (position, text) in value.split('"').enumerate() {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "._-".contains(it))
        };
        let is_path = text
            .split_once('\\')
            .is_some_and(|it| !it.0.is_empty() && it.1.split('\\').all(is_name));
        if position % 2 == 1 && is_path {
            let is_doubtful = |&at: &usize| {
                matches!(text.as_bytes()[at + 1..], [b'n' | b'r' | b't', b'a'..=b'z', ..])
            };
            let escapes = text.match_indices('\\').map(|it| it.0).filter(is_doubtful);
            found.extend(escapes.map(|at| start + at));
        }
        start += text.len() + 1;
    }
    found
}

/// The same character in a spelling that no path has.
fn unambiguous(escape: &str) -> &'static str {
    match escape {
        "\\n" => "\\u000A",
        "\\r" => "\\u000D",
        _ => "\\u0009",
    }
}

/// Spells a literal so that none of its escapes is taken for the backslash of a path.
pub(crate) fn unlike_a_path(literal: &str) -> String {
    let mut literal = literal.to_owned();
    while let Some(&Range { start, .. }) = windows_paths(&literal).first() {
        let first = literal.as_bytes()[start];
        let end = start + if first == b'\\' { 2 } else { 1 };
        literal.replace_range(start..end, &format!("\\u{first:04X}"));
    }
    for at in doubtful_escapes(&literal).into_iter().rev() {
        literal.replace_range(at..at + 2, unambiguous(&literal[at..at + 2]));
    }
    literal
}

/// Whether the text is one literal in quotes or parentheses.
fn is_closed(text: &str) -> bool {
    text.len() > 1
        && text.starts_with(['"', '('])
        && text.ends_with(['"', ')'])
        && Literal::parse(text).is_ok()
}

/// The value that its writer meant, and what to ask where that cannot be told.
fn tidy_value(written: &str) -> (String, Option<Error>) {
    // In a Windows path, a single backslash escapes nothing. Text without quotes around it has no escapes.
    let is_literal =
        written.starts_with('"') || written.split('"').next().is_some_and(|it| it.contains('('));
    let paths = if is_literal { windows_paths(written) } else { Vec::new() };
    let (mut value, mut done) = (String::new(), 0);
    for path in paths {
        value += &written[done..path.start];
        done = path.end;
        value += &written[path].replace('\\', "\\\\");
    }
    let value = &(value + &written[done..]);
    let (mut quoted, mut escaped, mut is_first) = (false, false, true);
    let mut starts_comment = |&(at, character): &(usize, char)| {
        quoted ^= character == '"' && !escaped;
        escaped = quoted && character == '\\' && !escaped;
        let (before, rest) = value.split_at(at);
        let after =
            ["#", ";", "//"].iter().find_map(|it| rest.strip_prefix(it)).filter(|_| !quoted);
        after.is_some_and(|after| {
            let mut is_closed = || std::mem::take(&mut is_first) && is_closed(before);
            before.ends_with([' ', '\t']) && !after.is_empty()
                || !after.starts_with(['"', '(']) && is_closed()
        })
    };
    let end = value.char_indices().find(&mut starts_comment).map_or(value.len(), |it| it.0);
    let own = value[..end].trim_end();
    let bare = own.trim_end_matches([',', ';']).trim_end();
    let is_whole = bare.parse::<f64>().is_ok()
        || ["true", "false"].iter().any(|it| bare.eq_ignore_ascii_case(it));
    match (is_closed(bare), end < value.len()) {
        (true, _) => {
            let doubt = doubtful_escapes(bare).first().map(|&at| &bare[at..at + 2]).map(|it| {
                let own = unambiguous(it);
                error!(
                    Syntax,
                    "`{it}` is taken as an escape: write `\\{it}` in a path, and `{own}` otherwise"
                )
            });
            (bare.into(), doubt)
        }
        (false, true) if is_whole => (bare.into(), None),
        (false, true) => {
            let doubt = error!(
                Syntax,
                "`{}` is taken as part of the value: put the value in quotes, or a comment on a line of its own",
                &value[end..]
            );
            (value.into(), Some(doubt))
        }
        (false, false) => (value.into(), None),
    }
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
        Self::read_in(&SaveStore::default(), path)
    }

    pub(crate) fn read_in(store: &SaveStore, path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = store.read(path, LARGEST_FILE, |_| Ok(()))? else { return Ok(None) };
        let decoded = crate::file::decode(&bytes).map_err(|error| error.in_file(path))?;
        Ok(Some(Self::parse(path, &decoded.text)))
    }

    /// The same for a file of the source that is mounted at `point`.
    pub fn read_from(
        source: &dyn crate::FileSource,
        point: &str,
        file: &str,
    ) -> Result<Option<Self>> {
        let Some(entry) = source.find(file)? else { return Ok(None) };
        let path = source.path_of(&entry.name).unwrap_or_else(|| format!("{point}/{file}").into());
        let decoded = crate::source::read_entry(source, &entry, LARGEST_FILE)
            .and_then(|it| crate::file::decode(&it));
        Ok(Some(Self::parse(&path, &decoded.map_err(|error| error.in_file(&path))?.text)))
    }

    /// Goes on past a bad line, and notes it.
    pub fn parse(origin: &Path, text: &str) -> Self {
        let mut layer = Self::empty(origin);
        let mut lines = split_lines(text).map(trim).enumerate().peekable();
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
                    while let Some((next, following)) = continues(part, &mut quoted)
                        .then(|| {
                            lines.next_if(|next| !stands_alone(&(entry.clone() + part), next.1))
                        })
                        .flatten()
                    {
                        entry += &part[..part.len() - 1];
                        (part, last) = (following, next);
                    }
                    parse_entry(&(entry + part), first..last + 1).and_then(|entry| {
                        match layer.blocks.last_mut().filter(|_| is_in_section) {
                            Some(block) => {
                                let (value, doubt) = tidy_value(&entry.value);
                                block.lines.push(Line { value, ..entry });
                                doubt.map_or(Ok(()), Err)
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
