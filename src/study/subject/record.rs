//! The measures and signals of a subject, wherever they came from.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::{DataOptions, Group, Subject, reports};
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::{Unit, read_quantity};
use crate::formats::table::Frame;
use crate::measure::{Dominance, Outcome, Trace, Waveform, Window, replay};
use crate::store::{ResultFile, Status};
use crate::study::run::{Output, RunOptions};

const TIMES: [&str; 8] = ["time", "t", "x-axis", "second", "seconds", "times", "timestamp", "zeit"];
/// How many signals are measured unless some are named.
const MOST_SIGNALS: usize = 8;

/// A result file that lasts as long as this does.
pub(in crate::study) struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        TempDir::new().map(Self).map_err(|cause| Error::write(&std::env::temp_dir(), cause))
    }

    pub fn options(&self, options: &RunOptions) -> RunOptions {
        RunOptions {
            output: Output::File(self.0.path().join("result.h5")),
            figure: None,
            progress: None,
            ..options.clone()
        }
    }

    pub fn open(&self) -> Result<ResultFile> {
        ResultFile::open(self.0.path().join("result.h5"))
    }

    /// An error must not name a partial result that will be gone.
    pub fn disown(mut error: Error) -> Error {
        match &mut error {
            Error::Interrupted { partial } => *partial = None,
            Error::Run(breakdown) => breakdown.partial = None,
            _ => {}
        }
        error
    }
}

enum Signals {
    None,
    Stored(Box<ResultFile>),
    Table(Frame, usize),
}

pub(in crate::study) struct Record {
    /// For messages: that of its file.
    pub name: String,
    pub title: String,
    pub measures: Vec<Outcome>,
    pub groups: Vec<Group>,
    pub notes: Vec<String>,
    /// The time before which nothing is measured.
    pub skip: f64,
    signals: Signals,
    time: std::cell::OnceCell<Arc<[f64]>>,
    reading: DataOptions,
    _scratch: Option<Scratch>,
}

impl Record {
    fn new(subject: &Subject, title: &str, signals: Signals) -> Result<Self> {
        let reading = subject.reading.clone();
        let file =
            subject.files().first().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        let name = file.unwrap_or_else(|| format!("`{title}`"));
        let skip =
            reading.skip.as_ref().map(|skip| read_quantity("skip", skip, Some(Unit::SECOND))).transpose()?;
        Ok(Self {
            title: if title.trim().is_empty() { name.clone() } else { title.into() },
            name,
            measures: Vec::new(),
            groups: Vec::new(),
            notes: Vec::new(),
            skip: skip.unwrap_or(f64::NEG_INFINITY),
            signals,
            time: Default::default(),
            reading,
            _scratch: None,
        })
    }

    pub(super) fn of_result(result: ResultFile, scratch: Option<Scratch>, subject: &Subject) -> Result<Self> {
        let mut record = Self::new(subject, result.title(), Signals::None)?;
        if result.sweep().is_some() || !result.branches().is_empty() {
            return Err(Error::input(format!("{} holds a sweep or a diagram, and not one run", record.name)));
        }
        (record.measures, record.notes) = (result.measures().to_vec(), result.notes().to_vec());
        if result.status() != Status::Complete {
            record.notes.push("the run did not reach its end".into());
        }
        if result.table("traces").is_some_and(|traces| traces.rows() > 1) {
            record.signals = Signals::Stored(Box::new(result));
        }
        Ok(Self { _scratch: scratch, ..record })
    }

    pub(super) fn read_table(path: &Path, reading: &DataOptions) -> Result<Frame> {
        let given = reading.duration_column.iter().chain(&reading.time_column).map(String::as_str);
        Frame::read(path, &given.chain(reports::DURATIONS).chain(TIMES).collect::<Vec<_>>())
    }

