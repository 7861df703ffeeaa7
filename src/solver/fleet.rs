//! Many transients that are taken a stretch at a time, so that their inputs can be decided on the way.
//!
//! Within a stretch most need one step, and a few, which are in a spike, a hundred. So whenever those that have
//! arrived could fill a batch, those still on their way are moved together.

use std::any::Any;
use std::cmp::Reverse;
use std::marker::PhantomData;

use super::batch::Batch;
use super::course::{Course, Task};
use super::system::System;
use super::transient::Observer;
use super::{Ending, Failure, Statistics};
use crate::lanes::{Lanes, Trade};

pub(crate) trait Journey {
    /// Takes each task at least to `horizon`, or to its ending. It stops there exactly if an input has a corner there.
    fn advance(&mut self, horizon: f64, observer: Observer);
    /// The value of each tap of each task, before any has been advanced.
    fn starts(&self) -> Vec<Vec<f64>>;
    /// The first task that has failed.
    fn failure(&self) -> Option<(usize, Failure)>;
    fn statistics(&self) -> Statistics;
}

struct Fleet<L: Lanes, S> {
    batches: Vec<Batch<L>>,
    system: PhantomData<S>,
}

/// The tasks are numbered from `first`, and fill the lanes of one system after another. All are wired alike.
pub(crate) fn journey<L: Lanes, S: System<L> + Trade>(
    systems: impl Iterator<Item = S>,
    first: usize,
    tasks: Vec<Task>,
) -> Box<dyn Journey> {
    let mut tasks = (first..).zip(tasks);
    let batches = systems.map(|system| Batch::new(Box::new(system), tasks.by_ref().take(L::WIDTH), true));
    Box::new(Fleet::<L, S> { batches: batches.collect(), system: PhantomData })
}

impl<L: Lanes, S: System<L> + Trade> Fleet<L, S> {
    fn courses(&self) -> impl Iterator<Item = &Course> {
        self.batches.iter().flat_map(|batch| &batch.courses)
    }

    /// Fills the idle lanes of the busiest batches from the others, and drops those that are then idle throughout.
    fn regroup(busy: &mut Vec<&mut Batch<L>>) {
        busy.sort_by_cached_key(|batch| Reverse(batch.active()));
        let lane = |batch: &Batch<L>, is_active| {
            batch.courses.iter().position(|course| course.is_active() == is_active)
        };
        let mut rest = &mut busy[..];
        while let [taker, .., giver] = rest {
            match [lane(taker, false), lane(giver, true)] {
                [Some(idle), Some(active)] => Self::swap([taker, giver], [idle, active]),
                [None, _] => drop(rest.split_off_first_mut()),
                [_, None] => drop(rest.split_off_last_mut()),
            }
        }
        busy.retain(|batch| batch.active() > 0);
    }

    fn swap([one, other]: [&mut Batch<L>; 2], lanes: [usize; 2]) {
        std::mem::swap(&mut one.courses[lanes[0]], &mut other.courses[lanes[1]]);
        if let [Some(ours), Some(theirs)] = [&mut one.stepper, &mut other.stepper] {
            ours.trade(theirs, lanes);
        }
        let [ours, theirs] = [one, other].map(|batch| {
            (&mut *batch.bench.system as &mut dyn Any)
                .downcast_mut::<S>()
                .expect("a fleet has one kind of system")
        });
        ours.trade(theirs, lanes);
    }
}

impl<L: Lanes, S: System<L> + Trade> Journey for Fleet<L, S> {
    fn advance(&mut self, horizon: f64, observer: Observer) {
        let mut busy: Vec<_> = self.batches.iter_mut().filter(|batch| batch.stepper.is_some()).collect();
        busy.iter_mut().for_each(|batch| batch.release(horizon, observer));
        while !busy.is_empty() {
            let arrivals = L::WIDTH.div_ceil(busy.len());
            busy.iter_mut().for_each(|batch| batch.run(batch.active().saturating_sub(arrivals), observer));
            Self::regroup(&mut busy);
        }
    }

    fn starts(&self) -> Vec<Vec<f64>> {
        self.courses()
            .map(|course| course.task.taps.iter().map(|tap| tap.read(&course.state)).collect())
            .collect()
    }

    fn failure(&self) -> Option<(usize, Failure)> {
        let failures = self.courses().filter_map(|course| match course.ending {
            Some(Ending::Failed(failure)) => Some((course.number, failure)),
            _ => None,
        });
        failures.min_by_key(|(number, _)| *number)
    }

    fn statistics(&self) -> Statistics {
        self.courses().fold(Statistics::default(), |mut sum, course| {
            sum += course.work();
            sum
        })
    }
}
