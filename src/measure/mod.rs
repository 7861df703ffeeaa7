//! Streaming measures. They see pieces of signals, and never where those came from.

mod outcome;

pub use outcome::{Outcome, Reading, Series};
