//! An EKV transistor as elements that SPICE has.

use foldhash::HashMap;

use super::{Plainer, behaviour, capacitor};
use crate::expr::{self, Expr, ExprKind, Native};
use crate::model::schema::{Kind, Presence};
use crate::model::{Block, Item, Name, Value};

pub(super) fn is_ekv(part: &Item) -> bool {
    matches!(part.kind(), Kind::NmosEkv | Kind::PmosEkv)
}

pub(super) fn has_ekv(block: &Block) -> bool {
    block.parts.iter().any(|(_, part)| is_ekv(part))
        || block.subcircuits.iter().any(|(_, inner)| has_ekv(inner))
}

/// The elements that stand for an EKV transistor.
pub(super) fn without_ekv(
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
    let thermal = format!("({:e} * temperature)", crate::circuit::thermal_voltage(1.0));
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
