//! The period, duty and size of one signal.
//!
//! The default level is midway between the extremes, which a stream does not know in advance. So crossings are
//! sought some way behind the stream, and the search starts again if the level turns out to be wrong.

use super::durations::{Durations, Side};
use super::lobes::{Lobes, Turns};
use super::range::{PEAK_SLACK, RESOLUTION, Range};
use super::window::{Cut, Cutter};
use super::{Input, Meter, Outcome, Series, Window, note, unit_ratio};
use crate::curve::{Curve, Piece};
use crate::expr::quantity;

/// The search for crossings stays between one and two times this many pieces behind.
const LOOK_AHEAD: usize = 4096;

/// The hysteresis on each side, as a share of the way from the level to the nearer extreme.
const HYSTERESIS: f64 = 0.2;

/// The share of the swing by which a level may be off the middle before its crossings are given up.
const LEVEL_SLACK: f64 = 0.05;

pub(crate) struct Waveform {
    signal: Input,
    cutter: Cutter,
    level_is_given: bool,
    level: f64,
    range: Range,
    /// The values at the starts of the pieces before the window.
    earlier: Range,
    integral: f64,
    square_integral: f64,
    waiting: Vec<Cut<1>>,
    /// The values of the pieces that have been searched.
    searched: Range,
    lobes: Lobes,
    /// Where the search last started again, if that lost crossings.
    lost_before: Option<f64>,
    jitter: f64,
}

impl Waveform {
    pub fn new(signal: Input, window: Window, level: Option<f64>) -> Self {
        Self {
            signal,
            cutter: Cutter::new(window),
            level_is_given: level.is_some(),
            level: level.unwrap_or(0.0),
            range: Range::default(),
            earlier: Range::default(),
            integral: 0.0,
            square_integral: 0.0,
            waiting: Vec::new(),
            searched: Range::default(),
            lobes: Lobes::new(),
            lost_before: None,
            jitter: 0.0,
        }
    }

    /// Widens the hysteresis for noise that reaches so far.
    pub fn ignoring(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    /// The least swing that counts as movement. A given level asks for anything above rounding error.
    fn floor(&self) -> f64 {
        self.range.size().max(self.earlier.size()) * if self.level_is_given { 1e-12 } else { RESOLUTION }
    }

    fn hysteresis(&self, level: f64) -> f64 {
        let reach = (self.range.high - level).min(level - self.range.low);
        (HYSTERESIS * reach).max(self.jitter.min(0.7 * reach)).max(0.5 * self.floor())
    }

    /// Moves the level to the middle if that loses no crossings, or if it is far off.
    fn settle_level(&mut self, resume_at: f64) {
        let (middle, searched) = (self.range.middle(), self.searched);
        let hysteresis = self.hysteresis(middle);
        let loses = searched.low < middle - hysteresis && searched.high > middle + hysteresis;
        if loses && (middle - self.level).abs() <= LEVEL_SLACK * self.range.swing() {
            return;
        }
        self.level = middle;
        self.lobes = Lobes::new();
        self.lost_before = loses.then_some(resume_at);
        // What went before still tells which side the first crossing comes from.
        if searched.low <= searched.high && !(searched.low..=searched.high).contains(&middle) {
            let farthest = if searched.high < middle { searched.low } else { searched.high };
            self.lobes.add(resume_at, resume_at, &Curve::constant(farthest - middle), hysteresis);
        }
    }

    /// Seeks crossings in the oldest waiting pieces.
    fn search(&mut self, count: usize) {
        if let Some(oldest) = self.waiting.first()
            && !self.level_is_given
        {
            self.settle_level(oldest.start);
        }
        let (level, hysteresis) = (Curve::constant(self.level), self.hysteresis(self.level));
        for Cut { start, end, curves: [curve] } in self.waiting.drain(..count) {
            self.searched.add_curve(&curve, PEAK_SLACK * hysteresis);
            self.lobes.add(start, end, &curve.minus(&level), hysteresis);
        }
    }

    /// What the user should know of how the level was chosen.
    fn caveat(&self, axis_unit: &str) -> Option<String> {
        let (signal, swing) = (&self.signal.name, self.range.swing());
        if !self.level_is_given && swing <= self.floor() && swing > 1e-9 * self.range.size() {
            let swing = quantity(swing, &self.signal.unit);
            return Some(format!(
                "{signal} moves by only {swing} and is taken as constant; give `level` to time it"
            ));
        }
        let place = quantity(self.lost_before?, axis_unit);
        Some(format!(
            "the range of {signal} moved, so crossings before {place} are left out; give `level` to keep them"
        ))
    }
}

impl Meter for Waveform {
    fn observe(&mut self, piece: &Piece) {
        let first = piece.curves[self.signal.index].first();
        if self.cutter.starts_after(piece) && first.is_finite() {
            self.earlier.add(first);
        }
        let Some(cut) = self.cutter.cut(piece, [&self.signal]) else { return };
        let ([curve], duration) = (&cut.curves, cut.end - cut.start);
        self.range.add_curve(curve, 0.0);
        self.integral += duration * curve.mean();
        self.square_integral += duration * curve.mean_square();
        self.waiting.push(cut);
        if self.waiting.len() == 2 * LOOK_AHEAD {
            self.search(LOOK_AHEAD);
        }
    }

    fn finish(mut self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let covered = self.cutter.report(name, axis_unit, notes);
        self.search(self.waiting.len());
        if let Some(text) = covered.and_then(|_| self.caveat(axis_unit)) {
            note(notes, name, &text);
        }
        let hysteresis = self.hysteresis(self.level);
        let turns = covered.map_or_else(Turns::default, |_| self.lobes.finish(hysteresis));
        let Durations { left_mean: high, right_mean: low, .. } = Durations::of(&turns.episodes());
        let length = covered.map_or(f64::NAN, |covered| covered.swing());
        let measured = |value: f64| covered.map_or(f64::NAN, |_| value);
        let (unit, crossings) = (&self.signal.unit, turns.switches());
        let series = Series::new("crossing")
            .with_column("at", axis_unit, crossings.iter().map(|turn| turn.start))
            .with_column("rising", "", crossings.iter().map(|turn| f64::from(turn.side == Side::Left)));
        Outcome::new(name)
            .with_text("signal", &self.signal.name)
            .with_number("period", turns.period(), axis_unit)
            .with_number("frequency", turns.period().recip(), &unit_ratio("", axis_unit))
            .with_number("duty", high / (high + low), "")
            .with_number("high", high, axis_unit)
            .with_number("mean", self.integral / length, unit)
            .with_number("rms", (self.square_integral / length).sqrt(), unit)
            .with_number("min", measured(self.range.low), unit)
            .with_number("max", measured(self.range.high), unit)
            .with_number("peak_to_peak", measured(self.range.swing()), unit)
            .with_number("level", measured(self.level), unit)
            .with_count("crossings", crossings.len())
            .with_series(series)
    }
}
