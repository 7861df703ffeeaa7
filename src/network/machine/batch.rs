//! A program with a frame of its own, for values that are gathered from elsewhere.

use super::{BLOCK, Division, Frame, Program, Slot, Slots, compile};
use crate::expr::{Graph, Term};

/// `F` says where an input comes from.
pub(in crate::network) struct Batch<F> {
    program: Program,
    slots: Slots,
    frame: Frame,
    feeds: Vec<(F, Slot)>,
    outputs: Vec<Slot>,
}

impl<F> Batch<F> {
    /// `claim` has a feed for every variable, and may have one for any other term.
    pub fn new(graph: &Graph, terms: &[Term], claim: impl FnMut(Term) -> Option<F>) -> Self {
        Self::dividing(Division::Folded, graph, terms, claim)
    }

    pub fn dividing(
        division: Division,
        graph: &Graph,
        terms: &[Term],
        mut claim: impl FnMut(Term) -> Option<F>,
    ) -> Self {
        let (mut slots, mut feeds) = (Slots::default(), Vec::new());
        let outputs: Vec<(Term, Slot)> = terms.iter().map(|term| (*term, slots.register())).collect();
        let program = compile(graph, &outputs, division, &mut slots, &mut |term, slots| {
            feeds.push((claim(term)?, slots.register()));
            feeds.last().map(|(_, slot)| *slot)
        });
        Self {
            program,
            frame: Frame::new(&slots, 0),
            slots,
            feeds,
            outputs: outputs.into_iter().map(|(_, slot)| slot).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty()
    }

    /// Evaluates up to a block of cases, whose inputs `fill` provides.
    #[inline]
    pub fn run(&mut self, count: usize, mut fill: impl FnMut(&mut F, &mut [f64])) {
        if count > self.frame.length {
            self.frame = Frame::new(&self.slots, count.next_power_of_two().min(BLOCK));
        }
        for (feed, slot) in &mut self.feeds {
            fill(feed, self.frame.part_mut(*slot, 0, count));
        }
        self.program.run(&mut self.frame, 0, count);
    }

    #[inline]
    pub fn outputs(&self, count: usize) -> impl Iterator<Item = &[f64]> {
        self.outputs.iter().map(move |slot| self.frame.part(*slot, 0, count))
    }
}

impl<F: Clone> Clone for Batch<F> {
    fn clone(&self) -> Self {
        let Self { program, slots, feeds, outputs, .. } = self;
        Self {
            program: program.clone(),
            slots: slots.clone(),
            frame: Frame::new(slots, 0),
            feeds: feeds.clone(),
            outputs: outputs.clone(),
        }
    }
}
