//! Importing topic objects, subscriptions and alias queues from MQSC scripts.

mod attributes;
mod catalogue;
mod result;
mod syntax;
mod unknown;
mod values;

use trommel_definitions::internal::{Place, error, warning};
use trommel_message::Reason;

use self::attributes::{QueueAlias, Sub, Topic};
use self::catalogue::{Catalogue, Order};
pub(crate) use self::result::Imported;
use self::syntax::{Command, Mistake, Parameter, commands, dumped_manager};
use self::unknown::Unknown;
use crate::{Error, Warning};

/// It lists the topic objects that are streams.
const STREAM_LIST: &str = "SYSTEM.QPUBSUB.QUEUE.NAMELIST";

const OUR_VERBS: &[&str] = &["DEFINE", "ALTER", "DELETE"];

/// With their abbreviations.
const OTHER_VERBS: &[&str] = &[
    "ARC", "ARCHIVE", "BACKUP", "CLEAR", "DIS", "DISPLAY", "END", "EXIT", "MOVE", "PING", "PURGE",
    "QUIT", "REC", "RECOVER", "REF", "REFRESH", "RES", "RESET", "RESOLVE", "RESUME", "REV",
    "RVERIFY", "SET", "STA", "START", "STOP", "SUSPEND",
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
pub(crate) struct Import {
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

    fn note_fault(&mut self, code: &'static str, (line, text): Mistake, file: &Place) {
        self.warnings.push(warning(code, text, &file.on_line(line)).into_fault());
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
            if verb.values.is_some() {
                return Err(verb.mistake("is no command; is a `+` missing on the line before?"));
            }
            self.skip(&verb, "a command", [OUR_VERBS, OTHER_VERBS], file, manager);
            return Ok(());
        }
        let Some(kind) = parameters.next().transpose()? else {
            return Err(verb.mistake("needs an object"));
        };
        if !OUR_KINDS.contains(&kind.keyword.as_str()) {
            parameters.flatten().for_each(|given| self.point_elsewhere(&given, file));
            self.skip(&kind, "a kind of object", [OUR_KINDS, OTHER_KINDS], file, manager);
            return Ok(());
        }
        if command.is_cut {
            return Err((line, "the script ends in the middle of this command".into()));
        }
        let parameters: Vec<Parameter> = parameters.collect::<Result<_, _>>()?;
        if let Some(id) =
            parameters.iter().find(|it| it.keyword == "SUBID" && kind.values.is_none())
        {
            let cause =
                "is not known outside its queue manager; name the subscription, as in SUB('EU')";
            self.note_fault("skipped-command", id.mistake(cause), file);
            return Ok(());
        }
        for given in [&kind].into_iter().chain(&parameters) {
            if given.has_false_quotes && given.keyword != "DESCR" {
                self.note_fault("typographic-quote", given.false_quotes(), file);
            }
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
                let is_unknown = order.alters && self.aliases.get(&order.name).is_none();
                match self.aliases.obey(order, &mut self.warnings) {
                    Err(mistake)
                        if is_unknown && !order.find("TARGTYPE").is_some_and(is_for_topic) =>
                    {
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
                        it.topic = Some(object.string_before(it.topic.as_deref().unwrap_or("")));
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

    /// Passes over the commands that are no business of trommel's, but not over an unknown one.
    fn skip(
        &mut self,
        word: &Parameter,
        role: &str,
        known: [&[&str]; 2],
        file: &Place,
        manager: Option<&str>,
    ) {
        if !known[1].contains(&word.keyword.as_str()) {
            let unknown = Unknown { code: "skipped-command", word, role, known };
            self.warnings.push(unknown.finding(manager.is_some(), file));
        }
    }
}
