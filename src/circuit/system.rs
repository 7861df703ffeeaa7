//! A circuit as a [`System`]: one [`Assembly`] in each lane.

use std::rc::Rc;

use super::assembly::{Assembly, Source};
use super::devices::Banks;
use super::formula::PackedFormulas;
use super::linear::{Linear, PackedLinear};
use crate::lanes::{Lanes, Trade, Vector, kernel, trade};
use crate::solver::{Layout, Limiting, Linearization, Pattern, Place, Point, Residual, Stretch, System};
use crate::wave::{Segment, Wave};

/// One source in every lane, each on its present segment.
struct Drive {
    rows: [u32; 2],
    lanes: Vec<(Source, Segment)>,
}

pub(super) struct Circuit<L: Lanes> {
    layout: Rc<Layout>,
    conductive: PackedLinear<L>,
    inertial: PackedLinear<L>,
    resting: PackedLinear<L>,
    drives: Vec<Drive>,
    formulas: PackedFormulas<L>,
    banks: Banks<L>,
    /// The strength of the sources while the problem of rest is posed.
    strength: Option<f64>,
}

fn layout(assembly: &Assembly) -> Layout {
    let linear = [&assembly.conductive, &assembly.inertial, &assembly.resting];
    let mut places: Vec<_> = linear
        .into_iter()
        .flat_map(Linear::entries)
        .chain(assembly.strays.iter().copied())
        .map(|(row, column, _)| (row, column))
        .collect();
    places.extend(assembly.formulas.places());
    let mut charged = Vec::new();
    assembly.devices.visit_places(|place, has_charge| {
        places.push(place);
        charged.extend(has_charge.then_some(place));
    });
    let is_unknown: Vec<bool> =
        (0..assembly.roles.len()).map(|slot| !assembly.is_fixed(slot as u32)).collect();
    let pattern = Pattern::new(&is_unknown, &places);
    let place = |row, column| {
        Some(Place { index: pattern.index(row, column), row, column })
            .filter(|place| (place.index as usize) < pattern.count())
    };
    let mut charge_places: Vec<Place> =
        charged.into_iter().filter_map(|(row, column)| place(row, column)).collect();
    charge_places.sort_by_key(|place| place.index);
    charge_places.dedup();
    let is_passive = assembly.is_passive && assembly.devices.are_passive();
    Layout {
        roles: assembly.roles.clone(),
        charge_places,
        strays: assembly
            .strays
            .iter()
            .filter_map(|&(row, column, weight)| Some((place(row, column)?, weight)))
            .collect(),
        is_linear: assembly.devices.is_empty() && !assembly.formulas.is_nonlinear,
        has_corners: assembly.formulas.has_corners(),
        can_ring: !is_passive || !assembly.inertial.gains.is_empty(),
        has_junctions: assembly.devices.have_junctions(),
        is_passive,
        is_driven: assembly.formulas.depends_on_time()
            || assembly.sources.iter().any(|source| source.wave.steady_level().is_none()),
        pattern,
    }
}

impl<L: Lanes> Circuit<L> {
    /// From up to one assembly a lane, all wired alike. Spare lanes repeat the last.
    pub fn new(assemblies: &[&Assembly]) -> Self {
        let lanes: Vec<&Assembly> =
            (0..L::WIDTH).map(|lane| assemblies[lane.min(assemblies.len() - 1)]).collect();
        fn each<'a, T>(lanes: &[&'a Assembly], part: fn(&Assembly) -> &T) -> Vec<&'a T> {
            lanes.iter().map(|assembly| part(assembly)).collect()
        }
        let layout = Rc::new(layout(lanes[0]));
        let linear = |part| PackedLinear::new(&each(&lanes, part), &layout.pattern);
        let drive = |(index, source): (usize, &Source)| Drive {
            rows: source.outlet.rows,
            lanes: lanes
                .iter()
                .map(|assembly| (assembly.sources[index].clone(), Segment::default()))
                .collect(),
        };
        Self {
            conductive: linear(|assembly| &assembly.conductive),
            inertial: linear(|assembly| &assembly.inertial),
            resting: linear(|assembly| &assembly.resting),
            drives: lanes[0].sources.iter().enumerate().map(drive).collect(),
            formulas: PackedFormulas::new(&each(&lanes, |assembly| &assembly.formulas), &layout.pattern),
            banks: Banks::new(&each(&lanes, |assembly| &assembly.devices), &layout.pattern),
            strength: None,
            layout,
        }
    }

    /// Everything but the devices.
    #[inline(always)]
    fn begin(&mut self, point: Point<L>, residual: &mut Residual<L>) {
        let flow = &mut residual.flow[..];
        self.conductive.apply(point.state, flow);
        self.inertial.apply(point.rate, flow);
        for drive in &self.drives {
            let mut value = point.time;
            for (lane, (source, segment)) in drive.lanes[..L::WIDTH].iter().enumerate() {
                value.set_lane(
                    lane,
                    source.outlet.scale * self.strength.unwrap_or(1.0) * segment.value(point.time.lane(lane)),
                );
            }
            flow[drive.rows[0] as usize] += value;
            flow[drive.rows[1] as usize] -= value;
        }
        self.formulas.evaluate(point, flow);
        if self.strength.is_some() {
            self.resting.apply(point.state, flow);
        }
    }
}

