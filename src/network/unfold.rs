//! A small network as one system of equations, which is solved like a circuit's: under error control.
//!
//! Every state of every neuron becomes a quantity of the netlist, and every projection a sum of terms. The
//! neurons draw the same parameters and wiring as they would on a clock.

use super::clock::Clock;
use super::recipe::each_block;
use super::wiring::Wiring;
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Excerpt, Graph, Rule, Term, Typed, Variable};
use crate::model::Name;
use crate::model::netlist::{Behaviour, Netlist, Probe, Quantity, Reset, Signal};
use crate::model::network::{Algebra, Effect, Leaf, MOST_STATES, Motion, Network, Neurons, ReadoutKind};

/// Past this, error control costs far more than a clock does, and must be asked for.
const FEW_STATES: usize = 64;
/// Past these, as past [`MOST_STATES`], it is not to be had.
const MOST_NEURONS: usize = 2000;
const MOST_SYNAPSES: f64 = 20_000.0;

/// Why a network is not solved under error control, if it is not.
pub(crate) fn need_for_clock(network: &Network, asks_for_control: bool) -> Option<&'static str> {
    let rates = network.populations().flat_map(|population| &population.states);
    let rates =
        rates.filter_map(|state| if let Motion::Rate(rate) = state.motion { Some(rate) } else { None });
    let is_wild = |(_, leaf): &(Term, Leaf)| matches!(leaf, Leaf::White(_) | Leaf::Shot(..));
    let events = network.populations().flat_map(|population| &population.events);
    let assigned = network.algebra.leaves_of(events.flat_map(|event| &event.then).map(|(_, value)| *value));
    let algebra = &mut network.algebra.clone();
    let wirings: Vec<Wiring> =
        network.projections().map(|projection| Wiring::new(network, algebra, projection)).collect();
    let count = |wiring: &Wiring| {
        let mut wiring = wiring.clone();
        // A mistake is met again, and reported, when the network is wired.
        wiring.survey(Clock::DEFAULT).map_or(0.0, |()| wiring.expected_count())
    };
    Some(match () {
        () if network.populations().any(|population| population.fires()) => "has spikes",
        () if network.populations().any(|population| population.cell.is_some()) => "has circuits for neurons",
        () if network.algebra.leaves_of(rates).iter().any(is_wild) => "has white noise or impulses",
        () if assigned.iter().any(|(_, leaf)| matches!(leaf, Leaf::Fresh(..))) => {
            "draws random numbers at events"
        }
        () if wirings.iter().any(|wiring| wiring.constants[super::wiring::DELAY] != Some(0.0)) => {
            "has delays"
        }
        () if network.populations().any(|population| population.method.is_some()) => "names a method",
        () if network.state_count() > MOST_STATES
            || network.neuron_count() > MOST_NEURONS
            || wirings.iter().map(count).sum::<f64>() > MOST_SYNAPSES =>
        {
            "is large"
        }
        () if network.state_count() > FEW_STATES && !asks_for_control => {
            "has many states and is given no `tolerance`"
        }
        () => return None,
    })
}

struct Unfolder<'n> {
    network: &'n Network,
    netlist: &'n mut Netlist,
    /// By population, neuron, and state or sum.
    states: Vec<Vec<Vec<Term>>>,
    sums: Vec<Vec<Vec<Term>>>,
}

/// The values of terms that never change, for each neuron.
fn fixed_values(algebra: &Algebra, terms: &[Term], size: usize) -> Vec<Vec<f64>> {
    let mut values = vec![Vec::new(); terms.len()];
    each_block(algebra, terms, 0..size, |_, term, block| values[term].extend_from_slice(block));
    values
}

/// Pairwise, so that a long sum does not make a deep term.
fn sum(graph: &mut Graph, terms: &[Term]) -> Term {
    match terms {
        [] => Term::ZERO,
        [only] => *only,
        _ => {
            let (first, second) = terms.split_at(terms.len() / 2);
            let (first, second) = (sum(graph, first), sum(graph, second));
            graph.add(first, second)
        }
    }
}

