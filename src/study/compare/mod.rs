//! Two subjects side by side, or several against a list of claims.

mod claims;
mod measures;
mod page;
mod regimes;
mod relation;
mod waves;

use std::path::PathBuf;

use super::run::RunOptions;
use super::subject::{Measured, Record, Subject};
use crate::error::{Error, Result};
use crate::expr::{Unit, read_quantity};
use crate::measure::{Outcome, distances};
use crate::plot::{Drawing, FigureFile, Listing, Report};
pub use claims::{Claims, Evidence, Finding, Tested, Verdict};
use measures::Difference;
pub(super) use measures::pairs as pair_measures;
use page::Page;
use regimes::Regimes;
pub(super) use relation::find as find_field;
use waves::Waves;
pub(super) use waves::pair_signals;

const SIDES: [&str; 2] = ["A", "B"];

/// How to compare two subjects.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Compare {
    /// Signals of the first with those of the second; by default, those that their measures read.
    pub map: Vec<(String, String)>,
    /// Whether to stretch the second's time until the periods, or else the mean durations, are the same.
    pub rescale_time: bool,
    /// Whether to give the second's signals the mean and deviation of the first's. Unlike units always are.
    pub rescale_amplitude: bool,
    /// What to add to the second's times, such as `0`; by default, whatever makes their cycles start together.
    pub shift: Option<String>,
    /// A parameter of each to sweep, such as `rf=1k..400k` and `coupling=3..0`.
    pub pair: Option<[String; 2]>,
    /// The largest difference that passes, as a share.
    pub tolerance: Option<f64>,
    /// The web page to write.
    pub report: Option<PathBuf>,
}

/// What [`Subject::compare`] found. `docs/comparing.md` lists the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The measures of each, before any rescaling.
    pub sides: [Measured; 2],
    /// How the second's time was moved.
    pub alignment: Option<Outcome>,
    /// One for each pair of signals.
    pub signals: Vec<Outcome>,
    /// The distances between the distributions of durations.
    pub durations: Option<Outcome>,
    /// For each pair of swept values, what each model does there.
    pub regimes: Vec<Outcome>,
    /// Where each model's regime changes.
    pub transitions: [Vec<Outcome>; 2],
    /// If there was a tolerance, what differs by more. The check passes if this is empty.
    pub excesses: Option<Vec<String>>,
    /// All of it, for people.
    pub listings: Vec<Listing>,
    /// What the user should know about how the result came about.
    pub notes: Vec<String>,
    /// The web page, if one was asked for.
    pub report: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// The same, whether or not it was asked for.
    pub drawing: Drawing,
}

/// What the second's times must be multiplied by for both to keep the same pace.
fn tempo(records: &[Record; 2], cycles: Option<[f64; 2]>) -> Option<f64> {
    let means = || Some([records[0].dominance()?.number("mean")?, records[1].dominance()?.number("mean")?]);
    cycles.or_else(means).map(|[first, second]| first / second)
}

fn duration_lists(records: &[Record; 2]) -> Option<[&[f64]; 2]> {
    let list = |which: usize| records[which].dominance()?.column("duration").filter(|list| !list.is_empty());
    Some([list(0)?, list(1)?])
}

fn duration_distances(lists: [&[f64]; 2], stretch: f64, scatter: [bool; 2]) -> Outcome {
    let [distance, wasserstein] = distances(lists, [1.0, stretch]);
    let [shape, _] = distances(lists, lists.map(|list| list.len() as f64 / list.iter().sum::<f64>()));
    Outcome::new("durations")
        .with_number("wasserstein", wasserstein, "s")
        .with_number("kolmogorov_smirnov", if scatter == [false; 2] { f64::NAN } else { distance }, "")
        .with_number("shape", if scatter == [true; 2] { shape } else { f64::NAN }, "")
}

