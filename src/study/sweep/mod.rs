//! A model at every point of a grid of values.
//!
//! Threads take a batch of points at a time, and the results are stored in order, in rounds. So neither the result
//! nor the memory depends on how many there are of either.

mod ledger;
mod plan;
mod transitions;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::batch::{self, Variant};
use super::checked::Checked;
use super::output;
use super::run::{Run, RunOptions};
use super::session::{Carried, Session};
use crate::blocks::blocks;
use crate::error::Result;
use crate::measure::Outcome;
use crate::model::Model;
use crate::solver::Statistics;
use crate::store::{Field, GridLayout, ResultWriter, Section, Status};
use ledger::{Ledger, Row};
use plan::Plan;
use transitions::Transitions;

/// About how many points a round has for each thread.
const ROUND: usize = 4096;
/// Refining more changes of regime than this could take longer than the sweep.
const MOST_REFINED: usize = 32;

/// What to sweep. Whatever is left at its default is taken from the model's own `study`, if that is a sweep.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sweep {
    /// An axis each: `rf=1k..400k:100`, `c=1n..1u:31:log` or `gain=1,2,5`.
    pub vary: Vec<String>,
    /// How often to run each point, with other random numbers.
    pub trials: Option<usize>,
    /// Whether to carry the state along the last axis and back.
    pub both_ways: bool,
    /// Whether to store each point's traces and spikes. The points are then run one by one.
    pub keep_traces: bool,
}

impl Sweep {
    /// Over these axes, with nothing else asked for.
    pub fn over(axes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { vary: axes.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// What a sweep that ran to its end found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Swept {
    /// The result file, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// The axes and the fields.
    pub layout: GridLayout,
    /// Each field's value at every point; empty if there are over 100,000, which only the result file holds.
    pub values: Vec<Vec<f64>>,
    /// The changes of regime along the last axis.
    pub transitions: Vec<Outcome>,
    /// How many points failed.
    pub failed: usize,
    /// The first few of those, each with its place and reason.
    pub failures: Vec<String>,
    /// What the user should know about how the result came about.
    pub notes: Vec<String>,
    /// The solver's work on all points.
    pub statistics: Statistics,
    /// The number of threads that ran them.
    pub threads: usize,
    /// The time taken to check the sweep and open the result file.
    pub build_time: Duration,
    /// The time taken to run, measure and record.
    pub run_time: Duration,
}

impl Swept {
    /// The values of a field such as `dominance.period`.
    pub fn field(&self, name: &str) -> Option<&[f64]> {
        self.values
            .get(self.layout.fields.iter().position(|field| field.column.name == name)?)
            .map(Vec::as_slice)
    }
}

/// What the threads share.
struct Crew<'a> {
    plan: &'a Plan,
    whole: &'a RunOptions,
    /// For one point.
    options: RunOptions,
    fields: OnceLock<Vec<Field>>,
    done: AtomicUsize,
}

/// The rows of some chains, and why there are no more if some are missing.
type Harvest = (Vec<Row>, Result<()>);

impl Crew<'_> {
    /// Takes some chains through their points side by side. `run` is given the points too.
    fn follow(
        &self,
        chains: Range<usize>,
        variants: &mut Vec<Variant>,
        mut run: impl FnMut(&mut [Variant], &[usize]) -> Vec<Result<Run>>,
    ) -> Harvest {
        let plan = self.plan;
        variants.resize_with(chains.len(), || Variant { model: plan.model_at(0), carried: None });
        variants.iter_mut().for_each(|variant| variant.carried = plan.both_ways.then(Carried::default));
        let (mut rows, mut last_told) = (Vec::<Row>::new(), vec![None::<usize>; chains.len()]);
        let outcome = (0..plan.chain_length()).try_for_each(|link| {
            self.options.go_on()?;
            let points: Vec<usize> = chains.clone().map(|chain| plan.link(chain, link)).collect();
            variants
                .iter_mut()
                .zip(&points)
                .for_each(|(variant, point)| plan.pose(&mut variant.model, *point));
            for (lane, outcome) in run(variants, &points).into_iter().enumerate() {
                let mut row = Row::new(points[lane], outcome, &self.fields)?;
                if row.regime.is_some() {
                    row.carried = variants[lane].carried.clone().map(Box::new);
                    if let Some(earlier) = last_told[lane]
                        .replace(rows.len())
                        .filter(|earlier| rows[*earlier].regime == row.regime)
                    {
                        rows[earlier].carried = None;
                    }
                }
                rows.push(row);
            }
            self.whole.report(
                self.done.fetch_add(points.len(), Ordering::Relaxed) + points.len(),
                plan.layout.points(),
            );
            Ok(())
        });
        (rows, outcome)
    }

