//! The linear equations that join the intervals of a cycle, and its Floquet multipliers.
//!
//! With the causes `c_k = (ξ_k, δp, 1, δ ln h_k)`, the ring is closed if `ξ_(k+1) = Φ_k c_k` for every interval, and
//! the step is a correction if `Σ b_k c_k = 0`. Among all such changes the least is wanted, by `Σ c_k' H_k c_k`.
//! Lagrange's multipliers `λ_k` and `μ` make that a ring of equations in `z_k = (ξ_k, λ_k)`. Products along it can
//! be astronomically large, so it is reduced by orthogonal transformations, to one small system in `z_0`, `δp` and `μ`.

use nalgebra::{Complex, ComplexField, DMatrix, DVector, RowDVector};

use super::interval::Response;
use crate::bifurcation::linear::{self, Aim};
use crate::solver::eigenvalues;

/// The columns that all intervals share: `δp`, `μ` and the residual.
const SHARED: usize = 3;

/// One interval's equations, with columns for `z_k`, `z_(k+1)` and the shared ones.
pub(super) struct Link {
    /// The last two are its terms in the equations of `δp` and of `μ`.
    rows: DMatrix<f64>,
    /// Gives its `δ ln h`.
    stretch: RowDVector<f64>,
}

impl Link {
    /// From `Φ`, `H` and `b`.
    pub fn new(onward: &DMatrix<f64>, cost: &DMatrix<f64>, closing: &RowDVector<f64>) -> Self {
        let count = onward.nrows();
        let (size, width) = (2 * count, 4 * count + SHARED);
        let columns = || (0..count).chain([2 * size, width - 1, width]).enumerate();
        let mut rows = DMatrix::zeros(size + 3, width + 1);
        for (cause, column) in columns() {
            (0..count).for_each(|charge| rows[(charge, column)] = onward[(charge, cause)]);
            rows[(size + 1, column)] = closing[cause];
        }
        // The cost is stationary in every cause but the residual.
        for (own, row) in (0..=count).zip(count..).chain([(count + 2, size + 2)]) {
            columns().for_each(|(cause, column)| rows[(row, column)] = cost[(own, cause)]);
            (0..count).for_each(|charge| rows[(row, size + count + charge)] = onward[(charge, own)]);
            rows[(row, 2 * size + 1)] = closing[own];
        }
        for charge in 0..count {
            (rows[(charge, size + charge)], rows[(count + charge, count + charge)]) = (-1.0, -1.0);
        }
        let stretch = rows.row(size + 2).columns(0, width) / -rows[(size + 2, width)];
        Self {
            rows: rows.view((0, 0), (size + 2, width)) + rows.column(width).rows(0, size + 2) * &stretch,
            stretch,
        }
    }
}

