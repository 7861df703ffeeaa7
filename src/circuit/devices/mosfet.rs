//! The level-1 (Shichman-Hodges) MOSFET. Signs are those of an n-channel device; the ports run from the inner
//! drain, the inner source and the gate to the bulk. Whichever end is lower acts as the source.
//!
//! ```text
//! threshold = vto + gamma (sqrt(phi + vsb) - sqrt(phi))       drive = max(vgs - threshold, 0)
//! id        = kp w / l (1 + lambda vds) u (drive - u / 2)     u = min(vds, drive)
//! ```
//!
//! SPICE gives the gate Meyer's capacitances, which are not the derivatives of any charges, and so do not
//! conserve charge. Here the channel holds `2/3 Cox (a² + a b + b²) / (a + b)`, where `a` and `b` are the drives
//! at its two ends, which is the charge that Meyer's were derived from. The ends share it in proportion to
//! their drives, and below threshold the gate charges against the bulk.

use libm::{exp, log, pow};

use super::junction::{Depletion, ELEMENTARY_CHARGE, Exponential, Temperature, band_gap, thermal_voltage};
use super::{Ports, Wiring, coefficients};
use crate::circuit::assembly::Assembly;
use crate::lanes::{Lanes, Mask, Real};
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;

const VACUUM_PERMITTIVITY: f64 = 8.854_214_871e-12;
/// Of silicon, per cubic metre.
const INTRINSIC_DENSITY: f64 = 1.45e16;

coefficients!(
    /// The junction between the bulk and one end of the channel.
    End { gmin; junction: Exponential, bottom: Depletion, side: Depletion }
);
coefficients!(Mosfet {
    gain, threshold, body_effect, surface_potential, root_potential, root_slope, modulation, oxide;
    drain: End, source: End
});

impl<P: Lanes> End<P> {
    /// The current and charge from this end to the bulk.
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, voltage: T) -> (T, T) {
        let forward = -voltage;
        (
            voltage * self.gmin - self.junction.rarely_forward_current(forward),
            -(self.bottom.charge(forward) + self.side.charge(forward)),
        )
    }
}

/// Zero up to `-width`, then a parabola, and from zero on a line of slope one.
#[inline(always)]
fn soft_ramp<P: Lanes, T: Real<P>>(x: T, width: P) -> T {
    let slope = (x.value() / width + 1.0).max(P::splat(0.0)).min(P::splat(1.0));
    x.chain(slope * slope * width * 0.5 + x.value().max(P::splat(0.0)), slope)
}

impl<P: Lanes> Ports<P, 3> for Mosfet<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [drain, source, gate]: [T; 3]) -> ([T; 3], [T; 3]) {
        let is_reversed = drain.value().less(source.value());
        let (low, high) = (T::select(is_reversed, drain, source), T::select(is_reversed, source, drain));
        // A forward-biased bulk continues the root along its tangent.
        let (mut root, is_biased) =
            ((low * self.root_slope + self.root_potential).at_least(0.0), low.value().is_positive());
        if is_biased.any() {
            root = T::select(is_biased, (low.at_least(0.0) + self.surface_potential).square_root(), root);
        }
        let overdrive = gate - (root - self.root_potential) * self.body_effect - self.threshold;
        let (drive, across) = ((overdrive - low).at_least(0.0), high - low);
        let used = T::select(across.value().less(drive.value()), across, drive);
        let current = (across * self.modulation + 1.0) * used * (drive - used * 0.5) * self.gain;
        let current = T::select(is_reversed, -current, current);
        let ((drain_leak, drain_charge), (source_leak, source_charge)) =
            (self.drain.evaluate(drain), self.source.evaluate(source));
        let mut charges = [drain_charge, source_charge, T::zero()];
        if self.oxide.is_positive().any() {
            let width = self.surface_potential * 0.5;
            let (a, b) = (soft_ramp(overdrive - source, width), soft_ramp(overdrive - drain, width));
            let sum = a + b + 1e-12;
            let density = (-(a * b) / (sum * sum) + 1.0) * (self.oxide * (2.0 / 3.0));
            let accumulated =
                soft_ramp(-gate + (self.threshold - self.surface_potential), self.surface_potential)
                    * self.oxide;
            charges =
                [drain_charge - density * b, source_charge - density * a, density * (a + b) - accumulated];
        }
        ([drain_leak + current, source_leak - current, T::zero()], charges)
    }

    #[inline(always)]
    fn limit(&self, mut wanted: [P; 3], last: [P; 3]) -> [P; 3] {
        for (wanted, last) in wanted.iter_mut().zip(last) {
            let reach = last.abs() + 2.0;
            *wanted = wanted.max(last - reach).min(last + reach);
        }
        [
            -self.drain.junction.limit(-wanted[0], -last[0]),
            -self.source.junction.limit(-wanted[1], -last[1]),
            wanted[2],
        ]
    }

    #[inline(always)]
    fn steepness(&self, voltages: [P; 3]) -> [P; 3] {
        [
            -self.drain.junction.steepness_at(-voltages[0] - 0.1),
            -self.source.junction.steepness_at(-voltages[1] - 0.1),
            P::splat(0.0),
        ]
    }

    #[inline(always)]
    fn brink(&self) -> [P; 3] {
        [P::splat(0.1), P::splat(0.0), self.threshold + 0.5]
    }
}

