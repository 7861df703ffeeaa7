//! A [`Model`] as a deck that is pleasant to edit, and that means the same here and in ngspice.

mod command;
mod element;
mod expression;
mod names;
mod source;
mod substitute;

use foldhash::HashSet;

use super::Parsed;
use super::outline::Sort;
use super::part::{PER_CENTIMETRE, TYPES, aliases};
use crate::error::{Mistake, Mistakes, Result};
use crate::expr::Expr;
use crate::model::netlist::Netlist;
use crate::model::schema::{Kind, Presence};
use crate::model::{Block, Item, Model, Name, Value, flatten};
use expression::Varying;
use names::{Names, Space};
use source::Timing;

/// A terminal by its position, of an element by its address.
type Lead = (*const Item, usize);

struct Writer<'a> {
    model: &'a Model,
    netlist: &'a Netlist,
    text: String,
    mistakes: Vec<Mistake>,
    /// The blocks around the text being written, outermost first.
    blocks: Vec<&'a Block>,
    names: Names<'a>,
    varying: Varying<'a>,
    timing: Timing,
    /// The arguments of the function being written.
    arguments: &'a [String],
    /// The measures that the formula being written can name.
    readings: Vec<String>,
    /// Leads that need a source of zero volts, because SPICE can read no other current.
    metered: HashSet<Lead>,
    /// The parts of switches, with the letter of each sort of switch that uses them.
    switched: HashSet<(&'a str, char)>,
}

pub(crate) fn write(model: &Model) -> Result<String> {
    let (netlist, mistakes) = flatten(model);
    if !mistakes.is_empty() {
        return Err(model.sources.reject(mistakes));
    }
    let timing = Timing::new(&netlist);
    let model = &*substitute::waves(model, &netlist, timing.instant)
        .map_err(|mistakes| model.sources.reject(mistakes))?;
    let mut writer = Writer {
        model,
        netlist: &netlist,
        text: String::new(),
        mistakes: Vec::new(),
        blocks: vec![&model.top],
        names: Names::new(&model.top),
        varying: Varying::new(model),
        timing,
        arguments: &[],
        readings: Vec::new(),
        metered: HashSet::default(),
        switched: HashSet::default(),
    };
    writer.deck();
    // These are discovered on the way, perhaps after the lines that they affect.
    if !(writer.metered.is_empty() && writer.switched.is_empty()) {
        writer.text.clear();
        writer.deck();
    }
    if writer.mistakes.is_empty() { Ok(writer.text) } else { Err(model.sources.reject(writer.mistakes)) }
}

fn expr_of<'i>(item: &'i Item, field: &str) -> Option<&'i Expr> {
    match item.get(field) {
        Some(Value::Expr(expr)) => Some(expr),
        _ => None,
    }
}

/// The value of a field, or else its default, or else zero.
fn expr_or_default(item: &Item, field: &str) -> Expr {
    let default = match item.schema.fields[item.schema.expect_index(field)].presence {
        Presence::Default(value) => value,
        _ => 0.0,
    };
    expr_of(item, field).cloned().unwrap_or(Expr::number(default, item.span))
}

fn name_of<'i>(item: &'i Item, field: &str) -> Option<&'i Name> {
    match item.get(field) {
        Some(Value::Name(name)) => Some(name),
        _ => None,
    }
}

fn names_of<'i>(item: &'i Item, field: &str) -> &'i [Name] {
    match item.get(field) {
        Some(Value::Names(names)) => names,
        _ => &[],
    }
}

fn item_of<'i>(item: &'i Item, field: &str) -> Option<&'i Item> {
    match item.get(field) {
        Some(Value::Item(item)) => Some(item),
        _ => None,
    }
}

pub(crate) fn cannot(span: crate::error::Span, what: &str) -> Mistake {
    Mistake::new(span, format!("a SPICE deck cannot express {what}"))
}

impl<'a> Writer<'a> {
    /// Adds a card, on several lines if it is long.
    fn card(&mut self, card: &str) {
        const WIDTH: usize = 110;
        let mut column = 0;
        for word in card.split(' ').filter(|word| !word.is_empty()) {
            if column > 0 && column + word.len() >= WIDTH && word.len() > 2 {
                self.text.push_str("\n+");
                column = 1;
            }
            self.text.extend([if column > 0 { " " } else { "" }, word]);
            column += word.len() + 1;
        }
        self.text.push('\n');
    }

    /// Keeps any text on one line that no simulator acts on.
    fn comment(&mut self, text: &str) {
        let words: Vec<_> = text
            .split(|letter: char| letter.is_control() || letter.is_whitespace())
            .filter(|word| !word.is_empty())
            .collect();
        self.text.extend([format!("* {}", words.join(" ")).trim_end_matches([' ', '\\']), "\n"]);
    }

    fn gap(&mut self) {
        if !self.text.ends_with("\n\n") && self.blocks.len() == 1 {
            self.text.push('\n');
        }
    }

    fn each<T>(
        &mut self,
        entries: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Parsed,
    ) {
        for entry in entries {
            if self.mistakes.len() < Mistakes::LIMIT
                && let Err(mistake) = write(self, entry)
                && !self.mistakes.contains(&mistake)
            {
                self.mistakes.push(mistake);
            }
        }
    }

