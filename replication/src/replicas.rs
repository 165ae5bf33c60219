//! The copies of one message.

use serde::ser::{Serialize, SerializeMap, Serializer};
use trommel_message::internal::{Span, Texts};
use trommel_message::{Message, Mqmd, Reason};
use trommel_selector::MatchError;

use crate::Flag;
use crate::descriptor::Changes;
use crate::table::CompiledRule;

/// What the copies of one rule share.
#[derive(Clone, Debug)]
struct RuleCopies {
    rule: Span,
    md: Mqmd,
    changes: Changes,
    must_duplicate: bool,
}

#[derive(Clone, Debug)]
struct Failed {
    rule: Span,
    cause: MatchError,
    is_fatal: bool,
}

/// The copies to make of a message. Each name that it returns has a NUL behind it in storage.
#[derive(Clone, Debug, Default)]
pub struct Replicas {
    /// Each target, and its position in `made`.
    targets: Vec<(Span, usize)>,
    failed: Vec<Failed>,
    made: Vec<RuleCopies>,
    names: Texts,
    pub(crate) skips: usize,
}

impl Replicas {
    /// [`Reason::NONE`], unless a rule that must duplicate has failed. There are then no copies,
    /// and the original is to be backed out.
    pub fn reason(&self) -> Reason {
        self.failures().find(Failure::is_fatal).map_or(Reason::NONE, |fatal| fatal.cause().reason())
    }

    /// The copies, in the order of the rules and their targets.
    #[inline]
    pub fn replicas(&self) -> impl ExactSizeIterator<Item = Replica<'_>> + Clone {
        self.targets.iter().map(|target| self.show(target))
    }

    /// One of [`replicas`](Replicas::replicas).
    pub fn replica(&self, index: usize) -> Option<Replica<'_>> {
        self.targets.get(index).map(|target| self.show(target))
    }

    /// The rules that could not decide, and so made no copies.
    pub fn failures(&self) -> impl ExactSizeIterator<Item = Failure<'_>> + Clone {
        (0..self.failed.len()).map(|index| self.failure(index))
    }

    /// `index` is below the number of failures.
    #[doc(hidden)]
    pub fn failure(&self, index: usize) -> Failure<'_> {
        let failed = &self.failed[index];
        Failure { rule: self.names.get(&failed.rule), failed }
    }

    /// How many rules left the message alone because of a Skip flag.
    pub fn skips(&self) -> usize {
        self.skips
    }

    fn show(&self, (queue, made): &(Span, usize)) -> Replica<'_> {
        let made = &self.made[*made];
        Replica { queue: self.names.get(queue), rule: self.names.get(&made.rule), made }
    }

    #[doc(hidden)]
    pub fn clear(&mut self) {
        self.withdraw();
        self.failed.clear();
        self.names.clear();
        self.skips = 0;
    }

    /// Takes back the copies of a message that is refused.
    #[doc(hidden)]
    pub fn withdraw(&mut self) {
        self.targets.clear();
        self.made.clear();
    }

    pub(crate) fn record(
        &mut self,
        entry: &CompiledRule,
        original: &Mqmd,
        failure: Option<MatchError>,
    ) {
        let must_duplicate = entry.rule.flags.has(Flag::MustDuplicate);
        match failure {
            None => {
                for target in &entry.rule.targets {
                    let target = (self.names.add(target), self.made.len());
                    self.targets.push(target);
                }
                let (rule, mut md) = (self.names.add(&entry.rule.name), original.clone());
                entry.changes.apply(&mut md);
                self.made.push(RuleCopies { rule, md, changes: entry.changes, must_duplicate });
            }
            Some(cause) => {
                let rule = self.names.add(&entry.rule.name);
                self.failed.push(Failed { rule, cause, is_fatal: must_duplicate });
            }
        }
    }
}

/// One copy: put the original's buffer to this queue, with this descriptor.
///
/// It serialises as an element of an outcome's `replicas`.
#[derive(Clone, Copy, Debug)]
pub struct Replica<'a> {
    queue: &'a str,
    rule: &'a str,
    made: &'a RuleCopies,
}

impl<'a> Replica<'a> {
    /// The target.
    pub fn queue(&self) -> &'a str {
        self.queue
    }

    /// The name of the rule that asks for it.
    pub fn rule(&self) -> &'a str {
        self.rule
    }

    /// Its descriptor, of the original's version.
    pub fn md(&self) -> &'a Mqmd {
        &self.made.md
    }

    /// The `MQPMO_*` options for its context and message id. Add `MQPMO_SYNCPOINT` to them.
    pub fn put_options(&self) -> i32 {
        self.made.changes.put_options()
    }

    /// The `MQOO_*` options with which the target must be open.
    pub fn open_options(&self) -> i32 {
        self.made.changes.open_options()
    }

    /// Whether the original is to be backed out if putting this copy fails.
    pub fn must_duplicate(&self) -> bool {
        self.made.must_duplicate
    }

    /// The copy as a message on its target queue. It borrows the buffer of `original`, and has
    /// its properties, topic, domain and model.
    pub fn to_message<'m>(&self, original: &'m Message<'_>) -> Message<'m> {
        let mut copy = Message::from_mq(self.md().clone(), original.buffer());
        copy.set_queue(self.queue).set_domain(original.domain());
        if let Some(topic) = original.topic() {
            copy.set_topic(topic);
        }
        if let Some(model) = original.model() {
            copy.set_model(model);
        }
        for (name, value) in original.properties() {
            copy.set_property(name, value).expect("the original took the same property");
        }
        copy
    }
}

impl Serialize for Replica<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(4))?;
        map.serialize_entry("queue", self.queue)?;
        map.serialize_entry("rule", self.rule)?;
        map.serialize_entry("put_options", &self.put_options())?;
        map.serialize_entry("md", self.md())?;
        map.end()
    }
}

/// A rule whose selector met a message that it cannot read, or was undecided.
#[derive(Clone, Copy, Debug)]
pub struct Failure<'a> {
    rule: &'a str,
    failed: &'a Failed,
}

impl<'a> Failure<'a> {
    /// The rule's name.
    pub fn rule(&self) -> &'a str {
        self.rule
    }

    /// What went wrong.
    pub fn cause(&self) -> &'a MatchError {
        &self.failed.cause
    }

    /// Whether the rule must duplicate, so that this fails the original.
    pub fn is_fatal(&self) -> bool {
        self.failed.is_fatal
    }
}