/// `vto`, `kp`, `gamma` and `phi` at the nominal temperature: as given, else from the process, else SPICE's defaults.
fn electrical(part: &Resolved, polarity: f64, oxide: f64, nominal: f64) -> [f64; 4] {
    let doping = part.number("nsub");
    let is_doped = oxide > 0.0 && doping > INTRINSIC_DENSITY;
    let gain = part.optional("kp").unwrap_or(if oxide > 0.0 { part.number("uo") * oxide } else { 2e-5 });
    if !is_doped {
        return [
            part.optional("vto").unwrap_or(0.0),
            gain,
            part.optional("gamma").unwrap_or(0.0),
            part.optional("phi").unwrap_or(0.6),
        ];
    }
    let potential = part
        .optional("phi")
        .unwrap_or((2.0 * thermal_voltage(nominal) * log(doping / INTRINSIC_DENSITY)).max(0.1));
    let body_effect = part
        .optional("gamma")
        .unwrap_or((2.0 * 11.7 * VACUUM_PERMITTIVITY * ELEMENTARY_CHARGE * doping).sqrt() / oxide);
    let (mid_gap, gate_type) = (3.25 + 0.5 * band_gap(nominal), part.number("tpg"));
    let gate_work =
        if gate_type == 0.0 { 3.2 } else { mid_gap - 0.5 * polarity * gate_type * band_gap(nominal) };
    let flat_band =
        gate_work - mid_gap - 0.5 * polarity * potential - part.number("nss") * ELEMENTARY_CHARGE / oxide;
    [
        part.optional("vto").unwrap_or(flat_band + polarity * (body_effect * potential.sqrt() + potential)),
        gain,
        body_effect,
        potential,
    ]
}

pub(super) fn place(
    assembly: &mut Assembly,
    element: &Resolved,
    part: &Resolved,
    temperature: Temperature,
    slots: &[u32],
) {
    let (value, copies) = (|field| part.number(field), element.number("copies"));
    let polarity = if part.kind() == Kind::Nmos { 1.0 } else { -1.0 };
    let (width, length) = (copies * element.number("w"), element.number("l") - 2.0 * value("ld"));
    if length <= 0.0 {
        return assembly.reject(element.span_of("l"), "the channel is no longer than twice the part's `ld`");
    }
    let oxide = if value("tox") > 0.0 { 3.9 * VACUUM_PERMITTIVITY / value("tox") } else { 0.0 };
    let [threshold, gain, body_effect, potential] = electrical(part, polarity, oxide, temperature.nominal);
    let surface_potential = temperature.potential(potential).max(0.01);
    let (gap, nominal_gap) = (band_gap(temperature.actual), band_gap(temperature.nominal));
    let leak_growth = copies
        * exp(nominal_gap / thermal_voltage(temperature.nominal) - gap / temperature.thermal_voltage());
    let has_areas = value("js") * element.number("ad") * element.number("as") > 0.0;
    let gmin = assembly.gmin;
    let end = |area, perimeter, capacitance| {
        let (area, perimeter) = (element.number(area), element.number(perimeter));
        let depletion = |capacitance: f64, grading| {
            Depletion::new(copies * capacitance, value("pb"), value(grading), value("fc"), temperature)
        };
        End {
            gmin,
            junction: Exponential::new(
                leak_growth * if has_areas { value("js") * area } else { value("is") },
                temperature.thermal_voltage(),
            ),
            bottom: depletion(part.optional(capacitance).unwrap_or(value("cj") * area), "mj"),
            side: depletion(value("cjsw") * perimeter, "mjsw"),
        }
    };
    let mosfet = Mosfet {
        gain: gain * width / length / pow(temperature.ratio(), 1.5),
        threshold: polarity * (threshold + 0.5 * (nominal_gap - gap))
            + 0.5 * (surface_potential - potential)
            + body_effect * (surface_potential.sqrt() - potential.sqrt()),
        body_effect,
        surface_potential,
        root_potential: surface_potential.sqrt(),
        root_slope: surface_potential.sqrt().recip() * 0.5,
        modulation: value("lambda"),
        oxide: oxide * width * length,
        drain: end("ad", "pd", "cbd"),
        source: end("as", "ps", "cbs"),
    };
    let series = |own, squares| if value(own) > 0.0 { value(own) } else { value("rsh") * element.number(squares) } / copies;
    let drain = assembly.behind_resistance(slots[0], series("rd", "nrd"));
    let source = assembly.behind_resistance(slots[2], series("rs", "nrs"));
    let (gate, bulk) = (slots[1], slots[3]);
    for (other, overlap) in [
        (drain, value("cgdo") * width),
        (source, value("cgso") * width),
        (bulk, value("cgbo") * length * copies),
    ] {
        assembly.capacitor([gate, other], overlap, None);
    }
    let has_charge = oxide > 0.0
        || [mosfet.drain, mosfet.source].iter().any(|end| end.bottom.stores() || end.side.stores());
    assembly
        .devices
        .mosfets
        .push((Wiring { terminals: [drain, source, gate], reference: bulk, polarity, has_charge }, mosfet));
}
