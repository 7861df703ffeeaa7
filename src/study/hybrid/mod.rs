//! Circuits beside a network on a clock: the model's own, here called the board, and those that are neurons.
//!
//! At each tick the network reads the circuits. Then both take the step, and a threshold that a circuit crosses within it
//! is a spike of that step, which is recorded at its own time.

mod bank;
mod cell;

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::{self, Findings};
use super::run::RunOptions;
use crate::blocks::blocks;
use crate::error::{Breakdown, Error, Mistake, Result};
use crate::expr::{Dimension, Term, Typed, Variable, quantity};
use crate::measure::{Outcome, Window};
use crate::model::netlist::{Entry, Netlist, Resolved, Signal};
use crate::model::network::{Detector, Leaf, Neurons, ReadoutKind};
use crate::model::schema::Kind;
use crate::network::{Circuits, Clock, first_values};
use crate::solver::Statistics;
use crate::wave::Feed;
use bank::{Bank, Wanted};
use cell::Blueprint;

/// The memory of one copy of a small circuit, with its share of the solver's.
pub(super) const CELL_BYTES: f64 = 3e4;

/// How many copies may change lanes with one another. More would not fit into the cache.
const FLEET: usize = 512;

/// An `Energy` measure.
pub(super) struct Bill<'a> {
    measure: usize,
    neurons: &'a Neurons,
    window: Window,
    spikes: usize,
}

fn bills<'a>(netlist: &'a Netlist, start: f64) -> impl Iterator<Item = Bill<'a>> {
    let energies =
        netlist.measures.iter().enumerate().filter(|(_, (_, measure))| measure.kind() == Kind::Energy);
    energies.filter_map(move |(index, (_, measure))| match measure.entry("of") {
        Entry::Neurons(neurons) => Some(Bill {
            measure: index,
            neurons,
            window: Window { from: start.max(meters::window(measure).from), ..meters::window(measure) },
            spikes: 0,
        }),
        _ => None,
    })
}

/// The signals that the values of an element read.
fn signals_read(netlist: &Netlist, item: &Resolved) -> Vec<Variable> {
    let read = |entry: &Entry| match entry {
        Entry::Value(value, _) => netlist.graph.variables_of(value.term),
        Entry::Probe(probe) => netlist.graph.variables_of(probe.value.term),
        Entry::Item(inner) => signals_read(netlist, inner),
        _ => Vec::new(),
    };
    item.entries.iter().flat_map(read).collect()
}

/// On a clock, what leads from the board straight back to it would take a step to go round, and need not settle.
fn check_loops(netlist: &Netlist) -> Result<(), Mistake> {
    let signal = |variable| {
        if let Variable::Signal(index) = variable { Some(&netlist.signals[index as usize]) } else { None }
    };
    let is_of_board = |(_, leaf): &(Term, Leaf)| matches!(leaf, Leaf::Outer(term) if netlist.graph.variables_of(*term).into_iter().filter_map(signal).any(|read| !matches!(read, Signal::Input(_))));
    for (name, element) in netlist.elements.iter().filter(|_| !netlist.links.is_empty()) {
        for read in signals_read(netlist, element).into_iter().filter_map(signal) {
            if let Signal::Readout(index) = read
                && let ReadoutKind::Mean(term) = netlist.network.readouts[*index].kind
                && netlist.network.algebra.leaves_of([term]).iter().any(is_of_board)
            {
                let message = format!(
                    "`{}` reads this, which follows the circuit at once: an instantaneous loop, which a clock cannot solve",
                    name.text
                );
                return Err(Mistake::new(netlist.network.readouts[*index].span, message)
                    .help("write the expression in the element itself, or give it a time constant"));
            }
        }
    }
    Ok(())
}

/// Finds the mistakes in the links, and in the circuits that are neurons.
pub(super) fn check(checked: &Checked) -> Result<()> {
    check_loops(&checked.netlist).map_err(|mistake| checked.reject(mistake))?;
    let (netlist, network) = (&checked.netlist, &checked.netlist.network);
    for (_, measure) in netlist.measures.iter().filter(|(_, measure)| measure.kind() == Kind::Energy) {
        if !matches!(measure.entry("of"), Entry::Neurons(neurons) if network.population(neurons.population).cell.is_some())
        {
            return Err(checked.reject(Mistake::new(
                measure.span,
                "energy is measured of a population whose neuron is a `circuit`",
            )));
        }
    }
    network.populations().try_for_each(|population| {
        let Some((blueprint, cell)) = Blueprint::new(checked.model, population).zip(population.cell.as_ref())
        else {
            return Ok(());
        };
        let pins = cell.pins.iter().map(|pin| if pin.is_fixed { pin.value } else { Term::ZERO });
        let terms: Vec<Term> = pins.chain(cell.terms().skip(cell.pins.len())).collect();
        blueprint.check(first_values(&network.algebra, &terms).into_iter())
    })
}

