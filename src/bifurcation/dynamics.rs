//! The family's equations as functions of the unknowns alone, at any place.

use std::f64::consts::{PI, TAU};

use nalgebra::{Complex, ComplexField, DMatrix, DVector};

use super::equilibria::Seed;
use super::trajectory::Trajectory;
use super::{Family, Member, ORDINARY, Place, linear};
use crate::expr::Rule;
use crate::solver::{Limiting, Point, Role, Snapshot};

/// The step of a parameter's difference quotient. Its error slows Newton's method a little, and moves no solution.
const DIFFERENCE: f64 = 1e-6;

/// The equations at one state. The matrices lie on [`Dynamics::entries`].
#[derive(Clone)]
pub(super) struct Local {
    pub flow: DVector<f64>,
    /// `M x + q(x)`
    pub charge: DVector<f64>,
    pub conductance: Vec<f64>,
    pub capacitance: Vec<f64>,
}

struct Kept {
    place: Place,
    member: Member,
    mass: Vec<f64>,
}

pub(super) struct Dynamics<'a> {
    pub family: &'a dyn Family,
    /// The second parameter, while only the first is followed.
    pub second: f64,
    /// A state whose latches have the levels that the present branch keeps.
    pub levels: Vec<f64>,
    /// Whether a solution has been turned down for calling for other levels.
    pub has_switched: bool,
    /// The slot of each unknown.
    pub slots: Vec<usize>,
    /// The row and the column of each place in the matrices.
    pub entries: Vec<(usize, usize)>,
    /// Those of the entries at which anything can be stored.
    pub stores: Vec<usize>,
    /// The size that each unknown takes.
    pub scale: DVector<f64>,
    /// For each unknown, the turn after which the equations repeat; infinite unless it is an angle.
    pub turns: Vec<f64>,
    /// How long to simulate a model that does not say.
    pub duration: f64,
    /// One whose slots and pattern all others must share.
    usual: Member,
    recent: Vec<Kept>,
    snapshot: Snapshot,
    state: Vec<f64>,
    no_rate: Vec<f64>,
}

impl<'a> Dynamics<'a> {
    pub fn new(family: &'a dyn Family, second: f64) -> Option<Self> {
        let usual = [ORDINARY[0], 0.012_345, 0.987_654]
            .into_iter()
            .find_map(|first| family.member([first, ORDINARY[1]]))?;
        let layout = usual.equations.layout();
        let is_unknown = |slot: &usize| matches!(layout.roles[*slot], Role::Controlled(_) | Role::Free);
        let slots: Vec<usize> = (0..layout.roles.len()).filter(is_unknown).collect();
        let number = |slot| slots.partition_point(|earlier| *earlier < slot);
        let mut can_store: Vec<bool> = usual.equations.mass().iter().map(|mass| *mass != 0.0).collect();
        layout.charge_places.iter().for_each(|place| can_store[place.index as usize] = true);
        Some(Self {
            family,
            stores: (0..can_store.len()).filter(|entry| can_store[*entry]).collect(),
            second,
            levels: usual.state.clone(),
            has_switched: false,
            entries: layout.pattern.places().map(|(row, column)| (number(row), number(column))).collect(),
            scale: DVector::repeat(slots.len(), 1.0),
            turns: vec![f64::INFINITY; slots.len()],
            slots,
            duration: 1.0,
            recent: Vec::new(),
            snapshot: Snapshot::default(),
            state: Vec::new(),
            no_rate: vec![0.0; usual.state.len()],
            usual,
        })
    }

    pub fn size(&self) -> usize {
        self.slots.len()
    }

    pub fn slot_count(&self) -> usize {
        self.usual.state.len()
    }

    pub fn place(&self, first: f64) -> Place {
        [first, self.second]
    }

    pub fn unknowns_of(&self, state: &[f64]) -> DVector<f64> {
        DVector::from_iterator(self.size(), self.slots.iter().map(|slot| state[*slot]))
    }

    fn find(&mut self, place: Place) -> Option<usize> {
        const KEPT: usize = 4;
        /// Where a term vanishes and takes slots with it, a member this much further in stands in.
        const ASIDE: f64 = 1e-12;
        if let Some(known) = self.recent.iter().position(|kept| kept.place == place) {
            return Some(known);
        }
        let usual = self.usual.equations.layout();
        let is_alike = |member: &Member| {
            let layout = member.equations.layout();
            layout.roles == usual.roles && layout.pattern == usual.pattern
        };
        let member = [0.0, ASIDE].into_iter().find_map(|aside: f64| {
            self.family.member(place.map(|at| at + aside.copysign(0.5 - at))).filter(is_alike)
        })?;
        self.recent.truncate(KEPT - 1);
        self.recent.insert(0, Kept { place, mass: member.equations.mass(), member });
        Some(0)
    }

