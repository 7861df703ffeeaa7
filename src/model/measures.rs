//! Measures that a study adds to a model.

use super::schema::Kind;
use super::{Item, Model, Name, Value};
use crate::expr::{self, Expr, Native};

impl Model {
    /// Adds a measure of one signal.
    pub(crate) fn add_measure(
        &mut self,
        kind: Kind,
        name: &str,
        signal: &str,
    ) -> crate::error::Result<&mut Item> {
        let offset = self.sources.add("signal", signal.into());
        let signal =
            expr::parse(signal, offset, &mut Native).map_err(|mistake| self.sources.reject(vec![mistake]))?;
        let span = signal.span;
        let item = self.settled_measure(Item::with(kind, span, [("signal", Value::Expr(signal))]));
        Ok(&mut self.measures.push_mut((Name::new(name, span), item)).1)
    }

    /// If it can, the measure skips what the first does that skips any, or else half the run.
    pub(crate) fn settled_measure(&self, mut item: Item) -> Item {
        let span = item.span;
        let measures = self.measures.iter().map(|(_, measure)| measure);
        let skip = measures.chain(&self.analyses).flat_map(Item::fields).find_map(|(field, value)| {
            match (field.name, value) {
                ("skip", Value::Expr(skip)) => Some(skip.clone()),
                ("duration", Value::Expr(duration)) => {
                    Some(Expr::binary(expr::Operator::Divide, duration.clone(), Expr::number(2.0, span)))
                }
                _ => None,
            }
        });
        if let Some(skip) = skip.filter(|_| item.schema.index("skip").is_some()) {
            item.set("skip", Value::Expr(skip));
        }
        item
    }
}
