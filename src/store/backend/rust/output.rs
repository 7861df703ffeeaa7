//! Space in a file that only grows, and the structures that groups and datasets have in common.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use rust_hdf5::CreationOrder::Indexed;
use rust_hdf5::format::dense_attr::build_dense_attributes;
use rust_hdf5::format::dense_link::build_dense_links;
use rust_hdf5::format::fractal_heap_write::HeapBlock;
use rust_hdf5::format::global_heap::{GlobalHeapCollection, GlobalHeapObject, encode_vlen_reference};
use rust_hdf5::format::messages::attr_info::AttributeInfoMessage;
use rust_hdf5::format::messages::attribute::{AttributeEntry, AttributeMessage};
use rust_hdf5::format::messages::group_info::GroupInfoMessage;
use rust_hdf5::format::messages::link::LinkMessage;
use rust_hdf5::format::messages::link_info::LinkInfoMessage;
use rust_hdf5::format::messages::{MSG_ATTR_INFO, MSG_ATTRIBUTE, MSG_GROUP_INFO, MSG_LINK, MSG_LINK_INFO};
use rust_hdf5::format::object_header::{AttrPhaseChange, ObjectHeader};
use rust_hdf5::format::superblock::SuperblockV2V3;
use rust_hdf5::format::{FormatContext, UNDEF_ADDR};

use crate::store::backend::Fallible;

pub(super) const CONTEXT: FormatContext = FormatContext { sizeof_addr: 8, sizeof_size: 8 };
/// Pieces smaller than this are gathered until they make a write of four times the size.
const SMALL: usize = 16 << 10;
/// Up to this many links or attributes lie in an object's header; more get a heap and an index.
const MOST_COMPACT: u16 = 64;
/// The least that the format allows. Readers decode a whole collection to reach one object.
const COLLECTION_SIZE: usize = 4096;

pub(super) struct Output {
    file: std::fs::File,
    written: u64,
    /// What follows the bytes written.
    pending: Vec<u8>,
    heap: Vec<Collection>,
}

/// A block of the global heap, which holds strings and other values of variable length.
struct Collection {
    address: u64,
    size: usize,
    free: usize,
    content: GlobalHeapCollection,
}

