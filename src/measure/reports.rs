//! Dominance as an observer reports it: a list of phases, each a state and a duration.

use super::durations::{Durations, Episode, Side};
use super::{Outcome, average};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Phase {
    /// None for a mixed percept.
    pub side: Option<Side>,
    pub duration: f64,
    /// Phases follow one another while this stays the same.
    pub run: usize,
}

pub(crate) struct Reports {
    pub phases: Vec<Phase>,
    /// What the two states are called. Without them, all phases are on the left.
    pub names: Option<[String; 2]>,
}

impl Reports {
    pub fn outcome(&self, name: &str) -> Outcome {
        let (mut episodes, mut relative, mut cycles) = (Vec::new(), Vec::new(), Vec::new());
        for run in self.phases.chunk_by(|one, next| one.run == next.run) {
            let (mut onset, mut leader, mut left_onset) = (0.0, None, None);
            for &Phase { side, duration, .. } in run {
                episodes.extend(side.map(|side| Episode { onset, duration, side }));
                // A return to the same side after a mixed percept is an episode, but not a new cycle.
                if side == Some(Side::Left) && leader != side {
                    cycles.extend(left_onset.replace(onset).map(|earlier| onset - earlier));
                }
                (onset, leader) = (onset + duration, side.or(leader));
            }
            let own = &episodes[relative.len()..];
            let means = [Side::Left, Side::Right].map(|side| {
                average(own.iter().filter(|other| other.side == side).map(|other| other.duration))
            });
            relative.extend(own.iter().map(|episode| Episode {
                duration: episode.duration / means[episode.side as usize],
                ..*episode
            }));
        }
        // Slow and fast observers, pooled, would make each duration seem to predict the next.
        let mut durations = Durations {
            serial_correlation: Durations::of(&relative).serial_correlation,
            ..Durations::of(&episodes)
        };
        if self.names.is_none() {
            durations.left_mean = f64::NAN;
        }
        let mixed: f64 =
            self.phases.iter().filter(|phase| phase.side.is_none()).map(|phase| phase.duration).sum();
        let whole: f64 = self.phases.iter().map(|phase| phase.duration).sum();
        let alternates = episodes.windows(2).any(|pair| pair[0].side != pair[1].side) || self.names.is_none();
        let [left, right] = self.names.clone().unwrap_or_default();
        Outcome::new(name)
            .with_text("regime", if alternates { "alternation" } else { "undetermined" })
            .with_number("period", average(cycles.into_iter()), "s")
            .with_episodes(&episodes, &durations, "s")
            .with_number("mixed_fraction", self.names.as_ref().map_or(f64::NAN, |_| mixed.abs() / whole), "")
            .with_text("left", &left)
            .with_text("right", &right)
    }
}
