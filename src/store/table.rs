//! Reading one table of a result file.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::Array;
use super::backend::{Fallible, Source};
use super::layout::{TableKind, TableLayout};
use super::members::Member;
use crate::blocks::blocks;
use crate::error::{Error, Mistake, Result, Span};

/// Tables are stored by column, so their rows pass through memory in blocks of this many numbers.
const BLOCK: usize = 1 << 21;
const MOST_ROWS: usize = 8192;

/// The signals of one analysis. Values are read from the file when they are asked for.
///
/// Rows are numbered as they were computed, so those of a nested sweep run through the axis once for each outer
/// value. In an AC sweep each value of a signal is two numbers, its real and imaginary parts.
pub struct Table {
    file: Rc<Path>,
    source: Rc<dyn Source>,
    name: String,
    layout: TableLayout,
    axis: Option<String>,
    signals: Vec<String>,
    arrays: Vec<Array>,
    array_paths: Vec<String>,
    /// The length of the axis.
    length: usize,
}

impl Table {
    pub(super) fn open(
        file: Rc<Path>,
        source: Rc<dyn Source>,
        group: &str,
        name: &str,
        kind: TableKind,
    ) -> Fallible<Self> {
        let name = name.to_owned();
        let (mut scales, mut signals): (Vec<_>, Vec<_>) =
            Member::list(&*source, group)?.into_iter().partition(|member| member.is_scale);
        let mut arrays = Vec::new();
        if kind == TableKind::Traces {
            // Those after time are the arrays' neurons.
            scales.truncate(1);
            arrays.extend(signals.extract_if(.., |signal| signal.shape.len() == 2));
        }
        let shape: Vec<usize> = scales.iter().flat_map(|scale| scale.shape.clone()).collect();
        let ranks = match kind {
            TableKind::OperatingPoint => 0..=0,
            TableKind::DcSweep => 1..=2,
            _ => 1..=1,
        };
        if !ranks.contains(&scales.len()) || shape.len() != scales.len() {
            return Err(format!("/{group} does not have the axes that it should").into());
        }
        if let Some(signal) = signals.iter().find(|signal| signal.shape != shape) {
            return Err(signal.misfit());
        }
        let length = shape.last().copied().unwrap_or(signals.len().min(1));
        let (axis_path, axis) = scales.pop().map(|scale| (scale.path, scale.column)).unzip();
        let outer = match scales.pop() {
            Some(scale) => Some((scale.column.clone(), scale.values(&*source)?)),
            None => None,
        };
        let (paths, signals) = signals.into_iter().map(|signal| (signal.path, signal.column)).unzip();
        let layout = TableLayout { kind, axis: axis.unwrap_or_default(), outer, signals };
        let array_paths = arrays.iter().map(|member| member.path.clone()).collect();
        let arrays = arrays.iter().map(|member| Array::read(member, length)).collect::<Fallible<_>>()?;
        Ok(Self { file, source, name, layout, axis: axis_path, signals: paths, arrays, array_paths, length })
    }

    /// The name of its group, such as `traces` or `ac_2`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its kind, axes and signals.
    pub fn layout(&self) -> &TableLayout {
        &self.layout
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.length * self.layout.outer.as_ref().map_or(1, |(_, values)| values.len())
    }

    /// The axis value of every row.
    pub fn axis(&self) -> Result<Vec<f64>> {
        self.read_axis(0..self.rows())
    }

    /// The place in [`TableLayout::signals`] of the signal of that name.
    pub fn place(&self, name: &str) -> Option<usize> {
        self.layout.signals.iter().position(|column| column.name == name)
    }

    /// All of the signal of that name.
    pub fn signal(&self, name: &str) -> Result<Vec<f64>> {
        let names = self.layout.signals.iter().map(|column| column.name.as_str());
        let unknown = || Mistake::new(Span::NONE, format!("/{} has no signal `{name}`", self.name));
        let index = self.place(name).ok_or_else(|| unknown().suggest(name, names))?;
        self.read(index, 0..self.rows())
    }

