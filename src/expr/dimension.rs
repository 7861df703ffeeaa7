//! What is known of an expression's unit.
//!
//! Units are checked wherever they are written. An expression that names none, directly or through its
//! parameters, is taken to be in SI throughout, as SPICE decks are.

use super::Unit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dimension {
    /// Made of plain numbers: a factor in a product, and of the other side's unit in a sum.
    Bare,
    /// That of time or a signal, with no unit written anywhere.
    Implied(Unit),
    Written(Unit),
    /// Involves a parameter that was given no unit.
    Unknown,
}

impl Dimension {
    pub fn unit(self) -> Option<Unit> {
        match self {
            Self::Implied(unit) | Self::Written(unit) => Some(unit),
            Self::Bare | Self::Unknown => None,
        }
    }

    /// Empty for a pure number, or if the unit is not known.
    pub fn symbol(self) -> String {
        self.unit().map(|unit| unit.to_string()).unwrap_or_default()
    }

    pub fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Bare, kept) | (kept, Self::Bare) => kept,
            (Self::Implied(a), Self::Implied(b)) => Self::Implied(a.times(b)),
            (Self::Implied(a) | Self::Written(a), Self::Implied(b) | Self::Written(b)) => {
                Self::Written(a.times(b))
            }
        }
    }

    pub(super) fn power(self, exponent: Option<f64>) -> Self {
        let raise = |unit: Unit| if unit == Unit::ONE { Some(unit) } else { unit.real_power(exponent?) };
        match self {
            Self::Implied(unit) => raise(unit).map_or(Self::Unknown, Self::Implied),
            Self::Written(unit) => raise(unit).map_or(Self::Unknown, Self::Written),
            kept => kept,
        }
    }

    /// The dimension of a sum or a comparison, or the two units that clash.
    pub fn alike(self, other: Self) -> Result<Self, (Unit, Unit)> {
        match (self, other) {
            (Self::Implied(a), Self::Implied(b)) => Ok(if a == b { self } else { Self::Unknown }),
            (Self::Implied(a) | Self::Written(a), Self::Implied(b) | Self::Written(b)) => {
                if a == b {
                    Ok(Self::Written(a))
                } else {
                    Err((a, b))
                }
            }
            (Self::Written(_), _) | (_, Self::Bare) => Ok(self),
            (_, Self::Written(_)) | (Self::Bare, _) => Ok(other),
            _ => Ok(Self::Unknown),
        }
    }

    /// The unit that was written, if it is not the expected one.
    pub fn clash(self, expected: Unit) -> Option<Unit> {
        match self {
            Self::Written(unit) if unit != expected => Some(unit),
            _ => None,
        }
    }
}
