//! The questions that can be put to a model: each is a thin driver over the solver, the measures and the store.

mod ac;
mod agenda;
mod batch;
mod check;
mod checked;
mod clocked;
mod meters;
mod recorder;
mod run;
mod steady;
mod transient;

pub use check::{Stability, Stepping, Summary};
pub(crate) use checked::Checked;
pub use run::{Output, Run, RunOptions};
