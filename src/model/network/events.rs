//! Events: assignments that are made at the moment at which an expression crosses zero.

use super::equations::{Chance, Local, formula, label, statements};
use super::{Leaf, State, leaves_of};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, Graph, Operation, Statement, Term, Typed, Variable};
use crate::model::{Item, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Up,
    Down,
    Both,
}

impl Direction {
    pub const NAMES: [&str; 3] = ["up", "down", "both"];

    /// That of an item of the kind `Event`.
    pub fn of(event: &Item) -> Self {
        match label(event, "direction").map(|name| name.text.as_str()) {
            Some("down") => Self::Down,
            Some("both") => Self::Both,
            _ => Self::Up,
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The signs that an expression may have just before it crosses.
    pub fn origins(self) -> &'static [f64] {
        match self {
            Self::Up => &[-1.0],
            Self::Down => &[1.0],
            Self::Both => &[-1.0, 1.0],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub span: Span,
    pub crossing: Term,
    pub direction: Direction,
    /// The leaves that change, with their new values in terms of the old.
    pub then: Vec<(Term, Term)>,
}

/// The events of a neuron, as they were written.
pub(crate) fn events_of(neuron: &Item) -> &[Item] {
    if let Some(Value::Items(events)) = neuron.get("events") { events } else { &[] }
}

/// A term's value at time zero, unless that needs an input or a projection.
pub(crate) fn at_start(graph: &mut Graph, leaves: &[Leaf], states: &[State], term: Term) -> Option<Term> {
    let mut starts = vec![(graph.variable(Variable::Time), Term::ZERO)];
    for (leaf, kind) in leaves_of(graph, leaves, [term]) {
        match kind {
            Leaf::State(index) => starts.push((leaf, states[index].initial)),
            Leaf::Outer(_) | Leaf::Summed(_) => return None,
            _ => {}
        }
    }
    Some(graph.replace(&[term], &starts)[0])
}

impl Local<'_, '_> {
    /// Gives the events that can happen during a run. Those that happen at its start change the starting values.
    pub(super) fn events(&mut self, items: &[Item]) -> Vec<Event> {
        let time = self.book.lowering.graph.variable(Variable::Time);
        let mut events = Vec::new();
        for (number, item) in items.iter().enumerate() {
            self.outer.resolve(item, None);
            let Some(expr) = formula(item, "crossing") else { continue };
            let Some(event) = self.event(item, expr, &format!("event {number}")) else { continue };
            if event.direction == Direction::Both {
                self.apply_at_start(&event);
            }
            if event.crossing != time && event.crossing.constant().is_none() {
                events.push(event);
            }
        }
        events
    }

    fn event(&mut self, item: &Item, expr: &Expr, what: &str) -> Option<Event> {
        let crossing = self.lower_as(what, Chance::Frozen, false, expr);
        let crossing = crossing.filter(|crossing| self.is_sampled(crossing.term, expr.span));
        let mut changes: Vec<(usize, Term)> = Vec::new();
        for (number, statement) in statements(item, "then").iter().enumerate() {
            let Some((state, term)) = self.change(statement, &format!("{what} {number}"), &changes) else {
                continue;
            };
            changes.retain(|(changed, _)| *changed != state);
            changes.push((state, term));
            self.bind_state(state, term);
        }
        changes.iter().for_each(|(state, _)| self.bind_state(*state, self.states[*state].leaf));
        let then = changes.into_iter().map(|(state, term)| (self.states[state].leaf, term)).collect();
        Some(Event { span: expr.span, crossing: crossing?.term, direction: Direction::of(item), then })
    }

    /// Later assignments see a state's new value, while named expressions keep their old ones.
    fn bind_state(&mut self, state: usize, term: Term) {
        let State { name, dimension, .. } = self.states[state].clone();
        self.bind(&name.text, Some(Typed { term, dimension }));
    }

    fn change(
        &mut self,
        statement: &Statement,
        what: &str,
        so_far: &[(usize, Term)],
    ) -> Option<(usize, Term)> {
        let Statement { name, span, value: expr, .. } = statement;
        let value = self.lower_as(what, Chance::Fresh, false, expr);
        let Some(index) = self.states.iter().position(|state| state.name.text == *name) else {
            let mistake = Mistake::new(*span, format!("`{name}` is not a state, so no event can change it"));
            let mistake = mistake.suggest(name, self.states.iter().map(|state| &*state.name.text));
            return self.report(mistake);
        };
        let value = value.filter(|value| self.is_sampled(value.term, expr.span))?;
        let State { leaf, dimension, .. } = self.states[index];
        let term = so_far.iter().find(|(changed, _)| *changed == index).map_or(leaf, |(_, term)| *term);
        Some((index, self.assigned(statement, Typed { term, dimension }, value)?))
    }

    fn at_start(&mut self, term: Term) -> Option<Term> {
        at_start(&mut self.book.lowering.graph, &self.book.leaves, &self.states, term)
    }

    fn apply_at_start(&mut self, event: &Event) {
        let may_be_zero = |crossing: &Term| crossing.constant().is_none_or(|value| value == 0.0);
        let Some(crossing) = self.at_start(event.crossing).filter(may_be_zero) else { return };
        let distance = self.book.lowering.graph.unary(Operation::Abs, crossing);
        let mut starts = Vec::new();
        for &(leaf, value) in &event.then {
            let Some(value) = self.at_start(value) else {
                let message = "this event happens at the start, where it cannot read inputs or projections";
                self.report::<()>(Mistake::new(event.span, message));
                return;
            };
            let mut draws = Vec::new();
            for (fresh, kind) in self.book.leaves_of(value) {
                if let Leaf::Fresh(law, key) = kind {
                    draws.push((fresh, self.book.add_leaf(Leaf::Frozen(law, key.named("start")))));
                }
            }
            starts.push((leaf, self.book.lowering.graph.replace(&[value], &draws)[0]));
        }
        for (leaf, value) in starts {
            if let Some(state) = self.states.iter_mut().find(|state| state.leaf == leaf) {
                state.initial = self.book.lowering.graph.select(distance, state.initial, value);
            }
        }
    }
}
