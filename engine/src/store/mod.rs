//! The state file: opening it, and what is refused.

mod tables;
mod writer;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Bound::Unbounded;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{fs, io};

use redb::backends::{FileBackend, InMemoryBackend};
use redb::{
    Builder, ConcurrencyMode, Database, DatabaseError, ReadableDatabase, StorageBackend,
    StorageError,
};
use trommel_definitions::internal::{Place, error};
use trommel_message::Reason;
use trommel_message::internal::{Escaped, Quoted, did_you_mean};
use trommel_topics::Topics;
use trommel_topics::internal::{Content, Journal, Owner};

use self::tables::{Failure, LATEST_FORMAT, number, read_all, stamp_of};
use self::writer::Store;
use crate::{Error, Subscription};

/// Restores the file's content into an unused `topics`, and keeps later ones there.
pub(crate) fn start(
    path: &Path,
    topics: &Topics,
    is_rehearsal: bool,
    configure: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let file = StateFile::at(path);
    let (content, stamp) =
        file.inspect(if is_rehearsal { Access::Shared } else { Access::Sole })?;
    Owner(topics).restore(content, configure, || match is_rehearsal {
        true => file.check_folder().map(|()| None),
        false => Ok(Some(Box::new(file.open(stamp)?))),
    })
}

/// The subscriptions of a file, which may be in use.
#[doc(hidden)]
pub fn stored_subscriptions(path: &Path) -> Result<Vec<Subscription>, Error> {
    let (content, _) = StateFile::existing(path)?.inspect(Access::Shared)?;
    Ok(content.subscriptions.iter().map(|(_, stored)| stored.subscription().clone()).collect())
}

/// Removes all of these subscriptions from a file that is not in use or, on an error, none.
#[doc(hidden)]
pub fn remove_stored(path: &Path, names: &[String]) -> Result<(), Error> {
    let file = StateFile::existing(path)?;
    let (content, stamp) = file.inspect(Access::Sole)?;
    let named =
        content.subscriptions.iter().map(|(id, stored)| (stored.subscription().name(), *id));
    let known: BTreeMap<&str, u64> = named.collect();
    let ids = names.iter().map(|name| {
        known.get(name.as_str()).copied().ok_or_else(|| {
            let text = format!(
                "there is no subscription {}{}",
                Quoted(name),
                did_you_mean(name, known.keys())
            );
            file.place.mark(error(Reason::NO_SUBSCRIPTION, text))
        })
    });
    let ids: Vec<u64> = ids.collect::<Result<_, _>>()?;
    file.open(stamp)?.write(&mut ids.into_iter(), &mut std::iter::empty(), content.last_id)
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Sole,
    /// The file may be in use.
    Shared,
}

/// A new file's name is on disk only once its folder is.
fn sync_folder_of(path: &Path) -> io::Result<()> {
    match fs::canonicalize(path)?.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Whether this is what a crash leaves of a file that redb was making. redb gives it its length,
/// writes its header, and writes the magic number last; without that it refuses the file for good.
fn is_unfinished(mut file: &File) -> io::Result<bool> {
    const NEW_FILE_BYTES: u64 = 73_728;
    const MAGIC_BYTES: usize = 9;
    const HEADER_BYTES: usize = 4096;
    let mut bytes = Vec::new();
    if file.metadata()?.len() == NEW_FILE_BYTES {
        file.read_to_end(&mut bytes)?;
    }
    let is_zero = |part: Option<&[u8]>| part.is_some_and(|part| part.iter().all(|&byte| byte == 0));
    Ok(is_zero(bytes.get(..MAGIC_BYTES)) && is_zero(bytes.get(HEADER_BYTES..)))
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(16 << 20).set_check_integrity_on_open(true);
    builder
}

/// Lets other processes read while one writes, where the system has locks for that.
fn sharing_builder() -> Builder {
    let mut builder = builder();
    if cfg!(any(target_os = "linux", target_vendor = "apple", windows)) {
        builder.set_concurrency_mode(ConcurrencyMode::SingleWriter);
    }
    builder
}

struct StateFile<'a> {
    path: &'a Path,
    place: Place,
}

