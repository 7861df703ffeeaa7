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
pub(crate) use unit::{Unit, engineering};
