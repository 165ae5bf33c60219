//! `trommel grep`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use trommel_message::internal::View;
use trommel_message::{DumpWriter, Message};
use trommel_selector::internal::{Pool, Session};
use trommel_selector::{MatchError, Scratch, Selector, Settings};

use crate::console::{Console, Flow, Status};
use crate::messages::{FileMessage, MessageFiles};
use crate::options::{Options, SettingsFile, Threads};
use crate::outcomes::for_each_group;
use crate::selector::SelectorArgument;

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    /// A JSON line for each, which loses nothing
    Envelopes,
    /// For dmpmqmsg or qload to load
    Dmpmqmsg,
}

/// Pick the messages that a selector takes, and write them whole
///
/// The exit status is 0 if any was picked, 1 if none was, and 2 after an error. A message on which
/// the selector has no answer is an error, and is never picked.
#[derive(Args)]
#[command(
    override_usage = "trommel grep [OPTIONS] <SELECTOR> <FILE>...\n       \
                      trommel grep [OPTIONS] --selector-file <FILE> <FILE>...",
    after_help = "\
Examples:
  trommel grep \"region = 'EU'\" queue.dmpmqmsg | trommel run --config trommel.toml -
  trommel grep --output dmpmqmsg 'Body.Payment.Amount > 10000' queue.dmpmqmsg > large.dmpmqmsg
  trommel grep -c -v 'Root.MQMD.Persistence = 1' yesterday.jsonl.gz"
)]
pub struct Grep {
    #[command(flatten)]
    selector: SelectorArgument,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Pick those for which the selector is false or unknown
    #[arg(short = 'v', long)]
    invert_match: bool,
    /// Print only how many are picked
    #[arg(short, long)]
    count: bool,
    /// How to write them
    #[arg(long, value_enum, default_value = "envelopes")]
    output: Output,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    config: SettingsFile,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Grep {
    pub fn run(self, console: &Console) -> Flow {
        console.count_failures_as_trouble();
        let (selector, settings) =
            self.selector.prepare(self.config.path(), &self.options, &self.messages, console)?;
        let pool = Pool::new(self.threads.count).map_err(|cause| console.refuse(cause))?;
        let (mut scratches, mut dump, mut picked) = (Vec::new(), Dump::default(), 0u64);
        let input = (&self.messages, &self.selector.files(&self.files, false)[..]);
        for_each_group(self.threads.count, input, console, |group| {
            let mut answers = vec![Ok(false); group.len()];
            pool.for_each(&mut scratches, &mut answers, |scratch, at, answer| {
                if let Ok(message) = &group[at].message {
                    *answer = takes(&selector, message, &settings, scratch);
                }
            });
            group.iter().zip(answers).try_for_each(|(entry, answer)| {
                let Some(message) = entry.readable(console) else { return Ok(()) };
                let answer =
                    answer.inspect_err(|cause| entry.report(cause.reason(), cause.text(), console));
                if answer != Ok(!self.invert_match) {
                    return Ok(());
                }
                picked += 1;
                match self.output {
                    _ if self.count => Ok(()),
                    Output::Envelopes if message.id().is_some() => console.print_json(message),
                    Output::Envelopes => console.print_json(&entry.with_id(message)),
                    Output::Dmpmqmsg => dump.write(entry, message, console),
                }
            })
        })?;
        console.set_status(if picked == 0 { Status::Failed } else { Status::Fine });
        if self.count { console.print(picked) } else { Ok(()) }
    }
}

/// As a subscription would.
fn takes(
    selector: &Selector,
    message: &Message<'_>,
    settings: &Settings,
    scratch: &mut Scratch,
) -> Result<bool, MatchError> {
    View::admit(message, &settings.read)?;
    Session::new(message, settings, scratch).decide(selector)
}

#[derive(Default)]
struct Dump {
    /// That of the last message.
    queue: Option<String>,
    has_warned: bool,
}

impl Dump {
    fn write(&mut self, entry: &FileMessage, message: &Message<'_>, console: &Console) -> Flow {
        let mut md = message.md().clone();
        let buffer = match message.to_mq(&mut md) {
            Ok(buffer) => buffer,
            Err(cause) => {
                entry.report(cause.reason(), cause, console);
                return Ok(());
            }
        };
        let has_more = [message.exchange(), message.routing_key(), message.model()] != [None; 3]
            || message.xi().is_some()
            || message.retain()
            || message.pub_level() != Message::new().pub_level();
        if has_more && !std::mem::replace(&mut self.has_warned, true) {
            let keys = "`exchange`, `routing_key`, `model`, `xi`, `retain` or `pub_level`";
            console.diagnose(format_args!(
                "warning: a dmpmqmsg file cannot hold {keys}, as {} has",
                entry.label()
            ));
        }
        let is_another = self.queue.as_deref() != message.queue();
        self.queue = message.queue().map(String::from);
        let mut bytes = Vec::new();
        DumpWriter::new(&mut bytes, is_another.then(|| message.queue().unwrap_or_default()))
            .and_then(|mut writer| writer.write(&md, &buffer))
            .map_err(|cause| console.refuse(cause))?;
        console.write(&bytes)
    }
}
