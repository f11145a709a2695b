//! Parses a literal without knowing its type.

use crate::bail;
use crate::base::Result;

const DEEPEST: usize = 64;

/// A parsed literal whose type is not known yet.
#[derive(Debug)]
pub struct Literal<'a> {
    /// As it was written, without the space around it.
    pub raw: &'a str,
    /// What it consists of.
    pub shape: Shape<'a>,
}

/// The forms of a [`Literal`].
#[derive(Debug)]
pub enum Shape<'a> {
    /// A word or a number.
    Bare,
    /// Text in double quotes, with its escapes resolved.
    Quoted(String),
    /// `Head(a,key=b)`. The head may be empty.
    Group(&'a str, Vec<Item<'a>>),
}

/// One item of a group.
#[derive(Debug)]
pub struct Item<'a> {
    /// What stands before its `=`, if it has one.
    pub key: Option<String>,
    /// Its value.
    pub value: Literal<'a>,
}

impl<'a> Literal<'a> {
    /// Parses all of `text`.
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut parser = Parser { text, position: 0 };
        let literal = parser.literal(0)?;
        match parser.rest().trim() {
            "" => Ok(literal),
            rest => bail!(
                Syntax,
                "unexpected `{}` after the value",
                rest.chars().take(24).collect::<String>()
            ),
        }
    }

    /// Takes all of `text` as one value, whatever it holds.
    pub fn bare(text: &'a str) -> Self {
        Self { raw: text.trim(), shape: Shape::Bare }
    }

    /// The value of a group's first item with this key, in any letter case.
    pub fn member(&self, key: &str) -> Option<&Self> {
        let Shape::Group(_, items) = &self.shape else { return None };
        let has_key =
            |it: &&Item<'_>| it.key.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(key));
        items.iter().find(has_key).map(|it| &it.value)
    }

    /// The text without its quotes and escapes.
    pub fn text(&self) -> &str {
        match &self.shape {
            Shape::Quoted(text) => text,
            _ => self.raw,
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn skip_space(&mut self) {
        self.position = self.text.len() - self.rest().trim_start().len();
    }

    fn eat(&mut self, character: char) -> bool {
        self.skip_space();
        let found = self.rest().starts_with(character);
        self.position += usize::from(found);
        found
    }

    fn literal(&mut self, depth: usize) -> Result<Literal<'a>> {
        self.skip_space();
        let start = self.position;
        let shape = if self.eat('"') {
            Shape::Quoted(self.quoted()?)
        } else {
            self.position += self.rest().find([',', '(', ')', '=']).unwrap_or(self.rest().len());
            let head = self.text[start..self.position].trim_end();
            if self.eat('(') { Shape::Group(head, self.items(depth + 1)?) } else { Shape::Bare }
        };
        Ok(Literal { raw: self.text[start..self.position].trim_end(), shape })
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Item<'a>>> {
        if depth > DEEPEST {
            bail!(LimitExceeded, "the value is nested more than {DEEPEST} deep");
        }
        let mut items = Vec::new();
        while !self.eat(')') {
            let first = self.literal(depth)?;
            items.push(match self.eat('=') {
                true => Item { key: Some(first.text().to_owned()), value: self.literal(depth)? },
                false => Item { key: None, value: first },
            });
            if !self.eat(',') && !self.rest().starts_with(')') {
                match self.rest().chars().next() {
                    Some(found) => bail!(Syntax, "expected `,` or `)`, found `{found}`"),
                    None => bail!(Syntax, "a `(` is never closed"),
                }
            }
        }
        Ok(items)
    }

    fn quoted(&mut self) -> Result<String> {
        let mut text = String::new();
        loop {
            let Some(special) = self.rest().find(['"', '\\']) else {
                bail!(Syntax, "a `\"` is never closed")
            };
            text += &self.rest()[..special];
            self.position += special;
            let (character, length) = match self.rest().as_bytes() {
                [b'"', ..] => break,
                [_, b'n', ..] => ('\n', 2),
                [_, b'r', ..] => ('\r', 2),
                [_, b't', ..] => ('\t', 2),
                [_, literal @ (b'\\' | b'"' | b'\''), ..] => (char::from(*literal), 2),
                // A backslash that starts no escape is itself, as in a Windows path.
                _ => unicode_escape(self.rest()).unwrap_or(('\\', 1)),
            };
            text.push(character);
            self.position += length;
        }
        self.position += 1;
        Ok(text)
    }
}

/// The character of a `\uXXXX`, or of a surrogate pair of them, and the length of the escape.
fn unicode_escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text
            .get(at..at + 6)?
            .strip_prefix("\\u")
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
    Some((character, 6 * character.len_utf16()))
}
