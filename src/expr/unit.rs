//! Physical dimensions, their symbols, and numbers written with SI prefixes.

use std::fmt;

/// In kelvin.
pub(crate) const ZERO_CELSIUS: f64 = 273.15;

/// Twice the powers of metre, kilogram, second, ampere and kelvin. White noise has half a power of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unit([i8; 5]);

impl Unit {
    pub const ONE: Self = Self([0; 5]);
    pub const METRE: Self = Self([2, 0, 0, 0, 0]);
    pub const SECOND: Self = Self([0, 0, 2, 0, 0]);
    pub const AMPERE: Self = Self([0, 0, 0, 2, 0]);
    pub const KELVIN: Self = Self([0, 0, 0, 0, 2]);
    pub const VOLT: Self = Self([4, 2, -6, -2, 0]);
    pub const HERTZ: Self = Self::ONE.per(Self::SECOND);
    pub const ROOT_HERTZ: Self = Self([0, 0, -1, 0, 0]);
    pub const OHM: Self = Self::VOLT.per(Self::AMPERE);
    pub const SIEMENS: Self = Self::ONE.per(Self::OHM);
    pub const COULOMB: Self = Self::AMPERE.times(Self::SECOND);
    pub const FARAD: Self = Self::COULOMB.per(Self::VOLT);
    pub const HENRY: Self = Self::OHM.times(Self::SECOND);
    pub const WATT: Self = Self::VOLT.times(Self::AMPERE);
    pub const JOULE: Self = Self::WATT.times(Self::SECOND);

    pub const fn times(mut self, other: Self) -> Self {
        let mut base = 0;
        while base < self.0.len() {
            self.0[base] = self.0[base].saturating_add(other.0[base]);
            base += 1;
        }
        self
    }

    pub const fn per(self, other: Self) -> Self {
        self.times(other.power(-1))
    }

    pub const fn power(mut self, exponent: i8) -> Self {
        let mut base = 0;
        while base < self.0.len() {
            self.0[base] = self.0[base].saturating_mul(exponent);
            base += 1;
        }
        self
    }

    /// The unit raised to any power, if that leaves whole or half powers of the base units.
    pub fn real_power(self, exponent: f64) -> Option<Self> {
        let powers = self.0.map(|power| f64::from(power) * exponent);
        powers.iter().all(|power| power.fract() == 0.0).then(|| Self(powers.map(|power| power as i8)))
    }

    /// The single symbol of this unit, if it has one.
    pub fn symbol(self) -> Option<&'static str> {
        SYMBOLS.iter().find(|(_, unit)| *unit == self).map(|(symbol, _)| *symbol)
    }

    /// That `what` is in another unit than this one, as a sentence.
    pub fn misfit(self, what: &str, found: Self) -> String {
        format!("{what} must be {}, but this is {}", self.describe(), found.describe())
    }

    /// The unit in words that fit into an error message.
    pub fn describe(self) -> String {
        if self == Self::ONE { "a pure number".into() } else { format!("in {self}") }
    }
}

/// The first symbol listed for a unit is the one that is printed.
const SYMBOLS: [(&str, Unit); 25] = [
    ("V", Unit::VOLT),
    ("A", Unit::AMPERE),
    ("s", Unit::SECOND),
    ("Ω", Unit::OHM),
    ("F", Unit::FARAD),
    ("H", Unit::HENRY),
    ("m", Unit::METRE),
    ("K", Unit::KELVIN),
    ("Hz", Unit::HERTZ),
    ("S", Unit::SIEMENS),
    ("C", Unit::COULOMB),
    ("W", Unit::WATT),
    ("J", Unit::JOULE),
    ("Ohm", Unit::OHM),
    ("ohm", Unit::OHM),
    ("Ohms", Unit::OHM),
    ("ohms", Unit::OHM),
    ("\u{2126}", Unit::OHM),
    ("sec", Unit::SECOND),
    ("second", Unit::SECOND),
    ("volt", Unit::VOLT),
    ("amp", Unit::AMPERE),
    ("farad", Unit::FARAD),
    ("henry", Unit::HENRY),
    ("siemens", Unit::SIEMENS),
];

const PREFIXES: [(&str, i32); 15] = [
    ("meg", 6),
    ("Meg", 6),
    ("MEG", 6),
    ("T", 12),
    ("G", 9),
    ("M", 6),
    ("k", 3),
    ("c", -2),
    ("m", -3),
    ("u", -6),
    ("µ", -6),
    ("\u{3bc}", -6),
    ("n", -9),
    ("p", -12),
    ("f", -15),
];

/// The power of ten of a word that is a prefix and nothing else, such as the `k` of `2.2k`.
pub(super) fn bare_prefix(word: &str) -> Option<i32> {
    PREFIXES.iter().find(|(prefix, _)| *prefix == word && word != "c").map(|(_, decade)| *decade)
}

/// The power of ten and the unit of a word such as `kOhm`.
pub(super) fn prefixed_unit(word: &str) -> Option<(i32, Unit)> {
    [("", 0)].iter().chain(&PREFIXES).find_map(|(prefix, decade)| {
        let symbol = word.strip_prefix(prefix)?;
        SYMBOLS.iter().find(|(known, _)| *known == symbol).map(|(_, unit)| (*decade, *unit))
    })
}