impl Unfolder<'_> {
    fn add_quantity(&mut self, quantity: Quantity) -> Term {
        self.netlist.quantities.push(quantity);
        self.netlist.add_signal(Signal::Quantity(self.netlist.quantities.len() - 1))
    }

    /// Some terms of a population, for each of some of its neurons.
    fn instances(&mut self, terms: &[Term], Neurons { population, range }: &Neurons) -> Vec<Vec<Term>> {
        let algebra = &self.network.algebra;
        let excerpt: Excerpt = algebra.graph.excerpt(terms);
        let leaves = algebra.leaves_of(terms.iter().copied());
        let drawn: Vec<Term> = leaves
            .iter()
            .filter(|(_, leaf)| matches!(leaf, Leaf::Frozen(..)))
            .map(|(term, _)| *term)
            .collect();
        let draws = fixed_values(algebra, &drawn, range.end);
        let instance = |neuron: usize| {
            self.netlist.graph.rebuild(&excerpt, |graph, variable| {
                let Variable::Signal(leaf) = variable else { return graph.variable(variable) };
                match algebra.leaves[leaf as usize] {
                    Leaf::State(state) => self.states[*population][neuron][state],
                    Leaf::Summed(sum) => self.sums[*population][neuron][sum],
                    Leaf::Outer(term) => term,
                    Leaf::Index => Term::Constant(neuron as f64),
                    _ => {
                        let position =
                            drawn.iter().position(|term| algebra.graph.as_variable(*term) == Some(variable));
                        Term::Constant(draws[position.expect("all else needs a clock")][neuron])
                    }
                }
            })
        };
        range.clone().map(instance).collect()
    }

    fn add_states(&mut self) -> Result<(), Mistake> {
        for population in self.network.populations() {
            let correlation = |motion| if let Motion::Coloured(time, _) = motion { time } else { Term::ONE };
            let terms: Vec<Term> = population
                .states
                .iter()
                .flat_map(|state| [state.initial, correlation(state.motion)])
                .collect();
            let values = fixed_values(&self.network.algebra, &terms, population.size);
            let mut neurons = vec![Vec::new(); population.size];
            for (neuron, own) in neurons.iter_mut().enumerate() {
                for (state, [initial, correlation]) in population.states.iter().zip(values.as_chunks().0) {
                    let name =
                        Name::new(population.signal_name(Some(neuron), &state.name.text), state.name.span);
                    let (initial, correlation) = (initial[neuron], correlation[neuron]);
                    if !(initial.is_finite() && correlation > 0.0) {
                        return Err(Mistake::new(
                            name.span,
                            format!(
                                "`{}` needs a finite start, and any correlation time above zero",
                                name.text
                            ),
                        ));
                    }
                    let behaviour = match state.motion {
                        Motion::Rate(_) => Behaviour::Rate { rate: Term::ZERO, initial },
                        Motion::Coloured(_, key) => {
                            Behaviour::Noise { correlation, key: key.at(neuron as u64) }
                        }
                    };
                    own.push(self.add_quantity(Quantity { name, dimension: state.dimension, behaviour }));
                }
            }
            self.states.push(neurons);
            self.sums.push(vec![vec![Term::ZERO; population.summed.len()]; population.size]);
        }
        Ok(())
    }

    fn add_projections(&mut self) -> Result<(), Mistake> {
        let network = self.network;
        let rates = network.projections().filter_map(|projection| match projection.effect {
            Effect::Rate { output, summed, round } => Some((round, projection, output, summed)),
            _ => None,
        });
        let mut rates: Vec<_> = rates.collect();
        rates.sort_by_key(|rate| rate.0);
        let mut algebra = network.algebra.clone();
        for (_, projection, output, summed) in rates {
            let outputs = self.instances(&[output], &projection.from);
            let synapses = Wiring::new(network, &mut algebra, projection).list()?;
            self.netlist.synapses += synapses.len() as u64;
            let graph = &mut self.netlist.graph;
            for row in synapses.chunk_by(|a, b| a.1 == b.1) {
                let total = &mut self.sums[projection.to.population][row[0].1][summed];
                let parts = row.iter().map(|(source, _, weight)| {
                    graph.scale(*weight, outputs[source - projection.from.range.start][0])
                });
                let parts: Vec<Term> = parts.chain([*total]).collect();
                *total = sum(graph, &parts);
            }
        }
        Ok(())
    }

    fn add_rates(&mut self) {
        let mut first = 0;
        for (index, population) in self.network.populations().enumerate() {
            let rate = |motion| if let Motion::Rate(rate) = motion { rate } else { Term::ZERO };
            let rates: Vec<Term> = population.states.iter().map(|state| rate(state.motion)).collect();
            for term in self.instances(&rates, &population.whole(index)).into_iter().flatten() {
                if let Behaviour::Rate { rate, .. } = &mut self.netlist.quantities[first].behaviour {
                    *rate = term;
                }
                first += 1;
            }
            self.netlist.latch_owners.resize(self.netlist.graph.latches.len(), population.name.clone());
        }
    }

    fn add_events(&mut self) {
        let mut first = 0;
        for (index, population) in self.network.populations().enumerate() {
            for event in &population.events {
                let (leaves, mut terms): (Vec<Term>, Vec<Term>) = event.then.iter().copied().unzip();
                let position = |leaf: &Term| population.states.iter().position(|state| state.leaf == *leaf);
                let changed: Vec<usize> = leaves.iter().filter_map(position).collect();
                terms.push(event.crossing);
                for (neuron, terms) in
                    self.instances(&terms, &population.whole(index)).into_iter().enumerate()
                {
                    let graph = &mut self.netlist.graph;
                    let earlier = graph.latches.len();
                    for origin in event.direction.origins() {
                        let watched = graph.scale(*origin, terms[changed.len()]);
                        graph.latch(watched, Rule::Threshold { on: 0.0, off: 0.0, starts_on: false });
                    }
                    let quantities =
                        changed.iter().map(|state| first + neuron * population.states.len() + state);
                    let (latches, changes) =
                        ((earlier..graph.latches.len()).collect(), quantities.zip(terms).collect());
                    self.netlist.resets.push(Reset { latches, changes });
                }
                self.netlist
                    .latch_owners
                    .resize(self.netlist.graph.latches.len(), Name::new("events", event.span));
            }
            first += population.size * population.states.len();
        }
    }

    fn add_readouts(&mut self) {
        for position in 0..self.netlist.signals.len() {
            let Signal::Readout(index) = self.netlist.signals[position] else { continue };
            let readout = &self.network.readouts[index];
            let ReadoutKind::Mean(term) = readout.kind else { unreachable!("spikes need a clock") };
            let parts = self.instances(&[term], &readout.neurons).concat();
            let total = sum(&mut self.netlist.graph, &parts);
            let mean = self.netlist.graph.divide(total, Term::Constant(parts.len() as f64));
            self.netlist.signals[position] = match self.netlist.graph.as_variable(mean) {
                Some(Variable::Signal(signal)) => self.netlist.signals[signal as usize].clone(),
                _ => {
                    let name = Name::new(
                        &self.network.population(readout.neurons.population).name.text,
                        readout.span,
                    );
                    self.netlist.quantities.push(Quantity {
                        name,
                        dimension: Dimension::Unknown,
                        behaviour: Behaviour::Value(mean),
                    });
                    Signal::Quantity(self.netlist.quantities.len() - 1)
                }
            };
        }
        for array in &self.network.arrays {
            for term in self.instances(&[array.term], &array.neurons).concat() {
                let probe = Probe::plain(
                    Name::new(&array.name, Span::NONE),
                    Typed { term, dimension: Dimension::Unknown },
                );
                self.netlist.array_probes.push(probe);
            }
        }
    }
}

