//! How one list is made and stored.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::HashTable;
use serde::Deserialize;
use trommel_message::internal::{StableHasher, hash_bytes, hash_value, trim_blanks_end};

use crate::SettingError;
use crate::value::Value;
use crate::value::cast::exact_number;
use crate::value::decimal::{Decimal, Rounding};

/// What a list's entries are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ListType {
    /// Texts, as in `IN ('a', 'b')`.
    #[default]
    #[serde(alias = "CHARACTER")]
    Character,
    /// Whole numbers, as in `IN (1, 2)`.
    #[serde(alias = "INTEGER")]
    Integer,
    /// Exact numbers, as in `IN (DECIMAL '1.5')`.
    #[serde(alias = "DECIMAL")]
    Decimal,
}

/// The entries of one list. It never changes, and cloning is cheap. `Debug` shows no entry.
#[derive(Clone)]
pub struct List(pub(super) Arc<Entries>);

/// An entry is known by its offset in `texts`.
#[derive(Default)]
pub(super) struct Entries {
    pub list_type: ListType,
    /// In the order given, and each once: two bytes of length, and then the text.
    texts: Vec<u8>,
    count: usize,
    /// Empty unless the entries are texts.
    pub by_text: HashTable<u32>,
    /// The entries before `first_word`.
    pub by_number: HashTable<u32>,
    /// The first entry that is no number. Looking for a number fails there, as in a written list.
    pub first_word: Option<u32>,
    /// Whether some number has more digits than a double tells apart.
    pub has_long_numbers: bool,
    fingerprint: u64,
}

pub(super) fn text_hash(text: &[u8]) -> u64 {
    hash_bytes(trim_blanks_end(text))
}

/// Equal numbers have equal hashes. That holds for a double only beside numbers that are not long.
#[inline]
pub(super) fn number_hash(number: &Value<'_>) -> u64 {
    match *number {
        Value::Integer(whole) => hash_value(&whole),
        Value::Float(float) if float.fract() == 0.0 => hash_value(&(float as i64)),
        Value::Float(float) => hash_value(&float.to_bits()),
        Value::Decimal(decimal) => {
            let is_it = |whole: &i64| are_equal(Decimal::from(*whole), decimal);
            match decimal.to_i64(Rounding::Down).filter(is_it) {
                Some(whole) => hash_value(&whole),
                None if decimal.survives_rounding() => hash_value(&decimal.to_f64().to_bits()),
                None => hash_value(&decimal.without_zeros(i64::MAX).parts()),
            }
        }
        _ => 0,
    }
}

fn are_equal(left: Decimal, right: Decimal) -> bool {
    left.compare(right).is_some_and(std::cmp::Ordering::is_eq)
}

fn text_at(texts: &[u8], at: u32) -> &[u8] {
    let (length, rest) = texts[at as usize..].split_at(2);
    &rest[..usize::from(u16::from_le_bytes([length[0], length[1]]))]
}

fn number_of(text: &[u8]) -> Option<Value<'static>> {
    exact_number(text.trim_ascii()).filter(|it| it.as_decimal().is_some_and(Decimal::is_finite))
}

impl Entries {
    /// What a written list would have there.
    #[inline]
    pub fn literal(&self, at: u32) -> Value<'_> {
        let text = text_at(&self.texts, at);
        match self.list_type {
            ListType::Character => Value::text(text),
            _ => number_of(text).unwrap_or(Value::Null),
        }
    }

    #[inline]
    pub fn text(&self, at: u32) -> &[u8] {
        text_at(&self.texts, at)
    }

    pub fn from(&self, first: u32) -> impl Iterator<Item = u32> {
        let is_entry = |at: &u32| (*at as usize) < self.texts.len();
        let next = move |&at: &u32| Some(at + 2 + self.text(at).len() as u32).filter(is_entry);
        std::iter::successors(Some(first).filter(is_entry), next)
    }

    fn has(&self, text: &[u8], number: Option<&Value<'_>>) -> bool {
        let Some(number) = number.filter(|_| self.list_type != ListType::Character) else {
            return self.by_text.find(text_hash(text), |&at| self.text(at) == text).is_some();
        };
        self.has_number(number)
    }

    fn has_number(&self, number: &Value<'_>) -> bool {
        let is_it = |&at: &u32| {
            let other = number_of(self.text(at)).and_then(|it| it.as_decimal());
            other.zip(number.as_decimal()).is_some_and(|(left, right)| are_equal(left, right))
        };
        self.by_number.find(number_hash(number), is_it).is_some()
    }
}

