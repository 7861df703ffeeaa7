//! SPICE decks, with the meaning and the defaults that ngspice gives them.
//!
//! Reading has three stages: [`deck`] splits the files into cards, [`outline`] sorts those into subcircuits and
//! definitions, and [`reader`] translates the circuit and whatever it uses. Names, ranges and recursion are
//! checked later, as for any model.

mod algebra;
mod command;
mod control;
mod controlled;
mod deck;
mod element;
mod expression;
mod function;
mod measure;
mod notes;
mod number;
mod options;
mod outline;
mod part;
mod passive;
mod reader;
mod signal;
mod step;
mod text;
mod wave;
mod write;

#[cfg(test)]
mod tests;

pub(super) use deck::decode;
pub(super) use reader::read;
pub(crate) use write::cannot;
pub(super) use write::write;

/// What was read from a card, or the first mistake in it.
type Parsed<T = ()> = Result<T, crate::error::Mistake>;