/// Every prefixed unit, for suggesting one in place of a misspelling.
pub(super) fn spellings() -> Vec<String> {
    let prefixes = ["", "k", "m", "u", "n", "p", "M", "G", "f"];
    prefixes.iter().flat_map(|prefix| SYMBOLS.map(|(symbol, _)| format!("{prefix}{symbol}"))).collect()
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if *self == Self::ONE {
            return Ok(());
        }
        if let Some(symbol) = self.symbol() {
            return formatter.write_str(symbol);
        }
        for (mark, exponent, tail) in [("/", -1, ""), ("·", 1, ""), ("/", -2, "^2")] {
            for (other, unit) in &SYMBOLS[..8] {
                let rest = self.per(unit.power(exponent));
                if let Some(first) = rest.symbol().or((rest == Self::ONE).then_some("1")) {
                    return if first == *other && exponent == 1 {
                        write!(formatter, "{first}^2")
                    } else {
                        write!(formatter, "{first}{mark}{other}{tail}")
                    };
                }
            }
        }
        for (root, tail) in [
            (Self::ROOT_HERTZ, "s^-0.5"),
            (Self::ROOT_HERTZ.power(3), "s^-1.5"),
            (Self::ROOT_HERTZ.power(-1), "s^0.5"),
        ] {
            if let Some(first) = self.per(root).symbol().filter(|first| !["s", "Hz"].contains(first)) {
                return write!(formatter, "{first}·{tail}");
            }
        }
        let factors = ["m", "kg", "s", "A", "K"].into_iter().zip(self.0).filter(|(_, power)| *power != 0);
        let factors: Vec<_> =
            factors.map(|(symbol, power)| format!("{symbol}^{}", f64::from(power) / 2.0)).collect();
        formatter.write_str(&factors.join("·"))
    }
}

/// Splits a number into decimal digits and a power of a thousand, by moving the point, so nothing is rounded
/// beyond `significant` digits; without that limit the digits read back to the same bits.
/// The prefix is `u` for micro and `M` for mega.
pub(crate) fn engineering(value: f64, significant: Option<usize>) -> (String, &'static str) {
    let scientific = match significant {
        Some(count) => format!("{:.*e}", count - 1, value.abs()),
        None => format!("{:e}", value.abs()),
    };
    let sign = if value < 0.0 { "-" } else { "" };
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return (value.to_string(), "") };
    let exponent: i32 = exponent.parse().expect("the formatter writes a whole exponent");
    let prefixes = ["f", "p", "n", "u", "m", "", "k", "M", "G", "T"];
    let Some(prefix) = prefixes.get((exponent.div_euclid(3) + 5) as usize) else {
        return (format!("{sign}{scientific}"), "");
    };
    let whole = exponent.rem_euclid(3) as usize + 1;
    let digits = format!("{:0<whole$}", mantissa.replace('.', "").trim_end_matches('0'));
    let point = if digits.len() > whole { "." } else { "" };
    (format!("{sign}{}{point}{}", &digits[..whole], &digits[whole..]), prefix)
}

/// A value as people read it: six digits, with an SI prefix where the unit takes one.
///
/// ```
/// assert_eq!(astable::quantity(2.2e-5, "F"), "22 µF");
/// assert_eq!(astable::quantity(0.25, ""), "0.25");
/// assert_eq!(astable::quantity(1e-12, "m^2"), "1e-12 m^2");
/// ```
pub fn quantity(value: f64, unit: &str) -> String {
    if takes_prefix(unit) {
        let (digits, prefix) = engineering(value, Some(6));
        return format!("{digits} {}{unit}", prefix.replace('u', "µ"));
    }
    let rounded: f64 = format!("{value:.5e}").parse().expect("the formatter writes a number");
    let is_ordinary = value == 0.0 || (1e-4..1e6).contains(&value.abs());
    let number = if is_ordinary { rounded.to_string() } else { format!("{rounded:e}") };
    format!("{number} {unit}").trim_end().into()
}

/// Whether a prefix before a unit multiplies all of it, as it does not in `m^2`.
pub(crate) fn takes_prefix(unit: &str) -> bool {
    let first = unit.split(['/', '·']).next().unwrap_or_default();
    matches!(first, "V" | "A" | "s" | "Hz" | "Ω" | "F" | "H" | "W" | "S" | "C" | "J" | "m" | "B")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_units_print_as_engineers_write_them() {
        assert_eq!(Unit::OHM.times(Unit::FARAD).to_string(), "s");
        assert_eq!(Unit::VOLT.per(Unit::SECOND).to_string(), "V/s");
        assert_eq!(Unit::FARAD.per(Unit::METRE).to_string(), "F/m");
        assert_eq!(Unit::VOLT.power(2).real_power(0.5), Some(Unit::VOLT));
        assert_eq!(Unit::VOLT.real_power(0.3), None);
    }

    #[test]
    fn prefixes_move_the_point_without_rounding() {
        assert_eq!(engineering(4700.0, None), ("4.7".into(), "k"));
        assert_eq!(engineering(-1e-4, None), ("-100".into(), "u"));
        assert_eq!(engineering(0.0, None), ("0".into(), ""));
        assert_eq!(engineering(1e-18, None), ("1e-18".into(), ""));
        assert_eq!(quantity(999_999.9, "Ω"), "1 MΩ");
    }
}
