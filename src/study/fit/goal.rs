//! What a fit is to match, under which conditions, and how far a run is from it.
//!
//! A residual is a miss over its standard error. For n durations with mean m and coefficient of variation c, those
//! of ln m and of c are taken as c / √n and c √((1 + c²) / 2n), as for a gamma distribution.

use std::sync::Arc;

use super::{Fit, FitTo};
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::{read_quantity, unit_named};
use crate::formats::table::Frame;
use crate::measure::{Outcome, Reading, Trace};
use crate::model::schema::Kind;
use crate::model::{Model, Rows, Value};
use crate::study::checked::Checked;
use crate::study::compare::{find_field, pair_measures, pair_signals};
use crate::study::run::RunOptions;
use crate::study::subject::{Record, Subject};

/// The standard error of a target that has none of its own, as a share of it.
const USUAL_ERROR: f64 = 0.01;
const CONDITION_LIMIT: usize = 200;
/// The fields that stand for a measure, if it has no one `value`.
const TELLING: [&str; 5] = ["value", "period", "duty", "min", "max"];

/// One number to match.
#[derive(Clone)]
pub(super) struct Aim {
    /// A measure's field, in full.
    pub name: String,
    pub value: f64,
    pub unit: String,
    /// Infinite for one that is only shown.
    pub error: f64,
}

impl Aim {
    fn exact(name: String, value: f64, unit: &str) -> Self {
        Self {
            name,
            value,
            unit: unit.into(),
            error: if value == 0.0 { USUAL_ERROR } else { USUAL_ERROR * value.abs() },
        }
    }

    pub fn reached(&self, measures: &[Outcome]) -> Option<f64> {
        let (outcome, (field, _)) = find_field(measures, &self.name)?;
        // The switches of a dying oscillation are no match for lasting ones.
        let is_passing =
            outcome.text("regime").is_some_and(|regime| regime != "alternation" && regime != "undetermined");
        outcome.number(field).filter(|_| !(is_passing && outcome.unit(field) == "s"))
    }

    /// Times are compared by their ratio, in which they are more nearly linear in most parameters.
    fn residual(&self, measures: &[Outcome]) -> Option<f64> {
        let reached = self.reached(measures)?;
        let is_ratio = self.unit == "s" && self.value > 0.0 && reached > 0.0;
        Some(
            if is_ratio { self.value * libm::log(reached / self.value) } else { reached - self.value }
                / self.error,
        )
    }
}

/// Values of some parameters, and what the model is to do with them.
#[derive(Clone, Default)]
pub(super) struct Condition {
    pub settings: Vec<(String, f64)>,
    pub aims: Vec<Aim>,
    /// The episodes behind the aims, if they are statistics.
    pub durations: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Goal {
    pub conditions: Vec<Condition>,
    /// Each with the model's name for it.
    pub traces: Vec<(String, Trace)>,
    /// The model's signals whose waveforms are measured.
    pub cycles: Vec<String>,
    /// What each trace's misses are divided by.
    spreads: Vec<f64>,
    pub notes: Vec<String>,
}

fn unknown(name: &str, own: &[Outcome]) -> Error {
    let names: Vec<String> = own
        .iter()
        .flat_map(|outcome| outcome.fields.iter().map(|(field, _)| format!("{}.{field}", outcome.name)))
        .collect();
    Mistake::new(Span::NONE, format!("the model has no measure `{name}` that is a number"))
        .suggest(name, names.iter().map(String::as_str))
        .into()
}

/// The full name and the unit of one of the model's numbers.
fn own_field<'a>(own: &'a [Outcome], name: &str) -> Option<(String, &'a str)> {
    let (outcome, (field, _)) =
        find_field(own, name).filter(|(_, (_, reading))| !matches!(reading, Reading::Text(_)))?;
    Some((format!("{}.{field}", outcome.name), outcome.unit(field)))
}

/// Such as `dominance.period=2 s`, or `period=2 s +- 0.1 s`.
fn stated(text: &str, own: &[Outcome]) -> Result<Aim> {
    let malformed = || {
        Error::input(format!(
            "a target is written as dominance.period=2s or dominance.period=2s+-0.1s, not `{text}`"
        ))
    };
    let (name, value) = text.split_once('=').ok_or_else(malformed)?;
    let (name, unit) = own_field(own, name.trim()).ok_or_else(|| unknown(name.trim(), own))?;
    let read = |text: &str| read_quantity(&name, text, unit_named(unit));
    let (value, error) = value
        .split_once("+-")
        .or(value.split_once('±'))
        .map_or((value, None), |(value, error)| (value, Some(error)));
    let aim = Aim::exact(name.clone(), read(value)?, unit);
    let error = error.map_or(Ok(aim.error), read)?;
    if error > 0.0 { Ok(Aim { error, ..aim }) } else { Err(malformed()) }
}

