//! Spikes as a raster for each population, and their rates in bins.
//!
//! A few spikes are each a mark. More are counted in the cells of an image, whose size does not grow with their
//! number. Where they would blacken it, each row shows only some of its neurons; and where even one neuron would,
//! all count, and a cell's darkness gives their number.

use std::ops::Range;

use super::figure::{Axis, Colour, Figure, Frame, Image, Line, Marks, Palette, Panel};
use super::scale::{round_step, with_prefix};
use super::stretch::{BLOCK, within};
use crate::blocks::blocks;
use crate::error::Result;
use crate::store::Spikes;

const MOST_MARKS: usize = 3000;
/// The share of an image's cells that spikes should fill.
const FILL: f64 = 0.08;
/// The spikes of one neuron that can be told apart across a panel, and those to show in a close-up.
const CROWD: f64 = 0.35 * Image::COLUMNS as f64;
const SPIKES_IN_A_CLOSE_UP: f64 = 30.0;
/// In pixels, for all populations together and for any one.
const HEIGHT: f64 = 240.0;
const LEAST_HEIGHT: f64 = 56.0;
const SHADES: f64 = 8.0;

/// The end of the record, if some population's spikes run together over the whole of it.
pub(super) fn close_up(populations: &[&Spikes]) -> Option<Range<f64>> {
    let each = |spikes: &Spikes| spikes.count() as f64 / spikes.neurons() as f64;
    let busiest = populations.iter().max_by(|one, other| each(one).total_cmp(&each(other)))?;
    let Range { start, end } = busiest.span();
    (each(busiest) > CROWD).then(|| end - (end - start) * SPIKES_IN_A_CLOSE_UP / each(busiest)..end)
}

pub(super) fn panels(
    populations: &[&Spikes],
    window: Option<&Range<f64>>,
    palette: &mut Palette,
    figure: &mut Figure,
) -> Result<Vec<Panel>> {
    let weight = |spikes: &Spikes| (spikes.neurons() as f64).sqrt();
    let total_weight: f64 = populations.iter().map(|spikes| weight(spikes)).sum();
    let (mut panels, mut lines) = (Vec::new(), Vec::new());
    for &spikes in populations {
        let span = window.cloned().unwrap_or(spikes.span());
        let numbers = match window {
            Some(window) => within(spikes.count(), window, |spike| Ok(spikes.read(spike..spike + 1)?[0].0))?,
            None => 0..spikes.count(),
        };
        let (name, neurons, colour) =
            (spikes.population(), spikes.neurons(), palette.colour(spikes.population()));
        let height =
            (HEIGHT * weight(spikes) / total_weight).min(20.0 * neurons as f64).max(LEAST_HEIGHT).round();
        let mut rate = Rate::new(span.clone(), numbers.len());
        let mut cells =
            (numbers.len() > MOST_MARKS).then(|| Cells::new(neurons, numbers.len(), height as usize));
        let mut each = Vec::new();
        for block in blocks(numbers, 8 * BLOCK) {
            for (time, neuron) in spikes.read(block)?.into_iter().filter(|(time, _)| time.is_finite()) {
                rate.add(time);
                match &mut cells {
                    Some(cells) => cells.add(Image::column(time, &span), neuron),
                    None => each.push((time.clamp(span.start, span.end), neuron)),
                }
            }
        }
        let label = format!("{name}, {} bins", with_prefix(rate.width, "s"));
        lines.push(Line::solid(label, colour, rate.steps(neurons)));
        let mut label = name.to_owned();
        let (marks, rows) = match cells {
            Some(cells) => {
                if cells.is_shaded {
                    figure.remark("Where spikes run together, darker means more.");
                } else if cells.kept < cells.group {
                    figure.remark("Rasters show an even sample of the neurons; rates count them all.");
                    label = format!("{name}, {} shown", cells.shown(neurons));
                }
                (Marks::Image(cells.image(colour)), cells.rows.saturating_mul(cells.group))
            }
            None => (Marks::Each(each), neurons),
        };
        let frame = Frame { x: span, label: "neuron".into(), rows: 0..rows, height };
        panels.push(Panel::Raster { frame, label, colour, marks });
    }
    if !lines.is_empty() {
        panels.push(Panel::Curves { y: Axis::from_zero("rate", "Hz"), lines, shades: Vec::new() });
    }
    Ok(panels)
}

/// Counts of spikes, where a row stands for `group` neurons and shows the first `kept` of them.
struct Cells {
    rows: usize,
    group: usize,
    kept: usize,
    is_shaded: bool,
    counts: Vec<u32>,
}

impl Cells {
    fn new(neurons: usize, spikes: usize, most_rows: usize) -> Self {
        let (group, each) = (neurons.div_ceil(most_rows), spikes as f64 / neurons as f64);
        let (rows, is_shaded) = (neurons.div_ceil(group), each > CROWD);
        let fitting = (FILL * Image::COLUMNS as f64 / each).round() as usize;
        let kept = if is_shaded { group } else { fitting.clamp(1, group) };
        Self { rows, group, kept, is_shaded, counts: vec![0; rows * Image::COLUMNS] }
    }

    fn add(&mut self, column: usize, neuron: usize) {
        let count = &mut self.counts[neuron / self.group * Image::COLUMNS + column];
        *count = count.saturating_add((neuron % self.group < self.kept).into());
    }

    fn shown(&self, neurons: usize) -> usize {
        neurons / self.group * self.kept + (neurons % self.group).min(self.kept)
    }

    fn image(&self, colour: Colour) -> Image {
        let mut darkest = 1;
        if self.is_shaded {
            // Not the greatest count, or one burst would wash out the rest.
            let mut counts: Vec<u32> = self.counts.iter().copied().filter(|&count| count > 0).collect();
            counts.sort_unstable();
            darkest = counts.get(counts.len() * 99 / 100).copied().unwrap_or(1);
        }
        Image::new(Image::COLUMNS, self.rows, |column, row| {
            let count = self.counts[(self.rows - 1 - row) * Image::COLUMNS + column].min(darkest);
            Colour::WHITE.towards(colour, (SHADES * f64::from(count) / f64::from(darkest)).ceil() / SHADES)
        })
    }
}

/// Counts of spikes in bins of a round width. The last bin stretches or shrinks to end with the span.
struct Rate {
    span: Range<f64>,
    width: f64,
    counts: Vec<f64>,
}

impl Rate {
    fn new(span: Range<f64>, spikes: usize) -> Self {
        let length = span.end - span.start;
        let bins = (spikes / 20).clamp(10, 500) as f64;
        // Bins near the length of a clock step would show the clock.
        let width = round_step((length / bins).max(1e-3f64.min(length / 20.0)));
        Self { span, width, counts: vec![0.0; ((length / width).round() as usize).clamp(1, 1000)] }
    }

    fn add(&mut self, time: f64) {
        // A spike on an edge belongs to the later bin, however its time was rounded.
        let bin = ((time - self.span.start) / self.width + 1e-6) as usize;
        let last = self.counts.len() - 1;
        self.counts[bin.min(last)] += 1.0;
    }

    /// Spikes a neuron a second, as a level across each bin.
    fn steps(&self, neurons: usize) -> Vec<[f64; 2]> {
        let edge = |bin| {
            if bin == self.counts.len() { self.span.end } else { self.span.start + bin as f64 * self.width }
        };
        let level = |(bin, count): (usize, &f64)| {
            let (start, end) = (edge(bin), edge(bin + 1));
            [start, end].map(|time| [time, count / (neurons as f64 * (end - start))])
        };
        self.counts.iter().enumerate().flat_map(level).collect()
    }
}
