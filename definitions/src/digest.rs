//! Equal warnings, given once.

use std::collections::HashMap;

use crate::Warning;

/// How many of the others a group names.
const MOST_NAMED: usize = 3;

/// Warnings that differ only in whom they are about.
#[doc(hidden)]
pub struct Alike {
    pub first: Warning,
    more: usize,
    named: Vec<String>,
}

impl Alike {
    /// How many more there are, and the first few of them.
    pub fn others(&self) -> Option<String> {
        let rest = if self.more > self.named.len() { ", ..." } else { "" };
        (self.more > 0).then(|| format!("and {} more: {}{rest}", self.more, self.named.join(", ")))
    }
}

/// Groups of warnings, in the order of each one's first.
#[derive(Default)]
#[doc(hidden)]
pub struct Digest {
    pub groups: Vec<Alike>,
    positions: HashMap<(&'static str, String), usize>,
}

impl Extend<Warning> for Digest {
    fn extend<I: IntoIterator<Item = Warning>>(&mut self, warnings: I) {
        for warning in warnings {
            let (owner, gist) = warning.subject_and_rest();
            let key = (warning.code(), gist.to_owned());
            let at = *self.positions.entry(key).or_insert(self.groups.len());
            let Some(group) = self.groups.get_mut(at) else {
                self.groups.push(Alike { first: warning, more: 0, named: Vec::new() });
                continue;
            };
            group.more += 1;
            let name =
                owner.map(String::from).or(warning.line().map(|line| format!("line {line}")));
            group.named.extend(name.filter(|_| group.named.len() < MOST_NAMED));
        }
    }
}

impl FromIterator<Warning> for Digest {
    fn from_iter<I: IntoIterator<Item = Warning>>(warnings: I) -> Digest {
        let mut digest = Digest::default();
        digest.extend(warnings);
        digest
    }
}
