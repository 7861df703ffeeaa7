//! Where a table's data starts, which cell holds each column, and in what unit.

use super::Problem;
use super::lines::{Lines, Record, starts_like_a_number};
use crate::expr::{self, Native, Unit};
use crate::formats::cell;
use crate::model::schema::{Measured, RowColumn};

/// The most lines of text above the data.
pub(super) const PREAMBLE_LIMIT: usize = 1000;

/// Units that headings spell out.
const WORDS: [(&str, &str); 12] = [
    ("second", "s"),
    ("volt", "V"),
    ("ampere", "A"),
    ("seconds", "s"),
    ("secs", "s"),
    ("milliseconds", "ms"),
    ("microseconds", "us"),
    ("volts", "V"),
    ("millivolts", "mV"),
    ("amps", "A"),
    ("-", ""),
    ("1", ""),
];

pub(super) struct Layout {
    /// The number of records above the data.
    pub skipped: usize,
    /// The number of cells in each row.
    pub width: usize,
    pub sources: Vec<Source>,
    /// The unit that the header gives the columns that have none of their own.
    pub unit: Option<Unit>,
    /// The position of a column that tells populations apart.
    pub population: Option<usize>,
    /// Those of a matrix.
    pub headings: Vec<String>,
}

pub(super) struct Source {
    pub column: RowColumn,
    pub position: Option<usize>,
    /// The power of ten that takes its plain numbers to SI.
    pub decade: i32,
}

pub(super) struct Heading<'a> {
    pub text: &'a str,
    /// Without the unit.
    pub label: &'a str,
    /// The [`essence`] of the label.
    pub name: String,
    pub unit: &'a str,
}

/// In lower case, without spaces or punctuation.
pub(super) fn essence(text: &str) -> String {
    text.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// One of a unit, as a quantity. A prefix alone is no unit, since headings often end in a single letter.
pub(super) fn one_of(unit: &str) -> Option<String> {
    let symbol =
        WORDS.iter().find(|(word, _)| unit.eq_ignore_ascii_case(word)).map_or(unit, |(_, symbol)| symbol);
    let one = format!("1 {symbol}");
    let has_dimension = expr::parse(&one, 0, &mut Native).is_ok_and(|expr| expr.literal_unit().is_some());
    (["", "%"].contains(&symbol) || (has_dimension && !symbol.contains(char::is_whitespace))).then_some(one)
}

impl<'a> Heading<'a> {
    /// Reads `time [ms]`, `time (ms)`, `time_ms`, `time/ms` and `time in ms`. The `(a)` of `v(a)` is no unit.
    pub fn new(text: &'a str) -> Self {
        let is_unit = |unit| one_of(unit).is_some();
        let within = |open, close| text.strip_suffix(close)?.rsplit_once(open);
        let (name, unit) = within('[', ']')
            .or(within('(', ')').filter(|(name, unit)| is_unit(unit) || !["v", "i", "V", "I"].contains(name)))
            .or(text.rsplit_once(['_', '/', ' ']).filter(|(_, unit)| is_unit(unit)))
            .unwrap_or((text, ""));
        let label = name.trim_end().trim_end_matches(" in");
        Self { text, label, name: essence(label), unit: unit.trim() }
    }

    /// As data frames head their row numbers.
    pub fn is_index(&self) -> bool {
        ["", "unnamed0", "index", "row"].contains(&&*self.name)
    }

    pub fn decade(
        &self,
        column: &RowColumn,
        level: Option<Unit>,
        free: &mut Option<Unit>,
    ) -> Result<i32, String> {
        let heading = cell::shortened(self.text);
        let is_time = column.measured.unit(level) == Some(Unit::SECOND);
        let lower = self.unit.to_lowercase();
        let unit = if is_time && one_of(&lower).is_some() { &lower } else { self.unit };
        if unit.starts_with('M') && !self.text.contains(char::is_lowercase) {
            return Err(format!(
                "the heading `{heading}` is all in capitals, so its `M` could be milli or mega"
            ));
        }
        let one = one_of(unit).ok_or_else(|| format!("the unit in the heading `{heading}` is unknown"))?;
        let size = cell::quantity(&one, column, level, free)
            .map_err(|problem| format!("the unit in the heading `{heading}` does not fit: {problem}"))?;
        Ok(size.log10().round() as i32)
    }
}

/// The position of a column's heading. Its own name wins over other spellings.
fn find(headings: &[Heading], column: &RowColumn) -> Result<Option<usize>, String> {
    for names in [&[column.name], column.spellings] {
        let mut found = (0..headings.len()).filter(|position| names.contains(&&*headings[*position].name));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => return Err(format!("more than one heading stands for `{}`", column.name)),
            (Some(position), None) => return Ok(Some(position)),
            _ => {}
        }
    }
    Ok(None)
}

fn headings(record: &Record) -> Vec<Heading<'_>> {
    record.cells().into_iter().map(Heading::new).collect()
}

/// How many of the columns a line names.
fn named(record: &Record, columns: &[RowColumn]) -> usize {
    let headings = headings(record);
    columns.iter().filter(|column| find(&headings, column) != Ok(None)).count()
}

/// Whether a comment is a header, and not prose that happens to mention a column.
fn is_header(remark: &Record, columns: &[RowColumn]) -> bool {
    let has_unit = headings(remark).iter().any(|heading| !heading.unit.is_empty());
    named(remark, columns) + usize::from(has_unit) > 1
}

/// Whether this is the `,0,1,2` that pandas writes above columns that have no names.
fn is_numbering(cells: &[&str]) -> bool {
    cells.len() > 1
        && cells[0].is_empty()
        && cells[1..].iter().zip(0..).all(|(cell, index)| cell.parse() == Ok(index))
}

