//! The synapses onto one thread's neurons, source by source, and which of them are due at each step.

use std::ops::Range;

use super::cells::Cells;
use super::clock::{Clock, DELAY_LIMIT};
use super::wiring::{DELAY, Wiring};
use crate::error::Mistake;
use crate::expr::quantity;

/// The number of a neuron within a thread's share.
pub(super) trait Index: Copy + Default + Send + TryFrom<usize> + Into<u32> {
    #[inline(always)]
    fn place(self) -> usize {
        self.into() as usize
    }
}

impl Index for u16 {}
impl Index for u32 {}

/// What wiring one share found.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub synapses: u64,
    pub has_rounded_delays: bool,
}

impl Tally {
    /// The delay in steps of a synapse that has just been weighed.
    pub fn delay(&mut self, wiring: &Wiring, synapse: usize, clock: Clock) -> Result<u16, Mistake> {
        let delay = wiring.value(DELAY, synapse);
        let (steps, is_whole) = clock.nearest(delay);
        self.has_rounded_delays |= !is_whole;
        if delay < 0.0 || steps > DELAY_LIMIT as f64 {
            let message = format!(
                "one of these delays is {}, but each must be from 0 to {DELAY_LIMIT} steps",
                quantity(delay, "s")
            );
            return Err(Mistake::new(wiring.projection.delay.1, message)
                .help("`clip(delay, low, high)` cuts off the tails of a distribution"));
        }
        Ok(steps as u16)
    }
}

pub(super) struct Synapses<I> {
    /// Where each source's synapses start, and where the last one's end.
    pub starts: Vec<u32>,
    pub targets: Vec<I>,
    /// As in [`Wiring::values`], for those that were to be kept.
    pub values: Vec<Vec<f64>>,
    pub schedule: Schedule,
}

impl<I: Index> Synapses<I> {
    pub fn new(
        wiring: &mut Wiring,
        cells: &Cells,
        kept: &[usize],
        clock: Clock,
        tally: &mut Tally,
    ) -> Result<Self, Mistake> {
        let projection = wiring.projection;
        let own = cells.share_of(&projection.to.range);
        let mut starts = vec![0_u32; projection.from.range.len() + 2];
        for target in own.clone() {
            wiring.connect(cells.neurons.start + target);
            wiring.sources.iter().for_each(|source| starts[*source as usize + 2] += 1);
        }
        for source in 2..starts.len() {
            starts[source] += starts[source - 1];
        }
        let count = starts[starts.len() - 1] as usize;
        tally.synapses += count as u64;
        let mut targets = vec![I::default(); count];
        let mut values = vec![Vec::new(); wiring.values.len()];
        kept.iter().for_each(|which| values[*which] = vec![0.0; count]);
        let mut delays = vec![0; if wiring.constants[DELAY].is_some() { 0 } else { count }];
        let has_values = !kept.is_empty() || !delays.is_empty();
        // Each source's start is one place late, and serves as its cursor until it has become its end.
        for target in own {
            let index = I::try_from(target).unwrap_or_else(|_| unreachable!("the index was chosen to fit"));
            wiring.connect(cells.neurons.start + target);
            wiring.weigh(cells.neurons.start + target)?;
            for (synapse, source) in wiring.sources.iter().enumerate() {
                let cursor = &mut starts[*source as usize + 1];
                let place = std::mem::replace(cursor, *cursor + 1) as usize;
                targets[place] = index;
                if has_values {
                    kept.iter().for_each(|which| values[*which][place] = wiring.value(*which, synapse));
                    if let Some(delay) = delays.get_mut(place) {
                        *delay = tally.delay(wiring, synapse, clock)?;
                    }
                }
            }
        }
        starts.pop();
        let mut order = Vec::new();
        for row in starts
            .windows(2)
            .map(|row| row[0] as usize..row[1] as usize)
            .filter(|_| wiring.constants[DELAY].is_none())
        {
            order.clear();
            order.extend(row.clone());
            order.sort_by_key(|synapse| delays[*synapse]);
            permute(&mut targets, &order, row.start);
            permute(&mut delays, &order, row.start);
            kept.iter().for_each(|which| permute(&mut values[*which], &order, row.start));
        }
        let lag = wiring.constants[DELAY].map(|delay| clock.nearest(delay).0 as u64);
        let calendar = vec![Vec::new(); delays.iter().max().map_or(0, |longest| usize::from(*longest) + 1)];
        let schedule = Schedule {
            sources: projection.from.range.start as u32..projection.from.range.end as u32,
            lag,
            delays,
            calendar,
        };
        Ok(Self { starts, targets, values, schedule })
    }
}

