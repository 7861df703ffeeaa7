//! How well the data determine the parameters, from the Jacobian J of n residuals r at the best fit of p of them.
//!
//! ```text
//! known errors:  C = (JᵀJ)⁻¹ max(1 + the model's sampling variance over the data's, rᵀr / (n - p))
//! a trace:       C = (JᵀJ)⁻¹ Jᵀ diag(r²) J (JᵀJ)⁻¹ n / (n - p) (1 + ρ) / (1 - ρ)
//! ```
//!
//! The second is White's estimate, which lets the noise differ between samples; ρ is the correlation of neighbouring
//! residuals, if it is positive. An interval is ±t √Cᵢᵢ, for 95%.

use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::measure::correlation;

/// In the coordinates of the unit cube.
pub(super) struct Uncertainty {
    pub reaches: DVector<f64>,
    /// For each parameter, another that can all but make up for it.
    pub partners: Vec<Option<usize>>,
}

impl Uncertainty {
    /// `simulated` is the ratio of those variances, and none for a trace.
    pub fn new(jacobian: &DMatrix<f64>, residuals: &DVector<f64>, simulated: Option<f64>) -> Self {
        /// Differences of runs are no more exact than this share, so a direction in which they are smaller is free.
        const FLAT: f64 = 1e-4;
        const NORMAL: f64 = 1.959_964;
        let (count, free) = jacobian.shape();
        let spare = count.saturating_sub(free) as f64;
        let eigen = jacobian.tr_mul(jacobian).symmetric_eigen();
        let is_flat = |value: f64| value <= FLAT * FLAT * eigen.eigenvalues.max();
        let along = |weight: &dyn Fn(f64) -> f64| {
            &eigen.eigenvectors
                * DMatrix::from_diagonal(&eigen.eigenvalues.map(weight))
                * eigen.eigenvectors.transpose()
        };
        let inverse = along(&|value| if is_flat(value) { 0.0 } else { value.recip() });
        let student =
            StudentsT::new(0.0, 1.0, spare.min(1000.0)).map_or(1e9, |student| student.inverse_cdf(0.975));
        let covariance = match simulated {
            Some(ratio) => {
                let (expected, excess) =
                    (1.0 + ratio, if spare > 0.0 { residuals.norm_squared() / spare } else { 0.0 });
                inverse * (NORMAL * NORMAL * expected.max(excess))
            }
            None => {
                let mut weighed = jacobian.clone();
                weighed.column_iter_mut().for_each(|mut column| column.component_mul_assign(residuals));
                let memory = correlation(residuals.as_slice().windows(2).map(|pair| (pair[0], pair[1])))
                    .unwrap_or(0.0)
                    .max(0.0);
                let inflation =
                    ((1.0 + memory) / (1.0 - memory)).min(count as f64) * count as f64 / spare.max(1.0);
                &inverse * weighed.tr_mul(&weighed) * &inverse * (student * student * inflation)
            }
        } + along(&|value| if is_flat(value) { 100.0 } else { 0.0 });
        let reaches = covariance.diagonal().map(f64::sqrt);
        let partner = |own: usize| {
            (0..free).find(|other| {
                *other != own && covariance[(own, *other)].abs() > 0.95 * reaches[own] * reaches[*other]
            })
        };
        Self { partners: (0..free).map(partner).collect(), reaches }
    }
}
