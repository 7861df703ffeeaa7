//! Syntax to [`Graph`]: names are resolved, functions expanded and units checked.

use super::dimension::Dimension;
use super::graph::{Graph, Operation, Term, Variable};
use super::syntax::{Expr, ExprKind, Function, Operator};
use super::unit::prefixed_unit;
use super::{Unit, builtin};
use crate::error::{Mistake, Span};

/// How deeply parameters, functions and operations may refer to one another.
const DEPTH_LIMIT: usize = 600;
/// How many operations the calls of a model's functions may expand to.
const EXPANSION_LIMIT: usize = 5_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Typed {
    pub term: Term,
    pub dimension: Dimension,
}

/// `None` stands for a value whose mistake has already been reported.
pub(crate) type Lowered = Option<Typed>;

/// The state that all expressions of a model share.
#[derive(Default)]
pub(crate) struct Lowering {
    pub graph: Graph,
    pub mistakes: Vec<Mistake>,
    /// Whether a plain number other than zero may not be added to, or compared with, a quantity.
    pub is_strict: bool,
    depth: usize,
    expanded: usize,
    calls: Vec<String>,
}

impl Lowering {
    /// For the equations of neurons and synapses.
    pub fn of_equations() -> Self {
        Self { graph: Graph::sampled(), is_strict: true, ..Self::default() }
    }

    pub fn report<T>(&mut self, mistake: Mistake) -> Option<T> {
        if !self.is_full() && !self.mistakes.contains(&mistake) {
            self.mistakes.push(mistake);
        }
        None
    }

    pub fn is_full(&self) -> bool {
        self.mistakes.len() >= crate::error::Mistakes::LIMIT
    }
}

/// The names that an expression can see.
pub(crate) trait Scope<'a>: Sized {
    fn lowering(&mut self) -> &mut Lowering;
    fn defines(&self, name: &str) -> bool;
    /// The value of a name that [`defines`](Self::defines) accepts.
    fn value(&mut self, name: &str, span: Span) -> Lowered;
    fn function(&self, name: &str) -> Option<&'a Function>;
    /// The names of all visible values and functions, for suggestions.
    fn names(&self, of_functions: bool) -> Vec<String>;
    fn voltage(&mut self, node: &str, span: Span) -> Option<Term>;
    fn current(&mut self, element: &str, span: Span) -> Option<Term>;

    /// That of a voltage or a current. A circuit's own expressions may treat them as plain numbers, as SPICE's do.
    fn signal_dimension(&self, unit: Unit) -> Dimension {
        Dimension::Implied(unit)
    }

    /// The result of a function that only this scope has, if `name` is one.
    fn own_function(&mut self, _name: &str, _arguments: &[Lowered], _span: Span) -> Option<Lowered> {
        None
    }

    /// The same for a function whose arguments are not all values.
    fn own_signal(&mut self, _name: &str, _arguments: &[Expr], _span: Span) -> Option<Lowered> {
        None
    }

    /// The mistake of using a name that nothing defines.
    fn unknown(&self, name: &str, span: Span) -> Mistake {
        Mistake::new(span, format!("unknown parameter `{name}`"))
    }

    fn lower(&mut self, expr: &Expr) -> Lowered {
        let alone = expr.literal().is_some();
        Walk { scope: self, arguments: &[], alone }.lower(expr)
    }
}

struct Walk<'w, S> {
    scope: &'w mut S,
    arguments: &'w [(&'w str, Typed)],
    alone: bool,
}

