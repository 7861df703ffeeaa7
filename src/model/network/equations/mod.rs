//! What names mean within the equations of one population or projection.

mod assignments;
mod chance;
mod definitions;

use foldhash::HashMap;

use chance::RANDOM_FUNCTIONS;
pub(super) use chance::wild;

use super::{Book, Leaf, State};
use crate::error::{Mistake, Span};
use crate::expr::{
    Dimension, Expr, ExprKind, Function, Lowered, Lowering, Scope, Statement, Term, Typed, Unit,
};
use crate::model::flatten::Flattener;
use crate::model::scope::as_parameter;
use crate::model::{Item, Name, Value};
use crate::random::Key;

/// What kind of chance an expression may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Chance {
    /// Draws that are made once.
    Frozen,
    /// Draws that are made at each event.
    Fresh,
    /// Noise in time.
    Noise,
}

#[derive(Clone, Copy)]
enum Binding<'a> {
    Waiting(&'a Expr, Origin),
    Started,
    Done(Lowered),
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A parameter of the neuron or synapse, which sees its own names first.
    Default,
    /// A value that a population or projection gives one, which sees the model's first.
    Override,
    Equation,
}

#[derive(Clone, Copy)]
struct Context {
    key: Key,
    chance: Chance,
    origin: Origin,
    draws: u64,
}

pub(super) struct Local<'s, 'a> {
    pub outer: &'s mut Flattener<'a>,
    pub book: &'s mut Book,
    pub states: Vec<State>,
    bindings: HashMap<String, Binding<'a>>,
    /// Names such as `index`, which any definition hides.
    pub fallbacks: Vec<(&'static str, Term)>,
    /// The terms that rate projections add to parameters.
    pub additions: HashMap<&'a str, Term>,
    /// For a neuron that is a circuit: how many sums it has, and each signal that has been read with its leaf.
    pub reads: Option<(usize, Vec<(Expr, Term)>)>,
    /// Those that stand for signals of a circuit.
    pub circuit_leaves: Vec<Term>,
    defining: Vec<String>,
    key: Key,
    context: Context,
}

pub(super) fn bindings<'a>(item: &'a Item, field: &str) -> &'a [(Name, Expr)] {
    if let Some(Value::Bindings(bindings)) = item.get(field) { bindings } else { &[] }
}

pub(crate) fn statements<'a>(item: &'a Item, field: &str) -> &'a [Statement] {
    if let Some(Value::Statements(statements)) = item.get(field) { &statements.list } else { &[] }
}

pub(crate) fn formula<'a>(item: &'a Item, field: &str) -> Option<&'a Expr> {
    if let Some(Value::Expr(expr)) = item.get(field) { Some(expr) } else { None }
}

pub(super) fn label<'a>(item: &'a Item, field: &str) -> Option<&'a Name> {
    if let Some(Value::Name(name)) = item.get(field) { Some(name) } else { None }
}

pub(super) fn inner<'a>(item: &'a Item, field: &str) -> Option<&'a Item> {
    if let Some(Value::Item(item)) = item.get(field) { Some(item) } else { None }
}

fn written(dimension: Dimension) -> Option<Unit> {
    if let Dimension::Written(unit) = dimension { Some(unit) } else { None }
}

/// The unit that was written, unless it is that of a pure number.
pub(super) fn physical(dimension: Dimension) -> Option<Unit> {
    dimension.clash(Unit::ONE)
}

impl<'s, 'a> Local<'s, 'a> {
    pub fn new(outer: &'s mut Flattener<'a>, book: &'s mut Book, key: Key) -> Self {
        Self {
            outer,
            book,
            states: Vec::new(),
            bindings: HashMap::default(),
            fallbacks: Vec::new(),
            additions: HashMap::default(),
            reads: None,
            circuit_leaves: Vec::new(),
            defining: Vec::new(),
            key,
            context: Context { key, chance: Chance::Frozen, origin: Origin::Default, draws: 0 },
        }
    }

    pub fn report<T>(&mut self, mistake: Mistake) -> Option<T> {
        self.book.lowering.report(mistake)
    }

    pub fn bind(&mut self, name: &str, value: Lowered) {
        self.bindings.insert(name.into(), Binding::Done(value));
    }

    /// Reports a name that is taken, and returns whether it was free.
    fn claim(&mut self, name: &str, span: Span) -> bool {
        let problem = match name {
            "t" | "time" | "pi" => "has a meaning of its own, and cannot be defined",
            _ if name.contains('.') => "cannot be defined: a name has letters, digits and `_` only",
            _ if self.bindings.contains_key(name) => "is defined twice",
            _ => return true,
        };
        self.report::<()>(Mistake::new(span, format!("`{name}` {problem}")));
        false
    }

