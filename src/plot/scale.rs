//! The range, ticks and caption of an axis.

use super::figure::{Axis, Extent, Spacing};
use crate::expr::takes_prefix;

const PREFIXES: [&str; 11] = ["a", "f", "p", "n", "µ", "m", "", "k", "M", "G", "T"];
/// A range narrower than this share of its size is rounding error on a constant.
const FLAT: f64 = 1e-9;

pub(super) struct Scale {
    spacing: Spacing,
    /// Values are divided by this power of ten before anything else, so that no difference overflows.
    factor: f64,
    /// Divided and warped.
    range: Extent,
    pub caption: String,
    /// Each one's share of the way along, and its label unless it is a minor one.
    pub ticks: Vec<(f64, Option<String>)>,
}

impl Scale {
    /// Covers `data`, and `margin` of it more at each end, with at most about `most` labelled ticks.
    pub fn new(axis: &Axis, data: Extent, margin: f64, most: usize) -> Self {
        let Axis { label, unit, spacing, includes_zero } = axis;
        let data = data.with(includes_zero.then_some(0.0));
        let is_linear = *spacing == Spacing::Linear;
        let data = if data.low <= data.high { data } else { Extent { low: 1.0, high: 1.0 } };
        let exponent = if is_linear { exponent(data.low.abs().max(data.high.abs()), unit) } else { 0 };
        let factor = 10f64.powi(exponent);
        let (low, high) = (spacing.warp(data.low / factor), spacing.warp(data.high / factor));
        let size = low.abs().max(high.abs());
        let room = match high - low {
            width if width > (FLAT * size).max(1e-200) => margin * width,
            _ if is_linear && size > 1e-200 => 0.1 * size,
            _ => 1.0,
        };
        let below = if *includes_zero && low == 0.0 { 0.0 } else { room };
        let range = Extent { low: low - below, high: high + room };
        let ticks = if is_linear { even_ticks(range, most, unit == "°") } else { decade_ticks(range, most) };
        let unit = scaled_unit(exponent, unit);
        let caption = if unit.is_empty() { label.clone() } else { format!("{label} ({unit})") };
        let share = |(at, label): (f64, _)| ((at - range.low) / (range.high - range.low), label);
        let ticks =
            ticks.into_iter().map(share).filter(|(at, _)| (-1e-6..=1.0 + 1e-6).contains(at)).collect();
        Self { spacing: *spacing, factor, range, caption, ticks }
    }

    /// The share of the way along the axis at which `value` lies.
    pub fn share(&self, value: f64) -> f64 {
        (self.spacing.warp(value / self.factor) - self.range.low) / (self.range.high - self.range.low)
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.ticks.iter().filter_map(|(_, label)| label.as_deref())
    }
}

fn prefix(exponent: i32) -> Option<&'static str> {
    PREFIXES.get(usize::try_from(exponent / 3 + 6).ok()?).copied()
}

/// The multiple of three at or just below the decimal exponent of `size`.
fn thousands(size: f64) -> i32 {
    if size > 1e-300 && size.is_finite() { 3 * ((size.log10() + 1e-9) / 3.0).floor() as i32 } else { 0 }
}

/// The power of ten in which to show numbers up to `size`.
fn exponent(size: f64, unit: &str) -> i32 {
    // Nobody reads kiloseconds.
    let plain = match unit {
        "s" => 1.0..1e6,
        _ if takes_prefix(unit) => 1.0..1.0,
        _ => 1e-3..1e6,
    };
    if plain.contains(&size) { 0 } else { thousands(size) }
}

fn scaled_unit(exponent: i32, unit: &str) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    match prefix(exponent).filter(|_| exponent == 0 || takes_prefix(unit)) {
        Some(prefix) => format!("{prefix}{unit}"),
        None => {
            let raise = |digit: char| digit.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
            let power: String = exponent.to_string().chars().map(raise).collect();
            format!("×10{power} {unit}").trim_end().to_owned()
        }
    }
}

/// To `digits` significant digits, without trailing zeros.
fn rounded(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().expect("a printed number parses");
    (rounded + 0.0).to_string().replace('-', "−")
}

/// Such as `2.2 kΩ`.
pub(super) fn with_prefix(value: f64, unit: &str) -> String {
    let exponent = exponent(value.abs(), unit);
    let number = rounded(value / 10f64.powi(exponent), 5);
    format!("{number} {}", scaled_unit(exponent, unit)).trim_end().to_owned()
}

/// The first of 1, 2 and 5 times a power of ten that reaches `least`.
pub(super) fn round_step(least: f64) -> f64 {
    let decade = 10f64.powf(least.log10().floor());
    decade * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= least * 0.999).unwrap_or(10.0)
}

/// A little wider, so that an end just short of a round number gets its tick.
pub(super) fn rounded_out(extent: Extent) -> Extent {
    let step = round_step((extent.high - extent.low) / 50.0);
    let [low, high] = [(extent.low / step + 1e-6).floor() * step, (extent.high / step - 1e-6).ceil() * step];
    if low.is_finite() && high.is_finite() { Extent { low, high } } else { extent }
}

/// The multiples of a round step that cover `range`, and how many decimals they need.
fn round_values(range: Extent, most: usize, is_angle: bool) -> (impl Iterator<Item = f64>, usize) {
    let least = (range.high - range.low) / most as f64;
    let step = match least {
        10.0..=30.0 if is_angle => 15.0 * (least / 15.0).ceil(),
        30.0.. if is_angle => 45.0 * (least / 45.0).log2().ceil().max(0.0).exp2(),
        _ => round_step(least),
    };
    let multiples = (range.low / step).floor() as i64..=(range.high / step).ceil() as i64;
    (multiples.map(move |multiple| multiple as f64 * step), (-step.log10() - 1e-9).ceil().max(0.0) as usize)
}

fn even_ticks(range: Extent, most: usize, is_angle: bool) -> Vec<(f64, Option<String>)> {
    let (values, decimals) = round_values(range, most, is_angle);
    values.map(|value| (value, Some(format!("{value:.decimals$}").replace('-', "−")))).collect()
}

/// `range` and the ticks are decimal exponents.
fn decade_ticks(range: Extent, most: usize) -> Vec<(f64, Option<String>)> {
    let label = |value: f64| match prefix(thousands(value)) {
        Some(prefix) => format!("{}{prefix}", rounded(value / 10f64.powi(thousands(value)), 12)),
        None => format!("{value:.0e}"),
    };
    let decades = range.high - range.low;
    if decades < 1.0 {
        let (values, _) =
            round_values(Extent::EMPTY.with([10f64.powf(range.low), 10f64.powf(range.high)]), most, false);
        return values.map(|value| (value.log10(), Some(label(value)))).collect();
    }
    let stride = (decades / most as f64).ceil() as i32;
    let mut ticks = Vec::new();
    for decade in range.low.floor() as i32..=range.high.ceil() as i32 {
        for digit in 1..if stride == 1 { 10 } else { 2 } {
            let value = f64::from(digit) * 10f64.powi(decade);
            let is_labelled =
                if digit == 1 { decade % stride == 0 } else { decades <= 2.5 && 10 % digit == 0 };
            ticks.push((value.log10(), is_labelled.then(|| label(value))));
        }
    }
    ticks
}
