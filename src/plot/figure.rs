//! What a figure shows, in the units of its data, with nothing of pages or file formats.

use std::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct Figure {
    pub title: String,
    /// What a reader must know, such as that the run failed.
    pub remarks: Vec<String>,
    /// From top to bottom.
    pub stacks: Vec<Stack>,
    /// Whether its one panel is about as high as it is wide.
    pub is_square: bool,
}

impl Figure {
    /// Adds a remark, unless it has been made.
    pub fn remark(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.remarks.contains(&text) {
            self.remarks.push(text);
        }
    }
}

/// Panels above one another that share their horizontal axis.
#[derive(Debug)]
pub(crate) struct Stack {
    pub heading: Option<String>,
    pub x: Axis,
    pub panels: Vec<Panel>,
    /// Drawn above the panels.
    pub sheets: Vec<Snapshots>,
    pub icons: Vec<Icon>,
}

impl Stack {
    pub fn new(x: Axis, panels: Vec<Panel>) -> Self {
        Self { heading: None, x, panels, sheets: Vec::new(), icons: Vec::new() }
    }

    /// One that has no panels, for icons or sheets.
    pub fn bare(heading: impl Into<String>) -> Self {
        Self::new(Axis::linear("", ""), Vec::new()).headed(heading)
    }

