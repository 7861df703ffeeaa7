//! Statistics of dominance durations, whether a simulation or a person gave them.
//!
//! For n durations x with mean m and central moments m₂ and m₃:
//!
//! ```text
//! cv = sqrt(m₂ n / (n - 1)) / m        skew = m₃ / m₂^(3/2)
//! lognormal σ = sqrt(m₂ of ln x)       gamma shape k:  ln k - ψ(k) = ln m - mean(ln x)
//! ```
//!
//! The last two are the maximum-likelihood estimates. What is undefined is NaN.

use super::{Outcome, Series, average};

/// Durations that scatter by less than this share of their mean are equal up to solver error.
const EQUAL: f64 = 1e-3;

/// Below this coefficient of variation, a side's episodes are those of a regular cycle.
const LEAST_IRREGULARITY: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Left = 0,
    Right = 1,
}

/// One whole spell of dominance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Episode {
    pub onset: f64,
    pub duration: f64,
    pub side: Side,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Durations {
    pub left_mean: f64,
    pub right_mean: f64,
    pub mean: f64,
    pub cv: f64,
    pub skew: f64,
    pub gamma_shape: f64,
    pub lognormal_sigma: f64,
    pub serial_correlation: f64,
    /// The coefficient of variation within a side, for the side where it is greater; zero if unknown.
    pub irregularity: f64,
}

impl Durations {
    /// The statistics of episodes in order. Where the onsets start again, so does a run.
    pub fn of(episodes: &[Episode]) -> Self {
        let durations = || episodes.iter().map(|episode| episode.duration);
        let all = Sample::of(durations());
        let logarithms = Sample::of(durations().map(|duration| (duration / all.mean).ln()));
        let sides = [Side::Left, Side::Right].map(|side| {
            Sample::of(episodes.iter().filter(|episode| episode.side == side).map(|episode| episode.duration))
        });
        let when = |defined: bool, value: f64| if defined { value } else { f64::NAN };
        Self {
            left_mean: sides[0].mean,
            right_mean: sides[1].mean,
            mean: all.mean,
            cv: all.cv(),
            skew: when(
                all.has_shape(),
                average(durations().map(|duration| all.standardise(duration).powi(3))),
            ),
            gamma_shape: gamma_shape(when(all.has_shape(), -logarithms.mean)),
            lognormal_sigma: when(all.count >= 2, logarithms.deviation),
            serial_correlation: when(
                sides.iter().all(Sample::has_shape),
                serial_correlation(episodes, &sides),
            ),
            irregularity: sides.iter().map(Sample::cv).fold(0.0, f64::max),
        }
    }

    /// Whether the durations have a distribution worth describing.
    pub fn are_irregular(&self) -> bool {
        self.irregularity >= LEAST_IRREGULARITY && self.gamma_shape.is_finite()
    }
}

impl Outcome {
    pub(super) fn with_episodes(self, episodes: &[Episode], durations: &Durations, unit: &str) -> Self {
        let series = Series::new("episode")
            .with_column("onset", unit, episodes.iter().map(|episode| episode.onset))
            .with_column("duration", unit, episodes.iter().map(|episode| episode.duration))
            .with_column("side", "", episodes.iter().map(|episode| f64::from(episode.side as u8)));
        self.with_number("left_mean", durations.left_mean, unit)
            .with_number("right_mean", durations.right_mean, unit)
            .with_number("mean", durations.mean, unit)
            .with_count("count", episodes.len())
            .with_number("cv", durations.cv, "")
            .with_number("skew", durations.skew, "")
            .with_number("gamma_shape", durations.gamma_shape, "")
            .with_number("lognormal_sigma", durations.lognormal_sigma, "")
            .with_number("serial_correlation", durations.serial_correlation, "")
            .with_series(series)
    }

    /// If this is a measure of dominance.
    pub(crate) fn episodes(&self) -> Option<Vec<Episode>> {
        let series = self.series.iter().find(|series| series.axis == "episode")?;
        let episode = |((&onset, &duration), &side): ((&f64, &f64), &f64)| Episode {
            onset,
            duration,
            side: if side == 0.0 { Side::Left } else { Side::Right },
        };
        Some(
            series
                .column("onset")?
                .iter()
                .zip(series.column("duration")?)
                .zip(series.column("side")?)
                .map(episode)
                .collect(),
        )
    }

    pub(crate) fn is_dominance(&self) -> bool {
        self.series.iter().any(|series| series.axis == "episode")
    }

    pub(crate) fn is_irregular(&self) -> bool {
        self.episodes().is_some_and(|episodes| Durations::of(&episodes).are_irregular())
    }
}

pub(super) struct Sample {
    count: usize,
    pub mean: f64,
    /// The root of the second central moment.
    pub deviation: f64,
}

