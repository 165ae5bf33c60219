//! A report as one page that needs no other file.

use serde_json::json;

use super::{Findings, Item};

const PAGE: &str = include_str!("page.html");
const SCRIPT: &str = concat!(include_str!("page.js"), include_str!("flow.js"));

/// The page's script puts all texts in place as text.
pub fn page(findings: &Findings<'_>, title: &str, shows_content: bool) -> String {
    let Findings { messages, unmatched, failed, sampled, unmatched_by_address, items, .. } =
        findings;
    let discards = findings.discarded_by.iter().map(ToString::to_string);
    let strays = unmatched_by_address.iter().filter(|_| shows_content).map(|it| {
        json!([it.examples.count.to_string(), it.address, it.examples.to_string(), it.start])
    });
    let totals = json!({
        "title": title, "messages": messages, "unmatched": unmatched, "failed": failed,
        "sampled": sampled, "unexplained": findings.unexplained, "strays": Vec::from_iter(strays),
        "discards": Vec::from_iter(discards), "queues": findings.queues, "flow": findings.diagram,
    });
    let items: Vec<_> = (items.iter())
        .map(|item| Item {
            likely_reason: item.reason.as_ref().map(|it| it.told(shows_content)),
            reason: None,
            absent_list: item.absence.as_ref().map(|it| it.told(shows_content)),
            absence: None,
            ..*item
        })
        .collect();
    let data = serde_json::to_string(&(totals, items)).expect("every key is a string");
    // In JSON, `<` stands only in strings. Without it nothing can end the script element.
    PAGE.replacen("{script}", SCRIPT, 1).replacen("{data}", &data.replace('<', "\\u003c"), 1)
}
