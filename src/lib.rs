//! A simulator for transistor circuits and for rate and spiking neural networks.
//!
//! Load a [`Model`], change what you like, and [`run`](Model::run) it:
//!
//! ```
//! use astable::{Model, RunOptions};
//!
//! let mut model = Model::bundled("astable")?;
//! model.set("rf", "43k")?;
//! let run = model.run(&RunOptions::default())?;
//! let period = run.measure("dominance").and_then(|dominance| dominance.number("period"));
//! assert!((period.unwrap() - 2.661).abs() < 1e-3);
//! # Ok::<(), astable::Error>(())
//! ```
//!
//! [`RunOptions::storing`] keeps the traces in an HDF5 file, which [`ResultFile`] reads and [`plot`] draws.
//! [`Model::sweep`] runs a grid of values, and [`Model::bifurcate`] follows equilibria and cycles.
//! A [`Subject`] is a model or data to measure or compare, and [`Model::fit`] fits to one.

mod answer;
mod bifurcation;
mod blocks;
mod bundled;
mod circuit;
pub mod cli;
mod curve;
mod error;
mod expr;
mod formats;
mod lanes;
mod learn;
mod measure;
mod memory;
mod model;
mod network;
mod plot;
mod random;
mod solver;
mod store;
mod study;
mod wave;

pub use answer::Answer;
pub use bundled::Bundled;
pub use error::{Breakdown, Error, Mistake, Mistakes};
pub use expr::quantity;
pub use measure::{Outcome, Reading, Series, Tensor};
pub use model::Model;
pub use plot::{Drawing, Listing, plot};
pub use solver::Statistics;
pub use store::{
    Array, Column, Field, Grid, GridLayout, ResultFile, Shard, Spikes, Status, Table, TableKind, TableLayout,
};
pub use study::{
    Applied, Bifurcations, Claims, Compare, Comparison, DataOptions, Evidence, Finding, Fit, FitTo, Fitted,
    Group, Interrupt, Measured, Output, Progress, Run, RunOptions, Stability, Stepping, Study, Subject,
    Summary, Sweep, Swept, Tested, Verdict, merge, plot_phase_plane,
};
