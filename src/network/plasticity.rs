//! Projections whose synapses follow rules.
//!
//! A variable with `dx/dt = a x + b` is brought up to date only when a rule runs: after a time `Δ` it is
//! `(x + b/a) exp(aΔ) - b/a`. One that only its source's spikes change is the same in all of that source's
//! synapses, and is kept once a source; likewise for targets. So the traces of STDP cost no memory a synapse.

use super::cells::{Cells, gather};
use super::clock::Clock;
use super::kicks::Pathway;
use super::machine::{BLOCK, Batch, Frame, Slot};
use super::recipe::{self, Columns};
use super::synapses::{Log, Synapses, Tally, within};
use super::terms::Terms;
use super::wiring::{DELAY, WEIGHT, Wiring};
use crate::error::Mistake;
use crate::expr::{Graph, Operation, Term};
use crate::model::network::{Leaf, Motion, State, Synapse};

/// What a variable is kept for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Home {
    Synapse,
    Source,
    Target,
}

const HOMES: [Home; 3] = [Home::Synapse, Home::Source, Home::Target];

#[derive(Clone)]
enum Feed {
    Neuron(recipe::Feed),
    Variable(usize),
    /// Steps since the variables of a home were last brought up to date.
    Elapsed(Home),
    Source,
}

#[derive(Clone, Copy)]
enum Outlet {
    Column(Slot),
    Variable(usize),
}

/// The part of a rule that changes the variables of one home. With a synapse's go the target's states.
#[derive(Clone)]
struct Part {
    home: Home,
    batch: Batch<Feed>,
    outlets: Vec<Outlet>,
}

#[derive(Clone)]
pub(super) struct Rules {
    homes: Vec<Home>,
    /// Which homes have variables that move between spikes.
    is_timed: [bool; 3],
    /// Each for the synapses, and then for the neuron that fired.
    on_pre: [Part; 2],
    on_post: [Part; 2],
}

/// Where a variable's starting value is among a wiring's.
fn start_of(variable: usize) -> usize {
    if variable == 0 { WEIGHT } else { DELAY + variable }
}

fn homes(terms: &Terms, synapse: &Synapse, wiring: &Wiring) -> Vec<Home> {
    let change = |rule: &[(Term, Term)], variable: usize| {
        rule.iter().find(|(leaf, _)| *leaf == synapse.variables[variable].leaf).map(|change| change.1)
    };
    let changes = |variable| [change(&synapse.on_pre, variable), change(&synapse.on_post, variable)];
    let first_guess = |variable| match changes(variable) {
        _ if wiring.constants[start_of(variable)].is_none() => Home::Synapse,
        [None, _] => Home::Target,
        [Some(_), None] if wiring.constants[DELAY].is_some() => Home::Source,
        _ => Home::Synapse,
    };
    let mut homes: Vec<Home> = (0..synapse.variables.len()).map(first_guess).collect();
    let strays = |variable: usize, homes: &[Home]| {
        terms.algebra.leaves_of(changes(variable).into_iter().flatten()).iter().any(|(_, leaf)| match leaf {
            Leaf::Synaptic(other) => homes[*other] != homes[variable],
            _ => !matches!(leaf, Leaf::Outer(_)),
        })
    };
    while let Some(variable) =
        (0..homes.len()).find(|variable| homes[*variable] != Home::Synapse && strays(*variable, &homes))
    {
        homes[variable] = Home::Synapse;
    }
    homes
}

/// A variable after `elapsed` steps.
fn drifted(graph: &mut Graph, variable: &State, elapsed: Term, step: f64) -> Term {
    let Motion::Rate(rate) = variable.motion else { return variable.leaf };
    let parts = graph.linear_parts(rate, variable.leaf).map(|parts| parts.map(Term::constant));
    let Some([Some(slope), Some(drive)]) = parts else { unreachable!("a trace was checked to be linear") };
    if slope == 0.0 {
        let gained = graph.scale(drive * step, elapsed);
        return graph.add(variable.leaf, gained);
    }
    let (rest, exponent) = (Term::Constant(-drive / slope), graph.scale(slope * step, elapsed));
    let (excess, kept) = (graph.subtract(variable.leaf, rest), graph.unary(Operation::Exp, exponent));
    let left = graph.multiply(excess, kept);
    graph.add(left, rest)
}

