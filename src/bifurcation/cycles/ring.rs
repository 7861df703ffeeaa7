//! The linear equations that join the intervals of a cycle, and its Floquet multipliers.
//!
//! `ξ_(k+1) = Φ_k ξ_k + P_k δp + R_k` round the ring. Products of the `Φ` can be astronomically large, so the `ξ`
//! are eliminated by orthogonal transformations, which leave one small system in `ξ_0` and `δp`.

use nalgebra::{Complex, ComplexField, DMatrix, DVector, RowDVector};

use super::interval::Response;
use crate::bifurcation::linear::{self, Aim};
use crate::solver::eigenvalues;

/// One interval's `[Φ P R]`, and what the same causes add to the equation that closes the system.
pub(super) struct Link {
    pub onward: DMatrix<f64>,
    pub closing: RowDVector<f64>,
}

/// For the step and for the tangent, `(ξ_k, δp, 1 or 0)` of each interval. `δp` itself adds `own` to the closing equation.
pub(super) fn solve(links: &[Link], own: f64, aim: Aim) -> Option<[Vec<DVector<f64>>; 2]> {
    let count = links[0].onward.nrows();
    // Columns are for the next `ξ`, `ξ_0`, `δp` and the residual.
    let (width, tail) = (2 * count + 2, 2 * count);
    let mut carried = DMatrix::identity(count, width);
    carried.columns_range_mut(count..).copy_from(&-&links[0].onward);
    let mut closing = RowDVector::zeros(width);
    closing.columns_range_mut(count..).copy_from(&links[0].closing);
    closing[tail] += own;
    let mut eliminated = Vec::with_capacity(links.len());
    for link in &links[1..] {
        let (mut own, mut rest) = (DMatrix::zeros(2 * count, count), DMatrix::zeros(2 * count, width));
        own.rows_range_mut(..count).copy_from(&carried.columns_range(..count));
        own.rows_range_mut(count..).copy_from(&link.onward.columns_range(..count));
        rest.view_range_mut(..count, count..).copy_from(&carried.columns_range(count..));
        rest.view_range_mut(count.., ..count).fill_diagonal(-1.0);
        rest.view_range_mut(count.., tail..).copy_from(&link.onward.columns_range(count..));
        let factors = own.qr();
        factors.q_tr_mul(&mut rest);
        carried.copy_from(&rest.rows_range(count..));
        let solved = -factors.unpack_r().solve_upper_triangular(&rest.rows_range(..count))?;
        let weights = closing.columns_range(..count) + link.closing.columns_range(..count);
        closing.columns_range_mut(..count).fill(0.0);
        closing += weights * &solved;
        (0..2).for_each(|cause| closing[tail + cause] += link.closing[count + cause]);
        eliminated.push(solved);
    }
    let mut all = carried.insert_row(count, 0.0);
    all.set_row(count, &closing);
    let mut matrix = all.columns(count, count + 1).into_owned();
    matrix.columns_range_mut(..count).zip_apply(&all.columns_range(..count), |entry, last| *entry += last);
    let residual = all.column(width - 1);
    let (aim, share) = match aim {
        Aim::Root(excess) => (Aim::Root(excess + residual[count]), 1.0),
        Aim::Probe => (aim, 0.0),
    };
    let ones = DVector::repeat(count + 1, 1.0);
    let [step, tangent] =
        linear::step_and_tangent(matrix, &residual.rows_range(..count).into_owned(), &ones, aim)?;
    Some([step.push(share), tangent.push(0.0)].map(|first| {
        let mut known = DVector::from_iterator(width, first.iter().take(count).chain(&first).copied());
        let mut causes = vec![first; links.len()];
        for (causes, solved) in causes[1..].iter_mut().zip(&eliminated).rev() {
            let charges = solved * &known;
            known.rows_range_mut(..count).copy_from(&charges);
            causes.rows_range_mut(..count).copy_from(&charges);
        }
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
