//! The back end over the HDF Group's C library.
//!
//! The `hdf5` crate has no dimension scales, so their four attributes are written here: `CLASS`, `NAME` and
//! `REFERENCE_LIST` on a scale, and `DIMENSION_LIST` on each dataset that uses it.

use std::path::Path;

use hdf5::plist::group_create::{AttrCreationOrder, LinkCreationOrder};
use hdf5::types::{FloatSize, IntSize, TypeDescriptor, VarLenArray, VarLenUnicode};
use hdf5::{Extent, H5Type, Hyperslab, IndexType, IterationOrder, Location, ObjectReference1, SliceOrIndex};
use hdf5_sys::h5a::H5Awrite;
use hdf5_sys::h5t::{H5T_str_t, H5Tset_strpad};
use ndarray::{ArrayViewD, IxDyn};

use super::{Attributes, Chunking, DEFLATE_LEVEL, Data, Description, Fallible, Sink, Source, Value};

pub(crate) struct File {
    handle: hdf5::File,
    /// Each scale's path, and the datasets that it is attached to.
    scales: Vec<(String, Vec<BackReference>)>,
}

pub(crate) struct Dataset {
    handle: hdf5::Dataset,
    path: String,
    /// Its place among the file's scales, if it is one.
    scale: Option<usize>,
}

/// With the field names that h5py takes for a complex number.
#[derive(Clone, Copy, H5Type)]
#[repr(C)]
struct Complex {
    r: f64,
    i: f64,
}

#[derive(Clone, Copy, H5Type)]
#[repr(C)]
struct BackReference {
    dataset: ObjectReference1,
    dimension: u32,
}

fn complex(parts: &[f64]) -> Vec<Complex> {
    parts.as_chunks().0.iter().map(|&[r, i]| Complex { r, i }).collect()
}

fn scalar<T: H5Type>(owner: &Location, name: &str, value: &T) -> Fallible {
    Ok(owner.new_attr::<T>().create(name)?.write_scalar(value)?)
}

fn list<T: H5Type>(owner: &Location, name: &str, values: &[T]) -> Fallible {
    Ok(owner.new_attr::<T>().shape(values.len()).create(name)?.write_raw(values)?)
}

fn attribute(owner: &Location, name: &str, value: &Value) -> Fallible {
    match value {
        Value::Number(number) => scalar(owner, name, number),
        Value::Count(count) => scalar(owner, name, count),
        Value::Text(text) => scalar(owner, name, &text.parse::<VarLenUnicode>()?),
        Value::Texts(texts) => {
            let texts = texts.iter().map(|text| text.parse()).collect::<Result<Vec<VarLenUnicode>, _>>()?;
            list(owner, name, &texts)
        }
    }
}

/// The scale attributes are C strings of a fixed width, which the crate's own string types are not.
fn c_string(owner: &Location, name: &str, text: &str) -> Fallible {
    let bytes = [text.as_bytes(), &[0]].concat();
    let datatype = hdf5::Datatype::from_descriptor(&TypeDescriptor::FixedAscii(bytes.len()))?;
    hdf5::sync::sync(|| {
        // SAFETY: the library's lock is held, and the datatype is open and ours alone.
        hdf5::h5check(unsafe { H5Tset_strpad(datatype.id(), H5T_str_t::H5T_STR_NULLTERM) })?;
        let attribute = owner.new_attr_builder().empty_as(&datatype).create(name)?;
        // SAFETY: as above; the attribute is one element of that type, which is as wide as `bytes`.
        hdf5::h5check(unsafe { H5Awrite(attribute.id(), datatype.id(), bytes.as_ptr().cast()) })?;
        Ok(())
    })
}

fn selection(start: &[usize], count: &[usize]) -> Hyperslab {
    let ranges = start.iter().zip(count).map(|(&start, count)| SliceOrIndex::from(start..start + count));
    ranges.collect::<Vec<_>>().into()
}

impl File {
    fn filled<T: H5Type>(&self, path: &str, shape: &[usize], values: &[T]) -> Fallible<hdf5::Dataset> {
        let dataset = self.builder::<T>().shape(shape).create(path)?;
        dataset.write_raw(values)?;
        Ok(dataset)
    }

    fn builder<T: H5Type>(&self) -> hdf5::DatasetBuilderEmpty {
        self.handle.new_dataset::<T>().obj_track_times(false).attr_creation_order(AttrCreationOrder::Indexed)
    }
}

