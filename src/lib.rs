//! A simulator for transistor circuits and their neural analogs.

mod curve;
mod error;

mod measure;

mod store;

mod plot;

pub use error::{Error, Mistake, Mistakes};
