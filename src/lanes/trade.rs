//! Moving a run from a lane of one batch to a lane of another.

use super::{Lanes, Vector};

/// Holds something for each lane.
pub(crate) trait Trade {
    /// Swaps what it holds for the first of the lanes with what `other` holds for the second.
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]);
}

impl<L: Lanes> Trade for L {
    #[inline]
    fn trade(&mut self, other: &mut Self, [ours, theirs]: [usize; 2]) {
        let given = self.lane(ours);
        self.set_lane(ours, other.lane(theirs));
        other.set_lane(theirs, given);
    }
}

impl<T: Trade> Trade for [T] {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        self.iter_mut().zip(other).for_each(|(ours, theirs)| ours.trade(theirs, lanes));
    }
}

impl<L: Lanes> Trade for Vector<L> {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        self[..].trade(other, lanes);
    }
}

/// Trades the named fields of two values.
macro_rules! trade {
    ($ours:ident, $theirs:ident, $lanes:ident: $($field:ident),+) => {{
        $($ours.$field.trade(&mut $theirs.$field, $lanes);)+
    }};
}
pub(crate) use trade;
