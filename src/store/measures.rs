//! Outcomes in a result file: a group for each, with its scalars as attributes, and its series and tensors as datasets.

use super::backend::{Data, Fallible, Sink, Source, Value};
use super::layout::{Column, Names};
use super::members::{Member, Members, named_group, units_of};
use crate::measure::{Outcome, Reading, Series, Tensor};

/// The attribute that names the scales of a tensor.
const AXES: &str = "axes";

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
    members.scales.clear();
    let mut known: Vec<&str> = Vec::new();
    for tensor in &outcome.tensors {
        let mut scales = Vec::new();
        for (name, unit, places) in &tensor.axes {
            if !known.contains(&&**name) {
                known.push(name);
                members.scale(&Column::new(name, unit), |sink, path| {
                    sink.contiguous(path, &[places.len()], Data::Real(places))
                })?;
            }
            scales.extend(known.iter().position(|other| other == name));
        }
        let dataset = members.spanning(&scales, &Column::new(&tensor.name, &tensor.unit), |sink, path| {
            sink.contiguous(path, &tensor.shape(), Data::Real(&tensor.values))
        })?;
        members.sink.label(
            &dataset,
            AXES,
            &Value::Texts(tensor.axes.iter().map(|(name, ..)| name.clone()).collect()),
        )?;
    }
    Ok(())
}

fn read_tensor(
    source: &dyn Source,
    member: &Member,
    axes: &[String],
    members: &[Member],
) -> Fallible<Tensor> {
    let mut tensor = Tensor::new(&member.column.name, std::iter::empty()).measured_in(&member.column.unit);
    for axis in axes {
        let scale = members
            .iter()
            .find(|scale| scale.is_scale && scale.column.name == *axis)
            .ok_or_else(|| member.misfit())?;
        tensor = tensor.over(axis, &scale.column.unit, scale.values(source)?.into_iter());
    }
    if tensor.shape() != member.shape || member.shape.contains(&0) {
        return Err(member.misfit());
    }
    Ok(Tensor { values: source.read(&member.path, &vec![0; axes.len()], &member.shape, false)?, ..tensor })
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
    let (members, mut shape) = (Member::list(source, &group)?, &[][..]);
    for member in &members {
        let Column { name, unit } = member.column.clone();
        match (member.attributes.get(AXES), outcome.series.last_mut()) {
            (Some(Value::Texts(axes)), _) => {
                outcome.tensors.push(read_tensor(source, member, axes, &members)?)
            }
            _ if member.is_scale => {
                shape = &member.shape;
                outcome.series.push(Series { axis: name, columns: Vec::new() });
            }
            (_, Some(series)) if member.shape == shape => {
                series.columns.push((name, unit, member.values(source)?))
            }
            _ => return Err(member.misfit()),
        }
    }
    outcome.series.retain(|series| !series.columns.is_empty());
    Ok(outcome)
}
