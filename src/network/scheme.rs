//! One step of length `h` for `dx/dt = f(x, t) + Σ g ξ + Σ k s`, as a term for each state.
//!
//! ```text
//! exact                 x + (exp(Ah) - 1) x + Φ b        for f = A x + b, with Φ = ∫ exp(As) ds over the step
//! exponential Euler     x + h exprel(a h) f              with a the slope of f in its own x, if it is linear in it
//! exponential midpoint  x + h exprel(a h) (a x + b)      with a and b taken after half a step of the above
//! ```
//!
//! White noise `ξ` adds `g √h N(0, 1)`, in Itô's sense. The three methods above multiply `h` there by
//! `exprel(2ah)` if `a` never changes, which gives a leaky variable its exact variance. Impulses `s` add `k`
//! times a Poisson count at the end of the step.

use super::terms::Terms;
use crate::error::{Mistake, Span};
use crate::expr::{Graph, Operation, Term, Variable};
use crate::model::network::{Law, Leaf, Method, Motion, Population};

/// The most coupled states that are integrated exactly, if their coefficients are constants and if not.
const EXACT_LIMITS: [usize; 2] = [64, 16];
/// `exp(Ah)` is found for a step shorter by two to this power, and then squared.
const SQUARINGS: i32 = 24;

/// A row of `A`, as columns and slopes, and `b`.
type Row = (Vec<(usize, Term)>, Term);

struct Scheme<'t, 'n> {
    terms: &'t mut Terms<'n>,
    states: Vec<Term>,
    /// Without noise.
    rates: Vec<Term>,
    step: f64,
}

/// Each state after a step, with the `held` ones at rest, and the method that was used.
pub(super) fn advance(
    terms: &mut Terms,
    population: &Population,
    held: &[usize],
    stated: Option<(Method, Span)>,
    step: f64,
) -> Result<(Vec<Term>, Method), Mistake> {
    let mut next: Vec<Term> = population.states.iter().map(|state| state.leaf).collect();
    let (mut moving, mut rates) = (Vec::new(), Vec::new());
    for (index, state) in population.states.iter().enumerate() {
        match state.motion {
            Motion::Rate(rate) => {
                moving.push(index);
                rates.push(if held.contains(&index) { Term::ZERO } else { rate });
            }
            Motion::Coloured(correlation, key) => {
                let drawn = terms.algebra.add_leaf(Leaf::Fresh(Law::Normal, key));
                next[index] = coloured(&mut terms.algebra.graph, [state.leaf, correlation, drawn], step);
            }
        }
    }
    let mut rates = terms.expand(&rates, true);
    let noises: Vec<Vec<(Leaf, Term)>> = rates.iter_mut().map(|rate| take_noise(terms, rate)).collect();
    let mut scheme = Scheme { states: moving.iter().map(|index| next[*index]).collect(), terms, rates, step };
    let rows = scheme.linear_rows();
    let is_linear = rows.iter().all(Option::is_some);
    let method =
        stated.map_or(if is_linear { Method::Exact } else { Method::ExponentialMidpoint }, |stated| stated.0);
    if let Some((Method::Exact, span)) = stated.filter(|_| !is_linear) {
        let mistake = Mistake::new(
            span,
            format!("the equations of `{}` cannot be integrated exactly", population.name.text),
        );
        return Err(mistake.help(format!(
            "that takes up to {} states, linear with coefficients that do not change; leave `method` out",
            EXACT_LIMITS[0]
        )));
    }
    let stepped = match method {
        Method::Euler => scheme.along(&scheme.rates.clone(), step),
        Method::ExponentialEuler => scheme.exponential_euler(step),
        Method::Exact | Method::ExponentialMidpoint => scheme.exponential_midpoint(&rows),
        Method::Midpoint => {
            let slopes = scheme.slopes_after(&scheme.rates.clone(), 0.5);
            scheme.along(&slopes, step)
        }
        Method::RungeKutta => scheme.runge_kutta(),
    };
    for (position, (value, noises)) in stepped.into_iter().zip(noises).enumerate() {
        next[moving[position]] =
            noises.into_iter().fold(value, |value, noise| scheme.add_noise(position, value, noise, method));
    }
    Ok((next, method))
}

/// `ρ x + sqrt(1 - ρ²) N`, with `ρ = exp(-h / τ)`.
fn coloured(graph: &mut Graph, [value, correlation, drawn]: [Term; 3], step: f64) -> Term {
    let exponent = graph.divide(Term::Constant(-step), correlation);
    let kept = graph.unary(Operation::Exp, exponent);
    let square = graph.multiply(kept, kept);
    let lost = graph.subtract(Term::ONE, square);
    let spread = graph.unary(Operation::Sqrt, lost);
    let (old, new) = (graph.multiply(kept, value), graph.multiply(spread, drawn));
    graph.add(old, new)
}

