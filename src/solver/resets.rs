//! Events that give unknowns new values, at the moment at which a latch falls from one to zero.

use std::sync::Arc;

use super::latches::Latches;
use super::system::{Latch, Tap};
use crate::expr::{Graph, Term, Variable};

#[derive(Clone, Debug)]
pub(crate) struct Reset {
    /// The fall of any of these sets it off.
    pub latches: Vec<usize>,
    /// Has no latches, and its signals are slots.
    pub graph: Arc<Graph>,
    /// Slots, with their new values in terms of the old.
    pub changes: Vec<(u32, Term)>,
}

/// One lane's resets.
pub(super) struct Resets {
    list: Vec<Reset>,
    /// For each latch, whether it has been clear of its edge at level one since it last fell. What only
    /// touches the edge, as a ball does when it bounces, has not crossed it.
    is_armed: Vec<bool>,
    /// For each latch, how often it has set one off; and whether its signal has been thrown back towards the edge since
    /// then without getting over it, once a step has shown that.
    rebounds: Vec<(usize, Option<bool>)>,
}

impl Resets {
    pub fn new(list: Vec<Reset>, latch_count: usize) -> Self {
        Self { list, is_armed: vec![false; latch_count], rebounds: vec![(0, None); latch_count] }
    }

    pub fn arm(&mut self, latches: &Latches, state: &[f64]) {
        for &latch in self.list.iter().flat_map(|reset| &reset.latches) {
            self.is_armed[latch] |=
                state[latches.list[latch].level as usize] > 0.0 && latches.slack[latch] == 0.0;
        }
    }

    /// The level of a latch whose bounces have become too small to see, so that its signal has fallen through the edge.
    pub fn lost(&mut self, latches: &Latches, state: &[f64], rises: impl Fn(&Tap) -> bool) -> Option<usize> {
        const FEWEST_BOUNCES: usize = 3;
        self.list.iter().flat_map(|reset| &reset.latches).find_map(|&latch| {
            let (Latch { watched, level, .. }, is_at_edge) =
                (latches.list[latch], latches.slack[latch] > 0.0);
            let (count, rebounds) = &mut self.rebounds[latch];
            let is_short =
                state[level as usize] <= 0.0 && rebounds.unwrap_or_else(|| is_at_edge && rises(&watched));
            *rebounds = Some(is_short);
            (is_short && !is_at_edge && *count >= FEWEST_BOUNCES).then_some(level as usize)
        })
    }

    /// Makes the resets that are due and not yet among those `done` at this moment, and returns whether there were any.
    pub fn apply(&mut self, latches: &Latches, time: f64, state: &mut [f64], done: &mut Vec<usize>) -> bool {
        let earlier = done.len();
        for (index, reset) in self.list.iter().enumerate() {
            let mut is_due = false;
            for &latch in
                reset.latches.iter().filter(|latch| state[latches.list[**latch].level as usize] <= 0.0)
            {
                if std::mem::take(&mut self.is_armed[latch]) {
                    (is_due, self.rebounds[latch]) = (true, (self.rebounds[latch].0 + 1, None));
                }
            }
            if !is_due || done.contains(&index) {
                continue;
            }
            let read =
                |variable| if let Variable::Signal(slot) = variable { state[slot as usize] } else { time };
            let values: Vec<f64> =
                reset.changes.iter().map(|(_, term)| reset.graph.evaluate(*term, &read)).collect();
            reset.changes.iter().zip(values).for_each(|((slot, _), value)| state[*slot as usize] = value);
            done.push(index);
        }
        done.len() > earlier
    }
}
