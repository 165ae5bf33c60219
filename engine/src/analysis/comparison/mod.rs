//! What two configurations do differently with the same messages.

mod causes;
mod edits;
mod summary;

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::{Fate, Put, PutKind};
use serde::{Serialize, Serializer};
use trommel_message::Reason;
use trommel_message::internal::FIELDS;

pub use self::summary::Comparison;
use crate::analysis::Step;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Gained,
    Lost,
    /// The queue gets a copy under both, but not the same.
    Changed,
}

/// It serialises as a line of `diff --json`, without `id`.
pub struct Difference<'a> {
    /// One for each copy: its queue, and its put under the new configuration unless it is lost.
    copies: Vec<(Change, Cow<'a, str>, Put<'a>)>,
    reasons: [Reason; 2],
    fates: [Option<Fate>; 2],
}

/// Parallel priority queues take turns, and so count as the first of them.
fn queue_of<'a>(step: Step<'a>, put: &Put<'a>) -> Cow<'a, str> {
    match (step, put.queue_manager()) {
        (Step::Decided(_, outcome), _) if put.kind() == PutKind::Priority => {
            let in_turn = outcome.priority().and_then(|placed| placed.first_in_turn());
            in_turn.map_or(put.queue().into(), Cow::Owned)
        }
        (_, "") => put.queue().into(),
        (_, manager) => format!("{}@{manager}", put.queue()).into(),
    }
}

/// Which parts beside the MQMD differ, in the order of [`copy_parts`].
fn unlike_terms(old: &Put<'_>, new: &Put<'_>) -> [bool; 3] {
    [
        old.is_required() != new.is_required(),
        old.put_options() != new.put_options(),
        old.pubsub() != new.pubsub(),
    ]
}

fn is_same_copy(old: &Put<'_>, new: &Put<'_>) -> bool {
    !unlike_terms(old, new).contains(&true) && old.md() == new.md()
}

/// The names of all that [`is_same_copy`] compares.
fn copy_parts() -> impl Iterator<Item = &'static str> {
    ["being required", "its put options", "its `mqps` folder"]
        .into_iter()
        .chain(FIELDS.iter().map(|it| it.name))
}

/// A bit for each of [`copy_parts`].
fn unlike_parts(old: &Put<'_>, new: &Put<'_>) -> u64 {
    let terms = unlike_terms(old, new);
    let (old, new) = (old.md(), new.md());
    let all =
        terms.into_iter().chain(FIELDS.iter().map(|field| field.read(&old) != field.read(&new)));
    all.zip(0..).map(|(differs, bit)| u64::from(differs) << bit).sum()
}

impl<'a> Difference<'a> {
    pub fn between(steps: [Step<'a>; 2]) -> Option<Difference<'a>> {
        let (reasons, [old, new]) = (steps.map(Step::reason), steps.map(Step::puts));
        let is_same = |(old, new): (&Put<'a>, &Put<'a>)| {
            queue_of(steps[0], old) == queue_of(steps[1], new) && is_same_copy(old, new)
        };
        let alike = old.iter().zip(&new).take_while(|&pair| is_same(pair)).count();
        let mut by_queue = BTreeMap::<_, [Vec<Put<'a>>; 2]>::new();
        for (side, puts) in [old, new].into_iter().enumerate() {
            for put in puts.into_iter().skip(alike) {
                by_queue.entry(queue_of(steps[side], &put)).or_default()[side].push(put);
            }
        }
        let mut copies = Vec::new();
        for (queue, [mut old, mut new]) in by_queue {
            // Those of one definition are paired first, so that what is left over names the cause.
            drop_pairs(&mut old, &mut new, |old, new| {
                old.name() == new.name() && is_same_copy(old, new)
            });
            drop_pairs(&mut old, &mut new, is_same_copy);
            let kept = old.len().min(new.len());
            let changes =
                std::iter::repeat_n(Change::Changed, kept).chain(std::iter::repeat(Change::Gained));
            let lost = old.into_iter().skip(kept).map(|put| (Change::Lost, put));
            copies.extend(
                changes.zip(new).chain(lost).map(|(change, put)| (change, queue.clone(), put)),
            );
        }
        let fates = steps.map(Step::fate);
        (!copies.is_empty() || reasons[0] != reasons[1]).then_some(Difference {
            copies,
            reasons,
            fates,
        })
    }
}

/// It is quick while both are in the same order.
fn drop_pairs<'a>(
    old: &mut Vec<Put<'a>>,
    new: &mut Vec<Put<'a>>,
    is_pair: impl Fn(&Put<'a>, &Put<'a>) -> bool,
) {
    let mut left = Vec::new();
    for put in old.drain(..).rev() {
        match new.iter().rposition(|other| is_pair(&put, other)) {
            Some(at) => drop(new.remove(at)),
            None => left.push(put),
        }
    }
    old.extend(left.into_iter().rev());
}

impl Serialize for Difference<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Line<'l> {
            gained: Vec<&'l str>,
            lost: Vec<&'l str>,
            changed: Vec<&'l str>,
            reason: [i32; 2],
            #[serde(skip_serializing_if = "is_unchanged")]
            fate: [Option<Fate>; 2],
        }
        fn is_unchanged([old, new]: &[Option<Fate>; 2]) -> bool {
            old == new
        }
        let [gained, lost, changed] =
            [Change::Gained, Change::Lost, Change::Changed].map(|wanted| {
                self.copies.iter().filter(|copy| copy.0 == wanted).map(|copy| &*copy.1).collect()
            });
        Line { gained, lost, changed, reason: self.reasons.map(Reason::code), fate: self.fates }
            .serialize(serializer)
    }
}
