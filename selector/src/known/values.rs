//! What shared expressions came to in one message.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use bumpalo::Bump;
use hashbrown::HashTable;

use super::Texts;
use crate::interner::hash_id;
use crate::value::Value;

pub(crate) struct Values<'a> {
    texts: &'a Texts,
    /// It and its texts lie in the arena, so there is nothing to drop.
    kept: RefCell<ManuallyDrop<HashTable<Kept<'a>, &'a Bump>>>,
}

struct Kept<'a> {
    id: u64,
    row: u32,
    value: Value<'a>,
}

#[inline(always)]
fn hash(id: u64, row: u32) -> u64 {
    hash_id(id.wrapping_mul(4099).wrapping_add(row.into()))
}

impl<'a> Values<'a> {
    /// What comes after so many is computed by whoever needs it. Row 0 has room of its own, since
    /// a total over all members is there.
    const MOST_OF_MEMBERS: usize = 1 << 16;
    const MOST: usize = 2 * Values::MOST_OF_MEMBERS;

    #[inline]
    pub(super) fn new(texts: &'a Texts) -> Values<'a> {
        Values { texts, kept: RefCell::new(ManuallyDrop::new(HashTable::new_in(&texts.arena))) }
    }

    #[inline]
    pub fn get(&self, id: u64, row: u32) -> Option<Value<'a>> {
        let kept = self.kept.borrow();
        let found = kept.iter_hash(hash(id, row)).find(|it| it.id == id && it.row == row)?;
        Some(found.value.clone())
    }

    /// Keeps a value that is not there yet, unless all texts would then pass `most_bytes`.
    #[inline]
    pub fn keep(&self, id: u64, row: u32, value: &Value<'_>, most_bytes: usize) -> Option<()> {
        let mut kept = self.kept.borrow_mut();
        (kept.len() < if row == 0 { Values::MOST } else { Values::MOST_OF_MEMBERS })
            .then_some(())?;
        let bytes = if let Value::String(_, bytes) = value { &**bytes } else { &[] };
        let value = value.with_bytes(self.texts.copy(bytes, most_bytes)?.into());
        let rehash = |it: &Kept<'_>| hash(it.id, it.row);
        if kept.capacity() == 0 {
            kept.reserve(48, rehash);
        }
        kept.insert_unique(hash(id, row), Kept { id, row, value }, rehash);
        Some(())
    }
}
