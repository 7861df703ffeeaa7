//! The lane types for each instruction set, and the choice among them at run time.
//!
//! The types are private to this file and only [`dispatch`] instantiates code with them, after it has seen
//! that the processor supports them. That is what makes [`Instructions::proof`] sound.

use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8, mask64x4, mask64x8, u64x4, u64x8};

#[cfg(target_arch = "x86_64")]
use super::pair::Pair;
use super::{Lanes, Mask};

/// Work that can be done on any lane type.
pub(crate) trait Job {
    type Output;
    fn run<L: Lanes>(self) -> Self::Output;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Width {
    One,
    Batch,
}

/// Whether AVX2 and AVX-512 may be used. The variable is for measuring what a lesser processor would do.
#[cfg(target_arch = "x86_64")]
static USABLE: std::sync::LazyLock<[bool; 2]> = std::sync::LazyLock::new(|| {
    let (level, is_held) = (fearless_simd::Level::new(), std::env::var_os("ASTABLE_NO_AVX512").is_some());
    [level.as_avx2().is_some(), level.as_avx512().is_some() && !is_held]
});

/// Runs a job with the best instructions that this processor has. A batch has half or all of [`BATCH`](super::BATCH) lanes.
pub(crate) fn dispatch<J: Job>(width: Width, job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    match (width, *USABLE) {
        (Width::One, [true, _]) => return job.run::<One<fearless_simd::Avx2>>(),
        (Width::Batch, [_, true]) => return job.run::<Pair<Eight<fearless_simd::Avx512>>>(),
        (Width::Batch, [true, _]) => return job.run::<Eight<fearless_simd::Avx2>>(),
        _ => {}
    }
    dispatch_on::<Baseline, J>(width, job)
}

/// The same for a job that always fills one [`REGISTER`](super::REGISTER).
pub(crate) fn dispatch_wide<J: Job>(job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    match *USABLE {
        [_, true] => return job.run::<Eight<fearless_simd::Avx512>>(),
        [true, _] => return job.run::<Eight<fearless_simd::Avx2>>(),
        _ => {}
    }
    job.run::<Eight<Baseline>>()
}

fn dispatch_on<S: Instructions, J: Job>(width: Width, job: J) -> J::Output {
    match width {
        Width::One => job.run::<One<S>>(),
        Width::Batch => job.run::<Eight<S>>(),
    }
}

trait Instructions: Simd {
    const FUSED: bool;
    fn proof() -> Self;
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! instructions {
    ($($name:ident fused: $fused:literal),+) => {$(
        impl Instructions for fearless_simd::$name {
            const FUSED: bool = $fused;

            #[inline(always)]
            fn proof() -> Self {
                // SAFETY: see the top of this file.
                unsafe { Self::assume_supported() }
            }
        }
    )+};
}

std::cfg_select! {
    target_arch = "x86_64" => {
        type Baseline = fearless_simd::Sse2;
        instructions!(Sse2 fused: false, Avx2 fused: true, Avx512 fused: true);
    }
    target_arch = "aarch64" => {
        type Baseline = fearless_simd::Neon;
        instructions!(Neon fused: true);
    }
    _ => {
        type Baseline = fearless_simd::Fallback;

        impl Instructions for Baseline {
            const FUSED: bool = false;

            fn proof() -> Self {
                Self::new()
            }
        }
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct One<S>(f64, PhantomData<S>);

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Four<S: Simd>(f64x4<S>, PhantomData<S>);

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Eight<S: Simd>(f64x8<S>, PhantomData<S>);

macro_rules! operators {
    ($($name:ident),+) => {$(
        operators!($name: Add add, Sub sub, Mul mul, Div div);

        impl<S: Instructions> Neg for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self(-self.0, PhantomData)
            }
        }

        impl<S: Instructions> AddAssign for $name<S> {
            #[inline(always)]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl<S: Instructions> SubAssign for $name<S> {
            #[inline(always)]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }
    )+};
    ($name:ident: $($operator:ident $method:ident),+) => {$(
        impl<S: Instructions> $operator for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), PhantomData)
            }
        }

        impl<S: Instructions> $operator<f64> for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                Self(self.0.$method(other), PhantomData)
            }
        }
    )+};
}
operators!(One, Four, Eight);

