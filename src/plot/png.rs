//! A scene as PNG, with text drawn from the embedded font's outlines.

use std::error::Error;

use tiny_skia::{
    Color, FillRule, IntSize, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Rect, Stroke,
    StrokeDash, Transform,
};

use super::figure::{Colour, Image};
use super::font;
use super::scene::{Anchor, DASHES, Point, Scene, Shape, Text};

/// Pixels to one of the scene's units.
const ZOOM: f32 = 2.0;
const PAGE: Transform = Transform { sx: ZOOM, kx: 0.0, ky: 0.0, sy: ZOOM, tx: 0.0, ty: 0.0 };

pub(super) fn render(scene: &Scene) -> Result<Vec<u8>, Box<dyn Error>> {
    let [width, height] = [scene.width, scene.height].map(|length| (length as f32 * ZOOM) as u32);
    let mut pixmap = Pixmap::new(width, height).ok_or("the figure is too large")?;
    pixmap.fill(Color::WHITE);
    for shape in &scene.shapes {
        match shape {
            Shape::Rectangle { corner: [x, y], size: [width, height], colour } => {
                let rectangle = Rect::from_xywh(*x as f32, *y as f32, *width as f32, *height as f32);
                fill(&mut pixmap, rectangle.map(PathBuilder::from_rect), *colour, PAGE);
            }
            Shape::Dot { centre: [x, y], radius, colour } => {
                fill(
                    &mut pixmap,
                    PathBuilder::from_circle(*x as f32, *y as f32, *radius as f32),
                    *colour,
                    PAGE,
                );
            }
            Shape::Strokes { runs, colour, width, dashed } => {
                let stroke = Stroke {
                    width: *width as f32,
                    line_cap: LineCap::Round,
                    line_join: LineJoin::Round,
                    dash: dashed.then(|| StrokeDash::new(DASHES.to_vec(), 0.0)).flatten(),
                    ..Stroke::default()
                };
                for path in runs.iter().filter_map(|run| polyline(run)) {
                    pixmap.stroke_path(&path, &paint(*colour), &stroke, PAGE, None);
                }
            }
            Shape::Image { corner: [x, y], size: [width, height], image } => {
                let stretch =
                    [width / image.columns as f64, height / image.rows() as f64].map(|by| by as f32);
                let placed = PAGE.pre_translate(*x as f32, *y as f32).pre_scale(stretch[0], stretch[1]);
                pixmap.draw_pixmap(0, 0, pixels(image)?.as_ref(), &PixmapPaint::default(), placed, None);
            }
            Shape::Text(content) => text(&mut pixmap, content),
        }
    }
    Ok(pixmap.encode_png()?)
}

/// A pixel for each cell.
pub(super) fn pixels(image: &Image) -> Result<Pixmap, &'static str> {
    let bytes = image.cells.iter().flat_map(|&Colour([red, green, blue])| [red, green, blue, u8::MAX]);
    let size = IntSize::from_wh(image.columns as u32, image.rows() as u32);
    size.and_then(|size| Pixmap::from_vec(bytes.collect(), size)).ok_or("an image is empty")
}

fn paint(Colour([red, green, blue]): Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

/// A shape without area, such as a space, has no path.
fn fill(pixmap: &mut Pixmap, path: Option<Path>, colour: Colour, transform: Transform) {
    if let Some(path) = path {
        pixmap.fill_path(&path, &paint(colour), FillRule::Winding, transform, None);
    }
}

fn polyline(points: &[Point]) -> Option<Path> {
    let ([x, y], rest) = points.split_first()?;
    let mut builder = PathBuilder::new();
    builder.move_to(*x as f32, *y as f32);
    rest.iter().for_each(|[x, y]| builder.line_to(*x as f32, *y as f32));
    builder.finish()
}

fn text(pixmap: &mut Pixmap, Text { content, at: [x, y], size, anchor, colour }: &Text) {
    let (before, angle) = match anchor {
        Anchor::Start => (0.0, 0.0),
        Anchor::Middle => (0.5, 0.0),
        Anchor::End => (1.0, 0.0),
        Anchor::Upright => (0.5, -90.0),
    };
    let unit = font::unit(*size) as f32;
    let mut pen = (PAGE.pre_translate(*x as f32, *y as f32).pre_rotate(angle))
        .pre_translate((-before * font::width(content, *size)) as f32, 0.0)
        .pre_scale(unit, -unit);
    for (glyph, advance) in font::glyphs(content) {
        let mut outline = Outline(PathBuilder::new());
        font::FACE.outline_glyph(glyph, &mut outline);
        fill(pixmap, outline.0.finish(), *colour, pen);
        pen = pen.pre_translate(advance as f32, 0.0);
    }
}

struct Outline(PathBuilder);

impl ttf_parser::OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
