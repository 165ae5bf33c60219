//! What a configuration does with some traffic.

mod diagnosis;
mod flow;
mod page_data;
mod sample;
mod suspect;
mod text;

use std::collections::HashMap;

use crate::inventory::Inventory;
use crate::{Engine, Fate, Outcome, Warning};
use serde::Serialize;
use trommel_definitions::internal::{Place, Taker, warning};
use trommel_message::Message;
use trommel_message::internal::Quoted;

use self::diagnosis::{Extent, diagnose};
use self::flow::{Diagram, Flow, QueueTotal};
use self::sample::Sample;
use crate::analysis::examples::Examples;
use crate::analysis::fates::Discards;
use crate::analysis::reach::Reach;
use crate::analysis::{Fates, Step};
use trommel_message::internal::{Escaped, counted};
use trommel_selector::Selector;

/// Of discarded messages. Those from any further address are counted together.
const MOST_ADDRESSES: usize = 1000;

#[derive(Clone, Default)]
struct Counts {
    matched: u64,
    errors: u64,
    first_error: Option<Box<str>>,
}

/// The messages from one address that are discarded.
#[derive(Default, Serialize)]
struct Strays {
    address: String,
    #[serde(flatten)]
    examples: Examples,
    /// The start of the first one's buffer.
    #[serde(skip)]
    start: String,
}

/// Its memory grows with the configuration, and not with the traffic.
#[doc(hidden)]
pub struct Census<'e> {
    engine: &'e Engine,
    inventory: Inventory,
    counts: Vec<Counts>,
    reach: Reach,
    sample: Sample,
    strays: HashMap<String, Strays>,
    fates: Fates,
    flow: Flow,
    /// Why the first refused message was.
    first_refusal: Option<String>,
}

#[derive(Serialize)]
struct Item<'c> {
    part: &'static str,
    id: &'c str,
    matched: u64,
    errors: u64,
    indexed: bool,
    same_as: Option<&'c str>,
    scope: &'c str,
    selector: Option<&'c str>,
    destinations: &'c [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    first_error: Option<&'c str>,
    /// Why it never matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    likely_reason: Option<String>,
    #[serde(skip)]
    reason: Option<suspect::Reason>,
    /// Names a FOR ALL that is always true, because its list is always absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    absent_list: Option<String>,
    #[serde(skip)]
    absence: Option<suspect::Reason>,
    /// Of the engine's time, if it is not indexed.
    #[serde(skip_serializing_if = "Option::is_none")]
    time_share: Option<f64>,
}

/// It serialises as the output of `report --json`.
#[derive(Serialize)]
pub struct Findings<'c> {
    messages: u64,
    delivered: u64,
    /// Those that are discarded.
    unmatched: u64,
    /// Those that are refused.
    failed: u64,
    discarded_by: Vec<&'c Discards>,
    /// How many messages the reasons and shares rest on.
    sampled: usize,
    /// How many that never match were left without a reason, to save time.
    unexplained: usize,
    unmatched_by_address: Vec<&'c Strays>,
    queues: Vec<QueueTotal<'c>>,
    #[serde(skip)]
    diagram: Diagram,
    items: Vec<Item<'c>>,
}

