//! Importing topic objects and subscriptions from MQSC scripts.

mod attributes;
mod syntax;

use ahash::AHashMap;
use trommel_definitions::internal::{Defined, Place, error, warning};
use trommel_message::Reason;
use trommel_message::internal::{Quoted, closest, did_you_mean};

use self::attributes::{Kind, Sub, Topic};
use self::syntax::{Command, Mistake, Parameter, commands};
use crate::objects::definition::BASE_TOPIC;
use crate::{Error, Subscription, TopicObject, Warning};

/// It lists the topic objects that are streams.
const STREAM_LIST: &str = "SYSTEM.QPUBSUB.QUEUE.NAMELIST";

const OTHER_VERBS: &[&str] = &[
    "ARCHIVE", "BACKUP", "CLEAR", "DELETE", "DIS", "DISPLAY", "END", "MOVE", "PING", "PURGE",
    "RECOVER", "REFRESH", "RESET", "RESOLVE", "RESUME", "RVERIFY", "SET", "START", "STOP",
    "SUSPEND",
];

fn is_ours(kind: &Parameter) -> bool {
    matches!(&*kind.keyword, "TOPIC" | "SUB" | "NAMELIST")
}

/// The objects of one kind, in the order of their first definition.
#[derive(Clone, Default)]
struct Catalogue<K> {
    objects: Vec<(String, K, Place)>,
    positions: AHashMap<String, usize>,
}

/// What the scripts so far have defined.
#[derive(Clone, Default)]
#[doc(hidden)]
pub struct Import {
    topics: Catalogue<Topic>,
    subscriptions: Catalogue<Sub>,
    streams: Vec<String>,
    warnings: Vec<Warning>,
}

#[derive(Clone, Default)]
#[doc(hidden)]
pub struct Imported {
    pub topics: Vec<Defined<TopicObject>>,
    pub subscriptions: Vec<Defined<Subscription>>,
    pub warnings: Vec<Warning>,
}

/// A `DEFINE` or `ALTER`.
struct Order {
    alters: bool,
    name: String,
    parameters: Vec<Parameter>,
    place: Place,
}

impl Order {
    fn find(&self, keyword: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|given| given.keyword == keyword)
    }
}

impl Import {
    pub fn run(&mut self, script: &str, file: &Place) -> Result<(), Error> {
        commands(script)
            .try_for_each(|command| self.obey(&command, file))
            .map_err(|(line, text)| file.on_line(line).mark(error(Reason::OPTIONS_ERROR, text)))
    }

    fn obey(&mut self, command: &Command, file: &Place) -> Result<(), Mistake> {
        let (mut parameters, line) = (command.parameters(), command.first_line());
        let place = file.on_line(line);
        let Some(verb) = parameters.next().transpose()? else { return Ok(()) };
        let is_verb = |word: &Parameter| {
            word.values.is_none() && matches!(&*word.keyword, "DEFINE" | "DEF" | "ALTER" | "ALT")
        };
        if let Some(next) = command.parameters().skip(1).flatten().find(is_verb) {
            return Err(
                next.mistake("stands inside a command; remove the `+` that ends the one before")
            );
        }
        let alters = matches!(&*verb.keyword, "ALTER" | "ALT");
        if !alters && !matches!(&*verb.keyword, "DEFINE" | "DEF") {
            return self.skip(&verb, parameters.next().and_then(Result::ok), &place);
        }
        let Some(kind) = parameters.next().transpose()? else {
            return Err(verb.mistake("needs an object"));
        };
        if !is_ours(&kind) {
            if let Some(near) = closest(&kind.keyword, ["TOPIC", "SUB"]) {
                return Err(kind.mistake(&format!("is no kind of object; did you mean `{near}`?")));
            }
            parameters.flatten().for_each(|given| self.point_elsewhere(&given, file));
            return Ok(());
        }
        if command.is_cut {
            return Err((line, "the script ends in the middle of this command".into()));
        }
        let name = kind.text()?.trim_end().to_owned();
        let order =
            Order { alters, name, parameters: parameters.collect::<Result<_, _>>()?, place };
        match kind.keyword.as_str() {
            "TOPIC" => self.topics.obey(order, &mut self.warnings),
            "SUB" => self.subscriptions.obey(order, &mut self.warnings),
            _ => {
                if let Some(names) = order.find("NAMES").filter(|_| order.name == STREAM_LIST) {
                    self.streams =
                        names.values.iter().flatten().map(|name| name.trim().into()).collect();
                }
                Ok(())
            }
        }
    }

    /// Of the attributes of other objects, these have their counterpart in a configuration.
    fn point_elsewhere(&mut self, given: &Parameter, file: &Place) {
        let cure = match given.keyword.as_str() {
            "PARENT" => "is not imported; set `parent` under [node]",
            "STREAMQ" => "is not imported; write a replication rule with `Streaming`",
            _ => return,
        };
        if given.text().is_ok_and(|name| !name.trim().is_empty()) {
            let (line, text) = given.mistake(cure);
            self.warnings.push(warning("skipped-attribute", text, &file.on_line(line)));
        }
    }

    /// Other commands are skipped, but not in silence if that may lose something.
    fn skip(
        &mut self,
        verb: &Parameter,
        kind: Option<Parameter>,
        place: &Place,
    ) -> Result<(), Mistake> {
        if verb.values.is_some() {
            return Err(verb.mistake("is no command; is a `+` missing on the line before?"));
        }
        let cause = match verb.keyword.as_str() {
            "DELETE" if kind.as_ref().is_some_and(is_ours) => "is not imported".to_owned(),
            known if OTHER_VERBS.contains(&known) => return Ok(()),
            other => {
                format!("is no command and is skipped{}", did_you_mean(other, ["DEFINE", "ALTER"]))
            }
        };
        self.warnings.push(warning("skipped-command", verb.mistake(&cause).1, place));
        Ok(())
    }

