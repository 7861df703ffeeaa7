//! Reading a result file.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use super::backend::{Fallible, ROOT, Source, Value, chosen};
use super::layout::{FORMAT_VERSION, KEPT, Section, Shard, Status, TableKind};
use super::{Grid, Spikes, Table, export, grid, measures, spikes};
use crate::error::{Error, Result};
use crate::measure::Outcome;

/// A stored run.
///
/// ```no_run
/// let result = astable::ResultFile::open("astable.h5")?;
/// if let Some(traces) = result.table("traces") {
///     let (time, voltage) = (traces.axis()?, traces.signal("v(a)")?);
///     println!("{:?} V at {:?} s", voltage.last(), time.last());
/// }
/// # Ok::<(), astable::Error>(())
/// ```
pub struct ResultFile {
    path: Rc<Path>,
    source: Rc<dyn Source>,
    root: Rc<Root>,
    /// Whether it is only what the file has of one point of a sweep.
    pub(super) is_point: bool,
    /// Those of each section.
    outcomes: [Vec<Outcome>; Section::GROUPS.len()],
    grid: Option<Grid>,
    /// The groups of each point of a sweep.
    kept: HashMap<usize, Vec<String>>,
    tables: Vec<Table>,
    spikes: Vec<Spikes>,
}

struct Root {
    status: Status,
    title: String,
    command: String,
    tool_version: String,
    seed: u64,
    model: String,
    notes: Vec<String>,
    inputs: Vec<String>,
    shard: Option<Shard>,
}

