//! One thread's share of a population, from step to step.
//!
//! A step from tick `n` advances the states, tests the threshold, lets the spikes that are due arrive, and
//! then resets. A spike found in it has the time of tick `n`, and a refractory period of `r` steps ends at
//! tick `n + r`.

use std::collections::VecDeque;
use std::ops::Range;

use super::flags::Flags;
use super::machine::{BLOCK, Frame, Kernels, Slot};
use super::recipe::{Feed, Recipe, Stage};
use crate::model::network::Algebra;

/// A neuron that fires at so many steps in a row is held back by the clock.
const STREAK: u64 = 16;

pub(super) struct Cells {
    recipe: Recipe,
    /// Within the population. The frame counts from the first of them.
    pub neurons: Range<usize>,
    pub frame: Frame,
    /// Those that fired in the last step, counted as in the frame.
    pub fired: Vec<u32>,
    /// Those that meet the condition for a spike, and those that are not refractory.
    excited: Flags,
    awake: Flags,
    /// Each refractory neuron, with the tick at which it wakes, and in `rest` the values that it holds.
    resting: VecDeque<(u64, u32)>,
    rest: VecDeque<f64>,
    /// The ticks and neurons of a list of spikes, latest first.
    listed: Vec<(u64, u32)>,
    /// Those that have fired at every step since the last multiple of [`STREAK`].
    restless: Vec<u32>,
    is_saturated: bool,
}

impl Cells {
    pub fn new(recipe: &Recipe, algebra: &Algebra, neurons: Range<usize>, listed: &[(u64, u32)]) -> Self {
        let own = listed.iter().rev().filter(|(_, neuron)| neurons.contains(&(*neuron as usize)));
        Self {
            recipe: recipe.clone(),
            frame: recipe.columns.frame(algebra, neurons.start, neurons.len()),
            fired: Vec::new(),
            excited: Flags::new(neurons.len(), false),
            awake: Flags::new(neurons.len(), true),
            resting: VecDeque::new(),
            rest: VecDeque::new(),
            listed: own.map(|(tick, neuron)| (*tick, neuron - neurons.start as u32)).collect(),
            restless: Vec::new(),
            is_saturated: false,
            neurons,
        }
    }

    /// The part of `range` that is here, counted as in the frame.
    pub fn share_of(&self, range: &Range<usize>) -> Range<usize> {
        let local = |index: usize| index.clamp(self.neurons.start, self.neurons.end) - self.neurons.start;
        local(range.start)..local(range.end)
    }

    /// Takes its share of the states of a whole population.
    pub fn load(&mut self, states: &[Vec<f64>]) {
        for (slot, values) in self.recipe.columns.states.iter().zip(states) {
            let own = values.iter().skip(self.neurons.start);
            self.frame.column_mut(*slot).iter_mut().zip(own).for_each(|(state, value)| *state = *value);
        }
    }

    pub fn states(&mut self) -> Vec<Vec<f64>> {
        self.restore();
        self.recipe.columns.states.iter().map(|slot| self.frame.column(*slot).to_vec()).collect()
    }

    pub fn clear_sums(&mut self) {
        for slot in &self.recipe.columns.summed {
            self.frame.column_mut(*slot).fill(0.0);
        }
    }

    /// Appends the values that a stage leaves in `result` for some of the neurons.
    pub fn output(
        &mut self,
        (stage, result): (Option<&Stage>, Slot),
        range: &Range<usize>,
        shared: &[f64],
        values: &mut Vec<f64>,
    ) {
        let own = self.share_of(range);
        if own.is_empty() {
            return;
        }
        let Some(stage) = stage else { return values.extend_from_slice(&self.frame.column(result)[own]) };
        stage.prepare(&mut self.frame, shared);
        for block in own.start / BLOCK..own.end.div_ceil(BLOCK) {
            stage.run(&mut self.frame, block, [0; 2]);
            let first = block * BLOCK;
            values.extend_from_slice(
                &self.frame.part(result, block, BLOCK.min(own.end - first))
                    [own.start.saturating_sub(first)..],
            );
        }
    }

