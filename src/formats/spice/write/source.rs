//! Sources: V and I for waves, E, F, G and H for plain gains, and B for the rest.

use std::collections::BTreeSet;

use super::names::Space;
use super::{Parsed, Writer, cannot, expr_of, expr_or_default, item_of};
use crate::error::Span;
use crate::expr::{Expr, ExprKind, Operator};
use crate::formats::spice::algebra::{call_with, is_signal};
use crate::formats::spice::wave::WAVES;
use crate::model::netlist::{Entry, Netlist};
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// Stands for a time that never comes, and its inverse for a frequency of zero.
const NEVER: f64 = 1e30;

/// The time scales of a circuit's sources.
pub(super) struct Timing {
    /// The shortest cycle; infinite if nothing repeats.
    pub cycle: f64,
    /// Stands in for a time of zero, which SPICE would replace by a default.
    pub instant: f64,
    /// Where the values of waves are written that come out as zero.
    zeros: BTreeSet<Span>,
}

/// The largest of 1, 2, 5, 10 and so on that is no more than `value`.
pub(super) fn round_down(value: f64) -> f64 {
    let scientific = format!("{value:.6e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or(("1", "0"));
    let first = ["5", "2"].into_iter().find(|first| digits >= *first).unwrap_or("1");
    format!("{first}e{exponent}").parse().unwrap_or(value)
}

impl Timing {
    pub fn new(netlist: &Netlist) -> Self {
        let transients = netlist.analyses.iter().filter(|analysis| analysis.kind() == Kind::Transient);
        let mut shortest =
            transients.map(|transient| transient.number("duration")).reduce(f64::min).unwrap_or(1.0);
        let (mut cycle, mut zeros) = (f64::INFINITY, BTreeSet::new());
        let sources = netlist
            .elements
            .iter()
            .filter(|(_, element)| matches!(element.kind(), Kind::Voltage | Kind::Current));
        for wave in sources.filter_map(|(_, source)| source.item("wave")) {
            for (field, entry) in wave.schema.fields.iter().zip(&wave.entries) {
                let Entry::Value(value, span) = entry else { continue };
                match (field.name, value.term.constant()) {
                    (_, Some(0.0)) => drop(zeros.insert(*span)),
                    ("period" | "on" | "off" | "interval", Some(period)) => cycle = cycle.min(period),
                    ("frequency" | "carrier", Some(frequency)) => cycle = cycle.min(frequency.recip()),
                    ("width" | "rise_tau" | "fall_tau", Some(time)) => shortest = shortest.min(time),
                    _ => {}
                }
            }
        }
        Self { cycle, instant: round_down(1e-6 * shortest.min(cycle)), zeros }
    }

    fn not_zero(&self, value: Expr, least: f64) -> Expr {
        match value.literal() {
            Some(0.0) => Expr::number(least, value.span),
            None if self.zeros.contains(&value.span) => call_with("max", value, least),
            _ => value,
        }
    }
}

fn wave_of(source: &Item) -> &Item {
    item_of(source, "wave").expect("a checked source has its wave")
}

impl<'a> Writer<'a> {
    /// The factor and the signal of an expression that is nothing but their product.
    fn gain<'e>(&self, expr: &'e Expr) -> Option<(Expr, &'e Expr)> {
        let is_constant = |expr| !self.varying.is_in(expr);
        match (&expr.kind, expr.operands()) {
            (ExprKind::Current(name), _) if name.contains('.') => None,
            (kind, _) if is_signal(kind) => Some((Expr::number(1.0, expr.span), expr)),
            (ExprKind::Negate(_), [inner]) => self.gain(inner).map(|(gain, signal)| (-gain, signal)),
            (ExprKind::Binary(Operator::Multiply, _), [factor, rest] | [rest, factor])
                if is_constant(factor) =>
            {
                self.gain(rest).map(|(gain, signal)| (factor.clone() * gain, signal))
            }
            (ExprKind::Binary(Operator::Divide, _), [rest, divisor]) if is_constant(divisor) => {
                self.gain(rest).map(|(gain, signal)| (gain / divisor.clone(), signal))
            }
            _ => None,
        }
    }

    pub fn source_letter(&self, source: &Item) -> char {
        let (wave, is_voltage) = (wave_of(source), source.kind() == Kind::Voltage);
        let value =
            matches!(wave.kind(), Kind::Expression | Kind::Dc).then(|| expr_of(wave, "value")).flatten();
        let [voltage, current] =
            match value.filter(|value| self.varying.is_in(value)).map(|value| self.gain(value)) {
                Some(Some((_, Expr { kind: ExprKind::Voltage(..), .. }))) => ['e', 'g'],
                Some(Some(_)) => ['h', 'f'],
                Some(None) => ['b', 'b'],
                // ngspice can delay or repeat the points of a voltage only.
                None if wave.kind() == Kind::Pwl && wave.fields().count() > 1 => ['v', 'g'],
                None => ['v', 'i'],
            };
        if is_voltage { voltage } else { current }
    }

    pub fn source(&mut self, name: &Name, source: &'a Item, head: &str) -> Parsed {
        let (wave, letter) = (wave_of(source), self.source_letter(source));
        let is_voltage = source.kind() == Kind::Voltage;
        let copies =
            if is_voltage { Expr::number(1.0, source.span) } else { expr_or_default(source, "copies") };
        let body = match letter {
            'v' => self.drive(source)?,
            'i' => self.drive(source)? + &self.settings(source)?,
            _ if wave.kind() == Kind::Pwl => {
                let ((helper, node), drive) = (self.helper('v', name, "wave"), self.drive(source)?);
                self.card(&format!("{helper} {node} 0 {drive}"));
                format!("{node} 0 {}", self.value(&copies)?)
            }
            _ => {
                if let Some(ac) = expr_of(source, "ac").filter(|ac| ac.literal() != Some(0.0)) {
                    return Err(cannot(ac.span, "`ac` on a source that is an expression")
                        .help("give it a source of its own"));
                }
                let value = copies * expr_or_default(wave, "value");
                match self.gain(&value).filter(|_| letter != 'b') {
                    Some((gain, signal)) => format!("{} {}", self.controller(signal)?, self.value(&gain)?),
                    None => format!("{}={}", if is_voltage { 'v' } else { 'i' }, self.behaviour(&value)?),
                }
            }
        };
        self.card(&format!("{head} {body}"));
        Ok(())
    }

    fn controller(&mut self, signal: &Expr) -> Parsed<String> {
        match &signal.kind {
            ExprKind::Voltage(plus, minus) => Ok(self.controlling_nodes(plus, minus.as_ref())),
            ExprKind::Current(name) => self.ammeter(name, signal.span, false),
            _ => unreachable!("a gain has a signal"),
        }
    }

    /// The name of a source, if SPICE can sweep it.
    pub fn sweepable(&mut self, name: &Name, source: &Item) -> Option<String> {
        let letter = self.letter(source);
        matches!(letter, 'v' | 'i').then(|| self.names.of(Space::Element(letter), &name.text))
    }

    /// The `dc`, `ac` and wave of an independent source.
    fn drive(&mut self, source: &Item) -> Parsed<String> {
        let (wave, mut words) = (wave_of(source), Vec::new());
        let level =
            matches!(wave.kind(), Kind::Dc | Kind::Expression).then(|| expr_or_default(wave, "value"));
        let dc = expr_of(source, "dc");
        if let Some(dc) = dc.or(level.as_ref()) {
            words.push(format!("dc {}", self.value(dc)?));
        }
        if let Some(ac) = expr_of(source, "ac") {
            words.push(format!("ac {}", self.value(ac)?));
            words.extend(expr_of(source, "ac_phase_deg").map(|phase| self.value(phase)).transpose()?);
        }
        match level {
            Some(level) if dc.is_some() => words.push(format!("pwl(0 {0} 1 {0})", self.value(&level)?)),
            Some(_) => {}
            None if wave.kind() == Kind::Pwl => words.push(self.polyline(wave)?),
            None => words.push(self.wave(wave)?),
        }
        Ok(words.join(" "))
    }

    fn wave(&mut self, wave: &Item) -> Parsed<String> {
        let &(keyword, kind, fields) =
            WAVES.iter().find(|row| row.1 == wave.kind()).expect("the rest are in the table");
        let (given, value) = (|field| expr_of(wave, field).is_some(), |field| expr_or_default(wave, field));
        let needed = match kind {
            Kind::Pulse if given("period") => 7 + usize::from(given("count")),
            Kind::Pulse if given("width") => 6,
            Kind::Pulse => 4,
            Kind::Exp => fields.len(),
            _ => fields.iter().rposition(|field| given(field)).map_or(0, |last| last + 1),
        };
        let mut values = Vec::new();
        for &field in &fields[..needed] {
            let filled = match field {
                "width" if !given(field) => {
                    let half = (value("period") - value("rise") - value("fall")) / 2.0;
                    half.literal().map_or(half, |literal| Expr::number(literal.max(0.0), wave.span))
                }
                "fall_delay" if !given(field) => Expr::number(NEVER, wave.span),
                "fall_tau" if !given(field) => value("rise_tau"),
                _ => value(field),
            };
            let filled = match (kind, field) {
                (_, "rise" | "fall" | "width") | (Kind::Exp, "delay" | "fall_delay") => {
                    self.timing.not_zero(filled, self.timing.instant)
                }
                (_, "frequency" | "carrier") => self.timing.not_zero(filled, NEVER.recip()),
                _ => filled,
            };
            values.push(self.value(&filled)?);
        }
        Ok(format!("{keyword}({})", values.join(" ")))
    }

    fn polyline(&mut self, wave: &Item) -> Parsed<String> {
        let Some(Value::Points(points)) = wave.get("points") else {
            unreachable!("a checked wave has its points")
        };
        let mut words = Vec::new();
        for (time, level) in points {
            words.extend([self.value(time)?, self.value(level)?]);
        }
        let mut text = format!("pwl({})", words.join(" "));
        if let Some(from) = expr_of(wave, "repeat_from") {
            let written = self.value(from)?;
            if !words.iter().step_by(2).any(|time| *time == written) {
                return Err(cannot(from.span, "a repeat that starts between two points")
                    .help("add a point at this time"));
            }
            text += &format!(" r={written}");
        }
        if let Some(delay) = expr_of(wave, "delay") {
            text += &format!(" td={}", self.value(delay)?);
        }
        Ok(text)
    }
}
