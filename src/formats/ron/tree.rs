//! RON text to a tree of slices of that text.
//!
//! Derived deserialisers would stop at the first unknown field and keep no positions. Here `ron` parses the
//! structure in one pass, any field name is accepted, and each value stays a slice whose address is its span.

use std::fmt;

use ron::value::RawValue;
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use crate::formats::count;
use crate::memory::shortage;
use crate::model::ELEMENT_LIMIT;

/// What is expected at a place in the file.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// Any value, kept as text.
    Raw,
    /// `(field: ...)`, with the shape of each field by its name.
    Record(&'static str, fn(&str) -> Shape),
    /// `{ "key": ... }`
    Map(&'static Shape),
    /// `[...]`
    List(&'static Shape),
    /// `Kind`, `Kind(value)` or `Kind(field: value)`.
    Tagged,
}

/// Keys are field names, or the raw text of a map's keys. The one value of `Kind(value)` has an empty key.
pub(super) type Entries<'a> = Vec<(&'a str, Tree<'a>)>;

/// A value with whichever of these parts its shape has.
#[derive(Default)]
pub(super) struct Tree<'a> {
    /// The raw text, or the tag.
    pub text: &'a str,
    pub entries: Entries<'a>,
}

/// Counting takes a hundredth of the time of parsing.
pub(super) fn check_size(text: &str) -> Result<(), String> {
    const VALUE_LIMIT: usize = 20_000_000;
    /// The memory that a value takes until its model has been checked.
    const VALUE_BYTES: f64 = 400.0;
    let values = count(text, b',');
    if values > VALUE_LIMIT {
        return Err(format!("it holds more than {VALUE_LIMIT} values outside its tables"));
    } else if values > ELEMENT_LIMIT && text.matches("\":").nth(ELEMENT_LIMIT).is_some() {
        return Err(format!("it names more than {ELEMENT_LIMIT} elements, parameters and the like"));
    }
    shortage(VALUE_BYTES * values as f64).map_or(Ok(()), |shortage| Err(format!("it needs {shortage}")))
}

pub(super) fn parse(text: &str, shape: Shape) -> ron::error::SpannedResult<Tree<'_>> {
    ron::Options::default().from_str_seed(text, Seed { shape, text })
}

/// Where `part` starts in `whole`, of which it is a slice.
pub(super) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

#[derive(Clone, Copy)]
struct Seed<'a> {
    shape: Shape,
    text: &'a str,
}

impl<'a> DeserializeSeed<'a> for Seed<'a> {
    type Value = Tree<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Tree<'a>, D::Error> {
        match self.shape {
            Shape::Raw => {
                let raw: &RawValue = serde::Deserialize::deserialize(deserializer)?;
                Ok(Tree { text: raw.get_ron(), entries: Vec::new() })
            }
            Shape::Record(name, _) => deserializer.deserialize_struct(name, &[], self),
            Shape::Map(_) => deserializer.deserialize_map(self),
            Shape::List(_) => deserializer.deserialize_seq(self),
            Shape::Tagged => deserializer.deserialize_enum("", &[], self),
        }
    }
}

impl<'a> Visitor<'a> for Seed<'a> {
    type Value = Tree<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a section of the model")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Tree<'a>, A::Error> {
        let mut entries = Vec::new();
        loop {
            let key = match self.shape {
                Shape::Map(_) => map.next_key::<&RawValue>()?.map(RawValue::get_ron),
                _ => map.next_key_seed(Identifier)?,
            };
            let Some(key) = key else { return Ok(Tree { text: "", entries }) };
            let shape = match self.shape {
                Shape::Map(shape) => *shape,
                Shape::Record(_, shape_of) => shape_of(key),
                _ => Shape::Raw,
            };
            entries.push((key, map.next_value_seed(Seed { shape, ..self })?));
        }
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Tree<'a>, A::Error> {
        let Shape::List(&shape) = self.shape else { return Err(de::Error::custom("expected named fields")) };
        let mut entries = Vec::new();
        while let Some(tree) = list.next_element_seed(Seed { shape, ..self })? {
            entries.push(("", tree));
        }
        Ok(Tree { text: "", entries })
    }

    fn visit_enum<A: EnumAccess<'a>>(self, data: A) -> Result<Tree<'a>, A::Error> {
        let (tag, variant) = data.variant_seed(Identifier)?;
        let after = self.text[offset_in(self.text, tag) + tag.len()..].trim_start();
        let entries = match after.strip_prefix('(') {
            None => variant.unit_variant().map(|()| Vec::new())?,
            Some(inside) if is_positional(inside) => {
                vec![("", variant.newtype_variant_seed(Seed { shape: Shape::Raw, ..self })?)]
            }
            Some(_) => variant.struct_variant(&[], self)?.entries,
        };
        Ok(Tree { text: tag, entries })
    }
}

fn is_positional(inside: &str) -> bool {
    let after_name =
        inside.trim_start().trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let is_empty_or_comment = inside.trim_start().starts_with([')', '/']);
    !is_empty_or_comment && !after_name.trim_start().starts_with(':')
}

struct Identifier;

impl<'a> DeserializeSeed<'a> for Identifier {
    type Value = &'a str;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<&'a str, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl<'a> Visitor<'a> for Identifier {
    type Value = &'a str;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a name")
    }

    fn visit_borrowed_str<E>(self, name: &'a str) -> Result<&'a str, E> {
        Ok(name)
    }
}