    pub fn headed(self, heading: impl Into<String>) -> Self {
        Self { heading: Some(heading.into()), ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub label: String,
    /// Without a prefix, which is chosen to suit the range.
    pub unit: String,
    pub spacing: Spacing,
    pub includes_zero: bool,
}

impl Axis {
    pub fn linear(label: impl Into<String>, unit: impl Into<String>) -> Self {
        Self { label: label.into(), unit: unit.into(), spacing: Spacing::Linear, includes_zero: false }
    }

    pub fn from_zero(label: impl Into<String>, unit: impl Into<String>) -> Self {
        Self { includes_zero: true, ..Self::linear(label, unit) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spacing {
    Linear,
    Logarithmic,
}

impl Spacing {
    /// The coordinate in which the axis is even; not finite for a value that has no place on it.
    pub fn warp(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Logarithmic => value.log10(),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Panel {
    Curves {
        y: Axis,
        lines: Vec<Line>,
        shades: Vec<Shade>,
    },
    /// Named values, as bars along the horizontal axis.
    Bars(Vec<(String, f64)>),
    /// Bars over stretches of the horizontal axis, behind the lines.
    Histogram {
        y: Axis,
        label: String,
        bins: Vec<(Range<f64>, f64)>,
        lines: Vec<Line>,
    },
    /// One population's spikes.
    Raster {
        frame: Frame,
        label: String,
        colour: Colour,
        marks: Marks,
    },
    /// Values as colours.
    Map {
        frame: Frame,
        image: Image,
        bar: ColourBar,
    },
    /// Colours over stretches of the horizontal axis and of another.
    Field {
        y: Axis,
        spans: [Range<f64>; 2],
        image: Image,
        legend: Legend,
    },
}

impl Panel {
    pub fn lines_mut(&mut self) -> Option<&mut Vec<Line>> {
        if let Self::Curves { lines, .. } = self { Some(lines) } else { None }
    }
}

#[derive(Debug)]
pub(crate) enum Legend {
    Bar(ColourBar),
    Patches(Vec<(String, Colour)>),
}

/// The edges of a panel that has a row for each of some neurons.
#[derive(Debug)]
pub(crate) struct Frame {
    pub x: Range<f64>,
    pub label: String,
    pub rows: Range<usize>,
    /// In pixels, since it decides how many rows can be told apart.
    pub height: f64,
}

#[derive(Debug)]
pub(crate) enum Marks {
    /// The time and the neuron of each spike.
    Each(Vec<(f64, usize)>),
    Image(Image),
}

/// Cells of colour, row by row from the top. It is never empty.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub columns: usize,
    pub cells: Vec<Colour>,
}

impl Image {
    /// The cells across a panel, each about a pixel wide.
    pub const COLUMNS: usize = 600;

    /// `colour` is given the column, and the row from the top.
    pub fn new(columns: usize, rows: usize, colour: impl Fn(usize, usize) -> Colour) -> Self {
        Self {
            columns,
            cells: (0..columns * rows).map(|cell| colour(cell % columns, cell / columns)).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.cells.len() / self.columns
    }

    /// The column at `x`, in an image that covers `span`.
    pub fn column(x: f64, span: &Range<f64>) -> usize {
        (((x - span.start) / (span.end - span.start) * Self::COLUMNS as f64) as usize).min(Self::COLUMNS - 1)
    }
}

/// The meaning of an image's colours.
#[derive(Clone, Debug)]
pub(crate) struct ColourBar {
    pub axis: Axis,
    pub extent: Extent,
    /// Whether the middle is zero, with a hue for each sign.
    pub signed: bool,
}

impl ColourBar {
    /// Few enough that an image compresses well, and too many to tell apart.
    pub const LEVELS: usize = 64;

    pub fn colour(&self, value: f64) -> Colour {
        let Extent { low, high } = self.extent;
        if !value.is_finite() {
            return Colour::hex(0xbbbbbb);
        }
        let share = if high > low { (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) } else { 0.5 };
        let share = (share.clamp(0.0, 1.0) * Self::LEVELS as f64).round() / Self::LEVELS as f64;
        if self.signed {
            Colour::along(&[Colour::DISTINCT[1], 0xf7f7f7, Colour::DISTINCT[0]], share)
        } else {
            Colour::along(&Colour::RISING, share)
        }
    }
}

/// A sheet of neurons at several times, side by side.
#[derive(Debug)]
pub(crate) struct Snapshots {
    /// Each with its caption, and all of one size.
    pub images: Vec<(String, Image)>,
    pub bar: ColourBar,
}

/// A small drawing. Places are in cells, to the right and down from its corner.
#[derive(Debug, Default)]
pub(crate) struct Icon {
    pub caption: String,
    /// The side of a cell, in pixels.
    pub cell: f64,
    pub size: [f64; 2],
    /// Behind the rest, and as large as the icon.
    pub image: Option<Image>,
    /// The centre, size and colour of each, from back to front.
    pub boxes: Vec<([f64; 2], [f64; 2], Colour)>,
    pub strokes: Vec<([[f64; 2]; 2], Colour)>,
}

/// Gives each name in a stack a colour of its own.
#[derive(Default)]
pub(crate) struct Palette(Vec<String>);

impl Palette {
    /// For signals whose lines take the distinct colours in turn.
    pub fn of<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.map(|name| Self::subject(name).to_owned()).collect())
    }

    /// A population and its signal `rate(NAME)` or `rate(NAME, 50 ms)` are one subject.
    fn subject(name: &str) -> &str {
        name.strip_prefix("rate(").and_then(|rest| rest.split([',', ')']).next()).map_or(name, str::trim)
    }

    pub fn colour(&mut self, name: &str) -> Colour {
        let subject = Self::subject(name);
        Colour::distinct(self.0.iter().position(|other| other == subject).unwrap_or_else(|| {
            self.0.push(subject.to_owned());
            self.0.len() - 1
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Style {
    Solid,
    Dashed,
    /// This and those below mark the points, and do not join them.
    Dots,
    Rings,
    Lettered(&'static str),
}

#[derive(Debug)]
pub(crate) struct Line {
    /// If it is empty, the line is not in the legend.
    pub label: String,
    pub colour: Colour,
    pub style: Style,
    /// A point whose height is not finite is a gap.
    pub points: Vec<[f64; 2]>,
}

impl Line {
    pub fn solid(label: String, colour: Colour, points: Vec<[f64; 2]>) -> Self {
        Self { label, colour, style: Style::Solid, points }
    }
}

/// Stretches of the horizontal axis, filled behind the lines.
#[derive(Clone, Debug)]
pub(crate) struct Shade {
    pub label: String,
    pub colour: Colour,
    pub spans: Vec<Range<f64>>,
}

/// The least and greatest of some numbers, ignoring any that are not finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn with(self, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        finite.fold(self, |Self { low, high }, value| Self { low: low.min(value), high: high.max(value) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Colour(pub [u8; 3]);

impl Colour {
    pub const WHITE: Self = Self::hex(0xffffff);
    /// Okabe and Ito's colours for colour-blind readers, with grey for the yellow that vanishes on white.
    pub const DISTINCT: [u32; 8] =
        [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x888888];

    /// From dark purple, growing steadily lighter, to yellow.
    const RISING: [u32; 6] = [0x440154, 0x414487, 0x2a788e, 0x22a884, 0x8fc93a, 0xfde725];

    pub const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self([red, green, blue])
    }

    /// For the line with that number among unrelated ones.
    pub fn distinct(number: usize) -> Self {
        Self::hex(Self::DISTINCT[number % Self::DISTINCT.len()])
    }

    /// For ordered lines, which stop at green since yellow vanishes on white.
    pub fn ordered(fraction: f64) -> Self {
        Self::along(&Self::RISING[..5], fraction)
    }

    fn along(stops: &[u32], fraction: f64) -> Self {
        let position = fraction * (stops.len() - 1) as f64;
        let below = (position as usize).min(stops.len() - 2);
        Self::hex(stops[below]).towards(Self::hex(stops[below + 1]), position - below as f64)
    }

    /// Opaque rather than translucent, since print formats often lack transparency.
    pub fn pale(self) -> Self {
        self.towards(Self::WHITE, 0.86)
    }

    pub fn towards(self, other: Self, fraction: f64) -> Self {
        let mix =
            |from: u8, to: u8| (f64::from(from) * (1.0 - fraction) + f64::from(to) * fraction).round() as u8;
        Self(std::array::from_fn(|channel| mix(self.0[channel], other.0[channel])))
    }
}
