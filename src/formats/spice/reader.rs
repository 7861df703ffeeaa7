//! Translates the circuit, and then each subcircuit, model and function as it turns out to be used.

use std::mem::take;
use std::path::Path;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Parsed;
use super::command::Start;
use super::deck::Deck;
use super::expression::Place;
use super::notes::{Notes, Topic};
use super::options::Options;
use super::outline::{Definition, Outline, Sort};
use super::part::Part;
use super::text::Text;
use crate::error::{Mistake, Mistakes, Result};
use crate::expr::Expr;
use crate::model::{Block, Item, Model, Name, Value};

/// Work that is put off, so that long chains of definitions need no recursion.
pub(super) enum Task<'a> {
    Subcircuit(usize),
    Function(Definition<'a>, Place),
}

pub(super) struct Reader<'a> {
    pub deck: &'a Deck,
    pub outline: Outline<'a>,
    pub model: Model,
    pub notes: Notes,
    mistakes: Vec<Mistake>,
    /// The scope being read.
    pub scope: usize,
    /// The name and contents of each scope that is used.
    blocks: Vec<Option<Box<(Name, Block)>>>,
    pub tasks: Vec<Task<'a>>,
    /// Models and functions that are used, by where they are defined.
    pub parts: HashMap<usize, Parsed<Rc<Part<'a>>>>,
    pub functions: HashMap<(usize, Place), String>,
    pub options: Options,
    /// The print step and the end of each transient.
    pub clocks: Vec<[Expr; 2]>,
    pub start: Option<Start>,
    /// The cards of the model's analyses.
    pub analyses: Vec<String>,
    /// The positions among those of the analyses asked for so far, repeats included.
    pub ran: Vec<usize>,
    pub saves_all: bool,
    pub saves_some: bool,
    pub in_model_card: bool,
    /// Operations added by translations that repeat an argument.
    pub copied: usize,
}

/// Reads a deck, with the mistakes that did not stop the reading; fails if its files or nesting are broken.
pub(crate) fn read(path: &Path, text: &str) -> Result<(Model, Vec<Mistake>)> {
    let (mut model, mut notes) = (Model::default(), Notes::default());
    let deck = Deck::load(path, text, &mut model, &mut notes)
        .map_err(|mistake| model.sources.reject(vec![mistake]))?;
    let outline = Outline::new(&deck, &mut notes).map_err(|mistake| model.sources.reject(vec![mistake]))?;
    model.title.clone_from(&deck.title);
    model.settings.set("loose_ends", Value::Flag(true));
    let mut reader = Reader {
        deck: &deck,
        blocks: vec![None; outline.scopes.len()],
        outline,
        model,
        notes,
        mistakes: Vec::new(),
        scope: 0,
        tasks: Vec::new(),
        parts: HashMap::default(),
        functions: HashMap::default(),
        options: Options::default(),
        clocks: Vec::new(),
        start: None,
        analyses: Vec::new(),
        ran: Vec::new(),
        saves_all: false,
        saves_some: false,
        in_model_card: false,
        copied: 0,
    };
    reader.blocks[0] = Some(Box::new((Text::default().name(), Block::default())));
    reader.circuit();
    Ok(reader.finish())
}

impl<'a> Reader<'a> {
    pub fn block(&mut self) -> &mut Block {
        &mut self.blocks[self.scope].as_mut().expect("only scopes that are used are read").1
    }

    /// Reads each card, unless there are too many mistakes already. A card with a mistake is left out.
    pub fn each<T>(
        &mut self,
        cards: impl IntoIterator<Item = T>,
        mut read: impl FnMut(&mut Self, T) -> Parsed,
    ) {
        for card in cards {
            if self.mistakes.len() >= Mistakes::LIMIT {
                break;
            }
            if let Err(mistake) = read(self, card) {
                self.report(mistake);
            }
        }
    }

    pub fn report(&mut self, mistake: Mistake) {
        self.model.damaged = true;
        if self.mistakes.len() < Mistakes::LIMIT && !self.mistakes.contains(&mistake) {
            self.mistakes.push(mistake);
        }
    }

