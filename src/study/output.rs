//! Opening and closing the result file of any study, and drawing it.

use std::path::{Path, PathBuf};

use super::run::{Output, RunOptions};
use crate::error::{Error, Result};
use crate::formats::Format;
use crate::model::Model;
use crate::plot;
use crate::store::{Destination, Header, ResultFile, ResultWriter, Status, extension};

/// Also finds out, before any work is done, whether the figure can be written.
pub(super) fn open(model: &Model, options: &RunOptions) -> Result<Option<ResultWriter>> {
    open_named(model, &stem(model), options)
}

/// What the model's files are named after.
pub(super) fn stem(model: &Model) -> String {
    model
        .files
        .first()
        .and_then(|file| file.file_stem())
        .map_or("model".into(), |stem| stem.to_string_lossy().into())
}

pub(super) fn open_named(model: &Model, stem: &str, options: &RunOptions) -> Result<Option<ResultWriter>> {
    plot::FigureFile::new(options.figure.as_deref(), &model.files)?;
    let is_of_another_kind = |file: &Path| {
        Format::of(file).is_some()
            || plot::Format::of(file).is_ok()
            || ["csv", "raw"].contains(&&*extension(file))
    };
    let destination = match &options.output {
        Output::None if options.figure.is_some() => {
            return Err(Error::input("a figure is drawn from a stored result, so it needs an output"));
        }
        Output::None => return Ok(None),
        Output::File(file) if is_of_another_kind(file) => {
            return Err(Error::input(format!(
                "a result is an HDF5 file, so {} should end in .h5; `convert` and `plot` make other files from it",
                file.display()
            )));
        }
        Output::Folder(folder) => Destination::fresh(folder, stem, "h5")?,
        Output::File(file) => Destination::replacing(file, &model.files)?,
    };
    let text = &Format::Ron.write(model)?;
    let header = Header {
        command: &options.command,
        seed: model.seed,
        title: &model.title,
        model: text,
        compress: options.compress,
        inputs: model
            .files
            .iter()
            .filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned()))
            .collect(),
    };
    ResultWriter::create(destination, &header).map(Some)
}

/// Work that failed or was interrupted is kept under a new name, which its error is given.
pub(super) fn close(
    writer: Option<ResultWriter>,
    mut outcome: Result<Status>,
    notes: &[String],
) -> Result<Option<PathBuf>> {
    let (status, failure) = match &outcome {
        Ok(status) => (*status, None),
        Err(Error::Interrupted { .. }) => (Status::Interrupted, None),
        Err(failure @ Error::Run(_)) => (Status::Failed, Some(failure.to_string())),
        Err(_) => return outcome.map(|_| None),
    };
    let output =
        writer.map(|writer| writer.finish(status, &[notes, failure.as_slice()].concat())).transpose()?;
    match &mut outcome {
        Err(Error::Interrupted { partial }) => partial.clone_from(&output),
        Err(Error::Run(breakdown)) => breakdown.partial.clone_from(&output),
        _ => {}
    }
    outcome.map(|_| output)
}

/// Returns the figure, if one was asked for.
pub(super) fn draw(output: Option<&Path>, options: &RunOptions) -> Result<Option<PathBuf>> {
    let Some((result, figure)) = output.zip(options.figure.as_ref()) else { return Ok(None) };
    Ok(plot::plot(&ResultFile::open(result)?, figure, &[])?.pop())
}
