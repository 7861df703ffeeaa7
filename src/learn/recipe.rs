//! A model's `train` section, checked against its task.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::matrix::Matrix;
use super::network::{Layer, Loss, Network, Unit};
use super::tasks::Task;
use super::ties::Ties;
use crate::error::{Mistake, Span};
use crate::memory::shortage;
use crate::model::Rows;
use crate::model::netlist::{Entry, Resolved};
use crate::model::schema::Kind;
use crate::random::Key;

#[derive(Clone, Copy)]
pub(super) enum Rule {
    Smoothed { smoothing: f64, margin: f64 },
    Plain,
    Adam { batch: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Schedule {
    Constant,
    Ramp,
    Cosine,
}

#[derive(Clone)]
enum Wiring {
    Full,
    OneToOne,
    Mask(Arc<Rows>),
    Ties(Arc<Rows>),
    Shared(usize),
}

/// A layer before it has weights.
#[derive(Clone)]
struct Design {
    name: String,
    size: usize,
    sources: usize,
    unit: Unit,
    wiring: Wiring,
    spread: Option<f64>,
    bias: f64,
    bias_spread: f64,
    diagonal: f64,
    weights: Option<Arc<Rows>>,
    biases: Option<Arc<Rows>>,
}

#[derive(Clone)]
pub(crate) struct Recipe {
    pub task: Task,
    pub presentations: usize,
    pub key: Key,
    designs: Vec<Design>,
    pub(super) rule: Rule,
    pub(super) rate: f64,
    pub(super) decay: f64,
    pub(super) schedule: Schedule,
    pub(super) loss: Loss,
}

fn word<'a>(item: &'a Resolved, field: &str) -> &'a str {
    item.label(field).map_or("", |name| &name.text)
}

/// A table with a row for each unit.
fn fitting(
    item: &Resolved,
    field: &str,
    [rows, columns]: [usize; 2],
    layer: &str,
) -> Result<Option<Arc<Rows>>, Mistake> {
    match item.rows(field) {
        Some(table) if [table.iter().len(), table.width] != [rows, columns] => Err(Mistake::new(
            table.span,
            format!(
                "this table has {} rows of {}, but the layer `{layer}` needs {rows} rows of {columns}, a row for each unit",
                table.iter().len(),
                table.width
            ),
        )),
        table => Ok(table.cloned()),
    }
}

impl Design {
    /// `outputs` is for the last layer.
    fn new(item: &Resolved, name: String, sources: usize, outputs: Option<usize>) -> Result<Self, Mistake> {
        let mistake = |message: String| Mistake::new(item.span_of("size"), message);
        let connect = item.item("connect");
        let width = connect
            .filter(|connect| connect.kind() == Kind::Shared)
            .map(|shared| shared.number("width") as usize);
        let places = width.map(|width| (sources + 1).saturating_sub(width));
        let size = item
            .optional("size")
            .map(|size| size as usize)
            .or(outputs)
            .or(places.filter(|places| *places > 0));
        let size = size.ok_or_else(|| mistake(format!("the layer `{name}` needs a `size`")))?;
        if let Some(outputs) = outputs.filter(|outputs| *outputs != size) {
            return Err(mistake(format!(
                "the last layer has {size} units, but the task has {outputs} targets"
            ))
            .help("leave its `size` out"));
        }
        let table = |connect| fitting(connect, "rows", [size, sources], &name).map(Option::unwrap);
        let wiring = match connect.map(|connect| (connect.kind(), connect)) {
            Some((Kind::OneToOne, _)) if size != sources => {
                return Err(mistake(format!(
                    "`OneToOne` needs as many units as sources, but `{name}` has {size} and {sources}"
                )));
            }
            Some((Kind::OneToOne, _)) => Wiring::OneToOne,
            Some((Kind::Mask, mask)) => Wiring::Mask(table(mask)?),
            Some((Kind::Ties, ties)) => Wiring::Ties(table(ties)?),
            _ => match width.zip(places) {
                Some((width, places)) if !size.is_multiple_of(places) => {
                    let message = format!(
                        "a field {width} wide has {places} places among {sources} sources, so `{name}` cannot have {size} units"
                    );
                    return Err(mistake(message).help("each kernel has a unit at every place"));
                }
                Some((width, _)) => Wiring::Shared(width),
                None => Wiring::Full,
            },
        };
        Ok(Self {
            weights: fitting(item, "weights", [size, sources], &name)?,
            biases: fitting(item, "biases", [size, 1], &name)?,
            name,
            size,
            sources,
            unit: Unit::named(word(item, "unit")).expect("the catalog lists the units"),
            wiring,
            spread: item.optional("spread"),
            bias: item.number("bias"),
            bias_spread: item.number("bias_spread"),
            diagonal: item.number("diagonal"),
        })
    }

    fn ties(&self) -> Option<Ties> {
        let (size, sources) = (self.size, self.sources);
        let label = |unit: usize, source: usize| match &self.wiring {
            Wiring::Mask(table) if table.numbers[unit * sources + source] == 0.0 => 0,
            Wiring::OneToOne if unit != source => 0,
            Wiring::Ties(table) => (table.numbers[unit * sources + source] + 0.0).to_bits(),
            Wiring::Shared(width) => {
                let (kernel, place) = (unit / (sources + 1 - width), unit % (sources + 1 - width));
                source
                    .checked_sub(place)
                    .filter(|lag| lag < width)
                    .map_or(0, |lag| (kernel * width + lag + 1) as u64)
            }
            _ => (unit * sources + source + 1) as u64,
        };
        (!matches!(self.wiring, Wiring::Full)).then(|| Ties::new(size, sources, label))
    }

