//! The names of priority queues.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::{Serialize, Serializer};
use trommel_definitions::internal::error;
use trommel_message::Address;
use trommel_message::internal::{Quoted, StableHasher};

use super::prefix::Leg;
use crate::routes::BAD_NAME;
use crate::{Error, Prefix};

const LONGEST: usize = 24;
const LONGEST_CONTEXT: usize = 16;

/// The name of a priority queue, such as `XBT10000` or `XBQIORDERS`: a prefix and up to 20 more
/// characters. Filters give one for each message, and one can be parsed from text.
#[derive(Clone, Copy)]
pub struct QueueName {
    /// ASCII, then NULs.
    bytes: [u8; LONGEST + 1],
    length: u8,
    context_start: u8,
    prefix: Prefix,
}

/// What the queues of one EOIO context have in common, whichever prefix a filter gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ContextKey(Leg, [u8; LONGEST - 4]);

/// What is wrong with `text` as the end of a queue's name.
fn fault_in(text: &str, longest: usize) -> Option<String> {
    let is_allowed = |c| matches!(c, ' '..='~') && !matches!(c, '*' | '&' | '%' | 'a'..='z');
    if !text.chars().all(is_allowed) {
        Some("may hold only printable ASCII, without lower case, `*`, `&` or `%`".into())
    } else if text.len() > longest {
        Some(format!("has {} characters, more than {longest}", text.len()))
    } else {
        text.starts_with(' ').then(|| "starts with a blank".into())
    }
}

pub(super) fn fault_in_context(context: &str) -> Option<String> {
    match context {
        "" => Some("is empty".into()),
        _ => fault_in(context, LONGEST_CONTEXT),
    }
}

impl QueueName {
    pub(crate) fn of(prefix: Prefix) -> QueueName {
        let mut name = QueueName { bytes: [0; LONGEST + 1], length: 0, context_start: 0, prefix };
        name.push(prefix.as_str().as_bytes());
        name
    }

    fn push(&mut self, part: &[u8]) {
        self.bytes[self.length.into()..][..part.len()].copy_from_slice(part);
        self.length += part.len() as u8;
    }

    fn push_four_digits(&mut self, number: u64, base: u64) {
        const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        self.push(&[3, 2, 1, 0].map(|place| DIGITS[(number / base.pow(place) % base) as usize]));
    }

    pub(super) fn push_number(&mut self, number: u32) {
        self.push_four_digits(number.into(), 10);
    }

    /// The interface is left out, so that a context keeps its order across interfaces.
    pub(super) fn push_receiver(&mut self, receiver: &Address) {
        let mut hasher = StableHasher::default();
        for field in [&receiver.party, &receiver.agency, &receiver.scheme, &receiver.service] {
            hasher.write(field.as_bytes());
            hasher.write(&[0xFF]);
        }
        self.push_four_digits(hasher.finish(), 36);
    }

    /// The context's length must have been checked.
    pub(super) fn push_context(&mut self, context: &str) {
        self.context_start = self.length;
        self.push(context.as_bytes());
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).unwrap_or_default()
    }

    /// Its prefix.
    #[inline]
    pub fn prefix(&self) -> Prefix {
        self.prefix
    }

    /// The serialization context of an EOIO queue. Of a name parsed from text, it is all that
    /// follows the prefix.
    pub fn context(&self) -> Option<&str> {
        (self.context_start > 0).then(|| &self.as_str()[self.context_start.into()..])
    }

    /// A name parsed from text does not tell whether a receiver's hash precedes its context.
    pub(crate) fn has_context(&self, context: &str) -> bool {
        let may_have_hash = matches!(self.prefix, Prefix::XBQO | Prefix::XBQA | Prefix::XBQZ);
        self.context() == Some(context)
            || (may_have_hash && self.as_str().get(8..) == Some(context))
    }

    pub(crate) fn context_key(&self) -> ContextKey {
        ContextKey(self.prefix.leg(), std::array::from_fn(|at| self.bytes[4 + at]))
    }
}

impl FromStr for QueueName {
    type Err = Error;

    fn from_str(text: &str) -> Result<QueueName, Error> {
        let refuse = |fault| error(BAD_NAME, format!("queue name {}: {fault}", Quoted(text)));
        let text = text.trim_end_matches(' ');
        let (prefix, rest) = text.split_at_checked(4).unwrap_or((text, ""));
        let prefix: Prefix = prefix.parse().map_err(|cause: Error| refuse(cause.to_string()))?;
        if let Some(fault) = fault_in(rest, LONGEST - 4) {
            return Err(refuse(format!("what follows the prefix {fault}")));
        }
        let mut name = QueueName::of(prefix);
        match (prefix.is_ordered(), rest) {
            (true, "") => return Err(refuse("an EOIO queue needs a context".into())),
            (true, _) => name.push_context(rest),
            (false, _) => name.push(rest.as_bytes()),
        }
        Ok(name)
    }
}

impl PartialEq for QueueName {
    fn eq(&self, other: &QueueName) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for QueueName {}

impl Hash for QueueName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_str())
    }
}

impl Serialize for QueueName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}
