//! Streaming measures. They see pieces of signals, and never where those came from.

mod dominance;
mod durations;
mod firing;
mod fits;
mod histogram;
mod likeness;
mod lobes;
mod moment;
mod outcome;
mod range;
mod regime;
mod reports;
mod samples;
mod statistic;
mod summary;
mod tensor;
#[cfg(test)]
mod tests;
mod trend;
mod waveform;
mod weights;
mod window;

pub(crate) use dominance::{Dominance, MARGIN as USUAL_MARGIN};
pub(crate) use durations::{Durations, Episode, Side};
pub(crate) use firing::{Firing, MeanRate};
pub(crate) use fits::with_fits;
pub(crate) use likeness::{Likeness, Trace, distances};
pub(crate) use moment::{Direction, Find, Interval, Moment, Nth, When};
pub use outcome::{Outcome, Reading, Series};
pub(crate) use regime::{REGIMES, regime_code};
pub(crate) use reports::{Phase, Reports};
pub(crate) use samples::Samples;
pub(crate) use statistic::{Statistic, StatisticKind};
pub(crate) use summary::{average, correlation, greatest, median};
pub use tensor::Tensor;
pub(crate) use waveform::Waveform;
pub(crate) use weights::weights;
pub(crate) use window::Window;

use crate::curve::{Curve, Piece};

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

/// Takes a measure of sampled signals, which straight lines join.
pub(crate) fn replay(
    mut meter: Box<dyn Meter>,
    name: &str,
    traces: &[&Trace],
    notes: &mut Vec<String>,
) -> Outcome {
    let mut curves = vec![Curve::default(); traces.len()];
    for (row, span) in traces[0].time.windows(2).enumerate().filter(|(_, span)| span[1] > span[0]) {
        for (curve, trace) in curves.iter_mut().zip(traces) {
            *curve = Curve::line(trace.values[row], trace.values[row + 1]);
        }
        meter.observe(&Piece { start: span[0], end: span[1], curves: &curves });
    }
    meter.finish(name, "s", notes)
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