/// Makes a [`List`] entry by entry.
pub struct ListBuilder(Entries);

impl ListBuilder {
    /// `expected` is about how many entries will come.
    pub fn new(list_type: ListType, expected: usize) -> ListBuilder {
        let mut entries = Entries { list_type, ..Entries::default() };
        let table = HashTable::with_capacity(expected.min(1 << 24));
        match list_type {
            ListType::Character => entries.by_text = table,
            _ => entries.by_number = table,
        }
        ListBuilder(entries)
    }

    /// Adds an entry, unless it is there already. An error never quotes it.
    pub fn add(&mut self, entry: &str) -> Result<(), SettingError> {
        let (list, text) = (&mut self.0, entry.as_bytes());
        let refuse = |cause: &str| Err(SettingError(cause.to_owned()));
        let number = list.first_word.is_none().then(|| number_of(text)).flatten();
        let (Ok(length), Ok(at)) = (u16::try_from(text.len()), i32::try_from(list.texts.len()))
        else {
            return refuse("an entry may have 65,535 bytes, and a list 2 GiB");
        };
        match (list.list_type, &number) {
            (ListType::Integer, Some(Value::Decimal(_)) | None) => {
                return refuse("the entry is no integer of 64 bits, written with digits alone");
            }
            (ListType::Decimal, None) => {
                return refuse("the entry is no number, written with digits and a point alone");
            }
            _ if list.has(text, number.as_ref()) => return Ok(()),
            _ => {}
        }
        let (at, is_new_number) =
            (at as u32, number.as_ref().is_some_and(|it| !list.has_number(it)));
        list.texts.extend(length.to_le_bytes().iter().chain(text));
        list.count += 1;
        let texts = &list.texts;
        if list.list_type == ListType::Character {
            list.by_text.insert_unique(text_hash(text), at, |&at| text_hash(text_at(texts, at)));
        }
        match number {
            Some(number) if is_new_number => {
                let rehash =
                    |&at: &u32| number_of(text_at(texts, at)).map_or(0, |it| number_hash(&it));
                list.by_number.insert_unique(number_hash(&number), at, rehash);
                let is_short = |it: Decimal| it.survives_rounding() && it.magnitude() <= 15;
                list.has_long_numbers |= !number.as_decimal().is_some_and(is_short);
            }
            Some(_) => {}
            None => _ = list.first_word.get_or_insert(at),
        }
        Ok(())
    }

    /// Fails if there is no entry, since a failed export looks like that.
    pub fn finish(mut self) -> Result<List, SettingError> {
        if self.0.count == 0 {
            return Err(SettingError("it has no entries".into()));
        }
        let mut hasher = StableHasher::default();
        (self.0.list_type, &self.0.texts).hash(&mut hasher);
        self.0.fingerprint = hasher.finish();
        self.0.texts.shrink_to_fit();
        Ok(List(Arc::new(self.0)))
    }
}

impl List {
    /// Numbers are given as text too. Fails if there is no entry, or one does not fit the type.
    pub fn new(
        list_type: ListType,
        entries: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<List, SettingError> {
        let entries = entries.into_iter();
        let mut builder = ListBuilder::new(list_type, entries.size_hint().0);
        for (entry, number) in entries.zip(1_u64..) {
            let placed = |cause| SettingError(format!("entry {number}: {cause}"));
            builder.add(entry.as_ref()).map_err(placed)?;
        }
        builder.finish()
    }

    /// What its entries are.
    pub fn list_type(&self) -> ListType {
        self.0.list_type
    }

    /// How many different entries it has.
    pub fn count(&self) -> usize {
        self.0.count
    }

    /// How many of its entries `other` lacks. If their types differ, that is all.
    pub fn count_not_in(&self, other: &List) -> usize {
        let is_there = |&at: &u32| {
            let text = self.0.text(at);
            self.list_type() == other.list_type() && other.0.has(text, number_of(text).as_ref())
        };
        self.0.from(0).filter(|at| !is_there(at)).count()
    }

    #[doc(hidden)]
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "List({:?}, {} entries)", self.list_type(), self.count())
    }
}
