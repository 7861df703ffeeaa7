//! XPPAUT's `.ode` files, with the meaning that xppaut 6.11 gives them.
//!
//! Reading has three stages: [`lines`] joins continued lines and expands arrays, [`outline`] sorts them into
//! declarations, and [`reader`] translates those once every name is known.

mod formula;
mod lines;
mod names;
mod options;
mod outline;
mod reader;
mod sums;
mod write;

pub(super) use reader::read;
pub(super) use write::write;

use crate::error::{Mistake, Span};

/// What was read from a line, or the first mistake in it.
type Parsed<T = ()> = Result<T, Mistake>;

fn unsupported(span: Span, construct: &str) -> Mistake {
    Mistake::new(span, format!("astable does not support {construct}"))
}
