//! Messages in files: envelopes, dmpmqmsg dumps and bare bodies.

mod bare;
mod batch;
mod dump;
mod envelope;
mod envelope_writer;
mod lines;
mod records;

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use self::batch::Batch;
use self::dump::DumpReader;
pub use self::dump::DumpWriter;
pub use self::lines::decode_text_file;
use self::lines::{Lines, MOST_BYTES, as_utf8};
pub use self::records::{JsonRecord, JsonRecords};
use crate::body::model::BodyModel;
use crate::body::{GZIP_MAGIC, Gunzip};
use crate::{FileError, Gzip, Message};

/// The kinds of message file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileFormat {
    /// JSON envelopes: one a line, pretty-printed, or in an array.
    Envelopes,
    /// What `dmpmqmsg` and `qload` write.
    Dump,
    /// One XML body, in the encoding it declares.
    Xml,
    /// One JSON body.
    Json,
    /// One buffer without its MQMD. It may start with an MQRFH2.
    Buffer,
}

/// Reads the messages of a file one by one. A bad message is an `Err`, and the rest still follow.
///
/// ```
/// let file = br#"{"id":"m1","properties":{"qty":5},"body":"<Order/>"}"#;
/// for message in trommel_message::MessageReader::new(file.as_slice(), None) {
///     assert_eq!(message?.id(), Some("m1"));
/// }
/// # Ok::<(), trommel_message::FileError>(())
/// ```
pub struct MessageReader<'r> {
    format: FileFormat,
    source: Entries<'r>,
}

