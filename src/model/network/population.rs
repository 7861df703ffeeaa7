//! Checks one population: its size and layout, and its neuron's equations under the values that it gives them.

use foldhash::HashMap;

use super::equations::{Chance, Local, bindings, formula, inner, label, statements, wild};
use super::events::events_of;
use super::signals::Selection;
use super::{Book, Lattice, Leaf, Method, Motion, Network, OWN_POPULATION, Population, Spike, State};
use crate::error::{Mistake, Span};
use crate::expr::{Action, Dimension, Expr, ExprKind, Scope, Term, Unit, is_name};
use crate::model::flatten::Flattener;
use crate::model::netlist::{Entry, Resolved};
use crate::model::schema::Kind;
use crate::model::scope::report_repeats;
use crate::model::{Item, Name, Value, library};

/// Neurons are numbered in 32 bits.
const SIZE_LIMIT: f64 = 1e9;

/// A count that arithmetic may have left a rounding error away from a whole number.
pub(super) fn whole(value: f64) -> Option<usize> {
    (value >= 0.0 && (value - value.round()).abs() <= 1e-9 * value.max(1.0)).then(|| value.round() as usize)
}

/// A starting value: the variable's name and its place, the value, and whether the neuron's user gave it.
type Start<'a> = (&'a str, Span, &'a Expr, bool);

impl<'a> Flattener<'a> {
    pub(super) fn add_populations(&mut self, book: &mut Book, network: &mut Network) {
        let model = self.model;
        let section = &model.network;
        report_repeats(&section.populations, "population", &mut self.lowering);
        let neurons = report_repeats(&section.neurons, "neuron", &mut self.lowering);
        let mut starts = self.model_starts();
        if let Some(neuron) = &model.equations {
            for equation in statements(neuron, "equations")
                .iter()
                .filter(|equation| self.defines(&equation.name))
                .collect::<Vec<_>>()
            {
                let message =
                    format!("`{}` is defined twice: here, and as a parameter or input", equation.name);
                if equation.name != "temperature" {
                    self.report::<()>(Mistake::new(equation.span, message));
                }
            }
            let name = Name::new(OWN_POPULATION, neuron.span);
            let mut population = Population::empty(name);
            self.add_neuron(
                book,
                &mut population,
                neuron,
                &[],
                starts.remove(OWN_POPULATION).unwrap_or_default(),
            );
            network.circuitry.add_node(population);
        }
        for (name, item) in &section.populations {
            if name.text == OWN_POPULATION || !is_name(&name.text) || name.text.contains('.') {
                let mistake = Mistake::new(name.span, format!("`{}` cannot name a population", name.text));
                self.report::<()>(mistake.help("use a letter, then letters, digits and `_`"));
            }
            let resolved = self.resolve(item, None);
            let mut population = Population::empty(name.clone());
            self.lay_out(&mut population, &resolved);
            let given =
                bindings(item, "initial").iter().map(|(name, value)| (&*name.text, name.span, value, true));
            let given: Vec<Start> = given.chain(starts.remove(&*name.text).unwrap_or_default()).collect();
            match (label(item, "neuron"), item.get("spikes")) {
                (Some(neuron), None) => match neurons.get(&*neuron.text) {
                    Some(position) => self.add_neuron(
                        book,
                        &mut population,
                        &section.neurons[*position].1,
                        bindings(item, "params"),
                        given,
                    ),
                    None => {
                        let known = section
                            .neurons
                            .iter()
                            .map(|(name, _)| &*name.text)
                            .chain(library::neuron_names());
                        self.report::<()>(
                            Mistake::new(neuron.span, format!("unknown neuron `{}`", neuron.text))
                                .suggest(&neuron.text, known),
                        );
                        self.signals.is_damaged = true;
                    }
                },
                (None, Some(_)) if given.is_empty() && bindings(item, "params").is_empty() => {}
                _ if item.damaged => self.signals.is_damaged = true,
                _ => {
                    let message = "a population has either a `neuron`, with any `params` and `initial`, or a list of `spikes`";
                    self.report::<()>(Mistake::new(name.span, message));
                    self.signals.is_damaged = true;
                }
            }
            population.method = method(&resolved).or(population.method);
            network.circuitry.add_node(population);
        }
        for (owner, (name, span, ..)) in
            starts.iter().flat_map(|(owner, starts)| starts.iter().map(move |start| (owner, start)))
        {
            let known = section.populations.iter().map(|(name, _)| &*name.text);
            self.report::<()>(match *owner {
                OWN_POPULATION => Mistake::new(*span, format!("`{name}` is not a state"))
                    .help("write `population.variable`"),
                _ => Mistake::new(*span, format!("unknown population `{owner}`")).suggest(owner, known),
            });
        }
    }

