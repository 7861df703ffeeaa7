//! Names what two signals are doing as the record ends. The rules are listed in `docs/measures.md`.

use super::average;
use super::durations::Episode;
use super::lobes::{Lobe, Turns};
use super::trend::{Block, Summary, Trend};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Regime {
    Alternation,
    Fusion,
    WinnerTakeAll,
    InPhase,
}

/// In the order of [`Regime`].
pub(crate) const REGIMES: [&str; 4] = ["alternation", "fusion", "winner_take_all", "in_phase"];

/// The number that stands for a regime in a sweep or a relation.
pub(crate) fn regime_code(name: &str) -> Option<f64> {
    REGIMES.iter().position(|known| *known == name).map(|code| code as f64)
}

impl Regime {
    pub fn name(self) -> &'static str {
        REGIMES[self as usize]
    }
}

// Why the regime cannot be told, and what to change.
const DYING: &str = "the alternation is shrinking; run for longer to see where it ends";
const FEW_SWITCHES: &str = "there are too few switches to tell; run for longer or lower `skip`";
const STOPPED: &str = "the switching has paused or stopped too recently to tell; run for longer";
const DRIFTING: &str = "the signals have not settled; run for longer";
const BELOW_MARGIN: &str = "the signals keep moving, but neither leads by the margin; lower `margin`, or raise `skip` past the start-up";

const DIFFERENCE: usize = 2;

pub(super) struct Evidence<'a> {
    pub trend: &'a Trend,
    pub turns: &'a Turns,
    pub episodes: &'a [Episode],
    /// The coefficient of variation of the durations within a side.
    pub irregularity: f64,
    /// How long the last side to lead has done so, and the longest turn before that. Both take in what
    /// happened before the window.
    pub last_turn: f64,
    pub longest_turn: f64,
    pub margin: f64,
    /// A default margin scales with whatever moves, so noise alone can pass it.
    pub margin_is_default: bool,
    /// Levels closer than this are the same.
    pub same_level: f64,
    /// A steady lead of less than this suppresses nothing, unless it halves the other side.
    pub slight_lead: f64,
    /// Movements below this are no movement.
    pub resolution: f64,
}

/// What one signal does towards the end.
#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Still,
    /// Closing in on a level, and nearly there.
    Fading,
    /// Oscillating or fluctuating about a fixed level.
    Steady,
    Drifting,
}

/// The end of the record, at several scales.
struct Ending {
    half: Block,
    quarters: [Block; 3],
    eighths: [Block; 2],
}

impl Ending {
    fn quarters(&self, signal: usize) -> [&Summary; 3] {
        self.quarters.each_ref().map(|block| &block[signal])
    }

    fn swings(&self, signal: usize) -> [f64; 3] {
        self.quarters(signal).map(|quarter| quarter.range.swing())
    }

    /// Whether the last three quarters agree in their means and in their scatter.
    fn is_steady(&self, signal: usize) -> bool {
        let quarters = self.quarters(signal);
        let least = quarters.iter().map(|quarter| quarter.deviation()).fold(f64::INFINITY, f64::min);
        quarters.iter().all(|quarter| {
            quarter.deviation() < 2.0 * least && (quarter.mean() - quarters[2].mean()).abs() < 1.5 * least
        })
    }

    fn correlation(&self) -> f64 {
        let [left, right, difference] = self.half.map(|summary| summary.variance());
        0.5 * (left + right - difference) / (left * right).sqrt()
    }
}

