//! Quantities with units, and expressions: parsed, checked, differentiated and compiled.

mod builtin;
mod derivative;
mod dimension;
mod evaluate;
mod graph;
mod infer;
mod lower;
mod number;
mod parse;
mod print;
mod program;
mod rewrite;
mod statement;
mod syntax;
#[cfg(test)]
mod tests;
mod unit;

pub(crate) use builtin::names as builtin_names;
pub(crate) use dimension::Dimension;
pub(crate) use graph::{Graph, Node, Operation, Rule, Term, Variable};
pub(crate) use infer::Inference;
pub(crate) use lower::{Lowered, Lowering, Scope, Typed};
pub(crate) use number::{Digits, Native};
pub(crate) use parse::{DEPTH_LIMIT, Dialect, is_name_letter, parse};
pub(crate) use print::plain_number;
pub(crate) use program::{Instruction, Program, execute};
pub(crate) use rewrite::Excerpt;
pub(crate) use statement::{Action, Statement, Statements, is_name};
pub(crate) use syntax::{Expr, ExprKind, Function, Number, Operator};
pub use unit::quantity;
pub(crate) use unit::{Unit, ZERO_CELSIUS, engineering, takes_prefix};

/// The value in SI of a setting such as `5 ms`, which must not be in another unit than the one expected.
pub(crate) fn read_quantity(what: &str, text: &str, expected: Option<Unit>) -> crate::error::Result<f64> {
    let parsed = parse(text, 0, &mut Native).ok();
    let found = parsed
        .as_ref()
        .and_then(Expr::literal_unit)
        .zip(expected)
        .filter(|(found, expected)| found != expected);
    let problem = match (parsed.as_ref().and_then(Expr::literal), found) {
        (Some(value), None) if value.is_finite() => return Ok(value),
        (_, Some((found, expected))) => {
            format!("must be {}, but `{text}` is {}", expected.describe(), found.describe())
        }
        _ => format!("must be a number or a quantity, not `{text}`"),
    };
    Err(crate::error::Error::input(format!("`{what}` {problem}")))
}

/// The unit of a symbol that a result gives.
pub(crate) fn unit_named(symbol: &str) -> Option<Unit> {
    parse(&format!("1 {symbol}"), 0, &mut Native).ok()?.literal_unit()
}
