//! Forward differentiation: a value with its slopes along `N` inputs.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Lanes, Real};

#[derive(Clone, Copy)]
pub(crate) struct Dual<L, const N: usize> {
    pub value: L,
    pub slopes: [L; N],
}

/// Builds a dual number from a formula for each slope. A closure would not share the caller's instruction set.
macro_rules! dual {
    ($value:expr, |$input:ident| $slope:expr) => {{
        let value = $value;
        let mut slopes = [value; N];
        for ($input, slope) in slopes.iter_mut().enumerate() {
            *slope = $slope;
        }
        Dual { value, slopes }
    }};
}

impl<L: Lanes, const N: usize> Dual<L, N> {
    /// The input of that index.
    #[inline(always)]
    pub fn input(index: usize, value: L) -> Self {
        dual!(value, |input| L::splat(if input == index { 1.0 } else { 0.0 }))
    }
}

impl<L: Lanes, const N: usize> Real<L> for Dual<L, N> {
    #[inline(always)]
    fn constant(value: L) -> Self {
        Self { value, slopes: [L::splat(0.0); N] }
    }

    #[inline(always)]
    fn value(self) -> L {
        self.value
    }

    #[inline(always)]
    fn chain(self, value: L, slope: L) -> Self {
        dual!(value, |input| self.slopes[input] * slope)
    }

    #[inline(always)]
    fn select(mask: L::Mask, chosen: Self, otherwise: Self) -> Self {
        dual!(L::choose(mask, chosen.value, otherwise.value), |input| L::choose(
            mask,
            chosen.slopes[input],
            otherwise.slopes[input]
        ))
    }
}

macro_rules! operator {
    ($operator:ident $method:ident, |$a:ident, $b:ident| $with_dual:expr, $with_constant:expr) => {
        operator!($operator $method, Self, |$a, $b| $with_dual);
        operator!($operator $method, L, |$a, $b| $with_constant);
        operator!($operator $method, f64, |$a, $b| $with_constant);
    };
    ($operator:ident $method:ident, $other:ty, |$a:ident, $b:ident| $body:expr) => {
        impl<L: Lanes, const N: usize> $operator<$other> for Dual<L, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                $body
            }
        }
    };
}

operator!(Add add, |a, b| dual!(a.value + b.value, |k| a.slopes[k] + b.slopes[k]), Dual { value: a.value + b, ..a });
operator!(Sub sub, |a, b| dual!(a.value - b.value, |k| a.slopes[k] - b.slopes[k]), Dual { value: a.value - b, ..a });
operator!(
    Mul mul,
    |a, b| dual!(a.value * b.value, |k| a.slopes[k].mul_add(b.value, a.value * b.slopes[k])),
    dual!(a.value * b, |k| a.slopes[k] * b)
);
operator!(
    Div div,
    |a, b| {
        let (ratio, inverse) = (a.value / b.value, b.value.recip());
        dual!(ratio, |k| (a.slopes[k] - ratio * b.slopes[k]) * inverse)
    },
    dual!(a.value / b, |k| a.slopes[k] / b)
);

impl<L: Lanes, const N: usize> Neg for Dual<L, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        dual!(-self.value, |input| -self.slopes[input])
    }
}
