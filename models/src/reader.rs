//! What the readers of all kinds share.

use ahash::AHashMap;
use trommel_message::ContentError;
use trommel_message::internal::Outline;
use trommel_message::internal::model::{ModelReader, Span};
use trommel_selector::internal::{MICROS_A_DAY, date_from_fields};

pub(crate) type Read<T = ()> = Result<T, ContentError>;

/// A model, ready to read.
pub(crate) struct Compiled {
    /// What may stand under `Root.DFDL`. Without one, anything may.
    pub root: Option<Outline>,
    pub reader: Box<dyn ModelReader>,
}

/// The names of a model's nodes, which its trees refer to and do not copy.
#[derive(Default)]
pub(crate) struct Names {
    pub bytes: Vec<u8>,
    known: AHashMap<String, Span>,
}

impl Names {
    pub fn add(&mut self, name: &str) -> Span {
        *self.known.entry(name.to_owned()).or_insert_with(|| {
            self.bytes.extend_from_slice(name.as_bytes());
            // A model whose names do not fit is refused.
            let start = (self.bytes.len() - name.len()).min(Span::MOST_NAMES);
            Span::in_model(start..start + name.len())
        })
    }
}

pub(crate) fn field(name: &str, type_name: &'static str) -> Outline {
    Outline { name: name.to_owned(), type_name, ..Outline::default() }
}

pub(crate) fn group(name: &str, children: Vec<Outline>) -> Outline {
    Outline { children, ..field(name, "") }
}

pub(crate) fn repeating(outline: Outline) -> Outline {
    Outline { repeats: true, ..outline }
}

#[cold]
pub(crate) fn broken(at: usize, cause: &str) -> ContentError {
    ContentError::broken_body(format!("at byte {at}: {cause}"))
}

#[inline]
pub(crate) fn check_depth(depth: usize, most: usize) -> Read {
    match depth > most {
        true => Err(ContentError::broken_body(format!(
            "the body nests more than {most} deep (limit `depth`)"
        ))),
        false => Ok(()),
    }
}

/// The work of a reader that the body's length does not bound by itself.
pub(crate) struct Steps {
    spent: u64,
    most: u64,
}

impl Steps {
    pub fn up_to(most: u64) -> Steps {
        Steps { spent: 0, most }
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Read {
        self.spent += steps;
        if self.spent > self.most { Err(self.exceeded()) } else { Ok(()) }
    }

    #[cold]
    fn exceeded(&self) -> ContentError {
        ContentError::broken_body(format!(
            "reading takes more than {} steps (limit `steps`)",
            self.most
        ))
    }
}

/// Runs `walk` with room for a few more levels. The host's thread may have as little as 256 KiB.
#[inline]
pub(crate) fn with_stack<T>(is_deep: bool, walk: impl FnOnce() -> T) -> T {
    if is_deep { stacker::maybe_grow(96 << 10, 1 << 20, walk) } else { walk() }
}

/// Where one of `bytes` first is. Values are mostly so short that a call of `memchr` would cost more.
#[inline(always)]
pub(crate) fn short_search<const N: usize>(bytes: [u8; N], text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xFF;
    let (words, rest) = text.as_chunks::<8>();
    let in_words = words.iter().enumerate().find_map(|(at, word)| {
        let found = bytes.iter().fold(0, |found, &byte| {
            let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            found | differences.wrapping_sub(ONES) & !differences & (ONES << 7)
        });
        (found != 0).then(|| 8 * at + found.trailing_zeros() as usize / 8)
    });
    in_words.or_else(|| Some(8 * words.len() + rest.iter().position(|it| bytes.contains(it))?))
}

pub(crate) fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Of up to nine digits.
#[inline]
pub(crate) fn small_number(text: &[u8]) -> Option<u32> {
    let digit = |byte: &u8| char::from(*byte).to_digit(10);
    (1..=9).contains(&text.len()).then_some(())?;
    text.iter().try_fold(0, |number, byte| Some(number * 10 + digit(byte)?))
}

/// Days since 1970.
pub(crate) fn days(year: u32, month: u32, day: u32) -> Option<i64> {
    let micros = date_from_fields(year.into(), month.into(), day.into()).filter(|_| year > 0)?;
    Some(micros / MICROS_A_DAY)
}
