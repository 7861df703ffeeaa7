//! The waveforms of sources and inputs, as a sequence of smooth segments that can be asked for in any order.

mod feed;
mod noise;
mod segment;
#[cfg(test)]
mod tests;

use std::f64::consts::{FRAC_PI_2, TAU};
use std::sync::Arc;

use libm::sin;

use crate::error::Mistake;
use crate::model::netlist::{Entry, Netlist, Resolved};
use crate::model::schema::Kind;
use crate::random::Key;
pub(crate) use feed::Feed;
pub(crate) use noise::Noise;
pub(crate) use segment::Segment;
use segment::Swing;

#[derive(Clone, Debug)]
pub(crate) enum Wave {
    /// The last lasts for ever.
    Segments(Vec<Segment>),
    /// Straight lines through points. The last `period` of them is repeated until `cycles` have passed.
    Polyline {
        points: Arc<[(f64, f64)]>,
        delay: f64,
        period: f64,
        cycles: f64,
    },
    /// The product of two waves that only ever jump.
    Gated(Arc<[Self; 2]>),
    Noise(Noise),
    Fed(Feed),
}

impl Wave {
    pub fn steady(level: f64) -> Self {
        Self::Segments(vec![Segment::steady(level, f64::INFINITY)])
    }

    /// For any kind of wave but an expression. Noise is drawn from the stream of `key`.
    pub fn new(wave: &Resolved, key: Key) -> Result<Self, Mistake> {
        let value = |field| wave.number(field);
        let from = |start, level, swing| Segment::swinging(start, f64::INFINITY, level, swing);
        Ok(match wave.kind() {
            Kind::Pulse => Self::pulse(wave),
            Kind::Pwl => Self::polyline(wave)?,
            Kind::Table => Self::table(wave)?,
            Kind::Noise if value("deviation") == 0.0 => Self::steady(value("mean")),
            Kind::Noise => Self::Noise(Noise::new(wave, key)?),
            Kind::OnOff => {
                Self::square([0.0, value("level")], value("on"), value("on") + value("off"), value("delay"))
            }
            Kind::Flicker => {
                let period = value("frequency").recip();
                Self::square([0.0, value("level")], value("duty") * period, period, value("delay"))
            }
            Kind::EyeSwap => Self::eye_swap(wave),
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
                    return Err(mistake(wave, "fall_delay", "the fall starts before the rise does"));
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
                    Segment::swinging(delay, fall, high, rising),
                    from(fall, low, falling),
                ])
            }
            _ => Self::steady(value("value")),
        })
    }

    pub fn of_input(netlist: &Netlist, index: usize) -> Result<Self, Mistake> {
        let (name, wave) = &netlist.inputs[index];
        let wave = Self::new(wave, netlist.key.named("input").named(&name.text))?;
        wave.check_duration(netlist.longest_duration()).map(|()| wave)
    }

    /// Low until `delay`, and from then on high for the first `width` of each period.
    fn square([low, high]: [f64; 2], width: f64, period: f64, delay: f64) -> Self {
        // Rounding can leave a sliver between two cycles, which must not show `low` in a wave that never falls.
        if width >= period {
            return Self::Segments(vec![Segment::steady(low, delay), Segment::steady(high, f64::INFINITY)]);
        }
        let points = [(0.0, low), (0.0, high), (width, high), (width, low), (period, low)];
        Self::Polyline { points: points.into(), delay, period, cycles: f64::INFINITY }
    }

    fn eye_swap(wave: &Resolved) -> Self {
        let (interval, delay) = (wave.number("interval"), wave.number("delay"));
        let levels =
            Self::square([wave.number("second"), wave.number("first")], interval, 2.0 * interval, delay);
        let period = wave.optional("flicker").map_or(f64::INFINITY, f64::recip);
        Self::Gated(Arc::new([levels, Self::square([0.0, 1.0], 0.5 * period, period, delay)]))
    }

    fn table(wave: &Resolved) -> Result<Self, Mistake> {
        let Entry::Rows(rows) = wave.entry("rows") else { unreachable!("a checked table has its rows") };
        let points: Arc<[(f64, f64)]> = rows.iter().map(|row| (row[0], row[1])).collect();
        if points.is_empty() {
            return Err(mistake(wave, "rows", "this table has no rows"));
        }
        if let Some(before) = points.windows(2).position(|pair| pair[1].0 < pair[0].0) {
            let problem = format!("the time in row {} is earlier than the one before it", before + 2);
            return Err(mistake(wave, "rows", problem));
        }
        Ok(Self::Polyline { points, delay: 0.0, period: 0.0, cycles: 1.0 })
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
            let level =
                points.get(kept).map_or(low, |next| Segment::line(points[kept - 1], *next).value(period));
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

    fn polyline(wave: &Resolved) -> Result<Self, Mistake> {
        let Entry::Points(points) = wave.entry("points") else {
            unreachable!("a checked wave has its points")
        };
        let (first, last) = points
            .first()
            .zip(points.last())
            .ok_or_else(|| mistake(wave, "points", "this wave has no points"))?;
        let (period, cycles) = match wave.optional("repeat_from") {
            Some(from) if (first.0..last.0).contains(&from) => (last.0 - from, f64::INFINITY),
            Some(_) => {
                return Err(mistake(
                    wave,
                    "repeat_from",
                    "the repeat must start at or after the first point, and before the last",
                ));
            }
            None => (0.0, 1.0),
        };
        Ok(Self::Polyline { points: points.clone(), delay: wave.number("delay"), period, cycles })
    }

    /// Refuses noise whose grid is too fine for a run of this length.
    pub fn check_duration(&self, duration: f64) -> Result<(), Mistake> {
        match self {
            Self::Noise(noise) => noise.check_duration(duration),
            _ => Ok(()),
        }
    }

    pub fn steady_level(&self) -> Option<f64> {
        match self {
            Self::Segments(segments) if segments.len() == 1 => segments[0].steady_level(),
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
            Self::Gated(factors) => {
                let [levels, gate] = factors.each_ref().map(|factor| factor.segment(time));
                return Segment::steady(levels.value(time) * gate.value(time), levels.until.min(gate.until));
            }
            Self::Noise(noise) => return noise.segment(time),
            Self::Fed(feed) => return feed.segment(),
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
        if next == 0 {
            Segment::steady(to.1, to.0)
        } else {
            Segment::line(shifted(cycle, points[next - 1]), to)
        }
    }
}

fn mistake(wave: &Resolved, field: &str, problem: impl Into<String>) -> Mistake {
    Mistake::new(wave.span_of(field), problem)
}