    /// The entries of the model's `initial` that belong to populations, by population.
    fn model_starts(&mut self) -> HashMap<&'a str, Vec<Start<'a>>> {
        let mut starts: HashMap<&str, Vec<Start>> = HashMap::default();
        for (signal, value) in self.model.initial.iter().flatten() {
            let ExprKind::Name(name) = &signal.kind else { continue };
            if name.contains('[') {
                let mistake = Mistake::new(signal.span, "a starting value is given to a whole population");
                self.report::<()>(mistake.help("it may depend on each neuron's `index`"));
                continue;
            }
            let (owner, variable) = name.split_once('.').unwrap_or((OWN_POPULATION, name));
            starts.entry(owner).or_default().push((variable, signal.span, value, true));
        }
        starts
    }

    fn lay_out(&mut self, population: &mut Population, resolved: &Resolved) {
        if let Entry::Rows(rows) = resolved.entry("spikes") {
            population.listed = Some(rows.clone());
        }
        let listed = || {
            population
                .listed
                .iter()
                .flat_map(|rows| rows.numbers.chunks_exact(2).map(move |row| (row, rows.span)))
        };
        let size = resolved
            .optional("size")
            .unwrap_or_else(|| listed().fold(1.0, |size, (row, _)| (row[0].floor() + 1.0).max(size)));
        let Some(count) = whole(size).filter(|_| (1.0..=SIZE_LIMIT).contains(&size.round())) else {
            let mistake = Mistake::new(
                resolved.span_of("size"),
                format!("`size` must be a whole number from 1 to {SIZE_LIMIT:e}, but it is {size}"),
            );
            self.signals.is_damaged = true;
            self.report::<()>(mistake);
            return;
        };
        if let Some((row, span)) =
            listed().find(|(row, _)| row[1] < 0.0 || whole(row[0]).is_none_or(|neuron| neuron >= count))
        {
            let message = format!(
                "this lists a spike of neuron {} at {} s, but times start at 0 and neurons count from 0 to {}",
                row[0],
                row[1],
                count - 1
            );
            self.report::<()>(Mistake::new(span, message));
        }
        let layout = resolved.item("layout");
        let kind = layout.map_or(Kind::Line, Resolved::kind);
        let columns = match layout.filter(|_| matches!(kind, Kind::Grid | Kind::Torus)) {
            Some(grid) => whole(grid.optional("columns").unwrap_or(size.sqrt()))
                .filter(|columns| count.is_multiple_of(*columns))
                .or_else(|| {
                    let mistake = Mistake::new(grid.span, format!("{count} neurons do not fill this grid"));
                    self.report(
                        mistake.help(
                            "a grid is square unless it is given `columns`, which must divide the size",
                        ),
                    )
                }),
            None => None,
        };
        let columns = columns.unwrap_or(count);
        population.size = count;
        population.lattice =
            Lattice { columns, rows: count / columns, wraps: matches!(kind, Kind::Ring | Kind::Torus) };
    }

