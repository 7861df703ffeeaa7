//! The waveforms of independent sources, as a sequence of smooth segments. With `τ = t - start`, a segment is
//!
//! `level + slope τ + amplitude exp(-decay τ) sin(rate τ + phase + index sin(inner rate τ + inner phase)) + tail exp(-tail decay τ)`

use std::f64::consts::{FRAC_PI_2, TAU};
use std::rc::Rc;

use libm::{exp, sin, sincos};

use crate::model::netlist::{Entry, Resolved};
use crate::model::schema::Kind;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Segment {
    start: f64,
    pub until: f64,
    level: f64,
    slope: f64,
    swing: Option<Swing>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Swing {
    amplitude: f64,
    decay: f64,
    rate: f64,
    phase: f64,
    index: f64,
    inner_rate: f64,
    inner_phase: f64,
    tail: f64,
    tail_decay: f64,
}

impl Segment {
    pub fn steady(level: f64, until: f64) -> Self {
        Self { level, until, ..Self::default() }
    }

    #[inline(always)]
    pub fn value(&self, time: f64) -> f64 {
        let line = self.level + self.slope * (time - self.start);
        match &self.swing {
            Some(swing) => line + swing.value(time - self.start),
            None => line,
        }
    }

    pub fn slope(&self, time: f64) -> f64 {
        self.slope + self.swing.map_or(0.0, |swing| swing.slope(time - self.start))
    }

    /// Whether `next` starts at `time` from another value than this ends on, beyond rounding.
    pub fn jumps_to(&self, next: &Self, time: f64) -> bool {
        let size = |segment: &Self| segment.level.abs() + segment.value(time).abs();
        (self.value(time) - next.value(time)).abs() > 1e-9 * (size(self) + size(next))
    }

    /// A quarter of the shortest cycle.
    pub fn longest_step(&self) -> f64 {
        FRAC_PI_2 / self.swing.map_or(0.0, |swing| swing.rate + (swing.index.abs() + 1.0) * swing.inner_rate)
    }
}

fn faded(size: f64, decay: f64, elapsed: f64) -> f64 {
    if decay == 0.0 { size } else { size * exp(-decay * elapsed) }
}

impl Swing {
    fn angle(&self, elapsed: f64) -> f64 {
        let wobble = if self.index == 0.0 {
            0.0
        } else {
            self.index * sin(self.inner_rate * elapsed + self.inner_phase)
        };
        self.rate * elapsed + self.phase + wobble
    }

    fn value(&self, elapsed: f64) -> f64 {
        faded(self.amplitude, self.decay, elapsed) * sin(self.angle(elapsed))
            + faded(self.tail, self.tail_decay, elapsed)
    }

    fn slope(&self, elapsed: f64) -> f64 {
        let (sine, cosine) = sincos(self.angle(elapsed));
        let turning = self.rate
            + self.index * self.inner_rate * libm::cos(self.inner_rate * elapsed + self.inner_phase);
        faded(self.amplitude, self.decay, elapsed) * (turning * cosine - self.decay * sine)
            - self.tail_decay * faded(self.tail, self.tail_decay, elapsed)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Wave {
    /// The last lasts for ever.
    Segments(Vec<Segment>),
    /// Straight lines through points. The last `period` of them is repeated until `cycles` have passed.
    Polyline { points: Rc<[(f64, f64)]>, delay: f64, period: f64, cycles: f64 },
}

impl Wave {
    pub fn steady(level: f64) -> Self {
        Self::Segments(vec![Segment::steady(level, f64::INFINITY)])
    }

    /// For any kind of wave but an expression. The error names a field and what is wrong with it.
    pub fn new(wave: &Resolved) -> Result<Self, (&'static str, &'static str)> {
        let value = |field| wave.number(field);
        let from = |start, level, swing| Segment {
            start,
            until: f64::INFINITY,
            level,
            slope: 0.0,
            swing: Some(swing),
        };
        Ok(match wave.kind() {
            Kind::Pulse => Self::pulse(wave),
            Kind::Pwl => Self::polyline(wave)?,
            Kind::Sine => {
                let (amplitude, phase) = (value("amplitude"), value("phase_deg").to_radians());
                let swing = Swing {
                    amplitude,
                    decay: value("damping"),
                    rate: TAU * value("frequency"),
                    phase,
                    ..Swing::default()
                };
                let before = Segment::steady(value("offset") + amplitude * sin(phase), value("delay"));
                Self::Segments(vec![before, from(value("delay"), value("offset"), swing)])
            }
            Kind::Fm => {
                let swing = Swing {
                    amplitude: value("amplitude"),
                    rate: TAU * value("carrier"),
                    phase: value("carrier_phase_deg").to_radians(),
                    index: value("index"),
                    inner_rate: TAU * value("frequency"),
                    inner_phase: value("phase_deg").to_radians(),
                    ..Swing::default()
                };
                Self::Segments(vec![from(0.0, value("offset"), swing)])
            }
            Kind::Exp => {
                let (low, high, delay) = (value("low"), value("high"), value("delay"));
                let fall = wave.optional("fall_delay").unwrap_or(f64::INFINITY);
                if fall < delay {
                    return Err(("fall_delay", "the fall starts before the rise does"));
                }
                let rising =
                    Swing { tail: low - high, tail_decay: value("rise_tau").recip(), ..Swing::default() };
                let falling = Swing {
                    amplitude: high - low,
                    decay: wave.optional("fall_tau").unwrap_or(value("rise_tau")).recip(),
                    phase: FRAC_PI_2,
                    tail: rising.value(fall - delay),
                    ..rising
                };
                Self::Segments(vec![
                    Segment::steady(low, delay),
                    Segment { until: fall, ..from(delay, high, rising) },
                    from(fall, low, falling),
                ])
            }
            _ => Self::steady(value("value")),
        })
    }

    fn pulse(wave: &Resolved) -> Self {
        let (low, high, rise) = (wave.number("low"), wave.number("high"), wave.number("rise"));
        let period = wave.optional("period");
        let width = wave
            .optional("width")
            .or(period.map(|period| (0.5 * (period - rise - wave.number("fall"))).max(0.0)));
        let mut points = vec![(0.0, low), (rise, high)];
        points.extend(
            width
                .into_iter()
                .flat_map(|width| [(rise + width, high), (rise + width + wave.number("fall"), low)]),
        );
        if let Some(period) = period {
            // A pulse that outlasts its period is cut short, as in SPICE.
            let kept = points.partition_point(|point| point.0 < period);
            let level = points.get(kept).map_or(low, |next| line(points[kept - 1], *next).value(period));
            points.truncate(kept);
            points.push((period, level));
        }
        let cycles =
            if period.is_some() { wave.optional("count").unwrap_or(f64::INFINITY).max(1.0) } else { 1.0 };
        Self::Polyline {
            points: points.into(),
            delay: wave.number("delay"),
            period: period.unwrap_or(0.0),
            cycles,
        }
    }

    fn polyline(wave: &Resolved) -> Result<Self, (&'static str, &'static str)> {
        let Entry::Points(points) = wave.entry("points") else {
            unreachable!("a checked wave has its points")
        };
        let (first, last) = points.first().zip(points.last()).ok_or(("points", "this wave has no points"))?;
        let (period, cycles) = match wave.optional("repeat_from") {
            Some(from) if (first.0..last.0).contains(&from) => (last.0 - from, f64::INFINITY),
            Some(_) => {
                return Err((
                    "repeat_from",
                    "the repeat must start at or after the first point, and before the last",
                ));
            }
            None => (0.0, 1.0),
        };
        Ok(Self::Polyline { points: points.clone(), delay: wave.number("delay"), period, cycles })
    }

    pub fn steady_level(&self) -> Option<f64> {
        match self {
            Self::Segments(segments) if segments.len() == 1 && segments[0].swing.is_none() => {
                Some(segments[0].level)
            }
            _ => None,
        }
    }

    /// The value on the way to time zero, before any jump there.
    pub fn initial_value(&self) -> f64 {
        self.segment(-f64::MIN_POSITIVE).value(0.0)
    }

    /// The segment that starts at or holds `time`.
    pub fn segment(&self, time: f64) -> Segment {
        let (points, delay, period, cycles) = match self {
            Self::Segments(segments) => {
                return segments[segments.partition_point(|segment| segment.until <= time)];
            }
            Self::Polyline { points, delay, period, cycles } => (points, *delay, *period, *cycles),
        };
        // Corners are always computed this one way, so a time that is a corner compares equal to it.
        let shifted = |cycle: f64, (at, level): (f64, f64)| (delay + cycle * period + at, level);
        let last = points[points.len() - 1];
        let guess = if cycles > 1.0 {
            ((time - delay - last.0) / period).floor().clamp(0.0, cycles - 1.0)
        } else {
            0.0
        };
        let is_current = |cycle: &f64| *cycle < cycles && shifted(*cycle, last).0 > time;
        let Some(cycle) = [guess, guess + 1.0, guess + 2.0].into_iter().find(is_current) else {
            return Segment::steady(last.1, f64::INFINITY);
        };
        let next = points.partition_point(|point| shifted(cycle, *point).0 <= time);
        let to = shifted(cycle, points[next]);
        if next == 0 { Segment::steady(to.1, to.0) } else { line(shifted(cycle, points[next - 1]), to) }
    }
}

fn line(from: (f64, f64), to: (f64, f64)) -> Segment {
    Segment {
        start: from.0,
        until: to.0,
        level: from.1,
        slope: (to.1 - from.1) / (to.0 - from.0),
        swing: None,
    }
}
