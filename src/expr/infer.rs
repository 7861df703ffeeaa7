//! The units of variables that were given none, from how they are used.
//!
//! Whatever is added, compared or assigned has one unit, so a known side tells the other. This only guesses:
//! lowering then checks every expression against what was found.

use foldhash::HashMap;

use super::builtin;
use super::statement::{Action, Statement};
use super::syntax::{Expr, ExprKind, Operator};
use super::unit::Unit;

#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Known(Unit),
    /// Made of plain numbers.
    Number,
    Open,
}

pub(crate) struct Inference<'a> {
    /// The names to find units for, with those found so far.
    pub units: HashMap<&'a str, Option<Unit>>,
    /// The unit of any other name.
    outer: &'a dyn Fn(&str) -> Option<Unit>,
    /// Whether a plain number in a sum counts as evidence of a pure number.
    trusts_numbers: bool,
    has_seen_unit: bool,
    has_learnt: bool,
}

impl<'a> Inference<'a> {
    pub fn new(units: HashMap<&'a str, Option<Unit>>, outer: &'a dyn Fn(&str) -> Option<Unit>) -> Self {
        let has_seen_unit = units.values().any(Option::is_some);
        Self { units, outer, trusts_numbers: false, has_seen_unit, has_learnt: false }
    }

    /// Learns from statements and from conditions until there is nothing more to learn.
    pub fn solve(&mut self, statements: &[&Statement], conditions: &[&Expr]) {
        // A unit moves at least one equation further each time; longer chains are left unchecked.
        const MOST_PASSES: usize = 50;
        for _ in 0..MOST_PASSES {
            self.has_learnt = false;
            for condition in conditions {
                self.visit(condition, None);
            }
            statements.iter().for_each(|statement| self.learn_from(statement));
            if !self.has_learnt && (!self.has_seen_unit || std::mem::replace(&mut self.trusts_numbers, true))
            {
                return;
            }
        }
    }

    fn learn_from(&mut self, statement: &Statement) {
        let per = match statement.action {
            Action::Change(Operator::Multiply | Operator::Divide) => return,
            Action::Derivative => Unit::SECOND,
            _ => Unit::ONE,
        };
        let own = self.units.get(statement.name.as_str()).copied().flatten();
        match self.visit(&statement.value, own.map(|unit| unit.per(per))) {
            Guess::Known(unit) => self.learn(&statement.name, unit.times(per)),
            Guess::Number
                if self.trusts_numbers && per == Unit::ONE && statement.value.literal() != Some(0.0) =>
            {
                self.learn(&statement.name, Unit::ONE);
            }
            _ => {}
        }
    }

    fn learn(&mut self, name: &str, unit: Unit) {
        if let Some(open @ None) = self.units.get_mut(name) {
            (*open, self.has_learnt) = (Some(unit), true);
        }
    }

