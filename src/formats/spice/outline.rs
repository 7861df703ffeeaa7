//! Sorts cards into subcircuits and finds their definitions, without reading any of them in full.

use foldhash::HashMap;

use super::Parsed;
use super::deck::Deck;
use super::notes::{Notes, Topic};
use super::text::Text;
use crate::error::Mistake;
use crate::model::ELEMENT_LIMIT;

const NESTING_LIMIT: usize = 64;

/// Each sort of definition has names of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Parameter,
    Function,
    Model,
    Subcircuit,
}

#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub name: Text<'a>,
    /// What follows the name on its card.
    pub rest: Text<'a>,
    /// The scope that holds it.
    pub owner: usize,
    /// For a subcircuit, the scope that it opens.
    pub inner: usize,
}

/// The whole circuit, which is scope 0, or one subcircuit.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub parent: Option<usize>,
    pub name: Text<'a>,
    pub pins: Vec<Text<'a>>,
    pub parameters: Vec<(Text<'a>, Text<'a>)>,
    pub elements: Vec<Text<'a>>,
    pub commands: Vec<Text<'a>>,
    /// They count only if the scope is used.
    pub mistakes: Vec<Mistake>,
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub scopes: Vec<Scope<'a>>,
    definitions: HashMap<(usize, Sort, &'a str), Definition<'a>>,
    /// The lines of all `.control` blocks.
    pub script: Vec<Text<'a>>,

    /// How many of the circuit's elements come before `.end`.
    pub elements_before_end: usize,
    /// Whether a function uses one of the built-in ones whose meaning depends on where it is called from.
    pub has_two_faced_functions: bool,
}

impl<'a> Outline<'a> {
    pub fn new(deck: &'a Deck, notes: &mut Notes) -> Parsed<Self> {
        let mut outline =
            Self { scopes: vec![Scope::default()], elements_before_end: usize::MAX, ..Self::default() };
        let cards = || deck.cards.iter().map(|span| deck.card(*span));
        if deck.cards.len() > ELEMENT_LIMIT
            && let Some(card) = cards().filter(|card| !card.text.starts_with('.')).nth(ELEMENT_LIMIT)
        {
            return Err(card.mistake(format!("the deck has more than {ELEMENT_LIMIT} elements")));
        }
        let mut open = vec![0];
        let mut cards = cards();
        while let Some(card) = cards.next() {
            let scope = open[open.len() - 1];
            if !card.text.starts_with('.') {
                outline.scopes[scope].elements.push(card);
                continue;
            }
            let mut rest = card;
            let keyword = rest.word().unwrap_or(card);
            if outline.elements_before_end != usize::MAX && keyword.text != ".end" {
                notes.add(Topic::AfterEnd, keyword.text);
            }
            match keyword.text {
                ".subckt" | ".macro" if open.len() > NESTING_LIMIT => {
                    return Err(keyword.mistake(format!("subcircuits nest more than {NESTING_LIMIT} deep")));
                }
                ".subckt" | ".macro" => open.push(outline.open(scope, rest, notes)?),
                ".ends" | ".eom" if scope == 0 => return Err(keyword.mistake("this closes no `.subckt`")),
                ".ends" | ".eom" => drop(open.pop()),
                ".control" => {
                    let mut is_closed = false;
                    outline.script.extend(cards.by_ref().take_while(|line| {
                        is_closed = line.peek() == ".endc";
                        !is_closed
                    }));
                    if !is_closed {
                        return Err(keyword.mistake("this `.control` has no `.endc`"));
                    }
                }
                ".end" => {
                    outline.elements_before_end =
                        outline.elements_before_end.min(outline.scopes[0].elements.len());
                }
                _ => {
                    let result = outline.sort(scope, keyword, rest, card, notes);
                    outline.scopes[scope].mistakes.extend(result.err());
                }
            }
        }
        match open[1..].last().map(|scope| outline.scopes[*scope].name) {
            Some(name) => Err(name.mistake(format!("the subcircuit `{}` has no `.ends`", name.text))),
            None => Ok(outline),
        }
    }

