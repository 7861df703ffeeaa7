//! One table on its way into a file.
//!
//! Rows gather in a buffer of bounded size, column by column. A table that ends before the buffer fills becomes
//! plain contiguous datasets. Otherwise each bufferful becomes one chunk of every dataset. In a nested sweep a
//! chunk is a number of whole sweeps or, if one sweep overfills the buffer, a part of one. An array's
//! chunk is whole rows.

use super::array::{self, Array};
use super::backend::{Chunking, Data, Fallible, Sink};
use super::layout::{TableKind, TableLayout};
use super::members::Members;

/// How many of the arrays' numbers to buffer, unless one row has more.
const ARRAY_NUMBERS: usize = 1 << 17;

/// How many rows of so many numbers to buffer.
///
/// A small buffer touches few fresh pages and pads the last chunk little; but short chunks are slow to read, so
/// a very wide table gets more memory.
fn capacity(width: usize) -> usize {
    let rows_in = |megabytes: usize| (megabytes << 20) / (size_of::<f64>() * width);
    rows_in(4).clamp(rows_in(24).clamp(32, 256), 8192)
}

struct Buffer {
    /// The axis and then each signal, `stride` numbers apart.
    numbers: Vec<f64>,
    stride: usize,
    /// Each array's width, and its rows.
    arrays: Vec<(usize, Vec<f64>)>,
}

impl Buffer {
    /// The first `length` numbers of a column, of which those past `filled` become NaN.
    fn column(&mut self, index: usize, filled: usize, length: usize) -> &[f64] {
        let column = &mut self.numbers[index * self.stride..][..length];
        column[filled.min(length)..].fill(f64::NAN);
        column
    }

    /// An array's rows, and NaN to make `length` of them.
    fn array(&mut self, place: usize, length: usize) -> &[f64] {
        let (width, rows) = &mut self.arrays[place];
        rows.resize(length * *width, f64::NAN);
        rows
    }
}

/// What one dataset of a table holds. Signals and arrays are each counted from zero.
#[derive(Clone, Copy)]
enum Part {
    Axis,
    Signal(usize),
    Array(usize),
}

pub(super) struct Stream<S: Sink> {
    group: String,
    layout: TableLayout,
    arrays: Vec<Array>,
    /// The numbers in a row, without the axis.
    width: usize,
    compress: bool,
    buffer: Buffer,
    /// Rows that fill the buffer, rows in it, and rows that have left it.
    capacity: usize,
    held: usize,
    stored: usize,
    /// A nested sweep's first axis value, and the rows in one sweep once that value has come round again.
    first: f64,
    sweep: Option<usize>,
    /// Present once the table is known to be chunked.
    datasets: Vec<(Part, S::Dataset)>,
}

impl<S: Sink> Stream<S> {
    pub fn new(group: String, layout: TableLayout, mut arrays: Vec<Array>, compress: bool) -> Fallible<Self> {
        if layout
            .outer
            .as_ref()
            .is_some_and(|(_, values)| layout.kind != TableKind::DcSweep || values.is_empty())
        {
            return Err("an outer axis needs a DC sweep and at least one value".into());
        }
        let (columns, parts) = (layout.signals.len() + 1, layout.kind.parts());
        if !arrays.is_empty() && layout.kind != TableKind::Traces {
            return Err("only traces can hold arrays".into());
        }
        arrays.retain(|array| !array.neurons.is_empty());
        let neurons: usize = arrays.iter().map(|array| array.neurons.len()).sum();
        let capacity = match layout.kind {
            TableKind::OperatingPoint => 1,
            _ => (ARRAY_NUMBERS / neurons.max(1)).clamp(1, capacity(parts * columns)),
        };
        // An odd number of cache lines, or a row's values would all compete for one set of the cache.
        let stride = ((capacity * parts).div_ceil(8) | 1) * 8;
        // Zeroed memory comes untouched from the system, so a short table pays only for the pages it uses.
        let numbers = vec![0.0; stride * columns];
        let widths = arrays.iter().map(|array| array.neurons.len());
        let rows = widths.map(|width| (width, Vec::with_capacity(width * capacity))).collect();
        let buffer = Buffer { numbers, stride, arrays: rows };
        let datasets = Vec::new();
        Ok(Self {
            group,
            width: layout.signals.len() * parts + neurons,
            layout,
            arrays,
            compress,
            buffer,
            capacity,
            held: 0,
            stored: 0,
            first: 0.0,
            sweep: None,
            datasets,
        })
    }

