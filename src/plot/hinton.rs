//! Hinton diagrams: a square for each weight or activity, whose area is its size.

use super::figure::{Colour, Icon, Image, Stack};
use crate::measure::{Outcome, Tensor};

const BLACK: Colour = Colour::hex(0x000000);
/// Behind weights, which are white if they excite and black if they inhibit; and behind activities.
const GREY: Colour = Colour::hex(0x8c8c8c);
const PALE: Colour = Colour::hex(0xe4e4e4);
const ORIENTATIONS: usize = 6;
const MOST_UNITS: usize = 63;
const HEADINGS: [&str; 5] = [
    "Type 1: tell the outputs of orientation",
    "Type 2: tell them of convex against concave",
    "Type 3: tell them of the smaller curvature against the larger",
    "Mixed",
    "Idle",
];

type Place = [f64; 2];

/// The cells of one array, in units of their spacing and from its corner.
pub(super) struct Hexagon(Vec<Place>);

pub(super) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest))
}

fn grid(count: usize, columns: usize) -> impl Iterator<Item = Place> + Clone {
    (0..count).map(move |cell| [(cell % columns) as f64 + 0.5, (cell / columns) as f64 + 0.5])
}

impl Icon {
    fn new(caption: impl Into<String>, cell: f64) -> Self {
        Self { caption: caption.into(), cell, ..Self::default() }
    }

    /// The values are shares of a whole cell.
    fn add(
        &mut self,
        corner: Place,
        places: impl Iterator<Item = Place>,
        values: impl Iterator<Item = f64>,
        ground: Colour,
    ) {
        let places: Vec<Place> = places.map(|[x, y]| [corner[0] + x, corner[1] + y]).collect();
        for row in places.chunk_by(|one, next| one[1] == next[1]) {
            let ([first, y], [last, _]) = (row[0], row[row.len() - 1]);
            self.boxes.push(([0.5 * (first + last), y], [last - first + 1.2, 1.2], ground));
            self.size = [self.size[0].max(last + 0.5), self.size[1].max(y + 0.5)];
        }
        for (place, value) in places.into_iter().zip(values).filter(|(_, value)| value.abs() > 1e-3) {
            let colour = if ground == GREY && value > 0.0 { Colour::WHITE } else { BLACK };
            self.boxes.push((place, [0.86 * value.abs().min(1.0).sqrt(); 2], colour));
        }
    }
}

impl Hexagon {
    pub fn of(example: &Outcome) -> Option<Self> {
        let (across, up) = (example.column("cell_x")?, example.column("cell_y")?);
        let spacing = across.get(1)? - across[0];
        let (left, top) = (largest(across), largest(up));
        Some(Self(
            across
                .iter()
                .zip(up)
                .map(|(x, y)| [(x + left) / spacing + 0.5, (top - y) / spacing + 0.5])
                .collect(),
        ))
    }

    /// An array for each stretch of the values, below what the icon has.
    fn add_to(&self, icon: &mut Icon, values: &[f64], size: f64, ground: Colour) {
        for values in values.chunks(self.0.len()) {
            icon.add(
                [0.0, icon.size[1]],
                self.0.iter().copied(),
                values.iter().map(|value| value / size),
                ground,
            );
        }
    }

