//! [`Model`] to [`Netlist`]: expands subcircuits and resolves nodes and signals, collecting every mistake.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::inputs::Inputs;
use super::netlist::{Entry, GROUND, Netlist, NodeId, Resolved, Signal, StartingValue};
use super::network::Signals;
use super::schema::{Holds, Kind, Range};
use super::scope::{Frame, Index};
use super::{Assignment, Block, Item, Model, Name, Value, size};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, ExprKind, Lowering, Scope, Term, Unit, Variable};
use crate::random::Key;

/// A signal by its full name, until all nodes and elements are known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Mention {
    Voltage(String),
    Current(String),
    Reading(usize, String),
    Input(usize),
    Readout(usize),
}

pub(super) struct Flattener<'a> {
    pub model: &'a Model,
    pub lowering: Lowering,
    /// The chain of instances from the whole circuit to the one being expanded.
    pub frames: Vec<Frame>,
    pub blocks: Vec<Rc<Index<'a>>>,
    /// The innermost frame whose names are visible.
    pub visible: usize,
    /// How many measures may be named, while a formula is read.
    pub readable_measures: usize,
    pub defining: Vec<&'a str>,
    pub inputs: Inputs<'a>,
    pub signals: Signals,
    indexes: HashMap<*const Block, Rc<Index<'a>>>,
    globals: HashSet<&'a str>,
    node_of: HashMap<String, NodeId>,
    nodes: Vec<Name>,
    mention_of: HashMap<Mention, u32>,
    mentions: Vec<(Mention, Span)>,
    pub latch_owners: Vec<Name>,
    elements: Vec<(Name, Resolved)>,
    inner_initial: Vec<StartingValue>,
    is_whole: bool,
}

/// The netlist is fit for more than further checks only if there are no mistakes.
pub(crate) fn flatten(model: &Model) -> (Netlist, Vec<Mistake>) {
    let mut flattener = Flattener {
        model,
        lowering: Lowering::default(),
        frames: Vec::new(),
        blocks: Vec::new(),
        visible: 0,
        readable_measures: 0,
        defining: Vec::new(),
        inputs: Inputs::default(),
        signals: Signals::default(),
        indexes: HashMap::default(),
        globals: model.globals.iter().map(|name| name.text.as_str()).collect(),
        node_of: HashMap::default(),
        nodes: vec![Name::new("0", Span::NONE)],
        mention_of: HashMap::default(),
        mentions: Vec::new(),
        latch_owners: Vec::new(),
        elements: Vec::with_capacity(model.top.elements.len()),
        inner_initial: Vec::new(),
        is_whole: true,
    };
    flattener.index_inputs();
    flattener.enter(&model.top, String::new(), 1.0, Vec::new());
    flattener.check_inputs();
    flattener.flatten_network();
    match size::check(&model.top) {
        Ok(()) => flattener.expand(&model.top),
        Err(mistake) => return (flattener.finish().0, vec![mistake]),
    }
    flattener.finish()
}

fn is_ground(name: &str) -> bool {
    name == "0" || name.eq_ignore_ascii_case("gnd")
}

impl<'a> Flattener<'a> {
    pub fn report<T>(&mut self, mistake: Mistake) -> Option<T> {
        self.lowering.report(mistake)
    }

    pub fn key(&self) -> Key {
        Key::new(self.model.seed)
    }

    pub fn full_name(&self, name: &str) -> String {
        [&self.frames[self.visible].prefix, name].concat()
    }

    pub fn node_name(&self, name: &str) -> String {
        let full = self.full_name(name);
        let is_pin = || name != "0" && self.node_of.contains_key(&full);
        match () {
            () if is_ground(name) && !is_pin() => "0".into(),
            () if self.globals.contains(name) && !is_pin() => name.into(),
            () => full,
        }
    }

    pub fn node(&mut self, name: &Name) -> NodeId {
        let full = self.node_name(&name.text);
        if full == "0" {
            return GROUND;
        }
        *self.node_of.entry(full).or_insert_with_key(|full| {
            self.nodes.push(Name::new(full, name.span));
            self.nodes.len() as NodeId - 1
        })
    }

