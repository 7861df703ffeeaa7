//! Streaming measures. They see pieces of signals, and never where those came from.

mod dominance;
mod durations;
mod firing;
mod histogram;
mod lobes;
mod moment;
mod outcome;
mod range;
mod regime;
mod statistic;
mod summary;
mod tensor;
#[cfg(test)]
mod tests;
mod trend;
mod waveform;
mod weights;
mod window;

pub(crate) use dominance::Dominance;
pub(crate) use durations::{Durations, Episode, Side};
pub(crate) use firing::{Firing, MeanRate};
pub(crate) use moment::{Direction, Find, Interval, Moment, Nth, When};
pub use outcome::{Outcome, Reading, Series};
pub(crate) use regime::REGIMES;
pub(crate) use statistic::{Statistic, StatisticKind};
pub(crate) use summary::{average, correlation, greatest, median};
pub use tensor::Tensor;
pub(crate) use waveform::Waveform;
pub(crate) use weights::weights;
pub(crate) use window::Window;

use crate::curve::Piece;

/// A signal that a measure reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Input {
    /// Its place among the curves of a piece.
    pub index: usize,
    pub name: String,
    pub unit: String,
}

/// A measure at work on one record.
pub(crate) trait Meter: Send {
    /// Takes in the next piece of the record.
    fn observe(&mut self, piece: &Piece);

    /// Gives the findings. Each note that it adds begins with the measure's name.
    fn finish(self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome;
}

fn note(notes: &mut Vec<String>, name: &str, text: &str) {
    notes.push(format!("{name}: {text}"));
}

fn unit_ratio(above: &str, below: &str) -> String {
    match (above, below) {
        (_, "") => above.to_owned(),
        _ if above == below => String::new(),
        ("", "s") => "Hz".to_owned(),
        ("", _) => format!("1/{below}"),
        _ => format!("{above}/{below}"),
    }
}
