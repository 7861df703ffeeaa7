//! Independent sources and their waves.

use super::Parsed;
use super::algebra::{binary_with, call, is_positive};
use super::element::settings;
use super::notes::Topic;
use super::reader::{Fill, Reader};
use super::text::{Settings, Text};
use crate::error::Mistake;
use crate::expr::{Expr, Operator};
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// SPICE's name for each wave, and its fields in SPICE's order.
pub(super) const WAVES: [(&str, Kind, &[&str]); 5] = [
    ("pulse", Kind::Pulse, &["low", "high", "delay", "rise", "fall", "width", "period", "count"]),
    ("sin", Kind::Sine, &["offset", "amplitude", "frequency", "delay", "damping", "phase_deg"]),
    ("sine", Kind::Sine, &["offset", "amplitude", "frequency", "delay", "damping", "phase_deg"]),
    ("exp", Kind::Exp, &["low", "high", "delay", "rise_tau", "fall_delay", "fall_tau"]),
    (
        "sffm",
        Kind::Fm,
        &["offset", "amplitude", "carrier", "index", "frequency", "carrier_phase_deg", "phase_deg"],
    ),
];

const UNSUPPORTED: [&str; 6] = ["am", "trnoise", "trrandom", "external", "portnum", "wavefile"];

fn is_keyword(word: &str) -> bool {
    matches!(word, "dc" | "ac" | "pwl" | "distof1" | "distof2" | "repeat")
        || WAVES.iter().any(|row| row.0 == word)
        || UNSUPPORTED.contains(&word)
}

/// A `Voltage` or a `Current`. SPICE's current flows from the first node through the source to the second.
pub(super) fn source(kind: Kind, name: Text, [first, second]: [Name; 2], wave: Item) -> Item {
    let source = Item::new(kind, name.span());
    let fields = source.schema.fields;
    source.with_name(fields[0].name, first).with_name(fields[1].name, second).with_item("wave", wave)
}

fn nonzero(value: Option<Expr>) -> Option<Expr> {
    value.filter(|value| value.literal() != Some(0.0))
}

impl<'a> Reader<'a> {
    pub fn source(&mut self, name: Text, letter: char, mut card: Text<'a>) -> Parsed {
        let nodes = [card.node()?, card.node()?];
        let (mut dc, mut ac, mut wave, mut given) = (None, Vec::new(), None, Settings::default());
        while !card.is_done() {
            let mut rest = card;
            let keyword = rest.word().filter(|word| is_keyword(word.text));
            let Some(keyword) = keyword else {
                if card.is_at_key() {
                    given.0.push(card.setting()?);
                } else if dc.is_none() && wave.is_none() {
                    dc = Some(self.constant(card.need_value("a value")?)?);
                } else {
                    card.finish()?;
                }
                continue;
            };
            card = rest;
            card.eat_equals();
            match keyword.text {
                "dc" if card.is_done() || is_keyword(card.peek()) => {}
                "dc" if dc.is_none() => dc = Some(self.constant(card.need_value("a value")?)?),
                "ac" => ac = self.phasor(keyword, &mut card)?,
                "distof1" | "distof2" => drop(card.values(1, is_keyword)?),
                other if UNSUPPORTED.contains(&other) || other == "repeat" => {
                    return Err(keyword.mistake(format!("`{other}` is not supported on a source")));
                }
                _ if wave.is_some() || keyword.text == "dc" => {
                    return Err(keyword.mistake("this source has a value already"));
                }
                "pwl" => wave = Some(self.polyline(keyword, &mut card, &mut given)?),
                _ => wave = Some(self.wave(name, keyword, &mut card)?),
            }
        }
        let wave = wave.unwrap_or_else(|| {
            let level = dc.take().unwrap_or(Expr::number(0.0, name.span()));
            Item::new(Kind::Dc, level.span).with("value", level)
        });
        let copies = self.take(&mut given, &["m"])?;
        let nodes = self.parasitics(name, nodes, &copies, &mut given)?;
        self.refuse_rest(given, &["dc", "ac", "m", "rser"])?;
        let mut ac = ac.into_iter();
        let source = source(if letter == 'v' { Kind::Voltage } else { Kind::Current }, name, nodes, wave)
            .with("dc", dc)
            .with("ac", nonzero(ac.next()))
            .with("ac_phase_deg", nonzero(ac.next()));
        self.add(name.name(), source.with("copies", copies));
        Ok(())
    }

    /// The magnitude, which is 1 if not given, and perhaps the phase.
    fn phasor(&mut self, keyword: Text, card: &mut Text) -> Parsed<Vec<Expr>> {
        let mut values = Vec::new();
        while values.len() < 2 && !card.is_done() && !card.is_at_key() && !is_keyword(card.peek()) {
            values.push(self.constant(card.need_value("a value")?)?);
        }
        Ok(if values.is_empty() { vec![Expr::number(1.0, keyword.span())] } else { values })
    }

