//! A [`Model`] as RON that is pleasant to edit and reads back to the same values.

use std::fmt::Write;

use super::{VERSION, rows};
use crate::expr::{Expr, Unit, engineering, plain_number};
use crate::model::schema::{Holds, Kind};
use crate::model::{Assignment, Block, Item, Model, Name, NetworkSection, Value};

pub(crate) fn write(model: &Model) -> String {
    let mut writer = Writer { text: String::new(), depth: 0, defined: Vec::new() };
    collect_names(&model.top, &mut writer.defined);
    writer.defined.extend(model.inputs.iter().map(|(name, _)| &*name.text));
    if let Some(Value::Statements(equations)) =
        model.equations.as_ref().and_then(|neuron| neuron.get("equations"))
    {
        writer.defined.extend(equations.list.iter().map(|equation| &*equation.name));
    }
    writer.section("Model(", ")", |writer| {
        writer.line(format_args!("version: {VERSION},"));
        writer.line(format_args!("title: {},", quoted(&model.title)));
        if model.seed != 0 {
            writer.line(format_args!("seed: {},", model.seed));
        }
        writer.definitions(&model.top);
        writer.map("sets", &model.sets, |writer, (name, set)| (name.text.clone(), writer.bindings(set)));
        writer.items("inputs", &model.inputs);
        model.equations.iter().for_each(|neuron| writer.lines(neuron));
        writer.network(&model.network);
        if !(model.top.elements.is_empty() && model.top.subcircuits.is_empty())
            || (model.equations.is_none() && model.network.is_empty() && model.training.is_none())
        {
            writer.section("circuit: (", "),", |writer| {
                writer.lines(&model.settings);
                writer.list("globals", &model.globals);
                writer.contents(&model.top);
            });
        }
        match model.initial.as_deref() {
            Some([]) => writer.line(format_args!("initial: {{}},")),
            initial => writer.assignments("initial", initial.unwrap_or_default()),
        }
        writer.assignments("hold", &model.hold);
        writer.assignments("guess", &model.guess);
        if !model.record.is_empty() {
            let signals: Vec<_> = model.record.iter().map(|signal| quoted(&signal.to_string())).collect();
            writer.line(format_args!("record: [{}],", signals.join(", ")));
        }
        writer.items("measures", &model.measures);
        writer.analyses(&model.analyses);
        model
            .training
            .iter()
            .for_each(|training| writer.section("train: (", "),", |writer| writer.lines(training)));
        if let Some(study) = model.study.as_ref().map(|study| writer.item(study, None)) {
            writer.line(format_args!("study: {study},"));
        }
    });
    writer.text
}

/// The short parameter names, which are the ones that a unit could be mistaken for.
fn collect_names<'a>(block: &'a Block, names: &mut Vec<&'a str>) {
    for (name, _) in &block.params {
        if name.text.len() <= 4 && name.text.chars().all(char::is_alphabetic) && !names.contains(&&*name.text)
        {
            names.push(&name.text);
        }
    }
    for (_, inner) in &block.subcircuits {
        collect_names(inner, names);
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.escape_debug())
}

fn quoted_list(names: &[Name]) -> String {
    names.iter().map(|name| quoted(&name.text)).collect::<Vec<_>>().join(", ")
}

struct Writer<'a> {
    text: String,
    depth: usize,
    defined: Vec<&'a str>,
}

