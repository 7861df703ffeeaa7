//! The description of a model, as every file format reads into it and writes from it.

pub(crate) mod catalog;
mod flatten;
mod inputs;
pub(crate) mod library;
mod measures;
pub(crate) mod netlist;
pub(crate) mod network;
mod resolve;
mod rows;
pub(crate) mod schema;
mod scope;
mod set;
mod size;
mod vary;

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Sources, Span};
use crate::expr::{Expr, Function, Statements};
pub(crate) use flatten::flatten;
pub(crate) use rows::Rows;
use schema::{Kind, Schema};
pub(crate) use set::Target;
pub(crate) use size::ELEMENT_LIMIT;
pub(crate) use vary::{Spread, Varied, between, share_of};

/// A circuit or a network with its parameters, measures and analyses, or a feedforward network to train.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) sources: Sources,
    /// The files that it was read from, which no output may replace.
    pub(crate) files: Vec<PathBuf>,
    /// What the reader has to tell about the file, such as lines that it passed over.
    pub(crate) notes: Vec<String>,
    /// Whether the reader had to leave definitions out, so that checking would only echo its mistakes.
    pub(crate) damaged: bool,
    pub(crate) title: String,
    /// Of all random numbers.
    pub(crate) seed: u64,
    pub(crate) top: Block,
    /// Named groups of overrides, of which `--set set=NAME` applies one.
    pub(crate) sets: Vec<(Name, Vec<(Name, Expr)>)>,
    /// Waves that any expression may name.
    pub(crate) inputs: Vec<(Name, Item)>,
    /// The model's own equations, as a [`Kind::Neuron`].
    pub(crate) equations: Option<Item>,
    pub(crate) network: NetworkSection,
    /// Of kind [`Kind::Circuit`].
    pub(crate) settings: Item,
    /// Nodes that are the same inside every subcircuit.
    pub(crate) globals: Vec<Name>,
    /// The state at time zero. Without it, a transient starts at the operating point.
    pub(crate) initial: Option<Vec<Assignment>>,
    /// Node voltages that are held while the operating point of a transient is found.
    pub(crate) hold: Vec<Assignment>,
    /// Node voltages from which the search for any operating point starts.
    pub(crate) guess: Vec<Assignment>,
    /// Signals to store; the name `all` stands for the default ones. Empty means `all`.
    pub(crate) record: Vec<Expr>,
    pub(crate) measures: Vec<(Name, Item)>,
    pub(crate) analyses: Vec<Item>,
    /// Of kind [`Kind::Training`]. A model that has one has nothing to simulate.
    pub(crate) training: Option<Item>,
    /// A sweep or a bifurcation diagram that `astable run` is to make.
    pub(crate) study: Option<Item>,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            sources: Sources::default(),
            files: Vec::new(),
            notes: Vec::new(),
            damaged: false,
            title: String::new(),
            seed: 0,
            top: Block::default(),
            sets: Vec::new(),
            inputs: Vec::new(),
            equations: None,
            network: NetworkSection::default(),
            settings: Item::new(Kind::Circuit, Span::NONE),
            globals: Vec::new(),
            initial: None,
            hold: Vec::new(),
            guess: Vec::new(),
            record: Vec::new(),
            measures: Vec::new(),
            analyses: Vec::new(),
            training: None,
            study: None,
        }
    }
}

/// Each list holds items of the kind that it is named after.
#[derive(Clone, Debug, Default)]
pub(crate) struct NetworkSection {
    pub neurons: Vec<(Name, Item)>,
    pub synapses: Vec<(Name, Item)>,
    pub populations: Vec<(Name, Item)>,
    pub projections: Vec<Item>,
    /// Loading turns these into the others.
    pub trained: Vec<(Name, Item)>,
}

impl NetworkSection {
    pub fn is_empty(&self) -> bool {
        self.populations.is_empty() && self.projections.is_empty()
    }
}

/// The whole circuit or one subcircuit. A name that a block lacks is looked for in the block that placed it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub pins: Vec<Name>,
    /// In any order. An instance may override any of them.
    pub params: Vec<(Name, Expr)>,
    pub functions: Vec<(Name, Function)>,
    pub parts: Vec<(Name, Item)>,
    pub subcircuits: Vec<(Name, Block)>,
    pub elements: Vec<(Name, Item)>,
    /// Starting values within each instance of a subcircuit; they join the model's `initial`, or else its `hold`.
    pub initial: Vec<Assignment>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), span }
    }
}

/// A signal, such as `v(node)`, `i(inductor)` or `left.r`, and its value.
pub(crate) type Assignment = (Expr, Expr);

/// An element, part, wave, measure or analysis: a kind, and those of its fields that were given.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub schema: &'static Schema,
    pub span: Span,
    /// Each with its index in the schema.
    given: Vec<(usize, Value)>,
    /// Whether the reader has reported a field that it could not read, so that none is reported as missing too.
    pub damaged: bool,
}

/// Which of these a field holds is stated by its [`schema::Holds`].
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Name(Name),
    Names(Vec<Name>),
    Expr(Expr),
    Points(Vec<(Expr, Expr)>),
    Rows(Arc<Rows>),
    Flag(bool),
    Item(Box<Item>),
    Items(Vec<Item>),
    Bindings(Vec<(Name, Expr)>),
    Statements(Arc<Statements>),
}

impl Item {
    pub fn new(kind: Kind, span: Span) -> Self {
        Self { schema: kind.schema(), span, given: Vec::new(), damaged: false }
    }

    pub fn with(kind: Kind, span: Span, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let mut item = Self::new(kind, span);
        fields.into_iter().for_each(|(field, value)| drop(item.set(field, value)));
        item
    }

    /// A voltage or a current source between two nodes.
    pub fn source(kind: Kind, nodes: [&Name; 2], wave: Self) -> Self {
        let (ends, span) =
            (if kind == Kind::Voltage { ["plus", "minus"] } else { ["from", "to"] }, wave.span);
        let ends = ends.into_iter().zip(nodes.map(|node| Value::Name(node.clone())));
        Self::with(kind, span, ends.chain([("wave", Value::Item(Box::new(wave)))]))
    }

    pub fn kind(&self) -> Kind {
        self.schema.kind
    }

    /// The value of one of the schema's fields, if it was given.
    pub fn get(&self, field: &str) -> Option<&Value> {
        let index = self.schema.expect_index(field);
        self.given.iter().find(|(given, _)| *given == index).map(|(_, value)| value)
    }

    /// Sets one of the schema's fields, and returns what it replaces.
    pub fn set(&mut self, field: &str, value: Value) -> Option<Value> {
        let index = self.schema.expect_index(field);
        match self.given.binary_search_by_key(&index, |(given, _)| *given) {
            Ok(place) => Some(std::mem::replace(&mut self.given[place].1, value)),
            Err(place) => {
                self.given.insert(place, (index, value));
                None
            }
        }
    }

    pub fn remove(&mut self, field: &str) -> Option<Value> {
        let index = self.schema.expect_index(field);
        let place = self.given.iter().position(|(given, _)| *given == index)?;
        Some(self.given.remove(place).1)
    }

    /// Takes from a transient what would put it on a clock.
    pub fn remove_clock(&mut self) {
        self.remove("step");
        self.remove("method");
    }

    /// The given fields, in the order of the schema.
    pub fn fields(&self) -> impl Iterator<Item = (&'static schema::Field, &Value)> {
        self.given.iter().map(|(index, value)| (&self.schema.fields[*index], value))
    }
}