    pub(super) fn of_table(path: &Path, subject: &Subject) -> Result<Self> {
        let (reading, mut record) = (&subject.reading, Self::new(subject, "", Signals::None)?);
        let frame = Self::read_table(path, reading)?;
        if let Some(durations) = reports::find(&frame, &reading.duration_column, &reports::DURATIONS)?
            .filter(|_| reading.time_column.is_none())
        {
            (record.measures, record.groups) =
                reports::measure(&frame, durations, reading, &mut record.notes)?;
            return Ok(record);
        }
        let time = reports::find(&frame, &reading.time_column, &TIMES)?;
        let first = frame.columns().next().filter(|_| frame.columns().count() > 1 && frame.rows() > 1);
        let (Some(first), None) = (
            first,
            reports::find(&frame, &reading.state, &reports::STATES)?
                .filter(|_| reading.time_column.is_none()),
        ) else {
            return Err(Error::input(format!(
                "{} has no column of durations, and is no table of signals over time; name one with --duration-column or --time-column",
                record.name
            )));
        };
        record
            .notes
            .extend(time.is_none().then(|| format!("the column `{}` is taken as time", frame.name(first))));
        record.signals = Signals::Table(frame, time.unwrap_or(first));
        Ok(record)
    }

    /// Whether a table has a column of times or durations.
    pub fn can_be_read_from(frame: &Frame, reading: &DataOptions) -> bool {
        let has = |given, usual: &[&str]| !matches!(reports::find(frame, given, usual), Ok(None));
        has(&reading.duration_column, &reports::DURATIONS) || has(&reading.time_column, &TIMES)
    }

    pub fn is_table_of_signals(&self) -> bool {
        matches!(self.signals, Signals::Table(..))
    }

    pub fn signal_names(&self) -> Vec<String> {
        match &self.signals {
            Signals::None => Vec::new(),
            Signals::Stored(result) => result
                .table("traces")
                .iter()
                .flat_map(|table| &table.layout().signals)
                .map(|signal| signal.name.clone())
                .collect(),
            Signals::Table(frame, time) => frame
                .columns()
                .filter(|column| column != time && frame.has_numbers(*column))
                .map(|column| frame.name(column).into())
                .collect(),
        }
    }

    /// Its own spelling of a signal's name.
    pub fn spelling(&self, name: &str) -> Option<String> {
        let names = self.signal_names();
        names
            .iter()
            .find(|own| *own == name)
            .or(names.iter().find(|own| own.eq_ignore_ascii_case(name)))
            .cloned()
    }

    fn time(&self, read: impl FnOnce() -> Result<Vec<f64>>) -> Result<Arc<[f64]>> {
        if let Some(time) = self.time.get() {
            return Ok(time.clone());
        }
        let time = read()?;
        Ok(self.time.get_or_init(|| time.into()).clone())
    }

    pub fn trace(&self, name: &str) -> Result<Trace> {
        let unknown = || {
            let mistake = Mistake::new(Span::NONE, format!("{} has no signal `{name}`", self.name));
            mistake.suggest(name, self.signal_names().iter().map(String::as_str))
        };
        let name = self.spelling(name).ok_or_else(unknown)?;
        match &self.signals {
            Signals::Table(frame, column) => {
                let time = self.time(|| {
                    let (time, _) = frame.numbers(*column, Some(Unit::SECOND))?;
                    let is_still = (time.first() == time.last()).then_some(0);
                    match time.windows(2).position(|pair| pair[1] < pair[0]).or(is_still) {
                        Some(row) => Err(frame.fault(row + 1, *column, "time must run forwards")),
                        None => Ok(time),
                    }
                })?;
                let (values, unit) = frame.numbers(frame.need(&name)?, None)?;
                Ok(Trace { name, unit: unit.unwrap_or(Unit::ONE).to_string(), time, values })
            }
            Signals::Stored(result) => {
                let table = result.table("traces").ok_or_else(unknown)?;
                let unit = table.layout().signals[table.place(&name).ok_or_else(unknown)?].unit.clone();
                Ok(Trace { unit, time: self.time(|| table.axis())?, values: table.signal(&name)?, name })
            }
            Signals::None => Err(unknown().into()),
        }
    }