impl<'a, S: Scope<'a>> Walk<'_, S> {
    fn report(&mut self, mistake: Mistake) -> Lowered {
        self.scope.lowering().report(mistake)
    }

    fn graph(&mut self) -> &mut Graph {
        &mut self.scope.lowering().graph
    }

    fn argument(&self, name: &str) -> Lowered {
        self.arguments.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    fn lower(&mut self, expr: &Expr) -> Lowered {
        let state = self.scope.lowering();
        state.expanded += usize::from(!state.calls.is_empty());
        if state.is_full() || state.expanded > EXPANSION_LIMIT + 1 {
            return None;
        }
        if state.expanded > EXPANSION_LIMIT {
            state.expanded += 1;
            let chain = state.calls.join(" → ");
            return self.report(Mistake::new(
                expr.span,
                format!("functions expand to more than {EXPANSION_LIMIT} operations, through {chain}"),
            ));
        }
        if state.depth >= DEPTH_LIMIT {
            return self
                .report(Mistake::new(expr.span, format!("definitions nest more than {DEPTH_LIMIT} deep")));
        }
        state.depth += 1;
        let lowered = self.lower_kind(expr);
        self.scope.lowering().depth -= 1;
        lowered
    }

    fn lower_kind(&mut self, expr: &Expr) -> Lowered {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Mistaken => None,
            ExprKind::Number(number) => {
                let is_defined = |word: &&str| self.argument(word).is_some() || self.scope.defines(word);
                if let Some(word) = number.doubtful_words(self.alone).find(is_defined) {
                    return self.report(ambiguous(word, span));
                }
                let dimension = number.unit.map_or(Dimension::Bare, Dimension::Written);
                Some(Typed { term: Term::Constant(number.value), dimension })
            }
            ExprKind::Name(name) => self.name(name, span),
            ExprKind::Voltage(node, reference) => {
                let plus = self.scope.voltage(node, span);
                let minus =
                    reference.as_ref().map_or(Some(Term::ZERO), |node| self.scope.voltage(node, span));
                Some(Typed {
                    term: self.graph().subtract(plus?, minus?),
                    dimension: self.scope.signal_dimension(Unit::VOLT),
                })
            }
            ExprKind::Current(element) => Some(Typed {
                term: self.scope.current(element, span)?,
                dimension: self.scope.signal_dimension(Unit::AMPERE),
            }),
            ExprKind::Negate(inner) => {
                let inner = self.lower(inner)?;
                Some(Typed { term: self.graph().scale(-1.0, inner.term), ..inner })
            }
            ExprKind::Not(inner) => {
                let inner = self.lower(inner)?;
                let truth = self.graph().is_true(inner.term);
                Some(Typed { term: self.graph().subtract(Term::ONE, truth), dimension: Dimension::Bare })
            }
            ExprKind::Binary(operator, operands) => {
                let (left, right) = (self.lower(&operands[0]), self.lower(&operands[1]));
                let is_sum = !matches!(
                    operator,
                    Operator::Multiply | Operator::Divide | Operator::Power | Operator::And | Operator::Or
                );
                if is_sum {
                    self.refuse_plain_numbers(&[left?, right?], operands.as_slice())?;
                }
                binary(self.graph(), *operator, left?, right?)
                    .map_or_else(|message| self.report(Mistake::new(span, message)), Some)
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, span),
        }
    }

    fn refuse_plain_numbers(&mut self, values: &[Typed], exprs: &[Expr]) -> Option<()> {
        let unit = values.iter().find_map(|value| value.dimension.clash(Unit::ONE));
        let plain =
            values.iter().position(|value| value.dimension == Dimension::Bare && value.term != Term::ZERO);
        let Some((unit, plain)) = unit.zip(plain).filter(|_| self.scope.lowering().is_strict) else {
            return Some(());
        };
        let message = format!("units do not match: this is a pure number, and the other side is in {unit}");
        self.scope.lowering().report(Mistake::new(exprs[plain].span, message).help("give it a unit"))
    }

    fn name(&mut self, name: &str, span: Span) -> Lowered {
        if let Some(value) = self.argument(name) {
            return Some(value);
        }
        if self.scope.defines(name) {
            return self.scope.value(name, span);
        }
        match name {
            "pi" => Some(Typed { term: Term::Constant(std::f64::consts::PI), dimension: Dimension::Bare }),
            "t" | "time" => Some(Typed {
                term: self.graph().variable(Variable::Time),
                dimension: Dimension::Implied(Unit::SECOND),
            }),
            _ => {
                let names = self.scope.names(false);
                let known =
                    names.iter().map(String::as_str).chain(self.arguments.iter().map(|(name, _)| *name));
                let mistake = self.scope.unknown(name, span);
                self.report(match mistake.help {
                    Some(_) => mistake,
                    None if name.len() > 1 && prefixed_unit(name).is_some() => {
                        mistake.help(format!("a unit follows its number with no `*`, as in `10 {name}`"))
                    }
                    None => mistake.suggest(name, known),
                })
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expr], span: Span) -> Lowered {
        if self.scope.function(name).is_none()
            && let Some(signal) = self.scope.own_signal(name, arguments, span)
        {
            return signal;
        }
        let values: Vec<Lowered> = arguments.iter().map(|argument| self.lower(argument)).collect();
        let Some(function) = self.scope.function(name) else {
            if let Some(result) = self.scope.own_function(name, &values, span) {
                return result;
            }
            if !builtin::names().any(|known| known == name) {
                let names = self.scope.names(true);
                let known = names.iter().map(String::as_str).chain(builtin::names().map(|name| name as &str));
                let mistake = Mistake::new(span, format!("unknown function `{name}`"));
                return self.report(match advice(name) {
                    Some(advice) => mistake.help(advice),
                    None => mistake.suggest(name, known),
                });
            }
            let values: Vec<Typed> = values.into_iter().collect::<Option<_>>()?;
            if builtin::keeps_units(name) {
                self.refuse_plain_numbers(&values, arguments)?;
            }
            return builtin::call(self.graph(), name, &values)
                .map_or_else(|message| self.report(Mistake::new(span, message)), Some);
        };
        if values.len() != function.arguments.len() {
            let message = format!("`{name}` takes the arguments ({})", function.arguments.join(", "));
            return self.report(Mistake::new(span, message));
        }
        let arguments: Vec<(&str, Typed)> = function
            .arguments
            .iter()
            .zip(values)
            .map(|(name, value)| Some((name.as_str(), value?)))
            .collect::<Option<_>>()?;
        let calls = &mut self.scope.lowering().calls;
        if let Some(first) = calls.iter().position(|caller| caller == name) {
            let message =
                format!("the function `{name}` calls itself: {} → {name}", calls[first..].join(" → "));
            return self.report(Mistake::new(span, message));
        }
        calls.push(name.into());
        let result = Walk { scope: self.scope, arguments: &arguments, alone: false }.lower(&function.body);
        self.scope.lowering().calls.pop();
        result
    }
}