enum Entries<'r> {
    Envelopes(JsonRecords<'r>),
    Dump(Box<DumpReader<'r>>),
    Batch(Box<Batch<'r>>),
    One(Option<Result<Box<Message<'static>>, FileError>>),
}

impl<'r> MessageReader<'r> {
    /// Tells the format from the content and, where that leaves it open, from the file's `name`.
    ///
    /// It may be gzipped. A file of no known format gives one `Err`.
    pub fn new(input: impl BufRead + 'r, name: Option<&Path>) -> MessageReader<'r> {
        MessageReader::try_new(input, name).unwrap_or_else(MessageReader::of_error)
    }

    #[doc(hidden)]
    pub fn of_error(error: FileError) -> MessageReader<'r> {
        MessageReader { format: FileFormat::Buffer, source: Entries::One(Some(Err(error))) }
    }

    /// As [`new`](Self::new), but fails at once if the format cannot be told.
    pub fn try_new(
        input: impl BufRead + 'r,
        name: Option<&Path>,
    ) -> Result<MessageReader<'r>, FileError> {
        MessageReader::try_with_models(input, name, |_| None)
    }

    /// As [`try_new`](Self::try_new). A file of no known format goes to the model that `model_of`
    /// finds for its first bytes.
    #[doc(hidden)]
    pub fn try_with_models(
        input: impl BufRead + 'r,
        name: Option<&Path>,
        model_of: impl FnOnce(&[u8]) -> Option<&'r BodyModel>,
    ) -> Result<MessageReader<'r>, FileError> {
        let extension_of = |name: &Path| Some(name.extension()?.to_str()?.to_ascii_lowercase());
        let extension = name.and_then(|name| match extension_of(name)? {
            outer if outer == "gz" => extension_of(name.file_stem()?.as_ref()),
            only => Some(only),
        });
        let (mut input, mut start) = (inflating(input), Vec::new());
        let format = bare::detect(&mut input, &mut start, extension.as_deref());
        let is_unknown = matches!(format, Err(_) | Ok(FileFormat::Buffer));
        let model = is_unknown.then(|| model_of(&start)).flatten();
        let input = Cursor::new(start).chain(input);
        Ok(match model {
            Some(model) => MessageReader::of_model(input, model),
            None => MessageReader::of_plain(input, format?),
        })
    }

    /// Reads `input` as `format`, whatever it looks like. Unless it is a buffer, it may be gzipped.
    pub fn with_format(input: impl BufRead + 'r, format: FileFormat) -> MessageReader<'r> {
        match format {
            FileFormat::Buffer => MessageReader::of_plain(input, format),
            _ => MessageReader::of_plain(inflating(input), format),
        }
    }

    /// Reads a file of bodies for this model: one, or each of a log or a batch.
    #[doc(hidden)]
    pub fn of_model(mut input: impl BufRead + 'r, model: &'r BodyModel) -> MessageReader<'r> {
        if !model.reader.has_batches() || input.fill_buf().is_ok_and(bare::starts_with_header) {
            return MessageReader::of_plain(input, FileFormat::Buffer);
        }
        let input = if model.gzip == Gzip::Never { Box::new(input) } else { inflating(input) };
        let source = Entries::Batch(Box::new(Batch::new(input, model)));
        MessageReader { format: FileFormat::Buffer, source }
    }

    fn of_plain(input: impl BufRead + 'r, format: FileFormat) -> MessageReader<'r> {
        let source = match format {
            FileFormat::Envelopes => Entries::Envelopes(JsonRecords::new(input)),
            FileFormat::Dump => {
                Entries::Dump(Box::new(DumpReader::new(Lines::new(as_utf8(input)))))
            }
            _ => Entries::One(Some(bare::read(input, format).map(Box::new))),
        };
        MessageReader { format, source }
    }

    /// The format being read.
    pub fn format(&self) -> FileFormat {
        self.format
    }
}

/// What a file has next.
#[doc(hidden)]
#[allow(clippy::large_enum_variant, reason = "nearly all are messages")]
pub enum Entry {
    Message(Message<'static>),
    /// With its line.
    Action(serde_json::Value, usize),
}

impl MessageReader<'_> {
    /// As `next`, where an action is no error.
    #[doc(hidden)]
    pub fn next_entry(&mut self) -> Option<Result<Entry, FileError>> {
        match &mut self.source {
            Entries::Envelopes(records) => Some(records.next()?.and_then(|record| {
                let value: serde_json::Value = record.parse()?;
                if value.as_object().is_some_and(envelope::is_action) {
                    return Ok(Entry::Action(value, record.line));
                }
                let message = Message::from_envelope_value(value);
                message.map(Entry::Message).map_err(|cause| FileError::new(record.line, cause))
            })),
            Entries::Dump(dump) => Some(dump.next_message()?.map(Entry::Message)),
            Entries::Batch(batch) => Some(batch.next()?.map(Entry::Message)),
            Entries::One(message) => Some(message.take()?.map(|message| Entry::Message(*message))),
        }
    }
}

impl Entry {
    pub fn into_message(self) -> Result<Message<'static>, FileError> {
        match self {
            Entry::Message(message) => Ok(message),
            Entry::Action(action, line) => {
                Message::from_envelope_value(action).map_err(|cause| FileError::new(line, cause))
            }
        }
    }
}

impl Iterator for MessageReader<'_> {
    type Item = Result<Message<'static>, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_entry()?.and_then(Entry::into_message))
    }
}

fn inflating<'r>(mut input: impl BufRead + 'r) -> Box<dyn BufRead + 'r> {
    // No text starts with the first byte, so a pipe that has given only that one is gzip too.
    let is_gzip =
        |start: &[u8]| !start.is_empty() && start.iter().zip(GZIP_MAGIC).all(|(a, b)| a == b);
    match input.fill_buf().is_ok_and(is_gzip) {
        true => Box::new(BufReader::with_capacity(64 << 10, Gunzip::new(input))),
        false => Box::new(input),
    }
}

fn read_rest(input: impl Read, bytes: &mut Vec<u8>) -> Result<(), FileError> {
    input.take(MOST_BYTES as u64).read_to_end(bytes).map_err(|error| FileError::new(1, error))?;
    if bytes.len() >= MOST_BYTES {
        return Err(FileError::new(1, "the file is larger than any message can be"));
    }
    Ok(())
}
