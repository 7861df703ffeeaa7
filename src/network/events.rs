//! Events on a clock, as a spike that nothing hears or records.
//!
//! Each event gets a state that holds the sign of its expression at the last step. The neuron spikes when any
//! of those signs is out of date, and its reset makes the assignments of the events that have crossed.

use foldhash::HashMap;

use crate::error::Span;
use crate::expr::{Dimension, Graph, Operation, Term};
use crate::model::Name;
use crate::model::network::{Algebra, Leaf, Motion, Network, Population, Spike, State, at_start};

pub(crate) fn put_events_on_clock(network: &mut Network) {
    for population in network.circuitry.node_weights_mut().filter(|population| !population.events.is_empty())
    {
        population.spike = Some(spike(&mut network.algebra, population));
    }
}

fn sign(graph: &mut Graph, term: Term) -> Term {
    let negated = graph.scale(-1.0, term);
    let (above, below) = (graph.is_positive(term), graph.is_positive(negated));
    graph.subtract(above, below)
}

fn spike(algebra: &mut Algebra, population: &mut Population) -> Spike {
    let (mut stale, mut signs) = (Term::ZERO, Vec::new());
    let (mut then, mut places) = (Vec::<(Term, Term)>::new(), HashMap::default());
    for event in std::mem::take(&mut population.events) {
        let last = algebra.add_leaf(Leaf::State(population.states.len()));
        let graph = &mut algebra.graph;
        let now = sign(graph, event.crossing);
        let initial = at_start(graph, &algebra.leaves, &population.states, now).unwrap_or(Term::ZERO);
        population.states.push(State {
            name: Name::new("event", event.span),
            dimension: Dimension::Bare,
            leaf: last,
            initial,
            motion: Motion::Rate(Term::ZERO),
        });
        let change = graph.subtract(now, last);
        let change = graph.unary(Operation::Abs, change);
        stale = graph.add(stale, change);
        let origin = match event.direction.origins() {
            [only] => graph.scale(*only, last),
            _ => graph.unary(Operation::Abs, last),
        };
        let crossed = graph.multiply(origin, change);
        let values: Vec<Term> = event.then.iter().map(|(_, value)| *value).collect();
        for ((leaf, _), value) in event.then.iter().zip(graph.replace(&values, &then)) {
            let place = *places.entry(graph.as_variable(*leaf)).or_insert_with(|| {
                then.push((*leaf, *leaf));
                then.len() - 1
            });
            then[place].1 = graph.select(crossed, value, then[place].1);
        }
        signs.push((last, now, crossed));
    }
    let graph = &mut algebra.graph;
    let before: Vec<Term> = signs.iter().map(|(_, now, _)| *now).collect();
    // An event that has not happened keeps its sign from before the others, to see at the next step if they tripped it.
    for ((last, now, crossed), after) in signs.into_iter().zip(graph.replace(&before, &then)) {
        then.push((last, graph.select(crossed, after, now)));
    }
    Spike {
        is_edge: false,
        when: graph.is_positive(stale),
        then,
        refractory: (0.0, Span::NONE),
        hold: Vec::new(),
    }
}
