//! The states and named expressions that equations define, with their units and starting values.

use foldhash::HashMap;

use super::{Binding, Chance, Local, Origin, written};
use crate::error::{Mistake, Span};
use crate::expr::{Action, Dimension, Expr, ExprKind, Inference, Scope, Statement, Term, Typed, Unit};
use crate::model::Name;
use crate::model::network::{Leaf, Motion, State};

impl<'a> Local<'_, 'a> {
    /// Gives each name that the equations define a unit and a meaning. States start at `initial`, or at zero.
    /// `uses` and `conditions` help to tell the units.
    pub fn add_equations(
        &mut self,
        equations: &'a [Statement],
        initial: &HashMap<&str, (Typed, Span)>,
        (uses, conditions): (&[&'a Statement], &[&'a Expr]),
        leaf: fn(usize) -> Leaf,
    ) {
        let mut defined = Vec::new();
        for equation in equations {
            if let Action::Change(_) = equation.action {
                let mistake = Mistake::new(equation.span, "equations define values, and cannot change them");
                self.report::<()>(
                    mistake.help("changes belong in a spike's `then`, or in a synapse's rules"),
                );
            } else if self.claim(&equation.name, equation.span) {
                self.bindings
                    .insert(equation.name.clone(), Binding::Waiting(&equation.value, Origin::Equation));
                defined.push(equation);
            }
        }
        let dimensions = self.infer(&defined, initial, uses, conditions);
        let first = self.states.len();
        let moving =
            || defined.iter().zip(&dimensions).filter(|(equation, _)| equation.action == Action::Derivative);
        for (equation, &dimension) in moving() {
            let name = Name::new(&equation.name, equation.span);
            let start = initial.get(&*equation.name).and_then(|(value, span)| {
                self.note_plain(*value, dimension, &name.text);
                self.expect(*value, dimension, &name.text, *span)
            });
            self.add_state(name, dimension, leaf, start.unwrap_or(Term::ZERO));
        }
        for (equation, &dimension) in defined.iter().zip(&dimensions) {
            if equation.action == Action::Define
                && let Some(value) = self.value(&equation.name, equation.span)
            {
                let term = self.expect_strictly(value, dimension, &equation.name, equation.value.span);
                let dimension = if dimension == Dimension::Unknown { value.dimension } else { dimension };
                self.bind(&equation.name, term.map(|term| Typed { term, dimension }));
            }
        }
        for (index, (equation, dimension)) in (first..).zip(moving()) {
            let per_second = written(*dimension)
                .map_or(Dimension::Unknown, |unit| Dimension::Written(unit.per(Unit::SECOND)));
            let what = format!("d{}/dt", equation.name);
            let rate = self.lower_as(&what, Chance::Noise, false, &equation.value);
            let rate =
                rate.and_then(|rate| self.expect_strictly(rate, per_second, &what, equation.value.span));
            self.states[index].motion = Motion::Rate(rate.unwrap_or(Term::ZERO));
        }
    }

    pub fn add_state(&mut self, name: Name, dimension: Dimension, leaf: fn(usize) -> Leaf, initial: Term) {
        let leaf = self.book.add_leaf(leaf(self.states.len()));
        self.bind(&name.text, Some(Typed { term: leaf, dimension }));
        self.states.push(State { name, dimension, leaf, initial, motion: Motion::Rate(Term::ZERO) });
    }

    fn infer(
        &mut self,
        defined: &[&'a Statement],
        initial: &HashMap<&str, (Typed, Span)>,
        uses: &[&'a Statement],
        conditions: &[&'a Expr],
    ) -> Vec<Dimension> {
        let stated = |equation: &Statement| {
            equation.unit.or_else(|| written(initial.get(&*equation.name)?.0.dimension))
        };
        let open: HashMap<&str, Option<Unit>> =
            defined.iter().map(|equation| (&*equation.name, stated(equation))).collect();
        let statements: Vec<&Statement> = defined.iter().chain(uses).copied().collect();
        let mut waiting: Vec<&Expr> =
            statements.iter().map(|statement| &statement.value).chain(conditions.iter().copied()).collect();
        let mut names: Vec<(&str, Span)> =
            uses.iter().map(|statement| (&*statement.name, statement.span)).collect();
        while let Some(expr) = waiting.pop() {
            waiting.extend(expr.operands());
            if let ExprKind::Name(name) = &expr.kind {
                names.push((name, expr.span));
            }
        }
        let mut known = HashMap::default();
        for (name, span) in names {
            if !open.contains_key(name) && name != "xi" && self.defines(name) {
                known
                    .extend(self.value(name, span).and_then(|value| Some((name, written(value.dimension)?))));
            }
        }
        let outer = |name: &str| known.get(name).copied();
        let mut inference = Inference::new(open, &outer);
        inference.solve(&statements, conditions);
        defined
            .iter()
            .map(|equation| inference.units[&*equation.name].map_or(Dimension::Unknown, Dimension::Written))
            .collect()
    }

    /// The starting values, of which later ones replace earlier. The flag marks those that a user of the
    /// neuron or synapse gives.
    pub fn starting_values<'n>(
        &mut self,
        values: impl Iterator<Item = (&'n str, &'a Expr, bool)>,
    ) -> HashMap<&'n str, (Typed, Span)> {
        let mut lowered = HashMap::default();
        for (name, expr, is_given) in values {
            let value = self.lower_as(&format!("initial {name}"), Chance::Frozen, is_given, expr);
            let value = value.filter(|value| self.is_fixed(value.term, "a starting value", expr.span));
            lowered.extend(value.map(|value| (name, (value, expr.span))));
        }
        lowered
    }
}
