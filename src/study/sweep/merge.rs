//! Joining the shards of a sweep. Their rows take the way that those of a whole sweep do, so the result is the same.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::ledger::{Remark, own_fields};
use super::plan::Plan;
use super::row::{Regime, Row};
use super::{Gathering, Supply, Sweep, Swept};
use crate::error::{Error, Mistake, Result, Span};
use crate::model::Model;
use crate::store::{Destination, Field, ResultFile, ResultWriter, Shard, Status};
use crate::study::output;
use crate::study::run::{Output, RunOptions};
use crate::study::session::Carried;

/// A process may have only so many files open, so further shards are opened whenever they are read.
const MOST_OPEN: usize = 128;
const MOST_NAMED: usize = 40;

/// What a shard holds beside its grid.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    /// Of the sweep as a whole.
    pub notes: Vec<String>,
    pub remarks: Vec<Remark>,
    /// The states that changes of regime are refined from, each with its point.
    pub origins: Vec<(usize, Carried)>,
}

struct Part {
    path: PathBuf,
    file: Option<Rc<ResultFile>>,
    /// The blocks of its grid that are yet to be read, and the rows that are yet to be taken.
    blocks: VecDeque<Range<usize>>,
    rows: VecDeque<Row>,
}

impl Part {
    fn open(&self) -> Result<Rc<ResultFile>> {
        self.file.clone().map_or_else(|| ResultFile::open(&self.path).map(Rc::new), Ok)
    }

    /// The row of its next point, which must be this one. Each has `own` fields after those of the measures.
    fn next(&mut self, point: usize, own: usize) -> Result<Row> {
        if self.rows.is_empty()
            && let Some(block) = self.blocks.pop_front()
            && let Some(grid) = self.open()?.sweep()
        {
            let (points, fields) = (&grid.layout().axes[0].1[block.clone()], &grid.layout().fields);
            let columns: Vec<_> =
                (0..fields.len()).map(|field| grid.read(field, &block)).collect::<Result<_>>()?;
            if let (Some(measured), [.., regimes, statuses, reasons]) =
                (columns.len().checked_sub(own), &columns[..])
            {
                let row = |(at, point): (usize, &f64)| {
                    let reason = || {
                        fields[fields.len() - 1]
                            .label(reasons[at])
                            .unwrap_or("its reason was not kept")
                            .into()
                    };
                    let values = match statuses[at] {
                        0.0 => Ok(columns[..measured].iter().map(|column| column[at]).collect()),
                        status => Err((status as usize, reason())),
                    };
                    Row {
                        regime: (regimes[at] >= 0.0).then_some(Regime(regimes[at] as u8)),
                        ..Row::bare(*point as usize, values)
                    }
                };
                self.rows.extend(points.iter().enumerate().map(row));
            }
        }
        let row = self.rows.pop_front().filter(|row| row.point == point);
        row.ok_or_else(|| Error::read(&self.path, format!("it lacks point {point}, which is its share")))
    }
}

struct Shards<'a> {
    plan: &'a Plan,
    options: &'a RunOptions,
    /// In order.
    parts: Vec<Part>,
    fields: Option<Vec<Field>>,
    origins: HashMap<usize, Carried>,
}

impl Shards<'_> {
    fn part(&mut self, point: usize) -> &mut Part {
        let index = self.plan.locate(point)[0] % self.parts.len();
        &mut self.parts[index]
    }
}

impl Supply for Shards<'_> {
    fn rows(&mut self, chains: Range<usize>, _: &rayon::ThreadPool) -> (Vec<Row>, Result<()>) {
        let (plan, own, mut rows) = (self.plan, own_fields(self.plan, true).len(), Vec::new());
        let outcome =
            (chains.start * plan.chain_length()..chains.end * plan.chain_length()).try_for_each(|point| {
                self.options.go_on()?;
                let row = self.part(point).next(point, own)?;
                rows.push(Row { carried: self.origins.remove(&point).map(Box::new), ..row });
                Ok(())
            });
        self.options.report(chains.end * plan.chain_length(), plan.layout.points());
        (rows, outcome)
    }

    fn fields(&self) -> Option<&[Field]> {
        self.fields.as_deref()
    }

    fn copy_traces(&mut self, point: usize, writer: &mut ResultWriter) -> Result<()> {
        if self.plan.keeps_traces { writer.copy_point(&*self.part(point).open()?, point) } else { Ok(()) }
    }
}

/// Why two results are not shards of one sweep.
fn difference(one: &ResultFile, other: &ResultFile) -> Option<String> {
    let [counts, versions, seeds] = [
        |file: &ResultFile| file.shard().map_or(0, |shard| shard.count).to_string(),
        |file: &ResultFile| file.tool_version().into(),
        |file: &ResultFile| file.seed().to_string(),
    ]
    .map(|read| [read(one), read(other)]);
    let lines = || one.model().lines().chain([""]).zip(other.model().lines().chain([""]));
    let models = lines().find(|(one, other)| one != other).unwrap_or_default();
    let models =
        [models.0, models.1].map(|line| format!("`{}`", line.trim().chars().take(120).collect::<String>()));
    let pairs = [("numbers of shards", counts), ("versions of astable", versions), ("seeds", seeds)];
    let (what, [one, other]) = pairs
        .into_iter()
        .find(|(_, [one, other])| one != other)
        .or((one.model() != other.model()).then_some(("models", models)))?;
    Some(format!("their {what} differ, {one} and {other}"))
}