impl Rules {
    pub fn new(
        terms: &mut Terms,
        columns: &mut Columns,
        synapse: &Synapse,
        wiring: &Wiring,
        clock: Clock,
    ) -> Self {
        let homes = homes(terms, synapse, wiring);
        let elapsed = HOMES.map(|home| terms.algebra.add_leaf(Leaf::Hidden(home as usize)));
        let present = |(variable, home): (&State, &Home)| {
            (variable.leaf, drifted(&mut terms.algebra.graph, variable, elapsed[*home as usize], clock.step))
        };
        let present: Vec<(Term, Term)> = synapse.variables.iter().zip(&homes).map(present).collect();
        let is_timed = HOMES
            .map(|home| present.iter().zip(&homes).any(|((leaf, value), own)| *own == home && leaf != value));
        let mut part = |rule: &[(Term, Term)], home: Home| {
            let mut changes: Vec<(Outlet, Term)> = Vec::new();
            for (leaf, value) in rule {
                match terms.algebra.leaf(*leaf) {
                    Some(Leaf::Synaptic(variable)) => changes
                        .extend((homes[variable] == home).then_some((Outlet::Variable(variable), *value))),
                    _ if home == Home::Synapse => changes
                        .extend(columns.holding(terms, *leaf).map(|slot| (Outlet::Column(slot), *value))),
                    _ => {}
                }
            }
            let is_idle = changes.is_empty();
            for (variable, (leaf, value)) in present.iter().enumerate() {
                if !is_idle
                    && homes[variable] == home
                    && leaf != value
                    && rule.iter().all(|(changed, _)| changed != leaf)
                {
                    changes.push((Outlet::Variable(variable), *leaf));
                }
            }
            let (outlets, values): (Vec<Outlet>, Vec<Term>) = changes.into_iter().unzip();
            let values = terms.algebra.graph.replace(&values, &present);
            let values = terms.expand(&values, false);
            terms.classify();
            let mut shared = std::mem::take(&mut terms.shared);
            let batch = Batch::new(&terms.algebra.graph, &values, |term| match terms.algebra.leaf(term) {
                Some(Leaf::Synaptic(variable)) => Some(Feed::Variable(variable)),
                Some(Leaf::Hidden(home)) => Some(Feed::Elapsed(HOMES[home])),
                Some(Leaf::Source) => Some(Feed::Source),
                _ => columns.feed(terms, &mut shared, term).map(Feed::Neuron),
            });
            terms.shared = shared;
            Part { home, batch, outlets }
        };
        let on_pre = [part(&synapse.on_pre, Home::Synapse), part(&synapse.on_pre, Home::Source)];
        let on_post = [part(&synapse.on_post, Home::Synapse), part(&synapse.on_post, Home::Target)];
        Self { homes, is_timed, on_pre, on_post }
    }

    pub fn bytes_per_synapse(&self) -> usize {
        let numbers = self.homes.iter().filter(|home| **home == Home::Synapse).count()
            + usize::from(self.is_timed[Home::Synapse as usize]);
        4 + 8 * (numbers + usize::from(!self.on_post[0].batch.is_empty()))
    }
}

/// The places of a batch of events among the values of one home.
#[derive(Clone, Copy)]
enum Places<'a> {
    One(usize),
    From(usize),
    Listed(&'a [u32]),
}

impl Places<'_> {
    #[inline(always)]
    fn read(self, from: &[f64], values: &mut [f64]) {
        match self {
            Self::One(place) => values.fill(from[place]),
            Self::From(start) => values.copy_from_slice(&from[start..][..values.len()]),
            Self::Listed(places) => gather(from, places, values),
        }
    }

    #[inline(always)]
    fn write(self, to: &mut [f64], values: impl ExactSizeIterator<Item = f64>) {
        match self {
            Self::One(start) | Self::From(start) => {
                to[start..][..values.len()].iter_mut().zip(values).for_each(|(old, new)| *old = new)
            }
            Self::Listed(places) => {
                places.iter().zip(values).for_each(|(place, value)| to[*place as usize] = value)
            }
        }
    }

    fn at(self, event: usize) -> usize {
        match self {
            Self::One(place) => place,
            Self::From(start) => start + event,
            Self::Listed(places) => places[event] as usize,
        }
    }
}

