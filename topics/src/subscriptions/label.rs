//! What a match shows of a subscription: twelve bytes, and a text that they take apart.

use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::{decode_hex, encode_hex};

use crate::{Error, Persistence, Priority, Subscription};

/// A field of the MQMD that a subscription sets in its copies: its flag, and its length.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(u8, usize);

pub(crate) const CORREL_ID: Stamp = Stamp(1, 24);
pub(crate) const ACCOUNTING_TOKEN: Stamp = Stamp(2, 32);
pub(crate) const APPL_IDENTITY_DATA: Stamp = Stamp(4, 32);
const STAMPS: [Stamp; 3] = [CORREL_ID, ACCOUNTING_TOKEN, APPL_IDENTITY_DATA];

pub(crate) const NO_PROPERTIES: u8 = 8;
pub(crate) const NEW_ONLY: u8 = 16;
pub(crate) const ON_REQUEST: u8 = 32;
pub(crate) const ISOLATED: u8 = 64;

/// What a match copies beside the *label*, and how to take that apart.
///
/// A label is the name, queue, queue manager and user text, each followed by a NUL, and then
/// any stamps in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    name: u16,
    data: u16,
    queue: u8,
    manager: u8,
    flags: u8,
    pub level: u8,
    pub priority: Priority,
    pub persistence: Persistence,
    pub is_durable: bool,
}

impl Shape {
    /// With the label. The four texts' lengths must have been checked.
    pub fn of(wanted: &Subscription, texts: [&str; 4]) -> Result<(Shape, String), Error> {
        let mut label = String::with_capacity(texts.iter().map(|text| text.len() + 1).sum());
        texts.iter().for_each(|text| label.extend([text, "\0"]));
        let identity = wanted.appl_identity_data.as_ref().map(|text| encode_hex(text.as_bytes()));
        let mut flags = 0;
        for (Stamp(flag, length), key, unit, digits) in [
            (CORREL_ID, "correl_id", " in hexadecimal", &wanted.correl_id),
            (ACCOUNTING_TOKEN, "accounting_token", " in hexadecimal", &wanted.accounting_token),
            (APPL_IDENTITY_DATA, "appl_identity_data", "", &identity),
        ] {
            let Some(digits) = digits else { continue };
            if digits.len() > 2 * length || decode_hex(digits.as_bytes()).is_none() {
                let text = format!("`{key}` must be at most {length} bytes{unit}");
                return Err(error(Reason::MD_ERROR, text));
            }
            label += &format!("{:0<1$}", digits.to_ascii_lowercase(), 2 * length);
            flags |= flag;
        }
        for (flag, is_set) in [
            (NO_PROPERTIES, wanted.pubsub_properties == Some(false)),
            (NEW_ONLY, wanted.new_publications_only == Some(true)),
            (ON_REQUEST, wanted.on_request == Some(true)),
            (ISOLATED, wanted.owner.is_some()),
        ] {
            flags |= if is_set { flag } else { 0 };
        }
        let [name, queue, manager, data] = texts.map(str::len);
        let shape = Shape {
            name: name as u16,
            data: data as u16,
            queue: queue as u8,
            manager: manager as u8,
            flags,
            level: wanted.sub_level.unwrap_or(1),
            priority: wanted.priority.unwrap_or_default(),
            persistence: wanted.persistence.unwrap_or_default(),
            is_durable: wanted.durable == Some(true),
        };
        Ok((shape, label))
    }

    pub fn isolate(&mut self) {
        self.flags |= ISOLATED;
    }

    #[inline]
    pub fn has(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub fn has_stamps(&self) -> bool {
        STAMPS.iter().any(|stamp| self.has(stamp.0))
    }

    #[inline]
    fn lengths(&self) -> [usize; 4] {
        [self.name.into(), self.queue.into(), self.manager.into(), self.data.into()]
    }

    /// With their NULs.
    #[inline]
    pub fn texts_length(&self) -> usize {
        self.lengths().iter().sum::<usize>() + 4
    }

    /// Where the stamp with this flag starts, or would.
    #[inline]
    fn start_of(&self, flag: u8) -> usize {
        let earlier = STAMPS.iter().filter(|stamp| stamp.0 < flag && self.has(stamp.0));
        self.texts_length() + earlier.map(|stamp| 2 * stamp.1).sum::<usize>()
    }

    #[inline]
    pub fn label_length(&self) -> usize {
        self.start_of(u8::MAX)
    }
}

/// A text that starts with a label.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub shape: &'a Shape,
    pub text: &'a str,
}

impl<'a> Label<'a> {
    #[inline]
    fn part(self, which: usize) -> &'a str {
        let lengths = self.shape.lengths();
        &self.text[lengths[..which].iter().sum::<usize>() + which..][..lengths[which]]
    }

    #[inline]
    pub fn whole(self) -> &'a str {
        &self.text[..self.shape.label_length()]
    }

    #[inline]
    pub fn name(self) -> &'a str {
        self.part(0)
    }

    #[inline]
    pub fn queue(self) -> &'a str {
        self.part(1)
    }

    #[inline]
    pub fn manager(self) -> &'a str {
        self.part(2)
    }

    #[inline]
    pub fn data(self) -> &'a str {
        self.part(3)
    }

    #[inline]
    pub fn digits(self, Stamp(flag, length): Stamp) -> Option<&'a str> {
        self.shape.has(flag).then(|| &self.text[self.shape.start_of(flag)..][..2 * length])
    }

    /// `N` is the stamp's length. It allocates nothing.
    #[inline]
    pub fn bytes<const N: usize>(self, stamp: Stamp) -> Option<[u8; N]> {
        let digits = self.digits(stamp)?;
        Some(std::array::from_fn(|at| u8::from_str_radix(&digits[2 * at..][..2], 16).unwrap_or(0)))
    }

    pub fn appl_identity_data(self) -> Option<String> {
        let bytes = self.bytes::<32>(APPL_IDENTITY_DATA)?;
        Some(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }
}
