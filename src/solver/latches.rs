//! When the discrete state of one lane must change.

use super::rosenbrock::Rosenbrock;
use super::system::Latch;
use crate::expr::Rule;
use crate::lanes::Lanes;

/// A latch's watched signal leaving its range.
pub(super) struct Exit {
    pub latch: usize,
    /// Of the step.
    pub fraction: f64,
    pub is_upward: bool,
}

/// One lane's latches, and how far each may overshoot its range before it must change.
pub(crate) struct Latches {
    pub list: Vec<Latch>,
    /// Zero, except just after a change, when the watched signal still lies at the edge within its error.
    pub slack: Vec<f64>,
}

impl Latches {
    pub fn new(list: Vec<Latch>) -> Self {
        Self { slack: vec![0.0; list.len()], list }
    }

    /// Gives each latch the level that a guessed state calls for.
    pub fn follow(&self, state: &mut [f64]) {
        for (index, level) in self.contradicted(state) {
            state[self.list[index].level as usize] = level;
        }
    }

    /// The latches whose level the state contradicts, each with the level that it calls for.
    pub(super) fn contradicted(&self, state: &[f64]) -> Vec<(usize, f64)> {
        let wanted = |(index, latch): (usize, &Latch)| {
            let (level, watched) = (state[latch.level as usize], latch.watched.read(state));
            let (low, high) = latch.rule.range(level);
            let wanted = latch.rule.level(level, watched);
            let is_within_slack = self.slack[index] > 0.0
                && (low - self.slack[index]..=high + self.slack[index]).contains(&watched);
            (wanted != level && !is_within_slack && !matches!(latch.rule, Rule::Corner { .. }))
                .then_some((index, wanted))
        };
        self.list.iter().enumerate().filter_map(wanted).collect()
    }

    /// Runs `solve` with the corners free, since Newton's method finds their sides better than trying each does,
    /// and then holds each on its side.
    pub(super) fn with_free_corners<T>(&self, state: &mut [f64], solve: impl FnOnce(&mut [f64]) -> T) -> T {
        let corners =
            self.list.iter().zip(&self.slack).filter(|(latch, _)| matches!(latch.rule, Rule::Corner { .. }));
        let held: Vec<f64> = corners
            .clone()
            .map(|(latch, _)| std::mem::replace(&mut state[latch.level as usize], Rule::FREE))
            .collect();
        let outcome = solve(state);
        for ((latch, slack), held) in corners.zip(held) {
            let (watched, (low, high)) = (latch.watched.read(state), latch.rule.range(held));
            let stays = *slack > 0.0 && (low - slack..=high + slack).contains(&watched);
            state[latch.level as usize] = if stays { held } else { latch.rule.level(held, watched) };
        }
        outcome
    }

    /// The exits during the stepper's last attempt.
    pub(super) fn exits<L: Lanes>(&mut self, stepper: &Rosenbrock<L>, lane: usize) -> Vec<Exit> {
        let mut exits = Vec::new();
        for (index, (latch, slack)) in self.list.iter().zip(&mut self.slack).enumerate() {
            let curve = stepper.curve(lane, &latch.watched);
            let (low, high) = latch.rule.range(stepper.state[latch.level as usize].lane(lane));
            if let Rule::Guard { .. } = latch.rule {
                *slack = 10.0 * stepper.resolution(lane, &latch.watched);
            } else if (low + *slack..high - *slack).contains(&curve.first()) {
                *slack = 0.0;
            }
            for (edge, is_upward) in [(low - *slack, false), (high + *slack, true)]
                .into_iter()
                .filter(|(edge, _)| edge.is_finite())
            {
                let stays_out =
                    [curve.first(), curve.last()].iter().all(|value| (*value > edge) == is_upward);
                let crossing = || {
                    curve
                        .crossings(edge)
                        .find(|crossing| crossing.rising == is_upward)
                        .map(|crossing| crossing.fraction)
                };
                exits.extend(stays_out.then_some(0.0).or_else(crossing).map(|fraction| Exit {
                    latch: index,
                    fraction,
                    is_upward,
                }));
            }
        }
        exits
    }

    /// The latches that are at an edge within their error. An expression may be undefined just past the edge,
    /// so that no step can reach it.
    pub(super) fn marginal<L: Lanes>(&self, stepper: &Rosenbrock<L>, lane: usize) -> Vec<Exit> {
        let exit = |(index, latch): (usize, &Latch)| {
            let (low, high) = latch.rule.range(stepper.state[latch.level as usize].lane(lane));
            let (watched, near) =
                (stepper.curve(lane, &latch.watched).first(), stepper.resolution(lane, &latch.watched));
            let is_armed =
                self.slack[index] == 0.0 && !matches!(latch.rule, Rule::Guard { .. } | Rule::Corner { .. });
            (is_armed && !(low + near..high - near).contains(&watched)).then_some(Exit {
                latch: index,
                fraction: 0.0,
                is_upward: watched >= high - near,
            })
        };
        self.list.iter().enumerate().filter_map(exit).collect()
    }
}
