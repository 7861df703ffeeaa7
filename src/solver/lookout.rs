//! Keeps a run from resting on an unstable equilibrium.
//!
//! A real circuit leaves one because of its noise. A simulation has none, and a stiff method taking long steps
//! even damps the modes that should grow. So the state is nudged along the growing mode, and the steps are
//! kept short enough to follow it until it has grown past the tolerance.

use nalgebra::ComplexField;

use super::Finding;
use super::newton::Newton;
use super::snapshot::Equations;
use super::stability::unstable_mode;

/// As a fraction of the minor size of the unknown that moves most: a millivolt for a node.
const NUDGE: f64 = 0.1;
/// How many e-foldings the short steps last.
const ESCORT_GROWTH: f64 = 8.0;
/// And how many steps at most.
const ESCORT_STEPS: f64 = 1e5;
/// The step as a fraction of the mode's time scale.
const RESOLUTION: f64 = 0.5;
/// How often a small system is looked at during a run. Larger ones cost more, and are looked at less.
const LOOKS: f64 = 64.0;

pub(super) struct Lookout {
    duration: f64,
    next_look: f64,
    /// False while the state may owe its balance to a start that the user gave.
    may_nudge: bool,
    /// Until when, and to what, the step is limited.
    escort: (f64, f64),
    pub findings: Vec<Finding>,
}

impl Lookout {
    pub fn new(duration: f64, may_nudge: bool) -> Self {
        Self { duration, next_look: 0.0, may_nudge, escort: (0.0, f64::INFINITY), findings: Vec::new() }
    }

    pub fn step_limit(&self, time: f64) -> f64 {
        if time < self.escort.0 { self.escort.1 } else { f64::INFINITY }
    }

    pub fn is_due(&self, time: f64) -> bool {
        time >= self.next_look && time < self.duration
    }

    /// Looks for growth that steps of size `step` would miss, and returns whether it changed the state.
    pub fn look(
        &mut self,
        equations: &mut dyn Equations,
        newton: &mut Newton,
        time: f64,
        step: f64,
        state: &mut [f64],
    ) -> bool {
        newton.inspect(equations, time, state);
        let (mode, dimension) = unstable_mode(equations.layout(), newton, step.recip());
        self.next_look = time + self.duration / LOOKS * (dimension as f64 / 6.0).powi(3).clamp(1.0, 16.0);
        let is_missed = |rate: nalgebra::Complex<f64>| {
            rate.re * self.duration > 0.1 && (time == 0.0 || rate.modulus() * step > 2.0)
        };
        let Some(mode) = mode.filter(|mode| is_missed(mode.rate)) else {
            self.may_nudge = true;
            return false;
        };
        if self.may_nudge || self.findings.is_empty() {
            self.findings.push(Finding { time, rate: mode.rate, was_nudged: self.may_nudge });
        }
        if self.may_nudge {
            let limit = RESOLUTION / mode.rate.modulus();
            self.escort = (time + (ESCORT_GROWTH / mode.rate.re).min(ESCORT_STEPS * limit), limit);
            self.next_look = self.next_look.max(self.escort.0);
            state.iter_mut().zip(&mode.shape).for_each(|(value, shape)| *value += NUDGE * shape);
        }
        self.may_nudge
    }
}
