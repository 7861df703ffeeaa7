//! A transient of a network on a clock: its samples and spikes go to the meters and the store as they are made.

use std::ops::ControlFlow;

use super::agenda::Agenda;
use super::checked::Checked;
use super::hybrid::{self, Hybrid};
use super::meters::{self, Meters};
use super::session::{Carried, Session};
use crate::error::{Breakdown, Error, Mistake, Result};
use crate::expr::{Term, quantity};
use crate::measure::Firing;
use crate::model::netlist::{Entry, Resolved};
use crate::model::network::{Effect, Method, Network};
use crate::model::schema::Kind;
use crate::network::{Circuits, Clock, Fault, Listener, Plan};

/// What each neuron of a `Rate` measure takes, and each synapse of a `Weights` measure.
const METER_BYTES: f64 = 64.0;

/// A transient in steps.
#[derive(Clone, Copy)]
pub(super) struct Timetable {
    pub steps: u64,
    first: u64,
    /// Between stored rows.
    stride: u64,
}

/// Compiles the network, and reports every time that is not a whole number of steps.
pub(super) fn prepare<'a>(
    checked: &'a Checked,
    agenda: &Agenda,
    is_recorded: bool,
) -> Result<(Plan<'a>, Timetable)> {
    let transient = agenda.analysis;
    let clock = transient.optional("step").map_or(Clock::DEFAULT, |step| Clock { step });
    let mut mistakes = Vec::new();
    let mut steps = |field, what| {
        let steps = transient.optional(field).map(|time| clock.steps(what, time, transient.span_of(field)));
        steps.and_then(|steps| steps.map_err(|mistake| mistakes.push(mistake)).ok()).unwrap_or(0)
    };
    let timetable = Timetable {
        steps: steps("duration", "a duration"),
        first: steps("record_from", "a start of recording"),
        stride: steps("sample", "a sampling interval").max(1),
    };
    let method = transient.label("method").and_then(|name| Some((Method::named(&name.text)?, name.span)));
    let probes: Vec<Term> = agenda
        .probes
        .iter()
        .map(|probe| probe.value.term)
        .chain(hybrid::outputs(&checked.netlist).map(|link| link.1))
        .collect();
    match Plan::new(&checked.netlist, clock, method, &probes, is_recorded) {
        Ok(mut plan) if mistakes.is_empty() => {
            plan.sampling = (timetable.first, timetable.stride);
            Ok((plan, timetable))
        }
        outcome => Err(checked.model.sources.reject([mistakes, outcome.err().unwrap_or_default()].concat())),
    }
}

struct Witness<'s, 'h, 'a> {
    session: &'s mut Session<'a>,
    clock: Clock,
    timetable: Timetable,
    meters: Meters,
    hybrid: Hybrid<'h>,
    /// How many of the probes are measured or stored.
    probes: usize,
    /// Each with the number of its measure and of its population.
    firings: Vec<(usize, usize, Firing)>,
    /// For each population, its place among those whose spikes are stored.
    rasters: Vec<Option<usize>>,
    /// The next tick to be stored.
    due: u64,
    row: Vec<f64>,
    outcome: Result<()>,
}

impl Witness<'_, '_, '_> {
    fn flow(&self) -> ControlFlow<()> {
        if self.outcome.is_ok() && self.hybrid.outcome.is_ok() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }
}

impl Listener for Witness<'_, '_, '_> {
    fn sample(
        &mut self,
        tick: u64,
        probes: &[f64],
        arrays: &mut dyn Iterator<Item = &[f64]>,
    ) -> ControlFlow<()> {
        if tick < self.timetable.steps {
            self.hybrid.step_board(probes);
        }
        let probes = &probes[..self.probes];
        if tick >= self.timetable.first && !probes.is_empty() {
            self.meters.observe_point(self.clock.time(tick), probes);
        }
        if self.outcome.is_ok() && tick == self.due {
            self.due += self.timetable.stride;
            self.row.clear();
            self.row.extend_from_slice(probes);
            arrays.for_each(|values| self.row.extend_from_slice(values));
            self.outcome = self.session.push(self.clock.time(tick), &self.row);
        } else if self.outcome.is_ok() && self.session.options.is_interrupted() {
            self.outcome = Err(Error::Interrupted { partial: None });
        }
        self.flow()
    }

    fn spikes(&mut self, population: usize, tick: u64, neurons: &[u32]) -> ControlFlow<()> {
        if tick < self.timetable.first || self.outcome.is_err() {
            return self.flow();
        }
        let located = self.hybrid.spikes[population]
            .iter()
            .flatten()
            .map(|(neuron, time)| (*time, std::slice::from_ref(neuron)));
        let on_tick = self.hybrid.spikes[population].is_none().then(|| (self.clock.time(tick), neurons));
        for (time, neurons) in located.chain(on_tick) {
            Hybrid::count(&mut self.hybrid.bills, population, time, neurons);
            for (.., firing) in self.firings.iter_mut().filter(|(_, own, _)| *own == population) {
                firing.observe(time, neurons);
            }
            if let Some((writer, raster)) =
                self.session.writer.as_mut().zip(self.rasters[population]).filter(|_| self.outcome.is_ok())
            {
                self.outcome = writer.push_spikes(raster, time, neurons);
            }
        }
        self.flow()
    }

    fn circuits(&mut self) -> &mut dyn Circuits {
        &mut self.hybrid
    }
}

