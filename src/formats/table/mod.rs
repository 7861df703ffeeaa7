//! Files of numbers in rows, as spreadsheets, scripts and people write them.
//!
//! Only empty lines, comments and text above the data are passed over. Whatever else is in doubt is an error.

mod frame;
mod layout;
mod lines;
mod number;
mod scopes;
#[cfg(test)]
mod tests;

use std::path::Path;

use super::{cell, read_text};
use crate::expr::Unit;
use crate::model::Rows;
use crate::model::schema::RowColumn;
use crate::store::{ResultFile, read_matrix};
pub(crate) use frame::{Frame, Label, Labels};
use layout::Layout;
use lines::Lines;
use number::{Numbers, is_missing};

/// A line of the file, and what is wrong with it.
type Problem = (usize, String);

/// `level` is the unit of the source that the table is for. The error names the file, the line and the cause.
pub(crate) fn read(path: &Path, columns: &[RowColumn], level: Option<Unit>) -> Result<Rows, String> {
    if ResultFile::is_named_like_one(file_of(path)) {
        return dataset(path, columns).map_err(|problem| format!("{}: {problem}", path.display()));
    }
    parse(&read_text(path).map_err(|error| error.to_string())?, columns, level)
        .map_err(|(line, problem)| format!("{}, line {line}: {problem}", path.display()))
}

/// A dataset is named as if its HDF5 file were a folder.
pub(crate) fn file_of(path: &Path) -> &Path {
    path.ancestors().find(|file| ResultFile::is_named_like_one(file) && file.is_file()).unwrap_or(path)
}

fn dataset(path: &Path, columns: &[RowColumn]) -> Result<Rows, String> {
    let file = file_of(path);
    let name = path.strip_prefix(file).unwrap_or(path).to_string_lossy().replace('\\', "/");
    let (width, numbers) = read_matrix(file, &name).map_err(|cause| cause.to_string())?;
    cell::check_width(width, columns)?;
    if let Some(at) = numbers.iter().position(|number| !number.is_finite()) {
        return Err(format!("row {}, column {} has no value, counting from 0", at / width, at % width));
    }
    let defaults = columns.iter().skip(width).filter_map(|column| column.default);
    let numbers =
        numbers.chunks_exact(width).flat_map(|row| row.iter().copied().chain(defaults.clone())).collect();
    Ok(Rows { numbers, ..Rows::empty(width.max(columns.len())) })
}

fn parse(text: &str, columns: &[RowColumn], level: Option<Unit>) -> Result<Rows, Problem> {
    let lines = Lines::new(text)?;
    let layout = Layout::new(&lines, columns, level)?;
    let (mut rows, mut numbers) =
        (Rows::empty(layout.sources.len()), Numbers::new(lines.separator, level, layout.unit));
    let (mut population, mut words) = (None, None::<Vec<String>>);
    for record in lines.records().skip(layout.skipped) {
        let record = record?;
        let (line, cells) = (record.line, record.cells());
        record.check_width(cells.len(), layout.width)?;
        if let Some(name) = layout.population.and_then(|position| cells.get(position))
            && population.get_or_insert_with(|| name.to_string()) != name
        {
            return Err((
                line,
                format!("`{}` is a second population; give each a file of its own", cell::shortened(name)),
            ));
        }
        for source in &layout.sources {
            let text = source.position.and_then(|position| cells.get(position)).copied().unwrap_or("");
            if columns.is_empty() && source.position == Some(layout.width - 1) {
                let is_word = text.starts_with(char::is_alphabetic)
                    && !is_missing(text)
                    && text.parse::<f64>().is_err();
                words = words.or_else(|| (is_word && rows.numbers.len() < layout.width).then(Vec::new));
                if let Some(words) = words.as_mut().filter(|_| !is_missing(text)) {
                    rows.numbers.push(code(words, text).map_err(|problem| (line, problem))?);
                    continue;
                }
            }
            let placed = |problem: String| match source.position.filter(|_| columns.is_empty()) {
                Some(position) => format!("in column {}, {problem}", position + 1),
                None => problem,
            };
            rows.numbers.push(numbers.read(text, source, line).map_err(|problem| (line, placed(problem)))?);
        }
    }
    if rows.numbers.is_empty() {
        return Err((text.lines().count(), "the file has no rows of numbers".into()));
    }
    if let Some(word) = words.as_deref().and_then(|words| stray(&rows, words)) {
        let line =
            text.lines().position(|line| line.to_lowercase().contains(word)).map_or(1, |line| line + 1);
        return Err((
            line,
            format!("`{}` stands in only one row, so it looks like a slip", cell::shortened(word)),
        ));
    }
    numbers.finish().map(|unit| Rows {
        unit,
        headings: layout.headings,
        words: words.unwrap_or_default(),
        ..rows
    })
}

/// The place of a word among those so far, whatever its letter case.
fn code(words: &mut Vec<String>, word: &str) -> Result<f64, String> {
    const MOST: usize = 1000;
    let word = word.to_lowercase().replace(',', " ");
    let place = words.iter().position(|known| *known == word).unwrap_or(words.len());
    if place == MOST {
        return Err(format!("the last column has more than {MOST} different words"));
    }
    words.extend((place == words.len()).then_some(word));
    Ok(place as f64)
}

/// A word that the last column has once, among many rows of others.
fn stray<'a>(rows: &Rows, words: &'a [String]) -> Option<&'a str> {
    const USUAL_COUNT: usize = 5;
    let mut counts = vec![0; words.len()];
    rows.iter().for_each(|row| counts[row[rows.width - 1] as usize] += 1);
    let place = counts
        .iter()
        .position(|count| *count == 1)
        .filter(|_| rows.iter().len() >= USUAL_COUNT * words.len())?;
    Some(&words[place])
}
