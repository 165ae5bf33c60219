//! The table of body formats. A new format is one more entry, and a reader.

use super::model::BodyModel;
use super::{ReaderStorage, json, xml};
use crate::layout::{Layouts, Trace};
use crate::tape::{Scalar, Writer};
use crate::view::View;
use crate::{ContentError, DefaultDomain, Domain, Limits};

/// Writes what stands under the tree's top node, from the writer's source, which is not empty.
type Read = fn(&mut Writer<'_>, &mut ReaderStorage, &Limits) -> Result<(), ContentError>;

/// Reads the writer's source if its layout is known and nests no deeper than the number.
type Replay = fn((&mut Writer<'_>, &mut Trace), &mut Layouts, usize) -> bool;

/// What a reader is given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    /// The body in UTF-8.
    Text,
    /// The body as it came.
    Bytes,
    /// The body in UTF-8. The tree also has it as it came, in `BLOB`, even if the reader fails.
    TextAndBytes,
}

pub(crate) struct BodyFormat {
    /// What it answers to under `Root`. The first names the tree's top node.
    pub(super) roots: &'static [&'static str],
    /// The values of `mcd.Msd` that choose it, in any case.
    msds: &'static [&'static str],
    pub(super) input: Input,
    /// The first characters that give it away.
    openers: &'static [u8],
    /// Its name in `default_domain`.
    pub(super) setting: &'static str,
    /// `None` if it needs a message model, or a parser that only App Connect has.
    pub(super) read: Option<Read>,
    pub(super) replay: Option<Replay>,
}

static XML: BodyFormat = BodyFormat {
    roots: &["XMLNSC", "XMLNS", "XML"],
    msds: &["xmlnsc", "xmlns", "xml"],
    input: Input::Text,
    openers: b"<",
    setting: "xml",
    replay: Some(xml::replay),
    read: Some(|out, storage, limits| {
        xml::read(out, &mut storage.xml, &mut storage.layouts, limits)
    }),
};

static JSON: BodyFormat = BodyFormat {
    roots: &["JSON"],
    msds: &["json"],
    input: Input::Text,
    openers: b"{[",
    setting: "json",
    replay: Some(json::replay),
    read: Some(|out, storage, limits| {
        json::read(out, &mut storage.open_json, &mut storage.layouts, limits.depth)
    }),
};

pub(super) static BLOB: BodyFormat = BodyFormat {
    read: Some(|out, _, _| out.leaf(b"BLOB", Scalar::Bytes(out.source)).map(drop)),
    ..unread(&["BLOB"], &[])
};

/// JMS maps and streams are XML on the wire.
static JMS: BodyFormat = BodyFormat {
    input: Input::TextAndBytes,
    read: Some(|out, storage, limits| xml::read_jms(out, &mut storage.xml, limits)),
    ..unread(&["XMLNSC", "XMLNS", "XML", "BLOB"], &["jms_map", "jms_stream"])
};

/// For bytes that nobody has declared to be anything, by what they look like.
static XML_AND_BYTES: BodyFormat =
    BodyFormat { roots: &["XMLNSC", "XMLNS", "XML", "BLOB"], input: Input::TextAndBytes, ..XML };
static JSON_AND_BYTES: BodyFormat =
    BodyFormat { roots: &["JSON", "BLOB"], input: Input::TextAndBytes, ..JSON };
static ONLY_BYTES: BodyFormat =
    BodyFormat { input: Input::TextAndBytes, read: Some(|_, _, _| Ok(())), ..BLOB };

/// Its readers come with the models.
pub(super) static MODELLED: BodyFormat = unread(&["DFDL", "MRM"], &["dfdl", "mrm"]);

static FORMATS: [&BodyFormat; 7] =
    [&XML, &JSON, &BLOB, &JMS, &MODELLED, &unread(&["IDOC"], &["idoc"]), &unread(&["MIME"], &[])];

const fn unread(roots: &'static [&'static str], msds: &'static [&'static str]) -> BodyFormat {
    BodyFormat {
        roots,
        msds,
        input: Input::Bytes,
        openers: b"",
        setting: "",
        read: None,
        replay: None,
    }
}

