//! Numbers as SPICE spells them: `2.2k`, `4k7`, `10uF`, `1meg`, `5mil`.

use super::Parsed;
use super::notes::Topic;
use super::reader::Reader;
use super::text::Text;
use crate::expr::{Digits, Expr};

/// In the order in which they must be tried. A mil is 254 of its decade.
const PREFIXES: [(&str, i32); 12] = [
    ("meg", 6),
    ("mil", -7),
    ("k", 3),
    ("m", -3),
    ("u", -6),
    ("n", -9),
    ("p", -12),
    ("f", -15),
    ("g", 9),
    ("t", 12),
    ("\u{b5}", -6),
    ("\u{3bc}", -6),
];

const UNITS: &str = "v volt volts vdc vac a amp amps adc aac ohm ohms r \u{3a9} \u{2126} f fd farad farads h hy \
    henry henries s sec secs hz hertz m w c deg mho mhos";

impl Reader<'_> {
    /// Reads the unsigned number at the start of `text`. The result's span says where it ends.
    pub fn leading_number(&mut self, mut text: Text) -> Parsed<Expr> {
        let mut digits = Digits::read(text.text).ok_or_else(|| text.lacks("a number"))?;
        let suffix = &text.text[digits.length..];
        let (prefix, decade) =
            PREFIXES.into_iter().find(|(prefix, _)| suffix.starts_with(prefix)).unwrap_or(("", 0));
        let point = if suffix.starts_with('r') { 1 } else { prefix.len() };
        let tail = if point > 0 { digits.take_tail(&suffix[point..]) } else { 0 };
        let unit = &suffix[if tail > 0 { point + tail } else { prefix.len() }..];
        let after =
            unit.trim_start_matches(|letter: char| letter.is_alphanumeric() || matches!(letter, '.' | '_'));
        let unit = &unit[..unit.len() - after.len()];
        let number = text.take(text.text.len() - after.len());
        let written = self.deck.written(number.span());
        if !unit.is_empty() && !UNITS.split(' ').any(|known| known == unit) {
            if !unit.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                return Err(number.mistake(format!("`{written}` is not a number")));
            }
            self.notes.add(Topic::StrayLetters, written);
        }
        let is_capital = || written[digits.length..].starts_with('M');
        if prefix == "m" && !self.in_model_card && (is_capital() || unit == "hz") {
            self.notes.add(Topic::Milli, written);
        }
        let value = digits.scaled(decade) * if prefix == "mil" { 254.0 } else { 1.0 };
        if value.is_infinite() {
            return Err(number.mistake("this number is too large"));
        }
        Ok(Expr::number(value, number.span()))
    }

    /// Notes a capacitance such as `1F`, which is seldom meant as a femtofarad.
    pub fn note_farads(&mut self, value: Text) {
        let written = self.deck.written(value.span());
        let suffix = Digits::read(written).map_or("", |digits| &written[digits.length..]);
        if suffix == "F" || suffix.to_ascii_lowercase().starts_with("farad") {
            self.notes.add(Topic::Femto, written);
        }
    }
}
