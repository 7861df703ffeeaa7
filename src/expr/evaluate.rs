//! The value of one term, without compiling it.

use foldhash::HashMap;
use nalgebra::{Complex, ComplexField};

use super::graph::{Graph, Latch, Node, Operation, Term, Variable};

impl Graph {
    /// The value of arithmetic on complex variables; none if `term` does anything else.
    pub fn evaluate_complex(
        &self,
        term: Term,
        value_of: &impl Fn(Variable) -> Option<Complex<f64>>,
    ) -> Option<Complex<f64>> {
        if let Some(variable) = self.as_variable(term) {
            return value_of(variable);
        }
        let read = |term, known: &HashMap<u32, Complex<f64>>| match term {
            Term::Constant(value) => Complex::from(value),
            Term::Node(index) => known[&index],
        };
        let mut known = HashMap::default();
        for index in self.reachable([term]) {
            let value = match self.nodes[index as usize] {
                Node::Variable(variable) => value_of(variable)?,
                Node::Operation(operation, operands) => {
                    match (operation, operands.map(|operand| read(operand, &known))) {
                        (Operation::Add, [a, b, _]) => a + b,
                        (Operation::Subtract, [a, b, _]) => a - b,
                        (Operation::Multiply, [a, b, _]) => a * b,
                        (Operation::Divide, [a, b, _]) => a / b,
                        (Operation::Abs, [a, ..]) => a.modulus().into(),
                        _ => return None,
                    }
                }
            };
            known.insert(index, value);
        }
        Some(read(term, &known))
    }

    /// The value of `term`, with each latch at the level that its watched term calls for.
    pub fn evaluate(&self, term: Term, value_of: &impl Fn(Variable) -> f64) -> f64 {
        self.evaluate_with(term, value_of, &mut HashMap::default())
    }

    fn evaluate_with(
        &self,
        term: Term,
        value_of: &impl Fn(Variable) -> f64,
        known: &mut HashMap<u32, f64>,
    ) -> f64 {
        let read = |term, known: &HashMap<u32, f64>| match term {
            Term::Constant(value) => value,
            Term::Node(index) => known[&index],
        };
        for index in self.reachable([term]) {
            let value = match self.nodes[index as usize] {
                _ if known.contains_key(&index) => continue,
                Node::Variable(Variable::Level(latch)) => {
                    let Latch { watched, rule } = self.latches[latch as usize];
                    rule.level(rule.first_level(), self.evaluate_with(watched, value_of, known))
                }
                Node::Variable(variable) => value_of(variable),
                Node::Operation(operation, operands) => {
                    let [a, b, c] = operands.map(|operand| read(operand, known));
                    operation.apply(a, b, c)
                }
            };
            known.insert(index, value);
        }
        read(term, known)
    }
}
