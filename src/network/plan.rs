//! A network compiled for a clock. Nothing here grows with the number of neurons.

use std::ops::Range;

use super::clock::Clock;
use super::machine::Slot;
use super::plasticity::Rules;
use super::recipe::{Recipe, Stage};
use super::terms::{Scalars, Terms};
use super::wiring::{DELAY, Wiring};
use crate::error::{Mistake, Span};
use crate::expr::{Term, quantity};
use crate::model::netlist::Netlist;
use crate::model::network::{Algebra, Effect, Leaf, Method, Network, Neurons, Population, ReadoutKind};
use crate::model::schema::Kind;
use crate::wave::Wave;

/// Values of some neurons that every thread gets at each tick.
pub(super) struct Channel {
    pub neurons: Neurons,
    term: Term,
    /// None if the values are a column as it is.
    pub stage: Option<Stage>,
    pub result: Slot,
    pub round: usize,
}

pub(super) enum Action {
    Kick(Slot),
    /// `after` is the round of the channel, unless the past is all that it needs.
    Sum {
        channel: usize,
        sum: Slot,
        after: Option<usize>,
    },
    Rules(Box<Rules>),
}

pub(super) enum Reading {
    Mean(usize),
    /// With the share of the filtered rate that a step keeps, and what one spike adds.
    Rate {
        population: usize,
        neurons: Range<u32>,
        kept: f64,
        gain: f64,
    },
}

pub(crate) struct Plan<'n> {
    pub(super) network: &'n Network,
    pub(super) algebra: Algebra,
    pub clock: Clock,
    pub(super) recipes: Vec<Recipe>,
    /// Each population's given spikes, in order.
    pub(super) listed: Vec<Vec<(u64, u32)>>,
    pub(super) projections: Vec<(Wiring<'n>, Action)>,
    pub(super) channels: Vec<Channel>,
    pub(super) rounds: usize,
    pub(super) shared: Scalars,
    /// Each with the number of its readout.
    pub(super) readings: Vec<(usize, Reading)>,
    pub(super) probes: Scalars,
    /// The channel of each recorded array.
    pub(super) arrays: Vec<usize>,
    /// For each population, the channels of the terms of its circuit.
    pub(super) drives: Vec<Vec<usize>>,
    /// How many signals the netlist has, if a circuit takes part.
    pub(super) signals: Option<usize>,
    /// How many channels are read at every tick. The rest serve only the arrays.
    busy_channels: usize,
    /// How many are read where the arrays are stored. The rest are read only by the circuits.
    stored_channels: usize,
    /// The first tick at which the arrays are stored, and the steps from one to the next.
    pub sampling: (u64, u64),
    pub notes: Vec<String>,
}

struct Planner<'n> {
    terms: Terms<'n>,
    recipes: Vec<Recipe>,
    channels: Vec<Channel>,
}

impl Planner<'_> {
    fn channel(&mut self, neurons: &Neurons, term: Term, round: usize) -> usize {
        if let Some(known) =
            self.channels.iter().position(|known| known.neurons == *neurons && known.term == term)
        {
            return known;
        }
        let (value, columns) =
            (self.terms.expand(&[term], false)[0], &mut self.recipes[neurons.population].columns);
        self.terms.classify();
        let (stage, result) = match columns.holding(&self.terms, value) {
            Some(column) => (None, column),
            None => {
                let result = columns.slots.register();
                (Some(columns.stage(&mut self.terms, &[(value, result)])), result)
            }
        };
        self.channels.push(Channel { neurons: neurons.clone(), term, stage, result, round });
        self.channels.len() - 1
    }

    /// A channel that no projection waits for.
    fn observed(&mut self, neurons: &Neurons, term: Term, last_round: usize) -> usize {
        let has_sums =
            self.terms.algebra.leaves_of([term]).iter().any(|(_, leaf)| matches!(leaf, Leaf::Summed(_)));
        self.channel(neurons, term, if has_sums { last_round } else { 0 })
    }
}

/// Everything that is read of any population from outside it.
fn terms_read(network: &Network, is_recorded: bool) -> Vec<Term> {
    let mut read: Vec<Term> = network.arrays.iter().filter(|_| is_recorded).map(|array| array.term).collect();
    read.extend(
        network
            .readouts
            .iter()
            .filter_map(|readout| if let ReadoutKind::Mean(term) = readout.kind { Some(term) } else { None }),
    );
    read.extend(network.populations().flat_map(|population| &population.cell).flat_map(|cell| cell.terms()));
    for projection in network.projections() {
        match &projection.effect {
            Effect::Rate { output, .. } => read.push(*output),
            Effect::Rules(synapse) => {
                read.extend(synapse.on_pre.iter().chain(&synapse.on_post).map(|(_, value)| *value))
            }
            Effect::Kick(_) => {}
        }
    }
    read
}

