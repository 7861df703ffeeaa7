//! Symbolic derivatives, by one backward pass over the graph.

use foldhash::HashMap;

use super::graph::{Graph, Node, Operation, Term, Variable};

impl Graph {
    /// The derivative of `term` with respect to each variable that it depends on. Latches count as constant.
    pub fn gradient(&mut self, term: Term) -> Vec<(Variable, Term)> {
        let Term::Node(root) = term else { return Vec::new() };
        let mut weights: HashMap<u32, Term> = [(root, Term::ONE)].into_iter().collect();
        let mut gradient = Vec::new();
        for index in self.reachable([term]).into_iter().rev() {
            let Some(weight) = weights.remove(&index) else { continue };
            match self.nodes[index as usize] {
                Node::Variable(Variable::Level(_)) => {}
                Node::Variable(variable) => gradient.push((variable, weight)),
                Node::Operation(operation, operands) => {
                    for (position, operand) in operands.into_iter().enumerate() {
                        let Term::Node(operand) = operand else { continue };
                        let slope = self.partial(operation, operands, Term::Node(index), position);
                        let share = self.weigh(weight, slope);
                        let sum = weights.entry(operand).or_insert(Term::ZERO);
                        *sum = self.add(*sum, share);
                    }
                }
            }
        }
        gradient.retain(|(_, slope)| *slope != Term::ZERO);
        gradient.reverse();
        gradient
    }

    /// A product that is zero where the weight is, even if the slope is undefined in that unchosen branch.
    fn weigh(&mut self, weight: Term, (slope, may_be_undefined): (Term, bool)) -> Term {
        let product = self.multiply(weight, slope);
        if !may_be_undefined {
            return product;
        }
        let size = self.unary(Operation::Abs, weight);
        self.select(size, product, Term::ZERO)
    }

    /// The derivative of `result` with respect to one operand, and whether it can fail to be finite.
    fn partial(
        &mut self,
        operation: Operation,
        [a, b, _]: [Term; 3],
        result: Term,
        position: usize,
    ) -> (Term, bool) {
        use Operation::*;
        let (zero, one, first) = (Term::ZERO, Term::ONE, position == 0);
        let slope = match operation {
            Add => one,
            Subtract => Term::Constant(if first { 1.0 } else { -1.0 }),
            Multiply => [b, a][position],
            Divide if first => self.divide(one, b),
            Divide => {
                let negated = self.scale(-1.0, result);
                self.divide(negated, b)
            }
            Power if first => {
                let exponent = self.subtract(b, one);
                let lowered = self.binary(Power, a, exponent);
                self.multiply(b, lowered)
            }
            Power => {
                let logarithm = self.unary(Ln, a);
                self.multiply(result, logarithm)
            }
            Min | Max => {
                let second_wins = if operation == Min { self.subtract(a, b) } else { self.subtract(b, a) };
                self.select(second_wins, [zero, one][position], [one, zero][position])
            }
            Atan2 => {
                let (a_squared, b_squared) = (self.multiply(a, a), self.multiply(b, b));
                let radius_squared = self.add(a_squared, b_squared);
                let other = if first { b } else { self.scale(-1.0, a) };
                self.divide(other, radius_squared)
            }
            Select => self.select(a, [zero, one, zero][position], [zero, zero, one][position]),
            Abs => self.select(a, one, Term::Constant(-1.0)),
            Sqrt => self.divide(Term::Constant(0.5), result),
            Exp => result,
            Exprel => {
                // `(exp(a) - exprel(a)) / a` cancels near zero, where two terms of its series are enough.
                let (growth, size) = (self.unary(Exp, a), self.unary(Abs, a));
                let (excess, third) = (self.subtract(growth, result), self.scale(1.0 / 3.0, a));
                let (far, near) = (self.divide(excess, a), self.add(third, Term::Constant(0.5)));
                let is_far = self.subtract(size, Term::Constant(1e-5));
                self.select(is_far, far, near)
            }
            Ln => self.divide(one, a),
            Sin => self.unary(Cos, a),
            Cos => {
                let sine = self.unary(Sin, a);
                self.scale(-1.0, sine)
            }
            Tanh => {
                let square = self.multiply(result, result);
                self.subtract(one, square)
            }
            Asin => {
                let cosine = self.unary(Cos, result);
                self.divide(one, cosine)
            }
            Floor | Count => zero,
        };
        let is_total =
            matches!(operation, Add | Subtract | Min | Max | Select | Abs | Sin | Cos | Tanh | Floor);
        (slope, !is_total && slope.constant().is_none())
    }
}
