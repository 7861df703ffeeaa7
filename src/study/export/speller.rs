//! The terms of an unfolded network as expressions.

use super::voltage;
use crate::error::{Mistake, Result, Span};
use crate::expr::{Expr, ExprKind, Node, Operation, Operator, Rule, Term, Variable};
use crate::formats::spice::cannot;
use crate::model::Name;
use crate::model::netlist::{Netlist, Signal};

/// Terms that share parts are written out in full, which can take this many operations at most.
const OPERATION_LIMIT: usize = 2_000_000;

pub(super) struct Speller<'a> {
    pub netlist: &'a Netlist,
    /// The node of each quantity, and then of each input.
    pub nodes: Vec<Name>,
    pub operations: usize,
}

impl Speller<'_> {
    fn signal(&self, signal: u32, span: Span) -> Expr {
        let netlist = self.netlist;
        match netlist.signals[signal as usize] {
            Signal::Quantity(index) => voltage(&self.nodes[index].text, span),
            Signal::Input(index) => voltage(&self.nodes[netlist.quantities.len() + index].text, span),
            Signal::Voltage(node) => voltage(&netlist.nodes[node as usize].text, span),
            Signal::Current { element, terminal } => {
                let (name, element) = &netlist.elements[element];
                let lead = if terminal == 0 {
                    String::new()
                } else {
                    format!(".{}", element.schema.fields[terminal].name)
                };
                Expr { kind: ExprKind::Current(format!("{}{lead}", name.text)), span }
            }
            _ => Expr::mistaken(),
        }
    }

    pub fn term(&mut self, term: Term, span: Span) -> Result<Expr, Mistake> {
        self.operations += 1;
        let (graph, number) = (&self.netlist.graph, |value: f64| Expr::number(value, span));
        let (operation, operands) = match term {
            _ if self.operations > OPERATION_LIMIT => return Err(cannot(span, "equations this long")),
            Term::Constant(value) => return Ok(number(value)),
            Term::Node(node) => match graph.node(node) {
                Node::Operation(operation, operands) => (operation, operands),
                Node::Variable(Variable::Time) => return Ok(Expr::name("time", span)),
                Node::Variable(Variable::Signal(signal)) => return Ok(self.signal(signal, span)),
                Node::Variable(Variable::Level(latch)) => {
                    let (rule, watched) = (
                        graph.latches[latch as usize].rule,
                        self.term(graph.latches[latch as usize].watched, span)?,
                    );
                    return Ok(match rule {
                        Rule::Threshold { on: level, .. } | Rule::Corner { at: level } => {
                            Expr::binary(Operator::Greater, watched, number(level))
                        }
                        _ => Expr::call("floor", vec![watched], span),
                    });
                }
            },
        };
        let is_corner = |term| matches!(graph.as_variable(term), Some(Variable::Level(latch)) if matches!(graph.latches[latch as usize].rule, Rule::Corner { .. }));
        let mut spell = |count: usize| {
            operands[..count].iter().map(|operand| self.term(*operand, span)).collect::<Result<Vec<_>, _>>()
        };
        let operator = match operation {
            Operation::Add => Operator::Add,
            Operation::Subtract => Operator::Subtract,
            Operation::Multiply => Operator::Multiply,
            Operation::Divide => Operator::Divide,
            Operation::Power => Operator::Power,
            Operation::Count => return Err(cannot(span, "random counts")),
            // A corner's latch only holds the side that its own operand is on.
            Operation::Select if is_corner(operands[1]) => return self.term(operands[2], span),
            Operation::Select => {
                let mut arguments = spell(3)?;
                arguments[0] = Expr::binary(Operator::Greater, arguments[0].clone(), number(0.0));
                return Ok(Expr::call("if", arguments, span));
            }
            function => {
                let count = if matches!(function, Operation::Min | Operation::Max | Operation::Atan2) {
                    2
                } else {
                    1
                };
                return Ok(Expr::call(&format!("{function:?}").to_lowercase(), spell(count)?, span));
            }
        };
        let mut sides = spell(2)?;
        Ok(Expr::binary(operator, sides.remove(0), sides.remove(0)))
    }
}
