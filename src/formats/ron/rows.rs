//! Tables written out in RON. They can be long, so their cells go straight to numbers, with no tree between.
//!
//! `ron` takes microseconds a number. Rows in square brackets, as they are written here, are also JSON, and are read as that.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, SeqAccess, Visitor};

use crate::expr::Unit;
use crate::formats::cell;
use crate::model::Rows;
use crate::model::schema::RowColumn;

/// The text with the inside of each long table blanked out, so that `ron` passes over it at once.
pub(super) fn blank_long(text: &str) -> Cow<'_, str> {
    const LONG: usize = 10_000;
    let (mut blanked, mut end) = (Cow::Borrowed(text), 0);
    let opens_table = |at: &usize| text[at + 1..].trim_start().starts_with('[');
    while let Some(start) = text[end..].match_indices('[').map(|(at, _)| end + at).find(opens_table) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = values.next() else { break };
        end = start + values.byte_offset();
        if end - start > LONG {
            blanked.to_mut().replace_range(start + 1..end - 1, &" ".repeat(end - start - 2));
        }
    }
    blanked
}

pub(super) fn read(
    text: &str,
    columns: &[RowColumn],
    level: Option<Unit>,
) -> ron::error::SpannedResult<Rows> {
    let mut rows = Rows::empty(columns.len());
    let list = List { rows: &mut rows, columns, level, is_row: false };
    if list.deserialize(&mut serde_json::Deserializer::from_str(text)).is_ok() {
        return Ok(rows);
    }
    rows = Rows::empty(columns.len());
    ron::Options::default().from_str_seed(text, List { rows: &mut rows, columns, level, is_row: false })?;
    Ok(rows)
}

pub(super) fn write(rows: &Rows, columns: &[RowColumn]) -> String {
    // One cell is enough to carry the unit.
    let mut symbol = rows.unit.and_then(Unit::symbol);
    let free = columns.iter().position(|column| column.measured.unit(None).is_none()).unwrap_or(0);
    let (mut text, mut digits) = (String::from("["), zmij::Buffer::new());
    for (index, row) in rows.iter().enumerate() {
        text.push_str(if index > 0 { ",\n[" } else { "\n[" });
        for (index, number) in row.iter().enumerate() {
            let number =
                if number.is_nan() { "\"NaN\"" } else { digits.format(*number).trim_end_matches(".0") };
            text.push_str(if index > 0 { ", " } else { "" });
            match symbol.take_if(|_| index == free) {
                Some(symbol) => text.extend(["\"", number, " ", symbol, "\""]),
                None => text.push_str(number),
            }
        }
        text.push(']');
    }
    text + "]"
}

/// The list of all rows, or one row.
struct List<'a> {
    rows: &'a mut Rows,
    columns: &'a [RowColumn],
    level: Option<Unit>,
    is_row: bool,
}

impl<'de> DeserializeSeed<'de> for List<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Self { rows, columns, level, is_row } = self;
        if !is_row {
            while list.next_element_seed(List { rows, columns, level, is_row: true })?.is_some() {}
            return Ok(());
        }
        let mut width = 0;
        while let Some(number) = list.next_element_seed(Cell(
            columns.get(width).unwrap_or(&RowColumn::ENTRY),
            level,
            &mut rows.unit,
        ))? {
            rows.numbers.push(number);
            width += 1;
        }
        cell::check_width(width, columns).map_err(Error::custom)?;
        if !columns.is_empty() {
            rows.numbers.extend(columns[width..].iter().filter_map(|column| column.default));
        } else if width == 0 {
            return Err(Error::custom("this row is empty"));
        } else if rows.width == 0 {
            rows.width = width;
        } else if rows.width != width {
            return Err(Error::custom(format!(
                "this row has {}, but the first has {}",
                cell::count(width),
                rows.width
            )));
        }
        Ok(())
    }
}

struct Cell<'a>(&'a RowColumn, Option<Unit>, &'a mut Option<Unit>);

impl<'de> DeserializeSeed<'de> for Cell<'_> {
    type Value = f64;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<f64, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Cell<'_> {
    type Value = f64;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<f64, E> {
        if number.is_finite() || (number.is_nan() && self.0.default.is_some_and(f64::is_nan)) {
            return Ok(number);
        }
        Err(E::custom(format!("`{}` must be a finite number", self.0.name)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<f64, E> {
        if text == "NaN" {
            return self.visit_f64(f64::NAN);
        }
        cell::quantity(text, self.0, self.1, self.2).map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::schema::Measured;

    #[test]
    fn long_rows_are_blanked_for_ron_and_read_back_to_the_same_bits() {
        const COLUMNS: &[RowColumn] =
            &[RowColumn::new("a", Measured::Any), RowColumn::new("b", Measured::Any).or(f64::NAN)];
        let numbers = (0..2000)
            .flat_map(|index| [f64::from(index - 10).powi(9) / 7e9, [f64::NAN, 100.0][index as usize % 2]]);
        let rows = Rows { numbers: numbers.collect(), ..Rows::empty(2) };
        let text = write(&rows, COLUMNS);
        assert_eq!(blank_long(&format!("([[1]], {text})")).replace(' ', ""), "([[1]],[])");
        for text in [text.clone(), text.replace("]]", "],]")] {
            assert_eq!(format!("{:?}", read(&text, COLUMNS, None).unwrap()), format!("{rows:?}"));
        }
        assert_eq!(read("[(1, 2, 3), [4, 5, 6]]", &[], None).unwrap().width, 3);
        assert!(read("[[1, 2, 3], [4, 5]]", &[], None).is_err());
    }
}
