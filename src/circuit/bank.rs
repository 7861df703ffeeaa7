//! All the devices of one kind, evaluated a register at a time.
//!
//! In a batch a register holds one device in every lane; in a single run it holds several devices. Either way
//! they add to the equations in the same order, so the bits are the same.

use super::devices::{Coefficients, Placed, Ports, gather};
use crate::lanes::{Dual, Lanes, Trade, trade};
use crate::solver::{Limiting, Linearization, Pattern, Residual};

/// The most devices that share a register.
const GROUP: usize = 4;
/// The most terminals that a device has.
const TERMINALS: usize = 4;

struct Group<L: Lanes, D, const N: usize> {
    coefficients: D,
    polarity: L::Pack,
    /// The port voltages of the last linearization.
    last: [L::Pack; N],
    /// The slots of each device: its terminals, then its reference. Spare places repeat the last device.
    slots: [[u32; TERMINALS]; GROUP],
    /// One more than the highest of them.
    reach: usize,
    count: usize,
    has_charge: bool,
    /// Each derivative that belongs in the Jacobian: its index there, and its row, column and device here.
    stamps: Vec<(u32, u8)>,
}

pub(super) struct Bank<L: Lanes, D, const N: usize> {
    groups: Vec<Group<L, D, N>>,
}

impl<L: Lanes, D, const N: usize> Bank<L, D, N> {
    /// From one list for each lane, all wired alike.
    pub fn new<C: Coefficients<Packed<L::Pack> = D>>(lanes: &[&[Placed<C, N>]], pattern: &Pattern) -> Self {
        let total = lanes[0].len();
        let group = |first: usize| {
            let count = L::PER_PACK.min(total - first);
            let device = |part: usize| first + part.min(count - 1);
            let members: Vec<_> =
                (0..L::Pack::WIDTH).map(|at| &lanes[at % L::WIDTH][device(at / L::WIDTH)]).collect();
            let (mut slots, mut stamps) = ([[0; TERMINALS]; GROUP], Vec::new());
            for (part, slots) in slots.iter_mut().enumerate() {
                let wiring = &lanes[0][device(part)].0;
                slots.iter_mut().zip(wiring.slots()).for_each(|(place, slot)| *place = slot);
                for (at, (row, column)) in wiring.places().enumerate().filter(|_| part < count) {
                    let source = (at / (N + 1) * TERMINALS + at % (N + 1)) * GROUP + part;
                    stamps.push((pattern.index(row, column), source as u8));
                }
            }
            stamps.retain(|(index, _)| (*index as usize) < pattern.count());
            Group {
                coefficients: C::pack::<L::Pack>(&members.iter().map(|placed| &placed.1).collect::<Vec<_>>()),
                polarity: gather(&members, |placed| placed.0.polarity),
                last: [L::Pack::splat(0.0); N],
                reach: slots.as_flattened().iter().max().map_or(0, |slot| *slot as usize + 1),
                slots,
                count,
                has_charge: members.iter().any(|placed| placed.0.has_charge),
                stamps,
            }
        };
        Self { groups: (0..total).step_by(L::PER_PACK).map(group).collect() }
    }
}

impl<L: Lanes, D: Trade, const N: usize> Trade for Bank<L, D, N> {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        for (ours, theirs) in self.groups.iter_mut().zip(&mut other.groups) {
            trade!(ours, theirs, lanes: coefficients, last);
        }
    }
}

impl<L: Lanes, D, const N: usize> Group<L, D, N> {
    #[inline(always)]
    fn terminal(&self, state: &[L], terminal: usize) -> L::Pack {
        assert!(self.reach <= state.len());
        L::pack(
            #[inline(always)]
            // SAFETY: every slot is below `reach`. One check for the group stands in for one a terminal.
            |part| unsafe { *state.get_unchecked(self.slots[part][terminal] as usize) },
        )
    }

    #[inline(always)]
    fn voltages(&self, state: &[L]) -> [L::Pack; N] {
        let mut voltages = [self.terminal(state, N); N];
        for (port, voltage) in voltages.iter_mut().enumerate() {
            *voltage = (self.terminal(state, port) - *voltage) * self.polarity;
        }
        voltages
    }