fn missing(absent: &[usize], count: usize, stopped: &[(Shard, &Path)]) -> Error {
    let list = |separator| {
        let more = (absent.len() > MOST_NAMED).then(|| "...".into());
        absent.iter().take(MOST_NAMED).map(usize::to_string).chain(more).collect::<Vec<_>>().join(separator)
    };
    let (noun, verb) = if absent.len() == 1 { ("shard", "is") } else { ("shards", "are") };
    let mut message = format!("{noun} {} of {count} {verb} missing", list(", "));
    if let Some((_, path)) = stopped.iter().find(|(shard, _)| absent.contains(&shard.index)) {
        message += &format!("; {} was interrupted", path.display());
    }
    let help = format!(
        "run `--shard {}/{count} --resume`, or submit the script again with `sbatch --array={}`",
        absent[0],
        list(",")
    );
    Mistake::new(Span::NONE, message).help(help).into()
}

/// One whole part for each shard, in order, with its state. Any file that is passed over gets a note.
fn survey(paths: &[&Path], first: &ResultFile, notes: &mut Vec<String>) -> Result<Vec<(Part, State)>> {
    let (mut parts, mut stopped) = (Vec::<Option<(Part, State)>>::new(), Vec::new());
    for (number, path) in paths.iter().enumerate() {
        let (file, name) = (ResultFile::open(path)?, path.display());
        let shard = file.shard().ok_or_else(|| Error::input(format!("{name} is not a shard of a sweep")))?;
        if let Some(difference) = difference(first, &file) {
            let first = first.path().display();
            return Err(Error::input(format!(
                "{first} and {name} are not shards of one sweep: {difference}"
            )));
        }
        parts.resize_with(shard.count, || None);
        if !matches!(file.status(), Status::Complete | Status::Incomplete) {
            stopped.push((shard, *path));
        } else if let Some((earlier, _)) = &parts[shard.index] {
            let earlier = earlier.path.display();
            return Err(Error::input(format!("{earlier} and {name} are duplicates: both are shard {shard}")));
        } else {
            let state =
                serde_json::from_str(&file.shard_state()?).map_err(|cause| Error::read(path, cause))?;
            let blocks = file
                .sweep()
                .filter(|grid| grid.layout().axes.len() == 1)
                .iter()
                .flat_map(|grid| grid.blocks())
                .collect();
            let file = (number < MOST_OPEN).then(|| Rc::new(file));
            parts[shard.index] =
                Some((Part { path: path.into(), file, blocks, rows: VecDeque::new() }, state));
        }
    }
    let absent: Vec<usize> = (0..parts.len()).filter(|index| parts[*index].is_none()).collect();
    if !absent.is_empty() {
        return Err(missing(&absent, parts.len(), &stopped));
    }
    let note = |(shard, path): &(Shard, &Path)| {
        format!("{} was interrupted, and is passed over for the whole shard {shard}", path.display())
    };
    notes.extend(stopped.iter().map(note));
    Ok(parts.into_iter().flatten().collect())
}

/// Joins the shards of a sweep, in any order, into the result that the whole sweep gives.
///
/// It fails if they are of different sweeps, or if one is missing or given twice. Changes of regime are refined here.
///
/// ```
/// use astable::{Model, RunOptions, Shard, Sweep};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let (model, mut sweep) = (Model::bundled("astable")?, Sweep::over(["rf=1k..9k:9"]));
/// let shards = ["0.h5", "1.h5"].map(|name| folder.path().join(name));
/// for (index, path) in shards.iter().enumerate() {
///     sweep.shard = Shard::new(index, shards.len()).ok();
///     model.sweep(&sweep, &RunOptions::storing(path))?;
/// }
/// assert_eq!(astable::merge(&shards, &RunOptions::default())?.layout.points(), 9);
/// # Ok::<(), astable::Error>(())
/// ```
pub fn merge(shards: &[impl AsRef<Path>], options: &RunOptions) -> Result<Swept> {
    let paths: Vec<&Path> = shards.iter().map(AsRef::as_ref).collect();
    let first = ResultFile::open(paths.first().ok_or_else(|| Error::input("there are no shards to merge"))?)?;
    let mut passed = Vec::new();
    let parts = survey(&paths, &first, &mut passed)?;
    if let Output::File(file) = &options.output {
        Destination::replacing(file, &paths.iter().map(PathBuf::from).collect::<Vec<_>>())?;
    }
    let (parts, mut states): (Vec<Part>, Vec<State>) = parts.into_iter().unzip();
    let model =
        Model { files: first.inputs().iter().map(PathBuf::from).collect(), ..Model::of_result(&first)? };
    let plan =
        &Plan { notes: std::mem::take(&mut states[0].notes), ..Plan::new(&model, &Sweep::default(), None)? };
    let mut gathering = Gathering::new(plan, options, output::open(&plan.model, options)?)?;

    let mut remarks: Vec<Remark> = states.iter().flat_map(|state| state.remarks.clone()).collect();
    remarks.retain(|remark| remark.points[0] < plan.layout.points());
    remarks.sort_by_key(|remark| remark.points[0]);
    remarks.into_iter().for_each(|remark| gathering.ledger.remark(remark));
    // A shard whose points have all failed knows no measures.
    let (own, mut fields) = (own_fields(plan, true).len(), None::<Vec<Field>>);
    for part in &parts {
        let file = part.open()?;
        let all = file.sweep().map_or(&[][..], |grid| &grid.layout().fields);
        let measured = &all[..all.len().saturating_sub(own)];
        if !measured.is_empty() && fields.get_or_insert_with(|| measured.into()) != measured {
            return Err(Error::read(
                &part.path,
                "its signals are not those of the other shards; name some in `record`",
            ));
        }
    }
    let origins = states.into_iter().flat_map(|state| state.origins).collect();
    let mut swept = gathering.gather(&mut Shards { plan, options, parts, fields, origins })?;
    swept.notes.extend(passed);
    swept.drawn(options)
}
