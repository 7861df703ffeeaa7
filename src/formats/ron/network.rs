//! The `network` section, and the library's neurons and synapses that it names.

use super::read::Reader;
use super::tree::{Entries, Shape};
use crate::error::{Sources, Span};
use crate::model::schema::Kind;
use crate::model::{Item, Model, Name, Value, library};

const FIELDS: [&str; 5] = ["neurons", "synapses", "populations", "projections", "trained"];

pub(super) fn shape_of(field: &str) -> Shape {
    match field {
        "neurons" => Shape::Map(&Shape::Record("Neuron", |_| Shape::Raw)),
        "synapses" => Shape::Map(&Shape::Record("Synapse", |_| Shape::Raw)),
        "populations" => Shape::Map(&Shape::Record("Population", |_| Shape::Raw)),
        "trained" => Shape::Map(&Shape::Record("Trained", |_| Shape::Raw)),
        "projections" => Shape::List(&Shape::Record("Projection", |_| Shape::Raw)),
        _ => Shape::Raw,
    }
}

impl<'a> Reader<'a> {
    /// An item whose kind follows from its place.
    pub(super) fn untagged(&mut self, kind: Kind, entries: &Entries<'a>) -> Item {
        self.item(kind, entries.first().map_or(Span::NONE, |(key, _)| self.span(key)), entries)
    }

    pub(super) fn record(&mut self, kind: Kind, raw: &'a str) -> Option<Item> {
        let tree = self.nested(raw, Shape::Record(kind.schema().name, |_| Shape::Raw))?;
        Some(self.untagged(kind, &tree.entries))
    }

    pub(super) fn network(&mut self, entries: &Entries<'a>, model: &mut Model) {
        let fields = self.known(entries, "a network", &FIELDS);
        model.damaged |= fields.len() < entries.len();
        let network = &mut model.network;
        for (field, tree) in fields {
            let (kind, items) = match field {
                "neurons" => (Kind::Neuron, &mut network.neurons),
                "synapses" => (Kind::Synapse, &mut network.synapses),
                "populations" => (Kind::Population, &mut network.populations),
                "trained" => (Kind::Trained, &mut network.trained),
                _ => {
                    network.projections = tree
                        .entries
                        .iter()
                        .map(|(_, tree)| self.untagged(Kind::Projection, &tree.entries))
                        .collect();
                    continue;
                }
            };
            *items = self.named(&tree.entries, |reader, tree| Some(reader.untagged(kind, &tree.entries)));
        }
    }
}

/// Copies in what the model names and does not define, so that a stored model never depends on the library.
pub(super) fn add_library(model: &mut Model) {
    let Model { network, sources, .. } = model;
    let populations =
        network.populations.iter().map(|(_, population)| population.get("neuron")).collect::<Vec<_>>();
    let projections = network.projections.iter().map(|projection| projection.get("synapse")).collect();
    let shelves = [
        (Kind::Neuron, library::NEURONS, populations, &mut network.neurons),
        (Kind::Synapse, library::SYNAPSES, projections, &mut network.synapses),
    ];
    for (kind, shelf, wanted, defined) in shelves {
        for (name, text) in shelf {
            let is_wanted =
                wanted.iter().any(|value| matches!(value, Some(Value::Name(wanted)) if wanted.text == *name));
            if is_wanted && defined.iter().all(|(known, _)| known.text != *name) {
                let item = built_in(kind, &format!("the library's {name}"), text, sources);
                defined.push((Name::new(*name, item.span), item));
            }
        }
    }
}

/// An item whose text is the program's own. Mistakes in its use point into that text, under `title`.
pub(crate) fn built_in(kind: Kind, title: &str, text: &str, sources: &mut Sources) -> Item {
    Reader::new(text, sources.add(title, text.into())).record(kind, text).expect("the text is valid")
}
