//! How many messages were delivered, discarded and refused.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Fate, Outcome};
use serde::Serialize;

use crate::analysis::Step;

/// It displays as the three counts.
#[derive(Default, PartialEq)]
#[doc(hidden)]
pub struct Fates {
    pub delivered: u64,
    pub discarded: u64,
    pub refused: u64,
    /// By kind and name.
    discarders: BTreeMap<&'static str, BTreeMap<String, Discards>>,
}

/// What one definition has discarded.
#[derive(PartialEq, Serialize)]
pub struct Discards {
    part: &'static str,
    kind: &'static str,
    id: String,
    pub count: u64,
    #[serde(skip)]
    pub heading: String,
}

impl Fates {
    /// An action is no message. One that cannot be read counts as refused.
    pub fn add(&mut self, step: Step<'_>) {
        match step.fate() {
            Some(Fate::Delivered) => self.delivered += 1,
            Some(Fate::Discarded) => self.discarded += 1,
            Some(Fate::Refused) => self.refused += 1,
            None => {}
        }
        let Some(by) = step.outcome().and_then(Outcome::discarded_by) else { return };
        let of_kind = self.discarders.entry(by.kind()).or_default();
        if let Some(known) = of_kind.get_mut(by.name()) {
            known.count += 1;
        } else {
            let (part, kind, id) = (by.part().name(), by.kind(), by.name().to_owned());
            let first = Discards { part, kind, id: id.clone(), count: 1, heading: by.to_string() };
            of_kind.insert(id, first);
        }
    }

    pub fn messages(&self) -> u64 {
        self.delivered + self.discarded + self.refused
    }

    /// The busiest first.
    pub fn discards(&self) -> Vec<&Discards> {
        let mut all: Vec<_> = self.discarders.values().flat_map(BTreeMap::values).collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.count));
        all
    }
}

impl fmt::Display for Fates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fates { delivered, discarded, refused, .. } = self;
        write!(f, "{delivered} delivered, {discarded} discarded, {refused} refused")
    }
}

impl fmt::Display for Discards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} discarded by {}", self.count, self.heading)
    }
}