pub(crate) fn unfold(netlist: &mut Netlist) -> Result<(), Mistake> {
    super::check_fixed_values(netlist)?;
    let network = std::mem::take(&mut netlist.network);
    let mut unfolder = Unfolder { network: &network, netlist, states: Vec::new(), sums: Vec::new() };
    unfolder.add_states()?;
    unfolder.add_projections()?;
    unfolder.add_rates();
    unfolder.add_events();
    unfolder.add_readouts();
    netlist.latch_owners.resize(netlist.graph.latches.len(), Name::new("an expression", Span::NONE));
    netlist.network = network;
    Ok(())
}

/// The source, the target and the weight of each synapse of a projection whose weights never change.
pub(crate) fn fixed_weights(
    network: &Network,
    projection: usize,
) -> Result<Vec<(usize, usize, f64)>, Mistake> {
    let projection = network.projection(projection);
    let mut synapses = Wiring::new(network, &mut network.algebra.clone(), projection).list()?;
    synapses.sort_by_key(|(source, target, _)| (*source, *target));
    Ok(synapses)
}

/// The values of terms that never change, for the first neuron.
pub(crate) fn first_values(algebra: &Algebra, terms: &[Term]) -> Vec<f64> {
    fixed_values(algebra, terms, 1).concat()
}
