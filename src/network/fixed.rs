//! Finds the values that never change and are not numbers. `max` or a comparison would hide them during a run.

use super::machine::BLOCK;
use super::recipe::each_block;
use super::terms::Terms;
use crate::error::Mistake;
use crate::expr::{Node, Operation, Term};
use crate::model::netlist::Netlist;
use crate::model::network::{Effect, Motion, Network, Population};

/// The terms that decide what a population does.
fn roots(network: &Network, index: usize, population: &Population) -> Vec<Term> {
    let mut roots = Vec::new();
    for state in &population.states {
        let (Motion::Rate(motion) | Motion::Coloured(motion, _)) = state.motion;
        roots.push(motion);
    }
    let spikes = population.spike.iter().map(|spike| (spike.when, &spike.then));
    for (condition, then) in spikes.chain(population.events.iter().map(|event| (event.crossing, &event.then)))
    {
        roots.extend(then.iter().map(|(_, value)| *value).chain([condition]));
    }
    for projection in network.projections().filter(|projection| projection.from.population == index) {
        if let Effect::Rate { output, .. } = projection.effect {
            roots.push(output);
        }
    }
    roots
}

/// The fixed parts of some terms that can make a NaN of numbers. The branches of a choice are free to.
fn suspects(terms: &mut Terms, mut waiting: Vec<Term>) -> Vec<Term> {
    use Operation::{Asin, Divide, Ln, Power, Select, Sqrt};
    let (mut seen, mut suspects) = (foldhash::HashSet::default(), Vec::new());
    while let Some(term) = waiting.pop() {
        if let Term::Node(node) = term
            && seen.insert(node)
            && let Node::Operation(operation, operands) = terms.algebra.graph.node(node)
        {
            waiting.extend(&operands[..if operation == Select { 1 } else { 3 }]);
            if matches!(operation, Asin | Divide | Ln | Power | Sqrt) && terms.is_still(term) {
                suspects.push(term);
            }
        }
    }
    suspects
}

pub(crate) fn check_fixed_values(netlist: &Netlist) -> Result<(), Mistake> {
    let (network, mut terms) = (&netlist.network, Terms::new(netlist));
    for (index, population) in network.populations().enumerate() {
        let suspects = suspects(&mut terms, roots(network, index, population));
        if suspects.is_empty() {
            continue;
        }
        let mut found = None;
        each_block(&terms.algebra, &suspects, 0..population.size, |block, suspect, values| {
            let place = || values.iter().position(|value| value.is_nan());
            found = found.or_else(|| Some((suspects[suspect], block * BLOCK + place()?)));
        });
        let Some((suspect, neuron)) = found else { continue };
        let what = match population.name_around(&terms.algebra.graph, suspect) {
            Some(name) => format!("`{}`", population.signal_name(Some(neuron), name)),
            None => format!("a part of the equations or the spike of `{}[{neuron}]`", population.name.text),
        };
        let mistake = Mistake::new(population.name.span, format!("{what} is not a number"));
        return Err(mistake.help("look for 0 / 0, or for a root or a logarithm of a negative number"));
    }
    Ok(())
}
