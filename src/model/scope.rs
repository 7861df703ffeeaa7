//! What names mean inside one instance of a subcircuit.

use std::rc::Rc;

use foldhash::HashMap;

use super::flatten::{Flattener, Mention};
use super::netlist::Resolved;
use super::{Block, Name};
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Function, Lowered, Lowering, Scope, Term, Typed, Variable};

/// A block's definitions by name, shared by all its instances.
pub(super) struct Index<'a> {
    pub block: &'a Block,
    parameters: HashMap<&'a str, usize>,
    functions: HashMap<&'a str, usize>,
    parts: HashMap<&'a str, usize>,
    subcircuits: HashMap<&'a str, usize>,
}

/// Reports each name that is defined again, and returns the position of each name.
pub(super) fn report_repeats<'a, T>(
    entries: &'a [(Name, T)],
    what: &str,
    lowering: &mut Lowering,
) -> HashMap<&'a str, usize> {
    let mut positions = HashMap::with_capacity_and_hasher(entries.len(), Default::default());
    for (position, (name, _)) in entries.iter().enumerate() {
        if positions.insert(name.text.as_str(), position).is_some() {
            lowering.report::<()>(Mistake::new(
                name.span,
                format!("the {what} `{}` is defined twice", name.text),
            ));
        }
    }
    positions
}

pub(super) fn check_name(name: &Name, what: &str, lowering: &mut Lowering) {
    if !crate::expr::is_name(&name.text) {
        let mistake = Mistake::new(name.span, format!("`{}` cannot name {what}", name.text));
        lowering.report::<()>(mistake.help("use a letter, then letters, digits and `_`"));
    }
}

impl<'a> Index<'a> {
    pub fn new(block: &'a Block, lowering: &mut Lowering) -> Self {
        report_repeats(&block.elements, "element", lowering);
        for (position, pin) in block.pins.iter().enumerate() {
            if block.pins[..position].iter().any(|earlier| earlier.text == pin.text) {
                lowering
                    .report::<()>(Mistake::new(pin.span, format!("the pin `{}` is listed twice", pin.text)));
            }
        }
        for (name, _) in &block.params {
            check_name(name, "a parameter", lowering);
        }
        Self {
            block,
            parameters: report_repeats(&block.params, "parameter", lowering),
            functions: report_repeats(&block.functions, "function", lowering),
            parts: report_repeats(&block.parts, "part", lowering),
            subcircuits: report_repeats(&block.subcircuits, "subcircuit", lowering),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<usize> {
        self.parameters.get(name).copied()
    }

    pub fn part(&self, name: &str) -> Option<usize> {
        self.parts.get(name).copied()
    }

    pub fn subcircuit(&self, name: &str) -> Option<&'a (Name, Block)> {
        self.subcircuits.get(name).map(|position| &self.block.subcircuits[*position])
    }
}

#[derive(Clone, Copy)]
enum Parameter {
    Waiting,
    Started,
    Done(Lowered),
}

/// The values of one instance.
pub(super) struct Frame {
    /// Goes before the names of its nodes and elements.
    pub prefix: String,
    pub copies: f64,
    pub parts: Vec<Rc<Resolved>>,
    parameters: Vec<Parameter>,
}

impl Frame {
    pub fn new(block: &Block, prefix: String, copies: f64, given: Vec<(usize, Lowered)>) -> Self {
        let mut parameters = vec![Parameter::Waiting; block.params.len()];
        for (position, value) in given {
            parameters[position] = Parameter::Done(value.map(as_parameter));
        }
        Self { prefix, copies, parts: Vec::new(), parameters }
    }
}

/// `"r": "1k"` may well be a resistance, so it must not count as a pure number.
pub(super) fn as_parameter(value: Typed) -> Typed {
    if value.dimension == Dimension::Bare { Typed { dimension: Dimension::Unknown, ..value } } else { value }
}

impl Flattener<'_> {
    /// The frames that define a parameter, innermost first, with its position in each.
    fn definitions(&self, name: &str) -> impl Iterator<Item = (usize, usize)> {
        (0..=self.visible).rev().filter_map(move |frame| Some((frame, self.blocks[frame].parameter(name)?)))
    }

    /// `rise` or `wave.period`, if that measure may be read here.
    fn reading(&self, name: &str) -> Option<Mention> {
        let position = |name| {
            self.model.measures[..self.readable_measures].iter().position(|(known, _)| known.text == name)
        };
        let (measure, field) =
            name.rsplit_once('.').filter(|_| position(name).is_none()).unwrap_or((name, "value"));
        Some(Mention::Reading(position(measure)?, field.into()))
    }

    pub(super) fn signal(&mut self, mention: Mention, span: Span) -> Term {
        let signal = self.mention(mention, span);
        self.lowering.graph.variable(Variable::Signal(signal))
    }
}

