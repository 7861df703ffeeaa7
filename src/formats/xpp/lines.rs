//! A file as whole lines in lower case: comments removed, continuations joined and arrays expanded.

use std::ops::{Range, RangeInclusive};

use super::{Parsed, unsupported};
use crate::error::{Mistake, Mistakes, Span};

/// The most elements of one array.
const ARRAY_LIMIT: i64 = 10_000;
/// The most bytes of statements, with arrays expanded.
const TEXT_LIMIT: usize = 4_000_000;

/// Text that knows where each of its bytes was written.
#[derive(Clone, Default)]
pub(super) struct Line {
    pub text: String,
    places: Vec<u32>,
}

impl Line {
    fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr() as usize - self.text.as_ptr() as usize;
        start..start + part.len()
    }

    /// The place of a slice of the text.
    pub fn span(&self, part: &str) -> Span {
        let Range { start, end } = self.range_of(part);
        let after_last = self.places.last().map_or(0, |last| last + 1);
        let first = self.places.get(start).copied().unwrap_or(after_last);
        Span { start: first, end: if end > start { self.places[end - 1] + 1 } else { first } }
    }

    pub fn mistake(&self, part: &str, message: impl Into<String>) -> Mistake {
        Mistake::new(self.span(part), message)
    }

    fn append(&mut self, other: &Self, part: &str) {
        self.text.push_str(part);
        self.places.extend(&other.places[other.range_of(part)]);
    }

    /// The contents of each pair of square brackets.
    fn subscripts(&self) -> impl Iterator<Item = &str> {
        self.text.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0))
    }

    /// The indices of its `[first..last]`, if it has one.
    fn indices(&self) -> Parsed<Option<RangeInclusive<i64>>> {
        let mut ranges = self.subscripts().filter_map(|whole| Some((whole, whole.split_once("..")?)));
        let Some((whole, (first, last))) = ranges.next() else { return Ok(None) };
        if let Some((second, _)) = ranges.find(|(other, _)| *other != whole) {
            return Err(self.mistake(second, "a line can range over only one array's indices"));
        }
        let bound = |text: &str| text.trim().parse::<u32>().ok().map(i64::from);
        match bound(first).zip(bound(last)).filter(|(first, last)| first <= last) {
            Some((first, last)) if last - first < ARRAY_LIMIT => Ok(Some(first..=last)),
            Some(_) => {
                Err(self.mistake(whole, format!("this array is past the limit of {ARRAY_LIMIT} elements")))
            }
            None => {
                Err(self.mistake(whole, "expected two whole numbers, the smaller first, as in `[1..10]`"))
            }
        }
    }

    /// The line with the digits of each subscript in place of its brackets, as XPP has it.
    fn element(&self, index: Option<i64>) -> Parsed<Self> {
        let (mut element, mut done) = (Self::default(), 0);
        for subscript in self.subscripts() {
            let value = subscript_value(subscript, index).ok_or_else(|| {
                self.mistake(
                    subscript,
                    "expected a subscript such as `[3]`, or in an array `[j]`, `[j+1]`, `[j-1]` or `[j*2]`",
                )
            })?;
            let (Range { start, end }, digits) = (self.range_of(subscript), value.to_string());
            element.append(self, &self.text[done..start - 1]);
            element.text.push_str(&digits);
            element.places.resize(element.text.len() - 1, self.places[start - 1]);
            element.places.push(self.places[end]);
            done = end + 1;
        }
        element.append(self, &self.text[done..]);
        Ok(element)
    }
}

fn subscript_value(subscript: &str, index: Option<i64>) -> Option<i64> {
    let subscript: String = subscript.split_whitespace().collect();
    let number = |digits: &str| digits.parse::<i32>().ok().map(i64::from);
    match subscript.strip_prefix('j') {
        _ if subscript.contains("..") => index,
        None => number(&subscript),
        Some("") => index,
        Some(rest) if rest.starts_with(['+', '-']) => Some(index? + number(rest)?),
        Some(rest) => index?.checked_mul(number(rest.strip_prefix('*')?)?),
    }
}