    /// Advances the states, and finds who fires.
    pub fn update(&mut self, tick: u64, shared: &[f64]) {
        let Self { recipe: Recipe { update, trigger, .. }, frame, fired, .. } = self;
        fired.clear();
        update.prepare(frame, shared);
        trigger.iter().for_each(|trigger| trigger.stage.prepare(frame, shared));
        for turn in 0..frame.blocks() {
            // Turning round at each step starts with the blocks that are still in the cache.
            let block = if tick.is_multiple_of(2) { turn } else { frame.blocks() - 1 - turn };
            let place = [tick, (self.neurons.start / BLOCK + block) as u64];
            update.run(frame, block, place);
            if let Some(trigger) = trigger {
                trigger.stage.run(frame, block, place);
                trigger.stage.program.scan(trigger.watched, frame, block, &mut self.excited.bytes);
            }
        }
        if trigger.is_some() {
            self.excited.list_common(&self.awake, fired);
            if tick.is_multiple_of(STREAK) {
                self.restless.clone_from(fired);
            } else if !self.restless.is_empty() {
                self.restless.retain(|neuron| fired.binary_search(neuron).is_ok());
                self.is_saturated |= tick % STREAK == STREAK - 1 && !self.restless.is_empty();
            }
        }
        while let Some((_, neuron)) = self.listed.pop_if(|(due, _)| *due == tick) {
            fired.push(neuron);
        }
    }

    /// A note, if a neuron has fired as fast as the clock lets it.
    pub fn saturation(&self, population: &str) -> Option<String> {
        self.is_saturated.then(|| format!("a neuron of `{population}` fired at {STREAK} steps in a row; none fires twice in a step, so such rates need a shorter `step`"))
    }

    /// Resets those that fired, and wakes those whose rest ends with this step.
    pub fn reset(&mut self, tick: u64, shared: &[f64]) {
        let Self { recipe: Recipe { trigger: Some(trigger), .. }, frame, .. } = self else { return };
        for fired in self.fired.chunks(BLOCK).filter(|_| !trigger.changed.is_empty()) {
            trigger.reset.run(fired.len(), |feed, values| match feed {
                Feed::Column(slot) => gather(frame.column(*slot), fired, values),
                Feed::Shared(index) => values.fill(shared[*index]),
                Feed::Fresh(sampler) => values.chunks_mut(1).zip(fired).for_each(|(value, neuron)| {
                    sampler.fill([tick, self.neurons.start as u64 + u64::from(*neuron)], value);
                }),
            });
            for (slot, values) in trigger.changed.iter().zip(trigger.reset.outputs(fired.len())) {
                let column = frame.column_mut(*slot);
                for (neuron, value) in fired.iter().zip(values) {
                    // A reset must not hide a state that is not a number.
                    if !column[*neuron as usize].is_nan() {
                        column[*neuron as usize] = *value;
                    }
                }
            }
        }
        for &neuron in self.fired.iter().filter(|_| trigger.refractory > 1) {
            self.awake.flip(neuron);
            self.resting.push_back((tick + trigger.refractory, neuron));
            for slot in &trigger.held {
                self.rest.push_back(frame.column(*slot)[neuron as usize]);
            }
            trigger.free.iter().for_each(|free| frame.column_mut(*free)[neuron as usize] = 0.0);
        }
        while let Some((_, neuron)) = self.resting.pop_front_if(|(wakes, _)| *wakes <= tick + 1) {
            self.awake.flip(neuron);
            for slot in &trigger.held {
                frame.column_mut(*slot)[neuron as usize] =
                    self.rest.pop_front().expect("each held state has its value");
            }
            trigger.free.iter().for_each(|free| frame.column_mut(*free)[neuron as usize] = 1.0);
        }
        if trigger.free.is_some() {
            self.restore();
        }
    }

    /// Puts back the held states of the refractory neurons.
    fn restore(&mut self) {
        let held = self.recipe.trigger.iter().flat_map(|trigger| &trigger.held);
        for (position, slot) in held.clone().enumerate() {
            let column = self.frame.column_mut(*slot);
            for ((_, neuron), value) in
                self.resting.iter().zip(self.rest.iter().skip(position).step_by(held.clone().count()))
            {
                column[*neuron as usize] = *value;
            }
        }
    }

    /// The first neuron with states that are not finite, counted within the population, and those states.
    pub fn inspect(&mut self, kernels: &Kernels) -> Option<(usize, Vec<usize>)> {
        let Self { recipe, frame, .. } = self;
        let length = frame.length;
        let mut is_sound = true;
        for slot in &recipe.columns.states {
            let column = frame.padded_mut(*slot);
            column[length..].fill(0.0);
            is_sound &= (kernels.inspect)(column);
        }
        if is_sound {
            return None;
        }
        self.restore();
        let (states, frame) = (&self.recipe.columns.states, &self.frame);
        let broken = |neuron: usize| {
            (0..states.len()).filter(move |state| !frame.column(states[*state])[neuron].is_finite())
        };
        let neuron = (0..length).find(|neuron| broken(*neuron).next().is_some())?;
        Some((self.neurons.start + neuron, broken(neuron).collect()))
    }
}

#[inline(always)]
pub(super) fn gather(from: &[f64], places: &[u32], values: &mut [f64]) {
    for (value, place) in values.iter_mut().zip(places) {
        *value = from[*place as usize];
    }
}
