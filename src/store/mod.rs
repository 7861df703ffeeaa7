//! Result files, their exports, and the safe way to write any file. `docs/results.md` gives the layout.

mod backend;
mod destination;
mod export;
mod layout;
mod measures;
mod reader;
mod stream;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod writer;

pub(crate) use destination::{Destination, extension};
pub use layout::{Column, Status, TableKind, TableLayout};
pub use reader::ResultFile;
pub use table::Table;
pub(crate) use writer::{Header, ResultWriter};
