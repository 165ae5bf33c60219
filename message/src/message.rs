//! A message as the caller holds it. Nothing is parsed here.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::headers::copies::Copies;
use crate::prefetch::{prefetch, prefetch_all};
use crate::properties::PropertyList;
use crate::text::Quoted;
use crate::{FieldError, Mqmd, Property, Reason, Xi};

/// The parser for a message's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Domain {
    /// XML, under `Root.XMLNSC`.
    #[serde(alias = "XML")]
    Xml,
    /// JSON, under `Root.JSON.Data`.
    #[serde(alias = "JSON")]
    Json,
    /// Plain bytes, as `Root.BLOB.BLOB`.
    #[serde(alias = "BLOB")]
    Blob,
}

/// An optional text that keeps its allocation when cleared.
#[derive(Clone, Debug, Default)]
struct Slot {
    text: String,
    is_set: bool,
}

/// A descriptor, a buffer, properties and addresses, in any combination.
///
/// The buffer may be borrowed; everything else is copied. [`clear`](Message::clear) and
/// [`recycle`](Message::recycle) keep the allocations, so one `Message` can serve a whole loop.
///
/// ```
/// let mut message = trommel_message::Message::new();
/// message.set_topic("orders/eu").set_buffer(b"<Order/>".as_slice());
/// message.set_property("qty", 5)?;
/// # Ok::<(), trommel_message::FieldError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[repr(C)] // What every match reads comes first, and so shares cache lines.
pub struct Message<'a> {
    buffer: Cow<'a, [u8]>,
    topic: Slot,
    pub(crate) properties: PropertyList,
    domain: Option<Domain>,
    /// Whether a model that fits the message comes before `domain`.
    domain_is_fallback: bool,
    has_xi: bool,
    retain: bool,
    /// 9 less its level, so that the default is 0.
    levels_down: u8,
    model: Slot,
    md: Mqmd,
    id: Slot,
    queue: Slot,
    exchange: Slot,
    routing_key: Slot,
    /// Kept when the message is cleared, for its allocations.
    xi: Option<Box<Xi>>,
    /// Whatever changes a part that goes into a copy must forget these.
    pub(crate) copies: Copies,
}

macro_rules! text_accessors {
    ($($(#[$doc:meta])* $get:ident $set:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $get(&self) -> Option<&str> {
            self.$get.is_set.then_some(&self.$get.text)
        }

        #[doc = concat!("Sets [`", stringify!($get), "`](Message::", stringify!($get), ").")]
        pub fn $set(&mut self, text: &str) -> &mut Self {
            self.copies.forget();
            text.clone_into(&mut self.$get.text);
            self.$get.is_set = true;
            self
        }
    )*};
}

