//! Names that SPICE accepts. It has no letter case, reserves some words, and reads an element's first letter.

use foldhash::{HashMap, HashSet};

use super::{Lead, Parsed, Writer, cannot, name_of, names_of};
use crate::error::Span;
use crate::formats::spice::outline::Sort;
use crate::model::schema::{Holds, Kind};
use crate::model::{Block, Item, Name, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Node,
    /// One that must start with this letter.
    Element(char),
    /// Parameters and the arguments of functions.
    Value,
    Function,
    Measure,
    /// Whether it is for a current-controlled switch.
    Model(bool),
    Subcircuit,
}

const RESERVED_NODES: &str =
    "0 gnd time temper frequency all allv alli ac dc value table poly vol cur vcvs vccs params";
const RESERVED_VALUES: &str = "time temper temp temperature hertz pi e dc ac off on last params abs sqr sqrt exp ln \
    log log10 sin cos tan asin acos atan arctan sinh cosh tanh asinh acosh atanh min max pow pwr sgn int nint floor ceil u \
    u2 uramp pwl pulse sine sffm am limit if ternary_fcn agauss gauss aunif unif par poly table value ddt";

pub(super) struct Names<'a> {
    given: HashMap<(Space, String), String>,
    /// Expressions have one space for all their names, as do all models and all elements.
    taken: HashSet<(Space, String)>,
    /// The blocks that define each part, subcircuit and function.
    definers: HashMap<(Sort, &'a str), Vec<&'a Block>>,
    elements: HashMap<(*const Block, &'a str), &'a Item>,
    subcircuits: HashMap<&'a str, Vec<&'a Block>>,
}

impl<'a> Names<'a> {
    pub fn new(top: &'a Block) -> Self {
        let reserved = |space, words: &'static str| words.split(' ').map(move |word| (space, word.into()));
        let mut names = Self {
            given: HashMap::default(),
            taken: reserved(Space::Node, RESERVED_NODES)
                .chain(reserved(Space::Value, RESERVED_VALUES))
                .collect(),
            definers: HashMap::default(),
            elements: HashMap::default(),
            subcircuits: HashMap::default(),
        };
        names.index(top);
        names
    }

    fn index(&mut self, block: &'a Block) {
        let parts = block.parts.iter().map(|(name, _)| (Sort::Model, name));
        let functions = block.functions.iter().map(|(name, _)| (Sort::Function, name));
        let subcircuits = block.subcircuits.iter().map(|(name, _)| (Sort::Subcircuit, name));
        for (sort, name) in parts.chain(functions).chain(subcircuits) {
            self.definers.entry((sort, &name.text)).or_default().push(block);
        }
        self.elements
            .extend(block.elements.iter().map(|(name, item)| ((block as *const _, &*name.text), item)));
        for (name, inner) in &block.subcircuits {
            self.subcircuits.entry(&name.text).or_default().push(inner);
            // On an instance, `m` is the number of copies.
            if inner.params.iter().any(|(name, _)| name.text.eq_ignore_ascii_case("m")) {
                self.taken.insert((Space::Value, "m".into()));
            }
            self.index(inner);
        }
    }

    /// The same name always gets the same spelling, and no other does.
    pub fn of(&mut self, space: Space, name: &str) -> String {
        let key = (space, name.to_owned());
        if let Some(known) = self.given.get(&key) {
            return known.clone();
        }
        let (shared, marks) = match space {
            Space::Node => (space, "+-/#"),
            Space::Element(_) => (Space::Element(' '), ""),
            Space::Model(_) => (Space::Model(false), ""),
            Space::Subcircuit => (space, ""),
            Space::Value | Space::Function | Space::Measure => (Space::Value, ""),
        };
        let keep = |letter: char| {
            if letter.is_ascii_alphanumeric() || marks.contains(letter) { letter } else { '_' }
        };
        let mut stem = name.to_ascii_lowercase().chars().map(keep).collect::<String>().replace("//", "/_");
        match space {
            Space::Element(letter) if !stem.starts_with(letter) => stem.insert(0, letter),
            _ if stem.is_empty() || (shared == Space::Value && !stem.starts_with(char::is_alphabetic)) => {
                stem.insert(0, 'n')
            }
            _ => {}
        }
        // Counting on from the number of names keeps the search short when very many share a stem.
        let numbers = (2..10).chain(self.given.len()..);
        let mut spellings =
            std::iter::once(stem.clone()).chain(numbers.map(|number| format!("{stem}_{number}")));
        let spelling = spellings
            .find(|spelling| self.taken.insert((shared, spelling.clone())))
            .expect("numbers never end");
        self.given.insert(key, spelling.clone());
        spelling
    }

    pub fn defines(&self, sort: Sort, name: &str) -> bool {
        self.definers.contains_key(&(sort, name))
    }

    /// A model looks a name up in the blocks that place an instance, and SPICE in those around its text.
    /// Refuses a name for which the two may differ.
    pub fn check_scope(&self, sort: Sort, name: &Name, around: &[&Block]) -> Parsed {
        let definers = self.definers.get(&(sort, name.text.as_str())).map_or(&[][..], Vec::as_slice);
        let is_around = |block: &Block| around.iter().any(|outer| std::ptr::eq(*outer, block));
        let user = around[around.len() - 1];
        if around.len() > 1
            && !definers.iter().any(|block| std::ptr::eq(*block, user))
            && definers.iter().any(|block| !is_around(block) && self.places(block, user))
        {
            let what = format!("that `{}` is taken from the subcircuit which places this one", name.text);
            return Err(
                cannot(name.span, &what).help("define it in this subcircuit, or only outside all of them")
            );
        }
        Ok(())
    }

    fn places(&self, outer: &'a Block, inner: &Block) -> bool {
        let (mut waiting, mut seen) = (vec![outer], HashSet::default());
        while let Some(block) = waiting.pop() {
            let instances = block.elements.iter().filter(|(_, item)| item.kind() == Kind::Instance);
            let names =
                instances.filter_map(|(_, item)| name_of(item, "of")).filter(|of| seen.insert(&of.text));
            waiting.extend(names.filter_map(|of| self.subcircuits.get(of.text.as_str())).flatten());
            if std::ptr::eq(block, inner) {
                return true;
            }
        }
        false
    }
}

/// An element's terminals in order, each with the name that a current into it has.
pub(super) fn terminals(element: &Item) -> Vec<(&'static str, &Name)> {
    let nodes = element.fields().flat_map(|(field, value)| match (field.holds, value) {
        (Holds::Node, Value::Name(node)) => vec![(field.name, node)],
        (Holds::NodePair | Holds::Labels, Value::Names(nodes)) => {
            nodes.iter().map(|node| ("", node)).collect()
        }
        _ => Vec::new(),
    });
    nodes.collect()
}

/// An element that a signal names, perhaps inside instances.
pub(super) struct Located<'a> {
    /// The instances that lead to it, each followed by a point.
    path: String,
    pub name: String,
    pub element: &'a Item,
    pub terminal: usize,
}

