//! Runs a network on its clock.
//!
//! Each thread owns a share of every population, with all the synapses onto it. So no value has two writers,
//! each is built up in the same order however the neurons are shared out, and threads exchange only spikes
//! and outputs.

use std::ops::{ControlFlow, Range};
use std::time::Instant;

use super::budget::check_history;
use super::cells::Cells;
use super::exchange::{Exchange, Member};
use super::kicks::{self, Pathway};
use super::machine::{BLOCK, Kernels};
use super::plan::{Action, Plan, Reading};
use super::plasticity::Plastic;
use super::rates::{History, Sums, total};
use super::synapses::{Log, Tally, within};
use super::terms::Scalars;
use crate::error::Mistake;

/// How many steps pass between searches for states that are not finite.
const INSPECTION: u64 = 32;

/// Is told what happens, on the thread that started the run, and may stop it.
pub(crate) trait Listener {
    /// The probes at a tick, and each array.
    fn sample(
        &mut self,
        tick: u64,
        probes: &[f64],
        arrays: &mut dyn Iterator<Item = &[f64]>,
    ) -> ControlFlow<()>;

    /// The spikes of a step, if it had any.
    fn spikes(&mut self, population: usize, tick: u64, neurons: &[u32]) -> ControlFlow<()>;

    /// The circuits that take part, if the plan has any. Such a plan runs on one thread.
    fn circuits(&mut self) -> &mut dyn Circuits;
}

/// The circuits that share a clock with a network. Values are listed term by term, and within that neuron by neuron.
pub(crate) trait Circuits {
    /// Starts a population's cells, given the values of their terms.
    fn start_cells(&mut self, population: usize, values: &[f64]);
    /// Starts the model's circuit, given the probes.
    fn start_board(&mut self, probes: &[f64]);
    /// Writes those of the netlist's signals that the model's circuit gives.
    fn sense_board(&mut self, signals: &mut [f64]);
    /// Writes one of the signals that a population reads of its cells.
    fn sense_cells(&mut self, population: usize, read: usize, values: &mut [f64]);
    /// Takes a population through the step from `tick`, given the means of its pins' terms, and adds those that fired.
    fn step(&mut self, population: usize, tick: u64, pins: &[f64], fired: &mut Vec<u32>);
}

/// States that are not finite.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fault {
    pub tick: u64,
    pub population: usize,
    pub neuron: usize,
    pub states: Vec<usize>,
}

/// For each population, each state of each neuron.
pub(crate) type States = Vec<Vec<Vec<f64>>>;

pub(crate) struct Report {
    /// How many were taken.
    pub steps: u64,
    pub fault: Option<Fault>,
    pub synapses: u64,
    /// When the network had been wired.
    pub started: Instant,
    pub notes: Vec<String>,
    /// For each projection that was asked for: the source, the target and the final weight of each synapse,
    /// if it has rules.
    pub weights: Vec<Vec<(usize, usize, f64)>>,
    /// At the end, if the run was given any to start from.
    pub states: States,
}

struct Worker<'p> {
    plan: &'p Plan<'p>,
    member: Member<'p>,
    cells: Vec<Cells>,
    logs: Vec<Log>,
    /// Each with the number of its projection.
    pathways: Vec<(usize, Box<dyn Pathway>)>,
    sums: Vec<(usize, Sums)>,
    histories: Vec<History>,
    shared: Scalars,
    tallies: Vec<Tally>,
}

/// What only the first thread does.
struct Leader<'l> {
    listener: &'l mut dyn Listener,
    probes: Scalars,
    readouts: Vec<f64>,
    /// The terms of some cells, before a step and after it.
    pins: [Vec<f64>; 2],
}

/// Whole blocks, so that each draws the same random numbers wherever it runs. Any odd one goes to a later
/// thread, since the first has the listener to serve.
fn share(size: usize, thread: usize, threads: usize) -> Range<usize> {
    let edge = |thread: usize| (size.div_ceil(BLOCK) * thread / threads * BLOCK).min(size);
    edge(thread)..edge(thread + 1)
}