    pub fn result(&self) -> Imported {
        let mut out = Imported { warnings: self.warnings.clone(), ..Imported::default() };
        for (name, topic, place) in self.topics.live() {
            let is_stream = self.streams.contains(name).then_some(true);
            let object =
                TopicObject { name: name.clone(), stream: is_stream, ..topic.object.clone() };
            if topic.is_routed_by_host && object.own_cluster().is_some() {
                let text = "CLROUTE(TOPICHOST) is not supported, so it is routed directly";
                out.warn("unsupported", ("topic object", name, place), text);
            }
            out.topics.push(Defined::new(object, place.clone()));
        }
        for (name, sub, place) in self.subscriptions.live() {
            let about = ("subscription", name, place);
            if sub.is_on_request {
                let text = "REQONLY(YES) needs retained publications, which are not supported, so it is left out";
                out.warn("unsupported", about, text);
                continue;
            }
            if sub.has_own_level {
                out.warn(
                    "unsupported",
                    about,
                    "SUBLEVEL is not supported, so it is an ordinary one",
                );
            }
            let mut value =
                Subscription { name: name.clone(), ..sub.subscription.clone() }.durable(true);
            let string = value.topic.get_or_insert_default();
            let object = value.topic_object.as_deref().and_then(|name| self.topics.get(name));
            if object.is_some_and(|Topic { object, .. }| starts_with_levels(string, &object.string))
            {
                let text =
                    "TOPICSTR starts with the string of TOPICOBJ, which is put before it again";
                out.warn("repeated-prefix", about, text);
            }
            out.subscriptions.push(Defined { value, place: place.clone(), is_imported: true });
        }
        out
    }
}

impl Imported {
    fn warn(
        &mut self,
        code: &'static str,
        (kind, name, place): (&str, &String, &Place),
        text: &str,
    ) {
        self.warnings.push(warning(code, format!("{kind} {}: {text}", Quoted(name)), place));
    }
}

fn starts_with_levels(string: &str, prefix: &str) -> bool {
    let rest = string.strip_prefix(prefix).filter(|_| !prefix.is_empty());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl<K: Kind> Catalogue<K> {
    fn get(&self, name: &str) -> Option<&K> {
        self.positions.get(name).map(|&at| &self.objects[at].1)
    }

    fn live(&self) -> impl Iterator<Item = &(String, K, Place)> {
        self.objects.iter().filter(|(name, ..)| name != K::TEMPLATE)
    }

    /// What the order's parameters are applied to.
    fn starting_point(&self, order: &Order) -> Result<K, Mistake> {
        let line = order.place.line.unwrap_or(1);
        let known = |name: &str| match self.get(name) {
            Some(object) => Ok(object.clone()),
            None if name == K::TEMPLATE || name == BASE_TOPIC => Ok(K::default()),
            None => {
                let hint = did_you_mean(name, self.objects.iter().map(|object| &object.0));
                Err((line, format!("no {} {} is defined{hint}", K::KEYWORD, Quoted(name))))
            }
        };
        if order.alters {
            return known(&order.name);
        }
        if self.get(&order.name).is_some() && order.find("REPLACE").is_none() {
            let name = Quoted(&order.name);
            return Err((line, format!("{} {name} is defined already; add REPLACE", K::KEYWORD)));
        }
        known(order.find("LIKE").map_or(Ok(K::TEMPLATE), Parameter::text)?.trim_end())
    }

    fn obey(&mut self, order: Order, warnings: &mut Vec<Warning>) -> Result<(), Mistake> {
        let mut object = self.starting_point(&order)?;
        let mut seen = Vec::new();
        for given in &order.parameters {
            let keyword = given.keyword.as_str();
            if K::KNOWN.contains(&keyword) {
                if seen.contains(&keyword) {
                    return Err(given.mistake("is given twice"));
                }
                seen.push(keyword);
                let is_fixed =
                    order.alters && order.name != K::TEMPLATE && K::FIXED.contains(&keyword);
                let before = is_fixed.then(|| object.clone());
                object.set(given)?;
                if before.is_some_and(|before| before != object) {
                    return Err(given.mistake("cannot be altered"));
                }
            } else if !K::IGNORED.contains(&keyword)
                && !matches!(keyword, "REPLACE" | "NOREPLACE" | "LIKE")
            {
                let hint = did_you_mean(keyword, K::KNOWN.iter().chain(K::IGNORED));
                let (line, text) = given
                    .mistake(&format!("is not a keyword of {} and is ignored{hint}", K::KEYWORD));
                warnings.push(warning("unknown-keyword", text, &order.place.on_line(line)));
            }
        }
        let Some(&at) = self.positions.get(&order.name) else {
            self.positions.insert(order.name.clone(), self.objects.len());
            self.objects.push((order.name, object, order.place));
            return Ok(());
        };
        let (_, old, place) = &mut self.objects[at];
        if !order.alters {
            if *old != object && place.file != order.place.file {
                let name = Quoted(&order.name);
                let text =
                    format!("{} {name} replaces a different one from another script", K::KEYWORD);
                warnings.push(warning("redefined", text, &order.place));
            }
            *place = order.place;
        }
        *old = object;
        Ok(())
    }
}
