//! A model after checking: subcircuits expanded, names resolved, and values in SI.

use std::rc::Rc;
use std::sync::Arc;

use super::network::{Network, Neurons};
use super::schema::{Kind, Schema};
use super::{Name, Rows};
use crate::error::Span;
use crate::expr::{Dimension, Graph, Term, Typed, Unit, Variable};
use crate::random::Key;

/// The index of a node in [`Netlist::nodes`].
pub(crate) type NodeId = u32;
pub(crate) const GROUND: NodeId = 0;

#[derive(Clone, Debug)]
pub(crate) struct Netlist {
    /// Whether every element could be placed, mistaken values aside.
    pub is_whole: bool,
    /// The root of every random stream.
    pub key: Key,
    pub graph: Graph,
    /// For each latch of the graph, the expression or element that it belongs to.
    pub latch_owners: Vec<Name>,
    /// With the place of each one's first mention.
    pub nodes: Vec<Name>,
    pub elements: Vec<(Name, Resolved)>,
    /// The waves among the model's inputs.
    pub inputs: Vec<(Name, Resolved)>,
    pub network: Network,
    /// The network, if it has been unfolded: its unknowns, the neurons of its arrays, and how many synapses it has.
    pub quantities: Vec<Quantity>,
    pub array_probes: Vec<Probe>,
    pub synapses: u64,
    /// What passes between a circuit and a network on a clock, as indices into `signals` with their terms.
    pub links: Vec<(usize, Term)>,
    /// The events of an unfolded network.
    pub resets: Vec<Reset>,
    /// What the graph's `Variable::Signal`s stand for.
    pub signals: Vec<Signal>,
    pub parameters: Vec<(String, Typed)>,
    pub settings: Resolved,
    pub initial: Option<Vec<StartingValue>>,
    pub hold: Vec<StartingValue>,
    pub guess: Vec<StartingValue>,
    /// Whether the default signals are stored, besides those in `record`.
    pub records_all: bool,
    pub record: Vec<Probe>,
    pub measures: Vec<(Name, Resolved)>,
    pub analyses: Vec<Resolved>,
    pub training: Option<Resolved>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Signal {
    Voltage(NodeId),
    /// The current into one terminal of an element; terminals count in the order of its fields.
    Current {
        element: usize,
        terminal: usize,
    },
    /// A field of an earlier measure.
    Reading {
        measure: usize,
        field: Name,
    },
    /// An index into [`Netlist::inputs`].
    Input(usize),
    /// One of the network's readouts.
    Readout(usize),
    /// An index into [`Netlist::quantities`].
    Quantity(usize),
    /// Its name was reported as a mistake.
    Unknown,
}

/// An unknown that has an equation of its own.
#[derive(Clone, Debug)]
pub(crate) struct Quantity {
    pub name: Name,
    pub dimension: Dimension,
    pub behaviour: Behaviour,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Behaviour {
    Rate {
        rate: Term,
        initial: f64,
    },
    Value(Term),
    /// An Ornstein-Uhlenbeck process of unit variance.
    Noise {
        correlation: f64,
        key: Key,
    },
}

/// New values for some quantities, which they take when any of some latches falls from one to zero.
#[derive(Clone, Debug)]
pub(crate) struct Reset {
    pub latches: Vec<usize>,
    pub changes: Vec<(usize, Term)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StartingValue {
    /// An index into [`Netlist::signals`].
    pub signal: usize,
    pub span: Span,
    pub value: f64,
}

/// An expression to be stored or measured.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub name: Name,
    pub value: Typed,
    pub phasor: Phasor,
}

/// A probe as an AC analysis sees it: the signal within its outermost function, and what that function takes from it.
#[derive(Clone, Debug)]
pub(crate) struct Phasor {
    pub name: String,
    pub value: Typed,
    pub view: View,
}

impl Probe {
    /// One that an AC analysis takes as it is.
    pub fn plain(name: Name, value: Typed) -> Self {
        Self { phasor: Phasor { name: name.text.clone(), value, view: View::Whole }, name, value }
    }

    pub fn unit(&self) -> String {
        match self.phasor.view {
            View::Decibels => "dB".into(),
            View::Radians => "rad".into(),
            View::Degrees => "deg".into(),
            _ => self.value.dimension.symbol(),
        }
    }
}

impl Netlist {
    /// That of the longest transient, or zero.
    pub fn longest_duration(&self) -> f64 {
        let transients = self.analyses.iter().filter(|analysis| analysis.kind() == Kind::Transient);
        transients.filter_map(|transient| transient.optional("duration")).fold(0.0, f64::max)
    }

    /// Notes every signal of the circuit and of the network, for the two to exchange at each tick.
    pub fn link(&mut self) {
        let passes = |index: &usize| {
            matches!(self.signals[*index], Signal::Voltage(_) | Signal::Current { .. } | Signal::Readout(_))
        };
        self.links = (0..self.signals.len())
            .filter(passes)
            .map(|index| (index, self.graph.variable(Variable::Signal(index as u32))))
            .collect();
    }

