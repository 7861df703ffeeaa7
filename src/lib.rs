//! A simulator for transistor circuits and their neural analogs.

mod circuit;
mod curve;
mod error;
mod expr;
mod formats;
mod lanes;
mod model;
mod solver;

mod measure;

mod store;
pub use store::{Column, ResultFile, Status, Table, TableKind, TableLayout};

mod plot;

pub use error::{Error, Mistake, Mistakes};
pub use expr::quantity;
pub use model::Model;
