//! The sorts of field that the catalog is made of.

use super::{Kind, MOMENTS};
use crate::expr::Unit;
use crate::model::schema::{Field, Holds, Measured, Range};

pub(super) const ONE: Unit = Unit::ONE;
pub(super) const VOLT: Unit = Unit::VOLT;
pub(super) const AMPERE: Unit = Unit::AMPERE;
pub(super) const OHM: Unit = Unit::OHM;
pub(super) const FARAD: Unit = Unit::FARAD;
pub(super) const SECOND: Unit = Unit::SECOND;
pub(super) const HERTZ: Unit = Unit::HERTZ;
pub(super) const METRE: Unit = Unit::METRE;
pub(super) const AREA: Unit = METRE.power(2);
pub(super) const PER_KELVIN: Unit = Unit::KELVIN.power(-1);

pub(super) const fn node(name: &'static str) -> Field {
    Field::new(name, Holds::Node)
}
pub(super) const fn ranged(name: &'static str, unit: Unit, range: Range) -> Field {
    Field::new(name, Holds::Constant(Measured::In(unit), range))
}
pub(super) const fn signed(name: &'static str, unit: Unit) -> Field {
    ranged(name, unit, Range::Any)
}
pub(super) const fn positive(name: &'static str, unit: Unit) -> Field {
    ranged(name, unit, Range::Positive)
}
/// Zero, the default, switches the effect off.
pub(super) const fn effect(name: &'static str, unit: Unit) -> Field {
    ranged(name, unit, Range::NotNegative).or(0.0)
}
pub(super) const fn count(name: &'static str, low: f64, high: f64) -> Field {
    ranged(name, ONE, Range::Count(low, high))
}
pub(super) const fn share(name: &'static str) -> Field {
    ranged(name, ONE, Range::Within(0.0, 1.0))
}
pub(super) const fn matrix(name: &'static str) -> Field {
    Field::new(name, Holds::Rows(&[]))
}
pub(super) const fn choice(name: &'static str, words: &'static [&'static str]) -> Field {
    Field::new(name, Holds::Choice(words))
}
pub(super) const fn level(name: &'static str) -> Field {
    Field::new(name, Holds::Constant(Measured::Level, Range::Any))
}
pub(super) const fn free(name: &'static str) -> Field {
    Field::new(name, Holds::Constant(Measured::Any, Range::Any))
}
pub(super) const fn signal(name: &'static str) -> Field {
    Field::new(name, Holds::Varying(Measured::Any, Range::Any))
}
pub(super) const fn part(kinds: &'static [Kind]) -> Field {
    Field::new("part", Holds::Part(kinds))
}
pub(super) const fn grading(name: &'static str, default: f64) -> Field {
    ranged(name, ONE, Range::Within(0.0, 10.0)).or(default)
}
pub(super) const fn moment(name: &'static str) -> Field {
    Field::new(name, Holds::Item(MOMENTS, None))
}
/// Low temperatures are refused because they are nearly always degrees Celsius without their unit.
pub(super) const fn temperature(name: &'static str) -> Field {
    ranged(name, Unit::KELVIN, Range::Within(150.0, 1000.0))
}
