//! Random numbers and noise within equations.

use super::{Chance, Local};
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Lowered, Operation, Term, Typed, Unit};
use crate::model::Name;
use crate::model::network::{Law, Leaf, Motion, State};
use crate::random::Key;

pub(in crate::model::network) fn wild(span: Span) -> Mistake {
    Mistake::new(span, "this holds white noise (`xi`) or `poisson`, which have no value at any one moment")
        .help("they can only be added to a derivative, times any factor")
}

/// Each with its arguments.
pub(super) const RANDOM_FUNCTIONS: [(&str, &[&str]); 6] = [
    ("uniform", &["low", "high"]),
    ("normal", &["mean", "deviation"]),
    ("lognormal", &["median", "sigma"]),
    ("exponential", &["mean"]),
    ("ou", &["correlation time"]),
    ("poisson", &["rate"]),
];

fn arguments_of(function: &str) -> Option<&'static [&'static str]> {
    RANDOM_FUNCTIONS.iter().find(|(known, _)| *known == function).map(|(_, arguments)| *arguments)
}

impl Local<'_, '_> {
    /// Reports a term that holds white noise or impulses, which have no value at any one moment.
    pub fn is_sampled(&mut self, term: Term, span: Span) -> bool {
        let is_wild =
            self.book.leaves_of(term).iter().any(|(_, leaf)| matches!(leaf, Leaf::White(_) | Leaf::Shot(..)));
        if is_wild {
            self.report::<()>(wild(span));
        }
        !is_wild
    }

    /// The result of a random function, if `name` is one.
    pub(super) fn random_function(
        &mut self,
        name: &str,
        arguments: &[Lowered],
        span: Span,
    ) -> Option<Lowered> {
        let expected = arguments_of(name)?;
        if arguments.len() != expected.len() {
            return Some(self.report(Mistake::new(
                span,
                format!("`{name}` takes the arguments ({})", expected.join(", ")),
            )));
        }
        Some(arguments.iter().copied().collect::<Option<Vec<Typed>>>().and_then(|arguments| match name {
            "ou" => self.coloured(arguments[0], span),
            "poisson" => self.impulses(arguments[0], span),
            _ => self.draw(name, &arguments, span),
        }))
    }

    pub(super) fn white(&mut self, span: Span) -> Lowered {
        // Every `xi` within one equation is the same noise.
        self.noise("xi", span)?;
        let leaf = Leaf::White(self.context.key);
        let known = self.book.leaves.iter().rposition(|known| *known == leaf);
        let term = match known {
            Some(index) => self.book.lowering.graph.variable(crate::expr::Variable::Signal(index as u32)),
            None => self.book.add_leaf(leaf),
        };
        Some(Typed { term, dimension: Dimension::Implied(Unit::ROOT_HERTZ) })
    }

    fn next_key(&mut self) -> Key {
        self.context.draws += 1;
        self.context.key.at(self.context.draws)
    }

    fn noise(&mut self, name: &str, span: Span) -> Option<Key> {
        if self.context.chance != Chance::Noise {
            let mistake =
                Mistake::new(span, format!("`{name}` is noise in time, and belongs in a neuron's equations"));
            return self
                .report(mistake.help("`uniform(a, b)` and `normal(mean, deviation)` draw single numbers"));
        }
        Some(self.next_key())
    }

    fn draw(&mut self, name: &str, arguments: &[Typed], span: Span) -> Lowered {
        let law = match name {
            "uniform" => Law::Uniform,
            "exponential" => Law::Exponential,
            _ => Law::Normal,
        };
        let leaf = match self.context.chance {
            Chance::Frozen => Leaf::Frozen(law, self.next_key()),
            Chance::Fresh => Leaf::Fresh(law, self.next_key()),
            Chance::Noise => {
                let mistake =
                    Mistake::new(span, format!("`{name}` draws one number, and cannot stand in an equation"));
                return self.report(
                    mistake
                        .help("put it in a parameter to vary the neurons; use `xi` or `ou(tau)` for noise"),
                );
            }
        };
        let (drawn, first, last) = (self.book.add_leaf(leaf), arguments[0], arguments[arguments.len() - 1]);
        let expected = if name == "lognormal" { Dimension::Written(Unit::ONE) } else { first.dimension };
        self.expect(last, expected, "the second argument", span)?;
        if name != "uniform" && last.term.constant().is_some_and(|spread| spread < 0.0) {
            let argument = arguments_of(name)?.last()?;
            return self
                .report(Mistake::new(span, format!("the {argument} of `{name}` must be zero or more")));
        }
        let graph = &mut self.book.lowering.graph;
        let spread = if name == "uniform" { graph.subtract(last.term, first.term) } else { last.term };
        let scaled = graph.multiply(spread, drawn);
        let term = match name {
            "exponential" => scaled,
            "lognormal" => {
                let factor = graph.unary(Operation::Exp, scaled);
                return Some(Typed { term: graph.multiply(first.term, factor), ..first });
            }
            _ => graph.add(first.term, scaled),
        };
        Some(Typed { term, dimension: first.dimension.alike(last.dimension).unwrap_or(first.dimension) })
    }

    fn coloured(&mut self, correlation: Typed, span: Span) -> Lowered {
        let key = self.noise("ou", span)?;
        let time =
            self.expect(correlation, Dimension::Written(Unit::SECOND), "the correlation time", span)?;
        if !self.is_fixed(time, "a correlation time", span) {
            return None;
        }
        if time.constant().is_some_and(|time| time <= 0.0) {
            return self.report(Mistake::new(span, "a correlation time must be above zero"));
        }
        let (leaf, initial) = (
            self.book.add_leaf(Leaf::State(self.states.len())),
            Leaf::Frozen(Law::Normal, key.named("initial")),
        );
        let (dimension, initial) = (Dimension::Bare, self.book.add_leaf(initial));
        self.states.push(State {
            name: Name::new("ou", span),
            dimension,
            leaf,
            initial,
            motion: Motion::Coloured(time, key),
        });
        Some(Typed { term: leaf, dimension })
    }

    fn impulses(&mut self, rate: Typed, span: Span) -> Lowered {
        let key = self.noise("poisson", span)?;
        let rate = self
            .expect(rate, Dimension::Written(Unit::HERTZ), "the rate", span)
            .filter(|rate| self.is_sampled(*rate, span))?;
        if rate.constant().is_some_and(|rate| rate < 0.0) {
            return self.report(Mistake::new(span, "a rate must be zero or more"));
        }
        Some(Typed {
            term: self.book.add_leaf(Leaf::Shot(rate, key)),
            dimension: Dimension::Implied(Unit::HERTZ),
        })
    }
}
