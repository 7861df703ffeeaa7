//! Turns each trained network that a model names into ordinary neurons, populations and projections, so that the
//! model no longer depends on the weights' file.
//!
//! As in the papers, a bias is the weight from a unit that is always one. A spiking unit of activity `r` fires at
//! `r peak`, and estimates its input from the spikes of the last `tau`, or of the run so far if that is shorter.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checked::Checked;
use super::run::RunOptions;
use super::{apply, train};
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::Expr;
use crate::formats::{Format, built_in};
use crate::learn::{Layer, Matrix, Network, Recipe, Unit};
use crate::model::catalog::HOSTS;
use crate::model::schema::Kind;
use crate::model::{Item, Model, Name, Rows, Value};
use crate::store::ResultFile;

/// How many held-out examples can be presented.
const EXAMPLES: usize = 100;
/// A straight line through the logistic function's middle, with a fifth for its slope, fits it well.
const SLOPE: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
enum Neurons {
    Rate,
    Spiking,
    Integrating,
}

/// The recipe, the network, and the files that they came from.
fn fetch(weights: &str, folder: &Path) -> Result<(Recipe, Network, Vec<PathBuf>)> {
    let path = folder.join(weights);
    if ResultFile::is_named_like_one(&path) {
        return apply::trained(&ResultFile::open(&path)?)
            .map(|(_, recipe, network)| (recipe, network, vec![path]));
    }
    let (model, mistakes) = match path.extension() {
        Some(_) => Format::Ron.read(&path)?,
        None => Format::Ron.parse(&path, crate::bundled::Bundled::find(weights)?.text)?,
    };
    let untrainable = || Error::read(&path, "it has no `train` section");
    model.training.as_ref().ok_or_else(untrainable)?;
    let recipe = Checked::new(&model, mistakes)?.recipe.ok_or_else(untrainable)?;
    let (trainer, outcome) = train::train(&recipe, &RunOptions::default());
    let network = trainer.network;
    outcome.map(|()| (recipe, network, model.files))
}

fn steady() -> String {
    r#"(equations: "r = input", params: { "input": 0 })"#.into()
}

impl Neurons {
    /// The inputs have no `unit`.
    fn neuron(self, unit: Option<Unit>) -> String {
        let response = match unit {
            Some(Unit::Logistic) => "1 / (1 + exp(-total))",
            Some(Unit::Tanh) => "tanh(total)",
            Some(Unit::Rectified) => "max(0, total)",
            Some(Unit::Linear) | None => "total",
        };
        let (drive, rest) = match (self, unit) {
            (Self::Rate, None) => return steady(),
            (Self::Rate, _) => {
                return format!(
                    r#"(equations: "tau * dr/dt = -r + {response}; total = input", params: {{ "input": 0, "tau": "10 ms" }})"#
                );
            }
            (_, None) => ("input".into(), ""),
            (Self::Spiking, _) => (
                format!(
                    "{response}; total = input + charge / max(1, peak * tau * (1 - exp(-t / tau))); dcharge/dt = -charge / tau"
                ),
                "",
            ),
            (Self::Integrating, _) => {
                (format!("(0.5 + {SLOPE} * input)"), r#", refractory: "1 / peak", hold: []"#)
            }
        };
        let start = if unit.is_some() { "0.5" } else { r#""uniform(0, 1)""# };
        format!(
            r#"(equations: "r = count / max(1, peak * t); dcount/dt = 0; dv/dt = peak * {drive}",
                params: {{ "input": 0, "peak": "1 kHz", "tau": "16 ms" }}, initial: {{ "v": {start} }},
                spike: (when: "v >= 1", then: "v -= 1; count += 1"{rest}))"#
        )
    }

    fn suits(self, layer: &Layer) -> bool {
        self == Self::Rate
            || layer.unit == Unit::Logistic
            || (self, layer.unit) == (Self::Spiking, Unit::Rectified)
    }
}

struct Builder<'a> {
    model: &'a mut Model,
    name: &'a Name,
}

