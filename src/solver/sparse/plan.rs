//! Choosing pivots, and writing down the elimination that follows from them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Entry, Pattern};

/// The preferred row is the pivot unless it is this much smaller than the largest in its column.
const DIAGONAL_THRESHOLD: f64 = 1e-5;
/// Otherwise the sparsest row within this factor of the largest is.
const OTHER_THRESHOLD: f64 = 0.01;
/// Past this many operations their list would outgrow the cache, and they are found column by column instead.
const LISTED_OPERATIONS: usize = 10_000;

/// The unknown whose column has no pivot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Singular(pub usize);

/// One term of a substitution: `vector[target] -= value * vector[source]`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub target: u32,
    pub source: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub row: u32,
    pub column: u32,
    /// This column's stretches of the lower factor, the upper factor and the listed operations.
    pub lower: (u32, u32),
    pub upper: (u32, u32),
    pub operations: (u32, u32),
    /// How many steps from this one on have the same rows below them, and so can be applied together.
    pub width: u32,
}

/// The factors are stored as the pivots, then the lower factor, then the upper one, each column by column.
/// Every index in a plan is within its `size` or its `stored` count, as [`Plan::new`] asserts.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(super) size: usize,
    pub(super) stored: usize,
    pub(super) steps: Vec<Step>,
    /// Where each value of the matrix starts out among the stored ones.
    pub(super) homes: Vec<u32>,
    /// Between rows.
    pub(super) lower: Vec<Link>,
    /// Between columns.
    pub(super) upper: Vec<Link>,
    /// For each entry of the upper factor, the step whose pivot row it lies in.
    pub(super) upper_steps: Vec<u32>,
    /// `stored[a] -= stored[b] * stored[c]`, if the list is short enough to keep.
    pub(super) operations: Option<Vec<[u32; 3]>>,
    /// For each entry of the upper factor, that row.
    pub(super) upper_rows: Vec<u32>,
    operation_count: usize,
}

pub(super) fn stretch((start, end): (u32, u32)) -> std::ops::Range<usize> {
    start as usize..end as usize
}

impl Plan {
    /// Eliminates `values` column by column, picking a pivot in each.
    pub fn new<T: Entry>(pattern: &Pattern, values: &[T]) -> Result<Self, Singular> {
        const FREE: u32 = u32::MAX;
        let size = pattern.size();
        let mut plan = Self {
            size,
            stored: 0,
            steps: Vec::with_capacity(pattern.order.len()),
            homes: vec![0; pattern.count()],
            lower: Vec::with_capacity(pattern.count()),
            upper: Vec::with_capacity(pattern.count()),
            upper_steps: Vec::with_capacity(pattern.count()),
            operations: None,
            upper_rows: Vec::new(),
            operation_count: 0,
        };
        let mut row_lengths = vec![0_u32; size];
        pattern.rows().iter().for_each(|row| row_lengths[*row as usize] += 1);
        let mut preferred_row: Vec<u32> = (0..size as u32).collect();
        let mut preferring_column = preferred_row.clone();
        let (mut step_of_row, mut reached_in) = (vec![FREE; size], vec![FREE; size]);
        let (mut work, mut multipliers) =
            (vec![T::nothing(); size], Vec::<T>::with_capacity(pattern.count()));
        let (mut earlier, mut candidates) = (BinaryHeap::new(), Vec::new());
        for &column in &pattern.order {
            let mut reach = |row: u32, earlier: &mut BinaryHeap<_>| {
                if std::mem::replace(&mut reached_in[row as usize], column) != column {
                    match step_of_row[row as usize] {
                        FREE => candidates.push(row),
                        step => earlier.push(Reverse(step)),
                    }
                }
            };
            for at in pattern.column(column) {
                reach(pattern.rows()[at], &mut earlier);
                work[pattern.rows()[at] as usize] = values[at];
            }
            let starts = (plan.lower.len() as u32, plan.upper.len() as u32);
            while let Some(Reverse(index)) = earlier.pop() {
                let step = plan.steps[index as usize];
                let above = std::mem::replace(&mut work[step.row as usize], T::nothing());
                for (link, multiplier) in
                    plan.lower[stretch(step.lower)].iter().zip(&multipliers[stretch(step.lower)])
                {
                    reach(link.target, &mut earlier);
                    work[link.target as usize] = work[link.target as usize].minus_product(*multiplier, above);
                }
                plan.operation_count += stretch(step.lower).len();
                plan.upper.push(Link { target: step.column, source: column });
                plan.upper_steps.push(index);
                plan.upper_rows.push(step.row);
            }
            let preferred = preferred_row[column as usize];
            let row =
                choose_pivot(&candidates, preferred, &work, &row_lengths).ok_or(Singular(column as usize))?;
            let deprived = preferring_column[row as usize];
            preferred_row[deprived as usize] = preferred;
            preferring_column[preferred as usize] = deprived;
            let inverse = work[row as usize].reciprocal();
            for other in candidates.drain(..) {
                let below = std::mem::replace(&mut work[other as usize], T::nothing());
                if other != row {
                    plan.lower.push(Link { target: other, source: row });
                    multipliers.push(below.times(inverse));
                }
            }
            step_of_row[row as usize] = plan.steps.len() as u32;
            let (lower, upper) = ((starts.0, plan.lower.len() as u32), (starts.1, plan.upper.len() as u32));
            plan.steps.push(Step { row, column, lower, upper, operations: (0, 0), width: 1 });
        }
        plan.find_supernodes(&step_of_row);
        plan.lay_out(pattern);
        Ok(plan)
    }