/// Takes each noise, with its factor, out of a derivative.
fn take_noise(terms: &mut Terms, rate: &mut Term) -> Vec<(Leaf, Term)> {
    let mut noises = Vec::new();
    for (term, leaf) in terms.algebra.leaves_of([*rate]) {
        if let Leaf::White(_) | Leaf::Shot(..) = leaf {
            let [factor, rest] =
                terms.algebra.graph.linear_parts(*rate, term).expect("noise was checked to be a term");
            *rate = rest;
            noises.push((leaf, factor));
        }
    }
    noises
}

impl Scheme<'_, '_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.terms.algebra.graph
    }

    /// `x + h slope`
    fn along(&mut self, slopes: &[Term], step: f64) -> Vec<Term> {
        let graph = &mut self.terms.algebra.graph;
        let advance = |(state, slope): (&Term, &Term)| {
            let change = graph.scale(step, *slope);
            graph.add(*state, change)
        };
        self.states.iter().zip(slopes).map(advance).collect()
    }

    /// Some terms at other values of the states, and a time later.
    fn at(&mut self, terms: &[Term], values: &[Term], later: f64) -> Vec<Term> {
        let time = self.graph().variable(Variable::Time);
        let then = self.graph().add(time, Term::Constant(later));
        let changes: Vec<_> =
            self.states.iter().copied().zip(values.iter().copied()).chain([(time, then)]).collect();
        self.graph().replace(terms, &changes)
    }

    /// The derivatives after following `slopes` for a share of the step.
    fn slopes_after(&mut self, slopes: &[Term], share: f64) -> Vec<Term> {
        let values = self.along(slopes, share * self.step);
        self.at(&self.rates.clone(), &values, share * self.step)
    }

    fn runge_kutta(&mut self) -> Vec<Term> {
        let mut slopes = self.rates.clone();
        let mut total = slopes.clone();
        for (share, weight) in [(0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
            slopes = self.slopes_after(&slopes, share);
            for (total, slope) in total.iter_mut().zip(&slopes) {
                let weighted = self.graph().scale(weight, *slope);
                *total = self.graph().add(*total, weighted);
            }
        }
        self.along(&total, self.step / 6.0)
    }

    /// `[a, b]` of one state; `a` is zero unless its derivative is linear in it.
    fn own_parts(&mut self, position: usize) -> [Term; 2] {
        let (rate, state) = (self.rates[position], self.states[position]);
        self.graph().linear_parts(rate, state).unwrap_or([Term::ZERO, rate])
    }

    /// `exprel(a h) rate`
    fn damped(&mut self, slope: Term, rate: Term, step: f64) -> Term {
        let exponent = self.graph().scale(step, slope);
        let factor = self.graph().unary(Operation::Exprel, exponent);
        self.graph().multiply(factor, rate)
    }

    fn exponential_euler(&mut self, step: f64) -> Vec<Term> {
        let count = self.states.len();
        let slope = |position| {
            let [slope, _] = self.own_parts(position);
            self.damped(slope, self.rates[position], step)
        };
        let slopes: Vec<Term> = (0..count).map(slope).collect();
        self.along(&slopes, step)
    }

    /// The states that have rows are exact.
    fn exponential_midpoint(&mut self, rows: &[Option<Row>]) -> Vec<Term> {
        let mut halfway = self.exponential_euler(0.5 * self.step);
        self.flow(rows, 0.5 * self.step, &mut halfway);
        let parts: Vec<Term> = (0..rows.len()).flat_map(|position| self.own_parts(position)).collect();
        let parts = self.at(&parts, &halfway, 0.5 * self.step);
        let mut slopes = Vec::new();
        for (&[slope, rest], state) in parts.as_chunks().0.iter().zip(self.states.clone()) {
            let own = self.graph().multiply(slope, state);
            let rate = self.graph().add(own, rest);
            slopes.push(self.damped(slope, rate, self.step));
        }
        let mut next = self.along(&slopes, self.step);
        self.flow(rows, self.step, &mut next);
        next
    }

    /// The rows of those states that form a linear system by themselves.
    fn linear_rows(&mut self) -> Vec<Option<Row>> {
        let mut rows: Vec<Option<Row>> =
            (0..self.rates.len()).map(|position| self.linear_row(self.rates[position])).collect();
        let leans = |row: &Option<Row>, rows: &[Option<Row>]| {
            row.iter().flat_map(|row| &row.0).any(|(column, _)| rows[*column].is_none())
        };
        while let Some(position) = rows.iter().position(|row| leans(row, &rows)) {
            rows[position] = None;
        }
        let varies =
            rows.iter().flatten().flat_map(|row| &row.0).any(|(_, slope)| slope.constant().is_none());
        if rows.iter().flatten().count() > EXACT_LIMITS[usize::from(varies)] {
            rows.fill(None);
        }
        rows
    }

    fn linear_row(&mut self, mut rest: Term) -> Option<Row> {
        let mut slopes = Vec::new();
        for (leaf, _) in self.terms.algebra.leaves_of([rest]) {
            let Some(column) = self.states.iter().position(|state| *state == leaf) else { continue };
            let [slope, without] = self.graph().linear_parts(rest, leaf)?;
            rest = self.terms.is_still(slope).then_some(without)?;
            slopes.push((column, slope));
        }
        Some((slopes, rest))
    }

    /// Replaces the values of the states that have rows by their exact ones.
    fn flow(&mut self, rows: &[Option<Row>], step: f64, values: &mut [Term]) {
        let members: Vec<(usize, &Row)> =
            rows.iter().enumerate().filter_map(|(position, row)| Some((position, row.as_ref()?))).collect();
        let slope = |row: &Row, wanted: usize| {
            row.0.iter().find(|(column, _)| *column == wanted).map_or(Term::ZERO, |entry| entry.1)
        };
        let matrix: Matrix = members
            .iter()
            .map(|(_, row)| members.iter().map(|(column, _)| slope(row, *column)).collect())
            .collect();
        let [change, integral] = exponential(self.graph(), &matrix, step);
        let states: Vec<Term> = members.iter().map(|(position, _)| self.states[*position]).collect();
        let forcing: Vec<Term> = members.iter().map(|(_, row)| row.1).collect();
        let forcing = self.at(&forcing, &self.states.clone(), 0.5 * step);
        for (member, (position, _)) in members.iter().enumerate() {
            let (graph, mut change) = (self.graph(), change[member].clone());
            change[member] = graph.add(change[member], Term::ONE);
            let (free, forced) = (
                dot(graph, &change, states.iter().copied()),
                dot(graph, &integral[member], forcing.iter().copied()),
            );
            values[*position] = graph.add(free, forced);
        }
    }

    fn add_noise(
        &mut self,
        position: usize,
        value: Term,
        (noise, factor): (Leaf, Term),
        method: Method,
    ) -> Term {
        let step = self.step;
        let increment = match noise {
            Leaf::Shot(rate, key) => {
                let rate = self.terms.expand(&[rate], true);
                let rate = self.at(&rate, &self.states.clone(), 0.5 * step)[0];
                match self.graph().scale(step, rate) {
                    Term::Constant(mean) => self.terms.algebra.add_leaf(Leaf::Fresh(Law::Poisson(mean), key)),
                    mean => {
                        let share = self.terms.algebra.add_leaf(Leaf::Fresh(Law::Uniform, key));
                        self.graph().binary(Operation::Count, mean, share)
                    }
                }
            }
            Leaf::White(key) => {
                let [slope, _] = self.own_parts(position);
                let is_damped =
                    matches!(method, Method::Exact | Method::ExponentialEuler | Method::ExponentialMidpoint)
                        && self.terms.is_still(slope);
                let variance =
                    self.damped(if is_damped { slope } else { Term::ZERO }, Term::Constant(step), 2.0 * step);
                let (spread, drawn) = (
                    self.graph().unary(Operation::Sqrt, variance),
                    self.terms.algebra.add_leaf(Leaf::Fresh(Law::Normal, key)),
                );
                self.graph().multiply(spread, drawn)
            }
            _ => unreachable!("{noise:?} is no noise"),
        };
        let change = self.graph().multiply(factor, increment);
        self.graph().add(value, change)
    }
}

