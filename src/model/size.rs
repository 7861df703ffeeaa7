//! How large a circuit will be once expanded, found without expanding it.

use foldhash::HashMap;

use super::schema::Kind;
use super::{Block, Name, Value};
use crate::error::{Mistake, Span};
use crate::memory::shortage;

pub(crate) const ELEMENT_LIMIT: usize = 2_000_000;
/// The memory that an element takes until it has been assembled.
const ELEMENT_BYTES: f64 = 1000.0;
pub(super) const NESTING_LIMIT: usize = 64;

/// Refuses subcircuits that contain themselves, nest too deeply or expand too far.
pub(super) fn check(top: &Block) -> Result<(), Mistake> {
    let size = Census { chain: Vec::new(), sizes: HashMap::default() }.count("the circuit", top)?;
    let lack = shortage(ELEMENT_BYTES * size as f64);
    lack.map_or(Ok(()), |lack| Err(Mistake::new(Span::NONE, format!("{size} elements need {lack}"))))
}

struct Census<'a> {
    chain: Vec<(&'a str, &'a Block, HashMap<&'a str, &'a Block>)>,
    sizes: HashMap<*const Block, usize>,
}

impl<'a> Census<'a> {
    fn count(&mut self, name: &'a str, block: &'a Block) -> Result<usize, Mistake> {
        let subcircuits = block.subcircuits.iter().map(|(name, block)| (name.text.as_str(), block));
        self.chain.push((name, block, subcircuits.collect()));
        let mut size = 0;
        for (element, item) in &block.elements {
            size += 1;
            if item.kind() == Kind::Instance
                && let Some(Value::Name(of)) = item.get("of")
                && let Some(&inner) =
                    self.chain.iter().rev().find_map(|(.., known)| known.get(of.text.as_str()))
            {
                size += self.instance(of, inner)?;
            }
            if size > ELEMENT_LIMIT {
                return Err(self.mistake(
                    element,
                    &format!("the circuit expands to more than {ELEMENT_LIMIT} elements"),
                ));
            }
        }
        self.chain.pop();
        self.sizes.insert(block, size);
        Ok(size)
    }

    fn instance(&mut self, of: &'a Name, inner: &'a Block) -> Result<usize, Mistake> {
        if self.chain.iter().any(|(_, block, _)| std::ptr::eq(*block, inner)) {
            return Err(self.mistake(of, &format!("the subcircuit `{}` contains itself", of.text)));
        }
        if self.chain.len() > NESTING_LIMIT {
            return Err(self.mistake(of, &format!("subcircuits nest more than {NESTING_LIMIT} deep")));
        }
        match self.sizes.get(&std::ptr::from_ref(inner)) {
            Some(size) => Ok(*size),
            None => self.count(&of.text, inner),
        }
    }

    fn mistake(&self, last: &Name, problem: &str) -> Mistake {
        let chain: Vec<&str> =
            self.chain[1..].iter().map(|(name, ..)| *name).chain([last.text.as_str()]).collect();
        Mistake::new(last.span, format!("{problem}: {}", chain.join(" → ")))
    }
}
