//! Turns the body of a `sequence` into that of a function, on the same lines.
//!
//! Its waits cut it into blocks. The runtime calls it again and again, and each block asks whether
//! it is its turn. So no variable outlasts a wait, and a save game needs none.

use super::scan::Mark;
use uobject_core::{Result, error};

pub(super) const KEYWORDS: [&str; 5] = ["wait", "wait_until", "label", "jump", "jump_if"];

/// `body` goes from after the `{` to the end, and the `marks` count back from `after` bytes behind that.
pub(super) fn expand(name: &str, body: &str, marks: &[Mark<'_>], after: usize) -> Result<String> {
    let mut code =
        format!(" if !sequence_begin(this, \"{name}\") {{ return; }} if sequence_then() {{");
    let (mut copied, mut open) = (0, None);
    for mark in marks {
        let end = body.len() + after - mark.left;
        match (mark.text, open) {
            (";", Some(_)) if mark.is_outermost => {
                code.extend([&body[copied..end], " } if sequence_then() {"]);
                (copied, open) = (end, None);
            }
            (";", _) => {}
            (keyword, None) if mark.is_outermost => {
                let condition = if keyword == "label" {
                    "true".into()
                } else {
                    format!("sequence_is_at_{keyword}()")
                };
                code += &format!(
                    "{}}} if {condition} {{ sequence_{keyword}",
                    &body[copied..end - keyword.len()]
                );
                (copied, open) = (end, Some(mark));
            }
            (keyword, _) => {
                let advice = "write it as a statement of its own, and use `label` and `jump_if` for a branch or loop";
                return Err(error!(
                    Syntax,
                    "`{keyword}` cannot stand inside a block or an expression: {advice}"
                )
                .at_line(mark.line));
            }
        }
    }
    if let Some(mark) = open {
        return Err(error!(Syntax, "expected `;` after this `{}`", mark.text).at_line(mark.line));
    }
    code.extend([&body[copied..], " }"]);
    Ok(code)
}
