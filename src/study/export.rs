//! Any continuous model as a circuit alone, so that a SPICE deck can hold it.
//!
//! Each state is the voltage of a node with one farad to ground, which its derivative charges. An EKV transistor is a
//! current source. Units are dropped, since a state need not be a voltage, and the network's parameters become numbers.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::checked::Checked;
use super::family::unclocked;
use crate::error::{Mistake, Result, Span};
use crate::expr::{self, Expr, ExprKind, Native, Node, Number, Operation, Operator, Rule, Term, Variable};
use crate::formats::spice::cannot;
use crate::model::netlist::{Behaviour, Netlist, Signal};
use crate::model::schema::{Kind, Presence};
use crate::model::{Block, Item, Model, Name, NetworkSection, Rows, Value};

/// Terms that share parts are written out in full, which can take this many operations at most.
const OPERATION_LIMIT: usize = 2_000_000;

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
                Expr::binary(Operator::Add, self.expr(&degrees[0]), Expr::number(273.15, expr.span))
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

fn is_ekv(part: &Item) -> bool {
    matches!(part.kind(), Kind::NmosEkv | Kind::PmosEkv)
}

fn has_ekv(block: &Block) -> bool {
    block.parts.iter().any(|(_, part)| is_ekv(part))
        || block.subcircuits.iter().any(|(_, inner)| has_ekv(inner))
}

/// The elements that stand for an EKV transistor.
fn without_ekv(
    (name, element): &(Name, Item),
    parts: &[(Name, Item)],
    gmin: f64,
) -> Option<Vec<(Name, Item)>> {
    let label = |field| if let Some(Value::Name(name)) = element.get(field) { Some(name) } else { None };
    let wanted =
        Some(element).filter(|element| element.kind() == Kind::Mosfet).and_then(|_| label("part"))?;
    let part = parts
        .iter()
        .find(|(known, _)| known.text == wanted.text)
        .map(|(_, part)| part)
        .filter(|part| is_ekv(part))?;
    let [drain, gate, from, bulk] = [label("drain")?, label("gate")?, label("source")?, label("bulk")?];
    let mut values: HashMap<String, Expr> = HashMap::default();
    for owner in [element, part] {
        let defaults = owner.schema.fields.iter().filter_map(|field| {
            if let Presence::Default(value) = field.presence {
                Some((field.name.into(), Expr::number(value, owner.span)))
            } else {
                None
            }
        });
        values.extend(defaults.chain(owner.fields().filter_map(|(field, value)| {
            if let Value::Expr(value) = value { Some((field.name.into(), value.clone())) } else { None }
        })));
    }
    let across = |node: &Name| Expr {
        kind: ExprKind::Voltage(node.text.clone(), Some(bulk.text.clone())),
        span: node.span,
    };
    values
        .extend([("vd", drain), ("vg", gate), ("vs", from)].map(|(name, node)| (name.into(), across(node))));
    values.insert(
        "sign".into(),
        Expr::number(if part.kind() == Kind::NmosEkv { 1.0 } else { -1.0 }, part.span),
    );
    let define = |text: &str| Some(Plainer(&values).expr(&expr::parse(text, 0, &mut Native).ok()?));
    let thermal = "(8.617333262e-5 * temperature)";
    let inversion = |end: &str| {
        let x = format!("(sign * ((vg - vto) / n - {end}) / (2 * {thermal}))");
        format!("(max({x}, 0) + ln(1 + exp(-abs({x}))))^2")
    };
    let current = format!(
        "sign * 2 * n * kp * copies * w / l * {thermal}^2 * ({} - {}) * (1 + lambda * abs(vd - vs))",
        inversion("vs"),
        inversion("vd")
    );
    let mut elements =
        vec![(name.clone(), Item::source(Kind::Current, [drain, from], behaviour(define(&current)?)))];
    for (field, other, size) in [("cgdo", drain, "w"), ("cgso", from, "w"), ("cgbo", bulk, "l")] {
        if part.get(field).is_some() && other.text != gate.text {
            elements.push((
                Name::new(format!("{}_{field}", name.text), name.span),
                capacitor([gate, other], define(&format!("{field} * {size} * copies"))?),
            ));
        }
    }
    for (end, node) in [("drain", drain), ("source", from)]
        .into_iter()
        .filter(|(_, node)| gmin > 0.0 && node.text != bulk.text)
    {
        let fields = [
            ("between", Value::Names(vec![node.clone(), bulk.clone()])),
            ("value", Value::Expr(Expr::number(gmin.recip(), name.span))),
        ];
        elements.push((
            Name::new(format!("{}_{end}", name.text), name.span),
            Item::with(Kind::Resistor, name.span, fields),
        ));
    }
    Some(elements)
}

