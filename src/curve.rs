//! Pieces of a signal: what solvers emit, and what measures and recorders consume.
//!
//! Over one piece a signal is `p(θ) = c0 + c1 θ + c2 θ² + c3 θ³ + c4 θ⁴`, where θ runs from 0 at the start
//! of the piece to 1 at its end. Sampled data are pieces of degree one. The axis is usually time in
//! seconds, but may be a frequency or a swept value.

/// A polynomial on `0 <= θ <= 1`, lowest power first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Curve(pub [f64; 5]);

/// The signals over one stretch of the axis. Each piece starts where the last ended; values may jump there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece<'a> {
    pub start: f64,
    pub end: f64,
    /// One curve a signal.
    pub curves: &'a [Curve],
}

impl Piece<'_> {
    /// The place on the axis that `fraction` of the piece reaches.
    pub fn position(&self, fraction: f64) -> f64 {
        self.start + fraction * (self.end - self.start)
    }
}

impl Curve {
    pub fn line(from: f64, to: f64) -> Self {
        Self([from, to - from, 0.0, 0.0, 0.0])
    }

    pub fn constant(value: f64) -> Self {
        Self::line(value, value)
    }

    pub fn at(&self, fraction: f64) -> f64 {
        let [c0, c1, c2, c3, c4] = self.0;
        c0 + fraction * (c1 + fraction * (c2 + fraction * (c3 + fraction * c4)))
    }

    pub fn first(&self) -> f64 {
        self.0[0]
    }

    pub fn last(&self) -> f64 {
        self.at(1.0)
    }

    /// The derivative with respect to θ.
    pub fn derivative(&self) -> Self {
        let [_, c1, c2, c3, c4] = self.0;
        Self([c1, 2.0 * c2, 3.0 * c3, 4.0 * c4, 0.0])
    }

    /// The mean of its product with another.
    pub fn mean_product(&self, other: &Self) -> f64 {
        let mut product = [0.0; 9];
        for (power, one) in self.0.iter().enumerate() {
            for (term, other) in product[power..].iter_mut().zip(other.0) {
                *term += one * other;
            }
        }
        product.iter().zip(1..).map(|(term, divisor)| term * (1.0 / f64::from(divisor))).sum()
    }

