//! Figures, drawn from stored results.
//!
//! `describe` turns a result into a `Figure` of data and labels, `arrange` lays that out as a `Scene` of shapes,
//! and `svg` and `png` each render a scene. `choose` picks what to describe, and `curves`, `arrays`, `raster`,
//! `rivalry`, `histogram`, `sweep`, `kept`, `diagram`, `phase`, `learning`, `hinton`, `curvature` and `comparison` each describe one kind of thing.
//! `report` sets figures and tables into a web page.

mod arrange;
mod arrays;
mod choose;
mod comparison;
mod curvature;
mod curves;
mod describe;
mod diagram;
mod figure;
mod font;
mod hinton;
mod histogram;
mod kept;
mod learning;
mod page;
mod phase;
mod png;
mod raster;
mod report;
mod rivalry;
mod scale;
mod scene;
mod stretch;
mod svg;
mod sweep;
#[cfg(test)]
mod tests;
mod thin;

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use figure::Figure;
pub(crate) use phase::Flow;
pub use report::Listing;
pub(crate) use report::Report;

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

    fn render(self, figure: &Figure, path: &Path) -> Result<Vec<u8>> {
        if figure.stacks.is_empty() {
            return Err(Error::input(
                "there is nothing to draw: no signals, and too few durations for a histogram",
            ));
        }
        let scene = arrange::arrange(figure);
        match self {
            Self::Svg => svg::render(&scene).map(String::into_bytes),
            Self::Png => png::render(&scene),
        }
        .map_err(|cause| Error::write(path, cause))
    }
}

/// Draws a result as SVG or PNG, by the extension of `path`, and returns the files written.
///
/// `signals` may also name arrays and populations. With none it draws spikes, arrays, histograms of measures, and
/// the signals that the measures name or else the first eight. For a sweep they name fields, such as
/// `dominance.cv`, or kept signals. For a training they name parts of its figure, such as `weights`.
///
/// ```
/// use astable::{Model, ResultFile, RunOptions};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let [result, figure] = ["astable.h5", "astable.png"].map(|name| folder.path().join(name));
/// Model::bundled("astable")?.run(&RunOptions::storing(&result))?;
/// astable::plot(&ResultFile::open(result)?, &figure, &["v(a)".into()])?;
/// assert!(figure.exists());
/// # Ok::<(), astable::Error>(())
/// ```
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
    Ok(FigureFile::new(Some(path), &[result.path().to_owned()])?.write(describe)?.into_iter().collect())
}

/// Where a figure is to go, if anywhere. Making one finds out whether it can be written.
pub(crate) struct FigureFile(Option<(Format, Destination)>);

impl FigureFile {
    pub fn new(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        path.map(|path| Ok((Format::of(path)?, Destination::replacing(path, inputs)?))).transpose().map(Self)
    }

    pub fn write<F: Borrow<Figure>>(self, describe: impl FnOnce() -> Result<F>) -> Result<Option<PathBuf>> {
        let Some((format, destination)) = self.0 else { return Ok(None) };
        let bytes = format.render(describe()?.borrow(), destination.path())?;
        destination.write(&bytes).map(Some)
    }
}

/// A figure that has yet to be given a format.
#[derive(Clone, Debug)]
pub struct Drawing(pub(crate) Arc<Figure>);

impl Drawing {
    /// That which [`plot`] draws.
    pub fn of(result: &ResultFile, signals: &[String]) -> Result<Self> {
        describe::describe(result, signals).map(|figure| Self(figure.into()))
    }

    /// As the text of an SVG file.
    pub fn svg(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&Format::Svg.render(&self.0, Path::new("the figure"))?).into_owned())
    }

    /// Writes it as SVG or PNG, by the extension.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        Destination::replacing(path, &[])?.write(&Format::of(path)?.render(&self.0, path)?)
    }
}
