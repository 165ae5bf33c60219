//! What the state file holds, in a redb database.
//!
//! Format 1 has two tables. `trommel` maps `format`, `last_id` and `writes` to numbers, and
//! `subscriptions` maps an id to a `Stored` in JSON. Format 2 has more keys in that JSON, and a
//! table `retained`, which maps a topic to a [`Held`] in JSON. Every write leaves format 2, so the
//! first one upgrades a file of format 1, in the same transaction.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use trommel_message::internal::Quoted;
use trommel_topics::internal::{Content, Held};

pub(super) const LATEST_FORMAT: u64 = 2;
const NUMBERS: TableDefinition<&str, u64> = TableDefinition::new("trommel");
const SUBSCRIPTIONS: TableDefinition<u64, &[u8]> = TableDefinition::new("subscriptions");
const RETAINED: TableDefinition<&str, &[u8]> = TableDefinition::new("retained");

pub(super) type Failure = Box<dyn std::error::Error>;

/// How many writes the file has had.
pub(super) fn stamp_of(database: &impl ReadableDatabase) -> Result<u64, Failure> {
    number(database, "writes").map(Option::unwrap_or_default)
}

pub(super) fn number(database: &impl ReadableDatabase, key: &str) -> Result<Option<u64>, Failure> {
    let transaction = database.begin_read()?;
    // The tables are made by the first write.
    if transaction.list_tables()?.next().is_none() {
        return Ok(None);
    }
    let table = transaction.open_table(NUMBERS)?;
    Ok(Some(table.get(key)?.ok_or_else(|| format!("it has no `{key}`"))?.value()))
}

/// With the stamp.
pub(super) fn read_all(database: &impl ReadableDatabase) -> Result<(Content, u64), Failure> {
    // Before the transaction begins, since another process may be upgrading the file.
    let has_retained = number(database, "format")? >= Some(2);
    let transaction = database.begin_read()?;
    let mut content =
        Content { last_id: number(database, "last_id")?.unwrap_or(0), ..Content::default() };
    for row in transaction.open_table(SUBSCRIPTIONS)?.iter()? {
        let (id, json) = row?;
        content.subscriptions.push((id.value(), serde_json::from_slice(json.value())?));
    }
    if has_retained {
        for row in transaction.open_table(RETAINED)?.iter()? {
            let (topic, json) = row?;
            // One bad publication must not keep every subscription from its messages.
            let held = serde_json::from_slice(json.value()).unwrap_or_else(|_| {
                log::warn!("the retained publication on {} cannot be read", Quoted(topic.value()));
                Held::unreadable()
            });
            content.retained.push((topic.value().to_owned(), held));
        }
    }
    Ok((content, stamp_of(database)?))
}

/// A row of either table.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Row {
    Subscription(u64),
    Retained(String),
}

/// What a row holds, or `None` if there is to be no such row.
pub(super) type Value = Option<Vec<u8>>;

/// One transaction. `note_former` is given what each row held before.
pub(super) fn write(
    database: &Database,
    rows: impl Iterator<Item = Result<(Row, Value), Failure>>,
    last_id: u64,
    mut note_former: impl FnMut(Row, Value),
) -> Result<(), Failure> {
    let mut transaction = database.begin_write()?;
    // With one phase, damage to the last commit would pass for a commit that a crash cut short, and
    // an acknowledged subscription would vanish without a word.
    transaction.set_two_phase_commit(true);
    let mut subscriptions = transaction.open_table(SUBSCRIPTIONS)?;
    let mut retained = transaction.open_table(RETAINED)?;
    for row in rows {
        let (row, value) = row?;
        let former = match (&row, value.as_deref()) {
            (Row::Subscription(id), Some(value)) => subscriptions.insert(id, value),
            (Row::Subscription(id), None) => subscriptions.remove(id),
            (Row::Retained(topic), Some(value)) => retained.insert(topic.as_str(), value),
            (Row::Retained(topic), None) => retained.remove(topic.as_str()),
        };
        let former = former?.map(|bytes| bytes.value().to_vec());
        note_former(row, former);
    }
    let mut numbers = transaction.open_table(NUMBERS)?;
    let writes = numbers.get("writes")?.map_or(0, |count| count.value());
    for (key, least) in [("format", LATEST_FORMAT), ("last_id", last_id), ("writes", writes + 1)] {
        let value = numbers.get(key)?.map_or(least, |old| old.value().max(least));
        numbers.insert(key, value)?;
    }
    drop((subscriptions, retained, numbers));
    Ok(transaction.commit()?)
}
