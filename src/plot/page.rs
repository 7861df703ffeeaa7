//! The page, and the parts of a figure as shapes on it.

use std::ops::Range;

use super::figure::{Colour, ColourBar, Icon, Image, Legend, Line, Marks, Panel, Shade, Snapshots, Style};
use super::font;
use super::scale::{Scale, with_prefix};
use super::scene::{Anchor, Point, Shape, Text};

pub(super) const WIDTH: f64 = 800.0;
pub(super) const BORDER: f64 = 14.0;
pub(super) const TITLE_SIZE: f64 = 16.0;
pub(super) const CAPTION_SIZE: f64 = 13.0;
pub(super) const LABEL_SIZE: f64 = 12.0;
/// From the middle of a line of labels down to its baseline.
const DROP: f64 = 0.36 * LABEL_SIZE;
const WIDEST_LABEL: f64 = 190.0;
pub(super) const TICK: f64 = 5.0;
pub(super) const PANEL_GAP: f64 = 16.0;
pub(super) const LEGEND_GAP: f64 = 14.0;
pub(super) const LEGEND_ROW: f64 = 18.0;
const SWATCH: f64 = 22.0;
pub(super) const BAR_ROW: f64 = 26.0;
const LINE_WIDTH: f64 = 1.4;
pub(super) const INK: Colour = Colour::hex(0x1a1a1a);
pub(super) const FAINT_INK: Colour = Colour::hex(0x555555);
pub(super) const GRID: Colour = Colour::hex(0xe2e2e2);
const COLOUR_BAR: f64 = 12.0;
const SNAPSHOT_GAP: f64 = 8.0;
const BIN_COLOUR: Colour = Colour::hex(0xa9cbe0);

pub(super) fn widest(labels: impl Iterator<Item = impl AsRef<str>>) -> f64 {
    let width = |label: &str| font::width(&font::fit(label, LABEL_SIZE, WIDEST_LABEL), LABEL_SIZE);
    labels.map(|label| width(label.as_ref())).fold(0.0, f64::max)
}

