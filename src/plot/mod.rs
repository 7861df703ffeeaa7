//! Figures, drawn from stored results.
//!
//! `describe` turns a result into a `Figure` of data and labels, `arrange` lays that out as a `Scene` of shapes,
//! and `svg` and `png` each render a scene. `choose` picks what to describe, and `curves`, `arrays`, `raster`,
//! `rivalry` and `histogram` each describe one kind of thing.

mod arrange;
mod arrays;
mod choose;
mod curves;
mod describe;
mod figure;
mod font;
mod histogram;
mod page;
mod png;
mod raster;
mod rivalry;
mod scale;
mod scene;
mod stretch;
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
/// `signals` may also name arrays and populations. With none it draws spikes, arrays, histograms of measures, and
/// the signals that the measures name or else the first eight.
pub fn plot(result: &ResultFile, path: &Path, signals: &[String]) -> Result<Vec<PathBuf>> {
    let format = Format::of(path)?;
    let destination = Destination::replacing(path, &[result.path().to_owned()])?;
    let scene = arrange::arrange(&describe::describe(result, signals)?);
    let bytes = match format {
        Format::Svg => svg::render(&scene).map(String::into_bytes),
        Format::Png => png::render(&scene),
    }
    .map_err(|cause| Error::write(path, cause))?;
    Ok(vec![destination.write(&bytes)?])
}