/// A table with a row for each condition, whose headings are parameters and measures. None if it is another kind.
fn tabled(frame: &Frame, by: &[String], own: &[Outcome], model: &Model) -> Result<Option<Goal>> {
    let (mut targets, others): (Vec<usize>, Vec<usize>) =
        frame.columns().partition(|column| own_field(own, frame.name(*column)).is_some());
    // Most of what `measure` writes describes the sample, and is nothing for a model to match.
    let is_statistics = targets.iter().any(|column| frame.name(*column).ends_with(".count"));
    targets.retain(|column| !is_statistics || frame.name(*column).ends_with(".mean"));
    if targets.is_empty() {
        return Ok(None);
    }
    let mut conditions = vec![Condition::default(); frame.rows()];
    for column in targets {
        let Some((name, unit)) = own_field(own, frame.name(column)) else { continue };
        let (values, _) = frame.numbers(column, unit_named(unit))?;
        conditions
            .iter_mut()
            .zip(values)
            .for_each(|(condition, value)| condition.aims.push(Aim::exact(name.clone(), value, unit)));
    }
    let names = || others.iter().map(|column| frame.name(*column));
    let settings: Vec<String> = if by.is_empty() {
        names().filter_map(|name| model.spelling_of(name)).collect()
    } else {
        by.to_vec()
    };
    let is_unused =
        |name: &&str| !(is_statistics || settings.iter().any(|used| used.eq_ignore_ascii_case(name)));
    let notes = names()
        .filter(is_unused)
        .map(|name| {
            format!("the column `{name}` is neither a parameter nor a measure of the model, and is not used")
        })
        .collect();
    for name in settings {
        let (values, _) = frame.numbers(frame.need(&name)?, None)?;
        conditions
            .iter_mut()
            .zip(values)
            .for_each(|(condition, value)| condition.settings.push((name.clone(), value)));
    }
    Ok(Some(Goal { conditions, notes, ..Goal::default() }))
}

fn of_durations(name: &str, found: &Outcome) -> Condition {
    let (episodes, cv) = (found.episodes().unwrap_or_default(), found.number("cv").unwrap_or(1.0));
    let count = episodes.len() as f64;
    let aim = |field: &str, error: &dyn Fn(f64) -> f64| {
        found.number(field).map(|value| Aim {
            name: format!("{name}.{field}"),
            value,
            unit: found.unit(field).into(),
            error: error(value),
        })
    };
    let mut aims: Vec<Aim> = ["left_mean", "right_mean"]
        .iter()
        .filter_map(|field| aim(field, &|mean| mean * cv / (0.5 * count).sqrt()))
        .collect();
    let is_sided = !aims.is_empty();
    aims.extend(aim("mean", &|mean| if is_sided { f64::INFINITY } else { mean * cv / count.sqrt() }));
    aims.extend(aim("cv", &|cv| cv * ((1.0 + cv * cv) / (2.0 * count)).sqrt()));
    Condition {
        settings: Vec::new(),
        aims,
        durations: episodes.iter().map(|episode| episode.duration).collect(),
    }
}

/// What the model's measures are to be, going by the data's.
fn of_measures(own: &[Outcome], data: &[Outcome]) -> Condition {
    let mut condition = Condition::default();
    for [outcome, found] in pair_measures(own, data) {
        if found.is_irregular() {
            let more = of_durations(&outcome.name, found);
            condition = Condition { aims: [condition.aims, more.aims].concat(), ..more };
            continue;
        }
        let fields: &[&str] = if found.is_dominance() {
            &["left_mean", "right_mean"]
        } else if found.get("period").is_some() {
            &TELLING
        } else {
            &["value", "mean"]
        };
        let aim = |field: &&str| {
            let value = found
                .number(field)
                .filter(|_| outcome.get(field).is_some() && found.unit(field) == outcome.unit(field))?;
            Some(Aim::exact(format!("{}.{field}", outcome.name), value, found.unit(field)))
        };
        condition.aims.extend(fields.iter().filter_map(aim));
    }
    condition
}