impl<'e> Census<'e> {
    pub fn new(engine: &'e Engine) -> Census<'e> {
        let inventory = Inventory::of(engine);
        let counts = vec![Counts::default(); inventory.takers.len()];
        let (sample, strays, fates, first_refusal) = Default::default();
        let reach = Reach::new(engine, &inventory);
        Census {
            engine,
            inventory,
            reach,
            counts,
            sample,
            strays,
            fates,
            flow: Flow::new(),
            first_refusal,
        }
    }

    pub fn add(&mut self, id: &str, step: Step<'_>) {
        if let Step::Acted(answer) = step {
            step.new_subscription().inspect(|&id| self.inventory.add_subscription(self.engine, id));
            self.counts.resize(self.inventory.takers.len(), Counts::default());
            return answer
                .replay
                .iter()
                .flat_map(|it| it.copies())
                .for_each(|(message, outcome)| self.count(message, outcome));
        }
        self.fates.add(step);
        let Step::Decided(message, outcome) = step else { return self.flow.add_unreadable() };
        self.count(message, outcome);
        if let (None, Err(cause)) = (&self.first_refusal, outcome.check()) {
            self.first_refusal = Some(format!("{}: {cause}", Escaped(id)));
        }
        let is_witness =
            self.reach.follow(message, outcome).iter().any(|&at| self.counts[at].matched == 0);
        self.sample.offer(message, is_witness);
        if outcome.fate() == Fate::Discarded {
            self.add_stray(id, message);
        }
    }

    fn count(&mut self, message: &Message<'_>, outcome: &Outcome) {
        self.flow.add(&self.inventory, message, outcome);
        self.inventory.hits(outcome).for_each(|at| self.counts[at].matched += 1);
        for problem in outcome.errors() {
            let Some(at) = self.inventory.culprit(outcome, &problem) else { continue };
            self.counts[at].errors += 1;
            self.counts[at].first_error.get_or_insert_with(|| problem.text().into());
        }
    }

    fn add_stray(&mut self, id: &str, message: &Message<'_>) {
        let named =
            ["topic", "queue", "exchange", "routing key"].into_iter().zip(sample::address(message));
        let parts: Vec<_> =
            named.filter_map(|(name, text)| Some(format!("{name} {}", Quoted(text?)))).collect();
        let address = match parts.join(", ") {
            _ if parts.is_empty() => "no topic or queue beside the buffer".into(),
            text if self.strays.len() < MOST_ADDRESSES || self.strays.contains_key(&text) => text,
            _ => "other topics and queues".into(),
        };
        let start =
            || String::from_utf8_lossy(&message.buffer()[..message.buffer().len().min(200)]).into();
        let first = |address: &String| Strays {
            address: address.clone(),
            start: start(),
            ..Strays::default()
        };
        self.strays.entry(address).or_insert_with_key(first).examples.add(id);
    }

    pub fn findings(&self, explains_all: bool) -> Findings<'_> {
        let mut firsts = HashMap::new();
        let mut items: Vec<_> = (self.inventory.takers.iter().zip(&self.counts).enumerate())
            .map(|(at, (taker, counts))| {
                let likeness =
                    (taker.key.0, &taker.scope, taker.selector.as_ref().map(Selector::normal_form));
                let first = *firsts.entry(likeness).or_insert(at);
                Item::new(taker, counts, (first < at).then(|| &*self.inventory.takers[first].id))
            })
            .collect();
        drop(firsts);
        Taker::unindexed(&self.inventory.takers)
            .into_iter()
            .for_each(|(at, _)| items[at].indexed = false);
        let Extent { sampled, unexplained } = diagnose(self, &mut items, explains_all);
        let mut strays: Vec<_> = self.strays.values().collect();
        strays.sort_by_key(|it| (std::cmp::Reverse(it.examples.count), &it.address));
        Findings {
            messages: self.fates.messages(),
            delivered: self.fates.delivered,
            unmatched: self.fates.discarded,
            failed: self.fates.refused,
            discarded_by: self.fates.discards(),
            sampled,
            unexplained,
            unmatched_by_address: strays,
            queues: self.flow.queues(),
            diagram: self.flow.diagram(&self.inventory),
            items,
        }
    }

    /// What the traffic shows to be a likely mistake. `None` if there was no message.
    pub fn warnings(&self) -> Option<Vec<Warning>> {
        let (findings, mut warnings) = (self.findings(true), Vec::new());
        for (item, taker) in findings.items.iter().zip(&self.inventory.takers) {
            let lack = item.reason.as_ref().filter(|reason| reason.is_lack);
            for (code, reason) in
                [("absent-list", item.absence.as_ref()), ("missing-in-sample", lack)]
            {
                let subject = || format!("{} {}", item.part, Quoted(item.id));
                warnings.extend(
                    reason.map(|it| warning(code, it.told(true), &taker.place).about(&subject())),
                );
            }
        }
        warnings.extend(self.first_refusal.iter().map(|first| {
            let refused = counted(findings.failed, "message");
            let text = format!("it refuses {refused} of the sample; the first is {first}");
            warning("sample-refused", text, &Place::default())
        }));
        (findings.messages > 0).then_some(warnings)
    }
}

impl<'c> Item<'c> {
    fn new(taker: &'c Taker, counts: &'c Counts, same_as: Option<&'c str>) -> Item<'c> {
        Item {
            part: taker.key.0.name(),
            id: &taker.id,
            matched: counts.matched,
            errors: counts.errors,
            indexed: true,
            same_as,
            scope: &taker.scope,
            selector: taker.selector.as_ref().map(|selector| selector.text()),
            destinations: &taker.destinations,
            first_error: counts.first_error.as_deref(),
            likely_reason: None,
            reason: None,
            absent_list: None,
            absence: None,
            time_share: None,
        }
    }
}
