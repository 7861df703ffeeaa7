//! A sweep as a Slurm job array.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Sweep;
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::formats::Format;
use crate::model::Model;
use crate::store::{Destination, Shard};
use crate::study::output;
use crate::study::run::{Output, RunOptions};

const TEMPLATE: &str = include_str!("sweep.sbatch");
const MODEL: &str = "sweep.ron";
const SCRIPT: &str = "sweep.sbatch";

/// Where and how to split a sweep into the tasks of a job array.
pub(crate) struct Slurm {
    /// Takes the script, the model, the logs and the shards. Every node must reach it.
    pub folder: PathBuf,
    /// The number of tasks.
    pub shards: usize,
    /// The words that start astable on a node.
    pub program: Vec<OsString>,
}

/// What [`Model::write_job`] wrote.
pub(crate) struct Job {
    /// The script to give to `sbatch`.
    pub script: PathBuf,
    /// The model with its sweep, as the tasks will read it.
    pub model: PathBuf,
    /// Where the merged result will be.
    pub result: PathBuf,
    /// Of the whole sweep.
    pub points: usize,
    /// The number of tasks.
    pub shards: usize,
    /// What the user should know before submitting it.
    pub notes: Vec<String>,
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| Error::write(path, cause))
}

fn quoted(word: impl AsRef<Path>) -> Result<String> {
    let word = word.as_ref();
    let text = word.to_str().and_then(|text| shlex::try_quote(text).ok());
    text.map(String::from)
        .ok_or_else(|| Error::input(format!("a script cannot hold the name {}", word.display())))
}

impl Model {
    /// Writes a script that runs a sweep as a Slurm job array and merges its shards. Nothing is submitted.
    ///
    /// `options` gives the seed, the processors of each task, and the merged result with its figure.
    pub(crate) fn write_job(&self, sweep: &Sweep, slurm: &Slurm, options: &RunOptions) -> Result<Job> {
        let (plan, shards) = (Plan::new(self, sweep, options.seed)?, slurm.shards);
        Shard::new(0, shards).map_err(Error::input)?;
        let folder = &slurm.folder;
        fs::create_dir_all(folder).map_err(|cause| Error::write(folder, cause))?;
        let result = match &options.output {
            Output::File(file) => file.clone(),
            _ => folder.join(format!("{}.h5", output::stem(self))),
        };
        // What cannot be written should fail now, and not after the last task.
        output::open(&plan.model, &RunOptions { output: Output::File(result.clone()), ..options.clone() })?;
        let (place, compress) =
            (quoted(absolute(folder)?)?, if options.compress { " --compress" } else { "" });
        let figure = options.figure.as_deref().map(|figure| quoted(absolute(figure)?)).transpose()?;
        // Slurm reads its own lines by other rules than the shell's, so a folder that needs quoting gets no logs.
        let is_plain = place.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
        let settings = [
            ("LAST", (shards - 1).to_string()),
            ("CPUS", options.threads.map_or(1, usize::from).to_string()),
            ("LOGS", if is_plain { format!("{place}/") } else { String::new() }),
            ("SHARDS", shards.to_string()),
            ("FOLDER", place),
            ("PROGRAM", slurm.program.iter().map(quoted).collect::<Result<Vec<_>>>()?.join(" ")),
            (
                "RESULT",
                quoted(absolute(&result)?)?
                    + &figure.map(|figure| format!(" --plot {figure}")).unwrap_or_default(),
            ),
            ("COMPRESS", compress.into()),
        ];
        let fill = |part: &'static str| {
            settings.iter().find(|(name, _)| *name == part).map_or(part, |(_, value)| value.as_str())
        };
        let files =
            [(MODEL, Format::Ron.write(&plan.model)?), (SCRIPT, TEMPLATE.split('~').map(fill).collect())];
        let files = files.map(|(name, text)| (folder.join(name), text));
        if let Some((taken, _)) = files
            .iter()
            .find(|(path, text)| path.exists() && !fs::read(path).is_ok_and(|old| old == text.as_bytes()))
        {
            return Err(Error::input(format!(
                "{} is that of another sweep, or has been edited; choose a new folder",
                taken.display()
            )));
        }
        // Writing the model again would make its shards look outdated.
        let [model, script] = files.map(|(path, text)| match path.exists() {
            true => Ok(path),
            false => Destination::replacing(&path, &[])?.write(text.as_bytes()),
        });
        let (chains, points, mut notes) = (plan.chains(), plan.layout.points(), plan.notes);
        notes.extend((chains < shards).then(|| {
            format!("the sweep can be split into only {chains}, so the other tasks have nothing to do")
        }));
        Ok(Job { script: script?, model: model?, result, points, shards, notes })
    }
}
