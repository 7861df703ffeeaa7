//! The tree of an expression as it was written, whichever format it came from.

use super::Unit;
use crate::error::Span;

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Number(Number),
    Name(String),
    /// `v(node)`, or `v(node, reference)`.
    Voltage(String, Option<String>),
    /// `i(element)`, or `i(element.terminal)`.
    Current(String),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    /// A built-in function under its native name, or one of the model's. `c ? a : b` is a call of `if`.
    Call(String, Vec<Expr>),
    /// Stands in for text whose mistake has been reported.
    Mistaken,
}

#[derive(Clone, Debug)]
pub(crate) struct Number {
    /// In SI.
    pub value: f64,
    pub unit: Option<Unit>,
    /// The native spelling, kept when there is a prefix or a unit so that it is written back unchanged.
    pub spelling: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    LessOrEqual,
    GreaterOrEqual,
    Less,
    Greater,
    Add,
    Subtract,
    Power,
    Multiply,
    Divide,
}

impl Operator {
    /// Spellings in the order in which they must be tried, and how tightly each binds.
    pub(super) const TABLE: [(&str, Self, u8); 14] = [
        ("||", Self::Or, 1),
        ("&&", Self::And, 2),
        ("==", Self::Equal, 3),
        ("!=", Self::NotEqual, 3),
        ("<=", Self::LessOrEqual, 4),
        (">=", Self::GreaterOrEqual, 4),
        ("<", Self::Less, 4),
        (">", Self::Greater, 4),
        ("+", Self::Add, 5),
        ("-", Self::Subtract, 5),
        ("^", Self::Power, 8),
        ("**", Self::Power, 8),
        ("*", Self::Multiply, 6),
        ("/", Self::Divide, 6),
    ];
    /// A sign binds tighter than a product and looser than a power.
    pub(super) const SIGN_STRENGTH: u8 = 7;

    pub(crate) fn spelling_and_strength(self) -> (&'static str, u8) {
        let row = Self::TABLE.iter().find(|row| row.1 == self).expect("every operator is in the table");
        (row.0, row.2)
    }
}

impl Expr {
    pub fn number(value: f64, span: Span) -> Self {
        Self::quantity(value, None, span)
    }

    pub fn quantity(value: f64, unit: Option<Unit>, span: Span) -> Self {
        Self { kind: ExprKind::Number(Number { value, unit, spelling: None }), span }
    }

    pub fn name(name: impl Into<String>, span: Span) -> Self {
        Self { kind: ExprKind::Name(name.into()), span }
    }

    pub fn call(name: &str, arguments: Vec<Self>, span: Span) -> Self {
        Self { kind: ExprKind::Call(name.into(), arguments), span }
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self { span: left.span.to(right.span), kind: ExprKind::Binary(operator, Box::new([left, right])) }
    }

    pub fn mistaken() -> Self {
        Self { kind: ExprKind::Mistaken, span: Span::NONE }
    }

    /// The expressions that this one is directly made of.
    pub fn operands(&self) -> &[Self] {
        match &self.kind {
            ExprKind::Negate(inner) | ExprKind::Not(inner) => std::slice::from_ref(inner),
            ExprKind::Binary(_, operands) => operands.as_slice(),
            ExprKind::Call(_, arguments) => arguments,
            _ => &[],
        }
    }

    /// The same operation on changed operands.
    pub fn try_map_operands<E>(&self, mut change: impl FnMut(&Self) -> Result<Self, E>) -> Result<Self, E> {
        let kind = match &self.kind {
            ExprKind::Negate(inner) => ExprKind::Negate(Box::new(change(inner)?)),
            ExprKind::Not(inner) => ExprKind::Not(Box::new(change(inner)?)),
            ExprKind::Binary(operator, operands) => {
                ExprKind::Binary(*operator, Box::new([change(&operands[0])?, change(&operands[1])?]))
            }
            ExprKind::Call(name, arguments) => {
                ExprKind::Call(name.clone(), arguments.iter().map(change).collect::<Result<_, E>>()?)
            }
            leaf => leaf.clone(),
        };
        Ok(Self { kind, span: self.span })
    }

    /// This expression and all those within it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|next| waiting.extend(next.operands())))
    }

    /// The names of the values and functions that it mentions.
    pub fn mentions(&self) -> impl Iterator<Item = &str> {
        self.parts().filter_map(|part| match &part.kind {
            ExprKind::Name(name) | ExprKind::Call(name, _) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether the whole expression is one number that was written with a native prefix or unit.
    pub fn is_spelled(&self) -> bool {
        match &self.kind {
            ExprKind::Number(number) => number.spelling.is_some(),
            ExprKind::Negate(inner) => inner.is_spelled(),
            _ => false,
        }
    }

    /// The unit, if the whole expression is one number that has one.
    pub fn literal_unit(&self) -> Option<Unit> {
        match &self.kind {
            ExprKind::Number(number) => number.unit,
            ExprKind::Negate(inner) => inner.literal_unit(),
            _ => None,
        }
    }

    /// The value, if the whole expression is one number.
    pub fn literal(&self) -> Option<f64> {
        match &self.kind {
            ExprKind::Number(number) => Some(number.value),
            ExprKind::Negate(inner) => inner.literal().map(|value| -value),
            _ => None,
        }
    }
}

/// A function that a model defines.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub arguments: Vec<String>,
    pub body: Expr,
}
