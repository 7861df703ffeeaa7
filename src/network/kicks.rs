//! Projections whose spikes add a fixed weight to a state.

use super::cells::Cells;
use super::clock::Clock;
use super::machine::{Frame, Kernels, Slot};
use super::synapses::{Index, Log, Synapses, Tally};
use super::wiring::{WEIGHT, Wiring};
use crate::error::Mistake;

/// Carries the spikes of one projection to one thread's neurons.
pub(super) trait Pathway {
    /// `logs` are those of the source and of the target.
    fn deliver(&mut self, logs: [&Log; 2], tick: u64, shared: &[f64], frame: &mut Frame);

    /// The source, the target and the present weight of each synapse, if weights can change.
    fn weights(&self) -> Vec<(usize, usize, f64)> {
        Vec::new()
    }
}

struct Kicks<I> {
    synapses: Synapses<I>,
    state: Slot,
    /// That of all the synapses, if they have the same.
    weight: Option<f64>,
    /// From this many spikes in a step, arrivals are first counted: the counts fit a cache that the states
    /// overflow. It rounds differently, so the choice is made from the whole projection, not from the share.
    crowd: usize,
    counts: Vec<u16>,
    kernels: Kernels,
}

pub(super) fn pathway(
    wiring: &mut Wiring,
    cells: &Cells,
    state: Slot,
    clock: Clock,
    tally: &mut Tally,
) -> Result<Box<dyn Pathway>, Mistake> {
    if cells.neurons.len() <= 1 << u16::BITS {
        Ok(Box::new(Kicks::<u16>::new(wiring, cells, state, clock, tally)?))
    } else {
        Ok(Box::new(Kicks::<u32>::new(wiring, cells, state, clock, tally)?))
    }
}

impl<I: Index> Kicks<I> {
    fn new(
        wiring: &mut Wiring,
        cells: &Cells,
        state: Slot,
        clock: Clock,
        tally: &mut Tally,
    ) -> Result<Self, Mistake> {
        /// Arrivals a target at which counting begins to pay.
        const CROWDED: f64 = 0.4;
        let weight = wiring.constants[WEIGHT];
        let (sources, targets) =
            (wiring.projection.from.range.len() as f64, wiring.target_population_size() as f64);
        Ok(Self {
            synapses: Synapses::new(
                wiring,
                cells,
                if weight.is_some() { &[] } else { &[WEIGHT] },
                clock,
                tally,
            )?,
            state,
            weight,
            crowd: ((CROWDED * targets * sources / wiring.expected_count()) as usize).max(2),
            counts: Vec::new(),
            kernels: Kernels::best(),
        })
    }
}

impl<I: Index> Pathway for Kicks<I> {
    fn deliver(&mut self, [log, _]: [&Log; 2], tick: u64, _: &[f64], frame: &mut Frame) {
        let Synapses { starts, targets, values, schedule } = &mut self.synapses;
        let states = frame.column_mut(self.state);
        let Some(weight) = self.weight else {
            return schedule.each_arrival(starts, log, tick, |_, row| {
                for (target, weight) in targets[row.clone()].iter().zip(&values[WEIGHT][row]) {
                    states[target.place()] += weight;
                }
            });
        };
        if !schedule.due(log, tick).is_some_and(|due| (self.crowd..1 << u16::BITS).contains(&due.len())) {
            return schedule.each_arrival(starts, log, tick, |_, row| {
                targets[row].iter().for_each(|target| states[target.place()] += weight);
            });
        }
        // A mask is cheaper than a check of each index.
        let mask = states.len().next_power_of_two() - 1;
        self.counts.resize(mask + 1, 0);
        let counts = &mut self.counts[..=mask];
        schedule.each_arrival(starts, log, tick, |_, row| {
            let mut count =
                |target: &I| counts[target.place() & mask] = counts[target.place() & mask].wrapping_add(1);
            let (groups, rest) = targets[row].as_chunks::<8>();
            groups.iter().for_each(|group| group.iter().for_each(&mut count));
            rest.iter().for_each(count);
        });
        (self.kernels.add_counts)(counts, weight, states);
    }
}
