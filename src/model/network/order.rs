//! The order in which rate projections act.
//!
//! An output such as `r = max(0, input)` has no state to delay it, so the projections to `input` must act before
//! any from `r`. A loop of such projections is an algebraic equation, which is refused.

use petgraph::Direction;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

use super::{Book, Effect, Leaf, Network};
use crate::error::Mistake;

pub(super) fn number_rounds(book: &mut Book, network: &mut Network) {
    let circuitry = &mut network.circuitry;
    let mut needs: DiGraph<(), (), usize> = DiGraph::default();
    for _ in circuitry.edge_indices() {
        needs.add_node(());
    }
    for later in circuitry.edge_references() {
        let Effect::Rate { output, .. } = later.weight().effect else { continue };
        let read = book.leaves_of(output);
        for earlier in circuitry.edges_directed(later.source(), Direction::Incoming) {
            if let Effect::Rate { summed, .. } = earlier.weight().effect
                && !earlier.weight().is_delayed()
                && read.iter().any(|(_, leaf)| *leaf == Leaf::Summed(summed))
            {
                needs.add_edge(NodeIndex::new(earlier.id().index()), NodeIndex::new(later.id().index()), ());
            }
        }
    }
    let order = match petgraph::algo::toposort(&needs, None) {
        Ok(order) => order,
        Err(cycle) => {
            let name = &circuitry[EdgeIndex::new(cycle.node_id().index())].name;
            let mistake = Mistake::new(
                name.span,
                format!("`{}` is part of a loop in which nothing takes any time", name.text),
            );
            book.lowering.report::<()>(
                mistake.help("give one of the outputs a differential equation, or a projection one constant `delay`; delays that differ among synapses do not count, since any might round to no step"),
            );
            return;
        }
    };
    let mut rounds = vec![0; order.len()];
    for later in order {
        let before =
            needs.neighbors_directed(later, Direction::Incoming).map(|earlier| rounds[earlier.index()] + 1);
        rounds[later.index()] = before.max().unwrap_or(0);
        if let Effect::Rate { round, .. } = &mut circuitry[EdgeIndex::new(later.index())].effect {
            *round = rounds[later.index()];
        }
    }
}
