//! The back end over rust-hdf5, which needs nothing but cargo.

use std::path::Path;

use rust_hdf5::format::messages::datatype::{CompoundMember, ReferenceKind};
use rust_hdf5::{Complex64, DatatypeMessage, H5Attribute, H5Dataset, H5File, H5Type, VarLenUnicode};

use super::{Attributes, Chunking, DEFLATE_LEVEL, Data, Description, Fallible, Sink, Source, Value};

/// The library rewrites a scale's list of its datasets at every attachment, which is quadratic, so the list is
/// emptied at this length. Readers go from a dataset to its scales, and never need the way back.
const MOST_BACK_REFERENCES: usize = 128;

pub(crate) struct File(H5File);

pub(crate) struct Dataset {
    handle: H5Dataset,
    back_references: usize,
}

impl From<H5Dataset> for Dataset {
    fn from(handle: H5Dataset) -> Self {
        Self { handle, back_references: 0 }
    }
}

/// An entry of a scale's `REFERENCE_LIST`: an address, an axis and padding.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct BackReference([u8; 16]);

// SAFETY: it is sixteen plain bytes, valid whatever they hold, and the type described is as wide.
unsafe impl H5Type for BackReference {
    fn hdf5_type() -> DatatypeMessage {
        let member = |name: &str, offset, datatype| CompoundMember { name: name.into(), offset, datatype };
        let address = DatatypeMessage::Reference { size: 8, kind: ReferenceKind::Object1 };
        let members =
            vec![member("dataset", 0, address), member("dimension", 8, DatatypeMessage::u32_type())];
        DatatypeMessage::compound(Self::element_size() as u32, members)
    }

    fn element_size() -> usize {
        size_of::<Self>()
    }
}

fn wide(sizes: &[usize]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}

impl Sink for File {
    type Dataset = Dataset;

    fn create(path: &Path) -> Fallible<Self> {
        Ok(Self(H5File::options().no_locking().track_order(true).track_times(false).create(path)?))
    }

    fn group(&mut self, path: &str) -> Fallible {
        Ok(self.0.create_group(path).map(drop)?)
    }

    fn annotate(&mut self, group: &str, name: &str, value: &Value) -> Fallible {
        let group = self.0.root_group().group(group)?;
        Ok(match value {
            Value::Number(number) => group.set_attr_numeric(name, number),
            Value::Count(count) => group.set_attr_numeric(name, count),
            Value::Text(text) => group.set_attr_string(name, text),
            Value::Texts(texts) => {
                group.set_attr_string_array(name, &texts.iter().map(String::as_str).collect::<Vec<_>>())
            }
        }?)
    }

    fn text(&mut self, path: &str, text: &str) -> Fallible {
        Ok(self.0.write_vlen_strings_nd(path, &[text], &[]).map(drop)?)
    }

    fn contiguous(&mut self, path: &str, shape: &[usize], data: Data) -> Fallible<Dataset> {
        let (datatype, bytes) = match data {
            Data::Real(values) => (f64::hdf5_type(), bytemuck::cast_slice(values)),
            Data::Complex(values) => (Complex64::hdf5_type(), bytemuck::cast_slice(values)),
            Data::Integers(values) => (i64::hdf5_type(), bytemuck::cast_slice(values)),
        };
        let dataset = self.0.new_dataset::<u8>().datatype(datatype).shape(wide(shape)).create(path)?;
        dataset.write_raw_bytes(bytes)?;
        Ok(dataset.into())
    }

    fn chunked(&mut self, path: &str, chunking: &Chunking) -> Fallible<Dataset> {
        let shape = wide(&chunking.shape);
        let limits: Vec<_> = shape[..shape.len() - 1].iter().copied().map(Some).chain([None]).collect();
        let plain = self.0.new_dataset::<f64>().shape(shape).max_shape(&limits).chunk(&wide(&chunking.chunk));
        let typed = if chunking.complex {
            plain.datatype(Complex64::hdf5_type())
        } else {
            plain.fill_value(f64::NAN)
        };
        let builder = if chunking.compress { typed.shuffle_deflate(DEFLATE_LEVEL.into()) } else { typed };
        Ok(builder.create(path)?.into())
    }

    fn write_chunk(
        &mut self,
        dataset: &Dataset,
        chunking: &Chunking,
        place: &[usize],
        values: &[f64],
    ) -> Fallible {
        // Both calls bypass the library's chunk cache, which would grow to 8 MB for each dataset.
        match place {
            [index] => dataset.handle.write_chunk(*index as u64, bytemuck::cast_slice(values))?,
            _ => dataset.handle.write_chunk_at(&wide(place), bytemuck::cast_slice(values))?,
        }
        Ok(dataset.handle.set_extent(&wide(&chunking.shape))?)
    }

    fn label(&mut self, dataset: &Dataset, name: &str, text: &str) -> Fallible {
        Ok(dataset.handle.new_attr::<VarLenUnicode>().create(name)?.write_string(text)?)
    }

    fn make_scale(&mut self, dataset: &mut Dataset, name: &str) -> Fallible {
        Ok(dataset.handle.set_scale(Some(name))?)
    }

    fn attach(&mut self, dataset: &Dataset, scales: &mut [Dataset]) -> Fallible {
        for (axis, scale) in scales.iter_mut().enumerate() {
            if scale.back_references == MOST_BACK_REFERENCES {
                let list = scale.handle.new_attr::<BackReference>().shape([0]).create("REFERENCE_LIST")?;
                list.write_array::<BackReference>(&[])?;
                scale.back_references = 0;
            }
            dataset.handle.attach_scale(axis, &scale.handle)?;
            scale.back_references += 1;
        }
        Ok(())
    }

    fn close(self) -> Fallible {
        Ok(self.0.close_no_sync()?)
    }
}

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

    fn read(&self, dataset: &str, start: &[usize], count: &[usize], complex: bool) -> Fallible<Vec<f64>> {
        let (dataset, start, count) = (self.0.dataset(dataset)?, wide(start), wide(count));
        Ok(if count.is_empty() {
            dataset.read_numeric_as()?
        } else if complex {
            let values = dataset.read_slice::<Complex64>(&start, &count)?;
            values.into_iter().flat_map(|value| [value.re, value.im]).collect()
        } else {
            dataset.read_numeric_slice_as(&start, &count)?
        })
    }
}
