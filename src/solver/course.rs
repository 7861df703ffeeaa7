//! One lane's way through a transient: its start, and its passage over jumps.

use super::latches::Latches;
use super::lookout::Lookout;
use super::newton::{Newton, Problem};
use super::pace::Pace;
use super::resets::{Reset, Resets};
use super::snapshot::Equations;
use super::system::{Latch, Layout, Limiting, Stretch, Tap};
use super::{Cause, Ending, Failure, Finding, Statistics};

/// The time that a jump is given, as a fraction of the run: short enough to be no time at all, and long
/// enough that capacitances divided by it do not swamp the conductances in rounding.
const INSTANT: f64 = 1e-10;
/// In a long run that is not short beside real time constants, so a foreseen jump is given this...
const PICOSECOND: f64 = 1e-12;
/// ...as far as the clock can tell it.
const SHORTEST_INSTANT: f64 = 1e-14;
/// The longest that it may be stretched to.
const LONGEST_INSTANT: f64 = 1e-6;
/// Shorter still, so that real stray capacitance is not mistaken for none.
const TIPPING_INSTANT: f64 = 1e-12;
/// A run is going nowhere if it spends this much effort, in steps, on a millionth of its duration.
const FUTILE_EFFORT: u64 = 300_000;
/// The effort that a jump counts for.
const JUMP_EFFORT: u64 = 50;

/// Past this many, jumps are standing in for steps, and are too coarse to be trusted.
const MOST_STALLS: i32 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    Rest,
    /// With the charges that the task gives.
    Charged,
    /// At the task's state, where another run has ended.
    Resumed,
}

/// What one lane is to simulate.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub duration: f64,
    /// The error allowed in each step, relative to each unknown's swing.
    pub tolerance: f64,
    pub longest_step: f64,
    /// Supplies, first levels of latches, and guesses for the unknowns.
    pub state: Vec<f64>,
    /// Unknowns that are held at these values at first, to steer the search for rest.
    pub guesses: Vec<(u32, f64)>,
    /// Unknowns that are held at these values while the start is found.
    pub holds: Vec<(u32, f64)>,
    /// `M x + q(x)` at time zero, unless the run starts at rest.
    pub stored: Vec<f64>,
    pub start: Start,
    pub latches: Vec<Latch>,
    pub resets: Vec<Reset>,
    /// The signals to report.
    pub taps: Vec<Tap>,
}

pub(super) struct Course {
    /// What the observer knows it by.
    pub number: usize,
    pub task: Task,
    pub time: f64,
    pub stretch: Stretch,
    pub pace: Pace,
    pub latches: Latches,
    pub resets: Resets,
    pub lookout: Lookout,
    pub newton: Newton,
    pub statistics: Statistics,
    pub ending: Option<Ending>,
    /// The time at which it is to wait for more of its inputs, and whether it is waiting.
    pub horizon: f64,
    pub is_paused: bool,
    /// The state in plain numbers, up to date only around the work done here.
    pub state: Vec<f64>,
    /// How many more times the steps have stalled of late than they have succeeded.
    pub stalls: i32,
    /// The slot that caused the latest jump.
    pub culprit: usize,
    /// Whether the latest jump changed little, so that no impulse is left.
    pub is_calm: bool,
    last_trip: f64,
    effort: u64,
    effort_since: f64,
}

impl Course {
    pub fn new(number: usize, task: Task, stretch: Stretch) -> Self {
        Self {
            number,
            time: 0.0,
            stretch,
            pace: Pace::new(task.duration, task.longest_step),
            latches: Latches::new(task.latches.clone()),
            resets: Resets::new(task.resets.clone(), task.latches.len()),
            lookout: Lookout::new(
                task.duration,
                task.start == Start::Resumed || (task.start == Start::Rest && task.holds.is_empty()),
            ),
            newton: Newton::default(),
            statistics: Statistics::default(),
            ending: None,
            horizon: f64::INFINITY,
            is_paused: false,
            state: task.state.clone(),
            stalls: 0,
            culprit: 0,
            is_calm: true,
            last_trip: f64::NEG_INFINITY,
            effort: 0,
            effort_since: 0.0,
            task,
        }
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.ending.is_none() && !self.is_paused
    }

    pub fn work(&self) -> Statistics {
        Statistics { newton_iterations: self.newton.iterations, ..self.statistics }
    }

