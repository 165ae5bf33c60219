//! A definition that never matches, and what the sample shows of it.

use std::collections::HashMap;

use trommel_definitions::internal::{Kind, Standing, Taker};
use trommel_message::internal::Escaped;
use trommel_selector::internal::{Conjunct, Lack, Session};

const MOST_CLAUSES_NAMED: usize = 3;
/// How many messages are searched for a value of the wrong type.
const TYPE_CHECKS: u8 = 8;

/// What one message lacks or repeats, for each set of fields.
pub type Lacks = HashMap<usize, Option<Vec<Lack>>>;

/// Why a definition never matches.
pub struct Reason {
    pub text: String,
    /// It quotes messages. Even a name can be content, as where JSON's keys are account numbers.
    pub advice: Option<String>,
    /// Whether it is that no message has some field.
    pub is_lack: bool,
}

impl From<String> for Reason {
    fn from(text: String) -> Reason {
        Reason { text, advice: None, is_lack: false }
    }
}

impl Reason {
    pub fn told(&self, shows_content: bool) -> String {
        match self.advice.as_ref().filter(|advice| shows_content && !advice.is_empty()) {
            Some(advice) => format!("{}: {advice}", self.text),
            None => self.text.clone(),
        }
    }
}

struct Clause<'t> {
    conjunct: Conjunct<'t>,
    has_held: bool,
    /// Stands for the fields that it reads.
    fields: usize,
    /// What every message so far has lacked. `None` before the first.
    lacks: Option<Vec<Lack>>,
    /// A value of the wrong type, or an element that is repeated.
    oddity: Option<String>,
    type_checks: u8,
}

impl Clause<'_> {
    fn meet(&mut self, session: &Session<'_>, known: &mut Lacks) -> bool {
        let holds = self.conjunct.holds(session);
        self.has_held |= holds;
        if self.has_held {
            return holds;
        }
        let Some(found) = known.entry(self.fields).or_insert_with(|| self.conjunct.lacks(session))
        else {
            return false;
        };
        let missing = || found.iter().filter(|it| !it.is_repeat);
        self.lacks.get_or_insert_with(|| missing().cloned().collect()).retain_mut(|lack| {
            let again = missing().find(|it| it.field == lack.field);
            again.filter(|it| it.rank > lack.rank).inspect(|it| lack.clone_from(it));
            again.is_some()
        });
        if self.oddity.is_none() {
            self.oddity = found.iter().find(|it| it.is_repeat).map(|it| it.hint.clone());
        }
        if self.oddity.is_none() && self.type_checks < TYPE_CHECKS && found.is_empty() {
            self.type_checks += 1;
            self.oddity = self.conjunct.mismatch(session);
        }
        false
    }
}

#[derive(Default)]
pub struct Suspect<'t> {
    clauses: Vec<Clause<'t>>,
    was_asked: bool,
    /// Whether its selector was true while it was asked.
    was_true: bool,
    /// How its selector has failed, if it has every time. `None` before the first.
    failure: Option<Option<String>>,
    /// What kept a message away, and whether the selector was true for that.
    bar: Option<(String, bool)>,
}

impl<'t> Suspect<'t> {
    pub fn new(taker: &'t Taker, field_sets: &mut HashMap<Vec<String>, usize>) -> Suspect<'t> {
        let clauses = taker.selector.iter().flat_map(Conjunct::all_of).map(|conjunct| {
            let next = field_sets.len();
            let fields = *field_sets.entry(conjunct.fields()).or_insert(next);
            Clause { conjunct, has_held: false, fields, lacks: None, oddity: None, type_checks: 0 }
        });
        Suspect { clauses: clauses.collect(), ..Suspect::default() }
    }

    pub fn meet(
        &mut self,
        taker: &Taker,
        (standing, why): (Standing, &str),
        session: &Session<'_>,
        known: &mut Lacks,
    ) {
        let mut is_true = true;
        for clause in &mut self.clauses {
            is_true &= (is_true || !clause.has_held) && clause.meet(session, known);
        }
        if standing == Standing::Asked {
            (self.was_asked, self.was_true) = (true, self.was_true || is_true);
            if self.failure != Some(None) {
                let error = taker.selector.as_ref().and_then(|it| session.evaluate(it).err());
                self.failure = Some(error.map(|it| it.text().to_owned()));
            }
        } else if self.bar.as_ref().is_none_or(|(_, was_true)| is_true && !was_true) {
            self.bar = Some((why.to_owned(), is_true));
        }
    }

    /// `None` if no message of the sample is in its scope. `among` is how those are called.
    pub fn reason(&self, taker: &Taker, among: &str) -> Option<Reason> {
        let dead = || self.clauses.iter().filter(|clause| !clause.has_held);
        let lint = || taker.selector.as_ref()?.warnings().into_iter().next();
        let text = match &self.bar {
            None if !self.was_asked => return None,
            Some((why, _)) if taker.key.0 == Kind::OnError && !self.was_asked => why.clone(),
            Some((why, true)) if taker.key.0 == Kind::Otherwise => {
                format!("a route always takes the message: {why}")
            }
            Some((why, true)) => format!("where it would match, {why}"),
            _ if self.was_true => "the messages that it matches are refused".into(),
            _ if let Some(warning) = lint() => warning.to_string(),
            _ if let Some(lack) = dead().find_map(|it| it.lacks.as_ref()?.first()) => {
                let text = format!("no {among} that reaches it has {}", Escaped(&lack.field));
                return Some(Reason { text, advice: Some(lack.hint.clone()), is_lack: true });
            }
            Some((why, _)) if !self.was_asked => why.clone(),
            _ if let Some(Some(text)) = &self.failure => {
                format!("its selector always fails: {text}")
            }
            _ if dead().next().is_none() => {
                format!("each clause holds at times, but no {among} meets them all")
            }
            _ => {
                let mut named: Vec<_> = dead().collect();
                named.sort_by_key(|clause| clause.oddity.is_none());
                let texts =
                    named.iter().take(MOST_CLAUSES_NAMED).map(|clause| match &clause.oddity {
                        Some(oddity) => format!("{} ({oddity})", clause.conjunct.text()),
                        None => clause.conjunct.text(),
                    });
                format!(
                    "no {among} that reaches it has {}",
                    Vec::from_iter(texts).join(", and none has ")
                )
            }
        };
        Some(text.into())
    }
}
