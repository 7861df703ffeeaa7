//! The back end over rust-hdf5, which needs nothing but cargo.
//!
//! It reads through the crate's `H5File`, but writes through the crate's encoders. `H5File` can edit any file, and
//! pays for that: it reads back and rewrites a heap for every string, and a scale's whole list for every dataset
//! attached. A result is written once, so here values go to the file as they come and each structure is encoded
//! once, at the end.

mod output;
mod read;
mod write;

pub(crate) use read::open;
pub(crate) use write::File;

fn wide(sizes: &[usize]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}
