//! Reads the declarations of a Blueprint, and leaves its functions as Rhai code on the same lines.

mod scan;
mod sequence;

pub(crate) use scan::Member;

use scan::Scanner;
use uobject_core::{Result, error};

const KEYWORDS: [&str; 8] =
    ["extends", "implements", "var", "component", "default", "fn", "private", "sequence"];
const DEEPEST_TYPE: usize = 32;

/// What every declaration has.
#[derive(Clone, Default)]
pub(crate) struct Head {
    pub(crate) line: usize,
    pub(crate) docs: String,
    /// What stands in each `#[…]`, as one list.
    pub(crate) specifiers: Option<String>,
    /// A variable's or function's name, a class, or the path of a default.
    pub(crate) name: String,
}

/// A name and what stands in `<…>` behind it. A tuple has no name, and `fn(…)` has `fn`.
pub(crate) struct TypeName {
    pub(crate) name: String,
    pub(crate) arguments: Vec<TypeName>,
}

pub(crate) struct Function {
    pub(crate) head: Head,
    pub(crate) parameters: Vec<(String, Option<TypeName>)>,
    pub(crate) output: Option<TypeName>,
    /// A plain Rhai function, which is no part of the class.
    pub(crate) is_private: bool,
    /// From after its `{` to its end.
    pub(crate) body: String,
    body_line: usize,
    pub(crate) members: Vec<Member>,
}

#[derive(Default)]
pub(crate) struct Blueprint {
    pub(crate) parent: Head,
    pub(crate) interfaces: Vec<Head>,
    /// Each with its type, and any literal.
    pub(crate) variables: Vec<(Head, TypeName, Option<String>)>,
    /// Each with its class.
    pub(crate) components: Vec<(Head, String)>,
    /// Each with its literal.
    pub(crate) defaults: Vec<(Head, String)>,
    pub(crate) functions: Vec<Function>,
}

/// The Rhai name of a reflected function or a hook. Under its own, Rhai would take `other.name()`
/// for this file's function, whatever the class of `other`.
pub(crate) fn body_name(name: &str) -> String {
    format!("body_of_{name}")
}

impl Blueprint {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (mut scanner, mut blueprint) = (Scanner::new(text), Self::default());
        while scanner.skip().map(|()| !scanner.rest().is_empty())? {
            blueprint.declaration(&mut scanner)?;
        }
        if blueprint.parent.name.is_empty() {
            return Err(
                error!(Syntax, "a Blueprint names its parent, as in `extends Actor;`").at_line(1)
            );
        }
        Ok(blueprint)
    }

    fn declaration(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let mut lists = Vec::new();
        while scanner.eat("#[")? {
            lists.push(scanner.literal(']')?.trim_end_matches(',').to_owned());
            scanner.expect("]")?;
        }
        let specifiers = (!lists.is_empty()).then(|| lists.join(", "));
        let keyword = scanner.word("a declaration", "")?;
        let (line, docs) = (scanner.line, std::mem::take(&mut scanner.docs).join("\n"));
        let head = |name: &str| Head {
            line,
            docs: docs.clone(),
            specifiers: specifiers.clone(),
            name: name.into(),
        };
        let class = |scanner: &mut Scanner<'_>| scanner.word("a class", "/.-").map(String::from);
        let value = |scanner: &mut Scanner<'_>| {
            Some(scanner.literal(';')?)
                .filter(|text| !text.is_empty())
                .ok_or_else(|| scanner.expected("a value"))
        };
        let known = KEYWORDS.into_iter().find(|known| known.eq_ignore_ascii_case(keyword));
        if specifiers.is_some() && matches!(known, Some("implements" | "default" | "private")) {
            return Err(error!(Syntax, "`{keyword}` takes no specifiers").at_line(line));
        }
        match known {
            Some("extends") if self.parent.name.is_empty() => self.parent = head(&class(scanner)?),
            Some("extends") => {
                return Err(error!(Syntax, "a Blueprint has one parent").at_line(line));
            }
            Some("implements") => loop {
                self.interfaces.push(head(&class(scanner)?));
                if !scanner.eat(",")? {
                    break;
                }
            },
            Some("var") => {
                let head = head(scanner.word("a name", "")?);
                scanner.expect(":")?;
                let ty = type_name(scanner, 0)?;
                let literal = scanner
                    .rest()
                    .trim_start()
                    .starts_with('=')
                    .then(|| scanner.expect("=").and_then(|()| value(scanner)))
                    .transpose()?;
                self.variables.push((head, ty, literal));
            }
            Some("component") => {
                let head = head(scanner.word("a name", "")?);
                scanner.expect(":")?;
                self.components.push((head, class(scanner)?));
            }
            Some("default") => {
                let head = head(scanner.word("a property", ".[]")?);
                scanner.expect("=")?;
                self.defaults.push((head, value(scanner)?));
            }
            Some(keyword) => {
                let is_private = keyword == "private";
                if is_private {
                    scanner.expect("fn")?;
                }
                let head = head(scanner.word("a name", "")?);
                self.functions.push(function(scanner, head, is_private, keyword == "sequence")?);
                scanner.docs.clear();
                return Ok(());
            }
            None => {
                let message = error!(
                    Syntax,
                    "`{keyword}` starts no declaration: write one of `{}`",
                    KEYWORDS.join("`, `")
                );
                return Err(message.suggest(keyword, KEYWORDS).at_line(line));
            }
        }
        scanner.expect(";")
    }

    /// The functions alone, each on the lines that it has in the file.
    pub(crate) fn code(&self) -> String {
        let (mut code, mut line) = (String::new(), 1);
        for Function { head, parameters, is_private, body, body_line, .. } in &self.functions {
            let name = if *is_private { head.name.clone() } else { body_name(&head.name) };
            let parameters: Vec<_> =
                parameters.iter().map(|parameter| parameter.0.as_str()).collect();
            code.extend(std::iter::repeat_n('\n', head.line - line));
            code += &format!("fn {name}({}) ", parameters.join(", "));
            code.extend(std::iter::repeat_n('\n', body_line - head.line));
            code.extend(["{", body]);
            line = body_line + body.matches('\n').count();
        }
        code
    }
}

