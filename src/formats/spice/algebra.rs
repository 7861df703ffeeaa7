//! Arithmetic on expressions, folding plain numbers so that converted files stay tidy.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::error::Span;
use crate::expr::{Expr, ExprKind, Operator};

/// Drops the last digit or two, so that `600 * 1e-4` is `0.06`.
fn tidy(value: f64, span: Span) -> Expr {
    Expr::number(format!("{value:.14e}").parse().unwrap_or(value), span)
}

fn combine(operator: Operator, left: Expr, right: Expr, fold: fn(f64, f64) -> f64) -> Expr {
    use Operator::{Add, Divide, Multiply, Subtract};
    match (operator, left.literal(), right.literal()) {
        (Add | Subtract, _, Some(0.0)) | (Multiply | Divide, _, Some(1.0)) | (Multiply, Some(0.0), _) => left,
        (Add, Some(0.0), _) | (Multiply, Some(1.0), _) | (Multiply, _, Some(0.0)) => right,
        (_, Some(a), Some(b)) if fold(a, b).is_finite() => tidy(fold(a, b), left.span),
        _ => Expr::binary(operator, left, right),
    }
}

macro_rules! arithmetic {
    ($($name:ident $method:ident $operator:ident,)+) => {$(
        impl $name for Expr {
            type Output = Self;
            fn $method(self, right: Self) -> Self {
                combine(Operator::$operator, self, right, f64::$method)
            }
        }

        impl $name<f64> for Expr {
            type Output = Self;
            fn $method(self, right: f64) -> Self {
                let right = Self::number(right, self.span);
                self.$method(right)
            }
        }
    )+};
}

arithmetic! { Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, }

impl Neg for Expr {
    type Output = Self;
    fn neg(self) -> Self {
        match self.literal() {
            Some(value) => Self::number(0.0 - value, self.span),
            None => Self { span: self.span, kind: ExprKind::Negate(Box::new(self)) },
        }
    }
}

pub(super) fn call<const N: usize>(function: &str, arguments: [Expr; N]) -> Expr {
    let span = arguments[0].span;
    Expr::call(function, arguments.into(), span)
}

/// A call, or a comparison, whose second operand is a number.
pub(super) fn call_with(function: &str, first: Expr, second: f64) -> Expr {
    let second = Expr::number(second, first.span);
    call(function, [first, second])
}

pub(super) fn binary_with(operator: Operator, left: Expr, right: f64) -> Expr {
    let right = Expr::number(right, left.span);
    Expr::binary(operator, left, right)
}

pub(super) fn named(name: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::Name(name.into()), span }
}

/// Whether `test` holds for an expression or for anything in it.
pub(super) fn contains(expr: &Expr, test: &impl Fn(&ExprKind) -> bool) -> bool {
    test(&expr.kind) || expr.operands().iter().any(|operand| contains(operand, test))
}

pub(super) fn is_signal(kind: &ExprKind) -> bool {
    matches!(kind, ExprKind::Voltage(..) | ExprKind::Current(_))
}

pub(super) fn size(expr: &Expr) -> usize {
    1 + expr.operands().iter().map(size).sum::<usize>()
}

/// Whether an expression is above zero whatever the parameters are, as far as its form shows.
pub(super) fn is_positive(expr: &Expr) -> bool {
    match (&expr.kind, expr.operands()) {
        (ExprKind::Call(name, _), [first, second]) if name == "max" => {
            is_positive(first) || is_positive(second)
        }
        (ExprKind::Call(name, _), [condition, chosen, otherwise]) if name == "if" => {
            is_positive(otherwise) && condition.to_string() == format!("{chosen} > 0")
        }
        _ => expr.literal().is_some_and(|value| value > 0.0),
    }
}

/// A long sum is split in halves, to stay shallow enough to be read again.
pub(super) fn sum(mut terms: Vec<Expr>, span: Span) -> Expr {
    const LONGEST_CHAIN: usize = 64;
    if terms.len() > LONGEST_CHAIN {
        let second = terms.split_off(terms.len() / 2);
        return sum(terms, span) + sum(second, span);
    }
    terms.into_iter().fold(Expr::number(0.0, span), Add::add)
}
