//! Numbers as RON files and the command line spell them: `2.2k`, `4k7`, `10 µF`, `110 uA/V^2`, `27 °C`.

use super::parse::{Dialect, is_name_letter};
use super::syntax::{Expr, ExprKind, Number};
use super::unit::{self, Unit};
use crate::error::{Mistake, Span, near_miss};

/// The digits of a number, kept as text so that applying a prefix rounds only once.
pub(crate) struct Digits<'a> {
    mantissa: &'a str,
    exponent: i32,
    /// Digits that follow a prefix standing in for the point, as the 7 of `4k7`.
    tail: &'a str,
    /// How much of the text these digits took.
    pub length: usize,
}

fn count_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

impl<'a> Digits<'a> {
    /// Reads an unsigned decimal number, with an optional exponent, from the start of `text`.
    pub fn read(text: &'a str) -> Option<Self> {
        let mut length = count_digits(text);
        if text[length..].starts_with('.') {
            length += 1 + count_digits(&text[length + 1..]);
        }
        let mantissa = &text[..length];
        let mut exponent = 0;
        if let Some(after) = text[length..].strip_prefix(['e', 'E']) {
            let sign = usize::from(after.starts_with(['+', '-']));
            let written = &after[..sign + count_digits(&after[sign..])];
            if let Ok(power) = written.parse::<f64>() {
                exponent = power.clamp(-1e6, 1e6) as i32;
                length += 1 + written.len();
            }
        }
        (!matches!(mantissa, "" | ".")).then_some(Self { mantissa, exponent, tail: "", length })
    }

    /// Takes the digits at the start of `after_prefix` as decimals, if this is a whole number. Returns their count.
    pub fn take_tail(&mut self, after_prefix: &'a str) -> usize {
        if count_digits(self.mantissa) == self.length {
            self.tail = &after_prefix[..count_digits(after_prefix)];
        }
        self.tail.len()
    }

    /// The number times `10^decade`, correctly rounded.
    pub fn scaled(&self, decade: i32) -> f64 {
        let exponent = self.exponent + decade - self.tail.len() as i32;
        format!("{}{}e{exponent}", self.mantissa, self.tail).parse().expect("these are digits")
    }
}

pub(crate) struct Native;

fn word(text: &str) -> &str {
    &text[..text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len())]
}

/// A unit with an optional whole power, such as `um^2`: its decade, its dimension and its length in the text.
fn factor(text: &str) -> Option<(i32, Unit, usize)> {
    let symbol = word(text);
    let (decade, unit) = unit::prefixed_unit(symbol)?;
    let after = &text[symbol.len()..];
    let written = after.strip_prefix('^').map_or("", |power| {
        let sign = usize::from(power.starts_with('-'));
        &power[..sign + count_digits(&power[sign..])]
    });
    let (power, length) = written.parse::<i8>().map_or((1, 0), |power| (power, 1 + written.len()));
    let runs_on = after[length..].starts_with(|next| is_name_letter(next) || next == '(');
    (!runs_on).then(|| (decade * i32::from(power), unit.power(power), symbol.len() + length))
}

/// Factors joined by `/` or `·` with no spaces.
fn compound(text: &str) -> Option<(i32, Unit, usize)> {
    const MOST_FACTORS: usize = 8;
    let (mut decade, mut unit, mut length) =
        if text.starts_with('/') { (0, Unit::ONE, 0) } else { factor(text)? };
    for _ in 0..MOST_FACTORS {
        let Some(mark @ ('/' | '·')) = text[length..].chars().next() else { break };
        let Some(next) = factor(&text[length + mark.len_utf8()..]) else { break };
        let sign = if mark == '/' { -1 } else { 1 };
        decade += sign * next.0;
        unit = unit.times(next.1.power(sign as i8));
        length += mark.len_utf8() + next.2;
    }
    (length > 0).then_some((decade, unit, length))
}

fn unknown_unit(symbol: &str, span: Span) -> Mistake {
    let spellings = unit::spellings();
    let help = match near_miss(symbol, spellings.iter().map(String::as_str)) {
        Some(nearest) => {
            format!("did you mean `{nearest}`? Units are case-sensitive, and a product needs `*`")
        }
        None => "a product needs `*`".into(),
    };
    Mistake::new(span, format!("unknown unit `{symbol}`")).help(help)
}

impl Dialect for Native {
    const SELECTS: bool = true;

    fn number(&mut self, text: &str, offset: usize) -> Result<Expr, Mistake> {
        let mut digits =
            Digits::read(text).ok_or_else(|| Mistake::new(Span::new(offset, 1), "expected a number"))?;
        let suffix = text[digits.length..].trim_start_matches([' ', '\t', '\u{a0}', '\u{202f}']);
        let start = text.len() - suffix.len();
        let spaced = start > digits.length;
        if let Some(mark) = ["°C", "degC"].into_iter().find(|mark| suffix.starts_with(mark)) {
            let span = Span::new(offset, start + mark.len());
            return Ok(Expr::call("celsius", vec![Expr::number(digits.scaled(0), span)], span));
        }
        let symbol = word(suffix);
        let is_power_of_metre = suffix.starts_with("m^") || suffix.starts_with("m/s");
        let (decade, unit, end) = if suffix.starts_with('%') {
            (-2, None, start + 1)
        } else if let Some(decade) = unit::bare_prefix(symbol).filter(|_| !(spaced && is_power_of_metre)) {
            let tail = if spaced { 0 } else { digits.take_tail(&suffix[symbol.len()..]) };
            let end = start + symbol.len() + tail;
            let after = text[end..].trim_start();
            match compound(after).filter(|_| !after.starts_with('/')) {
                Some((0, unit, length)) => (decade, Some(unit), text.len() - after.len() + length),
                _ => (decade, None, end),
            }
        } else if let Some((decade, unit, length)) = compound(suffix).filter(|_| spaced || !symbol.is_empty())
        {
            (decade, Some(unit), start + length)
        } else if symbol.is_empty() {
            (0, None, digits.length)
        } else {
            let name = &suffix[..suffix.find(|letter| !is_name_letter(letter)).unwrap_or(suffix.len())];
            return Err(unknown_unit(name, Span::new(offset + start, name.len())));
        };
        let (value, span) = (digits.scaled(decade), Span::new(offset, end));
        if value.is_infinite() {
            return Err(Mistake::new(span, "this number is too large"));
        }
        let spelling = (end > digits.length).then(|| text[..end].into());
        Ok(Expr { kind: ExprKind::Number(Number { value, unit, spelling }), span })
    }
}

impl Number {
    /// The words of the prefix or unit that a reader could take for variables: all of them, unless the
    /// number stands `alone` and they are joined to its digits, as in `"10k"`.
    pub(super) fn doubtful_words(&self, alone: bool) -> impl Iterator<Item = &str> {
        let spelling = self.spelling.as_deref().unwrap_or("");
        let suffix = &spelling[Digits::read(spelling).map_or(0, |digits| digits.length)..];
        let joined = alone && suffix.starts_with(char::is_alphabetic);
        suffix
            .split(|letter: char| !letter.is_alphabetic())
            .filter(|word| !word.is_empty())
            .skip(joined.into())
    }
}
