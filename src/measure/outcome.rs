//! What a measure found, in the one form that tables, JSON and result files all use.

/// The findings of one named measure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The name that the model gives the measure, such as `dominance`.
    pub name: String,
    /// Scalar results, in the order in which they are shown.
    pub fields: Vec<(String, Reading)>,
    /// Lists of results, such as episodes.
    pub series: Vec<Series>,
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

/// A table of results with one row an occurrence.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// What a row is, such as `episode`.
    pub axis: String,
    /// The name, unit and values of each column. All have the same length.
    pub columns: Vec<(String, String, Vec<f64>)>,
}

impl Outcome {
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

    /// The value of a text field.
    pub fn text(&self, field: &str) -> Option<&str> {
        match self.get(field)? {
            Reading::Text(text) => Some(text),
            _ => None,
        }
    }
}
