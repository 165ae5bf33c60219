//! XML that is unlike the workload's: other people's, irregular, huge, or in another code page.

use std::fs;

use anyhow::{Context, Result};
use fastrand::Rng;
use trommel_engine::{Dialect, Message, Subscription};
use trommel_message::Mqmd;
use trommel_message::internal::Charset;

use super::Run;
use crate::parsers::{PUGIXML, pugixml};
use crate::report::Target::AtLeast;
use crate::subject::{count_matches, load, side};
use crate::workload::{Kind, irregular, payments};

const SELECTOR: &str = "Body.Order.Total > 500 AND Body.Order.Customer.Country IN ('US', 'DE')";
/// About 100 MB.
const TRANSACTIONS: usize = 320_000;

fn message(body: Vec<u8>) -> Message<'static> {
    Message::from_mq(Mqmd::new(), body)
}

fn recoded(utf8: &Message<'_>, ccsid: i32) -> Result<Message<'static>> {
    let (charset, text) = (Charset::of(ccsid, 0), str::from_utf8(utf8.buffer())?);
    let mut recoded = message(charset.and_then(|to| to.encode(text)).context("cannot encode")?);
    recoded.md_mut().set_coded_char_set_id(ccsid);
    Ok(recoded)
}

impl Run<'_> {
    /// Empty if the folder is absent.
    fn shuffled_samples(&self, rng: &mut Rng) -> Result<Vec<Message<'static>>> {
        let Ok(entries) = fs::read_dir(&self.options.samples) else { return Ok(Vec::new()) };
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "xml"));
        paths.sort();
        let bodies = paths.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
        let draws = (0..self.options.messages / 4).filter_map(|_| rng.choice(&bodies).cloned());
        Ok(draws.map(message).collect())
    }

    pub(super) fn documents(&mut self) -> Result<()> {
        self.report.table("Other documents", "With one selector of two fields.");
        let engine = load([Subscription::new("s").selector(SELECTOR).dialect(Dialect::Esql)])?;
        let rng = &mut Rng::with_seed(self.options.seed);
        let samples = self.shuffled_samples(rng)?;
        let unlike =
            (0..self.options.messages).map(|_| message(irregular::document(rng))).collect();
        let huge = vec![message(payments::file(TRANSACTIONS, self.options.seed))];
        for (name, messages, target) in [
            ("a shuffled mix of --samples", samples, 1.0),
            ("a layout that never repeats", unlike, 0.6),
            ("a file of 100 MB", huge, 0.6),
        ] {
            if messages.is_empty() {
                self.report.left_out(name, "not run: no XML there");
                continue;
            }
            count_matches(&engine, &messages)?;
            let parser = (PUGIXML, pugixml(&messages));
            self.duel(name, side(&engine, &messages), parser, Some(AtLeast(target)));
        }
        let (_, orders) = self.workload(Kind::Xml);
        for (name, ccsid) in [("orders in EBCDIC", 500), ("orders in Latin-1", 819)] {
            let recoded = orders.iter().map(|order| recoded(order, ccsid));
            let recoded = recoded.collect::<Result<Vec<_>>>()?;
            let utf8 = ("in UTF-8", side(&engine, &orders));
            self.checked_duel(name, side(&engine, &recoded), utf8, Some(AtLeast(0.5)))?;
        }
        Ok(())
    }
}
