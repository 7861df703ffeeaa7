//! The terms of a network as the engine sees them: what each depends on, and the values that all neurons share.

use foldhash::HashMap;

use super::clock::Clock;
use super::machine::{Batch, Division};
use crate::error::Mistake;
use crate::expr::{Node, Term, Variable};
use crate::model::netlist::{Netlist, Signal};
use crate::model::network::{Algebra, Leaf};
use crate::wave::{Segment, Wave};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Constant,
    /// Differs among the neurons, and never changes.
    Fixed,
    /// Changes, and is the same for all.
    Shared,
    Varying,
}

pub(super) struct Terms<'n> {
    pub netlist: &'n Netlist,
    pub algebra: Algebra,
    classes: Vec<Class>,
    imported: HashMap<(u32, bool), Term>,
    /// Those that are worked out once a step.
    pub shared: Vec<Term>,
}

impl<'n> Terms<'n> {
    pub fn new(netlist: &'n Netlist) -> Self {
        let algebra = netlist.network.algebra.clone();
        Self { netlist, algebra, classes: Vec::new(), imported: HashMap::default(), shared: Vec::new() }
    }

    /// Classes every term that there is by now.
    pub fn classify(&mut self) {
        for index in self.classes.len() as u32..self.algebra.graph.node_count() {
            let join = |a, b| match (a, b) {
                (Class::Constant, class) | (class, Class::Constant) => class,
                _ if a == b => a,
                _ => Class::Varying,
            };
            let class = match (self.algebra.graph.node(index), self.algebra.leaf(Term::Node(index))) {
                (Node::Operation(_, operands), _) => {
                    operands.map(|operand| self.class(operand)).into_iter().fold(Class::Constant, join)
                }
                (_, Some(Leaf::Index | Leaf::Frozen(..))) => Class::Fixed,
                (_, None | Some(Leaf::Outer(_) | Leaf::Input { .. } | Leaf::Circuit(_))) => Class::Shared,
                _ => Class::Varying,
            };
            self.classes.push(class);
        }
    }

    pub fn class(&self, term: Term) -> Class {
        match term {
            Term::Constant(_) => Class::Constant,
            Term::Node(index) => self.classes[index as usize],
        }
    }

    /// Whether a term stays as it is throughout a run.
    pub fn is_still(&mut self, term: Term) -> bool {
        self.classify();
        matches!(self.class(term), Class::Constant | Class::Fixed)
    }

    /// A term of the netlist's graph, in this one.
    pub fn import(&mut self, term: Term, is_midway: bool) -> Term {
        let Self { netlist, algebra: Algebra { graph, leaves }, imported, .. } = self;
        graph.import(&netlist.graph, term, &mut |graph, signal| {
            *imported.entry((signal, is_midway)).or_insert_with(|| {
                leaves.push(match netlist.signals[signal as usize] {
                    Signal::Input(index) => Leaf::Input { index, is_midway },
                    Signal::Readout(index) => Leaf::Readout(index),
                    _ => Leaf::Circuit(signal as usize),
                });
                graph.variable(Variable::Signal(leaves.len() as u32 - 1))
            })
        })
    }

    /// Spells out whatever some terms take from the rest of the model.
    pub fn expand(&mut self, terms: &[Term], is_midway: bool) -> Vec<Term> {
        let mut changes = Vec::new();
        for (term, leaf) in self.algebra.leaves_of(terms.iter().copied()) {
            if let Leaf::Outer(outer) = leaf {
                changes.push((term, self.import(outer, is_midway)));
            }
        }
        self.algebra.graph.replace(terms, &changes)
    }

    /// The place of a shared term among those that are worked out once a step.
    pub fn share(shared: &mut Vec<Term>, term: Term) -> usize {
        shared.iter().position(|known| *known == term).unwrap_or_else(|| {
            shared.push(term);
            shared.len() - 1
        })
    }

    pub fn scalars(&self, terms: &[Term]) -> Result<Scalars, Mistake> {
        let mut mistake = None;
        let batch = Batch::dividing(Division::Kept, &self.algebra.graph, terms, |term| {
            self.algebra.graph.as_variable(term)?;
            Some(match self.algebra.leaf(term) {
                Some(Leaf::Readout(index)) => Feed::Readout(index),
                Some(Leaf::Circuit(signal)) => Feed::Readout(self.netlist.network.readouts.len() + signal),
                Some(Leaf::Input { index, is_midway }) => match Wave::of_input(self.netlist, index) {
                    Ok(wave) => {
                        Feed::Input(Box::new((wave, Segment::steady(0.0, f64::NEG_INFINITY))), is_midway)
                    }
                    Err(problem) => {
                        mistake = Some(problem);
                        Feed::Time
                    }
                },
                _ => Feed::Time,
            })
        });
        mistake.map_or(Ok(Scalars { batch, values: vec![0.0; terms.len()] }), Err)
    }
}

#[derive(Clone)]
enum Feed {
    Time,
    Input(Box<(Wave, Segment)>, bool),
    Readout(usize),
}

/// Terms of time, inputs and readouts. The signals of any circuit follow the readouts.
#[derive(Clone)]
pub(super) struct Scalars {
    batch: Batch<Feed>,
    pub values: Vec<f64>,
}

impl Scalars {
    #[inline]
    pub fn evaluate(&mut self, clock: Clock, tick: u64, readouts: &[f64]) {
        if self.batch.is_empty() {
            return;
        }
        let time = clock.time(tick);
        self.batch.run(1, |feed, value| {
            value[0] = match feed {
                Feed::Time => time,
                Feed::Readout(index) => readouts[*index],
                Feed::Input(input, is_midway) => {
                    let (wave, segment) = &mut **input;
                    let time = if *is_midway { time + 0.5 * clock.step } else { time };
                    // An edge on a tick belongs to that tick, whichever way the two have been rounded.
                    let just_after = time + 1e-6 * clock.step;
                    if segment.until <= just_after {
                        *segment = wave.segment(just_after);
                    }
                    segment.value(time)
                }
            };
        });
        self.values.iter_mut().zip(self.batch.outputs(1)).for_each(|(value, output)| *value = output[0]);
    }
}
