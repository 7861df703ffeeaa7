//! Getting a [`Model`] from a file, a text or the bundled ones, changing it, and saving it.

use std::path::{Path, PathBuf};

use super::checked::Checked;
use super::export::as_circuit;
use super::host::host;
use crate::bundled::Bundled;
use crate::error::{Error, Mistake, Result};
use crate::formats::Format;
use crate::model::Model;
use crate::store::{Destination, ResultFile, extension};

/// A reader's mistakes are reported together with those that checking finds.
fn accept((mut model, mut mistakes): (Model, Vec<Mistake>), folder: &Path) -> Result<Model> {
    host(&mut model, folder, &mut mistakes);
    if !mistakes.is_empty() {
        Checked::new(&model, mistakes)?;
    }
    Ok(model)
}

impl Model {
    /// Reads a `.ron` file, a SPICE deck, an XPP `.ode` file, or the model stored in a result file.
    ///
    /// Names, units and connections are checked when it is run, after any [`set`](Self::set).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if ResultFile::is_named_like_one(path) {
            return Self::of_result(&ResultFile::open(path)?);
        }
        let unknown = || {
            Error::read(
                path,
                "a model's name ends in .ron, in .ode, in .cir or another SPICE extension, or in .h5",
            )
        };
        accept(Format::of(path).ok_or_else(unknown)?.read(path)?, path.parent().unwrap_or(path))
    }

    pub(crate) fn of_result(result: &ResultFile) -> Result<Self> {
        let path = result.path();
        Ok(Self {
            files: vec![path.into()],
            ..accept(Format::Ron.parse(&path.join("model"), result.model())?, path)?
        })
    }

    /// Reads the text of a `.ron` file.
    pub fn from_ron(text: &str) -> Result<Self> {
        Self::from_text(text, "ron")
    }

    /// Reads the text of a file with that extension: `ron`, `cir` or `ode`. Any files that it names are looked for in the
    /// current folder.
    ///
    /// ```
    /// let deck = astable::Model::from_text("divider\nv1 a 0 6\nr1 a b 1k\nr2 b 0 2k\n.op", "cir")?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// let again = astable::Model::load(deck.save(folder.path().join("divider.ron"))?)?;
    /// let (signal, value) = &again.run(&Default::default())?.operating_point[1];
    /// assert!(signal.name == "v(b)" && (value - 4.0).abs() < 1e-9);
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn from_text(text: &str, extension: &str) -> Result<Self> {
        let unknown = || Error::input(format!("a model's format is ron, cir or ode, and not `{extension}`"));
        let format = Format::named(extension).ok_or_else(unknown)?;
        accept(format.parse(Path::new("model"), text)?, Path::new(""))
    }

    /// As the text of a `.ron` file, with all that has been set.
    pub fn to_ron(&self) -> Result<String> {
        Format::Ron.write(self)
    }

    /// One of the [`Bundled`] models.
    pub fn bundled(name: &str) -> Result<Self> {
        Self::from_ron(Bundled::find(name)?.text)
    }

    /// Whether a path has the extension of a model file.
    pub(crate) fn is_named_like_one(path: impl AsRef<Path>) -> bool {
        Format::of(path.as_ref()).is_some()
    }

    /// The title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Overrides a parameter (`rf`), an element's value (`r1`) or a field (`em.bf`) with a quantity or an expression.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.override_value(name, value).map_err(|mistake| self.sources.reject(vec![mistake]))
    }

    /// Sets the duration of every transient, adding one if there is none.
    pub fn set_duration(&mut self, duration: &str) -> Result<()> {
        self.override_duration(duration).map_err(|mistake| self.sources.reject(vec![mistake]))
    }

    /// Makes several settings. A duration comes first, so that it can add a transient, and prevails over them.
    pub fn set_all(&mut self, settings: &[(String, String)], duration: Option<&str>) -> Result<()> {
        duration.map_or(Ok(()), |duration| self.set_duration(duration))?;
        settings.iter().try_for_each(|(name, value)| self.set(name, value))?;
        duration.map_or(Ok(()), |duration| self.set_duration(duration))
    }

    /// Checks the model and writes it in the format of the path's extension, never over a file that it came from.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        let unknown = || {
            Error::input(format!(
                "a model can be written as .ron, .cir or .ode, but not as `.{}`",
                extension(path)
            ))
        };
        let format = Format::of(path).ok_or_else(unknown)?;
        Checked::new(self, Vec::new())?;
        let circuit = if format == Format::Spice { as_circuit(self)? } else { None };
        Destination::replacing(path, &self.files)?
            .write(format.write(circuit.as_ref().unwrap_or(self))?.as_bytes())
    }
}
