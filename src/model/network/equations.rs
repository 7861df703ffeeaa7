//! What names and random functions mean within the equations of one population or projection.

use foldhash::HashMap;

use super::{Book, Law, Leaf, Motion, State};
use crate::error::{Mistake, Span};
use crate::expr::{
    Action, Dimension, Expr, ExprKind, Function, Inference, Lowered, Lowering, Operation, Operator, Scope,
    Statement, Term, Typed, Unit,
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

impl<'s, 'a> Local<'s, 'a> {
    pub fn new(outer: &'s mut Flattener<'a>, book: &'s mut Book, key: Key) -> Self {
        Self {
            outer,
            book,
            states: Vec::new(),
            bindings: HashMap::default(),
            fallbacks: Vec::new(),
            additions: HashMap::default(),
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
            if let Some((_, replacement)) = given.iter().find(|(known, _)| known.text == name.text)
                && let Some(unit) = default.literal_unit()
            {
                self.expect(value, Dimension::Written(unit), &name.text, replacement.span);
                value.dimension = Dimension::Written(unit);
            }
            self.bind(&name.text, Some(value));
        }
    }

    /// Reports a value whose unit is not the expected one. A plain number is taken to be in SI.
    pub fn expect(&mut self, value: Typed, expected: Dimension, what: &str, span: Span) -> Option<Term> {
        match expected.alike(value.dimension) {
            Ok(_) => Some(value.term),
            Err((expected, found)) => self.report(Mistake::new(
                span,
                format!("`{what}` must be {}, but this is {}", expected.describe(), found.describe()),
            )),
        }
    }

    /// The same within an equation, where only zero needs no unit.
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
            let start = initial
                .get(&*equation.name)
                .and_then(|(value, span)| self.expect(*value, dimension, &name.text, *span));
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

    /// Reports a term that can change during a run.
    pub fn is_fixed(&mut self, term: Term, what: &str, span: Span) -> bool {
        let is_still = |(_, leaf): &(Term, Leaf)| {
            matches!(leaf, Leaf::Index | Leaf::Frozen(..) | Leaf::Source | Leaf::Distance)
        };
        let fixed = self.book.leaves_of(term).iter().filter(|leaf| is_still(leaf)).count();
        let is_fixed = fixed == self.book.lowering.graph.variables_of(term).len();
        if !is_fixed {
            self.report::<()>(Mistake::new(
                span,
                format!("{what} cannot depend on time, on inputs or on states"),
            ));
        }
        is_fixed
    }

    /// Reports a term that holds white noise or impulses, which have no value at any one moment.
    pub fn is_sampled(&mut self, term: Term, span: Span) -> bool {
        let is_wild =
            self.book.leaves_of(term).iter().any(|(_, leaf)| matches!(leaf, Leaf::White(_) | Leaf::Shot(..)));
        if is_wild {
            self.report::<()>(wild(span));
        }
        !is_wild
    }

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

    pub fn into_values(self) -> HashMap<String, Lowered> {
        let done =
            |(name, binding)| if let Binding::Done(value) = binding { Some((name, value)) } else { None };
        self.bindings.into_iter().filter_map(done).collect()
    }

    fn next_key(&mut self) -> Key {
        self.context.draws += 1;
        self.context.key.at(self.context.draws)
    }

    fn outer_value(&mut self, name: &str, span: Span) -> Lowered {
        let value = self.outer.value(name, span)?;
        let Term::Node(node) = value.term else { return Some(value) };
        if !self.outer.depends_on_time_alone(value.term) {
            return self.report(Mistake::new(
                span,
                format!("`{name}` depends on a circuit, which equations cannot read"),
            ));
        }
        if !self.book.outer.contains_key(&node) {
            let leaf = self.book.add_leaf(Leaf::Outer(value.term));
            self.book.outer.insert(node, leaf);
        }
        Some(Typed { term: self.book.outer[&node], ..value })
    }

    fn noise(&mut self, name: &str, span: Span) -> Option<Key> {
        if self.context.chance != Chance::Noise {
            let mistake =
                Mistake::new(span, format!("`{name}` is noise in time, and belongs in a neuron's equations"));
            return self
                .report(mistake.help("`uniform(a, b)` and `normal(mean, deviation)` draw single numbers"));
        }
        Some(self.next_key())
    }

    fn draw(&mut self, name: &str, arguments: &[Typed], span: Span) -> Lowered {
        let law = match name {
            "uniform" => Law::Uniform,
            "exponential" => Law::Exponential,
            _ => Law::Normal,
        };
        let leaf = match self.context.chance {
            Chance::Frozen => Leaf::Frozen(law, self.next_key()),
            Chance::Fresh => Leaf::Fresh(law, self.next_key()),
            Chance::Noise => {
                let mistake =
                    Mistake::new(span, format!("`{name}` draws one number, and cannot stand in an equation"));
                return self.report(
                    mistake
                        .help("put it in a parameter to vary the neurons; use `xi` or `ou(tau)` for noise"),
                );
            }
        };
        let (drawn, first, last) = (self.book.add_leaf(leaf), arguments[0], arguments[arguments.len() - 1]);
        let expected = if name == "lognormal" { Dimension::Written(Unit::ONE) } else { first.dimension };
        self.expect(last, expected, "the second argument", span)?;
        let graph = &mut self.book.lowering.graph;
        let spread = if name == "uniform" { graph.subtract(last.term, first.term) } else { last.term };
        let scaled = graph.multiply(spread, drawn);
        let term = match name {
            "exponential" => scaled,
            "lognormal" => {
                let factor = graph.unary(Operation::Exp, scaled);
                return Some(Typed { term: graph.multiply(first.term, factor), ..first });
            }
            _ => graph.add(first.term, scaled),
        };
        Some(Typed { term, dimension: first.dimension.alike(last.dimension).unwrap_or(first.dimension) })
    }

    fn coloured(&mut self, correlation: Typed, span: Span) -> Lowered {
        let key = self.noise("ou", span)?;
        let time =
            self.expect(correlation, Dimension::Written(Unit::SECOND), "the correlation time", span)?;
        if !self.is_fixed(time, "a correlation time", span) {
            return None;
        }
        if time.constant().is_some_and(|time| time <= 0.0) {
            return self.report(Mistake::new(span, "a correlation time must be above zero"));
        }
        let (leaf, initial) = (
            self.book.add_leaf(Leaf::State(self.states.len())),
            Leaf::Frozen(Law::Normal, key.named("initial")),
        );
        let (dimension, initial) = (Dimension::Bare, self.book.add_leaf(initial));
        self.states.push(State {
            name: Name::new("ou", span),
            dimension,
            leaf,
            initial,
            motion: Motion::Coloured(time, key),
        });
        Some(Typed { term: leaf, dimension })
    }

    fn impulses(&mut self, rate: Typed, span: Span) -> Lowered {
        let key = self.noise("poisson", span)?;
        let rate = self
            .expect(rate, Dimension::Written(Unit::HERTZ), "the rate", span)
            .filter(|rate| self.is_sampled(*rate, span))?;
        if rate.constant().is_some_and(|rate| rate < 0.0) {
            return self.report(Mistake::new(span, "a rate must be zero or more"));
        }
        Some(Typed {
            term: self.book.add_leaf(Leaf::Shot(rate, key)),
            dimension: Dimension::Implied(Unit::HERTZ),
        })
    }
}

pub(super) fn wild(span: Span) -> Mistake {
    Mistake::new(span, "this holds white noise (`xi`) or `poisson`, which have no value at any one moment")
        .help("they can only be added to a derivative, times any factor")
}

/// Each with its arguments.
const RANDOM_FUNCTIONS: [(&str, &[&str]); 6] = [
    ("uniform", &["low", "high"]),
    ("normal", &["mean", "deviation"]),
    ("lognormal", &["median", "sigma"]),
    ("exponential", &["mean"]),
    ("ou", &["correlation time"]),
    ("poisson", &["rate"]),
];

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
            None if name == "xi" => {
                // Every `xi` within one equation is the same noise.
                self.noise(name, span)?;
                let leaf = Leaf::White(self.context.key);
                let known = self.book.leaves.iter().rposition(|known| *known == leaf);
                let term = match known {
                    Some(index) => {
                        self.book.lowering.graph.variable(crate::expr::Variable::Signal(index as u32))
                    }
                    None => self.book.add_leaf(leaf),
                };
                Some(Typed { term, dimension: Dimension::Implied(Unit::ROOT_HERTZ) })
            }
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

    fn voltage(&mut self, _: &str, span: Span) -> Option<Term> {
        self.report(
            Mistake::new(span, "equations cannot read a circuit")
                .help("a product needs `*`, as in `v * (1 - x)`"),
        )
    }

    fn current(&mut self, element: &str, span: Span) -> Option<Term> {
        self.voltage(element, span)
    }

    fn own_function(&mut self, name: &str, arguments: &[Lowered], span: Span) -> Option<Lowered> {
        let (_, expected) = RANDOM_FUNCTIONS.iter().find(|(known, _)| *known == name)?;
        if arguments.len() != expected.len() {
            return Some(self.report(Mistake::new(
                span,
                format!("`{name}` takes the arguments ({})", expected.join(", ")),
            )));
        }
        Some(arguments.iter().copied().collect::<Option<Vec<Typed>>>().and_then(|arguments| match name {
            "ou" => self.coloured(arguments[0], span),
            "poisson" => self.impulses(arguments[0], span),
            _ => self.draw(name, &arguments, span),
        }))
    }

    fn unknown(&self, name: &str, span: Span) -> Mistake {
        let mistake = Mistake::new(span, format!("unknown name `{name}`"));
        let owner = name.split(['.', '[']).next().unwrap_or(name);
        match owner {
            "pre" if self.bindings.contains_key("w") => {
                mistake.help("a synapse's rules can read its target, but not its source")
            }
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