    /// Defines the `params` of a neuron or synapse, with the values that its user gives them.
    pub fn add_parameters(&mut self, defaults: &'a [(Name, Expr)], given: &'a [(Name, Expr)], owner: &str) {
        for (name, value) in defaults {
            if self.claim(&name.text, name.span) {
                self.bindings.insert(name.text.clone(), Binding::Waiting(value, Origin::Default));
            }
        }
        crate::model::scope::report_repeats(given, "parameter", &mut self.book.lowering);
        for (name, value) in given {
            if defaults.iter().any(|(known, _)| known.text == name.text) {
                self.bindings.insert(name.text.clone(), Binding::Waiting(value, Origin::Override));
            } else {
                let mistake = Mistake::new(name.span, format!("{owner} has no parameter `{}`", name.text));
                self.report::<()>(
                    mistake.suggest(&name.text, defaults.iter().map(|(known, _)| known.text.as_str())),
                );
            }
        }
        for (name, default) in defaults {
            let Some(mut value) = self.value(&name.text, name.span) else { continue };
            let replacement = given.iter().find(|(known, _)| known.text == name.text).map(|(_, value)| value);
            if value.term.constant().is_some_and(f64::is_nan) {
                self.report::<()>(Mistake::new(
                    replacement.unwrap_or(default).span,
                    format!("`{}` is not a number", name.text),
                ));
            }
            if let Some(replacement) = replacement
                && let Some(unit) = default.literal_unit()
            {
                self.expect(value, Dimension::Written(unit), &name.text, replacement.span);
                self.note_plain(value, Dimension::Written(unit), &name.text);
                value.dimension = Dimension::Written(unit);
            }
            self.bind(&name.text, Some(value));
        }
    }

    /// Reports a value whose unit is not the expected one. A plain number is taken to be in SI.
    pub fn expect(&mut self, value: Typed, expected: Dimension, what: &str, span: Span) -> Option<Term> {
        match expected.alike(value.dimension) {
            Ok(_) => Some(value.term),
            Err((expected, found)) => {
                self.report(Mistake::new(span, expected.misfit(&format!("`{what}`"), found)))
            }
        }
    }

    /// Notes a plain number that is far too large for a neuron in SI, such as -65 for a voltage.
    pub fn note_plain(&mut self, value: Typed, expected: Dimension, what: &str) {
        if let Some(unit @ (Unit::VOLT | Unit::AMPERE | Unit::SIEMENS | Unit::FARAD)) = written(expected)
            && let Some(number) = value.term.constant().filter(|number| number.abs() >= 1.0)
            && value.dimension.unit().is_none()
        {
            let note = format!(
                "`{what}` is given a plain number, which is taken as {number} {unit}; write its unit if another is meant"
            );
            if !self.book.notes.contains(&note) {
                self.book.notes.push(note);
            }
        }
    }

    /// As [`expect`](Self::expect), but within an equation, where only zero needs no unit.
    pub fn expect_strictly(
        &mut self,
        mut value: Typed,
        expected: Dimension,
        what: &str,
        span: Span,
    ) -> Option<Term> {
        if value.dimension == Dimension::Bare && value.term != Term::ZERO {
            value.dimension = Dimension::Implied(Unit::ONE);
        }
        self.expect(value, expected, what, span)
    }

    /// Lowers an expression, whose draws are keyed by `what`.
    pub fn lower_as(&mut self, what: &str, chance: Chance, is_given: bool, expr: &Expr) -> Lowered {
        let origin = if is_given { Origin::Override } else { Origin::Equation };
        self.lower_in(Context { key: self.key.named(what), chance, origin, draws: 0 }, expr)
    }

    fn lower_in(&mut self, context: Context, expr: &Expr) -> Lowered {
        let outer = std::mem::replace(&mut self.context, context);
        let value = self.lower(expr);
        self.context = outer;
        value
    }

    pub fn never_changes(&self, term: Term) -> bool {
        let is_still = |(_, leaf): &(Term, Leaf)| {
            matches!(leaf, Leaf::Index | Leaf::Frozen(..) | Leaf::Source | Leaf::Distance)
        };
        let fixed = self.book.leaves_of(term).iter().filter(|leaf| is_still(leaf)).count();
        fixed == self.book.lowering.graph.variables_of(term).len()
    }

    /// Reports a term that can change during a run.
    pub fn is_fixed(&mut self, term: Term, what: &str, span: Span) -> bool {
        let is_fixed = self.never_changes(term);
        if !is_fixed {
            self.report::<()>(Mistake::new(
                span,
                format!("{what} cannot depend on time, on inputs or on states"),
            ));
        }
        is_fixed
    }

    pub fn into_values(self) -> HashMap<String, Lowered> {
        let done =
            |(name, binding)| if let Binding::Done(value) = binding { Some((name, value)) } else { None };
        self.bindings.into_iter().filter_map(done).collect()
    }

    fn outer_value(&mut self, name: &str, span: Span) -> Lowered {
        let value = self.outer.value(name, span)?;
        Some(Typed { term: self.outer_term(value.term), ..value })
    }

    fn outer_term(&mut self, term: Term) -> Term {
        let Term::Node(node) = term else { return term };
        if !self.book.outer.contains_key(&node) {
            let leaf = self.book.add_leaf(Leaf::Outer(term));
            self.book.outer.insert(node, leaf);
        }
        self.book.outer[&node]
    }

