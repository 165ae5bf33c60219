//! A rule as its author gives it.

use std::hash::{Hash, Hasher};

use trommel_definitions::internal::{Place, Way};
use trommel_message::internal::Escaped;
use trommel_selector::Dialect;

use crate::Error;
use crate::flag::{Flag, Flags};

/// Which of the original's context fields a copy keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Context {
    /// All of them. The copy is put with `MQPMO_SET_ALL_CONTEXT`.
    #[default]
    All,
    /// `UserIdentifier`, `AccountingToken` and `ApplIdentityData`. The copy is put with
    /// `MQPMO_SET_IDENTITY_CONTEXT`.
    Identity,
    /// None. The copy is put with `MQPMO_DEFAULT_CONTEXT`, and the queue manager fills them in.
    Default,
}

/// Where a rule stands. Rules that differ only in this are equal.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Origin {
    pub place: Place,
    /// These two are lines of an ini file.
    pub selector: Option<usize>,
    pub excluded_queues: Option<usize>,
}

impl Origin {
    /// An ini file knows a key's line.
    pub fn mark(&self, line: Option<usize>, cause: Error) -> Error {
        self.place.on_line(line.or(self.place.line)).mark(cause)
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Origin) -> bool {
        true
    }
}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Copies the messages of some source queues to some targets.
///
/// In a pattern, `*` is any run of characters and `?` any one, and case counts. A rule
/// deserialises from a table with the keys of `[[replication]]`. It is checked when a
/// [`Replicator`](crate::Replicator) is made of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rule {
    pub(crate) name: String,
    pub(crate) source: String,
    pub(crate) targets: Vec<String>,
    pub(crate) is_active: bool,
    pub(crate) excluded_queues: Vec<String>,
    pub(crate) excluded_applications: Vec<String>,
    pub(crate) excluded_user_ids: Vec<String>,
    pub(crate) selector: String,
    pub(crate) dialect: Option<Dialect>,
    pub(crate) flags: Flags,
    pub(crate) context: Context,
    pub(crate) expiry: Option<i32>,
    pub(crate) is_persistent: Option<bool>,
    pub(crate) allow: Vec<String>,
    pub(crate) origin: Origin,
}

fn strings(texts: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    texts.into_iter().map(Into::into).collect()
}

impl Rule {
    /// One unchanged copy for each target, of every message on a queue that fits `source`.
    pub fn new(source: &str, targets: impl IntoIterator<Item = impl Into<String>>) -> Rule {
        Rule { source: source.to_owned(), targets: strings(targets), ..Rule::blank() }
    }

    /// What `ALTER QLOCAL(source) STREAMQ(target)` does. Add [`Flag::MustDuplicate`] for
    /// `STRMQOS(MUSTDUP)`.
    pub fn streaming(source: &str, target: &str) -> Rule {
        Rule::new(source, [target]).flags([Flag::Streaming])
    }

    pub(crate) fn blank() -> Rule {
        Rule {
            name: String::new(),
            source: String::new(),
            targets: Vec::new(),
            is_active: true,
            excluded_queues: Vec::new(),
            excluded_applications: Vec::new(),
            excluded_user_ids: Vec::new(),
            selector: String::new(),
            dialect: None,
            flags: Flags::default(),
            context: Context::All,
            expiry: None,
            is_persistent: None,
            allow: Vec::new(),
            origin: Origin::default(),
        }
    }

    /// What errors and counters call it. The default is its source, then `SOURCE#2` and so on.
    pub fn name(self, name: &str) -> Rule {
        Rule { name: name.to_owned(), ..self }
    }

    /// An inactive rule is checked, but makes no copies.
    pub fn active(self, is_active: bool) -> Rule {
        Rule { is_active, ..self }
    }

    /// Turns these flags on.
    pub fn flags(mut self, flags: impl IntoIterator<Item = Flag>) -> Rule {
        flags.into_iter().for_each(|flag| self.flags.set(flag, true));
        self
    }

    /// Copies only the messages for which this is true.
    pub fn selector(self, selector: &str) -> Rule {
        Rule { selector: selector.to_owned(), ..self }
    }

    /// The selector's dialect. By default it is SQL92 if it is valid as that, and else ESQL.
    pub fn dialect(self, dialect: Dialect) -> Rule {
        Rule { dialect: Some(dialect), ..self }
    }

