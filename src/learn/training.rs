//! Presents the examples, and keeps a record of how the learning went.

use std::time::{Duration, Instant};

use rand::seq::SliceRandom;

use super::adam::Adam;
use super::matrix::Matrix;
use super::network::{Layer, Network};
use super::online::{Online, Step};
use super::recipe::{Recipe, Rule, Schedule};
use super::tasks::Examples;

/// The presentations between two looks at the weights' health, when each is learnt from by itself.
const RUN: usize = 100;
/// The points on the learning curve.
const CHECKPOINTS: usize = 50;
/// Those at which the first layer is kept, unless it has too many weights to draw.
const SNAPSHOTS: [usize; 6] = [1, 2, 5, 10, 25, CHECKPOINTS];
const MOST_WEIGHTS_KEPT: usize = 20_000;
/// The learning curve is measured on no more of the held-out examples.
const MOST_WATCHED: usize = 1000;

/// Why training has ended early.
pub(crate) enum Halt {
    Stopped,
    Diverged(String),
}

enum Learner {
    Online(Online),
    Batched(Box<Adam>),
}

pub(crate) struct Trainer<'a> {
    pub recipe: &'a Recipe,
    pub network: Network,
    pub(super) training: Examples,
    pub(super) test: Examples,
    /// Presentations, with the mean squared error of those since the last point and that of held-out examples.
    pub(super) curve: Vec<[f64; 3]>,
    /// Presentations, with the first layer.
    pub(super) snapshots: Vec<(usize, Layer)>,
    pub presented: usize,
    /// Spent on learning alone.
    pub time: Duration,
    learner: Learner,
}

pub(super) fn mean_square_error(outputs: &Matrix, targets: &Matrix) -> f64 {
    let square = |example| {
        outputs
            .values(example)
            .zip(targets.values(example))
            .map(|(output, target)| (output - target).powi(2))
            .sum::<f64>()
    };
    (0..outputs.columns).map(square).sum::<f64>() / (outputs.columns * outputs.rows) as f64
}

impl Recipe {
    fn rate_at(&self, presented: usize) -> f64 {
        let share = presented as f64 / self.presentations as f64;
        self.rate
            * match self.schedule {
                Schedule::Constant => 1.0,
                Schedule::Ramp => (2.0 - 2.0 * share).min(1.0),
                Schedule::Cosine => 0.5 + 0.5 * libm::cos(std::f64::consts::PI * share),
            }
    }

    pub(super) fn step_at(&self, presented: usize) -> Step {
        let rate = self.rate_at(presented);
        let (smoothing, margin, kept) = match self.rule {
            Rule::Smoothed { smoothing, margin } => (smoothing, margin, [1.0 - self.decay; 2]),
            _ => (0.0, 0.0, [1.0 - rate * self.decay, 1.0]),
        };
        Step {
            rate: rate as f32,
            smoothing: smoothing as f32,
            kept: kept.map(|kept| kept as f32),
            margin: margin as f32,
        }
    }
}

impl<'a> Trainer<'a> {
    /// Makes the examples, on the threads of the current pool.
    pub fn new(recipe: &'a Recipe) -> Self {
        let (network, ties) = recipe.start();
        let learner = match recipe.rule {
            Rule::Adam { .. } => Learner::Batched(Box::new(Adam::new(&network, ties, recipe.loss))),
            _ => Learner::Online(Online::new(&network, ties, recipe.loss)),
        };
        let (training, test) =
            (recipe.task.training(recipe.key, 0), recipe.task.test(recipe.key, usize::MAX));
        Self {
            recipe,
            network,
            training,
            test,
            curve: Vec::new(),
            snapshots: Vec::new(),
            presented: 0,
            time: Duration::ZERO,
            learner,
        }
    }

