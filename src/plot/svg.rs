//! A scene as SVG. It has no identifiers, style sheet or prologue, so that it can also stand inside a web page.

use std::error::Error;
use std::fmt::Write;

use svg::node::element::{self, Circle, Path, Rectangle};
use svg::{Document, Node};

use super::figure::Colour;
use super::scene::{Anchor, DASHES, Point, Scene, Shape, Text};
use super::{font, png};

pub(super) fn render(scene: &Scene) -> Result<String, Box<dyn Error>> {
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
            Shape::Image { corner, size, image } => document.append(
                placed(element::Image::new(), *corner, *size)
                    .set("preserveAspectRatio", "none")
                    .set("style", "image-rendering:optimizeSpeed;image-rendering:pixelated")
                    .set(
                        "href",
                        format!("data:image/png;base64,{}", base64(&png::pixels(image)?.encode_png()?)),
                    ),
            ),
            Shape::Text(content) => document.append(text(content)),
        }
    }
    Ok(format!("{document}\n"))
}

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut text = String::new();
    for group in bytes.chunks(3) {
        let bits =
            group.iter().zip([16, 8, 0]).fold(0, |bits, (&byte, shift)| bits | usize::from(byte) << shift);
        let digit = |place: usize| char::from(DIGITS[bits >> (18 - 6 * place) & 63]);
        text.extend((0..4).map(|place| if place <= group.len() { digit(place) } else { '=' }));
    }
    text
}

fn short(length: f64) -> f64 {
    (length * 100.0).round() / 100.0
}

fn hex(Colour([red, green, blue]): Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn placed<N: Node>(mut node: N, [x, y]: Point, [width, height]: Point) -> N {
    for (name, length) in [("x", x), ("y", y), ("width", width), ("height", height)] {
        node.assign(name, short(length));
    }
    node
}

fn rectangle(corner: Point, size: Point, colour: Colour) -> Rectangle {
    placed(Rectangle::new(), corner, size).set("fill", hex(colour))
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

#[test]
fn base64_matches_its_standard() {
    assert_eq!(
        [&b"f"[..], b"fo", b"foobar", b"\xfb\xff\xfe"].map(base64),
        ["Zg==", "Zm8=", "Zm9vYmFy", "+//+"]
    );
}
