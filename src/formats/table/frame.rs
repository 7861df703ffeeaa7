//! A table whose columns are whatever its header says. A column is read, as numbers or as labels, when it is asked for.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::layout::{Heading, PREAMBLE_LIMIT, Source, essence, has_numbers, is_all_numbers, one_of};
use super::lines::{Lines, Record, starts_like_a_number};
use super::number::{Numbers, is_missing};
use super::{Problem, scopes};
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::Unit;
use crate::formats::{cell, read_text};
use crate::model::schema::{Measured, RowColumn};

/// A word that stands in no more rows than this, among numbers, is a slip.
const STRAY: usize = 2;

pub(crate) struct Frame {
    path: PathBuf,
    separator: u8,
    /// Zero if there is no header.
    header_line: usize,
    headings: Vec<String>,
    /// Each without its unit, where that leaves it distinct.
    names: Vec<String>,
    /// Each column's cells, with a line feed after each.
    columns: Vec<String>,
    /// The line in the file of each row.
    lines: Vec<usize>,
}

/// What a cell that names a state or a group holds.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) enum Label {
    Number(f64),
    Word(String),
}

impl Label {
    pub fn new(text: &str) -> Self {
        let number = text.trim().replacen(',', ".", 1).replace('−', "-").parse::<f64>();
        number
            .ok()
            .filter(|number| number.is_finite())
            .map_or_else(|| Self::Word(text.trim().into()), Self::Number)
    }

    /// The same for labels that differ only in letter case or in how a number is written.
    pub fn key(&self) -> String {
        match self {
            Self::Number(number) => (number + 0.0).to_string(),
            Self::Word(word) => word.to_lowercase(),
        }
    }
}

/// A column of labels.
pub(crate) struct Labels {
    /// In the order in which they first occur.
    pub distinct: Vec<Label>,
    /// For each row, the place of its label.
    pub rows: Vec<usize>,
}

fn is_units(record: &Record) -> bool {
    record.cells().iter().all(|cell| !cell.starts_with(char::is_numeric) && one_of(bare(cell)).is_some())
}

fn bare(unit: &str) -> &str {
    unit.trim_matches(['(', ')', '[', ']'])
}

/// The first line as wide as the data that has a landmark; else the last without numbers above the first of nothing else.
fn header(top: &[Record], landmarks: &[String]) -> Option<usize> {
    let is_wide =
        |at: &usize| top.get(at + 1).is_none_or(|next| top[*at].cells().len() >= next.cells().len());
    let is_marked =
        |at: &usize| top[*at].cells().iter().any(|cell| landmarks.contains(&Heading::new(cell).name));
    let data = top.iter().position(is_all_numbers).unwrap_or(top.len());
    let is_text = |at: &usize| !has_numbers(&top[*at]);
    let width = top.last().map_or(0, |last| last.cells().len());
    let mut marked = (0..data).filter(is_wide).filter(is_marked).filter(|at| top[*at].cells().len() >= width);
    let found = (marked.clone().find(is_text).or(marked.next_back()))
        .or((0..data).filter(is_wide).find(|at| {
            is_text(at) && top.get(at + 1).is_some_and(has_numbers) && top[*at].cells().len() >= width
        }))
        .or(data.checked_sub(1).filter(is_wide))?;
    let names_are_above =
        found > 0 && is_units(&top[found]) && top[found - 1].cells().len() == top[found].cells().len();
    Some(found - usize::from(names_are_above))
}

fn names(headings: &[String]) -> Vec<String> {
    let headings: Vec<Heading> = headings.iter().map(|heading| Heading::new(heading)).collect();
    let mut spellings = HashMap::<&str, HashSet<&str>>::default();
    for heading in &headings {
        spellings.entry(heading.label).or_default().insert(heading.text);
    }
    let name = |heading: &Heading| {
        let is_whole = one_of(heading.unit).is_none() || spellings[heading.label].len() > 1;
        if is_whole { heading.text } else { heading.label }.into()
    };
    headings.iter().map(name).collect()
}

impl Frame {
    /// `landmarks` are headings that tell the header from other text above the data.
    pub fn read(path: &Path, landmarks: &[&str]) -> Result<Self> {
        let landmarks: Vec<String> = landmarks.iter().map(|name| essence(name)).collect();
        Self::parse(path, &scopes::plain(read_text(path)?), &landmarks)
            .map_err(|(line, problem)| Error::input(format!("{}, row {line}: {problem}", path.display())))
    }