impl Builder<'_> {
    fn name(&self, part: &str) -> Name {
        Name::new(format!("{}_{part}", self.name.text), self.name.span)
    }

    fn populate(&mut self, part: &str, size: usize, neuron: &str, params: Vec<(Name, Expr)>) {
        let (name, mut population) = (self.name(part), Item::new(Kind::Population, self.name.span));
        let neuron =
            built_in(Kind::Neuron, &format!("the neuron {}", name.text), neuron, &mut self.model.sources);
        population.set("neuron", Value::Name(name.clone()));
        population.set("size", Value::Expr(Expr::number(size as f64, name.span)));
        if !params.is_empty() {
            population.set("params", Value::Bindings(params));
        }
        self.model.network.neurons.push((name.clone(), neuron));
        self.model.network.populations.push((name, population));
    }

    /// Through the first columns of a matrix.
    fn project(&mut self, ends: [&str; 2], weights: &Matrix, columns: std::ops::Range<usize>, factor: f64) {
        let span = self.name.span;
        let numbers = (0..weights.rows)
            .flat_map(|row| columns.clone().map(move |column| factor * weights.at(row, column)));
        let (mut matrix, mut projection) = (Item::new(Kind::Matrix, span), Item::new(Kind::Projection, span));
        matrix.set(
            "rows",
            Value::Rows(Arc::new(Rows { numbers: numbers.collect(), span, ..Rows::empty(columns.len()) })),
        );
        for (field, end) in ["from", "to"].into_iter().zip(ends) {
            projection.set(field, Value::Name(self.name(end)));
        }
        projection.set("connect", Value::Item(Box::new(matrix)));
        self.model.network.projections.push(projection);
    }

    fn add_layers(&mut self, network: &Network, neurons: Neurons, params: &[(Name, Expr)]) {
        self.populate("true", 1, r#"(equations: "r = 1")"#, Vec::new());
        let own = if neurons == Neurons::Rate { &[] } else { params };
        self.populate("input", network.layers[0].sources(), &neurons.neuron(None), own.into());
        let mut below = "input";
        for Layer { name, unit, weights } in &network.layers {
            let (sources, input) = (weights.columns - 1, &format!("{name}.input"));
            self.populate(name, weights.rows, &neurons.neuron(Some(*unit)), params.into());
            self.project(["true.r", input], weights, sources..sources + 1, 1.0);
            match neurons {
                Neurons::Rate => self.project([&format!("{below}.r"), input], weights, 0..sources, 1.0),
                Neurons::Spiking => {
                    self.project([below, &format!("{name}.charge")], weights, 0..sources, 1.0)
                }
                Neurons::Integrating => {
                    self.project([below, &format!("{name}.v")], weights, 0..sources, SLOPE)
                }
            }
            below = name;
        }
    }

    fn add_examples(&mut self, recipe: &Recipe, example: &Expr) -> Result<(), Mistake> {
        let examples = recipe.task.test(recipe.key, EXAMPLES);
        let count = examples.inputs.columns;
        if count == 0 {
            return Err(Mistake::new(example.span, "the network's task holds no examples out"));
        }
        let chooser = format!(
            r#"(equations: "r = index == floor(example) - {count} * floor(example / {count})", params: {{ "example": 0 }})"#
        );
        self.populate(
            "example",
            count,
            &chooser,
            vec![(Name::new("example", example.span), example.clone())],
        );
        self.populate("target", examples.targets.rows, &steady(), Vec::new());
        self.project(["example.r", "input.input"], &examples.inputs, 0..count, 1.0);
        self.project(["example.r", "target.input"], &examples.targets, 0..count, 1.0);
        Ok(())
    }

    fn add(&mut self, item: &Item, folder: &Path) -> Result<(), Mistake> {
        let Some(Value::Name(weights)) = item.get("weights") else {
            return Err(Mistake::new(self.name.span, "a trained network needs the field `weights`"));
        };
        let (neurons, span) = match item.get("neurons") {
            Some(Value::Name(word)) => {
                let unknown = || {
                    Mistake::new(word.span, format!("`neurons` cannot be `{}`", word.text))
                        .suggest(&word.text, HOSTS)
                };
                let position = HOSTS.iter().position(|known| *known == word.text).ok_or_else(unknown)?;
                ([Neurons::Rate, Neurons::Spiking, Neurons::Integrating][position], word.span)
            }
            _ => (Neurons::Rate, Span::NONE),
        };
        let (recipe, network, files) = fetch(&weights.text, folder).map_err(|error| {
            let first =
                if let Error::Input(mistakes) = &error { mistakes.iter().next().cloned() } else { None };
            Mistake { span: weights.span, ..first.unwrap_or_else(|| Mistake::new(span, error.to_string())) }
        })?;
        if let Some(layer) = network.layers.iter().find(|layer| !neurons.suits(layer)) {
            let message = format!(
                "these neurons cannot stand for the `{}` units of the layer `{}`",
                layer.unit.name(),
                layer.name
            );
            return Err(Mistake::new(span, message).help("`rate` neurons can stand for any"));
        }
        self.model.files.extend(files);
        self.add_layers(
            &network,
            neurons,
            if let Some(Value::Bindings(params)) = item.get("params") { params } else { &[] },
        );
        if let Some(Value::Expr(example)) = item.get("example") {
            self.add_examples(&recipe, example)
        } else {
            Ok(())
        }
    }
}

/// The names of files start from `folder`.
pub(crate) fn host(model: &mut Model, folder: &Path, mistakes: &mut Vec<Mistake>) {
    for (name, item) in std::mem::take(&mut model.network.trained) {
        let outcome = (!item.damaged).then(|| Builder { model, name: &name }.add(&item, folder));
        model.damaged |= !matches!(outcome, Some(Ok(())));
        mistakes.extend(outcome.and_then(Result::err));
    }
}
