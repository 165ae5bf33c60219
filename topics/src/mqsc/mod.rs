//! Importing topic objects, subscriptions and alias queues from MQSC scripts.

mod attributes;
mod catalogue;
mod result;
mod syntax;
mod values;

use trommel_definitions::internal::{Place, error, warning};
use trommel_message::Reason;
use trommel_message::internal::{closest, did_you_mean};

use self::attributes::{QueueAlias, Sub, Topic};
use self::catalogue::{Catalogue, Order};
pub use self::result::Imported;
use self::syntax::{Command, Mistake, Parameter, commands, dumped_manager};
use crate::matching::pattern::join;
use crate::{Error, Warning};

/// It lists the topic objects that are streams.
const STREAM_LIST: &str = "SYSTEM.QPUBSUB.QUEUE.NAMELIST";

const OTHER_VERBS: &[&str] = &[
    "ARCHIVE", "BACKUP", "CLEAR", "DIS", "DISPLAY", "END", "EXIT", "MOVE", "PING", "PURGE", "QUIT",
    "RECOVER", "REFRESH", "RESET", "RESOLVE", "RESUME", "RVERIFY", "SET", "START", "STOP",
    "SUSPEND",
];

const OUR_KINDS: &[&str] = &["TOPIC", "SUB", "QALIAS", "QA", "NAMELIST", "NL"];

/// With their abbreviations.
const OTHER_KINDS: &[&str] = &[
    "AUTHINFO", "AUTHREC", "BUFFPOOL", "BP", "CFSTRUCT", "CHANNEL", "CHL", "COMMINFO", "LISTENER",
    "LSTR", "LOG", "MAXSMSGS", "POLICY", "PROCESS", "PRO", "PSID", "QLOCAL", "QL", "QMGR",
    "QMODEL", "QM", "QREMOTE", "QR", "SECURITY", "SEC", "SERVICE", "SMDS", "STGCLASS", "STC",
    "TRACE",
];

/// What the scripts so far have defined.
#[derive(Clone, Default)]
#[doc(hidden)]
pub struct Import {
    topics: Catalogue<Topic>,
    subscriptions: Catalogue<Sub>,
    aliases: Catalogue<QueueAlias>,
    streams: Vec<String>,
    warnings: Vec<Warning>,
}

impl Import {
    pub fn run(&mut self, script: &str, file: &Place) -> Result<(), Error> {
        let manager = dumped_manager(script);
        commands(script)
            .try_for_each(|command| self.obey(&command, file, manager))
            .map_err(|(line, text)| file.on_line(line).mark(error(Reason::OPTIONS_ERROR, text)))
    }

    fn warn(&mut self, code: &'static str, (line, text): Mistake, file: &Place) {
        self.warnings.push(warning(code, text, &file.on_line(line)));
    }

    fn obey(
        &mut self,
        command: &Command,
        file: &Place,
        manager: Option<&str>,
    ) -> Result<(), Mistake> {
        let (mut parameters, line) = (command.parameters(), command.first_line());
        let Some(verb) = parameters.next().transpose()? else { return Ok(()) };
        let is_verb = |word: &Parameter| {
            word.values.is_none() && matches!(&*word.keyword, "DEFINE" | "DEF" | "ALTER" | "ALT")
        };
        if let Some(next) = command.parameters().skip(1).flatten().find(is_verb) {
            return Err(
                next.mistake("stands inside a command; remove the `+` that ends the one before")
            );
        }
        if !is_verb(&verb) && verb.keyword != "DELETE" {
            return self.skip(&verb, file);
        }
        let Some(kind) = parameters.next().transpose()? else {
            return Err(verb.mistake("needs an object"));
        };
        if !OUR_KINDS.contains(&kind.keyword.as_str()) {
            parameters.flatten().for_each(|given| self.point_elsewhere(&given, file));
            return self.skip_kind(&kind, file);
        }
        if command.is_cut {
            return Err((line, "the script ends in the middle of this command".into()));
        }
        let parameters: Vec<Parameter> = parameters.collect::<Result<_, _>>()?;
        if let Some(id) =
            parameters.iter().find(|it| it.keyword == "SUBID" && kind.values.is_none())
        {
            let cause = "is not known outside its queue manager, so the command is skipped; name the subscription";
            self.warn("skipped-command", id.mistake(cause), file);
            return Ok(());
        }
        let (name, place) = (kind.text()?.trim_end().to_owned(), file.on_line(line));
        if verb.keyword == "DELETE" {
            self.delete(&kind.keyword, &name);
            return Ok(());
        }
        let (alters, manager) = (verb.keyword.starts_with("ALT"), manager.map(String::from));
        self.define(&kind.keyword, &Order { alters, name, parameters, place, manager })
    }

