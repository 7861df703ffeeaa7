//! A figure as shapes on a white page. Lengths are CSS pixels, from the top left.

use super::figure::{Colour, Image};

pub(super) type Point = [f64; 2];

/// The lengths of a dash and a gap.
pub(super) const DASHES: [f32; 2] = [5.0, 4.0];

pub(super) struct Scene {
    pub width: f64,
    pub height: f64,
    /// From back to front.
    pub shapes: Vec<Shape>,
}

pub(super) enum Shape {
    Rectangle {
        corner: Point,
        size: Point,
        colour: Colour,
    },
    /// Separate runs of two points or more, with round joins and ends.
    Strokes {
        runs: Vec<Vec<Point>>,
        colour: Colour,
        width: f64,
        dashed: bool,
    },
    Dot {
        centre: Point,
        radius: f64,
        colour: Colour,
    },
    /// Stretched to its size, with sharp edges between the cells.
    Image {
        corner: Point,
        size: Point,
        image: Image,
    },
    Text(Text),
}

pub(super) struct Text {
    /// Free of control characters.
    pub content: String,
    /// On the baseline.
    pub at: Point,
    pub size: f64,
    pub anchor: Anchor,
    pub colour: Colour,
}

/// Which part of a text lies at its point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, of text that reads upwards.
    Upright,
}
