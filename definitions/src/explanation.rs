//! Why each definition does or does not take one message.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::Serialize;
use trommel_selector::internal::{Conjunct, Session};
use trommel_selector::{Explanation as Clauses, MatchError, Selector, Truth};

use crate::takers::{Kind, Standing, Survey, Taker};

const MOST_NEAR_MISSES: usize = 5;
/// In brief text. The data has them all.
const MOST_TAKERS_SHOWN: usize = 20;

/// Which definitions an explanation covers. The others are counted.
///
/// By default those are the ones that take the message, and the five nearest misses: those that
/// fail, that something other than their selector keeps away, or that miss by one clause.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Focus {
    subscriptions: Vec<String>,
    destinations: Vec<String>,
    is_on_all: bool,
}

impl Focus {
    /// The default.
    pub fn brief() -> Focus {
        Focus::default()
    }

    /// Every definition.
    pub fn all() -> Focus {
        Focus { is_on_all: true, ..Focus::default() }
    }

    /// Narrows it to this subscription, or to the filter, route, binding or rule with this id. It
    /// may be repeated.
    pub fn subscription(mut self, id: impl Into<String>) -> Focus {
        self.subscriptions.push(id.into());
        self
    }

    /// Narrows it to what leads to this queue. It may be repeated.
    pub fn destination(mut self, queue: impl Into<String>) -> Focus {
        self.destinations.push(queue.into());
        self
    }

    /// `None` if that depends on the answer.
    fn covers(&self, taker: &Taker) -> Option<bool> {
        if self.subscriptions.is_empty() && self.destinations.is_empty() {
            return self.is_on_all.then_some(true);
        }
        let leads_there = self.destinations.iter().any(|queue| taker.leads_to(queue));
        Some(leads_there || self.subscriptions.contains(&taker.id))
    }
}

/// What one definition does with a message, and why. It displays as text for people.
#[derive(Clone, Debug, Serialize)]
pub struct Ruling {
    part: &'static str,
    id: String,
    destinations: Vec<String>,
    answer: &'static str,
    text: String,
    selector: Option<Clauses>,
    #[serde(skip)]
    heading: String,
}

impl Ruling {
    /// `subscription`, `filter`, `binding`, `route`, `otherwise` or `rule`.
    pub fn part(&self) -> &'static str {
        self.part
    }

    /// Its name. That of a route or a binding is its source, `>` and its destination.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The queues that it leads to.
    pub fn destinations(&self) -> &[String] {
        &self.destinations
    }

    /// Whether it takes the message, unless that is refused. `None` if its selector has no answer.
    pub fn takes(&self) -> Option<bool> {
        (self.answer != "error").then_some(self.answer == "yes")
    }

    /// The reason, for people.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The clauses of its selector, if it was asked. In brief, only those that keep the message away.
    pub fn selector(&self) -> Option<&trommel_selector::Explanation> {
        self.selector.as_ref()
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answer = if self.takes().is_none() { "no answer" } else { self.answer };
        writeln!(f, "{}: {answer}, {}", self.heading, self.text.replace('\n', "\n    "))?;
        let clauses = self.selector.as_ref().map(ToString::to_string).unwrap_or_default();
        clauses.lines().try_for_each(|line| writeln!(f, "    {line}"))
    }
}

#[derive(Clone, Debug, Serialize)]
struct LeftOut {
    part: &'static str,
    why: &'static str,
    count: usize,
}

/// Why each definition does or does not take one message. It displays as text for people, which
/// shows values from the message.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    notes: Vec<String>,
    rulings: Vec<Ruling>,
    left_out: Vec<LeftOut>,
    #[serde(skip)]
    is_brief: bool,
}

/// `Err` for a message that is too large to parse.
type Reading<'r, 'a> = Result<&'r Session<'a>, &'r MatchError>;

/// One taker and one message.
#[derive(Clone, Copy)]
struct Case<'c> {
    taker: &'c Taker,
    standing: Standing,
    why: &'c str,
}