    /// `go_on` is told how many presentations are done.
    pub fn train(&mut self, go_on: &mut dyn FnMut(usize) -> bool) -> Result<(), Halt> {
        let recipe = self.recipe;
        let mut watched = Matrix::default();
        watched.gather(&self.test.inputs, 0..self.test.inputs.columns.min(MOST_WATCHED));
        let first_error = self.note(&watched, f64::NAN, true);
        let (mut squares, mut since, mut passed) = (0.0, 0, 0);
        let mut order: Vec<usize> = (0..self.training.inputs.columns).collect();
        for pass in 0..recipe.presentations.div_ceil(order.len()) as u64 {
            let mut started = Instant::now();
            if pass > 0 && recipe.task.is_endless() {
                self.training = recipe.task.training(recipe.key, pass);
            }
            order.shuffle(&mut recipe.key.named("order").at(pass).generator());
            let length = if let Rule::Adam { batch } = recipe.rule {
                batch
            } else {
                RUN.min(recipe.presentations.div_ceil(CHECKPOINTS))
            };
            for run in order[..order.len().min(recipe.presentations - self.presented)].chunks(length) {
                let own = self.teach(run);
                (squares, since, self.presented) =
                    (squares + own, since + run.len(), self.presented + run.len());
                let error = own / (run.len() * self.training.targets.rows) as f64;
                if !(0.0..1e12 * first_error.max(1.0)).contains(&error) {
                    return Err(Halt::Diverged("the error has grown without bound".into()));
                }
                if !go_on(self.presented) {
                    return Err(Halt::Stopped);
                }
                let reached = self.presented * CHECKPOINTS / recipe.presentations;
                if reached > passed {
                    self.time += started.elapsed();
                    let error = squares / (since * self.training.targets.rows) as f64;
                    self.note(
                        &watched,
                        error,
                        SNAPSHOTS.iter().any(|point| (passed + 1..=reached).contains(point)),
                    );
                    (squares, since, passed, started) = (0.0, 0, reached, Instant::now());
                }
            }
            self.time += started.elapsed();
        }
        self.check_health().map_err(Halt::Diverged)
    }

    fn teach(&mut self, run: &[usize]) -> f64 {
        let Self { recipe, network, training, presented, .. } = self;
        match &mut self.learner {
            Learner::Online(online) => {
                let steps: Vec<_> = (*presented..)
                    .zip(run)
                    .map(|(number, example)| (*example, recipe.step_at(number)))
                    .collect();
                online.teach(network, training, &steps)
            }
            Learner::Batched(adam) => adam.teach(
                network,
                training,
                run,
                recipe.rate_at(*presented),
                recipe.step_at(*presented).kept[0],
            ),
        }
    }

    /// Adds a point to the learning curve, and returns the held-out error.
    fn note(&mut self, watched: &Matrix, error: f64, keeps_layer: bool) -> f64 {
        let held_out = mean_square_error(&self.network.answer(watched), &self.test.targets);
        self.curve.push([self.presented as f64, error, held_out]);
        let first = &self.network.layers[0];
        if keeps_layer && first.size() * first.sources() <= MOST_WEIGHTS_KEPT {
            self.snapshots.push((self.presented, first.clone()));
        }
        held_out
    }

    /// Units that saturate hide a divergence: the weights leap, the slopes vanish, and the error stays bounded.
    fn check_health(&self) -> Result<(), String> {
        /// No start gives a weight of this size, and learning that fails at a sane rate does not either.
        const LEAPT: f32 = 10.0;
        let weights = || self.network.layers.iter().flat_map(|layer| layer.weights.numbers());
        if !weights().all(|weight| weight.is_finite()) {
            return Err("the weights have grown without bound".into());
        }
        let largest = weights().fold(0.0, |largest, weight| weight.abs().max(largest));
        if self.presented > 0 && largest > LEAPT && !self.has_learnt() {
            return Err(format!(
                "the weights have leapt to {largest:.3e}, and the answers are no better than a constant"
            ));
        }
        Ok(())
    }

    /// Whether it answers its own examples better than their mean would.
    pub fn has_learnt(&self) -> bool {
        let (mut inputs, targets) = (Matrix::default(), &self.training.targets);
        inputs.gather(&self.training.inputs, 0..targets.columns.min(5 * MOST_WATCHED));
        let means: Vec<f64> = (0..targets.rows)
            .map(|row| targets.row(row).take(inputs.columns).sum::<f64>() / inputs.columns as f64)
            .collect();
        let constant = Matrix::from_fn(targets.rows, inputs.columns, |row, _| means[row] as f32);
        mean_square_error(&self.network.answer(&inputs), targets)
            < mean_square_error(&constant, targets) + 1e-9
    }
}
