//! What a network is to learn.

mod edges;
pub(super) mod retina;
pub(super) mod shading;
mod table;

use super::matrix::Matrix;
use crate::error::Mistake;
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;
use crate::random::Key;
pub(super) use edges::Edges;
pub(super) use shading::Shading;
use table::Table;

/// A column for each.
pub(crate) struct Examples {
    pub inputs: Matrix,
    pub targets: Matrix,
}

#[derive(Clone)]
pub(crate) enum Task {
    Shading(Shading),
    Edges(Edges),
    Table(Table),
}

impl Task {
    pub(super) fn new(item: &Resolved) -> Result<Self, Mistake> {
        Ok(match item.kind() {
            Kind::Shading => Self::Shading(Shading::new(item)),
            Kind::Examples => Self::Table(Table::new(item)?),
            _ => Self::Edges(Edges::new(item)),
        })
    }

    pub fn inputs(&self) -> usize {
        match self {
            Self::Shading(shading) => shading.retina.size(),
            Self::Edges(edges) => edges.samples(),
            Self::Table(table) => table.inputs,
        }
    }

    pub fn outputs(&self) -> usize {
        match self {
            Self::Shading(shading) => shading.outputs(),
            Self::Edges(edges) => edges.outputs(),
            Self::Table(table) => table.outputs(),
        }
    }

    /// Those of a table of its examples, with any targets.
    pub fn columns(&self) -> usize {
        if let Self::Table(table) = self { table.rows.width } else { self.inputs() }
    }

    /// The value that each output stands for.
    pub fn classes(&self) -> Option<&[f64]> {
        if let Self::Table(table) = self { table.classes.as_deref() } else { None }
    }

    pub(super) fn target_range(&self) -> [f64; 2] {
        match self {
            Self::Shading(_) => [0.0, 1.0],
            Self::Edges(_) => [-1.0, 1.0],
            Self::Table(table) => table.target_range(),
        }
    }

    /// Of a pass of training, and of the test.
    pub(super) fn sizes(&self) -> [usize; 2] {
        match self {
            Self::Shading(shading) => shading.sizes,
            Self::Edges(_) => Edges::SIZES,
            Self::Table(table) => table.sizes(),
        }
    }

    /// Whether every pass has fresh examples.
    pub(super) fn is_endless(&self) -> bool {
        matches!(self, Self::Edges(_))
    }

    pub(super) fn training(&self, key: Key, pass: u64) -> Examples {
        let (own, [count, _]) = (key.named("training").at(pass), self.sizes());
        match self {
            Self::Shading(shading) => shading.examples(own, count),
            Self::Edges(edges) => edges.examples(own, count),
            Self::Table(table) => table.examples(key, 0..count),
        }
    }

    /// The first so many of the held-out examples.
    pub fn test(&self, key: Key, most: usize) -> Examples {
        let [earlier, count] = self.sizes();
        match self {
            Self::Shading(shading) => shading.examples(key.named("test"), count.min(most)),
            Self::Edges(edges) => edges.examples(key.named("test"), count.min(most)),
            Self::Table(table) => table.examples(key, earlier..earlier + count.min(most)),
        }
    }
}