    fn add_neuron(
        &mut self,
        book: &mut Book,
        population: &mut Population,
        neuron: &'a Item,
        given: &'a [(Name, Expr)],
        starts: Vec<Start<'a>>,
    ) {
        population.method = method(&self.resolve(neuron, None));
        self.signals.is_damaged |= neuron.damaged;
        if neuron.damaged {
            return;
        }
        let (projections, key) =
            (&self.model.network.projections, self.key().named("population").named(&population.name.text));
        let mut local = Local::new(self, book, key);
        local.fallbacks = coordinates(local.book, population);
        let parameters = bindings(neuron, "params");
        for target in projections.iter().filter_map(|projection| label(projection, "to")) {
            let Selection { population: owner, variable, .. } = Selection::of(&target.text);
            let parameter =
                parameters.iter().map(|(name, _)| &*name.text).find(|name| Some(*name) == variable);
            if let Some(name) =
                parameter.filter(|name| owner == population.name.text && !local.additions.contains_key(name))
            {
                let leaf = local.book.add_leaf(Leaf::Summed(population.summed.len()));
                local.additions.insert(name, leaf);
                population.summed.push(name.into());
            }
        }
        let circuit = inner(neuron, "circuit");
        local.reads = circuit.map(|_| (population.summed.len(), Vec::new()));
        local.add_parameters(parameters, given, "this neuron");

        let own =
            bindings(neuron, "initial").iter().map(|(name, value)| (&*name.text, name.span, value, false));
        let starts: Vec<Start> = own.chain(starts).collect();
        let initial =
            local.starting_values(starts.iter().map(|(name, _, value, is_given)| (*name, *value, *is_given)));
        let spike = inner(neuron, "spike");
        let events = events_of(neuron);
        let then: Vec<_> =
            spike.into_iter().chain(events).flat_map(|item| statements(item, "then")).collect();
        let crossings = events.iter().filter_map(|event| formula(event, "crossing"));
        let when: Vec<_> = spike.iter().filter_map(|spike| formula(spike, "when")).chain(crossings).collect();
        local.add_equations(statements(neuron, "equations"), &initial, (&then, &when), Leaf::State);
        let states: Vec<String> = local.states.iter().map(|state| state.name.text.clone()).collect();
        let known: foldhash::HashSet<&str> = states.iter().map(String::as_str).collect();
        for (name, span, ..) in starts.iter().filter(|start| !known.contains(start.0)) {
            let mistake =
                Mistake::new(*span, format!("`{name}` is not a state, so it has no starting value"));
            local.report::<()>(mistake.suggest(name, states.iter().map(String::as_str)));
        }
        check_noise(&mut local);
        let detector = spike
            .filter(|spike| spike.get("hold").is_none())
            .and_then(|spike| local.detector(formula(spike, "when")?));
        population.spike = spike.map(|spike| lower_spike(&mut local, spike, detector.is_some()));
        population.detector =
            detector.zip(population.spike.as_mut()).map(|(detector, spike)| detector.take_over(spike));
        population.cell = circuit.and_then(|circuit| local.cell(circuit));
        population.events = local.events(events);
        if let (Some(_), Some(event)) = (spike, events.first()) {
            local.report::<()>(Mistake::new(
                event.span,
                "equations may have a `spike` or `events`, but not both",
            ));
        }
        for (signal, _) in local.reads.take().into_iter().flat_map(|(_, reads)| reads) {
            population.summed.push(signal.to_string());
            population
                .cell
                .iter_mut()
                .for_each(|cell| cell.reads.push((signal.clone(), population.summed.len() - 1)));
        }
        population.states = std::mem::take(&mut local.states);
        population.values = local.into_values();
        population.silence_unused_noise(book);
    }
}

fn method(item: &Resolved) -> Option<(Method, Span)> {
    item.label("method").and_then(|name| Some((Method::named(&name.text)?, name.span)))
}

fn coordinates(book: &mut Book, population: &Population) -> Vec<(&'static str, Term)> {
    let (graph, columns) = (&mut book.lowering.graph, population.lattice.columns as f64);
    // From the middle of the cell, so that rounding cannot put it in the row before.
    let middle = graph.add(book.index, Term::Constant(0.5));
    let ratio = graph.divide(middle, Term::Constant(columns));
    let row = graph.floor(ratio);
    let before = graph.scale(columns, row);
    let column = graph.subtract(book.index, before);
    vec![
        ("index", book.index),
        ("size", Term::Constant(population.size as f64)),
        ("row", row),
        ("column", column),
    ]
}

