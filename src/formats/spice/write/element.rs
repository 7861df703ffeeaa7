//! The card or cards of each element.

use super::names::{Space, terminals};
use super::{Parsed, Writer, cannot, expr_of, expr_or_default, name_of, names_of};
use crate::expr::{Expr, ExprKind, Operator};
use crate::formats::spice::algebra::call_with;
use crate::formats::spice::outline::Sort;
use crate::model::catalog::END_RESISTANCE;
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// The fields that are written as `key=value`, in order.
const SETTINGS: [(&str, &str); 13] = [
    ("area", "area"),
    ("w", "w"),
    ("l", "l"),
    ("ad", "ad"),
    ("as", "as"),
    ("pd", "pd"),
    ("ps", "ps"),
    ("nrd", "nrd"),
    ("nrs", "nrs"),
    ("tc1", "tc1"),
    ("tc2", "tc2"),
    ("initial", "ic"),
    ("copies", "m"),
];

impl<'a> Writer<'a> {
    pub fn letter(&self, element: &Item) -> char {
        match element.kind() {
            Kind::Resistor | Kind::Potentiometer => 'r',
            Kind::Capacitor => 'c',
            Kind::Inductor => 'l',
            Kind::Coupling => 'k',
            Kind::Diode => 'd',
            Kind::Transistor => 'q',
            Kind::Mosfet => 'm',
            Kind::Jfet => 'j',
            Kind::Instance => 'x',
            Kind::Switch if matches!(expr_or_default(element, "control").kind, ExprKind::Current(ref name) if !name.contains('.')) => {
                'w'
            }
            Kind::Switch => 's',
            _ => self.source_letter(element),
        }
    }

    pub fn element(&mut self, name: &Name, element: &'a Item) -> Parsed {
        let letter = self.letter(element);
        let nodes = self.leads(&name.text, element);
        let head = format!("{} {}", self.names.of(Space::Element(letter), &name.text), nodes.join(" "));
        let body = match element.kind() {
            Kind::Voltage | Kind::Current => return self.source(name, element, &head),
            Kind::Potentiometer => return self.potentiometer(name, element, &nodes),
            Kind::Switch => return self.switch(name, element, &head),
            Kind::Resistor => self.resistance(&expr_or_default(element, "value"))?,
            Kind::Capacitor | Kind::Inductor => self.value(&expr_or_default(element, "value"))?,
            Kind::Coupling => {
                let mut words = Vec::new();
                for inductor in names_of(element, "inductors") {
                    let found = self.locate(&inductor.text, inductor.span)?;
                    words.push(found.spell(&self.names.of(Space::Element('l'), &found.name)));
                }
                format!("{} {}", words.join(" "), self.value(&expr_or_default(element, "value"))?)
            }
            Kind::Instance => {
                let of = name_of(element, "of").expect("a checked instance names its subcircuit");
                self.names.check_scope(Sort::Subcircuit, of, &self.blocks)?;
                let bindings = match element.get("params") {
                    Some(Value::Bindings(bindings)) => self.bindings(bindings)?,
                    _ => String::new(),
                };
                format!("{} {bindings}", self.names.of(Space::Subcircuit, &of.text))
            }
            _ => self.model_name(element, letter)?,
        };
        let settings = self.settings(element)? + &self.inductor_start(name, element)?;
        self.card(&format!("{head} {body}{settings}"));
        Ok(())
    }

    /// The nodes of an element, after adding a source of zero volts to each lead whose current is read.
    fn leads(&mut self, name: &str, element: &Item) -> Vec<String> {
        let lead = |(position, (_, node)): (usize, (&str, &Name))| {
            let node = self.node(&node.text);
            if !self.metered.contains(&(element, position)) {
                return node;
            }
            let [source, inner] = self.meter(name, position);
            self.card(&format!("{source} {node} {inner} 0"));
            inner
        };
        terminals(element).into_iter().enumerate().map(lead).collect()
    }

