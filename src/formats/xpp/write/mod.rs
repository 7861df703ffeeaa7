//! A [`Model`] with its own equations as an `.ode` file. Quantities become plain numbers in SI.

mod formula;

use foldhash::{HashMap, HashSet};
use petgraph::graph::DiGraph;

use super::Parsed;
use super::options::{LONGEST_STEP, TOLERANCE};
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::{Action, Expr, ExprKind, Statement, plain_number};
use crate::model::netlist::{Netlist, Resolved};
use crate::model::network::{DEFAULT_STEP, Direction, events_of, formula as formula_of, statements};
use crate::model::schema::Kind;
use crate::model::{Item, Model, Name, Target, Value, flatten};
use formula::Speller;

/// XPP cuts a longer line short.
const LONGEST_LINE: usize = 1000;
/// The rows that XPP stores of a run that states no step.
const ROWS: f64 = 20_000.0;

fn cannot(span: Span, what: &str) -> Mistake {
    Mistake::new(span, format!("an .ode file cannot hold {what}"))
}

pub(crate) fn write(model: &Model) -> Result<String> {
    let is_alone = model.network.is_empty() && model.top.elements.is_empty();
    let neuron = model.equations.as_ref().filter(|_| is_alone).ok_or_else(|| {
        Error::input(
            "an .ode file holds only a model's own `equations`, and this model has a circuit or a network",
        )
    })?;
    // Without its events, since the file's own will change the starting values again.
    let mut plain = model.clone();
    plain.equations.iter_mut().for_each(|neuron| drop(neuron.remove("events")));
    let netlist = flatten(&plain).0;
    let transient = netlist.analyses.first().filter(|analysis| analysis.kind() == Kind::Transient);
    let origin = transient.map_or(0.0, |transient| transient.number("time_offset"));
    let writer =
        Writer { model, neuron, netlist, origin, speller: Speller::new(model, origin), lines: Vec::new() };
    writer.file().map_err(|mistake| model.sources.reject(vec![mistake]))
}

struct Writer<'a> {
    model: &'a Model,
    neuron: &'a Item,
    netlist: Netlist,
    /// XPP's time when ours is zero.
    origin: f64,
    speller: Speller<'a>,
    lines: Vec<String>,
}

impl<'a> Writer<'a> {
    fn add(&mut self, span: Span, line: String) -> Parsed {
        if line.len() > LONGEST_LINE {
            return Err(cannot(span, &format!("a line of more than {LONGEST_LINE} characters"))
                .help("name some of its parts"));
        }
        self.lines.push(line);
        Ok(())
    }

    fn define(&mut self, (before, after): (&str, &str), name: &str, value: &Expr) -> Parsed {
        let line = format!("{before}{}{after}={}", self.speller.name(name), self.speller.equation(value)?);
        self.add(value.span, line)
    }

    fn file(mut self) -> Parsed<String> {
        let model = self.model;
        if let Some((name, _)) = model.inputs.first() {
            return Err(cannot(name.span, "`inputs`").help("write the wave as an expression of `t`"));
        }
        if let Some(Value::Item(spike)) = self.neuron.get("spike") {
            return Err(cannot(spike.span, "a `spike`").help("write its reset as one of `events`"));
        }
        self.definitions()?;
        self.starting_values()?;
        events_of(self.neuron).iter().try_for_each(|event| self.event(event))?;
        model.sets.iter().try_for_each(|(name, set)| self.set(name, set))?;
        self.options()?;
        let mut comments: Vec<String> = model.title.lines().map(String::from).collect();
        comments
            .extend(model.measures.iter().map(|(name, _)| format!("The measure {} is left out.", name.text)));
        comments.extend(model.study.as_ref().map(|_| "The study is left out.".into()));
        comments.extend(self.speller.renamings());
        let comment =
            |text: &String| format!("# {}", text[..text.floor_char_boundary(200)].replace('\\', "/"));
        let lines = comments.iter().map(comment).chain(self.speller.declarations()).chain(self.lines);
        Ok(lines.chain(["done\n".into()]).collect::<Vec<_>>().join("\n"))
    }

