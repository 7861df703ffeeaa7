//! The Gummel-Poon bipolar transistor, which is Ebers-Moll's when only `is`, `bf` and `br` are given.
//! Signs are those of an NPN; the ports run from the inner base to the inner emitter and collector.
//!
//! ```text
//! forward = is (exp(vbe / nf Vt) - 1)          reverse = is (exp(vbc / nr Vt) - 1)
//! qb      = (1 + (1 + 4 (forward / ikf + reverse / ikr))^nkf) / 2 (1 - vbc / vaf - vbe / var)
//! collector to emitter   (forward - reverse) / qb
//! base to emitter        forward / bf + ise (exp(vbe / ne Vt) - 1)
//! base to collector      reverse / br + isc (exp(vbc / nc Vt) - 1)
//! qbe = tf (1 + xtf (forward / (forward + itf))² exp(vbc / 1.44 vtf)) forward / qb + depletion charge
//! qbc = tr reverse + depletion charge
//! ```

use super::junction::{Depletion, Exponential, Temperature};
use super::{Ports, Wiring, coefficients, diode, inverse_or_off};
use crate::circuit::assembly::Assembly;
use crate::lanes::{Lanes, Mask, Real};
use crate::model::netlist::{GROUND, Resolved};
use crate::model::schema::Kind;

coefficients!(
    /// One junction's share of the steady currents.
    Side { inverse_gain, inverse_early, inverse_knee, gmin; ideal: Exponential, leak: Exponential }
);
coefficients!(Core { knee_exponent; emitter: Side, collector: Side });
coefficients!(Bipolar {
    forward_transit, reverse_transit, transit_growth, transit_steepness, transit_current;
    core: Core, emitter_depletion: Depletion, collector_depletion: Depletion
});
coefficients!(
    /// Falls from `rb` to `rbm` with the base charge, or with the base current if `irb` is given.
    /// The third port runs from the inner base to the outer one.
    BaseResistance { least, excess, inverse_half_current; core: Core }
);
coefficients!(
    /// Excess phase: diverts the forward transport current into a filter on the third port.
    Delay { ; core: Core }
);

struct Currents<T> {
    forward: T,
    reverse: T,
    /// `1 / qb`
    dilution: T,
    to_emitter: T,
    to_collector: T,
}

impl<P: Lanes> Side<P> {
    #[inline(always)]
    fn base_current<T: Real<P>>(&self, voltage: T, ideal: T) -> T {
        let current = ideal * self.inverse_gain + voltage * self.gmin;
        if self.leak.is_present() { current + self.leak.current(voltage) } else { current }
    }
}

impl<P: Lanes> Core<P> {
    #[inline(always)]
    fn currents<T: Real<P>>(&self, vbe: T, vbc: T) -> Currents<T> {
        let (emitter, collector) = (&self.emitter, &self.collector);
        let (forward, reverse) = (emitter.ideal.current(vbe), collector.ideal.current(vbc));
        let mut dilution = -(vbc * collector.inverse_early + vbe * emitter.inverse_early) + 1.0;
        if (emitter.inverse_knee + collector.inverse_knee).is_positive().any() {
            let injection = ((forward * emitter.inverse_knee + reverse * collector.inverse_knee) * 4.0 + 1.0)
                .at_least(1e-9);
            let mut root = injection.square_root();
            let is_unusual = (self.knee_exponent - 0.5).abs().is_positive();
            if is_unusual.any() {
                root = T::select(is_unusual, injection.power(self.knee_exponent), root);
            }
            dilution = dilution / (root * 0.5 + 0.5);
        }
        let (to_emitter, to_collector) =
            (emitter.base_current(vbe, forward), collector.base_current(vbc, reverse));
        Currents { forward, reverse, dilution, to_emitter, to_collector }
    }

    #[inline(always)]
    fn limit(&self, wanted: &[P], last: &[P]) -> [P; 2] {
        [self.emitter.ideal.limit(wanted[0], last[0]), self.collector.ideal.limit(wanted[1], last[1])]
    }
}

