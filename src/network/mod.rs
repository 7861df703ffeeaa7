//! Populations of neurons: stepped on a clock, or unfolded into one system of equations.

mod budget;
mod cells;
mod chance;
mod clock;
mod engine;
mod events;
mod exchange;
mod fixed;
mod flags;
mod kicks;
mod machine;
mod plan;
mod plasticity;
mod rates;
mod recipe;
mod scheme;
mod synapses;
mod terms;
mod unfold;
mod wiring;

pub(crate) use clock::Clock;
pub(crate) use engine::{Circuits, Fault, Listener, States};
pub(crate) use events::put_events_on_clock;
pub(crate) use fixed::check_fixed_values;
pub(crate) use plan::Plan;
pub(crate) use unfold::{first_values, fixed_weights, need_for_clock, unfold};
