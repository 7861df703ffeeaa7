//! Spikes in the SONATA layout: for each population, `timestamps` in milliseconds and `node_ids`.
//!
//! As with a table, a population that never fills its buffer gets contiguous datasets, and any other a chunk for
//! each bufferful. `timestamps` is the dimension scale of `node_ids`, since a separate one would cost half as
//! much space again.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::backend::{Chunking, Data, Fallible, Sink, Source, Value};
use super::layout::{Column, Names};
use super::members::{Members, named_group, units_of};
use crate::blocks::blocks;
use crate::error::{Error, Result};

pub(super) const GROUP: &str = "spikes";
const TIMES: &str = "timestamps";
const NEURONS: &str = "node_ids";
const SIZE: &str = "neurons";
const ENDS: [&str; 2] = ["start", "stop"];
const MILLISECONDS_IN_A_SECOND: f64 = 1e3;
/// The spikes in a chunk.
pub(super) const CAPACITY: usize = 1 << 14;

/// One population's spikes on their way into a file.
pub(super) struct SpikeStream<S: Sink> {
    group: String,
    span: Range<f64>,
    times: Vec<f64>,
    neurons: Vec<u64>,
    stored: usize,
    /// The times and the neurons, once they are known to be chunked.
    datasets: Option<[S::Dataset; 2]>,
}

impl<S: Sink> SpikeStream<S> {
    pub fn begin(
        sink: &mut S,
        parent: &str,
        populations: &[(String, usize)],
        span: Range<f64>,
    ) -> Fallible<Vec<Self>> {
        if !populations.is_empty() {
            sink.group(parent)?;
        }
        let mut names = Names::default();
        let begin = |(name, size): &(String, usize)| {
            let group = named_group(sink, parent, &mut names, name)?;
            sink.annotate(&group, SIZE, &Value::Count(*size as u64))?;
            let (times, neurons) = (Vec::new(), Vec::new());
            Ok(Self { group, span: span.clone(), times, neurons, stored: 0, datasets: None })
        };
        populations.iter().map(begin).collect()
    }

    #[inline]
    pub fn push(&mut self, sink: &mut S, time: f64, neurons: &[u32]) -> Fallible {
        self.push_stamped(sink, time * MILLISECONDS_IN_A_SECOND, neurons)
    }

    /// With the time as it is stored.
    #[inline]
    pub fn push_stamped(&mut self, sink: &mut S, stamp: f64, mut neurons: &[u32]) -> Fallible {
        while !neurons.is_empty() {
            if self.times.len() == CAPACITY {
                self.spill(sink, CAPACITY)?;
            }
            let (now, later) = neurons.split_at(neurons.len().min(CAPACITY - self.times.len()));
            self.neurons.extend(now.iter().copied().map(u64::from));
            self.times.resize(self.neurons.len(), stamp);
            neurons = later;
        }
        Ok(())
    }

    /// Brings the end of the recorded stretch forward.
    pub fn stop_at(&mut self, time: f64) {
        self.span.end = self.span.end.min(time).max(self.span.start);
    }

    fn data(&self) -> [Data<'_>; 2] {
        [Data::Real(&self.times), Data::Counts(&self.neurons)]
    }

    fn create(
        &self,
        sink: &mut S,
        create: impl Fn(&mut S, &str, Data) -> Fallible<S::Dataset>,
    ) -> Fallible<[S::Dataset; 2]> {
        let ([times, neurons], mut members) = (self.data(), Members::new(sink, &self.group));
        members.scale(&Column::new(TIMES, "ms"), |sink, path| create(sink, path, times))?;
        let neurons = members.signal(&Column::new(NEURONS, ""), |sink, path| create(sink, path, neurons))?;
        Ok([members.scales.remove(0), neurons])
    }

    /// Writes the buffer as one chunk of that size.
    #[cold]
    fn spill(&mut self, sink: &mut S, size: usize) -> Fallible {
        let length = self.stored + self.times.len();
        // libsonata is built without the filter, so spikes are never compressed.
        let chunking = Chunking { shape: vec![length], chunk: vec![size], growing_axis: 0, compress: false };
        self.times.resize(size, f64::NAN);
        self.neurons.resize(size, 0);
        if self.datasets.is_none() {
            self.datasets = Some(self.create(sink, |sink, path, like| sink.chunked(path, &chunking, like))?);
        }
        for (dataset, data) in self.datasets.iter().flatten().zip(self.data()) {
            sink.write_chunk(dataset, &chunking, &[self.stored / size], data)?;
        }
        self.stored = length;
        self.times.clear();
        self.neurons.clear();
        Ok(())
    }

