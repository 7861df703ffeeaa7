//! The questions that can be put to a model: each is a thin driver over the solver, the measures and the store.

mod ac;
mod agenda;
mod batch;
mod bifurcate;
mod check;
mod checked;
mod clocked;
mod family;
mod meters;
mod output;
mod phase;
mod recorder;
mod run;
mod session;
mod steady;
mod sweep;
mod transient;

pub use bifurcate::Bifurcations;
pub use check::{Stability, Stepping, Summary};
pub(crate) use checked::Checked;
pub use phase::plot_phase_plane;
pub use run::{Output, Progress, Run, RunOptions, Study};
pub use sweep::{Sweep, Swept};