    pub fn dominance(&self) -> Option<&Outcome> {
        self.measures.iter().find(|outcome| outcome.is_dominance())
    }

    /// The left and right signals of its dominance.
    pub fn rivals(&self) -> Vec<String> {
        let sides = self.dominance().into_iter().flat_map(|found| [found.text("left"), found.text("right")]);
        sides.filter_map(|name| self.spelling(name?)).collect()
    }

    /// The rivals, or else those that other measures name.
    pub fn measured_signals(&self) -> Vec<String> {
        let rivals = self.rivals();
        if rivals.is_empty() {
            self.measures.iter().filter_map(|found| self.spelling(found.text("signal")?)).collect()
        } else {
            rivals
        }
    }

    /// How far noise carries a measured signal from sample to sample, but for once in ten thousand.
    fn jitter(&self, trace: &Trace) -> f64 {
        if self.is_table_of_signals() { 4.0 * trace.noise() } else { 0.0 }
    }

    pub fn waveform(&self, trace: &Trace, notes: &mut Vec<String>) -> Outcome {
        let meter = Waveform::new(trace.input(0), Window { from: self.skip, to: f64::INFINITY }, None)
            .ignoring(self.jitter(trace));
        replay(Box::new(meter), &trace.name, &[trace], notes)
    }

    /// Measures the signals, unless measures are stored and no others are asked for. `hint` may name the two rivals.
    pub fn take_measures(&mut self, hint: &[String]) -> Result<()> {
        let DataOptions { left, right, signal, skip, .. } = self.reading.clone();
        let names = self.signal_names();
        let is_asked = left.is_some() || right.is_some() || !signal.is_empty() || skip.is_some();
        if names.is_empty() || !(is_asked || self.measures.is_empty()) {
            return Ok(());
        }
        let found =
            |wanted: &[String]| wanted.iter().filter_map(|name| self.spelling(name)).collect::<Vec<_>>();
        let rivals = match (left, right) {
            (Some(left), Some(right)) => Some(vec![left, right]),
            (None, None) => {
                let only = if self.is_table_of_signals() { names.clone() } else { Vec::new() };
                [self.rivals(), found(hint), found(&["left".into(), "right".into()]), only]
                    .into_iter()
                    .find(|pair| pair.len() == 2)
            }
            _ => {
                return Err(Error::input(
                    "dominance is measured between two signals: give both --left and --right",
                ));
            }
        };
        let traces = |names: &[String]| names.iter().map(|name| self.trace(name)).collect::<Result<Vec<_>>>();
        let rivals = traces(&rivals.unwrap_or_default())?;
        let (mut measures, mut notes) = (Vec::new(), Vec::new());
        if let [left, right] = &rivals[..] {
            let stored = self.dominance().filter(|_| self.rivals() == [&*left.name, &*right.name]);
            let (jitter, swing) =
                (self.jitter(left).hypot(self.jitter(right)), left.swing().max(right.swing()));
            let noisy =
                Some(jitter.min(0.5 * swing)).filter(|margin| *margin > crate::measure::USUAL_MARGIN * swing);
            let window = Window { from: self.skip, to: f64::INFINITY };
            let meter = Dominance::new(
                left.input(0),
                right.input(1),
                window,
                stored.and_then(|found| found.number("margin")).or(noisy),
            );
            measures.push(replay(Box::new(meter), "dominance", &[left, right], &mut notes));
        }
        let singles = match (&signal[..], rivals.is_empty()) {
            ([], false) => rivals,
            ([], true) => {
                notes.extend((names.len() > MOST_SIGNALS).then(|| {
                    format!(
                        "the first {MOST_SIGNALS} of {} signals are measured; --signal names others",
                        names.len()
                    )
                }));
                traces(&names[..names.len().min(MOST_SIGNALS)])?
            }
            (asked, _) => traces(asked)?,
        };
        measures.extend(singles.iter().map(|trace| self.waveform(trace, &mut notes)));
        self.notes.extend(notes);
        self.measures = measures;
        Ok(())
    }
}