    /// A signal that no expression has named.
    pub fn add_signal(&mut self, signal: Signal) -> Term {
        self.signals.push(signal);
        self.graph.variable(Variable::Signal(self.signals.len() as u32 - 1))
    }

    /// Puts the node voltages and inductor currents before the other recorded signals, if they are wanted.
    pub fn record_defaults(&mut self) {
        if !std::mem::take(&mut self.records_all) {
            return;
        }
        let voltages = self
            .nodes
            .iter()
            .enumerate()
            .skip(1)
            .map(|(node, name)| (name, "v", Signal::Voltage(node as NodeId), Unit::VOLT));
        let inductors =
            self.elements.iter().enumerate().filter(|(_, (_, element))| element.kind() == Kind::Inductor);
        let currents = inductors
            .map(|(element, (name, _))| (name, "i", Signal::Current { element, terminal: 0 }, Unit::AMPERE));
        let defaults = voltages.chain(currents).map(|(owner, letter, signal, unit)| {
            let term = self.graph.variable(Variable::Signal(self.signals.len() as u32));
            self.signals.push(signal);
            let name = Name::new([letter, "(", &owner.text, ")"].concat(), owner.span);
            Probe::plain(name, Typed { term, dimension: Dimension::Implied(unit) })
        });
        self.record.splice(..0, defaults);
    }
}

/// A real number to be had from a complex one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum View {
    Whole,
    Magnitude,
    Decibels,
    Radians,
    Degrees,
    Real,
    Imaginary,
}

impl View {
    pub const FUNCTIONS: [(&str, Self); 6] = [
        ("abs", Self::Magnitude),
        ("db", Self::Decibels),
        ("phase", Self::Radians),
        ("phase_deg", Self::Degrees),
        ("real", Self::Real),
        ("imag", Self::Imaginary),
    ];
}

/// An item with an entry for every field of its schema. Asking for a field that it lacks is a bug.
#[derive(Clone, Debug)]
pub(crate) struct Resolved {
    pub schema: &'static Schema,
    pub span: Span,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) enum Entry {
    /// Optional and not given, or mistaken.
    Absent,
    Node(NodeId),
    NodePair([NodeId; 2]),
    /// Indices into [`Netlist::signals`] of two inductors' currents.
    InductorPair([usize; 2]),
    Label(Box<Name>),
    Value(Typed, Span),
    Probe(Box<Probe>),
    Points(Arc<[(f64, f64)]>),
    Rows(Arc<Rows>),
    Neurons(Neurons),
    /// An index into the network's projections.
    Projection(usize),
    Flag(bool),
    Item(Rc<Resolved>),
    Items(Rc<[Resolved]>),
}

impl Resolved {
    pub fn kind(&self) -> Kind {
        self.schema.kind
    }

    pub fn entry(&self, field: &str) -> &Entry {
        &self.entries[self.schema.expect_index(field)]
    }

    pub fn optional(&self, field: &str) -> Option<f64> {
        match self.entry(field) {
            Entry::Value(value, _) => value.term.constant(),
            _ => None,
        }
    }

    /// A constant that is required or has a default.
    pub fn number(&self, field: &str) -> f64 {
        self.optional(field).unwrap_or(f64::NAN)
    }

    pub fn term(&self, field: &str) -> Term {
        match self.entry(field) {
            Entry::Value(value, _) => value.term,
            Entry::Probe(probe) => probe.value.term,
            _ => Term::Constant(f64::NAN),
        }
    }

    /// Where a field's value was written, or else where the item was.
    pub fn span_of(&self, field: &str) -> Span {
        match self.entry(field) {
            Entry::Value(_, span) if *span != Span::NONE => *span,
            Entry::Label(name) => name.span,
            Entry::Rows(rows) => rows.span,
            Entry::Probe(probe) => probe.name.span,
            _ => self.span,
        }
    }

    pub fn flag(&self, field: &str) -> bool {
        matches!(self.entry(field), Entry::Flag(true))
    }

    pub fn label(&self, field: &str) -> Option<&Name> {
        match self.entry(field) {
            Entry::Label(name) => Some(name),
            _ => None,
        }
    }

    pub fn rows(&self, field: &str) -> Option<&Arc<Rows>> {
        match self.entry(field) {
            Entry::Rows(rows) => Some(rows),
            _ => None,
        }
    }

    pub fn item(&self, field: &str) -> Option<&Self> {
        match self.entry(field) {
            Entry::Item(item) => Some(item),
            _ => None,
        }
    }

    /// The signals that it reads, in its own fields and in those of the items within it.
    pub fn probes(&self) -> Vec<&Probe> {
        let mut probes = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::Probe(probe) => probes.push(&**probe),
                Entry::Item(item) => probes.extend(item.probes()),
                _ => {}
            }
        }
        probes
    }

    /// The nodes of an element's terminals.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.entries
            .iter()
            .flat_map(|entry| match entry {
                Entry::Node(node) => std::slice::from_ref(node),
                Entry::NodePair(nodes) => nodes,
                _ => &[],
            })
            .copied()
    }
}
