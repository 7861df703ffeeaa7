//! What a stored network answers to a table of inputs, or sees in a picture.

use std::path::{Path, PathBuf};

use super::checked::Checked;
use super::output;
use super::run::RunOptions;
use crate::error::{Error, Result};
use crate::formats::{picture, table};
use crate::learn::{self, Matrix, Network, Picture, Recipe, Task};
use crate::measure::{Outcome, Tensor, greatest};
use crate::model::{Model, Rows};
use crate::store::{ResultFile, Section, Status, extension};

/// What [`ResultFile::apply`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The result file, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// For a table `outputs`, with a tensor of that name. For a picture `map`, with the tensors `sign`, `smaller`,
    /// `larger`, `orientation` and `fit`.
    pub answer: Outcome,
}

/// The model that a result was trained from, and its network.
pub(super) fn trained(result: &ResultFile) -> Result<(Model, Recipe, Network)> {
    let damaged = |cause| Error::read(result.path(), cause);
    let network = Network::stored(result.weights()).map_err(damaged)?;
    let model = Model::of_result(result)?;
    let recipe = Checked::new(&model, Vec::new())?
        .recipe
        .ok_or_else(|| damaged("its model has no `train` section".into()))?;
    let (found, wanted) = (
        [network.layers[0].sources(), network.output().size()],
        [recipe.task.inputs(), recipe.task.outputs()],
    );
    if found != wanted {
        return Err(damaged(format!(
            "its weights lead from {} inputs to {} outputs, but its task has {} and {}",
            found[0], found[1], wanted[0], wanted[1]
        )));
    }
    Ok((model, recipe, network))
}

/// The column of each input: by name if the table has any of the names that the network was trained with.
fn columns_of(rows: &Rows, task: &Task, names: &[&str]) -> Result<Vec<usize>, String> {
    let place = |name: &&str| rows.headings.iter().position(|heading| heading == name);
    let are_distinct = names.iter().enumerate().all(|(at, name)| !names[..at].contains(name));
    if are_distinct && rows.headings != names && names.iter().any(|name| place(name).is_some()) {
        return names
            .iter()
            .map(|name| {
                place(name)
                    .ok_or_else(|| format!("has no column `{name}`, which the network was trained with"))
            })
            .collect();
    }
    let fits = [task.inputs(), task.columns()].contains(&rows.width);
    fits.then(|| (0..task.inputs()).collect())
        .ok_or_else(|| format!("has {} columns, but the network has {} inputs", rows.width, task.inputs()))
}

fn answer_table(network: &Network, task: &Task, input: &Path, names: &[&str]) -> Result<Outcome> {
    let rows = table::read(input, &[], None).map_err(Error::input)?;
    let columns = columns_of(&rows, task, names)
        .map_err(|problem| Error::input(format!("{} {problem}", input.display())))?;
    if let Some(word) = rows.words.first().filter(|_| columns.contains(&(rows.width - 1))) {
        return Err(Error::input(format!(
            "in the last column of {}, `{word}` is not a number",
            input.display()
        )));
    }
    let count = rows.iter().len();
    let answers = network.answer(&Matrix::from_fn(columns.len(), count, |input, row| {
        task.scale(input).apply(rows.numbers[row * rows.width + columns[input]])
    }));
    let outputs =
        Tensor::new("outputs", (0..count).flat_map(|row| answers.values(row))).counting("row", count);
    let mut outcome = Outcome::new("outputs");
    if !task.class_names().is_empty() {
        outcome = outcome.with_text("class_names", &task.class_names().join(","));
    }
    Ok(match task.classes() {
        Some(classes) => outcome
            .with_tensor(
                Tensor::new("class", (0..count).map(|row| classes[greatest(answers.values(row))]))
                    .counting("row", count),
            )
            .with_tensor(outputs.over("output", "", classes.iter().copied())),
        None => outcome.with_tensor(outputs.counting("output", answers.rows)),
    })
}

impl ResultFile {
    /// Gives the network that this result holds a table with a row of inputs each, or a `.png` to find curvature in.
    ///
    /// A picture has `pixels_per_degree`, by default 40, and needs a network that has learnt shading with overlapping tuning.
    pub fn apply(
        &self,
        input: impl AsRef<Path>,
        pixels_per_degree: Option<f64>,
        options: &RunOptions,
    ) -> Result<Applied> {
        let ((mut model, recipe, network), input) = (trained(self)?, input.as_ref());
        model.files.insert(0, table::file_of(input).into());
        let mut writer = output::open(&model, options)?;
        let answer = match (&recipe.task, extension(input) == "png", pixels_per_degree.unwrap_or(40.0)) {
            (task, false, _) if pixels_per_degree.is_none() => {
                let names = self.weights()[0].text("inputs").into_iter().flat_map(|names| names.split(','));
                answer_table(&network, task, input, &names.collect::<Vec<_>>())?
            }
            (Task::Shading(shading), true, scale @ 1.0..=1e5) if shading.peaks > 1 => {
                let (width, pixels) = picture::read(input)?;
                RunOptions::pool(options.threads())?
                    .install(|| learn::curvature_map(&network, shading, &Picture { width, pixels }, scale))
            }
            (_, true, 1.0..=1e5) => {
                return Err(Error::input(
                    "a picture needs a network that has learnt `Shading` with several `peaks`, as `shading_multiscale` does",
                ));
            }
            (_, true, _) => return Err(Error::input("a degree has from 1 to 100000 pixels")),
            _ => return Err(Error::input("only a .png has pixels per degree")),
        };
        writer
            .iter_mut()
            .try_for_each(|writer| writer.write_outcomes(Section::Probes, std::slice::from_ref(&answer)))?;
        let output = output::close(writer, options.go_on().map(|()| Status::Complete), &[])?;
        Ok(Applied { figure: output::draw(output.as_deref(), options)?, output, answer })
    }
}
