//! How alike two sampled signals are, and two lists of durations.
//!
//! Signals a and b are joined by straight lines, and integrated over the time that they share:
//!
//! ```text
//! correlation = cov(a, b) / (σ_a σ_b)        difference = mean |a - b| / (max a - min a)
//! ```
//!
//! For durations with cumulative shares F and G, Kolmogorov and Smirnov's distance is sup |F - G|, and Wasserstein's is
//! ∫ |F - G| dx: how far, on average, a duration of one must move to become one of the other.

use std::ops::Range;
use std::sync::Arc;

use super::Input;

/// A sampled signal.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    pub name: String,
    pub unit: String,
    /// In seconds, never falling, and at least two.
    pub time: Arc<[f64]>,
    pub values: Vec<f64>,
}

impl Trace {
    pub fn input(&self, index: usize) -> Input {
        Input { index, name: self.name.clone(), unit: self.unit.clone() }
    }

    pub fn span(&self) -> Range<f64> {
        self.time[0]..self.time[self.time.len() - 1]
    }

    pub fn swing(&self) -> f64 {
        self.values.iter().copied().fold(f64::MIN, f64::max)
            - self.values.iter().copied().fold(f64::MAX, f64::min)
    }

    /// The deviation of white noise in the samples. A smooth signal adds little to their second differences, whose
    /// median size is 0.6745 √6 times that.
    pub fn noise(&self) -> f64 {
        let bends = self.values.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).abs());
        (super::median(bends) / 1.652).max(0.0)
    }

    /// With each time t moved to `stretch * t + shift`.
    pub fn moved(&self, stretch: f64, shift: f64) -> Self {
        Self { time: self.time.iter().map(|time| stretch * time + shift).collect(), ..self.clone() }
    }

    /// On the line that starts at a row.
    fn at(&self, row: usize, time: f64) -> f64 {
        let share = (time - self.time[row]) / (self.time[row + 1] - self.time[row]);
        self.values[row] + share * (self.values[row + 1] - self.values[row])
    }
}

/// The length of each stretch on which both are straight, with the values of each at its ends.
fn stretches<'a>(
    traces: [&'a Trace; 2],
    span: &Range<f64>,
) -> impl Iterator<Item = (f64, [[f64; 2]; 2])> + Clone + use<'a> {
    let (mut now, end, mut rows) = (span.start, span.end, [0, 0]);
    std::iter::from_fn(move || {
        (now < end).then(|| {
            for (row, trace) in rows.iter_mut().zip(traces) {
                *row += trace.time[*row + 1..].iter().take_while(|time| **time <= now).count();
            }
            let next = end.min(traces[0].time[rows[0] + 1]).min(traces[1].time[rows[1] + 1]);
            let ends = [std::mem::replace(&mut now, next), next];
            (ends[1] - ends[0], [0, 1].map(|which| ends.map(|time| traces[which].at(rows[which], time))))
        })
    })
}

#[derive(Clone, Debug)]
pub(crate) struct Likeness {
    pub span: Range<f64>,
    /// NaN if either is constant.
    pub correlation: f64,
    pub difference: f64,
    /// The second was taken as `gain * b + offset`.
    pub gain: f64,
    pub offset: f64,
}