    /// Parameters, functions and named expressions, each after those that it reads, as XPP needs them.
    fn ordered(&self, equations: &'a [Statement]) -> Vec<(&'a str, &'a Expr)> {
        let top = &self.model.top;
        let named = equations.iter().filter(|equation| equation.action == Action::Define);
        let mut all: Vec<(&str, &Expr)> =
            top.params.iter().map(|(name, value)| (&*name.text, value)).collect();
        all.extend(named.map(|equation| (&*equation.name, &equation.value)));
        let mut graph = DiGraph::<Option<(&str, &Expr)>, ()>::new();
        let values: HashMap<&str, _> =
            all.iter().map(|entry| (entry.0, graph.add_node(Some(*entry)))).collect();
        let functions: HashMap<&str, _> =
            top.functions.iter().map(|(name, _)| (&*name.text, graph.add_node(None))).collect();
        let readers = all.iter().map(|(name, value)| (values[name], *value, &[][..]));
        let callers = top
            .functions
            .iter()
            .map(|(name, function)| (functions[&*name.text], &function.body, &function.arguments[..]));
        for (reader, value, arguments) in readers.chain(callers) {
            let read = value.parts().filter_map(|part| match &part.kind {
                ExprKind::Name(name) if !arguments.contains(name) => values.get(&**name),
                ExprKind::Call(name, _) => functions.get(&**name),
                _ => None,
            });
            graph.extend_with_edges(read.map(|read| (reader, *read)));
        }
        petgraph::algo::tarjan_scc(&graph).into_iter().flatten().filter_map(|node| graph[node]).collect()
    }

    fn definitions(&mut self) -> Parsed {
        let (model, equations) = (self.model, statements(self.neuron, "equations"));
        let steady = self.netlist.parameters.iter().filter(|(_, value)| value.term.constant().is_some());
        let steady: HashSet<String> = steady.map(|(name, _)| name.clone()).collect();
        let (parameters, fixed): (Vec<_>, Vec<_>) =
            self.ordered(equations).into_iter().partition(|(name, _)| steady.contains(*name));
        for (name, value) in parameters {
            match value.literal() {
                Some(number) => {
                    self.lines.push(format!("par {}={}", self.speller.name(name), plain_number(number)))
                }
                None => self.define(("!", ""), name, value)?,
            }
        }
        for (name, function) in &model.top.functions {
            let line = self.speller.function(name, function)?;
            self.add(name.span, line)?;
        }
        for (name, value) in fixed {
            if self.speller.is_noise(value) {
                self.lines.push(format!("wiener {}", self.speller.name(name)));
            } else {
                self.define(("", ""), name, value)?;
            }
        }
        let mut states = HashSet::default();
        for equation in equations.iter().filter(|equation| equation.action == Action::Derivative) {
            states.insert(&*equation.name);
            self.define(("", "'"), &equation.name, &equation.value)?;
        }
        for signal in &model.record {
            match &signal.kind {
                ExprKind::Name(name) if states.contains(&**name) || name == "all" || name == "no_spikes" => {}
                ExprKind::Name(name) if self.speller.defines(name) => {
                    self.define(("aux ", ""), name, signal)?
                }
                _ => {
                    let line =
                        format!("aux {}={}", self.speller.fresh("signal"), self.speller.equation(signal)?);
                    self.add(signal.span, line)?;
                }
            }
        }
        Ok(())
    }

    /// `init` takes only numbers, so a start that depends on parameters or on chance is an event at time zero.
    fn starting_values(&mut self) -> Parsed {
        let states = self.netlist.network.populations().flat_map(|population| &population.states);
        let numbers: HashMap<String, Option<f64>> =
            states.map(|state| (state.name.text.clone(), state.initial.constant())).collect();
        for (signal, value) in self.model.initial.iter().flatten() {
            let state = signal.to_string();
            let (name, reads_names) =
                (self.speller.name(&state), value.mentions().any(|name| self.speller.defines(name)));
            let line = match numbers.get(&state).copied().flatten().filter(|_| !reads_names) {
                Some(number) => format!("init {name}={}", plain_number(number)),
                None => {
                    format!("global 0 {} {{{name}={}}}", self.speller.time(), self.speller.assignment(value)?)
                }
            };
            self.add(value.span, line)?;
        }
        Ok(())
    }

