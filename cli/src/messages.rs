//! The messages of the files that the user named.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::Value;
use trommel_engine::Config;
use trommel_message::internal::model::BodyModel;
use trommel_message::internal::{Entry, Escaped};
use trommel_message::{FileFormat, Message, MessageReader, Reason};
use trommel_selector::Settings;

use crate::console::{Console, Flow, Status};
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
    /// Read bodies by this model of the configuration; a file is then one body, unless --format or
    /// its extension says that it holds messages
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Give every message this topic
    #[arg(long)]
    topic: Option<String>,
    /// Take every message as put to this queue
    #[arg(long)]
    queue: Option<String>,
    /// Read only the messages with this id; one that has none is FILE#NUMBER
    #[arg(long)]
    id: Option<String>,
}

/// A message, or the place where one should have been.
pub struct FileMessage {
    id: String,
    /// `FILE#NUMBER`
    place: String,
    /// An `Err` has the file, the line and the cause.
    pub message: Result<Message<'static>, String>,
    /// To a command that takes none, it is a message that cannot be read.
    pub action: Option<Value>,
}

impl FileMessage {
    /// The message's own id, or else its place.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The place and, if the message has one, its id.
    pub fn label(&self) -> String {
        match self.id == self.place {
            true => self.place.clone(),
            false => format!("{} ({})", self.place, Escaped(&self.id)),
        }
    }

    /// A JSON object with the message's id and then the members of `result`.
    pub fn with_id<T: Serialize>(&self, result: T) -> impl Serialize {
        #[derive(Serialize)]
        struct Line<'a, T> {
            id: &'a str,
            #[serde(flatten)]
            result: T,
        }
        Line { id: &self.id, result }
    }

    /// The message. If it could not be read, that is reported.
    pub fn readable(&self, console: &Console) -> Option<&Message<'static>> {
        self.message.as_ref().inspect_err(|cause| console.error(Status::Failed, cause)).ok()
    }

    pub fn report(&self, reason: Reason, cause: impl Display, console: &Console) {
        console.error(Status::Failed, format_args!("{}: {reason}: {cause}", self.label()));
    }
}

impl MessageFiles {
    /// The one that `--model` names. A name that is not there is refused.
    pub fn model<'m>(
        &self,
        settings: &'m Settings,
        console: &Console,
    ) -> Flow<Option<&'m BodyModel>> {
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
        if paths.is_empty() {
            return Err(console.refuse("no message file is given; `-` reads standard input"));
        }
        let (mut progress, mut found) = (console.progress("messages read"), false);
        for file in files::list(paths, may_hold_messages, console) {
            let name = shown(&file.path);
            let Some(mut reader) = self.open(&file, console) else { continue };
            let mut reader = std::iter::from_fn(|| reader.next_entry()).peekable();
            if reader.peek().is_none() {
                console.diagnose(format_args!("warning: {name} holds no message"));
            }
            for (next, number) in reader.zip(1u64..) {
                let action =
                    if let Ok(Entry::Action(it, _)) = &next { Some(it.clone()) } else { None };
                let message =
                    next.and_then(Entry::into_message).map_err(|error| format!("{name}: {error}"));
                let entry =
                    FileMessage { action, ..self.entry(message, format!("{name}#{number}")) };
                progress.add(1);
                if self.id.as_ref().is_none_or(|id| [&entry.id, &entry.place].contains(&id)) {
                    found = true;
                    visit(entry)?;
                }
            }
        }
        match &self.id {
            Some(id) if !found => {
                Err(console.refuse(format_args!("no message has the id `{}`", Escaped(id))))
            }
            _ => Ok(()),
        }
    }

    /// Visits the readable messages, under a heading each if there are several.
    pub fn for_each_headed(
        &self,
        paths: &[PathBuf],
        console: &Console,
        mut visit: impl FnMut(&FileMessage, &Message<'_>) -> Flow,
    ) -> Flow {
        let mut show = |entry: &FileMessage, heading: Option<&str>| {
            heading
                .map(|gap| console.print(format_args!("{gap}-- {}", entry.label())))
                .transpose()?;
            entry.readable(console).map_or(Ok(()), |message| visit(entry, message))
        };
        let (mut first, mut count) = (None, 0);
        self.for_each(paths, console, |entry| {
            count += 1;
            if count == 1 {
                first = Some(entry);
                return Ok(());
            }
            first.take().map(|first| show(&first, Some(""))).transpose()?;
            show(&entry, Some("\n"))
        })?;
        first.map_or(Ok(()), |only| show(&only, None))
    }

    fn open<'c>(&self, file: &Listed, console: &'c Console) -> Option<MessageReader<'c>> {
        let input = files::open(&file.path, console).ok()?;
        match self.format {
            Some(format) => Some(MessageReader::with_format(input, format.into())),
            None if self.model.is_some()
                && !has_extension(&file.path, &["jsonl", "ndjson", "dmpmqmsg"]) =>
            {
                Some(MessageReader::with_format(input, FileFormat::Buffer))
            }
            None if !file.is_from_folder => Some(MessageReader::new(input, Some(&file.path))),
            None => MessageReader::try_new(input, Some(&file.path))
                .inspect_err(|error| {
                    console.diagnose(format_args!(
                        "warning: {} is skipped: {}",
                        shown(&file.path),
                        error.text()
                    ));
                })
                .ok(),
        }
    }

    fn entry(&self, mut message: Result<Message<'static>, String>, place: String) -> FileMessage {
        if let Ok(message) = &mut message {
            if let Some(topic) = &self.topic {
                message.set_topic(topic);
            }
            if let Some(model) = &self.model {
                message.set_model(model);
            }
            if let Some(queue) = &self.queue {
                message.set_queue(queue);
            }
        }
        let id = message.as_ref().ok().and_then(Message::id).unwrap_or(&place).to_owned();
        FileMessage { id, place, message, action: None }
    }
}

/// Notes and configuration often stand beside messages, and may start as those do.
fn may_hold_messages(path: &Path) -> bool {
    !has_extension(path, &["md", "toml", "ini", "mqsc", "cpy", "xsd"])
}
