//! Running every analysis of a model, into one result file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::Findings;
use super::{ac, clocked, steady, transient};
use crate::error::{Error, Result};
use crate::formats::Format;
use crate::measure::Outcome;
use crate::model::Model;
use crate::model::network::{Lattice, Recording};
use crate::model::schema::Kind;
use crate::plot;
use crate::solver::Statistics;
use crate::store::{
    Array, Column, Destination, Header, ResultFile, ResultWriter, Status, TableKind, TableLayout, extension,
};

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
    /// The most threads to use; by default, one for each processor. Results do not depend on it.
    pub threads: Option<std::num::NonZeroUsize>,
    /// Whether to compress the stored traces.
    pub compress: bool,
    /// The command line to note in the result.
    pub command: String,
    /// Setting this flag, from any thread, stops the run and keeps what it has done.
    pub interrupt: Option<Arc<AtomicBool>>,
}

impl RunOptions {
    /// The defaults, with the result stored in `file`.
    pub fn storing(file: impl AsRef<Path>) -> Self {
        Self { output: Output::File(file.as_ref().into()), ..Self::default() }
    }

    /// Threads that wait for one another at every step must each have a processor.
    pub(super) fn threads(&self) -> usize {
        let available = std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.map_or(available, |threads| available.min(threads.into()))
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

/// What a complete run found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Run {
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

/// What the analyses of one run share.
pub(super) struct Session<'a> {
    pub checked: &'a Checked<'a>,
    pub options: &'a RunOptions,
    pub writer: Option<ResultWriter>,
    /// The index of the analysis under way.
    pub analysis: usize,
    pub findings: Findings,
    pub statistics: Statistics,
    pub operating_point: Vec<(Column, f64)>,
    pub synapses: u64,
    pub threads: usize,
    /// The time within the analyses that counts as building.
    pub set_up: Duration,
}

impl Session<'_> {
    pub fn begin_traces(&mut self, agenda: &Agenda) -> Result<()> {
        let (network, Some(writer)) = (&self.checked.netlist.network, &mut self.writer) else {
            return Ok(());
        };
        let array = |array: &Recording| {
            let Lattice { columns, rows, .. } = network.population(array.neurons.population).lattice;
            Array {
                column: Column::new(&array.name, &array.unit),
                neurons: array.neurons.range.clone(),
                grid_columns: (rows > 1).then_some(columns),
            }
        };
        let layout = TableLayout {
            kind: TableKind::Traces,
            axis: Column::new("time", "s"),
            outer: None,
            signals: agenda.columns(),
        };
        writer.begin_traces(layout, network.arrays.iter().map(array).collect())?;
        writer.axis_offset = agenda.analysis.number("time_offset");
        Ok(())
    }

    pub fn begin(&mut self, layout: TableLayout) -> Result<()> {
        self.writer.as_mut().map_or(Ok(()), |writer| writer.begin(layout))
    }

    pub fn push(&mut self, position: f64, values: &[f64]) -> Result<()> {
        if self.options.is_interrupted() {
            return Err(Error::Interrupted { partial: None });
        }
        self.writer.as_mut().map_or(Ok(()), |writer| writer.push(position, values))
    }

    fn analyse(&mut self) -> Result<()> {
        let netlist = &self.checked.netlist;
        for index in 0..netlist.analyses.len() {
            self.analysis = index;
            let kind = netlist.analyses[index].kind();
            let agenda = Agenda::new(netlist, index, self.writer.is_some() || kind == Kind::OperatingPoint);
            match kind {
                Kind::OperatingPoint => steady::operating_point(self, &agenda),
                Kind::DcSweep => steady::sweep(self, &agenda),
                Kind::AcSweep => ac::sweep(self, &agenda),
                _ if self.checked.is_clocked => clocked::run(self, &agenda),
                _ => transient::run(self, &agenda),
            }?;
            self.writer.as_mut().map_or(Ok(()), ResultWriter::end_table)?;
        }
        Ok(())
    }
}

