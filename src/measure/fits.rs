//! How well gamma and log-normal distributions fit dominance durations, and how certain the statistics are.
//!
//! Both are fitted by maximum likelihood. `distance` is Kolmogorov and Smirnov's, D = sup |Fₙ - F|. Its tables do not
//! hold for a fitted F, so `p` is the share of samples drawn from the fit that lie at least as far from a fit of their
//! own, in units of 1 / (√n + 0.12 + 0.11 / √n), which makes it nearly independent of n.
//!
//! Intervals hold the middle 95% of a statistic over resamples of the episodes. A long record is resampled at m < n
//! episodes, and the deviations shrunk by √(m / n).

use std::f64::consts::{SQRT_2, TAU};

use rand::RngExt;
use rand_distr::{Gamma, StandardNormal};
use statrs::function::gamma::checked_gamma_lr;

use super::Outcome;
use super::durations::gamma_shape;
use super::summary::quantile;
use crate::random::{Generator, Key};

const FEWEST_EPISODES: usize = 8;
const RESAMPLES: usize = 1000;
const LARGEST_RESAMPLE: usize = 2000;
const SIMULATIONS: usize = 399;
const LARGEST_SIMULATION: usize = 150;

/// A duration and its logarithm.
type Logged = (f64, f64);

#[derive(Clone, Copy)]
struct Estimates {
    mean: f64,
    cv: f64,
    shape: f64,
    mu: f64,
    sigma: f64,
}

impl Estimates {
    fn of(sample: impl Iterator<Item = Logged>) -> Self {
        let add = |sums: [f64; 5], (x, log): Logged| {
            [sums[0] + 1.0, sums[1] + x, sums[2] + x * x, sums[3] + log, sums[4] + log * log]
        };
        let sums = sample.fold([0.0; 5], add);
        let (count, [_, mean, square, mu, log_square]) = (sums[0], sums.map(|sum| sum / sums[0]));
        Self {
            mean,
            cv: ((square - mean * mean) * count / (count - 1.0)).sqrt() / mean,
            shape: gamma_shape(libm::log(mean) - mu),
            mu,
            sigma: (log_square - mu * mu).sqrt(),
        }
    }
}

#[derive(Clone, Copy)]
enum Family {
    Gamma,
    Lognormal,
}

impl Family {
    fn share_below(self, fit: &Estimates, (x, log): Logged) -> f64 {
        match self {
            Self::Gamma => checked_gamma_lr(fit.shape, fit.shape * x / fit.mean).unwrap_or(0.0),
            Self::Lognormal => 0.5 * libm::erfc((fit.mu - log) / (fit.sigma * SQRT_2)),
        }
    }

    /// The mean over the episodes that it was fitted to.
    fn log_likelihood(self, &Estimates { mean, shape, mu, sigma, .. }: &Estimates) -> f64 {
        match self {
            Self::Gamma => shape * (libm::log(shape / mean) + mu - 1.0) - libm::lgamma(shape) - mu,
            Self::Lognormal => -0.5 - mu - libm::log(sigma * TAU.sqrt()),
        }
    }

    /// The distance does not depend on the scale, nor a log-normal's on its width.
    fn draw(self, gamma: &Gamma<f64>, generator: &mut Generator) -> Logged {
        logged(match self {
            Self::Gamma => generator.sample(gamma),
            Self::Lognormal => libm::exp(generator.sample(StandardNormal)),
        })
    }

    fn distance(self, sample: &mut [Logged]) -> f64 {
        sample.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (fit, step) = (Estimates::of(sample.iter().copied()), 1.0 / sample.len() as f64);
        let gap = |(rank, value): (usize, &Logged)| {
            (self.share_below(&fit, *value) - (rank as f64 + 0.5) * step).abs()
        };
        sample.iter().enumerate().map(gap).fold(0.0, f64::max) + 0.5 * step
    }

    fn chance_of(self, distance: f64, count: usize, gamma: &Gamma<f64>, generator: &mut Generator) -> f64 {
        let scaled = |distance: f64, count: usize| {
            let root = (count as f64).sqrt();
            distance * (root + 0.12 + 0.11 / root)
        };
        let size = count.min(LARGEST_SIMULATION);
        let is_as_far = |_: &usize| {
            let mut sample: Vec<Logged> = (0..size).map(|_| self.draw(gamma, generator)).collect();
            scaled(self.distance(&mut sample), size) >= scaled(distance, count)
        };
        (1 + (0..SIMULATIONS).filter(is_as_far).count()) as f64 / (1 + SIMULATIONS) as f64
    }
}

fn logged(duration: f64) -> Logged {
    (duration, libm::log(duration))
}

/// Adds fits and intervals to a measure of dominance whose durations scatter; leaves any other as it is.
pub(crate) fn with_fits(mut outcome: Outcome, key: Key) -> Outcome {
    let Some(durations) =
        outcome.column("duration").filter(|all| all.len() >= FEWEST_EPISODES && outcome.is_irregular())
    else {
        return outcome;
    };
    let mut sample: Vec<Logged> = durations.iter().copied().map(logged).collect();
    let (fit, count, unit) =
        (Estimates::of(sample.iter().copied()), sample.len(), outcome.unit("mean").to_owned());
    let (Ok(gamma), mut generator) = (Gamma::new(fit.shape, 1.0), key.named("bootstrap").generator()) else {
        return outcome;
    };
    for (family, name, scale, value) in [
        (Family::Gamma, "gamma", "scale", fit.mean / fit.shape),
        (Family::Lognormal, "lognormal", "median", libm::exp(fit.mu)),
    ] {
        let distance = family.distance(&mut sample);
        outcome = outcome
            .with_number(&format!("{name}.{scale}"), value, &unit)
            .with_number(&format!("{name}.distance"), distance, "")
            .with_number(&format!("{name}.p"), family.chance_of(distance, count, &gamma, &mut generator), "")
            .with_number(&format!("{name}.log_likelihood"), count as f64 * family.log_likelihood(&fit), "");
    }
    let size = count.min(LARGEST_RESAMPLE);
    let resamples: Vec<Estimates> = (0..RESAMPLES)
        .map(|_| Estimates::of((0..size).map(|_| sample[generator.random_range(0..count)])))
        .collect();
    let statistics = |fit: &Estimates| [fit.mean, fit.cv, fit.shape, fit.sigma];
    for (index, (name, unit)) in
        [("mean", &*unit), ("cv", ""), ("gamma_shape", ""), ("lognormal_sigma", "")].into_iter().enumerate()
    {
        for (end, share) in [("low", 0.025), ("high", 0.975)] {
            let own = statistics(&fit)[index];
            let deviation = quantile(resamples.iter().map(|fit| statistics(fit)[index]), share) - own;
            outcome = outcome.with_number(
                &format!("{end}.{name}"),
                own + deviation * (size as f64 / count as f64).sqrt(),
                unit,
            );
        }
    }
    outcome
}
