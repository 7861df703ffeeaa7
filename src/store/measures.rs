//! Outcomes in a result file: a group for each, with its scalars as attributes and its series as datasets.

use super::backend::{Data, Fallible, Sink, Source, Value};
use super::layout::{Column, Names};
use super::members::{Member, Members, named_group, units_of};
use crate::measure::{Outcome, Reading, Series};

pub(super) fn write<S: Sink>(sink: &mut S, section: &str, names: &mut Names, outcome: &Outcome) -> Fallible {
    let group = named_group(sink, section, names, &outcome.name)?;
    for (field, reading) in &outcome.fields {
        match reading {
            Reading::Number { value, unit } => {
                sink.annotate(&group, field, &Value::Number(*value))?;
                if !unit.is_empty() {
                    sink.annotate(&group, &units_of(field), &Value::text(unit))?;
                }
            }
            Reading::Count(count) => sink.annotate(&group, field, &Value::Count(*count))?,
            Reading::Text(text) => sink.annotate(&group, field, &Value::text(text))?,
        }
    }
    let mut members = Members::new(sink, &group);
    for series in &outcome.series {
        let shape = [series.columns.first().map_or(0, |(_, _, values)| values.len())];
        let numbers: Vec<i64> = (0..).take(shape[0]).collect();
        members.scales.clear();
        let axis = Column::new(&series.axis, "");
        members.scale(&axis, |sink, path| sink.contiguous(path, &shape, Data::Integers(&numbers)))?;
        for (name, unit, values) in &series.columns {
            let column = Column::new(name, unit);
            members.signal(&column, |sink, path| sink.contiguous(path, &shape, Data::Real(values)))?;
        }
    }
    Ok(())
}

pub(super) fn read(source: &dyn Source, section: &str, stored: &str) -> Fallible<Outcome> {
    let group = format!("{section}/{stored}");
    let mut outcome = Outcome { name: stored.to_owned(), ..Outcome::default() };
    for (name, value) in source.attributes(&group)?.0 {
        let reading = match (value, outcome.fields.last_mut()) {
            (Value::Text(text), None) if name == "long_name" => {
                outcome.name = text;
                continue;
            }
            (Value::Text(text), Some((field, Reading::Number { unit, .. }))) if name == units_of(field) => {
                *unit = text;
                continue;
            }
            (Value::Text(text), _) => Reading::Text(text),
            (Value::Texts(texts), _) => Reading::Text(texts.join(", ")),
            (Value::Number(value), _) => Reading::Number { value, unit: String::new() },
            (Value::Count(count), _) => Reading::Count(count),
        };
        outcome.fields.push((name, reading));
    }
    let mut shape = Vec::new();
    for member in Member::list(source, &group)? {
        match outcome.series.last_mut() {
            _ if member.is_scale => {
                shape = member.shape;
                outcome.series.push(Series { axis: member.column.name, columns: Vec::new() });
            }
            Some(series) if member.shape == shape => {
                let values = member.values(source)?;
                series.columns.push((member.column.name, member.column.unit, values));
            }
            _ => return Err(member.misfit()),
        }
    }
    Ok(outcome)
}