/// Writes the terms of an unfolded network as expressions.
struct Speller<'a> {
    netlist: &'a Netlist,
    /// The node of each quantity, and then of each input.
    nodes: Vec<Name>,
    operations: usize,
}

impl Speller<'_> {
    fn signal(&self, signal: u32, span: Span) -> Expr {
        let netlist = self.netlist;
        match netlist.signals[signal as usize] {
            Signal::Quantity(index) => voltage(&self.nodes[index].text, span),
            Signal::Input(index) => voltage(&self.nodes[netlist.quantities.len() + index].text, span),
            Signal::Voltage(node) => voltage(&netlist.nodes[node as usize].text, span),
            Signal::Current { element, terminal } => {
                let (name, element) = &netlist.elements[element];
                let lead = if terminal == 0 {
                    String::new()
                } else {
                    format!(".{}", element.schema.fields[terminal].name)
                };
                Expr { kind: ExprKind::Current(format!("{}{lead}", name.text)), span }
            }
            _ => Expr::mistaken(),
        }
    }

    fn term(&mut self, term: Term, span: Span) -> Result<Expr, Mistake> {
        self.operations += 1;
        let (graph, number) = (&self.netlist.graph, |value: f64| Expr::number(value, span));
        let (operation, operands) = match term {
            _ if self.operations > OPERATION_LIMIT => return Err(cannot(span, "equations this long")),
            Term::Constant(value) => return Ok(number(value)),
            Term::Node(node) => match graph.node(node) {
                Node::Operation(operation, operands) => (operation, operands),
                Node::Variable(Variable::Time) => return Ok(Expr::name("time", span)),
                Node::Variable(Variable::Signal(signal)) => return Ok(self.signal(signal, span)),
                Node::Variable(Variable::Level(latch)) => {
                    let (rule, watched) = (
                        graph.latches[latch as usize].rule,
                        self.term(graph.latches[latch as usize].watched, span)?,
                    );
                    return Ok(match rule {
                        Rule::Threshold { on: level, .. } | Rule::Corner { at: level } => {
                            Expr::binary(Operator::Greater, watched, number(level))
                        }
                        _ => Expr::call("floor", vec![watched], span),
                    });
                }
            },
        };
        let is_corner = |term| matches!(graph.as_variable(term), Some(Variable::Level(latch)) if matches!(graph.latches[latch as usize].rule, Rule::Corner { .. }));
        let mut spell = |count: usize| {
            operands[..count].iter().map(|operand| self.term(*operand, span)).collect::<Result<Vec<_>, _>>()
        };
        let operator = match operation {
            Operation::Add => Operator::Add,
            Operation::Subtract => Operator::Subtract,
            Operation::Multiply => Operator::Multiply,
            Operation::Divide => Operator::Divide,
            Operation::Power => Operator::Power,
            Operation::Count => return Err(cannot(span, "random counts")),
            // A corner's latch only holds the side that its own operand is on.
            Operation::Select if is_corner(operands[1]) => return self.term(operands[2], span),
            Operation::Select => {
                let mut arguments = spell(3)?;
                arguments[0] = Expr::binary(Operator::Greater, arguments[0].clone(), number(0.0));
                return Ok(Expr::call("if", arguments, span));
            }
            function => {
                let count = if matches!(function, Operation::Min | Operation::Max | Operation::Atan2) {
                    2
                } else {
                    1
                };
                return Ok(Expr::call(&format!("{function:?}").to_lowercase(), spell(count)?, span));
            }
        };
        let mut sides = spell(2)?;
        Ok(Expr::binary(operator, sides.remove(0), sides.remove(0)))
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
