//! A stationary Ornstein-Uhlenbeck process `x` of unit variance, `⟨x(t) x(t + h)⟩ = exp(-|h| / τ)`, on a fixed grid.
//!
//! Samples so far apart that their correlation is below rounding are drawn independently. The rest are filled in by
//! halving: given the samples `a` and `b` at a distance `h` on either side, the one between them is
//!
//! `(a + b) / (2 cosh(h / τ)) + sqrt(tanh(h / τ)) z`
//!
//! where the standard normal `z` is keyed by the sample's index. This is exact, and gives the same samples in any order.

use std::sync::{Arc, Mutex, PoisonError};

use libm::{cosh, tanh};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Segment, mistake};
use crate::error::{Mistake, Span};
use crate::expr::quantity;
use crate::model::netlist::Resolved;
use crate::random::Key;

/// The default number of samples in one correlation time.
const RESOLUTION: f64 = 10.0;
/// The most samples in a run, and in one correlation time.
const SAMPLE_LIMIT: f64 = 1e8;
/// After this many correlation times, the correlation is below 2^-53.
const MEMORY: f64 = 37.0;

#[derive(Clone, Debug)]
pub(crate) struct Noise {
    key: Key,
    pub mean: f64,
    deviation: f64,
    step: f64,
    /// For `h` of 1, 2, 4 and more steps: the factors of `a + b` and of `z`.
    halvings: Vec<(f64, f64)>,
    /// The index last asked for, and the samples at the ends of each stretch around it, from the shortest. The next
    /// index shares most of them.
    last: Arc<Mutex<(u64, Vec<[f64; 2]>)>>,
    /// Where the grid was stated.
    span: Span,
}

impl Noise {
    pub(super) fn new(wave: &Resolved, key: Key) -> Result<Self, Mistake> {
        let correlation = wave.number("correlation");
        let (step, field) =
            wave.optional("step").map_or((correlation / RESOLUTION, "correlation"), |step| (step, "step"));
        if step == 0.0 {
            return Err(mistake(
                wave,
                field,
                "noise with no correlation needs a `step`, the time between its samples",
            ));
        }
        if correlation / step > SAMPLE_LIMIT {
            let problem = format!("one correlation time has more than the limit of {SAMPLE_LIMIT:e} samples");
            return Err(mistake(wave, field, problem).help("a tenth of the correlation time is enough"));
        }
        let (mean, deviation) = (wave.number("mean"), wave.number("deviation"));
        Ok(Self { mean, deviation, ..Self::on_grid(correlation, step, key, wave.span_of(field)) })
    }

    /// Of unit variance, on the default grid.
    pub fn standard(correlation: f64, key: Key, span: Span) -> Self {
        Self::on_grid(correlation, correlation / RESOLUTION, key, span)
    }

    fn on_grid(correlation: f64, step: f64, key: Key, span: Span) -> Self {
        let halvings = std::iter::successors(Some(step / correlation), |distance| Some(2.0 * distance))
            .take_while(|distance| *distance < MEMORY)
            .map(|distance| (0.5 / cosh(distance), tanh(distance).sqrt()))
            .collect();
        Self { key, mean: 0.0, deviation: 1.0, step, halvings, last: Arc::default(), span }
    }

    pub(super) fn check_duration(&self, duration: f64) -> Result<(), Mistake> {
        if duration / self.step <= SAMPLE_LIMIT {
            return Ok(());
        }
        let (step, duration) = (quantity(self.step, "s"), quantity(duration, "s"));
        let problem = format!(
            "noise with a sample every {step} has more than the limit of {SAMPLE_LIMIT:e} samples in {duration}"
        );
        Err(Mistake::new(self.span, problem).help("give it a longer `step`"))
    }

    /// The samples at `index` and after it.
    fn pair(&self, index: u64) -> [f64; 2] {
        let normal = |index: u64| -> f64 { self.key.at(index).generator().sample(StandardNormal) };
        let (top, mut last) = (self.halvings.len(), self.last.lock().unwrap_or_else(PoisonError::into_inner));
        let (earlier, ends) = &mut *last;
        // From this level up, the stretches around `index` are those around the last one.
        let shared =
            if ends.is_empty() { top + 1 } else { (u64::BITS - (index ^ *earlier).leading_zeros()) as usize };
        if shared > top {
            let start = index >> top << top;
            *ends = vec![[normal(start), normal(start + (1 << top))]; top + 1];
        }
        for (level, (pull, spread)) in self.halvings.iter().enumerate().take(shared).rev() {
            let ([from, to], middle) = (ends[level + 1], (index >> level | 1) << level);
            let sample = pull * (from + to) + spread * normal(middle);
            ends[level] = if index < middle { [from, sample] } else { [sample, to] };
        }
        *earlier = index;
        ends[0].map(|sample| self.mean + self.deviation * sample)
    }

    /// Before time zero it holds its first sample.
    pub(super) fn segment(&self, time: f64) -> Segment {
        if time < 0.0 {
            return Segment::steady(self.pair(0)[0], 0.0);
        }
        // The quotient can round across a corner, and corners are always computed as this product.
        let corner = |index: u64| index as f64 * self.step;
        let guess = (time / self.step).min(f64::EPSILON.recip()) as u64;
        let index = guess + u64::from(corner(guess + 1) <= time) - u64::from(corner(guess) > time);
        let [from, to] = self.pair(index);
        Segment::line((corner(index), from), (corner(index + 1), to))
    }
}
