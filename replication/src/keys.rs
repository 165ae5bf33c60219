//! The keys of a rule and their values, the same in an ini file as in TOML or JSON.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use trommel_message::internal::{Escaped, did_you_mean};

use crate::rule::{check_source, check_targets, checked_expiry};
use crate::{Context, Flag, Rule};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Name,
    SourcePattern,
    Targets,
    Active,
    ExcludeQueues,
    ExcludeApplications,
    ExcludeUserIds,
    Selector,
    Dialect,
    Context,
    Expiry,
    Persistence,
    Allow,
    Flag(Flag),
}

#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub spelling: &'static str,
    setting: Setting,
}

fn keys() -> impl Iterator<Item = Key> {
    let named = [
        ("name", Setting::Name),
        ("source", Setting::SourcePattern),
        ("targets", Setting::Targets),
        ("TargetQueues", Setting::Targets),
        ("Active", Setting::Active),
        ("ExcludeQueues", Setting::ExcludeQueues),
        ("ExcludeApplications", Setting::ExcludeApplications),
        ("ExcludeUserIDs", Setting::ExcludeUserIds),
        ("selector", Setting::Selector),
        ("dialect", Setting::Dialect),
        ("Context", Setting::Context),
        ("Expiry", Setting::Expiry),
        ("Persistence", Setting::Persistence),
        ("allow", Setting::Allow),
    ];
    let flags = Flag::ALL.iter().map(|&flag| (flag.key(), Setting::Flag(flag)));
    named.into_iter().chain(flags).map(|(spelling, setting)| Key { spelling, setting })
}

pub(crate) enum Value<'a> {
    Boolean(bool),
    Integer(i64),
    Text(&'a str),
    List(Vec<String>),
}

/// The keys that one rule has had so far.
#[derive(Default)]
pub(crate) struct Given(Vec<Key>);

impl Given {
    /// Letter case, `_` and `-` do not count.
    pub fn add(&mut self, word: &str) -> Result<Key, String> {
        let plain = word.replace(['_', '-'], "");
        let key =
            keys().find(|key| key.spelling.eq_ignore_ascii_case(&plain)).ok_or_else(|| {
                let hint = did_you_mean(&plain, keys().map(|key| key.spelling));
                format!("unknown key `{}`{hint}", Escaped(&word[..word.floor_char_boundary(80)]))
            })?;
        if let Some(earlier) = self.0.iter().find(|earlier| earlier.setting == key.setting) {
            return Err(format!("`{}` is given twice", earlier.spelling));
        }
        self.0.push(key);
        Ok(key)
    }
}

impl Key {
    pub fn is_selector(self) -> bool {
        self.setting == Setting::Selector
    }

    pub fn is_list_of_queues(self) -> bool {
        matches!(self.setting, Setting::Targets | Setting::ExcludeQueues)
    }

    pub fn excludes_queues(self) -> bool {
        self.setting == Setting::ExcludeQueues
    }

    pub fn is_source(self) -> bool {
        self.setting == Setting::SourcePattern
    }

    pub fn set(self, rule: &mut Rule, value: Value<'_>) -> Result<(), String> {
        self.setting.set(rule, value).map_err(|cause| format!("`{}`: {cause}", self.spelling))
    }
}

impl Setting {
    fn set(self, rule: &mut Rule, value: Value<'_>) -> Result<(), String> {
        let is_blank = matches!(value, Value::Text(""));
        match self {
            Setting::Name => rule.name = value.text()?.to_owned(),
            Setting::SourcePattern => {
                rule.source = value.text()?.trim().to_owned();
                check_source(&rule.source)?;
            }
            Setting::Targets => {
                rule.targets = value.list()?;
                check_targets(&rule.targets)?;
            }
            Setting::Active => rule.is_active = value.switch()?,
            Setting::ExcludeQueues => rule.excluded_queues = value.list()?,
            Setting::ExcludeApplications => rule.excluded_applications = value.list()?,
            Setting::ExcludeUserIds => rule.excluded_user_ids = value.list()?,
            Setting::Selector => rule.selector = value.text()?.to_owned(),
            Setting::Dialect if is_blank => rule.dialect = None,
            Setting::Dialect => {
                let dialect = value.text()?.to_ascii_lowercase().parse();
                rule.dialect = Some(dialect.map_err(|_| value.is_not("sql92 or esql"))?);
            }
            Setting::Context => rule.context = value.context()?,
            Setting::Expiry => rule.expiry = (!is_blank).then(|| value.expiry()).transpose()?,
            Setting::Persistence => {
                rule.is_persistent = (!is_blank).then(|| value.switch()).transpose()?;
            }
            Setting::Allow => rule.allow = value.list()?,
            Setting::Flag(flag) => rule.flags.set(flag, value.switch()?),
        }
        Ok(())
    }
}

