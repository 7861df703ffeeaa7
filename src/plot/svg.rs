//! A scene as SVG. It has no identifiers, styles or prologue, so that it can also stand inside a web page.

use std::fmt::Write;

use svg::node::element::{self, Circle, Path, Rectangle};
use svg::{Document, Node};

use super::figure::Colour;
use super::font;
use super::scene::{Anchor, DASHES, Point, Scene, Shape, Text};

pub(super) fn render(scene: &Scene) -> String {
    let Scene { width, height, .. } = *scene;
    let mut document = Document::new()
        .set("width", width)
        .set("height", height)
        .set("viewBox", (0, 0, width, height))
        .set("font-family", font::FAMILY)
        .set("stroke-linecap", "round")
        .set("stroke-linejoin", "round")
        .add(rectangle([0.0, 0.0], [width, height], Colour::WHITE));
    for shape in &scene.shapes {
        match shape {
            Shape::Rectangle { corner, size, colour } => document.append(rectangle(*corner, *size, *colour)),
            Shape::Strokes { runs, colour, width, dashed } => {
                let path = Path::new().set("d", outline(runs)).set("fill", "none");
                let path = path.set("stroke", hex(*colour)).set("stroke-width", *width);
                document.append(if *dashed { path.set("stroke-dasharray", DASHES.to_vec()) } else { path });
            }
            Shape::Dot { centre: [x, y], radius, colour } => document.append(
                Circle::new()
                    .set("cx", short(*x))
                    .set("cy", short(*y))
                    .set("r", *radius)
                    .set("fill", hex(*colour)),
            ),
            Shape::Text(content) => document.append(text(content)),
        }
    }
    format!("{document}\n")
}

fn short(length: f64) -> f64 {
    (length * 100.0).round() / 100.0
}

fn hex(Colour([red, green, blue]): Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn rectangle([x, y]: Point, [width, height]: Point, colour: Colour) -> Rectangle {
    let placed = Rectangle::new().set("x", short(x)).set("y", short(y));
    placed.set("width", short(width)).set("height", short(height)).set("fill", hex(colour))
}

fn outline(runs: &[Vec<Point>]) -> String {
    let mut data = String::new();
    for (index, [x, y]) in runs.iter().flat_map(|run| run.iter().enumerate()) {
        let lead = if index == 0 { 'M' } else { ' ' };
        write!(data, "{lead}{},{}", short(*x), short(*y)).expect("a String takes any text");
    }
    data
}

fn text(Text { content, at, size, anchor, colour }: &Text) -> element::Text {
    let [x, y] = at.map(short);
    let text =
        element::Text::new(content).set("x", x).set("y", y).set("font-size", *size).set("fill", hex(*colour));
    match anchor {
        Anchor::Start => text,
        Anchor::Middle => text.set("text-anchor", "middle"),
        Anchor::End => text.set("text-anchor", "end"),
        Anchor::Upright => text.set("text-anchor", "middle").set("transform", format!("rotate(-90 {x} {y})")),
    }
}
