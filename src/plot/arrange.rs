//! Laying a figure out: panels in one column, their labels to the left, and their legends to the right.

use super::figure::{Colour, Extent, Figure, Line, Panel, Shade, Spacing, Stack};
use super::font;
use super::scale::{Scale, with_prefix};
use super::scene::{Anchor, Point, Scene, Shape, Text};

const WIDTH: f64 = 800.0;
const BORDER: f64 = 14.0;
const TITLE_SIZE: f64 = 16.0;
const CAPTION_SIZE: f64 = 13.0;
const LABEL_SIZE: f64 = 12.0;
/// From the middle of a line of labels down to its baseline.
const DROP: f64 = 0.36 * LABEL_SIZE;
const WIDEST_LABEL: f64 = 190.0;
const TICK: f64 = 5.0;
const PANEL_GAP: f64 = 16.0;
const LEGEND_GAP: f64 = 14.0;
const LEGEND_ROW: f64 = 18.0;
const SWATCH: f64 = 22.0;
const BAR_ROW: f64 = 26.0;
const LINE_WIDTH: f64 = 1.4;
const INK: Colour = Colour::hex(0x1a1a1a);
const FAINT_INK: Colour = Colour::hex(0x555555);
const GRID: Colour = Colour::hex(0xe2e2e2);

/// A panel with its vertical measurements settled.
struct Sized<'a> {
    panel: &'a Panel,
    height: f64,
    y: Option<Scale>,
}

impl<'a> Sized<'a> {
    fn new(panel: &'a Panel, usual_height: f64) -> Self {
        match panel {
            Panel::Bars(bars) => Self { panel, height: BAR_ROW * bars.len() as f64 + 6.0, y: None },
            Panel::Curves { y, lines, shades } => {
                let height = usual_height.max(LEGEND_ROW * (lines.len() + shades.len()) as f64);
                let data = Extent::EMPTY.with(lines.iter().flat_map(|line| &line.points).map(|[_, y]| *y));
                Self { panel, height, y: Some(Scale::new(y, data, 0.05, (height / 28.0).min(8.0) as usize)) }
            }
        }
    }

    /// The room that it needs to its left and to its right.
    fn margins(&self, unit: &str) -> [f64; 2] {
        match self.panel {
            Panel::Bars(bars) => [
                widest(bars.iter().map(|(name, _)| name)) + 8.0,
                widest(bars.iter().map(|(_, value)| with_prefix(*value, unit))) + LEGEND_GAP,
            ],
            Panel::Curves { lines, shades, .. } => {
                let labels =
                    lines.iter().map(|line| &line.label).chain(shades.iter().map(|shade| &shade.label));
                let ticks = widest(self.y.iter().flat_map(Scale::labels));
                [CAPTION_SIZE + 10.0 + ticks + TICK + 3.0, LEGEND_GAP + SWATCH + 6.0 + widest(labels)]
            }
        }
    }
}

fn widest(labels: impl Iterator<Item = impl AsRef<str>>) -> f64 {
    let width = |label: &str| font::width(&font::fit(label, LABEL_SIZE, WIDEST_LABEL), LABEL_SIZE);
    labels.map(|label| width(label.as_ref())).fold(0.0, f64::max)
}