fn listed_spikes(
    population: &Population,
    clock: Clock,
    duration: f64,
    notes: &mut Vec<String>,
) -> Result<Vec<(u64, u32)>, Mistake> {
    let Some(rows) = &population.listed else { return Ok(Vec::new()) };
    let pairs = rows.numbers.as_chunks::<2>().0;
    let mut spikes: Vec<(u64, u32)> =
        pairs.iter().map(|[neuron, time]| (clock.nearest(*time).0 as u64, neuron.round() as u32)).collect();
    spikes.sort_unstable();
    if let Some(pair) = spikes.windows(2).find(|pair| pair[0] == pair[1]) {
        let message = format!(
            "neuron {} has two spikes in the step at {}",
            pair[0].1,
            quantity(clock.time(pair[0].0), "s")
        );
        return Err(Mistake::new(rows.span, message)
            .help("a neuron fires once a step at most: remove one, or use a shorter `step`"));
    }
    if let Some(first) = spikes.first().map(|(tick, _)| clock.time(*tick)).filter(|first| *first >= duration)
    {
        notes.push(format!(
            "the first spike of `{}` is at {}, when the run has ended; times with no unit are in seconds",
            population.name.text,
            quantity(first, "s")
        ));
    }
    let moved = pairs.iter().filter(|[_, time]| !clock.nearest(*time).1).count();
    if moved > 0 {
        notes.push(format!(
            "{moved} of the spikes of `{}` lie between steps, and were moved to the nearest",
            population.name.text
        ));
    }
    Ok(spikes)
}

/// A note on the first edge of an input that lies between two steps.
fn stray_edge(netlist: &Netlist, input: usize, clock: Clock) -> Option<String> {
    const MOST_SEGMENTS: usize = 100_000;
    let ((name, given), duration) = (&netlist.inputs[input], netlist.longest_duration());
    let wave = Wave::of_input(netlist, input).ok().filter(|wave| !matches!(wave, Wave::Noise(_)))?;
    let mut segment = wave.segment(0.0);
    for _ in 0..MOST_SEGMENTS {
        let time = Some(segment.until).filter(|time| *time < duration)?;
        let next = wave.segment(time);
        if !clock.nearest(time).1 && (given.kind() == Kind::Pulse || segment.jumps_to(&next, time)) {
            return Some(format!(
                "`{}` has an edge between two steps, at {}; inputs are read once a step, so such edges move and a shorter pulse may be lost",
                name.text,
                quantity(time, "s")
            ));
        }
        segment = next;
    }
    None
}

