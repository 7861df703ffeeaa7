//! Running every analysis of a model, into one result file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::checked::Checked;
use super::output;
use super::session::Session;
use crate::error::{Error, Result};
use crate::measure::Outcome;
use crate::model::Model;
use crate::model::schema::Kind;
use crate::solver::Statistics;
use crate::store::{Column, Section, Status};

/// Is told, from any thread, how many of how many points or presentations are done.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(usize, usize) + Send + Sync>);

impl std::fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Progress")
    }
}

/// Is asked at every step, from any thread, whether to stop. Once it has said yes it must go on saying so.
#[derive(Clone)]
pub struct Interrupt(pub Arc<dyn Fn() -> bool + Send + Sync>);

impl From<Arc<AtomicBool>> for Interrupt {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(Arc::new(move || flag.load(Ordering::Relaxed)))
    }
}

impl std::fmt::Debug for Interrupt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Interrupt")
    }
}

/// Where a run stores its result.
#[derive(Clone, Debug, Default)]
pub enum Output {
    /// Nowhere: only the measures are taken.
    #[default]
    None,
    /// In a new file in this folder, named after the model.
    Folder(PathBuf),
    /// In this file, which is replaced only once the result is whole.
    File(PathBuf),
}

/// How to run a model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Where the result goes.
    pub output: Output,
    /// Where to draw the stored result, as `.svg` or `.png`.
    pub figure: Option<PathBuf>,
    /// Replaces the model's seed of all random numbers. The one used is stored with the result.
    pub seed: Option<u64>,
    /// The most threads to use; by default, one for each processor, or for each that Slurm has allotted. Results do not depend on it.
    pub threads: Option<std::num::NonZeroUsize>,
    /// Whether to compress the stored traces.
    pub compress: bool,
    /// The command line to note in the result.
    pub command: String,
    /// Can stop the run, which keeps what it has done.
    pub interrupt: Option<Interrupt>,
    /// Follows a sweep or a training.
    pub progress: Option<Progress>,
}

impl RunOptions {
    /// The defaults, with the result stored in `file`.
    pub fn storing(file: impl AsRef<Path>) -> Self {
        Self { output: Output::File(file.as_ref().into()), ..Self::default() }
    }

    /// Threads that wait for one another at every step must each have a processor.
    pub(super) fn threads(&self) -> usize {
        let available = std::thread::available_parallelism().map_or(1, usize::from);
        // Not every cluster confines a job to its processors.
        let allotted = || {
            let read = |name| std::env::var(name).ok()?.parse().ok();
            ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"].into_iter().find_map(read)
        };
        self.threads.or_else(allotted).map_or(available, |threads| available.min(threads.into()))
    }

    pub(super) fn pool(threads: usize) -> Result<rayon::ThreadPool> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|cause| Error::input(format!("cannot start {threads} threads: {cause}")))
    }

    pub(super) fn report(&self, done: usize, all: usize) {
        self.progress.iter().for_each(|Progress(report)| report(done, all));
    }

    pub(super) fn go_on(&self) -> Result<()> {
        if self.is_interrupted() { Err(Error::Interrupted { partial: None }) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupt.as_ref().is_some_and(|Interrupt(ask)| ask())
    }
}

/// What a complete run found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Run {
    /// The model's title.
    pub title: String,
    /// The result file, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// In the order of the model.
    pub measures: Vec<Outcome>,
    /// The recorded signals at the operating point, if the model asks for that analysis.
    pub operating_point: Vec<(Column, f64)>,
    /// What the user should know about how the result came about.
    pub notes: Vec<String>,
    /// The solver's work.
    pub statistics: Statistics,
    /// The number of neurons, if the model has a network.
    pub neurons: usize,
    /// The number of its synapses.
    pub synapses: u64,
    /// The number of threads that a network on a clock ran on; else zero.
    pub threads: usize,
    /// The time taken to check the model, open the result file and wire any network.
    pub build_time: Duration,
    /// The time taken to solve, measure and record.
    pub run_time: Duration,
}

impl Run {
    /// The measure of that name.
    pub fn measure(&self, name: &str) -> Option<&Outcome> {
        self.measures.iter().find(|outcome| outcome.name == name)
    }
}

/// A study that a model can name as its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Study {
    /// One for [`Model::sweep`].
    Sweep,
    /// One for [`Model::bifurcate`].
    Bifurcation,
}

impl Model {
    /// The kind of the model's own `study`, which a deck's `.step` or a stored sweep gives it.
    pub fn study(&self) -> Option<Study> {
        self.study
            .as_ref()
            .map(|study| if study.kind() == Kind::Sweep { Study::Sweep } else { Study::Bifurcation })
    }

    /// Runs every analysis of the model once, or trains its network, at its own values, whatever [`study`](Self::study) it names.
    ///
    /// A run that fails or is interrupted leaves what it has done in a new file, which the error names.
    pub fn run(&self, options: &RunOptions) -> Result<Run> {
        let seed = options.seed.unwrap_or(self.seed);
        if seed != self.seed || self.study.is_some() {
            return Self { seed, study: None, ..self.clone() }.run(options);
        }
        let started = Instant::now();
        let checked = Checked::new(self, Vec::new())?;
        checked.need_analysis()?;
        let mut writer = output::open(self, options)?;
        let opening = started.elapsed();
        let (run, outcome) = Session::perform(&checked, options, writer.as_mut(), None);
        let closing = Instant::now();
        writer.iter_mut().try_for_each(|writer| writer.write_outcomes(Section::Measures, &run.measures))?;
        let output = output::close(writer, outcome.map(|()| Status::Complete), &run.notes)?;
        let run_time = run.run_time + closing.elapsed();
        let figure = output::draw(output.as_deref(), options)?;
        Ok(Run {
            title: self.title.clone(),
            output,
            figure,
            build_time: opening + run.build_time,
            run_time,
            ..run
        })
    }
}
