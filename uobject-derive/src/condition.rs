//! Checks an `edit_condition`, and writes it as the text that the editor evaluates.

use crate::errors::Errors;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{BinOp, Expr, Ident, UnOp};

/// Adds the properties that it names to `names`.
pub fn text(condition: &Expr, names: &mut Vec<Ident>, errors: &mut Errors) -> Option<String> {
    let text = clause(condition, names);
    if text.is_none() {
        errors.at(condition, "write `flag`, `!flag` or a comparison such as `mode == Mode::Ranged`, joined by `&&` and `||` without parentheses");
    }
    text
}

fn property(expression: &Expr, names: &mut Vec<Ident>) -> Option<String> {
    let Expr::Path(path) = expression else { return None };
    names.push(path.path.get_ident()?.clone());
    names.last().map(|name| name.unraw().to_string())
}

fn clause(expression: &Expr, names: &mut Vec<Ident>) -> Option<String> {
    Some(match expression {
        Expr::Unary(not) if matches!(not.op, UnOp::Not(_)) => {
            format!("!{}", property(&not.expr, names)?)
        }
        Expr::Binary(binary) => {
            let operator = binary.op.to_token_stream();
            match binary.op {
                BinOp::And(_) | BinOp::Or(_) => {
                    format!(
                        "{} {operator} {}",
                        clause(&binary.left, names)?,
                        clause(&binary.right, names)?
                    )
                }
                BinOp::Eq(_)
                | BinOp::Ne(_)
                | BinOp::Lt(_)
                | BinOp::Le(_)
                | BinOp::Gt(_)
                | BinOp::Ge(_) => {
                    format!(
                        "{} {operator} {}",
                        property(&binary.left, names)?,
                        constant(&binary.right)?
                    )
                }
                _ => return None,
            }
        }
        _ => property(expression, names)?,
    })
}

fn constant(expression: &Expr) -> Option<String> {
    Some(match expression {
        Expr::Path(path) => path.path.segments.last()?.ident.to_string(),
        Expr::Unary(minus) if matches!(minus.op, UnOp::Neg(_)) => {
            format!("-{}", constant(&minus.expr)?)
        }
        Expr::Lit(literal) => match &literal.lit {
            syn::Lit::Int(number) => number.base10_digits().into(),
            syn::Lit::Float(number) => number.base10_digits().into(),
            other => other.to_token_stream().to_string(),
        },
        _ => return None,
    })
}
