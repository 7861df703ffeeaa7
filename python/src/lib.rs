//! `astable._native`: the library's calls, one for one. The package around it makes them Python's own.

mod call;
mod stored;
mod studies;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::stored::File;
    #[pymodule_export]
    use crate::studies::{Model, Report, apply, compare, measure, merge, test_claims};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| astable::cli::main(program, arguments))
    }
}
