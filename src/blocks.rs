//! Long jobs, a part at a time.

use std::ops::Range;

/// Ranges of at most `size` that cover `all`.
pub(crate) fn blocks(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let size = size.max(1);
    all.clone().step_by(size).map(move |start| start..all.end.min(start.saturating_add(size)))
}
