//! The rules that share a source, with their selectors in one index.

use std::fmt;

use trommel_selector::MatchError;
use trommel_selector::internal::{Hits, Index, Session};

use crate::Flag;
use crate::flag::Flags;
use crate::table::CompiledRule;

pub(crate) struct Group {
    plain: Vec<usize>,
    /// A rule for each position of the index.
    selecting: Vec<usize>,
    index: Index,
    /// For each set of flags: how many rules without excluded queues have it, and those with.
    by_flags: Vec<(Flags, usize, Vec<usize>)>,
}

impl Group {
    pub fn new(rules: &[usize], entries: &[CompiledRule]) -> Group {
        let (selecting, plain): (Vec<usize>, _) =
            rules.iter().partition(|&&rule| entries[rule].selector.is_some());
        let selectors = selecting.iter().filter_map(|&rule| entries[rule].selector.clone());
        let mut by_flags = Vec::<(Flags, usize, Vec<usize>)>::new();
        for (&position, rule) in rules.iter().map(|at| (at, &entries[*at].rule)) {
            let at = by_flags.iter().position(|known| known.0 == rule.flags).unwrap_or_else(|| {
                by_flags.push((rule.flags, 0, Vec::new()));
                by_flags.len() - 1
            });
            match rule.excluded_queues.is_empty() {
                true => by_flags[at].1 += 1,
                false => by_flags[at].2.push(position),
            }
        }
        Group { index: Index::build(selectors.collect()), plain, selecting, by_flags }
    }

    /// How many of the rules that watch a queue have this Skip flag.
    pub fn skipping(&self, flag: Flag, watches: impl Fn(usize) -> bool) -> usize {
        let flagged = self.by_flags.iter().filter(|(flags, ..)| flags.has(flag));
        flagged
            .map(|(_, count, others)| count + others.iter().filter(|&&rule| watches(rule)).count())
            .sum()
    }

    /// Adds the rules that apply and whose selector is true, or fails.
    pub fn answer(
        &self,
        session: Result<&Session<'_>, &MatchError>,
        applies: impl Fn(usize) -> bool,
        hits: &mut Hits,
        answers: &mut Vec<(usize, Option<MatchError>)>,
    ) {
        answers.extend(self.plain.iter().filter(|&&rule| applies(rule)).map(|&rule| (rule, None)));
        let rule = |position: u32| self.selecting[position as usize];
        match session {
            Ok(session) => {
                self.index.find(session, |position| applies(rule(position)), hits);
                answers.extend(hits.matches.iter().map(|&position| (rule(position), None)));
                answers.extend(hits.failures.drain(..).map(|(at, cause)| (rule(at), Some(cause))));
            }
            Err(cause) => {
                let failing = self.selecting.iter().filter(|&&rule| applies(rule));
                answers.extend(failing.map(|&rule| (rule, Some(cause.clone()))));
            }
        }
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group").field(&self.plain).field(&self.selecting).finish()
    }
}
