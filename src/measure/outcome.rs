//! What a measure found, in the one form that tables, JSON and result files all use.

use super::Tensor;

/// The findings of one named measure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The name that the model gives the measure, such as `dominance`.
    pub name: String,
    /// Scalar results, in the order in which they are shown.
    pub fields: Vec<(String, Reading)>,
    /// Lists of results, such as episodes.
    pub series: Vec<Series>,
    /// Results over several axes, such as weights.
    pub tensors: Vec<Tensor>,
}

/// One scalar result.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// A quantity in SI units; NaN where it is undefined.
    Number {
        /// The value.
        value: f64,
        /// The unit's symbol, empty for a pure number.
        unit: String,
    },
    /// A number of things.
    Count(u64),
    /// A word, such as a regime or the name of a signal.
    Text(String),
}

/// For people; an undefined number is empty.
impl std::fmt::Display for Reading {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number { value, .. } if value.is_nan() => Ok(()),
            Self::Number { value, unit } => formatter.write_str(&crate::expr::quantity(*value, unit)),
            Self::Count(count) => count.fmt(formatter),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}

/// A table of results with one row an occurrence.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// What a row is, such as `episode`.
    pub axis: String,
    /// The name, unit and values of each column. All have the same length.
    pub columns: Vec<(String, String, Vec<f64>)>,
}

impl Series {
    pub(crate) fn new(axis: &str) -> Self {
        Self { axis: axis.to_owned(), columns: Vec::new() }
    }

    pub(crate) fn with_column(mut self, name: &str, unit: &str, values: impl Iterator<Item = f64>) -> Self {
        self.columns.push((name.to_owned(), unit.to_owned(), values.collect()));
        self
    }

    /// The values of the column of that name.
    pub fn column(&self, column: &str) -> Option<&[f64]> {
        self.columns.iter().find(|(name, ..)| name == column).map(|(.., values)| values.as_slice())
    }
}

impl Outcome {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// An outcome with the one field `value`; where there is none, it is NaN and a note says why.
    pub(crate) fn single(
        name: &str,
        value: Result<f64, String>,
        unit: &str,
        notes: &mut Vec<String>,
    ) -> Self {
        let value = value.unwrap_or_else(|reason| {
            super::note(notes, name, &reason);
            f64::NAN
        });
        Self::new(name).with_number("value", value, unit)
    }

    pub(crate) fn with(mut self, field: &str, reading: Reading) -> Self {
        self.fields.push((field.to_owned(), reading));
        self
    }

    pub(crate) fn with_number(self, field: &str, value: f64, unit: &str) -> Self {
        self.with(field, Reading::Number { value, unit: unit.to_owned() })
    }

    pub(crate) fn with_count(self, field: &str, count: usize) -> Self {
        self.with(field, Reading::Count(count as u64))
    }

    pub(crate) fn with_text(self, field: &str, text: &str) -> Self {
        self.with(field, Reading::Text(text.to_owned()))
    }

    pub(crate) fn with_series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    pub(crate) fn with_tensor(mut self, tensor: Tensor) -> Self {
        self.tensors.push(tensor);
        self
    }

    /// The tensor of that name.
    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.tensors.iter().find(|tensor| tensor.name == name)
    }

    /// The column of that name, in any of its series.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.series.iter().find_map(|series| series.column(name))
    }

    /// The field of that name.
    pub fn get(&self, field: &str) -> Option<&Reading> {
        self.fields.iter().find(|(name, _)| name == field).map(|(_, reading)| reading)
    }

    /// The value of a numeric field, unless it is absent or undefined.
    pub fn number(&self, field: &str) -> Option<f64> {
        match self.get(field)? {
            Reading::Number { value, .. } => (!value.is_nan()).then_some(*value),
            Reading::Count(count) => Some(*count as f64),
            Reading::Text(_) => None,
        }
    }

    /// The unit of a numeric field.
    pub(crate) fn unit(&self, field: &str) -> &str {
        if let Some(Reading::Number { unit, .. }) = self.get(field) { unit } else { "" }
    }

    /// The value of a text field.
    pub fn text(&self, field: &str) -> Option<&str> {
        match self.get(field)? {
            Reading::Text(text) => Some(text),
            _ => None,
        }
    }
}
