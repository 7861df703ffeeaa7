//! Moments on the axis, and the measures built on them: the forms of SPICE's `.meas`.
//!
//! There is no hysteresis here. A signal crosses a level when it reaches it, passes it or jumps over it; if
//! it then goes back the way it came, that is a crossing too. Starting on the level is none.

use super::window::Record;
use super::{Input, Meter, Outcome, unit_ratio};
use crate::curve::Piece;
use crate::expr::quantity;

/// Numbers that differ by less than this share of their size differ by rounding alone.
const ROUNDING: f64 = 1e-13;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Moment {
    At(f64),
    /// Crossings before `after` are not counted.
    Crossing {
        signal: Input,
        level: f64,
        direction: Direction,
        nth: Nth,
        after: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Rising,
    Falling,
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Nth {
    /// Counted from 1.
    Number(u64),
    Last,
}

/// Which side of a level a signal is on.
#[derive(Default)]
struct Bearing {
    /// On the level itself, this is the side opposite to the one that the signal came from.
    above: Option<bool>,
    on_level: bool,
    /// The size of the last piece's values, whose rounding error reaches into this piece.
    size: f64,
}

impl Bearing {
    /// Whether the step to a value this far above the level is a rising crossing or a falling one, if either.
    fn step(&mut self, excess: f64, rounding: f64) -> Option<bool> {
        if excess.is_nan() {
            return None;
        }
        let (before, was_on_level) = (self.above, self.on_level);
        self.on_level = excess.abs() <= rounding;
        if !self.on_level {
            self.above = Some(excess > 0.0);
        } else if !was_on_level {
            self.above = before.map(|above| !above);
        }
        self.above.filter(|&above| before == Some(!above))
    }
}

/// Looks out for one moment.
struct Watch {
    moment: Moment,
    record: Record,
    bearing: Bearing,
    crossings: u64,
    found: Option<f64>,
    done: bool,
}

impl Watch {
    fn new(moment: Moment) -> Self {
        Self {
            moment,
            record: Record::default(),
            bearing: Bearing::default(),
            crossings: 0,
            found: None,
            done: false,
        }
    }

    /// The fraction of this piece at which the moment falls. A later piece may give a better answer.
    fn observe(&mut self, piece: &Piece) -> Option<f64> {
        if self.done {
            return None;
        }
        self.record.add(piece);
        match self.moment {
            Moment::At(place) => {
                // A sweep's last point is often a rounding error short of the value that was asked for.
                let slack = ROUNDING * piece.start.abs().max(piece.end.abs());
                if !(piece.start - slack..=piece.end + slack).contains(&place) {
                    return None;
                }
                self.found = Some(place);
                self.done = place < piece.end;
                let length = piece.end - piece.start;
                Some(if length > 0.0 { ((place - piece.start) / length).clamp(0.0, 1.0) } else { 1.0 })
            }
            Moment::Crossing { ref signal, level, direction, nth, after } => {
                let curve = &piece.curves[signal.index];
                let (low, high) = curve.bounds();
                let size = Some(high.max(-low)).filter(|size| size.is_finite()).unwrap_or(0.0);
                let rounding = ROUNDING * size.max(std::mem::replace(&mut self.bearing.size, size));
                let clear = |above| if above { low - level > rounding } else { level - high > rounding };
                if !self.bearing.on_level && self.bearing.above.is_some_and(clear) {
                    return None;
                }
                let mut hit = None;
                for (from, to) in [(0.0, 0.0)].into_iter().chain(curve.stretches(level)).chain([(1.0, 1.0)]) {
                    // A stretch that only touches the level does so at a single point, so two probes find its side.
                    let [one, other] =
                        [0.382, 0.618].map(|share| curve.at(from + share * (to - from)) - level);
                    let excess = if one.abs() > other.abs() { one } else { other };
                    let Some(rising) = self.bearing.step(excess, rounding) else { continue };
                    let unwanted = if rising { Direction::Falling } else { Direction::Rising };
                    if direction == unwanted || piece.position(from) < after || self.done {
                        continue;
                    }
                    self.crossings += 1;
                    self.done = nth == Nth::Number(self.crossings);
                    if self.done || nth == Nth::Last {
                        self.found = Some(piece.position(from));
                        hit = Some(from);
                    }
                }
                hit
            }
        }
    }

    /// Where the moment fell, or why it never came.
    fn place(&self, axis_unit: &str) -> Result<f64, String> {
        self.found.ok_or_else(|| {
            let record = self.record.describe(axis_unit);
            let (signal, level, direction, nth, after) = match &self.moment {
                Moment::At(place) => {
                    return format!("there is no value at {}: {record}", quantity(*place, axis_unit));
                }
                Moment::Crossing { signal, level, direction, nth, after } => {
                    (signal, level, direction, nth, after)
                }
            };
            let verb = match direction {
                Direction::Rising => "rises through",
                Direction::Falling => "falls through",
                Direction::Either => "crosses",
            };
            let mut event = format!("{verb} {}", quantity(*level, &signal.unit));
            if after.is_finite() && *after != 0.0 {
                event += &format!(" after {}", quantity(*after, axis_unit));
            }
            match (nth, self.crossings) {
                (Nth::Number(nth), seen @ 1..) => {
                    let times = if seen == 1 { "once".to_owned() } else { format!("{seen} times") };
                    format!("{} {event} {times}, so there is no crossing number {nth}; {record}", signal.name)
                }
                _ => format!("{} never {event}; {record}", signal.name),
            }
        })
    }
}

/// Where a moment falls.
pub(crate) struct When(Watch);

impl When {
    pub fn new(moment: Moment) -> Self {
        Self(Watch::new(moment))
    }
}

impl Meter for When {
    fn observe(&mut self, piece: &Piece) {
        self.0.observe(piece);
    }

    fn finish(self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        Outcome::single(name, self.0.place(axis_unit), axis_unit, notes)
    }
}

/// A signal's value or slope at a moment; at a jump, just after it.
pub(crate) struct Find {
    signal: Input,
    watch: Watch,
    slope: bool,
    value: f64,
}

impl Find {
    pub fn new(signal: Input, moment: Moment) -> Self {
        Self { signal, watch: Watch::new(moment), slope: false, value: f64::NAN }
    }

    pub fn slope(signal: Input, moment: Moment) -> Self {
        Self { slope: true, ..Self::new(signal, moment) }
    }
}

impl Meter for Find {
    fn observe(&mut self, piece: &Piece) {
        let Some(fraction) = self.watch.observe(piece) else { return };
        let curve = &piece.curves[self.signal.index];
        self.value = if self.slope {
            curve.derivative().at(fraction) / (piece.end - piece.start)
        } else {
            curve.at(fraction)
        };
    }

    fn finish(self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let value = self.watch.place(axis_unit).and_then(|place| {
            if self.value.is_finite() {
                return Ok(self.value);
            }
            let what = if self.slope { "slope" } else { "value" };
            Err(format!("{} has no finite {what} at {}", self.signal.name, quantity(place, axis_unit)))
        });
        let unit = unit_ratio(&self.signal.unit, if self.slope { axis_unit } else { "" });
        Outcome::single(name, value, &unit, notes)
    }
}

/// The distance from one moment to another. Each is sought on its own, so it may be negative.
pub(crate) struct Interval {
    from: Watch,
    to: Watch,
}

impl Interval {
    pub fn new(from: Moment, to: Moment) -> Self {
        Self { from: Watch::new(from), to: Watch::new(to) }
    }
}

impl Meter for Interval {
    fn observe(&mut self, piece: &Piece) {
        self.from.observe(piece);
        self.to.observe(piece);
    }

    fn finish(self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let value = self.from.place(axis_unit).and_then(|from| Ok(self.to.place(axis_unit)? - from));
        Outcome::single(name, value, axis_unit, notes)
    }
}
