//! A variable of many neurons, as lines, as a map over time and neuron, or as snapshots of a sheet.

use std::ops::Range;

use super::curves::quantity;
use super::figure::{
    Axis, Colour, ColourBar, Extent, Figure, Frame, Image, Line, Panel, Snapshots, Spacing, Stack,
};
use super::scale::{rounded_out, with_prefix};
use super::stretch::{BLOCK, axis_extent, has_length, rows_within};
use super::thin::{Columns, Thinner};
use crate::blocks::blocks;
use crate::error::Result;
use crate::store::{Array, Table};

/// In pixels, which is also the most rows that a map has.
const MAP_HEIGHT: usize = 170;
const SNAPSHOTS: usize = 5;
/// The most cells along a side of a snapshot.
const LONGEST_SIDE: usize = 200;

/// Adds some rows of an array to a stack.
pub(super) fn add(
    stack: &mut Stack,
    table: &Table,
    place: usize,
    rows: Range<usize>,
    figure: &mut Figure,
) -> Result<()> {
    let times = axis_extent(table, rows.clone(), Spacing::Linear)?;
    let record = Record { table, place, array: &table.arrays()[place], rows, times };
    let Array { column, neurons, grid_columns } = record.array;
    if neurons.len() <= Colour::DISTINCT.len() {
        stack.panels.push(record.lines()?);
        return Ok(());
    }
    let sheet = grid_columns.filter(|&columns| columns > 1 && columns <= neurons.len() / 2);
    // A sheet's neurons in one line would hide its patterns, so its map is a cut through the middle.
    let (mapped, labels, label) = match sheet {
        Some(columns) => {
            let row = neurons.start.midpoint(neurons.end) / columns;
            (row * columns..(row + 1) * columns, 0..columns, format!("column in row {row}"))
        }
        None => (neurons.clone(), neurons.clone(), "neuron".to_owned()),
    };
    let stride = mapped.len().div_ceil(MAP_HEIGHT);
    let map = record.map(mapped.clone(), stride)?;
    if stride > 1 {
        figure.remark(format!("The map of {} shows one neuron in {stride}.", column.name));
    }
    let snapshots = sheet.map_or(Ok(Vec::new()), |columns| record.snapshots(columns))?;
    let grids = snapshots.iter().map(|(_, grid)| grid).chain([&map]);
    let bar = colour_bar(record.array, Extent::EMPTY.with(grids.flat_map(|grid| &grid.values).copied()));
    let x = Some(times.low..times.high).filter(has_length).unwrap_or(0.0..1.0);
    let frame = Frame { x, label, rows: labels, height: MAP_HEIGHT as f64 };
    stack.panels.push(Panel::Map { frame, image: map.image(&bar), bar: bar.clone() });
    if !snapshots.is_empty() {
        let images =
            snapshots.iter().map(|(time, grid)| (with_prefix(*time, "s"), grid.image(&bar))).collect();
        stack.sheets.push(Snapshots { images, bar });
    }
    Ok(())
}

fn colour_bar(array: &Array, extent: Extent) -> ColourBar {
    let Extent { low, high } =
        if extent.low <= extent.high { extent } else { Extent { low: 0.0, high: 0.0 } };
    let size = high.max(-low);
    // Zero volts is nothing special to a membrane.
    let signed = array.column.unit != "V" && high.min(-low) > 0.2 * size;
    let extent = if signed { Extent { low: -size, high: size } } else { Extent { low, high } };
    ColourBar {
        axis: Axis::linear(&array.column.name, &array.column.unit),
        extent: rounded_out(extent),
        signed,
    }
}

/// Values row by row, from the top.
struct Grid {
    columns: usize,
    values: Vec<f64>,
}

impl Grid {
    fn image(&self, bar: &ColourBar) -> Image {
        Image { columns: self.columns, cells: self.values.iter().map(|&value| bar.colour(value)).collect() }
    }
}

/// Some rows of an array.
struct Record<'a> {
    table: &'a Table,
    place: usize,
    array: &'a Array,
    rows: Range<usize>,
    times: Extent,
}

