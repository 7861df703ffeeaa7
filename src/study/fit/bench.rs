//! Runs the candidates of a fit under every condition, in lanes and on threads.

use std::cell::Cell;

use rayon::prelude::*;

use super::Free;
use super::goal::{Condition, Goal};
use super::search::{self, Place, Residuals};
use crate::blocks::blocks;
use crate::error::Result;
use crate::lanes::BATCH;
use crate::measure::Outcome;
use crate::model::Model;
use crate::random::Key;
use crate::study::batch::{self, Variant};
use crate::study::checked::Checked;
use crate::study::run::RunOptions;

/// A full run of a noisy model has about so many episodes.
const EPISODES: f64 = 300.0;
/// The length, in full runs, of those that tell how close the fit has come.
pub(super) const LAST_LENGTH: f64 = 3.0;

pub(super) struct Bench<'a> {
    /// Under the first condition, with its own measures.
    pub plain: Model,
    /// One for each condition.
    models: Vec<Model>,
    /// How long a full run of a noisy model is; else zero.
    duration: f64,
    free: &'a [Free],
    goal: &'a Goal,
    pool: rayon::ThreadPool,
    whole: &'a RunOptions,
    /// For one run.
    pub options: RunOptions,
    width: usize,
    pub runs: Cell<usize>,
    /// In full runs of every condition: those done, and those expected.
    work: (Cell<f64>, f64),
}

pub(super) fn pose(model: &Model, free: &[Free], place: &Place) -> Model {
    let mut model = model.clone();
    free.iter().zip(place).for_each(|(free, share)| free.varied.assign(&mut model, free.value(*share)));
    model
}

/// To a round duration, which is a whole number of any usual step.
fn lengthened(mut model: Model, needed: f64) -> Result<Model> {
    if needed > 0.0 && Checked::new(&model, Vec::new())?.netlist.longest_duration() < needed * (1.0 - 1e-12) {
        let grain = libm::pow(10.0, libm::log10(needed).floor() - 1.0);
        model.set_duration(&format!("{:.2e} s", (needed / grain - 1e-9).ceil() * grain))?;
    }
    Ok(model)
}

impl<'a> Bench<'a> {
    pub fn new(
        model: &Model,
        free: &'a [Free],
        goal: &'a Goal,
        is_noisy: bool,
        whole: &'a RunOptions,
    ) -> Result<Self> {
        let model = lengthened(
            model.clone(),
            goal.traces.iter().map(|(_, trace)| trace.span().end).fold(0.0, f64::max),
        )?;
        let under = |(index, condition): (usize, &Condition)| {
            let mut model = model.clone();
            for (name, value) in &condition.settings {
                model.set(&model.spelling_of(name).unwrap_or(name.clone()), &format!("{value:e}"))?;
            }
            // Conditions get random numbers of their own, so that their errors are independent.
            model.seed = if index == 0 {
                model.seed
            } else {
                Key::new(model.seed).named("condition").at(index as u64).as_seed()
            };
            Ok(model)
        };
        let mut models: Vec<Model> = goal.conditions.iter().enumerate().map(under).collect::<Result<_>>()?;
        let plain = models[0].clone();
        models.iter_mut().try_for_each(|model| goal.equip(model))?;
        let means = goal
            .conditions
            .iter()
            .flat_map(|condition| &condition.aims)
            .filter(|aim| aim.unit == "s" && is_noisy);
        Ok(Self {
            width: if Checked::new(&models[0], Vec::new())?.suits_lanes() { BATCH } else { 1 },
            duration: (EPISODES * crate::measure::average(means.map(|aim| aim.value))).max(0.0),
            pool: RunOptions::pool(whole.threads())?,
            options: RunOptions {
                threads: Some(std::num::NonZeroUsize::MIN),
                interrupt: whole.interrupt.clone(),
                ..RunOptions::default()
            },
            runs: Cell::new(0),
            work: (Cell::new(0.0), search::expected_runs(free.len(), is_noisy) + 2.0 * LAST_LENGTH),
            plain,
            models,
            free,
            goal,
            whole,
        })
    }

    /// For each place and within it each condition, what `take` makes of the measures.
    fn run<T: Send>(
        &self,
        places: &[Place],
        length: f64,
        take: impl Fn(usize, Result<Vec<Outcome>>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let models: Vec<Model> = self
            .models
            .iter()
            .map(|model| lengthened(model.clone(), length * self.duration))
            .collect::<Result<_>>()?;
        let (conditions, count, free, options) =
            (models.len(), places.len() * models.len(), self.free, &self.options);
        let batches = count.div_ceil(self.width).next_multiple_of(self.pool.current_num_threads()).max(1);
        let batches: Vec<_> = blocks(0..count, count.div_ceil(batches).max(1)).collect();
        let perform = |jobs: std::ops::Range<usize>| {
            let variant = |job: usize| Variant {
                model: pose(&models[job % conditions], free, &places[job / conditions]),
                carried: None,
            };
            let runs = batch::run(&mut jobs.clone().map(variant).collect::<Vec<_>>(), options);
            runs.into_iter()
                .zip(jobs)
                .map(|(run, job)| take(job % conditions, run.map(|run| run.measures)))
                .collect::<Vec<_>>()
        };
        let found =
            self.pool.install(|| batches.into_par_iter().with_max_len(1).flat_map_iter(perform).collect());
        let (done, expected) = &self.work;
        self.runs.update(|runs| runs + count);
        done.update(|done| done + length * places.len() as f64);
        self.whole.report((100.0 * done.get() / expected).min(99.0) as usize, 100);
        self.options.go_on().map(|()| found)
    }

    pub fn residuals(&self, places: &[Place], length: f64) -> Result<Vec<Residuals>> {
        let goal = self.goal;
        let found =
            self.run(places, length, |condition, measures| goal.residuals(condition, &measures.ok()?))?;
        let joined = |parts: &[Option<Vec<f64>>]| {
            Some(parts.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()?.concat().into())
        };
        Ok(found.chunks(self.models.len()).map(joined).collect())
    }

    /// Those of each condition.
    pub fn measures(&self, place: &Place) -> Result<Vec<Vec<Outcome>>> {
        self.run(std::slice::from_ref(place), LAST_LENGTH, |_, measures| measures)?.into_iter().collect()
    }
}