    /// The print step (0) or the end (1) of the transients. Without any, only the wave's first value matters.
    fn clock(&self, which: usize, wave: Text) -> Parsed<Expr> {
        let Some((first, others)) = self.clocks.split_first() else {
            return Ok(Expr::number([1e-9, 1.0][which], wave.span()));
        };
        if others.iter().any(|other| other[which].to_string() != first[which].to_string()) {
            return Err(wave
                .mistake("this wave takes a default from `.tran`, but the transients differ")
                .help("give every time in it, and none as zero"));
        }
        Ok(Expr { span: wave.span(), ..first[which].clone() })
    }

    fn wave(&mut self, name: Text, keyword: Text, card: &mut Text) -> Parsed<Item> {
        let &(_, kind, fields) = WAVES.iter().find(|row| row.0 == keyword.text).expect("the caller knows it");
        let values = self.constants(card.values(1, is_keyword)?)?;
        if !(2..=fields.len()).contains(&values.len()) {
            let message = format!("`{}` takes from 2 to {} values", keyword.text, fields.len());
            return Err(keyword.mistake(message).help(format!("they are {}", fields.join(", "))));
        }
        let value =
            |field| fields.iter().position(|known| *known == field).and_then(|at| values.get(at).cloned());
        let given = |field| nonzero(value(field));
        let step = || self.clock(0, keyword);
        let mut wave = Item::new(kind, keyword.span());
        for (position, &field) in fields.iter().enumerate() {
            let filled = match (kind, field) {
                _ if position < 2 => value(field),
                (Kind::Pulse, "rise" | "fall") | (Kind::Exp, "rise_tau" | "fall_tau") => match given(field) {
                    None if field == "fall" && given("width").is_none() => None,
                    None => Some(step()?),
                    Some(time) if time.literal().is_some() || is_positive(&time) => Some(time),
                    // The parameters may make it zero.
                    Some(time) => Some(match step() {
                        Ok(step) => {
                            call("if", [binary_with(Operator::Greater, time.clone(), 0.0), time, step])
                        }
                        Err(_) => time,
                    }),
                },
                (Kind::Pulse, "width") => given(field).or(given("period")),
                (Kind::Exp, "delay") => Some(given(field).map_or_else(step, Ok)?),
                (Kind::Exp, "fall_delay") => Some(match given(field) {
                    Some(time) => time,
                    None => given("delay").map_or_else(step, Ok)? + step()?,
                }),
                (_, "frequency" | "carrier") => Some(match given(field) {
                    Some(frequency) => frequency,
                    None => Expr::number(1.0, keyword.span()) / self.clock(1, keyword)?,
                }),
                (_, "index") => Some(value(field).unwrap_or(Expr::number(0.0, keyword.span()))),
                _ => given(field),
            };
            wave = wave.with(field, filled);
        }
        if kind == Kind::Pulse && value("width").is_some() && given("width").is_none() {
            self.notes.add(Topic::ZeroWidth, name.text);
        }
        Ok(wave)
    }

    fn polyline(&mut self, keyword: Text, card: &mut Text<'a>, given: &mut Settings<'a>) -> Parsed<Item> {
        if card.peek() == "file" {
            return Err(card
                .lacks("points")
                .help("points cannot be read from a file; `.include` a whole source"));
        }
        let texts = card.values(2, |word| is_keyword(word) || matches!(word, "r" | "td"))?;
        if texts.is_empty() || texts.len() % 2 == 1 {
            return Err(Mistake::new(
                texts.last().unwrap_or(&keyword).span(),
                "`pwl` takes pairs of a time and a level",
            ));
        }
        let mut points: Vec<(Expr, Expr)> = Vec::with_capacity(texts.len() / 2);
        for pair in texts.chunks(2) {
            if pair[0].text.starts_with('+') && !points.is_empty() {
                let mistake = pair[0]
                    .mistake("LTspice counts a time with `+` from the one before, and ngspice from zero");
                return Err(mistake.help("write the time from zero, with no sign"));
            }
            points.push((self.constant(pair[0])?, self.constant(pair[1])?));
        }
        while matches!(card.peek(), "r" | "td") {
            given.0.push(card.setting()?);
        }
        settings(card, given)?;
        let repeat = self.take(given, &["r"])?.filter(|from| from.literal() != Some(-1.0));
        Ok(Item::new(Kind::Pwl, keyword.span())
            .with_value("points", Some(Value::Points(points)))
            .with("repeat_from", repeat)
            .with("delay", nonzero(self.take(given, &["td"])?)))
    }
}
