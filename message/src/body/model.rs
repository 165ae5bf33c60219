//! The seam for message models: bodies that only a description from outside can make sense of.

use std::any::Any;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::BodyStart;
use crate::charset::Charset;
use crate::tape::{Encoded, Node, Scalar, Shrink, Span, Writer};
use crate::{ContentError, Gzip, Reason};

/// Compiled message models, which `trommel-models` makes. Cloning is cheap. The default has none.
#[derive(Clone, Default)]
pub struct Models(Option<Arc<dyn ModelSet>>);

impl Models {
    pub(crate) const NONE: Models = Models(None);

    #[doc(hidden)]
    pub fn of(set: impl ModelSet + 'static) -> Models {
        Models(Some(Arc::new(set)))
    }

    #[doc(hidden)]
    #[inline]
    pub fn set(&self) -> Option<&dyn ModelSet> {
        self.0.as_deref()
    }

    #[doc(hidden)]
    pub fn all(&self) -> &[BodyModel] {
        self.set().map_or(&[], ModelSet::all)
    }

    /// The same for models with the same keys and schemas.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> u64 {
        self.set().map_or(0, ModelSet::fingerprint)
    }

    /// The model with this name, or why there is none.
    #[doc(hidden)]
    pub fn named(&self, name: &str) -> Result<&BodyModel, String> {
        self.set().and_then(|set| set.named(name)).ok_or_else(|| {
            let advice = match self.all() {
                [] => "; no `[[model]]` is configured".to_owned(),
                all => crate::text::did_you_mean(name, all.iter().map(|model| &model.name)),
            };
            format!("there is no model {}{advice}", crate::text::Quoted(name))
        })
    }
}

/// Equal to its clones only.
impl PartialEq for Models {
    fn eq(&self, other: &Models) -> bool {
        let address = |models: &Models| models.0.as_ref().map(|set| Arc::as_ptr(set).addr());
        address(self) == address(other)
    }
}

impl Eq for Models {}

impl fmt::Debug for Models {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.all().iter().map(|model| &model.name)).finish()
    }
}

/// What an `mcd` folder says of a modelled body. An absent field is empty.
#[doc(hidden)]
pub struct ModelLabel<'a> {
    pub set: &'a [u8],
    pub type_name: &'a [u8],
    pub format: &'a [u8],
}

/// The models of a configuration, and how a message finds its own.
#[doc(hidden)]
pub trait ModelSet: Send + Sync + RefUnwindSafe {
    fn all(&self) -> &[BodyModel];
    fn fingerprint(&self) -> u64;
    fn named(&self, name: &str) -> Option<&BodyModel>;
    fn by_label(&self, label: &ModelLabel<'_>, body: BodyStart<'_>) -> Option<&BodyModel>;
    /// Whether `by_address` looks at the topic, which may take a header's parsing.
    fn goes_by_topic(&self) -> bool;
    fn by_address(
        &self,
        topic: Option<&[u8]>,
        queues: crate::options::QueueNames<'_>,
        format: &[u8],
        body: BodyStart<'_>,
    ) -> Option<&BodyModel>;
}

/// One model. `None` leaves a setting to the message or to the options.
#[doc(hidden)]
pub struct BodyModel {
    pub name: String,
    /// The names of its nodes, end to end. See [`Span::in_model`].
    pub names: Box<[u8]>,
    pub ccsid: Option<i32>,
    pub encoding: Option<i32>,
    pub gzip: Gzip,
    /// How the bodies start that may choose it. Empty for any.
    pub starts_with: String,
    pub inflated_bytes: Option<usize>,
    /// What may stand under `Root.DFDL`.
    pub outline: Outline,
    pub reader: Box<dyn ModelReader>,
}

/// A field that a model's trees may have, for listings and warnings.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Outline {
    pub name: String,
    /// See [`ModelReader::alias`].
    pub alias: Option<String>,
    /// As ESQL names it. Empty for a group.
    pub type_name: &'static str,
    pub repeats: bool,
    /// What else a listing says, such as where the field lies.
    pub note: String,
    pub children: Vec<Outline>,
    /// Tells the names of further children.
    pub others: Option<fn(&str) -> bool>,
    /// What each of those is like, if that is known.
    pub like_others: Option<Box<Outline>>,
}

