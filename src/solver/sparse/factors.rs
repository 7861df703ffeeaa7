//! Replaying a [`Plan`]: factoring new values, and solving with them. Nothing here allocates in a time loop.

use std::sync::Arc;

use super::plan::{Link, Plan, Singular, Step, stretch};
use super::{Entry, Pattern};

/// Multipliers whose sizes sum to less than this cannot have spoiled the factors.
const HARMLESS_MULTIPLIERS: f64 = 1e6;
/// Larger ones have, if they made some row grow by more than this.
const GROWTH_LIMIT: f64 = 1e7;

pub(crate) struct Factors<T> {
    pub plan: Arc<Plan>,
    /// Pivots are stored as their reciprocals.
    stored: Vec<T>,
    work: Vec<T>,
    multiplier_sum: T,
    pivot_sum: T,
}

/// # Safety
/// The link's ends must be within `vector`.
#[inline(always)]
unsafe fn substitute<T: Entry>(vector: &mut [T], link: &Link, value: T) {
    // SAFETY: the caller's promise.
    unsafe {
        let source = *vector.get_unchecked(link.source as usize);
        let target = vector.get_unchecked_mut(link.target as usize);
        *target = target.minus_product(value, source);
    }
}

impl<T: Entry> Factors<T> {
    pub fn new(plan: Arc<Plan>) -> Self {
        let (stored, work) = (vec![T::nothing(); plan.stored], vec![T::nothing(); plan.size]);
        Self { plan, stored, work, multiplier_sum: T::nothing(), pivot_sum: T::nothing() }
    }

    pub fn factor(&mut self, matrix: &[T]) {
        T::kernel(
            #[inline(always)]
            || self.eliminate(matrix),
        );
    }

    #[inline(always)]
    fn eliminate(&mut self, matrix: &[T]) {
        let (plan, stored) = (&*self.plan, &mut self.stored[..]);
        assert!(stored.len() == plan.stored && self.work.len() == plan.size);
        stored.fill(T::nothing());
        for (home, value) in plan.homes.iter().zip(matrix) {
            stored[*home as usize] = *value;
        }
        let (mut multiplier_sum, mut pivot_sum) = (T::nothing(), T::nothing());
        let lower_start = plan.steps.len();
        for (index, step) in plan.steps.iter().enumerate() {
            match &plan.operations {
                Some(operations) => {
                    for &[target, below, above] in &operations[stretch(step.operations)] {
                        // SAFETY: a plan's operations index its stored values. The bounds checks would
                        // double the work of this loop.
                        unsafe {
                            let (below, above) = (
                                *stored.get_unchecked(below as usize),
                                *stored.get_unchecked(above as usize),
                            );
                            let target = stored.get_unchecked_mut(target as usize);
                            *target = target.minus_product(below, above);
                        }
                    }
                }
                None => update_column(plan, index, stored, &mut self.work),
            }
            let inverse = stored[index].reciprocal();
            stored[index] = inverse;
            pivot_sum = pivot_sum.plus_size_of(inverse);
            for multiplier in &mut stored[lower_start..][stretch(step.lower)] {
                *multiplier = multiplier.times(inverse);
                multiplier_sum = multiplier_sum.plus_size_of(*multiplier);
            }
        }
        let (inverses, upper) = stored.split_at_mut(lower_start + plan.lower.len());
        for (value, step) in upper.iter_mut().zip(&plan.upper_steps) {
            *value = value.times(inverses[*step as usize]);
        }
        (self.multiplier_sum, self.pivot_sum) = (multiplier_sum, pivot_sum);
    }

    /// Solves `matrix * unknown = known`, using up `known`. Entries that are not unknowns are left alone.
    #[inline(always)]
    pub fn solve(&self, known: &mut [T], unknown: &mut [T]) {
        let plan = &*self.plan;
        assert!(known.len() >= plan.size && unknown.len() >= plan.size);
        let (inverses, rest) = self.stored.split_at(plan.steps.len());
        let (lower, upper) = rest.split_at(plan.lower.len());
        // SAFETY: a plan's rows, columns and links are within its size, which both vectors reach.
        unsafe {
            for (link, value) in plan.lower.iter().zip(lower) {
                substitute(known, link, *value);
            }
            for (step, inverse) in plan.steps.iter().zip(inverses) {
                *unknown.get_unchecked_mut(step.column as usize) =
                    known.get_unchecked(step.row as usize).times(*inverse);
            }
            for (link, value) in plan.upper.iter().zip(upper).rev() {
                substitute(unknown, link, *value);
            }
        }
    }

    /// Their reciprocals, to be exact.
    pub fn pivots(&self) -> &[T] {
        &self.stored[..self.plan.steps.len()]
    }

    /// Whether the plan's pivots suited this lane of the matrix that was last factored.
    #[inline(always)]
    pub fn suits(&self, lane: usize, pattern: &Pattern, matrix: &[T]) -> bool {
        self.pivot_sum.size(lane).is_finite()
            && (self.multiplier_sum.size(lane) < HARMLESS_MULTIPLIERS
                || self.has_little_growth(lane, pattern, matrix))
    }

