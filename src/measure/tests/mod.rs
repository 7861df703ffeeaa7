//! Signals with known answers, cut into pieces as solvers and tables cut them.

mod dominance;
mod network;
mod regime;
mod single;
mod waveform;

use std::f64::consts::TAU;

use nalgebra::{Matrix5, Vector5};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::curve::Curve;

const WHOLE: Window = Window { from: f64::NEG_INFINITY, to: f64::INFINITY };

/// The start, the end and the two curves of each piece.
type Pieces = Vec<(f64, f64, [Curve; 2])>;

fn skip(from: f64) -> Window {
    Window { from, ..WHOLE }
}

fn input(index: usize) -> Input {
    Input { index, name: ["v(a)", "v(b)"][index].to_owned(), unit: "V".to_owned() }
}

fn sine(time: f64, period: f64) -> f64 {
    (TAU * time / period).sin()
}

fn opposed(middle: f64, excursion: f64) -> [f64; 2] {
    [middle + excursion, middle - excursion]
}

/// Straight lines between the rows of a table.
fn table(rows: &[(f64, [f64; 2])]) -> Pieces {
    let join = |[(start, from), (end, to)]: &[(f64, [f64; 2]); 2]| {
        (*start, *end, [0, 1].map(|signal| Curve::line(from[signal], to[signal])))
    };
    rows.array_windows().map(join).collect()
}

fn lines(length: f64, count: u32, mut signals: impl FnMut(f64) -> [f64; 2]) -> Pieces {
    let times = (0..=count).map(|row| length * f64::from(row) / f64::from(count));
    table(&times.map(|time| (time, signals(time))).collect::<Vec<_>>())
}

/// Quartics through five points each. The steps grow from a picosecond to `step`, as a solver's do.
fn quartics(length: f64, step: f64, signals: impl Fn(f64) -> [f64; 2]) -> Pieces {
    let fit = Matrix5::from_fn(|row, power| (row as f64 / 4.0).powi(power as i32)).try_inverse().unwrap();
    let (mut pieces, mut start) = (Pieces::new(), 0.0);
    while start < length {
        let end = length.min(start + (3.0 * start).clamp(1e-12, step));
        let values = |signal: usize| {
            Vector5::from_fn(|row, _| signals(start + (end - start) * row as f64 / 4.0)[signal])
        };
        pieces.push((start, end, [0, 1].map(|signal| Curve((fit * values(signal)).into()))));
        start = end;
    }
    pieces
}

/// Values that each hold for a time, with jumps between them.
fn steps(holds: impl IntoIterator<Item = (f64, [f64; 2])>) -> Pieces {
    let hold = |time: &mut f64, (duration, values): (f64, [f64; 2])| {
        Some((std::mem::replace(time, *time + duration), *time, values.map(Curve::constant)))
    };
    holds.into_iter().scan(0.0, hold).collect()
}

struct Noise(StdRng);

impl Noise {
    fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn exponential(&mut self) -> f64 {
        -(1.0 - self.0.random::<f64>()).ln()
    }

    fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * sine(self.0.random(), 1.0)
    }

    /// With mean 1.
    fn gamma(&mut self, shape: u32) -> f64 {
        (0..shape).map(|_| self.exponential()).sum::<f64>() / f64::from(shape)
    }
}

#[derive(Debug)]
struct Found {
    outcome: Outcome,
    notes: Vec<String>,
}

fn measure(mut meter: impl Meter, pieces: &Pieces) -> Found {
    for (start, end, curves) in pieces {
        meter.observe(&Piece { start: *start, end: *end, curves });
    }
    let mut notes = Vec::new();
    Found { outcome: Box::new(meter).finish("probe", "s", &mut notes), notes }
}

fn dominance(pieces: &Pieces, window: Window, margin: Option<f64>) -> Found {
    measure(Dominance::new(input(0), input(1), window, margin), pieces)
}

impl Found {
    #[track_caller]
    fn has(&self, field: &str, expected: f64, tolerance: f64) -> &Self {
        let value = self.outcome.number(field).unwrap_or(f64::NAN);
        assert!(
            (value - expected).abs() <= tolerance,
            "{field} is {value}, not {expected}; {:?}",
            self.notes
        );
        self
    }

    #[track_caller]
    fn lacks(&self, field: &str) -> &Self {
        let reading = self.outcome.get(field);
        assert!(
            matches!(reading, Some(Reading::Number { value, .. }) if value.is_nan()),
            "{field} is {reading:?}"
        );
        self
    }

    #[track_caller]
    fn has_unit(&self, field: &str, expected: &str) -> &Self {
        let reading = self.outcome.get(field);
        assert!(
            matches!(reading, Some(Reading::Number { unit, .. }) if unit == expected),
            "{field} is {reading:?}"
        );
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.notes.iter().any(|note| note.contains(words)), "no '{words}' in {:?}", self.notes);
        self
    }

    #[track_caller]
    fn is(&self, regime: &str) -> &Self {
        assert_eq!(self.outcome.text("regime"), Some(regime), "{:?}", self.notes);
        self
    }

    fn column(&self, name: &str) -> &[f64] {
        self.outcome.series[0].column(name).unwrap()
    }
}
