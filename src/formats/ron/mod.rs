//! The native model format.

pub(crate) mod comparison;
mod network;
mod read;
mod rows;
mod tree;
mod write;

pub(crate) use network::built_in;
pub(super) use read::read;
pub(super) use write::write;

/// The newest format of model files. A file may state its own as `version`.
const VERSION: u32 = 1;
