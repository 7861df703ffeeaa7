//! Collocation at four points of an interval, with `θ` running from 0 to 1 over it.
//!
//! Radau's points damp stiff modes, as they should if those decay. Where one grows they would damp it too, and
//! turn a repelling stretch of a cycle into an attracting one. Gauss's points keep the sign of every mode.

use std::sync::LazyLock;

use nalgebra::{Matrix4, RowVector4, Vector4};

use crate::curve::Curve;

pub(super) const STAGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Points {
    Radau,
    Gauss,
}

pub(super) struct Scheme {
    pub places: [f64; STAGES],
    /// For the quartic that starts at zero: its slopes at the points from its values there...
    pub slopes: Matrix4<f64>,
    /// ...and its value at the end.
    pub end: RowVector4<f64>,
    /// The coefficients of the cubic through the points, from its values there.
    cubic: Matrix4<f64>,
}

impl Points {
    pub fn scheme(self) -> &'static Scheme {
        static SCHEMES: LazyLock<[Scheme; 2]> = LazyLock::new(|| {
            let radau = [0.088_587_959_512_703_95, 0.409_466_864_440_734_7, 0.787_659_461_760_847, 1.0];
            let [outer, inner] =
                [1.0, -1.0].map(|sign: f64| 0.5 * ((3.0 + sign * 4.8_f64.sqrt()) / 7.0).sqrt());
            [radau, [0.5 - outer, 0.5 - inner, 0.5 + inner, 0.5 + outer]].map(Scheme::new)
        });
        &SCHEMES[self as usize]
    }
}

impl Scheme {
    fn new(places: [f64; STAGES]) -> Self {
        let powers = Matrix4::from_fn(|point, power| places[point].powi(power as i32));
        let cubic = powers.try_inverse().expect("the points differ");
        let quartic = cubic * Matrix4::from_diagonal(&Vector4::from(places).map(f64::recip));
        let slopes = powers * Matrix4::from_diagonal(&Vector4::new(1.0, 2.0, 3.0, 4.0)) * quartic;
        // Exact at Radau's points, so that no rounding error of a large charge leaks into the next interval.
        let end =
            if places[STAGES - 1] == 1.0 { RowVector4::new(0.0, 0.0, 0.0, 1.0) } else { quartic.row_sum() };
        Self { places, slopes, end, cubic }
    }

    pub fn curve(&self, values: [f64; STAGES]) -> Curve {
        let [c0, c1, c2, c3] = (self.cubic * Vector4::from(values)).into();
        Curve([c0, c1, c2, c3, 0.0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_of_growth_is_of_order_seven_or_eight() {
        for (points, order) in [(Points::Radau, 7.0), (Points::Gauss, 8.0)] {
            let error = |step: f64| {
                let Scheme { slopes, end, .. } = points.scheme();
                let gains = (slopes - Matrix4::identity() * step).lu().solve(&Vector4::repeat(step)).unwrap();
                (end * gains)[0] - step.exp_m1()
            };
            let found = (error(0.4) / error(0.2)).log2() - 1.0;
            assert!((found - order).abs() < 0.4, "{points:?}: {found}");
        }
    }
}
