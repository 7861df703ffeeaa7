//! Resistors, capacitors and inductors. Their models and parasitics fold into plain elements.

use super::Parsed;
use super::algebra::{call, named};
use super::command::Start;
use super::element::settings;
use super::expression::Place;
use super::notes::Topic;
use super::reader::{Fill, Reader};
use super::text::{Settings, Text};
use crate::expr::{Expr, ZERO_CELSIUS, is_name_letter};
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// ngspice turns a resistor into a behavioural source if its value mentions a signal or time.
fn place_of(value: Text) -> Place {
    let text = value.text;
    let is_signal =
        |(at, _)| !text[..at].ends_with(is_name_letter) && text[at + 1..].trim_start().starts_with('(');
    let varies =
        text.contains("time") || text.contains("temper") || text.match_indices(['v', 'i']).any(is_signal);
    if varies { Place::Behaviour } else { Place::Constant }
}

impl<'a> Reader<'a> {
    /// `name node node [value] [model] [value] settings`
    pub fn passive(&mut self, name: Text, letter: char, mut card: Text<'a>) -> Parsed {
        let (kind, keys) = match letter {
            'r' => (Kind::Resistor, ["r", "res", "resistance"]),
            'c' => (Kind::Capacitor, ["c", "cap", "capacitance"]),
            _ => (Kind::Inductor, ["l", "ind", "inductance"]),
        };
        let between = [card.node()?, card.node()?];
        let (mut text, mut part, mut given) = (None, None, Settings::default());
        while !card.is_done() {
            let word = card.peek();
            if keys.contains(&word) && card.is_at_key() {
                text = Some(card.binding()?.1);
            } else if card.is_at_key() {
                settings(&mut card, &mut given)?;
            } else if part.is_none() && self.has_model(word) && (text.is_some() || !self.has_parameter(word))
            {
                part = Some(self.use_model(card.need_word("a model")?, letter)?);
            } else if text.is_none() {
                text = Some(card.need_value("a value")?);
            } else if !card.eat("noiseless") {
                card.finish()
                    .map_err(|extra| extra.help("it is not a model, and a value has no spaces in it"))?;
            }
        }
        let mut model = part.as_ref().map(|part| part.settings.clone()).unwrap_or_default();
        let own =
            text.map(|text| self.expr(text, if letter == 'r' { place_of(text) } else { Place::Constant }));
        if let Some(text) = text.filter(|_| letter == 'c') {
            self.note_farads(text);
            // The voltage that it is rated for.
            given.take(&["v"]);
        }
        let (stated, drawn) =
            (self.take(&mut model, &keys)?, self.of_geometry(letter, &mut model, &mut given)?);
        // PSpice's models, which have the longer type names, hold a factor where ngspice's hold a default.
        let is_factor = part.is_some_and(|part| part.spice_type.len() > 1);
        let value = match (own.transpose()?, stated) {
            (Some(own), Some(factor)) if is_factor => own * factor,
            (own, stated) if letter == 'r' => {
                own.or(drawn).or(stated).ok_or_else(|| card.lacks("a value"))?
            }
            (own, stated) => own.or(stated).or(drawn).ok_or_else(|| card.lacks("a value"))?,
        };
        let value = self.take(&mut given, &["scale"])?.into_iter().fold(value, |value, scale| value * scale);
        let mut element = self.with_warming(Item::new(kind, name.span()), value, &mut model, &mut given)?;
        if letter != 'r'
            && let Some(start) = self.take(&mut given, &["ic"])?
        {
            match self.start {
                Some(Start::GivenValues) => element = element.with("initial", start),
                _ => self.notes.add(Topic::UnusedStart, name.text),
            }
        }
        let copies = self.take(&mut given, &["m"])?;
        let between = self.parasitics(name, between, &copies, &mut given)?;
        self.refuse_rest(model, &[keys[0], "tc1", "tc2", "tnom"])?;
        self.refuse_rest(given, &["m", "ic", "tc1", "tc2", "temp", "dtemp", "scale", "rser", "rpar"])?;
        self.add(name.name(), element.with_names("between", between).with("copies", copies));
        Ok(())
    }

