//! Watches for modes that error control alone would get wrong: those that grow, and those that hardly decay.
//!
//! A real circuit leaves an unstable equilibrium because of its noise. A simulation has none, and a stiff method taking long steps
//! even damps the modes that should grow. So the state is nudged along the growing mode, and the steps are
//! kept short enough to follow it until it has grown past the tolerance.

use nalgebra::{Complex, ComplexField};

use super::Finding;
use super::newton::Newton;
use super::snapshot::{Equations, Snapshot};
use super::stability::{Spectrum, is_small};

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

/// No run can follow a mode that grows by more e-foldings than this in its duration.
const MOST_GROWTH: f64 = 1e17;

/// A resonance that lasts no longer than this needs no special care.
const HARMLESS_CYCLES: f64 = 15.0;

pub(super) struct Lookout {
    duration: f64,
    next_look: f64,
    /// False while the state may owe its balance to a start that the user gave.
    may_nudge: bool,
    /// Until when, and to what, the step is limited.
    escort: (f64, f64),
    /// The rate of the mode that rings for the most cycles, and the share of the tolerance that it allows.
    ringing: (f64, f64),
    /// The Jacobians at the last look, if nothing grew there.
    calm: Vec<f64>,
    /// How many looks have been saved since, and how many may be.
    saved: [u32; 2],
    pub findings: Vec<Finding>,
    /// Whether the steps have settled on an unstable state because even the shortest are far too long.
    pub is_lost: bool,
}

impl Lookout {
    pub fn new(duration: f64, may_nudge: bool) -> Self {
        Self {
            duration,
            next_look: 0.0,
            may_nudge,
            escort: (0.0, f64::INFINITY),
            ringing: (0.0, 1.0),
            calm: Vec::new(),
            saved: [0, 1],
            findings: Vec::new(),
            is_lost: false,
        }
    }

    pub fn step_limit(&self, time: f64) -> f64 {
        if time < self.escort.0 { self.escort.1 } else { f64::INFINITY }
    }

    /// The multiple of the tolerance that a step of this size may use.
    pub fn allowance(&self, step: f64) -> f64 {
        let (rate, share) = self.ringing;
        if (0.02..6.0).contains(&(rate * step)) { share } else { 1.0 }
    }

    /// Looks for ringing alone.
    pub fn listen(&mut self, equations: &mut dyn Equations, newton: &mut Newton, state: &[f64]) {
        if equations.layout().can_ring {
            newton.inspect(equations, 0.0, state);
            if is_small(equations.layout(), &newton.snapshot) {
                self.note_ringing(&Spectrum::new(equations.layout(), newton, self.duration.recip()));
            }
        }
    }

    /// Each step damps a resonance a little, and the losses add up for as many cycles as it remembers.
    fn note_ringing(&mut self, spectrum: &Spectrum) {
        for rate in &spectrum.rates {
            let cycles = rate.im / std::f64::consts::TAU * rate.re.abs().recip().min(self.duration);
            let share = (HARMLESS_CYCLES / cycles.max(1.0)).max(1e-4);
            if share < self.ringing.1 {
                self.ringing = (rate.im, share);
            }
        }
    }

    pub fn is_due(&self, time: f64) -> bool {
        time >= self.next_look && time < self.duration
    }

    /// While the Jacobians stay as they were, looks become ever rarer.
    fn can_save(&mut self, snapshot: &Snapshot) -> bool {
        const UNCHANGED: f64 = 0.01;
        let mut earlier = self.calm.iter();
        let is_unchanged = [&snapshot.conductance, &snapshot.capacitance].into_iter().all(|matrix| {
            let nothing = 1e-9 * matrix.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
            matrix.iter().all(|new| {
                earlier.next().is_some_and(|old| (new - old).abs() <= UNCHANGED * old.abs() + nothing)
            })
        });
        self.saved = match self.saved {
            _ if !is_unchanged => [0, 1],
            [saved, most] if saved < most => [saved + 1, most],
            [_, most] => [0, 3 * most],
        };
        self.saved[0] > 0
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
        if self.can_save(newton.inspect(equations, time, state)) {
            self.next_look = time + self.duration / LOOKS;
            return false;
        }
        let spectrum = Spectrum::new(equations.layout(), newton, step.recip());
        if time == 0.0 {
            self.note_ringing(&spectrum);
        }
        let (dimension, mode) = (spectrum.dimension, spectrum.unstable_mode());
        self.next_look = time + self.duration / LOOKS * (dimension as f64 / 6.0).powi(3).clamp(1.0, 16.0);
        self.calm.clear();
        if mode.is_none() {
            self.calm.extend(newton.snapshot.conductance.iter().chain(&newton.snapshot.capacitance));
        }
        let is_missed = |rate: Complex<f64>| {
            rate.re * self.duration > 0.1 && (time == 0.0 || rate.modulus() * step > 2.0)
        };
        let Some(mode) = mode.filter(|mode| is_missed(mode.rate)) else {
            self.may_nudge = true;
            return false;
        };
        self.is_lost |= time > 0.0 && mode.rate.re.is_finite() && mode.rate.re * self.duration > MOST_GROWTH;
        if self.may_nudge || self.findings.is_empty() {
            self.findings.push(Finding::Unstable { time, rate: mode.rate, was_nudged: self.may_nudge });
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