    fn define(&mut self, kind: &str, order: &Order) -> Result<(), Mistake> {
        match kind {
            "TOPIC" => self.topics.obey(order, &mut self.warnings),
            "SUB" => self.subscriptions.obey(order, &mut self.warnings),
            "QALIAS" | "QA" => {
                // A script may well alter an alias of a queue that it does not define.
                let is_for_topic = |it: &Parameter| it.text().is_ok_and(|it| it.trim() == "TOPIC");
                match self.aliases.obey(order, &mut self.warnings) {
                    Err(mistake) if !order.find("TARGTYPE").is_some_and(is_for_topic) => {
                        self.warn("skipped-command", mistake, &order.place);
                        Ok(())
                    }
                    result => result,
                }
            }
            _ => {
                if let Some(names) = order.find("NAMES").filter(|_| order.name == STREAM_LIST) {
                    self.streams =
                        names.values.iter().flatten().map(|name| name.trim().into()).collect();
                }
                Ok(())
            }
        }
    }

    /// Scripts delete what may or may not exist, so an unknown name is no mistake.
    fn delete(&mut self, kind: &str, name: &str) {
        match kind {
            "TOPIC" => {
                let Some(Topic { object, .. }) = self.topics.delete(name) else { return };
                // Subscriptions keep the string that they were made with.
                for Sub { subscription: it, .. } in self.subscriptions.all_mut() {
                    if it.topic_object.take_if(|named| named == name).is_some() {
                        it.topic =
                            Some(join(&object.string, it.topic.as_deref().unwrap_or("")).into());
                    }
                }
            }
            "SUB" => drop(self.subscriptions.delete(name)),
            "QALIAS" | "QA" => drop(self.aliases.delete(name)),
            _ if name == STREAM_LIST => self.streams.clear(),
            _ => {}
        }
    }

    /// Of the attributes of other objects, these have their counterpart in a configuration.
    fn point_elsewhere(&mut self, given: &Parameter, file: &Place) {
        let cure = match given.keyword.as_str() {
            "PARENT" => "is not imported; set `parent` under [node]",
            "STREAMQ" => "is not imported; write a replication rule with `Streaming`",
            "PSMODE" | "PSCLUS" if given.text().is_ok_and(|it| it.trim() == "DISABLED") => {
                "is not imported, so what it turns off is on here"
            }
            _ => return,
        };
        if given.raw_text().is_ok_and(|name| !name.trim().is_empty()) {
            self.warn("skipped-attribute", given.mistake(cure), file);
        }
    }

    fn skip_kind(&mut self, kind: &Parameter, file: &Place) -> Result<(), Mistake> {
        if OTHER_KINDS.contains(&kind.keyword.as_str()) {
            return Ok(());
        }
        if let Some(near) = closest(&kind.keyword, ["TOPIC", "SUB"]) {
            return Err(kind.mistake(&format!("is no kind of object; did you mean `{near}`?")));
        }
        let hint = match OUR_KINDS.iter().find(|ours| kind.keyword.starts_with(**ours)) {
            Some(ours) => format!("; did you mean `{ours}`?"),
            None => did_you_mean(&kind.keyword, OUR_KINDS.iter().chain(OTHER_KINDS)),
        };
        let cause = format!("is no kind of object, and the command is skipped{hint}");
        self.warn("skipped-command", kind.mistake(&cause), file);
        Ok(())
    }

    /// Other commands are skipped, but not in silence if that may lose something.
    fn skip(&mut self, verb: &Parameter, file: &Place) -> Result<(), Mistake> {
        if verb.values.is_some() {
            return Err(verb.mistake("is no command; is a `+` missing on the line before?"));
        }
        if !OTHER_VERBS.contains(&verb.keyword.as_str()) {
            let hint = did_you_mean(&verb.keyword, ["DEFINE", "ALTER", "DELETE"]);
            self.warn(
                "skipped-command",
                verb.mistake(&format!("is no command and is skipped{hint}")),
                file,
            );
        }
        Ok(())
    }
}