impl BodyFormat {
    fn answers_to(&self, name: &[u8]) -> bool {
        self.roots.iter().any(|root| root.as_bytes() == name)
    }

    /// The format that `text` seems to be in.
    pub(super) fn like(text: &[u8]) -> Option<&'static BodyFormat> {
        BodyFormat::like_one_of(FORMATS, text)
    }

    fn like_one_of<const N: usize>(
        formats: [&'static BodyFormat; N],
        text: &[u8],
    ) -> Option<&'static BodyFormat> {
        let first = text.trim_ascii_start().first()?;
        formats.into_iter().find(|format| format.openers.contains(first))
    }
}

impl View<'_> {
    /// Whether a child of `Root` with this name would be a body.
    pub fn is_body_name(name: &[u8]) -> bool {
        FORMATS.iter().any(|format| format.answers_to(name))
    }
}

/// The names under `Root` that some message's body answers to.
pub(crate) fn body_names() -> impl Iterator<Item = &'static str> + Clone {
    [&XML, &JSON, &BLOB, &MODELLED].into_iter().flat_map(|format| format.roots).copied()
}

/// How a body's format was chosen.
#[derive(Clone, Copy)]
pub(crate) enum FormatChoice<'a> {
    /// By the caller or the `mcd` folder.
    Named(&'static BodyFormat),
    Default(DefaultDomain),
    /// The sender calls it bytes, as many do with XML and JSON.
    Undeclared,
    Model {
        model: &'a BodyModel,
        is_mrm: bool,
    },
}

impl<'a> FormatChoice<'a> {
    pub fn of_domain(domain: Domain) -> FormatChoice<'a> {
        FormatChoice::Named(match domain {
            Domain::Xml => &XML,
            Domain::Json => &JSON,
            Domain::Blob => &BLOB,
        })
    }

    pub fn of_msd(msd: &[u8], default: DefaultDomain) -> FormatChoice<'a> {
        let is_one_of =
            |names: &[&str]| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(msd));
        match FORMATS.into_iter().find(|format| is_one_of(format.msds)) {
            Some(format) => FormatChoice::Named(format),
            None if is_one_of(&["jms_text", "jms_bytes"]) && default != DefaultDomain::Blob => {
                FormatChoice::Default(DefaultDomain::Auto)
            }
            None => FormatChoice::Named(&BLOB),
        }
    }

    /// Whether `mcd.Msd` leaves no room for a model.
    pub fn is_xml_or_json(self) -> bool {
        matches!(self, FormatChoice::Named(format) if format.input == Input::Text)
    }

    /// Whether `mcd.Msd` asks for a model.
    pub fn wants_model(self) -> bool {
        matches!(self, FormatChoice::Named(format) if std::ptr::eq(format, &MODELLED))
    }

    /// `None` if the text must be looked at.
    pub(super) fn known(self) -> Option<&'static BodyFormat> {
        match self {
            FormatChoice::Named(format) => Some(format),
            FormatChoice::Default(DefaultDomain::Xml) => Some(&XML),
            FormatChoice::Default(DefaultDomain::Json) => Some(&JSON),
            FormatChoice::Default(DefaultDomain::Blob) => Some(&BLOB),
            FormatChoice::Default(DefaultDomain::Auto) | FormatChoice::Undeclared => None,
            FormatChoice::Model { .. } => Some(&MODELLED),
        }
    }

    pub(super) fn input(self) -> Input {
        match self {
            FormatChoice::Undeclared => Input::TextAndBytes,
            _ => self.known().map_or(Input::Text, |format| format.input),
        }
    }

    pub(super) fn for_text(self, text: &[u8]) -> &'static BodyFormat {
        if let FormatChoice::Undeclared = self {
            return BodyFormat::like_one_of([&XML_AND_BYTES, &JSON_AND_BYTES], text)
                .unwrap_or(&ONLY_BYTES);
        }
        self.known().or_else(|| BodyFormat::like(text)).unwrap_or(&XML)
    }
}