impl<P: Lanes> Ports<P, 2> for Bipolar<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [vbe, vbc]: [T; 2]) -> ([T; 2], [T; 2]) {
        let Currents { forward, reverse, dilution, to_emitter, to_collector } = self.core.currents(vbe, vbc);
        let mut in_transit = forward * dilution * self.forward_transit;
        if self.transit_growth.is_positive().any() {
            let conducting = forward.at_least(1e-60);
            let share = conducting / (conducting + self.transit_current);
            let widening = (vbc.value() * self.transit_steepness).min(P::splat(100.0)).exp();
            let widening = vbc.chain(widening, widening * self.transit_steepness);
            in_transit = in_transit * (share * share * widening * self.transit_growth + 1.0);
        }
        let transport = (forward - reverse) * dilution;
        let on_collector = reverse * self.reverse_transit + self.collector_depletion.charge(vbc);
        (
            [to_emitter + transport, to_collector - transport],
            [in_transit + self.emitter_depletion.charge(vbe), on_collector],
        )
    }

    #[inline(always)]
    fn limit(&self, wanted: [P; 2], last: [P; 2]) -> [P; 2] {
        self.core.limit(&wanted, &last)
    }

    #[inline(always)]
    fn steepness(&self, voltages: [P; 2]) -> [P; 2] {
        [
            self.core.emitter.ideal.steepness_at(voltages[0]),
            self.core.collector.ideal.steepness_at(voltages[1]),
        ]
    }

    #[inline(always)]
    fn brink(&self) -> [P; 2] {
        [self.core.emitter.ideal.critical, P::splat(0.0)]
    }
}

/// The limiting of a device that adds a third, linear port to a transistor's two.
macro_rules! follows_the_core {
    () => {
        #[inline(always)]
        fn limit(&self, wanted: [P; 3], last: [P; 3]) -> [P; 3] {
            let [vbe, vbc] = self.core.limit(&wanted, &last);
            [vbe, vbc, wanted[2]]
        }

        /// The transistor itself watches the junctions.
        #[inline(always)]
        fn steepness(&self, _: [P; 3]) -> [P; 3] {
            [P::splat(0.0); 3]
        }

        #[inline(always)]
        fn brink(&self) -> [P; 3] {
            [self.core.emitter.ideal.critical, P::splat(0.0), P::splat(0.0)]
        }
    };
}

impl<P: Lanes> Ports<P, 3> for BaseResistance<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [vbe, vbc, across]: [T; 3]) -> ([T; 3], [T; 3]) {
        let currents = self.core.currents(vbe, vbc);
        let mut share = currents.dilution.at_least(0.0);
        let is_crowded = self.inverse_half_current.is_positive();
        if is_crowded.any() {
            let load =
                ((currents.to_emitter + currents.to_collector) * self.inverse_half_current).at_least(1e-6);
            let angle =
                load.square_root() * (14.59025 / 2.4317) / ((load * 14.59025 + 1.0).square_root() + 1.0);
            let tangent = angle.value().map(libm::tan);
            let tangent = angle.chain(tangent, tangent * tangent + 1.0);
            let closed = (tangent - angle) * 3.0 / (angle * tangent * tangent);
            // The difference cancels at small angles, where its series does not.
            let square = angle * angle;
            let series = -(square
                * (square * (square * (square * (4.0 / 6237.0) + 8.0 / 1575.0) + 4.0 / 105.0) + 4.0 / 15.0))
                + 1.0;
            share =
                T::select(is_crowded, T::select((angle.value() - 0.2).is_positive(), closed, series), share);
        }
        ([T::zero(), T::zero(), across / (share * self.excess + self.least).at_least(1e-6)], [T::zero(); 3])
    }

    follows_the_core!();
}

impl<P: Lanes> Ports<P, 3> for Delay<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [vbe, vbc, _]: [T; 3]) -> ([T; 3], [T; 3]) {
        let currents = self.core.currents(vbe, vbc);
        let diverted = currents.forward * currents.dilution;
        ([-diverted, diverted, diverted], [T::zero(); 3])
    }

    follows_the_core!();
}

