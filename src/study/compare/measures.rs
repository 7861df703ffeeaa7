//! The same measures side by side, and which of their differences a tolerance applies to.

use crate::error::{Error, Result};
use crate::measure::{Outcome, Reading};
use crate::plot::Listing;
use crate::study::subject::Record;

/// These depend on the length of the record, or on settings.
const INCIDENTAL: [&str; 4] = ["count", "crossings", "margin", "level"];
/// Averages over a window, which for a cycle depend on the phase at which it is cut.
const AVERAGES: [&str; 4] = ["left_level", "right_level", "rms", "mean"];
/// Statistics of scatter beyond its size, which take very many episodes to settle.
const SHAPES: [&str; 4] = ["skew", "gamma_shape", "lognormal_sigma", "serial_correlation"];

pub(super) struct Difference {
    pub what: String,
    /// Infinite for words that differ, and for a number that only one side has.
    pub share: f64,
}

impl Difference {
    pub fn excesses(differences: &[Self], tolerance: f64) -> Result<Vec<String>> {
        if differences.is_empty() {
            return Err(Error::input(
                "there is nothing for the tolerance to apply to: no measure or signal of both is in the same unit",
            ));
        }
        let describe = |Self { what, share }: &Self| {
            if share.is_finite() {
                format!("{what} differs by {}", percent(*share))
            } else {
                format!("{what} differs")
            }
        };
        Ok(differences
            .iter()
            .filter(|found| found.share.is_nan() || found.share > tolerance)
            .map(describe)
            .collect())
    }
}

fn percent(share: f64) -> String {
    format!(
        "{:.*}%",
        if share.abs() < 1e-3 { 4 } else { 2 },
        if share.abs() < 5e-7 { 0.0 } else { 100.0 * share }
    )
}

/// A table that names no unit is in SI, whatever it holds.
pub(super) fn are_alike(units: [&str; 2], are_tables: [bool; 2]) -> bool {
    units[0] == units[1] || (0..2).any(|which| are_tables[which] && units[which].is_empty())
}

/// By name, and else the first dominance of each.
pub(in crate::study) fn pairs<'a>(first: &'a [Outcome], second: &'a [Outcome]) -> Vec<[&'a Outcome; 2]> {
    let rivalry = |measures: &'a [Outcome]| measures.iter().find(|outcome| outcome.is_dominance());
    let partner = |own: &Outcome| {
        let named = second.iter().find(|other| other.name.eq_ignore_ascii_case(&own.name));
        named.or(rivalry(second).filter(|_| rivalry(first).is_some_and(|first| first.name == own.name)))
    };
    first.iter().filter_map(|own| Some([own, partner(own)?])).collect()
}

/// Their differences are taken as they are.
const RATIOS: [&str; 4] = ["cv", "duty", "mixed_fraction", "rectangularity"];

/// What a difference is a share of: for a level the measure's largest, and for a share of time the whole.
fn size(outcomes: [&Outcome; 2], field: &str, own: f64) -> f64 {
    let unit = outcomes[0].unit(field);
    match field {
        _ if RATIOS.contains(&field) => 1.0,
        "mean" | "min" | "max" | "peak_to_peak"
            if outcomes[0].get("peak_to_peak").is_some() && unit == outcomes[0].unit("rms") =>
        {
            ["min", "max", field]
                .iter()
                .filter_map(|field| outcomes[0].number(field))
                .fold(0.0, |size, value| value.abs().max(size))
        }
        "left_level" | "right_level" => AVERAGES[..2]
            .iter()
            .filter_map(|field| outcomes[0].number(field))
            .fold(0.0, |size, value| value.abs().max(size)),
        _ => own.abs(),
    }
}

/// The difference of the second from the first as a share, if they can be compared.
fn share(
    outcomes: [&Outcome; 2],
    field: &str,
    readings: [&Reading; 2],
    are_tables: [bool; 2],
) -> Option<f64> {
    match readings {
        [Reading::Text(first), Reading::Text(second)] if field == "regime" => {
            Some(if first == second { 0.0 } else { f64::INFINITY })
        }
        [Reading::Number { value: first, unit }, Reading::Number { value: second, unit: other }]
            if are_alike([unit, other], are_tables) =>
        {
            match (first.is_nan(), second.is_nan()) {
                (false, false) if first == second => Some(0.0),
                (false, false) => Some((second - first) / size(outcomes, field, *first)),
                (true, true) => None,
                _ => ["value", "period"].contains(&field).then_some(f64::INFINITY),
            }
        }
        _ => None,
    }
}

/// The second's times are multiplied by `stretch`.
pub(super) fn side_by_side(
    records: &[Record; 2],
    stretch: f64,
    ignores_levels: bool,
) -> (Vec<Listing>, Vec<Difference>) {
    let (mut listings, mut differences) = (Vec::new(), Vec::new());
    for outcomes @ [first, second] in pairs(&records[0].measures, &records[1].measures) {
        let header = ["", "A", if stretch == 1.0 { "B" } else { "B, rescaled" }, "difference"]
            .map(String::from)
            .to_vec();
        let mut rows = vec![header];
        let is_cycle = first.number("period").is_some();
        let only_second = second.fields.iter().filter(|(field, _)| first.get(field).is_none());
        for (field, _) in first
            .fields
            .iter()
            .chain(only_second)
            .filter(|(field, _)| !field.starts_with("low.") && !field.starts_with("high."))
        {
            let other = second.get(field).cloned().map(|mut reading| {
                if let Reading::Number { value, unit } = &mut reading {
                    *value *= match &**unit {
                        "s" => stretch,
                        "Hz" if field == "frequency" => 1.0 / stretch,
                        _ => 1.0,
                    };
                }
                reading
            });
            let is_average = AVERAGES.contains(&&**field) && !(field == "mean" && first.is_dominance());
            let is_level = is_average || ["min", "max", "peak_to_peak"].contains(&&**field);
            let is_telling = !(ignores_levels && is_level)
                && !(INCIDENTAL.contains(&&**field)
                    || SHAPES.contains(&&**field)
                    || field.contains('.')
                    || (is_cycle && is_average));
            let share = first
                .get(field)
                .zip(other.as_ref())
                .and_then(|(own, other)| {
                    share(outcomes, field, [own, other], records.each_ref().map(Record::is_table_of_signals))
                })
                .filter(|_| is_telling);
            differences.extend(
                share.map(|share| Difference { what: format!("{}.{field}", first.name), share: share.abs() }),
            );
            let [own, other] = [first.get(field), other.as_ref()]
                .map(|reading| reading.map(Reading::to_string).unwrap_or_default());
            let share =
                share.filter(|share| share.is_finite() && field != "regime").map(percent).unwrap_or_default();
            let share = if RATIOS.contains(&&**field) { share.replace('%', " points") } else { share };
            rows.extend((own.len() + other.len() > 0).then(|| vec![field.clone(), own, other, share]));
        }
        listings.push(Listing { title: first.name.clone(), rows });
    }
    (listings, differences)
}
