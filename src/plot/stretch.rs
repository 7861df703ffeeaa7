//! Stretches of an axis, and the stored rows or spikes that lie in them.

use std::ops::Range;

use super::figure::{Extent, Spacing};
use crate::blocks::blocks;
use crate::error::Result;
use crate::store::Table;

/// Rows read at a time.
pub(super) const BLOCK: usize = 1 << 15;

pub(super) fn has_length(span: &Range<f64>) -> bool {
    !span.is_empty() && (span.end - span.start).is_normal()
}

/// The extent of some rows' axis values, after [`Spacing::warp`].
pub(super) fn axis_extent(table: &Table, rows: Range<usize>, spacing: Spacing) -> Result<Extent> {
    blocks(rows, BLOCK).try_fold(Extent::EMPTY, |extent, block| {
        Ok(extent.with(table.read_axis(block)?.into_iter().map(|x| spacing.warp(x))))
    })
}

/// Those of `count` things in order of time that lie in the window.
pub(super) fn within(
    count: usize,
    window: &Range<f64>,
    time: impl Fn(usize) -> Result<f64>,
) -> Result<Range<usize>> {
    let count_while = |mut low: usize, holds: &dyn Fn(f64) -> bool| -> Result<usize> {
        let mut high = count;
        while low < high {
            let middle = low.midpoint(high);
            if holds(time(middle)?) { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    };
    let start = count_while(0, &|time| time < window.start)?;
    Ok(start..count_while(start, &|time| time <= window.end)?)
}

/// The rows of traces that lie in the window.
pub(super) fn rows_within(table: &Table, window: &Range<f64>) -> Result<Range<usize>> {
    within(table.rows(), window, |row| Ok(table.read_axis(row..row + 1)?[0]))
}
