//! A network after checking: populations and projections, with their equations as terms of one graph.

mod cell;
mod equations;
mod events;
mod order;
mod population;
mod projection;
mod signals;
mod synapse;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use petgraph::graph::{DiGraph, NodeIndex};

pub(crate) use cell::{Cell, Detector};
pub(crate) use equations::{formula, statements};
pub(crate) use events::{Direction, Event, at_start, events_of};
pub(super) use signals::Signals;

use super::flatten::Flattener;
use super::{Name, Rows};
use crate::error::Span;
use crate::expr::{Dimension, Graph, Lowered, Lowering, Term, Variable};
use crate::random::Key;

/// The population that a model's own `equations` make.
pub(crate) const OWN_POPULATION: &str = "equations";

/// In seconds, of a network that needs a clock and names none.
pub(crate) const DEFAULT_STEP: f64 = 1e-4;
/// The most states that are solved under error control.
pub(crate) const MOST_STATES: usize = 500;

#[derive(Clone, Debug, Default)]
pub(crate) struct Network {
    pub algebra: Algebra,
    pub circuitry: DiGraph<Population, Projection, usize>,
    /// The signals of populations that measures and recordings read.
    pub readouts: Vec<Readout>,
    /// The variables that are stored neuron by neuron.
    pub arrays: Vec<Recording>,
    /// The populations whose spikes are stored.
    pub rasters: Vec<usize>,
    /// What is allowed, but may not be meant.
    pub notes: Vec<String>,
}

