//! An outline to a [`Model`] with its own `equations`.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::lines::Lines;
use super::names::{Names, Place, Role, unsteady};
use super::options::{Needs, Options};
use super::outline::{Binding, Global, Outline, Setting, number};
use super::sums::Sums;
use super::{Parsed, unsupported};
use crate::error::{Mistake, Mistakes, Span};
use crate::expr::{Action, Expr, ExprKind, Function, Statement, Statements};
use crate::model::network::{Direction, MOST_STATES};
use crate::model::schema::Kind;
use crate::model::{Item, Model, Name, Value};

/// Reads a model, which is whole only if there are no mistakes.
pub(crate) fn read(path: &Path, text: &str) -> (Model, Vec<Mistake>) {
    let Lines { list, notes, mut mistakes, .. } = Lines::new(text);
    let title = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut model = Model { title, notes, ..Model::default() };
    model.sources.add(path.display().to_string(), text.into());
    let (mut outline, mut options) = (Outline::default(), Options::default());
    // The elements of an array, and the lines of a map, would each repeat one mistake.
    let mut told = HashSet::default();
    let failures = list.iter().filter_map(|(line, is_element)| outline.add(line, *is_element).err());
    mistakes.extend(failures.filter(|mistake| told.insert(mistake.span.start)).take(Mistakes::LIMIT));
    let is_outlined = mistakes.is_empty();
    mistakes.append(&mut outline.mistakes);
    mistakes.extend(outline.options.iter().filter_map(|option| options.apply(option).err()));
    // A line that was not read would make its names look undefined.
    if is_outlined {
        let names = Names::new(&outline, options.origin, &mut mistakes);
        Reader {
            outline: &outline,
            options,
            names,
            sums: Sums::new(&outline),
            model: &mut model,
            mistakes: &mut mistakes,
        }
        .fill();
    }
    model.damaged = !mistakes.is_empty();
    (model, mistakes)
}

struct Reader<'a> {
    outline: &'a Outline,
    options: Options,
    names: Names,
    sums: Sums<'a>,
    model: &'a mut Model,
    mistakes: &'a mut Vec<Mistake>,
}

fn statement(name: Name, action: Action, value: Expr) -> Statement {
    Statement { name: name.text, span: name.span, action, value, unit: None }
}

fn is_time(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Name(name) if name == "t")
}

