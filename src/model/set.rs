//! Overriding a parameter, or a field of an element or part, by name.

use super::network::statements;
use super::schema::{Holds, Kind};
use super::{Item, Model, Name, Value};
use crate::error::{Mistake, Span};
use crate::expr::{self, Action, Expr, ExprKind, Native, Number, Unit, engineering};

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
    /// A field of one of the model's inputs.
    Input(usize, &'static str),
    PopulationSize(usize),
    PopulationParameter(usize, String),
    /// The weight or the delay.
    Projection(usize, &'static str),
    /// The starting value of a state of the model's own equations.
    Initial(String),
    /// A field of every transient.
    Run(&'static str),
    /// A field of the training, or of the item in one of its fields.
    Training(Option<&'static str>, &'static str),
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

/// Gives one of an item's `params` a value.
fn bind(item: &mut Item, name: &str, value: Expr) {
    let mut bindings = match item.remove("params") {
        Some(Value::Bindings(bindings)) => bindings,
        _ => Vec::new(),
    };
    bindings.retain(|(known, _)| known.text != name);
    bindings.push((Name::new(name, value.span), value));
    item.set("params", Value::Bindings(bindings));
}

impl Model {
    pub(crate) fn target(&self, name: &Name) -> Result<Target, Mistake> {
        let (top, text) = (&self.top, name.text.as_str());
        // A reader adds `_` to a name that is not free here.
        if let Some(target) =
            self.parameter_or_state(text).or_else(|| self.parameter_or_state(&format!("{text}_")))
        {
            return Ok(target);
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
        if let Some(input) = position(&self.inputs, owner) {
            let item = &self.inputs[input].1;
            return find(item)
                .map(|field| Target::Input(input, field))
                .ok_or_else(|| no_field(numeric_fields(item).collect()));
        }
        if let Some(population) = position(&self.network.populations, owner) {
            let params = self.neuron_parameters(population);
            return match position(params, field) {
                Some(parameter) => {
                    Ok(Target::PopulationParameter(population, params[parameter].0.text.clone()))
                }
                None if field == "size" => Ok(Target::PopulationSize(population)),
                None => Err(no_field(params.iter().map(|(name, _)| &*name.text).chain(["size"]).collect())),
            };
        }
        let is_named =
            |item: &Item| matches!(item.get("name"), Some(Value::Name(name)) if name.text == owner);
        if let Some(projection) = self.network.projections.iter().position(is_named) {
            let fields = ["weight", "delay"];
            return fields
                .into_iter()
                .find(|known| *known == field)
                .map(|field| Target::Projection(projection, field))
                .ok_or_else(|| no_field(fields.into()));
        }
        if let Some(training) = self.training.as_ref().filter(|_| owner == "train") {
            let inner = |part| {
                if let Value::Item(item) = training.get(part)? { Some((Some(part), &**item)) } else { None }
            };
            let parts =
                || [(None, training)].into_iter().chain(["task", "rule"].into_iter().filter_map(inner));
            return parts()
                .find_map(|(part, item)| Some(Target::Training(part, find(item)?)))
                .ok_or_else(|| no_field(parts().flat_map(|(_, item)| numeric_fields(item)).collect()));
        }
        if owner == "run" {
            if self.analyses.iter().all(|analysis| analysis.kind() != Kind::Transient) {
                return Err(Mistake::new(name.span, "the model has no transient to set this in")
                    .help("`--duration` adds one"));
            }
            let transient = Item::new(Kind::Transient, name.span);
            return find(&transient)
                .map(Target::Run)
                .ok_or_else(|| no_field(numeric_fields(&transient).collect()));
        }
        if let Some(setting) = numeric_fields(&self.settings).find(|known| *known == text) {
            return Ok(Target::Setting(setting));
        }
        let names = top.params.iter().map(|(name, _)| name).chain(
            top.elements
                .iter()
                .chain(&top.parts)
                .chain(&self.inputs)
                .chain(&self.network.populations)
                .map(|(name, _)| name),
        );
        let known = names
            .map(|name| name.text.as_str())
            .chain(self.own_states())
            .chain(numeric_fields(&self.settings).map(|name| name as &str));
        let what = if self.equations.is_some() { "parameter or state" } else { "parameter, element or part" };
        Err(Mistake::new(name.span, format!("the model has no {what} `{owner}`")).suggest(owner, known))
    }

    fn parameter_or_state(&self, name: &str) -> Option<Target> {
        let state = name.replace("(0)", "");
        let start = |known: &str| Target::Initial(known.into());
        let exact = self.own_states().find(|known| *known == state).map(start);
        let parameter = || position(&self.top.params, name).map(Target::Parameter);
        exact
            .or_else(parameter)
            .or_else(|| self.own_states().find(|known| known.eq_ignore_ascii_case(&state)).map(start))
    }

    fn own_states(&self) -> impl Iterator<Item = &str> {
        let equations = self.equations.iter().flat_map(|neuron| statements(neuron, "equations"));
        equations.filter(|equation| equation.action == Action::Derivative).map(|equation| &*equation.name)
    }

    /// The defaults of a population's neuron.
    fn neuron_parameters(&self, population: usize) -> &[(Name, Expr)] {
        let Some(Value::Name(name)) = self.network.populations[population].1.get("neuron") else {
            return &[];
        };
        match position(&self.network.neurons, &name.text)
            .and_then(|neuron| self.network.neurons[neuron].1.get("params"))
        {
            Some(Value::Bindings(params)) => params,
            _ => &[],
        }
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
            Target::Input(index, field) => of_field(&self.inputs[*index].1, field, None),
            Target::PopulationParameter(index, name) => {
                let params = self.neuron_parameters(*index);
                params[position(params, name)?].1.literal_unit()
            }
            Target::Initial(state) => self
                .initial
                .iter()
                .flatten()
                .find(|(signal, _)| signal.to_string() == *state)?
                .1
                .literal_unit(),
            Target::Projection(_, "delay") => Some(Unit::SECOND),
            Target::Run(field) => of_field(&Item::new(Kind::Transient, Span::NONE), field, None),
            Target::InstanceParameter(..)
            | Target::PopulationSize(_)
            | Target::Projection(..)
            | Target::Training(..) => None,
        }
    }

    /// The value of a parameter or a field, where it is a plain number or a constant parameter.
    pub(super) fn value_of(&self, target: &Target) -> Option<f64> {
        let top = &self.top;
        let (item, field) = match target {
            Target::Parameter(index) => {
                let parameters = super::flatten(self).0.parameters;
                return parameters
                    .iter()
                    .find(|(name, _)| *name == top.params[*index].0.text)?
                    .1
                    .term
                    .constant();
            }
            Target::Part(index, field) => (&top.parts[*index].1, *field),
            Target::Element(index, field) => (&top.elements[*index].1, *field),
            Target::Source(index) => {
                (wave(&top.elements[*index].1).filter(|wave| wave.kind() == Kind::Dc)?, "value")
            }
            Target::Projection(index, field) => (&self.network.projections[*index], *field),
            _ => return None,
        };
        if let Value::Expr(value) = item.get(field)? { value.literal() } else { None }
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
            Target::InstanceParameter(index, name) => bind(&mut top.elements[*index].1, name, value),
            Target::PopulationParameter(index, name) => {
                bind(&mut self.network.populations[*index].1, name, value)
            }
            Target::PopulationSize(index) => {
                drop(self.network.populations[*index].1.set("size", Value::Expr(value)))
            }
            Target::Projection(index, field) => {
                drop(self.network.projections[*index].set(field, Value::Expr(value)))
            }
            Target::Input(index, field) => drop(self.inputs[*index].1.set(field, Value::Expr(value))),
            Target::Initial(state) => {
                let initial = self.initial.get_or_insert_default();
                initial.retain(|(signal, _)| signal.to_string() != *state);
                initial.push((Expr::name(state, value.span), value));
            }
            Target::Training(part, field) => {
                let training = self.training.as_mut().expect("the target was found in it");
                match part.and_then(|part| training.remove(part).map(|item| (part, item))) {
                    Some((part, Value::Item(mut item))) => {
                        item.set(field, Value::Expr(value));
                        training.set(part, Value::Item(item))
                    }
                    _ => training.set(field, Value::Expr(value)),
                };
            }
            Target::Run(field) => {
                for transient in
                    self.analyses.iter_mut().filter(|analysis| analysis.kind() == Kind::Transient)
                {
                    transient.set(field, Value::Expr(value.clone()));
                }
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
        self.assign(&Target::Run("duration"), duration);
        Ok(())
    }

    /// A plain number given to a parameter takes the unit that the model gave it.
    pub(crate) fn override_value(&mut self, name: &str, value: &str) -> Result<(), Mistake> {
        let (name, parsed) = self.parse_setting(name, value);
        let is_taken = || self.sets.is_empty() && self.target(&name).is_ok();
        if !name.text.eq_ignore_ascii_case("set") || is_taken() {
            return self.override_with(&name, parsed);
        }
        let Some(set) = position(&self.sets, value.trim()) else {
            let mistake = Mistake::new(name.span, format!("the model has no set `{}`", value.trim()));
            return Err(mistake.suggest(value.trim(), self.sets.iter().map(|(name, _)| &*name.text)));
        };
        self.sets[set]
            .1
            .clone()
            .into_iter()
            .try_for_each(|(name, value)| self.override_with(&name, Ok(value)))
    }

    pub(super) fn override_with(&mut self, name: &Name, value: Result<Expr, Mistake>) -> Result<(), Mistake> {
        let (target, mut value) = (self.target(name)?, value?);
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
                let message = expected.misfit(&format!("`{}`", name.text), found);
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
        self.stop_varying(&target);
        Ok(())
    }
}
