//! From a body's bytes to its tree: choose the format, inflate, decode, parse.

mod decode;
mod format;
mod inflate;
mod json;
pub(crate) mod xml;

pub use self::format::is_body_name;
use self::format::{BLOB, BodyFormat, Input};
pub(crate) use self::format::{FormatChoice, body_names, is_same_body};
pub(crate) use self::inflate::GZIP_MAGIC;
use self::xml::XmlStorage;
use crate::headers::chain::Payload;
use crate::layout::Layouts;
use crate::prefetch::prefetch_all;
use crate::tape::{Shrink, Tape, Tree, Writer};
use crate::{ContentError, ReadOptions, Reason};

/// What the readers keep from message to message.
#[derive(Debug, Default)]
struct ReaderStorage {
    xml: XmlStorage,
    open_json: Vec<u32>,
    layouts: Layouts,
}

#[derive(Debug, Default)]
pub(crate) struct BodyStorage {
    tape: Tape,
    inflated: Vec<u8>,
    transcoded: Vec<u8>,
    readers: ReaderStorage,
}

impl BodyStorage {
    pub fn clear(&mut self) {
        self.tape.clear();
        self.inflated.clear_and_shrink();
        self.transcoded.clear_and_shrink();
        self.readers.xml.clear();
    }

    pub fn layouts(&mut self) -> &mut Layouts {
        &mut self.readers.layouts
    }

    #[inline]
    pub fn inflated_length(&self) -> usize {
        self.inflated.len()
    }

    /// The tree's one top node is named for the format.
    pub fn read<'a>(
        &'a mut self,
        bytes: &'a [u8],
        payload: &Payload,
        choice: FormatChoice,
        options: &ReadOptions,
    ) -> Result<Tree<'a>, ContentError> {
        prefetch_all(bytes);
        let limits = &options.limits;
        self.inflated.clear_and_shrink();
        self.transcoded.clear_and_shrink();
        let source = match choice.known().map_or(Input::Text, |format| format.input) {
            Input::Bytes => bytes,
            Input::Text => {
                let bytes = inflate::inflated(bytes, options, &mut self.inflated)?;
                decode::to_utf8(bytes, payload, &mut self.transcoded)?
            }
        };
        let format = choice.for_text(source);
        let mut out = Writer::new(&mut self.tape, source, limits.nodes);
        let root = if format.read.is_some() { format.roots[0] } else { BLOB.roots[0] };
        let top = out.open_uncounted(root.as_bytes())?;
        if !source.is_empty() {
            let read = format.read.ok_or_else(needs_a_model)?;
            read(&mut out, &mut self.readers, limits)
                .map_err(|error| with_cure(error, format, source, choice))?;
        }
        out.close(top);
        Ok(Tree { tape: &self.tape, source })
    }
}

#[cold]
fn needs_a_model() -> ContentError {
    let text = "the body's mcd.Msd names a parser that needs a message model; \
                set the message's domain to read it as XML, JSON or BLOB";
    ContentError::new(Reason::FORMAT_ERROR, text)
}

/// Says so if the body seems to be in another format than the one that was `tried`.
#[cold]
fn with_cure(
    error: ContentError,
    tried: &BodyFormat,
    source: &[u8],
    choice: FormatChoice,
) -> ContentError {
    let is_another = |other: &&BodyFormat| tried.input == Input::Text && other.roots != tried.roots;
    let Some(BodyFormat { setting, .. }) = BodyFormat::like(source).filter(is_another) else {
        return error;
    };
    let cure = match choice {
        FormatChoice::Named(_) => "its domain or mcd.Msd says otherwise".to_owned(),
        FormatChoice::Default(_) => format!(
            "set `default_domain` to \"{setting}\" or \"auto\", or give the message a domain"
        ),
    };
    let looks_like = setting.to_uppercase();
    ContentError::new(error.detail(), format!("{error} (it looks like {looks_like}: {cure})"))
}