/// The variables of one thread's synapses.
struct Store {
    homes: Vec<Home>,
    variables: Vec<Vec<f64>>,
    /// For each home that needs them, the ticks at which its variables were last brought up to date.
    stamps: [Vec<f64>; 3],
    /// The numbers within their populations of the first source and of the first neuron of the share.
    firsts: [usize; 2],
}

impl Store {
    /// Runs up to a block of events, of which no two change the same value.
    #[inline]
    fn run(
        &mut self,
        part: &mut Part,
        (count, places): (usize, [Places; 3]),
        tick: u64,
        shared: &[f64],
        frame: &mut Frame,
    ) {
        let [_, sources, targets] = places;
        let (first_source, first_target) = self.firsts.into();
        part.batch.run(count, |feed, values| match feed {
            Feed::Neuron(recipe::Feed::Column(slot)) => targets.read(frame.column(*slot), values),
            Feed::Neuron(recipe::Feed::Shared(index)) => values.fill(shared[*index]),
            Feed::Neuron(recipe::Feed::Fresh(sampler)) => {
                values.chunks_mut(1).enumerate().for_each(|(event, value)| {
                    sampler.fill(
                        [
                            tick,
                            (sources.at(event) as u64) << u32::BITS
                                | (first_target + targets.at(event)) as u64,
                        ],
                        value,
                    );
                })
            }
            Feed::Variable(variable) => {
                places[self.homes[*variable] as usize].read(&self.variables[*variable], values)
            }
            Feed::Elapsed(home) => {
                places[*home as usize].read(&self.stamps[*home as usize], values);
                values.iter_mut().for_each(|stamp| *stamp = tick as f64 - *stamp);
            }
            Feed::Source => values
                .iter_mut()
                .enumerate()
                .for_each(|(event, value)| *value = (first_source + sources.at(event)) as f64),
        });
        let own = places[part.home as usize];
        for (outlet, values) in part.outlets.iter().zip(part.batch.outputs(count)) {
            match outlet {
                Outlet::Column(slot) => targets.write(frame.column_mut(*slot), values.iter().copied()),
                Outlet::Variable(variable) => {
                    own.write(&mut self.variables[*variable], values.iter().copied())
                }
            }
        }
        if !self.stamps[part.home as usize].is_empty() {
            own.write(&mut self.stamps[part.home as usize], std::iter::repeat_n(tick as f64, count));
        }
    }

    /// Runs the part of a rule that belongs to the neurons that fired.
    fn run_own(&mut self, part: &mut Part, fired: &[u32], tick: u64, shared: &[f64], frame: &mut Frame) {
        for fired in fired.chunks(BLOCK) {
            if !part.batch.is_empty() {
                self.run(part, (fired.len(), [Places::Listed(fired); 3]), tick, shared, frame);
            }
        }
    }
}

/// The synapses target by target.
#[derive(Default)]
struct Incoming {
    starts: Vec<u32>,
    synapses: Vec<u32>,
    sources: Vec<u32>,
}

impl Incoming {
    fn new(synapses: &Synapses<u32>, targets: usize) -> Self {
        let mut starts = vec![0_u32; targets + 2];
        synapses.targets.iter().for_each(|target| starts[*target as usize + 2] += 1);
        for target in 2..starts.len() {
            starts[target] += starts[target - 1];
        }
        let mut incoming = Self {
            starts,
            synapses: vec![0; synapses.targets.len()],
            sources: vec![0; synapses.targets.len()],
        };
        for (source, row) in (0..).zip(synapses.starts.windows(2)) {
            for synapse in row[0]..row[1] {
                let cursor = &mut incoming.starts[synapses.targets[synapse as usize] as usize + 1];
                let place = std::mem::replace(cursor, *cursor + 1) as usize;
                (incoming.synapses[place], incoming.sources[place]) = (synapse, source);
            }
        }
        incoming
    }
}