    fn keep(&self, chain: usize, writer: &mut ResultWriter) -> Harvest {
        self.follow(chain..chain + 1, &mut Vec::new(), |variants, points| {
            let Variant { model, carried } = &mut variants[0];
            let mut perform = || {
                writer.enter_point(points[0])?;
                let (run, outcome) = Session::perform(
                    &Checked::new(model, Vec::new())?,
                    &self.options,
                    Some(writer),
                    carried.as_mut(),
                );
                outcome.map(|()| run)
            };
            vec![perform()]
        })
    }

    fn share_out(&self, chains: Range<usize>) -> Vec<Harvest> {
        let batches: Vec<Range<usize>> = blocks(chains, self.plan.width).collect();
        let follow = |variants: &mut _, chains| {
            self.follow(chains, variants, |variants, _| batch::run(variants, &self.options))
        };
        batches.into_par_iter().with_max_len(1).map_init(Vec::new, follow).collect()
    }
}

impl Model {
    /// Runs the model at every point of a grid, and takes its measures there.
    ///
    /// A point that fails is marked and counted, and is no error. Each result has the bits of a single run.
    ///
    /// ```
    /// use astable::{Model, RunOptions, Sweep};
    ///
    /// let swept = Model::bundled("astable")?.sweep(&Sweep::over(["rf=43k,400k"]), &RunOptions::default())?;
    /// assert!((swept.field("dominance.period").unwrap()[0] - 2.661).abs() < 1e-3);
    /// assert_eq!(swept.transitions[0].text("to"), Some("fusion"));
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn sweep(&self, sweep: &Sweep, options: &RunOptions) -> Result<Swept> {
        let started = Instant::now();
        let plan = &Plan::new(self, sweep, options.seed)?;
        let mut writer = output::open(&plan.model, options)?;
        let (chains, is_keeping) =
            (plan.layout.points() / plan.chain_length(), plan.keeps_traces && writer.is_some());
        let threads = if is_keeping {
            1
        } else {
            options.threads().min(chains.div_ceil(plan.width)).min(plan.copies).max(1)
        };
        let pool = RunOptions::pool(threads)?;
        let own = if threads > 1 { Some(std::num::NonZeroUsize::MIN) } else { options.threads };
        let crew = Crew {
            plan,
            whole: options,
            options: RunOptions { threads: own, progress: None, ..options.clone() },
            fields: OnceLock::new(),
            done: AtomicUsize::new(0),
        };
        let build_time = started.elapsed();

        let (mut ledger, mut transitions) = (Ledger::new(plan), Transitions::default());
        // The trials of a chain share their stretch of the grid.
        let together = if plan.both_ways { plan.trials } else { 1 };
        let round = ((ROUND / plan.chain_length()).max(plan.width) * threads).next_multiple_of(together);
        let mut outcome = blocks(0..chains, round).try_for_each(|chains| {
            let harvests = match writer.as_mut().filter(|_| is_keeping) {
                Some(writer) => chains.map(|chain| crew.keep(chain, writer)).collect(),
                None => pool.install(|| crew.share_out(chains)),
            };
            let (rows, outcomes): (Vec<_>, Vec<_>) = harvests.into_iter().unzip();
            let mut rows: Vec<Row> = rows.into_iter().flatten().collect();
            rows.sort_by_key(|row| row.point);
            for row in rows {
                ledger.add(&row, crew.fields.get(), &mut writer)?;
                transitions.observe(plan, row);
            }
            outcomes.into_iter().collect::<Result<()>>()
        });
        let refined = transitions.found.par_iter_mut().take(MOST_REFINED);
        pool.install(|| refined.for_each(|transition| transition.refine(plan, &crew.options)));
        outcome = outcome.and_then(|()| options.go_on());

        let mut notes = [plan.notes.clone(), ledger.end(&mut writer)?].concat();
        if transitions.found.len() > MOST_REFINED {
            let listed = if transitions.are_too_many {
                format!(", and only the first {} are listed", transitions.found.len())
            } else {
                String::new()
            };
            notes.push(format!("the first {MOST_REFINED} changes of regime are refined{listed}"));
        }
        let transitions: Vec<Outcome> = (1..)
            .zip(&transitions.found)
            .map(|(number, found): (u32, _)| found.outcome(plan, &number.to_string()))
            .collect();
        writer.iter_mut().try_for_each(|writer| writer.write_outcomes(Section::Transitions, &transitions))?;
        let Ledger { layout, values, failed, failures, statistics, .. } = ledger;
        let run_time = started.elapsed() - build_time;
        let status = if failed > 0 { Status::Incomplete } else { Status::Complete };
        let output =
            output::close(writer, outcome.map(|()| status), &[notes.clone(), failures.clone()].concat())?;
        let figure = if failed < layout.points() { output::draw(output.as_deref(), options)? } else { None };
        Ok(Swept {
            output,
            figure,
            layout,
            values,
            transitions,
            failed,
            failures,
            notes,
            statistics,
            threads,
            build_time,
            run_time,
        })
    }
}
