//! The progress of a sweep, in a folder beside its result until that is whole.
//!
//! The file `rows` only grows. Each frame of it is four numbers (a checksum of the rest, a length, the first chain and
//! the number of rows), then the fields if they are new, and then some rows. A frame that is cut short or damaged ends it.
//! The kept traces of a point are a result file named by its number.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use super::plan::Plan;
use super::row::Row;
use crate::error::{Error, Result};
use crate::formats::Format;
use crate::random::Key;
use crate::store::{Field, ResultFile};

type Head = [u64; 4];

pub(super) struct Journal {
    folder: PathBuf,
    file: Mutex<File>,
    has_fields: AtomicBool,
    /// The first chain and the place of each saved frame that is yet to be read, last first.
    unread: Vec<(usize, u64)>,
    /// Those that were saved.
    pub fields: Option<Vec<Field>>,
    /// Holds the folder, if no later run could find it.
    _scratch: Option<TempDir>,
}

fn checksum(head: &Head, body: &[u8]) -> u64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(bytemuck::cast_slice(&head[1..]));
    hasher.update(body);
    hasher.finalize().into()
}

/// The next frame, if it is whole.
fn read_frame(file: &mut impl Read) -> Option<(Head, Vec<u8>)> {
    let (mut head, mut body) = (Head::default(), Vec::new());
    file.read_exact(bytemuck::cast_slice_mut(&mut head)).ok()?;
    file.take(head[1]).read_to_end(&mut body).ok()?;
    (head[0] == checksum(&head, &body)).then_some((head, body))
}

impl Journal {
    /// The folder is named after all that decides the rows, so no other sweep can take it for its own. What it holds is
    /// added to, and used only if the sweep `resumes`.
    pub fn open(plan: &Plan, target: Option<&Path>, resumes: bool) -> Result<Self> {
        let Some(target) = target else { return Self::scratch(&std::env::temp_dir()) };
        let identity =
            format!("{} {:?} {}", env!("CARGO_PKG_VERSION"), plan.shard, Format::Ron.write(&plan.model)?);
        let folder =
            target.with_extension(format!("{:012x}.progress", Key::new(0).named(&identity).as_seed()));
        let mut journal = Self::within(folder.clone(), None)?;
        // Some cluster file systems have no locks.
        let is_taken = matches!(journal.file().try_lock(), Err(TryLockError::WouldBlock));
        match (is_taken, resumes) {
            (true, true) => return Err(Error::write(&folder, "another process is running this sweep")),
            (true, false) => return Self::scratch(&folder.with_file_name(".")),
            _ => journal.scan(resumes).map_err(|cause| Error::write(&folder, cause))?,
        }
        Ok(journal)
    }

    fn scratch(parent: &Path) -> Result<Self> {
        let scratch =
            TempDir::with_prefix_in(".astable-", parent).map_err(|cause| Error::write(parent, cause))?;
        Self::within(scratch.path().into(), Some(scratch))
    }

    fn within(folder: PathBuf, scratch: Option<TempDir>) -> Result<Self> {
        let file = fs::create_dir_all(&folder)
            .and_then(|()| File::options().read(true).append(true).create(true).open(folder.join("rows")))
            .map_err(|cause| Error::write(&folder, cause))?;
        Ok(Self {
            folder,
            file: file.into(),
            has_fields: false.into(),
            unread: Vec::new(),
            fields: None,
            _scratch: scratch,
        })
    }

    fn file(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn scan(&mut self, resumes: bool) -> io::Result<()> {
        let file = &*self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (mut reader, mut end) = (BufReader::new(file), 0);
        while let Some((head, body)) = read_frame(&mut reader) {
            if resumes {
                self.unread.push((head[2] as usize, end));
                self.fields = self.fields.take().or_else(|| postcard::from_bytes(&body).ok()?);
            }
            end += size_of::<Head>() as u64 + head[1];
        }
        self.unread.sort_unstable_by(|a, b| b.cmp(a));
        file.set_len(end)
    }

    pub fn has_rows(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The rows that are yet to be read of all chains before `end`, and of some later ones.
    pub fn take(&mut self, end: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        while let Some((_, place)) = self.unread.pop_if(|(first, _)| *first < end) {
            let mut file = self.file();
            let frame = file.seek(SeekFrom::Start(place)).ok().and_then(|_| read_frame(&mut *file));
            let content = frame
                .and_then(|(_, body)| postcard::from_bytes::<(Option<Vec<Field>>, Vec<Row>)>(&body).ok());
            rows.extend(
                content
                    .ok_or_else(|| Error::read(&self.folder, "it is damaged; start again without --resume"))?
                    .1,
            );
        }
        Ok(rows)
    }

    pub fn save(&self, first_chain: usize, fields: Option<&Vec<Field>>, rows: &[&Row]) -> Result<()> {
        let fields = fields.filter(|_| !self.has_fields.load(Ordering::Acquire));
        let mut frame = postcard::to_extend(&(fields, rows), vec![0; size_of::<Head>()])
            .map_err(|cause| Error::write(&self.folder, cause))?;
        let (start, body) = frame.split_at_mut(size_of::<Head>());
        let mut head = [0, body.len(), first_chain, rows.len()].map(|number| number as u64);
        head[0] = checksum(&head, body);
        start.copy_from_slice(bytemuck::cast_slice(&head));
        self.file().write_all(&frame).map_err(|cause| Error::write(&self.folder, cause))?;
        self.has_fields.fetch_or(fields.is_some(), Ordering::Release);
        Ok(())
    }

    pub fn traces(&self, point: usize) -> PathBuf {
        self.folder.join(format!("{point}.h5"))
    }

    pub fn has_traces(&self, point: usize) -> bool {
        ResultFile::open(self.traces(point)).is_ok()
    }

    /// Removes the folder, unless a sweep that did not reach its end has something in it.
    pub fn close(self, is_over: bool) {
        let is_empty = self.file().metadata().is_ok_and(|rows| rows.len() == 0);
        // A file system may keep an open file's folder.
        drop(self.file);
        if is_over || is_empty {
            // The result is whole by now, and a folder that stays behind does no harm.
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
