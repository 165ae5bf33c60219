//! The bytes that a message is put with. They are made once for all the puts that share them.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::descriptor::mqmd::Description;
use crate::headers::strip::{headers_mention, without_folder};
use crate::headers::write::Gap;
use crate::view::{Storage, View};
use crate::{Domain, FieldError, Message, Mqmd, ReadOptions, Rfh2};

/// What a copy is to have in its `mqps` folder.
#[derive(Clone, Copy, PartialEq)]
#[doc(hidden)]
pub enum PubSub<'a> {
    /// What the message has, and this before it.
    With {
        topic: Option<&'a str>,
    },
    /// The same, for a subscriber. What an earlier delivery said of its own subscriber goes.
    Delivered {
        topic: Option<&'a str>,
        user_data: Option<&'a str>,
        is_retained: bool,
    },
    Nothing,
}

/// A [`PubSub`] without its texts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum CopyKind {
    With,
    Delivered { has_user_data: bool, is_retained: bool },
    Nothing,
}

impl<'a> PubSub<'a> {
    /// With the topic and the subscription's text.
    #[inline]
    fn parts(self) -> (CopyKind, Option<&'a str>, &'a str) {
        match self {
            PubSub::With { topic } => (CopyKind::With, topic, ""),
            PubSub::Delivered { topic, user_data, is_retained } => {
                let kind = CopyKind::Delivered { has_user_data: user_data.is_some(), is_retained };
                (kind, topic, user_data.unwrap_or_default())
            }
            PubSub::Nothing => (CopyKind::Nothing, None, ""),
        }
    }
}

impl CopyKind {
    fn keeps(self, property: &str) -> bool {
        match self {
            CopyKind::With => true,
            CopyKind::Delivered { .. } => !matches!(property, "mqps.Ret" | "mqps.Sud"),
            CopyKind::Nothing => !property.starts_with("mqps."),
        }
    }
}

/// What a message keeps of the copies made since it last changed.
#[derive(Debug, Default)]
pub(crate) struct Copies {
    /// Whether the buffer's headers may speak of an earlier delivery.
    was_delivered: OnceLock<bool>,
    first: OnceLock<Box<Made>>,
}

/// One outcome asks for no more kinds than this. Any further one is made for each put.
const MOST_KINDS: usize = 6;

/// A clone makes its own.
impl Clone for Copies {
    fn clone(&self) -> Copies {
        Copies::default()
    }
}

impl Copies {
    #[inline]
    pub(crate) fn forget(&mut self) {
        self.was_delivered.take();
        self.first.take();
    }
}

/// The first copy of its kind. Others differ from it in the subscription's text at most.
#[derive(Debug)]
struct Made {
    kind: CopyKind,
    topic: Option<Box<str>>,
    original: Description,
    user_data: Box<str>,
    description: Description,
    bytes: Bytes,
    /// How to make one with another text.
    pattern: Option<Pattern>,
    next: OnceLock<Box<Made>>,
}

#[derive(Debug)]
enum Bytes {
    /// The message's own buffer, from here on.
    From(usize),
    Own(Vec<u8>),
}

#[derive(Debug)]
struct Pattern {
    header: Rfh2,
    gap: Gap,
    /// Of what follows the header.
    description: Description,
    length: usize,
}

impl Made {
    #[inline(always)]
    fn is_for(&self, kind: CopyKind, original: Description, topic: Option<&str>) -> bool {
        self.kind == kind && self.original == original && self.topic.as_deref() == topic
    }

    #[inline(always)]
    fn lend<'m>(&'m self, buffer: &'m [u8], user_data: &str) -> Cow<'m, [u8]> {
        match (&self.bytes, &self.pattern) {
            (Bytes::Own(bytes), Some(pattern)) if *self.user_data != *user_data => {
                let Pattern { header, gap, description, length } = pattern;
                let rest = &bytes[bytes.len() - length..];
                header.before(*description, rest, Some((*gap, user_data))).into()
            }
            (Bytes::Own(bytes), _) => bytes.into(),
            (Bytes::From(start), _) => buffer[*start..].into(),
        }
    }

    fn give(self, buffer: &[u8]) -> (Description, Cow<'_, [u8]>) {
        match self.bytes {
            Bytes::Own(bytes) => (self.description, bytes.into()),
            Bytes::From(start) => (self.description, buffer[start..].into()),
        }
    }
}