impl ResultFile {
    /// Reads everything but the values of the tables and the spikes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path.as_ref(), chosen::open)
    }

    /// Whether a path has the extension of a result file.
    pub(crate) fn is_named_like_one(path: impl AsRef<Path>) -> bool {
        matches!(super::extension(path.as_ref()).as_str(), "h5" | "hdf5")
    }

    pub(super) fn open_with(path: &Path, open: fn(&Path) -> Fallible<Box<dyn Source>>) -> Result<Self> {
        let load = || {
            let mut signature = Vec::new();
            std::fs::File::open(path)?.take(8).read_to_end(&mut signature)?;
            if signature != b"\x89HDF\r\n\x1a\n" {
                return Err("it is not an astable result, nor any HDF5 file".into());
            }
            let source = open(path).map_err(|cause| format!("it is truncated or damaged ({cause})"))?;
            Self::load(path.into(), source.into())
        };
        load().map_err(|cause| Error::read(path, cause))
    }

    fn load(path: Rc<Path>, source: Rc<dyn Source>) -> Fallible<Self> {
        const FOREIGN: &str = "it is an HDF5 file, but not an astable result";
        let root = source.attributes(ROOT)?;
        let count = |name| match root.get(name) {
            Some(Value::Count(count)) => Ok(*count),
            _ => Err(FOREIGN),
        };
        let text = |name| root.text(name).map(str::to_owned).ok_or(FOREIGN);
        let texts =
            |name| if let Some(Value::Texts(texts)) = root.get(name) { texts.clone() } else { Vec::new() };
        let version = count("format_version")?;
        if version > FORMAT_VERSION {
            let newer =
                format!("its format_version is {version}, and this astable reads up to {FORMAT_VERSION}");
            return Err(format!("{newer}; use a newer astable").into());
        }
        let word = text("status")?;
        let status = Status::ALL.into_iter().find(|status| status.as_str() == word);
        let shard = root.count(Shard::NAMES[0]).zip(root.count(Shard::NAMES[1]));
        let root = Root {
            status: status.ok_or_else(|| format!("its status `{word}` is unknown"))?,
            title: text("title")?,
            command: text("command")?,
            tool_version: text("tool_version")?,
            seed: count("seed")?,
            model: source.text("model")?,
            notes: texts("notes"),
            inputs: texts("inputs"),
            shard: shard.map(|(index, count)| Shard::new(index, count)).transpose()?,
        };
        let mut result = Self::empty(path, source, root.into());
        result.source.members(ROOT)?.iter().try_for_each(|name| result.add(name, name))?;
        Ok(result)
    }

    fn empty(path: Rc<Path>, source: Rc<dyn Source>, root: Rc<Root>) -> Self {
        let (outcomes, kept, tables, spikes) = Default::default();
        Self { path, source, root, is_point: false, outcomes, grid: None, kept, tables, spikes }
    }

    /// Reads a group as one that would have `name` at the root.
    fn add(&mut self, group: &str, name: &str) -> Fallible {
        let (path, source) = (&self.path, &self.source);
        if let Some(kind) = TableKind::of_group(name) {
            self.tables.push(Table::open(path.clone(), source.clone(), group, name, kind)?);
        } else if name == spikes::GROUP {
            for population in source.members(group)? {
                self.spikes.push(Spikes::open(path.clone(), source.clone(), group, &population)?);
            }
        } else if let Some(section) = Section::GROUPS.iter().position(|section| *section == name) {
            for outcome in source.members(group)? {
                self.outcomes[section].push(measures::read(&**source, group, &outcome)?);
            }
        } else if name == grid::GROUP {
            self.grid = Some(Grid::open(path.clone(), source.clone())?);
        } else if name == KEPT {
            for member in source.members(KEPT)? {
                let point = member.split('.').next().unwrap_or_default().parse()?;
                self.kept.entry(point).or_default().push(member);
            }
        }
        Ok(())
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The files that an export to `target` may not replace: this one, and any there that is named like one of its inputs.
    pub(super) fn protected(&self, target: &Path) -> Vec<PathBuf> {
        self.root
            .inputs
            .iter()
            .map(|name| target.with_file_name(name))
            .chain([self.path.to_path_buf()])
            .collect()
    }

    /// How the run ended.
    pub fn status(&self) -> Status {
        self.root.status
    }

    /// The model's title.
    pub fn title(&self) -> &str {
        &self.root.title
    }

    /// The command line that made it.
    pub fn command(&self) -> &str {
        &self.root.command
    }

    /// The seed of the run's random numbers.
    pub fn seed(&self) -> u64 {
        self.root.seed
    }

    /// The model as it was run, in RON.
    pub fn model(&self) -> &str {
        &self.root.model
    }

    /// What the run had to say, such as that it nudged an unstable start.
    pub fn notes(&self) -> &[String] {
        &self.root.notes
    }

    /// What the measures found.
    pub fn measures(&self) -> &[Outcome] {
        &self.outcomes[Section::Measures as usize]
    }

    /// The grid of a sweep.
    pub fn sweep(&self) -> Option<&Grid> {
        self.grid.as_ref()
    }

    /// A sweep's changes of regime.
    pub fn transitions(&self) -> &[Outcome] {
        &self.outcomes[Section::Transitions as usize]
    }

    /// The tables, spikes and weights that were kept of one point of a sweep, as a result of their own.
    pub fn point(&self, point: usize) -> Result<Self> {
        let mut result =
            Self { is_point: true, ..Self::empty(self.path.clone(), self.source.clone(), self.root.clone()) };
        for member in self.kept.get(&point).into_iter().flatten() {
            let name = member.split_once('.').map_or("traces", |(_, name)| name);
            result.add(&format!("{KEPT}/{member}"), name).map_err(|cause| Error::read(&self.path, cause))?;
        }
        Ok(result)
    }

    /// Which share of a sweep it is, if it is not the whole.
    pub fn shard(&self) -> Option<Shard> {
        self.root.shard
    }

    pub(crate) fn shard_state(&self) -> Result<String> {
        self.source.text(Shard::NAMES[2]).map_err(|cause| Error::read(&self.path, cause))
    }

    /// The version of astable that made it.
    pub(crate) fn tool_version(&self) -> &str {
        &self.root.tool_version
    }

    /// The names of the files that its model was read from.
    pub(crate) fn inputs(&self) -> &[String] {
        &self.root.inputs
    }

    /// The branches of a bifurcation diagram.
    pub fn branches(&self) -> &[Outcome] {
        &self.outcomes[Section::Branches as usize]
    }

    /// Its bifurcations.
    pub fn bifurcations(&self) -> &[Outcome] {
        &self.outcomes[Section::Bifurcations as usize]
    }

    /// The layers of a trained network, from the first.
    pub fn weights(&self) -> &[Outcome] {
        &self.outcomes[Section::Weights as usize]
    }

    /// What probes of a trained network found, or what it answered to some input.
    pub fn probes(&self) -> &[Outcome] {
        &self.outcomes[Section::Probes as usize]
    }

    /// A table for each analysis, in the order in which they ran.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// The table of that name, such as `traces` or `ac_2`.
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name() == name)
    }

    /// The spikes of each recorded population.
    pub fn spikes(&self) -> &[Spikes] {
        &self.spikes
    }

    /// Writes the tables as `.csv` or as ngspice's `.raw`, by the extension, or copies it as `.h5`, and returns the files written.
    ///
    /// A CSV file holds one table: the first goes to `OUT.csv`, and the others to `OUT.ac.csv` and so on.
    /// Spikes count as a last table, `OUT.spikes.csv`, which a rawfile cannot hold. A sweep has a row for
    /// each point, and a bifurcation diagram one for each solution.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        export::export(self, path.as_ref())
    }
}
