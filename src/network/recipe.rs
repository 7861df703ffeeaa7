//! The programs of one population, and the columns that they work on.

use foldhash::HashMap;

use super::chance::Sampler;
use super::clock::Clock;
use super::machine::{BLOCK, Batch, Division, Frame, Program, Scaled, Slot, Slots, compile};
use super::scheme;
use super::terms::{Class, Terms};
use crate::error::{Mistake, Span};
use crate::expr::{Node, Operation, Term};
use crate::model::network::{Algebra, Leaf, Method, Motion, Population, Spike, State, at_start};

/// A program, with the registers that must be filled for it.
#[derive(Clone)]
pub(super) struct Stage {
    pub program: Program,
    shared: Vec<(usize, Slot)>,
    draws: Vec<(Sampler, Slot)>,
}

impl Stage {
    /// Once a step.
    #[inline]
    pub fn prepare(&self, frame: &mut Frame, shared: &[f64]) {
        for (index, slot) in &self.shared {
            frame.part_mut(*slot, 0, frame.length.min(BLOCK)).fill(shared[*index]);
        }
    }

    /// `place` is the tick, and the number of the block within its population.
    #[inline]
    pub fn run(&self, frame: &mut Frame, block: usize, place: [u64; 2]) {
        let length = frame.block_length(block);
        for (sampler, slot) in &self.draws {
            sampler.fill(place, frame.part_mut(*slot, block, length));
        }
        self.program.run(frame, block, length);
    }

    pub fn cost(&self) -> f64 {
        self.program.cost() + self.draws.len() as f64
    }
}

/// Where a rule that runs at a spike gets a value of a neuron.
#[derive(Clone)]
pub(super) enum Feed {
    Column(Slot),
    Shared(usize),
    Fresh(Sampler),
}

/// Which slot holds what.
#[derive(Clone, Default)]
pub(super) struct Columns {
    pub slots: Slots,
    pub states: Vec<Slot>,
    pub summed: Vec<Slot>,
    /// The value that each column starts with, where that is not zero.
    starts: Vec<(Term, Slot)>,
    placed: HashMap<u32, Slot>,
}

impl Columns {
    fn new(population: &Population) -> Self {
        let mut columns = Self::default();
        columns.states =
            population.states.iter().map(|state| columns.add(state.leaf, state.initial)).collect();
        columns.summed = population.summed.iter().map(|_| columns.slots.column()).collect();
        columns
    }

    fn add(&mut self, term: Term, start: Term) -> Slot {
        let slot = self.slots.column();
        self.starts.push((start, slot));
        if let Term::Node(node) = term {
            self.placed.insert(node, slot);
        }
        slot
    }

    /// The column that holds a term, which is made if the term never changes.
    pub fn holding(&mut self, terms: &Terms, term: Term) -> Option<Slot> {
        match (term, terms.algebra.leaf(term)) {
            (_, Some(Leaf::Summed(index))) => Some(self.summed[index]),
            (Term::Node(node), _) if self.placed.contains_key(&node) => Some(self.placed[&node]),
            _ => (terms.class(term) == Class::Fixed).then(|| self.add(term, term)),
        }
    }

    /// `shared` stands in for the list that `terms` has.
    pub fn feed(&mut self, terms: &Terms, shared: &mut Vec<Term>, term: Term) -> Option<Feed> {
        match terms.algebra.leaf(term) {
            Some(Leaf::Fresh(law, key)) => Some(Feed::Fresh(Sampler::new(law, key))),
            _ if terms.class(term) == Class::Shared => Some(Feed::Shared(Terms::share(shared, term))),
            _ => self.holding(terms, term).map(Feed::Column),
        }
    }