/// The links that the network gives to the board.
pub(super) fn outputs(netlist: &Netlist) -> impl Iterator<Item = &(usize, Term)> + Clone {
    netlist.links.iter().filter(|(signal, _)| matches!(netlist.signals[*signal], Signal::Readout(_)))
}

fn inputs(netlist: &Netlist) -> impl Iterator<Item = &(usize, Term)> + Clone {
    netlist.links.iter().filter(|(signal, _)| !matches!(netlist.signals[*signal], Signal::Readout(_)))
}

struct Cells<'a> {
    blueprint: Blueprint<'a>,
    wanted: Wanted,
    fed: Vec<usize>,
    bank: Bank,
}

pub(super) struct Hybrid<'a> {
    checked: &'a Checked<'a>,
    agenda: &'a Agenda<'a>,
    options: &'a RunOptions,
    clock: Clock,
    board: Option<Bank>,
    /// For each population.
    cells: Vec<Option<Cells<'a>>>,
    /// For each population with a detector, the neuron and the time of each spike in the last step, in order of time.
    pub spikes: Vec<Option<Vec<(u32, f64)>>>,
    pub bills: Vec<Bill<'a>>,
    pub outcome: Result<()>,
}

impl<'a> Hybrid<'a> {
    pub fn new(
        checked: &'a Checked<'a>,
        agenda: &'a Agenda<'a>,
        options: &'a RunOptions,
        clock: Clock,
    ) -> Self {
        let populations = || checked.netlist.network.populations();
        Self {
            checked,
            agenda,
            options,
            clock,
            board: None,
            cells: populations().map(|_| None).collect(),
            spikes: populations()
                .map(|population| population.detector.as_ref().map(|_| Vec::new()))
                .collect(),
            bills: bills(&checked.netlist, agenda.analysis.number("record_from")).collect(),
            outcome: Ok(()),
        }
    }

    fn fail(&mut self, outcome: Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
    }

    /// The populations that watch the board, with what they watch for.
    fn watchers(&self) -> impl Iterator<Item = (usize, &'a Detector)> + use<'a> {
        let populations = self
            .checked
            .netlist
            .network
            .populations()
            .enumerate()
            .filter(|(_, population)| population.cell.is_none());
        populations.filter_map(|(index, population)| Some((index, population.detector.as_ref()?)))
    }

    fn assemble_board(&self) -> Result<crate::circuit::Assembly> {
        let terms = inputs(&self.checked.netlist)
            .map(|(_, term)| *term)
            .chain(self.watchers().filter_map(|(_, detector)| detector.term));
        self.checked.assemble_values(
            &terms.map(|term| Typed { term, dimension: Dimension::Unknown }).collect::<Vec<_>>(),
            &[],
        )
    }

    fn check_board(&mut self) {
        let Some((_, failure)) = self.board.as_ref().and_then(Bank::failure) else { return };
        let moment = format!("at t = {}", quantity(failure.time, "s"));
        let outcome = self
            .assemble_board()
            .and_then(|assembly| Err(self.checked.explain(&assembly, &[], failure, moment)));
        self.fail(outcome);
    }

    fn check_cells(&mut self, population: usize) {
        let Some(Cells { blueprint, wanted, bank, .. }) = &self.cells[population] else { return };
        let outcome =
            bank.failure().map_or(Ok(()), |(copy, failure)| Err(blueprint.explain(copy, failure, wanted)));
        self.fail(outcome);
    }

    /// Takes the board through a step, given the probes at its start. The network's outputs are the last of those.
    pub fn step_board(&mut self, probes: &[f64]) {
        let (outputs, options) = (&probes[self.agenda.probes.len()..], self.options);
        if self.outcome.is_ok()
            && self
                .board
                .as_mut()
                .is_some_and(|board| board.step(|_, input| outputs[input], &|| options.is_interrupted()))
        {
            self.check_board();
        }
    }

    /// Takes note of spikes, for the energy of each.
    pub fn count(bills: &mut [Bill], population: usize, time: f64, neurons: &[u32]) {
        for bill in bills.iter_mut().filter(|bill| {
            bill.neurons.population == population && (bill.window.from..bill.window.to).contains(&time)
        }) {
            bill.spikes +=
                neurons.iter().filter(|neuron| bill.neurons.range.contains(&(**neuron as usize))).count();
        }
    }

    /// `end` is the time that the run reached.
    pub fn finish(self, end: f64, findings: &mut Findings, statistics: &mut Statistics) -> Result<()> {
        self.cells
            .iter()
            .flatten()
            .map(|cells| &cells.bank)
            .chain(&self.board)
            .for_each(|bank| bank.add_work(statistics));
        for (index, Bill { measure, neurons: Neurons { population, range }, window, spikes }) in
            self.bills.iter().enumerate()
        {
            let place = self.bills[..index]
                .iter()
                .filter(|earlier| earlier.neurons.population == *population)
                .count();
            let banks = self.cells[*population].iter().flat_map(|cells| cells.bank.energies(place));
            let (energy, length) =
                (banks.take(range.end).skip(range.start).sum::<f64>(), window.to.min(end) - window.from);
            findings.outcomes[*measure] = Some(
                Outcome::new(&self.checked.netlist.measures[*measure].0.text)
                    .with_number(
                        "per_spike",
                        if *spikes > 0 { energy / *spikes as f64 } else { f64::NAN },
                        "J",
                    )
                    .with_number(
                        "power",
                        if length > 0.0 { energy / length / range.len() as f64 } else { f64::NAN },
                        "W",
                    )
                    .with_count("spikes", *spikes),
            );
        }
        self.outcome
    }
}

impl Circuits for Hybrid<'_> {
    fn start_cells(&mut self, index: usize, values: &[f64]) {
        let (checked, population) = (self.checked, self.checked.netlist.network.population(index));
        let Some((mut blueprint, cell)) =
            Blueprint::new(checked.model, population).zip(population.cell.as_ref())
        else {
            return;
        };
        let windows = self
            .bills
            .iter()
            .filter(|bill| bill.neurons.population == index)
            .map(|bill| bill.window)
            .collect();
        let wanted = Wanted {
            sampled: cell.reads.len(),
            detectors: population.detector.iter().cloned().collect(),
            windows,
        };
        let mut bank = Bank::new(wanted.clone(), self.clock);
        let outcome = blocks(0..population.size, FLEET).try_for_each(|copies| {
            self.options.go_on()?;
            copies
                .map(|copy| blueprint.build(copy, values, checked, &wanted))
                .collect::<Result<_>>()
                .map(|copies| bank.add(copies))
        });
        self.cells[index] =
            outcome.is_ok().then(|| Cells { fed: blueprint.fed().collect(), blueprint, wanted, bank });
        self.fail(outcome);
        self.check_cells(index);
    }