    fn start(&self, key: Key) -> (Layer, Option<Ties>) {
        let (ties, mut generator) = (self.ties(), key.generator());
        let fan_in = ties.as_ref().map_or(self.sources, |ties| ties.count() / self.size - 1).max(1);
        let deviation = (if self.unit == Unit::Rectified { 2.0 } else { 1.0 } / fan_in as f64).sqrt();
        let mut weights = Matrix::from_fn(self.size, self.sources + 1, |unit, source| {
            let (even, normal) =
                (generator.random_range(-1.0..1.0), generator.sample::<f64, _>(StandardNormal));
            let weight = match (source == self.sources, &self.weights, &self.biases) {
                (true, _, Some(biases)) => biases.numbers[unit],
                (true, ..) => self.bias + self.bias_spread * even,
                (false, Some(weights), _) => weights.numbers[unit * self.sources + source],
                (false, ..) => {
                    self.spread.map_or(deviation * normal, |spread| spread * even)
                        + self.diagonal * f64::from(unit == source)
                }
            };
            weight as f32
        });
        ties.iter().for_each(|ties| ties.impose(&mut weights));
        (Layer { name: self.name.clone(), unit: self.unit, weights }, ties)
    }
}

impl Recipe {
    /// For a section in which no field has a mistake of its own.
    pub fn new(training: &Resolved, key: Key) -> Result<Self, Mistake> {
        let [task, rule] = ["task", "rule"].map(|field| training.item(field).expect("the field is required"));
        let (task, span) = (Task::new(task)?, task.span);
        let Entry::Items(layers) = training.entry("layers") else { unreachable!("the field is required") };
        let mut designs: Vec<Design> = Vec::new();
        for (number, layer) in (1..).zip(layers.iter()) {
            let is_last = number == layers.len();
            let name = match layers.len() {
                _ if is_last => "output".into(),
                2 => "hidden".into(),
                _ => format!("hidden_{number}"),
            };
            let sources = designs.last().map_or(task.inputs(), |below| below.size);
            designs.push(Design::new(layer, name, sources, is_last.then(|| task.outputs()))?);
        }
        let Some((output, item)) = designs.last().zip(layers.last()) else {
            return Err(Mistake::new(training.span, "`layers` needs at least the output layer"));
        };
        let loss = if word(training, "loss") == "cross_entropy" { Loss::CrossEntropy } else { Loss::Squared };
        if loss == Loss::CrossEntropy && output.unit != Unit::Logistic {
            return Err(Mistake::new(training.span_of("loss"), "cross-entropy needs `logistic` outputs"));
        }
        let ([low, high], [least, most]) = (task.target_range(), output.unit.range());
        if low < least || high > most {
            let message = format!(
                "the targets run from {low} to {high}, which `{}` units cannot reach",
                output.unit.name()
            );
            return Err(Mistake::new(item.span_of("unit"), message).help("`linear` units reach any"));
        }
        let recipe = Self {
            presentations: training.number("presentations") as usize,
            key,
            rule: match rule.kind() {
                Kind::Smoothed => {
                    Rule::Smoothed { smoothing: rule.number("smoothing"), margin: rule.number("margin") }
                }
                Kind::Adam => Rule::Adam { batch: rule.number("batch") as usize },
                _ => Rule::Plain,
            },
            rate: rule.number("rate"),
            decay: rule.number("decay"),
            schedule: match word(training, "schedule") {
                "ramp" => Schedule::Ramp,
                "cosine" => Schedule::Cosine,
                _ => Schedule::Constant,
            },
            task,
            designs,
            loss,
        };
        recipe.check_size(span).map(|()| recipe)
    }

    /// Roughly, in bytes.
    pub fn memory(&self) -> f64 {
        /// The rule's state, the stored copy and the figure's snapshots, in multiples of the weights.
        const COPIES: f64 = 10.0;
        let examples = self.task.sizes().iter().sum();
        let layer = |design: &Design| {
            COPIES * Matrix::bytes(design.size, design.sources + 1)
                + 2.0 * Matrix::bytes(design.size, examples)
        };
        Matrix::bytes(self.task.inputs(), examples) + self.designs.iter().map(layer).sum::<f64>()
    }

    fn check_size(&self, span: Span) -> Result<(), Mistake> {
        shortage(self.memory()).map_or(Ok(()), |shortage| {
            Err(Mistake::new(
                span,
                format!("these examples and {:.0} weights need {shortage}", self.weight_count()),
            ))
        })
    }

    /// With the inputs.
    pub fn unit_count(&self) -> usize {
        self.task.inputs() + self.designs.iter().map(|design| design.size).sum::<usize>()
    }

    /// As if none were absent or shared.
    pub fn weight_count(&self) -> f64 {
        self.designs.iter().map(|design| design.size as f64 * (design.sources + 1) as f64).sum()
    }

    pub(super) fn start(&self) -> (Network, Vec<Option<Ties>>) {
        let (layers, ties) = self
            .designs
            .iter()
            .map(|design| design.start(self.key.named("weights").named(&design.name)))
            .unzip();
        (Network { layers }, ties)
    }
}
