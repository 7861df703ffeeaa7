//! The junction field-effect transistor. Signs are those of an n-channel device; the ports run from the gate
//! to the inner source and drain. Whichever end is lower acts as the source.
//!
//! ```text
//! drive = max(vgs - vto, 0)        u = min(vds, drive)        tail = (1 - b) / (pb - vto)
//! id    = beta (1 + lambda vds) (b (drive² - (drive - u)²) + tail (drive³ - (drive - u)³))
//! ```
//!
//! In saturation, impact ionisation draws `id alpha x exp(-vk / x)` from drain to gate, with `x = vds - drive`.

use super::junction::{Depletion, Exponential, Recombination, Temperature};
use super::{Ports, Wiring, coefficients, diode};
use crate::circuit::assembly::Assembly;
use crate::lanes::{Lanes, Mask, Real};
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;

coefficients!(Jfet {
    threshold, square_gain, cube_gain, modulation, ionisation, ionisation_knee, gmin;
    junction: Exponential, recombination: Recombination, source: Depletion, drain: Depletion
});

impl<P: Lanes> Jfet<P> {
    #[inline(always)]
    fn gate_current<T: Real<P>>(&self, voltage: T) -> T {
        self.junction.current(voltage) + self.recombination.current(voltage) + voltage * self.gmin
    }

    /// The channel current is the difference of this between its two ends.
    #[inline(always)]
    fn potential<T: Real<P>>(&self, voltage: T) -> T {
        let drive = (voltage - self.threshold).at_least(0.0);
        drive * drive * (drive * self.cube_gain + self.square_gain)
    }

    /// The gate current lost to ionisation at one end, where the channel carries `current` away from it.
    #[inline(always)]
    fn ionised<T: Real<P>>(&self, voltage: T, current: T) -> T {
        let pinch = (-voltage + self.threshold).at_least(1e-9);
        let exponent = -pinch.inverse() * self.ionisation_knee;
        let chance = exponent.value().exp();
        current.at_least(0.0) * pinch * exponent.chain(chance, chance) * self.ionisation
    }
}

impl<P: Lanes> Ports<P, 2> for Jfet<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [vgs, vgd]: [T; 2]) -> ([T; 2], [T; 2]) {
        let across = T::select(vgs.value().less(vgd.value()), vgd - vgs, vgs - vgd);
        let channel = (self.potential(vgs) - self.potential(vgd)) * (across * self.modulation + 1.0);
        let mut currents = [self.gate_current(vgs) + channel, self.gate_current(vgd) - channel];
        if self.ionisation.is_positive().any() {
            currents = [currents[0] - self.ionised(vgs, -channel), currents[1] - self.ionised(vgd, channel)];
        }
        (currents, [self.source.charge(vgs), self.drain.charge(vgd)])
    }

    #[inline(always)]
    fn limit(&self, wanted: [P; 2], last: [P; 2]) -> [P; 2] {
        [self.junction.limit(wanted[0], last[0]), self.junction.limit(wanted[1], last[1])]
    }

    #[inline(always)]
    fn steepness(&self, voltages: [P; 2]) -> [P; 2] {
        [self.junction.steepness_at(voltages[0]), self.junction.steepness_at(voltages[1])]
    }

    #[inline(always)]
    fn brink(&self) -> [P; 2] {
        [(self.threshold + 0.5).min(self.junction.critical); 2]
    }
}

pub(super) fn place(
    assembly: &mut Assembly,
    element: &Resolved,
    part: &Resolved,
    temperature: Temperature,
    slots: &[u32],
) {
    let (value, area) = (|field| part.number(field), element.number("area") * element.number("copies"));
    let gain = area * value("beta") * libm::pow(1.01, value("betatce") * temperature.rise());
    let depletion = |capacitance| {
        Depletion::new(area * value(capacitance), value("pb"), value("m"), value("fc"), temperature)
    };
    let saturation = area * value("is") * temperature.saturation(value("eg"), value("xti"), value("n"));
    let jfet = Jfet {
        threshold: value("vto") + value("vtotc") * temperature.rise(),
        square_gain: gain * value("b"),
        cube_gain: if value("b") == 1.0 {
            0.0
        } else {
            gain * (1.0 - value("b")) / (value("pb") - value("vto"))
        },
        modulation: value("lambda"),
        ionisation: value("alpha"),
        ionisation_knee: value("vk"),
        gmin: assembly.gmin,
        junction: Exponential::new(saturation, value("n") * temperature.thermal_voltage()),
        recombination: diode::recombination(part, area, &depletion("cgs"), temperature),
        source: depletion("cgs"),
        drain: depletion("cgd"),
    };
    let drain = assembly.behind_resistance(slots[0], value("rd") / area);
    let source = assembly.behind_resistance(slots[2], value("rs") / area);
    let polarity = if part.kind() == Kind::Njf { -1.0 } else { 1.0 };
    let has_charge = jfet.source.stores() || jfet.drain.stores();
    assembly
        .devices
        .jfets
        .push((Wiring { terminals: [source, drain], reference: slots[1], polarity, has_charge }, jfet));
}
