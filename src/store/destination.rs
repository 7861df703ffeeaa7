//! Where a file will go. It is written under a temporary name, and takes its own only when it is whole.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result};

/// A file in the making. Dropping it leaves nothing behind.
#[derive(Debug)]
pub(crate) struct Destination {
    /// As the user spelt it.
    path: PathBuf,
    temporary: TempPath,
    arrival: Arrival,
}

#[derive(Debug)]
enum Arrival {
    /// Renamed over this file, which is where any symbolic links lead.
    Replace(PathBuf),
    /// Renamed to the first free one of `path`, `path-2`, ...
    Fresh,
    /// Copied into a device or a pipe, which a rename would destroy.
    Pour,
}

impl Destination {
    /// Aims at `path`, which may exist but may not be one of `inputs`.
    pub fn replacing(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let fail = |cause: io::Error| Error::write(path, cause);
        let existing = match fs::metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(fail(error)),
        };
        let ends_in_name = path
            .file_name()
            .is_some_and(|name| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()));
        if !ends_in_name || existing.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(Error::write(path, "it names a folder, not a file"));
        }
        if let Some(metadata) = &existing {
            if !metadata.is_file() {
                let temporary = tempfile::NamedTempFile::new().map_err(fail)?.into_temp_path();
                return Ok(Self { path: path.to_owned(), temporary, arrival: Arrival::Pour });
            }
            // Comparing opens both files, and opening a pipe would wait for a writer.
            for input in inputs.iter().filter(|input| input.is_file()) {
                if same_file::is_same_file(input, path).map_err(fail)? {
                    return Err(Error::input(format!(
                        "writing {} would replace the input {}",
                        path.display(),
                        input.display()
                    )));
                }
            }
            if metadata.permissions().readonly() {
                return Err(Error::write(path, "the file is read-only"));
            }
        }
        // `metadata` has refused loops of links. `canonicalize` would refuse a link to a file yet to be made.
        let mut target = path.to_owned();
        while let Ok(next) = fs::read_link(&target) {
            target = target.with_file_name(next);
        }
        let temporary = temporary_beside(&target).map_err(fail)?;
        if let Some(metadata) = existing {
            fs::set_permissions(&temporary, metadata.permissions()).map_err(fail)?;
        }
        Ok(Self { path: path.to_owned(), temporary, arrival: Arrival::Replace(target) })
    }

    /// Aims at `stem.extension` in `folder`, or `stem-2.extension` and so on if that is taken at the commit.
    pub fn fresh(folder: &Path, stem: &str, extension: &str) -> Result<Self> {
        let path = folder.join(format!("{stem}.{extension}"));
        let temporary = temporary_beside(&path).map_err(|cause| Error::write(&path, cause))?;
        Ok(Self { path, temporary, arrival: Arrival::Fresh })
    }

    /// The name that is aimed at.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that is aimed at, unless it is a device.
    pub fn file(&self) -> Option<&Path> {
        match &self.arrival {
            Arrival::Replace(target) => Some(target),
            Arrival::Fresh => Some(&self.path),
            Arrival::Pour => None,
        }
    }

    /// The empty file to write to.
    pub fn temporary(&self) -> &Path {
        &self.temporary
    }

    /// Aims at a new `OUT.partial.h5` instead of `OUT.h5`. A device has no neighbours, and stays the aim.
    pub fn partial(self) -> Self {
        let Some(whole) = self.file() else { return self };
        Self { path: with_suffix(whole, ".partial"), temporary: self.temporary, arrival: Arrival::Fresh }
    }

    /// The temporary file, buffered. Flush it before the commit.
    pub fn open(&self) -> io::Result<BufWriter<File>> {
        // Truncating, even an empty file, makes ext4 write it to the disk on closing.
        Ok(BufWriter::with_capacity(1 << 16, File::options().write(true).open(&self.temporary)?))
    }

    /// Makes `bytes` the whole file, and commits it.
    pub fn write(self, bytes: &[u8]) -> Result<PathBuf> {
        self.open()
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.flush()))
            .map_err(|cause| Error::write(&self.path, cause))?;
        self.commit()
    }

    /// Gives the file its name, and returns that.
    pub fn commit(self) -> Result<PathBuf> {
        let Self { path, temporary, arrival } = self;
        match arrival {
            Arrival::Replace(target) => temporary.persist(target).map(|()| path.clone()).map_err(Into::into),
            Arrival::Fresh => claim_free_name(temporary, &path),
            Arrival::Pour => pour(&temporary, &path).map(|_| path.clone()),
        }
        .map_err(|cause| Error::write(&path, cause))
    }
}

/// The extension of `path` in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `path` with `suffix` before its extension.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path.file_stem().unwrap_or_default());
    name.push(suffix);
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

fn temporary_beside(target: &Path) -> io::Result<TempPath> {
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened here rather than by `tempfile`, whose files are for their owner alone.
    tempfile::Builder::new()
        .prefix(".astable-")
        .suffix(".tmp")
        .make_in(folder, |path| File::create_new(path))
        .map(tempfile::NamedTempFile::into_temp_path)
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => io::Error::other(format!("there is no folder {}", folder.display())),
            _ => io::Error::other(format!("no file can be made in {}: {error}", folder.display())),
        })
}

