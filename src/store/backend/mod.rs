//! The little that the layout needs of an HDF5 library. Paths start at the root, without a slash.

#[cfg(feature = "libhdf5")]
pub(super) mod libhdf5;
#[cfg(any(test, not(feature = "libhdf5")))]
pub(super) mod rust;

use std::path::Path;

#[cfg(feature = "libhdf5")]
pub(super) use libhdf5 as chosen;
#[cfg(not(feature = "libhdf5"))]
pub(super) use rust as chosen;

/// The writer and the reader add the file's name to the cause.
pub(crate) type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(super) const ROOT: &str = "/";
/// The fastest level: the low bits of a waveform do not compress at any.
const DEFLATE_LEVEL: u8 = 1;

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    Count(u64),
    Text(String),
    Texts(Vec<String>),
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(storable(text))
    }
}

/// An HDF5 string ends at its first NUL, so those become replacement characters.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// The content of a dataset, or of one chunk.
#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    Real(&'a [f64]),
    /// Real and imaginary parts in turn.
    Complex(&'a [f64]),
    Integers(&'a [i64]),
    Counts(&'a [u64]),
}

/// A dataset that is written a chunk at a time, and grows along one axis. Real ones are NaN where unwritten.
pub(crate) struct Chunking {
    /// The shape so far.
    pub shape: Vec<usize>,
    pub chunk: Vec<usize>,
    pub growing_axis: usize,
    pub compress: bool,
}

/// A file being written. Groups keep their members and attributes in the order of creation.
pub(crate) trait Sink: Sized {
    type Dataset;

    fn create(path: &Path) -> Fallible<Self>;
    fn group(&mut self, path: &str) -> Fallible;
    fn annotate(&mut self, group: &str, name: &str, value: &Value) -> Fallible;
    /// A scalar dataset that holds a string.
    fn text(&mut self, path: &str, text: &str) -> Fallible;
    fn contiguous(&mut self, path: &str, shape: &[usize], data: Data) -> Fallible<Self::Dataset>;
    /// An empty dataset for values of the same type as `like`.
    fn chunked(&mut self, path: &str, chunking: &Chunking, like: Data) -> Fallible<Self::Dataset>;
    /// Grows the dataset to `chunking.shape`, and stores the whole chunk at `place` in the grid of chunks.
    /// Chunks come in row-major order, with none left out.
    fn write_chunk(
        &mut self,
        dataset: &Self::Dataset,
        chunking: &Chunking,
        place: &[usize],
        data: Data,
    ) -> Fallible;
    /// Gives a dataset an attribute.
    fn label(&mut self, dataset: &Self::Dataset, name: &str, value: &Value) -> Fallible;
    fn make_scale(&mut self, dataset: &mut Self::Dataset, name: &str) -> Fallible;
    /// Attaches a scale to each axis, in a time that does not depend on how many datasets share it.
    fn attach(&mut self, dataset: &Self::Dataset, scales: &[&Self::Dataset]) -> Fallible;
    fn close(self) -> Fallible;
}

/// What a dataset says of itself.
pub(crate) struct Description {
    pub shape: Vec<usize>,
    pub is_scale: bool,
    pub attributes: Attributes,
}

/// Attributes in the order of creation, without those of types that [`Value`] lacks.
pub(crate) struct Attributes(pub Vec<(String, Value)>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(other, _)| other == name).map(|(_, value)| value)
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        match self.get(name)? {
            Value::Count(count) => (*count).try_into().ok(),
            _ => None,
        }
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        match self.get(name)? {
            Value::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// A file being read.
pub(crate) trait Source {
    /// Names in the order of creation.
    fn members(&self, group: &str) -> Fallible<Vec<String>>;
    fn attributes(&self, group: &str) -> Fallible<Attributes>;
    fn describe(&self, dataset: &str) -> Fallible<Description>;
    fn text(&self, dataset: &str) -> Fallible<String>;
    /// A box of values in row-major order. A scalar takes no `start` or `count`.
    fn read(&self, dataset: &str, start: &[usize], count: &[usize], complex: bool) -> Fallible<Vec<f64>>;
    /// A stretch of a list of whole numbers.
    fn read_counts(&self, dataset: &str, start: usize, count: usize) -> Fallible<Vec<u64>>;
}