impl Case<'_> {
    fn decide(&self, reading: Reading<'_, '_>) -> Result<bool, MatchError> {
        let decide = |selector| reading.map_err(Clone::clone)?.decide(selector);
        self.taker.selector.as_ref().map_or(Ok(true), decide)
    }

    /// 0 for one that takes it. `None` for one that is not near.
    fn distance(&self, reading: Reading<'_, '_>) -> Option<(u8, Reverse<usize>)> {
        let class = match (
            self.standing,
            (self.standing != Standing::Elsewhere).then(|| self.decide(reading))?,
        ) {
            (Standing::Asked, Ok(true)) => 0,
            (Standing::Asked, Err(_)) | (Standing::Unanswerable, _) => 1,
            (_, Ok(true)) if !self.taker.key.0.is_fallback() => 2,
            (Standing::Asked, Ok(false)) => {
                let (clauses, session) =
                    (Conjunct::all_of(self.taker.selector.as_ref()?), reading.ok()?);
                let misses = clauses.iter().filter(|clause| !clause.holds(session)).take(2).count();
                return (misses == 1).then_some((3, Reverse(clauses.len())));
            }
            _ => return None,
        };
        Some((class, Reverse(0)))
    }

    fn summary(&self) -> &'static str {
        match self.standing {
            Standing::Elsewhere => self.taker.key.0.why_elsewhere(),
            Standing::Barred => "something other than the selector keeps it away",
            Standing::Asked | Standing::Unanswerable => "the selector is not true",
        }
    }

    fn rule(&self, reading: Reading<'_, '_>, is_brief: bool) -> Ruling {
        let Case { taker, standing, why } = *self;
        let truth = |selector: &Selector| reading.ok()?.evaluate(selector).ok();
        let (answer, text) =
            match (standing, (standing == Standing::Asked).then(|| self.decide(reading))) {
                (_, Some(Ok(true))) if why.is_empty() => ("yes", "the selector is true".into()),
                (_, Some(Ok(true))) => ("yes", why.into()),
                (_, Some(Ok(false))) => match taker.selector.as_ref().and_then(truth) {
                    Some(truth @ (Truth::False | Truth::Unknown)) => {
                        ("no", format!("the selector is {truth}"))
                    }
                    _ => ("no", "the selector cannot be true".into()),
                },
                (_, Some(Err(cause))) => {
                    ("error", format!("the selector fails with {}", cause.reason()))
                }
                (Standing::Unanswerable, _) => ("error", why.into()),
                _ => ("no", why.into()),
            };
        let is_shown = standing == Standing::Asked && !(is_brief && answer == "yes");
        let shown = taker.selector.as_ref().filter(|_| is_shown).zip(reading.ok());
        let mut selector = shown.map(|(selector, session)| session.explain(selector));
        selector.iter_mut().filter(|_| is_brief).for_each(Clauses::keep_misses);
        let Taker { key, id, heading, destinations, .. } = taker.clone();
        Ruling { part: key.0.name(), id, destinations, answer, text, selector, heading }
    }
}

impl Explanation {
    /// One for each definition that it covers.
    pub fn rulings(&self) -> &[Ruling] {
        &self.rulings
    }

    /// For a message that is refused before any definition sees it.
    #[doc(hidden)]
    pub fn of_note(note: String) -> Explanation {
        Explanation { notes: vec![note], ..Explanation::default() }
    }

    #[doc(hidden)]
    pub fn new(
        takers: &[Taker],
        survey: Survey,
        reading: Reading<'_, '_>,
        focus: &Focus,
    ) -> Explanation {
        let heard: HashMap<_, _> =
            survey.heard.iter().map(|(key, at, why)| (*key, (*at, &**why))).collect();
        let (mut shown, mut near, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut count =
            |case: Case<'_>| *counts.entry((case.taker.key.0, case.summary())).or_default() += 1;
        for taker in takers {
            let elsewhere = (Standing::Elsewhere, taker.key.0.why_elsewhere());
            let (standing, why) = heard.get(&taker.key).copied().unwrap_or(elsewhere);
            let case = Case { taker, standing, why };
            match focus.covers(taker) {
                Some(is_covered) => shown.extend(is_covered.then_some(case)),
                None => match case.distance(reading) {
                    Some((0, _)) => shown.push(case),
                    Some(distance) => near.push((distance, case)),
                    None => count(case),
                },
            }
        }
        near.sort_by_key(|(distance, _)| *distance);
        let mut near = near.into_iter().map(|(_, case)| case);
        shown.extend(near.by_ref().take(MOST_NEAR_MISSES));
        near.for_each(count);
        let is_brief = *focus == Focus::brief();
        let left_out = counts.into_iter().map(|((kind, why), count)| LeftOut {
            part: kind.name(),
            why,
            count,
        });
        Explanation {
            rulings: shown.iter().map(|case| case.rule(reading, is_brief)).collect(),
            left_out: left_out.collect(),
            notes: survey.notes,
            is_brief,
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        // In brief, those that take it come first.
        let taking =
            self.rulings.iter().take_while(|it| self.is_brief && it.takes() == Some(true)).count();
        let shown = taking.min(MOST_TAKERS_SHOWN);
        self.rulings[..shown].iter().try_for_each(|ruling| ruling.fmt(f))?;
        if taking > shown {
            writeln!(f, "and {} more that take it", taking - shown)?;
        }
        self.rulings[taking..].iter().try_for_each(|ruling| ruling.fmt(f))?;
        self.left_out.iter().try_for_each(|LeftOut { part, why, count }| {
            let plural =
                if *count == 1 || [Kind::Otherwise, Kind::OnError].map(Kind::name).contains(part) {
                    ""
                } else {
                    "s"
                };
            writeln!(f, "not shown: {count} {part}{plural}, where {why}")
        })
    }
}