fn pour(temporary: &Path, device: &Path) -> io::Result<u64> {
    io::copy(&mut File::open(temporary)?, &mut File::options().write(true).open(device)?)
}

fn claim_free_name(mut temporary: TempPath, first: &Path) -> io::Result<PathBuf> {
    let numbered = |number: u64| with_suffix(first, &format!("-{number}"));
    let is_taken = |number| fs::symlink_metadata(numbered(number)).is_ok();
    let (mut path, mut number) = (first.to_owned(), 1);
    loop {
        match temporary.persist_noclobber(&path) {
            Ok(()) => return Ok(path),
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => temporary = refusal.path,
            Err(refusal) => return Err(refusal.error),
        }
        // Doubling and then halving finds the end of n earlier results in 2 log n looks.
        let mut stride = 1;
        while is_taken(number + stride) {
            number += stride;
            stride *= 2;
        }
        while stride > 1 {
            stride /= 2;
            if is_taken(number + stride) {
                number += stride;
            }
        }
        number += 1;
        path = numbered(number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn refusal(path: &Path, inputs: &[PathBuf]) -> String {
        Destination::replacing(path, inputs).unwrap_err().to_string()
    }

    #[test]
    fn the_target_changes_only_at_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.h5");
        fs::write(&path, "old").unwrap();
        let start = || {
            let destination = Destination::replacing(&path, &[]).unwrap();
            fs::write(destination.temporary(), "new").unwrap();
            destination
        };
        drop(start());
        assert_eq!(names(folder.path()), ["out.h5"]);
        start().partial().commit().unwrap();
        start().partial().commit().unwrap();
        assert_eq!(names(folder.path()), ["out.h5", "out.partial-2.h5", "out.partial.h5"]);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(start().commit().unwrap(), path);
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }

    #[test]
    fn racing_fresh_files_all_get_their_own_number() {
        let folder = tempfile::tempdir().unwrap();
        let write = || Destination::fresh(folder.path(), "a.b", "h5").unwrap().write(b"x").unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10).for_each(|_| drop(write())));
            }
        });
        assert_eq!(names(folder.path()).len(), 40);
        assert_eq!(write(), folder.path().join("a.b-41.h5"));
    }

    #[test]
    fn folders_and_read_only_files_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        assert!(refusal(folder.path(), &[]).contains("names a folder"));
        assert!(refusal(&at("new/"), &[]).contains("names a folder"));
        assert!(refusal(&at("missing/out.h5"), &[]).contains("there is no folder"));
        fs::write(at("kept"), "").unwrap();
        let mut permissions = fs::metadata(at("kept")).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(at("kept"), permissions).unwrap();
        assert!(refusal(&at("kept"), &[]).contains("read-only"));
    }

    #[cfg(unix)]
    mod unix {
        use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

        use super::*;

        #[test]
        fn an_input_is_refused_under_any_name() {
            let folder = tempfile::tempdir().unwrap();
            let at = |name| folder.path().join(name);
            fs::write(at("model.ron"), "").unwrap();
            fs::create_dir(at("sub")).unwrap();
            fs::hard_link(at("model.ron"), at("hard")).unwrap();
            symlink("model.ron", at("soft")).unwrap();
            for name in ["model.ron", "sub/../model.ron", "hard", "soft"] {
                assert!(refusal(&at(name), &[at("model.ron")]).contains("would replace the input"), "{name}");
            }
        }

        #[test]
        fn links_are_written_through() {
            let folder = tempfile::tempdir().unwrap();
            let at = |name| folder.path().join(name);
            fs::create_dir(at("sub")).unwrap();
            symlink("sub/real", at("link")).unwrap();
            for text in ["made", "replaced"] {
                Destination::replacing(&at("link"), &[]).unwrap().write(text.as_bytes()).unwrap();
                assert!(at("link").is_symlink());
                assert_eq!(fs::read_to_string(at("sub/real")).unwrap(), text);
            }
            symlink("loop", at("loop")).unwrap();
            assert!(Destination::replacing(&at("loop"), &[]).is_err());
        }

        #[test]
        fn permissions_are_ordinary_or_those_of_the_file_replaced() {
            let folder = tempfile::tempdir().unwrap();
            let (plain, ours) = (folder.path().join("plain"), folder.path().join("ours"));
            let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
            fs::write(&plain, "").unwrap();
            Destination::replacing(&ours, &[]).unwrap().write(b"").unwrap();
            assert_eq!(mode(&ours), mode(&plain));
            fs::set_permissions(&ours, fs::Permissions::from_mode(0o600)).unwrap();
            Destination::replacing(&ours, &[]).unwrap().write(b"").unwrap();
            assert_eq!(mode(&ours), 0o600);
        }

        #[test]
        fn a_pipe_is_fed_and_survives() {
            let folder = tempfile::tempdir().unwrap();
            let pipe = folder.path().join("pipe");
            assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
            let reader = std::thread::spawn({
                let pipe = pipe.clone();
                || fs::read(pipe).unwrap()
            });
            Destination::replacing(&pipe, &[]).unwrap().partial().write(b"through").unwrap();
            assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
            assert_eq!(names(folder.path()), ["pipe"]);
            assert_eq!(reader.join().unwrap(), b"through");
        }
    }
}