impl Subject {
    /// Sets this beside another. `options` gives the seed, the threads and the figure; no result is stored.
    ///
    /// ```
    /// use astable::{Model, Subject};
    ///
    /// let [circuit, network] = [Model::bundled("astable")?, Model::bundled("rivalry")?].map(Subject::from);
    /// let found = circuit.compare(&network, &Default::default(), &Default::default())?;
    /// assert!(found.signals[0].number("rescaled_correlation").unwrap() > 0.9);
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn compare(&self, other: &Self, compare: &Compare, options: &RunOptions) -> Result<Comparison> {
        let inputs = [self.files(), other.files()].concat();
        let file = FigureFile::new(options.figure.as_deref(), &inputs)?;
        let report = compare.report.as_ref().map(|path| Report::new(path, &inputs)).transpose()?;
        let shift = compare
            .shift
            .as_ref()
            .map(|shift| read_quantity("shift", shift, Some(Unit::SECOND)))
            .transpose()?;
        if compare.tolerance.is_some_and(|tolerance| tolerance.is_nan() || tolerance < 0.0) {
            return Err(Error::input("a tolerance is a share, zero or more"));
        }
        let regimes = compare
            .pair
            .as_ref()
            .map(|pair| Regimes::new([self, other], pair, report.is_some(), options))
            .transpose()?;

        let mut records = [self.record(options)?, other.record(options)?];
        if !(self.reading.by.is_empty() && other.reading.by.is_empty()) {
            return Err(Error::input("a comparison pools all the reports; `measure` and `fit` take --by"));
        }
        [self, other].iter().try_for_each(|subject| subject.reading.check_use(&records))?;
        for which in 0..2 {
            let mapped = compare.map.iter().map(|pair| [&pair.0, &pair.1][which].clone());
            let hint = if compare.map.is_empty() { records[1 - which].rivals() } else { mapped.collect() };
            records[which].take_measures(&hint)?;
        }
        let waves = Waves::new(&mut records, &compare.map)?;
        records.iter_mut().for_each(|record| record.add_fits(options));
        let mut notes = Vec::new();
        let tempo = tempo(&records, waves.periods);
        if compare.rescale_time && tempo.is_none() {
            notes.push("time is not rescaled, since one of the two does not repeat".into());
        }
        let stretch = tempo.filter(|_| compare.rescale_time).unwrap_or(1.0);
        let overlay = waves.overlay(stretch, shift, compare.rescale_amplitude, &mut notes);
        let paced = tempo.filter(|_| !compare.rescale_time && shift.is_none());
        let paced =
            paced.and_then(|tempo| waves.overlay(tempo, None, compare.rescale_amplitude, &mut Vec::new()));
        let signals = overlay.as_ref().map(|overlay| overlay.outcomes(paced.as_ref())).unwrap_or_default();
        let durations = duration_lists(&records).map(|lists| {
            duration_distances(
                lists,
                stretch,
                records.each_ref().map(|record| record.dominance().is_some_and(Outcome::is_irregular)),
            )
        });
        let (mut listings, mut differences) =
            measures::side_by_side(&records, stretch, compare.rescale_amplitude);
        if listings.is_empty() && signals.is_empty() {
            let [first, second] = [&records[0].name, &records[1].name];
            return Err(Error::input(format!(
                "{first} and {second} have no measure or signal in common; pair signals with --map"
            )));
        }
        if !records.iter().filter_map(Record::dominance).any(Outcome::is_irregular) {
            differences.extend(
                paced.as_ref().or(overlay.as_ref()).into_iter().flat_map(|overlay| overlay.differences()),
            );
        }
        let apart =
            (overlay.is_none() && !waves.is_empty()).then(|| "the time that the signals cover".to_owned());
        let unlike = apart.into_iter().chain(regimes.iter().flat_map(Regimes::disagreements));
        differences.extend(unlike.map(|what| Difference { what, share: f64::INFINITY }));
        let excesses =
            compare.tolerance.map(|tolerance| Difference::excesses(&differences, tolerance)).transpose()?;

        let alignment = overlay.as_ref().map(|overlay| overlay.alignment());
        listings.extend(Listing::of("waveforms", &signals));
        listings.extend(Listing::of("alignment of B", alignment.as_slice()));
        listings.extend(Listing::of("distance between durations", durations.as_slice()));
        listings.extend(regimes.iter().flat_map(Regimes::listings));
        for (side, record) in SIDES.iter().zip(&records) {
            notes.extend(record.notes.iter().map(|note| format!("{side}: {note}")));
        }
        notes.extend(regimes.iter().flat_map(|regimes| regimes.notes.clone()));

        let page = Page { records: &records, overlays: overlay.iter().chain(&paced).collect(), stretch };
        let (drawing, verdict) = (page.drawing(), compare.tolerance.zip(excesses.as_deref()));
        let figure = file.write(|| Ok(&*drawing.0))?;
        let report = report
            .map(|report| page.write(report, verdict, regimes.as_ref(), &listings, &notes))
            .transpose()?;
        let (regimes, transitions) =
            regimes.map(|regimes| (regimes.rows, regimes.transitions)).unwrap_or_default();
        let sides = records.map(Record::into_measured);
        Ok(Comparison {
            sides,
            alignment,
            signals,
            durations,
            regimes,
            transitions,
            excesses,
            listings,
            notes,
            report,
            figure,
            drawing,
        })
    }
}