impl Plan<'_> {
    /// Fails only before the first step. Neurons that `start` lacks have their own starting values.
    pub fn run(
        &self,
        steps: u64,
        threads: usize,
        weighed: &[usize],
        start: Option<&States>,
        listener: &mut dyn Listener,
    ) -> Result<Report, Mistake> {
        let exchange = Exchange::new(threads);
        let work =
            |thread, leader| Worker::new(self, exchange.member(thread)).work(steps, weighed, start, leader);
        let leader = Leader {
            listener,
            probes: self.probes.clone(),
            readouts: vec![0.0; self.network.readouts.len() + self.signals.unwrap_or(0)],
            pins: Default::default(),
        };
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|thread| scope.spawn(move || work(thread, None))).collect();
            let first = work(0, Some(leader));
            [first]
                .into_iter()
                .chain(others.into_iter().map(|other| other.join().expect("a worker does not panic")))
                .collect()
        });
        let mut outcomes = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (mut report, mut tallies) = outcomes.remove(0);
        for (other, more) in outcomes {
            report.fault = report.fault.into_iter().chain(other.fault).min();
            report.synapses += other.synapses;
            report
                .states
                .iter_mut()
                .flatten()
                .zip(other.states.into_iter().flatten())
                .for_each(|(all, more)| all.extend(more));
            report.notes.extend(other.notes);
            report.weights.iter_mut().zip(other.weights).for_each(|(all, more)| all.extend(more));
            tallies
                .iter_mut()
                .zip(more)
                .for_each(|(all, more)| all.has_rounded_delays |= more.has_rounded_delays);
        }
        report.weights.iter_mut().for_each(|list| list.sort_by_key(|(source, target, _)| (*source, *target)));
        let rounded = self.network.projections().zip(tallies).filter(|(_, tally)| tally.has_rounded_delays);
        report.notes.sort();
        report.notes.dedup();
        report.notes.extend(rounded.map(|(projection, _)| {
            format!(
                "each delay of `{}` was rounded to the nearest whole number of steps",
                projection.name.text
            )
        }));
        Ok(report)
    }
}

impl<'p> Worker<'p> {
    fn new(plan: &'p Plan<'p>, member: Member<'p>) -> Self {
        let cells = plan.network.populations().zip(&plan.recipes).zip(&plan.listed).map(
            |((population, recipe), listed)| {
                Cells::new(
                    recipe,
                    &plan.algebra,
                    share(population.size, member.thread, member.threads()),
                    listed,
                )
            },
        );
        Self {
            plan,
            cells: cells.collect(),
            member,
            logs: (0..plan.recipes.len()).map(|population| Log::new(plan.longest_lag(population))).collect(),
            pathways: Vec::new(),
            sums: Vec::new(),
            histories: Vec::new(),
            shared: plan.shared.clone(),
            tallies: vec![Tally::default(); plan.projections.len()],
        }
    }

    fn wire(&mut self) -> Result<(), Mistake> {
        let plan = self.plan;
        let mut lags = vec![0; plan.channels.len()];
        for (index, ((wiring, action), tally)) in plan.projections.iter().zip(&mut self.tallies).enumerate() {
            let (wiring, cells) = (&mut wiring.clone(), &self.cells[wiring.projection.to.population]);
            match action {
                _ if cells.share_of(&wiring.projection.to.range).is_empty() => {}
                Action::Kick(state) => {
                    self.pathways.push((index, kicks::pathway(wiring, cells, *state, plan.clock, tally)?))
                }
                Action::Rules(rules) => self
                    .pathways
                    .push((index, Box::new(Plastic::new(rules, wiring, cells, plan.clock, tally)?))),
                Action::Sum { channel, sum, .. } => {
                    let sums = Sums::new(wiring, cells, *sum, plan.clock, tally)?;
                    check_history(wiring.projection, sums.lag, self.member.threads())?;
                    lags[*channel] = sums.lag.max(lags[*channel]);
                    self.sums.push((index, sums));
                }
            }
        }
        self.histories = plan
            .channels
            .iter()
            .zip(lags)
            .map(|(channel, lag)| History::new(channel.neurons.range.len(), lag))
            .collect();
        Ok(())
    }

