//! A tree of RON text to a [`Model`], collecting every mistake on the way.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ron::error::SpannedError;
use ron::value::RawValue;
use serde::Deserialize;

use super::tree::{self, Entries, Shape, Tree, offset_in};
use super::{VERSION, network, rows};
use crate::error::{Error, Mistake, Mistakes, Result, Span, near_miss};
use crate::expr::{self, Expr, ExprKind, Function, Native, Statements, Unit};
use crate::formats::table;
use crate::model::catalog::{ANALYSES, ELEMENTS, MEASURES, PARTS, STUDIES, WAVES};
use crate::model::schema::{Holds, Kind, RowColumn};
use crate::model::{Assignment, Block, Item, Model, Name, Rows, Value};

const MODEL_FIELDS: [&str; 21] = [
    "version",
    "title",
    "seed",
    "params",
    "functions",
    "sets",
    "inputs",
    "equations",
    "spike",
    "events",
    "network",
    "circuit",
    "initial",
    "hold",
    "guess",
    "record",
    "measures",
    "run",
    "analyses",
    "train",
    "study",
];
const CIRCUIT_FIELDS: [&str; 4] = ["parts", "elements", "subcircuits", "globals"];
const SUBCIRCUIT_FIELDS: [&str; 7] =
    ["pins", "params", "functions", "parts", "elements", "subcircuits", "initial"];

fn shape_of(field: &str) -> Shape {
    match field {
        "params" | "functions" | "initial" | "hold" | "guess" => Shape::Map(&Shape::Raw),
        "parts" | "elements" | "measures" | "inputs" => Shape::Map(&Shape::Tagged),
        "sets" => Shape::Map(&Shape::Map(&Shape::Raw)),
        "subcircuits" => Shape::Map(&Shape::Record("Subcircuit", shape_of)),
        "record" | "pins" | "globals" => Shape::List(&Shape::Raw),
        "analyses" => Shape::List(&Shape::Tagged),
        "study" => Shape::Tagged,
        "network" => Shape::Record("Network", network::shape_of),
        "circuit" => Shape::Record("Circuit", shape_of),
        "run" => Shape::Record("Transient", |_| Shape::Raw),
        _ => Shape::Raw,
    }
}

/// Reads a model, with the mistakes that did not stop the reading; fails if the text is not RON.
pub(crate) fn read(path: &Path, text: &str) -> Result<(Model, Vec<Mistake>)> {
    // Only a line feed ends a comment or a line of a report.
    let text = &*if text.contains('\n') { Cow::Borrowed(text) } else { text.replace('\r', "\n").into() };
    let mut model = Model::default();
    model.sources.add(path.display().to_string(), text.into());
    let (whole, text) = (text, &*rows::blank_long(text));
    tree::check_size(text).map_err(|problem| Error::read(path, problem))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut reader = Reader { whole, folder, ..Reader::new(text, 0) };
    match tree::parse(text, Shape::Record("Model", shape_of)) {
        Ok(tree) => reader.model(&tree.entries, &mut model),
        Err(error) => return Err(model.sources.reject(vec![reader.syntax_mistake(text, &error)])),
    }
    network::add_library(&mut model);
    model.files = reader.tables;
    Ok((model, reader.mistakes))
}