/// The methods that read the same for one lane and for many.
macro_rules! shared_methods {
    ($inner:ty) => {
        const FUSED: bool = S::FUSED;

        #[inline(always)]
        fn kernel<R>(body: impl FnOnce() -> R) -> R {
            S::proof().vectorize(body)
        }
        #[inline(always)]
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            if S::FUSED {
                Self(self.0.mul_add(factor.0, addend.0), PhantomData)
            } else {
                self * factor + addend
            }
        }
        #[inline(always)]
        fn sqrt(self) -> Self {
            Self(self.0.sqrt(), PhantomData)
        }
        #[inline(always)]
        fn abs(self) -> Self {
            Self(self.0.abs(), PhantomData)
        }
        #[inline(always)]
        fn floor(self) -> Self {
            Self(self.0.floor(), PhantomData)
        }
        #[inline(always)]
        fn to_bits(self) -> Self::Bits {
            self.0.to_bits()
        }
        #[inline(always)]
        fn from_bits(bits: Self::Bits) -> Self {
            Self(<$inner>::from_bits(bits), PhantomData)
        }
    };
}

impl Mask for bool {
    const WIDTH: usize = 1;

    #[inline(always)]
    fn bits(self) -> u64 {
        self.into()
    }

    #[inline(always)]
    fn any(self) -> bool {
        self
    }
}

impl<S: Instructions> Lanes for One<S> {
    const WIDTH: usize = 1;
    type Mask = bool;
    type Bits = u64;
    type Pack = Four<S>;

    shared_methods!(f64);

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(value, PhantomData)
    }
    #[inline(always)]
    fn from_fn(mut value_of_lane: impl FnMut(usize) -> f64) -> Self {
        Self::splat(value_of_lane(0))
    }
    #[inline(always)]
    fn lane(&self, _: usize) -> f64 {
        self.0
    }
    #[inline(always)]
    fn set_lane(&mut self, _: usize, value: f64) {
        self.0 = value;
    }
    #[inline(always)]
    fn pack(mut part: impl FnMut(usize) -> Self) -> Four<S> {
        Four([part(0).0, part(1).0, part(2).0, part(3).0].simd_into(S::proof()), PhantomData)
    }
    #[inline(always)]
    fn unpack(pack: &Four<S>, part: usize) -> Self {
        Self::splat(pack.0[part])
    }
    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self.0 < other.0
    }
    #[inline(always)]
    fn choose(mask: bool, chosen: Self, otherwise: Self) -> Self {
        if mask { chosen } else { otherwise }
    }
}

macro_rules! wide {
    ($name:ident, $width:expr, $inner:ident, $mask:ident, $bits:ident) => {
        impl<S: Simd> Mask for $mask<S> {
            const WIDTH: usize = $width;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bitmask()
            }

            #[inline(always)]
            fn any(self) -> bool {
                self.any_true()
            }
        }

        impl<S: Instructions> Lanes for $name<S> {
            const WIDTH: usize = $width;
            type Mask = $mask<S>;
            type Bits = $bits<S>;
            type Pack = Self;

            shared_methods!($inner<S>);

            #[inline(always)]
            fn splat(value: f64) -> Self {
                Self($inner::splat(S::proof(), value), PhantomData)
            }
            #[inline(always)]
            fn from_fn(value_of_lane: impl FnMut(usize) -> f64) -> Self {
                Self($inner::from_fn(S::proof(), value_of_lane), PhantomData)
            }
            #[inline(always)]
            fn lane(&self, lane: usize) -> f64 {
                self.0[lane]
            }
            #[inline(always)]
            fn set_lane(&mut self, lane: usize, value: f64) {
                self.0[lane] = value;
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
            fn less(self, other: Self) -> Self::Mask {
                self.0.simd_lt(other.0)
            }
            #[inline(always)]
            fn choose(mask: Self::Mask, chosen: Self, otherwise: Self) -> Self {
                Self(mask.select(chosen.0, otherwise.0), PhantomData)
            }
        }
    };
}
wide!(Four, 4, f64x4, mask64x4, u64x4);
wide!(Eight, super::REGISTER, f64x8, mask64x8, u64x8);

/// Runs a job on every lane type that this processor supports, and says which of them fuse multiply-adds.
#[cfg(test)]
pub(crate) fn on_every_type<J: Job + Clone>(job: J) -> Vec<(bool, J::Output)> {
    let mut outputs = Vec::new();
    for width in [Width::One, Width::Batch] {
        outputs.push((Baseline::FUSED, dispatch_on::<Baseline, J>(width, job.clone())));
        #[cfg(target_arch = "x86_64")]
        if fearless_simd::Level::new().as_avx2().is_some() {
            outputs.push((true, dispatch_on::<fearless_simd::Avx2, J>(width, job.clone())));
            let best =
                if width == Width::One { dispatch_wide(job.clone()) } else { dispatch(width, job.clone()) };
            outputs.push((true, best));
        }
    }
    outputs
}