/// Whether it can oscillate, with nothing from outside to set the phase.
fn runs_freely(model: &Model) -> bool {
    let assembly = Checked::new(model, Vec::new())
        .ok()
        .filter(|checked| !checked.is_clocked)
        .and_then(|checked| checked.assemble(&[], &[]).ok());
    assembly.is_some_and(|assembly| {
        let equations = assembly.equations();
        !(equations.layout().is_driven || equations.layout().is_passive || equations.layout().is_linear)
    })
}

impl Goal {
    /// `table` is the data if that may be a table of measures, and `own` a run of the model.
    pub fn new(
        fit: &Fit,
        table: Option<&Frame>,
        model: &Model,
        own: &Record,
        options: &RunOptions,
    ) -> Result<Self> {
        let mut goal = match (&fit.data, fit.targets.is_empty()) {
            (None, true) => {
                return Err(Error::input("a fit needs --data, or a --target such as dominance.period=2s"));
            }
            (Some(data), true) => Self::of_data(data, table, fit, model, own, options)?,
            (None, false) => {
                let aims =
                    fit.targets.iter().map(|text| stated(text, &own.measures)).collect::<Result<_>>()?;
                Self { conditions: vec![Condition { aims, ..Condition::default() }], ..Self::default() }
            }
            (Some(_), false) => return Err(Error::input("a fit has either --data or targets, not both")),
        };
        let count = goal.conditions.len();
        if count > CONDITION_LIMIT {
            return Err(Error::input(format!(
                "there are {count} conditions, and the limit is {CONDITION_LIMIT}"
            )));
        }
        let is_empty = |condition: &Condition| condition.aims.is_empty() && goal.traces.is_empty();
        goal.conditions.retain(|condition| !is_empty(condition));
        match count - goal.conditions.len() {
            0 => {}
            all if all == count => {
                return Err(Error::input(
                    "the model and the data have no measure in common that is defined; try --to trace, or --target",
                ));
            }
            some => goal.notes.push(format!("{some} groups have too few episodes to count")),
        }
        Ok(goal)
    }

    fn of_data(
        data: &Subject,
        table: Option<&Frame>,
        fit: &Fit,
        model: &Model,
        own: &Record,
        options: &RunOptions,
    ) -> Result<Self> {
        if let Some(goal) =
            table.map(|frame| tabled(frame, &data.reading.by, &own.measures, model)).transpose()?.flatten()
        {
            return Ok(goal);
        }
        let mut record = data.record(options)?;
        data.reading.check_use(std::slice::from_ref(&record))?;
        fit.map.iter().try_for_each(|(_, name)| record.trace(name).map(drop))?;
        let mapped: Vec<String> = fit.map.iter().map(|pair| pair.1.clone()).collect();
        record.take_measures(&if mapped.is_empty() { own.rivals() } else { mapped })?;
        let whole = of_measures(&own.measures, &record.measures);
        // The phase of a free oscillation is arbitrary, so its measures say more than its trace.
        let is_oscillation = own.dominance().is_some()
            && record.dominance().is_some_and(|found| found.text("regime") == Some("alternation"));
        let is_trace = !record.signal_names().is_empty()
            && (whole.aims.is_empty() || (record.is_table_of_signals() && !is_oscillation));
        let mut goal = Self::default();
        if fit.to.map_or(is_trace, |to| to == FitTo::Trace) {
            let mut pairs = pair_signals([own, &record], &fit.map);
            pairs.retain(|[_, name]| {
                data.reading.signal.is_empty()
                    || data.reading.signal.iter().any(|asked| asked.eq_ignore_ascii_case(name))
            });
            if fit.to.is_some() || !(runs_freely(model) && goal.add_cycles(&record, &pairs)?) {
                goal.add_traces(own, &record, pairs)?;
            }
            return Ok(goal);
        }
        goal.notes.extend(record.notes.iter().map(|note| format!("data: {note}")));
        for group in &record.groups {
            let setting = |(name, _): &(String, Reading)| {
                let value = group.by.number(name).ok_or_else(|| {
                    Error::input(format!(
                        "the conditions of a fit are numbers, but a group has {}",
                        group.label()
                    ))
                })?;
                Ok((name.clone(), value))
            };
            let settings = group.by.fields.iter().map(setting).collect::<Result<_>>()?;
            goal.conditions.push(Condition { settings, ..of_measures(&own.measures, &group.measures) });
        }
        goal.conditions.extend(record.groups.is_empty().then_some(whole));
        Ok(goal)
    }

