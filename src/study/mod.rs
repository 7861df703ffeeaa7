//! The questions that can be put to a model: each is a thin driver over the solver, the measures and the store.

mod ac;
mod agenda;
mod apply;
mod batch;
mod bifurcate;
mod check;
mod checked;
mod clocked;
mod compare;
mod export;
mod family;
mod files;
mod fit;
mod host;
mod hybrid;
mod meters;
mod output;
mod phase;
mod recorder;
mod run;
mod session;
mod steady;
mod subject;
mod sweep;
mod teller;
mod train;
mod transient;

pub use apply::Applied;
pub use bifurcate::Bifurcations;
pub use check::{Stability, Stepping, Summary};
#[cfg(test)]
pub(crate) use checked::Checked;
pub use compare::{Claims, Compare, Comparison, Evidence, Finding, Tested, Verdict};
pub use fit::{Fit, FitTo, Fitted};
pub use phase::plot_phase_plane;
pub use run::{Interrupt, Output, Progress, Run, RunOptions, Study};
pub use subject::{DataOptions, Group, Measured, Subject};
pub(crate) use sweep::{Job, Slurm};
pub use sweep::{Sweep, Swept, merge};
