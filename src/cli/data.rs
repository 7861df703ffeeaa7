//! The flags of every command that reads data.

use std::path::Path;

use super::study::{SeedArgument, WorkArguments};
use crate::{DataOptions, Error, RunOptions, Subject};

#[derive(clap::Args)]
pub struct DataStudyArguments {
    #[command(flatten)]
    work: WorkArguments,
    #[command(flatten)]
    seed: SeedArgument,
    #[command(flatten)]
    reading: DataArguments,
}

impl DataStudyArguments {
    pub fn options(&self) -> RunOptions {
        RunOptions { seed: self.seed.seed, ..self.work.options() }
    }

    pub fn reading(&self) -> DataOptions {
        self.reading.options()
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reading data")]
struct DataArguments {
    /// The column of reports that says what was seen [default: state, percept, side, eye, report or response]
    #[arg(long, value_name = "COLUMN")]
    state: Option<String>,
    /// The column of reports that says for how long [default: duration]
    #[arg(long, value_name = "COLUMN")]
    duration_column: Option<String>,
    /// The states that stand for a mixed percept
    #[arg(long, value_name = "CODE", value_delimiter = ',', allow_negative_numbers = true)]
    mixed: Vec<String>,
    /// The columns that mark a run, whose last phase was cut off and is left out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    block: Vec<String>,
    /// The columns to group reports by
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    by: Vec<String>,
    /// The column of times in a table of signals [default: time, or else the first]
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// The signal, or the reported state, of the left side
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    left: Option<String>,
    /// That of the right side
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    right: Option<String>,
    /// A signal whose waveform is to be measured; repeat for more
    #[arg(long, value_name = "NAME")]
    signal: Vec<String>,
    /// The time before which signals are not measured
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    skip: Option<String>,
}

impl DataArguments {
    fn options(&self) -> DataOptions {
        let Self { state, duration_column, mixed, block, by, time_column, left, right, signal, skip } =
            self.clone();
        DataOptions { state, duration_column, mixed, block, by, time_column, left, right, signal, skip }
    }
}

/// Only a model takes settings.
pub fn open(path: &Path, reading: &DataOptions, settings: &[(String, String)]) -> Result<Subject, Error> {
    let mut subject = Subject::open(path, reading)?;
    settings.iter().try_for_each(|(name, value)| subject.set(name, value))?;
    Ok(subject)
}
