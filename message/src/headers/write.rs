//! Writing an MQRFH2.

use std::borrow::Cow;

use crate::ReadOptions;
use crate::headers::chain::RFH2_FIXED_LENGTH;
use crate::headers::folder::always_holds_properties;
use crate::headers::strip::{headers_mention, without_folder};
use crate::text::{Escaped, encode_hex};
use crate::view::{Storage, View};
use crate::{Domain, FieldError, Message, Mqmd, Property, Reason};

/// Builds an MQRFH2 header to put before a buffer. Values are escaped, so they stay text.
///
/// ```
/// use trommel_message::{Message, Mqmd, Rfh2};
///
/// let mut header = Rfh2::new();
/// header.add("mcd.Msd", "json")?.add("region", "R&D")?.add("qty", 5)?;
/// let mut md = Mqmd::new();
/// let buffer = header.prepend(&mut md, br#"{"total": 12}"#);
/// assert_eq!(md.format(), b"MQHRF2");
/// let message = Message::from_mq(md, buffer);
/// # Ok::<(), trommel_message::FieldError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rfh2 {
    /// Each folder's name and its content so far.
    folders: Vec<(String, Vec<u8>)>,
}

impl Rfh2 {
    /// A header without folders.
    pub fn new() -> Rfh2 {
        Rfh2::default()
    }

    /// Adds an element. `p` goes into the `usr` folder, `f.p` into folder `f`, and `f.g.p` into
    /// a group `g` of its own there. A name may be added more than once. Every folder but `psc`
    /// and `pscr` holds properties.
    ///
    /// Fails for a name that cannot be an element's, and for text that is not UTF-8.
    pub fn add<'v>(
        &mut self,
        name: &str,
        value: impl Into<Property<'v>>,
    ) -> Result<&mut Rfh2, FieldError> {
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_alphabetic() || matches!(c, '_' | '$'))
                && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$' | '-'))
        };
        if !name.split('.').all(is_name) {
            let text = format!("`{}` cannot be the name of an MQRFH2 element", Escaped(name));
            return Err(FieldError::new(Reason::PROPERTY_NAME_ERROR, text));
        }
        let value = value.into();
        if matches!(value, Property::Text(text) if str::from_utf8(text).is_err()) {
            let text = format!("the text of `{}` is not UTF-8", Escaped(name));
            return Err(FieldError::new(Reason::RFH_FORMAT_ERROR, text));
        }
        let (folder, path) = name.split_once('.').unwrap_or(("usr", name));
        let at = self.folders.iter().position(|(known, _)| known == folder).unwrap_or_else(|| {
            self.folders.push((folder.to_owned(), Vec::new()));
            self.folders.len() - 1
        });
        let (attribute, text) = match value {
            Property::Null => (" xsi:nil='true'", Vec::new()),
            Property::Boolean(value) => (" dt='boolean'", vec![b'0' + u8::from(value)]),
            Property::Integer(value) => (" dt='i8'", value.to_string().into()),
            Property::Float(value) => (" dt='r8'", format!("{value:E}").into()),
            Property::Bytes(bytes) => (" dt='bin.hex'", encode_hex(bytes).into()),
            Property::Text(text) => ("", escaped(text)),
        };
        let content = &mut self.folders[at].1;
        content.extend(format!("<{}{attribute}>", path.replace('.', "><")).bytes());
        content.extend(text);
        content.extend(path.rsplit('.').flat_map(|part| format!("</{part}>").into_bytes()));
        Ok(self)
    }

    /// Returns the header followed by `buffer`, and makes `md` describe the result.
    ///
    /// The header takes over what `md` said of `buffer`: its format, encoding and CCSID.
    pub fn prepend(&self, md: &mut Mqmd, buffer: &[u8]) -> Vec<u8> {
        let mut pairs = Vec::new();
        for (name, content) in &self.folders {
            let is_known = always_holds_properties(name.as_bytes())
                || matches!(&**name, "psc" | "pscr" | "mq");
            let attribute = if is_known { "" } else { " content='properties'" };
            let mut text = [
                format!("<{name}{attribute}>").as_bytes(),
                content,
                format!("</{name}>").as_bytes(),
            ]
            .concat();
            text.resize(text.len().next_multiple_of(4), b' ');
            pairs.extend((text.len() as i32).to_ne_bytes());
            pairs.extend(text);
        }
        let mut format = [b' '; 8];
        format[..md.format().len()].copy_from_slice(md.format());
        let length = (RFH2_FIXED_LENGTH + pairs.len()) as i32;
        let ccsid = if md.coded_char_set_id() == 0 { -2 } else { md.coded_char_set_id() };
        let before = [2, length, md.encoding(), ccsid].map(i32::to_ne_bytes);
        let after = [0, 1208].map(i32::to_ne_bytes);
        let whole = [b"RFH ", before.as_flattened(), &format, after.as_flattened(), &pairs, buffer]
            .concat();
        md.set_encoding(Mqmd::NATIVE_ENCODING);
        // CCSID 0 stays, for the body inherits whatever the queue manager makes of it.
        if md.coded_char_set_id() != 0 {
            md.set_coded_char_set_id(1208);
        }
        md.set_rfh2_format();
        whole
    }
}

