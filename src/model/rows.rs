//! Tables of numbers within a model, and how a schema declares their columns.

use super::schema::Measured;
use super::{Item, Value};
use crate::error::Span;
use crate::expr::Unit;

#[derive(Clone, Debug)]
pub(crate) struct Rows {
    pub width: usize,
    /// Row after row, in SI and in the order of the schema's columns. Only a column's default can be NaN.
    pub numbers: Vec<f64>,
    /// The unit that was written for the cells whose column has none of its own.
    pub unit: Option<Unit>,
    pub span: Span,
    /// Of a matrix that had a header, in lower case and without punctuation.
    pub headings: Vec<String>,
    /// If its last column holds words: the word for 0, for 1 and so on.
    pub words: Vec<String>,
}

impl Rows {
    pub fn empty(width: usize) -> Self {
        Self {
            width,
            numbers: Vec::new(),
            unit: None,
            span: Span::NONE,
            headings: Vec::new(),
            words: Vec::new(),
        }
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, f64> {
        self.numbers.chunks_exact(self.width.max(1))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RowColumn {
    pub name: &'static str,
    /// Other headings that mean this column, in lower case and without spaces or punctuation.
    pub spellings: &'static [&'static str],
    pub measured: Measured,
    /// A column that has one may be left out.
    pub default: Option<f64>,
}

impl RowColumn {
    /// Any column of a matrix.
    pub const ENTRY: Self = Self::new("entry", Measured::Any);

    /// One of its cells, in a message.
    pub fn describe(&self) -> String {
        if self.name == Self::ENTRY.name { "the cell".into() } else { format!("`{}`", self.name) }
    }

    pub const fn new(name: &'static str, measured: Measured) -> Self {
        Self { name, spellings: &[], measured, default: None }
    }

    pub const fn also(self, spellings: &'static [&'static str]) -> Self {
        Self { spellings, ..self }
    }

    pub const fn or(self, default: f64) -> Self {
        Self { default: Some(default), ..self }
    }
}

impl Item {
    /// Its table, if it has one.
    pub(super) fn rows(&self) -> Option<&Rows> {
        self.fields().find_map(|(_, value)| if let Value::Rows(rows) = value { Some(&**rows) } else { None })
    }
}
