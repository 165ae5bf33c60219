//! The messages of the files that the user named.

mod entry;
mod queues;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use serde_json::Value;
use trommel_engine::Config;
use trommel_message::internal::model::BodyModel;
use trommel_message::internal::{Entry, Escaped, Storage, View, decode_hex, encode_hex};
use trommel_message::{FileError, FileFormat, Message, MessageReader, Mqmd};
use trommel_selector::Settings;

pub use self::entry::FileMessage;
pub use self::queues::QueueNames;
use crate::console::{Console, Flow};
use crate::files::{self, Listed, has_extension, shown};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// JSON envelopes
    Envelopes,
    /// What dmpmqmsg and qload write
    Dmpmqmsg,
    /// One XML body
    Xml,
    /// One JSON body
    Json,
    /// One buffer without its MQMD
    Buffer,
}

impl From<Format> for FileFormat {
    fn from(format: Format) -> FileFormat {
        match format {
            Format::Envelopes => FileFormat::Envelopes,
            Format::Dmpmqmsg => FileFormat::Dump,
            Format::Xml => FileFormat::Xml,
            Format::Json => FileFormat::Json,
            Format::Buffer => FileFormat::Buffer,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Message files")]
pub struct MessageFiles {
    /// Read every file as this, whatever it looks like
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Read bodies by this model of the configuration; a file is then one body, or a log or batch of
    /// them, unless --format or its extension says otherwise
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Give every message this topic
    #[arg(long)]
    topic: Option<String>,
    #[command(flatten)]
    queues: QueueNames,
    /// Read only the messages with this id; one that has none is FILE#NUMBER
    #[arg(long)]
    id: Option<String>,
    /// Read only the messages with this MsgId, in hexadecimal
    #[arg(long, value_name = "HEX", value_parser = msg_id)]
    msg_id: Option<[u8; 24]>,
    /// Those of the first configuration. Its models divide files into messages.
    #[arg(skip)]
    settings: OnceLock<Settings>,
}

/// As IBM's tools and JMS write one.
fn msg_id(text: &str) -> Result<[u8; 24], &'static str> {
    let digits =
        text.trim().trim_start_matches("ID:").trim_start_matches("0x").trim_start_matches("X'");
    let padded = format!("{:0<48}", digits.trim_end_matches('\''));
    let bytes = decode_hex(padded.as_bytes()).and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or("write up to 48 hexadecimal digits")
}

impl MessageFiles {
    /// The one that `--model` names. A name that is not there is refused.
    pub fn model<'m>(
        &self,
        settings: &'m Settings,
        console: &Console,
    ) -> Flow<Option<&'m BodyModel>> {
        self.settings.get_or_init(|| settings.clone());
        let found = self.model.as_deref().map(|name| settings.read.models.named(name)).transpose();
        found.map_err(|cause| console.refuse(format_args!("--model: {cause}")))
    }

    /// As [`model`](Self::model). What is wrong with the configuration is left to its user.
    pub fn check_model<E>(&self, config: &Result<Config, E>, console: &Console) -> Flow {
        let options = config.as_ref().ok().and_then(|config| config.options().ok());
        options.map_or(Ok(()), |options| self.model(&options.settings, console).map(drop))
    }

    /// Visits the messages in order. A file that cannot be opened is reported and passed over.
    pub fn for_each(
        &self,
        paths: &[PathBuf],
        console: &Console,
        mut visit: impl FnMut(FileMessage) -> Flow,
    ) -> Flow {
        self.scan(paths, console, |entry, is_chosen| if is_chosen { visit(entry) } else { Ok(()) })
    }

    /// Visits every entry, and says whether `--id` and `--msg-id` choose it.
    pub fn scan(
        &self,
        paths: &[PathBuf],
        console: &Console,
        mut visit: impl FnMut(FileMessage, bool) -> Flow,
    ) -> Flow {
        if paths.is_empty() {
            return Err(console.refuse("no message file is given; `-` reads standard input"));
        }
        self.queues.check().map_err(|cause| console.refuse(cause))?;
        let mut unused_names: BTreeSet<_> = self.queues.old_names().collect();
        let (mut progress, mut found) = (console.progress("messages read"), false);
        for file in files::list(paths, may_hold_messages, console) {
            let name = shown(&file.path);
            let Some(mut reader) = self.open(&file, console) else { continue };
            let format = reader.format();
            let mut reader = std::iter::from_fn(|| reader.next_entry()).peekable();
            if let Some(suspicion) = self.suspicion(format, reader.peek()) {
                console.diagnose(format_args!("warning: {name} {suspicion}"));
            }
            for (next, number) in reader.zip(1u64..) {
                let action =
                    if let Ok(Entry::Action(it, _)) = &next { Some(it.clone()) } else { None };
                let mut message =
                    next.and_then(Entry::into_message).map_err(|error| format!("{name}: {error}"));
                if let Some(old) = message.as_mut().ok().and_then(|it| self.address(it)) {
                    unused_names.remove(old);
                }
                let entry =
                    FileMessage { action, ..self.entry(message, format!("{name}#{number}")) };
                progress.add(1);
                let is_chosen = self.chooses(&entry);
                found |= is_chosen;
                visit(entry, is_chosen)?;
            }
        }
        for name in unused_names {
            console
                .diagnose(format_args!("warning: --queue: no message is from `{}`", Escaped(name)));
        }
        match (&self.id, &self.msg_id) {
            (Some(id), _) if !found => {
                Err(console.refuse(format_args!("no message has the id `{}`", Escaped(id))))
            }
            (_, Some(id)) if !found => {
                Err(console.refuse(format_args!("no message has the MsgId {}", encode_hex(id))))
            }
            _ => Ok(()),
        }
    }

