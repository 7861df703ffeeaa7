//! Writing a result file.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::backend::{Fallible, ROOT, Sink, Value, chosen, storable};
use super::grid::{Field, GridLayout, GridStream};
use super::layout::{FORMAT_VERSION, KEPT, Names, Section, Shard, Status, TableKind, TableLayout};
use super::spikes::{self, SpikeStream};
use super::stream::Stream;
use super::{Array, Destination, ResultFile, measures};
use crate::error::{Error, Result};
use crate::measure::Outcome;

/// What a result says of the run that made it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header<'a> {
    pub command: &'a str,
    pub seed: u64,
    pub title: &'a str,
    /// The model as run, in RON.
    pub model: &'a str,
    pub compress: bool,
    /// The names of the files that the model was read from, without their folders.
    pub inputs: Vec<String>,
}

pub(crate) type ResultWriter = Writer<chosen::File>;

/// A result in the making. Dropping it leaves nothing behind.
pub(crate) struct Writer<S: Sink> {
    // In this order, so that the file is closed before it is removed.
    table: Option<Stream<S>>,
    spikes: Vec<SpikeStream<S>>,
    sink: S,
    destination: Destination,
    compress: bool,
    kinds: Vec<TableKind>,
    /// Added to the axis of the open table.
    pub axis_offset: f64,
    grid: Option<GridStream<S>>,
    /// The point of a sweep that tables and spikes now belong to.
    point: Option<usize>,
    /// After a failed write the file may hold anything, and is never committed.
    failure: Option<String>,
}

impl<S: Sink> Writer<S> {
    pub fn create(destination: Destination, header: &Header) -> Result<Self> {
        let start = || -> Fallible<S> {
            let mut sink = S::create(destination.temporary())?;
            sink.annotate(ROOT, "format_version", &Value::Count(FORMAT_VERSION))?;
            sink.annotate(ROOT, "tool_version", &Value::text(env!("CARGO_PKG_VERSION")))?;
            sink.annotate(ROOT, "command", &Value::text(header.command))?;
            sink.annotate(ROOT, "seed", &Value::Count(header.seed))?;
            sink.annotate(ROOT, "title", &Value::text(header.title))?;
            if !header.inputs.is_empty() {
                sink.annotate(ROOT, "inputs", &Value::Texts(header.inputs.clone()))?;
            }
            sink.text("model", &storable(header.model))?;
            Ok(sink)
        };
        let sink = start().map_err(|cause| Error::write(destination.path(), cause))?;
        let compress = header.compress;
        Ok(Self {
            table: None,
            spikes: Vec::new(),
            sink,
            destination,
            compress,
            kinds: Vec::new(),
            axis_offset: 0.0,
            grid: None,
            point: None,
            failure: None,
        })
    }

