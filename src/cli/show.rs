//! Tables for people and objects for programs.

use astable::{Column, Outcome, Reading, quantity};
use serde_json::Value;

/// Longer lists of values are cut short in text.
const MOST_ROWS: usize = 60;

/// The parts that are not empty, with a blank line between them and no control characters from users' text.
pub fn sections<const COUNT: usize>(parts: [String; COUNT]) -> String {
    let parts: Vec<&str> = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    parts.join("\n\n").replace(|letter: char| letter.is_control() && letter != '\n', " ") + "\n"
}

pub fn table(heading: &str, rows: &[(String, String)]) -> String {
    let Some(width) = rows.iter().map(|(name, _)| name.chars().count()).max() else { return String::new() };
    rows.iter().fold(format!("{heading}\n"), |text, (name, value)| {
        text + format!("  {name:width$}  {value}").trim_end() + "\n"
    })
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
    match reading {
        Reading::Number { value, unit } => (!value.is_nan()).then(|| quantity(*value, unit)),
        Reading::Count(count) => Some(count.to_string()),
        Reading::Text(text) => Some(text.clone()),
    }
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

pub fn measures_json(outcomes: &[Outcome]) -> Value {
    let value = |reading: &Reading| match reading {
        Reading::Number { value, .. } => Value::from(*value),
        Reading::Count(count) => Value::from(*count),
        Reading::Text(text) => Value::from(text.as_str()),
    };
    let fields = |outcome: &Outcome| {
        outcome.fields.iter().map(|(name, reading)| (name, value(reading))).collect::<Value>()
    };
    outcomes.iter().map(|outcome| (&outcome.name, fields(outcome))).collect()
}

pub fn notes(notes: &[String]) -> String {
    notes.iter().map(|note| format!("note: {note}\n")).collect()
}