    /// Commands come first, because elements take defaults from `.tran` and `.options`.
    fn circuit(&mut self) {
        self.commands();
        let mut elements = take(&mut self.outline.scopes[0].elements);
        let after_end = elements.split_off(self.outline.elements_before_end.min(elements.len()));
        self.contents(&elements);
        for card in after_end {
            let topic = if self.element(card).is_ok() { Topic::AfterEnd } else { Topic::TextAfterEnd };
            self.notes.add(topic, self.deck.written(card.span()));
        }
        self.check_title(&elements);
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Function(definition, place) => {
                    self.scope = definition.owner;
                    self.each([definition], |reader, definition| reader.function(definition, place));
                }
                Task::Subcircuit(scope) => {
                    self.scope = scope;
                    let inner = &mut self.outline.scopes[scope];
                    let (commands, elements) = (take(&mut inner.commands), take(&mut inner.elements));
                    self.each(commands, Self::inner_command);
                    self.contents(&elements);
                }
            }
        }
    }

    fn contents(&mut self, elements: &[Text<'a>]) {
        let scope = &mut self.outline.scopes[self.scope];
        let (mistakes, parameters) = (take(&mut scope.mistakes), take(&mut scope.parameters));
        self.each(mistakes, |_, mistake| Err(mistake));
        let mut seen = HashSet::default();
        self.each(parameters, |reader, (name, _)| {
            let last = reader.outline.own(reader.scope, Sort::Parameter, name.text);
            let Some(last) = last.filter(|_| seen.insert(name.text)) else { return Ok(()) };
            let value = reader.constant(last.rest)?;
            let name = Name::new(reader.parameter_name(name.text), last.name.span());
            reader.block().params.push((name, value));
            Ok(())
        });
        self.block().elements.reserve(elements.len());
        self.each(elements.iter().copied(), Self::element);
    }

    /// SPICE drops the first line whatever it says. One that would join the circuit as an element is a slip.
    fn check_title(&mut self, elements: &[Text<'a>]) {
        let Some(title) = self.deck.title_card.map(|span| self.deck.card(span)) else { return };
        let words = |mut card: Text<'a>| std::iter::from_fn(move || card.word().map(|word| word.text));
        let is_known = |name| {
            let has_it = |card: &Text<'a>| card.text.contains(name) && words(*card).any(|word| word == name);
            name == "0" || name == "gnd" || elements.iter().any(has_it)
        };
        if words(title).count() >= 4
            && words(title).skip(1).take(2).all(is_known)
            && self.element(title).is_ok()
        {
            let mistake = title.mistake("the first line of a deck is its title, but this one is an element");
            self.report(mistake.help("add a title above it, or start it with `*` if it is the title"));
        }
    }

    /// The native name of a subcircuit, which is read later.
    pub fn use_subcircuit(&mut self, definition: &Definition) -> String {
        let block = self.blocks[definition.inner].get_or_insert_with(|| {
            self.tasks.push(Task::Subcircuit(definition.inner));
            let name =
                Name::new(self.outline.native_name(Sort::Subcircuit, definition), definition.name.span());
            let pins = self.outline.scopes[definition.inner].pins.iter().map(|pin| pin.name()).collect();
            Box::new((name, Block { pins, ..Block::default() }))
        });
        block.0.text.clone()
    }

    pub fn add(&mut self, name: Name, element: Item) {
        self.block().elements.push((name, element));
    }

    fn finish(mut self) -> (Model, Vec<Mistake>) {
        self.finish_record();
        for scope in (0..self.blocks.len()).rev() {
            let Some((name, mut block)) = self.blocks[scope].take().map(|used| *used) else { continue };
            block.subcircuits.reverse();
            block.parts.sort_by_key(|(name, _)| name.span);
            block.functions.sort_by_key(|(name, _)| name.span);
            match self.outline.scopes[scope].parent {
                Some(parent) => {
                    self.scope = parent;
                    self.block().subcircuits.push((name, block));
                }
                None => self.model.top = block,
            }
        }
        self.model.notes = self.notes.into_sentences();
        (self.model, self.mistakes)
    }
}

/// Setting the fields of an item in passing.
pub(super) trait Fill: Sized {
    fn with_value(self, field: &str, value: Option<Value>) -> Self;

    fn with(self, field: &str, value: impl Into<Option<Expr>>) -> Self {
        self.with_value(field, value.into().map(Value::Expr))
    }

    fn with_name(self, field: &str, name: Name) -> Self {
        self.with_value(field, Some(Value::Name(name)))
    }

    fn with_names(self, field: &str, names: impl Into<Vec<Name>>) -> Self {
        self.with_value(field, Some(Value::Names(names.into())))
    }

    fn with_item(self, field: &str, item: Item) -> Self {
        self.with_value(field, Some(Value::Item(Box::new(item))))
    }
}

impl Fill for Item {
    fn with_value(mut self, field: &str, value: Option<Value>) -> Self {
        if let Some(value) = value {
            self.set(field, value);
        }
        self
    }
}