impl Sink for File {
    type Dataset = Dataset;

    fn create(path: &Path) -> Fallible<Self> {
        let handle = hdf5::File::with_options()
            .with_fapl(|access| access.libver_v18().chunk_cache(1, 0, 1.0))
            .with_fcpl(|creation| {
                creation
                    .obj_track_times(false)
                    .link_creation_order(LinkCreationOrder::Indexed)
                    .attr_creation_order(AttrCreationOrder::Indexed)
            })
            .create(path)?;
        Ok(Self { handle, scales: Vec::new() })
    }

    fn group(&mut self, path: &str) -> Fallible {
        let builder = self.handle.create_group_builder().obj_track_times(false).with_gcpl(|creation| {
            creation
                .link_creation_order(LinkCreationOrder::Indexed)
                .attr_creation_order(AttrCreationOrder::Indexed)
        });
        Ok(builder.create(path).map(drop)?)
    }

    fn annotate(&mut self, group: &str, name: &str, value: &Value) -> Fallible {
        attribute(&*self.handle.group(group)?, name, value)
    }

    fn text(&mut self, path: &str, text: &str) -> Fallible {
        self.filled(path, &[], &[text.parse::<VarLenUnicode>()?]).map(drop)
    }

    fn contiguous(&mut self, path: &str, shape: &[usize], data: Data) -> Fallible<Dataset> {
        let handle = match data {
            Data::Real(values) => self.filled(path, shape, values),
            Data::Complex(values) => self.filled(path, shape, &complex(values)),
            Data::Integers(values) => self.filled(path, shape, values),
            Data::Counts(values) => self.filled(path, shape, values),
        }?;
        Ok(Dataset { handle, path: path.to_owned(), scale: None })
    }

    fn chunked(&mut self, path: &str, chunking: &Chunking, like: Data) -> Fallible<Dataset> {
        let mut extents: Vec<_> = chunking.shape.iter().copied().map(Extent::fixed).collect();
        extents[chunking.growing_axis] = Extent::resizable(0);
        let typed = match like {
            Data::Real(_) => self.builder::<f64>().fill_value(f64::NAN),
            Data::Complex(_) => self.builder::<Complex>(),
            Data::Integers(_) => self.builder::<i64>(),
            Data::Counts(_) => self.builder::<u64>(),
        };
        let builder = if chunking.compress { typed.shuffle().deflate(DEFLATE_LEVEL) } else { typed };
        let handle = builder.chunk(chunking.chunk.clone()).shape(extents).create(path)?;
        Ok(Dataset { handle, path: path.to_owned(), scale: None })
    }

    fn write_chunk(
        &mut self,
        dataset: &Dataset,
        chunking: &Chunking,
        place: &[usize],
        data: Data,
    ) -> Fallible {
        let Chunking { shape, chunk, .. } = chunking;
        dataset.handle.resize(shape.clone())?;
        let start: Vec<_> = place.iter().zip(chunk).map(|(place, chunk)| place * chunk).collect();
        let count: Vec<_> = (0..shape.len()).map(|axis| chunk[axis].min(shape[axis] - start[axis])).collect();
        // A chunk is one row or whole rows, so the part inside the dataset is its beginning.
        let (inside, count) = (selection(&start, &count), IxDyn(&count));
        let handle = &dataset.handle;
        Ok(match data {
            Data::Real(values) => handle.write_slice(ArrayViewD::from_shape(count, values)?, inside),
            Data::Complex(values) => {
                handle.write_slice(ArrayViewD::from_shape(count, &complex(values))?, inside)
            }
            Data::Integers(values) => handle.write_slice(ArrayViewD::from_shape(count, values)?, inside),
            Data::Counts(values) => handle.write_slice(ArrayViewD::from_shape(count, values)?, inside),
        }?)
    }

    fn label(&mut self, dataset: &Dataset, name: &str, value: &Value) -> Fallible {
        attribute(&dataset.handle, name, value)
    }

    fn make_scale(&mut self, dataset: &mut Dataset, name: &str) -> Fallible {
        dataset.scale = Some(self.scales.len());
        self.scales.push((dataset.path.clone(), Vec::new()));
        c_string(&dataset.handle, "CLASS", "DIMENSION_SCALE")?;
        c_string(&dataset.handle, "NAME", name)
    }

