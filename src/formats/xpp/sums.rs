//! Writes out `sum(a,b)of(...)`, and replaces each `shift(x,n)` by the name that is declared `n` places after `x`.

use foldhash::HashMap;

use super::outline::{Binding, Outline};
use super::{Parsed, unsupported};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, ExprKind, Operator};

/// The name of a sum's index.
pub(super) const INDEX: &str = "i'";
/// The most operations that a file's sums may expand to.
const EXPANSION_LIMIT: usize = 2_000_000;

pub(super) struct Sums<'a> {
    /// For each name, the list that it is declared in and its place there.
    places: HashMap<&'a str, (&'a [Binding], usize)>,
    parameters: &'a [Binding],
    expanded: f64,
}

/// The value of plain arithmetic.
fn constant(expr: &Expr) -> Option<f64> {
    let operands: Vec<f64> = expr.operands().iter().map(constant).collect::<Option<_>>()?;
    match (&expr.kind, &operands[..]) {
        (ExprKind::Negate(_), [inner]) => Some(-inner),
        (ExprKind::Binary(Operator::Add, _), [left, right]) => Some(left + right),
        (ExprKind::Binary(Operator::Subtract, _), [left, right]) => Some(left - right),
        (ExprKind::Binary(Operator::Multiply, _), [left, right]) => Some(left * right),
        (ExprKind::Binary(Operator::Divide, _), [left, right]) => Some(left / right),
        (ExprKind::Call(name, _), [left, right]) if name == "mod" => Some(left.rem_euclid(*right)),
        (ExprKind::Call(name, _), [inner]) if name == "flr" => Some(inner.floor()),
        _ => expr.literal(),
    }
}

fn whole(expr: &Expr, construct: &str) -> Parsed<f64> {
    let value = constant(expr).filter(|value| value.is_finite());
    value
        .map(f64::trunc)
        .ok_or_else(|| unsupported(expr.span, &format!("{construct} other than arithmetic on numbers")))
}

impl<'a> Sums<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        let lists = [&outline.parameters, &outline.derivatives, &outline.fixed];
        let places = lists.into_iter().flat_map(|list| {
            list.iter().enumerate().map(move |(place, (name, _))| (&*name.text, (&list[..], place)))
        });
        Self { places: places.collect(), parameters: &outline.parameters, expanded: 0.0 }
    }

    /// `index` is that of the enclosing sum.
    pub fn expand(&mut self, expr: &Expr, index: Option<f64>) -> Parsed<Expr> {
        match (&expr.kind, expr.operands(), index) {
            (ExprKind::Name(name), _, Some(index)) if name == INDEX => Ok(Expr::number(index, expr.span)),
            (ExprKind::Call(name, _), _, Some(_)) if name == "sum" => {
                Err(unsupported(expr.span, "a `sum` within a `sum`"))
            }
            (ExprKind::Call(name, _), [first, last, term], None) if name == "sum" => {
                let first = whole(first, "limits of a `sum`")?;
                let count = (whole(last, "limits of a `sum`")? - first + 1.0).max(0.0);
                self.expanded += count * (term.parts().count() + 1) as f64;
                if self.expanded > EXPANSION_LIMIT as f64 {
                    return Err(Mistake::new(
                        expr.span,
                        format!("sums expand past the limit of {EXPANSION_LIMIT} operations"),
                    ));
                }
                Ok(Expr { span: expr.span, ..self.sum(term, first, count as usize)? })
            }
            (ExprKind::Call(name, _), [base, distance], _) if name == "shift" => {
                let distance = whole(&self.expand(distance, index)?, "distances in `shift`")?;
                self.shifted(base, distance, expr.span)
            }
            _ => expr.try_map_operands(|operand| self.expand(operand, index)),
        }
    }

    /// By halves, so that a long sum is not a deep one.
    fn sum(&mut self, term: &Expr, first: f64, count: usize) -> Parsed<Expr> {
        let half = count / 2;
        match count {
            0 => Ok(Expr::number(0.0, term.span)),
            1 => self.expand(term, Some(first)),
            _ => Ok(Expr::binary(
                Operator::Add,
                self.sum(term, first, half)?,
                self.sum(term, first + half as f64, count - half)?,
            )),
        }
    }

    fn shifted(&self, base: &Expr, distance: f64, span: Span) -> Parsed<Expr> {
        let name = base.to_string();
        let &(list, place) = self.places.get(&*name).ok_or_else(|| {
            Mistake::new(base.span, "`shift` starts from a state, a fixed quantity or a parameter")
        })?;
        // XPP keeps other values among the parameters, so only their arrays are known to be in order.
        let is_in_order = |(other, _): &&Binding| {
            !std::ptr::eq(list, self.parameters)
                || other.text.trim_end_matches(char::is_numeric) == name.trim_end_matches(char::is_numeric)
        };
        let found =
            place.checked_add_signed(distance as isize).and_then(|place| list.get(place)).filter(is_in_order);
        let missing = || {
            Mistake::new(span, format!("nothing of its kind is declared {distance} places after `{name}`"))
        };
        found.map(|(name, _)| Expr::name(&name.text, span)).ok_or_else(missing)
    }
}
