//! Layers of units, each fed by the one before: `s = P(W s' + b)`.
//!
//! With the targets `t`, the error signal is `δ = (t - s) P'` at the outputs and `δ' = (Wᵀ δ) P'` below, and a
//! weight's gradient is `δ s'`. It points downhill. Under cross-entropy the outputs' factor `P'` drops out.

use super::matrix::Matrix;
use crate::lanes::{Job, Lanes, REGISTER, dispatch_wide, kernel, vectorized};
use crate::measure::{Outcome, Tensor};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Logistic,
    Tanh,
    Rectified,
    Linear,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loss {
    Squared,
    CrossEntropy,
}

#[derive(Clone)]
pub(crate) struct Layer {
    pub name: String,
    pub unit: Unit,
    /// A row for each unit. The biases are the last column.
    pub weights: Matrix,
}

#[derive(Clone)]
pub(crate) struct Network {
    pub layers: Vec<Layer>,
}

impl Unit {
    const NAMES: [(&str, Self); 4] = [
        ("logistic", Self::Logistic),
        ("tanh", Self::Tanh),
        ("rectified", Self::Rectified),
        ("linear", Self::Linear),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, unit)| unit)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// The least and the greatest activity.
    pub(super) fn range(self) -> [f64; 2] {
        let low = [0.0, -1.0, 0.0, f64::NEG_INFINITY][self as usize];
        [low, if let Self::Logistic | Self::Tanh = self { 1.0 } else { f64::INFINITY }]
    }

    /// For lanes that fill one register.
    #[inline(always)]
    pub(super) fn respond<L: Lanes>(self, sums: &mut [f32]) {
        /// Beyond this a unit is saturated, and its slope would head for the slow subnormal numbers.
        const SATURATED: f64 = 30.0;
        match self {
            Self::Linear => {}
            Self::Rectified => sums.iter_mut().for_each(|sum| *sum = if *sum < 0.0 { 0.0 } else { *sum }),
            Self::Logistic | Self::Tanh => {
                for line in sums.as_chunks_mut::<REGISTER>().0 {
                    let sum = L::from_fn(|lane| line[lane].into())
                        .max(L::splat(-SATURATED))
                        .min(L::splat(SATURATED));
                    let activity =
                        if self == Self::Tanh { sum.tanh() } else { ((-sum).exp_bounded() + 1.0).recip() };
                    for (lane, place) in line.iter_mut().enumerate() {
                        *place = activity.lane(lane) as f32;
                    }
                }
            }
        }
    }

    /// Multiplies error signals by `P'`, which follows from the activity.
    #[inline(always)]
    pub(super) fn weigh(self, errors: &mut [f32], activities: &[f32]) {
        let pairs = errors.iter_mut().zip(activities);
        match self {
            Self::Logistic => pairs.for_each(|(error, activity)| *error *= activity * (1.0 - activity)),
            Self::Tanh => pairs.for_each(|(error, activity)| *error *= 1.0 - activity * activity),
            Self::Rectified => {
                pairs.for_each(|(error, activity)| *error = if *activity > 0.0 { *error } else { 0.0 })
            }
            Self::Linear => {}
        }
    }
}

struct Respond<'a>(Unit, &'a mut [f32]);

impl Job for Respond<'_> {
    type Output = ();

    fn run<L: Lanes>(self) {
        kernel!(L, { self.0.respond::<L>(self.1) });
    }
}

impl Layer {
    pub fn size(&self) -> usize {
        self.weights.rows
    }

    pub fn sources(&self) -> usize {
        self.weights.columns - 1
    }

    /// The weights into one unit.
    pub fn field(&self, unit: usize) -> impl Iterator<Item = f64> + Clone {
        self.weights.row(unit).take(self.sources())
    }

    pub fn biases(&self) -> impl Iterator<Item = f64> {
        self.weights.values(self.sources())
    }

    pub(super) fn respond(&self, below: &Matrix, activity: &mut Matrix) {
        activity.gather(&self.weights, std::iter::repeat_n(self.sources(), below.columns));
        activity.multiply(self.weights.view(self.sources()), below.view(below.columns), 1.0);
        dispatch_wide(Respond(self.unit, activity.numbers_mut()));
    }

    pub fn outcome(&self) -> Outcome {
        let weights = (0..self.size()).flat_map(|unit| self.field(unit));
        Outcome::new(&self.name)
            .with_text("unit", self.unit.name())
            .with_tensor(
                Tensor::new("weights", weights)
                    .counting("unit", self.size())
                    .counting("source", self.sources()),
            )
            .with_tensor(Tensor::new("biases", self.biases()).counting("unit", self.size()))
    }

