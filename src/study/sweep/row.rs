//! What is kept of one point.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::measure::{REGIMES, Reading, regime_code};
use crate::solver::Statistics;
use crate::store::{Column, Field};
use crate::study::run::Run;
use crate::study::session::Carried;

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    pub point: usize,
    /// Those of the measures' fields, or else the status and the reason.
    pub values: Result<Vec<f64>, (usize, String)>,
    pub regime: Option<Regime>,
    pub notes: Vec<String>,
    pub statistics: Statistics,
    /// The state at its end, where its chain goes on from it or a change of regime may have to be refined from it.
    pub carried: Option<Box<Carried>>,
}

/// A place among the names.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Regime(pub u8);

impl Regime {
    pub fn names() -> impl Iterator<Item = &'static str> {
        REGIMES.into_iter().chain(["oscillation", "rest"])
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::names().position(|known| known == name).map(|code| Self(code as u8))
    }

    pub fn name(self) -> &'static str {
        Self::names().nth(self.0.into()).unwrap_or_default()
    }
}

/// That of the first measure that has one, or else what the first waveform does. One that swings widely without
/// repeating may be a cycle that the run is too short for.
pub(super) fn regime(run: &Run) -> Option<Regime> {
    const SLIGHT: f64 = 0.05;
    if let Some(name) = run.measures.iter().find_map(|outcome| outcome.text("regime")) {
        return Regime::named(name);
    }
    let waveform = run.measures.iter().find(|outcome| outcome.get("crossings").is_some())?;
    if waveform.number("period").is_some() {
        return Regime::named("oscillation");
    }
    let size = waveform.number("max")?.abs().max(waveform.number("min")?.abs());
    (waveform.number("crossings")? == 0.0 || waveform.number("peak_to_peak")? < SLIGHT * size)
        .then(|| Regime::named("rest"))?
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
                    take(regime_code(text).unwrap_or(f64::NAN), name, "");
                }
                Reading::Text(_) => {}
            }
        }
    }
    run.operating_point.iter().for_each(|(column, value)| take(*value, ["op", &column.name], &column.unit));
}

pub(super) fn field(name: String, unit: &str, labels: &[&str]) -> Field {
    Field { column: Column::new(name, unit), labels: labels.iter().map(|label| label.to_string()).collect() }
}

impl Row {
    pub fn bare(point: usize, values: Result<Vec<f64>, (usize, String)>) -> Self {
        Self {
            point,
            values,
            regime: None,
            notes: Vec::new(),
            statistics: Statistics::default(),
            carried: None,
        }
    }

    /// `fields` are learnt from whichever point succeeds first. What is no fault of the point is an error.
    pub fn new(point: usize, outcome: Result<Run>, fields: &OnceLock<Vec<Field>>) -> Result<Self> {
        let failed = |status, reason| Self::bare(point, Err((status, reason)));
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
