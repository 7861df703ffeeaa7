//! Checked expressions as a graph in which each distinct operation occurs once.
//!
//! Constants are folded as the graph is built. A node's operands always come before it, so every pass over the
//! graph is a loop, however deep the expression.

use foldhash::HashMap;

/// A constant, or a node of a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    Constant(f64),
    Node(u32),
}

impl Term {
    pub const ZERO: Self = Self::Constant(0.0);
    pub const ONE: Self = Self::Constant(1.0);

    pub fn constant(self) -> Option<f64> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Node(_) => None,
        }
    }

    fn key(self) -> (bool, u64) {
        match self {
            Self::Constant(value) => (true, value.to_bits()),
            Self::Node(index) => (false, index.into()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Time,
    /// Numbered by whoever supplies the signals.
    Signal(u32),
    /// The level of one of the graph's [`Latch`]es.
    Level(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Atan2,
    /// The Poisson count of a mean that a uniform random number stands for.
    Count,
    /// The second operand where the first is above zero, else the third.
    Select,
    Abs,
    Sqrt,
    Exp,
    /// `(exp(x) - 1) / x`, and one at zero.
    Exprel,
    Ln,
    Sin,
    Cos,
    Tanh,
    Asin,
    Floor,
}

impl Operation {
    pub(crate) fn apply(self, a: f64, b: f64, c: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power => libm::pow(a, b),
            Self::Min => [a, b][usize::from(b < a)],
            Self::Max => [a, b][usize::from(a < b)],
            Self::Atan2 => libm::atan2(a, b),
            Self::Select => [c, b][usize::from(a > 0.0)],
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::Exp => libm::exp(a),
            Self::Exprel if a == 0.0 => 1.0,
            Self::Exprel => libm::expm1(a) / a,
            Self::Count => crate::random::poisson_quantile(a, b),
            Self::Ln => libm::log(a),
            Self::Sin => libm::sin(a),
            Self::Cos => libm::cos(a),
            Self::Tanh => libm::tanh(a),
            Self::Asin => libm::asin(a),
            Self::Floor => a.floor(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Variable(Variable),
    /// Operands that the operation does not have are zero.
    Operation(Operation, [Term; 3]),
}

/// A jump in an expression. The solver holds its level fixed within a step, and locates the moment at which
/// the watched term makes it change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Latch {
    pub watched: Term,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    /// Becomes one above `on`, and zero at or below `off`; between them it keeps its level.
    Threshold { on: f64, off: f64, starts_on: bool },
    /// Which side of a corner the watched value is on: one above it, else zero. It may also be [`Rule::FREE`].
    Corner { at: f64 },
    /// The whole number at or below the watched value.
    Floor,
    /// Has no level: the run fails if the watched value leaves this range.
    Guard { low: f64, high: f64 },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub(super) nodes: Vec<Node>,
    /// For each node, whether it changes smoothly with time or signals, and not only when a latch does.
    continuous: Vec<bool>,
    operations: HashMap<(Operation, [(bool, u64); 3]), u32>,
    variables: HashMap<Variable, u32>,
    latch_of: HashMap<(u32, bool), Term>,
    pub latches: Vec<Latch>,
    /// Whether it is read only at the ticks of a clock, so that its jumps and corners need no latches.
    is_sampled: bool,
}

impl Graph {
    pub fn sampled() -> Self {
        Self { is_sampled: true, ..Self::default() }
    }

    pub fn node_count(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub fn node(&self, index: u32) -> Node {
        self.nodes[index as usize]
    }

    pub fn variable(&mut self, variable: Variable) -> Term {
        Term::Node(*self.variables.entry(variable).or_insert_with(|| {
            self.nodes.push(Node::Variable(variable));
            self.continuous.push(!self.is_sampled && !matches!(variable, Variable::Level(_)));
            self.nodes.len() as u32 - 1
        }))
    }

    pub fn as_variable(&self, term: Term) -> Option<Variable> {
        match term {
            Term::Node(index) => match self.nodes[index as usize] {
                Node::Variable(variable) => Some(variable),
                Node::Operation(..) => None,
            },
            Term::Constant(_) => None,
        }
    }

    pub fn is_continuous(&self, term: Term) -> bool {
        matches!(term, Term::Node(index) if self.continuous[index as usize])
    }

    pub fn operate(&mut self, operation: Operation, operands: [Term; 3]) -> Term {
        use Operation::{Add, Divide, Multiply, Power, Select, Subtract};
        use Term::Constant;
        match (operation, operands) {
            (_, [Constant(a), Constant(b), Constant(c)]) => return Constant(operation.apply(a, b, c)),
            (Add, [Constant(0.0), kept, _])
            | (Add | Subtract, [kept, Constant(0.0), _])
            | (Multiply, [Constant(1.0), kept, _])
            | (Multiply | Divide | Power, [kept, Constant(1.0), _]) => return kept,
            (Multiply | Divide, [Constant(0.0), ..]) | (Multiply, [_, Constant(0.0), _]) => {
                return Term::ZERO;
            }
            (Select, [Constant(condition), chosen, otherwise]) => {
                return if condition > 0.0 { chosen } else { otherwise };
            }
            (Select, [_, chosen, otherwise]) if chosen == otherwise => return chosen,
            (Power, [_, Constant(0.0), _]) => return Term::ONE,
            (Power, [base, Constant(0.5), _]) => return self.unary(Operation::Sqrt, base),
            (Power, [base, Constant(exponent @ 2.0..=8.0), _]) if exponent.fract() == 0.0 => {
                let lower = self.binary(Power, base, Constant(exponent - 1.0));
                return self.multiply(lower, base);
            }
            _ => {}
        }
        let continuous = operands.iter().any(|operand| self.is_continuous(*operand));
        Term::Node(*self.operations.entry((operation, operands.map(Term::key))).or_insert_with(|| {
            self.nodes.push(Node::Operation(operation, operands));
            self.continuous.push(continuous);
            self.nodes.len() as u32 - 1
        }))
    }

    pub fn unary(&mut self, operation: Operation, operand: Term) -> Term {
        self.operate(operation, [operand, Term::ZERO, Term::ZERO])
    }

    pub fn binary(&mut self, operation: Operation, left: Term, right: Term) -> Term {
        self.operate(operation, [left, right, Term::ZERO])
    }

    pub fn add(&mut self, left: Term, right: Term) -> Term {
        self.binary(Operation::Add, left, right)
    }

    pub fn subtract(&mut self, left: Term, right: Term) -> Term {
        self.binary(Operation::Subtract, left, right)
    }

    pub fn multiply(&mut self, left: Term, right: Term) -> Term {
        self.binary(Operation::Multiply, left, right)
    }

    pub fn divide(&mut self, left: Term, right: Term) -> Term {
        self.binary(Operation::Divide, left, right)
    }

    pub fn scale(&mut self, factor: f64, term: Term) -> Term {
        self.multiply(Term::Constant(factor), term)
    }

    pub fn select(&mut self, condition: Term, chosen: Term, otherwise: Term) -> Term {
        self.operate(Operation::Select, [condition, chosen, otherwise])
    }

    /// The level of a new latch.
    pub fn latch(&mut self, watched: Term, rule: Rule) -> Term {
        self.latches.push(Latch { watched, rule });
        self.variable(Variable::Level(self.latches.len() as u32 - 1))
    }

    fn shared_latch(&mut self, watched: Term, rule: Rule) -> Option<Term> {
        let Term::Node(index) = watched else { return None };
        let key = (index, rule == Rule::Floor);
        if self.is_continuous(watched) && !self.latch_of.contains_key(&key) {
            let level = self.latch(watched, rule);
            self.latch_of.insert(key, level);
        }
        self.latch_of.get(&key).copied()
    }

    /// One where `term` is above zero, else zero.
    pub fn is_positive(&mut self, term: Term) -> Term {
        self.shared_latch(term, Rule::Threshold { on: 0.0, off: 0.0, starts_on: false })
            .unwrap_or_else(|| self.select(term, Term::ONE, Term::ZERO))
    }

    /// `chosen` where `left` is above `right`, else `otherwise`; the two must be equal where those are.
    pub fn bend(&mut self, [left, right]: [Term; 2], chosen: Term, otherwise: Term) -> Term {
        let (watched, at) = match (left, right) {
            (Term::Constant(_), Term::Node(_)) => return self.bend([right, left], otherwise, chosen),
            (_, Term::Constant(at)) => (left, at),
            _ => (self.subtract(left, right), 0.0),
        };
        let mut side = self.subtract(watched, Term::Constant(at));
        if self.is_continuous(watched) {
            let level = self.latch(watched, Rule::Corner { at });
            let is_held = self.subtract(level, Term::Constant(Rule::FREE));
            side = self.select(is_held, level, side);
        }
        self.select(side, chosen, otherwise)
    }

    /// The `Min` or the `Max` of two terms, with a latch on its corner if that moves.
    pub fn extreme(&mut self, which: Operation, left: Term, right: Term) -> Term {
        match which {
            _ if !self.is_continuous(left) && !self.is_continuous(right) => self.binary(which, left, right),
            Operation::Min => self.bend([left, right], right, left),
            _ => self.bend([left, right], left, right),
        }
    }

    /// One where `term` is not zero, else zero.
    pub fn is_true(&mut self, term: Term) -> Term {
        if let Term::Node(index) = term
            && let Node::Operation(Operation::Select, [_, Term::ONE, Term::ZERO]) = self.node(index)
        {
            return term;
        }
        let negated = self.scale(-1.0, term);
        let (above, below) = (self.is_positive(term), self.is_positive(negated));
        self.add(above, below)
    }

    pub fn floor(&mut self, term: Term) -> Term {
        self.shared_latch(term, Rule::Floor).unwrap_or_else(|| self.unary(Operation::Floor, term))
    }

    /// The nodes that `roots` depend on, each after its operands.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Term>) -> Vec<u32> {
        let mut seen = foldhash::HashSet::default();
        let mut waiting: Vec<Term> = roots.into_iter().collect();
        while let Some(term) = waiting.pop() {
            if let Term::Node(index) = term
                && seen.insert(index)
                && let Node::Operation(_, operands) = self.nodes[index as usize]
            {
                waiting.extend(operands);
            }
        }
        let mut order: Vec<u32> = seen.into_iter().collect();
        order.sort_unstable();
        order
    }

    /// Whether `term` is a sum of constant multiples of signals, plus a constant.
    pub fn is_affine(&self, term: Term) -> bool {
        use Operation::{Add, Divide, Multiply, Subtract};
        self.reachable([term]).into_iter().all(|index| {
            matches!(
                self.nodes[index as usize],
                Node::Variable(Variable::Signal(_))
                    | Node::Operation(Add | Subtract, _)
                    | Node::Operation(Multiply | Divide, [_, Term::Constant(_), _])
                    | Node::Operation(Multiply, [Term::Constant(_), ..])
            )
        })
    }

    pub fn variables_of(&self, term: Term) -> Vec<Variable> {
        self.reachable([term]).into_iter().filter_map(|index| self.as_variable(Term::Node(index))).collect()
    }
}

impl Rule {
    /// The level of a corner that is not held, so that the expression takes whichever side it is on.
    pub const FREE: f64 = -1.0;

    pub fn first_level(self) -> f64 {
        f64::from(matches!(self, Self::Threshold { starts_on: true, .. }))
    }

    /// The watched values over which a latch keeps this level.
    pub fn range(self, level: f64) -> (f64, f64) {
        match self {
            Self::Threshold { off, .. } if level > 0.0 => (off, f64::INFINITY),
            Self::Threshold { on, .. } => (f64::NEG_INFINITY, on),
            Self::Corner { at } if level > 0.0 => (at, f64::INFINITY),
            Self::Corner { at } => (f64::NEG_INFINITY, at),
            Self::Floor => (level, level + 1.0),
            Self::Guard { low, high } => (low, high),
        }
    }

    /// The level that follows `level` when the watched value is `watched`.
    pub fn level(self, level: f64, watched: f64) -> f64 {
        match self {
            Self::Threshold { on, off, .. } => f64::from(watched > if level > 0.0 { off } else { on }),
            Self::Corner { at } => f64::from(watched > at),
            Self::Floor => watched.floor(),
            Self::Guard { low, high } => f64::from(watched < low || watched > high),
        }
    }
}
