//! Rewriting terms: substitution, within a graph or into another, and collecting what is linear.

use foldhash::HashMap;

use super::graph::{Graph, Latch, Node, Operation, Rule, Term, Variable};

/// Some terms with all that they depend on, apart from their graph.
pub(crate) struct Excerpt {
    nodes: Vec<(u32, Node)>,
    roots: Vec<Term>,
}

fn mapped(term: Term, images: &HashMap<u32, Term>) -> Term {
    match term {
        Term::Node(index) => images[&index],
        constant => constant,
    }
}

impl Graph {
    pub fn excerpt(&self, roots: &[Term]) -> Excerpt {
        let nodes = self.reachable(roots.iter().copied()).into_iter().map(|index| (index, self.node(index)));
        Excerpt { nodes: nodes.collect(), roots: roots.to_vec() }
    }

    /// Builds an excerpt's terms here, with each variable replaced. Jumps and corners that move get latches.
    pub fn rebuild(
        &mut self,
        excerpt: &Excerpt,
        mut replace: impl FnMut(&mut Self, Variable) -> Term,
    ) -> Vec<Term> {
        let mut images = HashMap::default();
        for &(index, node) in &excerpt.nodes {
            let image = match node {
                Node::Variable(variable) => replace(self, variable),
                Node::Operation(operation, operands) => {
                    match (operation, operands.map(|operand| mapped(operand, &images))) {
                        (Operation::Select, [condition, chosen, otherwise])
                            if self.is_continuous(condition) =>
                        {
                            let level = self.is_positive(condition);
                            self.select(level, chosen, otherwise)
                        }
                        (Operation::Min | Operation::Max, [left, right, _]) => {
                            self.extreme(operation, left, right)
                        }
                        (Operation::Floor, [operand, ..]) => self.floor(operand),
                        (_, operands) => self.operate(operation, operands),
                    }
                }
            };
            images.insert(index, image);
        }
        excerpt.roots.iter().map(|root| mapped(*root, &images)).collect()
    }

    /// The terms with each of some variables replaced by the term that is paired with it.
    pub fn replace(&mut self, terms: &[Term], changes: &[(Term, Term)]) -> Vec<Term> {
        let changes: HashMap<Option<Variable>, Term> =
            changes.iter().map(|(old, new)| (self.as_variable(*old), *new)).collect();
        self.rebuild(&self.excerpt(terms), |graph, variable| {
            changes.get(&Some(variable)).copied().unwrap_or_else(|| graph.variable(variable))
        })
    }

    /// Copies a term of another graph, with each latch at the level that its watched term calls for.
    pub fn import(
        &mut self,
        other: &Self,
        term: Term,
        signal: &mut dyn FnMut(&mut Self, u32) -> Term,
    ) -> Term {
        self.rebuild(&other.excerpt(&[term]), |graph, variable| match variable {
            Variable::Time => graph.variable(variable),
            Variable::Signal(index) => signal(graph, index),
            Variable::Level(latch) => {
                let Latch { watched, rule } = other.latches[latch as usize];
                let watched = graph.import(other, watched, signal);
                match rule {
                    Rule::Floor => graph.floor(watched),
                    Rule::Threshold { on: edge, .. }
                    | Rule::Corner { at: edge }
                    | Rule::Guard { high: edge, .. } => {
                        let excess = graph.subtract(watched, Term::Constant(edge));
                        graph.is_positive(excess)
                    }
                }
            }
        })[0]
    }

    /// `[a, b]` such that `term = a x + b` and neither depends on the variable `x`, if there are such.
    pub fn linear_parts(&mut self, term: Term, x: Term) -> Option<[Term; 2]> {
        use Operation::{Add, Divide, Multiply, Select, Subtract};
        let mut parts: HashMap<u32, [Term; 2]> = HashMap::default();
        let split = |term, parts: &HashMap<u32, [Term; 2]>| match term {
            Term::Node(index) if parts.contains_key(&index) => parts[&index],
            _ if term == x => [Term::ONE, Term::ZERO],
            _ => [Term::ZERO, term],
        };
        for index in self.reachable([term]) {
            let Node::Operation(operation, operands) = self.node(index) else { continue };
            let [a, b, c] = operands.map(|operand| split(operand, &parts));
            let found = match (operation, [a, b, c].map(|[slope, _]| slope != Term::ZERO)) {
                (_, [false, false, false]) => continue,
                (Add | Subtract, _) => [0, 1].map(|part| self.binary(operation, a[part], b[part])),
                (Multiply | Divide, [true, false, _]) => a.map(|part| self.binary(operation, part, b[1])),
                (Multiply, [false, true, _]) => b.map(|part| self.multiply(a[1], part)),
                (Select, [false, ..]) => [0, 1].map(|part| self.select(a[1], b[part], c[part])),
                _ => return None,
            };
            parts.insert(index, found);
        }
        Some(split(term, &parts))
    }
}
