//! Thinning a line without changing its picture.
//!
//! The horizontal axis is cut into columns finer than a pixel. Of the points in a column, only the first, the
//! last, the lowest and the highest can be seen, so only those are kept, in their order, with the first and last
//! gaps.

use super::figure::{Extent, Spacing};

pub(super) const COLUMNS: usize = 1400;

/// Which column a horizontal value falls in.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    spacing: Spacing,
    start: f64,
    density: f64,
}

impl Columns {
    /// `warped` is the extent of the axis after [`Spacing::warp`].
    pub fn new(spacing: Spacing, warped: Extent) -> Self {
        Self { spacing, start: warped.low, density: COLUMNS as f64 / (warped.high - warped.low) }
    }

    pub fn of(self, x: f64) -> Option<u32> {
        let warped = self.spacing.warp(x);
        warped.is_finite().then_some(((warped - self.start) * self.density) as u32)
    }
}

/// A point, after its number in the line.
type Numbered = (usize, [f64; 2]);

#[derive(Default)]
pub(super) struct Thinner {
    kept: Vec<[f64; 2]>,
    count: usize,
    column: u32,
    /// The column's first, lowest, highest and last points.
    extremes: Option<[Numbered; 4]>,
    /// The column's first and last gaps.
    gaps: Option<[Numbered; 2]>,
}

impl Thinner {
    #[inline]
    pub fn push(&mut self, column: u32, x: f64, y: f64) {
        if column != self.column {
            self.close_column();
            self.column = column;
        }
        self.count += 1;
        let point = (self.count, [x, y]);
        if !y.is_finite() {
            self.gaps.get_or_insert([point; 2])[1] = point;
            return;
        }
        let [_, lowest, highest, last] = self.extremes.get_or_insert([point; 4]);
        *last = point;
        if y < lowest.1[1] {
            *lowest = point;
        } else if y > highest.1[1] {
            *highest = point;
        }
    }

    fn close_column(&mut self) {
        let extremes = self.extremes.take().into_iter().flatten();
        let mut points: Vec<Numbered> = extremes.chain(self.gaps.take().into_iter().flatten()).collect();
        points.sort_by_key(|(number, _)| *number);
        points.dedup_by_key(|(number, _)| *number);
        self.kept.extend(points.into_iter().map(|(_, point)| point));
    }

    pub fn finish(mut self) -> Vec<[f64; 2]> {
        self.close_column();
        self.kept
    }
}