impl Message<'_> {
    /// The buffer to put, with the properties, topic, domain and model that were set beside it in an
    /// MQRFH2. `md` is this message's descriptor, or a copy's, and is made to describe the result.
    ///
    /// The new header goes before any that the buffer has. Fails if [`Rfh2::add`] refuses a
    /// property.
    pub fn to_mq(&self, md: &mut Mqmd) -> Result<Cow<'_, [u8]>, FieldError> {
        let made = self.make(md.description(), PubSub::With { topic: None })?;
        let (description, bytes) = made.give(self.buffer());
        md.describe(description);
        Ok(bytes)
    }

    /// As [`to_mq`](Message::to_mq) for one of many puts, whose descriptor says `original`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn copy(
        &self,
        original: Description,
        pubsub: PubSub<'_>,
    ) -> Result<(Description, Cow<'_, [u8]>), FieldError> {
        let (kind, topic, user_data) = pubsub.parts();
        if topic.is_none() && self.is_put_as_it_is(kind) {
            return Ok((original, self.buffer().into()));
        }
        match self.copies.first.get() {
            Some(made) if made.is_for(kind, original, topic) => {
                Ok((made.description, made.lend(self.buffer(), user_data)))
            }
            _ => self.find_or_make(original, pubsub),
        }
    }

    #[inline(never)]
    fn find_or_make(
        &self,
        original: Description,
        pubsub: PubSub<'_>,
    ) -> Result<(Description, Cow<'_, [u8]>), FieldError> {
        let ((kind, topic, user_data), mut place) = (pubsub.parts(), &self.copies.first);
        for _ in 0..MOST_KINDS {
            let made = match place.get() {
                Some(made) => made,
                None => {
                    let made = self.make(original, pubsub)?;
                    place.get_or_init(|| Box::new(made))
                }
            };
            if made.is_for(kind, original, topic) {
                return Ok((made.description, made.lend(self.buffer(), user_data)));
            }
            place = &made.next;
        }
        Ok(self.make(original, pubsub)?.give(self.buffer()))
    }

    /// For a caller who may have changed the bytes of a borrowed buffer.
    #[doc(hidden)]
    pub fn forget_copies(&mut self) {
        self.copies.forget();
    }

    #[inline]
    fn is_put_as_it_is(&self, kind: CopyKind) -> bool {
        let is_bare = self.properties.len() == 0
            && (self.topic(), self.model(), self.declared_domain()) == (None, None, None);
        let plain = CopyKind::Delivered { has_user_data: false, is_retained: false };
        is_bare && (kind == CopyKind::With || (kind == plain && !self.was_delivered()))
    }

    #[inline]
    fn was_delivered(&self) -> bool {
        let look = || headers_mention(self.md(), self.buffer(), [b"Ret", b"Sud"]);
        *self.copies.was_delivered.get_or_init(look)
    }

    /// For `mcd.Msd`.
    #[inline]
    fn declared_domain(&self) -> Option<&'static str> {
        match self.domain() {
            _ if self.model().is_some() => Some("dfdl"),
            // It is what a message without an `mcd` folder is.
            Some(Domain::Xml) | None => None,
            Some(Domain::Json) => Some("json"),
            Some(Domain::Blob) => Some("none"),
        }
    }

    fn make(&self, original: Description, pubsub: PubSub<'_>) -> Result<Made, FieldError> {
        let (kind, topic, user_data) = pubsub.parts();
        let is_stripped =
            kind == CopyKind::Nothing || (kind != CopyKind::With && self.was_delivered());
        let (of_rest, rest) = match is_stripped {
            true => without_folder(original, self.buffer(), "mqps"),
            false => (original, self.buffer().into()),
        };
        let (header, gap) = self.header(kind, topic, is_stripped)?;
        let length = rest.len();
        let (description, bytes) = match rest {
            Cow::Borrowed(_) if header.is_empty() => {
                (of_rest, Bytes::From(self.buffer().len() - length))
            }
            Cow::Owned(rest) if header.is_empty() => (of_rest, Bytes::Own(rest)),
            rest => {
                let whole = header.before(of_rest, &rest, gap.map(|gap| (gap, user_data)));
                (of_rest.with_rfh2(), Bytes::Own(whole))
            }
        };
        Ok(Made {
            kind,
            topic: topic.map(Box::from),
            original,
            user_data: user_data.into(),
            description,
            bytes,
            pattern: gap.map(|gap| Pattern { header, gap, description: of_rest, length }),
            next: OnceLock::new(),
        })
    }

    /// With the place of the subscription's text, if the kind has one.
    fn header(
        &self,
        kind: CopyKind,
        topic: Option<&str>,
        is_stripped: bool,
    ) -> Result<(Rfh2, Option<Gap>), FieldError> {
        let (mut header, mut gap) = (Rfh2::new(), None);
        let topic = topic.or(self.topic()).filter(|_| kind != CopyKind::Nothing);
        // Of a repeated name the first counts, and these beat properties.
        for (name, text) in
            [("mcd.Msd", self.declared_domain()), ("mcd.Set", self.model()), ("mqps.Top", topic)]
        {
            text.map(|text| header.add(name, text)).transpose()?;
        }
        if let CopyKind::Delivered { has_user_data, is_retained } = kind {
            gap = has_user_data.then(|| header.add_gap("mqps", "Sud"));
            is_retained.then(|| header.add("mqps.Ret", true)).transpose()?;
        }
        for (name, value) in self.properties().filter(|(name, _)| kind.keeps(name)) {
            header.add(name, value)?;
        }
        if is_stripped && kind != CopyKind::Nothing {
            let bare = Message::from_mq(self.md().clone(), self.buffer());
            let mut storage = Storage::default();
            let view = View::new(&bare, &ReadOptions::DEFAULT, &mut storage);
            view.for_each_property(|name, value| {
                let name = str::from_utf8(name).ok();
                let name = name.filter(|name| name.starts_with("mqps.") && kind.keeps(name));
                // What has been read from a folder can be written to one.
                name.map(|name| header.add(name, value.to_property()).map(drop));
            });
        }
        Ok((header, gap))
    }
}