/// Reads items with commas between them, up to `close`.
fn list<T>(
    scanner: &mut Scanner<'_>,
    close: &str,
    mut item: impl FnMut(&mut Scanner<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !scanner.eat(close)? {
        items.push(item(scanner)?);
        if !scanner.eat(",")? {
            scanner.expect(close)?;
            break;
        }
    }
    Ok(items)
}

fn type_name(scanner: &mut Scanner<'_>, depth: usize) -> Result<TypeName> {
    if depth > DEEPEST_TYPE {
        return Err(error!(LimitExceeded, "the type is nested more than {DEEPEST_TYPE} deep")
            .at_line(scanner.line));
    }
    scanner.skip()?;
    let name = if scanner.rest().starts_with('(') { "" } else { scanner.word("a type", "/.-")? };
    if name == "dyn" {
        return type_name(scanner, depth + 1);
    }
    let brackets = [["<", ">"], ["(", ")"]]
        .into_iter()
        .find(|[open, _]| scanner.rest().trim_start().starts_with(open));
    let arguments = brackets.map_or(Ok(Vec::new()), |[open, close]| {
        scanner.expect(open)?;
        list(scanner, close, |scanner| type_name(scanner, depth + 1))
    })?;
    Ok(TypeName { name: name.into(), arguments })
}

fn function(
    scanner: &mut Scanner<'_>,
    head: Head,
    is_private: bool,
    is_sequence: bool,
) -> Result<Function> {
    let has_list =
        if is_sequence { scanner.eat("(")? } else { scanner.expect("(").map(|()| true)? };
    let parameter = |scanner: &mut Scanner<'_>| {
        let name = scanner.word("a parameter", "")?.into();
        Ok((name, scanner.eat(":")?.then(|| type_name(scanner, 0)).transpose()?))
    };
    let parameters = if has_list { list(scanner, ")", parameter)? } else { Vec::new() };
    let output = scanner.eat("->")?.then(|| type_name(scanner, 0)).transpose()?;
    if is_sequence && !(parameters.is_empty() && output.is_none()) {
        return Err(error!(Syntax, "a sequence has no parameters and no result: use a `var`")
            .at_line(head.line));
    }
    scanner.expect("{")?;
    let (body_line, start, mut members) = (scanner.line, scanner.rest(), Vec::new());
    scanner.code(&mut members, 0)?;
    let (body, marks) =
        (&start[..start.len() - scanner.rest().len()], std::mem::take(&mut scanner.marks));
    let body = if is_sequence {
        sequence::expand(&head.name, body, &marks, scanner.rest().len())?
    } else {
        body.into()
    };
    Ok(Function { head, parameters, output, is_private, body, body_line, members })
}
