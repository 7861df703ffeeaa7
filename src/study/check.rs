//! What can be said of a model without running it.

use std::f64::consts::TAU;

use nalgebra::Complex;

use super::agenda::Agenda;
use super::checked::Checked;
use super::clocked;
use super::steady::Resting;
use crate::error::{Error, Result};
use crate::expr::quantity;
use crate::model::Model;
use crate::model::netlist::Probe;
use crate::store::Column;

/// A model that has no mistakes, in brief.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The model's title.
    pub title: String,
    /// The number of elements, with subcircuits expanded.
    pub elements: usize,
    /// The number of nodes, not counting ground.
    pub nodes: usize,
    /// The number of equations that are solved.
    pub unknowns: usize,
    /// The number of neurons.
    pub neurons: usize,
    /// The number of synapses, or on a clock the number to be expected.
    pub synapses: u64,
    /// How the network is stepped, if it runs on a clock.
    pub clock: Option<Stepping>,
    /// The parameters that are constants, with their values in SI.
    pub parameters: Vec<(Column, f64)>,
    /// The recorded signals, with their values at the operating point if there is one.
    pub signals: Vec<(Column, Option<f64>)>,
    /// That of the operating point, if there is one.
    pub stability: Option<Stability>,
    /// What the user should know, such as why there is no operating point.
    pub notes: Vec<String>,
}

/// How a network on a clock is stepped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stepping {
    /// In seconds.
    pub step: f64,
    /// Each population that has equations, with the name of its method.
    pub methods: Vec<(String, &'static str)>,
    /// Roughly how many bytes it needs.
    pub memory: f64,
}

/// Whether small disturbances of an operating point die away.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stability {
    /// None grows.
    Stable,
    /// The fastest-growing one goes as `exp(growth t)`.
    Unstable {
        /// In 1/s.
        growth: f64,
        /// In hertz; zero if it does not oscillate.
        frequency: f64,
    },
}

impl Stability {
    fn of(rate: Complex<f64>) -> Self {
        let oscillates = rate.im.abs() > 1e-6 * rate.re;
        Self::Unstable { growth: rate.re, frequency: if oscillates { rate.im.abs() / TAU } else { 0.0 } }
    }

    fn growth(self) -> Option<String> {
        let Self::Unstable { growth, frequency } = self else { return None };
        let what = if frequency > 0.0 {
            format!("an oscillation at {}", quantity(frequency, "Hz"))
        } else {
            "a disturbance".into()
        };
        if growth.is_infinite() {
            return Some("a disturbance grows at once, with nothing to delay it".into());
        }
        Some(format!("{what} doubles every {}", quantity(std::f64::consts::LN_2 / growth, "s")))
    }
}

impl std::fmt::Display for Stability {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.growth().map_or("stable".into(), |growth| format!("unstable: {growth}")))
    }
}

pub(super) fn describe_growth(rate: Complex<f64>) -> String {
    Stability::of(rate).growth().unwrap_or_default()
}

impl Model {
    /// Reports every mistake in the model, or else describes it and its operating point.
    pub fn check(&self) -> Result<Summary> {
        let checked = Checked::new(self, Vec::new())?;
        let netlist = &checked.netlist;
        let constant = |(name, value): &(String, crate::expr::Typed)| {
            Some((Column::new(name, value.dimension.symbol()), value.term.constant()?))
        };
        let mut summary = Summary {
            title: self.title.clone(),
            elements: netlist.elements.len(),
            nodes: netlist.nodes.len() - 1,
            unknowns: netlist.network.state_count(),
            neurons: netlist.network.neuron_count(),
            synapses: netlist.synapses,
            clock: None,
            parameters: netlist.parameters.iter().filter_map(constant).collect(),
            signals: netlist
                .record
                .iter()
                .map(|probe| (Column::new(&probe.name.text, probe.unit()), None))
                .collect(),
            stability: None,
            notes: checked.notes(),
        };
        if let Some(recipe) = &checked.recipe {
            (summary.neurons, summary.synapses) = (recipe.unit_count(), recipe.weight_count() as u64);
            return Ok(summary);
        }
        if checked.is_clocked { summary.add_clock(&checked) } else { summary.add_rest(&checked) }?;
        summary
            .signals
            .extend(netlist.network.arrays.iter().map(|array| (Column::new(&array.name, &array.unit), None)));
        Ok(summary)
    }
}

impl Summary {
    fn add_clock(&mut self, checked: &Checked) -> Result<()> {
        if checked.netlist.analyses.is_empty() {
            return Ok(());
        }
        let agenda = Agenda::new(&checked.netlist, 0, true);
        let (plan, _) = clocked::prepare(checked, &agenda, true)?;
        clocked::check_size(checked, &agenda, &plan, 1).map_err(|mistake| checked.reject(mistake))?;
        let methods = plan.methods().map(|(population, method)| (population.into(), method.name())).collect();
        self.clock = Some(Stepping { step: plan.clock.step, methods, memory: plan.memory(1).0 });
        self.synapses = plan.all_synapses().round() as u64;
        self.notes.extend(plan.notes);
        Ok(())
    }

    fn add_rest(&mut self, checked: &Checked) -> Result<()> {
        let probes: Vec<&Probe> = checked.netlist.record.iter().collect();
        let mut resting = Resting::new(checked, &probes, &[])?;
        self.unknowns = resting.assembly.size();
        let found = match checked.topology.obstacles_to_rest.first() {
            Some(obstacle) => Err(obstacle.message.clone()),
            None => match resting.solve(checked, &probes, &[], || "at the operating point".into()) {
                Err(Error::Run(breakdown)) => Err(breakdown.cause),
                outcome => Ok(outcome?),
            },
        };
        if let Err(why) = found {
            self.notes.push(format!("there is no operating point: {why}"));
            return Ok(());
        }
        self.signals.iter_mut().zip(resting.values()).for_each(|((_, known), value)| *known = Some(value));
        self.stability =
            Some(resting.unstable_mode().map_or(Stability::Stable, |mode| Stability::of(mode.rate)));
        Ok(())
    }
}
