//! Any continuous model as a circuit alone, so that a SPICE deck can hold it.
//!
//! Each state is the voltage of a node with one farad to ground, which its derivative charges. An EKV transistor is a
//! current source. Units are dropped, since a state need not be a voltage, and the network's parameters become numbers.

mod ekv;
mod speller;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::checked::Checked;
use super::family::unclocked;
use crate::error::{Mistake, Result, Span};
use crate::expr::{Expr, ExprKind, Number, Operator, ZERO_CELSIUS};
use crate::formats::spice::cannot;
use crate::model::netlist::Behaviour;
use crate::model::schema::Kind;
use crate::model::{Block, Item, Model, Name, NetworkSection, Rows, Value};
use ekv::{has_ekv, is_ekv, without_ekv};
use speller::Speller;

/// ngspice's error control is too lax for behavioural sources, so its steps are kept short.
const FEWEST_STEPS: f64 = 1e5;

fn voltage(node: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::Voltage(node.into(), None), span }
}

fn behaviour(value: Expr) -> Item {
    Item::with(Kind::Expression, value.span, [("value", Value::Expr(value))])
}

fn capacitor(between: [&Name; 2], value: Expr) -> Item {
    Item::with(
        Kind::Capacitor,
        value.span,
        [("between", Value::Names(between.map(Name::clone).into())), ("value", Value::Expr(value))],
    )
}

/// Takes the units out of expressions, and puts others in place of some names.
struct Plainer<'a>(&'a HashMap<String, Expr>);

impl Plainer<'_> {
    fn expr(&self, expr: &Expr) -> Expr {
        match &expr.kind {
            ExprKind::Number(Number { value, .. }) => Expr::number(*value, expr.span),
            ExprKind::Call(name, degrees) if name == "celsius" && degrees.len() == 1 => {
                Expr::binary(Operator::Add, self.expr(&degrees[0]), Expr::number(ZERO_CELSIUS, expr.span))
            }
            ExprKind::Name(name) => self.0.get(name).unwrap_or(expr).clone(),
            _ => expr.try_map_operands(|part| Ok::<_, ()>(self.expr(part))).unwrap_or(Expr::mistaken()),
        }
    }

    fn bindings(&self, bindings: &[(Name, Expr)]) -> Vec<(Name, Expr)> {
        bindings.iter().map(|(name, value)| (name.clone(), self.expr(value))).collect()
    }

    fn item(&self, given: &Item) -> Item {
        let value = |value: &Value| match value {
            Value::Expr(expr) => Value::Expr(self.expr(expr)),
            Value::Points(points) => Value::Points(
                points.iter().map(|(time, level)| (self.expr(time), self.expr(level))).collect(),
            ),
            Value::Rows(rows) => Value::Rows(Arc::new(Rows { unit: None, ..(**rows).clone() })),
            Value::Item(inner) => Value::Item(Box::new(self.item(inner))),
            Value::Bindings(bindings) => Value::Bindings(self.bindings(bindings)),
            other => other.clone(),
        };
        Item::with(given.kind(), given.span, given.fields().map(|(field, given)| (field.name, value(given))))
    }

    /// `outer` holds the parts that the block inherits.
    fn block(&self, block: &Block, outer: &[(Name, Item)], gmin: f64) -> Block {
        let items = |items: &[(Name, Item)]| {
            items.iter().map(|(name, item)| (name.clone(), self.item(item))).collect::<Vec<_>>()
        };
        let mut plain =
            Block { params: self.bindings(&block.params), parts: items(&block.parts), ..block.clone() };
        let parts = [&plain.parts, outer].concat();
        plain.functions.iter_mut().for_each(|(_, function)| function.body = self.expr(&function.body));
        plain.subcircuits = block
            .subcircuits
            .iter()
            .map(|(name, inner)| (name.clone(), self.block(inner, &parts, gmin)))
            .collect();
        plain.elements = items(&block.elements)
            .into_iter()
            .flat_map(|element| without_ekv(&element, &parts, gmin).unwrap_or(vec![element]))
            .collect();
        plain.parts.retain(|(_, part)| !is_ekv(part));
        plain
    }
}

/// The names in a model's expressions that are not parameters.
fn foreign_names(model: &Model) -> Vec<Expr> {
    fn gather<'a>(item: &'a Item, exprs: &mut Vec<&'a Expr>) {
        for (_, value) in item.fields() {
            match value {
                Value::Expr(expr) => exprs.push(expr),
                Value::Item(inner) => gather(inner, exprs),
                Value::Bindings(bindings) => exprs.extend(bindings.iter().map(|(_, value)| value)),
                _ => {}
            }
        }
    }
    let (mut exprs, mut blocks, mut own) =
        (Vec::from_iter(&model.record), vec![&model.top], HashSet::default());
    own.extend(["all", "no_spikes", "t", "time", "pi", "temperature"]);
    while let Some(block) = blocks.pop() {
        block.elements.iter().for_each(|(_, item)| gather(item, &mut exprs));
        own.extend(block.params.iter().map(|(name, _)| &*name.text));
        exprs.extend(block.params.iter().map(|(_, value)| value));
        blocks.extend(block.subcircuits.iter().map(|(_, inner)| inner));
    }
    model
        .measures
        .iter()
        .filter(|(_, item)| item.kind() != Kind::Formula)
        .for_each(|(_, item)| gather(item, &mut exprs));
    let names = exprs
        .into_iter()
        .flat_map(Expr::parts)
        .filter(|part| matches!(&part.kind, ExprKind::Name(name) if own.insert(name)));
    names.cloned().collect()
}

