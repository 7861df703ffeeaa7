//! The collocation equations of one interval of duration `h`, linearised and solved for its unknowns `X`:
//!
//! ```text
//! Σ_j D_ij (Q(X_j) - y) + h f(X_i) = 0        y' = y + Σ_j e_j (Q(X_j) - y)
//! ```
//!
//! Only the charges `y` pass from one interval to the next, so equations that store nothing hold at every point.
//! `y` is the charge at the last point of the interval before, plus `B ξ`; the columns of `B` span the charges
//! that there can be, in sizes that the swings of the unknowns give them.

use nalgebra::{DMatrix, DVector};

use super::scheme::{STAGES, Scheme};
use crate::bifurcation::dynamics::{Dynamics, Local};
use crate::bifurcation::linear;
use crate::solver::{Lu, Pattern};

/// The equations at one point, and their derivatives by the parameter.
pub(super) type Stage = [Local; 2];

/// `B`, and its left inverse.
pub(super) struct Charges {
    basis: DMatrix<f64>,
    inverse: DMatrix<f64>,
}

impl Charges {
    pub fn new(dynamics: &Dynamics, stages: &[Stage], swing: &DVector<f64>) -> Option<Self> {
        /// Below this, relative to the largest, a capacitance is rounding error.
        const NONE: f64 = 1e-12;
        let mean = |entry: usize| {
            stages.iter().map(|[local, _]| local.capacitance[entry]).sum::<f64>() / stages.len() as f64
        };
        let mut matrix = dynamics.dense(&(0..dynamics.entries.len()).map(mean).collect::<Vec<_>>())
            * DMatrix::from_diagonal(swing);
        let sizes = linear::row_sizes(&matrix);
        let is_storing = DVector::from_fn(sizes.len(), |row, _| f64::from(matrix.row(row).amax() > 0.0));
        linear::divide_rows(&mut matrix, &sizes);
        let factors = matrix.try_svd(true, false, f64::EPSILON, 100 * sizes.len())?;
        let (directions, strengths) = (factors.u?, factors.singular_values);
        let count = Some(strengths.iter().take_while(|strength| **strength > NONE).count())
            .filter(|count| *count > 0)?;
        let direction = |row: usize, charge: usize| is_storing[row] * directions[(row, charge)];
        Some(Self {
            basis: DMatrix::from_fn(sizes.len(), count, |row, charge| {
                direction(row, charge) * sizes[row] * strengths[charge]
            }),
            inverse: DMatrix::from_fn(count, sizes.len(), |charge, row| {
                direction(row, charge) / (sizes[row] * strengths[charge])
            }),
        })
    }

    pub fn count(&self) -> usize {
        self.basis.ncols()
    }
}

/// Where the entries of the system's matrices go in that of an interval.
pub(super) struct Coupling {
    pattern: Pattern,
    /// For each pair of points and each entry. Between two points, only those that can store anything have a place.
    places: Vec<u32>,
    stores: Vec<usize>,
}

impl Coupling {
    pub fn new(dynamics: &Dynamics) -> Self {
        let (size, entries, stores) = (dynamics.size(), &dynamics.entries, dynamics.stores.clone());
        let place = |pair: usize, entry: usize| {
            let (row, column) = entries[entry];
            ((pair / STAGES * size + row) as u32, (pair % STAGES * size + column) as u32)
        };
        let every =
            || (0..STAGES * STAGES).flat_map(|pair| (0..entries.len()).map(move |entry| (pair, entry)));
        let used = every()
            .filter(|(pair, entry)| pair / STAGES == pair % STAGES || stores.binary_search(entry).is_ok());
        let pattern = Pattern::new(
            &vec![true; STAGES * size],
            &used.map(|(pair, entry)| place(pair, entry)).collect::<Vec<_>>(),
        );
        let places = every()
            .map(|(pair, entry)| place(pair, entry))
            .map(|(row, column)| pattern.index(row, column))
            .collect();
        Self { pattern, places, stores }
    }

    fn matrix(&self, scheme: &Scheme, stages: &[Stage], duration: f64) -> Vec<f64> {
        let mut matrix = vec![0.0; self.pattern.count()];
        for (pair, places) in self.places.chunks_exact(self.places.len() / (STAGES * STAGES)).enumerate() {
            let (row, column) = (pair / STAGES, pair % STAGES);
            let local = &stages[column][0];
            for &entry in &self.stores {
                matrix[places[entry] as usize] =
                    scheme.slopes[(row, column)] * local.capacitance[entry] / duration;
            }
            if row == column {
                places
                    .iter()
                    .zip(&local.conductance)
                    .for_each(|(place, value)| matrix[*place as usize] += value);
            }
        }
        matrix
    }
}

/// How an interval answers its causes: `ξ`, the change of the parameter, its residual, and the change of `ln h`.
pub(super) struct Response {
    /// A column for each cause, with the changes of the unknowns at every point.
    pub inside: DMatrix<f64>,
    /// The same with the next interval's `ξ`.
    pub onward: DMatrix<f64>,
}

pub(super) struct Interval<'a> {
    pub scheme: &'a Scheme,
    pub duration: f64,
    pub stages: &'a [Stage],
    /// The last point of the interval before.
    pub before: &'a Stage,
}

impl Interval<'_> {
    pub fn respond(
        &self,
        entries: &[(usize, usize)],
        coupling: &Coupling,
        charges: &Charges,
        lu: &mut Lu<f64>,
    ) -> Option<Response> {
        let Self { scheme, duration, stages, before } = *self;
        let (size, count) = charges.basis.shape();
        let [parameter, residual, stretch] = [count, count + 1, count + 2];
        let (mut forces, mut gained) =
            (DMatrix::zeros(STAGES * size, count + 3), DMatrix::zeros(size, count + 3));
        for (which, cause) in [(0, residual), (1, parameter)] {
            for row in 0..size {
                let gains = nalgebra::Vector4::from_fn(|stage, _| {
                    stages[stage][which].charge[row] - before[which].charge[row]
                });
                for (stage, slope) in (scheme.slopes * gains).iter().enumerate() {
                    forces[(stage * size + row, cause)] = -slope / duration - stages[stage][which].flow[row];
                }
                gained[(row, cause)] = (scheme.end * gains)[0] - gains[STAGES - 1];
            }
        }
        for (stage, [local, _]) in stages.iter().enumerate() {
            let weight = scheme.slopes.row(stage).sum() / duration;
            for row in 0..size {
                (0..count).for_each(|charge| {
                    forces[(stage * size + row, charge)] = weight * charges.basis[(row, charge)]
                });
                forces[(stage * size + row, stretch)] = -local.flow[row];
            }
        }
        let factors = lu.factor(&coupling.pattern, &coupling.matrix(scheme, stages, duration)).ok()?;
        let mut inside = DMatrix::zeros(STAGES * size, count + 3);
        let columns = forces
            .as_mut_slice()
            .chunks_exact_mut(STAGES * size)
            .zip(inside.as_mut_slice().chunks_exact_mut(STAGES * size));
        for ((forces, changes), gained) in columns.zip(gained.as_mut_slice().chunks_exact_mut(size)) {
            factors.solve(forces, changes);
            for (stage, weight) in scheme.end.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                for &entry in &coupling.stores {
                    let (row, column) = entries[entry];
                    gained[row] +=
                        weight * stages[stage][0].capacitance[entry] * changes[stage * size + column];
                }
            }
        }
        let mut onward = &charges.inverse * gained;
        (0..count).for_each(|charge| onward[(charge, charge)] += 1.0 - scheme.end.sum());
        Some(Response { inside, onward })
    }
}
