//! Names such as `cortex`, `cortex[0:10].v` and `rate(cortex)`, as measures, recordings and projections use them.

use foldhash::HashMap;

use super::equations::wild;
use super::population::whole;
use super::{Leaf, Motion, Network, Neurons, OWN_POPULATION, Readout, ReadoutKind, Recording};
use crate::error::{Mistake, Span};
use crate::expr::{self, Dimension, Expr, ExprKind, Lowered, Native, Operation, Term, Typed, Unit};
use crate::model::Name;
use crate::model::flatten::{Flattener, Mention};
use crate::model::netlist::{Entry, Probe};
use crate::model::schema::Range;

/// The time constant of `rate(...)`, in seconds, unless it is given one.
const SMOOTHING: f64 = 0.02;
/// A network with no more states than this stores them all, unless it is told otherwise.
const FEW_STATES: usize = 64;

/// The parts of `population[range].variable`.
pub(super) struct Selection<'t> {
    pub population: &'t str,
    range: Option<&'t str>,
    pub variable: Option<&'t str>,
}

impl<'t> Selection<'t> {
    pub fn of(text: &'t str) -> Self {
        let (population, rest) = text.split_at(text.find(['[', '.']).unwrap_or(text.len()));
        let (range, rest) = rest
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .map_or((None, rest), |(range, rest)| (Some(range), rest));
        let variable = Some(rest.trim())
            .filter(|rest| !rest.is_empty())
            .map(|rest| rest.strip_prefix('.').unwrap_or(rest));
        Self { population: population.trim(), range, variable }
    }
}

/// The checked network, and what has been asked of it.
#[derive(Default)]
pub(in crate::model) struct Signals {
    pub network: Network,
    /// Whether some population's variables are unknown because of a mistake, so that their uses are not mistakes too.
    pub(super) is_damaged: bool,
    positions: HashMap<String, usize>,
}

impl Signals {
    pub(super) fn note_populations(&mut self, network: &Network) {
        self.positions =
            network.populations().map(|population| population.name.text.clone()).zip(0..).collect();
    }

    /// A variable of the model's own equations needs no population.
    fn selection<'t>(&self, network: &Network, text: &'t str) -> Selection<'t> {
        let own = self.positions.get(OWN_POPULATION).map(|index| network.population(*index));
        match own.filter(|own| own.values.contains_key(text) || (self.is_damaged && !text.contains('.'))) {
            Some(_) => Selection { population: OWN_POPULATION, range: None, variable: Some(text) },
            None => Selection::of(text),
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        if self.network.is_empty() {
            return false;
        }
        let selection = self.selection(&self.network, name);
        (selection.variable.is_some() || selection.range.is_some())
            && self.positions.contains_key(selection.population)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.network.populations().flat_map(|population| {
            let mut names: Vec<String> =
                population.values.keys().map(|name| population.signal_name(None, name)).collect();
            names.sort();
            names
        })
    }
}

/// Some neurons, and the name and value of one of their variables if one was named.
pub(super) type Selected = (Neurons, Option<(String, Typed)>);

