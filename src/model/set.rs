//! Overriding a parameter, or a field of an element or part, by name.

use super::schema::{Holds, Kind};
use super::{Item, Model, Name, Value};
use crate::error::{Mistake, Span};
use crate::expr::{self, Expr, ExprKind, Native, Number, Unit, engineering};

/// What a name given to `--set` refers to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Parameter(usize),
    Setting(&'static str),
    Part(usize, &'static str),
    Element(usize, &'static str),
    Wave(usize, &'static str),
    /// The steady level of a source.
    Source(usize),
    InstanceParameter(usize, String),
}

/// SPICE names have no case, so a name that matches nothing exactly may match in another case.
fn position<T>(entries: &[(Name, T)], name: &str) -> Option<usize> {
    let exact = entries.iter().position(|(known, _)| known.text == name);
    exact.or_else(|| entries.iter().position(|(known, _)| known.text.eq_ignore_ascii_case(name)))
}

fn numeric_fields(item: &Item) -> impl Iterator<Item = &'static str> + use<> {
    item.schema
        .fields
        .iter()
        .filter(|field| matches!(field.holds, Holds::Constant(..) | Holds::Varying(..)))
        .map(|field| field.name)
}

fn wave(item: &Item) -> Option<&Item> {
    match item.schema.index("wave").and_then(|_| item.get("wave")) {
        Some(Value::Item(wave)) => Some(wave),
        _ => None,
    }
}

impl Model {
    pub(crate) fn target(&self, name: &Name) -> Result<Target, Mistake> {
        let (top, text) = (&self.top, name.text.as_str());
        if let Some(parameter) = position(&top.params, text) {
            return Ok(Target::Parameter(parameter));
        }
        let (owner, field) = match text.rsplit_once('.') {
            Some(split) if position(&top.elements, text).is_none() => split,
            _ => (text, "value"),
        };
        let find = |item: &Item| numeric_fields(item).find(|known| known.eq_ignore_ascii_case(field));
        let no_field = |known: Vec<&str>| {
            Mistake::new(name.span, format!("`{owner}` has no value `{field}`")).suggest(field, known)
        };
        let part = position(&top.parts, owner).map(|part| (part, &top.parts[part].1));
        if let Some(element) = position(&top.elements, owner) {
            let item = &top.elements[element].1;
            let target = match (item.kind(), field) {
                (Kind::Voltage | Kind::Current, "value") => Some(Target::Source(element)),
                (Kind::Potentiometer, "value") => Some(Target::Element(element, "position")),
                (Kind::Instance, field) if field != "value" && field != "copies" => {
                    let Some(Value::Name(of)) = item.get("of") else { return Err(no_field(Vec::new())) };
                    let params = position(&top.subcircuits, &of.text)
                        .map_or(&[][..], |block| &top.subcircuits[block].1.params);
                    let known = position(params, field).map_or(field, |parameter| &params[parameter].0.text);
                    Some(Target::InstanceParameter(element, known.into()))
                }
                _ => find(item).map(|field| Target::Element(element, field)),
            };
            let target = target.or_else(|| Some(Target::Wave(element, find(wave(item)?)?)));
            if target.is_some() || part.is_none() {
                return target.ok_or_else(|| {
                    no_field(
                        numeric_fields(item).chain(wave(item).into_iter().flat_map(numeric_fields)).collect(),
                    )
                });
            }
        }
        if let Some((part, item)) = part {
            return find(item)
                .map(|field| Target::Part(part, field))
                .ok_or_else(|| no_field(numeric_fields(item).collect()));
        }
        if let Some(setting) = numeric_fields(&self.settings).find(|known| *known == text) {
            return Ok(Target::Setting(setting));
        }
        let names = top
            .params
            .iter()
            .map(|(name, _)| name)
            .chain(top.elements.iter().chain(&top.parts).map(|(name, _)| name));
        let known = names
            .map(|name| name.text.as_str())
            .chain(numeric_fields(&self.settings).map(|name| name as &str));
        Err(Mistake::new(name.span, format!("the model has no parameter, element or part `{owner}`"))
            .suggest(owner, known))
    }

    /// The unit of a target, where it is stated.
    pub(crate) fn unit_of(&self, target: &Target) -> Option<Unit> {
        let of_field =
            |item: &Item, field, level| item.schema.fields[item.schema.expect_index(field)].holds.unit(level);
        let element = |index: &usize| &self.top.elements[*index].1;
        match target {
            Target::Parameter(index) => self.top.params[*index].1.literal_unit(),
            Target::Setting(field) => of_field(&self.settings, field, None),
            Target::Part(index, field) => of_field(&self.top.parts[*index].1, field, None),
            Target::Element(index, field) => of_field(element(index), field, None),
            Target::Source(index) => of_field(element(index), "dc", None),
            Target::Wave(index, field) => {
                of_field(wave(element(index))?, field, of_field(element(index), "dc", None))
            }
            Target::InstanceParameter(..) => None,
        }
    }

    pub(crate) fn assign(&mut self, target: &Target, value: Expr) {
        let top = &mut self.top;
        match target {
            Target::Parameter(index) => top.params[*index].1 = value,
            Target::Setting(field) => drop(self.settings.set(field, Value::Expr(value))),
            Target::Part(index, field) => drop(top.parts[*index].1.set(field, Value::Expr(value))),
            Target::Element(index, field) => drop(top.elements[*index].1.set(field, Value::Expr(value))),
            Target::Source(index) | Target::Wave(index, _) => {
                let source = &mut top.elements[*index].1;
                let (mut wave, field) = match (target, wave(source)) {
                    (Target::Wave(_, field), Some(wave)) => (wave.clone(), *field),
                    _ => {
                        source.remove("dc");
                        (Item::new(Kind::Dc, value.span), "value")
                    }
                };
                wave.set(field, Value::Expr(value));
                source.set("wave", Value::Item(Box::new(wave)));
            }
            Target::InstanceParameter(index, name) => {
                let instance = &mut top.elements[*index].1;
                let mut bindings = match instance.remove("params") {
                    Some(Value::Bindings(bindings)) => bindings,
                    _ => Vec::new(),
                };
                bindings.retain(|(known, _)| known.text != *name);
                bindings.push((Name::new(name, value.span), value));
                instance.set("params", Value::Bindings(bindings));
            }
        }
    }

    /// Registers `name=value` as a source text and parses the value.
    fn parse_setting(&mut self, name: &str, value: &str) -> (Name, Result<Expr, Mistake>) {
        let offset = self.sources.add("setting", format!("{name}={value}").into());
        (
            Name::new(name.trim(), Span::new(offset, name.len())),
            expr::parse(value, offset + name.len() + 1, &mut Native),
        )
    }

    pub(crate) fn override_duration(&mut self, duration: &str) -> Result<(), Mistake> {
        let duration = self.parse_setting("duration", duration).1?;
        if self.analyses.iter().all(|analysis| analysis.kind() != Kind::Transient) {
            self.analyses.push(Item::new(Kind::Transient, duration.span));
        }
        for transient in self.analyses.iter_mut().filter(|analysis| analysis.kind() == Kind::Transient) {
            transient.set("duration", Value::Expr(duration.clone()));
        }
        Ok(())
    }

    /// A plain number given to a parameter takes the unit that the model gave it.
    pub(crate) fn override_value(&mut self, name: &str, value: &str) -> Result<(), Mistake> {
        let (name, value) = self.parse_setting(name, value);
        let (target, mut value) = (self.target(&name)?, value?);
        if let Target::Source(index) = target
            && let Some(wave) = wave(&self.top.elements[index].1).filter(|wave| wave.kind() != Kind::Dc)
        {
            let fields: Vec<_> =
                numeric_fields(wave).filter(|field| *field != "value").chain(["dc"]).collect();
            let mistake =
                Mistake::new(name.span, format!("`{}` is not steady, so it has no one value", name.text));
            return Err(mistake.help(format!("add one of its fields after a dot: {}", fields.join(", "))));
        }
        match (self.unit_of(&target), value.literal_unit(), value.literal()) {
            (Some(expected), Some(found), _) if expected != found => {
                let message = format!(
                    "`{}` must be {}, but this is {}",
                    name.text,
                    expected.describe(),
                    found.describe()
                );
                return Err(Mistake::new(value.span, message));
            }
            (Some(unit), None, Some(number)) if unit != Unit::METRE && unit.symbol().is_some() => {
                let (digits, prefix) = engineering(number, None);
                let spelling = Some(format!("{digits} {prefix}{unit}").into());
                value.kind = ExprKind::Number(Number { value: number, unit: Some(unit), spelling });
            }
            _ => {}
        }
        self.assign(&target, value);
        Ok(())
    }
}
