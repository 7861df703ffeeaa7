//! Groups and datasets, noted as they are made and encoded when the file is closed.

use std::path::Path;

use foldhash::HashMap;
use rust_hdf5::format::UNDEF_ADDR;
use rust_hdf5::format::btree_v1::{BTreeV1Config, ChunkBTreeV1Tree, ChunkKey};
use rust_hdf5::format::messages::attribute::AttributeMessage;
use rust_hdf5::format::messages::data_layout::DataLayoutMessage;
use rust_hdf5::format::messages::dataspace::DataspaceMessage;
use rust_hdf5::format::messages::datatype::CompoundMember;
use rust_hdf5::format::messages::fill_value::FillValueMessage;
use rust_hdf5::format::messages::filter::apply_filters;
use rust_hdf5::format::messages::{
    MSG_DATA_LAYOUT, MSG_DATASPACE, MSG_DATATYPE, MSG_FILL_VALUE, MSG_FILTER_PIPELINE, MSG_FLAG_CONSTANT,
};
use rust_hdf5::format::object_header::ObjectHeader;
use rust_hdf5::{Complex64, DatatypeMessage, FilterPipeline, H5Type};

use super::output::{CONTEXT, HeapPlace, Output};
use super::wide;
use crate::store::backend::{Chunking, DEFLATE_LEVEL, Data, Fallible, Sink, Value};

const LAYOUT_VERSION: u8 = 3;
/// The format's code for giving each chunk its space when it is first written.
const INCREMENTAL: u8 = 3;

pub(crate) struct File {
    output: Output,
    /// In the order of creation, so the root is first and a group comes before its members.
    objects: Vec<Object>,
    groups: HashMap<String, usize>,
}

struct Object {
    name: String,
    attributes: Vec<AttributeMessage>,
    /// A group's members.
    members: Vec<usize>,
    dataset: Option<Dataset>,
}

struct Dataset {
    datatype: DatatypeMessage,
    shape: Vec<u64>,
    storage: Storage,
    /// The datasets that have this one as a scale: each with the axis, and where it keeps this one's address.
    users: Vec<(usize, u32, HeapPlace)>,
}

enum Storage {
    Contiguous { address: u64, size: u64 },
    Chunked { chunk: Vec<u64>, compress: bool, runs: Vec<Run> },
}

/// Chunks of one size at even spacing. A table's datasets take turns, so without compression a few runs
/// describe any number of chunks.
struct Run {
    first: u64,
    spacing: u64,
    count: u64,
    size: u32,
}

fn pipeline(datatype: &DatatypeMessage) -> FilterPipeline {
    let mut pipeline = FilterPipeline::shuffle_deflate(DEFLATE_LEVEL.into());
    // The shuffle's one parameter is the width of an element.
    pipeline.filters[0].cd_values = vec![datatype.element_size()];
    pipeline
}

fn encoded(data: Data<'_>) -> (DatatypeMessage, &[u8]) {
    match data {
        Data::Real(values) => (f64::hdf5_type(), bytemuck::cast_slice(values)),
        Data::Complex(values) => (Complex64::hdf5_type(), bytemuck::cast_slice(values)),
        Data::Integers(values) => (i64::hdf5_type(), bytemuck::cast_slice(values)),
        Data::Counts(values) => (u64::hdf5_type(), bytemuck::cast_slice(values)),
    }
}

fn c_string(name: &str, text: &str) -> AttributeMessage {
    let bytes = [text.as_bytes(), &[0]].concat();
    AttributeMessage::scalar_numeric(name, DatatypeMessage::fixed_string(bytes.len() as u32), bytes)
}

impl Object {
    fn new(name: &str, dataset: Option<Dataset>) -> Self {
        Self { name: name.to_owned(), attributes: Vec::new(), members: Vec::new(), dataset }
    }
}

impl File {
    fn find(&self, group: &str) -> Fallible<usize> {
        Ok(*self
            .groups
            .get(group.trim_start_matches('/'))
            .ok_or_else(|| format!("there is no group {group}"))?)
    }