/// An object's collection, and its place in that.
#[derive(Clone, Copy)]
pub(super) struct HeapPlace(usize, usize);

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = std::fs::File::options().write(true).create(true).truncate(false).open(path)?;
        let mut output = Self { file, written: 0, pending: Vec::with_capacity(5 * SMALL), heap: Vec::new() };
        output.reserve(SuperblockV2V3::size_for(CONTEXT.sizeof_addr) as u64);
        Ok(output)
    }

    /// The address of whatever is added next.
    pub fn end(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.pending)?;
        self.written = self.end();
        self.pending.clear();
        Ok(())
    }

    /// Returns the address of the bytes.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let address = self.end();
        if bytes.len() >= SMALL || self.pending.len() >= 4 * SMALL {
            self.flush()?;
        }
        if bytes.len() >= SMALL {
            self.file.write_all(bytes)?;
            self.written += bytes.len() as u64;
        } else {
            self.pending.extend_from_slice(bytes);
        }
        Ok(address)
    }

    fn reserve(&mut self, size: u64) -> u64 {
        let address = self.end();
        self.pending.resize(self.pending.len() + size as usize, 0);
        address
    }

    /// Fills reserved space. If that is on file already, this moves the cursor that appending relies on.
    fn fill(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        match address.checked_sub(self.written) {
            Some(offset) => self.pending[offset as usize..][..bytes.len()].copy_from_slice(bytes),
            None => self.file.seek(SeekFrom::Start(address)).and_then(|_| self.file.write_all(bytes))?,
        }
        Ok(())
    }

    fn fill_blocks(&mut self, blocks: &[HeapBlock]) -> io::Result<()> {
        blocks.iter().try_for_each(|block| self.fill(block.addr, &block.image))
    }

    /// Puts a sequence of `length` elements on the heap, and adds the value that stands for it to `value`.
    pub fn sequence(&mut self, data: Vec<u8>, length: usize, value: &mut Vec<u8>) -> Fallible<HeapPlace> {
        let needed = GlobalHeapCollection::object_disk_size(&CONTEXT, data.len());
        if self.heap.last().is_none_or(|last| last.free < needed) {
            // The collection's own header, and that of its free space.
            let overhead = 2 * GlobalHeapCollection::object_disk_size(&CONTEXT, 0);
            let size = COLLECTION_SIZE.max(needed + overhead);
            let address = self.reserve(size as u64);
            self.heap.push(Collection {
                address,
                size,
                free: size - overhead,
                content: GlobalHeapCollection::new(),
            });
        }
        let last = self.heap.len() - 1;
        let Collection { address, free, content, .. } = &mut self.heap[last];
        let place = content.objects.len();
        let index = u16::try_from(place + 1)?;
        *free -= needed;
        content.objects.push(GlobalHeapObject { index, ref_count: 0, data });
        value.extend(encode_vlen_reference(length.try_into()?, *address, index.into(), &CONTEXT));
        Ok(HeapPlace(last, place))
    }

    pub fn heap_object(&mut self, HeapPlace(collection, place): HeapPlace) -> &mut [u8] {
        &mut self.heap[collection].content.objects[place].data
    }

    /// Writes an object's header with its attributes, and returns its address.
    pub fn object(&mut self, mut header: ObjectHeader, attributes: Vec<AttributeMessage>) -> Fallible<u64> {
        header.set_attribute_creation_order(Indexed);
        header.attr_phase_change =
            Some(AttrPhaseChange { max_compact: MOST_COMPACT, ..AttrPhaseChange::DEFAULT });
        let count = u16::try_from(attributes.len())?;
        let bodies: Vec<_> = attributes.iter().map(|attribute| attribute.encode(&CONTEXT)).collect();
        if count > MOST_COMPACT || bodies.iter().any(|body| body.len() > u16::MAX.into()) {
            let numbered =
                |(attribute, index)| AttributeEntry::from(attribute).with_creation_index(Some(index));
            let entries: Vec<_> = attributes.into_iter().zip(0..count).map(numbered).collect();
            let dense = build_dense_attributes(&entries, &CONTEXT, Indexed, &mut |size| self.reserve(size))?;
            self.fill_blocks(&dense.blocks)?;
            header.add_message(MSG_ATTR_INFO, 0, dense.ainfo.encode(&CONTEXT));
        } else if count > 0 {
            let information = AttributeInfoMessage {
                max_creation_index: Some(count),
                creation_order_btree_address: Some(UNDEF_ADDR),
                ..AttributeInfoMessage::compact()
            };
            header.add_message(MSG_ATTR_INFO, 0, information.encode(&CONTEXT));
            for (body, index) in bodies.into_iter().zip(0..) {
                header.add_message_indexed(MSG_ATTRIBUTE, 0, body, index);
            }
        }
        Ok(self.append(&header.encode()?)?)
    }

    /// The header of a group with these names and addresses in it.
    pub fn group<'a>(&mut self, members: impl Iterator<Item = (&'a str, u64)>) -> Fallible<ObjectHeader> {
        let link = |((name, address), order)| {
            let link = LinkMessage::hard(name, address).with_creation_order(order);
            let body = link.encode(&CONTEXT);
            (link, body)
        };
        let mut links: Vec<_> = members.zip(0..).map(link).collect();
        let information = if links.len() > MOST_COMPACT.into() {
            let dense = build_dense_links(&links, None, &CONTEXT, Indexed, &mut |size| self.reserve(size))?;
            self.fill_blocks(&dense.blocks)?;
            links.clear();
            dense.linfo
        } else {
            LinkInfoMessage {
                max_creation_order: Some(links.len() as u64),
                creation_order_btree_address: Some(UNDEF_ADDR),
                ..LinkInfoMessage::compact()
            }
        };
        let mut header = ObjectHeader::new();
        header.add_message(MSG_LINK_INFO, 0, information.encode(&CONTEXT));
        let limits = GroupInfoMessage::with_phase_change(MOST_COMPACT, AttrPhaseChange::DEFAULT.min_dense);
        header.add_message(MSG_GROUP_INFO, 0, limits.encode());
        links.into_iter().for_each(|(_, body)| header.add_message(MSG_LINK, 0, body));
        Ok(header)
    }

    pub fn close(mut self, root: u64) -> Fallible {
        let superblock = SuperblockV2V3 {
            version: 2,
            sizeof_offsets: CONTEXT.sizeof_addr,
            sizeof_lengths: CONTEXT.sizeof_size,
            file_consistency_flags: 0,
            base_address: 0,
            superblock_extension_address: UNDEF_ADDR,
            end_of_file_address: self.end(),
            root_group_object_header_address: root,
        };
        for Collection { address, size, content, .. } in std::mem::take(&mut self.heap) {
            self.fill(address, &content.encode_at_size(&CONTEXT, size)?)?;
        }
        self.fill(0, &superblock.encode())?;
        self.file.seek(SeekFrom::Start(self.written))?;
        Ok(self.flush()?)
    }
}