    pub fn minus(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|power| self.0[power] - other.0[power]))
    }

    /// The stretch between two fractions, as a curve of its own.
    pub fn part(&self, from: f64, to: f64) -> Self {
        let mut shifted = self.0;
        for done in 0..4 {
            for power in (done..4).rev() {
                shifted[power] += from * shifted[power + 1];
            }
        }
        let mut scale = 1.0;
        for coefficient in &mut shifted {
            *coefficient *= scale;
            scale *= to - from;
        }
        Self(shifted)
    }

    /// Cheap limits that the curve stays within: the extremes of its Bézier control points.
    pub fn bounds(&self) -> (f64, f64) {
        let [c0, c1, c2, c3, _] = self.0;
        let controls = [
            c0 + 0.25 * c1,
            c0 + 0.5 * c1 + c2 * (1.0 / 6.0),
            c0 + 0.75 * c1 + 0.5 * c2 + 0.25 * c3,
            self.last(),
        ];
        controls.into_iter().fold((c0, c0), |(low, high), value| {
            (if value < low { value } else { low }, if value > high { value } else { high })
        })
    }

    /// The least and the greatest value.
    pub fn extremes(&self) -> (f64, f64) {
        let (first, last) = (self.first(), self.last());
        let ends = if first < last { (first, last) } else { (last, first) };
        if self.bounds() == ends {
            return ends;
        }
        self.turns()
            .map(|turn| self.at(turn))
            .fold(ends, |(low, high), value| (low.min(value), high.max(value)))
    }

    /// The fractions at which the curve changes direction, in order.
    pub fn turns(&self) -> impl Iterator<Item = f64> + use<> {
        self.derivative().crossings(0.0).map(|turn| turn.fraction)
    }

    /// The stretches between the crossings of a level, as pairs of fractions.
    pub fn stretches(&self, level: f64) -> impl Iterator<Item = (f64, f64)> + use<> {
        let ends = self.crossings(level).map(|crossing| crossing.fraction).chain([1.0]);
        ends.scan(0.0, |from, to| Some((std::mem::replace(from, to), to)))
    }

    /// The integral over θ.
    pub fn mean(&self) -> f64 {
        let [c0, c1, c2, c3, c4] = self.0;
        c0 + (0.5 * c1 + c2 * (1.0 / 3.0)) + (0.25 * c3 + 0.2 * c4)
    }

    /// The integral of the square over θ.
    pub fn mean_square(&self) -> f64 {
        self.mean_product(self)
    }

    /// Where the curve passes between `<= level` and `> level`, in order.
    pub fn crossings(&self, level: f64) -> Crossings {
        let mut found = Crossings::default();
        let (low, high) = self.bounds();
        if !(low <= level && level < high) {
            return found;
        }
        if let [first, rise, 0.0, 0.0, 0.0] = self.0 {
            found.push(Crossing { fraction: ((level - first) / rise).clamp(0.0, 1.0), rising: rise > 0.0 });
            return found;
        }
        let slope = self.derivative();
        let mut from = 0.0;
        let mut above = self.first() > level;
        for to in self.turns().chain([1.0]) {
            if (self.at(to) > level) != above {
                above = !above;
                found.push(Crossing { fraction: self.root(&slope, level, from, to, above), rising: above });
            }
            from = to;
        }
        found
    }

    /// Newton's method on a monotone stretch, bisecting whenever it leaves the bracket.
    fn root(&self, slope: &Self, level: f64, mut before: f64, mut after: f64, rising: bool) -> f64 {
        let mut guess = 0.5 * (before + after);
        for _ in 0..60 {
            let excess = self.at(guess) - level;
            *(if (excess > 0.0) == rising { &mut after } else { &mut before }) = guess;
            let newton = guess - excess / slope.at(guess);
            let next = if (before..=after).contains(&newton) { newton } else { 0.5 * (before + after) };
            if (next - guess).abs() < 1e-14 {
                return next;
            }
            guess = next;
        }
        guess
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Crossing {
    pub fraction: f64,
    pub rising: bool,
}

/// The crossings of one curve; a quartic has at most four.
#[derive(Default)]
pub(crate) struct Crossings {
    found: [Crossing; 4],
    count: usize,
    next: usize,
}

impl Crossings {
    fn push(&mut self, crossing: Crossing) {
        self.found[self.count] = crossing;
        self.count += 1;
    }
}

impl Iterator for Crossings {
    type Item = Crossing;

    fn next(&mut self) -> Option<Crossing> {
        let crossing = self.found[..self.count].get(self.next).copied();
        self.next += 1;
        crossing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// (θ - 0.1)(θ - 0.3)(θ - 0.6)(θ - 0.9)
    const WIGGLE: Curve = Curve([0.0162, -0.261, 1.17, -1.9, 1.0]);

    #[test]
    fn finds_all_four_roots_with_their_directions() {
        let found: Vec<_> = WIGGLE.crossings(0.0).collect();
        assert_eq!(found.iter().map(|root| root.rising).collect::<Vec<_>>(), [false, true, false, true]);
        for (root, expected) in found.iter().zip([0.1, 0.3, 0.6, 0.9]) {
            assert!((root.fraction - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn extremes_lie_within_bounds() {
        let arch = Curve([0.0, 4.0, -4.0, 0.0, 0.0]);
        assert_eq!(arch.extremes(), (0.0, 1.0));
        let ((low, high), (least, greatest)) = (WIGGLE.bounds(), WIGGLE.extremes());
        assert!(low <= least && greatest <= high);
    }

    #[test]
    fn integrals_match_a_fine_sum() {
        let values = || (0..10_000).map(|step| WIGGLE.at((f64::from(step) + 0.5) / 1e4));
        assert!((WIGGLE.mean() - values().sum::<f64>() / 1e4).abs() < 1e-9);
        assert!(
            (WIGGLE.mean_square() - values().map(|value| value * value).sum::<f64>() / 1e4).abs() < 1e-10
        );
    }

    #[test]
    fn a_line_splits_at_its_crossing() {
        assert_eq!(Curve::line(3.0, -1.0).stretches(0.0).collect::<Vec<_>>(), [(0.0, 0.75), (0.75, 1.0)]);
    }

    #[test]
    fn a_part_retraces_the_whole() {
        let part = WIGGLE.part(0.2, 0.7);
        for fraction in [0.0, 0.3, 1.0] {
            assert!((part.at(fraction) - WIGGLE.at(0.2 + 0.5 * fraction)).abs() < 1e-15);
        }
    }
}
