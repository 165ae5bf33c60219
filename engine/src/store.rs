//! The state file: durable subscriptions in a redb database.
//!
//! Format 1 has two tables. `trommel` maps `format`, `last_id` and `writes` to numbers, and
//! `subscriptions` maps an id to a [`Stored`] in JSON.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Bound::Unbounded;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{fs, io};

use redb::backends::{FileBackend, InMemoryBackend};
use redb::{
    Builder, Database, DatabaseError, ReadableDatabase, ReadableTable, StorageBackend,
    TableDefinition,
};
use trommel_definitions::internal::{Place, error};
use trommel_message::Reason;
use trommel_message::internal::Escaped;
use trommel_topics::Topics;
use trommel_topics::internal::{Journal, Stored, restore};

use crate::Error;

const FORMAT: u64 = 1;
const NUMBERS: TableDefinition<&str, u64> = TableDefinition::new("trommel");
const SUBSCRIPTIONS: TableDefinition<u64, &[u8]> = TableDefinition::new("subscriptions");

/// The last id given out, and the subscriptions.
type Content = (u64, Vec<(u64, Stored)>);

type Failure = Box<dyn std::error::Error>;

/// Restores the file's subscriptions into an unused `topics`, and keeps later ones there.
pub(crate) fn start(
    path: &Path,
    topics: &Topics,
    configure: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let file =
        StateFile { path, place: Place { file: Some(path.to_string_lossy().into()), line: None } };
    let (content, stamp) = file.inspect()?;
    restore(topics, content, configure, || {
        file.clear_if_unfinished()?;
        let database = builder().create(path).map_err(|cause| file.unavailable(cause))?;
        if stamp == 0 {
            sync_folder_of(path).map_err(|cause| file.unusable(cause))?;
        }
        // No lock was held since the file was read.
        if stamp_of(&database).map_err(|cause| file.damaged(cause))? != stamp {
            return Err(file.unavailable(DatabaseError::DatabaseAlreadyOpen));
        }
        Ok(Box::new(Store { database, place: file.place.clone() }))
    })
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

/// How many writes the file has had.
fn stamp_of(database: &impl ReadableDatabase) -> Result<u64, Failure> {
    number(database, "writes").map(Option::unwrap_or_default)
}

fn number(database: &impl ReadableDatabase, key: &str) -> Result<Option<u64>, Failure> {
    let transaction = database.begin_read()?;
    // The tables are made by the first write.
    if transaction.list_tables()?.next().is_none() {
        return Ok(None);
    }
    let table = transaction.open_table(NUMBERS)?;
    Ok(Some(table.get(key)?.ok_or_else(|| format!("it has no `{key}`"))?.value()))
}

struct StateFile<'a> {
    path: &'a Path,
    place: Place,
}

impl StateFile<'_> {
    /// Reads everything without writing a byte, so that a file that is refused stays as it was.
    fn inspect(&self) -> Result<(Content, u64), Error> {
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
            Err(cause @ DatabaseError::DatabaseAlreadyOpen) => Err(self.unavailable(cause)),
            // After a crash the file needs a repair, which is tried on a copy first.
            Err(_) => {
                let bytes = fs::read(self.path).map_err(|cause| self.unusable(cause))?;
                self.read(&repaired_copy(bytes).map_err(|cause| self.damaged(cause))?)
            }
        });
        catch_unwind(read).unwrap_or_else(|_| Err(self.damaged("its pages make no sense")))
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
            Some(FORMAT) => read_format_1(database).map_err(|cause| self.damaged(cause)),
            Some(other) => {
                let text = format!(
                    "the state file has format {other}, but this release reads only format \
                     {FORMAT}; use the newer release that wrote it"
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

fn read_format_1(database: &impl ReadableDatabase) -> Result<(Content, u64), Failure> {
    let (transaction, mut stored) = (database.begin_read()?, Vec::new());
    for row in transaction.open_table(SUBSCRIPTIONS)?.iter()? {
        let (id, json) = row?;
        stored.push((id.value(), serde_json::from_slice(json.value())?));
    }
    Ok(((number(database, "last_id")?.unwrap_or(0), stored), stamp_of(database)?))
}

struct Store {
    database: Database,
    place: Place,
}

impl Journal for Store {
    fn write(
        &mut self,
        removed: &mut dyn Iterator<Item = u64>,
        added: &mut dyn Iterator<Item = (u64, Stored)>,
        last_id: u64,
    ) -> Result<(), Error> {
        let write = || -> Result<(), Failure> {
            let mut transaction = self.database.begin_write()?;
            // With one phase, damage to the last commit would pass for a commit that a crash cut
            // short, and an acknowledged subscription would vanish without a word.
            transaction.set_two_phase_commit(true);
            let mut numbers = transaction.open_table(NUMBERS)?;
            let writes = numbers.get("writes")?.map_or(0, |count| count.value());
            for (key, value) in [("format", FORMAT), ("last_id", last_id), ("writes", writes + 1)] {
                numbers.insert(key, value)?;
            }
            let mut subscriptions = transaction.open_table(SUBSCRIPTIONS)?;
            for id in removed {
                subscriptions.remove(id)?;
            }
            for (id, stored) in added {
                subscriptions.insert(id, serde_json::to_vec(&stored)?.as_slice())?;
            }
            drop((numbers, subscriptions));
            Ok(transaction.commit()?)
        };
        write().map_err(|cause| {
            let text = format!("cannot write the state file: {cause}");
            self.place.mark(error(Reason::RESOURCE_PROBLEM, text))
        })
    }
}
