//! What is kept of each point, and its way into the result.

use std::sync::OnceLock;

use super::plan::Plan;
use crate::error::{Error, Result};
use crate::measure::{REGIMES, Reading};
use crate::solver::Statistics;
use crate::store::{Column, Field, GridLayout, ResultWriter};
use crate::study::run::Run;
use crate::study::session::Carried;

/// The values of more points than this are found only in the result file.
const MOST_HELD: usize = 100_000;
const MOST_REASONS: usize = 1000;
const MOST_NOTES: usize = 6;
const STATUSES: [&str; 3] = ["complete", "failed", "invalid"];

pub(super) struct Row {
    pub point: usize,
    /// Those of the measures' fields, or else the status and the reason.
    values: Result<Vec<f64>, (usize, String)>,
    pub regime: Option<&'static str>,
    notes: Vec<String>,
    statistics: Statistics,
    /// The state at its end, where a change of regime may have to be refined from it.
    pub carried: Option<Box<Carried>>,
}

/// That of the first measure that has one, or else what the first waveform does. One that swings widely without
/// repeating may be a cycle that the run is too short for.
pub(super) fn regime(run: &Run) -> Option<&'static str> {
    const SLIGHT: f64 = 0.05;
    if let Some(name) = run.measures.iter().find_map(|outcome| outcome.text("regime")) {
        return REGIMES.into_iter().find(|known| *known == name);
    }
    let waveform = run.measures.iter().find(|outcome| outcome.get("crossings").is_some())?;
    if waveform.number("period").is_some() {
        return Some("oscillation");
    }
    let size = waveform.number("max")?.abs().max(waveform.number("min")?.abs());
    (waveform.number("crossings")? == 0.0 || waveform.number("peak_to_peak")? < SLIGHT * size)
        .then_some("rest")
}

/// Calls `take` with each number of a run, the two parts of its name, and its unit.
fn each_value(run: &Run, mut take: impl FnMut(f64, [&str; 2], &str)) {
    for outcome in &run.measures {
        for (field, reading) in &outcome.fields {
            let name = [&*outcome.name, field];
            match reading {
                Reading::Number { value, unit } => take(*value, name, unit),
                Reading::Count(count) => take(*count as f64, name, ""),
                Reading::Text(text) if field == "regime" => {
                    take(
                        REGIMES.iter().position(|known| known == text).map_or(f64::NAN, |code| code as f64),
                        name,
                        "",
                    );
                }
                Reading::Text(_) => {}
            }
        }
    }
    run.operating_point.iter().for_each(|(column, value)| take(*value, ["op", &column.name], &column.unit));
}

fn field(name: String, unit: &str, labels: &[&str]) -> Field {
    Field { column: Column::new(name, unit), labels: labels.iter().map(|label| label.to_string()).collect() }
}

impl Row {
    /// `fields` are learnt from whichever point succeeds first. What is no fault of the point is an error.
    pub fn new(point: usize, outcome: Result<Run>, fields: &OnceLock<Vec<Field>>) -> Result<Self> {
        let failed = |status, reason| Self {
            point,
            values: Err((status, reason)),
            regime: None,
            notes: Vec::new(),
            statistics: Statistics::default(),
            carried: None,
        };
        let run = match outcome {
            Ok(run) => run,
            Err(error @ Error::Run(_)) => return Ok(failed(1, error.to_string())),
            Err(Error::Input(mistakes)) => {
                return Ok(failed(
                    2,
                    mistakes.iter().next().map(|mistake| mistake.message.clone()).unwrap_or_default(),
                ));
            }
            Err(other) => return Err(other),
        };
        let fields = fields.get_or_init(|| {
            let mut fields = Vec::new();
            each_value(&run, |_, name, unit| {
                fields.push(field(name.join("."), unit, if name[1] == "regime" { &REGIMES } else { &[] }))
            });
            fields
        });
        let mut values = Vec::with_capacity(fields.len());
        each_value(&run, |value, _, _| values.push(value));
        if values.len() != fields.len() {
            return Err(Error::input(
                "the model's signals change with the values that are varied; name some in `record`",
            ));
        }
        let (regime, is_waveform) =
            (regime(&run), run.measures.iter().all(|outcome| outcome.get("regime").is_none()));
        let is_unclear = regime.is_none()
            && is_waveform
            && run.measures.iter().any(|outcome| outcome.get("crossings").is_some());
        let mut notes = run.notes;
        notes.extend(is_unclear.then(|| "the run is too short to tell rest from oscillation".into()));
        Ok(Self { point, values: Ok(values), regime, notes, statistics: run.statistics, carried: None })
    }
}

