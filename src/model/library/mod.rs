//! The neurons and synapses that ship with the program. They are read like a user's, and copied into any model
//! that names them.

macro_rules! library {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!($name, ".ron")))),+] };
}

pub(crate) const NEURONS: &[(&str, &str)] = library!(
    "linear_threshold",
    "sigmoid",
    "wilson_cowan",
    "lif_delta",
    "lif_current",
    "lif_conductance",
    "adex",
    "izhikevich",
    "hodgkin_huxley",
    "poisson"
);

pub(crate) const SYNAPSES: &[(&str, &str)] = library!("stdp", "depressing");

pub(super) fn neuron_names<'a>() -> impl Iterator<Item = &'a str> {
    NEURONS.iter().map(|(name, _)| *name)
}

pub(super) fn synapse_names<'a>() -> impl Iterator<Item = &'a str> {
    SYNAPSES.iter().map(|(name, _)| *name)
}