fn permute<T: Copy>(values: &mut [T], order: &[usize], start: usize) {
    let sorted: Vec<T> = order.iter().map(|place| values[*place]).collect();
    values[start..][..order.len()].copy_from_slice(&sorted);
}

/// The spikes of one population over the last few steps.
pub(super) struct Log(Vec<Vec<u32>>);

impl Log {
    pub fn new(longest_delay: u64) -> Self {
        Self(vec![Vec::new(); (longest_delay as usize + 1).next_power_of_two()])
    }

    /// Before the start there are none.
    #[inline]
    pub fn at(&self, tick: u64) -> &[u32] {
        &self.0[tick as usize & (self.0.len() - 1)]
    }

    #[inline]
    pub fn at_mut(&mut self, tick: u64) -> &mut Vec<u32> {
        let mask = self.0.len() - 1;
        &mut self.0[tick as usize & mask]
    }
}

/// The spikes that lie within a range of neurons.
#[inline]
pub(super) fn within<'s>(spikes: &'s [u32], range: &Range<u32>) -> &'s [u32] {
    let rest = &spikes[spikes.partition_point(|neuron| *neuron < range.start)..];
    &rest[..rest.partition_point(|neuron| *neuron < range.end)]
}

pub(super) struct Schedule {
    pub sources: Range<u32>,
    /// The delay, if all synapses have the same. The spikes are then read from the log when they are due.
    lag: Option<u64>,
    /// Otherwise each one's, rising within each source.
    delays: Vec<u16>,
    /// For each coming step, the spikes under way: their ticks, sources and next synapses.
    calendar: Vec<Vec<(u64, u32, u32)>>,
}

impl Schedule {
    /// The spikes that are due, if all synapses have one delay.
    #[inline]
    pub fn due<'s>(&self, log: &'s Log, tick: u64) -> Option<&'s [u32]> {
        self.lag.map(|lag| within(log.at(tick.wrapping_sub(lag)), &self.sources))
    }

    /// Visits each source whose spike arrives, with the synapses at which it does: oldest spike first.
    #[inline]
    pub fn each_arrival(
        &mut self,
        starts: &[u32],
        log: &Log,
        tick: u64,
        mut visit: impl FnMut(u32, Range<usize>),
    ) {
        let (first, days) = (self.sources.start, self.calendar.len() as u64);
        let row = |source: u32| starts[source as usize] as usize..starts[source as usize + 1] as usize;
        if let Some(due) = self.due(log, tick) {
            return due.iter().for_each(|neuron| visit(neuron - first, row(neuron - first)));
        }
        for source in within(log.at(tick), &self.sources).iter().map(|neuron| neuron - first) {
            if let Some(delay) = self.delays[row(source)].first() {
                self.calendar[((tick + u64::from(*delay)) % days) as usize].push((
                    tick,
                    source,
                    starts[source as usize],
                ));
            }
        }
        let Some(today) = tick.checked_rem(days) else { return };
        let mut due = std::mem::take(&mut self.calendar[today as usize]);
        // The order in which they were entered depends on the share.
        due.sort_unstable();
        for (sent, source, start) in due.drain(..) {
            let (start, delays) = (start as usize, &self.delays[start as usize..row(source).end]);
            let count = delays.iter().take_while(|delay| **delay == delays[0]).count();
            visit(source, start..start + count);
            if let Some(next) = delays.get(count) {
                self.calendar[((sent + u64::from(*next)) % days) as usize].push((
                    sent,
                    source,
                    (start + count) as u32,
                ));
            }
        }
        self.calendar[today as usize] = due;
    }
}
