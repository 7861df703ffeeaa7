//! Waves that SPICE lacks, as the equal ones that it has.

use std::borrow::Cow;

use super::{cannot, expr_of, expr_or_default, item_of};
use crate::error::Mistake;
use crate::expr::Expr;
use crate::formats::spice::reader::Fill;
use crate::model::netlist::{Netlist, Resolved};
use crate::model::schema::Kind;
use crate::model::{Block, Item, Model, Value};

const LACKING: [Kind; 5] = [Kind::Table, Kind::Noise, Kind::OnOff, Kind::Flicker, Kind::EyeSwap];

fn is_source(kind: Kind) -> bool {
    matches!(kind, Kind::Voltage | Kind::Current)
}

/// A jump takes the time `instant` where SPICE needs it spelled out.
pub(super) fn waves<'a>(
    model: &'a Model,
    netlist: &Netlist,
    instant: f64,
) -> Result<Cow<'a, Model>, Vec<Mistake>> {
    let sources = netlist.elements.iter().filter(|(_, element)| is_source(element.kind()));
    let mistakes: Vec<Mistake> = sources.filter_map(|(_, source)| obstacle(source.item("wave")?)).collect();
    if !mistakes.is_empty() {
        return Err(mistakes);
    }
    let mut model = Cow::Borrowed(model);
    if needs_any(&model.top) {
        replace(&mut model.to_mut().top, instant);
    }
    Ok(model)
}

fn obstacle(wave: &Resolved) -> Option<Mistake> {
    match wave.kind() {
        Kind::Noise if wave.number("deviation") != 0.0 => Some(
            cannot(wave.span_of("deviation"), "this noise, since its random numbers would be others")
                .help("set the deviation to zero"),
        ),
        Kind::EyeSwap if wave.optional("flicker").is_some() => {
            Some(cannot(wave.span_of("flicker"), "an eye swap that flickers"))
        }
        _ => None,
    }
}

fn lacking_wave(element: &Item) -> Option<&Item> {
    is_source(element.kind()).then(|| item_of(element, "wave"))?.filter(|wave| LACKING.contains(&wave.kind()))
}

fn needs_any(block: &Block) -> bool {
    block.elements.iter().any(|(_, element)| lacking_wave(element).is_some())
        || block.subcircuits.iter().any(|(_, inner)| needs_any(inner))
}

fn replace(block: &mut Block, instant: f64) {
    for (_, element) in &mut block.elements {
        if let Some(wave) = lacking_wave(element).map(|wave| equal(wave, instant)) {
            element.set("wave", Value::Item(Box::new(wave)));
        }
    }
    block.subcircuits.iter_mut().for_each(|(_, inner)| replace(inner, instant));
}

fn equal(wave: &Item, instant: f64) -> Item {
    let (value, number) = (|field| expr_or_default(wave, field), |number| Expr::number(number, wave.span));
    let delayed = |kind| Item::new(kind, wave.span).with("delay", expr_of(wave, "delay").cloned());
    let pulse = |width: Expr, period: Expr| {
        delayed(Kind::Pulse).with("high", value("level")).with("width", width).with("period", period)
    };
    match wave.kind() {
        Kind::Noise => Item::new(Kind::Dc, wave.span).with("value", value("mean")),
        Kind::OnOff => pulse(value("on"), value("on") + value("off")),
        Kind::Flicker => pulse(value("duty") / value("frequency"), number(1.0) / value("frequency")),
        Kind::EyeSwap => {
            let (half, whole) = (value("interval"), number(2.0) * value("interval"));
            let points = vec![
                (number(0.0), number(0.0)),
                (number(instant), value("first")),
                (half.clone(), value("first")),
                (half + number(instant), value("second")),
                (whole.clone(), value("second")),
                (whole + number(instant), value("first")),
            ];
            delayed(Kind::Pwl)
                .with_value("points", Some(Value::Points(points)))
                .with("repeat_from", number(instant))
        }
        _ => {
            let points = wave.get("rows").and_then(|rows| match rows {
                Value::Rows(rows) => Some(rows.iter().map(|row| (number(row[0]), number(row[1]))).collect()),
                _ => None,
            });
            Item::new(Kind::Pwl, wave.span)
                .with_value("points", Some(Value::Points(points.unwrap_or_default())))
        }
    }
}