impl Flattener<'_> {
    pub(super) fn select(&mut self, network: &Network, name: &Name) -> Option<Selected> {
        let selection = self.signals.selection(network, &name.text);
        let span = |part: &str| match (part.as_ptr() as usize).checked_sub(name.text.as_ptr() as usize) {
            Some(offset) if offset <= name.text.len() && name.span != Span::NONE => {
                Span::new(name.span.start as usize + offset, part.len())
            }
            _ => name.span,
        };
        let Some(&index) = self.signals.positions.get(selection.population) else {
            let mistake = Mistake::new(
                span(selection.population),
                format!("unknown population `{}`", selection.population),
            );
            return self.report(
                mistake.suggest(selection.population, network.populations().map(|known| &*known.name.text)),
            );
        };
        let population = network.population(index);
        let mut neurons = population.whole(index);
        if let Some(range) = selection.range {
            let mut bound = |text: &str, default: usize| {
                if text.trim().is_empty() {
                    return Some(default);
                }
                let expr = expr::parse(text, span(text).start as usize, &mut Native)
                    .map_or_else(|mistake| self.report(mistake), Some)?;
                let value =
                    self.constant(&expr, "index", Some(Unit::ONE), Range::NotNegative)?.term.constant()?;
                whole(value).or_else(|| {
                    self.report(Mistake::new(
                        expr.span,
                        format!("an index must be a whole number, but this is {value}"),
                    ))
                })
            };
            neurons.range = match range.split_once(':') {
                Some((start, end)) => bound(start, 0)?..bound(end, population.size)?,
                None => bound(range, population.size).map(|only| only..only.saturating_add(1))?,
            };
            if neurons.range.is_empty() || neurons.range.end > population.size {
                let (first, end, size) = (neurons.range.start, neurons.range.end, population.size);
                let mistake =
                    Mistake::new(span(range), format!("this selects {first}:{end} of {size} neurons"));
                let mistake =
                    mistake.help("neurons count from 0, and `a:b` runs from `a` to just before `b`");
                return if self.signals.is_damaged { None } else { self.report(mistake) };
            }
        }
        let Some(variable) = selection.variable else { return Some((neurons, None)) };
        match population.values.get(variable) {
            Some(value) => Some((neurons, Some((variable.into(), (*value)?)))),
            None if self.signals.is_damaged => None,
            None => {
                let mut known: Vec<&str> = population.values.keys().map(String::as_str).collect();
                known.sort_unstable();
                let mistake = Mistake::new(
                    span(variable),
                    format!("`{}` has no variable `{variable}`", selection.population),
                );
                self.report(mistake.suggest(variable, known))
            }
        }
    }

    /// Selects from the finished network. What is named must have a value at each moment.
    fn select_signal(&mut self, name: &Name) -> Option<Selected> {
        let network = std::mem::take(&mut self.signals.network);
        let selected = self.select(&network, name);
        let leaves =
            network.algebra.leaves_of(selected.iter().filter_map(|(_, value)| Some(value.as_ref()?.1.term)));
        self.signals.network = network;
        if leaves.iter().any(|(_, leaf)| matches!(leaf, Leaf::White(_) | Leaf::Shot(..))) {
            return self.report(wild(name.span));
        }
        selected
    }

    fn readout(&mut self, neurons: Neurons, kind: ReadoutKind, span: Span) -> Term {
        let readouts = &mut self.signals.network.readouts;
        let known =
            readouts.iter().take(1000).position(|known| known.neurons == neurons && known.kind == kind);
        let index = known.unwrap_or_else(|| {
            readouts.push(Readout { neurons, kind, span });
            readouts.len() - 1
        });
        self.signal(Mention::Readout(index), span)
    }

    /// The mean of a variable over some neurons.
    pub(in crate::model) fn population_signal(&mut self, name: &str, span: Span) -> Lowered {
        let (neurons, Some((_, value))) = self.select_signal(&Name::new(name, span))? else {
            return self.report(
                Mistake::new(span, "these are neurons, not a value")
                    .help(format!("add a variable after a dot, or write `rate({name})`")),
            );
        };
        Some(Typed { term: self.readout(neurons, ReadoutKind::Mean(value.term), span), ..value })
    }

    pub(super) fn check_fires(
        &mut self,
        network: Option<&Network>,
        neurons: &Neurons,
        span: Span,
    ) -> Option<()> {
        let population = network.unwrap_or(&self.signals.network).population(neurons.population);
        if population.fires() {
            return Some(());
        }
        let name = &population.name.text;
        let example = population.states.first().map_or("r", |state| &state.name.text);
        let mistake = Mistake::new(span, format!("`{name}` has no spikes"))
            .help(format!("name one of its variables, such as `{name}.{example}`"));
        if self.signals.is_damaged { None } else { self.report(mistake) }
    }

    /// `rate(cortex)` or `rate(cortex, 50 ms)`.
    pub(in crate::model) fn rate_signal(&mut self, arguments: &[Expr], span: Span) -> Lowered {
        let (name, smoothing) = match arguments {
            [Expr { kind: ExprKind::Name(name), span }, rest @ ..] if rest.len() <= 1 => {
                (Name::new(name, *span), rest.first())
            }
            _ => {
                return self.report(Mistake::new(
                    span,
                    "`rate` takes a population, and optionally a time to smooth over",
                ));
            }
        };
        let smoothing = match smoothing {
            Some(expr) => {
                self.constant(expr, "smoothing", Some(Unit::SECOND), Range::Positive)?.term.constant()?
            }
            None => SMOOTHING,
        };
        let (neurons, None) = self.select_signal(&name)? else {
            return self.report(Mistake::new(
                name.span,
                "`rate` counts the spikes of a population, so it takes no variable",
            ));
        };
        self.check_fires(None, &neurons, name.span)?;
        Some(Typed {
            term: self.readout(neurons, ReadoutKind::Rate(smoothing), span),
            dimension: Dimension::Written(Unit::HERTZ),
        })
    }

    /// What a `Rate` measure reads: spikes, or else the mean size of a variable.
    pub(in crate::model) fn measured_neurons(&mut self, name: &Name) -> Option<Entry> {
        let (neurons, value) = self.select_signal(name)?;
        let Some((_, value)) = value else {
            self.check_fires(None, &neurons, name.span)?;
            return Some(Entry::Neurons(neurons));
        };
        let size = self.signals.network.algebra.graph.unary(Operation::Abs, value.term);
        let value = Typed { term: self.readout(neurons, ReadoutKind::Mean(size), name.span), ..value };
        Some(Entry::Probe(Box::new(Probe::plain(
            Name::new(format!("mean |{}|", name.text), name.span),
            value,
        ))))
    }

    pub(in crate::model) fn measured_projection(&mut self, name: &Name) -> Option<Entry> {
        let names = || self.signals.network.projections().map(|projection| &*projection.name.text);
        if let Some(index) = names().position(|known| known == name.text) {
            return Some(Entry::Projection(index));
        }
        let is_mistaken = names().count() < self.model.network.projections.len();
        let mistake = Mistake::new(name.span, format!("no projection has the `name` `{}`", name.text))
            .suggest(&name.text, names());
        if is_mistaken { None } else { self.report(mistake) }
    }

    /// Takes the populations and the variables of many neurons out of what is to be recorded, and returns the rest.
    pub(in crate::model) fn record_network(&mut self, record: &[Expr], records_all: bool) -> Vec<Expr> {
        let network = &self.signals.network;
        let mut wanted = Vec::new();
        for population in network.populations().filter(|_| records_all) {
            let is_kept = network.state_count() <= FEW_STATES || population.name.text == OWN_POPULATION;
            let states =
                population.states.iter().filter(|state| is_kept && matches!(state.motion, Motion::Rate(_)));
            wanted.extend(states.map(|state| Expr {
                kind: ExprKind::Name(population.signal_name(None, &state.name.text)),
                span: Span::NONE,
            }));
        }
        let firing: Vec<usize> = (0..)
            .zip(network.populations())
            .filter(|(_, population)| population.fires())
            .map(|(index, _)| index)
            .collect();
        let (mut rest, mut rasters, mut keeps_spikes) = (Vec::new(), Vec::new(), true);
        for expr in wanted.into_iter().chain(record.iter().cloned()) {
            let name = if let ExprKind::Name(name) = &expr.kind { name.as_str() } else { "" };
            if name == "no_spikes" {
                keeps_spikes = false;
            } else if self.signals.defines(name) || self.signals.positions.contains_key(name) {
                match self.select_signal(&Name::new(name, expr.span)) {
                    Some((neurons, None)) if name.contains('[') => {
                        let whole = &self.signals.network.population(neurons.population).name.text;
                        self.report::<()>(Mistake::new(
                            expr.span,
                            format!("spikes are recorded for a whole population: write `{whole}`"),
                        ));
                    }
                    Some((neurons, None)) => rasters
                        .extend(self.check_fires(None, &neurons, expr.span).map(|()| neurons.population)),
                    Some((neurons, Some((_, value)))) if neurons.range.len() > 1 => {
                        let arrays = &mut self.signals.network.arrays;
                        if arrays.iter().all(|array| array.name != name) {
                            arrays.push(Recording {
                                name: name.into(),
                                unit: value.dimension.symbol(),
                                neurons,
                                term: value.term,
                            });
                        }
                    }
                    Some(_) => rest.push(expr),
                    None => {}
                }
            } else {
                rest.push(expr);
            }
        }
        let is_stored = |index: &usize| rasters.contains(index) || (rasters.is_empty() && keeps_spikes);
        self.signals.network.rasters = firing.into_iter().filter(is_stored).collect();
        rest
    }
}