impl Value<'_> {
    fn is_not(&self, wanted: &str) -> String {
        let found = match self {
            Value::Boolean(value) => value.to_string(),
            Value::Integer(value) => value.to_string(),
            Value::Text("") => "nothing".into(),
            Value::Text(text) => format!("`{}`", Escaped(&text[..text.floor_char_boundary(80)])),
            Value::List(_) => "a list".into(),
        };
        format!("expected {wanted}, found {found}")
    }

    fn is_one_of(&self, words: &[&str]) -> bool {
        matches!(self, Value::Text(text) if words.iter().any(|word| word.eq_ignore_ascii_case(text)))
    }

    fn text(&self) -> Result<&str, String> {
        match self {
            Value::Text(text) => Ok(text),
            _ => Err(self.is_not("a string")),
        }
    }

    fn switch(&self) -> Result<bool, String> {
        match self {
            Value::Boolean(is_on) => Ok(*is_on),
            Value::Integer(number @ (0 | 1)) => Ok(*number == 1),
            _ if self.is_one_of(&["y", "yes", "true", "on", "1"]) => Ok(true),
            _ if self.is_one_of(&["n", "no", "false", "off", "0"]) => Ok(false),
            _ => Err(self.is_not("Y or N")),
        }
    }

    fn list(self) -> Result<Vec<String>, String> {
        match self {
            Value::List(names) => Ok(names),
            Value::Text(text) => {
                let names = text.split(',').map(unquoted).filter(|name| !name.is_empty());
                Ok(names.map(str::to_owned).collect())
            }
            _ => Err(self.is_not("a list of names")),
        }
    }

    fn context(&self) -> Result<Context, String> {
        [("all", Context::All), ("identity", Context::Identity), ("default", Context::Default)]
            .into_iter()
            .find_map(|(word, context)| self.is_one_of(&[word]).then_some(context))
            .ok_or_else(|| self.is_not("All, Identity or Default"))
    }

    fn expiry(&self) -> Result<i32, String> {
        let tenths = match self {
            Value::Integer(tenths) => Some(*tenths),
            _ if self.is_one_of(&["unlimited", "MQEI_UNLIMITED"]) => Some(-1),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        };
        checked_expiry(tenths.ok_or_else(|| self.is_not("tenths of a second, or -1"))?)
    }
}

/// Trims `text`, and drops a pair of quotes that encloses all of it.
pub(crate) fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote: char| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote))
    };
    inside('"').or_else(|| inside('\'')).map_or(text, str::trim)
}

// Keys and values are judged inside their own visitors, so that an error gets their line.

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Rule, D::Error> {
        deserializer.deserialize_map(RuleVisitor)
    }
}

struct RuleVisitor;

impl<'de> Visitor<'de> for RuleVisitor {
    type Value = Rule;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a replication rule")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Rule, A::Error> {
        let (mut rule, mut given) = (Rule::blank(), Given::default());
        while let Some(key) = map.next_key_seed(KeyVisitor(&mut given))? {
            map.next_value_seed(ValueVisitor(key, &mut rule))?;
        }
        if rule.source.is_empty() {
            return Err(de::Error::missing_field("source"));
        }
        Ok(rule)
    }
}

struct KeyVisitor<'a>(&'a mut Given);

impl<'de> DeserializeSeed<'de> for KeyVisitor<'_> {
    type Value = Key;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Key, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for KeyVisitor<'_> {
    type Value = Key;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Key, E> {
        self.0.add(word).map_err(E::custom)
    }
}

struct ValueVisitor<'a>(Key, &'a mut Rule);

impl ValueVisitor<'_> {
    fn set<E: de::Error>(self, value: Value<'_>) -> Result<(), E> {
        self.0.set(self.1, value).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a value for `{}`", self.0.spelling)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.set(Value::Boolean(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.set(Value::Integer(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.set(Value::Integer(value.try_into().unwrap_or(i64::MAX)))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        self.set(Value::Text(value))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let names = std::iter::from_fn(|| elements.next_element().transpose());
        self.set(Value::List(names.collect::<Result<_, _>>()?))
    }
}
