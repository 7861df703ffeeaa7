use std::path::PathBuf;

use astable::{Error, ResultFile};

use super::Written;

#[derive(clap::Args)]
pub struct Arguments {
    /// A result file
    result: PathBuf,
    /// The figure, as .svg or .png
    #[arg(short, long, alias = "plot", value_name = "FIGURE")]
    output: PathBuf,
    /// A signal, array or population to draw; repeat for more [default: spikes, arrays, and the signals
    /// that are measured or else the first eight]
    #[arg(long)]
    signal: Vec<String>,
}

pub fn execute(arguments: &Arguments) -> Result<Written, Error> {
    astable::plot(&ResultFile::open(&arguments.result)?, &arguments.output, &arguments.signal).map(Written)
}