    pub fn member(&mut self, place: Place) -> Option<&mut Member> {
        self.find(place).map(|index| &mut self.recent[index].member)
    }

    /// Fills the whole state, and returns the index of the member.
    fn pose(&mut self, place: Place, unknowns: &[f64]) -> Option<usize> {
        let index = self.find(place)?;
        let member = &self.recent[index].member;
        self.state.clone_from(&member.state);
        self.slots.iter().zip(unknowns).for_each(|(slot, value)| self.state[*slot] = *value);
        for latch in &member.latches {
            let (slot, is_corner) = (latch.level as usize, matches!(latch.rule, Rule::Corner { .. }));
            self.state[slot] = if is_corner { Rule::FREE } else { self.levels[slot] };
        }
        Some(index)
    }

    pub fn evaluate(&mut self, place: Place, unknowns: &[f64]) -> Option<Local> {
        let index = self.pose(place, unknowns)?;
        let Kept { member, mass, .. } = &mut self.recent[index];
        member.equations.set_resting(Some(1.0));
        let point = Point { time: 0.0, state: &self.state, rate: &self.no_rate };
        member.equations.linearize(point, Limiting::Off, &mut self.snapshot);
        let mut charge =
            DVector::from_iterator(unknowns.len(), self.slots.iter().map(|slot| self.snapshot.charge[*slot]));
        for (&(row, column), mass) in self.entries.iter().zip(mass) {
            charge[row] += *mass * unknowns[column];
        }
        let (conductance, capacitance) =
            (self.snapshot.conductance.clone(), self.snapshot.capacitance.clone());
        let flow = self.unknowns_of(&self.snapshot.flow);
        let is_finite = flow.iter().chain(&conductance).all(|value| value.is_finite());
        is_finite.then_some(Local { flow, charge, conductance, capacitance })
    }

    /// The derivative of `local` by one of the parameters.
    pub fn by_parameter(
        &mut self,
        mut place: Place,
        which: usize,
        unknowns: &[f64],
        local: &Local,
    ) -> Option<Local> {
        let step = DIFFERENCE.copysign(0.5 - place[which]);
        place[which] += step;
        Some(self.evaluate(place, unknowns)?.slope_from(local, step))
    }

    /// The signals, unless the latches disagree with the unknowns.
    pub fn signals(&mut self, place: Place, unknowns: &[f64]) -> Option<Vec<f64>> {
        let index = self.pose(place, unknowns)?;
        let Member { latches, taps, .. } = &self.recent[index].member;
        for latch in latches.iter().filter(|latch| matches!(latch.rule, Rule::Threshold { .. } | Rule::Floor))
        {
            let level = self.state[latch.level as usize];
            if latch.rule.level(level, latch.watched.read(&self.state)) != level {
                self.has_switched = true;
                return None;
            }
        }
        Some(taps.iter().map(|tap| tap.read(&self.state)).collect())
    }