/// A row of a legend.
pub(super) enum Key<'a> {
    Line(&'a Line),
    Patch(&'a str, Colour),
}

impl<'a> Key<'a> {
    pub fn of(panel: &'a Panel) -> Vec<Self> {
        let mut keys = match panel {
            Panel::Curves { lines, shades, .. } => {
                let shades = shades.iter().map(|shade| Self::Patch(&shade.label, shade.colour));
                lines.iter().map(Self::Line).chain(shades).collect()
            }
            Panel::Histogram { label, lines, .. } => {
                [Self::Patch(label, BIN_COLOUR)].into_iter().chain(lines.iter().map(Self::Line)).collect()
            }
            Panel::Raster { label, colour, .. } => vec![Self::Patch(label, *colour)],
            Panel::Field { legend: Legend::Patches(patches), .. } => {
                patches.iter().map(|(label, colour)| Self::Patch(label, *colour)).collect()
            }
            Panel::Bars(_) | Panel::Map { .. } | Panel::Field { .. } => Vec::new(),
        };
        keys.retain(|key| !key.label().is_empty());
        keys
    }

    fn label(&self) -> &str {
        match self {
            Self::Line(line) => &line.label,
            Self::Patch(label, _) => label,
        }
    }
}

pub(super) fn legend_width(keys: &[Key]) -> f64 {
    LEGEND_GAP + SWATCH + 6.0 + widest(keys.iter().map(Key::label))
}

fn bar_scale(bar: &ColourBar) -> Scale {
    Scale::new(&bar.axis, bar.extent, 0.0, 5)
}

pub(super) fn colour_bar_width(bar: &ColourBar) -> f64 {
    LEGEND_GAP + COLOUR_BAR + TICK + 3.0 + widest(bar_scale(bar).labels()) + 6.0 + CAPTION_SIZE
}

/// The page so far, which is filled from the top down.
pub(super) struct Page {
    pub shapes: Vec<Shape>,
    /// The edges of every panel.
    pub left: f64,
    pub right: f64,
    /// Where the next thing goes.
    pub top: f64,
}

impl Page {
    pub fn text(&mut self, text: &str, at: Point, size: f64, anchor: Anchor, colour: Colour, room: f64) {
        self.shapes.push(Shape::Text(Text {
            content: font::fit(text, size, room),
            at,
            size,
            anchor,
            colour,
        }));
    }

    /// A short text, whose middle is at the height of the point.
    pub fn label(&mut self, text: &str, [x, y]: Point, anchor: Anchor) {
        self.text(text, [x, y + DROP], LABEL_SIZE, anchor, INK, WIDEST_LABEL);
    }

    pub fn rules(&mut self, rules: impl IntoIterator<Item = [Point; 2]>, colour: Colour) {
        let runs = rules.into_iter().map(Vec::from).collect();
        self.shapes.push(Shape::Strokes { runs, colour, width: 1.0, dashed: false });
    }

    pub fn paragraph(&mut self, text: &str, size: f64, colour: Colour) {
        let room = WIDTH - BORDER - self.left;
        for line in font::wrap(text, size, room) {
            self.text(&line, [self.left, self.top + size], size, Anchor::Start, colour, room);
            self.top += (1.35 * size).round();
        }
    }

    pub fn across(&self, share: f64) -> f64 {
        self.left + share * (self.right - self.left)
    }

    pub fn vertical_axis(&mut self, y: &Scale, height: f64) {
        let (left, right, bottom) = (self.left, self.right, self.top + height);
        let ticks = y.ticks.iter().map(|(share, label)| (bottom - share * height, label));
        self.rules(ticks.clone().map(|(at, _)| [[left, at], [right, at]]), GRID);
        self.rules(ticks.clone().map(|(at, _)| [[left - TICK, at], [left, at]]), INK);
        for (at, label) in ticks {
            label.as_ref().inspect(|label| self.label(label, [left - TICK - 3.0, at], Anchor::End));
        }
        let at = [BORDER + 0.8 * CAPTION_SIZE, bottom - height / 2.0];
        self.text(&y.caption, at, CAPTION_SIZE, Anchor::Upright, INK, height + PANEL_GAP / 2.0);
    }

    pub fn shade(&mut self, shade: &Shade, x: &Scale, height: f64) {
        for span in &shade.spans {
            let [start, end] = [span.start, span.end].map(|edge| self.across(x.share(edge).clamp(0.0, 1.0)));
            if end > start {
                let (corner, size) = ([start, self.top], [end - start, height]);
                self.shapes.push(Shape::Rectangle { corner, size, colour: shade.colour });
            }
        }
    }

    pub fn curve(&mut self, line: &Line, x: &Scale, y: &Scale, height: f64) {
        let mut runs = Vec::new();
        for run in line.points.split(|[_, value]| !value.is_finite()) {
            let place = |point: &Point| {
                [self.across(x.share(point[0])), self.top + height * (1.0 - y.share(point[1]))]
            };
            let mut run: Vec<Point> = run.iter().map(place).collect();
            run.dedup();
            match run[..] {
                _ if !matches!(line.style, Style::Solid | Style::Dashed) => {
                    run.into_iter().for_each(|centre| self.mark(line, centre, true))
                }
                [] => {}
                [centre] => self.shapes.push(Shape::Dot { centre, radius: 2.5, colour: line.colour }),
                _ => runs.push(run),
            }
        }
        self.stroke(line, runs);
    }

    fn mark(&mut self, line: &Line, centre: Point, has_letters: bool) {
        let radius = if line.style == Style::Dots { 2.5 } else { 3.8 };
        self.shapes.push(Shape::Dot { centre, radius, colour: line.colour });
        match line.style {
            Style::Rings => {
                self.shapes.push(Shape::Dot { centre, radius: radius - LINE_WIDTH, colour: Colour::WHITE })
            }
            Style::Lettered(letters) if has_letters && !letters.is_empty() => {
                let width = font::width(letters, LABEL_SIZE);
                let is_free = |at: &Point| {
                    let overlaps = |text: &Text| {
                        (text.at[0] - at[0]).abs() < width + 6.0
                            && (text.at[1] - at[1] - DROP).abs() < LABEL_SIZE
                    };
                    !self.shapes.iter().any(|shape| matches!(shape, Shape::Text(text) if overlaps(text)))
                };
                let corners = [[1.0, -1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
                let mut places = corners
                    .into_iter()
                    .map(|[x, y]| [centre[0] + x * (4.0 + 0.5 * width), centre[1] + y * 9.0]);
                places.find(is_free).inspect(|at| self.label(letters, *at, Anchor::Middle));
            }
            _ => {}
        }
    }

    fn stroke(&mut self, line: &Line, runs: Vec<Vec<Point>>) {
        if runs.is_empty() {
            return;
        }
        self.shapes.push(Shape::Strokes {
            runs,
            colour: line.colour,
            width: LINE_WIDTH,
            dashed: line.style == Style::Dashed,
        });
    }

    pub fn legend(&mut self, keys: &[Key]) {
        let start = self.right + LEGEND_GAP;
        for (key, row) in keys.iter().zip(0..) {
            let y = self.top + LEGEND_ROW * (f64::from(row) + 0.5);
            match *key {
                Key::Line(line @ Line { style: Style::Solid | Style::Dashed, .. }) => {
                    self.stroke(line, vec![vec![[start, y], [start + SWATCH, y]]])
                }
                Key::Line(line) => self.mark(line, [start + 0.5 * SWATCH, y], false),
                Key::Patch(_, colour) => self.shapes.push(Shape::Rectangle {
                    corner: [start, y - 6.0],
                    size: [SWATCH, 12.0],
                    colour,
                }),
            }
            self.label(key.label(), [start + SWATCH + 6.0, y], Anchor::Start);
        }
    }

    pub fn colour_bar(&mut self, bar: &ColourBar, height: f64) {
        let (scale, start, bottom) = (bar_scale(bar), self.right + LEGEND_GAP, self.top + height);
        let rows = ColourBar::LEVELS + 1;
        let image = Image::new(1, rows, |_, row| {
            let share = row as f64 / ColourBar::LEVELS as f64;
            bar.colour(bar.extent.high * (1.0 - share) + bar.extent.low * share)
        });
        self.shapes.push(Shape::Image { corner: [start, self.top], size: [COLOUR_BAR, height], image });
        let edge = start + COLOUR_BAR;
        for (share, label) in &scale.ticks {
            let y = bottom - share * height;
            self.rules([[[edge, y], [edge + TICK, y]]], INK);
            label.as_ref().inspect(|label| self.label(label, [edge + TICK + 3.0, y], Anchor::Start));
        }
        let at = [self.right + colour_bar_width(bar) - 0.2 * CAPTION_SIZE, bottom - height / 2.0];
        self.text(&scale.caption, at, CAPTION_SIZE, Anchor::Upright, INK, height + PANEL_GAP);
    }

    /// Fills the height of a panel, over a stretch of its axis.
    pub fn image(&mut self, image: &Image, span: &Range<f64>, x: &Scale, height: f64) {
        let [start, end] = [span.start, span.end].map(|edge| self.across(x.share(edge)));
        self.shapes.push(Shape::Image {
            corner: [start, self.top],
            size: [end - start, height],
            image: image.clone(),
        });
    }

    pub fn marks(
        &mut self,
        marks: &Marks,
        colour: Colour,
        span: &Range<f64>,
        [x, y]: [&Scale; 2],
        height: f64,
    ) {
        let spikes = match marks {
            Marks::Image(image) => return self.image(image, span, x, height),
            Marks::Each(spikes) => spikes,
        };
        let least = if spikes.len() > 300 { 0.3 } else { 1.5 };
        let reach = (0.35 * height * (y.share(1.0) - y.share(0.0))).clamp(least, 8.0);
        let mark = |&(time, neuron): &(f64, usize)| {
            let (x, y) = (self.across(x.share(time)), self.top + height * (1.0 - y.share(neuron as f64)));
            vec![[x, y - reach], [x, y + reach]]
        };
        let runs = spikes.iter().map(mark).collect();
        self.shapes.push(Shape::Strokes { runs, colour, width: LINE_WIDTH, dashed: false });
    }

    pub fn bins(&mut self, bins: &[(Range<f64>, f64)], x: &Scale, y: &Scale, height: f64) {
        for (span, value) in bins.iter().filter(|(_, value)| *value > 0.0) {
            let [start, end] = [span.start, span.end].map(|edge| self.across(x.share(edge)));
            let rise = (height * y.share(*value)).max(1.0);
            let (corner, size) =
                ([start + 0.5, self.top + height - rise], [(end - start - 1.0).max(0.5), rise]);
            self.shapes.push(Shape::Rectangle { corner, size, colour: BIN_COLOUR });
        }
    }

    pub fn snapshots(&mut self, Snapshots { images, bar }: &Snapshots) {
        let pitch = (self.right - self.left + SNAPSHOT_GAP) / images.len() as f64;
        let room = (pitch - SNAPSHOT_GAP).min(320.0);
        let mut height: f64 = 0.0;
        for ((caption, image), number) in images.iter().zip(0..) {
            let cell = room / image.columns.max(image.rows()) as f64;
            let size = [image.columns, image.rows()].map(|cells| (cell * cells as f64).max(8.0));
            let middle = self.left + pitch * (f64::from(number) + 0.5) - SNAPSHOT_GAP / 2.0;
            self.shapes.push(Shape::Image {
                corner: [middle - size[0] / 2.0, self.top],
                size,
                image: image.clone(),
            });
            self.label(caption, [middle, self.top + size[1] + 11.0], Anchor::Middle);
            height = size[1];
        }
        let height = height.max(90.0);
        self.colour_bar(bar, height);
        self.top += (height + 18.0 + PANEL_GAP).round();
    }

    /// In rows across the whole page.
    pub fn icons(&mut self, icons: &[Icon]) {
        let (mut left, mut height) = (BORDER, 0.0_f64);
        for Icon { caption, cell, size, image, boxes, strokes } in icons {
            let size = size.map(|cells| cells * cell);
            if left > BORDER && left + size[0] > WIDTH - BORDER {
                (left, self.top, height) = (BORDER, self.top + height, 0.0);
            }
            let corner = [left, self.top];
            let place = |[x, y]: Point| [corner[0] + x * cell, corner[1] + y * cell];
            self.shapes.extend(image.clone().map(|image| Shape::Image { corner, size, image }));
            for &([x, y], [width, depth], colour) in boxes {
                let corner = place([x - 0.5 * width, y - 0.5 * depth]);
                self.shapes.push(Shape::Rectangle { corner, size: [width * cell, depth * cell], colour });
            }
            for (ends, colour) in strokes {
                self.shapes.push(Shape::Strokes {
                    runs: vec![ends.map(place).into()],
                    colour: *colour,
                    width: LINE_WIDTH,
                    dashed: false,
                });
            }
            let at = [left + 0.5 * size[0], self.top + size[1] + 14.0];
            self.text(caption, at, LABEL_SIZE, Anchor::Middle, INK, size[0] + SNAPSHOT_GAP);
            (left, height) = (left + size[0] + SNAPSHOT_GAP, height.max(size[1] + 26.0));
        }
        self.top += height.round();
    }

    pub fn bars(&mut self, bars: &[(String, f64)], x: &Scale, unit: &str) {
        let zero = self.across(x.share(0.0));
        for ((name, value), row) in bars.iter().zip(0..) {
            let (y, end) = (self.top + 3.0 + BAR_ROW * (f64::from(row) + 0.5), self.across(x.share(*value)));
            if end.is_finite() {
                let (corner, size) = ([zero.min(end), y - 8.0], [(end - zero).abs(), 16.0]);
                self.shapes.push(Shape::Rectangle { corner, size, colour: Colour::distinct(0) });
            }
            self.label(name, [self.left - 8.0, y], Anchor::End);
            self.label(&with_prefix(*value, unit), [self.right + LEGEND_GAP, y], Anchor::Start);
        }
    }
}