#[derive(Default)]
pub(super) struct Lines {
    /// Each with whether it is an element of an array.
    pub list: Vec<(Line, bool)>,
    pub notes: Vec<String>,
    pub mistakes: Vec<Mistake>,
    /// An open `%[first..last]`: its place, its indices and its lines so far.
    block: Option<(Span, RangeInclusive<i64>, Vec<Line>)>,
    size: usize,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let mut lines = Self::default();
        let (mut joined, mut in_comment) = (Line::default(), false);
        let mut rows = (1..).zip(text.split('\n')).flat_map(|(number, row)| {
            row.trim_end_matches('\r')
                .split('\r')
                .map(move |row| (number, row.trim_end_matches('\x1a').trim()))
        });
        while let Some((number, row)) = rows.next() {
            let start = row.as_ptr() as usize - text.as_ptr() as usize;
            let goes_on = row.ends_with('\\');
            let code = &row[..if in_comment { 0 } else { comment_start(row) }];
            if in_comment && !row.is_empty() && !row.starts_with('#') {
                lines
                    .notes
                    .push(format!("as in XPP, line {number} is a comment, since the one above ends in `\\`"));
            }
            if row.starts_with("#include") {
                lines.mistakes.push(unsupported(Span::new(start, row.len()), "`#include`"));
            }
            in_comment = goes_on && code.len() < row.len();
            let code = code.strip_suffix('\\').unwrap_or(code);
            if lines.size + joined.text.len() + code.len() > TEXT_LIMIT {
                lines.mistakes.push(too_long(Span::new(start, 1)));
                return lines;
            }
            joined.text.push_str(&code.to_ascii_lowercase());
            joined.places.extend(start as u32..(start + code.len()) as u32);
            if goes_on && !in_comment {
                continue;
            }
            let line = std::mem::take(&mut joined);
            if matches!(line.text.split_whitespace().collect::<Vec<_>>()[..], ["d" | "do" | "don" | "done"]) {
                let unread = rows.find(|(_, row)| comment_start(row) > 0);
                lines.notes.extend(unread.map(|(number, _)| {
                    format!("line {number} and the rest follow `done`, and were not read")
                }));
                break;
            }
            lines.add(line);
            if lines.size > TEXT_LIMIT || lines.mistakes.len() >= Mistakes::LIMIT {
                return lines;
            }
        }
        lines.add(joined);
        if let Some((span, ..)) = lines.block.take() {
            lines.mistakes.push(Mistake::new(span, "this block has no closing `%`"));
        }
        lines
    }

    fn add(&mut self, line: Line) {
        if let Err(mistake) = self.try_add(line) {
            self.mistakes.push(mistake);
        }
    }

    fn try_add(&mut self, line: Line) -> Parsed {
        let text = line.text.trim();
        if text.is_empty() {
            return Ok(());
        }
        self.size += text.len();
        let indices = line.indices()?;
        let span = line.span(text);
        match (text.starts_with('%'), indices, &mut self.block) {
            (_, Some(_), Some(_)) => {
                return Err(Mistake::new(span, "an array cannot stand inside a `%` block"));
            }
            (true, Some(indices), None) => self.block = Some((span, indices, Vec::new())),
            (true, None, block) => {
                let (span, indices, lines) = block.take().ok_or_else(|| {
                    Mistake::new(span, "this `%` closes no block")
                        .help("a block opens with `%[1..10]`, and a comment with `#`")
                })?;
                return self.expand(span, indices, &lines);
            }
            (false, Some(indices), None) => return self.expand(span, indices, &[line]),
            (false, None, Some((.., lines))) => lines.push(line),
            // The brackets of an integral's kernel are no subscript.
            (false, None, None) if text.contains("]{") => self.list.push((line, false)),
            (false, None, None) => self.list.push((line.element(None)?, false)),
        }
        Ok(())
    }

    fn expand(&mut self, span: Span, indices: RangeInclusive<i64>, lines: &[Line]) -> Parsed {
        let count = (indices.end() - indices.start()) as usize;
        self.size += count * lines.iter().map(|line| line.text.len()).sum::<usize>();
        if self.size > TEXT_LIMIT {
            return Err(too_long(span));
        }
        for index in indices.filter(|_| !lines.is_empty()) {
            for line in lines {
                self.list.push((line.element(Some(index))?, true));
            }
        }
        Ok(())
    }
}

fn too_long(span: Span) -> Mistake {
    Mistake::new(span, format!("with arrays expanded, the file is past the limit of {TEXT_LIMIT} characters"))
}

fn comment_start(row: &str) -> usize {
    if row.starts_with('"') { 0 } else { row.find('#').unwrap_or(row.len()) }
}
