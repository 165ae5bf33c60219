//! What the report's page shows.

use serde_json::json;

use super::{Findings, Item};

impl Findings<'_> {
    /// The totals and the items, in JSON. Nothing is taken from a message unless it `shows_content`.
    pub fn page_data(&self, title: &str, shows_content: bool) -> String {
        let Findings { messages, unmatched, failed, sampled, unmatched_by_address, items, .. } =
            self;
        let discards = self.discarded_by.iter().map(ToString::to_string);
        let strays = unmatched_by_address.iter().filter(|_| shows_content).map(|it| {
            json!([it.examples.count.to_string(), it.address, it.examples.to_string(), it.start])
        });
        let totals = json!({
            "title": title, "messages": messages, "unmatched": unmatched, "failed": failed,
            "sampled": sampled, "unexplained": self.unexplained, "strays": Vec::from_iter(strays),
            "discards": Vec::from_iter(discards), "queues": self.queues, "flow": self.diagram,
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
        serde_json::to_string(&(totals, items)).expect("every key is a string")
    }
}