    fn add(&mut self, path: &str, dataset: Option<Dataset>) -> Fallible<usize> {
        let (group, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (parent, index) = (self.find(group)?, self.objects.len());
        self.objects[parent].members.push(index);
        self.objects.push(Object::new(name, dataset));
        Ok(index)
    }

    fn add_whole(
        &mut self,
        path: &str,
        datatype: DatatypeMessage,
        shape: &[usize],
        bytes: &[u8],
    ) -> Fallible<usize> {
        let size = bytes.len() as u64;
        if size != shape.iter().product::<usize>() as u64 * u64::from(datatype.element_size()) {
            return Err(format!("the values of /{path} do not fill its shape").into());
        }
        let address = if size == 0 { UNDEF_ADDR } else { self.output.append(bytes)? };
        let storage = Storage::Contiguous { address, size };
        self.add(path, Some(Dataset { datatype, shape: wide(shape), storage, users: Vec::new() }))
    }

    fn strings<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Fallible<Vec<u8>> {
        let mut value = Vec::new();
        for text in texts {
            self.output.sequence(text.into(), text.len(), &mut value)?;
        }
        Ok(value)
    }

    fn set(&mut self, object: usize, name: &str, value: &Value) -> Fallible {
        let (scalar, string) = (AttributeMessage::scalar_numeric, DatatypeMessage::vlen_string_utf8());
        let attribute = match value {
            Value::Number(number) => scalar(name, f64::hdf5_type(), number.to_le_bytes().into()),
            Value::Count(count) => scalar(name, u64::hdf5_type(), count.to_le_bytes().into()),
            Value::Text(text) => scalar(name, string, self.strings([text.as_str()])?),
            Value::Texts(texts) => {
                let data = self.strings(texts.iter().map(String::as_str))?;
                AttributeMessage::array_numeric(name, string, &[texts.len() as u64], data)
            }
        };
        let attributes = &mut self.objects[object].attributes;
        if attributes.iter().any(|other| other.name == name) {
            return Err(format!("the attribute `{name}` is given twice").into());
        }
        attributes.push(attribute);
        Ok(())
    }
}

impl Sink for File {
    type Dataset = usize;

    fn create(path: &Path) -> Fallible<Self> {
        let groups = HashMap::from_iter([(String::new(), 0)]);
        Ok(Self { output: Output::create(path)?, objects: vec![Object::new("", None)], groups })
    }

    fn group(&mut self, path: &str) -> Fallible {
        let index = self.add(path, None)?;
        self.groups.insert(path.to_owned(), index);
        Ok(())
    }

    fn annotate(&mut self, group: &str, name: &str, value: &Value) -> Fallible {
        self.set(self.find(group)?, name, value)
    }

    fn text(&mut self, path: &str, text: &str) -> Fallible {
        let value = self.strings([text])?;
        self.add_whole(path, DatatypeMessage::vlen_string_utf8(), &[], &value).map(drop)
    }

    fn contiguous(&mut self, path: &str, shape: &[usize], data: Data) -> Fallible<usize> {
        let (datatype, bytes) = encoded(data);
        self.add_whole(path, datatype, shape, bytes)
    }

    fn chunked(&mut self, path: &str, chunking: &Chunking, like: Data) -> Fallible<usize> {
        let (datatype, _) = encoded(like);
        let storage =
            Storage::Chunked { chunk: wide(&chunking.chunk), compress: chunking.compress, runs: Vec::new() };
        self.add(path, Some(Dataset { datatype, shape: wide(&chunking.shape), storage, users: Vec::new() }))
    }

    fn write_chunk(&mut self, dataset: &usize, chunking: &Chunking, _: &[usize], data: Data) -> Fallible {
        let Some(Dataset { datatype, shape, storage: Storage::Chunked { runs, .. }, .. }) =
            &mut self.objects[*dataset].dataset
        else {
            return Err("the dataset is not chunked".into());
        };
        shape[chunking.growing_axis] = chunking.shape[chunking.growing_axis] as u64;
        let (_, plain) = encoded(data);
        let packed = chunking.compress.then(|| apply_filters(&pipeline(datatype), plain)).transpose()?;
        let bytes = packed.as_deref().unwrap_or(plain);
        let (address, size) = (self.output.append(bytes)?, bytes.len().try_into()?);
        match runs.last_mut().filter(|run| run.size == size) {
            Some(run) if run.count == 1 => (run.spacing, run.count) = (address - run.first, 2),
            Some(run) if address == run.first + run.count * run.spacing => run.count += 1,
            _ => runs.push(Run { first: address, spacing: 0, count: 1, size }),
        }
        Ok(())
    }

    fn label(&mut self, dataset: &usize, name: &str, value: &Value) -> Fallible {
        self.set(*dataset, name, value)
    }

    fn make_scale(&mut self, dataset: &mut usize, name: &str) -> Fallible {
        self.objects[*dataset]
            .attributes
            .extend([c_string("CLASS", "DIMENSION_SCALE"), c_string("NAME", name)]);
        Ok(())
    }

    fn attach(&mut self, dataset: &usize, scales: &[&usize]) -> Fallible {
        let mut value = Vec::new();
        for (&&scale, axis) in scales.iter().zip(0..) {
            let place = self.output.sequence(vec![0; size_of::<u64>()], 1, &mut value)?;
            self.objects[scale]
                .dataset
                .as_mut()
                .ok_or("a scale is a dataset")?
                .users
                .push((*dataset, axis, place));
        }
        let datatype =
            DatatypeMessage::VarLenSequence { base: DatatypeMessage::object_reference(&CONTEXT).into() };
        let list = AttributeMessage::array_numeric("DIMENSION_LIST", datatype, &[scales.len() as u64], value);
        self.objects[*dataset].attributes.push(list);
        Ok(())
    }

