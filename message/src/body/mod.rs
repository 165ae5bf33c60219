//! From a body's bytes to its tree: choose the format, inflate, decode, parse.

mod decode;
mod format;
mod inflate;
mod json;
pub(crate) mod model;
mod parsed;
mod start;
pub(crate) mod xml;

pub(crate) use self::decode::by_byte_order_mark;
use self::format::{BLOB, BodyFormat, Input, MODELLED};
pub(crate) use self::format::{FormatChoice, body_names};
pub(crate) use self::inflate::{GZIP_MAGIC, Gunzip};
use self::model::{BodyModel, Form, ModelInput, ModelWork};
pub(crate) use self::parsed::ParsedBody;
pub use self::start::BodyStart;
use self::xml::XmlStorage;
use crate::charset::Charset;
use crate::headers::chain::Payload;
use crate::layout::{Layouts, Replayed, Trace};
use crate::prefetch::prefetch_all;
use crate::tape::{Scalar, Shrink, Tape, Tree, Writer};
use crate::text::Quoted;
use crate::{ContentError, ReadOptions, Reason};

/// What the readers keep from message to message.
#[derive(Debug, Default)]
struct ReaderStorage {
    xml: XmlStorage,
    open_json: Vec<u32>,
    layouts: Layouts,
    model: ModelWork,
}

#[derive(Debug, Default)]
pub(crate) struct BodyStorage {
    tape: Tape,
    trace: Trace,
    /// The top node and the texts of a body that left a trace.
    stub: Tape,
    inflated: Vec<u8>,
    transcoded: Vec<u8>,
    readers: ReaderStorage,
}

/// The work that reading a body may take: so many steps, and so many more for each byte.
pub(crate) type Allowance = [u64; 2];

impl BodyStorage {
    pub fn clear(&mut self) {
        self.tape.clear();
        self.stub.clear();
        self.trace.tidy_up();
        self.inflated.clear_and_shrink();
        self.transcoded.clear_and_shrink();
        self.readers.xml.clear();
        self.readers.model.clear();
    }

    pub fn layouts(&mut self) -> &mut Layouts {
        &mut self.readers.layouts
    }

    #[inline]
    pub fn inflated_length(&self) -> usize {
        self.inflated.len()
    }

