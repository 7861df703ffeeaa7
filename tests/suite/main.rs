//! Tests through the public library and the command, as one program so that it is linked once.

mod architecture;
mod bifurcations;
mod closed_forms;
mod command_line;
mod common;
mod comparing;
mod fitting;
mod folder;
mod formats;
mod hybrids;
mod ideal_parts;
mod jumps;
mod learning;
mod limits;
mod losses;
mod measuring;
mod mistakes;
mod networks;
mod rivalry;
mod shards;
mod sweeps;
mod waves;
mod xpp;
