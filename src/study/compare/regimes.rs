//! A parameter of each of two models, swept side by side.

use super::SIDES;
use crate::error::{Error, Result};
use crate::measure::Outcome;
use crate::model::Model;
use crate::plot::{Figure, Listing, Report};
use crate::study::checked::Checked;
use crate::study::run::RunOptions;
use crate::study::subject::{Scratch, Subject};
use crate::study::sweep::{Sweep, Swept};

const POINT_LIMIT: usize = 1000;

/// The bifurcation diagram over a range; for a model that has none, such as one that spikes, its sweep.
pub(super) fn diagram(model: &Model, vary: &str, options: &RunOptions) -> Result<(Scratch, Vec<String>)> {
    let scratch = Scratch::new()?;
    let range: Vec<&str> = vary
        .split(':')
        .enumerate()
        .filter(|(at, part)| *at == 0 || part.trim().eq_ignore_ascii_case("log"))
        .map(|(_, part)| part)
        .collect();
    let mut notes = Vec::new();
    if !Checked::new(model, Vec::new())?.is_clocked && vary.contains("..") {
        match model.bifurcate(&[range.join(":")], &scratch.options(options)) {
            Ok(found) if !found.branches.is_empty() => return Ok((scratch, found.notes)),
            Err(error @ Error::Interrupted { .. }) => return Err(Scratch::disown(error)),
            Err(Error::Input(mistakes)) => notes.extend(
                mistakes.iter().map(|mistake| format!("a sweep stands for the diagram: {}", mistake.message)),
            ),
            _ => notes.push("a sweep stands for the diagram, since no branch could be followed".into()),
        }
    }
    notes.extend(
        model.sweep(&Sweep::over([vary]), &scratch.options(options)).map_err(Scratch::disown)?.failures,
    );
    Ok((scratch, notes))
}

pub(super) struct Regimes {
    pub rows: Vec<Outcome>,
    pub transitions: [Vec<Outcome>; 2],
    pub notes: Vec<String>,
    /// The sweeps, and then any diagrams that say more.
    figures: [Vec<Figure>; 2],
}

impl Regimes {
    pub fn new(
        subjects: [&Subject; 2],
        pair: &[String; 2],
        is_drawn: bool,
        options: &RunOptions,
    ) -> Result<Self> {
        let (Some(first), Some(second)) = (subjects[0].model(), subjects[1].model()) else {
            return Err(Error::input("--pair sweeps a parameter of each side, so both must be models"));
        };
        let count = |model: &Model, vary: &String| {
            let mut model = model.clone();
            model.adopt_study(crate::model::schema::Kind::Sweep, std::slice::from_ref(vary));
            model.varied().map(|varied| varied[0].count()).map_err(|mistakes| model.sources.reject(mistakes))
        };
        let counts = [count(first, &pair[0])?, count(second, &pair[1])?];
        if counts[0] != counts[1] || counts[0] > POINT_LIMIT {
            let [first, second] = counts;
            return Err(Error::input(format!(
                "--pair needs as many values of each, and at most {POINT_LIMIT}, but has {first} and {second}"
            )));
        }
        let mut found = Self {
            rows: vec![Outcome::default(); counts[0]],
            transitions: Default::default(),
            notes: Vec::new(),
            figures: Default::default(),
        };
        for (which, model) in [first, second].into_iter().enumerate() {
            let (scratch, title) = (Scratch::new()?, format!("{}: {}", SIDES[which], model.title()));
            let model = &Model { study: None, ..model.clone() };
            let swept = model
                .sweep(&Sweep::over([&pair[which]]), &scratch.options(options))
                .map_err(Scratch::disown)?;
            found.add_columns(&SIDES[which].to_lowercase(), &swept);
            let mut notes = [swept.notes, swept.failures].concat();
            if is_drawn && swept.failed < counts[0] {
                found.figures[0].push(Figure::of_result(&title, &scratch.open()?)?);
                if !Checked::new(model, Vec::new())?.is_clocked {
                    let (scratch, more) = diagram(model, &pair[which], options)?;
                    let result = scratch.open()?;
                    found.figures[1].extend(
                        (!result.branches().is_empty())
                            .then(|| Figure::of_result(&title, &result))
                            .transpose()?,
                    );
                    notes.extend(more);
                }
            }
            found.notes.extend(notes.iter().map(|note| format!("{}: {note}", SIDES[which])));
            found.transitions[which] = swept.transitions;
        }
        Ok(found)
    }

    fn add_columns(&mut self, side: &str, Swept { layout, values, .. }: &Swept) {
        let (parameter, places) = &layout.axes[0];
        for (point, row) in self.rows.iter_mut().enumerate() {
            let begun = std::mem::take(row).with_number(
                &format!("{side}.{}", parameter.name),
                places[point],
                &parameter.unit,
            );
            *row = layout.headline().into_iter().fold(begun, |row, index| {
                let (field, value) = (&layout.fields[index], values[index][point]);
                let name = format!("{side}.{}", field.column.name);
                if field.labels.is_empty() {
                    row.with_number(&name, value, &field.column.unit)
                } else {
                    row.with_text(&name, field.label(value).unwrap_or("undetermined"))
                }
            });
        }
    }

    /// The rows at which the two regimes differ.
    pub fn disagreements(&self) -> impl Iterator<Item = String> {
        let differs = |row: &&Outcome| {
            let regime = |side| {
                row.fields
                    .iter()
                    .find(|(name, _)| name.starts_with(side) && name.ends_with(".regime"))
                    .map(|field| &field.1)
            };
            regime("a.").zip(regime("b.")).is_some_and(|(first, second)| first != second)
        };
        self.rows
            .iter()
            .filter(differs)
            .map(|row| format!("the regime at {} = {}", &row.fields[0].0[2..], row.fields[0].1))
    }

    pub fn listings(&self) -> Vec<Listing> {
        let mut rows = vec![["", "from", "to", "parameter", "at"].map(String::from).to_vec()];
        for (side, transitions) in SIDES.iter().zip(&self.transitions) {
            let cells = |found: &Outcome| {
                ["from", "to", "parameter", "value"]
                    .map(|field| found.get(field).map(ToString::to_string).unwrap_or_default())
            };
            rows.extend(
                transitions
                    .iter()
                    .map(|found| [side.to_string()].into_iter().chain(cells(found)).collect::<Vec<_>>()),
            );
        }
        let changes = (rows.len() > 1).then(|| Listing { title: "changes of regime".into(), rows });
        Listing::of("regimes", &self.rows).into_iter().chain(changes).collect()
    }

    pub fn draw(&self, report: &mut Report) -> Result<()> {
        report.add_figures("bifurcation diagrams", &self.figures[1])?;
        report.add_figures("sweeps", &self.figures[0])
    }
}