impl Likeness {
    /// Over the time that both have from `start` on, if there is any. To rescale is to give the second the mean and
    /// the deviation of the first.
    pub fn of(traces: [&Trace; 2], start: f64, is_rescaled: bool) -> Option<Self> {
        /// Movement below this share of a signal's size is solver error.
        const STILL: f64 = 1e-6;
        let [one, other] = traces.map(Trace::span);
        let span = Some(start.max(one.start).max(other.start)..one.end.min(other.end))
            .filter(|span| !span.is_empty())?;
        let mean = |of: &dyn Fn([[f64; 2]; 2]) -> f64| {
            stretches(traces, &span).map(|(length, ends)| length * of(ends)).sum::<f64>()
                / (span.end - span.start)
        };
        let means = [0, 1].map(|which| mean(&|ends| 0.5 * (ends[which][0] + ends[which][1])));
        let covariance = |first: usize, second: usize| {
            mean(&|ends| {
                let [[a, b], [c, d]] =
                    [first, second].map(|which| ends[which].map(|value| value - means[which]));
                (a * (2.0 * c + d) + b * (c + 2.0 * d)) / 6.0
            })
        };
        let deviations = [0, 1].map(|which| covariance(which, which).sqrt());
        let moves = [0, 1].map(|which| deviations[which] > STILL * means[which].abs());
        let gain = if is_rescaled && moves == [true; 2] { deviations[0] / deviations[1] } else { 1.0 };
        let offset = if is_rescaled { means[0] - gain * means[1] } else { 0.0 };
        let gap = mean(&|[a, b]| {
            let [from, to] = [0, 1].map(|end| a[end] - gain * b[end] - offset);
            if from * to >= 0.0 {
                0.5 * (from + to).abs()
            } else {
                0.5 * (from * from + to * to) / (from - to).abs()
            }
        });
        let values = stretches(traces, &span).flat_map(|(_, ends)| ends[0]);
        let swing = values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min);
        let size = if moves[0] { swing } else { means[0].abs().max(gap) };
        Some(Self {
            correlation: if moves == [true; 2] {
                (covariance(0, 1) / (deviations[0] * deviations[1])).clamp(-1.0, 1.0)
            } else {
                f64::NAN
            },
            difference: if gap == 0.0 { 0.0 } else { gap / size },
            span,
            gain,
            offset,
        })
    }
}

/// Kolmogorov and Smirnov's and Wasserstein's, between two lists that are not empty, each times its factor.
pub(crate) fn distances(lists: [&[f64]; 2], factors: [f64; 2]) -> [f64; 2] {
    let counts = lists.map(|list| list.len() as i64);
    let steps =
        |which: usize, step: i64| lists[which].iter().map(move |value| (value * factors[which], step));
    let mut steps: Vec<(f64, i64)> = steps(0, counts[1]).chain(steps(1, -counts[0])).collect();
    steps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut lead, mut widest, mut area) = (0, 0.0, 0.0);
    for pair in steps.windows(2) {
        lead += pair[0].1;
        let (gap, width) = (lead.abs() as f64 / (counts[0] * counts[1]) as f64, pair[1].0 - pair[0].0);
        (widest, area) = (if width > 0.0 { gap.max(widest) } else { widest }, area + gap * width);
    }
    [widest, area]
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{PI, TAU};

    use super::*;

    fn sine(rows: u32, gain: f64, phase: f64) -> Trace {
        let time: Arc<[f64]> = (0..=rows).map(|row| (f64::from(row) / f64::from(rows)).powi(2)).collect();
        let values = time.iter().map(|time| 3.0 + gain * (TAU * time + phase).sin()).collect();
        Trace { name: String::new(), unit: String::new(), time, values }
    }

    #[test]
    fn sines_on_unlike_grids_correlate_by_the_cosine_of_their_phase() {
        let found = Likeness::of([&sine(3000, 1.0, 0.0), &sine(4001, 5.0, 1.0)], 0.0, true).unwrap();
        for (value, expected) in
            [(found.correlation, 1f64.cos()), (found.gain, 0.2), (found.difference, 2.0 / PI * 0.5f64.sin())]
        {
            assert!((value - expected).abs() < 1e-5, "{value} is not {expected}");
        }
    }

    #[test]
    fn distances_count_ties_once() {
        assert_eq!(distances([&[1.0, 2.0, 2.0, 4.0], &[1.0, 1.5]], [1.0, 2.0]), [0.25, 0.75]);
        assert_eq!(distances([&[1.0, 2.0], &[2.0, 1.0]], [1.0; 2]), [0.0; 2]);
    }
}
