//! Circuits as systems of equations, by modified nodal analysis. Nothing here knows a file format.

mod assembly;
mod bank;
mod devices;
mod elements;
mod formula;
mod interface;
mod linear;
mod quantities;
mod system;
#[cfg(test)]
mod tests;
mod topology;

pub(crate) use assembly::Assembly;
pub(crate) use devices::thermal_voltage;
pub(crate) use interface::FinalState;
pub(crate) use topology::Topology;
