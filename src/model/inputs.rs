//! Named waves, which any expression of a model may read.

use foldhash::HashMap;

use super::flatten::{Flattener, Mention};
use super::netlist::{Entry, Resolved};
use super::schema::{Holds, Kind, Measured};
use super::scope::{as_parameter, check_name, report_repeats};
use super::{Item, Name, Value};
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Expr, Lowered, Scope, Typed};

#[derive(Default)]
pub(super) struct Inputs<'a> {
    positions: HashMap<&'a str, usize>,
    values: HashMap<usize, Lowered>,
    pub waves: Vec<(Name, Resolved)>,
}

impl Inputs<'_> {
    pub fn defines(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }
}

/// The values of a wave that are in the wave's own unit.
fn levels(wave: &Item) -> Vec<&Expr> {
    let mut levels = Vec::new();
    for (field, value) in wave.fields() {
        match (field.holds, value) {
            (Holds::Constant(Measured::Level, _), Value::Expr(level)) => levels.push(level),
            (Holds::Points, Value::Points(points)) => levels.extend(points.iter().map(|(_, level)| level)),
            _ => {}
        }
    }
    levels
}

impl Flattener<'_> {
    pub(super) fn index_inputs(&mut self) {
        self.inputs.positions = report_repeats(&self.model.inputs, "input", &mut self.lowering);
    }

    /// Also those that nothing reads.
    pub(super) fn check_inputs(&mut self) {
        for (name, _) in &self.model.inputs {
            check_name(name, "an input", &mut self.lowering);
            if self.blocks[0].parameter(&name.text).is_some() {
                self.report::<()>(Mistake::new(
                    name.span,
                    format!("`{}` is both an input and a parameter", name.text),
                ));
            }
            self.input(&name.text, name.span);
        }
    }

    pub(super) fn input(&mut self, name: &str, span: Span) -> Lowered {
        let position = self.inputs.positions[name];
        if let Some(value) = self.inputs.values.get(&position) {
            return *value;
        }
        let (name, wave) = &self.model.inputs[position];
        if self.defining.contains(&&*name.text) {
            return self.report(Mistake::new(span, format!("`{}` is defined in terms of itself", name.text)));
        }
        self.defining.push(&name.text);
        let value = self.wave_value(name, wave).map(as_parameter);
        self.defining.pop();
        self.inputs.values.insert(position, value);
        value
    }

    fn wave_value(&mut self, name: &Name, wave: &Item) -> Lowered {
        let written = |dimension| if let Dimension::Written(unit) = dimension { Some(unit) } else { None };
        let unit = levels(wave).into_iter().find_map(|level| written(self.lower(level)?.dimension));
        let unit = unit.or(wave.rows().and_then(|rows| rows.unit));
        let resolved = self.resolve(wave, unit);
        if matches!(wave.kind(), Kind::Expression | Kind::Dc) {
            return if let Entry::Value(value, _) = resolved.entry("value") { Some(*value) } else { None };
        }
        self.inputs.waves.push((name.clone(), resolved));
        let term = self.signal(Mention::Input(self.inputs.waves.len() - 1), name.span);
        Some(Typed { term, dimension: unit.map_or(Dimension::Unknown, Dimension::Written) })
    }
}
