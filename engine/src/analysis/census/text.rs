//! A report for the terminal.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::fmt::{Arguments, Write};

use trommel_message::internal::{Escaped, Quoted};

use super::{Findings, Item};
use trommel_message::internal::counted;

const MOST_LINES: usize = 20;

impl Findings<'_> {
    pub fn text(&self, lists_all: bool) -> String {
        let text = RefCell::new(String::new());
        let print = |line: Arguments<'_>| _ = writeln!(text.borrow_mut(), "{line}");
        let Findings { messages, delivered, unmatched, failed, sampled, items, .. } = self;
        let all = counted(*messages, "message");
        print(format_args!(
            "{all}: {delivered} delivered, {unmatched} discarded, {failed} refused"
        ));
        let section = |heading: String, lines: &mut dyn ExactSizeIterator<Item = String>| {
            if lines.len() == 0 {
                return;
            }
            print(format_args!("\n{heading}"));
            let most = if lists_all { usize::MAX } else { MOST_LINES };
            lines.take(most).for_each(|line| print(format_args!("  {}", Escaped(&line))));
            match lines.len() {
                0 => {}
                rest => print(format_args!("  and {rest} more; --all lists them")),
            }
        };
        let those = |is_wanted: fn(&Item<'_>) -> bool, weight: fn(&Item<'_>) -> u64| {
            let mut found: Vec<_> = items.iter().filter(|item| is_wanted(item)).collect();
            found.sort_by_key(|item| Reverse(weight(item)));
            found
        };
        let list = |heading: &str, found: &[&Item<'_>], say: fn(&Item<'_>) -> String| {
            let mut lines =
                found.iter().map(|it| format!("{} {}: {}", it.part, Quoted(it.id), say(it)));
            section(format!("{heading} ({} of {})", found.len(), items.len()), &mut lines)
        };
        let by_sample = if (*sampled as u64) < *messages {
            format!(", going by a sample of {sampled}")
        } else {
            String::new()
        };

        let mut queues =
            self.queues.iter().map(|it| format!("{}: {}", it.queue, counted(it.puts, "put")));
        section(format!("Queues ({})", self.queues.len()), &mut queues);
        list("Matching", &those(|it| it.matched > 0, |it| it.matched), |it| {
            counted(it.matched, "message")
        });
        let dead = those(|it| it.matched == 0, |_| 0);
        list(&format!("Never matching, and the likely reason{by_sample}"), &dead, |it| {
            it.likely_reason.clone().unwrap_or_default()
        });
        if self.unexplained > 0 {
            let left_out = self.unexplained;
            print(format_args!("  {left_out} of them were not looked into; --all does that"));
        }
        let vacuous = those(|it| it.absent_list.is_some(), |it| it.matched);
        list("FOR ALL over a list that is always absent", &vacuous, |it| {
            it.absent_list.clone().unwrap_or_default()
        });
        list("Failing", &those(|it| it.errors > 0, |it| it.errors), |it| {
            format!(
                "{}, first: {}",
                counted(it.errors, "error"),
                it.first_error.unwrap_or_default()
            )
        });
        list("The same as an earlier one", &those(|it| it.same_as.is_some(), |_| 0), |it| {
            format!("the same as {}", Quoted(it.same_as.unwrap_or_default()))
        });
        let slow = those(|it| !it.indexed, |it| (it.time_share.unwrap_or(0.0) * 1e6) as u64);
        let share: f64 = slow.iter().filter_map(|it| it.time_share).sum();
        list(
            &format!("Not indexed, taking about {:.0}% of the time", share * 100.0),
            &slow,
            |it| {
                format!(
                    "{:.1}%, for {}",
                    it.time_share.unwrap_or(0.0) * 100.0,
                    it.selector.unwrap_or_default()
                )
            },
        );
        let mut discards =
            self.discarded_by.iter().map(|it| format!("{} by {}", it.count, it.heading));
        section(format!("Discarded messages ({unmatched})"), &mut discards);
        let mut strays = self
            .unmatched_by_address
            .iter()
            .map(|it| format!("{} with {}: {}", it.examples.count, it.address, it.examples));
        section("Where those came from".into(), &mut strays);
        text.into_inner()
    }
}
