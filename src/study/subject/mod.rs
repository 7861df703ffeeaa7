//! What can be measured, compared and fitted to: a model, a result, a table of signals or a table of reports.

mod record;
mod reports;

use std::path::{Path, PathBuf};

use super::run::{Output, RunOptions};
use crate::error::{Error, Result};
use crate::formats::table::Frame;
use crate::measure::{Outcome, with_fits};
use crate::model::Model;
use crate::plot::{Figure, FigureFile};
use crate::random::Key;
use crate::store::{Destination, ResultFile, export_measures, extension};
pub(super) use record::{Record, Scratch};

/// How to read data. What is left at its default is found by name.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DataOptions {
    /// The column of reports that says what was seen.
    pub state: Option<String>,
    /// The column of reports that says for how long.
    pub duration_column: Option<String>,
    /// The states that stand for a mixed percept.
    pub mixed: Vec<String>,
    /// The columns that mark a run, whose last phase is left out.
    pub block: Vec<String>,
    /// The columns to group reports by.
    pub by: Vec<String>,
    /// The column of times, in a table of signals.
    pub time_column: Option<String>,
    /// The signal, or the reported state, of the left side.
    pub left: Option<String>,
    /// That of the right side.
    pub right: Option<String>,
    /// Signals whose waveforms are to be measured.
    pub signal: Vec<String>,
    /// The time before which signals are not measured, such as `5 s`.
    pub skip: Option<String>,
}

impl DataOptions {
    /// Refuses what would have no effect on any of the records.
    pub(super) fn check_use(&self, records: &[Record]) -> Result<()> {
        let has_signals = |record: &Record| !record.signal_names().is_empty();
        let for_reports = self.state.is_some() || self.mixed.len() + self.block.len() + self.by.len() > 0;
        if for_reports && records.iter().all(has_signals) {
            return Err(Error::input(
                "--state, --mixed, --block and --by need a column of durations; name it with --duration-column",
            ));
        }
        if (self.skip.is_some() || !self.signal.is_empty()) && !records.iter().any(has_signals) {
            return Err(Error::input("--skip and --signal need signals over time, and there are none"));
        }
        Ok(())
    }
}

/// A model, or a file of data with the way to read it.
#[derive(Clone, Debug)]
pub struct Subject {
    source: Source,
    pub(super) reading: DataOptions,
}

#[derive(Clone, Debug)]
enum Source {
    Model(Box<Model>),
    Result(PathBuf),
    Table(PathBuf),
}

/// The measures of the reports that share their values in some columns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// A field for each of those columns.
    pub by: Outcome,
    /// What was found in the group.
    pub measures: Vec<Outcome>,
}

impl Group {
    /// Such as `Contrast = 0.5`.
    pub fn label(&self) -> String {
        self.by.fields.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    }
}

/// What [`Subject::measure`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measured {
    /// That of the model, or else the name of the file.
    pub title: String,
    /// Of all the data together.
    pub measures: Vec<Outcome>,
    /// In order of their values.
    pub groups: Vec<Group>,
    /// What the user should know about how the result came about.
    pub notes: Vec<String>,
    /// The table, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
}

impl From<Model> for Subject {
    fn from(model: Model) -> Self {
        Self { source: Source::Model(Box::new(model)), reading: DataOptions::default() }
    }
}

impl Subject {
    /// A model or a result, by the extension; any other file is a table.
    pub fn open(path: impl AsRef<Path>, reading: &DataOptions) -> Result<Self> {
        let path = path.as_ref();
        let source = match path {
            _ if ResultFile::is_named_like_one(path) => Source::Result(path.into()),
            _ if Model::is_named_like_one(path) => Source::Model(Box::new(Model::load(path)?)),
            _ => Source::Table(path.into()),
        };
        Ok(Self { source, reading: reading.clone() })
    }

    /// The same, read in another way.
    pub fn reading(self, reading: DataOptions) -> Self {
        Self { reading, ..self }
    }

    /// The same, where one way of reading is given for both sides of a comparison. Its names are meant for the data, if
    /// the other side is a model.
    pub fn both_reading(sides: [Self; 2], reading: &DataOptions) -> [Self; 2] {
        let has_data = sides.iter().any(|side| side.model().is_none());
        sides.map(|side| match side.model() {
            Some(_) if has_data => {
                side.reading(DataOptions { skip: reading.skip.clone(), ..DataOptions::default() })
            }
            _ => side.reading(reading.clone()),
        })
    }

