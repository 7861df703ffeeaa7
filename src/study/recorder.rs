//! Turns the solver's pieces into rows that straight lines can join.
//!
//! A chord over `1/n` of a piece is within `max |p''| / 8 n²` of the curve `p`, which gives the number of rows.

use crate::curve::{Curve, Piece};
use crate::error::Result;
use crate::expr::Unit;
use crate::model::netlist::Probe;
use crate::store::ResultWriter;

/// How far a straight line may be from a signal, as a fraction of that signal's range so far.
const CHORD_ERROR: f64 = 5e-4;
/// The part of that range which is still remembered one piece later, so that a ripple is drawn in full once
/// the start-up has passed.
const MEMORY: f64 = 0.9995;
const MOST_ROWS_A_PIECE: f64 = 100.0;

struct Range {
    low: f64,
    high: f64,
    /// Wiggles below this size are rounding.
    noise: f64,
}

pub(super) struct Recorder {
    /// The start, spacing and next index of a uniform grid, if one was asked for.
    grid: Option<(f64, f64, u64)>,
    ranges: Vec<Range>,
    row: Vec<f64>,
    has_begun: bool,
}

impl Recorder {
    pub fn new(columns: &[&Probe], start: f64, sample: Option<f64>) -> Self {
        let range = |column: &&Probe| Range {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
            noise: if column.value.dimension.unit() == Some(Unit::VOLT) { 1e-9 } else { 1e-13 },
        };
        Self {
            grid: sample.map(|spacing| (start, spacing, 0)),
            ranges: columns.iter().map(range).collect(),
            row: vec![0.0; columns.len()],
            has_begun: false,
        }
    }

    pub fn record(&mut self, piece: &Piece, writer: &mut ResultWriter) -> Result<()> {
        if self.grid.is_some() {
            return self.record_on_grid(piece, writer);
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.push(piece, 0.0, piece.start, writer)?;
        }
        let rows = self.rows_needed(piece.curves);
        for row in 1..rows {
            let fraction = f64::from(row) / f64::from(rows);
            self.push(piece, fraction, piece.position(fraction), writer)?;
        }
        self.push(piece, 1.0, piece.end, writer)
    }

    fn record_on_grid(&mut self, piece: &Piece, writer: &mut ResultWriter) -> Result<()> {
        while let Some((start, spacing, index)) = self.grid {
            let time = start + index as f64 * spacing;
            if time > piece.end * (1.0 + 8.0 * f64::EPSILON) {
                break;
            }
            self.push(
                piece,
                ((time - piece.start) / (piece.end - piece.start)).clamp(0.0, 1.0),
                time,
                writer,
            )?;
            self.grid = Some((start, spacing, index + 1));
        }
        Ok(())
    }

    fn rows_needed(&mut self, curves: &[Curve]) -> u32 {
        let larger = |a: f64, b: f64| if b > a { b } else { a };
        let mut square = 1.0;
        for (range, curve) in self.ranges.iter_mut().zip(curves) {
            let [first, c1, c2, c3, c4] = curve.0;
            let last = first + (c1 + c2) + (c3 + c4);
            (range.low, range.high) =
                (first + MEMORY * (range.low - first), first + MEMORY * (range.high - first));
            (range.low, range.high) =
                (-larger(-range.low, larger(-first, -last)), larger(range.high, larger(first, last)));
            let allowed = CHORD_ERROR * (range.high - range.low) + 1e-9 * first.abs() + range.noise;
            let bend =
                0.25 * larger(c2.abs(), larger((c2 + 1.5 * c3).abs(), (c2 + 3.0 * c3 + 6.0 * c4).abs()));
            if bend > square * allowed {
                square = bend / allowed;
            }
        }
        (square.sqrt().min(MOST_ROWS_A_PIECE) + 0.999) as u32
    }

    fn push(&mut self, piece: &Piece, fraction: f64, time: f64, writer: &mut ResultWriter) -> Result<()> {
        self.row.iter_mut().zip(piece.curves).for_each(|(value, curve)| *value = curve.at(fraction));
        writer.push(time, &self.row)
    }
}
