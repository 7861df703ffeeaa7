//! Element cards: what each letter stands for, and the semiconductors, switches, couplings and instances.

use super::Parsed;
use super::algebra::{binary_with, call, named};
use super::command::Start;
use super::notes::Topic;
use super::outline::Sort;
use super::reader::{Fill, Reader};
use super::signal::{current, voltage};
use super::text::{Settings, Text};
use crate::expr::{Expr, Operator};
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// The settings that come next on a card. `tc=a,b` stands for `tc1=a tc2=b`.
pub(super) fn settings<'a>(card: &mut Text<'a>, settings: &mut Settings<'a>) -> Parsed {
    while card.is_at_key() {
        if card.peek() == "tc" {
            let key = card.word().unwrap_or(*card);
            card.eat_equals();
            let values = card.values(1, |_| false)?;
            if !(1..=2).contains(&values.len()) {
                return Err(key.mistake("`tc` takes one value or two"));
            }
            settings.0.extend(["tc1", "tc2"].map(|text| Text { text, at: key.at }).into_iter().zip(values));
        } else {
            settings.0.push(card.setting()?);
        }
    }
    Ok(())
}

fn unsupported(name: Text) -> crate::error::Mistake {
    let what = match name.text.as_bytes()[0] {
        b'a' => "code models",
        b'n' => "compiled device models",
        b'o' | b'p' | b't' | b'y' => "transmission lines",
        b'u' => "digital devices and distributed RC lines",
        b'z' => "MESFETs and IGBTs",
        b'+' => return name.mistake("this line continues nothing"),
        _ => {
            return name
                .mistake("this line is neither an element nor a command")
                .help("a comment starts with `*`");
        }
    };
    name.mistake(format!("`{}`: {what} are not supported", name.text))
        .help("the first letter of a name says what the element is; a comment starts with `*`")
}

impl<'a> Reader<'a> {
    pub fn element(&mut self, mut card: Text<'a>) -> Parsed {
        let name = card.need_word("the name of an element")?;
        let letter = char::from(name.text.as_bytes()[0]);
        let element = match letter {
            'r' | 'c' | 'l' => return self.passive(name, letter, card),
            'v' | 'i' => return self.source(name, letter, card),
            'k' => return self.coupling(name, card),
            'e' | 'f' | 'g' | 'h' | 'b' => self.controlled(name, letter, card)?,
            'd' => self.device(name, Kind::Diode, &["anode", "cathode"], card)?,
            'q' => self.device(name, Kind::Transistor, &["collector", "base", "emitter"], card)?,
            'j' => self.device(name, Kind::Jfet, &["drain", "gate", "source"], card)?,
            'm' => self.device(name, Kind::Mosfet, &["drain", "gate", "source", "bulk"], card)?,
            's' | 'w' => self.switch(name, letter, card)?,
            'x' => self.instance(name, card)?,
            _ => return Err(unsupported(name)),
        };
        self.add(name.name(), element);
        Ok(())
    }

    /// An element's own temperature, from `temp` or `dtemp`.
    pub fn own_temperature(&mut self, settings: &mut Settings) -> Parsed<Option<Expr>> {
        let rise = self.take(settings, &["dtemp"])?.filter(|rise| rise.literal() != Some(0.0));
        let absolute = self.take(settings, &["temp"])?.map(|degrees| call("celsius", [degrees]));
        Ok(absolute.or(rise.map(|rise| named("temperature", rise.span) + rise)))
    }

    /// A length, or with `power` 2 an area, in the unit that `.options scale` sets.
    pub fn scaled(&self, size: Expr, power: f64) -> Expr {
        match self.options.scale.clone() {
            Some(scale) if power == 1.0 => size * scale,
            Some(scale) if scale.literal().is_some() => size * scale.clone() * scale,
            Some(scale) => size * binary_with(Operator::Power, scale, power),
            None => size,
        }
    }

    fn device(&mut self, name: Text, kind: Kind, terminals: &[&str], mut card: Text<'a>) -> Parsed<Item> {
        let letter = char::from(name.text.as_bytes()[0]);
        let mut device = Item::new(kind, name.span());
        for terminal in terminals {
            let node = card.need_word("a node")?;
            if (card.is_done() || card.is_at_key()) && self.has_model(node.text) {
                self.use_model(node, letter)?;
                return Err(
                    node.mistake(format!("a node is missing: this element has {}", terminals.join(", ")))
                );
            }
            device = device.with_name(terminal, node.name());
        }
        let mut model = card.need_word("a model")?;
        if kind == Kind::Transistor && self.has_model(card.peek()) && !card.is_at_key() {
            // PSpice puts a named substrate in square brackets.
            let node =
                model.text.strip_prefix('[').and_then(|node| node.strip_suffix(']')).unwrap_or(model.text);
            device = device.with_name("substrate", Name::new(node, model.span()));
            model = card.need_word("a model")?;
        }
        let part = self.use_model(model, letter)?;
        let mut given = part.settings.clone();
        while !card.is_done() {
            if card.peek() == "ic" {
                self.junction_start(name, &mut card)?;
            } else if card.is_at_key() {
                given.0.push(card.setting()?);
            } else if !card.eat("off") {
                if kind == Kind::Mosfet || device.get("area").is_some() {
                    card.finish()?;
                }
                device = device.with("area", self.constant(card.need_value("an area")?)?);
            }
        }
        device = device
            .with_name("part", Name::new(&part.name, model.span()))
            .with("temperature", self.own_temperature(&mut given)?)
            .with("copies", self.take(&mut given, &["m"])?);
        if kind != Kind::Mosfet {
            device = device.with("area", self.take(&mut given, &["area"])?);
            return self.refuse_rest(given, &["area", "m", "temp", "dtemp"]).map(|()| device);
        }
        const SIZES: [(&str, f64); 8] = [
            ("w", 1.0),
            ("l", 1.0),
            ("pd", 1.0),
            ("ps", 1.0),
            ("ad", 2.0),
            ("as", 2.0),
            ("nrd", 0.0),
            ("nrs", 0.0),
        ];
        for (field, power) in SIZES {
            let size = self
                .take(&mut given, &[field])?
                .map(|size| if power > 0.0 { self.scaled(size, power) } else { size });
            let default =
                || self.options.defaults.iter().rfind(|row| row.0 == field).map(|row| row.1.clone());
            device = device.with(field, size.or_else(default));
        }
        self.refuse_rest(given, &SIZES.map(|row| row.0)).map(|()| device)
    }