    fn chooses(&self, entry: &FileMessage) -> bool {
        let has_msg_id =
            |id: [u8; 24]| entry.message.as_ref().is_ok_and(|it| it.md().msg_id() == id);
        self.id.as_ref().is_none_or(|id| [&entry.id, &entry.place].contains(&id))
            && self.msg_id.is_none_or(has_msg_id)
    }

    /// What is suspect about a file, going by its first entry.
    fn suspicion(
        &self,
        format: FileFormat,
        first: Option<&Result<Entry, FileError>>,
    ) -> Option<&'static str> {
        let Some(first) = first else { return Some("holds no message") };
        let Ok(Entry::Message(message)) = first else { return None };
        let is_unknown = format == FileFormat::Buffer
            && message.md().format().is_empty()
            && self.model_of(message.buffer()).is_none();
        match format {
            FileFormat::Envelopes | FileFormat::Dump => None,
            _ if message.buffer().is_empty() => Some("is empty"),
            _ if is_unknown && self.format.is_none() && self.model.is_none() => Some(
                "has no known format, and is read as one message; if it is one, give --format buffer or --model",
            ),
            _ => None,
        }
    }

    /// Visits the readable messages, under a heading each if there are several and `has_headings`.
    /// `act` gets each action, and says whether it takes it.
    pub fn for_each_headed(
        &self,
        (paths, has_headings): (&[PathBuf], bool),
        console: &Console,
        mut act: impl FnMut(&FileMessage, &Value) -> bool,
        mut visit: impl FnMut(&FileMessage, &Message<'_>) -> Flow,
    ) -> Flow {
        let mut show = |entry: &FileMessage, gap: Option<&str>| {
            let heading =
                gap.filter(|_| has_headings).map(|gap| format!("{gap}-- {}", entry.label()));
            heading.map(|heading| console.print(heading)).transpose()?;
            entry.readable(console).map_or(Ok(()), |message| visit(entry, message))
        };
        // The first waits until it is known whether more follow.
        let (mut first, mut count) = (None, 0);
        self.scan(paths, console, |entry, is_chosen| {
            if is_chosen || entry.action.is_some() {
                first.take().map(|first| show(&first, Some(""))).transpose()?;
            }
            if entry.action.as_ref().is_some_and(|action| act(&entry, action)) || !is_chosen {
                return Ok(());
            }
            count += 1;
            if count > 1 || !has_headings {
                return show(&entry, Some("\n"));
            }
            first = Some(entry);
            Ok(())
        })?;
        first.map_or(Ok(()), |only| show(&only, None))
    }

    fn open<'c>(&'c self, file: &Listed, console: &'c Console) -> Option<MessageReader<'c>> {
        let input = files::open(&file.path, console).ok()?;
        let model = self.settings.get().zip(self.model.as_deref());
        let model = model.and_then(|(settings, name)| settings.read.models.named(name).ok());
        let stem = file.path.file_stem().filter(|_| has_extension(&file.path, &["gz"]));
        let unzipped = stem.map_or(&*file.path, Path::new);
        match self.format {
            Some(format) => Some(MessageReader::with_format(input, format.into())),
            None if let Some(model) = model
                && !has_extension(unzipped, &["jsonl", "ndjson", "dmpmqmsg"]) =>
            {
                Some(MessageReader::of_model(input, model))
            }
            None => {
                let model_of = |start: &[u8]| self.model_of(start);
                match MessageReader::try_with_models(input, Some(&file.path), model_of) {
                    Err(error) if file.is_from_folder => {
                        let (name, cause) = (shown(&file.path), error.text());
                        console.diagnose(format_args!("warning: {name} is skipped: {cause}"));
                        None
                    }
                    reader => Some(reader.unwrap_or_else(MessageReader::of_error)),
                }
            }
        }
    }

    /// The one that the configuration gives a body that starts so.
    fn model_of(&self, start: &[u8]) -> Option<&BodyModel> {
        let options = &self.settings.get()?.read;
        let mut message = Message::from_mq(Mqmd::default(), start);
        self.address(&mut message);
        let mut storage = Storage::default();
        let model = View::new(&message, options, &mut storage).chosen_model()?;
        options.models.named(&model.name).ok()
    }

    /// Returns the queue's old name, if `--queue` gives that.
    fn address(&self, message: &mut Message<'_>) -> Option<&str> {
        if let Some(topic) = &self.topic {
            message.set_topic(topic);
        }
        if let Some(model) = &self.model {
            message.set_model(model);
        }
        self.queues.apply(message)
    }

    fn entry(&self, message: Result<Message<'static>, String>, place: String) -> FileMessage {
        let id = message.as_ref().ok().and_then(Message::id).unwrap_or(&place).to_owned();
        let message = message.and_then(|message| match self.settings.get() {
            Some(settings) if settings.clock.lacks_time_of(&message) => {
                Err(format!("{place}: the message has no PutDate, which --now put-time needs"))
            }
            _ => Ok(message),
        });
        FileMessage { id, place, message, action: None }
    }
}

/// Notes and configuration often stand beside messages, and may start as those do.
fn may_hold_messages(path: &Path) -> bool {
    !has_extension(path, &["md", "toml", "ini", "mqsc", "cpy", "xsd"])
}