    /// The axis values of some rows. An operating point's is zero.
    pub fn read_axis(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        self.gather(rows, |[_, start], [sweeps, count]| match &self.axis {
            Some(path) => Ok(self.source.read(path, &[start], &[count], false)?.repeat(sweeps)),
            None => Ok(vec![0.0]),
        })
    }

    /// Some rows of a signal, given by its place in [`TableLayout::signals`].
    pub fn read(&self, signal: usize, rows: Range<usize>) -> Result<Vec<f64>> {
        let absent = || Error::input(format!("/{} has no signal number {signal}", self.name));
        let path = self.signals.get(signal).ok_or_else(absent)?;
        let unused = usize::from(self.layout.outer.is_none()) + usize::from(self.axis.is_none());
        let complex = self.layout.kind.parts() == 2;
        self.gather(rows, |start, count| self.source.read(path, &start[unused..], &count[unused..], complex))
    }

    /// The variables that it holds for many neurons at once. Only traces have any.
    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// Some rows of an array, given by its place in [`Self::arrays`]. Each row has a value for each neuron.
    pub fn read_array(&self, array: usize, rows: Range<usize>) -> Result<Vec<f64>> {
        let absent = || Error::input(format!("/{} has no array number {array}", self.name));
        let path = self.array_paths.get(array).ok_or_else(absent)?;
        let width = self.arrays[array].neurons.len();
        self.gather(rows, |[_, start], [_, count]| {
            self.source.read(path, &[start, 0], &[count, width], false)
        })
    }

    /// Ranges of at most `size` rows that cover the table.
    pub fn blocks(&self, size: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        blocks(0..self.rows(), size)
    }

    /// Calls `take` with each row's number, its axis value, and its signals and arrays.
    pub(super) fn each_row(&self, mut take: impl FnMut(usize, f64, &[f64]) -> Result<()>) -> Result<()> {
        let (signals, mut values) = (self.layout.signals.len(), Vec::new());
        let neurons = self.arrays.iter().map(|array| array.neurons.len());
        let widths: Vec<usize> =
            std::iter::repeat_n(self.layout.kind.parts(), signals).chain(neurons).collect();
        let width = widths.iter().copied().fold(1, usize::saturating_add);
        for rows in self.blocks((BLOCK / width).min(MOST_ROWS)) {
            let arrays = (0..self.arrays.len()).map(|array| self.read_array(array, rows.clone()));
            let columns = (0..signals)
                .map(|signal| self.read(signal, rows.clone()))
                .chain(arrays)
                .collect::<Result<Vec<_>>>()?;
            for (at, axis) in self.read_axis(rows.clone())?.into_iter().enumerate() {
                values.clear();
                values.extend(
                    columns.iter().zip(&widths).flat_map(|(column, &width)| &column[at * width..][..width]),
                );
                take(rows.start + at, axis, &values)?;
            }
        }
        Ok(())
    }

    /// The outer value of a row of a nested sweep.
    pub(crate) fn outer_value(&self, row: usize) -> Option<f64> {
        self.layout.outer.as_ref().map(|(_, values)| values[row / self.length])
    }

    /// Reads `rows` as boxes in (outer, axis): at most a sweep's end, whole sweeps, and a sweep's beginning.
    fn gather(
        &self,
        mut rows: Range<usize>,
        read: impl Fn([usize; 2], [usize; 2]) -> Fallible<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        if rows.end > self.rows() {
            return Err(Error::input(format!("/{} has {} rows, not {}", self.name, self.rows(), rows.end)));
        }
        let mut values = Vec::new();
        while !rows.is_empty() {
            let start = [rows.start / self.length, rows.start % self.length];
            let sweeps = if start[1] == 0 { (rows.len() / self.length).max(1) } else { 1 };
            let count = rows.len().min(self.length - start[1]);
            let part = read(start, [sweeps, count]).map_err(|cause| Error::read(&self.file, cause))?;
            if values.is_empty() {
                values = part
            } else {
                values.extend(part)
            }
            rows.start += sweeps * count;
        }
        Ok(values)
    }
}