pub(super) struct Reader<'a> {
    /// Where the text lies among the model's sources.
    offset: usize,
    /// The text with its long tables blanked out.
    source: &'a str,
    whole: &'a str,
    /// Where the names of files start from.
    folder: &'a Path,
    tables: Vec<PathBuf>,
    /// The unit of the source whose wave is being read.
    level: Option<Unit>,
    pub mistakes: Vec<Mistake>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a str, offset: usize) -> Self {
        Self {
            source,
            offset,
            whole: source,
            folder: Path::new(""),
            tables: Vec::new(),
            level: None,
            mistakes: Vec::new(),
        }
    }

    pub fn span(&self, part: &str) -> Span {
        Span::new(self.offset + offset_in(self.source, part), part.len())
    }

    fn report(&mut self, mistake: Mistake) {
        if self.mistakes.len() < Mistakes::LIMIT {
            self.mistakes.push(mistake);
        }
    }

    /// The part of `text` at which its parsing failed.
    fn culprit<'t>(text: &'t str, error: &SpannedError) -> &'t str {
        let offset = |position: ron::error::Position| {
            let line: usize = text.split_inclusive('\n').take(position.line - 1).map(str::len).sum();
            line + text[line..].chars().take(position.col - 1).map(char::len_utf8).sum::<usize>()
        };
        text[offset(error.span.start)..offset(error.span.end).max(offset(error.span.start))].trim_start()
    }

    pub fn syntax_mistake(&self, text: &str, error: &SpannedError) -> Mistake {
        let part = Self::culprit(text, error);
        if error.code == ron::Error::ExceededRecursionLimit {
            return Mistake::new(self.span(part), "brackets nest more than 60 deep here");
        }
        let mistake = Mistake::new(self.span(part), format!("this is not valid RON: {}", error.code));
        if text[offset_in(text, part)..]
            .starts_with(|letter: char| letter.is_alphabetic() || "“”'".contains(letter))
        {
            return mistake
                .help("fields end with a comma, and names and quantities stand in straight double quotes");
        }
        mistake
    }

    /// Parses raw text as a `T`, or reports that `expected` should stand there.
    fn typed<T: Deserialize<'a>>(&mut self, raw: &'a str, expected: &str) -> Option<T> {
        let parsed = ron::from_str(raw).ok();
        if parsed.is_none() {
            self.report(Mistake::new(self.span(raw.trim()), format!("expected {expected}")));
        }
        parsed
    }

    /// A string, or a whole number such as the node `0`.
    fn name(&mut self, raw: &'a str) -> Option<Name> {
        if let Ok(text) = ron::from_str::<&str>(raw) {
            return Some(Name::new(text, self.span(text)));
        }
        let text = match ron::from_str::<u64>(raw) {
            Ok(number) => number.to_string(),
            Err(_) => self.typed(raw, "a name in double quotes")?,
        };
        Some(Name::new(text, self.span(raw.trim())))
    }

    fn names(&mut self, raws: impl IntoIterator<Item = &'a str>) -> Vec<Name> {
        raws.into_iter().filter_map(|raw| self.name(raw)).collect()
    }

    fn parse(&mut self, text: &Name) -> Option<Expr> {
        expr::parse(&text.text, text.span.start as usize, &mut Native)
            .map_err(|mistake| self.report(mistake))
            .ok()
    }

    /// Where the text of a string starts. If it has escapes, places within it are only near.
    fn start_of(&self, raw: &str, text: &str) -> usize {
        self.span(raw).start as usize + raw.find(text).or_else(|| raw.find('"')).unwrap_or(0)
    }

    fn expr(&mut self, raw: &'a str) -> Option<Expr> {
        if raw.contains('"')
            && let Ok(text) = ron::from_str::<String>(raw)
        {
            let start = self.start_of(raw, &text);
            return self.parse(&Name::new(text, Span::new(start, 0)));
        }
        let value = self.typed(raw, "a number, or a quantity or expression in double quotes")?;
        Some(Expr::number(value, self.span(raw.trim())))
    }

    /// A value that could not be read still defines its name, so that its uses raise no further mistakes.
    fn bindings(&mut self, entries: &Entries<'a>) -> Vec<(Name, Expr)> {
        self.named(entries, |reader, tree| Some(reader.expr(tree.text).unwrap_or_else(Expr::mistaken)))
    }

    pub fn named<T>(
        &mut self,
        entries: &Entries<'a>,
        mut read: impl FnMut(&mut Self, &Tree<'a>) -> Option<T>,
    ) -> Vec<(Name, T)> {
        entries.iter().filter_map(|(key, tree)| self.name(key).zip(read(self, tree))).collect()
    }

    fn assignments(&mut self, entries: &Entries<'a>) -> Vec<Assignment> {
        entries.iter().filter_map(|(key, tree)| self.expr(key).zip(self.expr(tree.text))).collect()
    }

    fn functions(&mut self, entries: &Entries<'a>) -> Vec<(Name, Function)> {
        let mut functions = Vec::new();
        for (head, body) in self.assignments(entries) {
            let argument = |expr: &Expr| match &expr.kind {
                ExprKind::Name(name) => Some(name.clone()),
                _ => None,
            };
            if let ExprKind::Call(name, arguments) = &head.kind
                && let Some(arguments) = arguments.iter().map(argument).collect()
            {
                functions.push((Name::new(name, head.span), Function { arguments, body }));
            } else {
                self.report(Mistake::new(
                    head.span,
                    "expected a name with its arguments, such as `gain(x, y)`",
                ));
            }
        }
        functions
    }

    /// Reports repeated and unknown fields, and gives the rest.
    pub fn known<'t>(
        &mut self,
        entries: &'t [(&'a str, Tree<'a>)],
        owner: &str,
        fields: &[&'static str],
    ) -> Vec<(&'static str, &'t Tree<'a>)> {
        let mut found: Vec<(&'static str, &Tree)> = Vec::with_capacity(entries.len());
        for (key, tree) in entries {
            let exact =
                if key.is_empty() { fields.first() } else { fields.iter().find(|field| *field == key) };
            match exact {
                Some(field) if found.iter().any(|(earlier, _)| earlier == field) => {
                    self.report(Mistake::new(self.span(key), format!("the field `{key}` is given twice")));
                }
                Some(field) => found.push((field, tree)),
                None if key.is_empty() => {
                    self.report(Mistake::new(self.span(tree.text), format!("{owner} takes no value")));
                }
                None if self.mistakes.len() < Mistakes::LIMIT => {
                    let mistake = Mistake::new(self.span(key), format!("{owner} has no field `{key}`"));
                    self.report(mistake.suggest(key, fields.iter().copied()));
                }
                None => {}
            }
        }
        found
    }

    fn model(&mut self, entries: &Entries<'a>, model: &mut Model) {
        let fields = self.known(entries, "a model", &MODEL_FIELDS);
        model.damaged |= fields.len() < entries.len();
        for (field, tree) in fields {
            let entries = &tree.entries;
            match field {
                "version" => {
                    if self.typed::<u32>(tree.text, "a whole number").is_some_and(|version| version > VERSION)
                    {
                        let message = format!("this astable reads model files up to version {VERSION}");
                        self.report(Mistake::new(self.span(tree.text.trim()), message));
                    }
                }
                "title" => model.title = self.typed(tree.text, "text in double quotes").unwrap_or_default(),
                "seed" => {
                    model.seed = self.typed(tree.text, "a whole number, zero or more").unwrap_or_default()
                }
                "circuit" => self.circuit(entries, model),
                "network" => self.network(entries, model),
                "inputs" => {
                    model.inputs = self.named(entries, |reader, tree| reader.tagged(tree, WAVES));
                    model.damaged |= model.inputs.len() < entries.len();
                }
                "sets" => {
                    model.sets = self.named(entries, |reader, tree| Some(reader.bindings(&tree.entries)))
                }
                "equations" | "spike" | "events" => {
                    let neuron = model
                        .equations
                        .get_or_insert_with(|| Item::new(Kind::Neuron, self.span(tree.text.trim())));
                    self.field(neuron, field, tree.text);
                }
                "initial" => model.initial = Some(self.assignments(entries)),
                "hold" => model.hold = self.assignments(entries),
                "guess" => model.guess = self.assignments(entries),
                "record" => {
                    model.record = entries.iter().filter_map(|(_, tree)| self.expr(tree.text)).collect()
                }
                "measures" => {
                    model.measures = self.named(entries, |reader, tree| reader.tagged(tree, MEASURES))
                }
                "train" => {
                    model.training = self.record(Kind::Training, tree.text);
                    model.damaged |= model.training.is_none();
                }
                "study" => model.study = self.tagged(tree, STUDIES),
                "run" => {
                    model.analyses.insert(0, self.untagged(Kind::Transient, entries));
                }
                "analyses" => {
                    model.analyses.extend(entries.iter().filter_map(|(_, tree)| self.tagged(tree, ANALYSES)));
                }
                _ => model.damaged |= !self.block_field(field, entries, &mut model.top),
            }
        }
    }

    fn circuit(&mut self, entries: &Entries<'a>, model: &mut Model) {
        let names: Vec<_> = CIRCUIT_FIELDS.into_iter().chain(model.settings.schema.field_names()).collect();
        let fields = self.known(entries, "a circuit", &names);
        model.damaged |= fields.len() < entries.len();
        for (field, tree) in fields {
            if field == "globals" {
                model.globals = self.names(tree.entries.iter().map(|(_, tree)| tree.text));
            } else if CIRCUIT_FIELDS.contains(&field) {
                model.damaged |= !self.block_field(field, &tree.entries, &mut model.top);
            } else {
                self.field(&mut model.settings, field, tree.text);
            }
        }
    }

    /// Returns whether everything in the field was understood well enough for the model to be checked.
    fn block_field(&mut self, field: &str, entries: &Entries<'a>, block: &mut Block) -> bool {
        let mut whole = true;
        let read = match field {
            "pins" => replace(&mut block.pins, self.names(entries.iter().map(|(_, tree)| tree.text))),
            "params" => replace(&mut block.params, self.bindings(entries)),
            "functions" => replace(&mut block.functions, self.functions(entries)),
            "initial" => replace(&mut block.initial, self.assignments(entries)),
            "parts" => {
                replace(&mut block.parts, self.named(entries, |reader, tree| reader.tagged(tree, PARTS)))
            }
            "elements" => replace(
                &mut block.elements,
                self.named(entries, |reader, tree| reader.tagged(tree, ELEMENTS)),
            ),
            _ => {
                let subcircuits = self.named(entries, |reader, tree| {
                    let mut inner = Block::default();
                    let fields = reader.known(&tree.entries, "a subcircuit", &SUBCIRCUIT_FIELDS);
                    whole &= fields.len() == tree.entries.len();
                    for (field, tree) in fields {
                        whole &= reader.block_field(field, &tree.entries, &mut inner);
                    }
                    Some(inner)
                });
                replace(&mut block.subcircuits, subcircuits)
            }
        };
        whole && read == entries.len()
    }

    /// A misspelt kind is reported, and then read as the kind that it resembles.
    fn tagged(&mut self, tree: &Tree<'a>, kinds: &[Kind]) -> Option<Item> {
        let span = self.span(tree.text);
        let names = || kinds.iter().map(|kind| kind.schema().name);
        let mut name = tree.text;
        if !names().any(|known| known == name) {
            self.report(
                Mistake::new(span, format!("`{name}` is not a kind that can stand here"))
                    .suggest(name, names()),
            );
            name = near_miss(name, names())?;
        }
        let kind = kinds.iter().find(|kind| kind.schema().name == name)?;
        Some(self.item(*kind, span, &tree.entries))
    }

    pub fn item(&mut self, kind: Kind, span: Span, entries: &Entries<'a>) -> Item {
        let mut item = Item::new(kind, span);
        let names: Vec<_> = item.schema.field_names().collect();
        let fields = self.known(entries, &format!("`{}`", item.schema.name), &names);
        item.damaged = fields.len() < entries.len();
        for (field, tree) in fields {
            self.field(&mut item, field, tree.text);
        }
        // A misspelt field has been reported; reading it as meant keeps its nodes from looking unconnected.
        for (key, tree) in entries.iter().filter(|(key, _)| !names.contains(key)).take(Mistakes::LIMIT) {
            let unset = names.iter().copied().filter(|field| item.get(field).is_none());
            if let Some(field) = near_miss(key, unset) {
                self.field(&mut item, field, tree.text);
            }
        }
        self.name_columns(&mut item);
        item
    }

    /// A stored model holds a table's numbers, and must know its columns and its classes too.
    fn name_columns(&mut self, item: &mut Item) {
        let table = |(field, value): (&crate::model::schema::Field, &Value)| match value {
            Value::Rows(rows) => Some((field.name, rows.clone())),
            _ => None,
        };
        for (field, rows) in item.fields().filter_map(table).collect::<Vec<_>>() {
            let is_examples = item.kind() == Kind::Examples && field == "rows";
            for (field, names) in [("headings", &rows.headings), ("class_names", &rows.words)] {
                if is_examples && !names.is_empty() && item.get(field).is_none() {
                    item.set(field, Value::Name(Name::new(names.join(","), rows.span)));
                }
            }
            if let Some(word) = rows.words.first().filter(|_| !is_examples || item.get("targets").is_some()) {
                self.report(Mistake::new(
                    rows.span,
                    format!("in the last column of this table, `{word}` is not a number"),
                ));
            }
        }
    }

    pub fn field(&mut self, item: &mut Item, field: &str, raw: &'a str) {
        let holds = item.schema.fields.iter().find(|known| known.name == field).map(|known| known.holds);
        match holds.and_then(|holds| self.value(holds, raw)) {
            Some(value) => drop(item.set(field, value)),
            None => item.damaged = true,
        }
    }

    pub fn nested(&mut self, raw: &'a str, shape: Shape) -> Option<Tree<'a>> {
        tree::parse(raw, shape).map_err(|error| self.report(self.syntax_mistake(raw, &error))).ok()
    }

    /// A list of rows, or the name of a file that holds them.
    fn rows(&mut self, columns: &[RowColumn], raw: &'a str) -> Option<Rows> {
        let span = self.span(raw.trim());
        let raw = &self.whole[span.start as usize..span.end as usize];
        let within = |part: &str| Span::new(offset_in(self.whole, part), part.len());
        let read = match ron::from_str::<String>(raw) {
            Ok(name) => {
                let path = self.folder.join(name);
                self.tables.push(table::file_of(&path).into());
                table::read(&path, columns, self.level).map_err(|problem| Mistake::new(span, problem))
            }
            Err(_) => rows::read(raw, columns, self.level).map_err(|error| match &error.code {
                ron::Error::Message(problem) => Mistake::new(within(Self::culprit(raw, &error)), problem),
                _ => Mistake::new(span, r#"expected a list of rows such as [(0, 1), (2, 3)], or the name of a file in double quotes"#),
            }),
        };
        read.map(|rows| Rows { span, ..rows }).map_err(|mistake| self.report(mistake)).ok()
    }

    fn value(&mut self, holds: Holds, raw: &'a str) -> Option<Value> {
        Some(match holds {
            Holds::Node
            | Holds::Part(_)
            | Holds::Label
            | Holds::Choice(_)
            | Holds::Neurons
            | Holds::Projection => Value::Name(self.name(raw)?),
            Holds::NodePair | Holds::InductorPair => {
                let (first, second): (&RawValue, &RawValue) =
                    self.typed(raw, r#"a pair such as ("a", "b")"#)?;
                Value::Names(vec![self.name(first.get_ron())?, self.name(second.get_ron())?])
            }
            Holds::Labels => {
                let raws: Vec<&RawValue> = self.typed(raw, r#"a list such as ["a", "b"]"#)?;
                Value::Names(raws.into_iter().map(|raw| self.name(raw.get_ron())).collect::<Option<_>>()?)
            }
            Holds::Constant(..) | Holds::Varying(..) | Holds::Readings | Holds::Formula => {
                Value::Expr(self.expr(raw)?)
            }
            Holds::Record(kind) => {
                let record = self.record(kind, raw)?;
                Value::Item(Box::new(Some(record).filter(|record| !record.damaged)?))
            }
            Holds::Records(kind) => {
                let tree = self.nested(raw, Shape::List(&Shape::Raw))?;
                let records = tree.entries.iter().map(|(_, tree)| self.record(kind, tree.text));
                let records: Vec<_> = records.map(|record| record.filter(|record| !record.damaged)).collect();
                Value::Items(records.into_iter().collect::<Option<_>>()?)
            }
            Holds::Statements => {
                let text: String = self.typed(raw, "equations in double quotes")?;
                let mut mistakes = Vec::new();
                let statements = Statements::parse(&text, self.start_of(raw, &text), &mut mistakes);
                let is_whole = mistakes.is_empty();
                mistakes.into_iter().for_each(|mistake| self.report(mistake));
                is_whole.then(|| Value::Statements(Arc::new(statements)))?
            }
            Holds::Points => {
                let raws: Vec<(&RawValue, &RawValue)> =
                    self.typed(raw, r#"a list such as [(0, 0), ("1 ms", 5)]"#)?;
                let points = raws
                    .into_iter()
                    .map(|(time, level)| self.expr(time.get_ron()).zip(self.expr(level.get_ron())));
                Value::Points(points.collect::<Option<_>>()?)
            }
            Holds::Rows(columns) => Value::Rows(Arc::new(self.rows(columns, raw)?)),
            Holds::Flag => Value::Flag(self.typed(raw, "true or false")?),
            Holds::Item(kinds, level) => {
                if kinds == WAVES
                    && raw.trim_start().starts_with(|first: char| !first.is_alphabetic() && first != '/')
                {
                    let help = format!("write Dc({0}) or Expression({0})", raw.trim());
                    self.report(Mistake::new(self.span(raw.trim()), "a wave names its kind").help(help));
                    return None;
                }
                let tree = self.nested(raw, Shape::Tagged)?;
                let outer = std::mem::replace(&mut self.level, level);
                let item = self.tagged(&tree, kinds);
                self.level = outer;
                Value::Item(Box::new(item?))
            }
            Holds::Bindings => {
                let tree = self.nested(raw, Shape::Map(&Shape::Raw))?;
                Value::Bindings(self.bindings(&tree.entries))
            }
        })
    }
}

/// Stores a list and returns its length.
fn replace<T>(place: &mut Vec<T>, list: Vec<T>) -> usize {
    *place = list;
    place.len()
}
