//! A simulator for transistor circuits and their neural analogs.

mod curve;
mod error;

mod measure;

mod store;
pub use store::{Column, ResultFile, Status, Table, TableKind, TableLayout};

mod plot;
pub use plot::plot;

pub use error::{Error, Mistake, Mistakes};
