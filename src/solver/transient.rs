//! Carries every lane through time. Steps are attempted in lockstep; each lane has its own time and step size,
//! and accepts, rejects, turns corners and jumps by itself.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::course::Course;
use super::latches::Exit;
use super::pace::Pace;
use super::rosenbrock::Rosenbrock;
use super::snapshot::Bench;
use super::sparse::{Factors, Plan};
use super::system::Tap;
use super::{Cause, Ending, Failure};
use crate::curve::{Curve, Piece};
use crate::expr::Rule;
use crate::lanes::{BATCH, Lanes, kernel};

/// No voltage or current of a working model is larger.
const BLOWN_UP: f64 = 1e30;
/// The most instants for which the fall of an impulse is followed.
const IMPULSE_INSTANTS: usize = 6;

/// Takes the number of a task with each piece of its taps, in order, and may stop that task.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(usize, &Piece) -> ControlFlow<()>;

pub(super) struct Transient<'a, 'o, L: Lanes> {
    pub bench: &'a mut Bench<L>,
    pub stepper: &'a mut Rosenbrock<L>,
    pub observer: Observer<'o>,
    pub curves: &'a mut Vec<Curve>,
    /// Whether no lane may leave the batch.
    pub stays_whole: bool,
    /// Whether no lane has moved since the Jacobians were evaluated.
    pub is_linearized: bool,
}

/// What a lane has left to do once the stepper has advanced.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    Nothing,
    Stepped {
        step: f64,
    },
    /// The course holds the state at the moment of the change.
    Tripped,
    /// The same at a corner, where nothing jumps.
    Turned,
    Stalled,
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    /// From the end of a step, with the charges that the stepper has carried.
    FromStep,
    /// The same, where the steps' error in a charge or a flux may take an impulse to make up. That is no part of
    /// the solution, so it is left to die away before anything is reported.
    Mending,
    /// From the course's state alone.
    Onward,
}