impl<'a> Scope<'a> for Flattener<'a> {
    fn lowering(&mut self) -> &mut Lowering {
        &mut self.lowering
    }

    fn defines(&self, name: &str) -> bool {
        self.definitions(name).next().is_some()
            || self.reading(name).is_some()
            || name == "temperature"
            || self.inputs.defines(name)
            || self.signals.defines(name)
    }

    fn value(&mut self, name: &str, span: Span) -> Lowered {
        if let Some(reading) = self.reading(name) {
            return Some(Typed { term: self.signal(reading, span), dimension: Dimension::Unknown });
        }
        if self.definitions(name).next().is_none() {
            if self.inputs.defines(name) {
                return self.input(name, span);
            }
            if self.signals.defines(name) {
                return self.population_signal(name, span);
            }
        }
        // A subcircuit's `r = 2 * r` means the `r` of the block that placed it.
        let is_started = |(frame, position): &(usize, usize)| {
            matches!(self.frames[*frame].parameters[*position], Parameter::Started)
        };
        let found = self.definitions(name).find(|definition| !is_started(definition));
        let is_setting = self.definitions(name).next().is_none();
        let (frame, position) = match found {
            Some(found) => found,
            None if is_setting && !self.defining.contains(&"temperature") => return self.temperature(),
            None => {
                let first = self.defining.iter().position(|defining| *defining == name).unwrap_or(0);
                let chain = self.defining[first..].join(" → ");
                return self.report(Mistake::new(
                    span,
                    format!("`{name}` is defined in terms of itself: {chain} → {name}"),
                ));
            }
        };
        if let Parameter::Done(value) = self.frames[frame].parameters[position] {
            return value;
        }
        let (name, expr) = &self.blocks[frame].block.params[position];
        self.frames[frame].parameters[position] = Parameter::Started;
        let value = self.define(&name.text, frame, expr).map(as_parameter);
        self.frames[frame].parameters[position] = Parameter::Done(value);
        value
    }

    fn function(&self, name: &str) -> Option<&'a Function> {
        self.blocks[..=self.visible]
            .iter()
            .rev()
            .find_map(|index| Some(&index.block.functions[*index.functions.get(name)?].1))
    }

    fn names(&self, of_functions: bool) -> Vec<String> {
        let blocks = self.blocks[..=self.visible].iter().map(|index| index.block);
        if of_functions {
            return blocks.flat_map(|block| &block.functions).map(|(name, _)| name.text.clone()).collect();
        }
        let measures = self.model.measures[..self.readable_measures].iter().map(|(name, _)| name);
        blocks
            .flat_map(|block| &block.params)
            .map(|(name, _)| name)
            .chain(measures)
            .chain(self.model.inputs.iter().map(|(name, _)| name))
            .map(|name| name.text.clone())
            .chain(self.signals.names())
            .collect()
    }

    fn own_signal(&mut self, name: &str, arguments: &[crate::expr::Expr], span: Span) -> Option<Lowered> {
        (name == "rate" && !self.signals.network.is_empty()).then(|| self.rate_signal(arguments, span))
    }

    fn unknown(&self, name: &str, span: Span) -> Mistake {
        let what = if self.signals.network.is_empty() { "parameter" } else { "name" };
        let mistake = Mistake::new(span, format!("unknown {what} `{name}`"));
        match self.signals.network.populations().find(|population| population.name.text == name) {
            Some(_) => mistake
                .help(format!("it is a population: add a variable after a dot, or write `rate({name})`")),
            None => mistake,
        }
    }

    fn voltage(&mut self, node: &str, span: Span) -> Option<Term> {
        Some(self.signal(Mention::Voltage(self.node_name(node)), span))
    }

    fn current(&mut self, element: &str, span: Span) -> Option<Term> {
        Some(self.signal(Mention::Current(self.full_name(element)), span))
    }
}

impl<'a> Flattener<'a> {
    /// Lowers a definition among the names of the frame that holds it.
    fn define(&mut self, name: &'a str, frame: usize, expr: &crate::expr::Expr) -> Lowered {
        let outer = std::mem::replace(&mut self.visible, frame);
        self.defining.push(name);
        let value = self.lower(expr);
        self.defining.pop();
        self.visible = outer;
        value
    }

    fn temperature(&mut self) -> Lowered {
        let settings = &self.model.settings;
        let term = match settings.get("temperature") {
            Some(super::Value::Expr(expr)) => self.define("temperature", 0, expr)?.term,
            _ => Term::Constant(super::catalog::ROOM_TEMPERATURE),
        };
        Some(Typed { term, dimension: Dimension::Implied(crate::expr::Unit::KELVIN) })
    }
}