    fn open(&mut self, owner: usize, mut card: Text<'a>, notes: &mut Notes) -> Parsed<usize> {
        let (name, inner) = (card.need_word("the name of the subcircuit")?, self.scopes.len());
        self.define_once(Sort::Subcircuit, Definition { name, rest: card, owner, inner }, notes);
        let mut scope = Scope { parent: Some(owner), name, ..Scope::default() };
        while !card.reaches_parameters()
            && let Some(pin) = card.word()
        {
            if pin.text.starts_with("optional:") {
                scope.mistakes.push(pin.mistake("optional pins are not supported"));
            }
            scope.pins.push(pin);
        }
        self.scopes.push(scope);
        let result = self.parameters(inner, card);
        self.scopes[inner].mistakes.extend(result.err());
        Ok(inner)
    }

    fn sort(
        &mut self,
        owner: usize,
        keyword: Text,
        mut rest: Text<'a>,
        card: Text<'a>,
        notes: &mut Notes,
    ) -> Parsed {
        match keyword.text {
            ".param" | ".params" | ".parameter" if !defines_function(rest) => self.parameters(owner, rest)?,
            ".param" | ".params" | ".parameter" | ".func" | ".function" => {
                let name = rest.need_word("the name of the function")?;
                self.has_two_faced_functions |= rest.text.contains("pow") || rest.text.contains("pwr");
                self.definitions
                    .insert((owner, Sort::Function, name.text), Definition { name, rest, owner, inner: 0 });
            }
            ".model" => {
                let name = rest.need_word("the name of the model")?;
                self.define_once(Sort::Model, Definition { name, rest, owner, inner: 0 }, notes);
            }
            _ => self.scopes[owner].commands.push(card),
        }
        Ok(())
    }

    fn parameters(&mut self, owner: usize, mut card: Text<'a>) -> Parsed {
        while !card.is_done() {
            let (name, rest) = card.binding()?;
            self.definitions
                .insert((owner, Sort::Parameter, name.text), Definition { name, rest, owner, inner: 0 });
            self.scopes[owner].parameters.push((name, rest));
        }
        Ok(())
    }

    fn define_once(&mut self, sort: Sort, definition: Definition<'a>, notes: &mut Notes) {
        let first =
            self.definitions.entry((definition.owner, sort, definition.name.text)).or_insert(definition);
        let is_other_subcircuit = sort == Sort::Subcircuit && first.name.at != definition.name.at;
        if is_other_subcircuit || first.rest.text != definition.rest.text {
            notes.add(Topic::Redefined, definition.name.text);
        }
    }

    fn enclosing(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
    }

    /// The definition of a name in this scope alone.
    pub fn own(&self, scope: usize, sort: Sort, name: &str) -> Option<Definition<'a>> {
        self.definitions.get(&(scope, sort, name)).copied()
    }

    /// The definition of a name in this scope, or in the nearest around it.
    pub fn find(&self, scope: usize, sort: Sort, name: &str) -> Option<Definition<'a>> {
        self.enclosing(scope).find_map(|scope| self.own(scope, sort, name))
    }

    /// Like [`find`](Self::find), for a name that has to be defined.
    pub fn need(&self, scope: usize, sort: Sort, name: Text) -> Parsed<Definition<'a>> {
        self.find(scope, sort, name.text).ok_or_else(|| {
            let is_visible = |owner| self.enclosing(scope).any(|scope| scope == owner);
            let known = self.definitions.keys().filter(|key| key.1 == sort && is_visible(key.0));
            let mut known: Vec<&str> = known.map(|key| key.2).collect();
            known.sort_unstable();
            let what = if sort == Sort::Model { "model" } else { "subcircuit" };
            name.mistake(format!("unknown {what} `{}`", name.text)).suggest(name.text, known)
        })
    }

    /// The name that a definition has in the model. There a name is sought in the blocks that placed an instance,
    /// not in those around its text, so a local definition must not hide an outer one from other subcircuits.
    pub fn native_name(&self, sort: Sort, definition: &Definition) -> String {
        let (name, parent) = (definition.name.text, self.scopes[definition.owner].parent);
        match parent.and_then(|parent| self.find(parent, sort, name)) {
            Some(_) => self.unused_name(definition.owner, sort, format!("{name}_{}", definition.owner)),
            None => name.into(),
        }
    }

    pub fn unused_name(&self, scope: usize, sort: Sort, mut name: String) -> String {
        while self.find(scope, sort, &name).is_some() {
            name.push('_');
        }
        name
    }
}

/// `.param f(x) = ...`
fn defines_function(mut rest: Text) -> bool {
    rest.word().is_some() && rest.trimmed().text.starts_with('(')
}
