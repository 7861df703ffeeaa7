//! Which of a result's signals, arrays and populations a figure shows.

use super::figure::Figure;
use super::stretch::has_length;
use crate::error::{Error, Mistake, Result, Sources, Span};
use crate::measure::Outcome;
use crate::store::{Array, ResultFile, Spikes, Table, TableKind};

const DEFAULT_SIGNALS: usize = 8;
const DEFAULT_ARRAYS: usize = 4;
const DEFAULT_POPULATIONS: usize = 8;
const MOST_SIGNALS: usize = 64;
const MOST_TABLES: usize = 12;

/// A table, and the places of the signals and the arrays to draw from it.
pub(super) struct Choice<'a> {
    pub table: &'a Table,
    pub signals: Vec<usize>,
    pub arrays: Vec<usize>,
}

/// The names by which an array can be asked for.
fn names_of(array: &Array) -> [&str; 2] {
    [&array.column.name, array.population()]
}

fn names_in(table: &Table) -> impl Iterator<Item = &str> {
    let signals = table.layout().signals.iter().map(|column| column.name.as_str());
    signals.chain(table.arrays().iter().flat_map(names_of))
}

pub(super) fn check_names(result: &ResultFile, asked: &[String]) -> Result<()> {
    if asked.len() > MOST_SIGNALS {
        return Err(Error::input(format!(
            "a figure holds at most {MOST_SIGNALS} signals, not {}",
            asked.len()
        )));
    }
    let stored =
        result.tables().iter().flat_map(names_in).chain(result.spikes().iter().map(Spikes::population));
    let mut seen = foldhash::HashSet::default();
    let known: Vec<&str> = stored.filter(|name| seen.insert(*name)).collect();
    let unknown = |name: &String| {
        Mistake::new(Span::NONE, format!("{} holds no signal `{name}`", result.path().display()))
            .suggest(name, known.iter().copied())
    };
    let mistakes: Vec<_> = asked.iter().filter(|name| !seen.contains(name.as_str())).map(unknown).collect();
    if mistakes.is_empty() { Ok(()) } else { Err(Sources::default().reject(mistakes)) }
}

/// Keeps the first of too many things, and says so.
pub(super) fn limit<T>(things: &mut Vec<T>, most: usize, stored: usize, what: &str, figure: &mut Figure) {
    if things.len() > most {
        things.truncate(most);
        figure.remark(format!("Showing {most} of {stored} {what}."));
    }
}

pub(super) fn populations<'a>(
    result: &'a ResultFile,
    asked: &[String],
    figure: &mut Figure,
) -> Vec<&'a Spikes> {
    let is_wanted =
        |spikes: &&Spikes| asked.is_empty() || asked.iter().any(|name| name == spikes.population());
    let has_room = |spikes: &&Spikes| spikes.neurons() > 0 && has_length(&spikes.span());
    let mut chosen: Vec<_> = result.spikes().iter().filter(is_wanted).filter(has_room).collect();
    if asked.is_empty() {
        limit(&mut chosen, DEFAULT_POPULATIONS, result.spikes().len(), "populations", figure);
    }
    chosen
}

pub(super) fn tables<'a>(result: &'a ResultFile, asked: &[String], figure: &mut Figure) -> Vec<Choice<'a>> {
    let named_by = |outcome: &'a Outcome| ["left", "right", "signal"].map(|field| outcome.text(field));
    let wanted: Vec<&str> = match asked {
        [] => result.measures().iter().flat_map(named_by).flatten().collect(),
        _ => asked.iter().map(String::as_str).collect(),
    };
    let (mut points, mut choices): (Vec<_>, Vec<_>) = (result.tables().iter())
        .filter(|table| table.rows() > 0)
        .map(|table| {
            let mut signals = Vec::new();
            for place in wanted.iter().filter_map(|name| table.place(name)) {
                if !signals.contains(&place) {
                    signals.push(place);
                }
            }
            if asked.is_empty() && signals.is_empty() {
                signals.extend(0..table.layout().signals.len());
            }
            let is_wanted = |place: &usize| {
                asked.is_empty() || names_of(&table.arrays()[*place]).iter().any(|name| wanted.contains(name))
            };
            Choice { table, signals, arrays: (0..table.arrays().len()).filter(is_wanted).collect() }
        })
        .filter(|choice| !(choice.signals.is_empty() && choice.arrays.is_empty()))
        .partition(|choice| choice.table.layout().kind == TableKind::OperatingPoint);
    let is_drawn =
        |name: &String| choices.iter().any(|choice| names_in(choice.table).any(|other| other == name));
    if choices.is_empty() || !asked.iter().all(is_drawn) {
        choices.append(&mut points);
    }
    if choices.len() > MOST_TABLES {
        figure.remark(format!("Showing the first {MOST_TABLES} of {} analyses.", choices.len()));
        choices.truncate(MOST_TABLES);
    }
    for Choice { table, signals, arrays } in choices.iter_mut().filter(|_| asked.is_empty()) {
        limit(signals, DEFAULT_SIGNALS, table.layout().signals.len(), "signals", figure);
        limit(arrays, DEFAULT_ARRAYS, table.arrays().len(), "arrays", figure);
    }
    choices
}