    fn stored(outcome: &Outcome) -> Option<Self> {
        let (weights, biases) = (outcome.tensor("weights")?, &outcome.tensor("biases")?.values);
        let &[size, sources] = &weights.shape()[..] else { return None };
        let entry = |unit: usize, source| if source < sources { weights.values[unit * sources + source] } else { biases[unit] } as f32;
        let weights = (biases.len() == size).then(|| Matrix::from_fn(size, sources + 1, entry))?;
        Some(Self { name: outcome.name.clone(), unit: Unit::named(outcome.text("unit")?)?, weights })
    }
}

impl Network {
    /// The error says what is wrong with the layers.
    pub fn stored(layers: &[Outcome]) -> Result<Self, String> {
        let read = |outcome| {
            Layer::stored(outcome).ok_or_else(|| format!("its layer `{}` is damaged", outcome.name))
        };
        let layers: Vec<Layer> = layers.iter().map(read).collect::<Result<_, _>>()?;
        match layers.array_windows().find(|[below, layer]| below.size() != layer.sources()) {
            _ if layers.is_empty() => Err("it holds no weights; `astable train` makes them".into()),
            Some([below, layer]) => Err(format!(
                "its layer `{}` has {} units, but `{}` has weights for {}",
                below.name,
                below.size(),
                layer.name,
                layer.sources()
            )),
            None => Ok(Self { layers }),
        }
    }

    pub fn output(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// Fills in the activity of each layer.
    pub(super) fn propagate(&self, inputs: &Matrix, activities: &mut Vec<Matrix>) {
        activities.resize_with(self.layers.len(), Matrix::default);
        for (number, layer) in self.layers.iter().enumerate() {
            let (below, own) = activities.split_at_mut(number);
            layer.respond(below.last().unwrap_or(inputs), &mut own[0]);
        }
    }

    /// That of one layer, for any number of examples.
    pub(super) fn activity(&self, layer: usize, inputs: &Matrix) -> Matrix {
        let (mut all, mut part, mut activities) =
            (Matrix::zeros(self.layers[layer].size(), 0), Matrix::default(), Vec::new());
        for columns in crate::blocks::blocks(0..inputs.columns, 256) {
            all.columns = columns.end;
            part.gather(inputs, columns);
            self.propagate(&part, &mut activities);
            all.blocks.extend_from_slice(&activities[layer].blocks);
        }
        all
    }

    pub fn answer(&self, inputs: &Matrix) -> Matrix {
        self.activity(self.layers.len() - 1, inputs)
    }
}

/// The error signals of a batch and the gradients of their sum, with the room to work them out.
#[derive(Default)]
pub(super) struct Gradients {
    pub of_layers: Vec<Matrix>,
    activities: Vec<Matrix>,
    errors: [Matrix; 2],
}

impl Gradients {
    /// Returns the sum of the squared errors.
    pub fn find(&mut self, network: &Network, loss: Loss, [inputs, targets]: [&Matrix; 2]) -> f64 {
        let (count, last) = (inputs.columns, network.layers.len() - 1);
        if self.of_layers.is_empty() {
            self.of_layers = network.layers.iter().map(|layer| layer.weights.clone()).collect();
        }
        network.propagate(inputs, &mut self.activities);
        let [errors, lower] = &mut self.errors;
        errors.gather(targets, 0..count);
        let mut squares = Matrix::zeros(targets.rows, 1);
        vectorized(
            #[inline(always)]
            || {
                for example in 0..count {
                    let outputs = self.activities[last].column(example).iter().zip(squares.column_mut(0));
                    for (error, (output, square)) in errors.column_mut(example).iter_mut().zip(outputs) {
                        *error -= output;
                        *square += *error * *error;
                    }
                }
            },
        );
        for (number, layer) in network.layers.iter().enumerate().rev() {
            let (gradient, below) = (
                &mut self.of_layers[number],
                number.checked_sub(1).map_or(inputs, |below| &self.activities[below]),
            );
            vectorized(
                #[inline(always)]
                || {
                    if number < last || loss == Loss::Squared {
                        layer.unit.weigh(errors.numbers_mut(), self.activities[number].numbers());
                    }
                    let biases = gradient.column_mut(layer.sources());
                    biases.fill(0.0);
                    for example in 0..count {
                        biases.iter_mut().zip(errors.column(example)).for_each(|(sum, error)| *sum += error);
                    }
                },
            );
            gradient.multiply(errors.view(count), below.view(count).transposed(), 0.0);
            if number > 0 {
                lower.rows = layer.sources();
                lower.resize(count);
                lower.multiply(layer.weights.view(layer.sources()).transposed(), errors.view(count), 0.0);
                std::mem::swap(errors, lower);
            }
        }
        squares.values(0).sum()
    }
}
