//! The differences of many messages, by queue and cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use trommel_message::internal::Escaped;

use super::causes::{Cause, Causes};
use super::edits::Edits;
use super::{Change, Difference};
use crate::Engine;
use crate::analysis::examples::Examples;
use crate::analysis::{Fates, Step};
use trommel_message::internal::counted;

const MOST_CAUSES_SHOWN: usize = 5;
const MOST_UNREACHED_SHOWN: usize = 50;

#[doc(hidden)]
pub struct Comparison<'e> {
    causes: Causes<'e>,
    queues: HashMap<String, BTreeMap<Change, BTreeMap<Cause, Examples>>>,
    /// By the refusal under the old configuration and that under the new.
    verdicts: BTreeMap<[Option<Cause>; 2], Examples>,
    fates: [Fates; 2],
    actions: u64,
    differing: u64,
    refused_alike: u64,
}

impl<'e> Comparison<'e> {
    /// The old engine comes first. `read_otherwise` says whether their message settings or models differ.
    pub fn new(engines: [&'e Engine; 2], read_otherwise: bool) -> Comparison<'e> {
        let (queues, verdicts, fates, actions, differing, refused_alike) = Default::default();
        Comparison {
            causes: Causes::new(Edits::between(engines, read_otherwise)),
            queues,
            verdicts,
            fates,
            actions,
            differing,
            refused_alike,
        }
    }

    /// Returns what the two do differently with this entry, if anything.
    pub fn add<'s>(&mut self, id: &str, steps: [Step<'s>; 2]) -> Option<Difference<'s>> {
        let difference = Difference::between(steps);
        self.causes.edits.follow(steps);
        self.fates.iter_mut().zip(steps).for_each(|(fates, step)| fates.add(step));
        self.actions += u64::from(matches!(steps[0], Step::Acted(_)));
        let Some(Difference { copies, reasons, .. }) = &difference else {
            self.refused_alike += u64::from(steps[0].reason().code() != 0);
            return None;
        };
        self.differing += 1;
        if reasons[0] != reasons[1] {
            let refusals = [0, 1].map(|side| self.causes.refusal(side, steps[side]));
            self.verdicts.entry(refusals).or_default().add(id);
        }
        for (change, queue, put) in copies {
            let cause = self.causes.of(*change, put, steps);
            let changes = self.queues.entry(queue.to_string()).or_default();
            changes.entry(*change).or_default().entry(cause).or_default().add(id);
        }
        difference
    }

    /// Whether something has changed, and no message has reached any of it.
    pub fn proves_nothing(&self) -> bool {
        self.differing == 0 && self.causes.edits.is_all_unreached()
    }

    /// Lines on the lists that differ, and on the changed definitions that no message has reached.
    pub fn notes(&self) -> Vec<String> {
        let edits = &self.causes.edits;
        let (mut notes, unreached) =
            (Vec::from_iter(edits.lists.values().cloned()), edits.unreached());
        if !unreached.is_empty() {
            notes.push(format!(
                "no message reaches {}:",
                counted(unreached.len(), "changed definition")
            ));
            notes.extend(unreached.iter().take(MOST_UNREACHED_SHOWN).map(|it| format!("  {it}")));
            let rest = unreached.len().saturating_sub(MOST_UNREACHED_SHOWN);
            notes.extend((rest > 0).then(|| format!("  and {rest} more")));
        }
        notes
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total =
            |causes: &BTreeMap<Cause, Examples>| causes.values().map(|it| it.count).sum::<u64>();
        let mut queues: Vec<_> = self.queues.iter().collect();
        queues.sort_by_cached_key(|&(name, changes)| {
            (Reverse(changes.values().map(total).sum::<u64>()), name)
        });
        for (queue, changes) in queues.iter().copied() {
            writeln!(f, "{}", Escaped(queue))?;
            for (change, causes) in changes {
                let verb = ["gains", "loses", "changes"][*change as usize];
                writeln!(f, "  {verb} {}", counted(total(causes), "message"))?;
                let mut causes: Vec<_> = causes.iter().collect();
                causes.sort_by_key(|(_, examples)| Reverse(examples.count));
                for (cause, examples) in causes.iter().take(MOST_CAUSES_SHOWN) {
                    let cause = self.causes.describe(**cause);
                    writeln!(f, "    {}: {cause}\n      {examples}", examples.count)?;
                }
                if let Some(rest @ 1..) = causes.len().checked_sub(MOST_CAUSES_SHOWN) {
                    writeln!(f, "    and {}", counted(rest, "more cause"))?;
                }
            }
        }
        for (refusals, examples) in &self.verdicts {
            let texts: Vec<_> =
                refusals.iter().flatten().map(|&it| self.causes.describe(it)).collect();
            let count = counted(examples.count, "message");
            writeln!(f, "another verdict for {count}: {}\n  {examples}", texts.join("; "))?;
        }
        self.notes().iter().try_for_each(|note| writeln!(f, "{note}"))?;
        let [old, new] = &self.fates;
        if old == new {
            writeln!(f, "under both: {old}")?;
        } else {
            for (name, fates) in [("old", old), ("new", new)] {
                writeln!(f, "{name}: {fates}")?;
                for discards in fates.discards().iter().take(MOST_CAUSES_SHOWN) {
                    writeln!(f, "  {discards}")?;
                }
            }
        }
        let refused =
            (self.refused_alike > 0).then(|| format!("; both refuse {}", self.refused_alike));
        let actions =
            (self.actions > 0).then(|| format!(" and {}", counted(self.actions, "action")));
        let all = counted(self.fates[0].messages(), "message") + &actions.unwrap_or_default();
        let refused = refused.unwrap_or_default();
        match self.differing {
            0 => writeln!(f, "no difference in {all}{refused}"),
            count => writeln!(
                f,
                "{count} of {all} differ, on {}{refused}",
                counted(queues.len(), "queue")
            ),
        }
    }
}
