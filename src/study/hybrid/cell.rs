//! One copy of a neuron's subcircuit as a model of its own, with a source at each pin that is driven.

use super::bank::Wanted;
use crate::circuit::Assembly;
use crate::error::{Error, Mistake, Result};
use crate::expr::{Dimension, Expr, ExprKind, Typed, Unit};
use crate::model::netlist::{Entry, Resolved, Signal};
use crate::model::network::{Cell, Population};
use crate::model::schema::Kind;
use crate::model::{Block, Item, Model, Name, Value};
use crate::solver::{Failure, Task};
use crate::study::checked::Checked;
use crate::wave::Feed;

pub(super) struct Blueprint<'a> {
    population: &'a Population,
    cell: &'a Cell,
    model: Model,
    /// Whether each element of the first copy has a negative value.
    signs: Vec<bool>,
}

impl<'a> Blueprint<'a> {
    /// None unless the population's neuron is a circuit.
    pub fn new(whole: &Model, population: &'a Population) -> Option<Self> {
        let (cell, name) = (population.cell.as_ref()?, &population.name);
        let within = |inner: &str| format!("{}.{inner}", name.text);
        let block = &whole.top.subcircuits.iter().find(|(known, _)| known.text == cell.of.text)?.1;
        let mut elements = Vec::new();
        for pin in &cell.pins {
            let (ground, span) = (Name::new("0", pin.name.span), pin.name.span);
            let (kind, ends) = match pin.is_voltage {
                true => (Kind::Voltage, [&pin.name, &ground]),
                false => (Kind::Current, [&ground, &pin.name]),
            };
            elements.push((
                Name::new(within(&pin.name.text), span),
                Item::source(kind, ends, Item::new(Kind::Dc, span)),
            ));
        }
        let mut instance = Item::new(Kind::Instance, cell.of.span);
        instance.set("of", Value::Name(cell.of.clone()));
        instance.set("pins", Value::Names(block.pins.clone()));
        elements.push((name.clone(), instance));
        let node = |node: &str| if node == "0" { node.into() } else { within(node) };
        let inside = |signal: &Expr| {
            let kind = match &signal.kind {
                ExprKind::Voltage(own, reference) => {
                    ExprKind::Voltage(node(own), reference.as_deref().map(node))
                }
                ExprKind::Current(element) => ExprKind::Current(within(element)),
                other => other.clone(),
            };
            Expr { kind, span: signal.span }
        };
        let signals = cell
            .reads
            .iter()
            .map(|(signal, _)| signal)
            .chain(population.detector.iter().map(|detector| &detector.signal));
        let mut analyses = whole.analyses.clone();
        analyses
            .iter_mut()
            .filter(|analysis| analysis.kind() == Kind::Transient)
            .for_each(Item::remove_clock);
        let model = Model {
            sources: whole.sources.clone(),
            top: Block { elements, ..whole.top.clone() },
            inputs: whole.inputs.clone(),
            settings: whole.settings.clone(),
            record: signals.map(inside).collect(),
            seed: whole.seed,
            analyses,
            ..Model::default()
        };
        Some(Self { population, cell, model, signs: Vec::new() })
    }

    /// Sets the pins and the parameters, in the order of the cell's terms, and gives the copy noise of its own.
    fn pose(&mut self, mut values: impl Iterator<Item = f64>, seed: u64) {
        let ((_, instance), sources) =
            self.model.top.elements.split_last_mut().expect("the instance is the last element");
        for ((_, source), value) in sources.iter_mut().zip(&mut values) {
            let wave =
                Item::with(Kind::Dc, source.span, [("value", Value::Expr(Expr::number(value, source.span)))]);
            source.set("wave", Value::Item(Box::new(wave)));
        }
        let params = self
            .cell
            .params
            .iter()
            .zip(values)
            .map(|((name, _, unit), value)| (name.clone(), Expr::quantity(value, *unit, name.span)));
        instance.set("params", Value::Bindings(params.collect()));
        self.model.seed = seed;
    }

    /// With the first copy's values.
    pub fn check(mut self, values: impl Iterator<Item = f64>) -> Result<()> {
        self.pose(values, 0);
        Checked::new(&self.model, Vec::new()).map(drop)
    }

