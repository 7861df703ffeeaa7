mod integration;
mod mistakes;
mod repeatability;
mod rivalry;
mod spiking;
mod wiring;