    /// Of the neuron's own circuit if it is one, and else of the model's.
    fn circuit_signal(&mut self, kind: ExprKind, span: Span) -> Option<Term> {
        let term = match kind {
            _ if self.reads.is_some() => return self.own_signal_term(kind, span),
            _ if self.outer.model.top.elements.is_empty() => {
                return self.report(
                    Mistake::new(span, "there is no circuit to read")
                        .help("a product needs `*`, as in `v * (1 - x)`"),
                );
            }
            ExprKind::Current(element) => self.outer.current(&element, span),
            ExprKind::Voltage(node, _) => self.outer.voltage(&node, span),
            _ => None,
        }?;
        Some(self.outer_term(term))
    }
}

impl<'a> Scope<'a> for Local<'_, 'a> {
    fn lowering(&mut self) -> &mut Lowering {
        &mut self.book.lowering
    }

    fn defines(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
            || self.outer.defines(name)
            || name == "xi"
            || self.fallbacks.iter().any(|(known, _)| *known == name)
    }

    fn value(&mut self, name: &str, span: Span) -> Lowered {
        let binding = self.bindings.get(name).copied();
        // A neuron's `tau = 2 * tau` means the model's.
        let yields = self.context.origin == Origin::Override
            || matches!(binding, None | Some(Binding::Started))
                && (binding.is_none() || self.context.origin != Origin::Equation);
        if yields && self.outer.defines(name) {
            return self.outer_value(name, span);
        }
        match binding {
            Some(Binding::Done(value)) => value,
            Some(Binding::Started) => {
                let first = self.defining.iter().position(|defining| defining == name).unwrap_or(0);
                let chain = self.defining[first..].join(" → ");
                self.report(Mistake::new(
                    span,
                    format!("`{name}` is defined in terms of itself: {chain} → {name}"),
                ))
            }
            Some(Binding::Waiting(expr, origin)) => {
                self.bindings.insert(name.into(), Binding::Started);
                self.defining.push(name.into());
                let chance = if origin == Origin::Equation { Chance::Noise } else { Chance::Frozen };
                let mut value =
                    self.lower_in(Context { key: self.key.named(name), chance, origin, draws: 0 }, expr);
                self.defining.pop();
                if let Some(value) = value.as_mut().filter(|_| origin != Origin::Equation) {
                    let added = self.additions.get(name).copied().unwrap_or(Term::ZERO);
                    *value = as_parameter(Typed {
                        term: self.book.lowering.graph.add(value.term, added),
                        ..*value
                    });
                }
                self.bind(name, value);
                value
            }
            None if name == "xi" => self.white(span),
            None => {
                let (_, term) = self.fallbacks.iter().find(|(known, _)| *known == name)?;
                Some(Typed { term: *term, dimension: Dimension::Bare })
            }
        }
    }

    fn function(&self, name: &str) -> Option<&'a Function> {
        self.outer.function(name)
    }

    fn names(&self, of_functions: bool) -> Vec<String> {
        let mut names: Vec<String> = match of_functions {
            true => RANDOM_FUNCTIONS.iter().map(|(name, _)| name.to_string()).collect(),
            false => self
                .bindings
                .keys()
                .cloned()
                .chain(self.fallbacks.iter().map(|(name, _)| name.to_string()))
                .collect(),
        };
        names.sort();
        names.extend(self.outer.names(of_functions));
        names
    }

    fn voltage(&mut self, node: &str, span: Span) -> Option<Term> {
        self.circuit_signal(ExprKind::Voltage(node.into(), None), span)
            .inspect(|leaf| self.circuit_leaves.push(*leaf))
    }

    fn current(&mut self, element: &str, span: Span) -> Option<Term> {
        self.circuit_signal(ExprKind::Current(element.into()), span)
            .inspect(|leaf| self.circuit_leaves.push(*leaf))
    }

    fn signal_dimension(&self, unit: Unit) -> Dimension {
        Dimension::Written(unit)
    }

    fn own_function(&mut self, name: &str, arguments: &[Lowered], span: Span) -> Option<Lowered> {
        self.random_function(name, arguments, span)
    }

    fn unknown(&self, name: &str, span: Span) -> Mistake {
        let mistake = Mistake::new(span, format!("unknown name `{name}`"));
        let owner = name.split(['.', '[']).next().unwrap_or(name);
        match owner {
            "pre" if self.bindings.contains_key("w") => {
                mistake.help("a synapse's rules can read its target, but not its source")
            }
            "i" | "j" | "N" if owner == name => mistake.help("a neuron has its `index` and its population's `size`; a synapse has `pre.index` and `post.index`"),
            "dt" => mistake.help("equations cannot read the step; for spikes at a rate, use the neuron `poisson`"),
            _ if owner != name
                && self.outer.model.network.populations.iter().any(|(known, _)| known.text == owner) =>
            {
                mistake
                    .help("a projection to one of this neuron's parameters brings it a population's signal")
            }
            _ => mistake,
        }
    }
}