impl Writer<'_> {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{:indent$}{line}", "", indent = 4 * self.depth)
            .expect("a string takes any text");
    }

    fn section(&mut self, open: &str, close: &str, body: impl FnOnce(&mut Self)) {
        self.line(format_args!("{open}"));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line(format_args!("{close}"));
    }

    fn map<T>(&mut self, field: &str, entries: &[T], entry: impl Fn(&Self, &T) -> (String, String)) {
        if !entries.is_empty() {
            self.section(&format!("{field}: {{"), "},", |writer| {
                for (key, value) in entries.iter().map(|each| entry(writer, each)).collect::<Vec<_>>() {
                    writer.line(format_args!("{}: {value},", quoted(&key)));
                }
            });
        }
    }

    fn list(&mut self, field: &str, names: &[Name]) {
        if !names.is_empty() {
            self.line(format_args!("{field}: [{}],", quoted_list(names)));
        }
    }

    fn items(&mut self, field: &str, items: &[(Name, Item)]) {
        self.map(field, items, |writer, (name, item)| (name.text.clone(), writer.item(item, None)));
    }

    fn assignments(&mut self, field: &str, assignments: &[Assignment]) {
        self.map(field, assignments, |writer, (signal, value)| {
            (signal.to_string(), writer.expr(value, None))
        });
    }

    fn definitions(&mut self, block: &Block) {
        self.map("params", &block.params, |writer, (name, value)| {
            (name.text.clone(), writer.expr(value, None))
        });
        self.map("functions", &block.functions, |writer, (name, function)| {
            (format!("{}({})", name.text, function.arguments.join(", ")), writer.expr(&function.body, None))
        });
    }

    fn contents(&mut self, block: &Block) {
        self.items("parts", &block.parts);
        if !block.subcircuits.is_empty() {
            self.section("subcircuits: {", "},", |writer| {
                for (name, inner) in &block.subcircuits {
                    writer.section(&format!("{}: (", quoted(&name.text)), "),", |writer| {
                        writer.list("pins", &inner.pins);
                        writer.definitions(inner);
                        writer.contents(inner);
                        writer.assignments("initial", &inner.initial);
                    });
                }
            });
        }
        self.items("elements", &block.elements);
    }

    /// A field a line.
    fn lines(&mut self, item: &Item) {
        for field in self.fields(item, None) {
            self.line(format_args!("{field},"));
        }
    }

    fn network(&mut self, network: &NetworkSection) {
        if network.is_empty() {
            return;
        }
        self.section("network: (", "),", |writer| {
            for (field, items) in [("neurons", &network.neurons), ("synapses", &network.synapses)]
                .into_iter()
                .filter(|(_, items)| !items.is_empty())
            {
                writer.section(&format!("{field}: {{"), "},", |writer| {
                    for (name, item) in items {
                        writer.section(&format!("{}: (", quoted(&name.text)), "),", |writer| {
                            writer.lines(item)
                        });
                    }
                });
            }
            writer.map("populations", &network.populations, |writer, (name, item)| {
                (name.text.clone(), writer.record(item))
            });
            writer.section("projections: [", "],", |writer| {
                for projection in &network.projections {
                    writer.line(format_args!("{},", writer.record(projection)));
                }
            });
        });
    }

    fn analyses(&mut self, analyses: &[Item]) {
        match analyses {
            [] => {}
            [only] if only.kind() == Kind::Transient => {
                self.line(format_args!("run: ({}),", self.fields(only, None).join(", ")));
            }
            _ => self.section("analyses: [", "],", |writer| {
                for analysis in analyses {
                    writer.line(format_args!("{},", writer.item(analysis, None)));
                }
            }),
        }
    }

    /// A bare number gains a prefix, and the field's unit where no parameter could be mistaken for it.
    fn expr(&self, expr: &Expr, unit: Option<Unit>) -> String {
        let Some(value) = expr.literal().filter(|_| !expr.is_spelled()) else {
            return quoted(&expr.to_string());
        };
        let (digits, prefix) = engineering(value, None);
        let symbol =
            unit.and_then(Unit::symbol).map(|symbol| format!("{prefix}{}", symbol.replace('Ω', "Ohm")));
        match symbol {
            Some(symbol) if symbol != "m" && !self.defined.contains(&&*symbol) => {
                format!("\"{digits} {symbol}\"")
            }
            _ if prefix.is_empty() || (0.01..1000.0).contains(&value.abs()) => plain_number(value),
            _ => format!("\"{digits}{prefix}\""),
        }
    }

    fn item(&self, item: &Item, level: Option<Unit>) -> String {
        let name = item.schema.name;
        match (item.schema.fields, item.fields().next()) {
            ([], _) | ([_], None) => name.into(),
            ([_], Some((field, value))) => format!("{name}({})", self.value(value, field.holds, level)),
            _ => format!("{name}({})", self.fields(item, level).join(", ")),
        }
    }

    fn fields(&self, item: &Item, level: Option<Unit>) -> Vec<String> {
        item.fields()
            .map(|(field, value)| format!("{}: {}", field.name, self.value(value, field.holds, level)))
            .collect()
    }

    fn value(&self, value: &Value, holds: Holds, level: Option<Unit>) -> String {
        let unit = holds.unit(level);
        match value {
            Value::Name(name) => quoted(&name.text),
            Value::Names(names) if matches!(holds, Holds::Labels) => format!("[{}]", quoted_list(names)),
            Value::Names(names) => format!("({})", quoted_list(names)),
            Value::Expr(expr) => self.expr(expr, unit),
            Value::Points(points) => {
                let point = |(time, value): &(Expr, Expr)| {
                    format!("({}, {})", self.expr(time, Some(Unit::SECOND)), self.expr(value, unit))
                };
                format!("[{}]", points.iter().map(point).collect::<Vec<_>>().join(", "))
            }
            Value::Rows(table) => {
                rows::write(table, if let Holds::Rows(columns) = holds { columns } else { &[] })
            }
            Value::Flag(flag) => flag.to_string(),
            Value::Item(item) if matches!(holds, Holds::Record(_)) => self.record(item),
            Value::Items(items) => {
                let indent = "    ".repeat(self.depth);
                let line = |item| format!("{indent}    {},\n", self.record(item));
                format!("[\n{}{indent}]", items.iter().map(line).collect::<String>())
            }
            Value::Item(item) => self.item(item, unit),
            Value::Statements(statements) => format!(
                "\"{}\"",
                statements.text.replace('\\', "\\\\").replace('"', "\\\"").replace('\0', " ")
            ),
            Value::Bindings(bindings) => self.bindings(bindings),
        }
    }

    fn record(&self, item: &Item) -> String {
        format!("({})", self.fields(item, None).join(", "))
    }

    fn bindings(&self, bindings: &[(Name, Expr)]) -> String {
        let binding =
            |(name, value): &(Name, Expr)| format!("{}: {}", quoted(&name.text), self.expr(value, None));
        format!("{{ {} }}", bindings.iter().map(binding).collect::<Vec<_>>().join(", "))
    }
}
