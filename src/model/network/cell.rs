//! A subcircuit as a neuron, and a threshold in any circuit as a spike.

use super::equations::{Chance, Local, bindings, label};
use super::{Leaf, Spike};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, ExprKind, Operator, Scope, Term, Unit};
use crate::model::{Item, Name};

/// A subcircuit of which each neuron has a copy. Its terms are the population's.
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub of: Name,
    /// Those that are driven.
    pub pins: Vec<Pin>,
    pub params: Vec<(Name, Term, Option<Unit>)>,
    /// The voltages and currents that the equations read, each with its place among the population's sums.
    pub reads: Vec<(Expr, usize)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Pin {
    pub name: Name,
    pub value: Term,
    /// Else it is a current into the pin.
    pub is_voltage: bool,
    pub is_fixed: bool,
}

/// A voltage or a current passing a level.
#[derive(Clone, Debug)]
pub(crate) struct Detector {
    pub signal: Expr,
    /// The signal in the netlist's graph, if it is of the model's circuit.
    pub term: Option<Term>,
    pub level: f64,
    pub is_rising: bool,
    pub refractory: f64,
}

impl Cell {
    /// The values of the pins, and then those of the parameters.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.pins.iter().map(|pin| pin.value).chain(self.params.iter().map(|(_, value, _)| *value))
    }
}

impl Local<'_, '_> {
    /// All but what is read of it, which the rest of the neuron may add to.
    pub(super) fn cell(&mut self, item: &Item) -> Option<Cell> {
        let (of, subcircuits) = (label(item, "of")?, &self.outer.model.top.subcircuits);
        let Some((_, block)) = subcircuits.iter().find(|(name, _)| name.text == of.text) else {
            let known = subcircuits.iter().map(|(name, _)| &*name.text);
            return self.report(
                Mistake::new(of.span, format!("unknown subcircuit `{}`", of.text)).suggest(&of.text, known),
            );
        };
        let mut cell = Cell { of: of.clone(), pins: Vec::new(), params: Vec::new(), reads: Vec::new() };
        crate::model::scope::report_repeats(bindings(item, "pins"), "pin", &mut self.book.lowering);
        for (name, expr) in bindings(item, "pins") {
            let (what, known) = (&name.text, block.pins.iter().map(|pin| &*pin.text));
            if known.clone().all(|known| known != what) {
                self.report::<()>(
                    Mistake::new(name.span, format!("`{}` has no pin `{what}`", of.text))
                        .suggest(what, known),
                );
            }
            let Some(value) = self.lower_as(&format!("pin {what}"), Chance::Frozen, false, expr) else {
                continue;
            };
            match value.dimension.unit().or_else(|| self.only_unit(expr)) {
                Some(Unit::VOLT) if self.reads_circuit(value.term) => {
                    let mistake = Mistake::new(
                        expr.span,
                        format!(
                            "the voltage of `{what}` follows the cell at once: an instantaneous loop, which a clock cannot solve"
                        ),
                    );
                    self.report::<()>(mistake.help("put a controlled source into the subcircuit"));
                }
                Some(unit @ (Unit::VOLT | Unit::AMPERE)) if self.is_sampled(value.term, expr.span) => {
                    cell.pins.push(Pin {
                        name: name.clone(),
                        value: value.term,
                        is_voltage: unit == Unit::VOLT,
                        is_fixed: self.never_changes(value.term),
                    });
                }
                Some(Unit::VOLT | Unit::AMPERE) => {}
                unit => {
                    let found = unit.map_or("has no unit".into(), |unit| format!("is {}", unit.describe()));
                    self.report::<()>(Mistake::new(
                        expr.span,
                        format!("the pin `{what}` is driven by a voltage or a current, but this {found}"),
                    ));
                }
            }
        }
        for (name, expr) in bindings(item, "params") {
            let value = self.lower_as(&format!("part {}", name.text), Chance::Frozen, false, expr);
            let value =
                value.filter(|value| self.is_fixed(value.term, "a parameter of a subcircuit", expr.span));
            let own = block
                .params
                .iter()
                .find(|(own, _)| own.text == name.text)
                .and_then(|(_, own)| own.literal_unit());
            if let Some((value, unit)) = value.zip(own) {
                self.expect(value, crate::expr::Dimension::Written(unit), &name.text, expr.span);
            }
            cell.params.extend(
                value.map(|value| (name.clone(), value.term, super::equations::physical(value.dimension))),
            );
        }
        Some(cell)
    }

    /// A parameter with no unit hides that of a product. If the other factors share one, it is that.
    fn only_unit(&mut self, expr: &Expr) -> Option<Unit> {
        let unit = |part: &Expr| match &part.kind {
            ExprKind::Number(number) => number.unit,
            ExprKind::Name(name) if name != "xi" => {
                super::equations::physical(self.value(name, part.span)?.dimension)
            }
            _ => None,
        };
        let units: Vec<Unit> = expr.parts().filter_map(unit).collect();
        units.first().copied().filter(|first| units.iter().all(|unit| unit == first))
    }

    pub(super) fn reads_circuit(&self, term: Term) -> bool {
        self.book.leaves_of(term).iter().any(|(leaf, _)| self.circuit_leaves.contains(leaf))
    }

    /// The term for a voltage or a current of the neuron's own circuit, which is filled in like a sum.
    pub(super) fn own_signal_term(&mut self, kind: ExprKind, span: Span) -> Option<Term> {
        let (signal, (first, reads)) = (Expr { kind, span }, self.reads.as_mut()?);
        let place = reads
            .iter()
            .position(|(known, _)| known.to_string() == signal.to_string())
            .unwrap_or(reads.len());
        if place == reads.len() {
            reads.push((signal, self.book.add_leaf(Leaf::Summed(*first + place))));
        }
        Some(reads[place].1)
    }

    /// If the condition compares a voltage or a current with a constant, the circuit's solver is to locate it.
    pub(super) fn detector(&mut self, when: &Expr) -> Option<Detector> {
        let ExprKind::Binary(operator, operands) = &when.kind else { return None };
        let is_above = match operator {
            Operator::Greater | Operator::GreaterOrEqual => true,
            Operator::Less | Operator::LessOrEqual => false,
            _ => return None,
        };
        let side = operands
            .iter()
            .position(|side| matches!(side.kind, ExprKind::Voltage(..) | ExprKind::Current(_)))?;
        let (signal, level) = (&operands[side], &operands[1 - side]);
        let unit = if let ExprKind::Current(_) = signal.kind { Unit::AMPERE } else { Unit::VOLT };
        // Another unit is reported with the whole condition.
        let level =
            self.lower(level).filter(|value| value.dimension.clash(unit).is_none())?.term.constant()?;
        let term = if self.reads.is_none() { Some(self.outer.lower(signal)?.term) } else { None };
        Some(Detector {
            signal: signal.clone(),
            term,
            level,
            is_rising: is_above == (side == 0),
            refractory: 0.0,
        })
    }
}

impl Detector {
    /// Takes over the refractory period, since it is what decides who fires.
    pub(super) fn take_over(self, spike: &mut Spike) -> Self {
        Self { refractory: std::mem::take(&mut spike.refractory.0), ..self }
    }
}