type Matrix = Vec<Vec<Term>>;

fn dot(graph: &mut Graph, left: &[Term], right: impl Iterator<Item = Term>) -> Term {
    left.iter().zip(right).fold(Term::ZERO, |sum, (left, right)| {
        let product = graph.multiply(*left, right);
        graph.add(sum, product)
    })
}

/// `factor left right + addend(row, column)`
fn product(
    graph: &mut Graph,
    factor: f64,
    [left, right]: [&Matrix; 2],
    addend: impl Fn(&mut Graph, usize, usize) -> Term,
) -> Matrix {
    let mut entry = |row: usize, column: usize| {
        let sum = dot(graph, &left[row], right.iter().map(|row| row[column]));
        let (scaled, added) = (graph.scale(factor, sum), addend(graph, row, column));
        graph.add(scaled, added)
    };
    (0..left.len()).map(|row| (0..left.len()).map(|column| entry(row, column)).collect()).collect()
}

/// `exp(Ah) - 1` and `Φ`. They are terms, so the same arithmetic serves constants and values that differ among
/// neurons. Leaving the one out keeps the squarings from amplifying rounding errors.
fn exponential(graph: &mut Graph, matrix: &Matrix, step: f64) -> [Matrix; 2] {
    let short = step * 0.5_f64.powi(SQUARINGS);
    let diagonal = |_: &mut Graph, row, column| Term::Constant(if row == column { short } else { 0.0 });
    let mut integral = product(graph, 0.0, [matrix, matrix], diagonal);
    for order in [4.0, 3.0, 2.0] {
        integral = product(graph, short / order, [matrix, &integral], diagonal);
    }
    let mut both = [product(graph, 1.0, [matrix, &integral], |_, _, _| Term::ZERO), integral];
    for _ in 0..SQUARINGS {
        both = both.each_ref().map(|old| {
            product(graph, 1.0, [&both[0], old], |graph, row, column| graph.scale(2.0, old[row][column]))
        });
    }
    both
}
