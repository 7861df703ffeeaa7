//! Feedforward networks in single precision: their tasks, the rules that train them, and probes of what they learn.

mod adam;
mod matrix;
mod network;
mod online;
mod probes;
mod recipe;
mod tasks;
#[cfg(test)]
mod tests;
mod ties;
mod training;

pub(crate) use matrix::Matrix;
pub(crate) use network::{Layer, Network, Unit};
pub(crate) use probes::{Picture, curvature_map, probe};
pub(crate) use recipe::Recipe;
pub(crate) use tasks::Task;
pub(crate) use training::{Halt, Trainer};