    fn has_little_growth(&self, lane: usize, pattern: &Pattern, matrix: &[T]) -> bool {
        let plan = &*self.plan;
        let mut largest_in_row = vec![0.0_f64; plan.size];
        for (row, value) in pattern.rows().iter().zip(matrix) {
            largest_in_row[*row as usize] = largest_in_row[*row as usize].max(value.size(lane));
        }
        let (lower, upper) = self.stored[plan.steps.len()..].split_at(plan.lower.len());
        let mut largest_in_upper = vec![1.0_f64; plan.steps.len()];
        for (step, value) in plan.upper_steps.iter().zip(upper) {
            largest_in_upper[*step as usize] = largest_in_upper[*step as usize].max(value.size(lane));
        }
        plan.steps.iter().enumerate().all(|(index, step)| {
            let pivot_row = largest_in_upper[index] / self.stored[index].size(lane);
            stretch(step.lower).all(|at| {
                lower[at].size(lane) * pivot_row
                    <= GROWTH_LIMIT * largest_in_row[plan.lower[at].target as usize]
            })
        })
    }
}

/// Applies the earlier columns to one column, in the same order as the listed operations would.
#[inline(always)]
fn update_column<T: Entry>(plan: &Plan, index: usize, stored: &mut [T], work: &mut [T]) {
    let step = &plan.steps[index];
    let (pivots, rest) = stored.split_at_mut(plan.steps.len());
    let (lower, upper) = rest.split_at_mut(plan.lower.len());
    work[step.row as usize] = pivots[index];
    let (links, above) = (&plan.lower[stretch(step.lower)], &mut upper[stretch(step.upper)]);
    for (link, value) in links.iter().zip(&lower[stretch(step.lower)]) {
        work[link.target as usize] = *value;
    }
    for (row, value) in plan.upper_rows[stretch(step.upper)].iter().zip(&*above) {
        work[*row as usize] = *value;
    }
    let (earlier, mut at) = (&plan.upper_steps[stretch(step.upper)], 0);
    while let Some(&first) = earlier.get(at) {
        let steps = &plan.steps[first as usize..index];
        at += match steps.len().min(steps[0].width as usize) {
            4.. => apply_columns::<T, 4>(plan, steps, lower, &mut above[at..], work),
            2.. => apply_columns::<T, 2>(plan, steps, lower, &mut above[at..], work),
            _ => apply_columns::<T, 1>(plan, steps, lower, &mut above[at..], work),
        };
    }
    pivots[index] = work[step.row as usize];
    for (link, value) in links.iter().zip(&mut lower[stretch(step.lower)]) {
        *value = work[link.target as usize];
    }
}

/// Applies the first `WIDTH` steps, which have the same rows below them, in one pass over those rows.
#[inline(always)]
fn apply_columns<T: Entry, const WIDTH: usize>(
    plan: &Plan,
    steps: &[Step],
    lower: &[T],
    above: &mut [T],
    work: &mut [T],
) -> usize {
    let links = &plan.lower[stretch(steps[WIDTH - 1].lower)];
    let (mut factors, mut columns) = ([T::nothing(); WIDTH], [lower; WIDTH]);
    for column in 0..WIDTH {
        factors[column] = work[steps[column].row as usize];
        for earlier in 0..column {
            factors[column] = factors[column].minus_product(
                lower[steps[earlier].lower.0 as usize + column - earlier - 1],
                factors[earlier],
            );
        }
        above[column] = factors[column];
        columns[column] = &lower[steps[column].lower.1 as usize - links.len()..][..links.len()];
    }
    for (at, link) in links.iter().enumerate() {
        // SAFETY: a plan's links are within its size, which is the length of `work`.
        let target = unsafe { work.get_unchecked_mut(link.target as usize) };
        let mut value = *target;
        for column in 0..WIDTH {
            value = value.minus_product(columns[column][at], factors[column]);
        }
        *target = value;
    }
    WIDTH
}

/// Factors matrices of one pattern, pivoting afresh whenever the last pivots fail.
pub(crate) struct Lu<T> {
    factors: Option<Factors<T>>,
}

impl<T> Default for Lu<T> {
    fn default() -> Self {
        Self { factors: None }
    }
}

impl<T: Entry> Lu<T> {
    /// Pivots that suit the matrix.
    pub fn plan(&mut self, pattern: &Pattern, matrix: &[T]) -> Result<Arc<Plan>, Singular> {
        Ok(self.factor(pattern, matrix)?.plan.clone())
    }

    pub fn factor(&mut self, pattern: &Pattern, matrix: &[T]) -> Result<&Factors<T>, Singular> {
        let replayed = self.factors.as_mut().is_some_and(|factors| {
            factors.factor(matrix);
            factors.suits(0, pattern, matrix)
        });
        if !replayed {
            self.factors.insert(Factors::new(Arc::new(Plan::new(pattern, matrix)?))).factor(matrix);
        }
        Ok(self.factors.as_ref().expect("either replayed or just planned"))
    }
}
