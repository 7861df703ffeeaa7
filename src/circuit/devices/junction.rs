//! The pn junction, of which every device has some. `v` is the forward voltage, in volts.
//!
//! ```text
//! current      i = is (exp(v / n Vt) - 1)                          Vt = k T / q
//! capacitance  c = cj (1 - v / vj)^-m, continued as a straight line above v = fc vj
//! ```
//!
//! The exponential also continues as a straight line past a billion amperes, so that a wild trial voltage
//! gives a finite current. Temperature laws are those of SPICE3.

use libm::{exp, log, pow};

use super::coefficients;
use crate::lanes::{Lanes, Mask, Real};

/// The CODATA 2014 values, which ngspice uses.
pub(super) const ELEMENTARY_CHARGE: f64 = 1.602_176_620_8e-19;
const BOLTZMANN: f64 = 1.380_648_52e-23;
const REFERENCE_TEMPERATURE: f64 = 300.15;
const LARGEST_CURRENT: f64 = 1e9;

/// In kelvin. A part's parameters were measured at the nominal one.
#[derive(Clone, Copy)]
pub(super) struct Temperature {
    pub actual: f64,
    pub nominal: f64,
}

pub(crate) fn thermal_voltage(temperature: f64) -> f64 {
    BOLTZMANN * temperature / ELEMENTARY_CHARGE
}

/// Of silicon, in volts.
pub(super) fn band_gap(temperature: f64) -> f64 {
    1.16 - 7.02e-4 * temperature * temperature / (temperature + 1108.0)
}

/// A built-in potential at `temperature` is that at the reference temperature, in proportion, plus this.
fn potential_shift(temperature: f64) -> f64 {
    let ratio = temperature / REFERENCE_TEMPERATURE;
    band_gap(temperature) - 1.115_087_7 * ratio - 3.0 * thermal_voltage(temperature) * log(ratio)
}

impl Temperature {
    pub fn thermal_voltage(self) -> f64 {
        thermal_voltage(self.actual)
    }

    pub fn ratio(self) -> f64 {
        self.actual / self.nominal
    }

    pub fn rise(self) -> f64 {
        self.actual - self.nominal
    }

    /// The factor on a saturation current with this emission coefficient.
    pub fn saturation(self, band_gap: f64, exponent: f64, emission: f64) -> f64 {
        exp(((self.ratio() - 1.0) * band_gap / self.thermal_voltage() + exponent * log(self.ratio()))
            / emission)
    }

    pub fn potential(self, nominal: f64) -> f64 {
        (nominal - potential_shift(self.nominal)) * self.ratio() + potential_shift(self.actual)
    }
}

coefficients!(Exponential {
    saturation,
    /// `1 / n Vt`
    steepness,
    highest_exponent,
    /// Where the curve bends most sharply, in volts.
    critical,
});

impl Exponential<f64> {
    pub fn new(saturation: f64, emission_voltage: f64) -> Self {
        let floored = saturation.max(1e-200);
        Self {
            saturation,
            steepness: emission_voltage.recip(),
            highest_exponent: log(LARGEST_CURRENT / floored).max(1.0),
            critical: emission_voltage
                * log(emission_voltage / (std::f64::consts::SQRT_2 * floored)).max(0.0),
        }
    }
}

impl<P: Lanes> Exponential<P> {
    /// `is exp(v / n Vt)`
    #[inline(always)]
    pub fn growth<T: Real<P>>(&self, voltage: T) -> T {
        let exponent = voltage.value() * self.steepness;
        let bounded = exponent.min(self.highest_exponent);
        let current = bounded.max(P::splat(-100.0)).exp_bounded() * self.saturation;
        voltage.chain(current.mul_add(exponent - bounded, current), current * self.steepness)
    }

    #[inline(always)]
    pub fn current<T: Real<P>>(&self, voltage: T) -> T {
        self.growth(voltage) - self.saturation
    }

