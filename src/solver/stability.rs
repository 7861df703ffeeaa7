//! Whether small disturbances of a state grow.
//!
//! A disturbance `v exp(λ t)` obeys `(G + λ C) v = 0`, with `G = df/dx` and `C = M + dq/dx`. The operator
//! `(G + σ C)⁻¹ C` has the eigenvalues `1 / (σ - λ)`, and a singular `C` only adds zeros to them. Arnoldi's
//! method on it finds those near the shift `σ`, and all of them if the system stores little enough. Rates
//! span many decades, so a ladder of shifts is tried, and each candidate is confirmed by inverse iteration.

use nalgebra::{Complex, ComplexField, DMatrix, DVector, Schur};

use super::newton::Newton;
use super::snapshot::Snapshot;
use super::sparse::Lu;
use super::system::{Layout, Role};

/// With up to this many unknowns that store anything, the whole space is searched.
const EXHAUSTIBLE: usize = 48;
/// Otherwise this many dimensions are, at each shift.
const KRYLOV_LIMIT: usize = 24;
/// Nothing in a circuit is faster than this, in 1/s.
const FASTEST: f64 = 1e13;
/// Growth slower than this fraction of a mode's frequency cannot be told from rounding.
const LEAST_GROWTH: f64 = 1e-8;

#[derive(Clone, Debug)]
pub(crate) struct Mode {
    /// In 1/s; the real part is above zero.
    pub rate: Complex<f64>,
    /// A real disturbance along the mode that moves no unknown by more than its minor size.
    pub shape: Vec<f64>,
}

/// The rates of the modes of the last snapshot, one of each conjugate pair.
pub(crate) struct Spectrum<'a> {
    search: Search<'a>,
    pub(super) rates: Vec<Complex<f64>>,
    /// The most that were found at one shift.
    pub(super) dimension: usize,
}

/// Whether a spectrum would be complete, and cheap.
pub(super) fn is_small(layout: &Layout, snapshot: &Snapshot) -> bool {
    layout.pattern.columns_in_use(&snapshot.capacitance) <= EXHAUSTIBLE
}

impl<'a> Spectrum<'a> {
    /// The fastest-growing mode.
    pub fn unstable_mode(mut self) -> Option<Mode> {
        self.rates.retain(|rate| grows(*rate));
        self.rates.sort_by(|a, b| b.re.total_cmp(&a.re));
        self.rates.into_iter().take(8).find_map(|rate| self.search.confirm(rate))
    }

    /// Searches from about the rate `slowest` up.
    pub fn new(layout: &'a Layout, Newton { snapshot, lu, .. }: &'a mut Newton, slowest: f64) -> Self {
        let mut search = Search { layout, snapshot, real: lu, complex: Lu::default() };
        let (mut candidates, mut dimension) = (Vec::new(), 0);
        let mut covered = slowest;
        // A search that exhausts the space is exact over many decades; others see only the neighbourhood.
        let storing = layout.pattern.columns_in_use(&snapshot.capacitance);
        let (limit, reach) =
            if storing <= EXHAUSTIBLE { (storing.max(1), 1e5) } else { (KRYLOV_LIMIT, 10.0) };
        while covered < FASTEST {
            let (lowest, shift) = (covered, covered * reach);
            let rates = search.rates_near(shift, limit).unwrap_or_default();
            (dimension, covered) = (dimension.max(rates.len()), shift * reach);
            let is_near = |rate: &Complex<f64>| (1e-3 * lowest..3.0 * covered).contains(&rate.modulus());
            let is_complete = rates.len() == storing && rates.iter().all(is_near);
            candidates.extend(rates.into_iter().filter(|rate| rate.im >= 0.0 && is_near(rate)));
            if is_complete {
                break;
            }
        }
        Self { search, rates: candidates, dimension }
    }
}

/// Fixed numbers of about one, with no symmetry that a mode could be orthogonal to.
pub(crate) fn scatter(slot: usize) -> f64 {
    (((slot + 1) * (slot + 1)) as f64 * 0.618_033_988_75).fract() - 0.4
}

/// Of a matrix whose entries are about one.
pub(crate) fn eigenvalues(matrix: DMatrix<f64>) -> Option<DVector<Complex<f64>>> {
    let size = matrix.nrows();
    // The iteration can cycle on ring-like matrices; a shifted copy has the same eigenvectors and does not.
    // With repeated eigenvalues it never gets down to rounding error.
    [(0.0, 1e-14, 8), (0.37, 1e-12, 60), (0.0, 1e-10, 60)].into_iter().find_map(
        |(offset, precision, patience)| {
            let shifted = &matrix + DMatrix::identity(size, size) * offset;
            Some(
                Schur::try_new(shifted, precision, patience * size)?
                    .complex_eigenvalues()
                    .add_scalar((-offset).into()),
            )
        },
    )
}

