//! Sparse LU, planned once with pivoting and then replayed on new values.
//!
//! With rows and columns in pivot order, `A = L D U`, where `L` and `U` have unit diagonals. Columns are
//! ordered by approximate minimum degree, and rows by threshold pivoting that prefers the diagonal.

mod factors;
mod pattern;
mod plan;

use nalgebra::Complex;

pub(crate) use factors::{Factors, Lu};
pub(crate) use pattern::Pattern;
pub(crate) use plan::{Plan, Singular};

use crate::lanes::Lanes;

/// What a matrix may hold: real or complex numbers, or lanes.
pub(crate) trait Entry: Copy {
    fn nothing() -> Self;
    fn times(self, other: Self) -> Self;
    /// `self - a * b`
    fn minus_product(self, a: Self, b: Self) -> Self;
    fn reciprocal(self) -> Self;
    /// A running sum whose size bounds that of every entry added, and which keeps any NaN.
    fn plus_size_of(self, other: Self) -> Self;
    fn size(self, lane: usize) -> f64;

    #[inline(always)]
    fn kernel<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl<L: Lanes> Entry for L {
    #[inline(always)]
    fn nothing() -> Self {
        L::splat(0.0)
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }
    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        (-a).mul_add(b, self)
    }
    #[inline(always)]
    fn reciprocal(self) -> Self {
        self.recip()
    }
    #[inline(always)]
    fn plus_size_of(self, other: Self) -> Self {
        self + other.abs()
    }
    #[inline(always)]
    fn size(self, lane: usize) -> f64 {
        self.lane(lane).abs()
    }
    #[inline(always)]
    fn kernel<R>(body: impl FnOnce() -> R) -> R {
        <L as Lanes>::kernel(body)
    }
}

macro_rules! plain_entry {
    ($type:ty, $size:expr) => {
        impl Entry for $type {
            fn nothing() -> Self {
                Self::default()
            }
            fn times(self, other: Self) -> Self {
                self * other
            }
            fn minus_product(self, a: Self, b: Self) -> Self {
                self - a * b
            }
            fn reciprocal(self) -> Self {
                1.0 / self
            }
            fn plus_size_of(self, other: Self) -> Self {
                self + other.size(0)
            }
            fn size(self, _: usize) -> f64 {
                $size(self)
            }
        }
    };
}
plain_entry!(f64, f64::abs);
plain_entry!(Complex<f64>, |value: Complex<f64>| value.l1_norm());

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use rand::prelude::*;

    use super::*;

    /// Has zeros on the diagonal, as nodal matrices with voltage sources do.
    fn random_matrix(random: &mut StdRng, size: usize, extra: usize) -> Vec<(u32, u32)> {
        let mut places: Vec<_> =
            (0..size as u32).map(|row| (row, if row < 4 { row ^ 1 } else { row })).collect();
        places.extend(
            (0..extra).map(|_| (random.random_range(0..size as u32), random.random_range(0..size as u32))),
        );
        places
    }

    #[test]
    fn replays_agree_with_dense_lu_in_both_forms() {
        let mut random = StdRng::seed_from_u64(1);
        for (size, extra) in [(4, 0), (6, 9), (30, 70), (150, 1500)] {
            let pattern = Pattern::new(&vec![true; size], &random_matrix(&mut random, size, extra));
            let mut lu = Lu::default();
            for _ in 0..20 {
                let values: Vec<f64> = pattern.places().map(|_| random.random_range(-1.0..1.0)).collect();
                let mut dense = DMatrix::zeros(size, size);
                pattern.places().zip(&values).for_each(|(place, value)| dense[place] = *value);
                let mut known: Vec<f64> = (0..size).map(|_| random.random_range(-1.0..1.0)).collect();
                let expected = dense.lu().solve(&DVector::from_column_slice(&known)).unwrap();
                let mut found = vec![0.0; size];
                lu.factor(&pattern, &values).unwrap().solve(&mut known, &mut found);
                assert!(
                    (DVector::from_vec(found) - &expected).norm() < 1e-6 * expected.norm(),
                    "size {size}"
                );
            }
        }
    }

    #[test]
    fn a_vanished_pivot_is_replaced_and_a_singular_column_is_named() {
        let pattern = Pattern::new(&[true; 2], &[(0, 0), (1, 0), (0, 1), (1, 1)]);
        let mut lu = Lu::default();
        for corner in [4.0, 1e-30, 0.0] {
            let mut found = [0.0; 2];
            let factors = lu.factor(&pattern, &[corner, 1.0, 1.0, corner]).unwrap();
            factors.solve(&mut [corner + 2.0, 1.0 + 2.0 * corner], &mut found);
            assert!((found[0] - 1.0).abs() < 1e-14 && (found[1] - 2.0).abs() < 1e-14);
        }
        assert!(matches!(lu.factor(&pattern, &[1.0, 1.0, 0.0, 0.0]), Err(Singular(1))));
    }
}
