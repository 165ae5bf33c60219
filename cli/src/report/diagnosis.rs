//! Why a definition never matches, and what one costs that is not indexed, going by the sample.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use trommel_definitions::internal::{Kind, Standing, Taker};
use trommel_engine::Engine;
use trommel_engine::internal::{Inventory, survey};
use trommel_message::internal::Escaped;
use trommel_selector::internal::{Conjunct, Lack, Session, conjuncts};

use super::Item;
use super::sample::Sample;

/// How many times in all a definition meets a message. It keeps this step to a few seconds.
const MOST_MEETINGS: usize = 4_000_000;
const FEWEST_MESSAGES: usize = 32;
const MOST_CLAUSES_NAMED: usize = 3;

struct Clause<'t> {
    conjunct: Conjunct<'t>,
    has_held: bool,
    /// Stands for the fields that it reads.
    fields: usize,
    /// What every message so far has lacked. `None` before the first.
    lacks: Option<Vec<Lack>>,
}

/// A definition that never matches.
#[derive(Default)]
struct Suspect<'t> {
    clauses: Vec<Clause<'t>>,
    was_asked: bool,
    /// Whether its selector was true while it was asked.
    was_true: bool,
    has_answered: bool,
    /// What kept a message away, and whether the selector was true for that.
    bar: Option<(String, bool)>,
}

/// What one message lacks, for each set of fields.
type Lacks = HashMap<usize, Option<Vec<Lack>>>;

impl Clause<'_> {
    fn meet(&mut self, session: &Session<'_>, known: &mut Lacks) -> bool {
        let holds = self.conjunct.holds(session);
        self.has_held |= holds;
        if !self.has_held
            && self.lacks.as_ref().is_none_or(|lacks| !lacks.is_empty())
            && let Some(found) =
                known.entry(self.fields).or_insert_with(|| self.conjunct.lacks(session))
        {
            self.lacks.get_or_insert_with(|| found.clone()).retain_mut(|lack| {
                let again = found.iter().find(|it| it.field == lack.field);
                again
                    .filter(|it| it.rank() > lack.rank())
                    .inspect(|it| lack.hint.clone_from(&it.hint));
                again.is_some()
            });
        }
        holds
    }
}

impl<'t> Suspect<'t> {
    fn new(taker: &'t Taker, field_sets: &mut HashMap<Vec<String>, usize>) -> Suspect<'t> {
        let clauses = taker.selector.iter().flat_map(conjuncts).map(|conjunct| {
            let next = field_sets.len();
            let fields = *field_sets.entry(conjunct.fields()).or_insert(next);
            Clause { conjunct, has_held: false, fields, lacks: None }
        });
        Suspect { clauses: clauses.collect(), ..Suspect::default() }
    }

    fn meet(&mut self, standing: Standing, why: &str, session: &Session<'_>, known: &mut Lacks) {
        let mut is_true = true;
        for clause in &mut self.clauses {
            is_true &= (is_true || !clause.has_held) && clause.meet(session, known);
        }
        if standing == Standing::Asked {
            (self.was_asked, self.was_true) = (true, self.was_true || is_true);
        } else if self.bar.as_ref().is_none_or(|(_, was_true)| is_true && !was_true) {
            self.bar = Some((why.to_owned(), is_true));
        }
    }

    /// `among` is how the messages looked at are called.
    fn reason(&self, taker: &Taker, item: &Item<'_>, among: &str) -> String {
        let dead = || self.clauses.iter().filter(|clause| !clause.has_held);
        let lint = || {
            taker.selector.as_ref()?.warnings().into_iter().find(|it| it.code() != "not-indexed")
        };
        match &self.bar {
            None if !self.was_asked => match taker.key.0 {
                Kind::Subscription => format!("no {among} has a topic that matches"),
                Kind::Filter => format!("no {among} fits its criteria"),
                Kind::Binding => format!("no {among} comes with its exchange and key"),
                _ => format!("no {among} comes from its source"),
            },
            Some((why, true)) => format!("where it would match, {why}"),
            _ if self.was_true => "the messages that it matches are refused".into(),
            _ if let Some(warning) = lint() => warning.to_string(),
            _ if let Some(Lack { field, hint }) =
                dead().find_map(|it| it.lacks.as_ref()?.first()) =>
            {
                format!("no {among} has {}: {hint}", Escaped(field))
            }
            Some((why, _)) if !self.was_asked => why.clone(),
            _ if let Some(text) = item.first_error.filter(|_| !self.has_answered) => {
                format!("its selector always fails: {text}")
            }
            _ if dead().next().is_none() => {
                format!("each clause holds at times, but all of them for no {among}")
            }
            _ => {
                let texts: Vec<_> =
                    dead().take(MOST_CLAUSES_NAMED).map(|it| it.conjunct.text()).collect();
                format!("no {among} has {}", texts.join(", and none has "))
            }
        }
    }
}

/// Gives the items their reasons and shares, and returns how many messages it has looked at.
pub(super) fn diagnose(
    engine: &Engine,
    inventory: &Inventory,
    sample: &Sample,
    items: &mut [Item<'_>],
) -> usize {
    let (takers, mut field_sets) = (&inventory.takers, HashMap::new());
    let mut suspects: Vec<_> = (takers.iter().zip(&*items))
        .map(|(taker, item)| {
            (item.matched == 0).then(|| Box::new(Suspect::new(taker, &mut field_sets)))
        })
        .collect();
    if items.iter().all(|item| item.matched > 0 && item.indexed) {
        return 0;
    }
    let (mut times, mut whole_time) = (vec![Duration::ZERO; items.len()], Duration::ZERO);
    let ((mut scratch, mut parse), mut meetings, mut seen) = (Default::default(), 0, 0);
    for message in sample.shuffled() {
        if meetings > MOST_MEETINGS && seen >= FEWEST_MESSAGES {
            break;
        }
        seen += 1;
        whole_time += best_time(|| _ = black_box(engine.process(message, &mut scratch)));
        // One that is too large to parse tells nothing.
        _ = survey(engine, message, &mut parse, |survey, session| {
            let mut known = Lacks::new();
            meetings += survey.heard.len();
            for (key, standing, why) in survey.heard.iter().filter(|it| it.1 != Standing::Elsewhere)
            {
                let Some(at) = inventory.position(*key) else { continue };
                let selector =
                    takers[at].selector.as_ref().filter(|_| *standing == Standing::Asked);
                if let Some(selector) = selector.filter(|_| !items[at].indexed) {
                    times[at] += best_time(|| _ = black_box(session.decide(selector)));
                }
                if let Some(suspect) = &mut suspects[at] {
                    suspect.meet(*standing, why, session, &mut known);
                    if items[at].errors > 0 && !suspect.has_answered {
                        suspect.has_answered =
                            selector.is_some_and(|it| session.evaluate(it).is_ok());
                    }
                }
            }
        });
    }
    let among = if seen as u64 == sample.offered { "message" } else { "sampled message" };
    let whole_time = whole_time.max(times.iter().sum()).max(Duration::from_nanos(1));
    for (at, item) in items.iter_mut().enumerate() {
        item.likely_reason = suspects[at].as_ref().map(|it| it.reason(&takers[at], item, among));
        item.time_share =
            (!item.indexed).then(|| (times[at].div_duration_f64(whole_time) * 1e6).round() / 1e6);
    }
    seen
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
