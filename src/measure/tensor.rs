//! Results over several axes, such as weights.

/// Numbers over named axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// Such as `weights`.
    pub name: String,
    /// The symbol of the values' unit, empty for a pure number.
    pub unit: String,
    /// The name, unit and values of each axis. Within an outcome, axes of one name are the same.
    pub axes: Vec<(String, String, Vec<f64>)>,
    /// With the last axis running fastest.
    pub values: Vec<f64>,
}

impl Tensor {
    pub(crate) fn new(name: &str, values: impl Iterator<Item = f64>) -> Self {
        Self { name: name.into(), unit: String::new(), axes: Vec::new(), values: values.collect() }
    }

    pub(crate) fn measured_in(self, unit: &str) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// Adds an axis, after those that it has.
    pub(crate) fn over(mut self, axis: &str, unit: &str, places: impl Iterator<Item = f64>) -> Self {
        self.axes.push((axis.into(), unit.into(), places.collect()));
        self
    }

    /// Adds an axis that counts from zero.
    pub(crate) fn counting(self, axis: &str, count: usize) -> Self {
        self.over(axis, "", (0..count).map(|place| place as f64))
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|(.., places)| places.len()).collect()
    }

    /// The stretches of values along the last axis.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.shape().last().map_or(1, |length| (*length).max(1)))
    }
}
