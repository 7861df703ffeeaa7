//! The dense algebra that all kinds of branch share.

use nalgebra::{Complex, ComplexField, DMatrix, DVector};

use crate::solver::{eigenvalues, scatter};

/// What divides each row so that its largest entry is one.
pub(super) fn row_sizes<T: ComplexField<RealField = f64>>(matrix: &DMatrix<T>) -> DVector<f64> {
    DVector::from_fn(matrix.nrows(), |row, _| {
        Some(matrix.row(row).camax()).filter(|size| *size > 0.0).unwrap_or(1.0)
    })
}

pub(super) fn divide_rows<T: ComplexField<RealField = f64>>(matrix: &mut DMatrix<T>, sizes: &DVector<f64>) {
    matrix.row_iter_mut().zip(sizes).for_each(|(mut row, size)| row.unscale_mut(*size));
}

/// What a Newton step is to achieve.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    /// To cancel the residual.
    Root,
    /// To answer arbitrary forces, which at a branch point bring out the direction of the other branch.
    Probe,
}

/// For a square `matrix` whose last row closes the system: the step that cancels `residual`, which may lack that row, and the tangent,
/// which changes the last equation by one and no other. `weights` are the reciprocal sizes of the unknowns.
pub(super) fn step_and_tangent(
    mut matrix: DMatrix<f64>,
    residual: &DVector<f64>,
    weights: &DVector<f64>,
    aim: Aim,
) -> Option<[DVector<f64>; 2]> {
    let last = matrix.nrows() - 1;
    matrix.column_iter_mut().zip(weights).for_each(|(mut column, weight)| column /= *weight);
    let sizes = row_sizes(&matrix);
    divide_rows(&mut matrix, &sizes);
    let forces = DVector::from_fn(last + 1, |row, _| match aim {
        Aim::Root => -residual.get(row).unwrap_or(&0.0) / sizes[row],
        Aim::Probe => f64::from(row < last) * scatter(row),
    });
    let push = DVector::from_fn(last + 1, |row, _| f64::from(row == last) / sizes[row]);
    let factors = matrix.lu();
    Some([factors.solve(&forces)?, factors.solve(&push)?].map(|solution| solution.component_div(weights)))
}

/// The finite `λ` for which `G + λ C` is singular, from the largest real part down, and how many of them grow.
///
/// They are `σ - 1/θ` for the eigenvalues `θ` of `(G + σ C)⁻¹ C`. With `σ` in the middle of the rates, on a
/// logarithmic scale, each is found to within rounding error times `σ + |λ|²/σ`.
pub(super) fn modes(
    mut conductance: DMatrix<f64>,
    mut capacitance: DMatrix<f64>,
    scale: &DVector<f64>,
) -> Option<(Vec<Complex<f64>>, usize)> {
    /// A capacitor across a source has an infinite rate, which rounding brings down to about this multiple of `σ`.
    const INFINITE: f64 = 1e7;
    for matrix in [&mut conductance, &mut capacitance] {
        matrix.column_iter_mut().zip(scale).for_each(|(mut column, size)| column *= *size);
    }
    let storing: Vec<usize> =
        (0..scale.len()).filter(|column| capacitance.column(*column).amax() > 0.0).collect();
    if storing.is_empty() {
        return Some((Vec::new(), 0));
    }
    let rates =
        conductance.row_iter().zip(capacitance.row_iter()).map(|(leak, store)| leak.amax() / store.amax());
    let rates = rates.filter(|rate| rate.is_normal());
    let fastest = rates.clone().reduce(f64::max).unwrap_or(1.0);
    // The odd factor keeps it from being an eigenvalue itself.
    let shift = 1.37 * (rates.fold(fastest, f64::min) * fastest).sqrt().max(1e-5 * fastest);
    let mut pencil = conductance + &capacitance * shift;
    let (sizes, mut stored) = (row_sizes(&pencil), capacitance.select_columns(&storing) * shift);
    divide_rows(&mut pencil, &sizes);
    divide_rows(&mut stored, &sizes);
    let ratios = eigenvalues(pencil.lu().solve(&stored)?.select_rows(&storing))?;
    let finite = ratios.iter().filter(|ratio| ratio.modulus() * INFINITE > 1.0);
    let mut modes: Vec<Complex<f64>> = finite.map(|ratio| shift - shift / ratio).collect();
    modes.sort_by(|a, b| b.re.total_cmp(&a.re).then(b.im.total_cmp(&a.im)));
    let growing = modes.iter().filter(|rate| rate.re > 1e-13 * (shift + rate.norm_sqr() / shift)).count();
    Some((modes, growing))
}

/// The direction that a nearly singular matrix takes to zero.
pub(super) fn null_vector(mut matrix: DMatrix<Complex<f64>>) -> Option<DVector<Complex<f64>>> {
    let sizes = row_sizes(&matrix);
    divide_rows(&mut matrix, &sizes);
    // Never quite singular.
    matrix.iter_mut().enumerate().for_each(|(place, entry)| *entry += 1e-14 * scatter(place));
    let forces = DVector::from_fn(sizes.len(), |row, _| Complex::from(scatter(row)));
    matrix.lu().solve(&forces)?.try_normalize(0.0)
}