    fn attach(&mut self, dataset: &Dataset, scales: &[&Dataset]) -> Fallible {
        let reference = self.handle.reference(&dataset.path)?;
        let mut axes = Vec::new();
        for (scale, dimension) in scales.iter().zip(0..) {
            let (path, users) = &mut self.scales[scale.scale.ok_or("the axis is not a scale")?];
            users.push(BackReference { dataset: reference, dimension });
            axes.push(VarLenArray::from_slice(&[self.handle.reference::<ObjectReference1>(path)?]));
        }
        list(&dataset.handle, "DIMENSION_LIST", &axes)
    }

    fn close(self) -> Fallible {
        for (path, users) in self.scales.iter().filter(|(_, users)| !users.is_empty()) {
            list(&*self.handle.dataset(path)?, "REFERENCE_LIST", users)?;
        }
        self.handle.flush()?;
        Ok(self.handle.close()?)
    }
}

pub(crate) fn open(path: &Path) -> Fallible<Box<dyn Source>> {
    Ok(Box::new(File { handle: hdf5::File::open(path)?, scales: Vec::new() }))
}

fn attributes(owner: &Location, names: Vec<String>) -> Fallible<Attributes> {
    let mut list = Vec::new();
    for name in names {
        let attribute = owner.attr(&name)?;
        let Ok(datatype) = attribute.dtype()?.to_descriptor() else { continue };
        let value = match (datatype, attribute.ndim()) {
            (TypeDescriptor::Float(FloatSize::U8), 0) => Value::Number(attribute.read_scalar()?),
            (TypeDescriptor::Unsigned(IntSize::U8) | TypeDescriptor::Integer(IntSize::U8), 0) => {
                Value::Count(attribute.read_scalar()?)
            }
            (TypeDescriptor::VarLenUnicode, 0) => {
                Value::Text(attribute.read_scalar::<VarLenUnicode>()?.into())
            }
            (TypeDescriptor::VarLenUnicode, 1) => {
                Value::Texts(attribute.read_raw::<VarLenUnicode>()?.into_iter().map(String::from).collect())
            }
            _ => continue,
        };
        list.push((name, value));
    }
    Ok(Attributes(list))
}

impl Source for File {
    fn members(&self, group: &str) -> Fallible<Vec<String>> {
        Ok(self.handle.group(group)?.member_names_by(IndexType::CreationOrder, IterationOrder::Increasing)?)
    }

    fn attributes(&self, group: &str) -> Fallible<Attributes> {
        let group = self.handle.group(group)?;
        let tracked = group.gcpl()?.attr_creation_order() != AttrCreationOrder::Untracked;
        let index = if tracked { IndexType::CreationOrder } else { IndexType::Name };
        attributes(&group, group.attr_names_by(index, IterationOrder::Increasing)?)
    }

    fn describe(&self, dataset: &str) -> Fallible<Description> {
        let dataset = self.handle.dataset(dataset)?;
        let names = dataset.attr_names()?;
        let is_scale = names.iter().any(|name| name == "CLASS");
        Ok(Description { shape: dataset.shape(), is_scale, attributes: attributes(&dataset, names)? })
    }

    fn text(&self, dataset: &str) -> Fallible<String> {
        Ok(self.handle.dataset(dataset)?.read_scalar::<VarLenUnicode>()?.into())
    }

    fn read_counts(&self, dataset: &str, start: usize, count: usize) -> Fallible<Vec<u64>> {
        let part = selection(&[start], &[count]);
        Ok(self.handle.dataset(dataset)?.read_slice::<u64, _, IxDyn>(part)?.into_raw_vec_and_offset().0)
    }

    fn read(&self, dataset: &str, start: &[usize], count: &[usize], complex: bool) -> Fallible<Vec<f64>> {
        let (dataset, part) = (self.handle.dataset(dataset)?, selection(start, count));
        Ok(if count.is_empty() {
            dataset.read_raw()?
        } else if complex {
            dataset
                .read_slice::<Complex, _, IxDyn>(part)?
                .iter()
                .flat_map(|value| [value.r, value.i])
                .collect()
        } else {
            dataset.read_slice::<f64, _, IxDyn>(part)?.into_raw_vec_and_offset().0
        })
    }
}
