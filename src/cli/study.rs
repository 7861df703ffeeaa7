//! The flags of every command that simulates and stores.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use astable::{Output, RunOptions};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::ModelArguments;

#[derive(clap::Args)]
pub struct StudyArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// The result file [default: a new file named after the model]
    #[arg(short, long, value_name = "OUT.h5")]
    output: Option<PathBuf>,
    /// Also draw the result, as .svg or .png
    #[arg(long, value_name = "FIGURE")]
    plot: Option<PathBuf>,
    /// The seed of all random numbers [default: the model's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use, for a sweep or a large network [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<std::num::NonZeroUsize>,
    /// Compress the stored traces, which saves little and is slow
    #[arg(long)]
    compress: bool,
}

/// The first signal asks the run to stop and keep what it has; a second ends the process at once.
fn interrupt_flag() -> std::io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

impl StudyArguments {
    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.output = self.output.clone().map_or(Output::Folder(PathBuf::new()), Output::File);
        options.seed = self.seed;
        options.threads = self.threads;
        options.compress = self.compress;
        options.command =
            std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>().join(" ");
        options.interrupt = interrupt_flag().ok();
        options.figure.clone_from(&self.plot);
        options
    }
}
