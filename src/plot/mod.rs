//! Figures, drawn from stored results.
//!
//! `describe` turns a result into a `Figure` of data and labels, `arrange` lays that out as a `Scene` of shapes,
//! and `svg` and `png` each render a scene.

mod arrange;
mod describe;
mod figure;
mod font;
mod png;
mod scale;
mod scene;
mod svg;
#[cfg(test)]
mod tests;
mod thin;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::store::{Destination, ResultFile, extension};

/// A kind of figure file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Svg,
    Png,
}

impl Format {
    /// By the extension, in any letter case.
    pub fn of(path: &Path) -> Result<Self> {
        match extension(path).as_str() {
            "svg" => Ok(Self::Svg),
            "png" => Ok(Self::Png),
            _ => Err(Error::input(format!("cannot draw to {}: use .svg or .png", path.display()))),
        }
    }
}

/// Draws a result as SVG or PNG, by the extension of `path`, and returns the files written.
///
/// With no `signals` it draws those that the measures name, or else the first eight.
pub fn plot(result: &ResultFile, path: &Path, signals: &[String]) -> Result<Vec<PathBuf>> {
    let format = Format::of(path)?;
    let destination = Destination::replacing(path, &[result.path().to_owned()])?;
    let scene = arrange::arrange(&describe::describe(result, signals)?);
    let bytes = match format {
        Format::Svg => svg::render(&scene).into_bytes(),
        Format::Png => png::render(&scene).map_err(|cause| Error::write(path, cause))?,
    };
    Ok(vec![destination.write(&bytes)?])
}
