use std::path::PathBuf;

use super::data::DataStudyArguments;
use crate::{Error, Measured, Subject};

#[derive(clap::Args)]
pub struct Arguments {
    /// A result file, or a table of signals over time or of reported phases
    data: PathBuf,
    /// Also write the measures as a table, with a row for each group
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
    #[command(flatten)]
    data_study: DataStudyArguments,
}

pub fn execute(arguments: &Arguments) -> Result<Measured, Error> {
    let mut options = arguments.data_study.options();
    options.output = arguments.output.clone().map(crate::Output::File).unwrap_or_default();
    Subject::open(&arguments.data, &arguments.data_study.reading())?.measure(&options)
}
