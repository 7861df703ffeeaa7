//! What a figure shows, in the units of its data, with nothing of pages or file formats.

use std::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct Figure {
    pub title: String,
    /// What a reader must know, such as that the run failed.
    pub remarks: Vec<String>,
    /// From top to bottom.
    pub stacks: Vec<Stack>,
}

/// Panels above one another that share their horizontal axis.
#[derive(Debug)]
pub(crate) struct Stack {
    pub heading: Option<String>,
    pub x: Axis,
    pub panels: Vec<Panel>,
}

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub label: String,
    /// Without a prefix, which is chosen to suit the range.
    pub unit: String,
    pub spacing: Spacing,
}

impl Axis {
    pub fn linear(label: impl Into<String>, unit: impl Into<String>) -> Self {
        Self { label: label.into(), unit: unit.into(), spacing: Spacing::Linear }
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
}

#[derive(Debug)]
pub(crate) struct Line {
    pub label: String,
    pub colour: Colour,
    pub dashed: bool,
    /// A point whose height is not finite is a gap.
    pub points: Vec<[f64; 2]>,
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

    pub const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self([red, green, blue])
    }

    /// For the line with that number among unrelated ones.
    pub fn distinct(number: usize) -> Self {
        Self::hex(Self::DISTINCT[number % Self::DISTINCT.len()])
    }

    /// For ordered lines: from dark purple at 0, growing steadily lighter, to green at 1.
    pub fn ordered(fraction: f64) -> Self {
        const STOPS: [u32; 5] = [0x440154, 0x414487, 0x2a788e, 0x22a884, 0x8fc93a];
        let position = fraction * (STOPS.len() - 1) as f64;
        let below = (position as usize).min(STOPS.len() - 2);
        Self::hex(STOPS[below]).towards(Self::hex(STOPS[below + 1]), position - below as f64)
    }

    /// Opaque rather than translucent, since print formats often lack transparency.
    pub fn pale(self) -> Self {
        self.towards(Self::WHITE, 0.86)
    }

    fn towards(self, other: Self, fraction: f64) -> Self {
        let mix =
            |from: u8, to: u8| (f64::from(from) * (1.0 - fraction) + f64::from(to) * fraction).round() as u8;
        Self(std::array::from_fn(|channel| mix(self.0[channel], other.0[channel])))
    }
}
