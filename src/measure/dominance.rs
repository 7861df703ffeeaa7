//! Which of two signals is the higher, for how long, and in what regime.

use super::average;
use super::durations::{Durations, Side};
use super::histogram::Histogram;
use super::lobes::{Lobes, Turns};
use super::range::{PEAK_SLACK, RESOLUTION, Range};
use super::regime::{Evidence, Regime};
use super::trend::Trend;
use super::window::{Cut, Cutter};
use super::{Input, Meter, Outcome, Window, note};
use crate::curve::{Curve, Piece};

/// The default margin, as a share of the larger swing.
pub(crate) const MARGIN: f64 = 0.1;

/// How near an extreme counts as at it, as a share of the swing.
const NEAR_EXTREME: f64 = 0.05;

/// Pieces shorter than this share of the window so far are only sampled for the histograms and the trend.
/// Most of a stiff solver's steps are that short, and together take up next to none of the time.
const BRIEF: f64 = 1.0 / 4096.0;

pub(crate) struct Dominance {
    left: Track,
    right: Track,
    cutter: Cutter,
    given_margin: Option<f64>,
    /// The margin and the resolution so far. Neither ever shrinks.
    margin: f64,
    resolution: f64,
    prelude: Prelude,
    lobes: Lobes,
    trend: Trend,
    elapsed: f64,
    /// The time in brief pieces that no sample stands for yet.
    unsampled: f64,
    /// The time spent within a given margin, or at each difference while the margin is not known.
    mixed_time: f64,
    differences: Histogram,
}

/// What is kept of one side's signal.
struct Track {
    input: Input,
    range: Range,
    /// Its values at the starts of the pieces before the window.
    earlier: Range,
    integral: f64,
    values: Histogram,
}

impl Track {
    fn new(input: Input) -> Self {
        Self {
            input,
            range: Range::default(),
            earlier: Range::default(),
            integral: 0.0,
            values: Histogram::default(),
        }
    }

    fn whole_range(&self) -> Range {
        let mut whole = self.earlier;
        whole.join(self.range);
        whole
    }

    /// The share of the time spent near either extreme, unless the signal is constant.
    fn rectangularity(&self, resolution: f64) -> Option<f64> {
        let near = NEAR_EXTREME * self.range.swing();
        (self.range.swing() > resolution)
            .then(|| 1.0 - self.values.share_between(self.range.low + near, self.range.high - near))
    }

    #[inline(always)]
    fn add(&mut self, curve: &Curve, duration: f64, slack: f64) {
        self.range.add_curve(curve, slack);
        self.integral += duration * curve.mean();
    }
}

/// The turns before the window, roughly. They tell a lasting winner from one turn seen through a short window.
#[derive(Default)]
struct Prelude {
    leader: Option<(Side, f64)>,
    longest: f64,
}

impl Prelude {
    fn lead(&mut self, side: Side, time: f64) {
        match self.leader {
            Some((leader, _)) if leader == side => return,
            Some((_, since)) => self.longest = self.longest.max(time - since),
            None => {}
        }
        self.leader = Some((side, time));
    }
}

impl Dominance {
    /// `margin` is the lead that makes a switch count, in the signals' unit.
    pub fn new(left: Input, right: Input, window: Window, margin: Option<f64>) -> Self {
        Self {
            left: Track::new(left),
            right: Track::new(right),
            cutter: Cutter::new(window),
            given_margin: margin,
            margin: margin.unwrap_or(0.0),
            resolution: 0.0,
            prelude: Prelude::default(),
            lobes: Lobes::new(),
            trend: Trend::default(),
            elapsed: 0.0,
            unsampled: 0.0,
            mixed_time: 0.0,
            differences: Histogram::default(),
        }
    }

    fn observe_before_window(&mut self, piece: &Piece) {
        let [left, right] = [&self.left, &self.right].map(|track| piece.curves[track.input.index].first());
        let lead = left - right;
        if !lead.is_finite() {
            return;
        }
        self.left.earlier.add(left);
        self.right.earlier.add(right);
        let side = if lead > 0.0 { Side::Left } else { Side::Right };
        if self.prelude.leader.is_none_or(|(leader, _)| leader != side) && lead.abs() > self.floor() {
            self.prelude.lead(side, piece.start);
        }
    }

    /// The least movement that cannot be solver error, which scales with the start-up transient too.
    fn floor(&self) -> f64 {
        RESOLUTION * self.left.whole_range().size().max(self.right.whole_range().size())
    }

    fn update_margin(&mut self) {
        let (floor, swing) = (self.floor(), self.left.range.swing().max(self.right.range.swing()));
        self.margin = self.given_margin.unwrap_or(floor.max(MARGIN * swing));
        // A small given margin asks for small movements to be taken seriously; a margin of zero cannot.
        self.resolution = if self.margin > 0.0 { floor.min(self.margin) } else { floor };
    }