fn core(part: &Resolved, area: f64, gmin: f64, temperature: Temperature) -> Core<f64> {
    let value = |field| part.number(field);
    let (thermal, gain_growth) =
        (temperature.thermal_voltage(), libm::pow(temperature.ratio(), value("xtb")));
    let warming = |emission| area * temperature.saturation(value("eg"), value("xti"), emission);
    let side = |[gain, emission, early, knee, leak, leak_emission]: [f64; 6]| Side {
        inverse_gain: (gain * gain_growth).recip(),
        inverse_early: inverse_or_off(early),
        inverse_knee: inverse_or_off(area * knee),
        gmin,
        ideal: Exponential::new(value("is") * warming(1.0), emission * thermal),
        leak: Exponential::new(leak * warming(leak_emission) / gain_growth, leak_emission * thermal),
    };
    Core {
        knee_exponent: value("nkf"),
        emitter: side(["bf", "nf", "var", "ikf", "ise", "ne"].map(value)),
        collector: side(["br", "nr", "vaf", "ikr", "isc", "nc"].map(value)),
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
    let polarity = if part.kind() == Kind::Npn { -1.0 } else { 1.0 };
    let core = core(part, area, assembly.gmin, temperature);
    let depletion = |share: f64, [capacitance, potential, grading]: [f64; 3], forward_fraction| {
        Depletion::new(area * share * capacitance, potential, grading, forward_fraction, temperature)
    };
    let collector_depletion = |share| depletion(share, ["cjc", "vjc", "mjc"].map(value), value("fc"));
    let bipolar = Bipolar {
        forward_transit: value("tf"),
        reverse_transit: value("tr"),
        transit_growth: value("xtf"),
        transit_steepness: inverse_or_off(1.44 * value("vtf")),
        transit_current: area * value("itf"),
        core,
        emitter_depletion: depletion(1.0, ["cje", "vje", "mje"].map(value), value("fc")),
        collector_depletion: collector_depletion(value("xcjc")),
    };
    let collector = assembly.behind_resistance(slots[0], value("rc") / area);
    let emitter = assembly.behind_resistance(slots[2], value("re") / area);
    let three_ports = |third, reference| Wiring {
        terminals: [emitter, collector, third],
        reference,
        polarity,
        has_charge: false,
    };
    let (greatest, least) = (value("rb") / area, part.optional("rbm").unwrap_or(value("rb")) / area);
    let base = if greatest == least || greatest == 0.0 {
        assembly.behind_resistance(slots[1], greatest)
    } else {
        let base = assembly.inner_node(slots[1]);
        let resistance = BaseResistance {
            least,
            excess: greatest - least,
            inverse_half_current: inverse_or_off(area * value("irb")),
            core,
        };
        assembly.devices.base_resistances.push((three_ports(slots[1], base), resistance));
        base
    };
    let has_charge = ["tf", "tr", "cje", "cjc"].map(value).iter().any(|value| *value > 0.0);
    assembly
        .devices
        .bipolars
        .push((Wiring { terminals: [emitter, collector], reference: base, polarity, has_charge }, bipolar));
    diode::place_depletion(
        assembly,
        collector_depletion(1.0 - value("xcjc")),
        [collector, slots[1]],
        polarity,
    );
    // As in ngspice, an NPN is vertical and a PNP lateral, so a p-type substrate faces the n-type region.
    let (substrate, facing) =
        (slots.get(3).copied().unwrap_or(GROUND), if part.kind() == Kind::Npn { collector } else { base });
    diode::place_depletion(
        assembly,
        depletion(1.0, ["cjs", "vjs", "mjs"].map(value), 0.0),
        [substrate, facing],
        1.0,
    );
    let delay = value("ptf").to_radians() * value("tf");
    if delay > 0.0 {
        // A second-order Bessel filter, 1 / (1 + s delay + (s delay)² / 3), from a capacitor across an RL branch.
        const FILTER_OHMS: f64 = 100.0;
        let input = assembly.inner_node(base);
        assembly.devices.delays.push((three_ports(input, base), Delay { core }));
        assembly.capacitor([input, base], delay / FILTER_OHMS, Some(0.0));
        let output = assembly.inductor([input, base], FILTER_OHMS * delay / 3.0);
        assembly.delays.push(([collector, emitter], output, delay));
        assembly.conductive.gains.extend([
            (output, output, -FILTER_OHMS),
            (collector, output, 1.0),
            (emitter, output, -1.0),
        ]);
    }
}
