//! A signal at given places on the axis.

use super::{Input, Meter, Outcome, Series, note};
use crate::curve::Piece;

pub(crate) struct Samples {
    signal: Input,
    /// In rising order.
    places: Vec<f64>,
    values: Vec<f64>,
}

impl Samples {
    pub fn new(signal: Input, mut places: Vec<f64>) -> Self {
        places.sort_by(f64::total_cmp);
        Self { signal, values: Vec::with_capacity(places.len()), places }
    }
}

impl Meter for Samples {
    fn observe(&mut self, piece: &Piece) {
        let slack = 8.0 * f64::EPSILON * piece.end.abs();
        while let Some(place) =
            self.places.get(self.values.len()).filter(|place| **place <= piece.end + slack)
        {
            let fraction = ((place - piece.start) / (piece.end - piece.start)).clamp(0.0, 1.0);
            self.values.push(if *place < piece.start - slack {
                f64::NAN
            } else {
                piece.curves[self.signal.index].at(fraction)
            });
        }
    }

    fn finish(mut self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let taken = self.values.iter().filter(|value| !value.is_nan()).count();
        if taken < self.places.len() {
            note(notes, name, &format!("{} places lie outside the record", self.places.len() - taken));
        }
        self.values.resize(self.places.len(), f64::NAN);
        let series = Series::new("sample").with_column("at", axis_unit, self.places.into_iter()).with_column(
            "value",
            &self.signal.unit,
            self.values.into_iter(),
        );
        Outcome::new(name).with_count("count", taken).with_series(series)
    }
}
