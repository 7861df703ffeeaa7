//! A file of systems, the conditions to put each in, and the claims to test of them.

use std::collections::BTreeMap;
use std::path::Path;

use ron::extensions::Extensions;
use ron::value::RawValue;
use serde::Deserialize;

use super::read::Reader;
use crate::error::{Mistake, Result, Sources};
use crate::formats::read_text;
use crate::model::Name;

/// `Data` says how a system that is a table is read.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "Data: Deserialize<'de> + Default, 'de: 'a")]
pub(crate) struct Comparison<'a, Data> {
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub about: String,
    pub systems: Vec<System<'a, Data>>,
    pub claims: Vec<Claim<'a>>,
}

pub(crate) type Text<'a> = &'a RawValue;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "Data: Deserialize<'de> + Default, 'de: 'a")]
pub(crate) struct System<'a, Data> {
    pub name: String,
    pub file: String,
    #[serde(default)]
    pub read: Data,
    #[serde(default)]
    pub diagram: Option<String>,
    #[serde(default)]
    pub averages: BTreeMap<String, Text<'a>>,
    #[serde(default)]
    pub conditions: BTreeMap<String, BTreeMap<String, Text<'a>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "'de: 'a")]
pub(crate) struct Claim<'a> {
    pub claim: String,
    pub expect: Vec<(String, Text<'a>)>,
}

/// The text of a comparison, which its parts borrow.
pub(crate) struct Document {
    text: String,
    pub sources: Sources,
}

impl Document {
    pub fn new(path: &Path, text: String) -> Self {
        let mut sources = Sources::default();
        sources.add(path.display().to_string(), text.as_str().into());
        Self { text, sources }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path, read_text(path)?))
    }

    pub fn parse<'a, Data: Deserialize<'a> + Default>(&'a self) -> Result<Comparison<'a, Data>> {
        ron::Options::default()
            .with_default_extension(Extensions::IMPLICIT_SOME)
            .from_str(&self.text)
            .map_err(|error| {
                let mistake = Reader::new(&self.text, 0).syntax_mistake(&self.text, &error);
                self.sources.reject(vec![match error.code {
                    ron::Error::ExpectedDifferentStructName { .. } => {
                        Mistake::new(mistake.span, "this is not a `Comparison`")
                            .help("to compare a model, name a second file")
                    }
                    _ => mistake,
                }])
            })
    }

    /// A string without its quotation marks, or a number, with its place.
    pub fn words(&self, raw: Text) -> Name {
        let text = raw.get_ron().trim().trim_matches('"');
        Name::new(text, Reader::new(&self.text, 0).span(text))
    }
}
