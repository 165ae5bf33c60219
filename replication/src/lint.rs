//! Rules that are valid, but probably not what their author meant.

use ahash::AHashMap;

use crate::exclusions::DEAD_EXCLUSION;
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
        // By group and target: all the rules, and those without a selector.
        let (mut lints, mut copiers) = (Vec::new(), AHashMap::<_, [Vec<usize>; 2]>::new());
        for (group, rules) in self.sources.groups.iter().enumerate() {
            for (&at, entry) in rules.iter().map(|at| (at, &self.entries[*at])) {
                for target in &entry.rule.targets {
                    let [all, plain] = copiers.entry((group, target)).or_default();
                    all.push(at);
                    plain.extend(entry.selector.is_none().then_some(at));
                }
            }
        }
        for (at, entry) in self.entries.iter().enumerate().filter(|(_, entry)| entry.rule.is_active)
        {
            let rule = &entry.rule;
            let mut warn = |code: &'static str, text: String| {
                lints.push(Lint { rule: at, code, text });
            };
            rule.dead_exclusions().for_each(|(_, text)| warn(DEAD_EXCLUSION, text));
            for target in &rule.targets {
                if target.len() > MQ_Q_NAME_LENGTH {
                    let text = format!("`{target}` is longer than the 48 characters of an MQ name");
                    warn("long-queue-name", text);
                }
                // A source that fits this one's pattern, read as a name, watches its queues too.
                let rivals = self.sources.first_watching(&rule.source, 1, |group| {
                    let lists = copiers.get(&(group, target));
                    lists.map_or(&[], |lists| &lists[usize::from(entry.selector.is_some())])
                });
                let is_reported_here =
                    |&other: &usize| other < at || self.entries[other].rule.source != rule.source;
                if let Some(rival) =
                    rivals.into_iter().find(is_reported_here).map(|at| &self.entries[at].rule)
                {
                    let name = &rival.name;
                    let text =
                        format!("rule `{name}` also copies to `{target}`, which can get two");
                    warn("double-copy", text);
                }
                if let Some(&next) = self
                    .sources
                    .first_watching(target, 1, |group| &self.sources.groups[group])
                    .first()
                {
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