    /// Finds a consistent state at time zero.
    pub fn start(&mut self, equations: &mut dyn Equations) -> Result<(), Failure> {
        let (holds, stored) = (self.task.holds.clone(), self.task.stored.clone());
        let rest = (self.task.start == Start::Rest).then(|| {
            self.newton.find_rest(equations, &self.task.guesses, &holds, &self.latches, &mut self.state)
        });
        match rest {
            Some(Ok(())) if holds.is_empty() => {
                self.leave_if_unstable(equations);
                return Ok(());
            }
            Some(Ok(())) => {}
            None if self.task.start == Start::Resumed => {}
            Some(Err(failure)) if failure.cause != Cause::Contradiction => return Err(failure),
            // A relaxation oscillator made of switches has no operating point, and is switched on instead.
            _ => {
                self.lookout.findings.extend(rest.map(|_| Finding::NoRest));
                self.state.clone_from(&self.task.state);
                let origin = vec![0.0; stored.len()];
                self.pass_instant(
                    equations,
                    Problem { origin: &origin, stored: &stored, holds: &holds, ..Problem::default() },
                    Limiting::Cold,
                    0.0,
                )?;
            }
        }
        // Letting go of the holds, and of the impulses that charged the capacitors.
        self.jump_with(equations, None, 0.0)?;
        self.lookout.listen(equations, &mut self.newton, &self.state);
        Ok(())
    }

    fn leave_if_unstable(&mut self, equations: &mut dyn Equations) {
        let Layout { is_passive, is_linear, .. } = *equations.layout();
        if is_passive {
            self.lookout.listen(equations, &mut self.newton, &self.state);
        } else if !is_linear
            && self.newton.tip(
                equations,
                TIPPING_INSTANT * self.task.duration,
                &self.latches,
                &mut self.state,
            )
        {
            self.lookout.findings.push(Finding::Unstable {
                time: 0.0,
                rate: f64::INFINITY.into(),
                was_nudged: true,
            });
        } else {
            self.lookout.look(equations, &mut self.newton, 0.0, self.task.duration, &mut self.state);
        }
    }

    /// Lets everything that stores nothing follow a sudden change, and moves time on by the instant it took.
    /// `stored` is `q` as the stepper has carried it, which is exact where that of the state is only near.
    pub fn jump(&mut self, equations: &mut dyn Equations, stored: Option<Vec<f64>>) -> Result<(), Failure> {
        self.statistics.jumps += 1;
        let before = self.state.clone();
        self.time += self.jump_with(equations, stored, 1.0)?;
        let mut done = Vec::new();
        while self.resets.apply(&self.latches, self.time, &mut self.state, &mut done) {
            self.jump_with(equations, None, 0.0)?;
        }
        self.is_calm =
            before.iter().zip(&self.state).all(|(old, new)| (new - old).abs() < 0.1 * old.abs() + 1e-3);
        if self.is_futile(JUMP_EFFORT) || self.stalls > MOST_STALLS {
            return Err(Failure { time: self.time, cause: Cause::Chatter, slot: self.culprit });
        }
        Ok(())
    }

    fn jump_with(
        &mut self,
        equations: &mut dyn Equations,
        stored: Option<Vec<f64>>,
        elapses: f64,
    ) -> Result<f64, Failure> {
        let origin = self.state.clone();
        let stored =
            stored.unwrap_or_else(|| self.newton.inspect(equations, self.time, &origin).charge.clone());
        self.pass_instant(
            equations,
            Problem { origin: &origin, stored: &stored, ..Problem::default() },
            Limiting::Off,
            elapses,
        )
    }

    fn pass_instant(
        &mut self,
        equations: &mut dyn Equations,
        problem: Problem,
        first: Limiting,
        elapses: f64,
    ) -> Result<f64, Failure> {
        let room = (self.stretch.until - self.time).max(f64::EPSILON * self.task.duration);
        let longest = (LONGEST_INSTANT * self.task.duration).min(0.5 * room);
        let [shortest, usual] = [SHORTEST_INSTANT, INSTANT].map(|share| share * self.task.duration);
        let instant = if self.stalls == 0 {
            PICOSECOND.clamp(shortest, usual)
        } else {
            (usual * 2.0_f64.powi(self.stalls - 1)).min(shortest.max(1e-3 * room))
        };
        let mut instant = instant.min(longest);
        let mut first_failure = None;
        loop {
            let problem = Problem { time: self.time + elapses * instant, rate: instant.recip(), ..problem };
            let Err(failure) = self.newton.settle(equations, &problem, &self.latches, &mut self.state, first)
            else {
                return Ok(instant);
            };
            let failure = *first_failure.get_or_insert(failure);
            if instant >= longest || matches!(failure.cause, Cause::OutOfRange | Cause::Contradiction) {
                return Err(failure);
            }
            instant = (100.0 * instant).min(longest);
        }
    }

    /// Latches that trip each other in no time have stalled as surely as a step that fails.
    pub fn note_progress(&mut self, before_trip: f64) {
        if before_trip < 10.0 * INSTANT * self.task.duration
            && self.time - self.last_trip < LONGEST_INSTANT * self.task.duration
        {
            self.stalls += 2;
        }
        self.last_trip = self.time;
    }

    /// Counts work done, and returns whether too much of it has gained too little time.
    pub fn is_futile(&mut self, effort: u64) -> bool {
        self.effort += effort;
        if self.effort < FUTILE_EFFORT {
            return false;
        }
        let gained = self.time - std::mem::replace(&mut self.effort_since, self.time);
        self.effort = 0;
        gained <= 1e-6 * self.task.duration
    }
}