pub(super) struct Plastic {
    rules: Rules,
    synapses: Synapses<u32>,
    incoming: Incoming,
    store: Store,
    /// The targets in this share, counted within their population.
    targets: std::ops::Range<u32>,
    fired: Vec<u32>,
}

impl Plastic {
    pub fn new(
        rules: &Rules,
        wiring: &mut Wiring,
        cells: &Cells,
        clock: Clock,
        tally: &mut Tally,
    ) -> Result<Self, Mistake> {
        let kept: Vec<usize> = (0..rules.homes.len())
            .filter(|variable| rules.homes[*variable] == Home::Synapse)
            .map(start_of)
            .collect();
        let mut synapses = Synapses::new(wiring, cells, &kept, clock, tally)?;
        let counts = [synapses.targets.len(), wiring.projection.from.range.len(), cells.neurons.len()];
        let values = |(variable, home): (usize, &Home)| match wiring.constants[start_of(variable)]
            .filter(|_| *home != Home::Synapse)
        {
            Some(start) => vec![start; counts[*home as usize]],
            None => std::mem::take(&mut synapses.values[start_of(variable)]),
        };
        let store = Store {
            homes: rules.homes.clone(),
            variables: rules.homes.iter().enumerate().map(values).collect(),
            stamps: HOMES
                .map(|home| vec![0.0; if rules.is_timed[home as usize] { counts[home as usize] } else { 0 }]),
            firsts: [wiring.projection.from.range.start, cells.neurons.start],
        };
        let incoming = if rules.on_post[0].batch.is_empty() {
            Incoming::default()
        } else {
            Incoming::new(&synapses, cells.neurons.len())
        };
        let own = cells.share_of(&wiring.projection.to.range);
        let targets = (cells.neurons.start + own.start) as u32..(cells.neurons.start + own.end) as u32;
        Ok(Self { rules: rules.clone(), synapses, incoming, store, targets, fired: Vec::new() })
    }
}

impl Pathway for Plastic {
    fn deliver(&mut self, [from, to]: [&Log; 2], tick: u64, shared: &[f64], frame: &mut Frame) {
        let Self {
            rules: Rules { on_pre, on_post, .. },
            synapses: Synapses { starts, targets, schedule, .. },
            incoming,
            store,
            fired,
            ..
        } = self;
        fired.clear();
        schedule.each_arrival(starts, from, tick, |source, row| {
            fired.push(source);
            for (start, targets) in row.clone().step_by(BLOCK).zip(targets[row].chunks(BLOCK)) {
                let places = [Places::From(start), Places::One(source as usize), Places::Listed(targets)];
                if !on_pre[0].batch.is_empty() {
                    store.run(&mut on_pre[0], (targets.len(), places), tick, shared, frame);
                }
            }
        });
        store.run_own(&mut on_pre[1], fired, tick, shared, frame);

        fired.clear();
        fired.extend(within(to.at(tick), &self.targets).iter().map(|neuron| neuron - store.firsts[1] as u32));
        for &target in fired.iter().filter(|_| !incoming.starts.is_empty()) {
            let column =
                incoming.starts[target as usize] as usize..incoming.starts[target as usize + 1] as usize;
            for (synapses, sources) in
                incoming.synapses[column.clone()].chunks(BLOCK).zip(incoming.sources[column].chunks(BLOCK))
            {
                let places =
                    [Places::Listed(synapses), Places::Listed(sources), Places::One(target as usize)];
                store.run(&mut on_post[0], (synapses.len(), places), tick, shared, frame);
            }
        }
        store.run_own(&mut on_post[1], fired, tick, shared, frame);
    }

    fn weights(&self) -> Vec<(usize, usize, f64)> {
        let Store { homes, variables, firsts, .. } = &self.store;
        let rows = self.synapses.starts.windows(2).enumerate();
        let pairs = rows.flat_map(|(source, row)| {
            (row[0] as usize..row[1] as usize).map(move |synapse| (source, synapse))
        });
        let describe = |(source, synapse): (usize, usize)| {
            let target = self.synapses.targets[synapse] as usize;
            (
                firsts[0] + source,
                firsts[1] + target,
                variables[0][[synapse, source, target][homes[0] as usize]],
            )
        };
        pairs.map(describe).collect()
    }
}
