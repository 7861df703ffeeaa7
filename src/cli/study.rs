//! The flags of every command that simulates and stores.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::ModelArguments;
use crate::{Output, Progress, RunOptions};

/// The command line, for results to note.
pub static LINE: OnceLock<String> = OnceLock::new();

#[derive(clap::Args)]
pub struct StudyArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    #[command(flatten)]
    output: OutputArguments,
    #[command(flatten)]
    seed: SeedArgument,
    /// Compress the stored traces, which saves little and is slow
    #[arg(long)]
    compress: bool,
}

#[derive(clap::Args)]
pub struct OutputArguments {
    /// The result file [default: a new file named after the input]
    #[arg(short, long, value_name = "OUT.h5")]
    output: Option<PathBuf>,
    #[command(flatten)]
    work: WorkArguments,
}

#[derive(clap::Args)]
pub struct SeedArgument {
    /// The seed of all random numbers [default: the model's, or 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(clap::Args)]
pub struct WorkArguments {
    /// Also draw the result, as .svg or .png
    #[arg(long, value_name = "FIGURE")]
    plot: Option<PathBuf>,
    /// The most threads to use [default: one for each processor, or for each that Slurm has allotted]
    #[arg(long, value_name = "N")]
    threads: Option<std::num::NonZeroUsize>,
}

/// It is drawn only on a terminal, and only once it is told of progress.
fn progress_bar() -> Progress {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len}, {eta} left")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    Progress(Arc::new(move |done, all| {
        if bar.length().is_none() {
            bar.set_length(all as u64);
        }
        bar.set_position(done as u64);
    }))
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
        RunOptions { seed: self.seed.seed, compress: self.compress, ..self.output.options() }
    }
}

impl OutputArguments {
    pub fn options(&self) -> RunOptions {
        RunOptions { output: destination(&self.output), ..self.work.options() }
    }
}

/// That file, or else a new one in the current folder.
pub fn destination(file: &Option<PathBuf>) -> Output {
    file.clone().map_or(Output::Folder(PathBuf::new()), Output::File)
}

impl WorkArguments {
    pub fn options(&self) -> RunOptions {
        RunOptions {
            threads: self.threads,
            progress: std::io::stderr().is_terminal().then(progress_bar),
            command: LINE.get().cloned().unwrap_or_default(),
            interrupt: interrupt_flag().ok().map(Into::into),
            figure: self.plot.clone(),
            ..RunOptions::default()
        }
    }
}