    /// Adds each port's value to its terminal's row, and takes their sum from the reference's.
    #[inline(always)]
    fn scatter(&self, ports: [L::Pack; N], rows: &mut [L]) {
        assert!(self.reach <= rows.len());
        let mut values = [L::Pack::splat(0.0); TERMINALS];
        for port in 0..N {
            values[port] = ports[port] * self.polarity;
            values[N] -= values[port];
        }
        for part in 0..L::PER_PACK {
            if part < self.count {
                for (slot, value) in self.slots[part][..=N].iter().zip(&values) {
                    // SAFETY: as in `terminal`.
                    let row = unsafe { rows.get_unchecked_mut(*slot as usize) };
                    *row += L::unpack(value, part);
                }
            }
        }
    }

    /// Stamps the slopes into `matrix`, and adds to `rows` the values carried along them by `shift`.
    #[inline(always)]
    fn stamp(
        &self,
        ports: [Dual<L::Pack, N>; N],
        shift: Option<[L::Pack; N]>,
        rows: &mut [L],
        matrix: &mut [L],
    ) {
        let zero = L::Pack::splat(0.0);
        let (mut slopes, mut values) = ([[zero; TERMINALS]; TERMINALS], [zero; N]);
        for (row, port) in ports.iter().enumerate() {
            values[row] = port.value;
            for (column, slope) in port.slopes.into_iter().enumerate() {
                if let Some(shift) = shift {
                    values[row] += slope * shift[column];
                }
                slopes[row][column] = slope;
                slopes[row][N] -= slope;
                slopes[N][column] -= slope;
                slopes[N][N] += slope;
            }
        }
        self.scatter(values, rows);
        for &(index, source) in &self.stamps {
            let source = source as usize % (TERMINALS * TERMINALS * GROUP);
            matrix[index as usize] += L::unpack(&slopes.as_flattened()[source / GROUP], source % GROUP);
        }
    }
}

impl<L: Lanes, D: Ports<L::Pack, N>, const N: usize> Bank<L, D, N> {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    #[inline(always)]
    pub fn accumulate(&self, state: &[L], residual: &mut Residual<L>) {
        for group in &self.groups {
            let (currents, charges) = group.coefficients.evaluate(group.voltages(state));
            group.scatter(currents, &mut residual.flow);
            if group.has_charge {
                group.scatter(charges, &mut residual.charge);
            }
        }
    }

    /// No stage can move a conducting junction back by much more than a thermal voltage, which is nothing beside
    /// a swing of hundreds of volts, so a diode that should have turned off would otherwise pass for accurate.
    #[inline(always)]
    pub fn distrust(&self, last: &[L]) -> L {
        /// In thermal voltages.
        const SETTLED: f64 = 0.1;
        let mut largest = L::Pack::splat(0.0);
        for group in &self.groups {
            let (steepness, changes) = (group.coefficients.steepness(group.last), group.voltages(last));
            for port in 0..N {
                largest = largest.max((steepness[port] * changes[port]).abs() * (1.0 / SETTLED));
            }
        }
        L::greatest(largest)
    }

    #[inline(always)]
    pub fn linearize(&mut self, state: &[L], limiting: Limiting, found: &mut Linearization<L>) {
        for group in &mut self.groups {
            let wanted = group.voltages(state);
            group.last = match limiting {
                Limiting::Off => wanted,
                Limiting::Cold => group.coefficients.brink(),
                Limiting::On => group.coefficients.limit(wanted, group.last),
            };
            let (mut inputs, mut shift) = ([Dual::input(0, wanted[0]); N], wanted);
            for port in 0..N {
                inputs[port] = Dual::input(port, group.last[port]);
                shift[port] -= group.last[port];
                for part in 0..if limiting == Limiting::Off { 0 } else { L::PER_PACK } {
                    found.limited += L::unpack(&shift[port], part).abs();
                }
            }
            let shift = (limiting != Limiting::Off).then_some(shift);
            let (currents, charges) = group.coefficients.evaluate(inputs);
            group.stamp(currents, shift, &mut found.residual.flow, &mut found.conductance);
            if group.has_charge {
                group.stamp(charges, shift, &mut found.residual.charge, &mut found.capacitance);
            }
        }
    }
}
