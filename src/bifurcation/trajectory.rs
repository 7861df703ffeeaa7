//! The end of a simulation, and the cycle that it may have settled on.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use nalgebra::DVector;

use super::Place;
use super::diagram::Sample;
use super::dynamics::Dynamics;
use crate::curve::Curve;
use crate::solver::Tap;

const MOST_STEPS: usize = 100_000;
/// How many curves are kept.
const MEMORY: usize = 200_000;
/// A return to within this share of the swing closes a cycle.
const CLOSING: f64 = 1e-2;
const MOST_RETURNS: usize = 64;

/// One step, with a curve for every slot.
#[derive(Clone)]
pub(super) struct Step {
    pub duration: f64,
    pub curves: Vec<Curve>,
}

pub(super) struct Trajectory {
    pub place: Place,
    /// The extremes of the unknowns over the later half of the steps that were kept.
    extremes: Vec<[f64; 2]>,
    /// The steps of the last period, and by what share of the swing they fail to close.
    pub cycle: Option<(Vec<Step>, f64)>,
}

fn widen(extremes: &mut [[f64; 2]], step: &Step, slots: &[usize]) {
    for ([low, high], slot) in extremes.iter_mut().zip(slots) {
        let (least, greatest) = step.curves[*slot].extremes();
        (*low, *high) = (low.min(least), high.max(greatest));
    }
}

fn extremes_of<'a>(steps: impl Iterator<Item = &'a Step>, slots: &[usize]) -> Vec<[f64; 2]> {
    let mut extremes = vec![[f64::INFINITY, f64::NEG_INFINITY]; slots.len()];
    steps.for_each(|step| widen(&mut extremes, step, slots));
    extremes
}

impl Trajectory {
    /// None if the run fails.
    pub fn run(dynamics: &mut Dynamics, start: f64) -> Option<Self> {
        let (place, family, slots) = (dynamics.place(start), dynamics.family, &dynamics.slots);
        let (mut steps, mut count) = (VecDeque::<Step>::new(), 0);
        let is_sound = family.simulate(place, dynamics.duration, &mut |piece| {
            if steps.len() * piece.curves.len() > MEMORY {
                steps.pop_front();
            }
            steps.push_back(Step { duration: piece.end - piece.start, curves: piece.curves.to_vec() });
            count += 1;
            if count > MOST_STEPS || family.is_interrupted() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        steps.back().filter(|last| is_sound && last.curves.len() == dynamics.slot_count())?;
        let extremes = extremes_of(steps.iter().skip(steps.len() / 2), slots);
        let cycle = last_cycle(steps.make_contiguous(), slots, &extremes);
        Some(Self { place, extremes, cycle })
    }

    pub fn sizes(&self) -> DVector<f64> {
        DVector::from_iterator(self.extremes.len(), self.extremes.iter().map(|[low, high]| high.max(-low)))
    }

    pub fn centre(&self) -> DVector<f64> {
        DVector::from_iterator(
            self.extremes.len(),
            self.extremes.iter().map(|[low, high]| 0.5 * (low + high)),
        )
    }

    /// The cycle, which is stable or it would not have been found.
    pub fn sample(&self, dynamics: &mut Dynamics) -> Option<Sample> {
        let (steps, _) = self.cycle.as_ref()?;
        let observe = |taps: &[Tap], step: &Step| {
            let power = |power: usize| step.curves.iter().map(|curve| curve.0[power]).collect::<Vec<_>>();
            let powers: [Vec<f64>; 5] = std::array::from_fn(power);
            let curves = taps.iter().map(|tap| Curve(powers.each_ref().map(|power| tap.read(power))));
            Step { duration: step.duration, curves: curves.collect() }
        };
        let taps = &dynamics.member(self.place)?.taps;
        let observed: Vec<Step> = steps.iter().map(|step| observe(taps, step)).collect();
        Some(Sample {
            place: self.place,
            signals: extremes_of(observed.iter(), &(0..taps.len()).collect::<Vec<_>>()),
            period: steps.iter().map(|step| step.duration).sum(),
            spectrum: Vec::new(),
            unstable: 0,
            extremes: extremes_of(steps.iter(), &dynamics.slots),
        })
    }
}

/// Looks back for a passage through the plane that a late step ends on, close to where that step ends.
fn last_cycle(steps: &[Step], slots: &[usize], late: &[[f64; 2]]) -> Option<(Vec<Step>, f64)> {
    /// A smaller swing, as a share of the size, may be the solver's error about a state of rest.
    const STILL: f64 = 1e-3;
    const CANDIDATES: usize = 20;
    let floors: Vec<f64> =
        late.iter().map(|[low, high]| STILL * high.max(-low) + f64::MIN_POSITIVE.sqrt()).collect();
    let end = (steps.len().saturating_sub(CANDIDATES)..steps.len())
        .max_by(|a, b| steps[*a].duration.total_cmp(&steps[*b].duration))?;
    let curves = || slots.iter().map(|slot| &steps[end].curves[*slot]);
    let target: Vec<f64> = curves().map(Curve::last).collect();
    let heading = |((curve, [low, high]), floor): ((&Curve, &[f64; 2]), &f64)| {
        (curve.last() - curve.at(0.8)) / (high - low + floor).powi(2)
    };
    let normal: Vec<f64> = curves().zip(late).zip(&floors).map(heading).collect();
    let level: f64 = normal.iter().zip(&target).map(|(normal, target)| normal * target).sum();
    let (mut extremes, mut returns) = (extremes_of(steps[end..=end].iter(), slots), 0);
    for (first, step) in steps[..end].iter().enumerate().rev() {
        widen(&mut extremes, step, slots);
        let height = |power: usize| {
            slots.iter().zip(&normal).map(|(slot, normal)| normal * step.curves[*slot].0[power]).sum()
        };
        let Some(crossing) =
            Curve(std::array::from_fn(height)).crossings(level).find(|crossing| crossing.rising)
        else {
            continue;
        };
        let swings = || extremes.iter().zip(&floors).map(|([low, high], floor)| (high - low, *floor));
        let misses = slots
            .iter()
            .zip(&target)
            .map(|(slot, target)| (step.curves[*slot].at(crossing.fraction) - target).abs());
        let miss =
            misses.zip(swings()).map(|(miss, (swing, floor))| miss / (swing + floor)).fold(0.0, f64::max);
        if miss < CLOSING && swings().any(|(swing, floor)| swing > floor) {
            let curves = step.curves.iter().map(|curve| curve.part(crossing.fraction, 1.0)).collect();
            let opening = Step { duration: step.duration * (1.0 - crossing.fraction), curves };
            let cycle = [opening]
                .into_iter()
                .filter(|_| crossing.fraction < 0.999)
                .chain(steps[first + 1..=end].iter().cloned());
            return Some((cycle.collect(), miss));
        }
        returns += 1;
        if returns == MOST_RETURNS {
            break;
        }
    }
    None
}