    pub fn stage(&mut self, terms: &mut Terms, outputs: &[(Term, Slot)]) -> Stage {
        terms.classify();
        let (mut list, mut slots) = (std::mem::take(&mut terms.shared), self.slots.clone());
        let (mut shared, mut draws) = (Vec::new(), Vec::new());
        let program =
            compile(&terms.algebra.graph, outputs, Division::Folded, &mut slots, &mut |term, slots| {
                Some(match self.feed(terms, &mut list, term)? {
                    Feed::Column(slot) => slot,
                    Feed::Shared(index) => shared.push_mut((index, slots.register())).1,
                    Feed::Fresh(sampler) => draws.push_mut((sampler, slots.register())).1,
                })
            });
        slots.columns = self.slots.columns;
        (terms.shared, self.slots) = (list, slots);
        Stage { program, shared, draws }
    }

    /// The columns of the neurons from `first` on, which starts a block, at time zero.
    pub fn frame(&self, algebra: &Algebra, first: usize, length: usize) -> Frame {
        let mut frame = Frame::new(&self.slots, length);
        let terms: Vec<Term> = self.starts.iter().map(|(term, _)| *term).collect();
        each_block(algebra, &terms, first..first + length, |block, output, values| {
            frame.part_mut(self.starts[output].1, block, values.len()).copy_from_slice(values);
        });
        frame
    }
}

/// Evaluates terms that never change. `take` is given the number of the block from the first, and of the term.
pub(super) fn each_block(
    algebra: &Algebra,
    terms: &[Term],
    neurons: std::ops::Range<usize>,
    mut take: impl FnMut(usize, usize, &[f64]),
) {
    let mut batch = Batch::dividing(Division::Kept, &algebra.graph, terms, |term| {
        algebra
            .leaf(term)
            .map(|leaf| if let Leaf::Frozen(law, key) = leaf { Some(Sampler::new(law, key)) } else { None })
    });
    for (block, first) in neurons.clone().step_by(BLOCK).enumerate() {
        let count = BLOCK.min(neurons.end - first);
        batch.run(count, |sampler, values| match sampler {
            Some(sampler) => sampler.fill([0, (first / BLOCK) as u64], values),
            None => values.iter_mut().zip(first..).for_each(|(value, index)| *value = index as f64),
        });
        batch.outputs(count).enumerate().for_each(|(output, values)| take(block, output, values));
    }
}

/// What makes a population spike, and what follows.
#[derive(Clone)]
pub(super) struct Trigger {
    pub stage: Stage,
    pub watched: Scaled,
    pub reset: Batch<Feed>,
    pub changed: Vec<Slot>,
    /// In steps.
    pub refractory: u64,
    pub held: Vec<Slot>,
    /// One where a neuron is not refractory. It exists only if something reads a held state; otherwise
    /// those run free, and are put back when the period ends.
    pub free: Option<Slot>,
}

#[derive(Clone)]
pub(super) struct Recipe {
    pub columns: Columns,
    pub update: Stage,
    pub trigger: Option<Trigger>,
    pub method: Method,
}

impl Recipe {
    /// `read` are the terms that anything outside the population reads of it.
    pub fn new(
        terms: &mut Terms,
        population: &Population,
        read: &[Term],
        method: Option<(Method, Span)>,
        clock: Clock,
    ) -> Result<Self, Mistake> {
        let mut columns = Columns::new(population);
        let stated = population.method.or(method);
        let (mut next, method) = scheme::advance(terms, population, &[], stated, clock.step)?;
        let mut trigger = None;
        if let Some(spike) = &population.spike {
            let refractory = clock.steps("a refractory period", spike.refractory.0, spike.refractory.1)?;
            let held = if refractory > 1 { &spike.hold[..] } else { &[] };
            let mut free = None;
            if is_read(&terms.algebra, population, held, read) {
                let leaf = terms.algebra.add_leaf(Leaf::Hidden(0));
                free = Some(columns.add(leaf, Term::ONE));
                let (resting, _) = scheme::advance(terms, population, held, stated, clock.step)?;
                let reaches = |algebra: &Algebra, term: Term| {
                    algebra
                        .leaves_of([term])
                        .iter()
                        .any(|(_, leaf)| matches!(leaf, Leaf::State(state) if held.contains(state)))
                };
                for (index, (next, resting)) in next.iter_mut().zip(resting).enumerate() {
                    if held.contains(&index) || reaches(&terms.algebra, *next) {
                        *next = terms.algebra.graph.select(leaf, *next, resting);
                    }
                }
            }
            let held = held.iter().map(|state| columns.states[*state]).collect();
            trigger = Some(Trigger {
                held,
                free,
                ..Trigger::new(terms, &mut columns, &population.states, spike, refractory)
            });
        }
        let mut outputs: Vec<(Term, Slot)> = next.into_iter().zip(columns.states.clone()).collect();
        order_for_writing(&terms.algebra, &mut outputs);
        let update = columns.stage(terms, &outputs);
        Ok(Self { columns, update, trigger, method })
    }
}

