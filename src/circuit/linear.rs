//! A constant matrix, kept as the branches that make it up.
//!
//! A branch's flow is computed once from the difference across it, and added to one row and taken from the
//! other. Rounding is then relative to the flow, not to the voltages, which matters where a milliohm sits
//! beside a gigohm.

use crate::lanes::{Lanes, Trade, Vector};
use crate::solver::Pattern;

/// Two slots and a value.
pub(super) type Term<T> = (u32, u32, T);

#[derive(Default)]
pub(super) struct Linear {
    /// `value (x[a] - x[b])` leaves `a` and enters `b`.
    pub branches: Vec<Term<f64>>,
    /// The same, where `b` is not an unknown and has no equation to enter.
    pub anchored: Vec<Term<f64>>,
    /// Row `a` gains `value x[b]`.
    pub gains: Vec<Term<f64>>,
}

impl Linear {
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

/// The matrix of every lane.
pub(super) struct PackedLinear<L: Lanes> {
    /// The branches, the anchored ones and the gains.
    lists: [Vec<Term<L>>; 3],
    /// Every slot in the lists is below this.
    reach: usize,
    /// Its values on the pattern.
    pub matrix: Vector<L>,
}

impl<L: Lanes> Trade for PackedLinear<L> {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        for (ours, theirs) in self.lists.iter_mut().flatten().zip(other.lists.iter_mut().flatten()) {
            ours.2.trade(&mut theirs.2, lanes);
        }
        self.matrix.trade(&mut other.matrix, lanes);
    }
}

impl<L: Lanes> PackedLinear<L> {
    /// From one matrix for each lane, all wired alike.
    pub fn new(lanes: &[&Linear], pattern: &Pattern) -> Self {
        let lists: [Vec<Term<L>>; 3] = [0, 1, 2].map(|list| {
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
        let reach = lists.iter().flatten().map(|term| term.0.max(term.1) as usize + 1).max().unwrap_or(0);
        Self { lists, reach, matrix }
    }

    /// `rows += matrix * vector`
    #[inline(always)]
    pub fn apply(&self, vector: &[L], rows: &mut [L]) {
        assert!(self.reach <= vector.len().min(rows.len()));
        let [branches, anchored, gains] = &self.lists;
        // SAFETY: every slot is below `reach`. Checking each would take as long as the arithmetic.
        unsafe {
            for &(a, b, value) in anchored {
                let row = rows.get_unchecked_mut(a as usize);
                *row = value
                    .mul_add(*vector.get_unchecked(a as usize) - *vector.get_unchecked(b as usize), *row);
            }
            for &(a, b, value) in branches {
                let flow = value * (*vector.get_unchecked(a as usize) - *vector.get_unchecked(b as usize));
                *rows.get_unchecked_mut(a as usize) += flow;
                *rows.get_unchecked_mut(b as usize) -= flow;
            }
            for &(a, b, value) in gains {
                let row = rows.get_unchecked_mut(a as usize);
                *row = value.mul_add(*vector.get_unchecked(b as usize), *row);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::{Job, on_every_type};

    const VECTOR: [f64; 4] = [0.0, 2.0, -3.0, 5.0];

    fn sample() -> Linear {
        Linear {
            branches: vec![(1, 2, 0.5), (3, 1, 4.0)],
            anchored: vec![(2, 0, 8.0)],
            gains: vec![(3, 2, -2.0)],
        }
    }

    #[derive(Clone)]
    struct Product;

    impl Job for Product {
        type Output = [f64; 4];

        fn run<L: Lanes>(self) -> [f64; 4] {
            let (linear, mut rows) = (sample(), [L::splat(0.0); 4]);
            PackedLinear::<L>::new(&vec![&linear; L::WIDTH], &Pattern::new(&[false; 4], &[]))
                .apply(&VECTOR.map(L::splat), &mut rows);
            rows.map(|row| row.lane(L::WIDTH - 1))
        }
    }

    #[test]
    fn the_branches_multiply_as_their_entries_do() {
        let mut expected = [0.0; 4];
        sample()
            .entries()
            .for_each(|(row, column, value)| expected[row as usize] += value * VECTOR[column as usize]);
        on_every_type(Product).into_iter().for_each(|(_, rows)| assert_eq!(rows, expected));
    }
}
