//! A constant matrix, kept as the branches that make it up.
//!
//! A branch's flow is computed once from the difference across it, and added to one row and taken from the
//! other. Rounding is then relative to the flow, not to the voltages, which matters where a milliohm sits
//! beside a gigohm.

use crate::lanes::{Lanes, Vector};
use crate::solver::Pattern;

/// Two slots and a value.
pub(super) type Term<T> = (u32, u32, T);

#[derive(Default)]
pub(super) struct Linear<T> {
    /// `value (x[a] - x[b])` leaves `a` and enters `b`.
    pub branches: Vec<Term<T>>,
    /// The same, where `b` is not an unknown and has no equation to enter.
    pub anchored: Vec<Term<T>>,
    /// Row `a` gains `value x[b]`.
    pub gains: Vec<Term<T>>,
}

impl Linear<f64> {
    fn lists(&self) -> [&[Term<f64>]; 3] {
        [&self.branches, &self.anchored, &self.gains]
    }

    pub fn is_wired_like(&self, other: &Self) -> bool {
        let ends = |term: &Term<f64>| (term.0, term.1);
        self.lists()
            .into_iter()
            .zip(other.lists())
            .all(|(ours, theirs)| ours.iter().map(ends).eq(theirs.iter().map(ends)))
    }

    /// The row, column and value of every contribution.
    pub fn entries(&self) -> impl Iterator<Item = Term<f64>> {
        let branches = self
            .branches
            .iter()
            .flat_map(|&(a, b, value)| [(a, a, value), (a, b, -value), (b, a, -value), (b, b, value)]);
        branches
            .chain(self.anchored.iter().map(|&(a, _, value)| (a, a, value)))
            .chain(self.gains.iter().copied())
    }
}

impl<L: Lanes> Linear<L> {
    /// From one matrix for each lane, all wired alike. Also gives their values on the pattern.
    pub fn pack(lanes: &[&Linear<f64>], pattern: &Pattern) -> (Self, Vector<L>) {
        let [branches, anchored, gains] = [0, 1, 2].map(|list| {
            let terms = lanes[0].lists()[list].iter().enumerate();
            terms
                .map(|(at, term)| (term.0, term.1, L::from_fn(|lane| lanes[lane].lists()[list][at].2)))
                .collect()
        });
        let indices: Vec<u32> =
            lanes[0].entries().map(|(row, column, _)| pattern.index(row, column)).collect();
        let mut matrix = Vector::zeros(pattern.count() + 1);
        for (lane, linear) in lanes.iter().enumerate() {
            let mut values = vec![0.0; pattern.count() + 1];
            linear.entries().zip(&indices).for_each(|((.., value), index)| values[*index as usize] += value);
            matrix.set_lane(lane, &values);
        }
        (Self { branches, anchored, gains }, matrix)
    }

    /// `rows += matrix * vector`
    #[inline(always)]
    pub fn apply(&self, vector: &[L], rows: &mut [L]) {
        let rows = &mut rows[..vector.len()];
        for &(a, b, value) in &self.anchored {
            rows[a as usize] = value.mul_add(vector[a as usize] - vector[b as usize], rows[a as usize]);
        }
        for &(a, b, value) in &self.branches {
            let flow = value * (vector[a as usize] - vector[b as usize]);
            rows[a as usize] += flow;
            rows[b as usize] -= flow;
        }
        for &(a, b, value) in &self.gains {
            rows[a as usize] = value.mul_add(vector[b as usize], rows[a as usize]);
        }
    }
}