    #[inline]
    pub fn push(&mut self, sink: &mut S, axis: f64, values: &[f64]) -> Fallible {
        let parts = self.layout.kind.parts();
        if values.len() != self.width {
            return Err(format!("a row of {} numbers does not fit /{}", values.len(), self.group).into());
        }
        if self.layout.outer.is_some() {
            self.follow_sweeps(sink, axis)?;
        }
        if self.held == self.capacity {
            self.spill(sink)?;
        }
        let Buffer { numbers, stride, arrays } = &mut self.buffer;
        let (values, mut rest) = values.split_at(self.layout.signals.len() * parts);
        for (width, rows) in arrays {
            rows.extend_from_slice(&rest[..*width]);
            rest = &rest[*width..];
        }
        numbers[self.held] = axis;
        let mut at = self.held * parts;
        if parts == 1 {
            for &value in values {
                at += *stride;
                numbers[at] = value;
            }
        } else {
            for pair in values.chunks_exact(2) {
                at += *stride;
                numbers[at..at + 2].copy_from_slice(pair);
            }
        }
        self.held += 1;
        Ok(())
    }

    fn sweeps(&self) -> usize {
        self.layout.outer.as_ref().map_or(1, |(_, values)| values.len())
    }

    fn follow_sweeps(&mut self, sink: &mut S, axis: f64) -> Fallible {
        let row = self.stored + self.held;
        if row == 0 {
            self.first = axis;
        } else if self.sweep.is_none() && axis == self.first && self.sweeps() > 1 {
            self.sweep = Some(row);
            if row <= self.capacity {
                self.capacity = row * (self.capacity / row).min(self.sweeps());
            }
        }
        let Some(sweep) = self.sweep.filter(|&sweep| row.is_multiple_of(sweep)) else { return Ok(()) };
        if axis != self.first || row / sweep == self.sweeps() {
            return Err(format!("the rows of /{} do not form a grid", self.group).into());
        }
        if sweep > self.capacity { self.spill(sink) } else { Ok(()) }
    }

    /// Creates every dataset with `create`, which is told what it holds.
    fn create(
        &mut self,
        sink: &mut S,
        keep: bool,
        mut create: impl FnMut(&mut S, &str, &mut Buffer, Part) -> Fallible<S::Dataset>,
    ) -> Fallible {
        let Self { layout, arrays, buffer, datasets, .. } = self;
        let mut members = Members::new(sink, &self.group);
        if let Some((column, values)) = &layout.outer {
            members.scale(column, |sink, path| sink.contiguous(path, &[values.len()], Data::Real(values)))?;
        }
        if layout.kind != TableKind::OperatingPoint {
            members.scale(&layout.axis, |sink, path| create(sink, path, buffer, Part::Axis))?;
        }
        for (place, column) in layout.signals.iter().enumerate() {
            let part = Part::Signal(place);
            let dataset = members.signal(column, |sink, path| create(sink, path, buffer, part))?;
            datasets.extend(keep.then_some((part, dataset)));
        }
        let arrays = array::create(&mut members, arrays, |sink, path, place| {
            create(sink, path, buffer, Part::Array(place))
        })?;
        datasets.extend((0..).map(Part::Array).zip(arrays));
        datasets.splice(..0, members.scales.pop().map(|axis| (Part::Axis, axis)));
        Ok(())
    }

    /// A signal's shape, chunk or place, from its sizes along the outer and the inner axis.
    fn per_axis(&self, outer: usize, inner: usize) -> Vec<usize> {
        self.layout.outer.iter().map(|_| outer).chain([inner]).collect()
    }

