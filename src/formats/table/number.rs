//! Cells to numbers, with one decimal mark for the whole file.

use super::Problem;
use super::layout::Source;
use crate::expr::{Digits, Unit};
use crate::formats::cell;

/// Whether this is how programs write a value that is not there.
pub(super) fn is_missing(text: &str) -> bool {
    ["", "nan", "na", "null", "none"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub(super) struct Numbers {
    level: Option<Unit>,
    /// As in [`Rows`](crate::model::Rows).
    unit: Option<Unit>,
    /// The first line with a decimal point, and the first with a decimal comma.
    point: Option<usize>,
    comma: Option<usize>,
    /// Whether the file shows that its commas do not group thousands.
    is_comma_decimal: bool,
}

fn could_group_thousands(text: &str) -> bool {
    let (whole, rest) = text.trim_start_matches(['+', '-']).split_once(',').unwrap_or_default();
    (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && rest.bytes().take_while(u8::is_ascii_digit).count() == 3
}

/// A plain number times `10^decade`, rounded once.
fn plain(text: &str, decade: i32) -> Option<f64> {
    let value = text.parse::<f64>().ok()?;
    if decade == 0 {
        return Some(value);
    }
    Digits::read(text.trim_start_matches(['+', '-'])).map(|digits| digits.scaled(decade).copysign(value))
}

impl Numbers {
    pub fn new(separator: u8, level: Option<Unit>, unit: Option<Unit>) -> Self {
        Self { level, unit, point: None, comma: None, is_comma_decimal: separator == b';' }
    }

    pub fn read(&mut self, text: &str, source: &Source, line: usize) -> Result<f64, String> {
        let column = &source.column;
        if is_missing(text) {
            return column
                .default
                .filter(|_| source.position.is_none())
                .ok_or_else(|| format!("{} has no value", column.describe()));
        }
        if text.contains('.') {
            self.point.get_or_insert(line);
        }
        if text.contains(',') {
            self.comma.get_or_insert(line);
            self.is_comma_decimal |= !could_group_thousands(text);
        }
        if let Some((point, comma)) = self.point.zip(self.comma) {
            return Err(format!(
                "`{}` is in doubt, since line {point} has a point in a number and line {comma} a comma; use one decimal mark, and do not group thousands",
                cell::shortened(text)
            ));
        }
        let value = match plain(text, source.decade) {
            Some(value) => value,
            None => {
                let text = text.replacen(',', ".", 1).replace('−', "-");
                plain(&text, source.decade).map_or_else(|| self.quantity(&text, source), Ok)?
            }
        };
        if value.is_finite() {
            Ok(value)
        } else {
            Err(format!("{} must be a finite number", column.describe()))
        }
    }

    fn quantity(&mut self, text: &str, source: &Source) -> Result<f64, String> {
        let value = cell::quantity(text, &source.column, self.level, &mut self.unit)?;
        if text.ends_with(|last: char| last.is_alphanumeric() || last == '%') {
            return Ok(value);
        }
        // An accountant's `(5)` is negative, and an expression's is not.
        Err(format!("`{}` is not a number or a quantity", cell::shortened(text)))
    }

    /// Returns the unit of the cells whose column has none of its own.
    pub fn finish(self) -> Result<Option<Unit>, Problem> {
        match self.comma.filter(|_| !self.is_comma_decimal) {
            Some(line) => Err((line, "the comma in a number could be a decimal mark or group thousands; use a point, or leave it out".into())),
            None => Ok(self.unit),
        }
    }
}