fn explain(network: &Network, fault: &Fault, clock: Clock) -> Error {
    let population = network.population(fault.population);
    let name = |state: &usize| {
        format!("`{}`", population.signal_name(Some(fault.neuron), &population.states[*state].name.text))
    };
    let names: Vec<String> = fault.states.iter().take(4).map(name).collect();
    let advice = match fault.tick {
        0 => "check the starting values".into(),
        _ => format!(
            "the equations may grow without bound or divide by zero, or a step of {} may be too long for them",
            quantity(clock.step, "s")
        ),
    };
    let (time, verb) = (
        clock.time(fault.tick),
        if names.len() == 1 { "is not a finite number" } else { "are not finite numbers" },
    );
    let (moment, cause) =
        (format!("by t = {}", quantity(time, "s")), format!("{} {verb}; {advice}", names.join(" and ")));
    Error::Run(Box::new(Breakdown { time, moment, node: None, device: None, cause, partial: None }))
}

/// Refuses a network that would not fit into memory together with its measures, or has undefined values.
pub(super) fn check_size(
    checked: &Checked,
    agenda: &Agenda,
    plan: &Plan,
    threads: usize,
) -> Result<(), Mistake> {
    let kept =
        agenda.measures.iter().flat_map(|index| &checked.netlist.measures[*index].1.entries).map(|entry| {
            match entry {
                Entry::Neurons(neurons) => neurons.range.len() as f64,
                Entry::Projection(index) => plan.expected_synapses(*index),
                _ => 0.0,
            }
        });
    let cells = checked
        .netlist
        .network
        .populations()
        .filter(|population| population.cell.is_some())
        .map(|population| population.size as f64);
    plan.check_size(threads, METER_BYTES * kept.sum::<f64>() + hybrid::CELL_BYTES * cells.sum::<f64>())?;
    crate::network::check_fixed_values(&checked.netlist)
}

fn firing(measure: &Resolved) -> Option<(usize, Firing)> {
    let Entry::Neurons(neurons) = Some(measure).filter(|measure| measure.kind() == Kind::Rate)?.entry("of")
    else {
        return None;
    };
    let range = neurons.range.start as u32..neurons.range.end as u32;
    Some((neurons.population, Firing::new(range, meters::window(measure), measure.number("bin"))))
}

pub(super) fn run(session: &mut Session, agenda: &Agenda) -> Result<()> {
    let started = std::time::Instant::now();
    let (checked, netlist) = (session.checked, &session.checked.netlist);
    let network = &netlist.network;
    let (plan, timetable) = prepare(checked, agenda, session.writer.is_some())?;
    let clock = plan.clock;
    let threads = plan.threads(|| session.options.threads());
    check_size(checked, agenda, &plan, threads).map_err(|mistake| checked.reject(mistake))?;

    let is_traced = session.writer.is_some() && !(agenda.probes.is_empty() && network.arrays.is_empty());
    if is_traced {
        session.begin_traces(agenda)?;
    }
    if let Some(writer) = session.writer.as_mut().filter(|_| !network.rasters.is_empty()) {
        let populations = network.rasters.iter().map(|index| network.population(*index));
        let populations: Vec<(String, usize)> =
            populations.map(|population| (population.name.text.clone(), population.size)).collect();
        writer.begin_spikes(&populations, clock.time(timetable.first)..clock.time(timetable.steps))?;
    }
    let firings = agenda.measures.iter().filter_map(|index| {
        firing(&netlist.measures[*index].1).map(|(population, firing)| (*index, population, firing))
    });
    let is_plastic =
        |(_, index): &(usize, usize)| matches!(network.projection(*index).effect, Effect::Rules(_));
    let (measures, weighed): (Vec<usize>, Vec<usize>) =
        meters::weighed(netlist, agenda).filter(is_plastic).unzip();
    let start = session
        .carried
        .as_deref()
        .map(|carried| if let Carried::Clocked(states) = carried { states.clone() } else { Vec::new() });
    let mut witness = Witness {
        hybrid: Hybrid::new(checked, agenda, session.options, clock),
        probes: agenda.probes.len(),
        session,
        clock,
        timetable,
        meters: Meters::new(netlist, agenda, false),
        firings: firings.collect(),
        rasters: (0..network.populations().count())
            .map(|index| network.rasters.iter().position(|stored| *stored == index))
            .collect(),
        due: if is_traced { timetable.first } else { u64::MAX },
        row: Vec::new(),
        outcome: Ok(()),
    };
    let report = plan
        .run(timetable.steps, threads, &weighed, start.as_ref(), &mut witness)
        .map_err(|mistake| checked.reject(mistake))?;

    let Witness { meters, firings, outcome, hybrid, .. } = witness;
    let circuits = hybrid.finish(clock.time(report.steps), &mut session.findings, &mut session.statistics);
    session.writer.iter_mut().for_each(|writer| writer.stop_spikes_at(clock.time(report.steps)));
    let findings = &mut session.findings;
    findings.notes.extend(plan.notes.iter().cloned().chain(report.notes));
    meters.finish(netlist, "s", findings);
    for (index, _, firing) in firings {
        let record = clock.time(timetable.first)..clock.time(report.steps);
        findings.outcomes[index] =
            Some(firing.finish(&netlist.measures[index].0.text, record, &mut findings.notes));
    }
    for ((measure, projection), synapses) in measures.into_iter().zip(weighed).zip(report.weights) {
        findings.add_weights(netlist, measure, projection, &synapses);
    }
    findings.add_fixed_weights(netlist, agenda).map_err(|mistake| checked.reject(mistake))?;
    session.statistics.steps += report.steps;
    (session.synapses, session.threads) = (report.synapses, threads);
    session.set_up += report.started - started;
    circuits.and(outcome)?;
    report.fault.map_or(Ok(()), |fault| Err(explain(network, &fault, clock)))?;
    if let Some(carried) = &mut session.carried {
        **carried = Carried::Clocked(report.states);
    }
    Ok(())
}