    /// Writes the buffer as one chunk of every dataset.
    #[cold]
    fn spill(&mut self, sink: &mut S) -> Fallible {
        if self.layout.kind == TableKind::OperatingPoint {
            return Err("an operating point has only one row".into());
        }
        let Self { capacity, held, stored, compress, .. } = *self;
        let parts = self.layout.kind.parts();
        let length = self.sweep.unwrap_or(stored + held);
        let width = self.sweep.map_or(capacity, |sweep| sweep.min(capacity));
        let height = capacity / width;
        let place = self.per_axis(stored / length / height, stored % length / width);
        let axis = Chunking { shape: vec![length], chunk: vec![width], growing_axis: 0, compress };
        let (shape, chunk) = (self.per_axis(self.sweeps(), length), self.per_axis(height, width));
        let signal = Chunking { growing_axis: shape.len() - 1, shape, chunk, compress };
        let array = |&(neurons, _): &(usize, _)| Chunking {
            shape: vec![length, neurons],
            chunk: vec![capacity, neurons],
            growing_axis: 0,
            compress,
        };
        let arrays: Vec<_> = self.buffer.arrays.iter().map(array).collect();
        let write = |sink: &mut S, dataset: &S::Dataset, buffer: &mut Buffer, part| match part {
            Part::Axis if stored >= length => Ok(()),
            Part::Axis => {
                sink.write_chunk(dataset, &axis, &[stored / width], Data::Real(buffer.column(0, held, width)))
            }
            Part::Signal(index) => {
                let values = buffer.column(index + 1, held * parts, capacity * parts);
                sink.write_chunk(dataset, &signal, &place, signal_data(parts, values))
            }
            Part::Array(index) => {
                let rows = Data::Real(buffer.array(index, capacity));
                sink.write_chunk(dataset, &arrays[index], &[stored / capacity, 0], rows)
            }
        };
        if stored == 0 {
            self.create(sink, true, |sink, path, buffer, part| {
                let dataset = match part {
                    Part::Axis => sink.chunked(path, &axis, Data::Real(&[])),
                    Part::Signal(_) => sink.chunked(path, &signal, signal_data(parts, &[])),
                    Part::Array(index) => sink.chunked(path, &arrays[index], Data::Real(&[])),
                }?;
                write(sink, &dataset, buffer, part)?;
                Ok(dataset)
            })?;
        } else {
            for (part, dataset) in &self.datasets {
                write(sink, dataset, &mut self.buffer, *part)?;
            }
        }
        self.buffer.arrays.iter_mut().for_each(|(_, rows)| rows.clear());
        self.stored += std::mem::take(&mut self.held);
        Ok(())
    }

    pub fn end(mut self, sink: &mut S) -> Fallible {
        let held = self.held;
        let length = self.sweep.unwrap_or(held);
        let is_point = self.layout.kind == TableKind::OperatingPoint;
        let cut_short = held < length * self.sweeps();
        if is_point && held == 0 {
            return Ok(());
        }
        if !is_point && held > 0 && (self.stored > 0 || self.compress || cut_short) {
            if self.stored == 0 {
                self.capacity = held.next_multiple_of(length);
            }
            return self.spill(sink);
        }
        let parts = self.layout.kind.parts();
        let shape = if is_point { Vec::new() } else { self.per_axis(self.sweeps(), length) };
        self.create(sink, false, |sink, path, buffer, part| match part {
            Part::Axis => sink.contiguous(path, &[length], Data::Real(buffer.column(0, length, length))),
            Part::Signal(index) => {
                let values = buffer.column(index + 1, held * parts, held * parts);
                sink.contiguous(path, &shape, signal_data(parts, values))
            }
            Part::Array(index) => {
                let (neurons, rows) = &buffer.arrays[index];
                sink.contiguous(path, &[held, *neurons], Data::Real(rows))
            }
        })
    }
}

fn signal_data(parts: usize, values: &[f64]) -> Data<'_> {
    if parts == 2 { Data::Complex(values) } else { Data::Real(values) }
}