impl Reader<'_> {
    /// Past the limit nothing more is tried, since each mistake costs a search for near misses.
    fn attempt<T>(&mut self, action: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        if self.mistakes.len() >= Mistakes::LIMIT {
            return None;
        }
        action(self).map_err(|mistake| self.mistakes.push(mistake)).ok()
    }

    fn formula(&mut self, expr: &Expr, place: Place) -> Expr {
        self.attempt(|reader| reader.names.translate(&reader.sums.expand(expr, None)?, place))
            .unwrap_or_else(Expr::mistaken)
    }

    fn fill(mut self) {
        let outline = self.outline;
        if outline.derivatives.is_empty() {
            self.mistakes
                .push(Mistake::new(Span::NONE, "the file has no differential equation, such as `x'=-x`"));
        }
        for (name, Function { arguments, body }) in &outline.functions {
            let function = Function {
                arguments: arguments.clone(),
                body: self.formula(body, Place::Function(arguments)),
            };
            self.model.top.functions.push((self.names.native(name), function));
        }
        let mut equations = self.parameters();
        for name in &outline.wieners {
            equations.push(statement(self.names.native(name), Action::Define, Expr::name("xi", name.span)));
        }
        for (list, action) in [(&outline.fixed, Action::Define), (&outline.derivatives, Action::Derivative)] {
            for (name, value) in list {
                equations.push(statement(
                    self.names.native(name),
                    action,
                    self.formula(value, Place::Equation),
                ));
            }
        }
        equations.extend(self.auxiliaries());
        self.starting_values();
        let events: Vec<Item> = outline.globals.iter().map(|global| self.event(global)).collect();

        let needs = self.needs(&equations);
        let transient = self.attempt(|reader| reader.options.transient(needs));
        self.model.analyses.extend(transient);
        for (name, settings) in &outline.sets {
            let set = self.attempt(|reader| reader.set(settings, needs));
            self.model.sets.extend(set.map(|set| (name.clone(), set)));
        }
        self.model.seed = self.options.seed;
        self.add_notes();

        const NEW_LINE: &str = "\n        ";
        let mut equations = Statements::of(equations, NEW_LINE);
        equations.text = format!("{NEW_LINE}{}\n    ", equations.text);
        let mut neuron =
            Item::new(Kind::Neuron, outline.derivatives.first().map_or(Span::NONE, |(name, _)| name.span));
        neuron.set("equations", Value::Statements(Arc::new(equations)));
        if !events.is_empty() {
            neuron.set("events", Value::Items(events));
        }
        self.model.equations = Some(neuron);
    }

    /// A parameter that a `global` assigns becomes a state that stands still, and what is derived from it a
    /// named expression. Those equations are returned.
    fn parameters(&mut self) -> Vec<Statement> {
        let outline = self.outline;
        let (mut equations, mut moving) = (Vec::new(), HashSet::default());
        for (name, value) in &outline.parameters {
            let native = self.names.native(name);
            if self.names.role(&name.text) == Some(Role::State) {
                moving.insert(&*name.text);
                self.model
                    .initial
                    .get_or_insert_default()
                    .push((Expr::name(&native.text, name.span), value.clone()));
                equations.push(statement(native, Action::Derivative, Expr::number(0.0, name.span)));
            } else {
                self.model.top.params.push((native, value.clone()));
            }
        }
        for (name, function) in &outline.functions {
            if function.body.mentions().any(|read| moving.contains(read)) {
                moving.insert(&*name.text);
            }
        }
        for (name, value) in &outline.derived {
            let is_state = |read: &&str| self.names.role(read) == Some(Role::State) && !moving.contains(read);
            let mistake = value.mentions().find(is_state).map(|state| unsteady(state, value.span));
            self.mistakes.extend(mistake);
            let (native, formula) = (self.names.native(name), self.formula(value, Place::Derived));
            if value.mentions().any(|read| moving.contains(read)) {
                moving.insert(&*name.text);
                equations.push(statement(native, Action::Define, formula));
            } else {
                self.model.top.params.push((native, formula));
            }
        }
        equations
    }

    /// Records each `aux`, and returns the equations of those that need one.
    fn auxiliaries(&mut self) -> Vec<Statement> {
        let mut equations = Vec::new();
        for (name, value) in &self.outline.auxiliaries {
            let value = self.formula(value, Place::Equation);
            let native = self.names.native(name);
            if self.model.record.is_empty() {
                self.model.record.push(Expr::name("all", Span::NONE));
            }
            if is_time(&value) || !matches!(&value.kind, ExprKind::Name(read) if *read == native.text) {
                let label = self.names.label(name);
                self.model.record.push(Expr::name(&label.text, label.span));
                equations.push(statement(label, Action::Define, value));
            } else if self.names.role(&name.text) != Some(Role::State) {
                self.model.record.push(value);
            }
        }
        equations
    }

    fn state(&self, name: &Name, what: &str) -> Parsed<Name> {
        match self.names.role(&name.text) {
            Some(Role::State) => Ok(self.names.native(name)),
            None if matches!(&*name.text, "out_put" | "arret" | "no_interp") => {
                Err(unsupported(name.span, &format!("`{}` in a `global`", name.text)))
            }
            _ => Err(self.names.unknown(&name.text, name.span, what, &[Role::State])),
        }
    }

    /// The last value that a state is given counts.
    fn starting_values(&mut self) {
        let initial = &self.outline.initial;
        let last: HashMap<&str, usize> = initial.iter().map(|(name, _)| &*name.text).zip(0..).collect();
        for (_, (name, value)) in
            initial.iter().enumerate().filter(|(at, (name, _))| last[&*name.text] == *at)
        {
            let state = self.attempt(|reader| reader.state(name, "a variable with a differential equation"));
            let value = self.formula(value, Place::Start);
            let start = state.map(|state| (Expr::name(state.text, state.span), value));
            self.model.initial.get_or_insert_default().extend(start);
        }
    }

    fn event(&mut self, Global { direction, condition, assignments }: &Global) -> Item {
        let (mut then, mut parameters) = (Vec::new(), HashSet::default());
        for (name, value) in assignments {
            // XPP changes parameters only after the whole list, and states at once.
            if let Some(parameter) = value.mentions().find(|read| parameters.contains(read)) {
                let construct =
                    format!("reading the parameter `{parameter}` after assigning it in one `global`");
                self.mistakes.push(
                    unsupported(value.span, &construct).help("XPP reads its old value, so assign it last"),
                );
            }
            if self.outline.parameters.iter().any(|(parameter, _)| parameter.text == name.text) {
                parameters.insert(&*name.text);
            }
            let state =
                self.attempt(|reader| reader.state(name, "a variable or a parameter that can be assigned"));
            let value = self.formula(value, Place::Assignment);
            then.extend(state.map(|state| statement(state, Action::Define, value)));
        }
        let mut event = Item::new(Kind::Event, condition.span);
        event.set("crossing", Value::Expr(self.formula(condition, Place::Equation)));
        event.set("direction", Value::Name(Name::new(direction.name(), condition.span)));
        event.set("then", Value::Statements(Arc::new(Statements::of(then, "; "))));
        event
    }

    fn needs(&self, equations: &[Statement]) -> Needs {
        let outline = self.outline;
        let later =
            outline.globals.iter().filter(|global| !is_time(&global.condition) || self.options.origin != 0.0);
        let mut assigned =
            later.clone().flat_map(|global| &global.assignments).flat_map(|(_, value)| value.mentions());
        let draws = assigned.any(|name| matches!(name, "ran" | "normal") && self.names.role(name).is_none());
        let formulas = equations.iter().map(|equation| &equation.value);
        let formulas = formulas.chain(outline.functions.iter().map(|(_, function)| &function.body));
        let states = equations.iter().filter(|equation| equation.action == Action::Derivative).count();
        let has_noise = !outline.wieners.is_empty();
        Needs {
            has_noise,
            is_clocked: has_noise || draws || states > MOST_STATES,
            reads_time: formulas
                .chain(later.map(|global| &global.condition))
                .flat_map(Expr::parts)
                .any(is_time),
        }
    }

    /// The overrides that a `set` stands for.
    fn set(&mut self, settings: &[Setting], needs: Needs) -> Parsed<Vec<Binding>> {
        let (mut set, mut options) = (Vec::new(), self.options.clone());
        for setting @ (name, value) in settings {
            if matches!(self.names.role(&name.text), Some(Role::Parameter | Role::State)) {
                set.push((self.names.native(name), number(value)?));
                continue;
            }
            options.apply(setting)?;
            if options.origin != self.options.origin || options.seed != self.options.seed {
                return Err(unsupported(name.span, &format!("`{}` in a `set`", name.text)));
            }
        }
        let (usual, own) = (self.options.transient(needs)?, options.transient(needs)?);
        let value = |item: &Item, field| {
            if let Some(Value::Expr(expr)) = item.get(field) { expr.literal() } else { None }
        };
        for field in usual.schema.field_names().filter(|field| value(&own, field) != value(&usual, field)) {
            let default = value(&own, "step").filter(|_| field == "sample").unwrap_or(0.0);
            let number = Expr::number(value(&own, field).unwrap_or(default), own.span);
            set.push((Name::new(format!("run.{field}"), own.span), number));
        }
        self.options.passed_over = options.passed_over;
        Ok(set)
    }

    fn add_notes(&mut self) {
        const MOST_LISTED: usize = 30;
        let (outline, options, notes) = (self.outline, &self.options, &mut self.model.notes);
        let mut list = |lead: &str, mut subjects: Vec<&str>| {
            subjects.sort_unstable();
            subjects.dedup();
            subjects.truncate(MOST_LISTED);
            notes.extend((!subjects.is_empty()).then(|| format!("{lead}: {}", subjects.join(", "))));
        };
        list("options that were passed over", options.passed_over.iter().map(String::as_str).collect());
        list("lines that have no effect on a run", outline.idle.clone());
        if !outline.wieners.is_empty() && !options.is_euler() {
            notes.push("noise is in Itô's sense, as with `meth=euler`; that matters only if its strength depends on a state".into());
        }
        if outline
            .globals
            .iter()
            .any(|global| global.direction == Direction::Both && !is_time(&global.condition))
        {
            notes.push(
                "`global 0` acts at every crossing of zero, and not only where a step lands on it as in XPP"
                    .into(),
            );
        }
    }
}