    pub fn read<'a>(
        &'a mut self,
        bytes: &'a [u8],
        payload: &Payload,
        choice: FormatChoice<'a>,
        options: &ReadOptions,
        allowance: Allowance,
    ) -> Result<ParsedBody<'a>, ContentError> {
        prefetch_all(bytes);
        let limits = &options.limits;
        self.inflated.clear_and_shrink();
        self.transcoded.clear_and_shrink();
        if let FormatChoice::Model { model, is_mrm } = choice {
            let named = |cause: ContentError| {
                ContentError::new(cause.detail(), format!("model {}: {cause}", Quoted(&model.name)))
            };
            let tree =
                self.read_modelled(bytes, payload, model, options, allowance).map_err(named)?;
            return Ok(ParsedBody::new(tree, &MODELLED).with_mrm(is_mrm));
        }
        let input = choice.input();
        let source = match input {
            Input::Bytes => Ok(bytes),
            Input::Text | Input::TextAndBytes => {
                inflate::inflated(bytes, options.gzip, limits.inflated_bytes, &mut self.inflated)
                    .and_then(|bytes| decode::to_utf8(bytes, payload, &mut self.transcoded))
            }
        };
        let (source, mut unparsed) = match source {
            Err(cause) if input == Input::TextAndBytes => (&[][..], Some(cause)),
            other => (other?, None),
        };
        let format = choice.for_text(source);
        let shown = if format.read.is_some() { format } else { &BLOB };
        if let Some(replay) = format.replay.filter(|_| !source.is_empty()) {
            let mut out = Writer::new(&mut self.stub, source, limits.nodes);
            out.open_uncounted(shown.roots[0].as_bytes())?;
            self.trace.clear();
            let blob = (input == Input::TextAndBytes).then_some(bytes);
            if replay((&mut out, &mut self.trace), &mut self.readers.layouts, limits.depth)
                && let Some(blob) = parsed::make_room(&mut out, &self.trace, blob, &mut self.tape)
            {
                let replayed = Replayed { layouts: &self.readers.layouts, trace: &self.trace };
                let stub = Tree::new(&self.stub, source);
                return Ok(ParsedBody::new(stub, shown).with_trace(replayed, blob, &mut self.tape));
            }
        }
        let mut out = Writer::new(&mut self.tape, source, limits.nodes);
        let top = out.open_uncounted(shown.roots[0].as_bytes())?;
        if !source.is_empty() {
            let (read, before) = (format.read.ok_or_else(needs_a_model)?, out.checkpoint());
            match read(&mut out, &mut self.readers, limits) {
                Ok(()) => {}
                Err(cause) if input == Input::TextAndBytes => {
                    out.rewind(before);
                    unparsed = Some(cause);
                }
                Err(cause) => return Err(with_cure(cause, format, source, choice)),
            }
        }
        if input == Input::TextAndBytes && !bytes.is_empty() {
            out.leaf(b"BLOB", Scalar::Bytes(bytes))?;
        }
        out.close(top);
        if format.replay.is_some() && source.len() <= 64 << 10 {
            self.trace.reserve(source.len(), self.tape.entries.len());
        }
        let mut parsed = ParsedBody::new(Tree::new(&self.tape, source), shown);
        parsed.unparsed = unparsed;
        Ok(parsed)
    }

    #[inline(never)]
    fn read_modelled<'a>(
        &'a mut self,
        bytes: &'a [u8],
        payload: &Payload,
        model: &'a BodyModel,
        options: &ReadOptions,
        [steps, steps_a_byte]: Allowance,
    ) -> Result<Tree<'a>, ContentError> {
        const Z_OS: i32 = 785;
        let (limits, mut payload) = (&options.limits, *payload);
        payload.ccsid = model.ccsid.unwrap_or(payload.ccsid);
        payload.encoding = model.encoding.unwrap_or(payload.encoding);
        let Payload { ccsid, encoding, .. } = payload;
        let mut form = Form { ccsid, charset: Charset::of(ccsid, encoding), encoding };
        if encoding == Form::NO_ENCODING && form.charset.is_some_and(Charset::is_ebcdic) {
            form.encoding = Z_OS;
        }
        let most = model.inflated_bytes.unwrap_or(limits.inflated_bytes);
        let mut source = inflate::inflated(bytes, model.gzip, most, &mut self.inflated)?;
        if model.reader.takes_text(&form) {
            source = decode::to_checked_utf8(source, payload, &mut self.transcoded)?;
            form = Form { ccsid: 1208, charset: Some(Charset::Utf8), encoding };
        }
        let mut out = Writer::new(&mut self.tape, source, limits.nodes);
        let top = out.open_uncounted(MODELLED.roots[0].as_bytes())?;
        if !source.is_empty() {
            let steps = steps.saturating_add(steps_a_byte.saturating_mul(source.len() as u64));
            let work = &mut self.readers.model;
            model.reader.read(&mut out, ModelInput { form, depth: limits.depth, steps, work })?;
        }
        out.close(top);
        self.tape.finish_modelled(form)?;
        Ok(Tree { model: Some(model), ..Tree::new(&self.tape, source) })
    }
}

#[cold]
fn needs_a_model() -> ContentError {
    let text = "the body's mcd.Msd names a parser that needs a message model, and no `[[model]]` \
                fits it; add one, or set the message's domain to read it as XML, JSON or BLOB";
    ContentError::new(Reason::FORMAT_ERROR, text)
}

/// Says so if the body seems to be in another format than the one that was `tried`.
#[cold]
fn with_cure(
    error: ContentError,
    tried: &BodyFormat,
    source: &[u8],
    choice: FormatChoice<'_>,
) -> ContentError {
    let advice = match (BodyFormat::like(source), choice) {
        _ if matches!(source.trim_ascii_start(), [b'{', b'1'..=b'5', b':', ..]) => {
            "it looks like SWIFT MT: give it a model of the kind `swift-mt`, which `starts_with` \
             can choose"
                .into()
        }
        (Some(seen), _) if tried.input != Input::Text || seen.roots == tried.roots => return error,
        (Some(BodyFormat { setting, .. }), FormatChoice::Default(_)) => format!(
            "it looks like {}: set `default_domain` to \"{setting}\" or \"auto\", or give the \
             message a domain",
            setting.to_uppercase()
        ),
        (Some(BodyFormat { setting, .. }), _) => format!(
            "it looks like {}: its domain or mcd.Msd says otherwise",
            setting.to_uppercase()
        ),
        (None, FormatChoice::Default(_)) => {
            "it is neither XML nor JSON: give it a model, or set `default_domain` to \"blob\""
                .into()
        }
        (None, _) => return error,
    };
    ContentError::new(error.detail(), format!("{error} ({advice})"))
}
