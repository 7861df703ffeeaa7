//! The stretch of the axis that a measure looks at, and how much of it the record covers.

use super::Input;
use super::range::Range;
use crate::curve::{Curve, Piece};
use crate::expr::quantity;

/// A stretch of the axis. Either end may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    pub from: f64,
    pub to: f64,
}

impl Window {
    /// [`Cutter::report`], for a record of events over so many seconds.
    pub(super) fn report(
        self,
        record: std::ops::Range<f64>,
        name: &str,
        notes: &mut Vec<String>,
    ) -> Option<Range> {
        let record = Record(Range { low: record.start, high: record.end });
        Cutter { record, ..Cutter::new(self) }.report(name, "s", notes)
    }
}

/// The stretch of the axis that the pieces seen so far span.
#[derive(Default)]
pub(super) struct Record(Range);

impl Record {
    pub fn add(&mut self, piece: &Piece) {
        if piece.start < self.0.low {
            self.0.low = piece.start;
        }
        self.0.high = piece.end;
    }

    pub fn describe(&self, unit: &str) -> String {
        let Range { low, high } = self.0;
        if low > high {
            return "the record is empty".to_owned();
        }
        format!("the record runs from {} to {}", quantity(low, unit), quantity(high, unit))
    }
}

/// Curves over the part of a piece that lies in the window.
pub(super) struct Cut<const N: usize> {
    pub start: f64,
    pub end: f64,
    pub curves: [Curve; N],
}

/// Cuts pieces to a window.
pub(super) struct Cutter {
    window: Window,
    record: Record,
    /// The first signal in the window that was not a finite number, and where.
    broken: Option<(String, f64)>,
}

impl Cutter {
    pub fn new(window: Window) -> Self {
        Self { window, record: Record::default(), broken: None }
    }

    pub fn starts_after(&self, piece: &Piece) -> bool {
        piece.start < self.window.from
    }

    /// Notes the piece, and tells whether it lies wholly outside the window.
    #[inline(always)]
    pub fn passes_over(&mut self, piece: &Piece) -> bool {
        self.record.add(piece);
        piece.end <= self.window.from || piece.start >= self.window.to
    }

    /// The part of the piece in the window, if it has a length and finite values.
    #[inline(always)]
    pub fn cut<const N: usize>(&mut self, piece: &Piece, signals: [&Input; N]) -> Option<Cut<N>> {
        if self.passes_over(piece) {
            return None;
        }
        let start = if self.starts_after(piece) { self.window.from } else { piece.start };
        let end = if piece.end > self.window.to { self.window.to } else { piece.end };
        if end <= start {
            return None;
        }
        let mut curves = signals.map(|signal| piece.curves[signal.index]);
        if start > piece.start || end < piece.end {
            let [from, to] = [start, end].map(|place| (place - piece.start) / (piece.end - piece.start));
            curves = curves.map(|curve| curve.part(from, to));
        }
        if let Some(culprit) = curves.iter().position(|curve| !curve.last().is_finite()) {
            self.broken.get_or_insert_with(|| (signals[culprit].name.clone(), start));
            return None;
        }
        Some(Cut { start, end, curves })
    }

    /// The stretch that was measured, or why nothing can be said of it.
    fn covered(&self, unit: &str) -> Result<Range, String> {
        let Window { from, to } = self.window;
        let record = self.record.0;
        let covered = Range { low: from.max(record.low), high: to.min(record.high) };
        if let Some((signal, place)) = &self.broken {
            let place = quantity(*place, unit);
            return Err(format!(
                "{signal} is not a finite number near {place}; leave that out with `skip` or `until`"
            ));
        }
        if covered.low < covered.high {
            return Ok(covered);
        }
        let (record_text, skip, until) =
            (self.record.describe(unit), quantity(from, unit), quantity(to, unit));
        let reason = if record.swing() == 0.0 {
            record_text
        } else if from >= record.high {
            format!("`skip` is {skip} but {record_text}; lower `skip` or run for longer")
        } else if from >= to {
            format!("`until` ({until}) is not after `skip` ({skip})")
        } else {
            format!("`until` is {until} but {record_text}; raise `until`")
        };
        Err(format!("nothing to measure: {reason}"))
    }

    /// A warning if the window was asked to end well after the record does.
    fn shortfall(&self, unit: &str) -> Option<String> {
        let (to, record) = (self.window.to, self.record.0);
        (to.is_finite() && to - record.high > 1e-9 * record.swing()).then(|| {
            let (until, record) = (quantity(to, unit), self.record.describe(unit));
            format!("`until` is {until} but {record}, so the measure stops there")
        })
    }

    /// [`Self::covered`], with whatever the user should know of it put in the notes.
    pub fn report(&self, name: &str, unit: &str, notes: &mut Vec<String>) -> Option<Range> {
        let covered = self.covered(unit);
        if let Some(text) = covered.clone().err().or_else(|| self.shortfall(unit)) {
            super::note(notes, name, &text);
        }
        covered.ok()
    }
}
