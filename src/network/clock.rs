//! Time as a count of steps.

use crate::error::{Mistake, Span};
use crate::expr::quantity;
use crate::model::network::DEFAULT_STEP;

/// The longest delay, in steps.
pub(super) const DELAY_LIMIT: u64 = u16::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clock {
    /// In seconds.
    pub step: f64,
}

impl Clock {
    /// The step of a network that needs a clock and names none.
    pub const DEFAULT: Self = Self { step: DEFAULT_STEP };
    const MOST_STEPS: f64 = 1e12;

    /// Dividing gives the nearest number to the decimal time, when a second holds whole steps.
    pub fn time(self, tick: u64) -> f64 {
        tick as f64 / self.step.recip()
    }

    /// The nearest whole number of steps, and whether that is the time itself, up to rounding.
    pub fn nearest(self, time: f64) -> (f64, bool) {
        let steps = time / self.step;
        (steps.round(), (steps - steps.round()).abs() <= 1e-9 + 1e-13 * steps.abs())
    }

    pub fn steps(self, what: &str, time: f64, span: Span) -> Result<u64, Mistake> {
        let [shown, step] = [time, self.step].map(|time| quantity(time, "s"));
        match self.nearest(time) {
            (steps, _) if steps > Self::MOST_STEPS => Err(Mistake::new(
                span,
                format!("{what} of {shown} is more than the limit of {:e} steps of {step}", Self::MOST_STEPS),
            )),
            (steps, true) => Ok(steps as u64),
            _ => {
                let [below, above] =
                    [f64::floor, f64::ceil].map(|round| quantity(round(time / self.step) * self.step, "s"));
                let mistake =
                    Mistake::new(span, format!("{what} of {shown} is not a whole number of steps of {step}"));
                Err(mistake.help(format!("use {below} or {above}, or another `step`")))
            }
        }
    }

    pub(super) fn delay(self, time: f64, span: Span) -> Result<u64, Mistake> {
        let steps = self.steps("a delay", time, span)?;
        if steps > DELAY_LIMIT {
            return Err(Mistake::new(
                span,
                format!("a delay may be {DELAY_LIMIT} steps at most, and this is {steps}"),
            ));
        }
        Ok(steps)
    }
}