impl<'n> Plan<'n> {
    /// `probes` are terms of the netlist. `method` is for the populations that state none.
    pub fn new(
        netlist: &'n Netlist,
        clock: Clock,
        method: Option<(Method, Span)>,
        probes: &[Term],
        is_recorded: bool,
    ) -> Result<Self, Vec<Mistake>> {
        let (network, mut terms) = (&netlist.network, Terms::new(netlist));
        let (mut mistakes, mut notes) = (Vec::new(), Vec::new());
        let read = terms_read(network, is_recorded);
        let (mut recipes, mut listed) = (Vec::new(), Vec::new());
        for population in network.populations() {
            recipes.extend(
                Recipe::new(&mut terms, population, &read, method, clock)
                    .map_err(|mistake| mistakes.push(mistake)),
            );
            listed.extend(
                listed_spikes(population, clock, netlist.longest_duration(), &mut notes)
                    .map_err(|mistake| mistakes.push(mistake)),
            );
        }
        for (delay, span) in network
            .projections()
            .filter_map(|projection| Some((projection.delay.0.constant()?, projection.delay.1)))
        {
            mistakes.extend(clock.delay(delay, span).err());
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }

        let mut planner = Planner { terms, recipes, channels: Vec::new() };
        let mut projections = Vec::new();
        for projection in network.projections() {
            let mut wiring = Wiring::new(network, &mut planner.terms.algebra, projection);
            wiring.survey(clock).map_err(|mistake| vec![mistake])?;
            let columns = &mut planner.recipes[projection.to.population].columns;
            let action = match &projection.effect {
                Effect::Kick(state) => Action::Kick(columns.states[*state]),
                Effect::Rules(synapse) => {
                    Action::Rules(Box::new(Rules::new(&mut planner.terms, columns, synapse, &wiring, clock)))
                }
                Effect::Rate { output, summed, round } => Action::Sum {
                    sum: columns.summed[*summed],
                    channel: planner.channel(&projection.from, *output, *round),
                    after: (!projection.is_delayed()).then_some(*round),
                },
            };
            projections.push((wiring, action));
        }
        let last_round = planner.channels.iter().map(|channel| channel.round + 1).max().unwrap_or(0);
        let probes: Vec<Term> = probes.iter().map(|probe| planner.terms.import(*probe, false)).collect();
        let used = planner.terms.algebra.leaves_of(probes.iter().copied());
        let mut readings = Vec::new();
        for (index, readout) in network
            .readouts
            .iter()
            .enumerate()
            .filter(|(index, _)| used.iter().any(|(_, leaf)| *leaf == Leaf::Readout(*index)))
        {
            let Neurons { population, range } = &readout.neurons;
            readings.push((
                index,
                match readout.kind {
                    ReadoutKind::Mean(term) => {
                        Reading::Mean(planner.observed(&readout.neurons, term, last_round))
                    }
                    ReadoutKind::Rate(smoothing) => {
                        let lost = -libm::expm1(-clock.step / smoothing);
                        let (neurons, gain) =
                            (range.start as u32..range.end as u32, lost / (clock.step * range.len() as f64));
                        Reading::Rate { population: *population, neurons, kept: 1.0 - lost, gain }
                    }
                },
            ));
        }
        let busy_channels = planner.channels.len();
        let arrays = network
            .arrays
            .iter()
            .filter(|_| is_recorded)
            .map(|array| planner.observed(&array.neurons, array.term, last_round))
            .collect();
        let spread = planner.channels.len();
        let mut drive = |(index, population): (usize, &Population)| {
            let terms = population.cell.iter().flat_map(|cell| cell.terms());
            terms.map(|term| planner.observed(&population.whole(index), term, last_round)).collect()
        };
        let drives = network.populations().enumerate().map(&mut drive).collect();
        let has_cells = network.populations().any(|population| population.cell.is_some());
        let Planner { terms, recipes, channels } = planner;
        let is_read = |input: &usize| {
            terms
                .algebra
                .leaves
                .iter()
                .any(|leaf| matches!(leaf, Leaf::Input { index, .. } if index == input))
        };
        notes.extend(
            (0..netlist.inputs.len()).filter(is_read).filter_map(|input| stray_edge(netlist, input, clock)),
        );
        Ok(Self {
            network,
            clock,
            recipes,
            listed,
            projections,
            drives,
            signals: (has_cells || !netlist.elements.is_empty()).then_some(netlist.signals.len()),
            stored_channels: spread,
            rounds: channels[..spread].iter().map(|channel| channel.round + 1).max().unwrap_or(0),
            channels,
            shared: terms.scalars(&terms.shared).map_err(|mistake| vec![mistake])?,
            probes: terms.scalars(&probes).map_err(|mistake| vec![mistake])?,
            readings,
            arrays,
            busy_channels,
            sampling: (0, 1),
            notes,
            algebra: terms.algebra,
        })
    }

    /// The channels that are read at a tick.
    pub(super) fn channels_at(&self, tick: u64) -> &[Channel] {
        let (first, stride) = self.sampling;
        let is_stored = !self.arrays.is_empty()
            && tick.checked_sub(first).is_some_and(|since| since.is_multiple_of(stride));
        &self.channels[..if is_stored { self.stored_channels } else { self.busy_channels }]
    }

    /// Each population that has equations, with the method that integrates them.
    pub fn methods(&self) -> impl Iterator<Item = (&str, Method)> {
        let pairs = self
            .network
            .populations()
            .zip(&self.recipes)
            .filter(|(population, _)| !population.states.is_empty());
        pairs.map(|(population, recipe)| (&*population.name.text, recipe.method))
    }

    /// The longest that any projection looks back into a population's spikes, in steps.
    pub(super) fn longest_lag(&self, population: usize) -> u64 {
        let reads = |(wiring, action): &&(Wiring, Action)| {
            wiring.projection.from.population == population && !matches!(action, Action::Sum { .. })
        };
        let delays = self.projections.iter().filter(reads).filter_map(|(wiring, _)| wiring.constants[DELAY]);
        delays.map(|delay| self.clock.nearest(delay).0 as u64).max().unwrap_or(0)
    }
}