    fn start_board(&mut self, probes: &[f64]) {
        let netlist = &self.checked.netlist;
        if netlist.elements.is_empty() {
            return;
        }
        let outcome = self.assemble_board().map(|mut assembly| {
            let feeds: Vec<Feed> =
                probes[self.agenda.probes.len()..].iter().map(|level| Feed::new(*level)).collect();
            outputs(netlist).zip(&feeds).for_each(|((signal, _), feed)| assembly.feed_signal(*signal, feed));
            let detectors = self.watchers().map(|(_, detector)| detector.clone()).collect();
            let (mut bank, task) = (
                Bank::new(
                    Wanted { sampled: inputs(netlist).count(), detectors, windows: Vec::new() },
                    self.clock,
                ),
                assembly.task(netlist, self.agenda.analysis),
            );
            bank.add(vec![(assembly, task, feeds)]);
            self.board = Some(bank);
        });
        self.fail(outcome);
        self.check_board();
    }

    fn sense_board(&mut self, signals: &mut [f64]) {
        let Some(board) = &self.board else { return };
        for (tap, (signal, _)) in inputs(&self.checked.netlist).enumerate() {
            board.sense(tap).for_each(|value| signals[*signal] = value);
        }
    }

    fn sense_cells(&mut self, population: usize, read: usize, values: &mut [f64]) {
        let sensed = self.cells[population].iter().flat_map(|cells| cells.bank.sense(read));
        values.iter_mut().zip(sensed).for_each(|(value, sensed)| *value = sensed);
    }

    fn step(&mut self, index: usize, tick: u64, pins: &[f64], fired: &mut Vec<u32>) {
        let (population, options) = (self.checked.netlist.network.population(index), self.options);
        let input = |fed: &[usize], copy: usize, input: usize| pins[fed[input] * population.size + copy];
        let cells = self.cells[index].as_mut().filter(|_| self.outcome.is_ok());
        if cells.is_some_and(|Cells { bank, fed, .. }| {
            bank.step(|copy, number| input(fed, copy, number), &|| options.is_interrupted())
        }) {
            self.check_cells(index);
        }
        let place = self.watchers().position(|(watcher, _)| watcher == index);
        let Some(spikes) = &mut self.spikes[index] else { return };
        spikes.clear();
        match (&mut self.cells[index], self.board.as_mut().zip(place)) {
            (Some(cells), _) => cells.bank.take_spikes(0, spikes),
            (None, Some((board, place))) => {
                board.take_spikes(place, spikes);
                *spikes = (0..population.size as u32)
                    .flat_map(|neuron| spikes.iter().map(move |(_, time)| (neuron, *time)))
                    .collect();
            }
            _ => {}
        }
        fired.extend(spikes.iter().map(|(neuron, _)| neuron));
        let twice = fired.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
        fired.dedup();
        spikes.sort_by(|a, b| a.1.total_cmp(&b.1));
        if let Some(neuron) = twice {
            let (time, step) = (self.clock.time(tick), quantity(self.clock.step, "s"));
            let cause = format!(
                "`{}[{neuron}]` fired twice within a step of {step}; give `run` a shorter `step`",
                population.name.text
            );
            let moment = format!("at t = {}", quantity(time, "s"));
            self.fail(Err(Error::Run(Box::new(Breakdown {
                time,
                moment,
                node: None,
                device: None,
                cause,
                partial: None,
            }))));
        }
    }
}