impl StateFile<'_> {
    fn at(path: &Path) -> StateFile<'_> {
        StateFile { path, place: Place { file: Some(path.to_string_lossy().into()), line: None } }
    }

    fn existing(path: &Path) -> Result<StateFile<'_>, Error> {
        let file = StateFile::at(path);
        fs::metadata(path).map_err(|cause| file.unusable(cause))?;
        Ok(file)
    }

    /// For writing. `stamp` is what inspecting it gave.
    fn open(&self, stamp: u64) -> Result<Store, Error> {
        self.clear_if_unfinished()?;
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        // It holds the bodies of retained publications.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.open(self.path).map_err(|cause| self.unusable(cause))?;
        let database =
            sharing_builder().create(self.path).map_err(|cause| self.unavailable(cause))?;
        if stamp == 0 {
            sync_folder_of(self.path).map_err(|cause| self.unusable(cause))?;
        }
        // No lock was held since the file was read.
        if stamp_of(&database).map_err(|cause| self.damaged(cause))? != stamp {
            return Err(self.unavailable(DatabaseError::DatabaseAlreadyOpen));
        }
        Ok(Store::new(database, self.path.into(), self.place.clone(), stamp))
    }

    /// Fails as making the file would, as far as that shows without making it.
    fn check_folder(&self) -> Result<(), Error> {
        let folder = self.path.parent().unwrap_or(self.path);
        fs::read_dir(folder).map(drop).map_err(|cause| self.unusable(cause))
    }

    /// Reads everything without writing a byte, so that a file that is refused stays as it was.
    fn inspect(&self, access: Access) -> Result<(Content, u64), Error> {
        match fs::metadata(self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Default::default()),
            Err(cause) => return Err(self.unusable(cause)),
            Ok(metadata) if !metadata.is_file() => return Err(self.unusable("it is not a file")),
            Ok(metadata) if metadata.len() == 0 => return Ok(Default::default()),
            Ok(_) if self.is_unfinished()? => return Ok(Default::default()),
            Ok(_) => {}
        }
        let read = AssertUnwindSafe(|| match builder().open_read_only(self.path) {
            Ok(database) => self.read(&database),
            Err(cause @ DatabaseError::DatabaseAlreadyOpen) if access == Access::Sole => {
                Err(self.unavailable(cause))
            }
            Err(DatabaseError::DatabaseAlreadyOpen) => self.read_beside_writer(),
            Err(_) => self.read_copy(),
        });
        catch_unwind(read).unwrap_or_else(|_| Err(self.damaged("its pages make no sense")))
    }

    fn read_beside_writer(&self) -> Result<(Content, u64), Error> {
        match sharing_builder().open_read_only(self.path) {
            Ok(database) => self.read(&database),
            // The writer shares with nobody, and may change the file while it is copied.
            Err(cause @ DatabaseError::DatabaseAlreadyOpen) => {
                self.read_copy().map_err(|_| self.unavailable(cause))
            }
            Err(cause @ DatabaseError::Storage(StorageError::Corrupted(_))) => {
                Err(self.damaged(cause))
            }
            Err(cause) => Err(self.unusable(cause)),
        }
    }

    /// After a crash the file needs a repair, which is tried on a copy first.
    fn read_copy(&self) -> Result<(Content, u64), Error> {
        let bytes = fs::read(self.path).map_err(|cause| self.unusable(cause))?;
        self.read(&repaired_copy(bytes).map_err(|cause| self.damaged(cause))?)
    }

    fn is_unfinished(&self) -> Result<bool, Error> {
        match File::open(self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            file => {
                file.and_then(|file| is_unfinished(&file)).map_err(|cause| self.unusable(cause))
            }
        }
    }

    fn clear_if_unfinished(&self) -> Result<(), Error> {
        if !self.is_unfinished()? {
            return Ok(());
        }
        let file = File::options().write(true).open(self.path);
        let file = FileBackend::new(file.map_err(|cause| self.unusable(cause))?);
        // Another engine may be making it right now.
        if !file.try_lock_range(Unbounded, Unbounded).map_err(|cause| self.unusable(cause))? {
            return Err(self.unavailable(DatabaseError::DatabaseAlreadyOpen));
        }
        if self.is_unfinished()? {
            file.set_len(0).map_err(|cause| self.unusable(cause))?;
            log::warn!("{}the state file was never finished, and is made anew", self.place);
        }
        file.close().map_err(|cause| self.unusable(cause))
    }

    fn read(&self, database: &impl ReadableDatabase) -> Result<(Content, u64), Error> {
        match number(database, "format").map_err(|cause| self.damaged(cause))? {
            None => Ok(Default::default()),
            Some(1..=LATEST_FORMAT) => read_all(database).map_err(|cause| self.damaged(cause)),
            Some(other) => {
                let text = format!(
                    "the state file has format {other}, but this release reads only up to format \
                     {LATEST_FORMAT}; use the newer release that wrote it"
                );
                Err(self.place.mark(error(Reason::FUNCTION_NOT_SUPPORTED, text)))
            }
        }
    }

    fn damaged(&self, cause: impl Display) -> Error {
        let text = format!(
            "the state file is damaged or is not trommel's, and is left as it is: {}",
            Escaped(&cause.to_string())
        );
        self.place.mark(error(Reason::OBJECT_DAMAGED, text))
    }

    fn unusable(&self, cause: impl Display) -> Error {
        self.place
            .mark(error(Reason::RESOURCE_PROBLEM, format!("cannot open the state file: {cause}")))
    }

    fn unavailable(&self, cause: DatabaseError) -> Error {
        match cause {
            DatabaseError::DatabaseAlreadyOpen => self
                .place
                .mark(error(Reason::OBJECT_IN_USE, "another engine has the state file open")),
            other => self.unusable(other),
        }
    }
}

fn repaired_copy(bytes: Vec<u8>) -> Result<Database, Failure> {
    let copy = InMemoryBackend::new();
    copy.set_len(bytes.len() as u64)?;
    copy.write(0, &bytes)?;
    drop(bytes);
    Ok(builder().create_with_backend(copy)?)
}