pub(super) fn has_numbers(record: &Record) -> bool {
    let cells = record.cells();
    cells.iter().any(|cell| starts_like_a_number(cell) || cell.parse::<f64>().is_ok())
        && !is_numbering(&cells)
}

pub(super) fn is_all_numbers(record: &Record) -> bool {
    has_numbers(record) && record.cells().iter().all(|cell| cell.is_empty() || starts_like_a_number(cell))
}

impl Layout {
    pub fn new(lines: &Lines, columns: &[RowColumn], level: Option<Unit>) -> Result<Self, Problem> {
        let mut top: Vec<Record> = Vec::new();
        for record in lines.records().take(PREAMBLE_LIMIT) {
            top.push(record?);
            if top.last().is_some_and(is_all_numbers) {
                break;
            }
        }
        // A header ends a title, whatever numbers that holds. Without one, the first number starts the data.
        let header = (0..top.len())
            .rev()
            .filter(|at| {
                !has_numbers(&top[*at]) && named(&top[*at], columns) > 0 && top[*at].cells().len() > 1
            })
            .max_by_key(|at| named(&top[*at], columns));
        let start =
            header.map_or_else(|| top.iter().position(has_numbers).unwrap_or(top.len()), |header| header + 1);
        let above = start.checked_sub(1).map(|above| &top[above]);
        let width = top.get(start).map(|first| first.cells().len());
        let fits = |record: &Record| width == Some(record.cells().len());
        let remark = lines.remarks().rfind(|remark| start == 0 && fits(remark) && is_header(remark, columns));
        let layout = match header.and(above).or(remark.as_ref()).or(above.filter(|above| fits(above))) {
            Some(header) => Self::headed(header, columns, level).map_err(|problem| (header.line, problem))?,
            None => {
                let first = top.get(start).ok_or_else(|| {
                    (above.map_or(1, |last| last.line), "the file has no rows of numbers".to_owned())
                })?;
                Self::in_order(0, first.cells().len(), columns).map_err(|problem| (first.line, problem))?
            }
        };
        Ok(Self { skipped: start, ..layout })
    }

    /// The columns in their own order, after `first` cells that are not data.
    fn in_order(first: usize, width: usize, columns: &[RowColumn]) -> Result<Self, String> {
        cell::check_width(width - first, columns)?;
        let entries = vec![RowColumn::ENTRY; width - first];
        let source = |(column, position): (&RowColumn, usize)| Source {
            column: *column,
            position: (position < width).then_some(position),
            decade: 0,
        };
        let sources =
            if columns.is_empty() { &entries } else { columns }.iter().zip(first..).map(source).collect();
        Ok(Self { skipped: 0, width, sources, unit: None, population: None, headings: Vec::new() })
    }

    fn headed(header: &Record, columns: &[RowColumn], level: Option<Unit>) -> Result<Self, String> {
        let headings = headings(header);
        let mut layout = if columns.is_empty() || is_numbering(&header.cells()) {
            Self::in_order(
                usize::from(headings.first().is_some_and(Heading::is_index)),
                headings.len(),
                columns,
            )?
        } else {
            Self::by_name(&headings, columns)?
        };
        if columns.is_empty() && !is_numbering(&header.cells()) {
            layout.headings = layout
                .sources
                .iter()
                .filter_map(|source| Some(essence(headings[source.position?].text)))
                .collect();
        }
        let mut units = Vec::new();
        for source in &mut layout.sources {
            let mut free = None;
            // A matrix may hold grams or years, which are plain numbers here.
            let is_known = |at: &usize| !columns.is_empty() || one_of(headings[*at].unit).is_some();
            let heading = source.position.filter(is_known).map(|at| &headings[at]);
            source.decade =
                heading.map_or(Ok(0), |heading| heading.decade(&source.column, level, &mut free))?;
            units.extend(source.column.measured.unit(level).is_none().then_some(free));
        }
        // The labels of a matrix, such as `cell_A` and `cell_B`, name no unit unless they all name the same.
        units.dedup();
        layout.unit = if let [only] = units[..] { only } else { None };
        Ok(layout)
    }

    fn by_name(headings: &[Heading], columns: &[RowColumn]) -> Result<Self, String> {
        let mut positions =
            columns.iter().map(|column| find(headings, column)).collect::<Result<Vec<_>, _>>()?;
        let mut spare: Vec<usize> = (0..headings.len())
            .filter(|at| !positions.contains(&Some(*at)) && !headings[*at].is_index())
            .collect();
        for (column, position) in
            columns.iter().zip(&mut positions).filter(|(_, position)| position.is_none())
        {
            match (column.default, &spare[..]) {
                // A wave's values are mostly headed by the name of whatever was measured.
                (None, [_]) if matches!(column.measured, Measured::Level) => *position = spare.pop(),
                (None, _) => {
                    return Err(format!(
                        "no heading stands for `{}`; the columns are {}",
                        column.name,
                        cell::names(columns)
                    ));
                }
                (Some(_), [unknown, ..]) => {
                    let unknown = cell::shortened(headings[*unknown].text);
                    return Err(format!(
                        "the heading `{unknown}` is unknown, and might stand for `{}`; rename or remove it",
                        column.name
                    ));
                }
                (Some(_), []) => {}
            }
        }
        let source = |(column, position): (&RowColumn, _)| Source { column: *column, position, decade: 0 };
        Ok(Self {
            skipped: 0,
            width: headings.len(),
            sources: columns.iter().zip(positions).map(source).collect(),
            unit: None,
            population: spare.into_iter().find(|at| headings[*at].name == "population"),
            headings: Vec::new(),
        })
    }
}
