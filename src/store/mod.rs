//! Result files, their exports, and the safe way to write any file. `docs/results.md` gives the layout.

mod array;
mod backend;
mod destination;
mod export;
mod foreign;
mod grid;
mod layout;
mod measures;
mod members;
mod reader;
mod spikes;
mod stream;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod writer;

pub use array::Array;
pub(crate) use destination::{Destination, extension};
pub(crate) use export::export_measures;
pub(crate) use foreign::read_matrix;
pub use grid::{Field, Grid, GridLayout};
pub(crate) use layout::Section;
pub use layout::{Column, Shard, Status, TableKind, TableLayout};
pub use reader::ResultFile;
pub use spikes::Spikes;
pub use table::Table;
pub(crate) use writer::{Header, ResultWriter};