    /// The value of a resistor or capacitor on a chip, from its length and width.
    fn of_geometry(
        &mut self,
        letter: char,
        model: &mut Settings,
        given: &mut Settings,
    ) -> Parsed<Option<Expr>> {
        if letter == 'l' || (model.0.is_empty() && given.0.is_empty()) {
            return Ok(None);
        }
        let mut side = |key, default, loss| {
            let own = self.take(given, &[key])?.map(|size| self.scaled(size, 1.0));
            let drawn = own.or(self.take(model, &[default, key][..1 + usize::from(key == "w")])?);
            let loss = self.take(model, &[loss])?.map(|loss| loss * if letter == 'r' { 2.0 } else { 1.0 });
            Ok((drawn, loss))
        };
        let sides = [side("l", "defl", "short")?, side("w", "defw", "narrow")?];
        let (sheet, rim) = match letter {
            'r' => (self.take(model, &["rsh"])?, None),
            _ => (self.take(model, &["cj"])?, self.take(model, &["cjsw"])?),
        };
        let Some(sheet) = sheet.filter(|sheet| sheet.literal() != Some(0.0)) else { return Ok(None) };
        if letter == 'c' && sides[0].0.is_none() {
            return Ok(None);
        }
        let [length, width] = sides.map(|(drawn, loss)| {
            loss.into_iter().fold(drawn.unwrap_or(Expr::number(10e-6, sheet.span)), |size, loss| size - loss)
        });
        Ok(Some(match rim {
            _ if letter == 'r' => sheet * length / width,
            Some(rim) => sheet * length.clone() * width.clone() + rim * 2.0 * (length + width),
            None => sheet * length * width,
        }))
    }

    /// Sets the value, which changes by `1 + tc1 ΔT + tc2 ΔT²`. Only a resistor has fields for that.
    fn with_warming(
        &mut self,
        element: Item,
        value: Expr,
        model: &mut Settings,
        given: &mut Settings,
    ) -> Parsed<Item> {
        let mut either = |key| Ok(self.take(given, &[key])?.or(self.take(model, &[key])?));
        let (linear, square) = (either("tc1")?, either("tc2")?);
        let nominal = self.take(model, &["tnom", "t_measured"])?.map(|degrees| call("celsius", [degrees]));
        let temperature = self.own_temperature(given)?;
        if linear.is_none() && square.is_none() {
            return Ok(element.with("value", value));
        }
        if element.kind() == Kind::Resistor && nominal.is_none() {
            return Ok(element
                .with("value", value)
                .with("tc1", linear)
                .with("tc2", square)
                .with("temperature", temperature));
        }
        let span = value.span;
        let nominal = nominal.unwrap_or_else(|| match self.model.settings.get("tnom") {
            Some(Value::Expr(nominal)) => nominal.clone(),
            _ => call("celsius", [Expr::number(27.0, span)]),
        });
        // Plain degrees, so that the factor has no unit.
        let degrees = |kelvin: Expr| match kelvin.operands() {
            [degrees] => degrees.clone(),
            _ => kelvin - ZERO_CELSIUS,
        };
        let rise = degrees(temperature.unwrap_or_else(|| named("temperature", span))) - degrees(nominal);
        let [linear, square] = [linear, square].map(|given| given.unwrap_or(Expr::number(0.0, span)));
        let factor = Expr::number(1.0, span) + (linear + square * rise.clone()) * rise;
        Ok(element.with("value", value * factor))
    }

    /// Adds the elements that LTspice's `rser` and the like stand for. Returns the nodes that are left for the
    /// element itself.
    pub fn parasitics(
        &mut self,
        name: Text,
        outer: [Name; 2],
        copies: &Option<Expr>,
        given: &mut Settings,
    ) -> Parsed<[Name; 2]> {
        const PARASITICS: [(&str, Kind); 4] = [
            ("rpar", Kind::Resistor),
            ("cpar", Kind::Capacitor),
            ("rser", Kind::Resistor),
            ("lser", Kind::Inductor),
        ];
        let mut ends = outer;
        for (key, kind) in PARASITICS {
            let Some(value) = self.take(given, &[key])?.filter(|value| value.literal() != Some(0.0)) else {
                continue;
            };
            let label = Name::new(format!("{key}_{}", name.text), value.span);
            let mut between = ends.clone();
            if key.ends_with("ser") {
                ends[1] = Name::new(format!("{}_{key}", name.text), value.span);
                between[0] = ends[1].clone();
            }
            let element = Item::new(kind, value.span).with_names("between", between).with("value", value);
            self.add(label, element.with("copies", copies.clone()));
        }
        Ok(ends)
    }
}
