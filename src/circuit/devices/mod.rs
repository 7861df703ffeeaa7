//! Semiconductor devices, one file each. A device's currents and charges are written once, generic over
//! [`Real`], which gives both their values and their derivatives for any number of lanes.

mod bipolar;
mod diode;
mod ekv;
mod jfet;
mod junction;
mod mosfet;

use super::assembly::Assembly;
use super::bank::Bank;
use crate::lanes::{Lanes, Real, Trade, kernel, trade};
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;
use crate::solver::{Limiting, Linearization, Pattern, Residual};
pub(crate) use junction::thermal_voltage;

/// A device has `N` ports, each between one terminal and a reference terminal that they share.
pub(super) trait Ports<P: Lanes, const N: usize> {
    /// The current through each port and the charge on it, both in the direction of its voltage.
    fn evaluate<T: Real<P>>(&self, voltages: [T; N]) -> ([T; N], [T; N]);
    /// Voltages as near to `wanted` as Newton's method can safely go from `last`.
    fn limit(&self, wanted: [P; N], last: [P; N]) -> [P; N];
    /// How fast, per volt, the exponent of each port's current changes, where that current is not cut off.
    fn steepness(&self, voltages: [P; N]) -> [P; N];
    /// Voltages at which the device just conducts.
    fn brink(&self) -> [P; N];
}

/// Coefficients in plain numbers, several sets of which can be packed into lanes.
pub(super) trait Coefficients: 'static {
    type Packed<P: Lanes>: Trade + 'static;
    fn pack<P: Lanes>(sets: &[&Self]) -> Self::Packed<P>;
}

/// Declares a struct of coefficients: single numbers first, and after a semicolon other such structs.
macro_rules! coefficients {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident),* $(; $($group:ident: $kind:ident),+)? $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(in crate::circuit) struct $name<P> {
            $($(#[$field_doc])* pub $field: P,)*
            $($(pub $group: $kind<P>,)+)?
        }

        impl<P: Lanes> $crate::lanes::Trade for $name<P> {
            fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
                $(self.$field.trade(&mut other.$field, lanes);)*
                $($(self.$group.trade(&mut other.$group, lanes);)+)?
            }
        }

        impl $crate::circuit::devices::Coefficients for $name<f64> {
            type Packed<P: Lanes> = $name<P>;

            fn pack<P: Lanes>(sets: &[&Self]) -> $name<P> {
                $name {
                    $($field: $crate::circuit::devices::gather(sets, |set| set.$field),)*
                    $($($group: $kind::pack(&sets.iter().map(|set| &set.$group).collect::<Vec<_>>()),)+)?
                }
            }
        }
    };
}
use coefficients;

#[inline(never)]
pub(super) fn gather<S, P: Lanes>(sets: &[S], field: fn(&S) -> f64) -> P {
    P::from_fn(|lane| field(&sets[lane]))
}

/// How a device is connected. Port `k` has the voltage `polarity * (x[terminals[k]] - x[reference])`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wiring<const N: usize> {
    pub terminals: [u32; N],
    pub reference: u32,
    pub polarity: f64,
    pub has_charge: bool,
}

impl<const N: usize> Wiring<N> {
    /// The terminals and then the reference.
    pub fn slots(&self) -> impl Iterator<Item = u32> + Clone {
        self.terminals.into_iter().chain([self.reference])
    }

    /// Every pair of them, row by row.
    pub fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        self.slots().flat_map(|row| self.slots().map(move |column| (row, column)))
    }
}

pub(super) type Placed<D, const N: usize> = (Wiring<N>, D);