pub(super) struct Ledger<'a> {
    plan: &'a Plan,
    /// Has fields once a point has succeeded, or the sweep is over.
    pub layout: GridLayout,
    /// Until then, the status and the reason of each point.
    early: Vec<[f64; 2]>,
    next: usize,
    /// A list for each field.
    pub values: Vec<Vec<f64>>,
    reasons: Vec<String>,
    pub failed: usize,
    /// The first few, each with its place.
    pub failures: Vec<String>,
    /// The first of each kind, with its point and how many there were.
    notes: Vec<(String, [usize; 2], usize)>,
    pub statistics: Statistics,
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            layout: plan.layout.clone(),
            early: Vec::new(),
            next: 0,
            values: Vec::new(),
            reasons: Vec::new(),
            failed: 0,
            failures: Vec::new(),
            notes: Vec::new(),
            statistics: Statistics::default(),
        }
    }

    /// Rows come in order. Points that are passed over were not run.
    pub fn add(
        &mut self,
        row: &Row,
        fields: Option<&Vec<Field>>,
        writer: &mut Option<ResultWriter>,
    ) -> Result<()> {
        if let Some(fields) = fields {
            self.begin(fields, writer)?;
        }
        while self.next + self.early.len() < row.point {
            self.push(&[], [f64::NAN; 2], writer)?;
        }
        self.statistics += row.statistics;
        row.notes
            .iter()
            .filter(|note| !self.plan.notes.contains(note))
            .for_each(|note| self.note(note, row.point));
        match &row.values {
            Ok(values) => self.push(values, [0.0, f64::NAN], writer),
            Err((status, reason)) => {
                self.failed += 1;
                if self.failures.len() < MOST_NOTES {
                    self.failures.push(format!("at {}: {reason}", self.plan.describe(row.point)));
                }
                let known = self.reasons.iter().position(|known| known == reason);
                let code = known.or_else(|| {
                    (self.reasons.len() < MOST_REASONS).then(|| {
                        self.reasons.push(reason.clone());
                        self.reasons.len() - 1
                    })
                });
                self.push(&[], [*status as f64, code.map_or(f64::NAN, |code| code as f64)], writer)
            }
        }
    }

    /// Notes that differ only in their numbers are of one kind.
    fn note(&mut self, note: &str, point: usize) {
        let words = |note| {
            str::split_whitespace(note)
                .filter(|word| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_alphabetic()))
        };
        match self.notes.iter().position(|(known, ..)| words(known).eq(words(note))) {
            Some(known) => {
                let (_, [_, last], count) = &mut self.notes[known];
                *count += usize::from(std::mem::replace(last, point) != point);
            }
            None if self.notes.len() < MOST_NOTES => self.notes.push((note.into(), [point; 2], 1)),
            None => {}
        }
    }

    fn begin(&mut self, fields: &[Field], writer: &mut Option<ResultWriter>) -> Result<()> {
        if !self.layout.fields.is_empty() {
            return Ok(());
        }
        let seed = (self.plan.trials > 1).then(|| field("point.seed".into(), "", &[]));
        let own = seed
            .into_iter()
            .chain([field("point.status".into(), "", &STATUSES), field("point.reason".into(), "", &[])]);
        self.layout.fields = fields.iter().cloned().chain(own).collect();
        if self.layout.points() <= MOST_HELD {
            self.values = vec![Vec::new(); self.layout.fields.len()];
        }
        writer.iter_mut().try_for_each(|writer| writer.begin_grid(self.layout.clone()))?;
        std::mem::take(&mut self.early).into_iter().try_for_each(|fate| self.push(&[], fate, writer))
    }

    fn push(&mut self, values: &[f64], fate: [f64; 2], writer: &mut Option<ResultWriter>) -> Result<()> {
        if self.layout.fields.is_empty() {
            self.early.push(fate);
            return Ok(());
        }
        let mut row = values.to_vec();
        row.extend(
            (self.plan.trials > 1 && !values.is_empty())
                .then(|| self.plan.seed(self.plan.split(self.next)[1]) as f64),
        );
        row.resize(self.layout.fields.len() - fate.len(), f64::NAN);
        row.extend(fate);
        self.next += 1;
        self.values.iter_mut().zip(&row).for_each(|(values, value)| values.push(*value));
        writer.iter_mut().try_for_each(|writer| writer.push_point(&row))
    }

    /// Returns the notes of the points.
    pub fn end(&mut self, writer: &mut Option<ResultWriter>) -> Result<Vec<String>> {
        self.begin(&[], writer)?;
        self.layout.fields.last_mut().expect("the reason is the last field").labels =
            std::mem::take(&mut self.reasons);
        writer.iter_mut().try_for_each(|writer| writer.end_grid(&self.layout.fields))?;
        let tell = |(note, [point, _], count): &(String, [usize; 2], usize)| {
            let others = match count - 1 {
                0 => String::new(),
                1 => " and one other point".into(),
                others => format!(" and {others} other points"),
            };
            format!("at {}{others}, {note}", self.plan.describe(*point))
        };
        Ok(self.notes.iter().map(tell).collect())
    }
}
