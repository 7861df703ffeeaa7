//! Choosing one lane's step sizes.
//!
//! A step of size `h` with error `e` is followed by `h s e^(-1/4)`. The estimate is of order four or five when
//! all is smooth, but of less in stiff circuits, and a fourth root costs almost nothing. When the errors show
//! that steps are shrinking towards a switch or growing away from one, that trend is continued (Gustafsson's
//! rule).

use crate::lanes::Lanes;

/// Steps are at most this fraction of the run, so that a brief event in a long calm is sampled.
const LONGEST: f64 = 0.02;
/// A step that fails at this fraction of the run has met a jump.
const SHORTEST: f64 = 1e-12;
const FIRST: f64 = 1e-7;
/// An error in a step longer than this fraction of the run is not averaged away by others. Such steps are few,
/// so it costs little to hold them to a tighter tolerance...
const WEIGHTY: f64 = 1e-4;
/// ...of down to this fraction.
const STRICTEST: f64 = 0.1;

/// A step shorter than this fraction of the recent long ones lies within an edge that takes next to no time.
/// Its errors cannot shift anything that follows, so it is held to a looser tolerance...
const FLEETING: f64 = 1e-3;
/// ...of up to this multiple.
const LAXEST: f64 = 8.0;
/// The part of a long step that is still remembered one step later.
const MEMORY: f64 = 0.9995;

const SAFETY: f64 = 0.85;
const MOST_GROWTH: f64 = 6.0;
/// After a rejection the step may not grow at all; this is how fast it regains the right to.
const RECOVERY: f64 = 1.5;
const MOST_FORESEEN_GROWTH: f64 = 1.5;
/// A second rejection with much the same error, and not a huge one, means that the last step left the state
/// off the solution, which no shorter step can mend.
const MENDABLE_ERROR: f64 = 30.0;

#[derive(Clone, Copy)]
struct Attempt {
    step: f64,
    /// The fourth root of the error.
    root: f64,
}

pub(super) struct Pace {
    /// The step that the error allows.
    natural: f64,
    pub longest: f64,
    duration: f64,
    /// Whether a new step size costs a factorisation that could be saved.
    pub is_sticky: bool,
    /// Whether no step has been taken since the start or the last jump.
    pub is_fresh: bool,
    growth: f64,
    pub long_step: f64,
    last_accepted: Option<Attempt>,
    /// The first step and the last error of the present run of rejections.
    rejected: Option<(f64, f64)>,
}

impl Pace {
    pub fn new(duration: f64, longest: f64) -> Self {
        let longest = longest.min(LONGEST * duration);
        let natural = (FIRST * duration).min(longest);
        Self {
            natural,
            longest,
            duration,
            is_sticky: false,
            is_fresh: true,
            growth: MOST_GROWTH,
            long_step: 0.0,
            last_accepted: None,
            rejected: None,
        }
    }

    fn shortest(&self) -> f64 {
        SHORTEST * self.duration
    }

    /// The next step, given a further `cap` and the `room` before a corner, and whether it lands there.
    pub fn propose(&self, cap: f64, room: f64) -> (f64, bool) {
        let step = self.natural.min(self.longest).min(cap).max(self.shortest());
        match () {
            () if room > 2.0 * step => (step, false),
            () if room <= 1.05 * step => (room, true),
            () => (if self.is_sticky { step } else { 0.5 * room }, false),
        }
    }

    /// The multiple of the tolerance that each lane's step may use, given its `long_step` and its run's duration.
    #[inline(always)]
    pub fn allowance<L: Lanes>(step: L, long_step: L, duration: L) -> L {
        let laxest = (long_step * FLEETING / step).max(L::splat(1.0)).min(L::splat(LAXEST * LAXEST));
        (duration * WEIGHTY / step).max(L::splat(STRICTEST * STRICTEST)).min(laxest).sqrt()
    }

    /// The fourth root of each lane's error, and by what factor that alone would change its step.
    #[inline(always)]
    pub fn verdict<L: Lanes>(error: L) -> [L; 2] {
        let root = error.max(L::splat(1e-12)).sqrt().sqrt();
        [root, L::splat(SAFETY) / root]
    }

    pub fn accept(&mut self, step: f64, [root, mut factor]: [f64; 2]) {
        self.long_step = step.max(MEMORY * self.long_step);
        let is_telling = step >= 0.5 * self.natural;
        if let Some(earlier) = self.last_accepted.filter(|_| is_telling) {
            let trend = step * earlier.root.max(0.1) / (earlier.step * root);
            factor = (factor * trend.min(MOST_FORESEEN_GROWTH)).max(0.2);
        }
        factor = factor.min(self.growth);
        if self.is_sticky && (SAFETY..2.0).contains(&factor) {
            factor = 1.0;
        }
        // A step that a corner cut short says nothing against the longer one.
        let was_cut = step < self.natural && factor >= 1.0;
        self.natural = if was_cut { self.natural.max(step * factor) } else { step * factor };
        self.growth = (self.growth * RECOVERY).min(MOST_GROWTH);
        (self.is_fresh, self.last_accepted, self.rejected) =
            (false, is_telling.then_some(Attempt { step, root }), None);
    }

    /// Returns whether a shorter step is worth trying.
    pub fn reject(&mut self, step: f64, error: f64, factor: f64) -> bool {
        let (first_step, earlier_error) = self.rejected.unwrap_or((step, f64::NAN));
        let factor = if error > 0.5 * earlier_error { 0.05 } else { factor.max(0.35) };
        (self.natural, self.growth, self.rejected) = (step * factor, 1.0, Some((first_step, error)));
        let is_stuck = !self.is_fresh && error < MENDABLE_ERROR && (error / earlier_error - 1.0).abs() < 0.1;
        step > 1.1 * self.shortest() && !is_stuck
    }

    /// After a corner, the last steps say little about the next.
    pub fn turn(&mut self) {
        self.restart(0.2 * self.natural);
    }

    /// Forgets the past, after the state has jumped. A jump that was foreseen usually starts a fast transient.
    pub fn restart(&mut self, least: f64) {
        let natural =
            self.rejected.map_or(0.003 * self.natural, |(first_step, _)| 0.1 * first_step).max(least);
        *self = Self {
            natural,
            is_sticky: self.is_sticky,
            long_step: self.long_step,
            ..Self::new(self.duration, self.longest)
        };
    }
}
