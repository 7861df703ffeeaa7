//! The long-channel EKV MOSFET, which is smooth from weak to strong inversion. Signs
//! are those of an n-channel device; the ports run from the drain, the source and the gate to the bulk.
//!
//! ```text
//! id = 2 n kp (w / l) Ut² (F(vp - vs) - F(vp - vd)) (1 + lambda |vd - vs|)
//! vp = (vg - vto) / n        F(v) = ln²(1 + exp(v / 2 Ut))
//! ```
//!
//! Temperature acts only through the thermal voltage Ut. The channel stores no charge, and the ends have no junctions.

use super::junction::Temperature;
use super::{Ports, Wiring, coefficients};
use crate::circuit::assembly::Assembly;
use crate::lanes::{Lanes, Real};
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;

coefficients!(Ekv {
    specific_current,
    threshold,
    /// `1 / n`
    coupling,
    /// `1 / 2 Ut`
    scale,
    modulation,
    gmin,
});

/// `ln²(1 + exp(x))`
#[inline(always)]
fn inversion<P: Lanes, T: Real<P>>(x: T) -> T {
    let small = (-x.value().abs()).exp();
    // Where `1 + small` would round away most of `small`, a series stands in for its logarithm.
    let tail =
        P::choose(small.less(P::splat(1e-5)), small * (-small * 0.5 + 1.0), (small + 1.0).ln_positive());
    let soft = x.value().max(P::splat(0.0)) + tail;
    let slope = P::choose(x.value().is_positive(), P::splat(1.0), small) / (small + 1.0);
    x.chain(soft * soft, soft * slope * 2.0)
}

impl<P: Lanes> Ports<P, 3> for Ekv<P> {
    #[inline(always)]
    fn evaluate<T: Real<P>>(&self, [drain, source, gate]: [T; 3]) -> ([T; 3], [T; 3]) {
        let (pinch, across) = ((gate - self.threshold) * self.coupling, drain - source);
        let growth = T::select(across.value().is_positive(), across, -across) * self.modulation + 1.0;
        let current = (inversion((pinch - source) * self.scale) - inversion((pinch - drain) * self.scale))
            * growth
            * self.specific_current;
        ([drain * self.gmin + current, source * self.gmin - current, T::zero()], [T::zero(); 3])
    }

    #[inline(always)]
    fn limit(&self, mut wanted: [P; 3], last: [P; 3]) -> [P; 3] {
        for (wanted, last) in wanted.iter_mut().zip(last) {
            let reach = last.abs() * 0.25 + 0.25;
            *wanted = wanted.max(last - reach).min(last + reach);
        }
        wanted
    }

    /// The current grows no faster than a square, so a step cannot overshoot into an overflow.
    #[inline(always)]
    fn steepness(&self, _: [P; 3]) -> [P; 3] {
        [P::splat(0.0); 3]
    }

    #[inline(always)]
    fn brink(&self) -> [P; 3] {
        [P::splat(0.1), P::splat(0.0), self.threshold]
    }
}

pub(super) fn place(
    assembly: &mut Assembly,
    element: &Resolved,
    part: &Resolved,
    temperature: Temperature,
    slots: &[u32],
) {
    let (value, copies, thermal) =
        (|field| part.number(field), element.number("copies"), temperature.thermal_voltage());
    let polarity = if part.kind() == Kind::NmosEkv { 1.0 } else { -1.0 };
    let (width, length) = (copies * element.number("w"), element.number("l"));
    let ekv = Ekv {
        specific_current: 2.0 * value("n") * value("kp") * width / length * thermal * thermal,
        threshold: polarity * value("vto"),
        coupling: value("n").recip(),
        scale: 0.5 / thermal,
        modulation: value("lambda"),
        gmin: assembly.gmin,
    };
    let [drain, gate, source, bulk] = std::array::from_fn(|terminal| slots[terminal]);
    for (other, overlap) in [
        (drain, value("cgdo") * width),
        (source, value("cgso") * width),
        (bulk, value("cgbo") * length * copies),
    ] {
        assembly.capacitor([gate, other], overlap, None);
    }
    assembly.devices.ekvs.push((
        Wiring { terminals: [drain, source, gate], reference: bulk, polarity, has_charge: false },
        ekv,
    ));
}