    /// The starting voltages of a semiconductor, which only `uic` would use.
    fn junction_start(&mut self, name: Text, card: &mut Text) -> Parsed {
        let key = card.word().unwrap_or(name);
        if self.start == Some(Start::GivenValues) {
            return Err(key
                .mistake("`ic=` is not supported on semiconductors")
                .help("give node voltages with `.ic`"));
        }
        card.eat_equals();
        self.notes.add(Topic::UnusedStart, name.text);
        card.values(1, |word| word == "off").map(drop)
    }

    fn switch(&mut self, name: Text, letter: char, mut card: Text<'a>) -> Parsed<Item> {
        let between = [card.node()?, card.node()?];
        let control = if letter == 's' { control_voltage(&mut card)? } else { control_current(&mut card)? };
        let model = card.need_word("a model")?;
        let part = self.use_model(model, letter)?;
        let closed = card.eat("on").then_some(Value::Flag(true));
        card.eat("off");
        let switch = Item::new(Kind::Switch, name.span())
            .with_names("between", between)
            .with("control", control)
            .with_name("part", Name::new(&part.name, model.span()))
            .with_value("closed", closed);
        self.with_copies(switch, card)
    }

    /// Reads the end of a card that may only say `m=`.
    pub fn with_copies(&mut self, element: Item, mut card: Text<'a>) -> Parsed<Item> {
        let mut given = Settings::default();
        settings(&mut card, &mut given)?;
        card.finish()?;
        let element = element.with("copies", self.take(&mut given, &["m"])?);
        self.refuse_rest(given, &["m"]).map(|()| element)
    }

    /// `k1 l1 l2 ... factor` couples every pair.
    fn coupling(&mut self, name: Text, mut card: Text) -> Parsed {
        const MOST_INDUCTORS: usize = 100;
        let mut inductors = vec![card.need_word("an inductor")?, card.need_word("a second inductor")?];
        let is_last = |mut card: Text| card.value().is_none() || card.is_done();
        while card.peek().starts_with('l') && !is_last(card) {
            inductors.extend(card.word());
        }
        if inductors.len() > MOST_INDUCTORS {
            return Err(name.mistake(format!("one line can couple at most {MOST_INDUCTORS} inductors")));
        }
        if card.is_at_key() && card.eat("k") {
            card.eat_equals();
        }
        let factor = self.constant(card.need_value("the coupling factor")?)?;
        card.finish()?;
        for (position, first) in inductors.iter().enumerate() {
            for second in &inductors[position + 1..] {
                let mut name = name.name();
                if inductors.len() > 2 {
                    name.text = [&name.text, first.text, second.text].join("_");
                }
                let coupling = Item::new(Kind::Coupling, name.span).with("value", factor.clone());
                self.add(name, coupling.with_names("inductors", [first.name(), second.name()]));
            }
        }
        Ok(())
    }

    fn instance(&mut self, name: Text, mut card: Text<'a>) -> Parsed<Item> {
        let mut words = Vec::new();
        while !card.reaches_parameters()
            && let Some(word) = card.word()
        {
            words.push(word);
        }
        let of = words.pop().ok_or_else(|| card.lacks("a subcircuit"))?;
        let definition = self.outline.need(self.scope, Sort::Subcircuit, of)?;
        let mut instance = Item::new(Kind::Instance, name.span())
            .with_name("of", Name::new(self.use_subcircuit(&definition), of.span()))
            .with_names("pins", words.into_iter().map(Text::name).collect::<Vec<_>>());
        let mut bindings = Vec::new();
        while !card.is_done() {
            card.reaches_parameters();
            let (key, value) = card.binding()?;
            let value = self.constant(value)?;
            if key.text == "m" && self.outline.own(definition.inner, Sort::Parameter, "m").is_none() {
                instance = instance.with("copies", value);
            } else {
                bindings.push((Name::new(self.parameter_name(key.text), key.span()), value));
            }
        }
        Ok(instance.with_value("params", (!bindings.is_empty()).then_some(Value::Bindings(bindings))))
    }
}

pub(super) fn control_voltage(card: &mut Text) -> Parsed<Expr> {
    let (plus, minus) = (card.need_word("a controlling node")?, card.need_word("a second controlling node")?);
    Ok(voltage(plus.text, Some(minus.text), plus.span().to(minus.span())))
}

pub(super) fn control_current(card: &mut Text) -> Parsed<Expr> {
    card.need_word("the controlling source").map(|source| current(source.text, source.span()))
}