    /// Patterns for source queues to leave alone.
    pub fn exclude_queues(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Rule {
        Rule { excluded_queues: strings(patterns), ..self }
    }

    /// Patterns for the `PutApplName` of messages to leave alone.
    pub fn exclude_applications(
        self,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Rule {
        Rule { excluded_applications: strings(patterns), ..self }
    }

    /// Patterns for the `UserIdentifier` of messages to leave alone.
    pub fn exclude_user_ids(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Rule {
        Rule { excluded_user_ids: strings(patterns), ..self }
    }

    /// Which context fields a copy keeps.
    pub fn context(self, context: Context) -> Rule {
        Rule { context, ..self }
    }

    /// The copy's `Expiry`: 1 to 999,999,999 tenths of a second, or -1 for unlimited.
    pub fn expiry(self, tenths: i32) -> Rule {
        Rule { expiry: Some(tenths), ..self }
    }

    /// The copy's `Persistence`.
    pub fn persistent(self, is_persistent: bool) -> Rule {
        Rule { is_persistent: Some(is_persistent), ..self }
    }

    /// Keeps the rule although its selector or an exclusion has the fault with this code.
    pub fn allow(mut self, code: impl Into<String>) -> Rule {
        self.allow.push(code.into());
        self
    }

    #[doc(hidden)]
    pub fn at(mut self, place: Place) -> Rule {
        self.origin.place = place;
        self
    }

    #[doc(hidden)]
    pub fn place(&self) -> &Place {
        &self.origin.place
    }

    #[doc(hidden)]
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.source } else { &self.name }
    }

    /// The pattern of the queues that it watches, unless it is inactive.
    #[doc(hidden)]
    pub fn active_source(&self) -> Option<&str> {
        self.is_active.then_some(&self.source)
    }

    #[doc(hidden)]
    pub fn must_duplicate(&self) -> bool {
        self.flags.has(Flag::MustDuplicate)
    }

    /// The `MQOO_*` options with which its targets must be open.
    #[doc(hidden)]
    pub fn open_options(&self) -> i32 {
        crate::descriptor::Changes::of(self).open_options()
    }

    /// The queues that it can copy to.
    #[doc(hidden)]
    pub fn active_targets(&self) -> &[String] {
        if self.is_active { &self.targets } else { &[] }
    }

    /// The line of its section, if it is from a file.
    pub fn line(&self) -> Option<usize> {
        self.origin.place.line
    }

    /// All but the selector.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.name.chars().any(Escaped::escapes) {
            return Err("its name has a control character".into());
        }
        check_source(&self.source)?;
        if self.targets.is_empty() {
            return Err("it has no target; name one with `targets` or `TargetQueues`".into());
        }
        check_targets(&self.targets)?;
        self.expiry.map_or(Ok(()), |tenths| checked_expiry(tenths.into()).map(drop))
    }
}

/// IBM MQ's names are shorter, but a target may be a queue of an AMQP broker.
pub(crate) const LONGEST_NAME: usize = 255;

pub(crate) fn check_name(role: &str, name: &str) -> Result<(), String> {
    let fault = if name.is_empty() {
        return Err(format!("the {role} has no name"));
    } else if name.len() > LONGEST_NAME {
        return Err(format!("the {role} has {} bytes, more than {LONGEST_NAME}", name.len()));
    } else if name.chars().any(Escaped::escapes) {
        "has a control character"
    } else if name.contains(|c: char| c.is_whitespace() || is_separator_or_quote(c)) {
        "is not one queue name"
    } else {
        return Ok(());
    };
    Err(format!("the {role} `{}` {fault}", Escaped(name)))
}

/// What is left in a name when a list is written with the wrong signs.
pub(crate) fn is_separator_or_quote(c: char) -> bool {
    matches!(c, ',' | ';' | '"' | '\'' | '\u{2018}'..='\u{201F}')
}

pub(crate) fn check_source(source: &str) -> Result<(), String> {
    check_name("source", source)
}

pub(crate) fn check_targets(targets: &[String]) -> Result<(), String> {
    let mut seen = ahash::AHashSet::new();
    targets.iter().try_for_each(|target| {
        check_name("target", target)?;
        Way::check_is_queue(target).map_err(|cause| cause.text().to_owned())?;
        if target.contains(['*', '?']) {
            return Err(format!("the target `{target}` has a wildcard; only a source can"));
        }
        seen.insert(target).then_some(()).ok_or(format!("the target `{target}` is named twice"))
    })
}

pub(crate) fn checked_expiry(tenths: i64) -> Result<i32, String> {
    match tenths {
        -1 | 1..=999_999_999 => Ok(tenths as i32),
        _ => Err(format!(
            "the expiry {tenths} is neither 1 to 999999999 tenths of a second nor -1 for unlimited"
        )),
    }
}
