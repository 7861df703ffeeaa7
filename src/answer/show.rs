//! Tables for people and objects for programs.

use std::path::PathBuf;

use serde_json::Value;

use crate::{Column, Listing, Outcome, Reading, quantity};

/// Longer lists of values are cut short in text.
const MOST_ROWS: usize = 60;

/// The parts that are not empty, with a blank line between them and no control characters from users' text.
pub fn sections<const COUNT: usize>(parts: [String; COUNT]) -> String {
    let parts: Vec<&str> = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    parts.join("\n\n").replace(|letter: char| letter.is_control() && letter != '\n', " ") + "\n"
}

pub fn table(heading: &str, rows: &[(String, String)]) -> String {
    columns(heading, &rows.iter().map(|(name, value)| vec![name.clone(), value.clone()]).collect::<Vec<_>>())
}

/// Nothing if there are no rows. The last cell of a row takes the room that it needs.
pub fn columns(heading: &str, rows: &[Vec<String>]) -> String {
    let Some(count) = rows.iter().map(Vec::len).max() else { return String::new() };
    let width = |column: usize| {
        rows.iter()
            .filter(|row| column + 1 < row.len())
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..count).map(width).collect();
    rows.iter().fold(format!("{heading}\n"), |text, row| {
        text + row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("  {cell:width$}"))
            .collect::<String>()
            .trim_end()
            + "\n"
    })
}

pub fn path(path: &Option<PathBuf>) -> Value {
    path.as_ref().map(|path| path.to_string_lossy()).into()
}

/// Empty if it is absent or undefined.
pub fn field(outcome: &Outcome, name: &str) -> String {
    outcome.get(name).and_then(reading).unwrap_or_default()
}

pub fn values<'a>(heading: &str, values: impl ExactSizeIterator<Item = (&'a Column, Option<f64>)>) -> String {
    let more = values.len().saturating_sub(MOST_ROWS);
    let row = |(column, value): (&Column, Option<f64>)| {
        (column.name.clone(), value.map(|value| quantity(value, &column.unit)).unwrap_or_default())
    };
    let last = (more > 0).then(|| ("...".into(), format!("and {more} more, which --json lists")));
    table(heading, &values.take(MOST_ROWS).map(row).chain(last).collect::<Vec<_>>())
}

pub fn values_json<'a>(values: impl Iterator<Item = (&'a Column, Option<f64>)>) -> Value {
    values.map(|(column, value)| (&column.name, value)).collect()
}

fn reading(reading: &Reading) -> Option<String> {
    Some(reading.to_string()).filter(|text| !text.is_empty())
}

/// Measures of one value share a table; each of the others has its own, without its undefined fields.
pub fn measures(outcomes: &[Outcome]) -> String {
    let single = |outcome: &Outcome| {
        Some((outcome.name.clone(), reading(outcome.get("value")?).unwrap_or("undefined".into())))
    };
    let own_table = |outcome: &Outcome| {
        let rows = outcome.fields.iter().filter_map(|(name, value)| Some((name.clone(), reading(value)?)));
        table(&outcome.name, &rows.collect::<Vec<_>>()) + "\n"
    };
    let others: String =
        outcomes.iter().filter(|outcome| outcome.get("value").is_none()).map(own_table).collect();
    others + &table("measures", &outcomes.iter().filter_map(single).collect::<Vec<_>>())
}

/// What follows the first dot of a name goes into an object of its own.
pub fn fields_json(outcome: &Outcome) -> Value {
    let mut object = Value::Object(Default::default());
    for (name, reading) in &outcome.fields {
        *name.splitn(2, '.').fold(&mut object, |object, part| &mut object[part]) = reading_json(reading);
    }
    object
}

pub fn list_json(outcomes: &[Outcome]) -> Value {
    outcomes.iter().map(fields_json).collect()
}

pub fn reading_json(reading: &Reading) -> Value {
    match reading {
        Reading::Number { value, .. } => Value::from(*value),
        Reading::Count(count) => Value::from(*count),
        Reading::Text(text) => Value::from(text.as_str()),
    }
}

pub fn listings(listings: &[Listing]) -> String {
    listings.iter().map(|listing| columns(&listing.title, &listing.rows) + "\n").collect()
}

pub fn measures_json(outcomes: &[Outcome]) -> Value {
    outcomes.iter().map(|outcome| (&outcome.name, fields_json(outcome))).collect()
}

pub fn notes(notes: &[String]) -> String {
    notes.iter().map(|note| format!("note: {note}\n")).collect()
}
