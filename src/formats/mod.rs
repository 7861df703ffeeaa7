//! Model files, to and from [`Model`].

mod cell;
pub(crate) mod picture;
mod ron;
pub(crate) mod spice;
pub(crate) mod table;
mod xpp;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Mistake, Result};
use crate::model::Model;
pub(crate) use ron::{built_in, comparison};

/// The size in bytes of the largest model file or table.
const SIZE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Ron,
    Spice,
    Xpp,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        Self::named(path.extension()?.to_str()?)
    }

    pub fn named(extension: &str) -> Option<Self> {
        match &*extension.to_ascii_lowercase() {
            "ron" => Some(Self::Ron),
            "cir" | "sp" | "spi" | "spice" | "net" | "ckt" | "deck" | "cki" | "ngspice" => Some(Self::Spice),
            "ode" => Some(Self::Xpp),
            _ => None,
        }
    }

    /// Reads a model, with those mistakes that leave enough of it to be checked for more.
    pub fn parse(self, path: &Path, text: &str) -> Result<(Model, Vec<Mistake>)> {
        match self {
            Self::Ron => ron::read(path, text),
            Self::Spice => spice::read(path, text),
            Self::Xpp => Ok(xpp::read(path, text)),
        }
    }

    pub fn read(self, path: &Path) -> Result<(Model, Vec<Mistake>)> {
        let bytes = read_bytes(path).map_err(|cause| Error::read(path, cause))?;
        let text = match self {
            Self::Ron => encoding_rs::UTF_8.decode(&bytes).0,
            Self::Spice | Self::Xpp => spice::decode(&bytes),
        };
        let (mut model, mistakes) = self.parse(path, &text)?;
        model.files.insert(0, path.to_owned());
        Ok((model, mistakes))
    }

    pub fn write(self, model: &Model) -> Result<String> {
        match self {
            Self::Ron => Ok(ron::write(model)),
            _ if model.training.is_some() => {
                Err(Error::input("only a .ron file can hold a network to train"))
            }
            Self::Spice => spice::write(model),
            Self::Xpp => xpp::write(model),
        }
    }
}

fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path).map_err(|cause| Error::read(path, cause))?).0.into_owned())
}

fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe or a device has no length until it has been read.
    if file.metadata()?.len() > SIZE_LIMIT
        || file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT
    {
        return Err(std::io::Error::other(format!("it is larger than the limit of {} MB", SIZE_LIMIT >> 20)));
    }
    Ok(bytes)
}

fn count(text: &str, mark: u8) -> usize {
    bytecount::count(text.as_bytes(), mark)
}
