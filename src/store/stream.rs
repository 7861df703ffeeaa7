//! One table on its way into a file.
//!
//! Rows gather in a buffer of bounded size, column by column. A table that ends before the buffer fills becomes
//! plain contiguous datasets. Otherwise each bufferful becomes one chunk of every dataset. In a nested sweep a
//! chunk is a number of whole sweeps or, if one sweep overfills the buffer, a part of one.

use super::backend::{Chunking, Data, Fallible, Sink, storable};
use super::layout::{Column, Names, TableKind, TableLayout};

/// How many rows of so many numbers to buffer.
///
/// A small buffer touches few fresh pages and pads the last chunk little; but short chunks are slow to read, so
/// a very wide table gets more memory.
fn capacity(width: usize) -> usize {
    let rows_in = |megabytes: usize| (megabytes << 20) / (size_of::<f64>() * width);
    rows_in(4).clamp(rows_in(24).clamp(32, 256), 8192)
}

/// Fills a group with datasets, each named and labelled after a column. Scales come first, slowest axis first.
pub(super) struct Members<'a, S: Sink> {
    pub sink: &'a mut S,
    group: &'a str,
    names: Names,
    pub scales: Vec<S::Dataset>,
}

impl<'a, S: Sink> Members<'a, S> {
    pub fn new(sink: &'a mut S, group: &'a str) -> Self {
        Self { sink, group, names: Names::default(), scales: Vec::new() }
    }

    fn labelled(
        &mut self,
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible<(S::Dataset, String)> {
        let stored = self.names.assign(&column.name);
        let dataset = create(self.sink, &format!("{}/{stored}", self.group))?;
        if !column.unit.is_empty() {
            self.sink.label(&dataset, "units", &storable(&column.unit))?;
        }
        if stored != column.name {
            self.sink.label(&dataset, "long_name", &storable(&column.name))?;
        }
        Ok((dataset, stored))
    }

    pub fn scale(
        &mut self,
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible {
        let (mut dataset, stored) = self.labelled(column, create)?;
        self.sink.make_scale(&mut dataset, &stored)?;
        self.scales.push(dataset);
        Ok(())
    }

    pub fn signal(
        &mut self,
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible<S::Dataset> {
        let (dataset, _) = self.labelled(column, create)?;
        if !self.scales.is_empty() {
            self.sink.attach(&dataset, &self.scales)?;
        }
        Ok(dataset)
    }
}

/// The axis and then each signal, `stride` numbers apart.
struct Buffer {
    numbers: Vec<f64>,
    stride: usize,
}

impl Buffer {
    /// The first `length` numbers of a column, of which those past `filled` become NaN.
    fn column(&mut self, index: usize, filled: usize, length: usize) -> &[f64] {
        let column = &mut self.numbers[index * self.stride..][..length];
        column[filled.min(length)..].fill(f64::NAN);
        column
    }
}

pub(super) struct Stream<S: Sink> {
    group: String,
    layout: TableLayout,
    compress: bool,
    buffer: Buffer,
    /// Rows that fill the buffer, rows in it, and rows that have left it.
    capacity: usize,
    held: usize,
    stored: usize,
    /// A nested sweep's first axis value, and the rows in one sweep once that value has come round again.
    first: f64,
    sweep: Option<usize>,
    /// The axis and then each signal, once the table is known to be chunked.
    datasets: Vec<S::Dataset>,
}

impl<S: Sink> Stream<S> {
    pub fn new(group: String, layout: TableLayout, compress: bool) -> Fallible<Self> {
        if layout
            .outer
            .as_ref()
            .is_some_and(|(_, values)| layout.kind != TableKind::DcSweep || values.is_empty())
        {
            return Err("an outer axis needs a DC sweep and at least one value".into());
        }
        let (columns, parts) = (layout.signals.len() + 1, layout.kind.parts());
        let capacity = match layout.kind {
            TableKind::OperatingPoint => 1,
            _ => capacity(parts * columns),
        };
        // An odd number of cache lines, or a row's values would all compete for one set of the cache.
        let stride = ((capacity * parts).div_ceil(8) | 1) * 8;
        // Zeroed memory comes untouched from the system, so a short table pays only for the pages it uses.
        let buffer = Buffer { numbers: vec![0.0; stride * columns], stride };
        let datasets = Vec::new();
        Ok(Self {
            group,
            layout,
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
        if values.len() != self.layout.signals.len() * parts {
            return Err(format!("a row of {} numbers does not fit /{}", values.len(), self.group).into());
        }
        if self.layout.outer.is_some() {
            self.follow_sweeps(sink, axis)?;
        }
        if self.held == self.capacity {
            self.spill(sink)?;
        }
        let Buffer { numbers, stride } = &mut self.buffer;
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

    /// Creates every dataset with `create`, which is told the column's index.
    fn create(
        &mut self,
        sink: &mut S,
        keep: bool,
        mut create: impl FnMut(&mut S, &str, &mut Buffer, usize) -> Fallible<S::Dataset>,
    ) -> Fallible {
        let Self { layout, buffer, datasets, .. } = self;
        let mut members = Members::new(sink, &self.group);
        if let Some((column, values)) = &layout.outer {
            members.scale(column, |sink, path| sink.contiguous(path, &[values.len()], Data::Real(values)))?;
        }
        if layout.kind != TableKind::OperatingPoint {
            members.scale(&layout.axis, |sink, path| create(sink, path, buffer, 0))?;
        }
        for (column, index) in layout.signals.iter().zip(1..) {
            let dataset = members.signal(column, |sink, path| create(sink, path, buffer, index))?;
            datasets.extend(keep.then_some(dataset));
        }
        datasets.splice(..0, members.scales.pop());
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
        let axis = Chunking { shape: vec![length], chunk: vec![width], complex: false, compress };
        let shape = self.per_axis(self.sweeps(), length);
        let signal = Chunking { shape, chunk: self.per_axis(height, width), complex: parts == 2, compress };
        let write = |sink: &mut S, dataset: &S::Dataset, buffer: &mut Buffer, index| match index {
            0 if stored >= length => Ok(()),
            0 => sink.write_chunk(dataset, &axis, &[stored / width], buffer.column(0, held, width)),
            _ => sink.write_chunk(
                dataset,
                &signal,
                &place,
                buffer.column(index, held * parts, capacity * parts),
            ),
        };
        if stored == 0 {
            self.create(sink, true, |sink, path, buffer, index| {
                let dataset = sink.chunked(path, if index == 0 { &axis } else { &signal })?;
                write(sink, &dataset, buffer, index)?;
                Ok(dataset)
            })?;
        } else {
            for (index, dataset) in self.datasets.iter().enumerate() {
                write(sink, dataset, &mut self.buffer, index)?;
            }
        }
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
        self.create(sink, false, |sink, path, buffer, index| match (index, parts) {
            (0, _) => sink.contiguous(path, &[length], Data::Real(buffer.column(0, length, length))),
            (_, 1) => sink.contiguous(path, &shape, Data::Real(buffer.column(index, held, held))),
            _ => sink.contiguous(path, &shape, Data::Complex(buffer.column(index, 2 * held, 2 * held))),
        })
    }
}
