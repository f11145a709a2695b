//! Turns the body of a `sequence` into that of a function, on the same lines.
//!
//! Its waits cut it into blocks. The runtime calls it again and again, and each block asks whether
//! it is its turn. So no variable outlasts a wait, and a save game needs none.

use super::scan::Mark;
use uobject_core::{Result, error};
use uobject_world::support::steps::StepKind;

pub(super) const KEYWORDS: [&str; 5] = ["wait", "wait_until", "label", "jump", "jump_if"];

/// `body` goes from after the `{` to the end, and the `marks` count back from `after` bytes behind that.
pub(super) fn expand(name: &str, body: &str, marks: &[Mark<'_>], after: usize) -> Result<String> {
    // The first line of a step tells it from the others.
    let code_at = |kind: StepKind, start: usize| {
        kind.code(
            body[start..].trim_start().lines().next().unwrap_or_default().trim_end().as_bytes(),
        )
    };
    let then = |start| format!(" if sequence_then({}) {{", code_at(StepKind::Action, start));
    let mut code = format!(" if !sequence_begin(this, \"{name}\") {{ return; }}{}", then(0));
    let (mut copied, mut open) = (0, None);
    for mark in marks {
        let end = body.len() + after - mark.left;
        match (mark.text, open) {
            (";", Some(_)) if mark.is_outermost => {
                code.extend([&body[copied..end], " }", &then(end)]);
                (copied, open) = (end, None);
            }
            (";", _) => {}
            (keyword, None) if mark.is_outermost => {
                let step = |kind| format!("sequence_step({})", code_at(kind, end));
                let condition = match keyword {
                    "label" => "true".into(),
                    "wait" => step(StepKind::Wait),
                    "wait_until" => step(StepKind::WaitUntil),
                    _ => step(StepKind::Action),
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