    fn close(self) -> Fallible {
        let Self { mut output, mut objects, .. } = self;
        let mut addresses = vec![UNDEF_ADDR; objects.len()];
        // Backwards, since a group needs the addresses of its members and a scale those of its users.
        for index in (0..objects.len()).rev() {
            let mut attributes = std::mem::take(&mut objects[index].attributes);
            let Object { members, dataset, .. } = &objects[index];
            let header = match dataset {
                Some(dataset) => dataset.header(&mut output)?,
                None => {
                    output.group(members.iter().map(|&member| (&*objects[member].name, addresses[member])))?
                }
            };
            let users = dataset.as_ref().map_or(&[][..], |dataset| &dataset.users);
            attributes.extend((!users.is_empty()).then(|| reference_list(users, &addresses)));
            addresses[index] = output.object(header, attributes)?;
            for (.., place) in users {
                output.heap_object(*place).copy_from_slice(&addresses[index].to_le_bytes());
            }
        }
        output.close(addresses[0])
    }
}

/// A scale's list of its users: the address of each, and its axis in four bytes and four of padding.
fn reference_list(users: &[(usize, u32, HeapPlace)], addresses: &[u64]) -> AttributeMessage {
    let member = |name: &str, offset, datatype| CompoundMember { name: name.into(), offset, datatype };
    let dataset = member("dataset", 0, DatatypeMessage::object_reference(&CONTEXT));
    let datatype = DatatypeMessage::compound(16, vec![dataset, member("dimension", 8, u32::hdf5_type())]);
    let data =
        users.iter().flat_map(|&(user, axis, _)| [addresses[user], axis.into()]).flat_map(u64::to_le_bytes);
    AttributeMessage::array_numeric("REFERENCE_LIST", datatype, &[users.len() as u64], data.collect())
}

impl Dataset {
    fn header(&self, output: &mut Output) -> Fallible<ObjectHeader> {
        let mut header = ObjectHeader::new();
        header.add_message(MSG_DATASPACE, 0, DataspaceMessage::simple(&self.shape).encode(&CONTEXT));
        header.add_message(MSG_DATATYPE, MSG_FLAG_CONSTANT, self.datatype.encode(&CONTEXT));
        let mut fill = FillValueMessage::default();
        let layout = match &self.storage {
            Storage::Contiguous { address, size } => {
                DataLayoutMessage::contiguous(LAYOUT_VERSION, *address, *size)
            }
            Storage::Chunked { chunk, compress, runs } => {
                if self.datatype == f64::hdf5_type() {
                    fill = FillValueMessage::with_value(f64::NAN.to_le_bytes().into());
                }
                fill.alloc_time = INCREMENTAL;
                if *compress {
                    header.add_message(
                        MSG_FILTER_PIPELINE,
                        MSG_FLAG_CONSTANT,
                        pipeline(&self.datatype).encode(),
                    );
                }
                // The format counts the bytes of an element as one more axis.
                let sizes = [chunk, &[self.datatype.element_size().into()][..]].concat();
                let root = self.index(output, &sizes, runs)?;
                DataLayoutMessage::chunked_v3_btree_v1(sizes, root)
            }
        };
        header.add_message(MSG_FILL_VALUE, MSG_FLAG_CONSTANT, fill.encode());
        header.add_message(MSG_DATA_LAYOUT, 0, layout.encode(&CONTEXT));
        Ok(header)
    }

    /// Writes the B-tree of the chunks, and returns the address of its root.
    fn index(&self, output: &mut Output, sizes: &[u64], runs: &[Run]) -> Fallible<u64> {
        let rank = self.shape.len();
        let counts: Vec<usize> =
            self.shape.iter().zip(sizes).map(|(length, size)| length.div_ceil(*size) as usize).collect();
        let place = |number: u64| wide(&crate::store::grid::unravel(number as usize, &counts));
        let chunks =
            runs.iter().flat_map(|run| (0..run.count).map(|at| (run.first + at * run.spacing, run.size)));
        let entry = |((address, size), number)| {
            (ChunkKey::for_chunk(&place(number), &sizes[..rank], size, 0), address)
        };
        let entries: Vec<_> = chunks.zip(0..).map(entry).collect();
        let end = ChunkKey::right_bound(&place(entries.len().saturating_sub(1) as u64), sizes);
        let tree =
            ChunkBTreeV1Tree::build(&entries, end, &BTreeV1Config::default(), CONTEXT.sizeof_addr.into());
        let nodes: Vec<_> = (output.end()..).step_by(tree.node_size()).take(tree.node_count()).collect();
        for image in tree.encode(&nodes)? {
            output.append(&image)?;
        }
        Ok(tree.root_address(&nodes))
    }
}
