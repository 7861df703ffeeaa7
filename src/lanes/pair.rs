//! Two registers that go through every operation together.
//!
//! A step of a small system is one long chain of operations, each waiting for the last. The second register's
//! operations fill those waits.

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, Neg, Not, Shl, Shr, Sub, SubAssign};

use super::{Lanes, Mask};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Pair<T>([T; 2]);

/// Applies a method to the first halves of its operands, and then to the second.
macro_rules! halves {
    ($method:path $(, $operand:expr)+) => {
        Pair([$method($($operand.0[0]),+), $method($($operand.0[1]),+)])
    };
}

macro_rules! between_pairs {
    ($($operator:ident $method:ident),+) => {$(
        impl<T: Copy + $operator<Output = T>> $operator for Pair<T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                halves!(T::$method, self, other)
            }
        }
    )+};
}
between_pairs!(Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor);

macro_rules! with_numbers {
    ($($operator:ident $method:ident $number:ty),+) => {$(
        impl<T: Copy + $operator<$number, Output = T>> $operator<$number> for Pair<T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $number) -> Self {
                halves!(T::$method, self, Pair([other; 2]))
            }
        }
    )+};
}
with_numbers!(Add add f64, Sub sub f64, Mul mul f64, Div div f64);
with_numbers!(Add add u64, BitAnd bitand u64, Shl shl u32, Shr shr u32);

impl<T: Copy + Neg<Output = T>> Neg for Pair<T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        halves!(T::neg, self)
    }
}

impl<T: Copy + Not<Output = T>> Not for Pair<T> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        halves!(T::not, self)
    }
}

impl<L: Lanes> AddAssign for Pair<L> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<L: Lanes> SubAssign for Pair<L> {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl<M: Mask> Mask for Pair<M> {
    const WIDTH: usize = 2 * M::WIDTH;

    #[inline(always)]
    fn any(self) -> bool {
        (self.0[0] | self.0[1]).any()
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.0[0].bits() | self.0[1].bits() << M::WIDTH
    }
}

impl<L: Lanes> Lanes for Pair<L> {
    const WIDTH: usize = 2 * L::WIDTH;
    const FUSED: bool = L::FUSED;
    type Mask = Pair<L::Mask>;
    type Bits = Pair<L::Bits>;
    type Pack = Self;

    #[inline(always)]
    fn kernel<R>(body: impl FnOnce() -> R) -> R {
        L::kernel(body)
    }
    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self([L::splat(value); 2])
    }
    #[inline(always)]
    fn from_fn(mut value_of_lane: impl FnMut(usize) -> f64) -> Self {
        let mut all = Self::splat(0.0);
        for lane in 0..Self::WIDTH {
            all.set_lane(lane, value_of_lane(lane));
        }
        all
    }
    #[inline(always)]
    fn lane(&self, lane: usize) -> f64 {
        self.0[lane / L::WIDTH].lane(lane % L::WIDTH)
    }
    #[inline(always)]
    fn set_lane(&mut self, lane: usize, value: f64) {
        self.0[lane / L::WIDTH].set_lane(lane % L::WIDTH, value);
    }
    #[inline(always)]
    fn pack(mut part: impl FnMut(usize) -> Self) -> Self {
        part(0)
    }
    #[inline(always)]
    fn unpack(pack: &Self, _: usize) -> Self {
        *pack
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        halves!(L::mul_add, self, factor, addend)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        halves!(L::sqrt, self)
    }
    #[inline(always)]
    fn abs(self) -> Self {
        halves!(L::abs, self)
    }
    #[inline(always)]
    fn floor(self) -> Self {
        halves!(L::floor, self)
    }
    #[inline(always)]
    fn less(self, other: Self) -> Self::Mask {
        halves!(L::less, self, other)
    }
    #[inline(always)]
    fn choose(mask: Self::Mask, chosen: Self, otherwise: Self) -> Self {
        halves!(L::choose, mask, chosen, otherwise)
    }
    #[inline(always)]
    fn to_bits(self) -> Self::Bits {
        halves!(L::to_bits, self)
    }
    #[inline(always)]
    fn from_bits(bits: Self::Bits) -> Self {
        halves!(L::from_bits, bits)
    }
}
