//! A list of lane values that can also be worked on a register at a time.

use std::ops::{Deref, DerefMut};

use super::Lanes;

/// Padded with zeros to whole packs.
#[derive(Clone)]
pub(crate) struct Vector<L: Lanes> {
    pub packs: Vec<L::Pack>,
}

impl<L: Lanes> Vector<L> {
    const SAME_LAYOUT: () = assert!(
        size_of::<L::Pack>() == L::PER_PACK * size_of::<L>()
            && size_of::<L>() == L::WIDTH * size_of::<f64>()
            && align_of::<L::Pack>() >= align_of::<L>()
    );

    pub fn zeros(length: usize) -> Self {
        Self { packs: vec![L::Pack::splat(0.0); length.div_ceil(L::PER_PACK)] }
    }

    /// Overwrites one lane of the first `values.len()` entries.
    pub fn set_lane(&mut self, lane: usize, values: &[f64]) {
        for (entry, value) in self.iter_mut().zip(values) {
            entry.set_lane(lane, *value);
        }
    }

    /// Copies out one lane of the first `values.len()` entries.
    pub fn read_lane(&self, lane: usize, values: &mut [f64]) {
        for (entry, value) in self.iter().zip(values) {
            *value = entry.lane(lane);
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.packs.fill(L::Pack::splat(0.0));
    }
}

impl<L: Lanes> Deref for Vector<L> {
    type Target = [L];

    #[inline(always)]
    fn deref(&self) -> &[L] {
        let () = Self::SAME_LAYOUT;
        // SAFETY: every lane type is a plain array of `f64`, and a pack is `PER_PACK` of `L` end to end.
        unsafe { std::slice::from_raw_parts(self.packs.as_ptr().cast(), self.packs.len() * L::PER_PACK) }
    }
}

impl<L: Lanes> DerefMut for Vector<L> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [L] {
        let () = Self::SAME_LAYOUT;
        // SAFETY: as in `deref`; any bits are a valid value of either type.
        unsafe {
            std::slice::from_raw_parts_mut(self.packs.as_mut_ptr().cast(), self.packs.len() * L::PER_PACK)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Job;
    use crate::lanes::simd::on_every_type;

    #[derive(Clone)]
    struct ReadThroughPacks;

    impl Job for ReadThroughPacks {
        type Output = Vec<f64>;

        fn run<L: Lanes>(self) -> Vec<f64> {
            let mut vector = Vector::<L>::zeros(5);
            vector.set_lane(L::WIDTH - 1, &[1.0, 2.0, 3.0, 4.0, 5.0]);
            (0..5)
                .map(|at| L::unpack(&vector.packs[at / L::PER_PACK], at % L::PER_PACK).lane(L::WIDTH - 1))
                .collect()
        }
    }

    #[test]
    fn entries_are_the_parts_of_the_packs() {
        for (_, read) in on_every_type(ReadThroughPacks) {
            assert_eq!(read, [1.0, 2.0, 3.0, 4.0, 5.0]);
        }
    }
}
