//! The words of the file format, shared by its writer and its reader.

use std::fmt::{self, Write};

use foldhash::HashSet;

pub(super) const FORMAT_VERSION: u64 = 1;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It reached its end.
    Complete,
    /// A sweep reached its end, but some of its points failed.
    Incomplete,
    /// The solver gave up. The file holds what came before.
    Failed,
    /// The user stopped it. The file holds what came before.
    Interrupted,
}

impl Status {
    pub(super) const ALL: [Self; 4] = [Self::Complete, Self::Incomplete, Self::Failed, Self::Interrupted];

    /// The word that files and JSON use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Incomplete => "incomplete",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// A group that holds outcomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Measures,
    Transitions,
    Branches,
    Bifurcations,
    Weights,
    Probes,
}

impl Section {
    /// In the order of the variants.
    pub(super) const GROUPS: [&str; 6] =
        ["measures", "transitions", "branches", "bifurcations", "weights", "probes"];
}

/// Holds what is kept of the points of a sweep: `7` for the traces of point 7, and `7.ac`, `7.spikes` and so on.
pub(super) const KEPT: &str = "sweep_traces";

/// One of the shares that a sweep is split into. Its text is `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    /// The attributes that hold its two numbers, and the dataset with what else a merge needs.
    pub(super) const NAMES: [&str; 3] = ["shard", "shards", "shard_state"];
    const LIMIT: usize = 100_000;

    /// The share `index`, from zero, of `count`.
    pub fn new(index: usize, count: usize) -> Result<Self, String> {
        match count {
            1..=Self::LIMIT if index < count => Ok(Self { index, count }),
            1..=Self::LIMIT => {
                Err(format!("shards count from 0, so the last of {count} is {}/{count}", count - 1))
            }
            _ => Err(format!("a sweep has 1 to {} shards", Self::LIMIT)),
        }
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(index, count)| [index, count].map(|number| number.trim().parse())) {
            Some([Ok(index), Ok(count)]) => Self::new(index, count),
            _ => Err("a shard is I/N, such as 0/4".into()),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// The analysis that a table came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableKind {
    /// Signals over time.
    Traces,
    /// One value a signal.
    OperatingPoint,
    /// Operating points over a swept value, or two.
    DcSweep,
    /// Complex amplitudes over frequency.
    AcSweep,
}

impl TableKind {
    const ALL: [Self; 4] = [Self::Traces, Self::OperatingPoint, Self::DcSweep, Self::AcSweep];

    /// How many numbers make one value of a signal: two, the real and imaginary parts, in an AC sweep.
    pub fn parts(self) -> usize {
        if self == Self::AcSweep { 2 } else { 1 }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Traces => "Transient",
            Self::OperatingPoint => "Operating point",
            Self::DcSweep => "DC sweep",
            Self::AcSweep => "AC sweep",
        }
    }

    /// The group of the table of this kind that has `earlier` ones before it.
    pub(crate) fn group(self, earlier: usize) -> String {
        let stem = match self {
            Self::Traces => "traces",
            Self::OperatingPoint => "op",
            Self::DcSweep => "dc",
            Self::AcSweep => "ac",
        };
        if earlier == 0 { stem.to_owned() } else { format!("{stem}_{}", earlier + 1) }
    }

    pub(super) fn of_group(name: &str) -> Option<Self> {
        let numbered = name.split_once('_').filter(|(_, number)| number.parse::<usize>().is_ok());
        let stem = numbered.map_or(name, |(stem, _)| stem);
        Self::ALL.into_iter().find(|kind| kind.group(0) == stem)
    }
}

/// A named quantity.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Column {
    /// Such as `time` or `v(a)`.
    pub name: String,
    /// The symbol of its SI unit, empty for a pure number.
    pub unit: String,
}

impl Column {
    pub(crate) fn new(name: impl Into<String>, unit: impl Into<String>) -> Self {
        Self { name: name.into(), unit: unit.into() }
    }
}

/// What a table holds.
#[derive(Clone, Debug, PartialEq)]
pub struct TableLayout {
    /// The analysis.
    pub kind: TableKind,
    /// Time, frequency or the swept value. An operating point stores none, and reads back an empty name.
    pub axis: Column,
    /// The slower of a nested DC sweep's two axes, with its values. Rows run through `axis` once for each.
    pub outer: Option<(Column, Vec<f64>)>,
    /// The signals, in order.
    pub signals: Vec<Column>,
}

/// Gives the members of one group distinct names that both HDF5 and netCDF can hold.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
}

impl Names {
    /// netCDF stops at 256 bytes; this leaves room for a number.
    const LONGEST: usize = 230;

    pub fn assign(&mut self, name: &str) -> String {
        let mut stem = String::with_capacity(name.len());
        for (at, character) in name.char_indices() {
            if stem.len() >= Self::LONGEST {
                break;
            }
            let at_an_end = at == 0 || at + character.len_utf8() == name.len();
            let unfit = matches!(character, '/' | '%')
                || character.is_ascii_control()
                || (character == ' ' && at_an_end)
                || name == "."
                || name == "..";
            if unfit {
                write!(stem, "%{:02X}", character as u32).expect("a String takes any text");
            } else {
                stem.push(character);
            }
        }
        let mut stored = stem.clone();
        while stored.is_empty() || !self.taken.insert(stored.clone()) {
            // No encoded name holds `%_`, and the count differs for every member.
            stored = format!("{stem}%_{}", self.taken.len());
        }
        stored
    }
}