    pub fn dense(&self, values: &[f64]) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.size(), self.size());
        self.entries.iter().zip(values).for_each(|(place, value)| matrix[*place] = *value);
        matrix
    }

    /// `G + rate C`, for unknowns in units of their scale.
    pub fn pencil(&self, local: &Local, rate: Complex<f64>) -> DMatrix<Complex<f64>> {
        let mut matrix = DMatrix::zeros(self.size(), self.size());
        for (entry, &(row, column)) in self.entries.iter().enumerate() {
            matrix[(row, column)] =
                (rate * local.capacitance[entry] + local.conductance[entry]) * self.scale[column];
        }
        matrix
    }

    /// The eigenvalues, and how many of them grow.
    pub fn modes(&self, local: &Local) -> Option<(Vec<Complex<f64>>, usize)> {
        linear::modes(self.dense(&local.conductance), self.dense(&local.capacitance), &self.scale)
    }

    /// An angle is an unknown on which the flow depends, but not if it changes by one of the usual turns.
    pub fn find_angles(&mut self) {
        const TURNS: [f64; 5] = [1.0, 2.0, PI, TAU, 360.0];
        let state = DVector::from_fn(self.size(), |unknown, _| (ORDINARY[1] * (1 + unknown) as f64).fract());
        let Some(Local { flow, .. }) = self.evaluate(ORDINARY, state.as_slice()) else { return };
        for unknown in 0..self.size() {
            let mut repeats_after = |shift: f64| {
                let mut moved = state.clone();
                moved[unknown] += shift;
                let is_same = |(own, other): (&f64, &f64)| (own - other).abs() <= 1e-9 * own.abs();
                self.evaluate(ORDINARY, moved.as_slice())
                    .is_some_and(|local| flow.iter().zip(&local.flow).all(is_same))
            };
            let turn = TURNS.into_iter().find(|turn| {
                repeats_after(*turn) && repeats_after(-turn) && !repeats_after(ORDINARY[0] * turn)
            });
            self.turns[unknown] = turn.unwrap_or(f64::INFINITY);
        }
    }

    /// Brings each angle to within half a turn of zero, and one at the half to above it.
    pub fn unwind(&self, state: &mut [f64]) {
        for (slot, turn) in self.slots.iter().zip(&self.turns).filter(|(_, turn)| turn.is_finite()) {
            state[*slot] -= turn * (state[*slot] / turn - 1e-6).round();
        }
    }

    /// Far from zero, a Newton step can be small beside the state and yet leave the equations unsolved. At a true root
    /// the step is too short for the Jacobian to change.
    pub fn is_root(&mut self, place: Place, unknowns: &DVector<f64>) -> bool {
        let Some(here) = self.evaluate(place, unknowns.as_slice()) else { return false };
        let jacobian = self.dense(&here.conductance);
        let Some(step) = jacobian.clone().lu().solve(&here.flow) else { return true };
        let there = self.evaluate(place, (unknowns - step).as_slice());
        there.is_some_and(|there| {
            (self.dense(&there.conductance) - &jacobian).amax() <= 0.01 * jacobian.amax()
        })
    }

    /// Many times the slowest time constant of any seed.
    pub fn choose_duration(&mut self, seeds: &[Seed]) {
        let mut rates = Vec::new();
        for seed in seeds {
            self.levels.clone_from(&seed.state);
            let local = self.evaluate(seed.place, self.unknowns_of(&seed.state).as_slice());
            let modes = local.and_then(|local| self.modes(&local)).into_iter().flat_map(|(modes, _)| modes);
            rates.extend(modes.map(|rate| rate.modulus()).filter(|rate| rate.is_normal()).reduce(f64::min));
        }
        rates.sort_by(f64::total_cmp);
        self.duration = rates.get(rates.len() / 2).map_or(1.0, |rate| 300.0 / rate);
    }

    /// An unknown that has not been seen to move is given the size of the largest of its kind.
    pub fn choose_scale(&mut self, seeds: &[Seed], trajectories: &[Trajectory]) {
        let mut seen = self.unknowns_of(&self.usual.state).abs();
        for sizes in seeds
            .iter()
            .map(|seed| self.unknowns_of(&seed.state).abs())
            .chain(trajectories.iter().map(Trajectory::sizes))
        {
            seen = seen.sup(&sizes);
        }
        let role = |unknown: usize| self.usual.equations.layout().roles[self.slots[unknown]];
        seen.iter_mut()
            .zip(&self.turns)
            .filter(|(_, turn)| turn.is_finite())
            .for_each(|(size, turn)| *size = 0.5 * turn);
        self.scale = DVector::from_fn(self.size(), |unknown, _| {
            let minor = if let Role::Controlled(minor) = role(unknown) { minor } else { 1e-6 };
            let kin = (0..self.size()).filter(|other| role(*other) == role(unknown)).map(|other| seen[other]);
            [seen[unknown], kin.fold(0.0, f64::max)]
                .into_iter()
                .find(|size| *size > minor)
                .unwrap_or(1e3 * minor)
        });
    }
}

impl Local {
    /// The difference quotient, from `earlier` to this one.
    pub fn slope_from(mut self, earlier: &Self, step: f64) -> Self {
        for (own, earlier) in [
            (self.flow.as_mut_slice(), earlier.flow.as_slice()),
            (self.charge.as_mut_slice(), earlier.charge.as_slice()),
            (&mut self.conductance, &earlier.conductance),
            (&mut self.capacitance, &earlier.capacitance),
        ] {
            own.iter_mut().zip(earlier).for_each(|(own, earlier)| *own = (*own - earlier) * step.recip());
        }
        self
    }
}
