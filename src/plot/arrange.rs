//! Laying a figure out: panels in one column, their labels to the left, and their legends to the right.

use super::figure::{Axis, Extent, Figure, Frame, Legend, Line, Panel, Spacing, Stack};
use super::page::{
    BAR_ROW, BORDER, CAPTION_SIZE, FAINT_INK, GRID, INK, Key, LABEL_SIZE, LEGEND_GAP, LEGEND_ROW, PANEL_GAP,
    Page, TICK, TITLE_SIZE, WIDTH, colour_bar_width, legend_width, widest,
};
use super::scale::{Scale, with_prefix};
use super::scene::{Anchor, Scene};

fn points(lines: &[Line]) -> impl Iterator<Item = &[f64; 2]> {
    lines.iter().flat_map(|line| &line.points)
}

/// A panel with its vertical measurements settled.
struct Sized<'a> {
    panel: &'a Panel,
    height: f64,
    y: Option<Scale>,
}

impl<'a> Sized<'a> {
    fn new(panel: &'a Panel, usual_height: f64) -> Self {
        let height = usual_height.max(LEGEND_ROW * Key::of(panel).len() as f64);
        let ticks = |height: f64| (height / 28.0).min(8.0) as usize;
        let scale = |y, data| Some(Scale::new(y, data, 0.05, ticks(height)));
        let heights = |lines| Extent::EMPTY.with(points(lines).map(|[_, y]| *y));
        let (height, y) = match panel {
            Panel::Bars(bars) => (BAR_ROW * bars.len() as f64 + 6.0, None),
            Panel::Curves { y, lines, .. } => (height, scale(y, heights(lines))),
            Panel::Histogram { y, bins, lines, .. } => {
                (height, scale(y, heights(lines).with(bins.iter().map(|(_, value)| *value))))
            }
            Panel::Field { y, spans: [_, span], .. } => {
                let height = height.max(260.0);
                (height, Some(Scale::new(y, Extent::EMPTY.with([span.start, span.end]), 0.0, ticks(height))))
            }
            Panel::Raster { frame, .. } | Panel::Map { frame, .. } => {
                let Frame { label, rows, height, .. } = frame;
                let edges = Extent { low: rows.start as f64 - 0.5, high: rows.end as f64 - 0.5 };
                // No more ticks than rows, so that each is a whole number.
                let most = ticks(*height).max(3).min(rows.len());
                (*height, Some(Scale::new(&Axis::linear(label, ""), edges, 0.0, most)))
            }
        };
        Self { panel, height, y }
    }

    /// The room that it needs to its left and to its right.
    fn margins(&self, unit: &str) -> [f64; 2] {
        let left = CAPTION_SIZE + 10.0 + widest(self.y.iter().flat_map(Scale::labels)) + TICK + 3.0;
        match self.panel {
            Panel::Bars(bars) => [
                widest(bars.iter().map(|(name, _)| name)) + 8.0,
                widest(bars.iter().map(|(_, value)| with_prefix(*value, unit))) + LEGEND_GAP,
            ],
            Panel::Map { bar, .. } | Panel::Field { legend: Legend::Bar(bar), .. } => {
                [left, colour_bar_width(bar)]
            }
            panel => [left, legend_width(&Key::of(panel))],
        }
    }
}

pub(super) fn arrange(figure: &Figure) -> Scene {
    let height = match figure.stacks.iter().map(|stack| stack.panels.len()).sum() {
        _ if figure.is_square => 520.0,
        1 => 320.0,
        2 => 210.0,
        3 | 4 => 170.0,
        _ => 140.0,
    };
    let stacks: Vec<(&Stack, Vec<Sized>)> = (figure.stacks.iter())
        .map(|stack| (stack, stack.panels.iter().map(|panel| Sized::new(panel, height)).collect()))
        .collect();
    let margins =
        stacks.iter().flat_map(|(stack, panels)| panels.iter().map(|panel| panel.margins(&stack.x.unit)));
    let [left, right] = margins.fold(
        [0.0, if figure.stacks.iter().all(|stack| stack.sheets.is_empty()) { 0.0 } else { 90.0_f64 }],
        |a, b| [a[0].max(b[0]), a[1].max(b[1])],
    );
    let (left, right) = ((BORDER + left).ceil(), (WIDTH - BORDER - right).floor());
    let mut page = Page { shapes: Vec::new(), left, right, top: BORDER };
    page.paragraph(&figure.title, TITLE_SIZE, INK);
    page.paragraph(&figure.remarks.join(" "), LABEL_SIZE, FAINT_INK);
    for (stack, panels) in &stacks {
        page.stack(stack, panels);
    }
    Scene { width: WIDTH, height: (page.top + BORDER / 2.0).ceil(), shapes: page.shapes }
}

impl Page {
    fn horizontal_scale(&self, stack: &Stack) -> Scale {
        let (mut data, mut margin) = (Extent::EMPTY, 0.0);
        for panel in &stack.panels {
            data = match panel {
                Panel::Curves { lines, .. } => data.with(points(lines).map(|[x, _]| *x)),
                Panel::Histogram { bins, .. } => {
                    data.with(bins.iter().flat_map(|(bin, _)| [bin.start, bin.end]))
                }
                Panel::Raster { frame, .. } | Panel::Map { frame, .. } => {
                    data.with([frame.x.start, frame.x.end])
                }
                Panel::Field { spans: [span, _], .. } => data.with([span.start, span.end]),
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
        stack.sheets.iter().for_each(|sheet| self.snapshots(sheet));
        self.icons(&stack.icons);
        if panels.is_empty() {
            return;
        }
        let x = self.horizontal_scale(stack);
        let ticks: Vec<_> =
            x.ticks.iter().map(|(share, label)| (self.across(*share), label.as_deref())).collect();
        for sized @ Sized { panel, height, .. } in panels {
            let (left, right, top, bottom) = (self.left, self.right, self.top, self.top + height);
            if let Panel::Curves { shades, .. } = panel {
                shades.iter().for_each(|shade| self.shade(shade, &x, *height));
            }
            let labelled = ticks.iter().filter(|(_, label)| label.is_some());
            self.rules(labelled.map(|&(at, _)| [[at, top], [at, bottom]]), GRID);
            self.panel(sized, &x, &stack.x.unit);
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

    fn panel(&mut self, &Sized { panel, height, ref y }: &Sized, x: &Scale, unit: &str) {
        y.as_ref().inspect(|y| self.vertical_axis(y, height));
        match (panel, y) {
            (Panel::Bars(bars), _) => self.bars(bars, x, unit),
            (Panel::Curves { lines, .. }, Some(y)) => {
                lines.iter().for_each(|line| self.curve(line, x, y, height))
            }
            (Panel::Histogram { bins, lines, .. }, Some(y)) => {
                self.bins(bins, x, y, height);
                lines.iter().for_each(|line| self.curve(line, x, y, height));
            }
            (Panel::Raster { frame, colour, marks, .. }, Some(y)) => {
                self.marks(marks, *colour, &frame.x, [x, y], height)
            }
            (Panel::Map { frame, image, bar }, _) => {
                self.image(image, &frame.x, x, height);
                self.colour_bar(bar, height);
            }
            (Panel::Field { spans: [span, _], image, legend, .. }, _) => {
                self.image(image, span, x, height);
                if let Legend::Bar(bar) = legend {
                    self.colour_bar(bar, height);
                }
            }
            (_, None) => unreachable!("only bars are sized without a scale"),
        }
        self.legend(&Key::of(panel));
    }
}
