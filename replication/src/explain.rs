//! Why a message is copied or not, for people.

use std::fmt::{self, Write};

use trommel_message::internal::{Escaped, FIELDS, Scalar};
use trommel_message::{Message, Mqmd};
use trommel_selector::internal::Session;
use trommel_selector::{MatchError, Selector};

use crate::table::{CompiledRule, Table, Verdict, queue_of};

/// What each rule does with a message, and why. It displays as text, which shows values from the
/// message.
#[derive(Clone, Debug)]
pub struct Explanation(String);

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Gives a selector's answer, and its clauses for people.
type Judge<'a> = &'a dyn Fn(&Selector) -> (Result<bool, MatchError>, String);

impl Table {
    #[doc(hidden)]
    pub fn explain(&self, session: &Session<'_>) -> Explanation {
        let judge =
            |selector: &Selector| (session.decide(selector), session.explain(selector).to_string());
        self.explain_by(session.view().message(), &judge)
    }

    pub(crate) fn explain_by(&self, message: &Message<'_>, judge: Judge<'_>) -> Explanation {
        let mut text = String::new();
        self.write(message, judge, &mut text).expect("writing to a string cannot fail");
        Explanation(text)
    }

    fn write(&self, message: &Message<'_>, judge: Judge<'_>, out: &mut String) -> fmt::Result {
        if self.is_empty() {
            return Ok(());
        }
        let Some(queue) = queue_of(message) else {
            return writeln!(out, "replication: no copies, as the message names no queue");
        };
        writeln!(out, "replication from queue `{}`", shown(queue))?;
        for (position, entry) in self.entries.iter().enumerate() {
            let source = self.sources.get(position);
            write!(out, "  rule `{}`: ", entry.rule.name)?;
            if !entry.rule.is_active {
                writeln!(out, "no copy: the rule is not active")?;
            } else if !source.pattern.matches(queue) {
                writeln!(out, "no copy: the queue does not fit `{}`", entry.rule.source)?;
            } else if source.excluded.fit(|| queue) {
                writeln!(out, "no copy: the queue is in ExcludeQueues")?;
            } else {
                write_verdict(entry, message, judge, out)?;
            }
        }
        Ok(())
    }
}

fn shown(text: &[u8]) -> String {
    Escaped(&String::from_utf8_lossy(text)).to_string()
}

fn write_verdict(
    entry: &CompiledRule,
    message: &Message<'_>,
    judge: Judge<'_>,
    out: &mut String,
) -> fmt::Result {
    let (md, mut clauses) = (message.md(), String::new());
    let verdict = entry.judge(message, |selector| {
        let answer;
        (answer, clauses) = judge(selector);
        answer
    });
    match &verdict {
        Verdict::Copied => writeln!(out, "copies to {}", entry.rule.targets.join(", ")),
        Verdict::Skipped(flag) => {
            writeln!(out, "no copy: {flag}, and Feedback is {}", md.feedback())
        }
        Verdict::ExcludedApplication => {
            writeln!(out, "no copy: `{}` is in ExcludeApplications", shown(md.put_appl_name()))
        }
        Verdict::ExcludedUser => {
            writeln!(out, "no copy: `{}` is in ExcludeUserIDs", shown(md.user_identifier()))
        }
        Verdict::NotSelected => writeln!(out, "no copy: the selector is not true"),
        Verdict::Failed(cause) => {
            writeln!(out, "no copy: the selector fails with {}", cause.reason())
        }
    }?;
    clauses.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    if verdict == Verdict::Copied {
        let mut copy = md.clone();
        entry.changes.apply(&mut copy);
        write_differences(md, &copy, out)?;
    }
    Ok(())
}

fn write_differences(original: &Mqmd, copy: &Mqmd, out: &mut String) -> fmt::Result {
    for field in &FIELDS {
        let name = field.name;
        match (field.read(original), field.read(copy)) {
            (Scalar::Integer(old), Scalar::Integer(new)) if old != new && name == "Report" => {
                writeln!(out, "    {name} {:#010X} becomes {:#010X}", old as i32, new as i32)?;
            }
            (Scalar::Integer(old), Scalar::Integer(new)) if old != new => {
                writeln!(out, "    {name} {old} becomes {new}")?;
            }
            (Scalar::Text(old), Scalar::Text(new)) | (Scalar::Bytes(old), Scalar::Bytes(new))
                if old != new =>
            {
                writeln!(out, "    {name} is cleared")?;
            }
            _ => {}
        }
    }
    Ok(())
}
