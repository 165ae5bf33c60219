//! The differences of many messages, by queue and cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use trommel_message::internal::Escaped;

use super::causes::{Cause, Causes};
use super::{Change, Difference, Edits};
use crate::console::{Console, Flow};
use crate::fates::Fates;
use crate::messages::{Examples, FileMessage};
use crate::outcomes::Step;
use crate::wording::counted;

const MOST_CAUSES_SHOWN: usize = 5;
const MOST_UNREACHED_SHOWN: usize = 50;

pub struct Summary<'e> {
    causes: Causes<'e>,
    queues: HashMap<String, BTreeMap<Change, BTreeMap<Cause, Examples>>>,
    /// By the refusal under the old configuration and that under the new.
    verdicts: BTreeMap<[Option<Cause>; 2], Examples>,
    fates: [Fates; 2],
    actions: u64,
    differing: u64,
    refused_alike: u64,
}

impl<'e> Summary<'e> {
    pub fn new(edits: Edits<'e>) -> Summary<'e> {
        let (queues, verdicts, fates, actions, differing, refused_alike) = Default::default();
        Summary {
            causes: Causes::new(edits),
            queues,
            verdicts,
            fates,
            actions,
            differing,
            refused_alike,
        }
    }

    pub fn add(
        &mut self,
        entry: &FileMessage,
        steps: [Step<'_>; 2],
        difference: Option<&Difference<'_>>,
    ) {
        self.causes.edits.follow(steps);
        self.fates.iter_mut().zip(steps).for_each(|(fates, step)| fates.add(step));
        self.actions += u64::from(entry.action.is_some());
        let Some(Difference { copies, reasons, .. }) = difference else {
            self.refused_alike += u64::from(steps[0].reason().code() != 0);
            return;
        };
        self.differing += 1;
        if reasons[0] != reasons[1] {
            let refusals = [0, 1].map(|side| self.causes.refusal(side, steps[side]));
            self.verdicts.entry(refusals).or_default().add(entry);
        }
        for (change, queue, put) in copies {
            let cause = self.causes.of(*change, put, steps);
            let changes = self.queues.entry(queue.to_string()).or_default();
            changes.entry(*change).or_default().entry(cause).or_default().add(entry);
        }
    }

    /// Fails if the traffic says nothing of what has changed. With `is_brief`, it prints only what
    /// JSON lines leave out, as diagnostics.
    pub fn print(self, is_brief: bool, console: &Console) -> Flow {
        let (edits, is_same) = (&self.causes.edits, self.differing == 0);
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
        let proves_nothing = is_same && edits.is_all_unreached();
        if !is_brief && !proves_nothing {
            return self.print_whole(&notes, console);
        }
        notes.iter().for_each(|note| console.diagnose(note));
        match proves_nothing {
            true => Err(console.refuse(
                "no message reaches any changed definition, so this traffic proves nothing; if it was \
                 recorded on another queue, give --queue OLD=NEW",
            )),
            false => Ok(()),
        }
    }

    fn print_whole(self, notes: &[String], console: &Console) -> Flow {
        let total =
            |causes: &BTreeMap<Cause, Examples>| causes.values().map(|it| it.count).sum::<u64>();
        let mut queues: Vec<_> = self.queues.into_iter().collect();
        queues.sort_by_cached_key(|(name, changes)| {
            (Reverse(changes.values().map(total).sum::<u64>()), name.clone())
        });
        for (queue, changes) in &queues {
            console.print(Escaped(queue))?;
            for (change, causes) in changes {
                let verb = ["gains", "loses", "changes"][*change as usize];
                console.print(format_args!("  {verb} {}", counted(total(causes), "message")))?;
                let mut causes: Vec<_> = causes.iter().collect();
                causes.sort_by_key(|(_, examples)| Reverse(examples.count));
                for (cause, examples) in causes.iter().take(MOST_CAUSES_SHOWN) {
                    let cause = self.causes.describe(**cause);
                    console
                        .print(format_args!("    {}: {cause}\n      {examples}", examples.count))?;
                }
                if let Some(rest @ 1..) = causes.len().checked_sub(MOST_CAUSES_SHOWN) {
                    console.print(format_args!("    and {}", counted(rest, "more cause")))?;
                }
            }
        }
        for (refusals, examples) in &self.verdicts {
            let texts: Vec<_> =
                refusals.iter().flatten().map(|&it| self.causes.describe(it)).collect();
            let count = counted(examples.count, "message");
            console.print(format_args!(
                "another verdict for {count}: {}\n  {examples}",
                texts.join("; ")
            ))?;
        }
        notes.iter().try_for_each(|note| console.print(note))?;
        let [old, new] = &self.fates;
        if old == new {
            console.print(format_args!("under both: {old}"))?;
        } else {
            for (name, fates) in [("old", old), ("new", new)] {
                console.print(format_args!("{name}: {fates}"))?;
                for discards in fates.discards().iter().take(MOST_CAUSES_SHOWN) {
                    console.print(format_args!("  {discards}"))?;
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
            0 => console.print(format_args!("no difference in {all}{refused}")),
            count => console.print(format_args!(
                "{count} of {all} differ, on {}{refused}",
                counted(queues.len(), "queue")
            )),
        }
    }
}