    pub fn mention(&mut self, mention: Mention, span: Span) -> u32 {
        *self.mention_of.entry(mention).or_insert_with_key(|mention| {
            self.mentions.push((mention.clone(), span));
            self.mentions.len() as u32 - 1
        })
    }

    fn enter(
        &mut self,
        block: &'a Block,
        prefix: String,
        copies: f64,
        given: Vec<(usize, crate::expr::Lowered)>,
    ) {
        let index = self.index(block);
        self.frames.push(Frame::new(block, prefix, copies, given));
        self.blocks.push(index);
        self.visible = self.frames.len() - 1;
        for (name, _) in &block.params {
            self.value(&name.text, name.span);
        }
        for (_, part) in &block.parts {
            let resolved = Rc::new(self.resolve(part, None));
            self.frames[self.visible].parts.push(resolved);
        }
    }

    fn index(&mut self, block: &'a Block) -> Rc<Index<'a>> {
        self.indexes.entry(block).or_insert_with(|| Rc::new(Index::new(block, &mut self.lowering))).clone()
    }

    fn expand(&mut self, block: &'a Block) {
        for (name, item) in &block.elements {
            if self.lowering.is_full() {
                return;
            }
            let mut resolved = self.resolve(item, None);
            let mut copies = self.frames[self.visible].copies;
            if let Some(Entry::Value(value, _)) =
                item.schema.index("copies").map(|at| &mut resolved.entries[at])
            {
                copies *= value.term.constant().unwrap_or(1.0);
                value.term = Term::Constant(copies);
            }
            let name = Name::new(self.full_name(&name.text), name.span);
            if item.kind() == Kind::Instance {
                self.is_whole &= self.instantiate(&name, item, copies).is_some();
            } else {
                self.guard(&resolved);
                self.latch_owners.resize_with(self.lowering.graph.latches.len(), || name.clone());
                self.elements.push((name, resolved));
            }
        }
        let initial = self.starting_values(&block.initial, true);
        self.inner_initial.extend(initial);
    }

    fn instantiate(&mut self, name: &Name, item: &'a Item, copies: f64) -> Option<()> {
        let (Some(Value::Name(of)), Some(Value::Names(pins))) = (item.get("of"), item.get("pins")) else {
            return None;
        };
        let Some((_, block)) = self.blocks.iter().rev().find_map(|index| index.subcircuit(&of.text)) else {
            let blocks = self.blocks.clone();
            let known =
                blocks.iter().flat_map(|index| &index.block.subcircuits).map(|(name, _)| name.text.as_str());
            return self.report(
                Mistake::new(of.span, format!("unknown subcircuit `{}`", of.text)).suggest(&of.text, known),
            );
        };
        if self.frames.len() > size::NESTING_LIMIT || self.elements.len() > size::ELEMENT_LIMIT {
            return self.report(Mistake::new(name.span, format!("`{}` expands past the limits", name.text)));
        }
        if pins.len() != block.pins.len() {
            let names: Vec<_> = block.pins.iter().map(|pin| pin.text.as_str()).collect();
            let message = format!(
                "`{}` connects {} nodes, but `{}` has {} pins",
                name.text,
                pins.len(),
                of.text,
                names.len()
            );
            return self
                .report(Mistake::new(name.span, message).help(format!("its pins are {}", names.join(", "))));
        }
        for (pin, outer) in block.pins.iter().zip(pins) {
            let node = self.node(outer);
            self.node_of.insert(format!("{}.{}", name.text, pin.text), node);
        }
        let mut given = Vec::new();
        if let Some(Value::Bindings(bindings)) = item.get("params") {
            for (parameter, value) in bindings {
                match self.index(block).parameter(&parameter.text) {
                    Some(position) => given.push((position, self.lower(value))),
                    None => drop(
                        self.report::<()>(
                            Mistake::new(
                                parameter.span,
                                format!("`{}` has no parameter `{}`", of.text, parameter.text),
                            )
                            .suggest(
                                &parameter.text,
                                block.params.iter().map(|(name, _)| name.text.as_str()),
                            ),
                        ),
                    ),
                }
            }
        }
        self.enter(block, format!("{}.", name.text), copies, given);
        self.expand(block);
        self.frames.pop();
        self.blocks.pop();
        self.visible = self.frames.len() - 1;
        Some(())
    }

    fn starting_values(&mut self, assignments: &[Assignment], allows_currents: bool) -> Vec<StartingValue> {
        let mut read = |(signal, value): &Assignment| {
            let unit = match signal.kind {
                ExprKind::Voltage(_, None) => Unit::VOLT,
                ExprKind::Current(_) if allows_currents => Unit::AMPERE,
                // The network has taken its own.
                ExprKind::Name(_)
                    if allows_currents && self.frames.len() == 1 && !self.signals.network.is_empty() =>
                {
                    return None;
                }
                _ => {
                    return self
                        .report(Mistake::new(signal.span, "expected the voltage of a node, such as `v(a)`"));
                }
            };
            let value = self.constant(value, &signal.to_string(), Some(unit), Range::Any);
            let term = self.lower(signal)?.term;
            let Some(Variable::Signal(index)) = self.lowering.graph.as_variable(term) else { return None };
            Some(StartingValue { signal: index as usize, span: signal.span, value: value?.term.constant()? })
        };
        assignments.iter().filter_map(&mut read).collect()
    }

    fn finish(mut self) -> (Netlist, Vec<Mistake>) {
        let model = self.model;
        let settings = self.resolve(&model.settings, None);
        let mut initial = model.initial.as_ref().map(|initial| self.starting_values(initial, true));
        let mut hold = self.starting_values(&model.hold, false);
        let guess = self.starting_values(&model.guess, false);
        let starts_charged = |(_, element): &(Name, Resolved)| {
            matches!(element.kind(), Kind::Capacitor | Kind::Inductor)
                && element.optional("initial").is_some()
        };
        let is_all_network = self.elements.is_empty() && !self.signals.network.is_empty();
        if initial.is_none() && (is_all_network || self.elements.iter().any(starts_charged)) {
            initial = Some(std::mem::take(&mut hold));
        }
        initial.as_mut().unwrap_or(&mut hold).splice(..0, std::mem::take(&mut self.inner_initial));
        let is_all = |expr: &&Expr| matches!(&expr.kind, ExprKind::Name(name) if name == "all");
        let records_all = model.record.is_empty() || model.record.iter().any(|expr| is_all(&expr));
        let record: Vec<Expr> = model.record.iter().filter(|expr| !is_all(expr)).cloned().collect();
        let record =
            self.record_network(&record, records_all).iter().filter_map(|expr| self.probe(expr)).collect();
        super::scope::report_repeats(&model.measures, "measure", &mut self.lowering);
        let mut measures = Vec::new();
        for (earlier, (name, item)) in model.measures.iter().enumerate() {
            self.readable_measures = if item.kind() == Kind::Formula { earlier } else { 0 };
            measures.push((name.clone(), self.resolve(item, None)));
        }
        self.readable_measures = 0;
        let analyses = model.analyses.iter().map(|analysis| self.resolve(analysis, None)).collect();
        let training = model.training.as_ref().map(|training| self.resolve(training, None));
        let parameters = (model.top.params.iter())
            .filter_map(|(name, _)| Some((name.text.clone(), self.value(&name.text, name.span)?)))
            .collect();
        let signals = self.resolve_mentions();
        self.latch_owners.resize(self.lowering.graph.latches.len(), Name::new("an expression", Span::NONE));
        let netlist = Netlist {
            is_whole: self.is_whole && !self.lowering.is_full(),
            key: Key::new(model.seed),
            inputs: self.inputs.waves,
            network: self.signals.network,
            quantities: Vec::new(),
            array_probes: Vec::new(),
            resets: Vec::new(),
            synapses: 0,
            links: Vec::new(),
            graph: self.lowering.graph,
            latch_owners: self.latch_owners,
            nodes: self.nodes,
            elements: self.elements,
            signals,
            parameters,
            settings,
            initial,
            hold,
            guess,
            records_all,
            record,
            measures,
            analyses,
            training,
        };
        (netlist, self.lowering.mistakes)
    }

    fn resolve_mentions(&mut self) -> Vec<Signal> {
        let mut element_of = HashMap::default();
        if self.mentions.iter().any(|(mention, _)| matches!(mention, Mention::Current(_))) {
            element_of
                .extend(self.elements.iter().enumerate().map(|(at, (name, _))| (name.text.as_str(), at)));
        }
        let mut signals = Vec::new();
        for (mention, span) in &self.mentions {
            let found = match mention {
                _ if self.lowering.is_full() => Ok(Signal::Unknown),
                Mention::Voltage(name) if name == "0" => Ok(Signal::Voltage(GROUND)),
                Mention::Voltage(name) => {
                    self.node_of.get(name).map(|node| Signal::Voltage(*node)).ok_or_else(|| {
                        let mistake = Mistake::new(*span, format!("no element connects to the node `{name}`"));
                        let is_population = |(owner, _): &(&str, &str)| {
                            self.model.network.populations.iter().any(|(known, _)| known.text == *owner)
                        };
                        match name.split_once('.').filter(is_population) {
                            Some((owner, node)) => mistake.help(format!(
                                "write `{node} = v({node})` in the neuron's equations, and read `{owner}.{node}`"
                            )),
                            None => mistake.suggest(name, self.nodes.iter().map(|node| node.text.as_str())),
                        }
                    })
                }
                Mention::Input(index) => Ok(Signal::Input(*index)),
                Mention::Readout(index) => Ok(Signal::Readout(*index)),
                Mention::Current(name) => current(name, *span, &element_of, &self.elements),
                Mention::Reading(measure, field) => {
                    Ok(Signal::Reading { measure: *measure, field: Name::new(field, *span) })
                }
            };
            signals.push(
                found.map_or_else(|mistake| self.lowering.report(mistake), Some).unwrap_or(Signal::Unknown),
            );
        }
        signals
    }
}

/// `i(r1)` is the current into an element's first terminal, and `i(q1.base)` that into a named one.
fn current(
    name: &str,
    span: Span,
    element_of: &HashMap<&str, usize>,
    elements: &[(Name, Resolved)],
) -> Result<Signal, Mistake> {
    let whole = element_of.get(name).map(|element| (*element, None));
    let with_terminal =
        || name.rsplit_once('.').and_then(|(name, terminal)| Some((*element_of.get(name)?, Some(terminal))));
    let Some((element, terminal)) = whole.or_else(with_terminal) else {
        let known = elements.iter().map(|(name, _)| name.text.as_str());
        return Err(Mistake::new(span, format!("unknown element `{name}`")).suggest(name, known));
    };
    let (owner, resolved) = &elements[element];
    if resolved.kind() == Kind::Coupling {
        return Err(Mistake::new(
            span,
            format!("`{}` couples inductors, and carries no current itself", owner.text),
        ));
    }
    let Some(terminal) = terminal else { return Ok(Signal::Current { element, terminal: 0 }) };
    let connected = resolved.schema.fields.iter().zip(&resolved.entries);
    let names =
        connected.filter(|(field, entry)| matches!((field.holds, entry), (Holds::Node, Entry::Node(_))));
    let names: Vec<&str> = names.map(|(field, _)| field.name).collect();
    match names.iter().position(|known| *known == terminal) {
        Some(terminal) => Ok(Signal::Current { element, terminal }),
        None => Err(Mistake::new(span, format!("`{}` has no terminal `{terminal}`", owner.text))
            .suggest(terminal, names)),
    }
}