impl Sample {
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let mean = average(values.clone());
        let deviation = average(values.clone().map(|value| (value - mean).powi(2))).sqrt();
        Self { count: values.count(), mean, deviation }
    }

    fn cv(&self) -> f64 {
        let count = self.count as f64;
        self.deviation * (count / (count - 1.0)).sqrt() / self.mean
    }

    fn has_shape(&self) -> bool {
        self.count >= 3 && self.cv() > EQUAL
    }

    fn standardise(&self, value: f64) -> f64 {
        (value - self.mean) / self.deviation
    }
}

/// Pearson's correlation of each duration with the next. Each side is standardised first, because unequal
/// sides alone would make long and short alternate.
fn serial_correlation(episodes: &[Episode], sides: &[Sample; 2]) -> f64 {
    let score = |episode: &Episode| sides[episode.side as usize].standardise(episode.duration);
    let pairs = episodes.windows(2).filter(|pair| pair[1].onset >= pair[0].onset + 0.5 * pair[0].duration);
    let pairs = pairs.map(|pair| (score(&pair[0]), score(&pair[1])));
    let earlier = Sample::of(pairs.clone().map(|pair| pair.0));
    let later = Sample::of(pairs.clone().map(|pair| pair.1));
    average(pairs.map(|(one, next)| earlier.standardise(one) * later.standardise(next)))
}

/// Solves `ln k - ψ(k) = gap`. The left side is nearly proportional to 1/k, so rescaling k by the
/// mismatch gains most of a digit each time.
pub(super) fn gamma_shape(gap: f64) -> f64 {
    if !gap.is_finite() {
        return f64::NAN;
    }
    (0..16).fold(0.5 / gap, |shape, _| shape * log_minus_digamma(shape) / gap)
}

/// `ln k - ψ(k)`, by the asymptotic series at k + 10 and the recurrence `ψ(k + 1) = ψ(k) + 1/k`.
/// Subtracting a digamma from a logarithm would lose most digits at large k.
fn log_minus_digamma(shape: f64) -> f64 {
    let inverse = 1.0 / (shape + 10.0);
    let square = inverse * inverse;
    let series = 0.5 * inverse
        + square * (1.0 / 12.0 - square * (1.0 / 120.0 - square * (1.0 / 252.0 - square / 240.0)));
    let steps: f64 = (0..10).map(|step| 1.0 / (shape + f64::from(step))).sum();
    series + steps - (10.0 / shape).ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statistics(durations: &[f64]) -> Durations {
        let sides = [Side::Left, Side::Right].into_iter().cycle();
        let episodes = durations.iter().zip(sides).zip(0..).map(|((&duration, side), number)| Episode {
            onset: 100.0 * f64::from(number),
            duration,
            side,
        });
        Durations::of(&episodes.collect::<Vec<_>>())
    }

    /// The references are scipy.stats' `skew`, `gamma.fit`, `lognorm.fit` (location 0) and `pearsonr`.
    #[test]
    fn agrees_with_scipy() {
        let found = statistics(&[1.21, 2.9, 0.64, 1.75, 1.02, 3.8, 2.11, 4.4, 0.87, 1.3, 0.45, 2.05]);
        for (value, expected) in [
            (found.left_mean, 1.05),
            (found.right_mean, 2.7),
            (found.mean, 1.875),
            (found.cv, 0.6689048489656036),
            (found.skew, 0.8385702449344068),
            (found.gamma_shape, 2.507860975579934),
            (found.lognormal_sigma, 0.6695922096896315),
            (found.serial_correlation, 0.6423485822947789),
            (statistics(&[1e-4, 0.02, 3.0, 40.0]).gamma_shape, 0.16930533039605056),
            (statistics(&[1.0, 1.01, 0.98, 1.02]).gamma_shape, 4574.000153465079),
        ] {
            assert!((value / expected - 1.0).abs() < 1e-9, "{value} is not {expected}");
        }
    }

    #[test]
    fn solver_error_has_no_shape() {
        let equal = statistics(&[1.0, 1.00002, 0.99997, 1.0, 1.00001, 0.99999]);
        assert!(equal.cv < 1e-4 && equal.skew.is_nan() && equal.gamma_shape.is_nan());
        assert!(equal.serial_correlation.is_nan());
        assert!(statistics(&[1.0, 2.00002, 0.99997, 2.0, 1.00001, 1.99999]).serial_correlation.is_nan());
    }

    #[test]
    fn too_few_episodes_give_nan() {
        assert!(statistics(&[]).mean.is_nan());
        let one = statistics(&[2.0]);
        assert_eq!(one.left_mean, 2.0);
        assert!(
            [one.right_mean, one.cv, one.gamma_shape, one.lognormal_sigma].iter().all(|value| value.is_nan())
        );
    }
}