impl<'a> Message<'a> {
    /// Asks for what nearly every match reads, so that the waits overlap.
    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch_all(self.topic.text.as_bytes());
        self.properties.prefetch();
        prefetch(&self.md);
        prefetch(&self.queue);
    }

    /// The [`queue`](Message::queue) as MQ reads it: up to any NUL, and without trailing blanks.
    #[doc(hidden)]
    #[inline]
    pub fn queue_name(&self) -> Option<&str> {
        let name = self.queue()?.split('\0').next()?.trim_end_matches(' ');
        (!name.is_empty()).then_some(name)
    }

    /// An empty message with the default descriptor.
    pub fn new() -> Message<'a> {
        Message::default()
    }

    /// A message as MQGET returns it.
    pub fn from_mq(md: Mqmd, buffer: impl Into<Cow<'a, [u8]>>) -> Message<'a> {
        Message { md, buffer: buffer.into(), ..Message::default() }
    }

    /// Makes it as [`new`](Message::new) does, keeping ordinary allocations.
    pub fn clear(&mut self) {
        self.set_buffer(&[][..]);
        self.properties.clear();
        self.md = Mqmd::new();
        self.set_domain(None);
        (self.retain, self.levels_down) = (false, 0);
        if std::mem::take(&mut self.has_xi)
            && let Some(xi) = &mut self.xi
        {
            xi.clear();
        }
        for slot in [
            &mut self.id,
            &mut self.model,
            &mut self.topic,
            &mut self.queue,
            &mut self.exchange,
            &mut self.routing_key,
        ] {
            slot.is_set = false;
        }
    }

    /// As [`clear`](Message::clear), and ends the borrow of the buffer, which can then be refilled.
    ///
    /// ```
    /// let (mut spare, mut buffer) = (trommel_message::Message::new(), Vec::new());
    /// for body in ["<A/>", "<B/>"] {
    ///     body.as_bytes().clone_into(&mut buffer);
    ///     let mut message = spare;
    ///     message.set_topic("orders").set_buffer(&buffer);
    ///     assert_eq!(message.buffer(), body.as_bytes());
    ///     spare = message.recycle();
    /// }
    /// assert_eq!((spare.topic(), spare.buffer().len()), (None, 0));
    /// ```
    #[must_use]
    pub fn recycle(mut self) -> Message<'static> {
        self.clear();
        self.with_buffer(Cow::default())
    }

    /// The same message with a copy of its buffer, if that was borrowed.
    #[must_use]
    pub fn into_owned(mut self) -> Message<'static> {
        let buffer = std::mem::take(&mut self.buffer).into_owned();
        self.with_buffer(buffer)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_buffer<'b>(self, buffer: impl Into<Cow<'b, [u8]>>) -> Message<'b> {
        Message {
            buffer: buffer.into(),
            topic: self.topic,
            properties: self.properties,
            domain: self.domain,
            domain_is_fallback: self.domain_is_fallback,
            has_xi: self.has_xi,
            retain: self.retain,
            levels_down: self.levels_down,
            model: self.model,
            md: self.md,
            id: self.id,
            queue: self.queue,
            exchange: self.exchange,
            routing_key: self.routing_key,
            xi: self.xi,
            copies: Copies::default(),
        }
    }

    /// A clone that borrows the buffer.
    #[doc(hidden)]
    pub fn borrowed(&self) -> Message<'_> {
        Message {
            buffer: Cow::Borrowed(&self.buffer),
            topic: self.topic.clone(),
            properties: self.properties.clone(),
            model: self.model.clone(),
            md: self.md.clone(),
            id: self.id.clone(),
            queue: self.queue.clone(),
            exchange: self.exchange.clone(),
            routing_key: self.routing_key.clone(),
            xi: self.xi.clone(),
            copies: Copies::default(),
            ..*self
        }
    }

    /// The bytes of the buffer and the properties.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        self.buffer.len() + self.properties.size()
    }

    /// Whether it is to be kept as its topic's retained publication (`MQPMO_RETAIN`).
    #[inline]
    pub fn retain(&self) -> bool {
        self.retain
    }

    /// Sets [`retain`](Message::retain).
    pub fn set_retain(&mut self, retain: bool) -> &mut Self {
        self.retain = retain;
        self
    }

    /// The highest level of subscription that can get it (`PubLevel`): 9 unless it is set.
    #[inline]
    pub fn pub_level(&self) -> u8 {
        9 - self.levels_down
    }

    /// Sets [`pub_level`](Message::pub_level). Fails above 9.
    pub fn set_pub_level(&mut self, level: u8) -> Result<&mut Self, FieldError> {
        let misfit = || FieldError::new(Reason::OPTIONS_ERROR, "`pub_level` must be 0 to 9");
        self.levels_down = 9u8.checked_sub(level).ok_or_else(misfit)?;
        Ok(self)
    }

    /// The descriptor.
    #[inline]
    pub fn md(&self) -> &Mqmd {
        &self.md
    }

    /// The descriptor, to change or replace.
    pub fn md_mut(&mut self) -> &mut Mqmd {
        self.copies.forget();
        &mut self.md
    }

    /// Any headers that the descriptor's `Format` announces, then the body.
    #[inline]
    pub fn buffer(&self) -> &[u8] {
        &self.buffer
    }

    /// Sets [`buffer`](Message::buffer). With the default descriptor it is a body in UTF-8.
    pub fn set_buffer(&mut self, buffer: impl Into<Cow<'a, [u8]>>) -> &mut Self {
        self.copies.forget();
        self.buffer = buffer.into();
        self
    }

    /// Sets a property, replacing an earlier value and hiding one in the buffer.
    ///
    /// A name without a dot is in the `usr` folder. Fails if the name is empty or over 4095
    /// characters.
    #[inline]
    pub fn set_property<'v>(
        &mut self,
        name: &str,
        value: impl Into<Property<'v>>,
    ) -> Result<&mut Self, FieldError> {
        self.copies.forget();
        self.properties.set(name, value.into())?;
        Ok(self)
    }

    /// Sets a property for each field of a struct, each entry of a map, or each member of a JSON
    /// object. Fails, and sets none, if one is not a single value.
    ///
    /// ```
    /// let mut message = trommel_message::Message::new();
    /// message.set_properties(&serde_json::json!({"region": "EU", "qty": 5}))?;
    /// assert_eq!(message.properties().count(), 2);
    /// # Ok::<(), trommel_message::FieldError>(())
    /// ```
    pub fn set_properties(&mut self, fields: &impl Serialize) -> Result<&mut Self, FieldError> {
        let refusal = |text: String| FieldError::new(Reason::OPTIONS_ERROR, text);
        let fields = serde_json::to_value(fields).map_err(|cause| refusal(cause.to_string()))?;
        let fields = fields.as_object().ok_or_else(|| refusal("properties need names".into()))?;
        let mut properties = self.properties.clone();
        for (name, value) in fields {
            let misfit = |cause| refusal(format!("{}: {cause}", Quoted(name)));
            properties.set(name, Property::try_from(value).map_err(misfit)?)?;
        }
        self.copies.forget();
        self.properties = properties;
        Ok(self)
    }

    /// The properties given to [`set_property`](Message::set_property), not those in the buffer.
    pub fn properties(&self) -> impl Iterator<Item = (&str, Property<'_>)> {
        let named = |(name, value)| Some((str::from_utf8(name).ok()?, value));
        self.properties.current().into_iter().filter_map(named)
    }

    /// The parser that the caller chose. It overrides the `mcd` folder.
    #[inline]
    pub fn domain(&self) -> Option<Domain> {
        self.domain
    }

    /// Sets [`domain`](Message::domain).
    pub fn set_domain(&mut self, domain: impl Into<Option<Domain>>) -> &mut Self {
        self.copies.forget();
        (self.domain, self.domain_is_fallback) = (domain.into(), false);
        self
    }

    /// As [`set_domain`](Message::set_domain), unless a model is configured for the message. With
    /// `Blob`, a body that starts as XML or JSON does is read as that too.
    #[doc(hidden)]
    pub fn set_fallback_domain(&mut self, domain: Domain) -> &mut Self {
        self.copies.forget();
        (self.domain, self.domain_is_fallback) = (Some(domain), true);
        self
    }

    #[inline]
    pub(crate) fn domain_is_fallback(&self) -> bool {
        self.domain_is_fallback
    }

    /// What priority filters match.
    #[inline]
    pub fn xi(&self) -> Option<&Xi> {
        if self.has_xi { self.xi.as_deref() } else { None }
    }

    /// [`xi`](Message::xi), created with its defaults if the message has none.
    pub fn xi_mut(&mut self) -> &mut Xi {
        self.has_xi = true;
        self.xi.get_or_insert_default()
    }

    /// Leaves it without a [`queue`](Message::queue).
    pub fn clear_queue(&mut self) -> &mut Self {
        self.queue.is_set = false;
        self
    }

    text_accessors! {
        /// The caller's label, which reports repeat.
        id set_id;
        /// The name of the model that reads the body. It overrides the domain and the `mcd` folder.
        model set_model;
        /// The topic that the caller set. Without one, the buffer's is used.
        topic set_topic;
        /// The queue it was put to, which replication rules and routers match. The empty name says
        /// that it was on no queue.
        queue set_queue;
        /// The exchange it was published to.
        exchange set_exchange;
        /// The routing key it was published with.
        routing_key set_routing_key;
    }
}