    /// Each hidden unit's projective field and bias, over its ON and OFF receptive fields.
    pub fn hourglasses(&self, layers: &[Outcome], kinds: &[f64]) -> Option<Vec<Stack>> {
        let [hidden, output] = layers else { return None };
        let (receptive, biases, projective) =
            (hidden.tensor("weights")?, hidden.tensor("biases")?, output.tensor("weights")?);
        let sizes = [largest(&receptive.values), largest(&projective.values)];
        let icon = |(unit, field): (usize, &[f64])| {
            let mut icon = Icon::new(unit.to_string(), 8.6);
            let outward = projective.rows().filter_map(|row| Some(row.get(unit)? / sizes[1]));
            icon.add([2.0, 0.0], grid(projective.rows().len(), ORIENTATIONS), outward, GREY);
            icon.add(
                [0.2, 0.0],
                grid(1, 1),
                biases.values.get(unit).map(|bias| bias / sizes[0]).into_iter(),
                GREY,
            );
            icon.size[1] += 0.4;
            self.add_to(&mut icon, field, sizes[0], GREY);
            icon
        };
        let group = |(kind, heading): (u8, &str)| {
            let units = receptive
                .rows()
                .enumerate()
                .take(MOST_UNITS)
                .filter(|(unit, _)| kinds.get(*unit) == Some(&kind.into()));
            Stack { icons: units.map(icon).collect(), ..Stack::bare(heading) }
        };
        let mut stacks: Vec<Stack> =
            (1..).zip(HEADINGS).map(group).filter(|stack| !stack.icons.is_empty()).collect();
        let key = "Hidden units: the bias and the projective field, over the ON and OFF receptive fields. White excites.";
        let cut = if kinds.len() > MOST_UNITS {
            format!(" The first {MOST_UNITS} are shown.")
        } else {
            String::new()
        };
        stacks.insert(0, Stack::bare(key.to_owned() + &cut));
        Some(stacks)
    }

    /// One unit's receptive fields as training went on.
    pub fn development(&self, weights: &Tensor, unit: usize) -> Option<Stack> {
        let &[_, units, _] = &weights.shape()[..] else { return None };
        let fields = || weights.rows().skip(unit).step_by(units);
        let size = fields().map(largest).fold(0.0, f64::max);
        let icon = |(field, presented): (&[f64], &f64)| {
            let mut icon = Icon::new(presented.to_string(), 11.0);
            self.add_to(&mut icon, field, size, GREY);
            icon
        };
        let heading = format!("The receptive fields of unit {unit}, after so many presentations");
        Some(Stack { icons: fields().zip(&weights.axes[0].2).map(icon).collect(), ..Stack::bare(heading) })
    }

    /// An image, the activity of every layer, and the correct answer.
    pub fn example(&self, example: &Outcome) -> Option<Stack> {
        let mut icons = vec![picture(example.tensor("image")?, "image", 150.0)?];
        for tensor in example.tensors.iter().filter(|tensor| tensor.axes.len() == 1) {
            let (values, size) = (&tensor.values, largest(&tensor.values).max(1.0));
            if tensor.name == "input" {
                for scale in values.chunks(2 * self.0.len()) {
                    self.add_to(icons.push_mut(Icon::new("ON over OFF", 9.4)), scale, size, PALE);
                }
                continue;
            }
            let is_answer = matches!(&*tensor.name, "output" | "target");
            let columns = if is_answer { ORIENTATIONS } else { values.len().isqrt().max(9) };
            let caption = if tensor.name == "target" { "correct" } else { &tensor.name };
            let cell =
                (150.0 / values.len().div_ceil(columns) as f64).min(160.0 / columns as f64).clamp(9.0, 20.0);
            icons.push_mut(Icon::new(caption, cell)).add(
                [0.0; 2],
                grid(values.len(), columns),
                values.iter().map(|value| value / size),
                PALE,
            );
        }
        let heading = "A held-out image. In the answers, columns are orientations from 0° in steps of 30°, and rows the smaller curvature convex and concave and then the larger.";
        Some(Stack { icons, ..Stack::bare(heading) })
    }
}

/// Intensities as greys, with a cell for each and so many pixels along the longer side.
pub(super) fn picture(intensities: &Tensor, caption: &str, side: f64) -> Option<Icon> {
    let &[rows, columns] = &intensities.shape()[..] else { return None };
    let grey = |column, row: usize| BLACK.towards(Colour::WHITE, intensities.values[row * columns + column]);
    let (size, image) = ([columns as f64, rows as f64], Some(Image::new(columns, rows, grey)));
    Some(Icon { size, image, ..Icon::new(caption, side / rows.max(columns) as f64) })
}
