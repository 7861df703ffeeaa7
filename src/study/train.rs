//! Training a feedforward network, and probing it.

use std::time::Instant;

use super::run::{Run, RunOptions};
use super::session::Session;
use crate::error::{Breakdown, Error, Result};
use crate::learn::{self, Halt, Layer, Recipe, Trainer};
use crate::measure::Tensor;
use crate::model::Model;
use crate::store::Section;

/// The trainer, and whether it came to its end.
pub(super) fn train<'a>(recipe: &'a Recipe, options: &RunOptions) -> (Trainer<'a>, Result<()>) {
    let mut trainer = Trainer::new(recipe);
    let outcome = trainer.train(&mut |presented| {
        options.report(presented, recipe.presentations);
        !options.is_interrupted()
    });
    let outcome = outcome.map_err(|halt| match halt {
        Halt::Stopped => Error::Interrupted { partial: None },
        Halt::Diverged(sign) => Error::Run(Box::new(Breakdown {
            time: 0.0,
            moment: format!("after {} presentations", trainer.presented),
            node: None,
            device: None,
            cause: format!("the training has diverged: {sign}; lower the rule's `rate`, or bring the inputs to a size of about one"),
            partial: None,
        })),
    });
    (trainer, outcome)
}

pub(super) fn run(session: &mut Session, recipe: &Recipe) -> Result<()> {
    let (started, options) = (Instant::now(), session.options);
    let (trainer, found, outcome) = RunOptions::pool(options.threads())?.install(|| {
        let (trainer, outcome) = train(recipe, options);
        let found = learn::probe(&trainer, outcome.is_ok());
        (trainer, found, outcome)
    });
    if outcome.is_ok() && trainer.presented > 0 && !trainer.has_learnt() {
        let note =
            "the network answers no better than a constant would; try more `presentations` or another `rate`";
        session.findings.notes.push(note.into());
    }
    session.findings.notes.extend(recipe.task.notes());
    session.findings.outcomes = found.measures.into_iter().map(Some).collect();
    (session.synapses, session.statistics.steps) = (recipe.weight_count() as u64, trainer.presented as u64);
    if let Some(writer) = &mut session.writer {
        let mut layers: Vec<_> = trainer.network.layers.iter().map(Layer::outcome).collect();
        if !recipe.task.headings().is_empty() {
            layers[0] = layers[0].clone().with_text("inputs", &recipe.task.headings().join(","));
        }
        if recipe.task.rescaled() > 0 {
            let scales = || (0..recipe.task.inputs()).map(|input| recipe.task.scale(input));
            let centres = Tensor::new("input_centre", scales().map(|scale| scale.centre));
            let tensors = [centres, Tensor::new("input_gain", scales().map(|scale| scale.gain))];
            layers[0].tensors.extend(tensors.map(|tensor| tensor.counting("column", recipe.task.inputs())));
        }
        writer.write_outcomes(Section::Weights, &layers)?;
        writer.write_outcomes(Section::Probes, &found.probes)?;
    }
    session.set_up = started.elapsed().saturating_sub(trainer.time);
    outcome
}

impl Model {
    /// Whether it is a feedforward network to train.
    pub fn trains(&self) -> bool {
        self.training.is_some()
    }

    /// Trains the model's feedforward network, and probes it. A stored result holds the weights.
    ///
    /// ```
    /// let run = astable::Model::bundled("shading")?.train(&Default::default())?;
    /// assert!(run.measure("test").and_then(|test| test.number("median")) > Some(0.84));
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn train(&self, options: &RunOptions) -> Result<Run> {
        if self.training.is_none() {
            return Err(Error::input(
                "the model has no `train` section; `astable new shading` writes one that has",
            ));
        }
        self.run(options)
    }
}
