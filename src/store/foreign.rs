//! Numbers from any HDF5 file.

use std::path::Path;

use super::backend::{Fallible, ROOT, chosen};
use crate::memory::shortage;

/// The width and the numbers of a dataset whose first axis counts the rows.
pub(crate) fn read_matrix(file: &Path, dataset: &str) -> Fallible<(usize, Vec<f64>)> {
    let source = chosen::open(file)?;
    let shape = source.describe(dataset).map_err(|_| {
        let members = source.members(ROOT).unwrap_or_default().join(", ");
        format!("this names no dataset; add one to the file's name after a slash. The file holds: {members}")
    })?;
    let (shape, count) = (&shape.shape, shape.shape.iter().map(|length| *length as f64).product::<f64>());
    if shape.is_empty() || count == 0.0 {
        return Err("the dataset has no rows of numbers".into());
    }
    if let Some(shortage) = shortage(16.0 * count) {
        return Err(format!("the dataset needs {shortage}").into());
    }
    Ok((shape[1..].iter().product(), source.read(dataset, &vec![0; shape.len()], shape, false)?))
}
