//! [`Expr`] back to native text that parses to the same values.

use std::fmt;

use super::syntax::{Expr, ExprKind, Operator};

impl Expr {
    /// How tightly the outermost operation binds; an operand that binds less needs parentheses.
    pub fn strength(&self) -> u8 {
        match &self.kind {
            ExprKind::Binary(operator, _) => operator.spelling_and_strength().1,
            ExprKind::Negate(_) | ExprKind::Not(_) => Operator::SIGN_STRENGTH,
            ExprKind::Number(number) if number.value < 0.0 || number.spelling.is_some() => {
                Operator::SIGN_STRENGTH
            }
            _ => u8::MAX,
        }
    }

    fn write_operand(&self, weakest: u8, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.strength() < weakest { write!(formatter, "({self})") } else { write!(formatter, "{self}") }
    }
}

/// The shortest digits that read back to the same bits.
pub(crate) fn plain_number(value: f64) -> String {
    if value == 0.0 || (1e-3..1e6).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            ExprKind::Number(number) => match &number.spelling {
                Some(spelling) => formatter.write_str(spelling),
                None => formatter.write_str(&plain_number(number.value)),
            },
            ExprKind::Name(name) => formatter.write_str(name),
            ExprKind::Voltage(node, None) => write!(formatter, "v({node})"),
            ExprKind::Voltage(node, Some(reference)) => write!(formatter, "v({node},{reference})"),
            ExprKind::Current(element) => write!(formatter, "i({element})"),
            ExprKind::Negate(inner) | ExprKind::Not(inner) => {
                formatter.write_str(if matches!(self.kind, ExprKind::Not(_)) { "!" } else { "-" })?;
                inner.write_operand(Operator::SIGN_STRENGTH, formatter)
            }
            ExprKind::Binary(operator, operands) => {
                let (spelling, strength) = operator.spelling_and_strength();
                let is_power = *operator == Operator::Power;
                let gap = if is_power { "" } else { " " };
                operands[0].write_operand(strength + u8::from(is_power), formatter)?;
                write!(formatter, "{gap}{spelling}{gap}")?;
                operands[1].write_operand(strength + 1, formatter)
            }
            ExprKind::Call(name, arguments) => {
                if let ("celsius", [degrees]) = (name.as_str(), arguments.as_slice())
                    && let Some(degrees) = degrees.literal()
                {
                    return write!(formatter, "{} °C", plain_number(degrees));
                }
                let arguments: Vec<_> = arguments.iter().map(Self::to_string).collect();
                write!(formatter, "{name}({})", arguments.join(", "))
            }
            ExprKind::Mistaken => formatter.write_str("?"),
        }
    }
}