    fn work(
        mut self,
        steps: u64,
        weighed: &[usize],
        start: Option<&States>,
        mut leader: Option<Leader>,
    ) -> Result<(Report, Vec<Tally>), Mistake> {
        self.cells.iter_mut().zip(start.into_iter().flatten()).for_each(|(cells, states)| cells.load(states));
        let wired = self.wire();
        self.member.outbox.is_last = wired.is_err();
        let mut goes_on = self.member.exchange(|_, _| {});
        wired?;
        let (started, kernels) = (Instant::now(), Kernels::best());
        let (mut tick, mut fault) = (0_u64, None);
        if let Some(leader) = leader.as_mut().filter(|_| goes_on && self.plan.signals.is_some()) {
            self.start_circuits(leader);
        }
        if goes_on && self.plan.rounds > 0 {
            self.look(0, &mut leader.as_mut());
            self.histories.iter_mut().for_each(History::extend_backwards);
        }
        while goes_on {
            if tick.is_multiple_of(INSPECTION) || tick == steps {
                let found = self
                    .cells
                    .iter_mut()
                    .enumerate()
                    .find_map(|(population, cells)| Some((population, cells.inspect(&kernels)?)));
                fault =
                    found.map(|(population, (neuron, states))| Fault { tick, population, neuron, states });
                self.member.outbox.is_last |= fault.is_some();
            }
            if !self.look(tick, &mut leader.as_mut()) {
                break;
            }
            if let Some(leader) = leader.as_mut().filter(|_| fault.is_none()) {
                self.member.outbox.is_last |= leader.sample(self.plan, tick, &self.histories).is_break();
            }
            goes_on = tick < steps && self.step(tick, leader.as_mut());
            if goes_on {
                self.member.outbox.is_last |= leader
                    .as_mut()
                    .is_some_and(|leader| leader.spikes(self.plan, tick, &self.logs).is_break());
                tick += 1;
            }
        }
        let weights = |index: &usize| {
            self.pathways
                .iter()
                .find(|(own, _)| own == index)
                .map(|(_, pathway)| pathway.weights())
                .unwrap_or_default()
        };
        let synapses = self.tallies.iter().map(|tally| tally.synapses).sum();
        Ok((
            Report {
                steps: tick,
                fault,
                synapses,
                started,
                notes: self
                    .cells
                    .iter()
                    .zip(self.plan.network.populations())
                    .filter_map(|(cells, population)| cells.saturation(&population.name.text))
                    .collect(),
                weights: weighed.iter().map(weights).collect(),
                states: self.cells.iter_mut().filter(|_| start.is_some()).map(Cells::states).collect(),
            },
            self.tallies,
        ))
    }

    /// Works out all that is known at a tick. Returns whether the run goes on.
    #[inline]
    fn look(&mut self, tick: u64, leader: &mut Option<&mut Leader>) -> bool {
        if self.plan.rounds > 0 {
            self.cells.iter_mut().for_each(Cells::clear_sums);
        }
        if let Some(leader) = leader.as_mut().filter(|_| self.plan.signals.is_some()) {
            let circuits = leader.listener.circuits();
            circuits.sense_board(&mut leader.readouts[self.plan.network.readouts.len()..]);
            for (index, (population, cells)) in
                self.plan.network.populations().zip(&mut self.cells).enumerate()
            {
                for (read, (_, sum)) in population.cell.iter().flat_map(|cell| &cell.reads).enumerate() {
                    circuits.sense_cells(
                        index,
                        read,
                        cells.frame.column_mut(self.plan.recipes[index].columns.summed[*sum]),
                    );
                }
            }
        }
        self.shared.evaluate(self.plan.clock, tick, leader.as_ref().map_or(&[], |leader| &leader.readouts));
        self.spread(tick)
    }

    /// Each circuit starts from what the network gives it while the circuits read zero.
    fn start_circuits(&mut self, leader: &mut Leader) {
        self.look(0, &mut Some(leader));
        for (index, channels) in self.plan.drives.iter().enumerate() {
            drive(self.plan, channels, &mut self.cells[index], &self.shared.values, &mut leader.pins[0]);
            leader.listener.circuits().start_cells(index, &leader.pins[0]);
        }
        self.look(0, &mut Some(leader));
        leader.read(self.plan, 0, &self.histories);
        leader.listener.circuits().start_board(&leader.probes.values);
    }

    /// Lets the rate projections act, and fills the channels. Returns whether the run goes on.
    fn spread(&mut self, tick: u64) -> bool {
        let plan = self.plan;
        if plan.rounds == 0 {
            return true;
        }
        self.add_sums(tick, None);
        let needed = plan.channels_at(tick);
        for round in 0..plan.rounds {
            let channels = || needed.iter().enumerate().filter(|(_, channel)| channel.round == round);
            for (_, channel) in channels() {
                let cells = &mut self.cells[channel.neurons.population];
                cells.output(
                    (channel.stage.as_ref(), channel.result),
                    &channel.neurons.range,
                    &self.shared.values,
                    &mut self.member.outbox.values,
                );
            }
            let threads = self.member.threads();
            let goes_on = self.member.exchange(|thread, message| {
                let mut values = &message.values[..];
                for (index, channel) in channels() {
                    let range = &channel.neurons.range;
                    let share = if threads == 1 {
                        range.clone()
                    } else {
                        share(plan.network.population(channel.neurons.population).size, thread, threads)
                    };
                    let [start, end] =
                        [share.start, share.end].map(|edge| edge.clamp(range.start, range.end) - range.start);
                    self.histories[index].at_mut(tick)[start..end].copy_from_slice(
                        values.split_off(..end - start).expect("a message holds every channel"),
                    );
                }
            });
            if !goes_on {
                return false;
            }
            self.add_sums(tick, Some(round));
        }
        true
    }

