//! Reading with rust-hdf5.

use std::path::Path;

use rust_hdf5::{Complex64, DatatypeMessage, H5Attribute, H5File};

use super::wide;
use crate::store::backend::{Attributes, Description, Fallible, Source, Value};

struct File(H5File);

pub(crate) fn open(path: &Path) -> Fallible<Box<dyn Source>> {
    Ok(Box::new(File(H5File::options().no_locking().open(path)?)))
}

fn attributes(
    names: Vec<String>,
    open: impl Fn(&str) -> rust_hdf5::Result<H5Attribute>,
) -> Fallible<Attributes> {
    let mut list = Vec::new();
    for name in names {
        let attribute = open(&name)?;
        let value = match (attribute.datatype()?, attribute.shape()?.len()) {
            (DatatypeMessage::FloatingPoint { size: 8, .. }, 0) => Value::Number(attribute.read_numeric()?),
            (DatatypeMessage::FixedPoint { size: 8, .. }, 0) => Value::Count(attribute.read_numeric_as()?[0]),
            (DatatypeMessage::VarLenString { .. }, 0) => Value::Text(attribute.read_string()?),
            (DatatypeMessage::VarLenString { .. }, 1) => Value::Texts(attribute.read_strings()?),
            _ => continue,
        };
        list.push((name, value));
    }
    Ok(Attributes(list))
}

impl Source for File {
    fn members(&self, group: &str) -> Fallible<Vec<String>> {
        Ok(self.0.root_group().group(group)?.link_names()?)
    }

    fn attributes(&self, group: &str) -> Fallible<Attributes> {
        let group = self.0.root_group().group(group)?;
        attributes(group.attr_names()?, |name| group.attr(name))
    }

    fn describe(&self, dataset: &str) -> Fallible<Description> {
        let dataset = self.0.dataset(dataset)?;
        let names = dataset.attr_names()?;
        Ok(Description {
            shape: dataset.shape()?.into_iter().map(usize::try_from).collect::<Result<_, _>>()?,
            is_scale: names.iter().any(|name| name == "CLASS"),
            attributes: attributes(names, |name| dataset.attr(name))?,
        })
    }

    fn text(&self, dataset: &str) -> Fallible<String> {
        Ok(self.0.dataset(dataset)?.read_strings()?.concat())
    }

    fn read_counts(&self, dataset: &str, start: usize, count: usize) -> Fallible<Vec<u64>> {
        Ok(self.0.dataset(dataset)?.read_numeric_slice_as(&wide(&[start]), &wide(&[count]))?)
    }

    fn read(&self, dataset: &str, start: &[usize], count: &[usize], complex: bool) -> Fallible<Vec<f64>> {
        let (dataset, start, count) = (self.0.dataset(dataset)?, wide(start), wide(count));
        Ok(if count.is_empty() {
            dataset.read_numeric_as()?
        } else if complex {
            let values = dataset.read_slice::<Complex64>(&start, &count)?;
            values.into_iter().flat_map(|value| [value.re, value.im]).collect()
        } else {
            match dataset.datatype()? {
                DatatypeMessage::FixedPoint { .. } => dataset
                    .read_numeric_slice_as::<i64>(&start, &count)?
                    .into_iter()
                    .map(|whole| whole as f64)
                    .collect(),
                // This is how h5py stores truth values.
                DatatypeMessage::Enum { .. } => {
                    dataset.read_slice::<i8>(&start, &count)?.into_iter().map(f64::from).collect()
                }
                _ => dataset.read_numeric_slice_as(&start, &count)?,
            }
        })
    }
}