impl Evidence<'_> {
    /// The regime, or why it cannot be told.
    pub fn regime(&self) -> Result<Regime, &'static str> {
        let [half] = self.trend.last(2);
        let ending = Ending { half, quarters: self.trend.last(4), eighths: self.trend.last(8) };
        let motions = [0, 1, DIFFERENCE].map(|signal| self.motion(&ending, signal));
        let sustained = |signal: usize| {
            let [early, middle, late] = ending.swings(signal);
            motions[signal] == Motion::Steady && !(late < middle && middle < early && late < 0.8 * early)
        };
        if sustained(0) && sustained(1) && ending.correlation() > 0.7 {
            return Ok(Regime::InPhase);
        }

        let lead = ending.eighths[1][DIFFERENCE].mean().abs();
        let level = lead <= self.same_level;
        let mut doubt = None;
        if self.is_switching(level && motions[DIFFERENCE] == Motion::Still) {
            let difference = &half[DIFFERENCE];
            // With blanks between the turns, the difference crowds round zero too.
            let are_turns = half[0].has_two_levels() && half[1].has_two_levels();
            if motions[DIFFERENCE] == Motion::Steady && self.is_noise(difference) && !are_turns {
                let apart = difference.mean().abs() > self.same_level.max(difference.deviation());
                return Ok(if apart { Regime::WinnerTakeAll } else { Regime::Fusion });
            }
            if !self.is_dying() {
                return Ok(Regime::Alternation);
            }
            doubt = Some(DYING);
        }
        self.resting(&ending, motions, lead).map_err(|reason| doubt.unwrap_or(reason))
    }

    /// The regime of signals that do not keep switching.
    fn resting(&self, ending: &Ending, motions: [Motion; 3], lead: f64) -> Result<Regime, &'static str> {
        let unsettled = match self.turns.switches().len() {
            0 => DRIFTING,
            1 | 2 => FEW_SWITCHES,
            _ => STOPPED,
        };
        if motions.contains(&Motion::Drifting) {
            return Err(unsettled);
        }
        let difference = &ending.quarters[2][DIFFERENCE];
        if lead <= self.same_level {
            let oscillates =
                |signal: usize| motions[signal] == Motion::Steady && !ending.half[signal].is_bell_shaped();
            return match (oscillates(DIFFERENCE), oscillates(0) || oscillates(1)) {
                (false, false) => Ok(Regime::Fusion),
                (true, _) if difference.range.size() <= self.margin => Err(BELOW_MARGIN),
                _ => Err(unsettled),
            };
        }
        if self.last_turn < 3.0 * self.longest_turn {
            return Err(if self.episodes.len() < 2 { FEW_SWITCHES } else { STOPPED });
        }
        // A lead that still creeps may be one long turn of a slow alternation.
        if motions[DIFFERENCE] == Motion::Fading && difference.range.swing() > 0.01 * lead {
            return Err(DRIFTING);
        }
        let winner = ending.eighths[1][0].mean().abs().max(ending.eighths[1][1].mean().abs());
        Ok(if lead < self.slight_lead.min(0.5 * winner) { Regime::Fusion } else { Regime::WinnerTakeAll })
    }

    fn motion(&self, ending: &Ending, signal: usize) -> Motion {
        let [_, middle, late] = ending.swings(signal);
        let [next_to_last, last] = ending.eighths.each_ref().map(|block| block[signal].range.swing());
        // Episodes show the pace of the system, so a shorter rest is enough after them.
        let rest = if self.episodes.len() >= 2 { last } else { late };
        if rest <= self.resolution {
            Motion::Still
        } else if late < self.same_level && late < 0.6 * middle && last < 0.85 * next_to_last {
            Motion::Fading
        } else if ending.is_steady(signal) {
            Motion::Steady
        } else {
            Motion::Drifting
        }
    }

    /// Whether both sides have had an episode, and the next switch is not overdue.
    fn is_switching(&self, looks_fused: bool) -> bool {
        let longest = self.episodes.iter().map(|episode| episode.duration).fold(0.0, f64::max);
        let patience = if looks_fused { 1.1 } else { 1.5 + 3.0 * self.irregularity };
        self.episodes.len() >= 2 && self.last_turn <= patience * longest
    }

    /// Whether the switches come from fluctuations about one level.
    fn is_noise(&self, difference: &Summary) -> bool {
        self.margin_is_default
            && self.episodes.len() >= 10
            && self.irregularity > 0.25
            && difference.is_bell_shaped()
    }

    /// Whether the peak leads keep falling, by more than noise explains, without levelling off.
    fn is_dying(&self) -> bool {
        let kept = (0.95 - 3.0 * self.irregularity).max(0.5);
        // The last turn may not have peaked yet. The first may have peaked earlier, which only hides a fall.
        let turns = &self.turns.0[..self.turns.0.len() - 1];
        if let [.., before, _, last] = turns
            && turns.len() < 5
        {
            return last.peak < kept * before.peak;
        }
        let cycles = (turns.len() / 4).min((turns.len() - 2) / 3);
        let [late, middle, early] = [0, 1, 2].map(|back| {
            let group = &turns[turns.len() - 1 - (back + 1) * cycles..][..=cycles];
            average(group.array_windows().map(|[one, other]: &[Lobe; 2]| one.peak + other.peak))
        });
        let (first_fall, second_fall) = (early - middle, middle - late);
        // If the falls shrink geometrically, those to come add up to second² / (first - second).
        let levels_off = second_fall.powi(2) < 0.2 * late * (first_fall - second_fall);
        second_fall > 0.0 && (late < 0.5 * middle || (first_fall > 0.0 && late < kept * early)) && !levels_off
    }
}