    #[inline]
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Fallible) -> Result<()> {
        if self.failure.is_none() {
            self.failure = step(self).err().map(|cause| cause.to_string());
        }
        self.failure.as_ref().map_or(Ok(()), |cause| Err(Error::write(self.destination.path(), cause)))
    }

    fn path(&self, group: &str) -> String {
        match (self.point, TableKind::Traces.group(0) == group) {
            (None, _) => group.into(),
            (Some(point), true) => format!("{KEPT}/{point}"),
            (Some(point), false) => format!("{KEPT}/{point}.{group}"),
        }
    }

    fn end_run(&mut self) -> Result<()> {
        self.end_table()?;
        self.kinds.clear();
        self.attempt(|Self { sink, spikes, .. }| {
            spikes.drain(..).try_for_each(|population| population.end(sink))
        })
    }

    /// The tables and spikes that follow are those of one point of a sweep.
    pub fn enter_point(&mut self, point: usize) -> Result<()> {
        self.end_run()?;
        self.attempt(
            |writer| if writer.point.replace(point).is_none() { writer.sink.group(KEPT) } else { Ok(()) },
        )
    }

    /// Takes over all that another sweep has kept of a point.
    pub fn copy_point(&mut self, from: &ResultFile, point: usize) -> Result<()> {
        let kept = from.point(point)?;
        self.enter_point(point)?;
        for table in kept.tables() {
            self.begin_traces(table.layout().clone(), table.arrays().to_vec())?;
            table.each_row(|_, axis, values| self.push(axis, values))?;
        }
        if let Some(first) = kept.spikes().first() {
            let populations =
                kept.spikes().iter().map(|spikes| (spikes.population().into(), spikes.neurons()));
            self.begin_spikes(&populations.collect::<Vec<_>>(), first.span())?;
        }
        for (population, stored) in kept.spikes().iter().enumerate() {
            for block in stored.blocks(spikes::CAPACITY) {
                let block = stored.read_stamped(block)?;
                self.attempt(|Self { sink, spikes, .. }| {
                    block.iter().try_for_each(|(stamp, neuron)| {
                        spikes[population].push_stamped(sink, *stamp, &[*neuron as u32])
                    })
                })?;
            }
        }
        self.write_outcomes(Section::Weights, kept.weights())?;
        self.write_outcomes(Section::Probes, kept.probes())
    }

    /// Says which share of a sweep this is, with what a merge needs beside its grid.
    pub fn mark_shard(&mut self, Shard { index, count }: Shard, state: &str) -> Result<()> {
        self.attempt(|Self { sink, .. }| {
            sink.annotate(ROOT, Shard::NAMES[0], &Value::Count(index as u64))?;
            sink.annotate(ROOT, Shard::NAMES[1], &Value::Count(count as u64))?;
            sink.text(Shard::NAMES[2], state)
        })
    }

    /// The file that it is to become, unless that is a device.
    pub fn target(&self) -> Option<&Path> {
        self.destination.file()
    }

    pub fn begin_grid(&mut self, layout: GridLayout) -> Result<()> {
        self.attempt(|Self { sink, grid, compress, .. }| {
            GridStream::new(sink, layout, *compress).map(|new| *grid = Some(new))
        })
    }

    /// Adds the fields of the next point.
    pub fn push_point(&mut self, row: &[f64]) -> Result<()> {
        self.attempt(|Self { sink, grid, .. }| grid.as_mut().ok_or("no grid is open")?.push(sink, row))
    }

    pub fn end_grid(&mut self, fields: &[Field]) -> Result<()> {
        self.attempt(|Self { sink, grid, .. }| grid.take().ok_or("no grid is open")?.end(sink, fields))
    }

    /// Starts a table, after ending any that is open.
    pub fn begin(&mut self, layout: TableLayout) -> Result<()> {
        self.begin_traces(layout, Vec::new())
    }

    /// Starts a table whose rows hold the signals and then each array. An array of no neurons is left out.
    pub fn begin_traces(&mut self, layout: TableLayout, arrays: Vec<Array>) -> Result<()> {
        self.end_table()?;
        let group =
            self.path(&layout.kind.group(self.kinds.iter().filter(|kind| **kind == layout.kind).count()));
        self.kinds.push(layout.kind);
        self.axis_offset = 0.0;
        self.attempt(|writer| {
            writer.sink.group(&group)?;
            writer.table = Some(Stream::new(group, layout, arrays, writer.compress)?);
            Ok(())
        })
    }

    /// Adds a row: a value for each signal, or in an AC sweep its real and imaginary parts.
    ///
    /// Each sweep of a nested table must run through the same axis values, and visit the first only once.
    #[inline]
    pub fn push(&mut self, axis: f64, values: &[f64]) -> Result<()> {
        let axis = axis + self.axis_offset;
        self.attempt(|Self { table, sink, .. }| {
            table.as_mut().ok_or("no table is open")?.push(sink, axis, values)
        })
    }

    /// Ends the open table, if there is one.
    pub fn end_table(&mut self) -> Result<()> {
        self.attempt(|Self { table, sink, .. }| table.take().map_or(Ok(()), |table| table.end(sink)))
    }

    /// Starts the spikes of populations with these names and sizes, recorded over `span` seconds.
    pub fn begin_spikes(&mut self, populations: &[(String, usize)], span: Range<f64>) -> Result<()> {
        let group = self.path(spikes::GROUP);
        self.attempt(|Self { sink, spikes, .. }| {
            if !spikes.is_empty() {
                return Err("a result holds the spikes of only one run".into());
            }
            *spikes = SpikeStream::begin(sink, &group, populations, span)?;
            Ok(())
        })
    }

    /// Adds the neurons of a population that fired at `time` seconds, which never decreases.
    #[inline]
    pub fn push_spikes(&mut self, population: usize, time: f64, neurons: &[u32]) -> Result<()> {
        self.attempt(|Self { sink, spikes, .. }| {
            spikes
                .get_mut(population)
                .ok_or("the population is not being recorded")?
                .push(sink, time, neurons)
        })
    }

    /// Says where a run stopped early, so that the rest of the span is not taken for silence.
    pub fn stop_spikes_at(&mut self, time: f64) {
        self.spikes.iter_mut().for_each(|population| population.stop_at(time));
    }

    /// Once for each section.
    pub fn write_outcomes(&mut self, section: Section, outcomes: &[Outcome]) -> Result<()> {
        let (group, mut names) = (Section::GROUPS[section as usize], Names::default());
        let group =
            &if let Section::Weights | Section::Probes = section { self.path(group) } else { group.into() };
        self.attempt(|Self { sink, .. }| {
            if !outcomes.is_empty() {
                sink.group(group)?;
            }
            outcomes.iter().try_for_each(|outcome| measures::write(sink, group, &mut names, outcome))
        })
    }

    /// Ends any open table and spikes, and commits the file, under a new `.partial` name unless it is whole.
    pub fn finish(mut self, status: Status, notes: &[String]) -> Result<PathBuf> {
        self.end_run()?;
        let Self { mut sink, destination, .. } = self;
        let close = || {
            sink.annotate(ROOT, "status", &Value::text(status.as_str()))?;
            if !notes.is_empty() {
                sink.annotate(
                    ROOT,
                    "notes",
                    &Value::Texts(notes.iter().map(|note| storable(note)).collect()),
                )?;
            }
            sink.close()
        };
        close().map_err(|cause| Error::write(destination.path(), cause))?;
        if let Status::Complete | Status::Incomplete = status { destination } else { destination.partial() }
            .commit()
    }
}
