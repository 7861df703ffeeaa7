//! The results of a sweep: a dataset for each field, over a scale for each axis. They pass a chunk at a time.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::backend::{Chunking, Data, Fallible, Sink, Source, Value, storable};
use super::layout::Column;
use super::members::{Member, Members};
use crate::error::{Error, Mistake, Result, Span};

pub(super) const GROUP: &str = "sweep";
const LABELS: &str = "labels";
/// The most points in a chunk.
const CHUNK: usize = 8192;

/// One thing that is known of every point of a sweep.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Field {
    /// Such as `dominance.period`.
    pub column: Column,
    /// If its values stand for words, such as regimes: the word for 0, for 1 and so on.
    pub labels: Vec<String>,
}

impl Field {
    /// The word that a value stands for.
    pub fn label(&self, value: f64) -> Option<&str> {
        self.labels.get(value as usize).filter(|_| value >= 0.0).map(String::as_str)
    }

    /// The name of its measure, and its own.
    pub fn parts(&self) -> (&str, &str) {
        self.column.name.rsplit_once('.').unwrap_or(("", &self.column.name))
    }
}

/// What a sweep holds. Its points are numbered with the last axis running fastest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GridLayout {
    /// Each varied parameter with its values, and then any `trial` and `direction`.
    pub axes: Vec<(Column, Vec<f64>)>,
    /// Those of the measures, and then those of the `point`.
    pub fields: Vec<Field>,
}

impl GridLayout {
    /// The name of the axis that is 1 on the way up and -1 on the way down.
    pub(crate) const DIRECTION: &str = "direction";

    pub(crate) fn goes_both_ways(&self) -> bool {
        self.axes.last().is_some_and(|(column, _)| column.name == Self::DIRECTION)
    }

    /// `up` or `down`, if this is the axis of directions.
    pub(crate) fn way(axis: &Column, value: f64) -> Option<&'static str> {
        (axis.name == Self::DIRECTION).then_some(if value > 0.0 { "up" } else { "down" })
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|(_, values)| values.len()).collect()
    }

    /// How many points there are.
    pub fn points(&self) -> usize {
        self.axes.iter().map(|(_, values)| values.len()).product()
    }

    /// A point's place on each axis.
    pub fn indices(&self, point: usize) -> Vec<usize> {
        unravel(point, &self.shape())
    }

    /// A point's value on each axis.
    pub(crate) fn coordinates(&self, point: usize) -> impl Iterator<Item = (&Column, f64)> {
        self.axes.iter().zip(self.indices(point)).map(|((column, values), index)| (column, values[index]))
    }

    /// The places of the fields that say the most, for a table or a figure.
    pub(crate) fn headline(&self) -> Vec<usize> {
        let has =
            |measure: &str, field: &str| self.fields.iter().any(|other| other.parts() == (measure, field));
        let is_telling = |place: &usize| match self.fields[*place].parts() {
            _ if self.fields[*place].column.name.starts_with("op.") => true,
            ("train" | "output_fields", _) if has("train", "pooled") => false,
            ("test", "median" | "mean" | "pooled") if has("fields", "depth") => false,
            (_, "per_spike" | "median" | "pooled" | "accuracy" | "depth" | "width" | "centre_surround") => {
                true
            }
            (_, "regime" | "value" | "period" | "min" | "max" | "left_level" | "right_level") => true,
            (measure, "mean") => !has(measure, "period"),
            _ => false,
        };
        (0..self.fields.len()).filter(is_telling).collect()
    }

    /// Whole rows of the later axes, so that a chunk is a run of points.
    fn chunk(&self) -> Vec<usize> {
        let (mut chunk, mut room) = (self.shape(), CHUNK);
        for length in chunk.iter_mut().rev() {
            (*length, room) = ((*length).min(room).max(1), room / (*length).max(1));
        }
        chunk
    }

    /// The corner and the size of the chunk that starts at a point.
    fn block(&self, point: usize) -> [Vec<usize>; 2] {
        let start = self.indices(point);
        let sizes = self.chunk().into_iter().zip(self.shape()).zip(&start);
        let count = sizes.map(|((chunk, length), start)| chunk.min(length - start)).collect();
        [start, count]
    }
}

pub(super) fn unravel(mut number: usize, shape: &[usize]) -> Vec<usize> {
    let mut indices = shape.to_vec();
    for (axis, index) in indices.iter_mut().enumerate().rev() {
        (*index, number) = if axis == 0 { (number, 0) } else { (number % *index, number / *index) };
    }
    indices
}

pub(super) struct GridStream<S: Sink> {
    layout: GridLayout,
    chunking: Chunking,
    /// Each field's dataset, and its values since the last chunk.
    fields: Vec<(S::Dataset, Vec<f64>)>,
    stored: usize,
    /// The points in the present chunk.
    wanted: usize,
}