/// The causes of each interval, for the step and for the tangent. `own` is the share of `δp` itself in `H` and in `b`.
pub(super) fn solve(links: &[Link], own: [f64; 2], aim: Aim) -> Option<[Vec<DVector<f64>>; 2]> {
    let (size, width) = (links[0].rows.nrows() - 2, links[0].rows.ncols());
    // Its columns are for the latest `z`, for `z_0` and the shared ones.
    let mut carried = links[0].rows.clone();
    (0..size).for_each(|column| carried.swap_columns(column, size + column));
    carried[(size, 2 * size)] += own[0];
    carried[(size, 2 * size + 1)] += own[1];
    carried[(size + 1, 2 * size)] += own[1];
    let mut eliminated = Vec::with_capacity(links.len());
    for Link { rows, .. } in &links[1..] {
        // Its columns are for `z_k`, `z_(k+1)`, `z_0` and the shared ones.
        let mut both = DMatrix::zeros(2 * size + 2, size + width);
        both.view_range_mut(size.., ..2 * size).copy_from(&rows.columns_range(..2 * size));
        both.view_range_mut(size.., 3 * size..).copy_from(&rows.columns_range(2 * size..));
        for (row, kept) in (0..size).chain(2 * size..2 * size + 2).zip(carried.row_iter()) {
            (0..size)
                .chain(2 * size..size + width)
                .zip(kept.iter())
                .for_each(|(column, entry)| both[(row, column)] += entry);
        }
        let (mut own, mut rest) = both.columns_range_pair_mut(..size, size..);
        let factors = own.rows_mut(0, 2 * size).into_owned().qr();
        factors.q_tr_mul(&mut rest.rows_range_mut(..2 * size));
        let solved = -factors.unpack_r().solve_upper_triangular(&rest.rows_range(..size))?;
        carried.copy_from(&rest.rows_range(size..));
        carried.rows_range_mut(size..).gemm(1.0, &own.rows_range(2 * size..), &solved, 1.0);
        eliminated.push(solved);
    }
    let mut matrix = carried.columns(size, size + 2).into_owned();
    matrix.columns_range_mut(..size).zip_apply(&carried.columns_range(..size), |entry, last| *entry += last);
    let (residual, ones) = (carried.column(width - 1).into_owned(), DVector::repeat(size + 2, 1.0));
    let [step, tangent] = linear::step_and_tangent(matrix, &residual, &ones, aim)?;
    Some([step.push(f64::from(aim == Aim::Root)), tangent.push(0.0)].map(|first| {
        let mut known = DVector::from_iterator(width, first.iter().take(size).chain(&first).copied());
        let (mut around, mut causes) = (known.clone(), Vec::with_capacity(links.len()));
        for (number, link) in links.iter().enumerate().rev() {
            around.rows_range_mut(size..2 * size).copy_from(&known.rows_range(..size));
            let own = number.checked_sub(1).map_or_else(
                || first.rows_range(..size).into_owned(),
                |earlier| &eliminated[earlier] * &known,
            );
            [&mut known, &mut around]
                .into_iter()
                .for_each(|vector| vector.rows_range_mut(..size).copy_from(&own));
            let rest = [first[size], first[size + 2], link.stretch.tr_dot(&around)];
            causes.push(DVector::from_iterator(size / 2 + 3, own.iter().take(size / 2).copied().chain(rest)));
        }
        causes.reverse();
        causes
    }))
}

/// From the largest down, without the one along the cycle. That one is taken out interval by interval, since a
/// relaxation cycle magnifies its rounding errors enormously.
pub(super) fn multipliers(responses: &[Response]) -> Option<Vec<Complex<f64>>> {
    let count = responses[0].onward.nrows();
    if count == 1 {
        return Some(Vec::new());
    }
    // The directions across the cycle where an interval ends.
    let across = |response: &Response| {
        let mut mirror = response.onward.column(count + 2).try_normalize(0.0)?;
        mirror[0] += mirror[0].signum();
        let reflection =
            DMatrix::identity(count, count) - &mirror * mirror.transpose() * (2.0 / mirror.norm_squared());
        Some(reflection.remove_column(0))
    };
    let mut basis = across(responses.last()?)?;
    let (mut product, mut logarithm) = (DMatrix::identity(count - 1, count - 1), 0.0);
    for response in responses {
        let carried = response.onward.columns_range(..count) * (basis * product);
        basis = across(response)?;
        product = basis.tr_mul(&carried);
        let size = product.amax().max(f64::MIN_POSITIVE);
        (product, logarithm) = (product / size, logarithm + size.ln());
    }
    let size = logarithm.min(690.0).exp();
    // Those that are lost in the rounding of the largest are given as zero.
    let restore =
        |value: &Complex<f64>| if value.modulus() > 1e-13 { value * size } else { Complex::default() };
    let mut multipliers: Vec<_> = eigenvalues(product)?.iter().map(restore).collect();
    multipliers.sort_by(|a, b| b.modulus().total_cmp(&a.modulus()).then(b.im.total_cmp(&a.im)));
    Some(multipliers)
}
