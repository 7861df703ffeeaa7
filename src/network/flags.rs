//! One bit for each of some neurons.

pub(super) struct Flags {
    /// The first neuron is the lowest bit. Padded to whole words.
    pub bytes: Vec<u8>,
}

impl Flags {
    pub fn new(length: usize, is_set: bool) -> Self {
        let mut flags = Self { bytes: vec![0; 8 * length.div_ceil(64)] };
        (0..length as u32).filter(|_| is_set).for_each(|neuron| flags.flip(neuron));
        flags
    }

    #[inline]
    pub fn flip(&mut self, neuron: u32) {
        self.bytes[neuron as usize / 8] ^= 1 << (neuron % 8);
    }

    /// Appends the neurons that are set in both. Which they are cannot be predicted, so the words that hold any
    /// are first found without a branch.
    pub fn list_common(&self, other: &Self, found: &mut Vec<u32>) {
        let (words, others) = (self.bytes.as_chunks().0, other.bytes.as_chunks().0);
        let common = |word: &[u8; 8], other: &[u8; 8]| u64::from_le_bytes(*word) & u64::from_le_bytes(*other);
        for (group, (words, others)) in (0..).zip(words.chunks(64).zip(others.chunks(64))) {
            let pairs = words.iter().zip(others).rev();
            let occupied =
                pairs.fold(0, |bits, (word, other)| 2 * bits + u64::from(common(word, other) != 0));
            for place in ones(occupied) {
                let bits = common(&words[place as usize], &others[place as usize]);
                ones(bits).for_each(|bit| found.push(64 * (64 * group + place) + bit));
            }
        }
    }
}

#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros());
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_what_two_sets_share() {
        let (mut thirds, mut others) = (Flags::new(10_000, false), Flags::new(9990, true));
        (0..10_000).step_by(3).for_each(|neuron| thirds.flip(neuron));
        (100..5000).for_each(|neuron| others.flip(neuron));
        let mut found = Vec::new();
        thirds.list_common(&others, &mut found);
        assert_eq!(found, (0..100).chain(5000..9990).filter(|neuron| neuron % 3 == 0).collect::<Vec<_>>());
    }
}
