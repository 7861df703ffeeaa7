//! What a spike, an event or a synapse's rule changes.

use super::{Chance, Local};
use crate::error::Mistake;
use crate::expr::{
    Action, Dimension, Expr, ExprKind, Operation, Operator, Scope, Statement, Term, Typed, Unit,
};
use crate::model::network::Leaf;

impl Local<'_, '_> {
    /// The leaves that some assignments change, with their final values in terms of the first.
    pub fn assignments(
        &mut self,
        statements: &[Statement],
        what: &str,
        may_change: fn(Leaf) -> bool,
    ) -> Vec<(Term, Term)> {
        let mut changes: Vec<(Term, Term)> = Vec::new();
        for (number, statement) in statements.iter().enumerate() {
            let Some((leaf, value)) = self.assignment(statement, &format!("{what} {number}"), may_change)
            else {
                continue;
            };
            let value = self.book.lowering.graph.replace(&[value], &changes);
            changes.retain(|(changed, _)| *changed != leaf);
            changes.push((leaf, value[0]));
        }
        changes
    }

    fn assignment(
        &mut self,
        statement: &Statement,
        what: &str,
        may_change: fn(Leaf) -> bool,
    ) -> Option<(Term, Term)> {
        let Statement { name, span, value: expr, .. } = statement;
        let old = self.lower(&Expr { kind: ExprKind::Name(name.clone()), span: *span });
        let value = self.lower_as(what, Chance::Fresh, false, expr);
        let (old, value) = (old?, value.filter(|value| self.is_sampled(value.term, expr.span))?);
        if !matches!(self.book.leaves_of(old.term)[..], [(term, leaf)] if term == old.term && may_change(leaf))
        {
            let mistake = Mistake::new(*span, format!("`{name}` is not a variable that can be changed here"));
            return self
                .report(mistake.help(format!(
                    "a variable that only events change needs the equation `d{name}/dt = 0`"
                )));
        }
        Some((old.term, self.assigned(statement, old, value)?))
    }

    /// What a variable becomes, given its old value and that of the statement's right side.
    pub fn assigned(&mut self, statement: &Statement, old: Typed, value: Typed) -> Option<Term> {
        let Statement { name, span, action, value: expr, .. } = statement;
        let operation = match action {
            Action::Derivative => {
                return self.report(Mistake::new(*span, "a derivative belongs in `equations`"));
            }
            Action::Define => None,
            Action::Change(Operator::Add) => Some(Operation::Add),
            Action::Change(Operator::Subtract) => Some(Operation::Subtract),
            Action::Change(Operator::Multiply) => Some(Operation::Multiply),
            Action::Change(_) => Some(Operation::Divide),
        };
        let term = match operation {
            Some(Operation::Multiply | Operation::Divide) => {
                self.expect(value, Dimension::Written(Unit::ONE), "the factor", expr.span)
            }
            _ => self.expect_strictly(value, old.dimension, name, expr.span),
        }?;
        Some(operation.map_or(term, |operation| self.book.lowering.graph.binary(operation, old.term, term)))
    }
}
