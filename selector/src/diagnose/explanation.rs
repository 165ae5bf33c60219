//! Why a selector gave the answer it gave.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use crate::{Dialect, MatchError, Truth};

/// Each clause of a selector with its result and the values it met.
///
/// It displays as text for people, and serialises as the JSON that the manual describes. Unlike
/// an error, it shows the message's content.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    #[serde(skip)]
    pub(super) answer: Result<Truth, MatchError>,
    pub(super) selector: String,
    pub(super) dialect: Dialect,
    pub(super) result: &'static str,
    pub(super) undecided: bool,
    pub(super) reason: i32,
    pub(super) error: Option<String>,
    /// Flat, parents first, so that nothing that walks them recurses.
    pub(super) clauses: Vec<Clause>,
    pub(super) truncated: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Clause {
    pub depth: usize,
    pub text: String,
    pub span: Range<usize>,
    pub result: &'static str,
    /// False where the clauses before it had settled the answer.
    pub reached: bool,
    pub cause: Option<Cause>,
    pub values: Vec<Observed>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Cause {
    Absent,
    Null,
    WrongType,
    FailedCast,
    Error,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Observed {
    pub expression: String,
    /// A type's name, `NULL` or `absent`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// As a literal, cut short if long.
    pub value: Option<String>,
}

impl Explanation {
    /// What [`Selector::evaluate`](crate::Selector::evaluate) gives.
    pub fn result(&self) -> Result<Truth, &MatchError> {
        self.answer.as_ref().copied()
    }

    /// Leaves out the true clauses of its outermost AND.
    #[doc(hidden)]
    pub fn keep_misses(&mut self) {
        let mut is_wanted = true;
        self.clauses.retain(|clause| {
            is_wanted = if clause.depth == 1 { clause.result != "true" } else { is_wanted };
            is_wanted
        });
    }

    /// As one line of JSON.
    pub fn to_json(&self) -> String {
        // Only maps with keys other than strings can fail to serialise.
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match &self.answer {
            Ok(Truth::True) => "the message matches",
            Err(error) if error.is_content_error() => "the message cannot be read",
            Err(error) if error.is_undecided() => "undecided, for the message might have matched",
            Err(_) => "no match, however the failing test had come out",
            Ok(_) => "no match",
        };
        writeln!(f, "{} ({}): {verdict}", self.result, self.dialect)?;
        if let Err(error) = &self.answer {
            writeln!(f, "  {}: {error}", error.reason())?;
        }
        for clause in &self.clauses {
            let (indent, below) = (2 * clause.depth.min(20) + 2, 2 * clause.depth.min(20) + 13);
            let cause = clause.cause.map(|cause| match cause {
                Cause::Absent => "absent",
                Cause::Null => "NULL",
                Cause::WrongType => "wrong type",
                Cause::FailedCast => "failed cast",
                Cause::Error => "failed",
            });
            let labels: Vec<_> =
                cause.into_iter().chain((!clause.reached).then_some("not reached")).collect();
            let labels = if labels.is_empty() {
                String::new()
            } else {
                format!("  [{}]", labels.join(", "))
            };
            writeln!(f, "{:indent$}{:9}{}{labels}", "", clause.result, clause.text)?;
            for Observed { expression, kind, value } in &clause.values {
                match value {
                    Some(value) => writeln!(f, "{:below$}{expression} is {value} ({kind})", "")?,
                    None => writeln!(f, "{:below$}{expression} is {kind}", "")?,
                }
            }
            clause.notes.iter().try_for_each(|note| writeln!(f, "{:below$}{note}", ""))?;
        }
        if self.truncated { writeln!(f, "  (further clauses are left out)") } else { Ok(()) }
    }
}
