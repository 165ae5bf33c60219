//! What a body costs: with one selector on it, and with none.

use anyhow::{Result, ensure};
use trommel_engine::{Dialect, Message, Subscription};
use trommel_selector::{CompileOptions, Scratch, Selector, Truth};

use super::{Run, case};
use crate::parsers::{PUGIXML, pugixml};
use crate::subject::{check_agreement, count_matches, load, side};
use crate::timing::Side;
use crate::workload::properties::in_mqrfh2;
use crate::workload::{Kind, payments};

impl Run<'_> {
    pub(super) fn single(&mut self) -> Result<()> {
        self.report.table("One selector alone", "On the orders of `xml`.");
        let (_, messages) = self.workload(Kind::Xml);
        let text = "Body.Order.Total > 500 AND Body.Order.Customer.Country IN ('US', 'DE')";
        self.one_selector("two fields", text, &messages)
    }

    pub(super) fn nested(&mut self) -> Result<()> {
        self.report.table("Nested FOR ANY", "On a payment file whose last transaction matches.");
        for size in self.options.sizes_or(&[50_000]) {
            let mut message = Message::new();
            message.set_buffer(payments::file(size, self.options.seed));
            self.one_selector(&case("transactions", size), payments::SELECTOR, &[message])?;
        }
        Ok(())
    }

    fn one_selector(&mut self, name: &str, text: &str, messages: &[Message<'_>]) -> Result<()> {
        let subscription = Subscription::new("s").selector(text).dialect(Dialect::Esql);
        let engine = load([subscription.user_data(0)])?;
        ensure!(count_matches(&engine, messages)? > 0, "no message matches {text}");

        let selector = Selector::compile_with(text, &CompileOptions::new().dialect(Dialect::Esql))?;
        let mut scratch = Scratch::new();
        let mut plain = Side::new(messages.len(), |at, found| {
            let truth = selector.evaluate(&messages[at], &mut scratch);
            found.extend(matches!(truth, Ok(Truth::True)).then_some(0));
        });
        let mut subscribed = side(&engine, messages);
        check_agreement(&mut subscribed, &mut plain, "the plain evaluator")?;
        for (call, ours) in [("Engine::process", subscribed), ("Selector::evaluate", plain)] {
            self.duel(&format!("{name}, {call}"), ours, (PUGIXML, pugixml(messages)));
        }
        Ok(())
    }

    pub(super) fn large_body(&mut self) -> Result<()> {
        self.report.table(
            "Properties and a large body",
            "`props` on messages that also have 1 MB of XML, which no selector names.",
        );
        let workload = Kind::Props.workload(self.options.seed);
        let (bare, body) = (workload.messages(100), payments::file(3_200, self.options.seed));
        let mut laden: Vec<Message<'_>> = bare.clone();
        for message in &mut laden {
            message.set_buffer(&body);
        }
        let wrap = |body| bare.iter().map(|m| in_mqrfh2(m, body)).collect::<Result<Vec<_>>>();
        let (wrapped_bare, wrapped_laden) = (wrap(&[])?, wrap(&body)?);
        for size in self.options.sizes_or(&[1, 100]) {
            let engine = load(workload.subscriptions(size))?;
            for (name, laden, bare) in
                [("properties", &laden, &bare), ("MQRFH2", &wrapped_laden, &wrapped_bare)]
            {
                count_matches(&engine, laden)?;
                let (ours, theirs) = (side(&engine, laden), ("no body", side(&engine, bare)));
                self.checked_duel(&case(name, size), ours, theirs)?;
            }
        }
        Ok(())
    }
}