    fn find_supernodes(&mut self, step_of_row: &[u32]) {
        for index in (0..self.steps.len()).rev() {
            let below = stretch(self.steps[index].lower);
            self.lower[below.clone()].sort_unstable_by_key(|link| step_of_row[link.target as usize]);
            let Some(&next) = self.steps.get(index + 1) else { continue };
            let next_rows = self.lower[stretch(next.lower)].iter().map(|link| link.target);
            if self.lower[below].iter().map(|link| link.target).eq([next.row].into_iter().chain(next_rows)) {
                self.steps[index].width += next.width;
            }
        }
    }

    fn lay_out(&mut self, pattern: &Pattern) {
        let (lower_start, upper_start) = (self.steps.len(), self.steps.len() + self.lower.len());
        self.stored = upper_start + self.upper.len();
        let is_listed = self.operation_count <= LISTED_OPERATIONS;
        let mut operations = Vec::with_capacity(if is_listed { self.operation_count } else { 0 });
        let mut home_of_row = vec![0; self.size];
        for index in 0..self.steps.len() {
            let step = self.steps[index];
            home_of_row[step.row as usize] = index as u32;
            for at in stretch(step.lower) {
                home_of_row[self.lower[at].target as usize] = (lower_start + at) as u32;
            }
            for at in stretch(step.upper) {
                home_of_row[self.steps[self.upper_steps[at] as usize].row as usize] =
                    (upper_start + at) as u32;
            }
            for at in pattern.column(step.column) {
                self.homes[at] = home_of_row[pattern.rows()[at] as usize];
            }
            let first = operations.len() as u32;
            for above in stretch(step.upper).filter(|_| is_listed) {
                for below in stretch(self.steps[self.upper_steps[above] as usize].lower) {
                    let target = home_of_row[self.lower[below].target as usize];
                    operations.push([target, (lower_start + below) as u32, (upper_start + above) as u32]);
                }
            }
            self.steps[index].operations = (first, operations.len() as u32);
        }
        let ends = self.lower.iter().chain(&self.upper).flat_map(|link| [link.target, link.source]);
        assert!(
            ends.chain(self.steps.iter().flat_map(|step| [step.row, step.column]))
                .all(|at| (at as usize) < self.size)
        );
        assert!(operations.iter().flatten().chain(&self.homes).all(|at| (*at as usize) < self.stored));
        self.operations = is_listed.then_some(operations);
    }

    /// Whether two plans for one pattern eliminate in the same way.
    pub fn has_same_pivots(&self, other: &Self) -> bool {
        self.steps.iter().map(|step| step.row).eq(other.steps.iter().map(|step| step.row))
    }

    /// How many solves take as long as one factorisation.
    pub fn cost_in_solves(&self) -> usize {
        self.operation_count / self.stored.max(1)
    }
}

fn choose_pivot<T: Entry>(
    candidates: &[u32],
    preferred: u32,
    work: &[T],
    row_lengths: &[u32],
) -> Option<u32> {
    let size = |row: &u32| work[*row as usize].size(0);
    let largest = candidates.iter().map(size).fold(0.0, f64::max);
    if !largest.is_normal() {
        return None;
    }
    if size(&preferred) >= DIAGONAL_THRESHOLD * largest {
        return Some(preferred);
    }
    let acceptable = candidates.iter().copied().filter(|row| size(row) >= OTHER_THRESHOLD * largest);
    acceptable.min_by_key(|row| (row_lengths[*row as usize], *row))
}
