//! Writing to the state file, also after a write has failed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use redb::Database;
use serde::Serialize;
use trommel_definitions::internal::{Place, error};
use trommel_message::Reason;
use trommel_topics::internal::{Held, Journal, Stored};

use super::sharing_builder;
use super::tables::{self, Failure, Row, Value, stamp_of};
use crate::Error;

pub(super) struct Store {
    /// `None` while it cannot be opened again.
    database: Option<Database>,
    path: PathBuf,
    place: Place,
    /// How many writes the file is known to have had.
    stamp: u64,
    /// After an I/O error redb refuses all until the file is opened again.
    has_failed: bool,
    /// What the rows of failed writes held before. Such a write may have reached the disk all the
    /// same, so the next one puts these back.
    to_restore: BTreeMap<Row, Value>,
}

impl Store {
    pub fn new(database: Database, path: PathBuf, place: Place, stamp: u64) -> Store {
        let (database, to_restore) = (Some(database), BTreeMap::new());
        Store { database, path, place, stamp, has_failed: false, to_restore }
    }

    fn reopen(&mut self) -> Result<Database, Failure> {
        let database = sharing_builder().open(&self.path)?;
        let stamp = stamp_of(&database)?;
        if !(self.stamp..=self.stamp + 1).contains(&stamp) {
            return Err("another engine has written to it; restart this one".into());
        }
        self.stamp = stamp;
        Ok(database)
    }

    fn try_write(
        &mut self,
        rows: impl Iterator<Item = Result<(Row, Value), Failure>>,
        last_id: u64,
    ) -> Result<(), Failure> {
        // A failed one is kept until now, because it holds the lock.
        let database = match self.database.take().filter(|_| !self.has_failed) {
            Some(database) => database,
            None => self.reopen()?,
        };
        let restored = self.to_restore.clone().into_iter().map(Ok);
        let note_former = |row, value| _ = self.to_restore.entry(row).or_insert(value);
        tables::write(self.database.insert(database), restored.chain(rows), last_id, note_former)?;
        (self.stamp, self.to_restore) = (self.stamp + 1, BTreeMap::new());
        Ok(())
    }

    fn write_rows(
        &mut self,
        rows: impl Iterator<Item = Result<(Row, Value), Failure>>,
        last_id: u64,
    ) -> Result<(), Error> {
        let written = self.try_write(rows, last_id);
        self.has_failed = written.is_err();
        written.map_err(|cause| {
            let text = format!("cannot write the state file: {cause}");
            self.place.mark(error(Reason::RESOURCE_PROBLEM, text))
        })
    }
}

fn holding(row: Row, value: &impl Serialize) -> Result<(Row, Value), Failure> {
    Ok((row, Some(serde_json::to_vec(value)?)))
}

impl Journal for Store {
    fn write(
        &mut self,
        removed: &mut dyn Iterator<Item = u64>,
        added: &mut dyn Iterator<Item = (u64, Stored)>,
        last_id: u64,
    ) -> Result<(), Error> {
        let removed = removed.map(|id| Ok((Row::Subscription(id), None)));
        let added = added.map(|(id, stored)| holding(Row::Subscription(id), &stored));
        self.write_rows(removed.chain(added), last_id)
    }

    fn write_retained(&mut self, removed: &[&str], added: &[(&str, &Held)]) -> Result<(), Error> {
        let removed = removed.iter().map(|&topic| Ok((Row::Retained(topic.into()), None)));
        let added = added.iter().map(|&(topic, held)| holding(Row::Retained(topic.into()), held));
        self.write_rows(removed.chain(added), 0)
    }
}