    fn add_sums(&mut self, tick: u64, round: Option<usize>) {
        for (index, sums) in &self.sums {
            if let (wiring, Action::Sum { channel, after, .. }) = &self.plan.projections[*index]
                && *after == round
            {
                sums.add(
                    &self.histories[*channel],
                    tick,
                    &mut self.cells[wiring.projection.to.population].frame,
                );
            }
        }
    }

    /// Returns whether the run goes on.
    fn step(&mut self, tick: u64, mut leader: Option<&mut Leader>) -> bool {
        let shared = &self.shared.values;
        for (index, (cells, log)) in self.cells.iter_mut().zip(&mut self.logs).enumerate() {
            match leader.as_mut().filter(|_| self.plan.signals.is_some()) {
                Some(leader) => leader.step_with_circuits(self.plan, index, tick, cells, shared),
                None => cells.update(tick, shared),
            }
            self.member.outbox.spikes.push(cells.fired.len() as u32);
            self.member
                .outbox
                .spikes
                .extend(cells.fired.iter().map(|neuron| neuron + cells.neurons.start as u32));
            log.at_mut(tick).clear();
        }
        let goes_on = self.member.exchange(|_, message| {
            let mut rest = &message.spikes[..];
            for log in &mut self.logs {
                let spikes;
                (spikes, rest) = rest[1..].split_at(rest[0] as usize);
                log.at_mut(tick).extend_from_slice(spikes);
            }
        });
        for (index, pathway) in self.pathways.iter_mut().filter(|_| goes_on) {
            let projection = self.plan.projections[*index].0.projection;
            let [from, to] = [projection.from.population, projection.to.population];
            pathway.deliver([&self.logs[from], &self.logs[to]], tick, shared, &mut self.cells[to].frame);
        }
        self.cells.iter_mut().for_each(|cells| cells.reset(tick, shared));
        goes_on
    }
}

/// The values of some channels of one population.
fn drive(plan: &Plan, channels: &[usize], cells: &mut Cells, shared: &[f64], values: &mut Vec<f64>) {
    values.clear();
    for channel in channels.iter().map(|channel| &plan.channels[*channel]) {
        cells.output((channel.stage.as_ref(), channel.result), &channel.neurons.range, shared, values);
    }
}

impl Leader<'_> {
    fn step_with_circuits(
        &mut self,
        plan: &Plan,
        index: usize,
        tick: u64,
        cells: &mut Cells,
        shared: &[f64],
    ) {
        let pins = plan.network.population(index).cell.iter().flat_map(|cell| &cell.pins);
        let count = if pins.clone().all(|pin| pin.is_fixed) { 0 } else { pins.count() };
        let (channels, [before, after]) = (&plan.drives[index][..count], &mut self.pins);
        drive(plan, channels, cells, shared, before);
        cells.update(tick, shared);
        drive(plan, channels, cells, shared, after);
        before.iter_mut().zip(after).for_each(|(before, after)| *before = 0.5 * (*before + *after));
        self.listener.circuits().step(index, tick, before, &mut cells.fired);
    }

    fn read(&mut self, plan: &Plan, tick: u64, histories: &[History]) {
        for (index, reading) in &plan.readings {
            if let Reading::Mean(channel) = reading {
                let values = histories[*channel].at(tick);
                self.readouts[*index] = total(values) / values.len() as f64;
            }
        }
        self.probes.evaluate(plan.clock, tick, &self.readouts);
    }

    fn sample(&mut self, plan: &Plan, tick: u64, histories: &[History]) -> ControlFlow<()> {
        self.read(plan, tick, histories);
        self.listener.sample(
            tick,
            &self.probes.values,
            &mut plan.arrays.iter().map(|channel| histories[*channel].at(tick)),
        )
    }

    fn spikes(&mut self, plan: &Plan, tick: u64, logs: &[Log]) -> ControlFlow<()> {
        for (index, reading) in &plan.readings {
            if let Reading::Rate { population, neurons, kept, gain } = reading {
                let rate = kept * self.readouts[*index]
                    + gain * within(logs[*population].at(tick), neurons).len() as f64;
                self.readouts[*index] = if rate.is_normal() { rate } else { 0.0 };
            }
        }
        let mut fired =
            logs.iter().map(|log| log.at(tick)).enumerate().filter(|(_, spikes)| !spikes.is_empty());
        fired.try_for_each(|(population, spikes)| self.listener.spikes(population, tick, spikes))
    }
}
