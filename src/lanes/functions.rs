//! `exp` and `ln` from lane operations alone, within a few units in the last place.
//!
//! `exp x = 2^n exp r`, with `n` the whole number nearest `x / ln 2`, and `exp r` from its series to `r^13`.
//! `ln x = n ln 2 + 2 atanh s`, with `x = 2^n m`, `m` within a factor √2 of one, and `s = (m - 1) / (m + 1)`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::Lanes;

/// `ln 2` in two parts; products of the first with any exponent are exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xf_ffff);
const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
/// Adding this leaves a number's whole part in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;
const EXPONENT_BIAS: f64 = 1023.0;

/// `Σ c[k] x^k` as two interleaved Horner chains of pairs, which halves the latency twice.
#[inline(always)]
fn polynomial<L: Lanes>(x: L, c: &[f64; 12]) -> L {
    let square = x * x;
    let fourth = square * square;
    let mut quarters = [x; 3];
    for (quarter, c) in quarters.iter_mut().zip(c.chunks_exact(4)) {
        let low = x.mul_add(L::splat(c[1]), L::splat(c[0]));
        let high = x.mul_add(L::splat(c[3]), L::splat(c[2]));
        *quarter = high.mul_add(square, low);
    }
    quarters[2].mul_add(fourth, quarters[1]).mul_add(fourth, quarters[0])
}

/// `1 / (k + 2)!`
const EXP_SERIES: [f64; 12] = {
    let mut series = [0.5; 12];
    let mut k = 1;
    while k < 12 {
        series[k] = series[k - 1] / (k + 2) as f64;
        k += 1;
    }
    series
};

/// `2 / (2k + 3)`
const ATANH_SERIES: [f64; 12] = {
    let mut series = [0.0; 12];
    let mut k = 0;
    while k < 12 {
        series[k] = 2.0 / (2 * k + 3) as f64;
        k += 1;
    }
    series
};

/// `2^n` and `exp r - 1`.
#[inline(always)]
fn exp_parts<L: Lanes>(x: L) -> (L, L) {
    let rounded = x.mul_add(L::splat(LOG2_E), L::splat(ROUNDER + EXPONENT_BIAS));
    let n = rounded - (ROUNDER + EXPONENT_BIAS);
    let r = n.mul_add(L::splat(-LN_2_LOW), n.mul_add(L::splat(-LN_2_HIGH), x));
    (L::from_bits(rounded.to_bits() << 52), polynomial(r, &EXP_SERIES).mul_add(r * r, r))
}

#[inline(always)]
pub(super) fn exp_bounded<L: Lanes>(x: L) -> L {
    let (scale, excess) = exp_parts(x);
    excess.mul_add(scale, scale)
}

/// `exp x - 1`, which levels off near the largest number instead of overflowing.
#[inline(always)]
pub(super) fn exp_minus_one<L: Lanes>(x: L) -> L {
    let (scale, excess) = exp_parts(x.max(L::splat(-708.0)).min(L::splat(709.0)));
    excess.mul_add(scale, scale - 1.0)
}

#[inline(always)]
pub(super) fn exp<L: Lanes>(x: L) -> L {
    let (lowest, highest) = (L::splat(-708.0), L::splat(709.0));
    let finite = L::choose(x.less(lowest), L::splat(0.0), exp_bounded(x.max(lowest).min(highest)));
    L::choose(highest.less(x), L::splat(f64::INFINITY), finite)
}

#[inline(always)]
pub(super) fn ln_positive<L: Lanes>(x: L) -> L {
    let shifted = x.abs().to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let n = L::from_bits((shifted >> 52) + ROUNDER.to_bits()) - (ROUNDER + EXPONENT_BIAS);
    let mantissa = L::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let square = s * s;
    let small = n.mul_add(L::splat(LN_2_LOW), s + s);
    n.mul_add(L::splat(LN_2_HIGH), polynomial(square, &ATANH_SERIES).mul_add(square * s, small))
}

#[inline(always)]
pub(super) fn ln<L: Lanes>(x: L) -> L {
    let is_ordinary = L::splat(f64::MIN_POSITIVE).less(x) & x.less(L::splat(f64::INFINITY));
    if super::Mask::any(!is_ordinary) {
        return L::choose(is_ordinary, ln_positive(x), x.map(libm::log));
    }
    ln_positive(x)
}

#[cfg(test)]
mod tests {
    use crate::lanes::simd::on_every_type;
    use crate::lanes::{Job, Lanes};

    #[derive(Clone)]
    struct Table(Vec<f64>);

    impl Job for Table {
        type Output = Vec<[f64; 4]>;

        fn run<L: Lanes>(self) -> Self::Output {
            let last = L::WIDTH - 1;
            let among_others = |x| L::from_fn(|lane| if lane == last { x } else { lane as f64 - 2.0 });
            self.0
                .iter()
                .map(|&x| among_others(x))
                .map(|x| [x.exp(), x.ln(), x.tanh(), x.exprel()].map(|value| value.lane(last)))
                .collect()
        }
    }

    #[test]
    fn match_the_standard_library_with_the_same_bits_at_every_width() {
        let mut inputs = vec![0.0, 1.0, 1e-310, 1e300, -1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        inputs.extend((-2000..2000).flat_map(|k| [f64::from(k) * 0.3517, 1.0 + f64::from(k) * 3.1e-4]));
        let outputs = on_every_type(Table(inputs.clone()));
        for (fused, table) in &outputs {
            let (_, first) = outputs.iter().find(|(other, _)| other == fused).unwrap();
            assert_eq!(format!("{table:?}"), format!("{first:?}"));
            for (x, row) in inputs.iter().zip(table) {
                let exprel = if *x == 0.0 { 1.0 } else { x.exp_m1() / x };
                let count = if x.abs() < 709.0 { 4 } else { 3 };
                for (ours, exact) in row.iter().zip([x.exp(), x.ln(), x.tanh(), exprel]).take(count) {
                    let same = *ours == exact || (ours.is_nan() && exact.is_nan());
                    assert!(same || (ours / exact - 1.0).abs() < 7e-16, "{x}: {ours} against {exact}");
                }
            }
        }
    }
}
