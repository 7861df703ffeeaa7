//! Figures, drawn from stored results.
//!
//! `describe` turns a result into a `Figure` of data and labels, `arrange` lays that out as a `Scene` of shapes,
//! and `svg` and `png` each render a scene. `choose` picks what to describe, and `curves`, `arrays`, `raster`,
//! `rivalry`, `histogram`, `sweep`, `diagram`, `phase`, `learning`, `hinton` and `curvature` each describe one kind of thing.

mod arrange;
mod arrays;
mod choose;
mod curvature;
mod curves;
mod describe;
mod diagram;
mod figure;
mod font;
mod hinton;
mod histogram;
mod learning;
mod page;
mod phase;
mod png;
mod raster;
mod rivalry;
mod scale;
mod scene;
mod stretch;
mod svg;
mod sweep;
#[cfg(test)]
mod tests;
mod thin;

use std::path::{Path, PathBuf};

pub(crate) use phase::Flow;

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
/// the signals that the measures name or else the first eight. For a sweep they name fields, such as
/// `dominance.cv`, or kept signals. For a training they name parts of its figure, such as `weights`.
pub fn plot(result: &ResultFile, path: &Path, signals: &[String]) -> Result<Vec<PathBuf>> {
    draw(result, path, || describe::describe(result, signals))
}

pub(crate) fn phase_plane(
    result: &ResultFile,
    path: &Path,
    signals: [&str; 2],
    flow: Flow,
) -> Result<Vec<PathBuf>> {
    draw(result, path, || {
        let mut figure = describe::begin(result);
        phase::describe(result, signals, flow, &mut figure).map(|()| figure)
    })
}

fn draw(
    result: &ResultFile,
    path: &Path,
    describe: impl FnOnce() -> Result<figure::Figure>,
) -> Result<Vec<PathBuf>> {
    let format = Format::of(path)?;
    let destination = Destination::replacing(path, &[result.path().to_owned()])?;
    let scene = arrange::arrange(&describe()?);
    let bytes = match format {
        Format::Svg => svg::render(&scene).map(String::into_bytes),
        Format::Png => png::render(&scene),
    }
    .map_err(|cause| Error::write(path, cause))?;
    Ok(vec![destination.write(&bytes)?])
}