impl<L: Lanes> Trade for Circuit<L> {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        trade!(self, other, lanes: conductive, inertial, resting, formulas, banks);
        for (ours, theirs) in self.drives.iter_mut().zip(&mut other.drives) {
            std::mem::swap(&mut ours.lanes[lanes[0]], &mut theirs.lanes[lanes[1]]);
        }
    }
}

impl<L: Lanes> System<L> for Circuit<L> {
    fn layout(&self) -> &Rc<Layout> {
        &self.layout
    }

    fn mass(&self) -> &Vector<L> {
        &self.inertial.matrix
    }

    fn accumulate(&mut self, point: Point<L>, residual: &mut Residual<L>) {
        kernel!(L, {
            self.begin(point, residual);
            self.banks.accumulate(point.state, residual);
        });
    }

    fn linearize(&mut self, point: Point<L>, limiting: Limiting, found: &mut Linearization<L>) {
        kernel!(L, {
            found.residual.flow.clear();
            self.begin(point, &mut found.residual);
            found.limited = L::splat(0.0);
            found.conductance.packs.copy_from_slice(&self.conductive.matrix.packs);
            if self.strength.is_some() {
                for (total, added) in found.conductance.packs.iter_mut().zip(&self.resting.matrix.packs) {
                    *total += *added;
                }
            }
            if !self.layout.charge_places.is_empty() {
                found.residual.charge.clear();
                found.capacitance.clear();
            }
            if self.layout.is_driven {
                found.drift.clear();
                for Drive { rows, lanes } in &self.drives {
                    let slope = L::from_fn(|lane| {
                        lanes[lane].0.outlet.scale * lanes[lane].1.slope(point.time.lane(lane))
                    });
                    found.drift[rows[0] as usize] += slope;
                    found.drift[rows[1] as usize] -= slope;
                }
            }
            self.formulas.differentiate(found);
        });
        self.banks.linearize(point.state, limiting, found);
    }

    fn distrust(&mut self, last: &[L]) -> L {
        kernel!(L, { self.banks.distrust(last).max(self.formulas.distrust(last)) })
    }

    fn enter(&mut self, lane: usize, time: f64) -> Stretch {
        let mut stretch = Stretch { until: f64::INFINITY, jumped: false, longest_step: f64::INFINITY };
        for (source, segment) in self.drives.iter_mut().map(|drive| &mut drive.lanes[lane]) {
            if time == f64::NEG_INFINITY {
                *segment = Segment::steady(source.wave.initial_value(), 0.0);
            } else if segment.until <= time {
                let before = std::mem::replace(segment, Wave::segment(&source.wave, time));
                stretch.jumped |= before.jumps_to(segment, time);
            }
            stretch.until = stretch.until.min(segment.until);
            stretch.longest_step = stretch.longest_step.min(segment.longest_step());
        }
        stretch
    }

    /// Inputs are numbered as the netlist's elements are.
    fn hold_inputs(&mut self, levels: &[(usize, f64)]) {
        for (source, segment) in self.drives.iter_mut().flat_map(|drive| &mut drive.lanes) {
            let listed =
                levels.iter().find(|(element, _)| source.element == Some(*element)).map(|(_, level)| *level);
            *segment = Segment::steady(listed.unwrap_or_else(|| source.resting_level()), f64::INFINITY);
        }
    }

    fn set_resting(&mut self, strength: Option<f64>) {
        self.strength = strength;
    }
}