pub(super) fn arrange(figure: &Figure) -> Scene {
    let height = match figure.stacks.iter().map(|stack| stack.panels.len()).sum() {
        1 => 320.0,
        2 => 210.0,
        _ => 170.0,
    };
    let stacks: Vec<(&Stack, Vec<Sized>)> = (figure.stacks.iter())
        .map(|stack| (stack, stack.panels.iter().map(|panel| Sized::new(panel, height)).collect()))
        .collect();
    let margins =
        stacks.iter().flat_map(|(stack, panels)| panels.iter().map(|panel| panel.margins(&stack.x.unit)));
    let [left, right] = margins.fold([0.0f64; 2], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
    let (left, right) = ((BORDER + left).ceil(), (WIDTH - BORDER - right).floor());
    let mut page = Page { shapes: Vec::new(), left, right, top: BORDER };
    page.paragraph(&figure.title, TITLE_SIZE, INK);
    page.paragraph(&figure.remarks.join(" "), LABEL_SIZE, FAINT_INK);
    for (stack, panels) in &stacks {
        page.stack(stack, panels);
    }
    Scene { width: WIDTH, height: (page.top + BORDER / 2.0).ceil(), shapes: page.shapes }
}

/// The page so far, which is filled from the top down.
struct Page {
    shapes: Vec<Shape>,
    /// The edges of every panel.
    left: f64,
    right: f64,
    /// Where the next thing goes.
    top: f64,
}

impl Page {
    fn text(&mut self, text: &str, at: Point, size: f64, anchor: Anchor, colour: Colour, room: f64) {
        self.shapes.push(Shape::Text(Text {
            content: font::fit(text, size, room),
            at,
            size,
            anchor,
            colour,
        }));
    }

    /// A short text, whose middle is at the height of the point.
    fn label(&mut self, text: &str, [x, y]: Point, anchor: Anchor) {
        self.text(text, [x, y + DROP], LABEL_SIZE, anchor, INK, WIDEST_LABEL);
    }

    fn rules(&mut self, rules: impl IntoIterator<Item = [Point; 2]>, colour: Colour) {
        let runs = rules.into_iter().map(Vec::from).collect();
        self.shapes.push(Shape::Strokes { runs, colour, width: 1.0, dashed: false });
    }

    fn paragraph(&mut self, text: &str, size: f64, colour: Colour) {
        let room = WIDTH - BORDER - self.left;
        for line in font::wrap(text, size, room) {
            self.text(&line, [self.left, self.top + size], size, Anchor::Start, colour, room);
            self.top += (1.35 * size).round();
        }
    }

    fn across(&self, share: f64) -> f64 {
        self.left + share * (self.right - self.left)
    }

    fn horizontal_scale(&self, stack: &Stack) -> Scale {
        let (mut data, mut margin) = (Extent::EMPTY, 0.0);
        for panel in &stack.panels {
            data = match panel {
                Panel::Curves { lines, .. } => {
                    data.with(lines.iter().flat_map(|line| &line.points).map(|[x, _]| *x))
                }
                Panel::Bars(bars) => {
                    margin = 0.02;
                    data.with(bars.iter().map(|(_, value)| *value).chain([0.0]))
                }
            };
        }
        let scale = Scale::new(&stack.x, data, margin, 10);
        // Ticks crowd towards the end of a logarithmic axis.
        let crowding = if stack.x.spacing == Spacing::Logarithmic { 1.5 } else { 1.0 };
        let most = (self.right - self.left) / (crowding * widest(scale.labels()) + 16.0);
        if most >= 10.0 { scale } else { Scale::new(&stack.x, data, margin, (most as usize).max(2)) }
    }

    fn stack(&mut self, stack: &Stack, panels: &[Sized]) {
        self.top += 8.0;
        if let Some(heading) = &stack.heading {
            self.paragraph(heading, CAPTION_SIZE, INK);
            self.top += 4.0;
        }
        let x = self.horizontal_scale(stack);
        let ticks: Vec<_> =
            x.ticks.iter().map(|(share, label)| (self.across(*share), label.as_deref())).collect();
        for Sized { panel, height, y } in panels {
            let (left, right, top, bottom) = (self.left, self.right, self.top, self.top + height);
            if let Panel::Curves { shades, .. } = panel {
                shades.iter().for_each(|shade| self.shade(shade, &x, *height));
            }
            let labelled = ticks.iter().filter(|(_, label)| label.is_some());
            self.rules(labelled.map(|&(at, _)| [[at, top], [at, bottom]]), GRID);
            match (panel, y) {
                (Panel::Curves { lines, shades, .. }, Some(y)) => {
                    self.vertical_axis(y, *height);
                    lines.iter().for_each(|line| self.curve(line, &x, y, *height));
                    self.legend(lines, shades);
                }
                (Panel::Bars(bars), _) => self.bars(bars, &x, &stack.x.unit),
                (Panel::Curves { .. }, None) => unreachable!("curves are sized with a scale"),
            }
            let length = |label: Option<&str>| if label.is_some() { TICK } else { TICK / 2.0 };
            let marks = ticks.iter().map(|&(at, label)| [[at, bottom], [at, bottom + length(label)]]);
            self.rules(marks.chain([[[left, top], [left, bottom]], [[left, bottom], [right, bottom]]]), INK);
            self.top = bottom + PANEL_GAP;
        }
        for (at, label) in ticks {
            label.inspect(|label| self.label(label, [at, self.top - 2.0], Anchor::Middle));
        }
        let room = self.right - self.left;
        self.text(&x.caption, [self.across(0.5), self.top + 22.0], CAPTION_SIZE, Anchor::Middle, INK, room);
        self.top += 30.0;
    }

    fn vertical_axis(&mut self, y: &Scale, height: f64) {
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

    fn shade(&mut self, shade: &Shade, x: &Scale, height: f64) {
        for span in &shade.spans {
            let [start, end] = [span.start, span.end].map(|edge| self.across(x.share(edge).clamp(0.0, 1.0)));
            if end > start {
                let (corner, size) = ([start, self.top], [end - start, height]);
                self.shapes.push(Shape::Rectangle { corner, size, colour: shade.colour });
            }
        }
    }

    fn curve(&mut self, line: &Line, x: &Scale, y: &Scale, height: f64) {
        let mut runs = Vec::new();
        for run in line.points.split(|[_, value]| !value.is_finite()) {
            let place = |point: &Point| {
                [self.across(x.share(point[0])), self.top + height * (1.0 - y.share(point[1]))]
            };
            let mut run: Vec<Point> = run.iter().map(place).collect();
            run.dedup();
            match run[..] {
                [] => {}
                [centre] => self.shapes.push(Shape::Dot { centre, radius: 2.5, colour: line.colour }),
                _ => runs.push(run),
            }
        }
        self.stroke(line, runs);
    }

    fn stroke(&mut self, line: &Line, runs: Vec<Vec<Point>>) {
        self.shapes.push(Shape::Strokes {
            runs,
            colour: line.colour,
            width: LINE_WIDTH,
            dashed: line.dashed,
        });
    }

    fn legend(&mut self, lines: &[Line], shades: &[Shade]) {
        let (start, top) = (self.right + LEGEND_GAP, self.top);
        let mut rows = (0..).map(|row| top + LEGEND_ROW * (f64::from(row) + 0.5));
        for (line, y) in lines.iter().zip(&mut rows) {
            self.stroke(line, vec![vec![[start, y], [start + SWATCH, y]]]);
            self.label(&line.label, [start + SWATCH + 6.0, y], Anchor::Start);
        }
        for (shade, y) in shades.iter().zip(rows) {
            self.shapes.push(Shape::Rectangle {
                corner: [start, y - 6.0],
                size: [SWATCH, 12.0],
                colour: shade.colour,
            });
            self.label(&shade.label, [start + SWATCH + 6.0, y], Anchor::Start);
        }
    }

    fn bars(&mut self, bars: &[(String, f64)], x: &Scale, unit: &str) {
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
