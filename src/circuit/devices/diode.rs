//! The diode. `v` is the voltage from anode to cathode inside the series resistance.
//!
//! ```text
//! ideal = is (exp(v / n Vt) - 1) + recombination
//! i     = ideal / (1 + sqrt(ideal / ikf)) - is exp(-(v + onset) / nbv Vt) + gmin v
//! q     = tt i + depletion charge
//! ```
//!
//! `onset` is placed so that the reverse current is `ibv` at `v = -bv`.

use super::junction::{Depletion, Exponential, Recombination, Temperature};
use super::{Ports, Wiring, coefficients, inverse_or_off};
use crate::circuit::assembly::Assembly;
use crate::lanes::{Lanes, Mask, Real};
use crate::model::netlist::Resolved;

coefficients!(Diode {
    inverse_knee, onset, transit_time, gmin;
    forward: Exponential, breakdown: Exponential, recombination: Recombination, depletion: Depletion
});

impl<P: Lanes> Ports<P, 1> for Diode<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [voltage]: [T; 1]) -> ([T; 1], [T; 1]) {
        let mut current = self.forward.current(voltage) + self.recombination.current(voltage);
        if self.inverse_knee.is_positive().any() {
            current = current / ((current * self.inverse_knee).at_least(1e-40).square_root() + 1.0);
        }
        let charge = current * self.transit_time + self.depletion.charge(voltage);
        if self.breakdown.is_present() {
            current = current - self.breakdown.growth(-voltage - self.onset);
        }
        ([current + voltage * self.gmin], [charge])
    }

    #[inline(always)]
    fn limit(&self, [wanted]: [P; 1], [last]: [P; 1]) -> [P; 1] {
        let (reverse, last_reverse) = (-wanted - self.onset, -last - self.onset);
        let limited = self.breakdown.limit(reverse, last_reverse);
        let breaks_down = self.breakdown.saturation.is_positive() & limited.less(reverse);
        [P::choose(breaks_down, -limited - self.onset, self.forward.limit(wanted, last))]
    }

    #[inline(always)]
    fn steepness(&self, voltages: [P; 1]) -> [P; 1] {
        [self.forward.steepness_at(voltages[0]) - self.breakdown.steepness_at(-voltages[0] - self.onset)]
    }

    #[inline(always)]
    fn brink(&self) -> [P; 1] {
        [P::choose(self.forward.saturation.is_positive(), self.forward.critical, P::splat(0.0))]
    }
}

pub(super) fn recombination(
    part: &Resolved,
    area: f64,
    depletion: &Depletion<f64>,
    temperature: Temperature,
) -> Recombination<f64> {
    let emission = part.number("nr");
    let saturation =
        area * part.number("isr") * temperature.saturation(part.number("eg"), part.number("xti"), emission);
    Recombination {
        inverse_potential: depletion.inverse_potential,
        half_grading: 0.5 * part.number("m"),
        junction: Exponential::new(saturation, emission * temperature.thermal_voltage()),
    }
}

pub(super) fn place(
    assembly: &mut Assembly,
    element: &Resolved,
    part: &Resolved,
    temperature: Temperature,
    slots: &[u32],
) {
    let (value, copies) = (|field| part.number(field), element.number("copies"));
    let (area, thermal, rise) =
        (element.number("area") * copies, temperature.thermal_voltage(), temperature.rise());
    let saturation = area * value("is") * temperature.saturation(value("eg"), value("xti"), value("n"));
    let breakdown_slope = part.optional("nbv").unwrap_or(value("n")) * thermal;
    let breakdown_voltage = value("bv") - value("tcv") * rise;
    // SPICE's own matching, which takes the leakage to grow as `is v / Vt` on the way there.
    let excess = |onset: f64| copies * value("ibv") / saturation + 1.0 - onset / thermal;
    let matched = (0..4).try_fold(breakdown_voltage, |onset, _| {
        (excess(onset) >= 1.0 && saturation > 0.0)
            .then(|| breakdown_voltage - breakdown_slope * libm::log(excess(onset)))
    });
    let depletion = Depletion::new(area * value("cjo"), value("vj"), value("m"), value("fc"), temperature);
    let diode = Diode {
        inverse_knee: inverse_or_off(area * value("ikf")),
        onset: matched.unwrap_or(breakdown_voltage),
        transit_time: value("tt"),
        gmin: assembly.gmin,
        forward: Exponential::new(saturation, value("n") * thermal),
        breakdown: Exponential::new(if value("bv") > 0.0 { saturation } else { 0.0 }, breakdown_slope),
        recombination: recombination(part, area, &depletion, temperature),
        depletion,
    };
    let resistance = value("rs") / area * (1.0 + rise * (value("trs1") + rise * value("trs2")));
    let anode = assembly.behind_resistance(slots[0], resistance);
    let has_charge = depletion.stores() || diode.transit_time > 0.0;
    assembly
        .devices
        .diodes
        .push((Wiring { terminals: [anode], reference: slots[1], polarity: 1.0, has_charge }, diode));
}

/// Adds a junction that stores charge and carries no current, if it has any capacitance.
pub(super) fn place_depletion(
    assembly: &mut Assembly,
    depletion: Depletion<f64>,
    [terminal, reference]: [u32; 2],
    polarity: f64,
) {
    let none = Exponential::new(0.0, 1e3);
    let recombination = Recombination { inverse_potential: 0.0, half_grading: 0.0, junction: none };
    let diode = Diode {
        inverse_knee: 0.0,
        onset: 0.0,
        transit_time: 0.0,
        gmin: 0.0,
        forward: none,
        breakdown: none,
        recombination,
        depletion,
    };
    if depletion.stores() {
        assembly
            .devices
            .diodes
            .push((Wiring { terminals: [terminal], reference, polarity, has_charge: true }, diode));
    }
}
