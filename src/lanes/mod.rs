//! The lane type: one number, or one number for each of several simulations that advance together.
//!
//! Every operation works lane by lane and rounds the same way at every width, so a lane's bits depend neither
//! on its neighbours nor, among processors with fused multiply-add, on the instruction set.

mod dual;
mod functions;
mod pair;
mod simd;
mod trade;
mod vector;

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, Neg, Not, Shl, Shr, Sub, SubAssign};

pub(crate) use dual::Dual;
#[cfg(test)]
pub(crate) use simd::on_every_type;
pub(crate) use simd::{Job, Width, dispatch, dispatch_wide};
pub(crate) use trade::{Trade, trade};
pub(crate) use vector::Vector;

/// How many numbers fill the widest register.
pub(crate) const REGISTER: usize = 8;
/// How many simulations are best begun together.
pub(crate) const BATCH: usize = 2 * REGISTER;

/// The four operations, with `T` on the right.
pub(crate) trait Arithmetic<T>:
    Add<T, Output = Self> + Sub<T, Output = Self> + Mul<T, Output = Self> + Div<T, Output = Self> + Sized
{
}

impl<S, T> Arithmetic<T> for S where
    S: Add<T, Output = S> + Sub<T, Output = S> + Mul<T, Output = S> + Div<T, Output = S>
{
}

/// Lanes, or lanes with derivatives. Equations written against this trait give both.
pub(crate) trait Real<L: Lanes>:
    Copy + Arithmetic<Self> + Arithmetic<L> + Arithmetic<f64> + Neg<Output = Self>
{
    fn constant(value: L) -> Self;
    fn value(self) -> L;
    /// A function of `self`, given its value and slope there.
    fn chain(self, value: L, slope: L) -> Self;
    fn select(mask: L::Mask, chosen: Self, otherwise: Self) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::constant(L::splat(0.0))
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        let root = self.value().sqrt();
        self.chain(root, root.recip() * 0.5)
    }

    #[inline(always)]
    fn inverse(self) -> Self {
        let inverse = self.value().recip();
        self.chain(inverse, -(inverse * inverse))
    }

    /// For a base above zero.
    #[inline(always)]
    fn power(self, exponent: L) -> Self {
        let power = (self.value().ln_positive() * exponent).exp_bounded();
        self.chain(power, power * exponent / self.value())
    }

    #[inline(always)]
    fn at_least(self, floor: f64) -> Self {
        let floor = L::splat(floor);
        Self::select(self.value().less(floor), Self::constant(floor), self)
    }
}

pub(crate) trait Mask:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    const WIDTH: usize;

    fn any(self) -> bool;
    /// The first lane is the lowest bit.
    fn bits(self) -> u64;
}

pub(crate) trait Lanes:
    Copy + Send + Sync + 'static + Arithmetic<Self> + Arithmetic<f64> + Neg<Output = Self> + AddAssign + SubAssign
{
    const WIDTH: usize;
    /// Whether the instruction set multiplies and adds with one rounding.
    const FUSED: bool;
    type Mask: Mask;
    type Bits: Copy
        + Add<u64, Output = Self::Bits>
        + BitAnd<u64, Output = Self::Bits>
        + Shl<u32, Output = Self::Bits>
        + Shr<u32, Output = Self::Bits>;
    /// A full register of these: a single run fills it with several devices or unknowns at once.
    type Pack: Lanes;
    const PER_PACK: usize = Self::Pack::WIDTH / Self::WIDTH;

    /// Runs `body` compiled for this type's instruction set. All that it calls must be `#[inline(always)]`.
    fn kernel<R>(body: impl FnOnce() -> R) -> R;

    fn splat(value: f64) -> Self;
    fn from_fn(value_of_lane: impl FnMut(usize) -> f64) -> Self;
    fn lane(&self, lane: usize) -> f64;
    fn set_lane(&mut self, lane: usize, value: f64);
    fn pack(part: impl FnMut(usize) -> Self) -> Self::Pack;
    fn unpack(pack: &Self::Pack, part: usize) -> Self;

    /// `self * factor + addend`, rounded once where the processor can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn less(self, other: Self) -> Self::Mask;
    fn choose(mask: Self::Mask, chosen: Self, otherwise: Self) -> Self;
    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;

    #[inline(always)]
    fn recip(self) -> Self {
        Self::splat(1.0) / self
    }

    /// A NaN in `self` is kept, and one in `other` is ignored.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::choose(self.less(other), other, self)
    }

    /// A NaN in `self` is kept, and one in `other` is ignored.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::choose(other.less(self), other, self)
    }

    /// The greatest part of a pack.
    #[inline(always)]
    fn greatest(pack: Self::Pack) -> Self {
        let mut greatest = Self::unpack(&pack, 0);
        for part in 1..Self::PER_PACK {
            greatest = greatest.max(Self::unpack(&pack, part));
        }
        greatest
    }

    #[inline(always)]
    fn is_positive(self) -> Self::Mask {
        Self::splat(0.0).less(self)
    }

    #[inline(always)]
    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(|lane| function(self.lane(lane)))
    }

    /// For arguments from -708 to 709.
    #[inline(always)]
    fn exp_bounded(self) -> Self {
        functions::exp_bounded(self)
    }

    #[inline(always)]
    fn exp(self) -> Self {
        functions::exp(self)
    }

    /// The numerator and the denominator of `(exp(x) - 1) / x`, neither of which is zero.
    #[inline(always)]
    fn exprel_parts(self) -> (Self, Self) {
        // This changes only numbers so small that the result is one either way.
        let x = self + f64::MIN_POSITIVE.sqrt();
        (functions::exp_minus_one(x), x)
    }

    #[inline(always)]
    fn exprel(self) -> Self {
        let (excess, x) = self.exprel_parts();
        excess / x
    }

    #[inline(always)]
    fn tanh(self) -> Self {
        let excess = functions::exp_minus_one(self + self);
        excess / (excess + 2.0)
    }

    /// For positive, normal, finite arguments.
    #[inline(always)]
    fn ln_positive(self) -> Self {
        functions::ln_positive(self)
    }

    #[inline(always)]
    fn ln(self) -> Self {
        functions::ln(self)
    }
}

impl<L: Lanes> Real<L> for L {
    #[inline(always)]
    fn constant(value: L) -> L {
        value
    }

    #[inline(always)]
    fn value(self) -> L {
        self
    }

    #[inline(always)]
    fn chain(self, value: L, _: L) -> L {
        value
    }

    #[inline(always)]
    fn select(mask: L::Mask, chosen: L, otherwise: L) -> L {
        L::choose(mask, chosen, otherwise)
    }
}

/// Runs plain loops compiled for the widest registers. `body` and all that it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    struct Body<F>(F);

    impl<R, F: FnOnce() -> R> Job for Body<F> {
        type Output = R;

        fn run<L: Lanes>(self) -> R {
            L::kernel(self.0)
        }
    }
    dispatch_wide(Body(body))
}

/// Compiles a block for the instruction set of the lane type.
macro_rules! kernel {
    ($lanes:ty, $body:block) => {
        <$lanes as $crate::lanes::Lanes>::kernel(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use kernel;