/// None if the model is a circuit already, of devices that SPICE has.
pub(crate) fn as_circuit(model: &Model) -> Result<Option<Model>> {
    let has_network = model.equations.is_some() || !model.network.is_empty();
    if model.training.is_some() || !(has_network || !model.inputs.is_empty() || has_ekv(&model.top)) {
        return Ok(None);
    }
    let (names, mut probed) = (foreign_names(model), unclocked(model));
    // In a sum, the name of a population's variable is its mean.
    probed.record = names
        .iter()
        .map(|name| Expr::binary(Operator::Add, name.clone(), Expr::number(0.0, name.span)))
        .collect();
    let checked = Checked::new(&probed, Vec::new())?;
    let netlist = &checked.netlist;
    if let Some(reason) = &checked.clock_reason {
        return Err(checked.reject(cannot(Span::NONE, &format!("this model: {reason}"))));
    } else if !netlist.resets.is_empty() {
        return Err(checked.reject(cannot(Span::NONE, "events")));
    }
    let mut taken: HashSet<String> = netlist
        .nodes
        .iter()
        .chain(netlist.elements.iter().map(|(name, _)| name))
        .map(|name| name.text.to_lowercase())
        .collect();
    taken.extend(["gnd", "time"].map(String::from));
    let mut fresh = |name: &Name| {
        let mut text =
            name.text.replace(']', "").replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        while !taken.insert(text.to_lowercase()) {
            text.push('_');
        }
        Name::new(text, name.span)
    };
    let nodes = netlist
        .quantities
        .iter()
        .map(|quantity| &quantity.name)
        .chain(netlist.inputs.iter().map(|(name, _)| name))
        .map(&mut fresh)
        .collect();
    let mut speller = Speller { netlist, nodes, operations: 0 };
    let spelled = names
        .iter()
        .zip(&netlist.record[netlist.record.len() - names.len()..])
        .map(|(name, probe)| Ok((name.to_string(), speller.term(probe.value.term, name.span)?)));
    let spelled =
        spelled.collect::<Result<HashMap<_, _>, Mistake>>().map_err(|mistake| checked.reject(mistake))?;
    let plainer = Plainer(&spelled);
    let mut circuit = Model {
        top: plainer.block(&model.top, &[], netlist.settings.number("gmin")),
        inputs: Vec::new(),
        equations: None,
        network: NetworkSection::default(),
        record: model.record.iter().map(|signal| plainer.expr(signal)).collect(),
        measures: model
            .measures
            .iter()
            .filter(|(_, item)| !matches!(item.kind(), Kind::Rate | Kind::Weights))
            .map(|(name, item)| (name.clone(), plainer.item(item)))
            .collect(),
        ..model.clone()
    };
    circuit
        .initial
        .iter_mut()
        .for_each(|initial| initial.retain(|(signal, _)| !matches!(signal.kind, ExprKind::Name(_))));
    circuit.initial = circuit.initial.take().or(netlist.initial.as_ref().map(|_| Vec::new()));
    for transient in circuit.analyses.iter_mut().filter(|analysis| analysis.kind() == Kind::Transient) {
        transient.remove_clock();
        if transient.get("max_step").is_none() {
            transient.set(
                "max_step",
                Value::Expr(Expr::number(netlist.longest_duration() / FEWEST_STEPS, Span::NONE)),
            );
        }
    }
    let ground = Name::new("0", Span::NONE);
    for (index, quantity) in netlist.quantities.iter().enumerate() {
        let (node, span) = (speller.nodes[index].clone(), quantity.name.span);
        let mut spell =
            |term| speller.term(term, span).map(behaviour).map_err(|mistake| checked.reject(mistake));
        let element = match quantity.behaviour {
            Behaviour::Value(value) => Item::source(Kind::Voltage, [&node, &ground], spell(value)?),
            Behaviour::Rate { rate, initial } => {
                circuit
                    .initial
                    .as_mut()
                    .unwrap_or(&mut circuit.hold)
                    .push((voltage(&node.text, span), Expr::number(initial, span)));
                circuit.top.elements.push((
                    fresh(&Name::new(format!("c{}", node.text), span)),
                    capacitor([&node, &ground], Expr::number(1.0, span)),
                ));
                Item::source(Kind::Current, [&ground, &node], spell(rate)?)
            }
            Behaviour::Noise { .. } => return Err(checked.reject(cannot(span, "noise"))),
        };
        circuit.top.elements.push((node, element));
    }
    for ((name, _), node) in netlist.inputs.iter().zip(&speller.nodes[netlist.quantities.len()..]) {
        let waves = model.inputs.iter().filter(|(own, _)| own.text == name.text);
        circuit.top.elements.extend(waves.map(|(_, wave)| {
            (node.clone(), Item::source(Kind::Voltage, [node, &ground], plainer.item(wave)))
        }));
    }
    circuit.settings.set("loose_ends", Value::Flag(true));
    Ok(Some(circuit))
}
