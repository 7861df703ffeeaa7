//! What is found: branches of solutions, and the points at which they change.

use nalgebra::{Complex, DVector};

use super::Place;

#[derive(Default)]
pub(crate) struct Diagram {
    pub branches: Vec<Branch>,
    pub points: Vec<Special>,
    /// Whether branches were left out for being too many.
    pub is_cut_short: bool,
    /// Whether any unknown is an angle, of which one turn is shown.
    pub has_angles: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sort {
    Equilibria,
    Cycles,
    /// Curves in the plane of two parameters.
    Hopf,
    Fold,
}

pub(crate) struct Branch {
    pub sort: Sort,
    pub samples: Vec<Sample>,
    /// At its first sample and at its last.
    pub endings: [Ending; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    /// Of a parameter's range.
    Edge,
    Closed,
    /// Of the one turn of an angle that is shown.
    Turn,
    Hopf,
    /// On the branch that it has split from.
    Parent,
    Unbounded,
    InfinitePeriod,
    Canard,
    ZeroFrequency,
    /// A switch or a step function changes.
    Switch,
    /// It was found by simulation alone.
    Simulated,
    Stalled,
    TooLong,
    Interrupted,
}

/// One solution.
#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub place: Place,
    /// The least and the greatest value of each signal.
    pub signals: Vec<[f64; 2]>,
    /// NaN unless it is a cycle or a Hopf point.
    pub period: f64,
    /// Eigenvalues, or Floquet multipliers without the one along the cycle; the least stable first.
    pub spectrum: Vec<Complex<f64>>,
    /// How many of those grow.
    pub unstable: usize,
    /// The least and the greatest value of each unknown.
    pub(super) extremes: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Hopf,
    Fold,
    Branch,
    CycleFold,
    PeriodDoubling,
    Torus,
    /// An eigenvalue changes sides through infinity.
    Infinity,
    /// Eigenvalues jump across the axis, at a corner of the equations.
    Corner,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Criticality {
    Super,
    Sub,
    Degenerate,
}

#[derive(Clone, Debug)]
pub(crate) struct Special {
    pub kind: Kind,
    /// Its index among the diagram's.
    pub branch: usize,
    pub sample: Sample,
    pub criticality: Option<Criticality>,
}

impl Sample {
    /// Coordinates in which solutions that lie close together are much the same.
    fn coordinates(&self, scale: &DVector<f64>) -> DVector<f64> {
        let share = ((2 * scale.len()) as f64).sqrt().recip();
        let extremes =
            self.extremes.iter().zip(scale).flat_map(|(pair, size)| pair.map(|end| share * end / size));
        let period = if self.period.is_nan() { 0.0 } else { 0.1 * self.period.ln() };
        DVector::from_iterator(3 + 2 * scale.len(), self.place.into_iter().chain([period]).chain(extremes))
    }

    /// Whether a cycle has an odd number of multipliers beyond `side`, which is 1 or -1. Only one that passes there
    /// can change that.
    pub(super) fn has_odd_growth(&self, side: f64) -> bool {
        let beyond = self.spectrum.iter().filter(|multiplier| multiplier.re * side > 1.0);
        !self.period.is_nan() && beyond.count() % 2 == 1
    }

    /// Differs between the two sides of a bifurcation, and mostly between those of two.
    pub(super) fn signature(&self) -> usize {
        2 * self.unstable + usize::from(self.has_odd_growth(-1.0))
    }

    pub(super) fn distance(&self, other: &Self, scale: &DVector<f64>) -> f64 {
        self.coordinates(scale).metric_distance(&other.coordinates(scale))
    }

    /// Whether it lies on the arc through some samples, give or take `slack`.
    pub(super) fn lies_on(&self, arc: &[Self], scale: &DVector<f64>, slack: f64) -> bool {
        /// How far an arc may bow from its chord, as a share of the chord.
        const BOW: f64 = 0.08;
        let own = self.coordinates(scale);
        let offsets: Vec<_> = arc.iter().map(|sample| sample.coordinates(scale) - &own).collect();
        offsets.array_windows().any(|[from, to]| {
            let chord = to - from;
            let along = (-from.dot(&chord) / (chord.norm_squared() + f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            (from + &chord * along).norm() <= 4.0 * BOW * along * (1.0 - along) * chord.norm() + slack
        })
    }
}

impl Diagram {
    const MOST_BRANCHES: usize = 60;

    pub(super) fn has_room(&mut self) -> bool {
        self.is_cut_short |= self.branches.len() >= Self::MOST_BRANCHES;
        !self.is_cut_short
    }

    pub(super) fn holds(&self, sort: Sort, sample: &Sample, scale: &DVector<f64>, slack: f64) -> bool {
        self.branches
            .iter()
            .any(|branch| branch.sort == sort && sample.lies_on(&branch.samples, scale, slack))
    }

    /// Marks a point of the branch that is to be added next, and returns its index.
    pub(super) fn mark(&mut self, kind: Kind, sample: Sample) -> usize {
        self.points.push(Special { kind, branch: self.branches.len(), sample, criticality: None });
        self.points.len() - 1
    }
}