    pub fn end(mut self, sink: &mut S) -> Fallible {
        for (name, time) in ENDS.into_iter().zip([self.span.start, self.span.end]) {
            sink.annotate(&self.group, name, &Value::Number(time))?;
            sink.annotate(&self.group, &units_of(name), &Value::text("s"))?;
        }
        match self.times.len() {
            _ if self.stored > 0 => self.spill(sink, CAPACITY),
            held => self.create(sink, |sink, path, data| sink.contiguous(path, &[held], data)).map(drop),
        }
    }
}

/// The spikes of one population, in order of time. They are read from the file when they are asked for.
///
/// ```no_run
/// let result = astable::ResultFile::open("cuba.h5")?;
/// for spikes in result.spikes() {
///     for block in spikes.blocks(100_000) {
///         for (time, neuron) in spikes.read(block)? {
///             println!("{}[{neuron}] fired at {time} s", spikes.population());
///         }
///     }
/// }
/// # Ok::<(), astable::Error>(())
/// ```
pub struct Spikes {
    file: Rc<Path>,
    source: Rc<dyn Source>,
    /// Of the times and the neurons.
    paths: [String; 2],
    population: String,
    neurons: usize,
    span: Range<f64>,
    count: usize,
}

impl Spikes {
    pub(super) fn open(file: Rc<Path>, source: Rc<dyn Source>, parent: &str, stored: &str) -> Fallible<Self> {
        let group = format!("{parent}/{stored}");
        let attributes = source.attributes(&group)?;
        let lacks = |name: &str| format!("/{group} lacks the attribute `{name}`");
        let [start, stop] = ENDS.map(|name| attributes.number(name).ok_or_else(|| lacks(name)));
        let paths = [TIMES, NEURONS].map(|name| format!("{group}/{name}"));
        let count = match (&source.describe(&paths[0])?.shape[..], &source.describe(&paths[1])?.shape[..]) {
            ([times], [neurons]) if times == neurons => *times,
            _ => return Err(format!("/{group} does not have one of {NEURONS} for each of {TIMES}").into()),
        };
        Ok(Self {
            population: attributes.text("long_name").unwrap_or(stored).to_owned(),
            neurons: attributes.count(SIZE).ok_or_else(|| lacks(SIZE))?,
            span: start?..stop?,
            file,
            source,
            paths,
            count,
        })
    }

    /// The name of the population.
    pub fn population(&self) -> &str {
        &self.population
    }

    /// How many neurons the population has, silent ones included.
    pub fn neurons(&self) -> usize {
        self.neurons
    }

    /// The stretch of time that was recorded, in seconds.
    pub fn span(&self) -> Range<f64> {
        self.span.clone()
    }

    /// How many spikes there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Ranges of at most `size` spikes that cover them all.
    pub fn blocks(&self, size: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        blocks(0..self.count, size)
    }

    /// The time in seconds and the neuron of some spikes.
    pub fn read(&self, spikes: Range<usize>) -> Result<Vec<(f64, usize)>> {
        let mut spikes = self.read_stamped(spikes)?;
        spikes.iter_mut().for_each(|(time, _)| *time /= MILLISECONDS_IN_A_SECOND);
        Ok(spikes)
    }

    /// With the times as they are stored.
    pub(super) fn read_stamped(&self, spikes: Range<usize>) -> Result<Vec<(f64, usize)>> {
        let Self { population, count, .. } = self;
        if spikes.end > *count {
            return Err(Error::input(format!("`{population}` has {count} spikes, not {}", spikes.end)));
        }
        if spikes.is_empty() {
            return Ok(Vec::new());
        }
        let fail = |cause| Error::read(&self.file, cause);
        let times =
            self.source.read(&self.paths[0], &[spikes.start], &[spikes.len()], false).map_err(fail)?;
        let neurons = self.source.read_counts(&self.paths[1], spikes.start, spikes.len()).map_err(fail)?;
        if let Some(stray) = neurons.iter().find(|&&neuron| neuron >= self.neurons as u64) {
            return Err(Error::read(&self.file, format!("`{population}` has no neuron {stray} to fire")));
        }
        let spike = |(time, neuron): (f64, u64)| (time, neuron as usize);
        Ok(times.into_iter().zip(neurons).map(spike).collect())
    }
}