impl<S: Sink> GridStream<S> {
    pub fn new(sink: &mut S, layout: GridLayout, compress: bool) -> Fallible<Self> {
        sink.group(GROUP)?;
        let chunking = Chunking { shape: layout.shape(), chunk: layout.chunk(), growing_axis: 0, compress };
        let mut members = Members::new(sink, GROUP);
        for (column, values) in &layout.axes {
            members.scale(column, |sink, path| sink.contiguous(path, &[values.len()], Data::Real(values)))?;
        }
        let create = |field: &Field| {
            Ok((
                members.signal(&field.column, |sink, path| sink.chunked(path, &chunking, Data::Real(&[])))?,
                Vec::new(),
            ))
        };
        let fields = layout.fields.iter().map(create).collect::<Fallible<_>>()?;
        Ok(Self { wanted: layout.block(0)[1].iter().product(), layout, chunking, fields, stored: 0 })
    }

    pub fn push(&mut self, sink: &mut S, row: &[f64]) -> Fallible {
        self.fields.iter_mut().zip(row).for_each(|((_, values), value)| values.push(*value));
        if self.fields[0].1.len() == self.wanted { self.spill(sink) } else { Ok(()) }
    }

    fn spill(&mut self, sink: &mut S) -> Fallible {
        let chunk = &self.chunking.chunk;
        let place: Vec<usize> =
            self.layout.indices(self.stored).iter().zip(chunk).map(|(index, size)| index / size).collect();
        for (dataset, values) in &mut self.fields {
            values.resize(chunk.iter().product(), f64::NAN);
            sink.write_chunk(dataset, &self.chunking, &place, Data::Real(values))?;
            values.clear();
        }
        self.stored += self.wanted;
        self.wanted = self.layout.block(self.stored)[1].iter().product();
        Ok(())
    }

    /// `fields` have their labels, some of which are known only by now.
    pub fn end(mut self, sink: &mut S, fields: &[Field]) -> Fallible {
        if self.stored == 0 || !self.fields[0].1.is_empty() {
            self.spill(sink)?;
        }
        for ((dataset, _), field) in
            self.fields.iter().zip(fields).filter(|(_, field)| !field.labels.is_empty())
        {
            sink.label(
                dataset,
                LABELS,
                &Value::Texts(field.labels.iter().map(|label| storable(label)).collect()),
            )?;
        }
        Ok(())
    }
}

/// A stored sweep. Values are read from the file when they are asked for.
pub struct Grid {
    file: Rc<Path>,
    source: Rc<dyn Source>,
    layout: GridLayout,
    paths: Vec<String>,
}

impl Grid {
    pub(super) fn open(file: Rc<Path>, source: Rc<dyn Source>) -> Fallible<Self> {
        let (mut layout, mut paths) = (GridLayout::default(), Vec::new());
        for member in Member::list(&*source, GROUP)? {
            if member.is_scale && paths.is_empty() && member.shape != [0] {
                layout.axes.push((member.column.clone(), member.values(&*source)?));
                continue;
            }
            if member.shape != layout.shape() || member.shape.is_empty() {
                return Err(member.misfit());
            }
            let labels = if let Some(Value::Texts(labels)) = member.attributes.get(LABELS) {
                labels.clone()
            } else {
                Vec::new()
            };
            layout.fields.push(Field { column: member.column, labels });
            paths.push(member.path);
        }
        Ok(Self { file, source, layout, paths })
    }

    /// Its axes and fields.
    pub fn layout(&self) -> &GridLayout {
        &self.layout
    }

    /// The place in [`GridLayout::fields`] of the field of that name.
    pub fn place(&self, name: &str) -> Result<usize> {
        let names = || self.layout.fields.iter().map(|field| field.column.name.as_str());
        let unknown = || {
            Mistake::new(Span::NONE, format!("the sweep has no field `{name}`")).suggest(name, names()).into()
        };
        names().position(|known| known == name).ok_or_else(unknown)
    }

    /// The field of that name at every point.
    pub fn field(&self, name: &str) -> Result<Vec<f64>> {
        let (place, mut values) = (self.place(name)?, Vec::new());
        self.blocks().try_for_each(|block| self.read(place, &block).map(|more| values.extend(more)))?;
        Ok(values)
    }

    /// Runs of points that cover the grid.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let from = |start: usize| {
            (start < self.layout.points())
                .then(|| start..start + self.layout.block(start)[1].iter().product::<usize>())
        };
        std::iter::successors(from(0), move |last| from(last.end))
    }

    /// One of the [`blocks`](Self::blocks) of a field.
    pub(crate) fn read(&self, field: usize, block: &Range<usize>) -> Result<Vec<f64>> {
        let [start, count] = self.layout.block(block.start);
        self.source
            .read(&self.paths[field], &start, &count, false)
            .map_err(|cause| Error::read(&self.file, cause))
    }
}
