//! What a claim expects of the measures of a system's conditions, such as `weak.regime == fusion`.

use std::collections::BTreeMap;

use crate::error::Mistake;
use crate::expr::{self, Expr, ExprKind, Native, Operator, quantity};
use crate::measure::{Outcome, Reading, regime_code};
use crate::model::{Model, Name, flatten};

/// The measures of each condition.
pub(super) type Conditions = BTreeMap<String, Vec<Outcome>>;

#[derive(Clone, Debug)]
pub(super) struct Relation {
    pub text: String,
    expr: Expr,
}

/// A field by its full name, one of the first measure that has it, or a measure of one value.
pub(in crate::study) fn find<'a>(
    measures: &'a [Outcome],
    name: &str,
) -> Option<(&'a Outcome, &'a (String, Reading))> {
    let fields =
        || measures.iter().flat_map(|outcome| outcome.fields.iter().map(move |field| (outcome, field)));
    let is = |own: &str| own.eq_ignore_ascii_case(name);
    let full = fields().find(|(outcome, (field, _))| {
        is(&format!("{}.{field}", outcome.name)) || (field == "value" && is(&outcome.name))
    });
    full.or_else(|| fields().find(|(_, (field, _))| is(field)))
}

fn constant(expr: Expr) -> Result<(f64, String), Mistake> {
    let (mut model, span) = (Model::default(), expr.span);
    model.top.params.push((Name::new("relation", span), expr));
    let (netlist, mut mistakes) = flatten(&model);
    let value = netlist
        .parameters
        .first()
        .map(|(_, value)| (value.term.constant().unwrap_or(f64::NAN), value.dimension.symbol()));
    mistakes.pop().map_or(Ok(value.unwrap_or((f64::NAN, String::new()))), Err)
}

impl Relation {
    pub fn new(Name { text, span }: Name) -> Result<Self, Mistake> {
        let expr = expr::parse(&text, span.start as usize, &mut Native)?;
        let relation = Self { text, expr };
        if relation.subject().is_none() || relation.conditions().next().is_none() {
            return Err(Mistake::new(
                span,
                "a relation compares measures of conditions, as in `strong.mean / usual.mean < 0.9`",
            ));
        }
        Ok(relation)
    }

    /// The left side of the first comparison.
    fn subject(&self) -> Option<&Expr> {
        use Operator::*;
        let mut expr = &self.expr;
        loop {
            match &expr.kind {
                ExprKind::Binary(And | Or, operands) => expr = &operands[0],
                ExprKind::Binary(
                    Equal | NotEqual | Less | Greater | LessOrEqual | GreaterOrEqual,
                    operands,
                ) => return Some(&operands[0]),
                _ => return None,
            }
        }
    }

    pub fn conditions(&self) -> impl Iterator<Item = Name> {
        self.expr.parts().filter_map(|part| {
            if let ExprKind::Name(name) = &part.kind {
                Some(Name::new(name.split_once('.')?.0, part.span))
            } else {
                None
            }
        })
    }

    /// Puts numbers for names. A regime stands for its number; the readings are noted.
    fn fill<'a>(
        expr: &Expr,
        conditions: &'a Conditions,
        readings: &mut Vec<&'a Reading>,
    ) -> Result<Expr, Mistake> {
        let ExprKind::Name(name) = &expr.kind else {
            return expr.try_map_operands(|part| Self::fill(part, conditions, readings));
        };
        let Some((condition, field)) = name.split_once('.') else {
            return Ok(regime_code(name).map_or_else(|| expr.clone(), |value| Expr::number(value, expr.span)));
        };
        let measures = &conditions[condition];
        let (_, (_, reading)) = find(measures, field).ok_or_else(|| {
            let fields = measures
                .iter()
                .flat_map(|outcome| outcome.fields.iter().map(|(name, _)| &**name).chain([&*outcome.name]));
            Mistake::new(expr.span, format!("no measure has a field `{field}`")).suggest(field, fields)
        })?;
        readings.push(reading);
        let (value, unit) = match reading {
            Reading::Number { value, unit } => (*value, expr::unit_named(unit)),
            Reading::Count(count) => (*count as f64, None),
            Reading::Text(word) => (regime_code(word).unwrap_or(f64::NAN), None),
        };
        Ok(Expr::quantity(if value.is_nan() { 1.0 } else { value }, unit, expr.span))
    }

    /// Whether it holds, and its subject's value. It cannot hold if it reads anything undefined.
    pub fn test(&self, conditions: &Conditions) -> Result<(bool, Reading), Mistake> {
        let mut readings = Vec::new();
        let whole = Self::fill(&self.expr, conditions, &mut readings)?;
        let is_undefined = |reading: &&Reading| matches!(&*reading.to_string(), "" | "undetermined");
        if readings.iter().any(is_undefined) {
            return Ok((false, Reading::Text("undefined".into())));
        }
        let subject = self.subject().unwrap_or(&self.expr);
        let reading = match (&subject.kind, readings.first()) {
            (ExprKind::Name(name), Some(first)) if name.contains('.') => (*first).clone(),
            _ => constant(Self::fill(subject, conditions, &mut Vec::new())?)
                .map(|(value, unit)| Reading::Number { value, unit })?,
        };
        Ok((constant(whole)?.0 > 0.0, reading))
    }
}

/// To three digits, which is as many as a table of verdicts needs.
pub(super) fn brief(reading: &Reading) -> String {
    match reading {
        Reading::Number { value, unit } => quantity(format!("{value:.2e}").parse().unwrap_or(*value), unit),
        other => other.to_string(),
    }
}