    fn block(&self) -> &'a Block {
        self.blocks[self.blocks.len() - 1]
    }

    fn deck(&mut self) {
        let model = self.model;
        self.comment(&model.title);
        self.gap();
        if !model.globals.is_empty() {
            let nodes: Vec<_> = model.globals.iter().map(|node| self.node(&node.text)).collect();
            self.card(&format!(".global {}", nodes.join(" ")));
        }
        self.contents();
        self.gap();
        self.commands();
        if model.study.is_some() {
            self.comment("The study is left out, since ngspice has no .step.");
        }
        self.card(".end");
    }

    fn contents(&mut self) {
        let block = self.block();
        self.each(&block.params, |writer, (name, value)| writer.parameter(name, value));
        self.each(&block.functions, |writer, (name, function)| {
            writer.arguments = &function.arguments;
            let body = writer.function_body(&name.text, &function.body);
            writer.arguments = &[];
            let arguments: Vec<_> =
                function.arguments.iter().map(|name| writer.names.of(Space::Value, name)).collect();
            let name = writer.names.of(Space::Function, &name.text);
            writer.card(&format!(".func {name}({}) {{{}}}", arguments.join(", "), body?));
            Ok(())
        });
        self.gap();
        self.each(&block.subcircuits, |writer, (name, inner)| {
            writer.blocks.push(inner);
            let written = writer.subcircuit(name);
            writer.blocks.pop();
            writer.gap();
            written
        });
        self.each(&block.elements, |writer, (name, element)| writer.element(name, element));
        self.gap();
        self.each(&block.parts, |writer, (name, part)| writer.part(name, part));
    }

    /// One that varies becomes a function of nothing. A subcircuit's others are on its first line.
    fn parameter(&mut self, name: &Name, value: &Expr) -> Parsed {
        let written = self.names.of(Space::Value, &name.text);
        if self.varying.has_parameter(&name.text) {
            let body = self.behaviour(value)?;
            self.card(&format!(".func {written}() {{{body}}}"));
        } else if self.blocks.len() == 1 {
            let value = self.value(value)?;
            self.card(&format!(".param {written}={value}"));
        }
        Ok(())
    }

    fn subcircuit(&mut self, name: &Name) -> Parsed {
        let (block, name) = (self.block(), self.names.of(Space::Subcircuit, &name.text));
        let pins: Vec<_> = block.pins.iter().map(|pin| self.names.of(Space::Node, &pin.text)).collect();
        let constants: Vec<_> =
            block.params.iter().filter(|(name, _)| !self.varying.has_parameter(&name.text)).collect();
        let keyword = if constants.is_empty() { "" } else { "params:" };
        let parameters = self.bindings(constants)?;
        self.card(&format!(".subckt {name} {} {keyword} {parameters}", pins.join(" ")));
        self.contents();
        self.starting_voltages(".ic", &block.initial);
        self.card(&format!(".ends {name}"));
        Ok(())
    }

    fn bindings<'b>(&mut self, bindings: impl IntoIterator<Item = &'b (Name, Expr)>) -> Parsed<String> {
        let binding = |(name, value): &(Name, Expr)| {
            if self.varying.has_parameter(&name.text) {
                return Err(cannot(name.span, "an instance's own value for a parameter that varies"));
            }
            Ok(format!("{}={}", self.names.of(Space::Value, &name.text), self.value(value)?))
        };
        Ok(bindings.into_iter().map(binding).collect::<Parsed<Vec<_>>>()?.join(" "))
    }

    fn part(&mut self, name: &Name, part: &Item) -> Parsed {
        let mut part = part.clone();
        let is_led = part.kind() == Kind::Led;
        for field in ["is", "n"].into_iter().filter(|_| is_led) {
            part.set(field, Value::Expr(expr_or_default(&part, field)));
        }
        let kind = if is_led { Kind::DiodePart } else { part.kind() };
        for &(spice_type, letter, _) in TYPES.iter().filter(|row| row.2 == Some(kind)) {
            let is_used_by = |letter| self.switched.contains(&(name.text.as_str(), letter));
            if (letter == 'w' && !is_used_by('w')) || (letter == 's' && is_used_by('w') && !is_used_by('s')) {
                continue;
            }
            let mut settings = Vec::new();
            for (field, value) in part.fields() {
                let Value::Expr(value) = value else { continue };
                let alias =
                    aliases(letter).iter().find(|row| kind == Kind::SwitchPart && row.1 == field.name);
                let factor = PER_CENTIMETRE.iter().find(|row| row.0 == field.name).map_or(1.0, |row| row.1);
                let value = match field.name {
                    // To ngspice, a breakdown voltage of zero is not the absence of one.
                    "bv" if value.literal() == Some(0.0) => continue,
                    "ise" | "isc" if value.literal() > Some(1e-4) => {
                        return Err(cannot(value.span, "so large a leakage"));
                    }
                    "tnom" => self.degrees(value)?,
                    _ => self.value(&(value.clone() / factor))?,
                };
                settings.push(format!("{}={value}", alias.map_or(field.name, |row| row.0)));
            }
            let list = if settings.is_empty() { String::new() } else { format!("({})", settings.join(" ")) };
            let name = self.names.of(Space::Model(letter == 'w'), &name.text);
            self.card(&format!(".model {name} {spice_type}{list}"));
        }
        Ok(())
    }

    /// The name of the model that an element with this letter uses.
    fn model_name(&mut self, element: &'a Item, letter: char) -> Parsed<String> {
        let part = name_of(element, "part").expect("a checked element names its part");
        self.names.check_scope(Sort::Model, part, &self.blocks)?;
        if element.kind() == Kind::Switch {
            self.switched.insert((&part.text, letter));
        }
        Ok(self.names.of(Space::Model(letter == 'w'), &part.text))
    }
}