impl Located<'_> {
    /// ngspice's name for the element `local` beside this one.
    pub fn spell(&self, local: &str) -> String {
        if self.path.is_empty() { local.into() } else { format!("{}.{}{local}", &local[..1], self.path) }
    }

    pub fn lead(&self) -> Lead {
        (self.element, self.terminal)
    }
}

impl<'a> Writer<'a> {
    pub fn node(&mut self, name: &str) -> String {
        self.node_within(&self.blocks.clone(), name)
    }

    pub fn find_element(&self, block: &Block, name: &str) -> Option<&'a Item> {
        self.names.elements.get(&(block as *const _, name)).copied()
    }

    /// Splits `x1.rest` into the instance, its subcircuit and the rest.
    fn descend<'n>(
        &self,
        blocks: &[&'a Block],
        name: &'n str,
    ) -> Option<(&'n str, &'a Item, &'a Block, &'n str)> {
        name.match_indices('.').find_map(|(at, _)| {
            let instance = self
                .find_element(blocks.last()?, &name[..at])
                .filter(|item| item.kind() == Kind::Instance)?;
            let of = name_of(instance, "of")?;
            let mut subcircuits = blocks.iter().rev().flat_map(|block| &block.subcircuits);
            Some((
                &name[..at],
                instance,
                &subcircuits.find(|(name, _)| name.text == of.text)?.1,
                &name[at + 1..],
            ))
        })
    }

    fn node_within(&mut self, blocks: &[&'a Block], name: &str) -> String {
        let pin =
            |block: &Block, name: &str| block.pins.iter().position(|pin| pin.text == name && name != "0");
        if let Some((label, instance, inner, rest)) = self.descend(blocks, name) {
            let within = self.node_within(&[blocks, &[inner]].concat(), rest);
            let outer = inner.pins.iter().position(|pin| self.names.of(Space::Node, &pin.text) == within);
            return match outer {
                Some(pin) => self.node_within(blocks, &names_of(instance, "pins")[pin].text),
                None if within == "0" => within,
                None => format!("{}.{within}", self.names.of(Space::Element('x'), label)),
            };
        }
        let is_ground = name == "0" || name.eq_ignore_ascii_case("gnd");
        if is_ground && pin(blocks[blocks.len() - 1], name).is_none() {
            "0".into()
        } else {
            self.names.of(Space::Node, name)
        }
    }

    /// The element and terminal of `i(name)`.
    pub fn locate(&mut self, mut name: &str, span: Span) -> Parsed<Located<'a>> {
        let (mut blocks, mut path) = (self.blocks.clone(), String::new());
        loop {
            let block = blocks[blocks.len() - 1];
            let with_terminal = || {
                let (owner, terminal) = name.rsplit_once('.')?;
                let element = self.find_element(block, owner)?;
                Some((owner, element, terminals(element).iter().position(|known| known.0 == terminal)?))
            };
            let whole = self.find_element(block, name).map(|element| (name, element, 0));
            if let Some((name, element, terminal)) = whole.or_else(with_terminal) {
                return Ok(Located { path, name: name.into(), element, terminal });
            }
            let found = self.descend(&blocks, name).filter(|_| self.blocks.len() == 1);
            let (label, _, inner, rest) =
                found.ok_or_else(|| cannot(span, "this current from inside a subcircuit"))?;
            path.extend([&self.names.of(Space::Element('x'), label), "."]);
            blocks.push(inner);
            name = rest;
        }
    }

    /// The name of the zero-volt source in a lead, which is also that of the node that it adds.
    pub fn meter(&mut self, element: &str, terminal: usize) -> [String; 2] {
        let name = format!("sense\0{element}\0{}", terminal + 1);
        [self.names.of(Space::Element('v'), &name), self.names.of(Space::Node, &name)]
    }

    /// The voltage source whose current is `i(name)`. An inductor will do if `may_be_inductor`.
    pub fn ammeter(&mut self, name: &str, span: Span, may_be_inductor: bool) -> Parsed<String> {
        let found = self.locate(name, span)?;
        let letter = self.letter(found.element);
        let local = if found.terminal == 0 && (letter == 'v' || (letter == 'l' && may_be_inductor)) {
            self.names.of(Space::Element(letter), &found.name)
        } else {
            self.metered.insert(found.lead());
            let [source, _] = self.meter(&found.name, found.terminal);
            source
        };
        Ok(found.spell(&local))
    }
}
