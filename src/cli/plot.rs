use std::path::PathBuf;

use crate::answer::Written;
use crate::{Error, ResultFile};

#[derive(clap::Args)]
pub struct Arguments {
    /// A result file
    result: PathBuf,
    /// The figure, as .svg or .png
    #[arg(short, long, alias = "plot", value_name = "FIGURE")]
    output: PathBuf,
    /// A signal, array, population or field of a sweep to draw; repeat for more [default: spikes, arrays, and the signals
    /// that are measured or else the first eight]
    #[arg(long)]
    signal: Vec<String>,
    /// Draw the phase plane of two signals, with their nullclines
    #[arg(long, num_args = 2, value_names = ["X", "Y"], conflicts_with = "signal")]
    phase: Option<Vec<String>>,
}

pub fn execute(arguments: &Arguments) -> Result<Written, Error> {
    let result = ResultFile::open(&arguments.result)?;
    match arguments.phase.as_deref() {
        Some([.., x, y]) => crate::plot_phase_plane(&result, &arguments.output, [x, y]),
        _ => crate::plot(&result, &arguments.output, &arguments.signal),
    }
    .map(Written)
}