/// Terms, and what their signals stand for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Algebra {
    pub graph: Graph,
    pub leaves: Vec<Leaf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Leaf {
    /// One of a population's states.
    State(usize),
    /// What rate projections add to one of its parameters.
    Summed(usize),
    /// The number of the neuron, or of a synapse's target, within its population.
    Index,
    /// A term of the netlist's graph: of time, inputs and the circuit.
    Outer(Term),
    /// A random number that each neuron or synapse draws once.
    Frozen(Law, Key),
    /// One that is drawn anew at each use.
    Fresh(Law, Key),
    /// White noise of unit intensity, in 1/√s.
    White(Key),
    /// A train of unit impulses at this rate.
    Shot(Term, Key),
    /// The number of a synapse's source within its population.
    Source,
    Distance,
    /// One of a synapse's variables, of which the weight is the first.
    Synaptic(usize),
    /// One of the model's inputs, at the start of a step or else at its middle.
    Input {
        index: usize,
        is_midway: bool,
    },
    /// One of the netlist's signals that the circuit gives, as it was at the last tick.
    Circuit(usize),
    /// One of the network's readouts.
    Readout(usize),
    /// A value that the engine keeps for itself, under a number of its own.
    Hidden(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    /// On [0, 1).
    Uniform,
    Normal,
    Exponential,
    /// Counts of this mean.
    Poisson(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    Exact,
    Euler,
    ExponentialEuler,
    ExponentialMidpoint,
    Midpoint,
    RungeKutta,
}

impl Method {
    pub const NAMES: [&str; 6] =
        ["exact", "euler", "exponential_euler", "exponential_midpoint", "rk2", "rk4"];
    const ALL: [Self; 6] = [
        Self::Exact,
        Self::Euler,
        Self::ExponentialEuler,
        Self::ExponentialMidpoint,
        Self::Midpoint,
        Self::RungeKutta,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|position| Self::ALL[position])
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Population {
    pub name: Name,
    pub size: usize,
    pub lattice: Lattice,
    pub states: Vec<State>,
    /// The parameters that rate projections add to, and then the signals that are read of its own circuit.
    pub summed: Vec<String>,
    pub spike: Option<Spike>,
    pub events: Vec<Event>,
    /// Neurons and times, if its spikes are given.
    pub listed: Option<Arc<Rows>>,
    pub method: Option<(Method, Span)>,
    /// The circuit of which each neuron has a copy.
    pub cell: Option<Cell>,
    /// Makes it fire in place of its spike's condition, if that is a threshold in a circuit.
    pub detector: Option<Detector>,
    /// Every state, parameter and named expression.
    values: HashMap<String, Lowered>,
}

/// Where neurons lie: row by row, one unit apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lattice {
    pub columns: usize,
    pub rows: usize,
    pub wraps: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: Name,
    pub dimension: Dimension,
    pub leaf: Term,
    pub initial: Term,
    pub motion: Motion,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Motion {
    /// Its derivative.
    Rate(Term),
    /// An Ornstein-Uhlenbeck process of unit variance, with this correlation time.
    Coloured(Term, Key),
}

#[derive(Clone, Debug)]
pub(crate) struct Spike {
    pub when: Term,
    /// Whether it fires only where the condition becomes true, as it must if no reset can end a circuit's.
    pub is_edge: bool,
    /// The leaves that change, with their new values in terms of the old.
    pub then: Vec<(Term, Term)>,
    pub refractory: (f64, Span),
    /// The states that rest while it is refractory.
    pub hold: Vec<usize>,
}

/// Neighbouring neurons of one population.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Neurons {
    pub population: usize,
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Projection {
    pub name: Name,
    pub key: Key,
    pub from: Neurons,
    pub to: Neurons,
    pub connection: Connection,
    pub allows_self: bool,
    pub weight: Term,
    pub weight_dimension: Dimension,
    pub delay: (Term, Span),
    pub effect: Effect,
}

#[derive(Clone, Debug)]
pub(crate) enum Connection {
    OneToOne,
    AllToAll,
    Probability(f64),
    InDegree(usize),
    Kernel {
        radius: f64,
        probability: Term,
    },
    /// A row for each target, of factors on the weight. Zeros are no synapses.
    Matrix(Arc<Rows>),
    /// Source, target, factor on the weight, and delay or NaN; sorted by target and then source.
    List(Arc<[[f64; 4]]>),
}

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    /// A spike adds the weight to this state.
    Kick(usize),
    /// The weight times `output` is part of a sum. `round` is how many projections must have acted, one after
    /// the other, before `output` is known.
    Rate {
        output: Term,
        summed: usize,
        round: usize,
    },
    Rules(Synapse),
}

#[derive(Clone, Debug)]
pub(crate) struct Synapse {
    /// The weight first. Each one's derivative is linear in itself, and depends on nothing else.
    pub variables: Vec<State>,
    pub on_pre: Vec<(Term, Term)>,
    pub on_post: Vec<(Term, Term)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Readout {
    pub neurons: Neurons,
    pub kind: ReadoutKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ReadoutKind {
    Mean(Term),
    /// Spikes a neuron and second, filtered with this time constant.
    Rate(f64),
}

#[derive(Clone, Debug)]
pub(crate) struct Recording {
    pub name: String,
    pub unit: String,
    pub neurons: Neurons,
    pub term: Term,
}

impl Algebra {
    pub fn add_leaf(&mut self, leaf: Leaf) -> Term {
        add_leaf(&mut self.graph, &mut self.leaves, leaf)
    }

    pub fn leaf(&self, term: Term) -> Option<Leaf> {
        match self.graph.as_variable(term)? {
            Variable::Signal(index) => Some(self.leaves[index as usize]),
            _ => None,
        }
    }

    /// The leaves that some terms depend on, each with its own term.
    pub fn leaves_of(&self, terms: impl IntoIterator<Item = Term>) -> Vec<(Term, Leaf)> {
        leaves_of(&self.graph, &self.leaves, terms)
    }
}

fn add_leaf(graph: &mut Graph, leaves: &mut Vec<Leaf>, leaf: Leaf) -> Term {
    leaves.push(leaf);
    graph.variable(Variable::Signal(leaves.len() as u32 - 1))
}

fn leaves_of(graph: &Graph, leaves: &[Leaf], terms: impl IntoIterator<Item = Term>) -> Vec<(Term, Leaf)> {
    let leaf = |term| match graph.as_variable(term)? {
        Variable::Signal(index) => Some((term, leaves[index as usize])),
        _ => None,
    };
    graph.reachable(terms).into_iter().map(Term::Node).filter_map(leaf).collect()
}

impl Network {
    pub fn is_empty(&self) -> bool {
        self.circuitry.node_count() == 0
    }

    pub fn population(&self, index: usize) -> &Population {
        &self.circuitry[NodeIndex::new(index)]
    }

    pub fn populations(&self) -> impl Iterator<Item = &Population> + Clone {
        self.circuitry.raw_nodes().iter().map(|node| &node.weight)
    }

    pub fn projections(&self) -> impl Iterator<Item = &Projection> + Clone {
        self.circuitry.raw_edges().iter().map(|edge| &edge.weight)
    }

    pub fn projection(&self, index: usize) -> &Projection {
        &self.circuitry.raw_edges()[index].weight
    }

    /// The names of those readouts that follow something outside the network with no state between.
    pub fn instant_readouts(&self) -> impl Iterator<Item = String> {
        self.readouts.iter().filter_map(|readout| {
            let (ReadoutKind::Mean(term), population) =
                (readout.kind, self.population(readout.neurons.population))
            else {
                return None;
            };
            self.algebra.leaves_of([term]).iter().find(|(_, leaf)| matches!(leaf, Leaf::Outer(_)))?;
            Some(population.signal_name(None, population.name_around(&self.algebra.graph, term)?))
        })
    }

    pub fn neuron_count(&self) -> usize {
        self.populations().map(|population| population.size).sum()
    }

    pub fn state_count(&self) -> usize {
        self.populations().map(|population| population.size * population.states.len()).sum()
    }
}

impl Population {
    pub fn fires(&self) -> bool {
        self.spike.is_some() || self.listed.is_some()
    }

    pub fn whole(&self, index: usize) -> Neurons {
        Neurons { population: index, range: 0..self.size }
    }

    /// The innermost parameter or named expression that holds a part.
    pub fn name_around(&self, graph: &Graph, part: Term) -> Option<&str> {
        let holders = self.values.iter().filter_map(|(name, value)| {
            let nodes = graph.reachable([(*value)?.term]);
            nodes.iter().any(|node| Term::Node(*node) == part).then_some((nodes.len(), name.as_str()))
        });
        holders.min().map(|(_, name)| name)
    }

    /// The name by which a model knows one of its variables, for some neurons or for all.
    pub fn signal_name(&self, neuron: Option<usize>, variable: &str) -> String {
        match neuron.filter(|_| self.size > 1) {
            _ if self.name.text == OWN_POPULATION => variable.into(),
            Some(neuron) => format!("{}[{neuron}].{variable}", self.name.text),
            None => format!("{}.{variable}", self.name.text),
        }
    }
}

impl Projection {
    /// Whether every synapse has a delay, so that its sum needs nothing of the present.
    pub fn is_delayed(&self) -> bool {
        let is_listed =
            matches!(&self.connection, Connection::List(rows) if rows.iter().any(|row| !row[3].is_nan()));
        !is_listed && self.delay.0.constant().is_some_and(|delay| delay > 0.0)
    }
}

/// The terms of a network while it is being checked.
struct Book {
    lowering: Lowering,
    leaves: Vec<Leaf>,
    outer: HashMap<u32, Term>,
    index: Term,
    notes: Vec<String>,
}

impl Book {
    fn new() -> Self {
        let mut book = Self {
            lowering: Lowering::of_equations(),
            leaves: Vec::new(),
            outer: HashMap::default(),
            index: Term::ZERO,
            notes: Vec::new(),
        };
        book.index = book.add_leaf(Leaf::Index);
        book
    }

    fn add_leaf(&mut self, leaf: Leaf) -> Term {
        add_leaf(&mut self.lowering.graph, &mut self.leaves, leaf)
    }

    fn leaves_of(&self, term: Term) -> Vec<(Term, Leaf)> {
        leaves_of(&self.lowering.graph, &self.leaves, [term])
    }
}

impl Flattener<'_> {
    /// Checks the populations and then the projections. Afterwards expressions can name their signals.
    pub(super) fn flatten_network(&mut self) {
        if self.model.equations.is_none() && self.model.network.is_empty() {
            return;
        }
        let mut book = Book::new();
        let mut network = Network::default();
        self.add_populations(&mut book, &mut network);
        self.signals.note_populations(&network);
        self.add_projections(&mut book, &mut network);
        order::number_rounds(&mut book, &mut network);
        for mistake in book.lowering.mistakes {
            self.report::<()>(mistake);
        }
        network.notes = book.notes;
        network.algebra = Algebra { graph: book.lowering.graph, leaves: book.leaves };
        self.signals.network = network;
    }
}