    /// Each after a space.
    pub fn settings(&mut self, element: &Item) -> Parsed<String> {
        let given = |field| element.schema.index(field).and_then(|_| expr_of(element, field));
        let mut text = String::new();
        for (key, value) in SETTINGS.into_iter().filter_map(|(field, key)| Some((key, given(field)?))) {
            text += &format!(" {key}={}", self.value(value)?);
        }
        match given("temperature").map(|value| (value, &value.kind, value.operands())) {
            Some((_, ExprKind::Binary(Operator::Add, _), [base, rise])) if self.is_temperature(base) => {
                text += &format!(" dtemp={}", self.value(rise)?);
            }
            Some((value, ..)) => text += &format!(" temp={}", self.degrees(value)?),
            None => {}
        }
        Ok(text)
    }

    /// `.ic` takes only voltages, so a starting current goes on its inductor.
    fn inductor_start(&mut self, name: &Name, element: &Item) -> Parsed<String> {
        if element.kind() != Kind::Inductor {
            return Ok(String::new());
        }
        let outer = self.model.initial.iter().flatten().filter(|_| self.blocks.len() == 1);
        let is_own =
            |(signal, _): &&(Expr, Expr)| matches!(&signal.kind, ExprKind::Current(of) if *of == name.text);
        match self.block().initial.iter().chain(outer).rfind(is_own) {
            Some((_, total)) => {
                Ok(format!(" ic={}", self.value(&(total.clone() / expr_or_default(element, "copies")))?))
            }
            None => Ok(String::new()),
        }
    }

    fn resistance(&mut self, ohms: &Expr) -> Parsed<String> {
        if self.varying.is_in(ohms) { Ok(format!("{{{}}}", self.behaviour(ohms)?)) } else { self.value(ohms) }
    }

    fn potentiometer(&mut self, name: &Name, element: &Item, nodes: &[String]) -> Parsed {
        let position = expr_or_default(element, "position");
        let remainder = Expr::number(1.0, position.span) - position.clone();
        for ((ends, share), suffix) in nodes.windows(2).zip([position, remainder]).zip(["", "\0end"]) {
            let share = match share.literal() {
                Some(literal) => Expr::number(literal.max(END_RESISTANCE), share.span),
                None => call_with("max", share, END_RESISTANCE),
            };
            let ohms = self.resistance(&(expr_or_default(element, "total") * share))?;
            let (label, settings) =
                (self.names.of(Space::Element('r'), &[&name.text, suffix].concat()), self.settings(element)?);
            self.card(&format!("{label} {} {ohms}{settings}", ends.join(" ")));
        }
        Ok(())
    }

    /// The two nodes of a voltage.
    pub fn controlling_nodes(&mut self, plus: &str, minus: Option<&String>) -> String {
        format!("{} {}", self.node(plus), minus.map_or("0".into(), |node| self.node(node)))
    }

    /// The name and the node of a grounded source that helps to express an element.
    pub fn helper(&mut self, letter: char, owner: &Name, purpose: &str) -> (String, String) {
        let name = format!("{}\0{purpose}", owner.text);
        (self.names.of(Space::Element(letter), &name), self.names.of(Space::Node, &name))
    }

    fn switch(&mut self, name: &Name, element: &'a Item, head: &str) -> Parsed {
        if let Some(copies) = expr_of(element, "copies").filter(|copies| copies.literal() != Some(1.0)) {
            return Err(
                cannot(copies.span, "copies of a switch").help("divide its part's resistances instead")
            );
        }
        let (letter, control) = (self.letter(element), expr_or_default(element, "control"));
        let control = match &control.kind {
            ExprKind::Current(of) if letter == 'w' => self.ammeter(of, control.span, false)?,
            ExprKind::Voltage(plus, minus) => self.controlling_nodes(plus, minus.as_ref()),
            _ => {
                let ((source, node), value) = (self.helper('b', name, "control"), self.behaviour(&control)?);
                self.card(&format!("{source} {node} 0 v={value}"));
                node + " 0"
            }
        };
        let state = if matches!(element.get("closed"), Some(Value::Flag(true))) { "on" } else { "" };
        let model = self.model_name(element, letter)?;
        self.card(&format!("{head} {control} {model} {state}"));
        Ok(())
    }
}
