//! Compiled rules, and what they make of a message.

use ahash::{AHashMap, AHashSet};
use trommel_definitions::internal::{Allowed, compile_selector, error};
use trommel_message::internal::{Escaped, QueueNames};
use trommel_message::{Message, Reason};
use trommel_selector::internal::{Hits, Session};
use trommel_selector::{CompileOptions, MatchError, Selector, Settings};

use crate::descriptor::Changes;
use crate::exclusions::DEAD_EXCLUSION;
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
    fn blame(&self, line: Option<usize>, cause: Error) -> Error {
        self.origin.mark(line, cause.about("replication rule", &self.name))
    }

    fn refusal(&self, text: impl Into<String>) -> Error {
        self.blame(None, error(Reason::OPTIONS_ERROR, text))
    }
}

impl CompiledRule {
    fn new(
        rule: Rule,
        options: &CompileOptions,
        settings: &Settings,
        allow: &[String],
    ) -> Result<CompiledRule, Error> {
        rule.check().map_err(|text| rule.refusal(text))?;
        Allowed::check(&rule.allow).map_err(|cause| rule.blame(None, cause))?;
        let allowed = Allowed(&[&rule.allow, allow]);
        for (line, text) in rule.dead_exclusions() {
            let judged = allowed.judge(DEAD_EXCLUSION, Reason::OPTIONS_ERROR, &text);
            judged.map_err(|cause| rule.blame(line, cause))?;
        }
        let compile = || {
            let selector = compile_selector(&rule.selector, rule.dialect, options)?;
            allowed.vet(&selector, settings).map(|()| selector)
        };
        let selector = (!rule.selector.trim().is_empty()).then(compile).transpose();
        let selector = selector.map_err(|cause| rule.blame(rule.origin.selector, cause))?;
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
    groups: Vec<usize>,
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

impl Table {
    /// Fails with at least one error, in the order of the rules.
    pub fn new(
        mut rules: Vec<Rule>,
        options: &CompileOptions,
        settings: &Settings,
        allow: &[String],
    ) -> Result<Table, Vec<Error>> {
        let mut errors = name_all(&mut rules);
        let sources = Sources::new(&rules);
        if let Some((rule, queues)) = loops::find(&rules, &sources) {
            errors.push((rule, loop_error(&rules[rule], &queues)));
        }
        let compiled = rules.into_iter().enumerate().filter_map(|(position, rule)| {
            CompiledRule::new(rule, options, settings, allow)
                .map_err(|cause| errors.push((position, cause)))
                .ok()
        });
        let entries: Vec<_> = compiled.collect();
        errors.sort_by_key(|(position, _)| *position);
        if !errors.is_empty() {
            return Err(errors.into_iter().map(|(_, cause)| cause).collect());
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

    pub(crate) fn excludes(&self, rule: usize, queues: QueueNames<'_>) -> bool {
        queues.iter().any(|queue| self.sources.excludes(rule, queue.as_bytes()))
    }

    /// The name of the first rule whose source fits, whatever it makes of a message.
    pub fn first_with_source(
        &self,
        queues: QueueNames<'_>,
        work: &mut ReplicationWork,
    ) -> Option<&str> {
        let mut first = |queue: &str| {
            let groups = self.sources.groups_for(queue.as_bytes(), &mut work.candidates);
            groups.map(|group| self.sources.groups[group][0]).min()
        };
        queues.iter().filter_map(&mut first).min().map(|rule| self.name(rule))
    }

    pub fn name(&self, rule: usize) -> &str {
        &self.entries[rule].rule.name
    }

    pub fn selector(&self, rule: usize) -> Option<&Selector> {
        self.entries[rule].selector.as_ref()
    }

    /// Replaces `out`. Allocates only while storage grows, and for errors.
    pub fn replicate(&self, session: &Session<'_>, work: &mut ReplicationWork, out: &mut Replicas) {
        let view = session.view();
        self.run(view.message(), view.queue_names(), Ok(session), work, out);
    }

    /// Without a session, every selector fails with the error.
    pub(crate) fn run(
        &self,
        message: &Message<'_>,
        queues: QueueNames<'_>,
        session: Result<&Session<'_>, &MatchError>,
        ReplicationWork { candidates, groups, hits, answers }: &mut ReplicationWork,
        out: &mut Replicas,
    ) {
        out.clear();
        groups.clear();
        for queue in queues.iter() {
            groups.extend(self.sources.groups_for(queue.as_bytes(), candidates));
        }
        // One source may fit both an alias and its queue.
        groups.sort_unstable();
        groups.dedup();
        let watches = |rule: usize| !self.excludes(rule, queues);
        let applies =
            |rule: usize| watches(rule) && self.entries[rule].judge(message) == Verdict::Copied;
        for &number in &*groups {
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
            errors.push((position, rule.refusal("an earlier rule has that name")));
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
    rule.refusal(text)
}
