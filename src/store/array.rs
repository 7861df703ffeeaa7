//! A variable of many neurons among the traces: a dataset over time and neuron.

use std::ops::Range;

use super::backend::{Data, Fallible, Sink, Value};
use super::layout::Column;
use super::members::{Member, Members};

const FIRST_NEURON: &str = "first_neuron";
const GRID_COLUMNS: &str = "grid_columns";

/// One variable of consecutive neurons of a population.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its name, such as `cortex.v` or `cortex[0:10].v`, and its unit.
    pub column: Column,
    /// The neurons' indices in their population.
    pub neurons: Range<usize>,
    /// How many neurons make a row, if the population is a sheet.
    pub grid_columns: Option<usize>,
}

impl Array {
    /// Such as `cortex[0:10]` and `.v`.
    fn owner_and_variable(&self) -> (&str, &str) {
        let name = &self.column.name;
        name.split_at(name.rfind('.').unwrap_or(name.len()))
    }

    /// The name of its population.
    pub fn population(&self) -> &str {
        let (owner, _) = self.owner_and_variable();
        owner.split_once('[').map_or(owner, |(population, _)| population)
    }

    /// The name of the axis of its neurons, such as `cortex.neuron`.
    pub fn neuron_axis(&self) -> String {
        format!("{}.neuron", self.owner_and_variable().0)
    }

    /// The name and unit of one neuron's values, such as `cortex[3].v`.
    pub(crate) fn neuron_column(&self, neuron: usize) -> Column {
        let (_, variable) = self.owner_and_variable();
        Column::new(format!("{}[{neuron}]{variable}", self.population()), &self.column.unit)
    }

    pub(super) fn read(member: &Member, rows: usize) -> Fallible<Self> {
        let first = member.attributes.count(FIRST_NEURON).unwrap_or(0);
        let neurons = match member.shape[..] {
            [length, width] if length == rows && width > 0 => first.checked_add(width).map(|end| first..end),
            _ => None,
        };
        Ok(Self {
            column: member.column.clone(),
            neurons: neurons.ok_or_else(|| member.misfit())?,
            grid_columns: member.attributes.count(GRID_COLUMNS).filter(|&columns| columns > 0),
        })
    }
}

/// Adds arrays to a group whose one scale is time. `create` is told the array's place in the list.
///
/// Arrays over the same neurons share a scale, so that xarray lines them up.
pub(super) fn create<S: Sink>(
    members: &mut Members<S>,
    arrays: &[Array],
    mut create: impl FnMut(&mut S, &str, usize) -> Fallible<S::Dataset>,
) -> Fallible<Vec<S::Dataset>> {
    let mut datasets = Vec::new();
    let mut scales = foldhash::HashMap::default();
    for (place, array) in arrays.iter().enumerate() {
        let (owner, _) = array.owner_and_variable();
        let key = (owner, &array.neurons);
        match scales.remove(&key) {
            Some(scale) => members.scales.push(scale),
            None => {
                let indices: Vec<i64> = array.neurons.clone().map(|neuron| neuron as i64).collect();
                members.scale(&Column::new(array.neuron_axis(), ""), |sink, path| {
                    sink.contiguous(path, &[indices.len()], Data::Integers(&indices))
                })?;
            }
        }
        let dataset = members.signal(&array.column, |sink, path| create(sink, path, place))?;
        scales.extend(members.scales.pop().map(|scale| (key, scale)));
        members.sink.label(&dataset, FIRST_NEURON, &Value::Count(array.neurons.start as u64))?;
        if let Some(columns) = array.grid_columns {
            members.sink.label(&dataset, GRID_COLUMNS, &Value::Count(columns as u64))?;
        }
        datasets.push(dataset);
    }
    Ok(datasets)
}
