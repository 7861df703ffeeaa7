//! How a kind of element, part, wave, measure or analysis declares its fields.
//!
//! Reading, writing, checking and overriding are all driven by these tables, so none of them knows any kind.

use crate::expr::Unit;

#[derive(Debug)]
pub(crate) struct Schema {
    pub kind: Kind,
    /// As written in RON.
    pub name: &'static str,
    pub fields: &'static [Field],
}

pub(crate) use super::catalog::Kind;
pub(crate) use super::rows::RowColumn;

impl Schema {
    pub fn index(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|known| known.name == field)
    }

    pub fn expect_index(&self, field: &str) -> usize {
        self.index(field).unwrap_or_else(|| panic!("{} has no field `{field}`", self.name))
    }

    pub fn field_names(&self) -> impl Iterator<Item = &'static str> {
        self.fields.iter().map(|field| field.name)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub name: &'static str,
    pub holds: Holds,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Presence {
    Required,
    Optional,
    Default(f64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Holds {
    /// [`Value::Name`](super::Value::Name) of a node.
    Node,
    /// `Value::Names` of two nodes.
    NodePair,
    /// `Value::Names`: any number, which the item's user looks up itself.
    Labels,
    /// `Value::Names` of two inductors.
    InductorPair,
    /// `Value::Name` of a part of one of these kinds.
    Part(&'static [Kind]),
    /// `Value::Name` of something that the item's user looks up itself.
    Label,
    /// `Value::Name`, one of these words.
    Choice(&'static [&'static str]),
    /// `Value::Expr` that depends on parameters alone.
    Constant(Measured, Range),
    /// `Value::Expr` that may also depend on time and on signals.
    Varying(Measured, Range),
    /// `Value::Expr` over the results of other measures.
    Readings,
    /// `Value::Points`: times and levels.
    Points,
    /// `Value::Rows` with these columns, the required ones first. With none, it is a matrix of any width.
    Rows(&'static [RowColumn]),
    /// `Value::Flag`.
    Flag,
    /// `Value::Item` of one of these kinds, whose levels are in this unit if one is given.
    Item(&'static [Kind], Option<Unit>),
    /// `Value::Bindings`: values by name.
    Bindings,
    /// `Value::Item` of this kind, which need not be named.
    Record(Kind),
    /// `Value::Items`: any number of such.
    Records(Kind),
    /// `Value::Statements`.
    Statements,
    /// `Value::Expr` over names that only the item's user knows.
    Formula,
    /// `Value::Name` of some neurons, or of a variable of theirs.
    Neurons,
    /// `Value::Name` of a projection.
    Projection,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Measured {
    In(Unit),
    /// That of the source which holds the wave.
    Level,
    /// Depends on other fields, or has no whole powers.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Range {
    Any,
    NonZero,
    Positive,
    NotNegative,
    /// Both ends included.
    Within(f64, f64),
    Whole,
    /// A whole number; both ends included.
    Count(f64, f64),
}

impl Range {
    /// What is wrong with `value`, to follow "must be".
    pub fn complaint(self, value: f64) -> Option<String> {
        match self {
            _ if !value.is_finite() => Some("a finite number".into()),
            Self::NonZero if value == 0.0 => Some("other than zero".into()),
            Self::Positive if value <= 0.0 => Some("above zero".into()),
            Self::NotNegative if value < 0.0 => Some("zero or more".into()),
            Self::Within(low, high) if value < low || value > high => Some(format!("from {low} to {high}")),
            Self::Whole if value.fract() != 0.0 || value == 0.0 => Some("a whole number, not zero".into()),
            Self::Count(low, high) if value.fract() != 0.0 || value < low || value > high => {
                Some(format!("a whole number from {low} to {high}"))
            }
            _ => None,
        }
    }
}

impl Field {
    pub const fn new(name: &'static str, holds: Holds) -> Self {
        Self { name, holds, presence: Presence::Required }
    }

    pub const fn optional(self) -> Self {
        Self { presence: Presence::Optional, ..self }
    }

    pub const fn or(self, default: f64) -> Self {
        Self { presence: Presence::Default(default), ..self }
    }
}

impl Measured {
    pub fn unit(self, level: Option<Unit>) -> Option<Unit> {
        match self {
            Self::In(unit) => Some(unit),
            Self::Level => level,
            Self::Any => None,
        }
    }
}

impl Holds {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Node | Self::NodePair)
    }

    /// The unit of the field's values, given that of the enclosing source's levels.
    pub fn unit(self, level: Option<Unit>) -> Option<Unit> {
        match self {
            Self::Constant(measured, _) | Self::Varying(measured, _) => measured.unit(level),
            Self::Points => level,
            Self::Item(_, unit) => unit,
            _ => None,
        }
    }
}