impl Record<'_> {
    fn each_row(&self, mut visit: impl FnMut(f64, &[f64])) -> Result<()> {
        let width = self.array.neurons.len();
        for block in blocks(self.rows.clone(), (32 * BLOCK / width).clamp(1, BLOCK)) {
            let values = self.table.read_array(self.place, block.clone())?;
            let times = self.table.read_axis(block)?;
            times.into_iter().zip(values.chunks_exact(width)).for_each(|(time, row)| visit(time, row));
        }
        Ok(())
    }

    /// NaN for a neuron that was not recorded.
    fn value(&self, row: &[f64], neuron: usize) -> f64 {
        neuron.checked_sub(self.array.neurons.start).and_then(|at| row.get(at)).copied().unwrap_or(f64::NAN)
    }

    fn lines(&self) -> Result<Panel> {
        let Array { column, neurons, .. } = self.array;
        let columns = Columns::new(Spacing::Linear, self.times);
        let mut thinners: Vec<_> = neurons.clone().map(|_| Thinner::default()).collect();
        self.each_row(|time, row| {
            let Some(column) = columns.of(time) else { return };
            thinners.iter_mut().zip(row).for_each(|(thinner, &value)| thinner.push(column, time, value));
        })?;
        let line = |(number, thinner): (usize, Thinner)| {
            let label = self.array.neuron_column(neurons.start + number).name;
            Line::solid(label, Colour::distinct(number), thinner.finish())
        };
        let label = if column.unit.is_empty() { &column.name } else { quantity(&column.unit) };
        let lines = thinners.into_iter().enumerate().map(line).collect();
        Ok(Panel::Curves { y: Axis::linear(label, &column.unit), lines, shades: Vec::new() })
    }

    /// The mean of some neurons over each column's time. A column without a sample repeats the one before.
    fn map(&self, neurons: Range<usize>, stride: usize) -> Result<Grid> {
        let shown: Vec<usize> = neurons.step_by(stride).rev().collect();
        let (mut values, mut samples) = (vec![0.0; shown.len() * Image::COLUMNS], [0.0; Image::COLUMNS]);
        self.each_row(|time, row| {
            let column = Image::column(time, &(self.times.low..self.times.high));
            samples[column] += 1.0;
            for (sums, &neuron) in values.chunks_exact_mut(Image::COLUMNS).zip(&shown) {
                sums[column] += self.value(row, neuron);
            }
        })?;
        for sums in values.chunks_exact_mut(Image::COLUMNS) {
            let mut mean = f64::NAN;
            for (sum, &samples) in sums.iter_mut().zip(&samples) {
                if samples > 0.0 {
                    mean = *sum / samples;
                }
                *sum = mean;
            }
        }
        Ok(Grid { columns: Image::COLUMNS, values })
    }

    /// The sheet at evenly spaced times. The start is passed over, since it shows only the initial state.
    fn snapshots(&self, columns: usize) -> Result<Vec<(f64, Grid)>> {
        let (neurons, Extent { low, high }) = (&self.array.neurons, self.times);
        let sheet_rows = neurons.start / columns..neurons.end.div_ceil(columns);
        let stride = columns.max(sheet_rows.len()).div_ceil(LONGEST_SIDE);
        let mut rows = Vec::new();
        for number in 1..=SNAPSHOTS {
            let time = low + (high - low) * (number as f64 / SNAPSHOTS as f64 - 1e-9);
            rows.push(rows_within(self.table, &(time..high))?.start.min(self.rows.end - 1));
        }
        rows.dedup();
        let snapshot = |row: usize| {
            let values = self.table.read_array(self.place, row..row + 1)?;
            let cells = sheet_rows.clone().step_by(stride).flat_map(|row| {
                (0..columns).step_by(stride).map(move |column| (row * columns).saturating_add(column))
            });
            let values = cells.map(|neuron| self.value(&values, neuron)).collect();
            Ok((self.table.read_axis(row..row + 1)?[0], Grid { columns: columns.div_ceil(stride), values }))
        };
        rows.into_iter().map(snapshot).collect()
    }
}