    /// The same under forward bias. Under reverse bias it is `is x / (1 - x)`, with `x = v / n Vt`, which has the
    /// same slope at zero and the same limit, and spares the exponential.
    #[inline(always)]
    pub fn rarely_forward_current<T: Real<P>>(&self, voltage: T) -> T {
        let (exponent, is_forward) = (voltage.value() * self.steepness, voltage.value().is_positive());
        let fading = (-exponent.min(P::splat(0.0)) + 1.0).recip();
        let reverse = voltage
            .chain(self.saturation * exponent * fading, self.saturation * self.steepness * fading * fading);
        if is_forward.any() { T::select(is_forward, self.current(voltage), reverse) } else { reverse }
    }

    #[inline(always)]
    pub fn is_present(&self) -> bool {
        self.saturation.is_positive().any()
    }

    #[inline(always)]
    pub fn steepness_at(&self, voltage: P) -> P {
        P::choose(voltage.is_positive() & self.saturation.is_positive(), self.steepness, P::splat(0.0))
    }

    /// Past the bend, a rise in voltage is replaced by the one that gives the current which the tangent promised.
    #[inline(always)]
    pub fn limit(&self, wanted: P, last: P) -> P {
        let from = last.max(self.critical);
        let rise = (wanted - from) * self.steepness;
        P::choose(P::splat(2.0).less(rise), from + (rise + 1.0).ln_positive() / self.steepness, wanted)
    }
}

coefficients!(Depletion {
    /// `cj vj / (1 - m)`
    scale,
    inverse_potential,
    /// `1 - m`
    exponent,
    /// `fc vj`, with the capacitance and half its slope there.
    knee,
    knee_capacitance,
    knee_curvature,
});

impl Depletion<f64> {
    pub fn new(
        capacitance: f64,
        potential: f64,
        grading: f64,
        forward_fraction: f64,
        temperature: Temperature,
    ) -> Self {
        // The charge is a logarithm at a grading of exactly one, which this is close enough to.
        let grading = if (grading - 1.0).abs() < 1e-5 { 1.0 - 1e-5 } else { grading };
        let at_reference = Temperature { actual: REFERENCE_TEMPERATURE, ..temperature }.potential(potential);
        let widening = |kelvin: f64, potential: f64| {
            1.0 + grading * (4e-4 * (kelvin - REFERENCE_TEMPERATURE) + 1.0 - potential / at_reference)
        };
        let warmed = temperature.potential(potential).max(0.1 * potential);
        let capacitance =
            capacitance * widening(temperature.actual, warmed) / widening(temperature.nominal, potential);
        let knee_capacitance = capacitance * pow(1.0 - forward_fraction, -grading);
        Self {
            scale: capacitance * warmed / (1.0 - grading),
            inverse_potential: warmed.recip(),
            exponent: 1.0 - grading,
            knee: forward_fraction * warmed,
            knee_capacitance,
            knee_curvature: 0.5 * knee_capacitance * grading / (warmed * (1.0 - forward_fraction)),
        }
    }

    pub fn stores(&self) -> bool {
        self.knee_capacitance > 0.0
    }
}

impl<P: Lanes> Depletion<P> {
    #[inline(always)]
    pub fn charge<T: Real<P>>(&self, voltage: T) -> T {
        if !self.knee_capacitance.is_positive().any() {
            return T::zero();
        }
        let below = voltage.value().min(self.knee);
        let (excess, width) =
            (voltage.value() - below, (-below).mul_add(self.inverse_potential, P::splat(1.0)));
        let stored = self.scale * (width.ln_positive() * self.exponent).exp_bounded();
        let added = self.knee_curvature * excess;
        voltage.chain(
            (self.knee_capacitance + added).mul_add(excess, self.scale - stored),
            stored * self.exponent * self.inverse_potential / width + added * 2.0,
        )
    }
}

coefficients!(
    /// Recombination in the depletion layer: `isr (exp(v / nr Vt) - 1) ((1 - v / vj)² + 0.005)^(m / 2)`.
    Recombination { inverse_potential, half_grading; junction: Exponential }
);

impl<P: Lanes> Recombination<P> {
    #[inline(always)]
    pub fn current<T: Real<P>>(&self, voltage: T) -> T {
        if !self.junction.is_present() {
            return T::zero();
        }
        let width = voltage * self.inverse_potential - 1.0;
        self.junction.current(voltage) * (width * width + 0.005).power(self.half_grading)
    }
}