    #[inline(never)]
    fn observe_in_window(&mut self, piece: &Piece) {
        let Some(cut) = self.cutter.cut(piece, [&self.left.input, &self.right.input]) else { return };
        let Cut { start, end, curves: [left, right] } = &cut;
        let (duration, ranges) = (end - start, [self.left.range, self.right.range]);
        self.left.add(left, duration, PEAK_SLACK * self.margin);
        self.right.add(right, duration, PEAK_SLACK * self.margin);
        if ranges != [self.left.range, self.right.range] {
            self.update_margin();
        }
        let difference = left.minus(right);
        self.lobes.add(*start, *end, &difference, self.margin);
        if let Some(margin) = self.given_margin {
            self.mixed_time += duration * share_within(&difference, margin);
        }

        self.elapsed += duration;
        let brief = BRIEF * self.elapsed;
        if duration >= brief {
            return self.sample(&cut, duration);
        }
        // The brief piece that tips the balance stands for the rest, so each is chosen as often as it is long.
        self.unsampled += duration;
        if self.unsampled >= brief {
            self.unsampled -= brief;
            self.sample(&cut, brief);
        }
    }

    #[inline(never)]
    fn sample(&mut self, Cut { start, end, curves: [left, right] }: &Cut<2>, weight: f64) {
        self.left.values.add(left, weight, self.resolution);
        self.right.values.add(right, weight, self.resolution);
        if self.given_margin.is_none() {
            self.differences.add(&left.minus(right), weight, self.resolution);
        }
        self.trend.add(*start, *end, weight, left, right);
    }

    /// Settled levels are compared on the scale of the whole record, so that `skip` does not change the verdict.
    fn whole_swing(&self) -> f64 {
        self.left.whole_range().swing().max(self.right.whole_range().swing())
    }
}

/// The share of a curve's length over which its magnitude is at most `margin`.
fn share_within(curve: &Curve, margin: f64) -> f64 {
    let (low, high) = curve.bounds();
    if low > margin || high < -margin {
        return 0.0;
    }
    let beyond = |level: f64| -> f64 {
        let outside = |&(from, to): &(f64, f64)| level.signum() * curve.at(0.5 * (from + to)) > margin;
        curve.stretches(level).filter(outside).map(|(from, to)| to - from).sum()
    };
    1.0 - beyond(margin) - beyond(-margin)
}

impl Meter for Dominance {
    fn observe(&mut self, piece: &Piece) {
        if self.cutter.starts_after(piece) {
            self.observe_before_window(piece);
        }
        if !self.cutter.passes_over(piece) {
            self.observe_in_window(piece);
        }
    }

    fn finish(mut self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let covered = self.cutter.report(name, axis_unit, notes);
        let (length, margin) = covered.map_or((f64::NAN, f64::NAN), |covered| (covered.swing(), self.margin));
        let turns = covered.map_or_else(Turns::default, |_| self.lobes.finish(margin));
        let episodes = turns.episodes();
        let durations = Durations::of(&episodes);

        let regime = covered.and_then(|covered| {
            turns.0.iter().for_each(|turn| self.prelude.lead(turn.side, turn.start));
            let since =
                turns.switches().last().map(|turn| turn.start).or(self.prelude.leader.map(|lead| lead.1));
            let evidence = Evidence {
                trend: &self.trend,
                turns: &turns,
                episodes: &episodes,
                irregularity: durations.irregularity,
                last_turn: covered.high - since.unwrap_or(covered.low),
                longest_turn: self.prelude.longest,
                margin,
                margin_is_default: self.given_margin.is_none(),
                same_level: self.given_margin.unwrap_or(MARGIN * self.whole_swing()).max(self.resolution),
                slight_lead: self.given_margin.unwrap_or(0.5 * self.whole_swing()),
                resolution: self.resolution,
            };
            evidence
                .regime()
                .map_err(|why| note(notes, name, &format!("the regime is undetermined: {why}")))
                .ok()
        });
        if regime.is_some_and(|regime| regime != Regime::Alternation) && !episodes.is_empty() {
            note(
                notes,
                name,
                "the period and durations describe switches that are not a lasting alternation",
            );
        }

        let (left, right) = (&self.left, &self.right);
        let mixed = match self.given_margin {
            Some(_) => self.mixed_time / length,
            None => self.differences.share_between(-margin, margin),
        };
        let rectangularity =
            average([left, right].iter().filter_map(|track| track.rectangularity(self.resolution)));
        let share = |share: f64| covered.map_or(f64::NAN, |_| share.clamp(0.0, 1.0));
        Outcome::new(name)
            .with_text("regime", regime.map_or("undetermined", Regime::name))
            .with_number("period", turns.period(), axis_unit)
            .with_episodes(&episodes, &durations, axis_unit)
            .with_number("mixed_fraction", share(mixed), "")
            .with_number("rectangularity", share(rectangularity), "")
            .with_number("left_level", left.integral / length, &left.input.unit)
            .with_number("right_level", right.integral / length, &right.input.unit)
            .with_text("left", &left.input.name)
            .with_text("right", &right.input.name)
            .with_number("margin", margin, &left.input.unit)
    }
}
