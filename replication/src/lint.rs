//! Rules that are valid, but probably not what their author meant.

use crate::table::Table;

/// The longest name of an IBM MQ queue.
const MQ_Q_NAME_LENGTH: usize = 48;

#[doc(hidden)]
pub struct Lint {
    pub rule: usize,
    pub code: &'static str,
    pub text: String,
}

impl Table {
    #[doc(hidden)]
    pub fn lints(&self) -> Vec<Lint> {
        let mut lints = Vec::new();
        for (at, entry) in self.entries.iter().enumerate().filter(|(_, entry)| entry.rule.is_active)
        {
            let rule = &entry.rule;
            let mut warn = |code: &'static str, text: String| {
                lints.push(Lint { rule: at, code, text: rule.about(&text) });
            };
            // A source that fits this one's pattern, read as a name, watches its queues too.
            let mut rivals = self.sources.watching(&rule.source);
            rivals.retain(|&other| {
                let rival = &self.entries[other];
                let is_reported_there = other >= at && rival.rule.source == rule.source;
                !is_reported_there && (rival.selector.is_none() || entry.selector.is_none())
            });
            for target in &rule.targets {
                if target.len() > MQ_Q_NAME_LENGTH {
                    let text = format!("`{target}` is longer than the 48 characters of an MQ name");
                    warn("long-queue-name", text);
                }
                let mut rivals = rivals.iter().map(|&other| &self.entries[other].rule);
                if let Some(rival) = rivals.find(|rival| rival.targets.contains(target)) {
                    let name = &rival.name;
                    let text =
                        format!("rule `{name}` also copies to `{target}`, which can get two");
                    warn("double-copy", text);
                }
                if let Some(&next) = self.sources.watching(target).first() {
                    let text = format!(
                        "its target `{target}` is a source of rule `{}`, but a copy is not copied again",
                        self.name(next)
                    );
                    warn("chained-copy", text);
                }
            }
        }
        lints
    }
}