    fn event(&mut self, event: &Item) -> Parsed {
        const MOST_ASSIGNMENTS: usize = 20;
        let mut assignments = Vec::new();
        for Statement { name, span, action, value, .. } in statements(event, "then") {
            let value = match action {
                Action::Change(operator) => Expr::binary(*operator, Expr::name(name, *span), value.clone()),
                _ => value.clone(),
            };
            assignments.push(format!("{}={}", self.speller.name(name), self.speller.assignment(&value)?));
        }
        if assignments.len() > MOST_ASSIGNMENTS {
            return Err(cannot(event.span, &format!("an event of more than {MOST_ASSIGNMENTS} assignments")));
        }
        let Some(crossing) = formula_of(event, "crossing").filter(|_| !assignments.is_empty()) else {
            return Ok(());
        };
        let sign = match Direction::of(event) {
            Direction::Up => 1,
            Direction::Down => -1,
            Direction::Both => 0,
        };
        let (crossing, assignments) = (self.speller.equation(crossing)?, assignments.join(";"));
        if sign == 0 && crossing != self.speller.time() {
            self.lines.push(
                "# XPP acts on the next line only where a step lands on zero; astable does at any crossing."
                    .into(),
            );
        }
        self.add(event.span, format!("global {sign} {{{crossing}}} {{{assignments}}}"))
    }

    fn set(&mut self, name: &Name, set: &[(Name, Expr)]) -> Parsed {
        let mut entries = Vec::new();
        for (key, value) in set {
            let number = value.literal().ok_or_else(|| cannot(value.span, "a formula in a set"))?;
            let (key, number) = match self.model.target(key)? {
                Target::Parameter(index) => (self.speller.name(&self.model.top.params[index].0.text), number),
                Target::Initial(state) => (self.speller.name(&state), number),
                Target::Run("duration") => ("total".into(), number),
                Target::Run("record_from") => ("trans".into(), self.origin + number),
                Target::Run("step") => ("dt".into(), number),
                Target::Run("max_step") => ("dt".into(), number / LONGEST_STEP),
                Target::Run("tolerance") => ("tol".into(), number),
                Target::Run("sample") => continue,
                _ => return Err(cannot(key.span, "this entry of a set")),
            };
            entries.push(format!("{key}={}", plain_number(number)));
        }
        let label =
            name.text.replace(|letter: char| letter.is_whitespace() || "{}[]#=".contains(letter), "_");
        self.add(name.span, format!("set {label} {{{}}}", entries.join(",")))
    }

    fn options(&mut self) -> Parsed {
        let analyses = &self.netlist.analyses;
        if let Some(other) =
            analyses.iter().enumerate().find(|(at, analysis)| *at > 0 || analysis.kind() != Kind::Transient)
        {
            return Err(cannot(other.1.span, "any analysis but one transient"));
        }
        let has_noise = self.speller.has_noise();
        self.lines
            .extend(analyses.first().into_iter().flat_map(|transient| run_options(transient, has_noise)));
        if self.model.seed != 0 {
            self.lines.push(format!("@ seed={}", self.model.seed));
        }
        Ok(())
    }
}

fn run_options(transient: &Resolved, has_noise: bool) -> [String; 2] {
    let (total, from) = (transient.number("duration"), transient.number("record_from"));
    let (clock, sample) = (transient.optional("step"), transient.optional("sample"));
    let longest = transient.optional("max_step").map(|step| step / LONGEST_STEP);
    let default = if has_noise { DEFAULT_STEP } else { total / ROWS };
    let step = clock.or(longest).or(sample.filter(|_| !has_noise)).unwrap_or(default);
    let stride = sample.map_or(1.0, |sample| (sample / step).round().max(1.0));
    let tolerance = transient.number("tolerance").min(TOLERANCE);
    let method = match clock {
        _ if has_noise => "euler".into(),
        Some(_) => "rk4".into(),
        None => format!("cvode, tol={tolerance:e}, atol=1e-12"),
    };
    let rows = (total / step / stride).ceil() + 2.0;
    let origin = transient.number("time_offset");
    let trans = format!(", t0={}, trans={}", plain_number(origin), plain_number(origin + from));
    let trans = if origin == 0.0 && from == 0.0 { "" } else { &trans };
    [
        format!("@ total={}, dt={}, nout={stride}{trans}", plain_number(total), plain_number(step)),
        format!("@ meth={method}, maxstor={rows}, bound=1e30"),
    ]
}
