//! Text to records of cells: comments and empty lines dropped, and the separator found.

use super::Problem;
use crate::formats::{cell, count};
use crate::memory::shortage;

const ROW_LIMIT: usize = 20_000_000;
const COLUMN_LIMIT: usize = 1_000_000;
/// The memory that reading takes for each row, beside its text.
const ROW_BYTES: f64 = 64.0;

const SPREADSHEET_ERRORS: [&str; 8] =
    ["#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#####"];

pub(super) struct Lines<'a> {
    pub separator: u8,
    /// The comments above the first line of content, with their lines. NumPy writes its header as one.
    remarks: Vec<(usize, &'a str)>,
    content: String,
    /// The line in the file of each line of `content`.
    numbers: Vec<usize>,
}

pub(super) struct Record {
    pub line: usize,
    pub cells: csv::StringRecord,
}

impl Record {
    /// Without the empty ones at the end.
    pub fn cells(&self) -> Vec<&str> {
        let is_padding = |letter: char| letter.is_whitespace() || "\"'".contains(letter);
        let mut cells: Vec<&str> = self.cells.iter().map(|cell| cell.trim_matches(is_padding)).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        cells
    }

    /// `filled` is the number of its [`cells`](Self::cells).
    pub fn check_width(&self, filled: usize, width: usize) -> Result<(), Problem> {
        if self.cells.len() < width || filled > width {
            return Err((
                self.line,
                format!("this row has {}, but the table has {width} columns", cell::count(filled)),
            ));
        }
        Ok(())
    }
}

pub(super) fn starts_like_a_number(text: &str) -> bool {
    text.trim_start_matches(['"', '\'', ' ', '+', '-', '−', '.'])
        .starts_with(|first: char| first.is_ascii_digit())
}

fn comment(line: &str) -> Option<&str> {
    let is_data = SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error))
        && line.contains(|letter: char| letter.is_ascii_digit());
    ["#", "%", "//"].iter().find_map(|mark| line.strip_prefix(mark)).filter(|_| !is_data)
}

/// From one line of data. A comma is a decimal mark wherever something else can be the separator.
fn separator(line: &str) -> u8 {
    let unquoted: String = line
        .trim()
        .split('"')
        .collect::<Vec<_>>()
        .chunks(2)
        .flat_map(|pair| [pair[0], pair.get(1).map_or("", |_| "0")])
        .collect();
    let words: Vec<&str> = unquoted.split_whitespace().collect();
    let has_spaced_numbers = words
        .windows(2)
        .any(|pair| pair[0].ends_with(|last: char| last.is_ascii_digit()) && starts_like_a_number(pair[1]));
    let has_commas = unquoted.contains(',') && !has_spaced_numbers;
    match b";|\t".iter().find(|mark| unquoted.as_bytes().contains(mark)) {
        Some(b'\t') if has_commas && unquoted.contains(",\t") => b',',
        Some(b'\t')
            if has_spaced_numbers
                && (unquoted.contains("\t\t")
                    || unquoted.split('\t').any(|cell| cell.trim().contains("  "))) =>
        {
            b' '
        }
        Some(mark) => *mark,
        None if has_commas => b',',
        None => b' ',
    }
}

fn push_line(text: &mut String, line: &str, separator: u8) {
    if separator == b' ' {
        // A unit in brackets stays with its heading.
        for (index, word) in line.split_whitespace().enumerate() {
            text.extend([
                if index == 0 {
                    ""
                } else if word.starts_with(['[', '(']) {
                    "\u{a0}"
                } else {
                    " "
                },
                word,
            ]);
        }
    } else {
        text.push_str(line);
    }
    text.push('\n');
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader
        .into_records()
        .map(|record| record.expect("text in memory with any number of cells is always read"))
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Result<Self, Problem> {
        let rows = [b'\n', b'\r'].map(|end| count(text, end)).into_iter().max().unwrap_or(0);
        if rows > ROW_LIMIT {
            return Err((ROW_LIMIT + 1, format!("a table has at most {ROW_LIMIT} rows")));
        } else if let Some(shortage) = shortage(ROW_BYTES * rows as f64 + 3.0 * text.len() as f64) {
            return Err((rows, format!("a table this long needs {shortage}")));
        }
        let (mut remarks, mut kept) = (Vec::new(), Vec::new());
        for (line, number) in text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).zip(1..) {
            if line.contains('\0') {
                return Err((number, "this is not text; save the table as CSV in UTF-8".into()));
            }
            if line.len() > COLUMN_LIMIT && b",;|\t ".iter().any(|mark| count(line, *mark) > COLUMN_LIMIT) {
                return Err((number, format!("a table has at most {COLUMN_LIMIT} columns")));
            }
            match comment(line.trim_start()) {
                Some(remark) => remarks.extend(kept.is_empty().then_some((number, remark))),
                None if line
                    .chars()
                    .all(|letter| letter.is_whitespace() || ",;\"\u{1a}\u{feff}".contains(letter)) => {}
                None => kept.push((number, line.split_once(" # ").map_or(line, |(data, _)| data))),
            }
        }
        let sample = kept.iter().rfind(|(_, line)| starts_like_a_number(line.trim_start())).or(kept.last());
        let separator = sample.map_or(b',', |(_, line)| separator(line));
        let mut content = String::with_capacity(text.len());
        kept.iter().for_each(|(_, line)| push_line(&mut content, line, separator));
        Ok(Self { separator, remarks, content, numbers: kept.iter().map(|(number, _)| *number).collect() })
    }

    pub fn records(&self) -> impl Iterator<Item = Result<Record, Problem>> {
        split(&self.content, self.separator).zip(&self.numbers).map(|(cells, &line)| {
            if cells.as_slice().contains('\n') {
                return Err((line, "a quotation mark is not closed on this line".into()));
            }
            Ok(Record { line, cells })
        })
    }

    /// The comments above the content, which need not use the data's separator.
    pub fn remarks(&self) -> impl DoubleEndedIterator<Item = Record> {
        self.remarks.iter().filter_map(|&(line, remark)| {
            let separator =
                b";|\t,".iter().copied().find(|mark| remark.as_bytes().contains(mark)).unwrap_or(b' ');
            let mut text = String::new();
            push_line(&mut text, remark, separator);
            split(&text, separator).next().map(|cells| Record { line, cells })
        })
    }
}