fn escaped(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            b'&' => out.extend(b"&amp;"),
            b'<' => out.extend(b"&lt;"),
            b'>' => out.extend(b"&gt;"),
            0 => out.extend(b"&#0;"),
            _ => out.push(byte),
        }
    }
    out
}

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

impl Message<'_> {
    /// The buffer to put, with the properties, topic, domain and model that were set beside it in an
    /// MQRFH2. `md` is this message's descriptor, or a copy's, and is made to describe the result.
    ///
    /// The new header goes before any that the buffer has. Fails if [`Rfh2::add`] refuses a
    /// property.
    pub fn to_mq(&self, md: &mut Mqmd) -> Result<Cow<'_, [u8]>, FieldError> {
        self.to_mq_with(md, PubSub::With { topic: None })
    }

    #[doc(hidden)]
    pub fn to_mq_with(
        &self,
        md: &mut Mqmd,
        pubsub: PubSub<'_>,
    ) -> Result<Cow<'_, [u8]>, FieldError> {
        let (topic, user_data, is_stripped) = match pubsub {
            PubSub::With { topic } => (topic.or(self.topic()), None, false),
            PubSub::Delivered { topic, user_data, .. } => (
                topic.or(self.topic()),
                user_data,
                headers_mention(md, self.buffer(), ["<Ret", "<Sud"]),
            ),
            PubSub::Nothing => (None, None, true),
        };
        let is_kept = |name: &str| match pubsub {
            PubSub::With { .. } => true,
            PubSub::Delivered { .. } => !matches!(name, "mqps.Ret" | "mqps.Sud"),
            PubSub::Nothing => !name.starts_with("mqps."),
        };
        let buffer = if is_stripped {
            without_folder(md, self.buffer(), "mqps")
        } else {
            self.buffer().into()
        };
        let msd = self.domain().and_then(|domain| match domain {
            // It is what a message without an `mcd` folder is.
            Domain::Xml => None,
            Domain::Json => Some("json"),
            Domain::Blob => Some("none"),
        });
        let (msd, mut header) = (self.model().map(|_| "dfdl").or(msd), Rfh2::new());
        // Of a repeated name the first counts, and these beat properties.
        for (name, text) in [
            ("mcd.Msd", msd),
            ("mcd.Set", self.model()),
            ("mqps.Top", topic),
            ("mqps.Sud", user_data),
        ] {
            text.map(|text| header.add(name, text)).transpose()?;
        }
        if let PubSub::Delivered { is_retained: true, .. } = pubsub {
            header.add("mqps.Ret", true)?;
        }
        for (name, value) in self.properties().filter(|(name, _)| is_kept(name)) {
            header.add(name, value)?;
        }
        if is_stripped && pubsub != PubSub::Nothing {
            let (bare, mut storage) =
                (Message::from_mq(self.md().clone(), self.buffer()), Storage::default());
            View::new(&bare, &ReadOptions::DEFAULT, &mut storage).for_each_property(
                |name, value| {
                    let name = str::from_utf8(name)
                        .ok()
                        .filter(|it| it.starts_with("mqps.") && is_kept(it));
                    // What has been read from a folder can be written to one.
                    name.map(|name| header.add(name, value.to_property()).map(drop));
                },
            );
        }
        Ok(match header.folders.is_empty() {
            true => buffer,
            false => header.prepend(md, &buffer).into(),
        })
    }
}
