//! A model at every point of a grid of values.
//!
//! Rows come from a crew that runs the points, or from shards, and are stored in order, in rounds. So neither the
//! result nor the memory depends on how many threads or shards there are.

mod crew;
mod journal;
mod ledger;
mod merge;
mod plan;
mod row;
mod slurm;
mod transitions;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::output;
use super::run::RunOptions;
use crate::blocks::blocks;
use crate::error::{Error, Result};
use crate::measure::Outcome;
use crate::model::Model;
use crate::solver::Statistics;
use crate::store::{Field, GridLayout, ResultWriter, Section, Shard, Status};
use crew::Crew;
use journal::Journal;
use ledger::Ledger;
pub use merge::merge;
use plan::Plan;
use row::Row;
pub(crate) use slurm::{Job, Slurm};
use transitions::Transitions;

/// About how many points a round has for each thread.
const ROUND: usize = 4096;

/// What to sweep. Whatever is left at its default is taken from the model's own `study`, if that is a sweep.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sweep {
    /// An axis each: `rf=1k..400k:100`, `c=1n..1u:31:log` or `gain=1,2,5`.
    pub vary: Vec<String>,
    /// How often to run each point, with other random numbers.
    pub trials: Option<usize>,
    /// Whether to carry the state along the last axis and back.
    pub both_ways: bool,
    /// Whether to store each point's traces and spikes. The points then share no SIMD registers.
    pub keep_traces: bool,
    /// Runs only this share of the points, for [`merge`] to join with the others.
    pub shard: Option<Shard>,
    /// Whether to take the points that an earlier run of this sweep has saved beside the same output.
    pub resume: bool,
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
    /// The model's title.
    pub title: String,
    /// The result file, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// The axes and the fields. A shard has one axis, `point`.
    pub layout: GridLayout,
    /// Each field's value at every point; empty if there are over 100,000, which only the result file holds.
    pub values: Vec<Vec<f64>>,
    /// The changes of regime along the last axis.
    pub transitions: Vec<Outcome>,
    /// Which share of the sweep this is, if not all.
    pub shard: Option<Shard>,
    /// How many points were taken from an earlier run.
    pub resumed: usize,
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

    fn drawn(self, options: &RunOptions) -> Result<Self> {
        let has_values = self.failed < self.layout.points();
        Ok(Self { figure: output::draw(self.output.as_deref().filter(|_| has_values), options)?, ..self })
    }
}

/// Where the rows of a sweep come from.
trait Supply {
    /// Those of a round of chains, in any order; and why there are no more, if some are missing.
    fn rows(&mut self, chains: Range<usize>, pool: &rayon::ThreadPool) -> (Vec<Row>, Result<()>);
    /// Those of the measures, once any point has succeeded.
    fn fields(&self) -> Option<&[Field]>;
    /// Does nothing unless traces are kept.
    fn copy_traces(&mut self, point: usize, writer: &mut ResultWriter) -> Result<()>;
}

/// A sweep's result in the making.
struct Gathering<'a> {
    plan: &'a Plan,
    /// For one point.
    options: RunOptions,
    pool: rayon::ThreadPool,
    writer: Option<ResultWriter>,
    ledger: Ledger<'a>,
}

impl<'a> Gathering<'a> {
    fn new(plan: &'a Plan, options: &RunOptions, writer: Option<ResultWriter>) -> Result<Self> {
        let width = if plan.keeps_traces { 1 } else { plan.width };
        let threads =
            options.threads().min(plan.own(0..plan.chains()).len().div_ceil(width)).min(plan.copies).max(1);
        let own = if threads > 1 { Some(NonZeroUsize::MIN) } else { options.threads };
        let options = RunOptions { threads: own, progress: None, ..options.clone() };
        Ok(Self { plan, options, pool: RunOptions::pool(threads)?, writer, ledger: Ledger::new(plan) })
    }

    fn gather(self, supply: &mut dyn Supply) -> Result<Swept> {
        let Self { plan, options, pool, mut writer, mut ledger } = self;
        let (started, threads, mut transitions) =
            (Instant::now(), pool.current_num_threads(), Transitions::default());
        // The trials of a chain share their stretch of the grid.
        let together = if plan.both_ways { plan.trials } else { 1 };
        let round = (ROUND / plan.chain_length()).max(plan.width)
            * threads
            * plan.shard.map_or(1, |shard| shard.count);
        let outcome = blocks(0..plan.chains(), round.next_multiple_of(together)).try_for_each(|chains| {
            let (mut rows, outcome) = supply.rows(chains, &pool);
            rows.sort_by_key(|row| row.point);
            for row in rows {
                ledger.add(&row, supply.fields(), &mut writer)?;
                writer.iter_mut().try_for_each(|writer| supply.copy_traces(row.point, writer))?;
                transitions.observe(plan, row);
            }
            outcome
        });
        let mut notes = [plan.notes.clone(), ledger.end(&mut writer)?].concat();
        let Ledger { layout, values, failed, failures, statistics, remarks, .. } = ledger;
        if let Some((shard, writer)) = plan.shard.zip(writer.as_mut()) {
            let state = merge::State { notes: plan.notes.clone(), remarks, origins: transitions.origins() };
            writer.mark_shard(shard, &serde_json::to_string(&state).expect("the state has no maps"))?;
        }
        let (transitions, note) = match plan.shard {
            Some(_) => Default::default(),
            None => pool.install(|| transitions.conclude(plan, &options)),
        };
        notes.extend(note);
        writer.iter_mut().try_for_each(|writer| writer.write_outcomes(Section::Transitions, &transitions))?;
        let status = outcome
            .and_then(|()| options.go_on())
            .map(|()| if failed > 0 { Status::Incomplete } else { Status::Complete });
        Ok(Swept {
            title: plan.model.title.clone(),
            output: output::close(writer, status, &[notes.clone(), failures.clone()].concat())?,
            figure: None,
            layout,
            values,
            transitions,
            shard: plan.shard,
            resumed: 0,
            failed,
            failures,
            notes,
            statistics,
            threads,
            build_time: Duration::ZERO,
            run_time: started.elapsed(),
        })
    }
}

impl Model {
    /// Runs the model at every point of a grid, and takes its measures there.
    ///
    /// A point that fails is marked and counted, and is no error. Each result has the bits of a single run. If the result
    /// is stored, the points are saved beside it as they are done, for [`Sweep::resume`].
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
        let suffix =
            plan.shard.map(|Shard { index, count }| format!(".{index}-of-{count}")).unwrap_or_default();
        let writer = output::open_named(&plan.model, &(output::stem(self) + &suffix), options)?;
        if sweep.resume && writer.is_none() {
            return Err(Error::input("progress is saved beside the result, so resuming needs an output"));
        }
        let gathering = Gathering::new(plan, options, writer)?;
        let journal = gathering
            .writer
            .as_ref()
            .map(|writer| Journal::open(plan, writer.target(), sweep.resume))
            .transpose()?;
        let starts_afresh = sweep.resume && !journal.as_ref().is_some_and(Journal::has_rows);
        let (build_time, for_a_point) = (started.elapsed(), gathering.options.clone());
        let mut crew = Crew::new(plan, [options, &for_a_point], journal);
        let swept = gathering.gather(&mut crew);
        crew.journal.into_iter().for_each(|journal| journal.close(swept.is_ok()));
        let mut swept = Swept { build_time, resumed: crew.resumed, ..swept? };
        swept.notes.extend(
            starts_afresh
                .then(|| "no progress of this sweep was saved, so it started from its first point".into()),
        );
        swept.drawn(options)
    }
}