fn is_read(algebra: &Algebra, population: &Population, held: &[usize], read: &[Term]) -> bool {
    let rates = population.states.iter().enumerate().filter_map(|(index, state)| match state.motion {
        Motion::Rate(rate) if !held.contains(&index) => Some(rate),
        _ => None,
    });
    let mut leaves = algebra.leaves_of(rates.chain(read.iter().copied()));
    let shots: Vec<Term> = leaves
        .iter()
        .filter_map(|(_, leaf)| if let Leaf::Shot(rate, _) = leaf { Some(*rate) } else { None })
        .collect();
    leaves.extend(algebra.leaves_of(shots));
    leaves.iter().any(|(term, _)| held.iter().any(|state| population.states[*state].leaf == *term))
}

/// Puts first the states that the fewest others read, since those can be overwritten without a copy.
fn order_for_writing(algebra: &Algebra, outputs: &mut [(Term, Slot)]) {
    let mut readers = vec![0; outputs.len()];
    for (_, leaf) in outputs.iter().flat_map(|(term, _)| algebra.leaves_of([*term])) {
        if let Leaf::State(state) = leaf {
            readers[state] += 1;
        }
    }
    outputs
        .sort_by_key(|(_, slot)| if let Slot::Column(state) = slot { readers[*state as usize] } else { 0 });
}

impl Trigger {
    fn new(
        terms: &mut Terms,
        columns: &mut Columns,
        states: &[State],
        spike: &Spike,
        refractory: u64,
    ) -> Self {
        let when = terms.expand(&[spike.when], false)[0];
        let result = columns.slots.register();
        let outputs = if (spike.is_edge || (spike.then.is_empty() && refractory == 0))
            && is_certain(&terms.algebra, when)
        {
            // With nothing to end it, the condition would hold throughout an action potential.
            let before = terms.algebra.add_leaf(Leaf::Hidden(1));
            let Algebra { graph, leaves } = &mut terms.algebra;
            let start = at_start(graph, leaves, states, spike.when).unwrap_or(Term::ZERO);
            vec![(graph.subtract(when, before), result), (when, columns.add(before, start))]
        } else {
            terms.classify();
            vec![(excess(terms, when), result)]
        };
        let mut stage = columns.stage(terms, &outputs);
        let watched = stage.program.peel(result);
        let values = terms.expand(&spike.then.iter().map(|(_, value)| *value).collect::<Vec<_>>(), false);
        terms.classify();
        let mut shared = std::mem::take(&mut terms.shared);
        let reset = Batch::new(&terms.algebra.graph, &values, |term| columns.feed(terms, &mut shared, term));
        terms.shared = shared;
        let changed = spike.then.iter().filter_map(|(leaf, _)| columns.holding(terms, *leaf)).collect();
        Self { stage, watched, reset, changed, refractory, held: Vec::new(), free: None }
    }
}

/// Whether a condition draws no random numbers.
fn is_certain(algebra: &Algebra, when: Term) -> bool {
    algebra.leaves_of([when]).iter().all(|(_, leaf)| !matches!(leaf, Leaf::Fresh(..)))
}

/// A term that is above zero where a condition holds. Only one that varies is worth taking apart.
fn excess(terms: &Terms, when: Term) -> Term {
    match when {
        Term::Node(node) if terms.class(when) == Class::Varying => match terms.algebra.graph.node(node) {
            Node::Operation(Operation::Select, [excess, Term::ONE, Term::ZERO]) => excess,
            _ => when,
        },
        _ => when,
    }
}