/// White noise and impulses must each be a term of a derivative, times a factor that holds neither.
fn check_noise(local: &mut Local) {
    let is_wild = |(_, leaf): &(Term, Leaf)| matches!(leaf, Leaf::White(_) | Leaf::Shot(..));
    for index in 0..local.states.len() {
        let Motion::Rate(rate) = local.states[index].motion else { continue };
        for (noise, _) in local.book.leaves_of(rate).into_iter().filter(is_wild) {
            let parts = local.book.lowering.graph.linear_parts(rate, noise);
            if parts.is_none_or(|[factor, _]| local.book.leaves_of(factor).iter().any(is_wild)) {
                local.report::<()>(wild(local.states[index].name.span));
            }
        }
    }
}

fn lower_spike(local: &mut Local, spike: &Item, is_detected: bool) -> Spike {
    let when = formula(spike, "when").filter(|_| !is_detected).and_then(|when| {
        let value = local
            .lower_as("when", Chance::Fresh, false, when)
            .filter(|value| local.is_sampled(value.term, when.span))?;
        if let Some(unit) = value.dimension.clash(Unit::ONE) {
            return local.report(Mistake::new(
                when.span,
                format!("`when` must be a condition such as `v > -50 mV`, but this is in {unit}"),
            ));
        }
        Some(local.book.lowering.graph.is_true(value.term))
    });
    let when = when.unwrap_or(Term::ZERO);
    let resets = statements(spike, "then");
    let then = local.assignments(resets, "then", |leaf| matches!(leaf, Leaf::State(_)));
    let refractory = formula(spike, "refractory").and_then(|expr| {
        let value = local.lower(expr)?;
        match local.expect(value, Dimension::Written(Unit::SECOND), "refractory", expr.span)?.constant() {
            Some(period) if period >= 0.0 && period.is_finite() => Some((period, expr.span)),
            _ => local.report(Mistake::new(
                expr.span,
                "`refractory` must be one time, of zero or more, for all the neurons",
            )),
        }
    });
    let position = |local: &Local, name: &str| local.states.iter().position(|state| state.name.text == name);
    let mut hold = Vec::new();
    if let Some(Value::Names(names)) = spike.get("hold") {
        for name in names {
            let mistake =
                Mistake::new(name.span, format!("`{}` is not a state, so it cannot be held", name.text));
            let mistake = mistake.suggest(&name.text, local.states.iter().map(|state| &*state.name.text));
            hold.extend(position(local, &name.text).or_else(|| local.report(mistake)));
        }
    } else {
        let watched = local.book.leaves_of(when);
        let set = resets
            .iter()
            .filter(|reset| reset.action == Action::Define)
            .filter_map(|reset| position(local, &reset.name));
        hold.extend(set.filter(|state| watched.iter().any(|(_, leaf)| *leaf == Leaf::State(*state))));
    }
    hold.sort_unstable();
    hold.dedup();
    let watched = local.book.leaves_of(when);
    let is_edge = local.reads_circuit(when)
        && then.iter().all(|(changed, _)| watched.iter().all(|(leaf, _)| leaf != changed));
    Spike { when, is_edge, then, refractory: refractory.unwrap_or((0.0, Span::NONE)), hold }
}

impl Population {
    /// Noise that is multiplied by zero must cost nothing.
    fn silence_unused_noise(&mut self, book: &Book) {
        let rates = self
            .states
            .iter()
            .filter_map(|state| if let Motion::Rate(rate) = state.motion { Some(rate) } else { None });
        let shots = book
            .leaves
            .iter()
            .filter_map(|leaf| if let Leaf::Shot(rate, _) = leaf { Some(*rate) } else { None });
        let values = self.values.values().flatten().map(|value| value.term);
        let used = book
            .lowering
            .graph
            .reachable(rates.chain(shots).chain(values).chain(self.cell.iter().flat_map(super::Cell::terms)));
        // The states of noise come last, and those before the last one in use must keep their places.
        let is_idle = |state: &State| matches!((state.motion, state.leaf), (Motion::Coloured(..), Term::Node(node)) if used.binary_search(&node).is_err());
        while self.states.pop_if(|state| is_idle(state)).is_some() {}
    }

    fn empty(name: Name) -> Self {
        Self {
            name,
            size: 1,
            lattice: Lattice { columns: 1, rows: 1, wraps: false },
            states: Vec::new(),
            summed: Vec::new(),
            spike: None,
            events: Vec::new(),
            listed: None,
            method: None,
            cell: None,
            detector: None,
            values: HashMap::default(),
        }
    }
}
