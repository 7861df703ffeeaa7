//! Terms compiled to straight-line code over registers of lanes.

use foldhash::HashMap;

use super::graph::{Graph, Node, Operation, Term, Variable};
use crate::lanes::Lanes;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Instruction {
    operation: Operation,
    operands: [u32; 3],
    result: u32,
}

/// Code that grows as terms are added: running it up to a length gives every term added by then.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub code: Vec<Instruction>,
    /// The registers to fill before each run.
    pub inputs: Vec<(Variable, u32)>,
    /// The starting value of each register, which is how constants get there.
    pub registers: Vec<f64>,
    register_of: HashMap<u32, u32>,
}

impl Program {
    /// Adds the code for `term`, and returns the register that will hold it.
    pub fn add(&mut self, graph: &Graph, term: Term) -> u32 {
        for index in graph.reachable([term]) {
            if self.register_of.contains_key(&index) {
                continue;
            }
            let result = self.register(Term::ZERO);
            self.register_of.insert(index, result);
            match graph.nodes[index as usize] {
                Node::Variable(variable) => self.inputs.push((variable, result)),
                Node::Operation(operation, operands) => {
                    let operands = operands.map(|operand| self.register(operand));
                    self.code.push(Instruction { operation, operands, result });
                }
            }
        }
        self.register(term)
    }

    /// Equal constants are not merged, so that the code is the same for any values of the parameters.
    fn register(&mut self, term: Term) -> u32 {
        match term {
            Term::Node(index) => self.register_of[&index],
            Term::Constant(value) => {
                self.registers.push(value);
                self.registers.len() as u32 - 1
            }
        }
    }
}

#[inline(always)]
pub(crate) fn execute<L: Lanes>(code: &[Instruction], registers: &mut [L]) {
    for &Instruction { operation, operands: [a, b, c], result } in code {
        let (a, b) = (registers[a as usize], registers[b as usize]);
        registers[result as usize] = match operation {
            Operation::Add => a + b,
            Operation::Subtract => a - b,
            Operation::Multiply => a * b,
            Operation::Divide => a / b,
            Operation::Min => a.min(b),
            Operation::Max => a.max(b),
            Operation::Select => L::choose(a.is_positive(), b, registers[c as usize]),
            Operation::Abs => a.abs(),
            Operation::Sqrt => a.sqrt(),
            Operation::Exp => a.exp(),
            Operation::Exprel => a.exprel(),
            Operation::Tanh => a.tanh(),
            Operation::Ln => a.ln(),
            Operation::Floor => a.floor(),
            _ => L::from_fn(|lane| operation.apply(a.lane(lane), b.lane(lane), 0.0)),
        };
    }
}
