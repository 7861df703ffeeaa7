//! The grammar of XPP's formulas. Names and functions are left as they were written.
//!
//! There are three strengths, and each groups from the left: `+ - |`, then `* / &` with a sign and `not`,
//! then powers and comparisons together.

use super::lines::Line;
use super::sums::INDEX;
use super::{Parsed, unsupported};
use crate::error::Mistake;
use crate::expr::{DEPTH_LIMIT, Digits, Expr, ExprKind, Operator};

pub(super) const SUM: u8 = 1;
pub(super) const PRODUCT: u8 = 2;
pub(super) const POWER: u8 = 3;

/// In the order in which they must be tried.
pub(super) const OPERATORS: [(&str, Operator, u8); 14] = [
    ("^", Operator::Power, POWER),
    ("**", Operator::Power, POWER),
    ("<=", Operator::LessOrEqual, POWER),
    (">=", Operator::GreaterOrEqual, POWER),
    ("==", Operator::Equal, POWER),
    ("!=", Operator::NotEqual, POWER),
    ("<", Operator::Less, POWER),
    (">", Operator::Greater, POWER),
    ("*", Operator::Multiply, PRODUCT),
    ("/", Operator::Divide, PRODUCT),
    ("&", Operator::And, PRODUCT),
    ("+", Operator::Add, SUM),
    ("-", Operator::Subtract, SUM),
    ("|", Operator::Or, SUM),
];

/// Leaves room for what translation adds, so that a stored model can be read again.
const HEIGHT_LIMIT: usize = DEPTH_LIMIT / 2 - 10;

/// The name that `text` starts with, which may be empty.
pub(super) fn leading_name(text: &str) -> &str {
    let end =
        text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
    &text[..if text.starts_with(|first: char| first.is_ascii_digit()) { 0 } else { end }]
}

/// Parses all of `text`, which is a slice of the line.
pub(super) fn parse(line: &Line, text: &str) -> Parsed<Expr> {
    let mut parser = Parser { line, rest: text, depth: 0 };
    let (expr, _) = parser.operations(SUM)?;
    match parser.rest().chars().next() {
        None => Ok(expr),
        Some(next) if next.is_alphanumeric() || next == '(' => {
            Err(parser.mistake("an operator is missing here").help("a product always needs `*`"))
        }
        Some(next) => Err(parser.mistake(format!("unexpected `{}`", next.escape_debug()))),
    }
}

/// An expression, and the height of its tree.
type Tree = (Expr, usize);

struct Parser<'a> {
    line: &'a Line,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn rest(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.rest
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.rest().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: &str) -> Parsed {
        if self.eat(mark) { Ok(()) } else { Err(self.mistake(format!("expected `{mark}`"))) }
    }

    fn mistake(&self, message: impl Into<String>) -> Mistake {
        self.line.mistake(&self.rest[..self.rest.ceil_char_boundary(1)], message)
    }

    fn within_limit(&self, height: usize) -> Parsed<usize> {
        if height > HEIGHT_LIMIT {
            return Err(self.mistake(format!("this formula is more than {HEIGHT_LIMIT} operations deep")));
        }
        Ok(height)
    }

    fn operations(&mut self, weakest: u8) -> Parsed<Tree> {
        self.depth = self.within_limit(self.depth + 1)?;
        let start = self.rest();
        let (kind, mut height) = self.operand()?;
        let mut left = Expr { kind, span: self.line.span(start[..start.len() - self.rest.len()].trim_end()) };
        loop {
            let rest = self.rest();
            let found = OPERATORS.into_iter().find(|(spelling, ..)| rest.starts_with(spelling));
            let Some((spelling, operator, strength)) = found.filter(|row| row.2 >= weakest) else { break };
            self.eat(spelling);
            let (right, right_height) = self.operations(strength + 1)?;
            height = self.within_limit(height.max(right_height) + 1)?;
            left = Expr::binary(operator, left, right);
        }
        self.depth -= 1;
        Ok((left, height))
    }

    fn group(&mut self) -> Parsed<Tree> {
        self.expect("(")?;
        let inner = self.operations(SUM)?;
        self.expect(")")?;
        Ok(inner)
    }

    fn prefixed(&mut self, kind: fn(Box<Expr>) -> ExprKind) -> Parsed<(ExprKind, usize)> {
        let (inner, height) = self.operations(POWER)?;
        Ok((kind(Box::new(inner)), self.within_limit(height + 1)?))
    }

    fn operand(&mut self) -> Parsed<(ExprKind, usize)> {
        let start = self.rest();
        if let Some(digits) = Digits::read(start) {
            let (value, span) = (digits.scaled(0), self.line.span(&start[..digits.length]));
            self.rest = &start[digits.length..];
            let number = value.is_finite().then(|| (Expr::number(value, span).kind, 1));
            return number.ok_or_else(|| Mistake::new(span, "this number is too large"));
        }
        let name = leading_name(start);
        self.rest = &start[name.len()..];
        let mut arguments = Vec::new();
        match name {
            "" if self.eat("-") => return self.prefixed(ExprKind::Negate),
            "" if self.eat("+") => return self.operations(POWER).map(|(inner, height)| (inner.kind, height)),
            "" if start.starts_with('(') => return self.group().map(|(inner, height)| (inner.kind, height)),
            "" if start.is_empty() => return Err(self.mistake("a value is missing here")),
            "" => return Err(self.mistake("expected a value")),
            "not" => return self.prefixed(ExprKind::Not),
            "int" if self.rest().starts_with(['{', '[']) => {
                return Err(unsupported(self.line.span(name), "Volterra integrals (`int`)"));
            }
            "i" if self.eat("'") => return Ok((ExprKind::Name(INDEX.into()), 1)),
            _ if !self.rest().starts_with('(') => return Ok((ExprKind::Name(name.into()), 1)),
            "if" => {
                for word in ["", "then", "else"] {
                    self.expect(word)?;
                    arguments.push(self.group()?);
                }
            }
            _ => {
                self.expect("(")?;
                while arguments.is_empty() || self.eat(",") {
                    arguments.push(self.operations(SUM)?);
                }
                self.expect(")")?;
            }
        }
        if name == "sum" && arguments.len() == 2 {
            self.expect("of")?;
            arguments.push(self.group()?);
        }
        let (arguments, heights): (Vec<Expr>, Vec<usize>) = arguments.into_iter().unzip();
        let height = self.within_limit(heights.into_iter().fold(0, usize::max) + 1)?;
        Ok((ExprKind::Call(name.into(), arguments), height))
    }
}