    fn parse(path: &Path, text: &str, landmarks: &[String]) -> Result<Self, Problem> {
        let lines = Lines::new(text)?;
        let top: Vec<Record> = lines.records().take(PREAMBLE_LIMIT).collect::<Result<_, _>>()?;
        let empty = || (text.lines().count().max(1), "the table has no rows of data".to_owned());
        let (first, found) = (top.first().ok_or_else(empty)?, header(&top, landmarks));
        let width = first.cells().len();
        let remark = lines.remarks().rfind(|remark| remark.cells().len() == width && !has_numbers(remark));
        let (mut skipped, header) = found.map_or((0, remark.as_ref()), |at| (at + 1, Some(&top[at])));
        let mut headings: Vec<String> = match header {
            Some(header) => header.cells().into_iter().map(|cell| cell.replace('\u{a0}', " ")).collect(),
            None => (1..=width).map(|number| format!("column{number}")).collect(),
        };
        if let Some(units) = top.get(skipped).filter(|units| found.is_some() && is_units(units)) {
            for (heading, unit) in headings
                .iter_mut()
                .zip(units.cells())
                .filter(|(heading, unit)| !unit.is_empty() && Heading::new(heading).unit.is_empty())
            {
                *heading += &format!(" [{}]", bare(unit));
            }
            skipped += 1;
        }
        let (mut columns, mut numbers) = (vec![String::new(); headings.len()], Vec::new());
        for record in lines.records().skip(skipped) {
            let record = record?;
            let cells = record.cells();
            record.check_width(cells.len(), headings.len())?;
            for (at, column) in columns.iter_mut().enumerate() {
                column.extend([cells.get(at).copied().unwrap_or(""), "\n"]);
            }
            numbers.push(record.line);
        }
        if numbers.is_empty() {
            return Err(empty());
        }
        let header_line = header.map_or(0, |header| header.line);
        Ok(Self {
            path: path.into(),
            separator: lines.separator,
            header_line,
            names: names(&headings),
            headings,
            columns,
            lines: numbers,
        })
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// All but a column of row numbers.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        (0..self.headings.len()).filter(|column| !Heading::new(&self.headings[*column]).is_index())
    }

    /// Whether it starts with any, as one of remarks does not.
    pub fn has_numbers(&self, column: usize) -> bool {
        self.columns[column].lines().take(20).any(starts_like_a_number)
    }

    /// The heading, without a unit.
    pub fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// The column of the first of these names that there is, whatever its letter case, punctuation and unit.
    pub fn find(&self, names: &[&str]) -> Result<Option<usize>> {
        for name in names {
            let wanted = essence(name);
            let tests: [&dyn Fn(&String) -> bool; 3] = [
                &|heading| heading == name || Heading::new(heading).label == *name,
                &|heading| !wanted.is_empty() && essence(heading) == wanted,
                &|heading| !wanted.is_empty() && Heading::new(heading).name == wanted,
            ];
            for test in tests {
                let mut found = (0..self.headings.len()).filter(|column| test(&self.headings[*column]));
                match (found.next(), found.next()) {
                    (Some(_), Some(second)) => {
                        return Err(self.at(
                            self.header_line,
                            second,
                            &format!("more than one heading stands for `{name}`"),
                        ));
                    }
                    (Some(column), None) => return Ok(Some(column)),
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    pub fn need(&self, name: &str) -> Result<usize> {
        let unknown = || Mistake::new(Span::NONE, format!("{} has no column `{name}`", self.path.display()));
        self.find(&[name])?
            .ok_or_else(|| unknown().suggest(name, self.columns().map(|column| self.name(column))).into())
    }

    fn at(&self, line: usize, column: usize, problem: &str) -> Error {
        let (path, name) = (self.path.display(), cell::shortened(self.name(column)));
        Error::input(format!("{path}, row {line}, column {} (`{name}`): {problem}", column + 1))
    }

    /// An error in one cell.
    pub fn fault(&self, row: usize, column: usize, problem: &str) -> Error {
        self.at(self.lines[row], column, problem)
    }

    /// In SI, with the unit that the table gives them. It must be `expected`, if there is one.
    pub fn numbers(&self, column: usize, expected: Option<Unit>) -> Result<(Vec<f64>, Option<Unit>)> {
        let heading = Heading::new(&self.headings[column]);
        let kind = RowColumn { measured: expected.map_or(Measured::Any, Measured::In), ..RowColumn::ENTRY };
        let (mut unit, is_named_whole) = (expected, self.name(column) == heading.text);
        let decade = match heading.decade(&kind, None, &mut unit) {
            _ if expected.is_none() && is_named_whole => 0,
            decade => decade.map_err(|problem| self.at(self.header_line, column, &problem))?,
        };
        let unit = unit.filter(|_| expected.is_some() || !is_named_whole);
        let (source, mut numbers) = (
            Source { column: kind, position: Some(column), decade },
            Numbers::new(self.separator, None, unit),
        );
        let read = |(text, &line)| {
            numbers.read(text, &source, line).map_err(|problem| self.at(line, column, &problem))
        };
        let values = self.columns[column].lines().zip(&self.lines).map(read).collect::<Result<_>>()?;
        Ok((values, numbers.finish().map_err(|(line, problem)| self.at(line, column, &problem))?))
    }

    pub fn labels(&self, column: usize) -> Result<Labels> {
        let mut labels = Labels { distinct: Vec::new(), rows: Vec::new() };
        let (mut places, mut counts) = (HashMap::<String, usize>::default(), Vec::new());
        for (row, text) in self.columns[column].lines().enumerate() {
            if is_missing(text) && !text.eq_ignore_ascii_case("none") {
                return Err(self.fault(row, column, "the cell has no value"));
            }
            let label = Label::new(text);
            let place = *places.entry(label.key()).or_insert_with(|| {
                labels.distinct.push(label);
                counts.push(0);
                counts.len() - 1
            });
            counts[place] += 1;
            labels.rows.push(place);
        }
        let is_word = |place: usize| matches!(labels.distinct[place], Label::Word(_));
        let are_words_few = 4 * labels.rows.iter().filter(|place| is_word(**place)).count() < self.rows();
        match labels.rows.iter().position(|place| are_words_few && is_word(*place) && counts[*place] <= STRAY)
        {
            Some(row) => {
                let text = cell::shortened(self.columns[column].lines().nth(row).unwrap_or_default());
                Err(self.fault(row, column, &format!("`{text}` is not a number, as the others are")))
            }
            None => Ok(labels),
        }
    }
}
