//! What the cells and rows of a table must be, wherever it is written. Errors are sentences without a place.

use crate::expr::{self, Native, Unit};
use crate::model::schema::RowColumn;

/// The value in SI of a literal such as `5 ms`, which must suit its column. Where a column takes any unit,
/// the first is kept in `free`, and the rest must be the same.
pub(super) fn quantity(
    text: &str,
    column: &RowColumn,
    level: Option<Unit>,
    free: &mut Option<Unit>,
) -> Result<f64, String> {
    let parsed = expr::parse(text, 0, &mut Native).ok();
    let Some((value, unit)) = parsed.and_then(|expr| Some((expr.literal()?, expr.literal_unit()))) else {
        return Err(format!("`{}` is not a number or a quantity", shortened(text)));
    };
    let expected = column.measured.unit(level).or_else(|| {
        *free = free.or(unit);
        *free
    });
    match expected.zip(unit) {
        Some((expected, found)) if expected != found => Err(expected.misfit(&column.describe(), found)),
        _ => Ok(value),
    }
}

/// Refuses a row of unnamed cells that has too few or too many for the columns.
pub(super) fn check_width(width: usize, columns: &[RowColumn]) -> Result<(), String> {
    let required = columns.iter().filter(|column| column.default.is_none()).count();
    if columns.is_empty() || (required..=columns.len()).contains(&width) {
        return Ok(());
    }
    Err(format!("this row has {}, but the columns are {}", count(width), names(columns)))
}

pub(super) fn count(cells: usize) -> String {
    format!("{cells} {}", if cells == 1 { "value" } else { "values" })
}

pub(super) fn names(columns: &[RowColumn]) -> String {
    let name =
        |column: &RowColumn| format!("{}`{}`", column.default.map_or("", |_| "optionally "), column.name);
    columns.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// Enough of a text to find it by, with nothing in it that a terminal would act on.
pub(super) fn shortened(text: &str) -> String {
    text.chars().take(40).map(|letter| if letter.is_control() { '\u{fffd}' } else { letter }).collect()
}
