//! Why a definition never matches, and what one costs that is not indexed, going by the sample.

use std::collections::{HashMap, HashSet};
use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::inventory::survey;
use trommel_definitions::internal::{Kind, Standing, Taker};
use trommel_message::internal::{Escaped, Quoted, closest};
use trommel_selector::internal::AbsentLists;

use super::suspect::{Lacks, Reason, Suspect};
use super::{Census, Item};

/// In units of one definition that a message reaches. This much takes a fraction of a second,
const WORK_TO_START_WITH: u64 = 2_000_000;
/// and each message of the traffic adds less than deciding it took,
const WORK_FOR_A_MESSAGE: u64 = 20;
/// up to a few seconds.
const MOST_WORK: u64 = 20_000_000;
const MOST_SUSPECTS: usize = 2000;
const WORK_OF_A_SELECTOR: usize = 20;
const FEWEST_MESSAGES: usize = 20;
/// For how many definitions a likely spelling of the scope is sought.
const MOST_SPELLINGS: usize = 200;

/// What the reasons rest on, and what they leave out.
#[derive(Default)]
pub(super) struct Extent {
    pub sampled: usize,
    pub unexplained: usize,
}

/// Gives the items their reasons and shares.
pub(super) fn diagnose(census: &Census<'_>, items: &mut [Item<'_>], explains_all: bool) -> Extent {
    let Census { engine, inventory, sample, reach, .. } = census;
    let (takers, mut field_sets) = (&inventory.takers, HashMap::new());
    let most_suspects = if explains_all { usize::MAX } else { MOST_SUSPECTS };
    let lists_of = |at: usize| Some((at, AbsentLists::of(takers[at].selector.as_ref()?)?));
    let mut absent: HashMap<_, _> =
        (0..takers.len()).filter_map(lists_of).take(most_suspects).collect();
    if absent.is_empty() && items.iter().all(|item| item.matched > 0 && item.indexed) {
        return Extent::default();
    }
    let mut suspects: Vec<_> = items.iter().map(|_| None).collect();
    // One that no message reaches has its reason already.
    let is_unreached = |at: usize| {
        takers[at].key.0 == Kind::Subscription && reach.is_reached.get(at) == Some(&false)
    };
    let mut idle = (0..items.len()).filter(|&at| items[at].matched == 0 && !is_unreached(at));
    for at in idle.by_ref().take(most_suspects) {
        suspects[at] = Some(Box::new(Suspect::new(&takers[at], &mut field_sets)));
    }
    let unexplained = idle.count();
    let most_work =
        MOST_WORK.min(WORK_TO_START_WITH + WORK_FOR_A_MESSAGE * sample.offered) as usize;
    let (mut times, mut whole_time) = (vec![Duration::ZERO; items.len()], Duration::ZERO);
    let ((mut scratch, mut parse), mut work, mut seen) = (Default::default(), 0, 0);
    let (messages, mut asked) = (sample.shuffled(), HashSet::new());
    for &message in &messages {
        if work > most_work && seen >= FEWEST_MESSAGES {
            break;
        }
        seen += 1;
        whole_time += best_time(|| _ = black_box(engine.process(message, &mut scratch)));
        // One that is too large to parse tells nothing.
        _ = survey(engine, message, &mut parse, |mut survey, session| {
            let mut known = Lacks::new();
            work += survey.heard.len();
            // In the order of their memory.
            survey.heard.sort_unstable_by_key(|(key, ..)| (key.0, key.1));
            for (key, standing, why) in survey.heard.iter().filter(|it| it.1 != Standing::Elsewhere)
            {
                let Some(at) = inventory.position(*key) else { continue };
                let selector =
                    takers[at].selector.as_ref().filter(|_| *standing == Standing::Asked);
                if let Some(selector) = selector.filter(|_| !items[at].indexed) {
                    work += WORK_OF_A_SELECTOR;
                    times[at] += best_time(|| _ = black_box(session.decide(selector)));
                }
                if selector.is_some() && absent.contains_key(&at) && asked.insert(at) {
                    absent.extend(lists_of(at));
                }
                // Until one gets that far, those count that an earlier route takes. In the evening,
                // a cut-off takes them all.
                let counts = |_: &_| selector.is_some() || !asked.contains(&at);
                if let Some(lists) = absent.get_mut(&at).filter(counts).filter(|it| !it.is_empty())
                {
                    work += WORK_OF_A_SELECTOR;
                    lists.meet(session);
                }
                if let Some(suspect) = &mut suspects[at] {
                    work += WORK_OF_A_SELECTOR;
                    suspect.meet(&takers[at], (*standing, why), session, &mut known);
                }
            }
        });
    }
    let among = if seen as u64 == sample.offered { "message" } else { "sampled message" };
    let whole_time = whole_time.max(times.iter().sum()).max(Duration::from_nanos(1));
    let mut spellings = 0..MOST_SPELLINGS;
    for (at, item) in items.iter_mut().enumerate() {
        let (taker, is_reached) = (&takers[at], reach.is_reached.get(at).copied());
        let mut out_of_scope = || {
            let addresses = messages.iter().filter_map(|it| {
                if taker.key.0 == Kind::Subscription { it.topic() } else { it.queue() }
            });
            let near = spellings.next().and_then(|_| closest(&taker.scope, addresses));
            let advice = near.map(|near| format!("some have {}", Quoted(near)));
            Reason {
                advice: advice.filter(|_| is_reached != Some(true)),
                ..why_out_of_scope(taker, is_reached, among).into()
            }
        };
        item.reason = match &suspects[at] {
            _ if item.matched > 0 => None,
            Some(suspect) => Some(suspect.reason(taker, among).unwrap_or_else(out_of_scope)),
            None if is_unreached(at) => Some(out_of_scope()),
            None => Some("not looked into; --all does that".to_owned().into()),
        };
        item.likely_reason = item.reason.as_ref().map(|it| it.told(true));
        item.absence = absent.get(&at).and_then(AbsentLists::first).map(|lack| {
            let list = Escaped(&lack.field);
            let text =
                format!("its FOR ALL is always true, as no {among} that reaches it has {list}");
            Reason { text, advice: Some(lack.hint.clone()), is_lack: true }
        });
        item.absent_list = item.absence.as_ref().map(|it| it.told(true));
        item.time_share =
            (!item.indexed).then(|| (times[at].div_duration_f64(whole_time) * 1e6).round() / 1e6);
    }
    Extent { sampled: seen, unexplained }
}

/// For one that no sampled message reaches. `is_reached` is about all the traffic, if that is known.
fn why_out_of_scope(taker: &Taker, is_reached: Option<bool>, among: &str) -> String {
    match (taker.key.0, is_reached) {
        (Kind::Subscription, Some(true)) => {
            "messages reach its topic, but none of those is in the sample".into()
        }
        (Kind::Subscription, Some(false)) => "no message has a topic that matches".into(),
        (Kind::Subscription, None) => format!("no {among} has a topic that matches"),
        (Kind::Filter, _) => format!("no {among} fits its criteria"),
        (Kind::Binding, _) => format!("no {among} comes with its exchange and key"),
        _ => format!("no {among} comes from its source"),
    }
}

/// The first run parses, and fills the caches.
fn best_time(mut work: impl FnMut()) -> Duration {
    let times = [(); 2].map(|()| {
        let start = Instant::now();
        work();
        start.elapsed()
    });
    times[0].min(times[1])
}