/// How a body's characters and numbers are written.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Form {
    pub ccsid: i32,
    /// `None` if the CCSID is not supported.
    pub charset: Option<Charset>,
    /// As in the MQMD.
    pub encoding: i32,
}

impl Form {
    /// The encoding of a body that came without one: MQ's `MQENC_INTEGER_UNDEFINED` and its like.
    pub const NO_ENCODING: i32 = 0;

    /// For readers that cannot do without one.
    pub fn known_charset(&self) -> Result<Charset, ContentError> {
        self.charset.ok_or_else(|| {
            let text = format!("the body's CCSID {} is not supported", self.ccsid);
            ContentError::new(Reason::SOURCE_CCSID_ERROR, text)
        })
    }
}

/// What a reader may keep from message to message. It finds there what any reader left.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct ModelWork {
    pub numbers: Vec<usize>,
    pub spans: Vec<(Span, u32)>,
    pub text: Vec<u8>,
    pub copy: Vec<u8>,
    pub digits: Vec<u8>,
    /// Of a type that only one kind of reader knows.
    pub own: Option<Box<dyn Any + Send + Sync>>,
}

impl ModelWork {
    pub(super) fn clear(&mut self) {
        self.numbers.clear_and_shrink();
        self.spans.clear_and_shrink();
        self.text.clear_and_shrink();
        self.copy.clear_and_shrink();
        self.digits.clear_and_shrink();
        self.own = None;
    }
}

/// One body, for a reader.
#[doc(hidden)]
pub struct ModelInput<'a> {
    pub form: Form,
    /// How deep its tree may be.
    pub depth: usize,
    /// How much work a reader that backtracks may do.
    pub steps: u64,
    pub work: &'a mut ModelWork,
}

/// Where a message lies in a part of a file.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct NextMessage {
    /// What comes before belongs to no message.
    pub start: usize,
    /// `None` if it takes more of the file to tell, or if there is no message.
    pub end: Option<usize>,
}

impl NextMessage {
    /// For a text without a message, whose last line may yet turn out to start one.
    pub fn after_last_line(text: &[u8]) -> NextMessage {
        let start = memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1);
        NextMessage { start, end: None }
    }
}

/// What is particular to one model. It gives each node a *tag*, which only it understands.
#[doc(hidden)]
pub trait ModelReader: Send + Sync + RefUnwindSafe {
    /// Whether a body in this form is to be turned into UTF-8 first, and checked.
    fn takes_text(&self, form: &Form) -> bool;

    /// Writes what stands under `Root.DFDL`, from the writer's source, which is not empty.
    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Result<(), ContentError>;

    /// Whether a file holds messages one after another, as a log does.
    fn has_batches(&self) -> bool {
        false
    }

    /// The first message of such a file, of which `text` is the [markup](Charset::add_markup).
    /// `is_all` says that nothing follows. A broken message is one too, and has its own end.
    fn next_message(&self, text: &[u8], is_all: bool) -> NextMessage {
        NextMessage { start: 0, end: is_all.then_some(text.len()) }
    }

    /// The value of a field that `read` left encoded.
    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        Scalar::Bytes(field.bytes)
    }

    /// A name without a namespace matches the node all the same.
    fn namespace(&self, _tag: u32) -> &[u8] {
        &[]
    }

    /// A second name of the node, for which [`may_be_alias`] holds. Empty for none.
    fn alias(&self, _tag: u32) -> &[u8] {
        &[]
    }
}

impl Node<'_> {
    /// Aliases are `T` and a number, or `F` and two digits, so that other names need never be tried as
    /// one.
    #[inline]
    pub fn may_be_alias(name: &[u8]) -> bool {
        matches!(name, [b'T', b'0'..=b'9', ..] | [b'F', b'0'..=b'9', b'0'..=b'9'])
    }
}

impl ContentError {
    /// The error for a body whose structure is broken.
    #[cold]
    #[doc(hidden)]
    pub fn broken_body(text: impl AsRef<str>) -> ContentError {
        ContentError::new(Reason::FORMAT_ERROR, text)
    }
}
