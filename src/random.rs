//! Random streams that are named by what they are for, never by the order in which they are asked for.
//!
//! A key is a hash of the seed and of a path such as (population, variable, block of neurons, tick). Adding
//! something to a model, or sharing the work among threads, therefore moves no other stream.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

pub(crate) type Generator = Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(u64);

impl Key {
    pub fn new(seed: u64) -> Self {
        Self(0).at(seed)
    }

    /// The key of one numbered part. The scrambling is that of SplitMix64.
    #[inline]
    pub fn at(self, number: u64) -> Self {
        let mut bits = self.0.wrapping_add(number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ (bits >> 31))
    }

    /// The key of one named part.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.at(name.len() as u64), |key, byte| key.at(byte.into()))
    }

    /// A seed that a floating-point number can hold.
    pub fn as_seed(self) -> u64 {
        self.0 >> 16
    }

    #[inline]
    pub fn generator(self) -> Generator {
        Generator::seed_from_u64(self.0)
    }
}

/// The least count of a Poisson distribution that can turn up, and from it on the chance of each count or a lower
/// one, for as long as that can be told from certainty.
pub(crate) fn poisson_distribution(mean: f64) -> (f64, impl Iterator<Item = f64>) {
    /// Above this the counts scatter by less than a ten-thousandth of their mean.
    const LARGEST: f64 = 1e8;
    let is_scattered = mean > 0.0 && mean <= LARGEST;
    // Counts more than nine deviations below the mean are rarer than rounding can tell.
    let least = match mean {
        _ if is_scattered => (mean - 9.0 * mean.sqrt()).floor().max(0.0),
        ..=0.0 => 0.0,
        _ => mean,
    };
    let logarithm = if least == 0.0 { 0.0 } else { least * libm::log(mean) - libm::lgamma(least + 1.0) };
    let (mut count, mut chance, mut total) = (least, libm::exp(logarithm - mean), 0.0);
    let cumulative = std::iter::from_fn(move || {
        (is_scattered && (chance > 1e-17 || count < mean)).then(|| {
            (total, count) = (total + chance, count + 1.0);
            chance *= mean / count;
            total
        })
    });
    (least, cumulative)
}

/// The least count at which the Poisson distribution of this mean exceeds `share`.
pub(crate) fn poisson_quantile(mean: f64, share: f64) -> f64 {
    let (least, cumulative) = poisson_distribution(mean);
    least + cumulative.take_while(|chance| *chance <= share).count() as f64
}
