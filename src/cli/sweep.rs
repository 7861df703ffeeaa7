use std::ffi::OsString;
use std::path::PathBuf;

use super::StudyArguments;
use crate::study::Slurm;
use crate::{Answer, Error, Shard, Sweep};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    study: StudyArguments,
    /// An axis: rf=1k..400k:100, c=1n..1u:31:log or gain=1,2,5; repeat for more [default: the model's `study` or .step]
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Vec<String>,
    /// Run each point so many times, with other random numbers
    #[arg(long, value_name = "N")]
    trials: Option<std::num::NonZeroUsize>,
    /// Carry the state from point to point, along the last axis and back, to show hysteresis
    #[arg(long)]
    both_ways: bool,
    /// Also store the traces and spikes of each point
    #[arg(long)]
    keep_traces: bool,
    /// Go on from the progress that an earlier run of this sweep has saved beside the same output
    #[arg(long)]
    resume: bool,
    /// Run only share I of N, counting from 0, for `astable merge` to join with the others
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run nothing, but write a Slurm job array with its merge into this folder; --threads is then for each task
    #[arg(long, value_name = "DIR", requires = "shards", conflicts_with_all = ["shard", "resume"])]
    slurm: Option<PathBuf>,
    /// The number of tasks in that array
    #[arg(long, value_name = "N", requires = "slurm")]
    shards: Option<usize>,
}

/// `program` is what starts astable.
pub fn execute(arguments: &Arguments, program: Vec<OsString>) -> Result<Box<dyn Answer>, Error> {
    let (model, options) = (arguments.study.model.load()?, arguments.study.options());
    let sweep = Sweep {
        vary: arguments.vary.clone(),
        trials: arguments.trials.map(usize::from),
        both_ways: arguments.both_ways,
        keep_traces: arguments.keep_traces,
        shard: arguments.shard,
        resume: arguments.resume,
    };
    Ok(match arguments.slurm.clone().zip(arguments.shards) {
        Some((folder, shards)) => {
            Box::new(model.write_job(&sweep, &Slurm { folder, shards, program }, &options)?)
        }
        None => Box::new(model.sweep(&sweep, &options)?),
    })
}
