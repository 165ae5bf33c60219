//! Compiled rules, and what they make of a message.

use ahash::{AHashMap, AHashSet};
use trommel_message::Message;
use trommel_message::internal::Escaped;
use trommel_selector::internal::{Hits, Session};
use trommel_selector::{CompileOptions, MatchError, Selector};

use crate::descriptor::Changes;
use crate::group::Group;
use crate::sources::{Patterns, Sources};
use crate::{Error, Flag, Replicas, Rule, loops};

/// What a rule that watches a message's queue does with it, its selector aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Copied,
    Skipped(Flag),
    ExcludedApplication,
    ExcludedUser,
}

#[derive(Debug)]
pub(crate) struct CompiledRule {
    /// With its name filled in.
    pub rule: Rule,
    pub selector: Option<Selector>,
    pub changes: Changes,
    applications: Patterns,
    users: Patterns,
}

impl Rule {
    pub(crate) fn about(&self, text: &str) -> String {
        format!("replication rule `{}`: {text}", Escaped(&self.name))
    }
}

impl CompiledRule {
    fn new(rule: Rule, options: &CompileOptions) -> Result<CompiledRule, Error> {
        rule.check().map_err(|text| Error::new(rule.line(), rule.about(&text)))?;
        let options = match rule.dialect {
            Some(dialect) => options.clone().dialect(dialect),
            None => options.clone(),
        };
        let selector = (!rule.selector.trim().is_empty())
            .then(|| Selector::compile_with(&rule.selector, &options))
            .transpose()
            .map_err(|cause| {
                Error::new(rule.lines.selector, rule.about(&cause.to_string()))
                    .caused_by(cause, &rule.selector)
            })?;
        Ok(CompiledRule {
            selector,
            changes: Changes::of(&rule),
            applications: Patterns::new(&rule.excluded_applications),
            users: Patterns::new(&rule.excluded_user_ids),
            rule,
        })
    }

    /// This comes before the selector: a report's body is cut short, and would be a content error.
    pub fn judge(&self, message: &Message<'_>) -> Verdict {
        let md = message.md();
        if let Some(flag) = Flag::skipping(md.feedback()).filter(|&flag| self.rule.flags.has(flag))
        {
            Verdict::Skipped(flag)
        } else if self.applications.fit(|| md.put_appl_name()) {
            Verdict::ExcludedApplication
        } else if self.users.fit(|| md.user_identifier()) {
            Verdict::ExcludedUser
        } else {
            Verdict::Copied
        }
    }
}

/// One thread's storage.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct ReplicationWork {
    candidates: Vec<u32>,
    hits: Hits,
    /// The rules that copy the message, or that fail.
    answers: Vec<(usize, Option<MatchError>)>,
}

#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Table {
    pub(crate) entries: Vec<CompiledRule>,
    pub(crate) sources: Sources,
    /// One for each group of `sources`.
    groups: Vec<Group>,
}

pub(crate) fn queue_of<'m>(message: &'m Message<'_>) -> Option<&'m [u8]> {
    message.queue_name().map(str::as_bytes)
}

impl Table {
    /// Fails with at least one error, each beside the position of its rule.
    pub fn new(
        mut rules: Vec<Rule>,
        options: &CompileOptions,
    ) -> Result<Table, Vec<(usize, Error)>> {
        let mut errors = name_all(&mut rules);
        let sources = Sources::new(&rules);
        if let Some((rule, queues)) = loops::find(&rules, &sources) {
            errors.push((rule, loop_error(&rules[rule], &queues)));
        }
        let compiled = rules.into_iter().enumerate().filter_map(|(position, rule)| {
            CompiledRule::new(rule, options).map_err(|cause| errors.push((position, cause))).ok()
        });
        let entries: Vec<_> = compiled.collect();
        errors.sort_by_key(|(position, _)| *position);
        if !errors.is_empty() {
            return Err(errors);
        }
        let groups = sources.groups.iter().map(|rules| Group::new(rules, &entries)).collect();
        Ok(Table { entries, sources, groups })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn watches(&self, queue: &str) -> bool {
        !self.sources.watching(queue).is_empty()
    }

    pub fn name(&self, rule: usize) -> &str {
        &self.entries[rule].rule.name
    }

    pub fn selector(&self, rule: usize) -> Option<&Selector> {
        self.entries[rule].selector.as_ref()
    }

    /// Replaces `out`. Allocates only while storage grows, and for errors.
    pub fn replicate(&self, session: &Session<'_>, work: &mut ReplicationWork, out: &mut Replicas) {
        self.run(session.view().message(), Ok(session), work, out);
    }

    /// Without a session, every selector fails with the error.
    pub(crate) fn run(
        &self,
        message: &Message<'_>,
        session: Result<&Session<'_>, &MatchError>,
        ReplicationWork { candidates, hits, answers }: &mut ReplicationWork,
        out: &mut Replicas,
    ) {
        out.clear();
        let Some(queue) = queue_of(message) else { return };
        let watches = |rule: usize| !self.sources.excludes(rule, queue);
        let applies =
            |rule: usize| watches(rule) && self.entries[rule].judge(message) == Verdict::Copied;
        for number in self.sources.groups_for(queue, candidates) {
            let group = &self.groups[number];
            if let Some(flag) = Flag::skipping(message.md().feedback()) {
                out.skips += group.skipping(flag, watches);
            }
            group.answer(session, applies, hits, answers);
        }
        if !answers.is_sorted_by_key(|answer| answer.0) {
            answers.sort_unstable_by_key(|answer| answer.0);
        }
        for (rule, failure) in answers.drain(..) {
            out.record(&self.entries[rule], message.md(), failure);
        }
        if out.failures().any(|failure| failure.is_fatal()) {
            out.withdraw();
        }
    }
}

/// Names each rule that has no name after its source, and refuses a name given twice.
fn name_all(rules: &mut [Rule]) -> Vec<(usize, Error)> {
    let (mut taken, mut errors) = (AHashSet::new(), Vec::new());
    for (position, rule) in rules.iter().enumerate() {
        if !rule.name.is_empty() && !taken.insert(rule.name.clone()) {
            let text = rule.about("an earlier rule has that name");
            errors.push((position, Error::new(rule.line(), text)));
        }
    }
    let mut counts: AHashMap<String, usize> = AHashMap::new();
    for rule in rules.iter_mut().filter(|rule| rule.name.is_empty()) {
        let count = counts.entry(rule.source.clone()).or_default();
        loop {
            *count += 1;
            let suffix = if *count == 1 { String::new() } else { format!("#{count}") };
            rule.name = format!("{}{suffix}", rule.source);
            if taken.insert(rule.name.clone()) {
                break;
            }
        }
    }
    errors
}

fn loop_error(rule: &Rule, queues: &[&str]) -> Error {
    const MOST_SHOWN: usize = 12;
    let mut shown: Vec<&str> = queues.iter().copied().take(MOST_SHOWN).collect();
    shown.extend((queues.len() > MOST_SHOWN).then_some("..."));
    let text = format!(
        "it would copy in a loop ({}); change the target, or name it in `ExcludeQueues`",
        Escaped(&shown.join(" -> "))
    );
    Error::new(rule.line(), rule.about(&text))
}