    /// As [`Model::set`]; data has nothing to set.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match &mut self.source {
            Source::Model(model) => model.set(name, value),
            Source::Result(path) | Source::Table(path) => {
                Err(Error::input(format!("{} is data, so it has no `{name}` to set", path.display())))
            }
        }
    }

    /// The model, if it is one.
    pub(crate) fn model_mut(&mut self) -> Option<&mut Model> {
        if let Source::Model(model) = &mut self.source { Some(model) } else { None }
    }

    pub(super) fn model(&self) -> Option<&Model> {
        if let Source::Model(model) = &self.source { Some(model) } else { None }
    }

    /// A table that has neither times nor durations, which a fit can take for one of measures.
    pub(super) fn other_table(&self) -> Result<Option<Frame>> {
        let Source::Table(path) = &self.source else { return Ok(None) };
        Ok(Some(Record::read_table(path, &self.reading)?)
            .filter(|frame| !Record::can_be_read_from(frame, &self.reading)))
    }

    /// The files that no output may replace.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        match &self.source {
            Source::Model(model) => model.files.clone(),
            Source::Result(path) | Source::Table(path) => vec![path.clone()],
        }
    }

    /// Runs it, if it is a model.
    pub(super) fn record(&self, options: &RunOptions) -> Result<Record> {
        match &self.source {
            Source::Model(model) => {
                let scratch = Scratch::new()?;
                model.run(&scratch.options(options)).map_err(Scratch::disown)?;
                Record::of_result(scratch.open()?, Some(scratch), self)
            }
            Source::Result(path) => Record::of_result(ResultFile::open(path)?, None, self),
            Source::Table(path) => Record::of_table(path, self),
        }
    }

    /// Takes its measures, with fits and intervals for durations that scatter. `options` gives the seed, the figure, and as its
    /// `output` a `.csv` file for the measures.
    ///
    /// ```
    /// let mut model = astable::Model::bundled("rivalry")?;
    /// model.set("noise", "2.5")?;
    /// model.set_duration("100 s")?;
    /// let found = astable::Subject::from(model).measure(&Default::default())?;
    /// let [low, mean] = ["low.mean", "mean"].map(|field| found.measures[0].number(field));
    /// assert!(Some(0.7) < low && low < mean);
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn measure(&self, options: &RunOptions) -> Result<Measured> {
        let file = FigureFile::new(options.figure.as_deref(), &self.files())?;
        let table = match &options.output {
            Output::None => None,
            Output::File(file) if extension(file) == "csv" => {
                Some(Destination::replacing(file, &self.files())?)
            }
            _ => return Err(Error::input("measures are written as a table, whose name should end in .csv")),
        };
        let mut record = self.record(options)?;
        record.take_measures(&[])?;
        self.reading.check_use(std::slice::from_ref(&record))?;
        if record.measures.is_empty() {
            return Err(Error::input(format!(
                "{} has no measures, and no signals over time to take them of",
                record.name
            )));
        }
        record.add_fits(options);
        let figure = file.write(|| {
            let mut figure = Figure::titled(&record.title);
            let traces = record
                .measured_signals()
                .iter()
                .map(|name| record.trace(name))
                .collect::<Result<Vec<_>>>()?;
            figure.add_traces(&traces);
            record.add_histograms("", &mut figure);
            Ok(figure)
        })?;
        let whole = Group { by: Outcome::default(), measures: record.measures.clone() };
        let groups = if record.groups.is_empty() { std::slice::from_ref(&whole) } else { &record.groups };
        let rows: Vec<_> =
            groups.iter().map(|group| [std::slice::from_ref(&group.by), &group.measures].concat()).collect();
        let output = table.map(|table| export_measures(&rows, table)).transpose()?;
        Ok(Measured { output, figure, ..record.into_measured() })
    }
}

impl Record {
    pub fn into_measured(self) -> Measured {
        let Self { title, measures, groups, notes, .. } = self;
        Measured { title, measures, groups, notes, output: None, figure: None }
    }

    pub fn add_fits(&mut self, options: &RunOptions) {
        for outcome in
            self.measures.iter_mut().chain(self.groups.iter_mut().flat_map(|group| &mut group.measures))
        {
            *outcome = with_fits(std::mem::take(outcome), Key::new(options.seed.unwrap_or(0)));
        }
    }

    /// Of each group, or else of the whole.
    pub fn add_histograms(&self, prefix: &str, figure: &mut Figure) {
        const MOST: usize = 12;
        let whole = self
            .measures
            .iter()
            .map(|outcome| (outcome.name.clone(), outcome))
            .filter(|_| self.groups.is_empty());
        for (label, outcome) in
            whole.chain(self.groups.iter().take(MOST).map(|group| (group.label(), &group.measures[0])))
        {
            figure.add_durations(&format!("{prefix}{label}"), outcome);
        }
        if self.groups.len() > MOST {
            figure.remark(format!("Showing {MOST} of {} groups.", self.groups.len()));
        }
    }
}
