//! The phase plane of a stored run, with the nullclines of its model.

use std::path::{Path, PathBuf};

use super::checked::Checked;
use super::family;
use crate::bifurcation::Plane;
use crate::error::Result;
use crate::model::Model;
use crate::plot::{self, Flow};
use crate::store::ResultFile;

fn plane(result: &ResultFile, signals: [&str; 2]) -> Option<Plane> {
    let model = family::unclocked(&Model::from_ron(result.model()).ok()?);
    let checked = Checked::new(&model, Vec::new()).ok()?;
    let probes = family::probes(&checked);
    let [first, second] = signals.map(|name| probes.iter().copied().find(|probe| probe.name.text == name));
    Plane::new(family::member(&checked, family::assemble(&checked, &[first?, second?]).ok()?))
}

/// Draws one stored signal against another, as SVG or PNG, and returns the files written.
///
/// If both are states of a continuous model, it adds their nullclines, the equilibria and the direction of the flow.
pub fn plot_phase_plane(result: &ResultFile, path: &Path, signals: [&str; 2]) -> Result<Vec<PathBuf>> {
    let stored = result.table("traces").map_or(&[][..], |table| &table.layout().signals);
    let spelt = |name| {
        stored
            .iter()
            .map(|signal| &*signal.name)
            .filter(|own| own.eq_ignore_ascii_case(name))
            .min_by_key(|own| *own != name)
    };
    let signals = signals.map(|name| spelt(name).unwrap_or(name));
    let mut plane = plane(result, signals);
    let is_reduced = plane.as_mut().is_some_and(Plane::is_reduced);
    let mut velocity = |point| plane.as_mut()?.velocity(point);
    plot::phase_plane(result, path, signals, Flow { velocity: &mut velocity, is_reduced })
}
