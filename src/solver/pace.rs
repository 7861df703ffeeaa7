//! Choosing one lane's step sizes.
//!
//! A step of size `h` with error `e` is followed by `h s e^(-1/4)`. The method's estimate is of order five
//! when all is smooth, but of less in stiff circuits, and a fourth root costs almost nothing. When the errors
//! show that steps are shrinking towards a switch, that trend is continued (Gustafsson's rule).

use super::rosenbrock::tune;

/// Steps are at most this fraction of the run, so that a brief event in a long calm is sampled.
const LONGEST: f64 = 0.02;
/// A step that fails at this fraction of the run has met a jump.
const SHORTEST: f64 = 1e-12;
const FIRST: f64 = 1e-7;

pub(super) struct Pace {
    /// The step that the error allows.
    pub natural: f64,
    pub longest: f64,
    pub shortest: f64,
    /// Whether a new step size costs a factorisation that could be saved.
    is_sticky: bool,
    last_accepted: Option<(f64, f64)>,
    last_rejected: Option<f64>,
    is_fresh: bool,
    /// The most that the next step may grow by.
    growth: f64,
}

impl Pace {
    pub fn new(duration: f64, longest: f64, is_sticky: bool) -> Self {
        let longest = longest.min(LONGEST * duration);
        let natural = (FIRST * duration).min(longest);
        Self {
            natural,
            longest,
            shortest: SHORTEST * duration,
            is_sticky,
            last_accepted: None,
            last_rejected: None,
            is_fresh: true,
            growth: tune(3),
        }
    }

    /// The next step, given a further `cap` and the `room` before a corner, and whether it lands there.
    pub fn propose(&self, cap: f64, room: f64) -> (f64, bool) {
        let step = self.natural.min(self.longest).min(cap);
        match room / step {
            ..=1.05 => (room, true),
            ..=2.0 if !self.is_sticky => (0.5 * room, false),
            _ => (step, false),
        }
    }

    /// Whether no step has been taken since the start or the last jump.
    pub fn is_fresh(&self) -> bool {
        self.is_fresh
    }

    pub fn accept(&mut self, step: f64, error: f64) {
        let root = error.max(1e-12).sqrt().sqrt();
        let mut factor = tune(2) / root;
        if let Some((earlier_step, earlier_root)) = self.last_accepted.filter(|_| step >= self.natural * 0.5)
        {
            factor = factor.min(factor * (step / earlier_step) * (earlier_root / root)).max(0.2);
        }
        factor = factor.min(self.growth);
        self.growth = (self.growth * tune(5)).min(tune(3));
        if self.is_sticky && (0.85..2.0).contains(&factor) {
            factor = 1.0;
        }
        self.last_accepted = (step >= self.natural * 0.5).then_some((step, root.max(tune(7))));
        // A step that a corner cut short says nothing against the longer one.
        let was_cut = step < self.natural && factor >= 1.0;
        self.natural = if was_cut { self.natural.max(step * factor) } else { step * factor };
        (self.is_fresh, self.last_rejected) = (false, None);
    }

    /// Returns whether a shorter step is worth trying.
    pub fn reject(&mut self, step: f64, error: f64) -> bool {
        let is_plateau = self.last_rejected.replace(error).is_some_and(|earlier| error > 0.5 * earlier);
        let factor = if is_plateau { 0.05 } else { (tune(2) / error.sqrt().sqrt()).max(tune(6)) };
        (self.natural, self.growth) = ((step * factor).max(self.shortest), 1.0);
        step > self.shortest
    }

    /// Forgets the past, after the state has jumped.
    pub fn restart(&mut self, step: f64) {
        (self.natural, self.last_accepted, self.last_rejected) = (step.max(self.shortest), None, None);
        (self.is_fresh, self.growth) = (true, tune(3));
    }
}
