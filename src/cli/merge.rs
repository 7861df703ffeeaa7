use std::path::PathBuf;

use super::OutputArguments;
use crate::{Error, RunOptions, Swept};

#[derive(clap::Args)]
pub struct Arguments {
    /// The results of `astable sweep --shard`, in any order
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArguments,
    /// Compress the stored values, which saves little and is slow
    #[arg(long)]
    compress: bool,
}

pub fn execute(arguments: &Arguments) -> Result<Swept, Error> {
    crate::merge(
        &arguments.shards,
        &RunOptions { compress: arguments.compress, ..arguments.output.options() },
    )
}