/// For functions that other programs have, or that only other places of a model have.
fn advice(function: &str) -> Option<&'static str> {
    Some(match function {
        "log" => "write `ln` or `log10`",
        "int" => "write `trunc`; a condition is already 0 or 1",
        "not" => "write `!`",
        "rand" => "write `uniform(0, 1)`",
        "randn" => "write `normal(0, 1)`",
        "uniform" | "normal" | "lognormal" | "exponential" => {
            "numbers are drawn for each neuron or synapse: put this in a population's `params` or `initial`, or in a projection"
        }
        _ => return None,
    })
}

fn ambiguous(word: &str, span: Span) -> Mistake {
    Mistake::new(span, format!("`{word}` is both a name in this model and a unit or prefix: which is meant?")).help(format!(
        "for the name, write `*` or a spaced `/` before `{word}`; for the unit, spell it another way, such as `2e-3`, `2 sec` or `2 volt`"
    ))
}

pub(super) fn alike(first: Dimension, second: Dimension) -> Result<Dimension, String> {
    first.alike(second).map_err(|(a, b)| {
        format!("units do not match: one side is {}, the other {}", a.describe(), b.describe())
    })
}

pub(super) fn binary(
    graph: &mut Graph,
    operator: Operator,
    left: Typed,
    right: Typed,
) -> Result<Typed, String> {
    let (a, b) = (left.term, right.term);
    let dimension = match operator {
        Operator::Multiply => left.dimension.times(right.dimension),
        Operator::Divide => left.dimension.times(right.dimension.power(Some(-1.0))),
        Operator::Power => match right.dimension.clash(Unit::ONE) {
            Some(unit) => return Err(format!("an exponent must be a pure number, but this is in {unit}")),
            None => left.dimension.power(b.constant()),
        },
        Operator::Add | Operator::Subtract => alike(left.dimension, right.dimension)?,
        Operator::And | Operator::Or => Dimension::Bare,
        _ => alike(left.dimension, right.dimension).map(|_| Dimension::Bare)?,
    };
    let term = match operator {
        Operator::Add => graph.add(a, b),
        Operator::Subtract => graph.subtract(a, b),
        Operator::Multiply => graph.multiply(a, b),
        Operator::Divide => graph.divide(a, b),
        Operator::Power => graph.binary(Operation::Power, a, b),
        Operator::And | Operator::Or => {
            let (a, b) = (graph.is_true(a), graph.is_true(b));
            graph.binary(if operator == Operator::And { Operation::Min } else { Operation::Max }, a, b)
        }
        _ => comparison(graph, operator, a, b),
    };
    Ok(Typed { term, dimension })
}

fn comparison(graph: &mut Graph, operator: Operator, a: Term, b: Term) -> Term {
    use Operator::{Equal, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let excess =
        if matches!(operator, Less | GreaterOrEqual) { graph.subtract(b, a) } else { graph.subtract(a, b) };
    let strict =
        if matches!(operator, Equal | NotEqual) { graph.is_true(excess) } else { graph.is_positive(excess) };
    if matches!(operator, Equal | LessOrEqual | GreaterOrEqual) {
        graph.subtract(Term::ONE, strict)
    } else {
        strict
    }
}