impl Model {
    /// Runs every analysis of the model.
    ///
    /// A run that fails or is interrupted leaves what it has done in a new file, which the error names.
    pub fn run(&self, options: &RunOptions) -> Result<Run> {
        if let Some(seed) = options.seed.filter(|seed| *seed != self.seed) {
            return Self { seed, ..self.clone() }.run(options);
        }
        let started = Instant::now();
        let checked = Checked::new(self, Vec::new())?;
        if self.analyses.is_empty() {
            return Err(Error::input(
                "the model has nothing to run: give it a duration (`run: (duration: \"1 s\")`, `.tran` or `--duration`) or another analysis",
            ));
        }
        let mut session = Session {
            checked: &checked,
            options,
            writer: self.writer(options)?,
            analysis: 0,
            findings: Findings::new(&checked.netlist, checked.notes()),
            statistics: Statistics::default(),
            operating_point: Vec::new(),
            synapses: checked.netlist.synapses,
            threads: 0,
            set_up: Duration::ZERO,
        };
        let build_time = started.elapsed();
        let mut outcome = session.analyse();
        let build_time = build_time + session.set_up;
        let run_time = started.elapsed() - build_time;
        let (measures, mut notes) = session.findings.conclude(&checked.netlist);
        let status = match &outcome {
            Ok(()) => Status::Complete,
            Err(Error::Interrupted { .. }) => Status::Interrupted,
            Err(failure @ Error::Run(_)) => {
                notes.push(failure.to_string());
                Status::Failed
            }
            Err(_) => return outcome.map(|()| Run::default()),
        };
        let store = |mut writer: ResultWriter| {
            writer.write_measures(&measures).and_then(|()| writer.finish(status, &notes))
        };
        let output = session.writer.map(store).transpose()?;
        match &mut outcome {
            Err(Error::Interrupted { partial }) => partial.clone_from(&output),
            Err(Error::Run(breakdown)) => breakdown.partial.clone_from(&output),
            _ => {}
        }
        outcome?;
        if let Some((result, figure)) = output.as_ref().zip(options.figure.as_ref()) {
            plot::plot(&ResultFile::open(result)?, figure, &[])?;
        }
        Ok(Run {
            output,
            figure: options.figure.clone(),
            measures,
            operating_point: session.operating_point,
            notes,
            statistics: session.statistics,
            neurons: checked.netlist.network.neuron_count(),
            synapses: session.synapses,
            threads: session.threads,
            build_time,
            run_time,
        })
    }

    /// Also finds out, before any work is done, whether the figure can be written.
    fn writer(&self, options: &RunOptions) -> Result<Option<ResultWriter>> {
        let stem = self.files.first().and_then(|file| file.file_stem()).unwrap_or("model".as_ref());
        if let Some(figure) = &options.figure {
            plot::Format::of(figure)?;
            Destination::replacing(figure, &self.files)?;
        }
        let is_of_another_kind = |file: &Path| {
            Format::of(file).is_some()
                || plot::Format::of(file).is_ok()
                || ["csv", "raw"].contains(&&*extension(file))
        };
        let destination = match &options.output {
            Output::None if options.figure.is_some() => {
                return Err(Error::input("a figure is drawn from a stored result, so it needs an output"));
            }
            Output::None => return Ok(None),
            Output::File(file) if is_of_another_kind(file) => {
                return Err(Error::input(format!(
                    "a result is an HDF5 file, so {} should end in .h5; `convert` and `plot` make other files from it",
                    file.display()
                )));
            }
            Output::Folder(folder) => Destination::fresh(folder, &stem.to_string_lossy(), "h5")?,
            Output::File(file) => Destination::replacing(file, &self.files)?,
        };
        let model = &Format::Ron.write(self)?;
        let header = Header {
            command: &options.command,
            seed: self.seed,
            title: &self.title,
            model,
            compress: options.compress,
        };
        ResultWriter::create(destination, &header).map(Some)
    }
}