macro_rules! device_lists {
    ($($list:ident: $device:ty, $ports:literal;)+) => {
        #[derive(Default)]
        pub(super) struct Devices {
            $($list: Vec<Placed<$device, $ports>>,)+
        }

        impl Devices {
            pub fn is_empty(&self) -> bool {
                $(self.$list.is_empty())&&+
            }

            /// Whether none of them can amplify.
            pub fn are_passive(&self) -> bool {
                self.diodes.len() == [$(self.$list.len()),+].iter().sum::<usize>()
            }

            pub fn is_wired_like(&self, other: &Self) -> bool {
                $(self.$list.iter().map(|placed| placed.0).eq(other.$list.iter().map(|placed| placed.0)))&&+
            }

            /// Calls `visit` with each place in the Jacobian that a device fills, and whether it stores charge.
            pub fn visit_places(&self, mut visit: impl FnMut((u32, u32), bool)) {
                $(for (wiring, _) in &self.$list {
                    wiring.places().for_each(|place| visit(place, wiring.has_charge));
                })+
            }
        }

        /// The devices of every lane, packed.
        pub(super) struct Banks<L: Lanes> {
            $($list: Bank<L, <$device as Coefficients>::Packed<L::Pack>, $ports>,)+
        }

        impl<L: Lanes> Trade for Banks<L> {
            fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
                trade!(self, other, lanes: $($list),+);
            }
        }

        impl<L: Lanes> Banks<L> {
            /// From one set of devices a lane.
            pub fn new(lanes: &[&Devices], pattern: &Pattern) -> Self {
                Self { $($list: Bank::new(&lanes.iter().map(|devices| &devices.$list[..]).collect::<Vec<_>>(), pattern),)+ }
            }

            #[inline(always)]
            pub fn accumulate(&self, state: &[L], residual: &mut Residual<L>) {
                $(self.$list.accumulate(state, residual);)+
            }

            #[inline(always)]
            pub fn distrust(&self, last: &[L]) -> L {
                L::splat(0.0)$(.max(self.$list.distrust(last)))+
            }

            pub fn linearize(&mut self, state: &[L], limiting: Limiting, found: &mut Linearization<L>) {
                $(if !self.$list.is_empty() {
                    kernel!(L, { self.$list.linearize(state, limiting, found) });
                })+
            }
        }
    };
}

device_lists! {
    diodes: diode::Diode<f64>, 1;
    bipolars: bipolar::Bipolar<f64>, 2;
    base_resistances: bipolar::BaseResistance<f64>, 3;
    delays: bipolar::Delay<f64>, 3;
    mosfets: mosfet::Mosfet<f64>, 3;
    ekvs: ekv::Ekv<f64>, 3;
    jfets: jfet::Jfet<f64>, 2;
}

impl Devices {
    /// Whether any is meant to have a conducting junction. Those of field-effect transistors stay reversed.
    pub fn have_junctions(&self) -> bool {
        !self.bipolars.is_empty() || self.diodes.iter().any(|(_, diode)| diode.forward.saturation > 0.0)
    }
}

/// Adds a semiconductor element whose terminals are at `slots`.
pub(super) fn place(assembly: &mut Assembly, element: &Resolved, slots: &[u32]) {
    let part = element.item("part").expect("a checked device has its part");
    let temperature = junction::Temperature {
        actual: element.optional("temperature").unwrap_or(assembly.temperature),
        nominal: part
            .schema
            .index("tnom")
            .and_then(|_| part.optional("tnom"))
            .unwrap_or(assembly.nominal_temperature),
    };
    match element.kind() {
        Kind::Diode => diode::place(assembly, element, part, temperature, slots),
        Kind::Transistor => bipolar::place(assembly, element, part, temperature, slots),
        Kind::Mosfet if matches!(part.kind(), Kind::NmosEkv | Kind::PmosEkv) => {
            ekv::place(assembly, element, part, temperature, slots)
        }
        Kind::Mosfet => mosfet::place(assembly, element, part, temperature, slots),
        _ => jfet::place(assembly, element, part, temperature, slots),
    }
}

/// `1 / value`, where zero stands for infinity as it does in SPICE.
fn inverse_or_off(value: f64) -> f64 {
    if value == 0.0 { 0.0 } else { value.recip() }
}
