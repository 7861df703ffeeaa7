//! What a trained network has learnt, asked as a physiologist would ask it. `docs/learning.md` defines each field.

mod bars;
mod curvature;
mod fields;
mod map;
mod score;
mod units;

use super::matrix::Matrix;
use super::tasks::retina::{self, FIELD, FINENESS, REACH};
use super::tasks::{Shading, Task};
use super::training::Trainer;
use crate::measure::{Outcome, Series, Tensor};
pub(crate) use map::{Picture, curvature_map};
#[cfg(test)]
pub(super) use {curvature::Decoder, fields::Profile, units::kind};

#[derive(Default)]
pub(crate) struct Findings {
    pub measures: Vec<Outcome>,
    /// What figures are drawn from.
    pub probes: Vec<Outcome>,
}

/// A network whose training was cut short has only its record.
pub(crate) fn probe(trainer: &Trainer, is_trained: bool) -> Findings {
    let mut found = Findings::default();
    let column = |column: usize| trainer.curve.iter().map(move |point| point[column]);
    let curve = |name, place| Tensor::new(name, column(place)).over("presentations", "", column(0));
    found
        .probes
        .push(Outcome::new("learning").with_tensor(curve("training", 1)).with_tensor(curve("test", 2)));
    if !is_trained {
        return found;
    }
    let (network, task) = (&trainer.network, &trainer.recipe.task);
    let answers = network.answer(&trainer.test.inputs);
    found
        .measures
        .extend((answers.columns > 0).then(|| score::score("test", task, &answers, &trainer.test.targets)));
    found.measures.push(score::score(
        "train",
        task,
        &network.answer(&trainer.training.inputs),
        &trainer.training.targets,
    ));
    let kinds = units::probe(trainer, &mut found);
    match task {
        Task::Shading(shading) => {
            bars::probe(trainer, shading, &kinds, &mut found);
            found.measures.push(curvature::accuracy(shading, trainer.recipe.key.named("test"), &answers));
            found.probes.push(example(trainer, shading));
        }
        Task::Edges(edges) if edges.is_temporal() => fields::of_time(network, &mut found),
        Task::Edges(edges) => fields::of_space(network, edges, &mut found),
        Task::Table(_) => {}
    }
    found.probes.extend(development(trainer));
    found
}

fn development(Trainer { snapshots, .. }: &Trainer) -> Option<Outcome> {
    let first = &snapshots.first()?.1;
    let weights =
        snapshots.iter().flat_map(|(_, layer)| (0..layer.size()).flat_map(|unit| layer.field(unit)));
    let tensor = Tensor::new("weights", weights).over(
        "presentations",
        "",
        snapshots.iter().map(|(presented, _)| *presented as f64),
    );
    Some(
        Outcome::new("development")
            .with_tensor(tensor.counting("unit", first.size()).counting("source", first.sources())),
    )
}

/// The first held-out image that has an orientation to show, with the activity of every layer.
fn example(trainer: &Trainer, shading: &Shading) -> Outcome {
    let (test, surface) = (&trainer.test, |image| shading.surface(trainer.recipe.key.named("test"), image));
    let is_telling = |image: &usize| matches!(surface(*image).curvatures, [small @ ..12.0, large @ ..24.0] if large > 2.0 * small);
    let image = (0..test.inputs.columns).find(is_telling).unwrap_or(0);
    let places = || (-REACH..=REACH).map(|at| FIELD * f64::from(at) / f64::from(FINENESS));
    let (across, up): (Vec<f32>, Vec<f32>) =
        places().rev().flat_map(|y| places().map(move |x| (x as f32, y as f32))).unzip();
    let mut pixels = vec![0.0; across.len()];
    surface(image).shade(1.0, [&across, &up], &mut pixels);
    let (mut inputs, mut activities) = (Matrix::default(), Vec::new());
    inputs.gather(&test.inputs, image..image + 1);
    trainer.network.propagate(&inputs, &mut activities);
    let picture = Tensor::new("image", pixels.into_iter().map(f64::from))
        .over("y", "deg", places().rev())
        .over("x", "deg", places());
    let centres = Series::new("cell").with_column("cell_x", "deg", retina::centres().map(|[x, _]| FIELD * x));
    let outcome = Outcome::new("example").with_count("number", image).with_tensor(picture);
    let outcome =
        outcome.with_series(centres.with_column("cell_y", "deg", retina::centres().map(|[_, y]| FIELD * y)));
    let layers =
        trainer.network.layers.iter().zip(&activities).map(|(layer, activity)| (&*layer.name, activity, 0));
    [("input", &inputs, 0)].into_iter().chain(layers).chain([("target", &test.targets, image)]).fold(
        outcome,
        |outcome, (name, matrix, column)| {
            outcome.with_tensor(
                Tensor::new(name, matrix.values(column)).counting(&format!("{name}.unit"), matrix.rows),
            )
        },
    )
}