fn grows(rate: Complex<f64>) -> bool {
    rate.re > LEAST_GROWTH * rate.modulus() && rate.modulus() < 10.0 * FASTEST
}

struct Search<'a> {
    layout: &'a Layout,
    snapshot: &'a Snapshot,
    real: &'a mut Lu<f64>,
    complex: Lu<Complex<f64>>,
}

impl Search<'_> {
    fn seed(&self) -> DVector<f64> {
        DVector::from_fn(self.layout.roles.len(), |slot, _| scatter(slot))
    }

    /// Estimates of the rates.
    fn rates_near(&mut self, shift: f64, limit: usize) -> Option<Vec<Complex<f64>>> {
        let (pattern, snapshot, seed) = (&self.layout.pattern, self.snapshot, self.seed());
        let mut matrix = Vec::new();
        snapshot.pencil(shift, &mut matrix);
        let factors = self.real.factor(pattern, &matrix).ok()?;
        let mut stored = vec![0.0; seed.len()];
        let mut apply = |vector: &DVector<f64>| {
            let mut image = DVector::zeros(vector.len());
            pattern.multiply(&snapshot.capacitance, vector.as_slice(), &mut stored);
            factors.solve(&mut stored, image.as_mut_slice());
            image
        };
        let once = apply(&seed);
        let first = apply(&once).try_normalize(0.0)?;
        let (mut basis, mut hessenberg) = (vec![first], DMatrix::zeros(limit + 1, limit));
        for column in 0..limit {
            let mut next = apply(&basis[column]);
            let length = next.norm();
            for _ in 0..2 {
                for (row, earlier) in basis.iter().enumerate() {
                    let overlap = earlier.dot(&next);
                    hessenberg[(row, column)] += overlap;
                    next.axpy(-overlap, earlier, 1.0);
                }
            }
            hessenberg[(column + 1, column)] = next.norm();
            if next.norm() <= 1e-13 * length || column + 1 == limit {
                break;
            }
            basis.push(next.normalize());
        }
        let size = basis.len();
        let ratios = eigenvalues(hessenberg.view((0, 0), (size, size)) * shift)?;
        Some(ratios.iter().map(|ratio| shift - shift / ratio).collect())
    }

    /// Inverse iteration from an estimate, moving the shift to each better one.
    fn confirm(&mut self, mut rate: Complex<f64>) -> Option<Mode> {
        let (pattern, snapshot) = (&self.layout.pattern, self.snapshot);
        let mut vector = self.seed().map(Complex::from);
        let (mut stored, mut image) = (vec![Complex::default(); vector.len()], DVector::zeros(vector.len()));
        for _ in 0..6 {
            let shift = rate * (1.0 + 1e-7);
            let mut matrix = Vec::new();
            snapshot.pencil(shift, &mut matrix);
            let factors = self.complex.factor(pattern, &matrix).ok()?;
            let mut improved = rate;
            for _ in 0..3 {
                pattern.multiply(&snapshot.capacitance, vector.as_slice(), &mut stored);
                factors.solve(&mut stored, image.as_mut_slice());
                improved = shift - image.dotc(&vector) / image.norm_squared();
                vector = image.try_normalize(0.0)?;
            }
            let moved = (improved - std::mem::replace(&mut rate, improved)).modulus();
            if moved <= 1e-6 * rate.modulus() {
                return grows(rate).then(|| Mode { rate, shape: self.real_shape(&vector) });
            }
        }
        None
    }

    /// Of unknowns that move equally far, the first moves up, so rounding cannot turn the shape around.
    fn real_shape(&self, vector: &DVector<Complex<f64>>) -> Vec<f64> {
        let relative = self.layout.roles.iter().zip(vector).map(|(role, part)| match role {
            Role::Controlled(minor) => part / minor,
            _ => Complex::default(),
        });
        let largest = relative.clone().map(|part| part.modulus()).fold(0.0, f64::max);
        let leader = relative.into_iter().find(|part| part.modulus() >= 0.999 * largest).unwrap_or_default();
        vector.iter().map(|part| (part / leader).re).collect()
    }
}
