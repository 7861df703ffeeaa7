//! What a network has seen in a picture.

use super::figure::{Axis, Colour, ColourBar, Extent, Image, Snapshots, Stack};
use super::hinton::{largest, picture};
use crate::measure::Outcome;

/// Orientations are drawn for about so many patches along the longer side.
const STROKES: usize = 32;

pub(super) fn describe(map: &Outcome) -> Option<Vec<Stack>> {
    let [Some(signs), Some(orientations), Some(smaller), Some(larger)] =
        ["sign", "orientation", "smaller", "larger"].map(|name| map.tensor(name))
    else {
        return None;
    };
    let &[rows, columns] = &signs.shape()[..] else { return None };
    if map.tensors.iter().any(|tensor| tensor.name != "image" && tensor.axes != signs.axes) {
        return None;
    }
    let mut marked = picture(map.tensor("image")?, "long axes: blue if convex, orange if concave", 380.0)?;
    let (stride, pitch) = (
        rows.max(columns).div_ceil(STROKES),
        [marked.size[0] / columns as f64, marked.size[1] / rows as f64],
    );
    let is_known = |patch: &usize| !signs.values[*patch].is_nan();
    // One stroke for the known patches within each square.
    let mut is_drawn = vec![false; rows * columns];
    for patch in (0..rows * columns).filter(is_known) {
        let (row, column) = (patch / columns, patch % columns);
        if !std::mem::replace(&mut is_drawn[row / stride * columns + column / stride], true) {
            let middle = [pitch[0] * (column as f64 + 0.5), pitch[1] * (row as f64 + 0.5)];
            let ((sine, cosine), reach) =
                (orientations.values[patch].to_radians().sin_cos(), 0.45 * stride as f64 * pitch[0]);
            let ends = [-reach, reach].map(|reach| [middle[0] + reach * cosine, middle[1] - reach * sine]);
            marked.strokes.push((ends, Colour::distinct(if signs.values[patch] > 0.0 { 5 } else { 1 })));
        }
    }
    let pictures =
        Stack { icons: vec![picture(map.tensor("image")?, "picture", 380.0)?, marked], ..Stack::bare("") };
    let (shown, size, axis) =
        ([smaller, larger], largest(&larger.values).max(1.0), Axis::linear("curvature", &larger.unit));
    let bar = ColourBar { axis, extent: Extent { low: -size, high: size }, signed: true };
    let images = shown.iter().map(|tensor| {
        (
            tensor.name.clone(),
            Image::new(columns, rows, |column, row| bar.colour(tensor.values[row * columns + column])),
        )
    });
    let sheets = vec![Snapshots { images: images.collect(), bar }];
    Some(vec![
        pictures,
        Stack {
            sheets,
            ..Stack::bare("Convex is above zero, and patches that no known surface explains are grey")
        },
    ])
}
