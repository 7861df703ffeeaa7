use std::path::PathBuf;

use super::OutputArguments;
use crate::{Applied, Error, ResultFile};

#[derive(clap::Args)]
pub struct Arguments {
    /// The result of `astable train`
    network: PathBuf,
    /// A table with a row of inputs each, a dataset such as data.h5/inputs, or a .png
    input: PathBuf,
    /// How many of the picture's pixels make a degree; a patch is 1.4 degrees wide [default: 40]
    #[arg(long, value_name = "N")]
    pixels_per_degree: Option<f64>,
    #[command(flatten)]
    output: OutputArguments,
}

pub fn execute(arguments: &Arguments) -> Result<Applied, Error> {
    ResultFile::open(&arguments.network)?.apply(
        &arguments.input,
        arguments.pixels_per_degree,
        &arguments.output.options(),
    )
}