    /// The unit of an expression that should be in `expected`.
    fn visit(&mut self, expr: &Expr, expected: Option<Unit>) -> Guess {
        let guess = self.guess(expr);
        match &expr.kind {
            ExprKind::Name(name) => expected.into_iter().for_each(|unit| self.learn(name, unit)),
            ExprKind::Binary(operator @ (Operator::Multiply | Operator::Divide), operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.guess(operand).unit());
                let power = if *operator == Operator::Divide { -1 } else { 1 };
                self.visit(
                    &operands[0],
                    expected.zip(right).map(|(whole, right)| whole.per(right.power(power))),
                );
                self.visit(
                    &operands[1],
                    expected.zip(left).map(|(whole, left)| whole.per(left).power(power)),
                );
            }
            _ => {
                let (alike, is_result) = alike_operands(expr);
                let takes_numbers = matches!(&expr.kind, ExprKind::Call(name, _) if builtin::gives_number(name) == Some(true));
                let shared = match self.shared(alike) {
                    _ if takes_numbers => Some(Unit::ONE).filter(|_| self.trusts_numbers),
                    Guess::Known(unit) => Some(unit),
                    _ => expected.filter(|_| is_result),
                };
                let others = expr.operands().len() - alike.len();
                for (position, operand) in expr.operands().iter().enumerate() {
                    self.visit(operand, shared.filter(|_| position >= others));
                }
            }
        }
        guess
    }

    fn shared(&mut self, operands: &[Expr]) -> Guess {
        let guesses: Vec<Guess> = operands.iter().map(|operand| self.guess(operand)).collect();
        let is_telling =
            |(guess, operand): (&Guess, &Expr)| *guess == Guess::Number && operand.literal() != Some(0.0);
        match guesses.iter().find(|guess| matches!(guess, Guess::Known(_))) {
            Some(known) => *known,
            None if !guesses.contains(&Guess::Open) => Guess::Number,
            None if self.trusts_numbers && guesses.iter().zip(operands).any(is_telling) => {
                Guess::Known(Unit::ONE)
            }
            None => Guess::Open,
        }
    }

    fn guess(&mut self, expr: &Expr) -> Guess {
        let raise = |base: Guess, exponent: Option<f64>| match base {
            Guess::Known(unit) if unit != Unit::ONE => {
                exponent.and_then(|exponent| unit.real_power(exponent)).map_or(Guess::Open, Guess::Known)
            }
            kept => kept,
        };
        let guess = match &expr.kind {
            ExprKind::Number(number) => number.unit.map_or(Guess::Number, Guess::Known),
            ExprKind::Voltage(..) => Guess::Known(Unit::VOLT),
            ExprKind::Current(_) => Guess::Known(Unit::AMPERE),
            ExprKind::Name(name) => self
                .units
                .get(name.as_str())
                .copied()
                .unwrap_or_else(|| (self.outer)(name))
                .map_or(Guess::Open, Guess::Known),
            ExprKind::Binary(operator @ (Operator::Multiply | Operator::Divide), operands) => {
                let power = if *operator == Operator::Divide { -1.0 } else { 1.0 };
                match (self.guess(&operands[0]), raise(self.guess(&operands[1]), Some(power))) {
                    (Guess::Known(left), Guess::Known(right)) => Guess::Known(left.times(right)),
                    (Guess::Number, other) | (other, Guess::Number) => other,
                    _ => Guess::Open,
                }
            }
            ExprKind::Binary(Operator::Power, operands) => {
                raise(self.guess(&operands[0]), operands[1].literal())
            }
            ExprKind::Call(name, arguments) if name == "sqrt" && arguments.len() == 1 => {
                raise(self.guess(&arguments[0]), Some(0.5))
            }
            _ => match (alike_operands(expr), &expr.kind) {
                ((alike, true), _) => self.shared(alike),
                (_, ExprKind::Call(name, _)) if builtin::gives_number(name).is_none() => Guess::Open,
                _ => Guess::Number,
            },
        };
        self.has_seen_unit |= matches!(guess, Guess::Known(_));
        guess
    }
}

impl Guess {
    fn unit(self) -> Option<Unit> {
        match self {
            Self::Known(unit) => Some(unit),
            Self::Number => Some(Unit::ONE),
            Self::Open => None,
        }
    }
}

/// The last operands of an expression, which share a unit, and whether that is the unit of the result too.
fn alike_operands(expr: &Expr) -> (&[Expr], bool) {
    let operands = expr.operands();
    match &expr.kind {
        ExprKind::Negate(_) | ExprKind::Binary(Operator::Add | Operator::Subtract, _) => (operands, true),
        ExprKind::Binary(Operator::And | Operator::Or | Operator::Power, _) => (&[], false),
        ExprKind::Binary(..) => (operands, false),
        ExprKind::Call(name, _) if name == "if" && operands.len() == 3 => (&operands[1..], true),
        ExprKind::Call(name, _) if builtin::keeps_units(name) || name == "uniform" || name == "normal" => {
            (operands, true)
        }
        ExprKind::Call(name, _) if builtin::gives_number(name).is_some() => (operands, false),
        _ => (&[], false),
    }
}