impl<L: Lanes> Transient<'_, '_, L> {
    /// Hands the starts to the stepper, and returns the packs to follow.
    pub fn set_out(&mut self, courses: &mut [Course]) -> Vec<usize> {
        for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.is_active()) {
            self.load(lane, course);
            course.stretch.until = 0.0;
        }
        self.stepper.forget_swings();
        // Any latch may cut a step short, and the whole state is then needed.
        let is_followed = |pack: &usize| {
            let is_read =
                |tap: &Tap| [tap.plus, tap.minus].iter().any(|slot| *slot as usize / L::PER_PACK == *pack);
            courses.iter().any(|course| {
                !course.latches.list.is_empty()
                    || course.task.taps.len() > 8
                    || course.task.taps.iter().any(is_read)
            })
        };
        (0..self.stepper.state.packs.len()).filter(is_followed).collect()
    }

    /// Lets the lanes go on as far as `horizon`.
    pub fn release(&mut self, courses: &mut [Course], horizon: f64) {
        for (lane, course) in courses.iter_mut().enumerate() {
            course.horizon = horizon;
            course.is_paused = false;
            if course.is_active() {
                let outcome = self.turn_corner(lane, course);
                conclude(course, outcome);
            }
        }
    }

    /// Steps until no more than `spared` lanes are active.
    pub fn run(&mut self, courses: &mut [Course], spared: usize, followed: &[usize]) {
        let (mut time, mut step, mut lands) = (L::splat(0.0), L::splat(1.0), [false; BATCH]);
        let (mut is_factored, mut checks) = (false, L::splat(0.0));
        let (layout, mut share, mut long_step) =
            (self.bench.system.layout().clone(), L::splat(1.0), L::splat(0.0));
        let duration = L::from_fn(|lane| courses[lane.min(courses.len() - 1)].task.duration);
        while courses.iter().filter(|course| course.is_active()).nth(spared).is_some() {
            for (lane, course) in courses.iter().enumerate().filter(|(_, course)| course.is_active()) {
                let cap = course.stretch.longest_step.min(course.lookout.step_limit(course.time));
                let proposal = course.pace.propose(cap, course.stretch.until - course.time);
                is_factored &= proposal.0 == step.lane(lane);
                time.set_lane(lane, course.time);
                step.set_lane(lane, proposal.0);
                lands[lane] = proposal.1;
                long_step.set_lane(lane, course.pace.long_step);
                share.set_lane(lane, course.lookout.allowance(proposal.0));
                checks.set_lane(
                    lane,
                    f64::from(layout.is_driven || layout.has_corners || course.pace.is_fresh),
                );
            }
            if !std::mem::replace(&mut self.is_linearized, true) {
                self.stepper.linearize(&mut *self.bench.system, time);
            }
            if !is_factored {
                self.factor(courses, step);
            }
            is_factored = layout.is_linear;
            let allowance = kernel!(L, { Pace::allowance(step, long_step, duration) * share });
            let error = self.stepper.attempt(&mut *self.bench.system, time, step, allowance, checks);
            let [root, factor] = kernel!(L, { Pace::verdict(error) });
            let (mut accepted, mut sequels) = (L::splat(0.0), [Sequel::Nothing; BATCH]);
            for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.is_active()) {
                let (step, error) = (step.lane(lane), error.lane(lane));
                if error <= 1.0 {
                    if std::mem::take(&mut self.is_linearized) {
                        self.stepper.interpolate(followed);
                    }
                    course.pace.accept(step, [root.lane(lane), factor.lane(lane)]);
                    sequels[lane] = self.emit(lane, course, step, lands[lane]);
                    accepted.set_lane(lane, 1.0);
                } else {
                    course.statistics.rejections += 1;
                    sequels[lane] = if course.pace.reject(step, error, factor.lane(lane)) {
                        Sequel::Nothing
                    } else {
                        Sequel::Stalled
                    };
                }
            }
            if !self.is_linearized {
                self.stepper.advance(accepted);
            }
            for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.is_active()) {
                let outcome = self.follow(lane, course, sequels[lane]);
                conclude(course, outcome);
            }
        }
        for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.ending.is_some()) {
            self.stepper.state.read_lane(lane, &mut course.state);
        }
    }

    /// A lane that the pivots have ceased to suit gets new ones if it is alone, and else leaves the batch.
    fn factor(&mut self, courses: &mut [Course], step: L) {
        self.stepper.factor(&*self.bench.system, step);
        let (stepper, pattern) = (&mut *self.stepper, &self.bench.system.layout().pattern);
        for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.is_active()) {
            course.statistics.factorizations += 1;
            if stepper.factors.suits(lane, pattern, &stepper.matrix) {
                continue;
            }
            let matrix: Vec<f64> = stepper.matrix.iter().map(|entry| entry.lane(lane)).collect();
            // With no better pivots to be had, the step fails and a shorter one is tried.
            let Ok(plan) = Plan::new(pattern, &matrix) else { continue };
            if plan.has_same_pivots(&stepper.factors.plan) {
                continue;
            }
            if L::WIDTH > 1 && !self.stays_whole {
                course.ending = Some(Ending::Unsuited);
            } else {
                stepper.factors = Factors::new(Arc::new(plan));
                stepper.factors.factor(&stepper.matrix);
            }
        }
    }

    /// Reports an accepted step, as far as the first latch that it trips.
    fn emit(&mut self, lane: usize, course: &mut Course, step: f64, lands: bool) -> Sequel {
        course.statistics.steps += 1;
        course.stalls = (course.stalls - 1).max(0);
        let start = course.time;
        course.time = if lands { course.stretch.until } else { start + step };
        self.curves.clear();
        self.curves.extend(course.task.taps.iter().map(|tap| self.stepper.curve(lane, tap)));
        let exits = course.latches.exits(self.stepper, lane);
        course.resets.arm(&course.latches, &course.state);
        let rises = |tap: &_| self.stepper.curve(lane, tap).0[1] > 0.0;
        if let Some(slot) = course.resets.lost(&course.latches, &course.state, rises) {
            course.ending = Some(Ending::Failed(Failure { time: start, cause: Cause::Crowding, slot }));
        }
        let first = exits.iter().map(|exit| exit.fraction).reduce(f64::min);
        if let Some(fraction) = first {
            self.curves.iter_mut().for_each(|curve| *curve = curve.part(0.0, fraction));
            self.stepper.state_at(lane, fraction, &mut course.state);
            course.time = course.time.min(start + fraction * step);
            course.note_progress(fraction * step);
            // Switches on one control must change together, or the first may turn it round before the rest have.
            exits
                .iter()
                .filter(|exit| exit.fraction <= fraction + 1e-9)
                .for_each(|exit| self.trip(lane, course, exit));
        }
        self.report(course, start);
        let is_corner = |exit: &Exit| matches!(course.latches.list[exit.latch].rule, Rule::Corner { .. });
        match first {
            None => Sequel::Stepped { step },
            Some(fraction) if fraction > 1e-3 && exits.iter().all(is_corner) => Sequel::Turned,
            Some(_) => Sequel::Tripped,
        }
    }

    fn report(&mut self, course: &mut Course, start: f64) {
        let piece = Piece { start, end: course.time, curves: self.curves };
        if piece.end > piece.start && (self.observer)(course.number, &piece).is_break() {
            course.ending = Some(Ending::Stopped);
        }
    }

    fn trip(&self, lane: usize, course: &mut Course, exit: &Exit) {
        let latch = course.latches.list[exit.latch];
        if let Rule::Guard { .. } = latch.rule {
            let failure = Failure { time: course.time, cause: Cause::OutOfRange, slot: latch.level as usize };
            course.ending = Some(Ending::Failed(failure));
        }
        course.state[latch.level as usize] += if exit.is_upward { 1.0 } else { -1.0 };
        // Nothing jumps at a corner, so it needs only enough slack to outlast rounding.
        let share = if let Rule::Corner { .. } = latch.rule { 1e-6 } else { 1.0 };
        course.latches.slack[exit.latch] = share * self.stepper.resolution(lane, &latch.watched);
        course.culprit = latch.level as usize;
    }

    fn follow(&mut self, lane: usize, course: &mut Course, sequel: Sequel) -> Result<(), Failure> {
        match sequel {
            Sequel::Nothing => return Ok(()),
            Sequel::Stepped { step } => {
                let layout = self.bench.system.layout();
                let is_idle = step >= course.pace.longest * if layout.is_driven { 0.25 } else { 1.0 };
                if is_idle && !layout.is_passive && course.lookout.is_due(course.time) {
                    self.stepper.state.read_lane(lane, &mut course.state);
                    if course.lookout.look(
                        self.bench.lane(lane),
                        &mut course.newton,
                        course.time,
                        step,
                        &mut course.state,
                    ) {
                        self.load(lane, course);
                        course.pace.restart(course.lookout.step_limit(course.time));
                    }
                }
                if course.is_futile(1) || course.lookout.is_lost {
                    return Err(Failure {
                        time: course.time,
                        cause: Cause::Chatter,
                        slot: self.stepper.worst_slot(lane),
                    });
                }
            }
            Sequel::Turned => {
                self.load(lane, course);
                course.pace.turn();
                if course.is_futile(1) {
                    return Err(Failure { time: course.time, cause: Cause::Chatter, slot: course.culprit });
                }
            }
            Sequel::Tripped => {
                self.enter_stretches(lane, course);
                self.jump(lane, course, Jump::Onward)?;
            }
            Sequel::Stalled => {
                course.culprit = self.stepper.worst_slot(lane);
                self.stepper.state.read_lane(lane, &mut course.state);
                if let Some(slot) = course.state.iter().position(|value| value.abs() > BLOWN_UP) {
                    return Err(Failure { time: course.time, cause: Cause::BlowUp, slot });
                }
                course
                    .latches
                    .marginal(self.stepper, lane)
                    .iter()
                    .for_each(|exit| self.trip(lane, course, exit));
                course.stalls += 1;
                self.jump(lane, course, Jump::Mending)?;
            }
        }
        self.turn_corner(lane, course)
    }

    /// Moves past every corner of the inputs that the lane has reached, and returns whether any was a jump.
    fn enter_stretches(&mut self, lane: usize, course: &mut Course) -> bool {
        let (duration, mut jumped) = (course.task.duration, false);
        while course.stretch.until - course.time <= 16.0 * f64::EPSILON * duration {
            if course.stretch.until == duration {
                course.ending.get_or_insert(Ending::Complete);
                return false;
            }
            if course.stretch.until >= course.horizon {
                course.is_paused = true;
                return jumped;
            }
            course.stretch = self.bench.system.enter(lane, course.stretch.until);
            course.stretch.until = course.stretch.until.min(duration);
            jumped |= course.stretch.jumped;
            self.is_linearized = false;
            if course.is_futile(1) {
                course.ending = Some(Ending::Failed(Failure {
                    time: course.time,
                    cause: Cause::Chatter,
                    slot: course.culprit,
                }));
                return false;
            }
        }
        jumped
    }

    fn turn_corner(&mut self, lane: usize, course: &mut Course) -> Result<(), Failure> {
        while self.enter_stretches(lane, course) {
            self.stepper.state.read_lane(lane, &mut course.state);
            // An edge across a capacitor is an impulse. Its rise and its fall together hold all its charge.
            self.jump(lane, course, Jump::FromStep)?;
            until_calm(course, |course| self.jump(lane, course, Jump::Onward))?;
        }
        Ok(())
    }

    /// Jumps from the course's state, and reports the jump as a straight line.
    fn jump(&mut self, lane: usize, course: &mut Course, kind: Jump) -> Result<(), Failure> {
        if course.ending.is_some() {
            return Ok(());
        }
        let (start, before) = (course.time, course.state.clone());
        let stored = (kind != Jump::Onward)
            .then(|| self.stepper.charge[..before.len()].iter().map(|charge| charge.lane(lane)).collect());
        course.jump(self.bench.lane(lane), stored)?;
        if kind == Jump::Mending {
            until_calm(course, |course| course.jump(self.bench.lane(lane), None))?;
        }
        self.curves.clear();
        self.curves.extend(
            course.task.taps.iter().map(|tap| Curve::line(tap.read(&before), tap.read(&course.state))),
        );
        self.report(course, start);
        course.pace.restart(10.0 * (course.time - start));
        self.load(lane, course);
        Ok(())
    }

    /// Hands the course's state to the stepper.
    fn load(&mut self, lane: usize, course: &mut Course) {
        self.stepper.state.set_lane(lane, &course.state);
        if !self.bench.system.layout().charge_places.is_empty() {
            let snapshot = course.newton.inspect(self.bench.lane(lane), course.time, &course.state);
            self.stepper.charge.set_lane(lane, &snapshot.charge);
        }
        self.is_linearized = false;
    }
}

/// Follows the fall of an impulse.
fn until_calm(
    course: &mut Course,
    mut jump: impl FnMut(&mut Course) -> Result<(), Failure>,
) -> Result<(), Failure> {
    for _ in 0..IMPULSE_INSTANTS {
        jump(course)?;
        if course.is_calm {
            break;
        }
    }
    Ok(())
}

fn conclude(course: &mut Course, outcome: Result<(), Failure>) {
    course.is_paused |= course.time >= course.horizon;
    if let Err(failure) = outcome {
        course.ending = Some(Ending::Failed(failure));
    }
}