    /// `values` lists each term for all the neurons.
    fn pose_copy(&mut self, copy: usize, values: &[f64], key: crate::random::Key) {
        let seed = key.named("cell").named(&self.population.name.text).at(copy as u64).as_seed();
        self.pose(values.iter().skip(copy).step_by(self.population.size).copied(), seed);
    }

    fn assemble(&self, wanted: &Wanted) -> Result<(Checked<'_>, Assembly)> {
        let mut checked = Checked::new(&self.model, Vec::new())?;
        let netlist = &mut checked.netlist;
        let mut taps: Vec<Typed> =
            netlist.record.iter().take(self.model.record.len()).map(|probe| probe.value).collect();
        for element in (0..netlist.elements.len()).filter(|_| !wanted.windows.is_empty()) {
            let source = &netlist.elements[element].1;
            if let (Kind::Voltage | Kind::Current, &[plus, minus]) =
                (source.kind(), &source.nodes().collect::<Vec<_>>()[..])
            {
                let [plus, minus, current] =
                    [Signal::Voltage(plus), Signal::Voltage(minus), Signal::Current { element, terminal: 0 }]
                        .map(|signal| netlist.add_signal(signal));
                let voltage = netlist.graph.subtract(plus, minus);
                taps.extend(
                    [(voltage, Unit::VOLT), (current, Unit::AMPERE)]
                        .map(|(term, unit)| Typed { term, dimension: Dimension::Implied(unit) }),
                );
            }
        }
        let assembly = checked.assemble_values(&taps, &self.fed().collect::<Vec<_>>())?;
        Ok((checked, assembly))
    }

    /// The pins whose values change, which are also the first elements.
    pub fn fed(&self) -> impl Iterator<Item = usize> + use<'a> {
        self.cell.pins.iter().enumerate().filter(|(_, pin)| !pin.is_fixed).map(|(index, _)| index)
    }

    pub fn build(
        &mut self,
        copy: usize,
        values: &[f64],
        whole: &Checked,
        wanted: &Wanted,
    ) -> Result<(Assembly, Task, Vec<Feed>)> {
        self.pose_copy(copy, values, whole.netlist.key);
        let (checked, mut assembly) = self.assemble(wanted)?;
        let feeds: Vec<Feed> =
            self.fed().map(|pin| Feed::new(values[pin * self.population.size + copy])).collect();
        self.fed().zip(&feeds).for_each(|(pin, feed)| assembly.feed_element(pin, feed));
        let task = assembly.task(&checked.netlist, &checked.netlist.analyses[0]);
        self.signs = self.check_signs(&checked, copy)?;
        Ok((assembly, task, feeds))
    }

    /// A negative resistor or capacitor is allowed, but one among positive ones was drawn by accident.
    fn check_signs(&self, checked: &Checked, copy: usize) -> Result<Vec<bool>> {
        let elements = &checked.netlist.elements;
        let is_negative = |(_, element): &(Name, Resolved)| {
            matches!(element.kind(), Kind::Resistor | Kind::Capacitor | Kind::Inductor)
                && matches!(element.entry("value"), Entry::Value(value, _) if value.term.constant().is_some_and(|value| value < 0.0))
        };
        let signs: Vec<bool> = elements.iter().map(is_negative).collect();
        let Some(odd) = signs.iter().zip(&self.signs).position(|(own, first)| own != first) else {
            return Ok(signs);
        };
        let (name, copy) = (&elements[odd].0, if signs[odd] { copy } else { 0 });
        let message = format!(
            "`{}` is negative in `{}[{copy}]`, but not in every copy",
            name.text, self.population.name.text
        );
        Err(checked.reject(
            Mistake::new(name.span, message).help("narrow its mismatch, or draw it with `lognormal`"),
        ))
    }

    /// The nodes and devices of all copies have the same names, so the last one built serves.
    pub fn explain(&self, copy: usize, failure: Failure, wanted: &Wanted) -> Error {
        let moment = format!(
            "at t = {}, in `{}[{copy}]`",
            crate::expr::quantity(failure.time, "s"),
            self.population.name.text
        );
        let mut error = self.assemble(wanted).map_or_else(
            |error| error,
            |(checked, assembly)| checked.explain(&assembly, &[], failure, moment),
        );
        if let (Error::Run(breakdown), Some(_)) = (&mut error, self.fed().next()) {
            breakdown.cause +=
                "; if a pin's current depends on the cell's own voltage, the `step` may be too long for it";
        }
        error
    }
}
