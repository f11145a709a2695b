//! Steps through a Blueprint's text. It knows just enough of Rhai to tell where a function ends.

use uobject_core::{Error, Result, error};

/// Strings hold code, which holds strings.
const DEEPEST: usize = 64;

/// A name after a dot in a function.
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) line: usize,
    pub(crate) is_call: bool,
    pub(crate) is_of_this: bool,
}

/// A `;`, or a call of one of a sequence's keywords.
pub(super) struct Mark<'a> {
    pub(super) text: &'a str,
    pub(super) line: usize,
    /// The bytes of the file that follow it.
    pub(super) left: usize,
    /// It ends or starts a statement that is in no block but the function's.
    pub(super) is_outermost: bool,
}

pub(super) struct Scanner<'a> {
    /// Those in the code that was passed since they were last taken.
    pub(super) marks: Vec<Mark<'a>>,
    rest: &'a str,
    pub(super) line: usize,
    /// The doc comments that were passed since they were last taken.
    pub(super) docs: Vec<&'a str>,
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, docs: Vec::new(), marks: Vec::new() }
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        (self.rest, self.line) =
            (rest, self.line + taken.bytes().filter(|&byte| byte == b'\n').count());
        taken
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|character| !test(character)).unwrap_or(self.rest.len()))
    }

    fn take_character(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|character| _ = self.take(character.len_utf8()))
    }

    fn take_text(&mut self, text: &str) -> bool {
        self.rest.starts_with(text).then(|| self.take(text.len())).is_some()
    }

    /// Passes space and comments.
    pub(super) fn skip(&mut self) -> Result<()> {
        loop {
            self.take_while(char::is_whitespace);
            if self.rest.starts_with("//") {
                let comment = self.take_while(|character| character != '\n');
                self.docs.extend(comment.strip_prefix("///").map(str::trim));
            } else if self.take_text("/*") {
                let (line, mut depth) = (self.line, 1);
                while depth > 0 {
                    if self.take_text("/*") {
                        depth += 1;
                    } else if self.take_text("*/") {
                        depth -= 1;
                    } else {
                        self.take_character().ok_or_else(|| never_closed("/*", line))?;
                    }
                }
            } else {
                return Ok(());
            }
        }
    }

    pub(super) fn eat(&mut self, symbol: &str) -> Result<bool> {
        self.skip().map(|()| self.take_text(symbol))
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let found: String =
            self.rest.chars().take_while(|character| !character.is_whitespace()).take(24).collect();
        let found =
            if found.is_empty() { "the end of the file".into() } else { format!("`{found}`") };
        error!(Syntax, "expected {what}, found {found}").at_line(self.line)
    }

    /// A missing symbol is reported on the line where it belongs, not on that of what follows.
    pub(super) fn expect(&mut self, symbol: &str) -> Result<()> {
        let line = self.line;
        if self.eat(symbol)? {
            Ok(())
        } else {
            Err(Self { line, ..Self::new(self.rest) }.expected(&format!("`{symbol}`")))
        }
    }

    /// A word, which may also hold the characters of `more`.
    pub(super) fn word(&mut self, what: &str, more: &str) -> Result<&'a str> {
        self.skip()?;
        Some(self.take_while(|character| is_in_word(character) || more.contains(character)))
            .filter(|word| !word.is_empty())
            .ok_or_else(|| self.expected(what))
    }

    fn pass_quoted(&mut self, quote: char) -> Result<()> {
        let line = self.line;
        loop {
            match self.take_character().ok_or_else(|| never_closed(quote, line))? {
                '\\' => _ = self.take_character(),
                '\n' => return Err(never_closed(quote, line)),
                character if character == quote => return Ok(()),
                _ => {}
            }
        }
    }

    /// A literal, without its comments. Only inside parentheses can it go on in the next line.
    pub(super) fn literal(&mut self, end: char) -> Result<String> {
        self.skip()?;
        let (line, mut text, mut depth) = (self.line, String::new(), 0_usize);
        loop {
            let before = self.rest;
            match self.rest.chars().next() {
                Some(character) if character == end && depth == 0 => return Ok(text.trim().into()),
                None | Some('\n') if depth == 0 => return Ok(text.trim().into()),
                None | Some(';') => return Err(never_closed('(', line)),
                _ if (depth > 0 || text.ends_with(char::is_whitespace))
                    && (self.rest.starts_with("//") || self.rest.starts_with("/*")) =>
                {
                    self.skip()?;
                    continue;
                }
                _ => {}
            }
            match self.take_character() {
                Some('"') => self.pass_quoted('"')?,
                Some('(') => depth += 1,
                Some(')') => depth = depth.saturating_sub(1),
                _ => {}
            }
            text += &before[..before.len() - self.rest.len()];
        }
    }

    /// Passes Rhai code up to the `}` that matches one which was just read.
    pub(super) fn code(&mut self, members: &mut Vec<Member>, nesting: usize) -> Result<()> {
        let (line, mut depth, mut last_word, mut is_between) = (self.line, 1, "", true);
        if nesting > DEEPEST {
            return Err(
                error!(LimitExceeded, "strings are nested more than {DEEPEST} deep").at_line(line)
            );
        }
        while depth > 0 {
            self.skip()?;
            let before = std::mem::replace(&mut last_word, self.take_while(is_in_word));
            let is_outermost = depth == 1 && nesting == 0;
            let starts_statement = std::mem::take(&mut is_between) && is_outermost;
            if super::sequence::KEYWORDS.contains(&last_word)
                && self.rest.trim_start().starts_with('(')
            {
                self.marks.push(Mark {
                    text: last_word,
                    line: self.line,
                    left: self.rest.len(),
                    is_outermost: starts_statement,
                });
            }
            if !last_word.is_empty() {
                continue;
            }
            let character = self.take_character().ok_or_else(|| never_closed('{', line))?;
            is_between = matches!(character, ';' | '}');
            match character {
                ';' => self.marks.push(Mark {
                    text: ";",
                    line: self.line,
                    left: self.rest.len(),
                    is_outermost,
                }),
                '{' => depth += 1,
                '}' => depth -= 1,
                quote @ ('"' | '\'') => self.pass_quoted(quote)?,
                '`' => self.pass_template(members, nesting)?,
                '#' if self.rest.trim_start_matches('#').starts_with('"') => {
                    let end = format!("\"#{}", self.take_while(|character| character == '#'));
                    let length =
                        self.rest[1..].find(&end).ok_or_else(|| never_closed("#\"", self.line))?;
                    self.take(1 + length + end.len());
                }
                '.' if !self.take_text(".") => {
                    self.skip()?;
                    let (line, name) = (self.line, self.take_while(is_in_word));
                    if name.starts_with(|first: char| !first.is_ascii_digit()) {
                        self.skip()?;
                        members.push(Member {
                            name: name.into(),
                            line,
                            is_call: self.rest.starts_with('('),
                            is_of_this: before == "this",
                        });
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn pass_template(&mut self, members: &mut Vec<Member>, nesting: usize) -> Result<()> {
        let line = self.line;
        loop {
            if self.take_text("${") {
                self.code(members, nesting + 1)?;
            } else if !self.take_text("``")
                && !self.take_text("\\${")
                && self.take_character().ok_or_else(|| never_closed('`', line))? == '`'
            {
                return Ok(());
            }
        }
    }
}

fn never_closed(what: impl std::fmt::Display, line: usize) -> Error {
    error!(Syntax, "this `{what}` is never closed").at_line(line)
}