    /// Aims at the waveforms' measures, if they all repeat.
    fn add_cycles(&mut self, data: &Record, pairs: &[[String; 2]]) -> Result<bool> {
        let measure = |[name, recorded]: &[String; 2]| {
            Ok(Outcome { name: name.clone(), ..data.waveform(&data.trace(recorded)?, &mut Vec::new()) })
        };
        let found: Vec<Outcome> = pairs.iter().map(measure).collect::<Result<_>>()?;
        let is_steady = |outcome: &Outcome| {
            outcome.number("period").is_some()
                && outcome.number("rms") > outcome.number("peak_to_peak").map(|swing| 0.2 * swing)
        };
        let repeat = !found.is_empty() && found.iter().all(is_steady);
        if repeat {
            self.conditions.push(of_measures(&found, &found));
            self.cycles = found.into_iter().map(|outcome| outcome.name).collect();
        }
        Ok(repeat)
    }

    fn add_traces(&mut self, own: &Record, data: &Record, pairs: Vec<[String; 2]>) -> Result<()> {
        for [name, recorded] in pairs {
            let trace = data.trace(&recorded)?;
            let first = trace.time.partition_point(|time| *time < data.skip.max(0.0));
            let unit = own.trace(&name).map(|own| own.unit).unwrap_or_default();
            if !unit.is_empty() && !trace.unit.is_empty() && unit != trace.unit {
                return Err(Error::input(format!(
                    "`{name}` is in {unit}, but `{recorded}` is in {}",
                    trace.unit
                )));
            } else if first + 2 > trace.time.len() {
                return Err(Error::input(format!(
                    "`{recorded}` has too few samples from time zero, or --skip, on"
                )));
            }
            let values = trace.values[first..].to_vec();
            let mean = crate::measure::average(values.iter().copied());
            let spread = crate::measure::average(values.iter().map(|value| (value - mean).powi(2))).sqrt();
            self.spreads.push(
                [spread, 1e-3 * mean.abs(), 1.0]
                    .into_iter()
                    .find(|size| *size >= 1e-3 * mean.abs() && *size > 0.0)
                    .unwrap_or(1.0),
            );
            self.notes.extend((first > 0 && self.traces.is_empty()).then(|| {
                format!("the first {first} samples lie before time zero or --skip, and are left out")
            }));
            self.traces.push((name, Trace { time: trace.time[first..].into(), values, ..trace }));
        }
        if self.traces.is_empty() {
            return Err(Error::input(format!(
                "no signal of the model could be paired with one of {}; give --map MODEL=DATA",
                data.name
            )));
        }
        self.conditions.push(Condition::default());
        Ok(())
    }

    /// Leaves the variation of durations to be shown but not matched, and says whether there was any.
    pub fn ignore_scatter(&mut self) -> bool {
        let statistical = self.conditions.iter_mut().filter(|condition| !condition.durations.is_empty());
        let variations =
            statistical.flat_map(|condition| &mut condition.aims).filter(|aim| aim.name.ends_with(".cv"));
        variations.fold(false, |_, aim| std::mem::replace(&mut aim.error, f64::INFINITY).is_finite())
    }

    /// Has the model take what is needed of its signals, instead of its own measures.
    pub fn equip(&self, model: &mut Model) -> Result<()> {
        let own = model.measures.len();
        for (name, trace) in &self.traces {
            let times = Rows { numbers: trace.time.to_vec(), ..Rows::empty(1) };
            model
                .add_measure(Kind::Samples, &format!("samples{}", model.measures.len()), name)?
                .set("at", Value::Rows(Arc::new(times)));
        }
        self.cycles.iter().try_for_each(|name| model.add_measure(Kind::Waveform, name, name).map(drop))?;
        if model.measures.len() > own {
            model.measures.drain(..own);
        }
        Ok(())
    }

    /// Those of one condition, unless the run leaves any undefined.
    pub fn residuals(&self, condition: usize, measures: &[Outcome]) -> Option<Vec<f64>> {
        let aims = self.conditions[condition].aims.iter().filter(|aim| aim.error.is_finite());
        let mut residuals: Vec<f64> = aims.map(|aim| aim.residual(measures)).collect::<Option<_>>()?;
        for (((_, trace), spread), outcome) in self.traces.iter().zip(&self.spreads).zip(measures) {
            residuals.extend(
                outcome
                    .column("value")?
                    .iter()
                    .zip(&trace.values)
                    .map(|(own, wanted)| (own - wanted) / spread),
            );
        }
        residuals.iter().all(|residual| residual.is_finite()).then_some(residuals)
    }
}
