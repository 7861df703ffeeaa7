//! Checks the fields of one item against its schema.

use std::rc::Rc;
use std::sync::Arc;

use super::flatten::{Flattener, Mention};
use super::netlist::{Entry, Phasor, Probe, Resolved, View};
use super::schema::{Field, Holds, Kind, Measured, Presence, Range};
use super::{Item, Name, Value};
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Expr, ExprKind, Lowered, Operation, Rule, Scope, Term, Typed, Unit, quantity};

impl Flattener<'_> {
    /// `level` is the unit of the source that holds this item, if it is a wave.
    pub(super) fn resolve(&mut self, item: &Item, level: Option<Unit>) -> Resolved {
        let mut given = item.fields().peekable();
        let mut entries = Vec::with_capacity(item.schema.fields.len());
        for field in item.schema.fields {
            let entry = match (given.next_if(|(next, _)| std::ptr::eq(*next, field)), field.presence) {
                (Some((_, value)), _) => self.entry(field, value, level),
                (None, Presence::Default(value)) => Some(Entry::Value(
                    Typed { term: Term::Constant(value), dimension: Dimension::Bare },
                    Span::NONE,
                )),
                (None, Presence::Required) if !item.damaged => self.report(Mistake::new(
                    item.span,
                    format!("`{}` needs the field `{}`", item.schema.name, field.name),
                )),
                (None, _) => None,
            };
            entries.push(entry.unwrap_or(Entry::Absent));
        }
        Resolved { schema: item.schema, span: item.span, entries }
    }

    fn entry(&mut self, field: &Field, value: &Value, level: Option<Unit>) -> Option<Entry> {
        let unit = field.holds.unit(level);
        Some(match (field.holds, value) {
            (Holds::Node, Value::Name(name)) => Entry::Node(self.node(name)),
            (Holds::NodePair, Value::Names(names)) => {
                Entry::NodePair([self.node(&names[0]), self.node(&names[1])])
            }
            (Holds::InductorPair, Value::Names(names)) => {
                Entry::InductorPair([&names[0], &names[1]].map(|name| {
                    self.mention(Mention::Current(self.full_name(&name.text)), name.span) as usize
                }))
            }
            (Holds::Part(kinds), Value::Name(name)) => Entry::Item(self.part(name, kinds)?),
            (Holds::Choice(choices), Value::Name(name)) if !choices.contains(&name.text.as_str()) => {
                let mistake = Mistake::new(name.span, format!("`{}` cannot be `{}`", field.name, name.text));
                return self.report(mistake.suggest(&name.text, choices.iter().copied()));
            }
            (Holds::Label | Holds::Choice(_), Value::Name(name)) => Entry::Label(Box::new(name.clone())),
            (Holds::Constant(_, range), Value::Expr(expr)) => {
                Entry::Value(self.constant(expr, field.name, unit, range)?, expr.span)
            }
            (Holds::Varying(Measured::Any, _), Value::Expr(expr)) => {
                Entry::Probe(Box::new(self.probe(expr)?))
            }
            (Holds::Varying(_, range), Value::Expr(expr)) => {
                Entry::Value(self.checked(expr, field.name, unit, range)?, expr.span)
            }
            (Holds::Readings, Value::Expr(expr)) => Entry::Value(self.lower(expr)?, expr.span),
            (Holds::Points, Value::Points(points)) => Entry::Points(self.points(points, unit)?),
            (Holds::Rows(_), Value::Rows(rows)) => Entry::Rows(rows.clone()),
            (Holds::Flag, Value::Flag(flag)) => Entry::Flag(*flag),
            (Holds::Item(..), Value::Item(item)) => Entry::Item(Rc::new(self.resolve(item, unit))),
            (Holds::Record(_), Value::Item(item)) => Entry::Item(Rc::new(self.resolve(item, None))),
            (Holds::Records(Kind::Layer), Value::Items(items)) => {
                Entry::Items(items.iter().map(|item| self.resolve(item, None)).collect())
            }
            (Holds::Neurons, Value::Name(name)) => self.measured_neurons(name)?,
            (Holds::Projection, Value::Name(name)) => self.measured_projection(name)?,
            (Holds::Labels | Holds::Bindings | Holds::Statements | Holds::Formula | Holds::Records(_), _) => {
                return None;
            }
            _ => unreachable!("a reader put {value:?} into the field `{}`", field.name),
        })
    }

    /// Has the solver watch each value that varies within a range.
    pub(super) fn guard(&mut self, element: &Resolved) {
        for (field, entry) in element.schema.fields.iter().zip(&element.entries) {
            if let (Holds::Varying(_, Range::Within(low, high)), Entry::Value(value, _)) =
                (field.holds, entry)
                && value.term.constant().is_none()
            {
                self.lowering.graph.latch(value.term, Rule::Guard { low, high });
            }
        }
    }

    fn part(&mut self, name: &Name, kinds: &[Kind]) -> Option<Rc<Resolved>> {
        let frames = self.frames.iter().zip(&self.blocks).rev();
        let Some(part) =
            frames.into_iter().find_map(|(frame, index)| frame.parts.get(index.part(&name.text)?).cloned())
        else {
            let known =
                self.blocks.iter().flat_map(|index| &index.block.parts).map(|(name, _)| name.text.as_str());
            return self.report(
                Mistake::new(name.span, format!("unknown part `{}`", name.text)).suggest(&name.text, known),
            );
        };
        if !kinds.contains(&part.kind()) {
            let expected: Vec<_> = kinds.iter().map(|kind| kind.schema().name).collect();
            let message = format!(
                "the part `{}` is of the kind {}, but this element needs {}",
                name.text,
                part.schema.name,
                expected.join(" or ")
            );
            return self.report(Mistake::new(name.span, message));
        }
        Some(part)
    }

    fn checked(&mut self, expr: &Expr, field: &str, unit: Option<Unit>, range: Range) -> Lowered {
        let value = self.lower(expr)?;
        if let Some((expected, found)) = unit.and_then(|unit| Some((unit, value.dimension.clash(unit)?))) {
            let message = expected.misfit(&format!("`{field}`"), found);
            let help = match expr.literal().zip(expected.symbol()) {
                Some((number, symbol)) => format!("did you mean `{}`?", quantity(number, symbol)),
                None => "check the units of the parameters in it".into(),
            };
            return self.report(Mistake::new(expr.span, message).help(help));
        }
        let Some(number) = value.term.constant() else { return Some(value) };
        let Some(complaint) = range.complaint(number) else { return Some(value) };
        let symbol = unit.map(|unit| unit.to_string()).unwrap_or_default();
        let mistake = Mistake::new(
            expr.span,
            format!("`{field}` must be {complaint}, but it is {}", quantity(number, &symbol)),
        );
        self.report(match range {
            Range::Within(..) if unit == Some(Unit::KELVIN) => {
                mistake.help("a bare number is in kelvin; write `27 °C` for Celsius")
            }
            Range::Within(0.0, 1.0) if expr.literal().is_some() && (1.0..=100.0).contains(&number) => {
                mistake.help(format!("did you mean `{number} %`?"))
            }
            Range::Within(0.0, 1.0) => mistake.help("this is a fraction: 0 at one end and 1 at the other"),
            _ => mistake,
        })
    }

    pub(super) fn constant(&mut self, expr: &Expr, field: &str, unit: Option<Unit>, range: Range) -> Lowered {
        let value = self.checked(expr, field, unit, range)?;
        if value.term.constant().is_none() {
            return self
                .report(Mistake::new(expr.span, format!("`{field}` cannot depend on time or on signals")));
        }
        Some(value)
    }

    fn points(&mut self, points: &[(Expr, Expr)], unit: Option<Unit>) -> Option<Arc<[(f64, f64)]>> {
        let mut resolved: Vec<(f64, f64)> = Vec::with_capacity(points.len());
        for (time, level) in points {
            let at = self
                .constant(time, "time", Some(Unit::SECOND), Range::Any)
                .and_then(|time| time.term.constant());
            let level =
                self.constant(level, "level", unit, Range::Any).and_then(|level| level.term.constant());
            let Some(point) = at.zip(level) else { continue };
            if resolved.last().is_some_and(|last| point.0 < last.0) {
                return self.report(Mistake::new(time.span, "this time is earlier than the one before it"));
            }
            resolved.push(point);
        }
        (resolved.len() == points.len()).then(|| resolved.into())
    }

    pub(super) fn probe(&mut self, expr: &Expr) -> Option<Probe> {
        let (view, inner) = match &expr.kind {
            ExprKind::Call(name, arguments) if arguments.len() == 1 && self.function(name).is_none() => {
                View::FUNCTIONS
                    .iter()
                    .find(|(known, _)| known == name)
                    .map_or((View::Whole, expr), |(_, view)| (*view, &arguments[0]))
            }
            _ => (View::Whole, expr),
        };
        let within = self.lower(inner)?;
        let graph = &mut self.lowering.graph;
        let value = match view {
            View::Whole | View::Real => within,
            View::Magnitude | View::Decibels => self.lower(expr)?,
            View::Imaginary => Typed { term: Term::ZERO, ..within },
            View::Radians | View::Degrees => {
                let angle = graph.binary(Operation::Atan2, Term::ZERO, within.term);
                let factor = if view == View::Degrees { 1.0_f64.to_degrees() } else { 1.0 };
                Typed { term: graph.scale(factor, angle), dimension: Dimension::Bare }
            }
        };
        Some(Probe {
            name: Name::new(expr.to_string(), expr.span),
            value,
            phasor: Phasor { name: inner.to_string(), value: within, view },
        })
    }
}
