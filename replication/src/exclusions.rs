//! Exclusions that can name nothing, and so would let through what they were written to stop.

use trommel_message::internal::Quoted;

use crate::Rule;
use crate::rule::{LONGEST_NAME, is_separator_or_quote};

pub(crate) const DEAD_EXCLUSION: &str = "dead-exclusion";

/// The lengths of `PutApplName` and `UserIdentifier`.
const APPLICATION_LENGTH: usize = 28;
const USER_LENGTH: usize = 12;

impl Rule {
    /// What is wrong with each, beside the line that it stands on if that is known.
    pub(crate) fn dead_exclusions(&self) -> impl Iterator<Item = (Option<usize>, String)> {
        let line = self.origin.excluded_queues;
        // A default before the first section of an ini file is meant for whichever rules it fits.
        let is_default = line.is_some() && line < self.line();
        let lists = [
            ("ExcludeQueues", &self.excluded_queues, LONGEST_NAME),
            ("ExcludeApplications", &self.excluded_applications, APPLICATION_LENGTH),
            ("ExcludeUserIDs", &self.excluded_user_ids, USER_LENGTH),
        ];
        lists.into_iter().flat_map(move |(key, patterns, length)| {
            let is_queue = length == LONGEST_NAME;
            patterns.iter().filter_map(move |pattern| {
                let cause =
                    fault_in(pattern, length, length == APPLICATION_LENGTH).or_else(|| {
                        let is_apart = is_queue && !is_default && !overlap(pattern, &self.source);
                        is_apart.then(|| {
                            format!("fits no queue of the source {}", Quoted(&self.source))
                        })
                    })?;
                Some((line.filter(|_| is_queue), format!("`{key}`: {} {cause}", Quoted(pattern))))
            })
        })
    }
}

fn fault_in(pattern: &str, length: usize, may_have_blanks: bool) -> Option<String> {
    let is_foreign = |c: char| match c {
        ' ' | '\'' => !may_have_blanks,
        _ => c.is_whitespace() || c.is_control() || is_separator_or_quote(c),
    };
    if pattern.is_empty() || pattern.trim() != pattern {
        Some("is empty, or starts or ends with a blank; remove that".into())
    } else if pattern.contains(is_foreign) {
        Some("is not one name; write a list, or names with commas between them".into())
    } else if pattern.chars().filter(|&c| c != '*').count() > length {
        Some(format!("is longer than the {length} characters that MQ keeps; write only those"))
    } else {
        None
    }
}

/// Whether some name fits both patterns.
fn overlap(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| text.chars().collect::<Vec<_>>());
    // For each start of `other`: whether it can have read the same text as the start of `one` so far.
    let mut row = vec![false; other.len() + 1];
    row[0] = true;
    for at in 0..=one.len() {
        let (own, mut next) = (one.get(at).copied(), vec![false; row.len()]);
        for column in 0..row.len() {
            let theirs = other.get(column).copied();
            if !row[column] {
                continue;
            } else if own == Some('*') || theirs == Some('*') {
                next[column] = true;
                row[column + usize::from(theirs.is_some())] = true;
            } else if let Some((own, theirs)) = own.zip(theirs) {
                next[column + 1] |= own == theirs || own == '?' || theirs == '?';
            }
        }
        if own.is_some() {
            row = next;
        }
    }
    row[other.len()]
}
